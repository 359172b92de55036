// Quantisation and its inverses. Python gets the scale before any offset.
#pragma once

#include "perfmodel/library/forms.h"

namespace AscendC {

// The three families each have their own names for the same policies and shapes.
PERFMODEL_ENUM(enum class, QuantizePolicy, PER_TENSOR, PER_CHANNEL, PER_TOKEN, PER_GROUP, PER_CHANNEL_PER_GROUP,
               PER_TOKEN_PER_GROUP)
using DequantizePolicy = QuantizePolicy;
using AntiQuantizePolicy = QuantizePolicy;
using AscendQuantPolicy = QuantizePolicy;
using AscendDeQuantPolicy = QuantizePolicy;
using AscendAntiQuantPolicy = QuantizePolicy;
struct AscendQuantParam {
    uint32_t m = 0, n = 0, calCount = 0, groupSize = 0;
    PERFMODEL_FIELDS(AscendQuantParam, m, n, calCount, groupSize)
};
using AscendDeQuantParam = AscendQuantParam;
using AscendAntiQuantParam = AscendQuantParam;
struct QuantizeParams {
    uint32_t m = 0, n = 0, groupSize = 0;
    PERFMODEL_FIELDS(QuantizeParams, m, n, groupSize)
};
using DequantizeParams = QuantizeParams;
using AntiQuantizeParams = QuantizeParams;

PERFMODEL_ENUM(enum class, DeQuantMode, DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW)
struct DequantParams {
    uint32_t m = 0, n = 0, calCount = 0;
    PERFMODEL_FIELDS(DequantParams, m, n, calCount)
};
struct AscendDeQuantConfig {
    bool hasOffset;
    int32_t kDim = 1;
    PERFMODEL_FIELDS(AscendDeQuantConfig, hasOffset, kDim)
};
struct DequantizeConfig {
    DequantizePolicy policy;
    bool hasOffset = false;
    int32_t kDim = 1;
    PERFMODEL_FIELDS(DequantizeConfig, policy, hasOffset, kDim)
};
#define PERFMODEL_DEQUANT(Scale, after, ...)                                                                           \
    PERFMODEL_EITHER(AscendDequant, library,                                                                           \
                     (typename dstT, typename scaleT, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW),        \
                     (PERFMODEL_TENSOR(dstT) dst, PERFMODEL_TENSOR(int32_t) src, Scale scale), after, dst, src, scale, \
                     perfmodel::type<scaleT>, mode, __VA_ARGS__)
PERFMODEL_DEQUANT(PERFMODEL_TENSOR(scaleT), (DequantParams params), params)
PERFMODEL_DEQUANT(scaleT, (DequantParams params), params)
PERFMODEL_DEQUANT(PERFMODEL_TENSOR(scaleT), (), DequantParams{1, src.GetSize(), scale.GetSize()})
#undef PERFMODEL_DEQUANT
PERFMODEL_EITHER(AscendDequant, policy,
                 (typename dstT, typename srcT, typename scaleT, const AscendDeQuantConfig& config,
                  const AscendDeQuantPolicy& policy),
                 (PERFMODEL_TENSOR(dstT) dst, PERFMODEL_TENSOR(srcT) src, PERFMODEL_TENSOR(scaleT) scale,
                  PERFMODEL_TENSOR(scaleT)),
                 (const AscendDeQuantParam& para), dst, src, scale, policy, config, para)
PERFMODEL_EITHER(Dequantize, library,
                 (const DequantizeConfig& config, typename dstT, typename srcT, typename Scale, typename Offset),
                 (PERFMODEL_TENSOR(dstT) dst, PERFMODEL_TENSOR(srcT) src, const Scale& scale, const Offset&),
                 (const DequantizeParams& params), dst, src, scale, perfmodel::element_of(scale), config, params)

struct AntiQuantShapeInfo {
    uint32_t offsetHeight = 0, offsetWidth = 0, scaleHeight = 0, scaleWidth = 0;

