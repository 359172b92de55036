// The library's tiling functions. A tiling holds only the shape, and for Transpose the room that it may use.
#pragma once

#include "graph/tensor.h"
#include "perfmodel/library.h"
#include "tiling/platform/platform_ascendc.h"

namespace perfmodel {

inline int64_t width_of(const ge::Shape& shape) { return shape.GetDim(shape.GetDimNum() - 1); }
inline int64_t rows_of(const ge::Shape& shape) { return width_of(shape) ? shape.GetShapeSize() / width_of(shape) : 0; }

template <typename Tiling>
void set_lengths(Tiling& tiling, const ge::Shape& shape, int64_t unpadded) {
    tiling.bLength = shape.GetDim(0), tiling.sLength = shape.GetDim(1), tiling.hLength = shape.GetDim(2);
    tiling.originalHLength = unpadded;
}

}  // namespace perfmodel

namespace AscendC {

inline void GetTransposeTilingInfo(const TensorShape& shape, uint32_t room, uint32_t, uint32_t scene,
                                   ConfusionTransposeTiling& tiling) {
    auto side = [&](size_t back) { return back <= shape.GetDimNum() ? shape.GetDim(shape.GetDimNum() - back) : 1; };
    tiling.perfmodel_set(scene, room, side(4), side(3), side(2), side(1));
}

inline void SoftMaxTilingFunc(const TensorShape& shape, uint32_t size, uint32_t, SoftMaxTiling& tiling) {
    tiling = perfmodel::softmax_tiling(perfmodel::rows_of(shape), perfmodel::width_of(shape), size);
}
inline void LogSoftMaxTilingFunc(const TensorShape& shape, uint32_t size, uint32_t room, LogSoftMaxTiling& tiling) {
    SoftMaxTilingFunc(shape, size, room, tiling);
}
inline void SoftMaxGradTilingFunc(const TensorShape& shape, uint32_t size, uint32_t room, SoftMaxTiling& tiling,
                                  bool = false) {
    SoftMaxTilingFunc(shape, size, room, tiling);
}
inline void SoftMaxFlashV2TilingFunc(const TensorShape& shape, uint32_t, uint32_t statisticSize, uint32_t room,
                                     SoftMaxTiling& tiling, bool, bool = false, bool = false) {
    SoftMaxTilingFunc(shape, statisticSize, room, tiling);
}
inline bool IsBasicBlockInSoftMax(const SoftMaxTiling& tiling, uint32_t size = 2) {
    const uint32_t width = tiling.splitK;
    return tiling.splitM % 8 == 0 && width % 64 == 0 && width * size >= ONE_REPEAT_BYTE_SIZE && width < 2048;
}

inline bool GetRmsNormTilingInfo(const TensorShape& shape, const TensorShape& original, uint32_t, uint32_t,
                                 RmsNormTiling& tiling, bool = false) {
    perfmodel::set_lengths(tiling, shape, original.GetDim(2));
    tiling.reciprocalOfHLength = 1.0f / tiling.originalHLength;
    return true;
}
inline bool GetDeepNormTilingInfo(const TensorShape& shape, const TensorShape& original, uint32_t, uint32_t, bool, bool,
                                  DeepNormTiling& tiling) {
    perfmodel::set_lengths(tiling, shape, original.GetDim(2));
    return true;
}
inline void GetLayerNormNDTilingInfo(const TensorShape& shape, uint32_t, uint32_t, bool, LayerNormTiling& tiling) {
    perfmodel::set_lengths(tiling, shape, shape.GetDim(3));
}
inline void GetLayerNormGradNDTilingInfo(const TensorShape& shape, uint32_t, uint32_t, bool,
                                         LayerNormGradTiling& tiling) {
    perfmodel::set_lengths(tiling, shape, shape.GetDim(3));
}
inline void GetLayerNormGradBetaNDTilingInfo(const TensorShape& shape, uint32_t, uint32_t, bool,
                                             LayerNormGradBetaTiling& tiling) {
    perfmodel::set_lengths(tiling, shape, shape.GetDim(3));
}
inline void GetGroupNormNDTilingInfo(const TensorShape& shape, uint32_t, uint32_t, bool, uint32_t groups,
                                     GroupNormTiling& tiling) {
    tiling.n = shape.GetDim(0), tiling.c = shape.GetDim(1), tiling.hw = shape.GetDim(2) * shape.GetDim(3);
    tiling.g = groups;
}
inline bool GetBatchNormNDTilingInfo(const TensorShape& shape, const TensorShape& original, uint32_t, uint32_t, bool,
                                     BatchNormTiling& tiling, bool = false) {
    tiling.perfmodel_set(original.GetDim(0), shape.GetDim(1) * shape.GetDim(2));
    return true;
}

inline void PadTilingFunc(const TensorShape& shape, const TensorShape& original, uint32_t, uint32_t,
                          PadTiling& tiling) {
    tiling.perfmodel_set(shape.GetDim(0), shape.GetDim(1), original.GetDim(1));
}
inline void UnPadTilingFunc(const TensorShape& shape, uint32_t, uint32_t, UnPadTiling& tiling) {
    tiling.perfmodel_set(shape.GetDim(0), shape.GetDim(1));
}

// These calls are told their shape again in the kernel.
inline void GetLayerNormNDTilingInfo(const TensorShape&, uint32_t, uint32_t, bool, bool,
                                     LayerNormSeparateTiling& tiling) {
    tiling = {};
}
inline bool TopKTilingFunc(const platform_ascendc::PlatformAscendC&, int32_t, int32_t, int32_t, uint32_t, bool,
                           TopKMode, bool, TopkTiling& tiling) {
    tiling = {};
    return true;
}

}  // namespace AscendC
