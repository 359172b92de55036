// Operations that work across the lanes of a register.
#pragma once

#include "perfmodel/reg/registers.h"

namespace AscendC::Reg {

PERFMODEL_ENUM(enum class, ReduceType, SUM, MAX, MIN)
PERFMODEL_ENUM(enum class, PairReduce, SUM)
PERFMODEL_ENUM(enum class, IndexOrder, INCREASE_ORDER, DECREASE_ORDER)
PERFMODEL_ENUM(enum class, GatherMaskMode, NO_STORE_REG, STORE_REG)
PERFMODEL_ENUM(enum class, HistogramsBinType, BIN0, BIN1)
PERFMODEL_ENUM(enum class, HistogramsType, FREQUENCY, ACCUMULATE)

template <typename T = DefaultType, typename U, typename S, tracing::IfTensorOf<S, T> = 0>
void Duplicate(S& dstReg, U scalarValue, PERFMODEL_SITE) {
    const tracing::Scalar<typename S::ActualT> scalar(scalarValue);
    tracing::trace(site, "Reg::Duplicate", tracing::Result(dstReg), scalar);
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U, typename S,
          tracing::IfTensorOf<S, T> = 0, std::enable_if_t<!tracing::is_tensor<U>, int> = 0>
void Duplicate(S& dstReg, U scalarValue, MaskReg mask, PERFMODEL_SITE) {
    const tracing::Scalar<typename S::ActualT> scalar(scalarValue);
    tracing::trace_masked<mode>(site, "Reg::Duplicate", dstReg, mask, scalar);
}

template <typename T = DefaultType, HighLowPart pos = HighLowPart::LOWEST, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename S, tracing::IfTensorOf<S, T> = 0>
void Duplicate(S& dstReg, const S& srcReg, MaskReg mask, PERFMODEL_SITE) {
    tracing::trace_masked<mode>(site, "Reg::Duplicate/lane", dstReg, mask, srcReg, pos);
}

template <typename T = DefaultType, IndexOrder order = IndexOrder::INCREASE_ORDER, typename U, typename S,
          tracing::IfTensorOf<S, T> = 0>
void Arange(S& dstReg, U scalarValue, PERFMODEL_SITE) {
    const tracing::Scalar<typename S::ActualT> scalar(scalarValue);
    tracing::trace(site, "Reg::Arange", tracing::Result(dstReg), scalar, order);
}

template <ReduceType type = ReduceType::SUM, typename T = DefaultType, typename U = DefaultType,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename S, typename V, tracing::IfTensorOf<S, T> = 0,
          tracing::IfTensorOf<V, U> = 0>
void Reduce(S& dstReg, const V& srcReg, MaskReg mask, PERFMODEL_SITE) {
    tracing::trace(site, "Reg::Reduce", tracing::Result(dstReg), srcReg, mask, type, mode);
}

template <ReduceType type = ReduceType::SUM, typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename U, tracing::IfTensorOf<U, T> = 0>
void ReduceDataBlock(U& dstReg, const U& srcReg, MaskReg mask, PERFMODEL_SITE) {
    tracing::trace(site, "Reg::ReduceDataBlock", tracing::Result(dstReg), srcReg, mask, type, mode);
}

template <PairReduce type = PairReduce::SUM, typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename U, tracing::IfTensorOf<U, T> = 0>
void PairReduceElem(U& dstReg, const U& srcReg, MaskReg mask, PERFMODEL_SITE) {
    tracing::trace(site, "Reg::PairReduceElem", tracing::Result(dstReg), srcReg, mask, type, mode);
}

// The older names of the reductions.
template <typename T = DefaultType, typename U = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename S,
          typename V, tracing::IfTensorOf<S, T> = 0>
void ReduceSum(S& dstReg, const V& srcReg, MaskReg mask, PERFMODEL_SITE) {
    Reg::Reduce<ReduceType::SUM, T, U, mode>(dstReg, srcReg, mask, site);
}
#define PERFMODEL_OLDER(Spelling, ...)                                                           \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U, \
              tracing::IfTensorOf<U, T> = 0>                                                     \
    void Spelling(U& dstReg, const U& srcReg, MaskReg mask, PERFMODEL_SITE) {                    \
        Reg::__VA_ARGS__(dstReg, srcReg, mask, site);                                            \
    }
PERFMODEL_OLDER(ReduceMax, Reduce<ReduceType::MAX, T, T, mode>)
PERFMODEL_OLDER(ReduceMin, Reduce<ReduceType::MIN, T, T, mode>)
PERFMODEL_OLDER(ReduceSumWithDataBlock, ReduceDataBlock<ReduceType::SUM, T, mode>)
PERFMODEL_OLDER(ReduceMaxWithDataBlock, ReduceDataBlock<ReduceType::MAX, T, mode>)
PERFMODEL_OLDER(ReduceMinWithDataBlock, ReduceDataBlock<ReduceType::MIN, T, mode>)
PERFMODEL_OLDER(PairReduceSum, PairReduceElem<PairReduce::SUM, T, mode>)
#undef PERFMODEL_OLDER

#define PERFMODEL_WEAVE(Name)                                                                                      \
    template <typename T = DefaultType, typename U, tracing::IfTensorOf<U, T> = 0>                                 \
    void Name(U& dstReg0, U& dstReg1, const U& srcReg0, const U& srcReg1, PERFMODEL_SITE) {                        \
        tracing::trace(site, "Reg::" #Name, tracing::Result(dstReg0), tracing::Result(dstReg1), srcReg0, srcReg1); \
    }
PERFMODEL_WEAVE(Interleave)
PERFMODEL_WEAVE(DeInterleave)
#undef PERFMODEL_WEAVE

#define PERFMODEL_PACK(Name)                                                                                          \
    template <typename T = DefaultType, typename U = DefaultType, HighLowPart part = HighLowPart::LOWEST, typename S, \
              typename V, tracing::IfTensorOf<S, T> = 0, tracing::IfTensorOf<V, U> = 0>                               \
    void Name(S& dstReg, const V& srcReg, PERFMODEL_SITE) {                                                           \
        tracing::trace(site, "Reg::" #Name, tracing::Result(dstReg), srcReg, part);                                   \
    }
PERFMODEL_PACK(Pack)
PERFMODEL_PACK(UnPack)
#undef PERFMODEL_PACK

template <typename T = DefaultType, typename U = DefaultType, typename S, typename V, tracing::IfTensorOf<S, T> = 0,
          tracing::IfTensorOf<V, U> = 0>
void Gather(S& dstReg, const S& srcReg, const V& indexReg, PERFMODEL_SITE) {
    static_assert(sizeof(typename S::ActualT) == sizeof(typename V::ActualT), "an index is as wide as an element");
    tracing::trace(site, "Reg::Gather", tracing::Result(dstReg), srcReg, indexReg);
}

template <typename T = DefaultType, GatherMaskMode store = GatherMaskMode::NO_STORE_REG, typename U,
          tracing::IfTensorOf<U, T> = 0>
void Squeeze(U& dstReg, const U& srcReg, MaskReg mask, PERFMODEL_SITE) {
    tracing::trace(site, "Reg::Squeeze", tracing::Result(dstReg), srcReg, mask);
    if (store == GatherMaskMode::STORE_REG)
        tracing::trace(site, "Reg::Squeeze/count", mask, sizeof(typename U::ActualT));
}

template <typename T = DefaultType, typename U, tracing::IfTensorOf<U, T> = 0>
void Unsqueeze(U& dstReg, MaskReg mask, PERFMODEL_SITE) {
    tracing::trace(site, "Reg::Unsqueeze", tracing::Result(dstReg), mask);
}

template <typename T = DefaultType, typename U = DefaultType, HistogramsBinType mode, HistogramsType type, typename S,
          typename V, tracing::IfTensorOf<S, T> = 0, tracing::IfTensorOf<V, U> = 0>
void Histograms(V& dstReg, const S& srcReg, MaskReg mask, PERFMODEL_SITE) {
    tracing::trace(site, "Reg::Histograms", tracing::Result(dstReg), srcReg, dstReg, mask, mode, type);
}

}  // namespace AscendC::Reg
