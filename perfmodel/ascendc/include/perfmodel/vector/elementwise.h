// The calls that work element by element. A scalar travels as its bits.
#pragma once

#include "perfmodel/vector/forms.h"

namespace AscendC {

#define PERFMODEL_ONE(U) (const LocalTensor<T>& dst, const LocalTensor<U>& src)
#define PERFMODEL_TWO(U) (const LocalTensor<T>& dst, const LocalTensor<U>& a, const LocalTensor<U>& b)
#define PERFMODEL_WITH_SCALAR(U) (const LocalTensor<T>& dst, const LocalTensor<U>& src, perfmodel::Same<U> scalar)
#define PERFMODEL_EITHER_SIDE (const LocalTensor<D>& dst, const A& a, const B& b)

#define PERFMODEL_UNARY(Name) PERFMODEL_FORMS(Name, (typename T), UnaryRepeatParams, PERFMODEL_ONE(T), dst, src)
PERFMODEL_UNARY(Abs)
PERFMODEL_UNARY(Relu)
PERFMODEL_UNARY(Not)
PERFMODEL_COUNTED(Neg, (typename T), true, PERFMODEL_ONE(T), dst, src)
#undef PERFMODEL_UNARY

#define PERFMODEL_BINARY(Name) PERFMODEL_FORMS(Name, (typename T), BinaryRepeatParams, PERFMODEL_TWO(T), dst, a, b)
PERFMODEL_BINARY(Add)
PERFMODEL_BINARY(Sub)
PERFMODEL_BINARY(Mul)
PERFMODEL_BINARY(Max)
PERFMODEL_BINARY(Min)
PERFMODEL_BINARY(And)
PERFMODEL_BINARY(Or)
PERFMODEL_BINARY(AddRelu)
PERFMODEL_BINARY(SubRelu)
PERFMODEL_BINARY(FusedMulAdd)
PERFMODEL_BINARY(MulAddRelu)
PERFMODEL_BINARY(FusedMulAddRelu)
PERFMODEL_COUNTED(Prelu, (typename T), true, PERFMODEL_TWO(T), dst, a, b)
PERFMODEL_COUNTED(AbsSub, (typename T), true, PERFMODEL_TWO(T), dst, a, b)
PERFMODEL_COUNTED(Mull, (typename T), true,
                  (const LocalTensor<T>& low, const LocalTensor<T>& high, const LocalTensor<T>& a,
                   const LocalTensor<T>& b),
                  low, high, a, b)
#undef PERFMODEL_BINARY

// These have a choice of algorithm, which they send last.
#define PERFMODEL_PRECISE(Name, DEFAULT, algorithms, Params, parameters, ...)                                  \
    PERFMODEL_APPLY(PERFMODEL_ENUM, enum class, Name##Algo, INTRINSIC, PERFMODEL_LIST algorithms)              \
    struct Name##Config {                                                                                      \
        Name##Algo algo = Name##Algo::INTRINSIC;                                                               \
    };                                                                                                         \
    inline constexpr Name##Config DEFAULT;                                                                     \
    PERFMODEL_COUNTED(Name, (typename T, const Name##Config& config = DEFAULT), true, parameters, __VA_ARGS__, \
                      config.algo)                                                                             \
    PERFMODEL_MASKED(Name, (typename T, bool isSetMask = true, const Name##Config& config = DEFAULT), Params,  \
                     parameters, __VA_ARGS__, config.algo)
#define PERFMODEL_APPLY(macro, ...) macro(__VA_ARGS__)
#define PERFMODEL_PLAIN (PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE)
#define PERFMODEL_ROOTS (FAST_INVERSE, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE, PRECISION_1ULP_FTZ_FALSE)
PERFMODEL_PRECISE(Exp, DEFAULT_EXP_CONFIG, PERFMODEL_PLAIN, UnaryRepeatParams, PERFMODEL_ONE(T), dst, src)
PERFMODEL_PRECISE(Ln, DEFAULT_LN_CONFIG, PERFMODEL_PLAIN, UnaryRepeatParams, PERFMODEL_ONE(T), dst, src)
PERFMODEL_PRECISE(Reciprocal, DEFAULT_RECIPROCAL_CONFIG, PERFMODEL_PLAIN, UnaryRepeatParams, PERFMODEL_ONE(T), dst, src)
PERFMODEL_PRECISE(Sqrt, DEFAULT_SQRT_CONFIG, PERFMODEL_ROOTS, UnaryRepeatParams, PERFMODEL_ONE(T), dst, src)
PERFMODEL_PRECISE(Rsqrt, DEFAULT_RSQRT_CONFIG, PERFMODEL_ROOTS, UnaryRepeatParams, PERFMODEL_ONE(T), dst, src)
PERFMODEL_PRECISE(Div, DEFAULT_DIV_CONFIG,
                  (DIFF_COMPENSATION, PRECISION_1ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_TRUE, PRECISION_0ULP_FTZ_FALSE,
                   PRECISION_1ULP_FTZ_FALSE),
                  BinaryRepeatParams, PERFMODEL_TWO(T), dst, a, b)
#undef PERFMODEL_ROOTS
#undef PERFMODEL_PLAIN
#undef PERFMODEL_APPLY
#undef PERFMODEL_PRECISE

// The scalar comes last. A program may give its type too, as a second template argument.
#define PERFMODEL_SCALAR_LAST(Name, types)                                                                    \
    PERFMODEL_COUNTED(Name, types, isSetMask, PERFMODEL_WITH_SCALAR(T), dst, src, perfmodel::word_of(scalar)) \
    PERFMODEL_MASKED(Name, types, UnaryRepeatParams, PERFMODEL_WITH_SCALAR(T), dst, src, perfmodel::word_of(scalar))
#define PERFMODEL_TYPE (typename T, bool isSetMask = true)
#define PERFMODEL_TYPES (typename T, typename U, bool isSetMask = true)
#define PERFMODEL_FLEXIBLE_TYPES                                                                                \
    (typename T = BinaryDefaultType, bool isSetMask = true, const BinaryConfig& config = DEFAULT_BINARY_CONFIG, \
     typename D, typename A, typename B)
#define PERFMODEL_FLEXIBLE(Name)                                                                                 \
    PERFMODEL_SCALAR_LAST(Name, PERFMODEL_TYPES)                                                                 \
    PERFMODEL_COUNTED(Name, PERFMODEL_FLEXIBLE_TYPES, isSetMask, PERFMODEL_EITHER_SIDE, dst, PERFMODEL_SIDES(D)) \
    PERFMODEL_MASKED(Name, PERFMODEL_FLEXIBLE_TYPES, UnaryRepeatParams, PERFMODEL_EITHER_SIDE, dst, PERFMODEL_SIDES(D))
PERFMODEL_FLEXIBLE(Adds)
PERFMODEL_FLEXIBLE(Subs)
PERFMODEL_FLEXIBLE(Muls)
PERFMODEL_FLEXIBLE(Divs)
PERFMODEL_FLEXIBLE(Maxs)
PERFMODEL_FLEXIBLE(Mins)
PERFMODEL_FLEXIBLE(Ands)
PERFMODEL_FLEXIBLE(Ors)
PERFMODEL_SCALAR_LAST(LeakyRelu, PERFMODEL_TYPE)
PERFMODEL_SCALAR_LAST(LeakyRelu, PERFMODEL_TYPES)
PERFMODEL_SCALAR_LAST(ShiftLeft, PERFMODEL_TYPE)
PERFMODEL_SCALAR_LAST(ShiftLeft, PERFMODEL_TYPES)
PERFMODEL_SCALAR_LAST(ShiftRight, PERFMODEL_TYPE)
PERFMODEL_SCALAR_LAST(ShiftRight, PERFMODEL_TYPES)
#undef PERFMODEL_FLEXIBLE
#undef PERFMODEL_FLEXIBLE_TYPES
#undef PERFMODEL_TYPES
#undef PERFMODEL_TYPE
#undef PERFMODEL_SCALAR_LAST

template <typename T, bool isSetMask = true>
void ShiftRight(const LocalTensor<T>& dst, const LocalTensor<T>& src, perfmodel::Same<T> bits, perfmodel::Mask mask,
                uint8_t times, const UnaryRepeatParams& params, bool rounds, PERFMODEL_SITE) {
    perfmodel::issue(site, rounds ? "ShiftRight/rounded" : "ShiftRight",
                     perfmodel::Repeats{isSetMask, mask, times, params.strides()}, dst, src, perfmodel::word_of(bits));
}
#define PERFMODEL_SHIFT(Name)                                                                                       \
    PERFMODEL_COUNTED(Name, (typename T, typename U), true,                                                         \
                      (const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& bits), dst, src, \
                      bits)
PERFMODEL_SHIFT(ShiftLeft)
PERFMODEL_SHIFT(ShiftRight)
#undef PERFMODEL_SHIFT

// The sources of these may have another type than the destination.
#define PERFMODEL_MIXED(Name) \
    PERFMODEL_FORMS(Name, (typename T, typename U), BinaryRepeatParams, PERFMODEL_TWO(U), dst, a, b)
PERFMODEL_MIXED(MulAddDst)
PERFMODEL_MIXED(MulCast)
PERFMODEL_MIXED(AddReluCast)
PERFMODEL_MIXED(SubReluCast)
PERFMODEL_MIXED(AddDeqRelu)
#undef PERFMODEL_MIXED
PERFMODEL_MASKED(AddDeqRelu, (bool isSetMask, typename T), BinaryRepeatParams, PERFMODEL_TWO(int32_t), dst, a, b)
PERFMODEL_COUNTED(ExpSub, (typename T, typename U), true, PERFMODEL_TWO(U), dst, a, b)
PERFMODEL_FORMS(Axpy, (typename T, typename U), UnaryRepeatParams, PERFMODEL_WITH_SCALAR(U), dst, src,
                perfmodel::word_of(scalar))
PERFMODEL_COUNTED(MulsCast,
                  (typename T0 = BinaryDefaultType, typename T1 = BinaryDefaultType,
                   const BinaryConfig& config = DEFAULT_BINARY_CONFIG, typename D, typename A, typename B),
                  true, PERFMODEL_EITHER_SIDE, dst, PERFMODEL_SIDES(float))

PERFMODEL_FORMS(Cast, (typename T, typename U), UnaryRepeatParams,
                (const LocalTensor<T>& dst, const LocalTensor<U>& src, RoundMode mode), dst, src, mode)
PERFMODEL_COUNTED(Truncate, (typename T, RoundMode mode), true, PERFMODEL_ONE(T), dst, src, mode)

#define PERFMODEL_DEQUANT(Name)                                                                                    \
    PERFMODEL_COUNTED(Name, (typename T, typename U, bool isVecDeq = true, bool halfBlock = true), true,           \
                      PERFMODEL_ONE(U), dst, src, isVecDeq, halfBlock)                                             \
    PERFMODEL_MASKED(Name,                                                                                         \
                     (typename T, typename U, bool isSetMask = true, bool isVecDeq = true, bool halfBlock = true), \
                     UnaryRepeatParams, PERFMODEL_ONE(U), dst, src, isVecDeq, halfBlock)
PERFMODEL_DEQUANT(CastDequant)
PERFMODEL_DEQUANT(CastDeq)
#undef PERFMODEL_DEQUANT

PERFMODEL_COUNTED(Duplicate, (typename T), true, (const LocalTensor<T>& dst, perfmodel::Same<T> scalar), dst,
                  perfmodel::word_of(scalar))
PERFMODEL_COUNTED(Duplicate, (typename T), true, PERFMODEL_ONE(T), dst, perfmodel::Values(&src, 1))
PERFMODEL_COUNTED(CreateVecIndex, (typename T), true, (const LocalTensor<T>& dst, perfmodel::Same<T> first), dst,
                  perfmodel::word_of(first))
#define PERFMODEL_FILL(Name)                                                                                         \
    template <typename T, bool isSetMask = true>                                                                     \
    void Name(const LocalTensor<T>& dst, perfmodel::Same<T> scalar, perfmodel::Mask mask, uint8_t times,             \
              uint16_t block_stride, uint8_t repeat_stride, PERFMODEL_SITE) {                                        \
        perfmodel::issue(site, #Name, perfmodel::Repeats{isSetMask, mask, times, {{block_stride}, {repeat_stride}}}, \
                         dst, perfmodel::word_of(scalar));                                                           \
    }
PERFMODEL_FILL(Duplicate)
PERFMODEL_FILL(CreateVecIndex)
#undef PERFMODEL_FILL

struct CopyRepeatParams {
    constexpr CopyRepeatParams() = default;
    constexpr CopyRepeatParams(uint16_t dstBlock, uint16_t srcBlock, uint16_t dstRepeat, uint16_t srcRepeat)
        : dstStride(dstBlock), srcStride(srcBlock), dstRepeatSize(dstRepeat), srcRepeatSize(srcRepeat) {}
    perfmodel::Strides strides() const { return {{dstStride, srcStride}, {dstRepeatSize, srcRepeatSize}}; }

    uint16_t dstStride = DEFAULT_BLK_STRIDE, srcStride = DEFAULT_BLK_STRIDE;
    uint16_t dstRepeatSize = DEFAULT_REPEAT_STRIDE, srcRepeatSize = DEFAULT_REPEAT_STRIDE;
};
PERFMODEL_MASKED(Copy, (typename T, bool isSetMask = true), CopyRepeatParams, PERFMODEL_ONE(T), dst, src)

#undef PERFMODEL_EITHER_SIDE
#undef PERFMODEL_WITH_SCALAR
#undef PERFMODEL_TWO
#undef PERFMODEL_ONE

}  // namespace AscendC
