// The functions that work element by element: mathematics, logic and activations.
#pragma once

#include "perfmodel/library/forms.h"

namespace AscendC {

// An algorithm changes only the precision and the time. Every one is exact here, and has the same estimate.
enum class SinAlgo { POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION };
enum class CosAlgo { POLYNOMIAL_APPROXIMATION, RADIAN_REDUCTION };
enum class AtanAlgo { TAYLOR_EXPANSION, POLYNOMIAL_APPROXIMATION };
enum class TanhAlgo { INTRINSIC, SUBSECTION_COMPENSATION };
enum class ErfAlgo { PADE_APPROXIMATION, SUBSECTION_POLYNOMIAL_APPROXIMATION };
enum class PowerAlgo { INTRINSIC, DOUBLE_FLOAT_TECH };
enum class FmodAlgo { NORMAL, ITERATION_COMPENSATION };
constexpr uint32_t FMOD_ITERATION_NUM_MAX = 11;

#define PERFMODEL_CONFIG(Name, standard, ...) \
    struct Name##Config {                     \
        __VA_ARGS__;                          \
    };                                        \
    inline constexpr Name##Config standard{};

// With a count, or without one for the whole of `whole`. `spoils`: isReuseSource lets it write over its source.
#define PERFMODEL_COUNTED(Name, types, spoils, operands, whole, ...)                                    \
    PERFMODEL_EITHER(Name, library, types, operands, (uint32_t count), spoils, count, dst, __VA_ARGS__) \
    PERFMODEL_EITHER(Name, library, types, operands, (), spoils, whole.GetSize(), dst, __VA_ARGS__)
#define PERFMODEL_UNARY(Name, spoils, ...)                                                               \
    PERFMODEL_COUNTED(Name, (typename T, bool isReuseSource = false __VA_OPT__(, ) __VA_ARGS__), spoils, \
                      (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src), src, src)
#define PERFMODEL_BINARY(Name, ...)                                                                     \
    PERFMODEL_COUNTED(Name, (typename T, bool isReuseSource = false __VA_OPT__(, ) __VA_ARGS__), false, \
                      (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src0, PERFMODEL_TENSOR(T) src1), src0, src0, src1)
