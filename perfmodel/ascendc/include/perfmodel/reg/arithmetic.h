// Operations that work lane by lane. A second name in a list is the older one.
#pragma once

#include "perfmodel/reg/registers.h"
#include "perfmodel/vector/elementwise.h"

namespace AscendC {
PERFMODEL_ENUM(enum class, LogAlgo, INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE)
PERFMODEL_ENUM(enum class, Log2Algo, INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE)
PERFMODEL_ENUM(enum class, Log10Algo, INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE)
}  // namespace AscendC

namespace AscendC::Reg {

PERFMODEL_ENUM(enum class, RegLayout, UNKNOWN = -1, ZERO, ONE, TWO, THREE)
PERFMODEL_ENUM(enum class, SatMode, UNKNOWN = -1, NO_SAT, SAT)
using AscendC::DivAlgo;
using AscendC::ExpAlgo;
using AscendC::LnAlgo;
using AscendC::Log10Algo;
using AscendC::Log2Algo;
using AscendC::LogAlgo;
using AscendC::SqrtAlgo;

struct DivSpecificMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    bool precisionMode = false;
    DivAlgo algo = DivAlgo::INTRINSIC;
};
struct SqrtSpecificMode {
    MaskMergeMode mrgMode = MaskMergeMode::ZEROING;
    bool precisionMode = false;
    SqrtAlgo algo = SqrtAlgo::INTRINSIC;
};

struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};

}  // namespace AscendC::Reg

namespace perfmodel::tracing {

inline constexpr AscendC::Reg::CastTrait plain_cast;

// A mode is given as a MaskMergeMode, or as a pointer to the whole struct.
template <typename Mode>
constexpr Mode whole_mode(const Mode* mode) {
    return *mode;
}
template <typename Mode>
constexpr Mode whole_mode(AscendC::Reg::MaskMergeMode merge) {
    return {merge};
}

}  // namespace perfmodel::tracing

