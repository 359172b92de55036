// The calls that rearrange, repeat, pad, choose or make elements.
#pragma once

#include "perfmodel/library/forms.h"
#include "perfmodel/transpose_type.h"

namespace AscendC {

PERFMODEL_EITHER(Transpose, library, (typename T), (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src),
                 (TransposeType type, const ConfusionTransposeTiling& tiling), dst, src, type, tiling)

PERFMODEL_EITHER(Broadcast, library, (typename T, int32_t dim, int32_t axis, bool isReuseSource = false),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src, const uint32_t* dstShape, const uint32_t* srcShape),
                 (), axis, dst, src, perfmodel::Values(dstShape, dim), perfmodel::Values(srcShape, dim))
struct BroadcastTiling {
    uint32_t rank = 0;
};
template <typename T, int constRank = -1, uint32_t* constDstShape = nullptr, uint32_t* constSrcShape = nullptr>
void GetBroadcastTilingInfo(uint32_t rank, const uint32_t*, const uint32_t*, bool srcInnerPad, BroadcastTiling& tiling,
                            PERFMODEL_SITE) {
    if (srcInnerPad) perfmodel::not_modelled(site, "Broadcast with srcInnerPad");
    tiling.rank = rank;
}
PERFMODEL_NO_TMP(Broadcast, tiling, (typename T, int constRank = -1),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src),
                 (const uint32_t* dstShape, const uint32_t* srcShape, const BroadcastTiling* tiling), nullptr, dst, src,
                 perfmodel::Values(dstShape, tiling->rank), perfmodel::Values(srcShape, tiling->rank))

struct PadParams {
    uint16_t leftPad = 0, rightPad = 0;
    int32_t padValue = 0;
    PERFMODEL_FIELDS(PadParams, leftPad, rightPad, padValue)
};
struct UnPadParams {
    uint16_t leftPad = 0, rightPad = 0;
    PERFMODEL_FIELDS(UnPadParams, leftPad, rightPad)
};
PERFMODEL_EITHER(Pad, library, (typename T),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src, const PadParams& params), (const PadTiling& tiling),
                 dst, src, params, tiling)
PERFMODEL_EITHER(UnPad, library, (typename T),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src, const UnPadParams& params),
                 (const UnPadTiling& tiling), dst, src, params, tiling)

struct DropOutShapeInfo {
    uint32_t firstAxis = 0, srcLastAxis = 0, maskLastAxis = 0;
    PERFMODEL_FIELDS(DropOutShapeInfo, firstAxis, srcLastAxis, maskLastAxis)
};
using SelectWithBytesMaskShapeInfo = DropOutShapeInfo;
PERFMODEL_WITH_TMP(Select, library, (typename T, typename U, bool isReuseMask = true),
                   (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src0, perfmodel::Same<T> src1,
                    PERFMODEL_TENSOR(U) mask),
                   (const SelectWithBytesMaskShapeInfo& info), isReuseMask, dst, mask, info, src0, src1)
PERFMODEL_WITH_TMP(Select, library, (typename T, typename U, bool isReuseMask = true),
                   (PERFMODEL_TENSOR(T) dst, perfmodel::Same<T> src0, PERFMODEL_TENSOR(T) src1,
                    PERFMODEL_TENSOR(U) mask),
                   (const SelectWithBytesMaskShapeInfo& info), isReuseMask, dst, mask, info, src0, src1)
PERFMODEL_EITHER(DropOut, library, (typename T, bool isInitBitMode = false, uint32_t dropOutMode = 0),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src, PERFMODEL_TENSOR(uint8_t) mask),
                 (float keepProb, const DropOutShapeInfo& info), dropOutMode, dst, src, mask, keepProb, info)

template <typename T>
void Arange(PERFMODEL_TENSOR(T) dst, perfmodel::Same<T> first, perfmodel::Same<T> step, int32_t count, PERFMODEL_SITE) {
    perfmodel::issue(site, "Arange/library", dst, first, step, count);
}
template <typename T>
void Fill(const GlobalTensor<T>& dst, uint64_t count, perfmodel::Same<T> value, PERFMODEL_SITE) {
    perfmodel::issue(site, "Fill/library", dst, count, value);
}
template <typename T>
void InitGlobalMemory(const GlobalTensor<T>& dst, uint64_t count, perfmodel::Same<T> value, PERFMODEL_SITE) {
    perfmodel::issue(site, "InitGlobalMemory/library", dst, count, value);
}

}  // namespace AscendC