#define PERFMODEL_BY_ALGORITHM(Name, standard, spoils)  \
    PERFMODEL_CONFIG(Name, standard, Name##Algo algo{}) \
    PERFMODEL_UNARY(Name, spoils, const Name##Config& config = standard)

PERFMODEL_BY_ALGORITHM(Sin, defaultSinConfig, isReuseSource)
PERFMODEL_BY_ALGORITHM(Cos, defaultCosConfig, isReuseSource)
PERFMODEL_BY_ALGORITHM(Atan, defaultAtanConfig, false)
PERFMODEL_BY_ALGORITHM(Tanh, DEFAULT_TANH_CONFIG, false)
PERFMODEL_BY_ALGORITHM(Erf, defaultErfConfig, false)
PERFMODEL_UNARY(Lgamma, isReuseSource)
PERFMODEL_UNARY(Digamma, isReuseSource)
PERFMODEL_UNARY(Log, false)
PERFMODEL_UNARY(Log2, false)
PERFMODEL_UNARY(Log10, false)
PERFMODEL_UNARY(Tan, false)
PERFMODEL_UNARY(Asin, false)
PERFMODEL_UNARY(Acos, false)
PERFMODEL_UNARY(Sinh, false)
PERFMODEL_UNARY(Cosh, false)
PERFMODEL_UNARY(Asinh, false)
PERFMODEL_UNARY(Acosh, false)
PERFMODEL_UNARY(Atanh, false)
PERFMODEL_UNARY(Erfc, false)
PERFMODEL_UNARY(Ceil, false)
PERFMODEL_UNARY(Floor, false)
PERFMODEL_UNARY(Round, false)
PERFMODEL_UNARY(Trunc, false)
PERFMODEL_UNARY(Frac, false)
PERFMODEL_UNARY(Sign, false)
PERFMODEL_UNARY(Sigmoid, false)

PERFMODEL_CONFIG(Fmod, DEFAULT_FMOD_CONFIG, FmodAlgo algo{}; uint32_t iterationNum = FMOD_ITERATION_NUM_MAX)
PERFMODEL_CONFIG(Power, defaultPowerConfig, PowerAlgo algo{})
PERFMODEL_BINARY(Fmod, const FmodConfig& config = DEFAULT_FMOD_CONFIG)
PERFMODEL_BINARY(Power, const PowerConfig& config = defaultPowerConfig)
PERFMODEL_BINARY(Xor)
PERFMODEL_BINARY(Hypot)
PERFMODEL_BINARY(GeGLU)
PERFMODEL_BINARY(ReGlu)
PERFMODEL_COUNTED(Power, (typename T, bool isReuseSource = false, const PowerConfig& config = defaultPowerConfig),
                  false, (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) base, perfmodel::Same<T> exponent), base, base,
                  exponent)
PERFMODEL_COUNTED(Power, (typename T, bool isReuseSource = false, const PowerConfig& config = defaultPowerConfig),
                  false, (PERFMODEL_TENSOR(T) dst, perfmodel::Same<T> base, PERFMODEL_TENSOR(T) exponent), exponent,
                  base, exponent)
PERFMODEL_COUNTED(SwiGLU, (typename T, bool isReuseSource = false), false,
                  (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src0, PERFMODEL_TENSOR(T) src1, float beta), src0, src0,
                  src1, beta)

// These always have a count.
#define PERFMODEL_GELU(Name)                                                                                \
    PERFMODEL_EITHER(Name, library, (typename T, bool highPrecision = false, bool highPerformance = false), \
                     (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src), (uint32_t count), false, count, dst, src)
#define PERFMODEL_CLAMP(Name)                                                                                        \
    PERFMODEL_EITHER(Name, library, (typename T, bool isReuseSource = false),                                        \
                     (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src), (perfmodel::Same<T> limit, uint32_t count), \
                     false, count, dst, src, limit)
PERFMODEL_GELU(Gelu)
PERFMODEL_GELU(FasterGelu)
PERFMODEL_GELU(FasterGeluV2)
PERFMODEL_CLAMP(ClampMin)
PERFMODEL_CLAMP(ClampMax)
PERFMODEL_NO_TMP(Silu, library, (typename T, bool isReuseSource = false),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src), (uint32_t count), false, count, dst, src)
PERFMODEL_NO_TMP(Swish, library, (typename T, bool isReuseSource = false),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src), (uint32_t count, perfmodel::Same<T> beta), false,
                 count, dst, src, beta)
PERFMODEL_EITHER(Exp, library, (typename T, uint8_t taylorExpandLevel, bool isReuseSource = false),
                 (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src), (uint32_t count), isReuseSource, count, dst, src,
                 taylorExpandLevel)
PERFMODEL_WITH_TMP(Axpy, library, (typename T, typename U, bool isReuseSource = false),
                   (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(U) src, perfmodel::Same<U> scale), (uint32_t count),
                   count, dst, src, scale)
PERFMODEL_NO_TMP(IsFinite, library, (typename T, typename U), (PERFMODEL_TENSOR(U) dst, PERFMODEL_TENSOR(T) src),
                 (uint32_t count), false, count, dst, src)
PERFMODEL_NO_TMP(Where, library, (typename T, typename U, typename S, typename V),
                 (PERFMODEL_TENSOR(T) dst, const U& src0, const S& src1, PERFMODEL_TENSOR(V) condition),
                 (uint32_t count), false, count, dst, src0, src1, condition)