namespace AscendC::Reg {

#define PERFMODEL_UNARY(Name)                                                                    \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U, \
              tracing::IfTensorOf<U, T> = 0>                                                     \
    void Name(U& dstReg, const U& srcReg, MaskReg mask, PERFMODEL_SITE) {                        \
        tracing::trace_masked<mode>(site, "Reg::" #Name, dstReg, mask, srcReg);                  \
    }
PERFMODEL_UNARY(Abs)
PERFMODEL_UNARY(Neg)
PERFMODEL_UNARY(Not)
PERFMODEL_UNARY(Relu)
#undef PERFMODEL_UNARY

// The last argument lists the sources.
#define PERFMODEL_BINARY_AS(Spelling, Name, ...)                                                 \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U, \
              tracing::IfTensorOf<U, T> = 0>                                                     \
    void Spelling(U& dstReg, const U& srcReg0, const U& srcReg1, MaskReg mask, PERFMODEL_SITE) { \
        tracing::trace_masked<mode>(site, "Reg::" #Name, dstReg, mask, __VA_ARGS__);             \
    }
#define PERFMODEL_BINARY(Name) PERFMODEL_BINARY_AS(Name, Name, srcReg0, srcReg1)
PERFMODEL_BINARY(Add)
PERFMODEL_BINARY(Sub)
PERFMODEL_BINARY(Mul)
PERFMODEL_BINARY(Max)
PERFMODEL_BINARY(Min)
PERFMODEL_BINARY(And)
PERFMODEL_BINARY(Or)
PERFMODEL_BINARY(Xor)
PERFMODEL_BINARY(Prelu)
PERFMODEL_BINARY(AbsSub)
PERFMODEL_BINARY_AS(FusedAbsSub, AbsSub, srcReg0, srcReg1)
PERFMODEL_BINARY_AS(MulAddDst, MulAddDst, srcReg0, srcReg1, dstReg)
PERFMODEL_BINARY_AS(MulDstAdd, MulDstAdd, dstReg, srcReg0, srcReg1)
PERFMODEL_BINARY_AS(FusedMulDstAdd, MulDstAdd, dstReg, srcReg0, srcReg1)
#undef PERFMODEL_BINARY
#undef PERFMODEL_BINARY_AS

#define PERFMODEL_WITH_SCALAR(Name, Type, ...)                                                               \
    template <typename T = DefaultType, typename U, MaskMergeMode mode = MaskMergeMode::ZEROING, typename S, \
              tracing::IfTensorOf<S, T> = 0>                                                                 \
    void Name(S& dstReg, const S& srcReg, U scalarValue, MaskReg mask, PERFMODEL_SITE) {                     \
        const tracing::Scalar<Type> scalar(scalarValue);                                                     \
        tracing::trace_masked<mode>(site, "Reg::" #Name, dstReg, mask, __VA_ARGS__);                         \
    }
PERFMODEL_WITH_SCALAR(Adds, typename S::ActualT, srcReg, scalar)
PERFMODEL_WITH_SCALAR(Muls, typename S::ActualT, srcReg, scalar)
PERFMODEL_WITH_SCALAR(Maxs, typename S::ActualT, srcReg, scalar)
PERFMODEL_WITH_SCALAR(Mins, typename S::ActualT, srcReg, scalar)
PERFMODEL_WITH_SCALAR(LeakyRelu, typename S::ActualT, srcReg, scalar)
PERFMODEL_WITH_SCALAR(Axpy, typename S::ActualT, srcReg, scalar, dstReg)
PERFMODEL_WITH_SCALAR(ShiftLefts, int16_t, srcReg, scalar)
PERFMODEL_WITH_SCALAR(ShiftRights, int16_t, srcReg, scalar)
#undef PERFMODEL_WITH_SCALAR

#define PERFMODEL_SHIFT(Name)                                                                                  \
    template <typename T = DefaultType, typename U = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, \
              typename S, typename V, tracing::IfTensorOf<S, T> = 0, tracing::IfTensorOf<V, U> = 0>            \
    void Name(S& dstReg, const S& srcReg0, const V& srcReg1, MaskReg mask, PERFMODEL_SITE) {                   \
        static_assert(sizeof(typename S::ActualT) == sizeof(typename V::ActualT) && S::REG_NUM == V::REG_NUM); \
        tracing::trace_masked<mode>(site, "Reg::" #Name, dstReg, mask, srcReg0, srcReg1);                      \
    }
PERFMODEL_SHIFT(ShiftLeft)
PERFMODEL_SHIFT(ShiftRight)
#undef PERFMODEL_SHIFT

#define PERFMODEL_PRECISE(Name, ...)                                                                                   \
    template <typename T = DefaultType, auto mode = MaskMergeMode::ZEROING, typename U, tracing::IfTensorOf<U, T> = 0> \
    void Name(U& dstReg, const U& srcReg, MaskReg mask, PERFMODEL_SITE) {                                              \
        constexpr auto whole = tracing::whole_mode<Name##SpecificMode>(mode);                                          \
        tracing::trace_masked<whole.mrgMode>(site, "Reg::" #Name, dstReg, mask, srcReg, __VA_ARGS__);                  \
    }
#define PERFMODEL_TRANSCENDENTAL(Name)                  \
    struct Name##SpecificMode {                         \
        MaskMergeMode mrgMode = MaskMergeMode::ZEROING; \
        Name##Algo algo = Name##Algo::INTRINSIC;        \
    };                                                  \
    PERFMODEL_PRECISE(Name, whole.algo)
PERFMODEL_TRANSCENDENTAL(Exp)
PERFMODEL_TRANSCENDENTAL(Ln)
PERFMODEL_TRANSCENDENTAL(Log)
PERFMODEL_TRANSCENDENTAL(Log2)
PERFMODEL_TRANSCENDENTAL(Log10)
PERFMODEL_PRECISE(Sqrt, whole.algo, whole.precisionMode)
#undef PERFMODEL_TRANSCENDENTAL
#undef PERFMODEL_PRECISE

template <typename T = DefaultType, auto mode = MaskMergeMode::ZEROING, typename U, tracing::IfTensorOf<U, T> = 0>
void Div(U& dstReg, const U& srcReg0, const U& srcReg1, MaskReg mask, PERFMODEL_SITE) {
    constexpr auto whole = tracing::whole_mode<DivSpecificMode>(mode);
    tracing::trace_masked<whole.mrgMode>(site, "Reg::Div", dstReg, mask, srcReg0, srcReg1, whole.algo,
                                         whole.precisionMode);
}

#define PERFMODEL_CARRY(Name)                                                                                      \
    template <typename T = DefaultType, typename U, tracing::IfTensorOf<U, T> = 0>                                 \
    void Name(MaskReg& carry, U& dstReg, const U& srcReg0, const U& srcReg1, MaskReg mask, PERFMODEL_SITE) {       \
        tracing::trace(site, "Reg::" #Name "/carry", tracing::Result(dstReg), tracing::Result(carry), srcReg0,     \
                       srcReg1, mask);                                                                             \
    }                                                                                                              \
    template <typename T = DefaultType, typename U, tracing::IfTensorOf<U, T> = 0>                                 \
    void Name##C(MaskReg& carry, U& dstReg, const U& srcReg0, const U& srcReg1, MaskReg carrySrc, MaskReg mask,    \
                 PERFMODEL_SITE) {                                                                                 \
        tracing::trace(site, "Reg::" #Name "C", tracing::Result(dstReg), tracing::Result(carry), srcReg0, srcReg1, \
                       carrySrc, mask);                                                                            \
    }
PERFMODEL_CARRY(Add)
PERFMODEL_CARRY(Sub)
#undef PERFMODEL_CARRY

template <typename T = DefaultType, typename U, tracing::IfTensorOf<U, T> = 0>
void Mull(U& dstReg0, U& dstReg1, const U& srcReg0, const U& srcReg1, MaskReg mask, PERFMODEL_SITE) {
    tracing::trace(site, "Reg::Mull", tracing::Result(dstReg0), tracing::Result(dstReg1), srcReg0, srcReg1, mask);
}

template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U, tracing::IfTensorOf<U, T> = 0>
void Compare(MaskReg& dst, const U& srcReg0, const U& srcReg1, MaskReg mask, PERFMODEL_SITE) {
    tracing::trace(site, "Reg::Compare", tracing::Result(dst), srcReg0, srcReg1, mask, mode);
}

#define PERFMODEL_COMPARES(Spelling)                                                             \
    template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U, typename S,      \
              tracing::IfTensorOf<U, T> = 0>                                                     \
    void Spelling(MaskReg& dst, const U& srcReg, S scalarValue, MaskReg mask, PERFMODEL_SITE) {  \
        const tracing::Scalar<typename U::ActualT> scalar(scalarValue);                          \
        tracing::trace(site, "Reg::Compares", tracing::Result(dst), srcReg, scalar, mask, mode); \
    }
PERFMODEL_COMPARES(Compares)
PERFMODEL_COMPARES(CompareScalar)
#undef PERFMODEL_COMPARES

template <typename T = DefaultType, typename U, tracing::IfTensorOf<U, T> = 0>
void Select(U& dstReg, const U& srcReg0, const U& srcReg1, MaskReg mask, PERFMODEL_SITE) {
    tracing::trace(site, "Reg::Select", tracing::Result(dstReg), srcReg0, srcReg1, mask);
}

#define PERFMODEL_MOVE(Spelling)                                                                 \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::MERGING, typename U, \
              tracing::IfTensorOf<U, T> = 0>                                                     \
    void Spelling(U& dstReg, const U& srcReg, MaskReg mask, PERFMODEL_SITE) {                    \
        static_assert(mode == MaskMergeMode::MERGING, "Move only merges");                       \
        tracing::trace(site, "Reg::Move", tracing::Result(dstReg), srcReg, dstReg, mask);        \
    }                                                                                            \
    template <typename T = DefaultType, typename U, tracing::IfTensorOf<U, T> = 0>               \
    void Spelling(U& dstReg, const U& srcReg) {                                                  \
        dstReg = srcReg;                                                                         \
    }
PERFMODEL_MOVE(Move)
PERFMODEL_MOVE(Copy)
#undef PERFMODEL_MOVE

template <typename T = DefaultType, typename U = DefaultType, const CastTrait& trait = tracing::plain_cast, typename S,
          typename V, tracing::IfTensorOf<S, T> = 0, tracing::IfTensorOf<V, U> = 0>
void Cast(S& dstReg, const V& srcReg, MaskReg mask, PERFMODEL_SITE) {
    tracing::trace(site, "Reg::Cast", tracing::Result(dstReg), srcReg, mask, trait.layoutMode, trait.satMode,
                   trait.mrgMode, trait.roundMode);
}

template <typename T = DefaultType, RoundMode roundMode = RoundMode::CAST_NONE,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename S, tracing::IfTensorOf<S, T> = 0>
void Truncate(S& dstReg, const S& srcReg, MaskReg mask, PERFMODEL_SITE) {
    tracing::trace_masked<mode>(site, "Reg::Truncate", dstReg, mask, srcReg, roundMode);
}

#define PERFMODEL_FUSED(Prefix)                                                                                      \
    template <typename T = DefaultType, typename U = DefaultType, RegLayout layout = RegLayout::ZERO,                \
              MaskMergeMode mode = MaskMergeMode::ZEROING, typename S, typename V, tracing::IfTensorOf<S, T> = 0,    \
              tracing::IfTensorOf<V, U> = 0>                                                                         \
    void Prefix##ExpSub(S& dstReg, const V& srcReg0, const V& srcReg1, MaskReg mask, PERFMODEL_SITE) {               \
        tracing::trace_masked<mode>(site, "Reg::ExpSub", dstReg, mask, srcReg0, srcReg1, layout);                    \
    }                                                                                                                \
    template <typename T0 = DefaultType, typename T1 = DefaultType, typename T2, RegLayout layout = RegLayout::ZERO, \
              typename T3, typename T4, tracing::IfTensorOf<T3, T0> = 0, tracing::IfTensorOf<T4, T1> = 0>            \
    void Prefix##MulsCast(T3& dstReg, const T4& srcReg, T2 scalarValue, MaskReg mask, PERFMODEL_SITE) {              \
        const tracing::Scalar<typename T4::ActualT> scalar(scalarValue);                                             \
        tracing::trace(site, "Reg::MulsCast", tracing::Result(dstReg), srcReg, scalar, mask, layout);                \
    }
PERFMODEL_FUSED()
PERFMODEL_FUSED(Fused)
#undef PERFMODEL_FUSED

}  // namespace AscendC::Reg
