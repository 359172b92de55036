// Normalisation.
#pragma once

#include "perfmodel/library/reductions.h"

namespace AscendC {

PERFMODEL_EITHER(RmsNorm, library, (typename T, bool isBasicBlock = false),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src, PERFMODEL_TENSOR(T) gamma),
                 (perfmodel::Same<T> epsilon, const RmsNormTiling& tiling),
                 perfmodel::numbers(tiling.bLength* tiling.sLength, tiling.hLength, tiling.originalHLength), epsilon,
                 dst, src, gamma)
PERFMODEL_EITHER(LayerNorm, library, (typename T, bool isReuseSource = false),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) mean, PERFMODEL_TENSOR(T) variance,
                  PERFMODEL_TENSOR(T) src, PERFMODEL_TENSOR(T) gamma, PERFMODEL_TENSOR(T) beta),
                 (perfmodel::Same<T> epsilon, const LayerNormTiling& tiling), tiling, epsilon, isReuseSource, dst, mean,
                 variance, src, gamma, beta)
PERFMODEL_EITHER(DeepNorm, library, (typename T, bool isReuseSrc = false, bool isBasicBlock = false),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) mean, PERFMODEL_TENSOR(T) variance,
                  PERFMODEL_TENSOR(T) src, PERFMODEL_TENSOR(T) sublayer, PERFMODEL_TENSOR(T) beta,
                  PERFMODEL_TENSOR(T) gamma),
                 (perfmodel::Same<T> alpha, perfmodel::Same<T> epsilon, const DeepNormTiling& tiling), tiling, alpha,
                 epsilon, isReuseSrc, dst, mean, variance, src, sublayer, beta, gamma)

struct LayerNormGradShapeInfo {
    DataFormat dataFormat = DataFormat::ND;
};
PERFMODEL_EITHER(LayerNormGrad, library, (typename T, bool isReuseSource = false),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) forGamma, PERFMODEL_TENSOR(T) grad,
                  PERFMODEL_TENSOR(T) src, PERFMODEL_TENSOR(T) variance, PERFMODEL_TENSOR(T) mean,
                  PERFMODEL_TENSOR(T) gamma),
                 (perfmodel::Same<T> epsilon, const LayerNormGradTiling& tiling,
                  const LayerNormGradShapeInfo& info = {}),
                 tiling, epsilon, isReuseSource, info.dataFormat, dst, forGamma, grad, src, variance, mean, gamma)
PERFMODEL_EITHER(LayerNormGradBeta, library, (typename T, bool isReuseSource = false),
                 (PERFMODEL_TENSOR(T) gamma, PERFMODEL_TENSOR(T) beta, PERFMODEL_TENSOR(T) forGamma,
                  PERFMODEL_TENSOR(T) grad),
                 (const LayerNormGradBetaTiling& tiling), tiling, isReuseSource, gamma, beta, forGamma, grad)

struct LayerNormPara {
    uint32_t aLength, rLength, rLengthWithPadding;
    void perfmodel_put() const { perfmodel::put(perfmodel::numbers(aLength, rLengthWithPadding, rLength)); }
};
using NormalizePara = LayerNormPara;
struct LayerNormConfig {
    bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false, isOutputRstd = true;
    PERFMODEL_FIELDS(LayerNormConfig, isNoBeta, isNoGamma, isOnlyOutput, isOutputRstd)
};
struct NormalizeConfig {
    ReducePattern reducePattern = ReducePattern::AR;
    int32_t aLength = -1;
    bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false;
    PERFMODEL_FIELDS(NormalizeConfig, reducePattern, aLength, isNoBeta, isNoGamma, isOnlyOutput)
};
inline constexpr LayerNormConfig LNCFG_NORM{};
inline constexpr NormalizeConfig NLCFG_NORM{};
PERFMODEL_EITHER(LayerNorm, rstd,
                 (typename U, typename T, bool isReuseSource = false, const LayerNormConfig& config = LNCFG_NORM),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(float) mean, PERFMODEL_TENSOR(float) rstd,
                  PERFMODEL_TENSOR(T) src, PERFMODEL_TENSOR(U) gamma, PERFMODEL_TENSOR(U) beta, float epsilon),
                 (const LayerNormPara& para, const LayerNormSeparateTiling&), para, epsilon, config, dst, mean, rstd,
                 src, gamma, beta)
