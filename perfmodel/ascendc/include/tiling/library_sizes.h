// The sizes of the library's temporaries. Python knows them, since its calls use them.
#pragma once

#include "graph/tensor.h"
#include "perfmodel/library.h"
#include "tiling/platform/platform_ascendc.h"

namespace AscendC {

#define PERFMODEL_ALL(...) __VA_ARGS__
#define PERFMODEL_THE_SHAPE const TensorShape&
#define PERFMODEL_THE_CHIP const platform_ascendc::PlatformAscendC&
#define PERFMODEL_THE_RANGE uint32_t &most, uint32_t &least

// A reply has the most and the least bytes, and then the copies of the operand and the bytes beside them.
#define PERFMODEL_ASK(Function, Result, place, first, second, parameters, ...)       \
    inline Result Function(PERFMODEL_ALL parameters, PERFMODEL_SITE) {               \
        const perfmodel::Reply reply = perfmodel::ask(site, #Function, __VA_ARGS__); \
        first = reply[place], second = reply[place + 1];                             \
        return Result(true);                                                         \
    }
#define PERFMODEL_RANGE(Name, ...) PERFMODEL_ASK(Get##Name##MaxMinTmpSize, bool, 0, most, least, __VA_ARGS__)
#define PERFMODEL_FACTOR(Name, parameters, ...)                           \
    PERFMODEL_ASK(Get##Name##TmpBufferFactorSize, void, 2, copies, extra, \
                  (PERFMODEL_ALL parameters uint32_t & copies, uint32_t & extra), __VA_ARGS__)
#define PERFMODEL_BOUNDS(Name, parameters, ...)                                       \
    inline uint32_t Get##Name##MaxTmpSize(PERFMODEL_ALL parameters, PERFMODEL_SITE) { \
        return perfmodel::ask(site, "Get" #Name "MaxTmpSize", __VA_ARGS__)[0];        \
    }                                                                                 \
    inline uint32_t Get##Name##MinTmpSize(PERFMODEL_ALL parameters, PERFMODEL_SITE) { \
        return perfmodel::ask(site, "Get" #Name "MinTmpSize", __VA_ARGS__)[1];        \
    }

// Element by element. Some lead with the chip or a config.
#define PERFMODEL_ELEMENTWISE(Name, ...)                                                                            \
    PERFMODEL_RANGE(Name, (__VA_ARGS__ PERFMODEL_THE_SHAPE shape, uint32_t size, bool, PERFMODEL_THE_RANGE), shape, \
                    size)                                                                                           \
    PERFMODEL_FACTOR(Name, (__VA_ARGS__ uint32_t size, ), TensorShape(), size)
#define PERFMODEL_EIGHT(DO, a, b, c, d, e, f, g, h) DO(a) DO(b) DO(c) DO(d) DO(e) DO(f) DO(g) DO(h)
#define PERFMODEL_ON_CHIP(Name) PERFMODEL_ELEMENTWISE(Name, PERFMODEL_THE_CHIP, )
PERFMODEL_EIGHT(PERFMODEL_ELEMENTWISE, Sin, Cos, Tan, Asin, Acos, Atan, Sinh, Cosh)
PERFMODEL_EIGHT(PERFMODEL_ELEMENTWISE, Tanh, Asinh, Acosh, Atanh, Erf, Erfc, Lgamma, Digamma)
PERFMODEL_EIGHT(PERFMODEL_ELEMENTWISE, Exp, Log, Log2, Log10, Ceil, Floor, Trunc, Frac)
PERFMODEL_EIGHT(PERFMODEL_ELEMENTWISE, Sign, Fmod, Hypot, Xor, Axpy, Clamp, Sigmoid, GeGLU)
PERFMODEL_EIGHT(PERFMODEL_ON_CHIP, BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseNot, Fma, Rint, Round, SinCos)
PERFMODEL_EIGHT(PERFMODEL_ON_CHIP, LogicalAnd, LogicalOr, LogicalXor, LogicalNot, LogicalAnds, LogicalOrs, IsInf, IsNan)
PERFMODEL_ON_CHIP(Where)
PERFMODEL_ELEMENTWISE(ReGlu)
PERFMODEL_ELEMENTWISE(DropOut)
PERFMODEL_ELEMENTWISE(Sin, const SinConfig&, )
PERFMODEL_ELEMENTWISE(Cos, const CosConfig&, )
PERFMODEL_RANGE(Power,
                (PERFMODEL_THE_SHAPE base, PERFMODEL_THE_SHAPE exponent, bool, uint32_t size, bool,
                 PERFMODEL_THE_RANGE),
                base.GetShapeSize() > exponent.GetShapeSize() ? base : exponent, size)
PERFMODEL_FACTOR(Power, (bool, bool, bool, uint32_t size, ), TensorShape(), size)
PERFMODEL_RANGE(SwiGLU, (PERFMODEL_THE_SHAPE shape, uint32_t size, PERFMODEL_THE_RANGE, bool), shape, size)
PERFMODEL_FACTOR(SwiGLU, (uint32_t size, ), TensorShape(), size)
PERFMODEL_RANGE(Gelu, (PERFMODEL_THE_SHAPE shape, uint32_t size, PERFMODEL_THE_RANGE), shape, size)
PERFMODEL_BOUNDS(Gelu, (PERFMODEL_THE_SHAPE shape, uint32_t size), shape, size)
PERFMODEL_ASK(GetSiluTmpSize, void, 0, most, least,
              (PERFMODEL_THE_SHAPE shape, uint32_t size, bool, PERFMODEL_THE_RANGE), shape, size)
PERFMODEL_ASK(GetSwishTmpSize, void, 0, most, least,
              (PERFMODEL_THE_SHAPE shape, uint32_t size, bool, PERFMODEL_THE_RANGE), shape, size)
PERFMODEL_BOUNDS(DropOut, (PERFMODEL_THE_SHAPE shape, uint32_t size, bool), shape, size)
PERFMODEL_RANGE(Select,
                (PERFMODEL_THE_SHAPE, PERFMODEL_THE_SHAPE, uint32_t size, PERFMODEL_THE_SHAPE mask, uint32_t, bool,
                 PERFMODEL_THE_RANGE),
                mask, size)
PERFMODEL_BOUNDS(Select,
                 (PERFMODEL_THE_SHAPE, PERFMODEL_THE_SHAPE, uint32_t size, PERFMODEL_THE_SHAPE mask, uint32_t, bool),
                 mask, size)
PERFMODEL_RANGE(BroadCast,
                (PERFMODEL_THE_CHIP, PERFMODEL_THE_SHAPE, PERFMODEL_THE_SHAPE shape, uint32_t size, bool,
                 PERFMODEL_THE_RANGE),
                shape, size)
PERFMODEL_RANGE(Arange, (PERFMODEL_THE_RANGE), TensorShape(), 1)

// Quantisation.
PERFMODEL_RANGE(AscendQuant, (PERFMODEL_THE_SHAPE shape, uint32_t size, PERFMODEL_THE_RANGE), shape, size)
PERFMODEL_RANGE(Quantize, (PERFMODEL_THE_SHAPE shape, uint32_t size, PERFMODEL_THE_RANGE), shape, size)
PERFMODEL_FACTOR(AscendQuant, (), TensorShape(), sizeof(half))
PERFMODEL_FACTOR(Quantize, (), TensorShape(), sizeof(half))
PERFMODEL_RANGE(AscendDequant, (PERFMODEL_THE_SHAPE shape, uint32_t, PERFMODEL_THE_RANGE), shape)
PERFMODEL_FACTOR(AscendDequant, (PERFMODEL_THE_SHAPE shape, ), shape)
PERFMODEL_RANGE(Dequantize, (PERFMODEL_THE_SHAPE shape, uint32_t size, PERFMODEL_THE_RANGE), shape, size)
PERFMODEL_FACTOR(Dequantize, (PERFMODEL_THE_SHAPE shape, ), shape, 1)
#define PERFMODEL_THE_OPERANDS \
    PERFMODEL_THE_SHAPE src, PERFMODEL_THE_SHAPE scale, bool transposed, TensorDataType from, TensorDataType to
PERFMODEL_RANGE(AscendAntiQuant, (PERFMODEL_THE_OPERANDS, PERFMODEL_THE_RANGE), src, scale, transposed, from, to)
PERFMODEL_BOUNDS(AscendAntiQuant, (PERFMODEL_THE_OPERANDS), src, scale, transposed, from, to)
PERFMODEL_FACTOR(AscendAntiQuant, (PERFMODEL_THE_OPERANDS, ), src, scale, transposed, from, to)
#undef PERFMODEL_THE_OPERANDS
PERFMODEL_RANGE(AntiQuantize,
                (PERFMODEL_THE_SHAPE src, PERFMODEL_THE_SHAPE, bool, TensorDataType, TensorDataType,
                 PERFMODEL_THE_RANGE),
                src, 1)
PERFMODEL_FACTOR(AntiQuantize, (PERFMODEL_THE_SHAPE src, PERFMODEL_THE_SHAPE, TensorDataType, TensorDataType, ), src, 1)

// Row by row.
#define PERFMODEL_REDUCE(Name)                                                                                         \
    PERFMODEL_RANGE(Name, (PERFMODEL_THE_SHAPE shape, TensorDataType, ReducePattern, bool, bool, PERFMODEL_THE_RANGE), \
                    shape)
PERFMODEL_REDUCE(ReduceSum)
PERFMODEL_REDUCE(ReduceMean)
PERFMODEL_REDUCE(ReduceProd)
PERFMODEL_REDUCE(ReduceMax)
PERFMODEL_REDUCE(ReduceMin)
PERFMODEL_REDUCE(ReduceAny)
PERFMODEL_REDUCE(ReduceAll)
PERFMODEL_RANGE(Sum, (uint32_t n, uint32_t, bool, PERFMODEL_THE_RANGE), perfmodel::numbers(n))
PERFMODEL_RANGE(Mean, (uint32_t n, uint32_t, uint32_t, bool, PERFMODEL_THE_RANGE), perfmodel::numbers(n))
PERFMODEL_RANGE(CumSum, (PERFMODEL_THE_SHAPE shape, uint32_t, bool, bool, PERFMODEL_THE_RANGE), shape)
PERFMODEL_RANGE(Pad, (PERFMODEL_THE_SHAPE shape, uint32_t, PERFMODEL_THE_RANGE), shape)
PERFMODEL_RANGE(UnPad, (PERFMODEL_THE_CHIP, PERFMODEL_THE_SHAPE shape, uint32_t, PERFMODEL_THE_RANGE), shape)
PERFMODEL_BOUNDS(SoftMax, (PERFMODEL_THE_SHAPE shape, uint32_t, bool), shape)
PERFMODEL_BOUNDS(LogSoftMax, (PERFMODEL_THE_SHAPE shape, uint32_t, bool), shape)
PERFMODEL_BOUNDS(SoftMaxGrad, (PERFMODEL_THE_SHAPE shape, uint32_t, bool, bool), shape)
PERFMODEL_BOUNDS(SoftMaxFlashV2, (PERFMODEL_THE_SHAPE shape, uint32_t, uint32_t, bool, bool = false, bool = false),
                 shape)
PERFMODEL_RANGE(RmsNorm, (PERFMODEL_THE_SHAPE shape, uint32_t, PERFMODEL_THE_RANGE, bool = false), shape)
PERFMODEL_RANGE(DeepNorm, (PERFMODEL_THE_SHAPE shape, uint32_t, bool, bool, PERFMODEL_THE_RANGE), shape)
PERFMODEL_RANGE(LayerNorm, (PERFMODEL_THE_SHAPE shape, uint32_t, bool, bool, bool, PERFMODEL_THE_RANGE), shape)
PERFMODEL_RANGE(Normalize, (PERFMODEL_THE_SHAPE shape, uint32_t, uint32_t, bool, bool, bool, PERFMODEL_THE_RANGE),
                shape)
PERFMODEL_RANGE(GroupNorm, (PERFMODEL_THE_SHAPE shape, uint32_t, bool, uint32_t groups, PERFMODEL_THE_RANGE),
                perfmodel::numbers(shape.GetDim(0) * groups,
                                   shape.GetDim(1) / max(groups, 1u) * shape.GetDim(2) * shape.GetDim(3)))
PERFMODEL_RANGE(BatchNorm,
                (PERFMODEL_THE_SHAPE shape, PERFMODEL_THE_SHAPE, uint32_t, bool, PERFMODEL_THE_RANGE, bool = false),
                perfmodel::numbers(shape.GetDim(0), shape.GetDim(1) * shape.GetDim(2)))
PERFMODEL_RANGE(WelfordUpdate, (PERFMODEL_THE_SHAPE shape, uint32_t, uint32_t, bool, bool, PERFMODEL_THE_RANGE), shape)
PERFMODEL_RANGE(WelfordFinalize, (PERFMODEL_THE_SHAPE shape, uint32_t, bool, PERFMODEL_THE_RANGE), shape)
// Their shape is [B, S, H, H before padding].
#define PERFMODEL_LAYER_NORM(Name)                                                          \
    PERFMODEL_RANGE(Name, (PERFMODEL_THE_SHAPE shape, uint32_t, bool, PERFMODEL_THE_RANGE), \
                    perfmodel::numbers(shape.GetDim(0), shape.GetDim(1), shape.GetDim(2)))
PERFMODEL_LAYER_NORM(LayerNorm)
PERFMODEL_LAYER_NORM(LayerNormGrad)
PERFMODEL_LAYER_NORM(LayerNormGradBeta)

PERFMODEL_RANGE(Transpose, (PERFMODEL_THE_SHAPE shape, uint32_t size, uint32_t scene, PERFMODEL_THE_RANGE), shape, size,
                scene)
PERFMODEL_RANGE(Sort,
                (PERFMODEL_THE_SHAPE shape, TensorDataType, TensorDataType, bool, const SortConfig&,
                 PERFMODEL_THE_RANGE),
                shape)
PERFMODEL_RANGE(TopK,
                (PERFMODEL_THE_CHIP, int32_t inner, int32_t, bool, bool, TopKMode, bool, uint32_t, PERFMODEL_THE_RANGE),
                perfmodel::numbers(inner))
PERFMODEL_RANGE(TopK,
                (int32_t inner, int32_t, int32_t, bool, bool, TopKMode, bool, TensorDataType, const TopKConfig&,
                 PERFMODEL_THE_RANGE),
                perfmodel::numbers(inner))
inline uint32_t GetSortTmpSize(PERFMODEL_THE_CHIP, uint32_t count, uint32_t, PERFMODEL_SITE) {
    return perfmodel::ask(site, "GetSortTmpSize", perfmodel::numbers(count))[0];
}
inline uint32_t GetConcatTmpSize(PERFMODEL_THE_CHIP, uint32_t, uint32_t) { return 0; }

#undef PERFMODEL_ALL
#undef PERFMODEL_THE_SHAPE
#undef PERFMODEL_THE_CHIP
#undef PERFMODEL_THE_RANGE
#undef PERFMODEL_ASK
#undef PERFMODEL_RANGE
#undef PERFMODEL_FACTOR
#undef PERFMODEL_BOUNDS
#undef PERFMODEL_ELEMENTWISE
#undef PERFMODEL_EIGHT
#undef PERFMODEL_ON_CHIP
#undef PERFMODEL_REDUCE
#undef PERFMODEL_LAYER_NORM

}  // namespace AscendC
