// SoftMax and its relatives. U, the type of the sums and maxima, may be float where T is half.
#pragma once

#include "perfmodel/library/forms.h"

namespace AscendC {

enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };
struct SoftmaxConfig {
    bool isCheckTiling = true;
    uint32_t oriSrcM = 0, oriSrcK = 0;
    SoftmaxMode mode = SoftmaxMode::SOFTMAX_NORMAL;
};
inline constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG{};
struct SoftMaxShapeInfo {
    uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0;
};

}  // namespace AscendC

namespace perfmodel {

constexpr SoftMaxTiling softmax_tiling(uint32_t rows, uint32_t width, uint32_t statistic_bytes) {
    const uint32_t block = AscendC::ONE_BLK_SIZE / statistic_bytes;
    return {rows,         width, rows * width, rows,         block, rows * block, rows, width,
            rows * width, rows,  block,        rows * block, 1};
}

// The shape comes from the first of these that gives one: the call, its config, the source's ShapeInfo, the tiling.
template <typename T>
auto softmax_shape(AscendC::SoftMaxShapeInfo info, const AscendC::LocalTensor<T>& src, const SoftMaxTiling& tiling,
                   bool in_nz, const AscendC::SoftmaxConfig& config = {}) {
    constexpr uint32_t block = AscendC::ONE_BLK_SIZE / sizeof(T);
    const AscendC::ShapeInfo own = src.GetShapeInfo();
    if (!info.srcM && config.oriSrcM) {
        info = {config.oriSrcM, (config.oriSrcK + block - 1) / block * block, config.oriSrcM, config.oriSrcK};
    } else if (!info.srcM && own.shapeDim && own.shape[own.shapeDim - 1]) {
        info.srcK = own.shape[own.shapeDim - 1];
        info.srcM = AscendC::GetShapeSize(own) / info.srcK;
        info.oriSrcK = own.originalShapeDim ? own.originalShape[own.originalShapeDim - 1] : info.srcK;
    } else if (!info.srcM) {
        info = {tiling.srcM, tiling.srcK, tiling.srcM, tiling.srcK};
    }
    return perfmodel::numbers(info.srcM, info.srcK, info.oriSrcK, in_nz, config.mode);
}

}  // namespace perfmodel

namespace AscendC {

#define PERFMODEL_TILED const SoftMaxTiling &tiling, const SoftMaxShapeInfo &info = {}
#define PERFMODEL_OPTIONS                                                               \
    bool isReuseSource = false, bool isBasicBlock = false, bool isDataFormatNZ = false, \
         const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG, typename U
#define PERFMODEL_SHAPE perfmodel::softmax_shape(info, src, tiling, isDataFormatNZ, config)

PERFMODEL_EITHER(SoftMax, library, (typename T, PERFMODEL_OPTIONS),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(U) sum, PERFMODEL_TENSOR(U) top, PERFMODEL_TENSOR(T) src),
                 (PERFMODEL_TILED), PERFMODEL_SHAPE, dst, src, sum, top)
PERFMODEL_EITHER(SoftMax, library,
                 (typename T, bool isReuseSource = false, bool isBasicBlock = false,
                  const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src), (PERFMODEL_TILED),
                 perfmodel::softmax_shape(info, src, tiling, false, config), dst, src)
PERFMODEL_EITHER(SimpleSoftMax, library, (typename T, PERFMODEL_OPTIONS),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(U) sum, PERFMODEL_TENSOR(U) top, PERFMODEL_TENSOR(T) src),
                 (PERFMODEL_TILED), PERFMODEL_SHAPE, dst, src, sum, top)
PERFMODEL_EITHER(SoftmaxFlashV2, library, (typename T, bool isUpdate = false, PERFMODEL_OPTIONS),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(U) sum, PERFMODEL_TENSOR(U) top, PERFMODEL_TENSOR(T) src,
                  PERFMODEL_TENSOR(T) correction, PERFMODEL_TENSOR(U) oldSum, PERFMODEL_TENSOR(U) oldTop),
                 (PERFMODEL_TILED), PERFMODEL_SHAPE, isUpdate, dst, src, oldSum, oldTop, sum, top, correction)
PERFMODEL_EITHER(SoftmaxFlashV2, library, (typename T, bool isUpdate = false, PERFMODEL_OPTIONS),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) ownTop, PERFMODEL_TENSOR(U) sum, PERFMODEL_TENSOR(U) top,
                  PERFMODEL_TENSOR(T) src, PERFMODEL_TENSOR(T) correction, PERFMODEL_TENSOR(U) oldSum,
                  PERFMODEL_TENSOR(U) oldTop),
                 (PERFMODEL_TILED), PERFMODEL_SHAPE, isUpdate, dst, src, oldSum, oldTop, sum, top, correction, ownTop)
PERFMODEL_WITH_TMP(LogSoftMax, library, (typename T, bool isReuseSource = false, bool isDataFormatNZ = false),
                   (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) sum, PERFMODEL_TENSOR(T) top, PERFMODEL_TENSOR(T) src),
                   (PERFMODEL_TILED), perfmodel::softmax_shape(info, src, tiling, isDataFormatNZ), dst, src, sum, top)
PERFMODEL_EITHER(SoftmaxGrad, library, (typename T, bool isReuseSource = false, bool isDataFormatNZ = false),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) grad, PERFMODEL_TENSOR(T) src),
                 (const SoftMaxTiling& tiling, bool isFront = false, const SoftMaxShapeInfo& info = {}),
                 perfmodel::softmax_shape(info, src, tiling, isDataFormatNZ), isFront, dst, grad, src)
PERFMODEL_EITHER(SoftmaxGradFront, library, (typename T, bool isBasicBlock = false, bool isDataFormatNZ = false),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) grad, PERFMODEL_TENSOR(T) src), (PERFMODEL_TILED),
                 perfmodel::softmax_shape(info, src, tiling, isDataFormatNZ), true, dst, grad, src)

#undef PERFMODEL_TILED
#undef PERFMODEL_OPTIONS
#undef PERFMODEL_SHAPE

template <typename T, typename U, bool isDataFormatNZ = false, uint8_t stepSizeMode = 0>
bool AdjustSoftMaxRes(PERFMODEL_TENSOR(T) result, PERFMODEL_TENSOR(U) top, uint32_t from, perfmodel::Same<T> to,
                      const SoftMaxShapeInfo& info, PERFMODEL_SITE) {
    const auto shape = perfmodel::numbers(info.srcM, info.srcK, info.oriSrcK, isDataFormatNZ, stepSizeMode);
    return perfmodel::ask(site, "AdjustSoftMaxRes/library", shape, result, top, from, to)[0];
}

constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo& info, uint32_t, uint32_t statisticSize,
                                                 uint32_t, bool = false, bool = false, bool = false, bool = false) {
    return perfmodel::softmax_tiling(info.srcM, info.srcK, statisticSize);
}

}  // namespace AscendC