    // Of the scales: from here, or else from their ShapeInfo. Zeros if neither has it.
    template <typename T>
    auto perfmodel_shape(PERFMODEL_TENSOR(T) scale) const {
        const ShapeInfo own = scale.GetShapeInfo();
        if (scaleHeight && scaleWidth) return perfmodel::numbers(scaleHeight, scaleWidth);
        return own.shapeDim == 2 ? perfmodel::numbers(own.shape[0], own.shape[1]) : perfmodel::numbers(0, 0);
    }
};
struct AscendAntiQuantConfig {
    bool hasOffset, isTranspose;
    int32_t kDim = 1;
    PERFMODEL_FIELDS(AscendAntiQuantConfig, hasOffset, isTranspose, kDim)
};
struct AntiQuantizeConfig {
    AntiQuantizePolicy policy;
    bool hasOffset;
    int32_t kDim = 1;
    PERFMODEL_FIELDS(AntiQuantizeConfig, policy, hasOffset, kDim)
};
#define PERFMODEL_ANTIQUANT(FORM, factors, shape, ...)                                                        \
    FORM(AscendAntiQuant, library, (typename srcT, typename dstT, bool isTranspose),                          \
         (PERFMODEL_TENSOR(dstT) dst, PERFMODEL_TENSOR(srcT) src, PERFMODEL_ALL factors),                     \
         (uint32_t k, [[maybe_unused]] const AntiQuantShapeInfo& info = {}), dst, src, isTranspose, k, shape, \
         __VA_ARGS__)
PERFMODEL_ANTIQUANT(PERFMODEL_EITHER, (PERFMODEL_TENSOR(dstT) offset, PERFMODEL_TENSOR(dstT) scale),
                    info.perfmodel_shape(scale), scale, offset)
PERFMODEL_ANTIQUANT(PERFMODEL_WITH_TMP, (PERFMODEL_TENSOR(dstT) scale), info.perfmodel_shape(scale), scale)
PERFMODEL_ANTIQUANT(PERFMODEL_EITHER, (perfmodel::Same<dstT> offset, perfmodel::Same<dstT> scale), nullptr, scale,
                    offset)
PERFMODEL_ANTIQUANT(PERFMODEL_WITH_TMP, (perfmodel::Same<dstT> scale), nullptr, scale)
PERFMODEL_ANTIQUANT(PERFMODEL_EITHER, (PERFMODEL_TENSOR(fp8_e8m0_t) scale), nullptr, scale)
#undef PERFMODEL_ANTIQUANT
PERFMODEL_EITHER(AscendAntiQuant, policy,
                 (typename dstT, typename srcT, typename scaleT, const AscendAntiQuantConfig& config,
                  const AscendAntiQuantPolicy& policy),
                 (PERFMODEL_TENSOR(dstT) dst, PERFMODEL_TENSOR(srcT) src, PERFMODEL_TENSOR(scaleT) scale,
                  PERFMODEL_TENSOR(scaleT) offset),
                 (const AscendAntiQuantParam& para), dst, src, policy, config, para, scale, offset)
PERFMODEL_EITHER(AntiQuantize, library,
                 (const AntiQuantizeConfig& config, typename dstT, typename srcT, typename Scale, typename Offset),
                 (PERFMODEL_TENSOR(dstT) dst, PERFMODEL_TENSOR(srcT) src, const Scale& scale, const Offset& offset),
                 (const AntiQuantizeParams& params), dst, src, perfmodel::element_of(scale), config, params, scale,
                 offset)

// The older calls take four counts from it, and the policies the other three fields.
struct AscendQuantConfig {
    constexpr AscendQuantConfig(uint32_t calcCount, uint32_t offsetCount, uint32_t scaleCount, uint32_t workLocalSize)
        : calcCount(calcCount), offsetCount(offsetCount), scaleCount(scaleCount), workLocalSize(workLocalSize) {}
    constexpr AscendQuantConfig(bool hasOffset = false, int32_t kDim = 1, RoundMode roundMode = RoundMode::CAST_RINT)
        : hasOffset(hasOffset), kDim(kDim), roundMode(roundMode) {}

