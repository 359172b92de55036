// Reductions and running sums of a matrix, and sorting.
#pragma once

#include "perfmodel/library/forms.h"
#include "perfmodel/vector/sorting.h"

namespace AscendC {

PERFMODEL_ENUM(enum class, ReducePattern, AR, RA)
namespace Pattern::Reduce {
struct RA : std::integral_constant<int, 0> {};  // the axis that it reduces
struct AR : std::integral_constant<int, 1> {};
}  // namespace Pattern::Reduce

#define PERFMODEL_REDUCE(Name)                                                                                      \
    PERFMODEL_EITHER(Name, library, (typename T, typename pattern, bool isReuseSource = false),                     \
                     (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src), (const uint32_t* shape, bool srcInnerPad), \
                     pattern::value, isReuseSource, dst, src, perfmodel::Values(shape, 2), srcInnerPad)
PERFMODEL_REDUCE(ReduceSum)
PERFMODEL_REDUCE(ReduceMean)
PERFMODEL_REDUCE(ReduceProd)
PERFMODEL_REDUCE(ReduceMax)
PERFMODEL_REDUCE(ReduceMin)
PERFMODEL_REDUCE(ReduceAny)
PERFMODEL_REDUCE(ReduceAll)
#undef PERFMODEL_REDUCE

struct SumParams {
    uint32_t outter = 1, inner = 0, n = 0;
    PERFMODEL_FIELDS(SumParams, outter, inner, n)
};
using MeanParams = SumParams;
PERFMODEL_EITHER(Sum, library,
                 (typename T, int32_t reduceDim = -1, bool isReuseSource = false, bool isBasicBlock = false),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src), (const SumParams& params), perfmodel::type<T>,
                 reduceDim, dst, src, params)
PERFMODEL_EITHER(Mean, library,
                 (typename T, typename accType = T, bool isReuseSource = false, bool isBasicBlock = false,
                  int32_t reduceDim = -1),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src), (const MeanParams& params),
                 perfmodel::type<accType>, reduceDim, dst, src, params)

PERFMODEL_ENUM(enum class, CumSumAlgorithm, CUMSUM_ALGORITHM_LINEBYLINE, CUMSUM_ALGORITHM_SKLANSKY)
struct CumSumConfig {
    bool isLastAxis = true, isReuseSource = false, outputLastRow = false;
    CumSumAlgorithm algorithm{};
    PERFMODEL_FIELDS(CumSumConfig, isLastAxis, isReuseSource, outputLastRow, algorithm)
};
inline constexpr CumSumConfig defaultCumSumConfig{true, false, true};
struct CumSumInfo {
    uint32_t outter = 0, inner = 0;
    PERFMODEL_FIELDS(CumSumInfo, outter, inner)
};
PERFMODEL_EITHER(CumSum, library, (typename T, const CumSumConfig& config = defaultCumSumConfig),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) last, PERFMODEL_TENSOR(T) src), (const CumSumInfo& info),
                 config, dst, last, src, info)

// A score and its index take 8 B. These count that in elements of T.
template <typename T>
constexpr uint32_t GetSortLen(uint32_t count) {
    return count * 8 / sizeof(T);
}
template <typename T>
constexpr uint32_t GetSortOffset(uint32_t offset) {
    return AscendC::GetSortLen<T>(offset);
}
template <typename T>
void Concat(LocalTensor<T>& concat, PERFMODEL_TENSOR(T) src, PERFMODEL_TENSOR(T), int32_t, PERFMODEL_SITE) {
    perfmodel::issue(site, "Concat/library", concat = src);
}
template <typename T, bool isFullSort>
void Sort(PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) scores, PERFMODEL_TENSOR(uint32_t) indices,
          PERFMODEL_TENSOR(T) tmp, int32_t repeatTime, PERFMODEL_SITE) {
    perfmodel::issue(site, "Sort/library", tmp, isFullSort, dst, scores, indices, repeatTime);
}
template <typename T>
void Extract(PERFMODEL_TENSOR(T) values, PERFMODEL_TENSOR(uint32_t) indices, PERFMODEL_TENSOR(T) sorted,
             int32_t repeatTime, PERFMODEL_SITE) {
    perfmodel::issue(site, "Extract/library", values, indices, sorted, repeatTime);
}
template <typename T, bool isExhaustedSuspension = false>
void MrgSort(PERFMODEL_TENSOR(T) dst, const MrgSortSrcList<T>& lists, const uint16_t* lengths, uint32_t* taken,
             uint16_t validBit, int32_t repeatTime, PERFMODEL_SITE) {
    AscendC::MrgSort(dst, lists, MrgSort4Info(lengths, isExhaustedSuspension, validBit, repeatTime), site);
    if constexpr (isExhaustedSuspension) {
        const perfmodel::Reply reply = perfmodel::ask(site, "GetMrgSortResult");
        for (int list = 0; list < 4; ++list) taken[list] = reply[list];
    }
}

PERFMODEL_ENUM(enum class, SortType, RADIX_SORT, MERGE_SORT)
struct SortConfig {
    SortType type{};
    bool isDescend = false;
    PERFMODEL_FIELDS(SortConfig, type, isDescend)
};
inline constexpr SortConfig DEFAULT_SORT_CONFIG{};
#define PERFMODEL_SORT(types, operands, ...)                                                                         \
    PERFMODEL_EITHER(                                                                                                \
        Sort, config,                                                                                                \
        (PERFMODEL_ALL types, bool isReuseSource = false, const SortConfig& config = DEFAULT_SORT_CONFIG), operands, \
        (uint32_t count), config, isReuseSource, count, __VA_ARGS__)
PERFMODEL_SORT((typename T), (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src), dst, src)
PERFMODEL_SORT((typename T), (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(uint32_t) places, PERFMODEL_TENSOR(T) src), dst,
               src, places)
PERFMODEL_SORT((typename T, typename U),
               (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(U) places, PERFMODEL_TENSOR(T) src,
                PERFMODEL_TENSOR(U) indices),
               dst, src, places, indices)
#undef PERFMODEL_SORT

PERFMODEL_ENUM(enum class, TopKMode, TOPK_NORMAL, TOPK_NSMALL)
PERFMODEL_ENUM(enum class, TopKAlgo, RADIX_SELECT, MERGE_SORT)
PERFMODEL_ENUM(enum class, TopKOrder, UNSET, LARGEST, SMALLEST)
struct TopKConfig {
    TopKAlgo algo = TopKAlgo::MERGE_SORT;
    TopKOrder order{};
    bool sorted = true;
    PERFMODEL_FIELDS(TopKConfig, algo, order, sorted)
};
inline constexpr TopKConfig defaultTopKConfig{};
struct TopKInfo {
    int32_t outter = 1, inner = 0, n = 0;
    PERFMODEL_FIELDS(TopKInfo, outter, inner, n)
};
PERFMODEL_EITHER(TopK, library,
                 (typename T, bool isInitIndex = false, bool isHasfinish = false, bool isReuseSrc = false,
                  TopKMode mode = TopKMode::TOPK_NORMAL, const TopKConfig& config = defaultTopKConfig),
                 (PERFMODEL_TENSOR(T) values, PERFMODEL_TENSOR(int32_t) places, PERFMODEL_TENSOR(T) src,
                  PERFMODEL_TENSOR(int32_t) indices, PERFMODEL_TENSOR(bool) finished),
                 (int32_t k, const TopkTiling&, const TopKInfo& info, bool isLargest = true), config, mode,
                 perfmodel::numbers(isInitIndex, isHasfinish, isReuseSrc, isLargest), k, info, values, places, src,
                 indices, finished)

}  // namespace AscendC
