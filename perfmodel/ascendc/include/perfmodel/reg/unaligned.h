// Loads and stores at any address, or by index. Those that start with DataCopy are the older names.
#pragma once

#include "perfmodel/reg/aligned.h"

namespace AscendC {

PERFMODEL_ENUM(enum class, SpecialPurposeReg, AR)

template <SpecialPurposeReg spr>
int64_t GetSpr(PERFMODEL_SITE) {
    return perfmodel::cube_image ? 0 : perfmodel::ask(site, "GetSpr")[0];
}
template <SpecialPurposeReg spr>
void ClearSpr(PERFMODEL_SITE) {
    perfmodel::traced.depth ? tracing::trace(site, "Reg::ClearSpr") : perfmodel::issue(site, "ClearSpr");
}

namespace Reg {

using AscendC::ClearSpr;
using AscendC::SpecialPurposeReg;

// It keeps the part of a block that one access leaves for the next. Python follows that by a name that it has for it.
struct UnalignReg {
    tracing::Number name() {
        if (first_use <= perfmodel::traced.unaligned_earlier) first_use = ++perfmodel::traced.unaligned;
        return {first_use - perfmodel::traced.unaligned_earlier};
    }
    int64_t first_use = 0;
};
using UnalignRegForLoad = UnalignReg;
using UnalignRegForStore = UnalignReg;

#define PERFMODEL_LOADS(Name)                                                                              \
    template <typename T>                                                                                  \
    void Name##Pre(UnalignReg& ureg, const T* srcAddr, AddrReg areg = {}, PERFMODEL_SITE) {                \
        tracing::trace(site, "Reg::LoadUnAlignPre", tracing::bytes_on(srcAddr, areg.offset), ureg.name()); \
    }                                                                                                      \
    template <typename T = DefaultType, typename U, tracing::IfTensorOf<U> = 0>                            \
    void Name(U& dstReg, UnalignReg& ureg, const T* srcAddr, PERFMODEL_SITE) {                             \
        tracing::trace(site, "Reg::LoadUnAlign", tracing::Result(dstReg), srcAddr, ureg.name(),            \
                       tracing::Number{ONE_REPEAT_BYTE_SIZE / sizeof(T)});                                 \
    }                                                                                                      \
    template <typename T = DefaultType, PostLiteral postMode = PostLiteral::POST_MODE_UPDATE, typename U,  \
              tracing::IfTensorOf<U> = 0>                                                                  \
    void Name(U& dstReg, UnalignReg& ureg, T*& srcAddr, uint32_t postUpdateStride, PERFMODEL_SITE) {       \
        tracing::trace(site, "Reg::LoadUnAlign", tracing::Result(dstReg),                                  \
                       tracing::post_update<postMode>(srcAddr, postUpdateStride * sizeof(T)), ureg.name(), \
                       tracing::Number{postUpdateStride});                                                 \
    }                                                                                                      \
    template <typename T = DefaultType, typename U, tracing::IfTensorOf<U> = 0>                            \
    void Name(U& dstReg, UnalignReg& ureg, const T* srcAddr, AddrReg areg, uint32_t, PERFMODEL_SITE) {     \
        Reg::Name<T>(dstReg, ureg, tracing::bytes_on(srcAddr, areg.offset), site);                         \
    }
PERFMODEL_LOADS(LoadUnAlign)
PERFMODEL_LOADS(DataCopyUnAlign)
#undef PERFMODEL_LOADS

#define PERFMODEL_STORES(Name)                                                                                \
    template <typename T = DefaultType, PostLiteral postMode = PostLiteral::POST_MODE_UPDATE, typename U,     \
              tracing::IfTensorOf<U> = 0>                                                                     \
    void Name(T*& dstAddr, const U& srcReg, UnalignReg& ureg, uint32_t postUpdateStride, PERFMODEL_SITE) {    \
        tracing::trace(site, "Reg::StoreUnAlign", srcReg,                                                     \
                       tracing::post_update<postMode>(dstAddr, postUpdateStride * sizeof(T)), ureg.name(),    \
                       tracing::Number{postUpdateStride});                                                    \
    }                                                                                                         \
    template <typename T = DefaultType, PostLiteral postMode = PostLiteral::POST_MODE_UPDATE, typename U,     \
              tracing::IfTensorOf<U> = 0>                                                                     \
    void Name(T* dstAddr, const U& srcReg, UnalignReg& ureg, AddrReg areg, PERFMODEL_SITE) {                  \
        if (areg.step != ONE_REPEAT_BYTE_SIZE) {                                                              \
            perfmodel::not_modelled(site, "StoreUnAlign with an AddrReg whose stride is not a register");     \
        }                                                                                                     \
        T* address = tracing::bytes_on(dstAddr, areg.offset);                                                 \
        Reg::Name<T, postMode>(address, srcReg, ureg, ONE_REPEAT_BYTE_SIZE / sizeof(T), site);                \
    }                                                                                                         \
    template <typename T = DefaultType, PostLiteral postMode = PostLiteral::POST_MODE_UPDATE, typename U,     \
              tracing::IfTensorOf<U> = 0>                                                                     \
    void Name(T* dstAddr, const U& srcReg, UnalignReg& ureg, PERFMODEL_SITE) {                                \
        tracing::trace(site, "Reg::StoreUnAlign/squeezed", srcReg, dstAddr, ureg.name(), postMode);           \
    }                                                                                                         \
    template <typename T>                                                                                     \
    void Name(T*& dstAddr, MaskReg mask, UnalignReg& ureg, PERFMODEL_SITE) {                                  \
        static_assert(sizeof(T) == 2 || sizeof(T) == 4, "a mask is stored so for elements of 16 or 32 bits"); \
        const auto bits = tracing::packed_bits(site, mask, sizeof(T));                                        \
        Reg::Name<T>(dstAddr, bits, ureg, ONE_BLK_SIZE / sizeof(T) / sizeof(T), site);                        \
    }                                                                                                         \
    template <typename T, PostLiteral postMode = PostLiteral::POST_MODE_UPDATE>                               \
    void Name##Post(T*& dstAddr, UnalignReg& ureg, int32_t postUpdateStride, PERFMODEL_SITE) {                \
        tracing::trace(site, "Reg::StoreUnAlignPost/at",                                                      \
                       tracing::post_update<postMode>(dstAddr, postUpdateStride * sizeof(T)), ureg.name());   \
    }                                                                                                         \
    template <typename T>                                                                                     \
    void Name##Post(T*, UnalignReg& ureg, AddrReg = {}, PERFMODEL_SITE) {                                     \
        tracing::trace(site, "Reg::StoreUnAlignPost", ureg.name());                                           \
    }