    uint32_t calcCount = 0, offsetCount = 0, scaleCount = 0, workLocalSize = 0;
    bool hasOffset = false;
    int32_t kDim = 1;
    RoundMode roundMode = RoundMode::CAST_RINT;
    PERFMODEL_FIELDS(AscendQuantConfig, hasOffset, kDim, roundMode)
};
inline constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG{};
struct QuantizeConfig {
    QuantizePolicy policy;
    bool hasOffset;
    RoundMode roundMode = RoundMode::CAST_RINT;
    int32_t kDim = 1;
    PERFMODEL_FIELDS(QuantizeConfig, policy, hasOffset, roundMode, kDim)
};
// Each form is there for int8, with a config, and for any destination. The counts are of elements, scales and offsets.
#define PERFMODEL_QUANT(after, ...)                                                                              \
    PERFMODEL_EITHER(                                                                                            \
        AscendQuant, library,                                                                                    \
        (typename T, bool isReuseSource = false, const AscendQuantConfig& config = ASCEND_QUANT_DEFAULT_CFG),    \
        (PERFMODEL_TENSOR(int8_t) dst, PERFMODEL_TENSOR(T) src), after, dst, src,                                \
        perfmodel::numbers(config.calcCount, config.scaleCount, config.offsetCount), __VA_ARGS__, scale, offset) \
    PERFMODEL_EITHER(AscendQuant, library, (typename dstT, typename T, bool isReuseSource = false),              \
                     (PERFMODEL_TENSOR(dstT) dst, PERFMODEL_TENSOR(T) src), after, dst, src,                     \
                     perfmodel::numbers(0, 0, 0), __VA_ARGS__, scale, offset)
PERFMODEL_QUANT((float scale, float offset, uint32_t count), count, 0, 0)
PERFMODEL_QUANT((float scale, float offset), src.GetSize(), 0, 0)
PERFMODEL_QUANT((PERFMODEL_TENSOR(T) scale, perfmodel::Same<T> offset, uint32_t scales, uint32_t count), count, scales,
                scales)
PERFMODEL_QUANT((PERFMODEL_TENSOR(T) scale, perfmodel::Same<T> offset), src.GetSize(), scale.GetSize(), scale.GetSize())
PERFMODEL_QUANT((PERFMODEL_TENSOR(T) scale, PERFMODEL_TENSOR(T) offset, uint32_t scales, uint32_t offsets,
                 uint32_t count),
                count, scales, offsets)
PERFMODEL_QUANT((PERFMODEL_TENSOR(T) scale, PERFMODEL_TENSOR(T) offset), src.GetSize(), scale.GetSize(),
                offset.GetSize())
#undef PERFMODEL_QUANT
#define PERFMODEL_QUANT(Offset)                                                                                       \
    PERFMODEL_EITHER(AscendQuant, policy,                                                                             \
                     (typename dstT, typename srcT, typename scaleT, bool isReuseSource,                              \
                      const AscendQuantConfig& config, const AscendQuantPolicy& policy),                              \
                     (PERFMODEL_TENSOR(dstT) dst, PERFMODEL_TENSOR(srcT) src),                                        \
                     (PERFMODEL_TENSOR(scaleT) scale, Offset offset, const AscendQuantParam& para), dst, src, policy, \
                     config, para, scale, offset)
PERFMODEL_QUANT(PERFMODEL_TENSOR(scaleT))
PERFMODEL_QUANT(perfmodel::Same<scaleT>)
#undef PERFMODEL_QUANT
PERFMODEL_EITHER(Quantize, library,
                 (const QuantizeConfig& config, typename dstT, typename srcT, typename Scale, typename Offset),
                 (PERFMODEL_TENSOR(dstT) dst, PERFMODEL_TENSOR(srcT) src),
                 (const Scale& scale, const Offset& offset, const QuantizeParams& params), dst, src,
                 perfmodel::element_of(scale), config, params, scale, offset)

}  // namespace AscendC