// The 950's newer functions lead with a config, whose isReuseSource is reserved.
#define PERFMODEL_NEWER(FORM, Name, NAME, types, operands, ...)                                                \
    PERFMODEL_CONFIG(Name, DEFAULT_##NAME##_CONFIG, bool isReuseSource = false)                                \
    FORM(Name, library, (const Name##Config& config = DEFAULT_##NAME##_CONFIG, PERFMODEL_ALL types), operands, \
         (uint32_t count), __VA_ARGS__)
#define PERFMODEL_TEST(FORM, Name, NAME)                                                                            \
    PERFMODEL_NEWER(FORM, Name, NAME, (typename T, typename U), (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(U) src), \
                    false, count, dst, src)
#define PERFMODEL_LOGIC(Operation, OPERATION)                                                                         \
    PERFMODEL_NEWER(PERFMODEL_NO_TMP, Logical##Operation, LOGICAL_##OPERATION, (typename T, typename U),              \
                    (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(U) src0, PERFMODEL_TENSOR(U) src1), false, count, dst, \
                    src0, src1)                                                                                       \
    PERFMODEL_NEWER(PERFMODEL_NO_TMP, Bitwise##Operation, BITWISE_##OPERATION, (typename T),                          \
                    (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src0, PERFMODEL_TENSOR(T) src1), false, count, dst, \
                    src0, src1)
#define PERFMODEL_WITH_SCALAR(Name, standard)                                                                    \
    PERFMODEL_CONFIG(Name, standard, bool isReuseSource = false; int8_t scalarTensorIndex = 1)                   \
    PERFMODEL_NO_TMP(Name, library, (const Name##Config& config = standard, typename T, typename U, typename S), \
                     (PERFMODEL_TENSOR(T) dst, const U& src0, const S& src1), (uint32_t count),                  \
                     config.scalarTensorIndex, count, dst, src0, src1)
PERFMODEL_TEST(PERFMODEL_EITHER, IsNan, IS_NAN)
PERFMODEL_TEST(PERFMODEL_EITHER, IsInf, IS_INF)
PERFMODEL_TEST(PERFMODEL_NO_TMP, LogicalNot, LOGICAL_NOT)
PERFMODEL_LOGIC(And, AND)
PERFMODEL_LOGIC(Or, OR)
PERFMODEL_LOGIC(Xor, XOR)
PERFMODEL_WITH_SCALAR(LogicalAnds, DEFAULT_LOGICAL_ANDS_CONFIG)
PERFMODEL_WITH_SCALAR(LogicalOrs, DEFAULT_LOGICAL_ORS_CONFIG)
PERFMODEL_NEWER(PERFMODEL_NO_TMP, BitwiseNot, BITWISE_NOT, (typename T),
                (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src), false, count, dst, src)
PERFMODEL_NEWER(PERFMODEL_EITHER, Rint, RINT, (typename T), (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src), false,
                count, dst, src)
PERFMODEL_NEWER(PERFMODEL_EITHER, Fma, FMA, (typename T),
                (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src0, PERFMODEL_TENSOR(T) src1, PERFMODEL_TENSOR(T) src2),
                false, count, dst, src0, src1, src2)
PERFMODEL_NEWER(PERFMODEL_EITHER, SinCos, SINCOS, (typename T),
                (PERFMODEL_TENSOR(T) sines, PERFMODEL_TENSOR(T) cosines, PERFMODEL_TENSOR(T) src), count, sines,
                cosines, src)
PERFMODEL_NEWER(PERFMODEL_NO_TMP, Clamp, CLAMP, (typename T, typename U, typename S),
                (PERFMODEL_TENSOR(T) dst, PERFMODEL_TENSOR(T) src, const U& low, const S& high), false, count, dst, src,
                low, high)

#undef PERFMODEL_CONFIG
#undef PERFMODEL_COUNTED
#undef PERFMODEL_UNARY
#undef PERFMODEL_BINARY
#undef PERFMODEL_BY_ALGORITHM
#undef PERFMODEL_GELU
#undef PERFMODEL_CLAMP
#undef PERFMODEL_NEWER
#undef PERFMODEL_TEST
#undef PERFMODEL_LOGIC
#undef PERFMODEL_WITH_SCALAR

}  // namespace AscendC