PERFMODEL_STORES(StoreUnAlign)
PERFMODEL_STORES(DataCopyUnAlign)
#undef PERFMODEL_STORES

template <typename T = DefaultType, typename U, tracing::IfTensorOf<U> = 0>
void Load(U& dstReg, const T* srcAddr, PERFMODEL_SITE) {
    tracing::trace(site, "Reg::Load", tracing::Result(dstReg), srcAddr);
}

template <typename T = DefaultType, typename U, tracing::IfTensorOf<U> = 0>
void Store(T* dstAddr, const U& srcReg, uint32_t count = U::REG_NUM * ONE_REPEAT_BYTE_SIZE / sizeof(T),
           PERFMODEL_SITE) {
    tracing::trace(site, "Reg::Store", srcReg, dstAddr, tracing::Number{count});
}

#define PERFMODEL_INDEXED(Prefix)                                                                                     \
    template <typename T0 = DefaultType, typename T1, typename T2 = DefaultType, typename T3, typename T4,            \
              tracing::IfTensorOf<T3, T0> = 0, tracing::IfTensorOf<T4, T2> = 0>                                       \
    void Prefix##Gather(T3& dstReg, const T1* baseAddr, const T4& index, MaskReg mask, PERFMODEL_SITE) {              \
        tracing::trace(site, "Reg::Gather/UB", tracing::Result(dstReg), baseAddr, index, mask);                       \
    }                                                                                                                 \
    template <typename T = DefaultType, typename U, typename S, tracing::IfTensorOf<U> = 0>                           \
    void Prefix##GatherB(U& dstReg, const T* baseAddr, const S& index, MaskReg mask, PERFMODEL_SITE) {                \
        tracing::trace(site, "Reg::GatherB", tracing::Result(dstReg), baseAddr, index, mask);                         \
    }                                                                                                                 \
    template <typename T = DefaultType, typename U = DefaultType, typename S, typename V, tracing::IfTensorOf<S> = 0, \
              tracing::IfTensorOf<V, U> = 0>                                                                          \
    void Prefix##Scatter(T* baseAddr, const S& srcReg, const V& index, MaskReg mask, PERFMODEL_SITE) {                \
        tracing::trace(site, "Reg::Scatter", srcReg, baseAddr, index, mask);                                          \
    }
PERFMODEL_INDEXED()
PERFMODEL_INDEXED(DataCopy)
#undef PERFMODEL_INDEXED

}  // namespace Reg
}  // namespace AscendC
