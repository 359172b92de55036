// The calls that only rearrange elements in UB.
#pragma once

#include "perfmodel/transpose_type.h"
#include "perfmodel/vector/forms.h"

namespace AscendC {

struct BrcbRepeatParams {
    constexpr BrcbRepeatParams() = default;
    constexpr BrcbRepeatParams(uint16_t block, uint16_t repeat) : dstBlkStride(block), dstRepStride(repeat) {}
    uint16_t dstBlkStride = DEFAULT_BLK_STRIDE, dstRepStride = DEFAULT_REPEAT_STRIDE;
};
template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t times, const BrcbRepeatParams& params,
          PERFMODEL_SITE) {
    perfmodel::issue(site, "Brcb", dst, src, times, params.dstBlkStride, params.dstRepStride);
}

struct GatherRepeatParams {
    constexpr GatherRepeatParams() = default;
    constexpr GatherRepeatParams(uint8_t block, uint8_t repeat) : dstBlkStride(block), dstRepStride(repeat) {}
    uint8_t dstBlkStride = DEFAULT_BLK_STRIDE, dstRepStride = DEFAULT_REPEAT_STRIDE;
};
template <typename T>
void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offsets, uint8_t times,
             const GatherRepeatParams& params, PERFMODEL_SITE) {
    perfmodel::issue(site, "Gatherb", dst, src, offsets, times, params.dstBlkStride, params.dstRepStride);
}

#define PERFMODEL_PARAMETERS \
    const LocalTensor<T>&dst, const LocalTensor<T>&src, const LocalTensor<uint32_t>&offsets, uint32_t base
#define PERFMODEL_INDEXED(Name, Stride)                                                                          \
    PERFMODEL_COUNTED(Name, (typename T), true, (PERFMODEL_PARAMETERS), dst, src, offsets, base)                 \
    template <typename T>                                                                                        \
    void Name(PERFMODEL_PARAMETERS, perfmodel::Mask mask, uint8_t times, Stride stride, PERFMODEL_SITE) {        \
        perfmodel::issue(site, #Name, perfmodel::Repeats{true, mask, times, {{1}, {stride}}}, dst, src, offsets, \
                         base);                                                                                  \
    }
PERFMODEL_INDEXED(Gather, uint16_t)
PERFMODEL_INDEXED(Scatter, uint8_t)
#undef PERFMODEL_INDEXED
#undef PERFMODEL_PARAMETERS

struct GatherMaskParams {
    constexpr GatherMaskParams() = default;
    constexpr GatherMaskParams(uint8_t block, uint16_t times, uint16_t repeat, uint8_t pattern_repeat)
        : src0BlockStride(block), repeatTimes(times), src0RepeatStride(repeat), src1RepeatStride(pattern_repeat) {}
    PERFMODEL_FIELDS(GatherMaskParams, src0BlockStride, repeatTimes, src0RepeatStride, src1RepeatStride)

    uint8_t src0BlockStride = DEFAULT_BLK_STRIDE;
    uint16_t repeatTimes = 0, src0RepeatStride = DEFAULT_REPEAT_STRIDE;
    uint8_t src1RepeatStride = DEFAULT_REPEAT_STRIDE;
};
template <typename T, typename U>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& pattern, bool counts,
                uint32_t count, const GatherMaskParams& params, uint64_t& kept, PERFMODEL_SITE) {
    kept = perfmodel::ask(site, "GatherMask", dst, src, pattern, counts, count, params)[0];
}
template <typename T>
void GatherMask(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint8_t pattern, bool counts, uint32_t count,
                const GatherMaskParams& params, uint64_t& kept, PERFMODEL_SITE) {
    kept = perfmodel::ask(site, "GatherMask", dst, src, pattern, counts, count, params)[0];
}

#define PERFMODEL_PARAMETERS const LocalTensor<T>&first, const LocalTensor<T>&second, const LocalTensor<T>&a
PERFMODEL_COUNTED(Interleave, (typename T), true, (PERFMODEL_PARAMETERS, const LocalTensor<T>& b), first, second, a, b)
PERFMODEL_COUNTED(DeInterleave, (typename T), true, (PERFMODEL_PARAMETERS, const LocalTensor<T>& b), first, second, a,
                  b)
PERFMODEL_COUNTED(DeInterleave, (typename T), true, (PERFMODEL_PARAMETERS), first, second, a)
#undef PERFMODEL_PARAMETERS

struct TransposeParamsExt {
    constexpr TransposeParamsExt() = default;
    constexpr TransposeParamsExt(uint16_t n, uint16_t c, uint16_t h, uint16_t w, TransposeType type)
        : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}
    PERFMODEL_FIELDS(TransposeParamsExt, nSize, cSize, hSize, wSize, transposeType)

    uint16_t nSize = 0, cSize = 0, hSize = 0, wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};
template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, PERFMODEL_SITE) {
    perfmodel::issue(site, "Transpose/fractal", dst, src);
}
template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& scratch,
               const TransposeParamsExt& params, PERFMODEL_SITE) {
    perfmodel::issue(site, "Transpose/channels", dst, src, scratch, params);
}

constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = 16;
struct TransDataTo5HDParams {
    constexpr TransDataTo5HDParams() = default;
    constexpr TransDataTo5HDParams(bool dst_high, bool src_high, uint8_t times, uint16_t dst_stride,
                                   uint16_t src_stride)
        : dstHighHalf(dst_high),
          srcHighHalf(src_high),
          repeatTimes(times),
          dstRepStride(dst_stride),
          srcRepStride(src_stride) {}
    PERFMODEL_FIELDS(TransDataTo5HDParams, dstHighHalf, srcHighHalf, repeatTimes, dstRepStride, srcRepStride)

    bool dstHighHalf = false, srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0, srcRepStride = 0;
};
template <typename T>
void TransDataTo5HD(const LocalTensor<T> (&dsts)[NCHW_CONV_ADDR_LIST_SIZE],
                    const LocalTensor<T> (&srcs)[NCHW_CONV_ADDR_LIST_SIZE], const TransDataTo5HDParams& params,
                    PERFMODEL_SITE) {
    perfmodel::issue(site, "TransDataTo5HD", perfmodel::type<T>, dsts, srcs, params);
}
template <typename T>
void TransDataTo5HD(const uint64_t* dsts, const uint64_t* srcs, const TransDataTo5HDParams& params, PERFMODEL_SITE) {
    perfmodel::issue(site, "TransDataTo5HD", perfmodel::type<T>, perfmodel::Values(dsts, NCHW_CONV_ADDR_LIST_SIZE),
                     perfmodel::Values(srcs, NCHW_CONV_ADDR_LIST_SIZE), params);
}
template <typename T>
void TransDataTo5HD(const LocalTensor<uint64_t>& dsts, const LocalTensor<uint64_t>& srcs,
                    const TransDataTo5HDParams& params, PERFMODEL_SITE) {
    perfmodel::issue(site, "TransDataTo5HD", perfmodel::type<T>, dsts, srcs, params);
}

}  // namespace AscendC
