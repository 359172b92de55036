// Mask registers: a bit for each byte of a register, of which an element's lowest counts.
#pragma once

#include "perfmodel/reg/registers.h"

namespace AscendC::Reg {

PERFMODEL_ENUM(enum class, MaskPattern, ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = 15)

template <typename T, MaskPattern mode = MaskPattern::ALL, const RegTrait& regTrait = RegTraitNumOne>
MaskReg CreateMask(PERFMODEL_SITE) {
    MaskReg mask;
    tracing::trace(site, "Reg::CreateMask", tracing::Result(mask), sizeof(T) / regTrait.REG_NUM, mode);
    return mask;
}

template <typename T, const RegTrait& regTrait = RegTraitNumOne>
MaskReg UpdateMask(uint32_t& scalarValue, PERFMODEL_SITE) {
    constexpr uint32_t size = sizeof(T) / regTrait.REG_NUM, lanes = ONE_REPEAT_BYTE_SIZE / size;
    const uint32_t taken = scalarValue < lanes ? scalarValue : lanes;
    scalarValue -= taken;
    MaskReg mask;
    tracing::trace(site, "Reg::UpdateMask", tracing::Result(mask), tracing::Number{taken}, size);
    return mask;
}

template <typename T>
MaskReg MoveMask(PERFMODEL_SITE) {
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "MoveMask is for elements of 16 or 32 bits");
    MaskReg mask;
    if constexpr (!perfmodel::cube_image) {
        const perfmodel::Reply words = perfmodel::ask(site, "Reg::MoveMask/words");
        tracing::trace(site, "Reg::MoveMask", tracing::Result(mask), tracing::Number{words[0]},
                       tracing::Number{words[1]}, sizeof(T));
    }
    return mask;
}

template <typename T = DefaultType, int16_t offset, typename U, tracing::IfTensorOf<U, T> = 0>
void MaskGenWithRegTensor(MaskReg& dst, const U& srcReg, PERFMODEL_SITE) {
    tracing::trace(site, "Reg::MaskGenWithRegTensor", tracing::Result(dst), srcReg, offset);
}

// Each has an older name too.
#define PERFMODEL_BOTH(FAMILY, Name, Older) FAMILY(Name, Name) FAMILY(Older, Name)

#define PERFMODEL_UNARY(Spelling, Name)                                               \
    inline void Spelling(MaskReg& dst, MaskReg src, MaskReg mask, PERFMODEL_SITE) {   \
        tracing::trace(site, "Reg::" #Name "/mask", tracing::Result(dst), src, mask); \
    }
PERFMODEL_BOTH(PERFMODEL_UNARY, Not, MaskNot)
PERFMODEL_BOTH(PERFMODEL_UNARY, Move, MaskMov)
#undef PERFMODEL_UNARY
inline void Move(MaskReg& dst, MaskReg src) { dst = src; }
inline void MaskMov(MaskReg& dst, MaskReg src) { dst = src; }

#define PERFMODEL_BINARY(Spelling, Name)                                                           \
    inline void Spelling(MaskReg& dst, MaskReg src0, MaskReg src1, MaskReg mask, PERFMODEL_SITE) { \
        tracing::trace(site, "Reg::" #Name "/mask", tracing::Result(dst), src0, src1, mask);       \
    }
PERFMODEL_BOTH(PERFMODEL_BINARY, And, MaskAnd)
PERFMODEL_BOTH(PERFMODEL_BINARY, Or, MaskOr)
PERFMODEL_BOTH(PERFMODEL_BINARY, Xor, MaskXor)
PERFMODEL_BOTH(PERFMODEL_BINARY, Select, MaskSel)
#undef PERFMODEL_BINARY

#define PERFMODEL_PACK(Spelling, Name)                                                \
    template <HighLowPart part = HighLowPart::LOWEST>                                 \
    void Spelling(MaskReg& dst, MaskReg src, PERFMODEL_SITE) {                        \
        tracing::trace(site, "Reg::" #Name "/mask", tracing::Result(dst), src, part); \
    }
PERFMODEL_BOTH(PERFMODEL_PACK, Pack, MaskPack)
PERFMODEL_BOTH(PERFMODEL_PACK, UnPack, MaskUnPack)
#undef PERFMODEL_PACK

#define PERFMODEL_WEAVE(Spelling, Name)                                                                       \
    template <typename T>                                                                                     \
    void Spelling(MaskReg& dst0, MaskReg& dst1, MaskReg src0, MaskReg src1, PERFMODEL_SITE) {                 \
        tracing::trace(site, "Reg::" #Name "/mask", tracing::Result(dst0), tracing::Result(dst1), src0, src1, \
                       sizeof(T));                                                                            \
    }
PERFMODEL_BOTH(PERFMODEL_WEAVE, Interleave, MaskInterleave)
PERFMODEL_BOTH(PERFMODEL_WEAVE, DeInterleave, MaskDeInterleave)
#undef PERFMODEL_WEAVE
#undef PERFMODEL_BOTH

}  // namespace AscendC::Reg