PERFMODEL_EITHER(Normalize, library,
                 (typename U, typename T, bool isReuseSource = false, const NormalizeConfig& config = NLCFG_NORM),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(float) rstd, PERFMODEL_TENSOR(float) mean,
                  PERFMODEL_TENSOR(float) variance, PERFMODEL_TENSOR(T) src, PERFMODEL_TENSOR(U) gamma,
                  PERFMODEL_TENSOR(U) beta),
                 (float epsilon, const NormalizePara& para), para, epsilon, config, dst, rstd, mean, variance, src,
                 gamma, beta)

PERFMODEL_EITHER(GroupNorm, library, (typename T, bool isReuseSource = false),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) mean, PERFMODEL_TENSOR(T) variance,
                  PERFMODEL_TENSOR(T) src, PERFMODEL_TENSOR(T) gamma, PERFMODEL_TENSOR(T) beta),
                 (perfmodel::Same<T> epsilon, const GroupNormTiling& tiling), tiling, epsilon, isReuseSource, dst, mean,
                 variance, src, gamma, beta)
PERFMODEL_EITHER(BatchNorm, library, (typename T, bool isReuseSource = false, bool isBasicBlock = false),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) mean, PERFMODEL_TENSOR(T) variance,
                  PERFMODEL_TENSOR(T) src, PERFMODEL_TENSOR(T) gamma, PERFMODEL_TENSOR(T) beta),
                 (perfmodel::Same<T> epsilon, const BatchNormTiling& tiling), tiling, epsilon, dst, mean, variance, src,
                 gamma, beta)

struct WelfordUpdateConfig {
    bool isInplace = false;
};
struct WelfordUpdateParam {
    uint32_t rnLength, abLength, abComputeLength;
    float nRec;
    PERFMODEL_FIELDS(WelfordUpdateParam, rnLength, abLength, abComputeLength, nRec)
};
struct WelfordFinalizeConfig {
    bool isCorrection = false;
};
struct WelfordFinalizePara {
    uint32_t rnLength = 0, abLength = 0, headCount = 0, headCountLength = 0, tailCount = 0, tailCountLength = 0;
    float abRec = 0, rRec = 0, rRecWithCorrection = 0;
    PERFMODEL_FIELDS(WelfordFinalizePara, rnLength, abLength, headCount, headCountLength, tailCount, tailCountLength,
                     abRec, rRec, rRecWithCorrection)
};
inline constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG{};
inline constexpr WelfordFinalizeConfig WFFINALIZE_DEFAULT_CFG{};
PERFMODEL_EITHER(WelfordUpdate, library,
                 (typename T, typename U, bool isReuseSource = false,
                  const WelfordUpdateConfig& config = WFUPDATE_DEFAULT_CFG),
                 (PERFMODEL_TENSOR(U) mean, PERFMODEL_TENSOR(U) squares, PERFMODEL_TENSOR(U) oldMean,
                  PERFMODEL_TENSOR(U) oldSquares, PERFMODEL_TENSOR(T) src),
                 (const WelfordUpdateParam& para), para, config.isInplace, isReuseSource, src, mean, squares, oldMean,
                 oldSquares)
PERFMODEL_EITHER(WelfordFinalize, library,
                 (bool isReuseSource = false, const WelfordFinalizeConfig& config = WFFINALIZE_DEFAULT_CFG),
                 (PERFMODEL_TENSOR(float) mean, PERFMODEL_TENSOR(float) variance, PERFMODEL_TENSOR(float) means,
                  PERFMODEL_TENSOR(float) squares),
                 (const WelfordFinalizePara& para), para, config.isCorrection, mean, variance, means, squares)
PERFMODEL_EITHER(WelfordFinalize, library,
                 (bool isReuseSource = false, const WelfordFinalizeConfig& config = WFFINALIZE_DEFAULT_CFG),
                 (PERFMODEL_TENSOR(float) mean, PERFMODEL_TENSOR(float) variance, PERFMODEL_TENSOR(float) means,
                  PERFMODEL_TENSOR(float) squares, PERFMODEL_TENSOR(int32_t) counts),
                 (const WelfordFinalizePara& para), para, config.isCorrection, mean, variance, means, squares, counts)

}  // namespace AscendC
