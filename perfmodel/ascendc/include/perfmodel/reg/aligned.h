// Aligned loads and stores. DataCopy is the older name of both.
#pragma once

#include "perfmodel/reg/registers.h"

namespace AscendC::Reg {

PERFMODEL_ENUM(enum class, PostLiteral, POST_MODE_NORMAL, POST_MODE_UPDATE)
PERFMODEL_ENUM(enum class, DataCopyMode, DATA_BLOCK_COPY)
PERFMODEL_ENUM(enum class, MaskDist, DIST_NORM, DIST_US, DIST_DS, DIST_PACK)
PERFMODEL_ENUM(enum class, LoadDist, DIST_NORM, DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32, DIST_US_B8, DIST_US_B16,
               DIST_DS_B8, DIST_DS_B16, DIST_UNPACK_B8, DIST_UNPACK_B16, DIST_BLK, DIST_E2B_B16, DIST_E2B_B32,
               DIST_UNPACK_B32, DIST_UNPACK4_B8, DIST_DINTLV_B8, DIST_DINTLV_B16, DIST_DINTLV_B32)
PERFMODEL_ENUM(enum class, StoreDist, DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32, DIST_FIRST_ELEMENT_B8,
               DIST_FIRST_ELEMENT_B16, DIST_FIRST_ELEMENT_B32, DIST_PACK_B16, DIST_PACK_B32, DIST_PACK_B64,
               DIST_PACK4_B32, DIST_NORM, DIST_INTLV_B8, DIST_INTLV_B16, DIST_INTLV_B32)
PERFMODEL_ENUM(enum class, MemType, VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL)

// Both count bytes. `step` is that of the innermost loop.
struct AddrReg {
    int64_t offset = 0, step = 0;
};

template <typename T, typename... Inner>
AddrReg CreateAddrReg(uint16_t index, uint32_t stride, Inner... inner) {
    static_assert(sizeof...(inner) % 2 == 0 && sizeof...(inner) <= 6, "it takes up to four indices and their strides");
    const int64_t step = stride * sizeof(T);
    AddrReg sum{0, step};
    if constexpr (sizeof...(inner) != 0) sum = Reg::CreateAddrReg<T>(inner...);
    return {sum.offset + index * step, sum.step};
}

template <MemType src, MemType dst>
void LocalMemBar(PERFMODEL_SITE) {
    tracing::trace(site, "Reg::LocalMemBar", src, dst);
}

}  // namespace AscendC::Reg

namespace perfmodel::tracing {

template <typename T>
T* bytes_on(T* pointer, int64_t bytes) {
    return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(pointer) + bytes);
}

// The address to use, before the pointer moves on.
template <AscendC::Reg::PostLiteral mode, typename T>
T* post_update(T*& pointer, int64_t bytes) {
    static_assert(mode == AscendC::Reg::PostLiteral::POST_MODE_UPDATE, "this call has no POST_MODE_NORMAL");
    return std::exchange(pointer, tracing::bytes_on(pointer, bytes));
}

// Only a copy of blocks has both modes. Its stride counts blocks.
template <AscendC::Reg::PostLiteral mode, typename T>
T* step_blocks(T*& pointer, uint32_t blocks) {
    T* next = tracing::bytes_on(pointer, int64_t{blocks} * AscendC::ONE_BLK_SIZE);
    return mode == AscendC::Reg::PostLiteral::POST_MODE_UPDATE ? std::exchange(pointer, next) : next;
}

// A mask travels as packed bits.
template <typename T>
void load_mask(Site site, AscendC::Reg::MaskReg& mask, const T* address, AscendC::Reg::MaskDist dist) {
    AscendC::Reg::RegTensor<uint8_t> bits;
    tracing::trace(site, "Reg::LoadAlign/mask", Result(bits), address, dist);
    tracing::trace(site, "Reg::LoadAlign/bits", Result(mask), bits, dist);
}

// It keeps one bit in each `step`.
inline AscendC::Reg::RegTensor<uint8_t> packed_bits(Site site, AscendC::Reg::MaskReg mask, int step) {
    AscendC::Reg::RegTensor<uint8_t> bits;
    tracing::trace(site, "Reg::StoreAlign/bits", Result(bits), mask, step);
    return bits;
}

template <typename T>
void store_mask(Site site, T* address, AscendC::Reg::MaskReg mask, AscendC::Reg::MaskDist dist) {
    const int step = dist == AscendC::Reg::MaskDist::DIST_PACK ? 2 : 1;
    tracing::trace(site, "Reg::StoreAlign/mask", tracing::packed_bits(site, mask, step), address, dist);
}

}  // namespace perfmodel::tracing

namespace AscendC::Reg {

#define PERFMODEL_LOADS(Name)                                                                                          \
    template <typename T = DefaultType, LoadDist dist = LoadDist::DIST_NORM, typename U, tracing::IfTensorOf<U> = 0>   \
    void Name(U& dstReg, const T* srcAddr, AddrReg offset = {}, PERFMODEL_SITE) {                                      \
        tracing::trace(site, "Reg::LoadAlign", tracing::Result(dstReg), tracing::bytes_on(srcAddr, offset.offset),     \
                       dist);                                                                                          \
    }                                                                                                                  \
    template <typename T = DefaultType, PostLiteral postMode, LoadDist dist = LoadDist::DIST_NORM, typename U,         \
              tracing::IfTensorOf<U> = 0>                                                                              \
    void Name(U& dstReg, T*& srcAddr, int32_t postUpdateStride, PERFMODEL_SITE) {                                      \
        Reg::Name<T, dist>(dstReg, tracing::post_update<postMode>(srcAddr, postUpdateStride * sizeof(T)), {}, site);   \
    }                                                                                                                  \
    template <typename T = DefaultType, LoadDist dist, typename U, tracing::IfTensorOf<U> = 0>                         \
    void Name(U& dstReg0, U& dstReg1, const T* srcAddr, AddrReg offset = {}, PERFMODEL_SITE) {                         \
        tracing::trace(site, "Reg::LoadAlign", tracing::Result(dstReg0), tracing::Result(dstReg1),                     \
                       tracing::bytes_on(srcAddr, offset.offset), dist);                                               \
    }                                                                                                                  \
    template <typename T = DefaultType, PostLiteral postMode, LoadDist dist, typename U, tracing::IfTensorOf<U> = 0>   \
    void Name(U& dstReg0, U& dstReg1, T*& srcAddr, int32_t postUpdateStride, PERFMODEL_SITE) {                         \
        T* address = tracing::post_update<postMode>(srcAddr, postUpdateStride * sizeof(T));                            \
        Reg::Name<T, dist>(dstReg0, dstReg1, address, {}, site);                                                       \
    }                                                                                                                  \
    template <typename T = DefaultType, DataCopyMode dataMode, typename U, tracing::IfTensorOf<U> = 0>                 \
    void Name(U& dstReg, const T* srcAddr, uint32_t dataBlockStride, MaskReg mask, PERFMODEL_SITE) {                   \
        tracing::trace(site, "Reg::LoadAlign/blocks", tracing::Result(dstReg), srcAddr,                                \
                       tracing::Number{dataBlockStride}, mask);                                                        \
    }                                                                                                                  \
    template <typename T = DefaultType, DataCopyMode dataMode, PostLiteral postMode, typename U,                       \
              tracing::IfTensorOf<U> = 0>                                                                              \
    void Name(U& dstReg, T*& srcAddr, uint32_t dataBlockStride, uint32_t repeatStride, MaskReg mask, PERFMODEL_SITE) { \
        T* address = tracing::step_blocks<postMode>(srcAddr, repeatStride);                                            \
        Reg::Name<T, dataMode>(dstReg, address, dataBlockStride, mask, site);                                          \
    }                                                                                                                  \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                         \
    void Name(MaskReg& mask, const T* srcAddr, AddrReg offset = {}, PERFMODEL_SITE) {                                  \
        tracing::load_mask(site, mask, tracing::bytes_on(srcAddr, offset.offset), dist);                               \
    }                                                                                                                  \
    template <typename T, PostLiteral postMode, MaskDist dist = MaskDist::DIST_NORM>                                   \
    void Name(MaskReg& mask, T*& srcAddr, int32_t offset, PERFMODEL_SITE) {                                            \
        tracing::load_mask(site, mask, tracing::post_update<postMode>(srcAddr, offset), dist);                         \
    }
PERFMODEL_LOADS(LoadAlign)
PERFMODEL_LOADS(DataCopy)
#undef PERFMODEL_LOADS

#define PERFMODEL_STORES(Name)                                                                                         \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U, tracing::IfTensorOf<U> = 0> \
    void Name(T* dstAddr, const U& srcReg, MaskReg mask, PERFMODEL_SITE) {                                             \
        tracing::trace(site, "Reg::StoreAlign", srcReg, dstAddr, mask, dist);                                          \
    }                                                                                                                  \
    template <typename T = DefaultType, PostLiteral postMode, StoreDist dist = StoreDist::DIST_NORM, typename U,       \
              tracing::IfTensorOf<U> = 0>                                                                              \
    void Name(T*& dstAddr, const U& srcReg, int32_t postUpdateStride, MaskReg mask, PERFMODEL_SITE) {                  \
        Reg::Name<T, dist>(tracing::post_update<postMode>(dstAddr, postUpdateStride * sizeof(T)), srcReg, mask, site); \
    }                                                                                                                  \
    template <typename T = DefaultType, StoreDist dist = StoreDist::DIST_NORM, typename U, tracing::IfTensorOf<U> = 0> \
    void Name(T* dstAddr, const U& srcReg, AddrReg offset, MaskReg mask, PERFMODEL_SITE) {                             \
        Reg::Name<T, dist>(tracing::bytes_on(dstAddr, offset.offset), srcReg, mask, site);                             \
    }                                                                                                                  \
    template <typename T = DefaultType, StoreDist dist, typename U, tracing::IfTensorOf<U> = 0>                        \
    void Name(T* dstAddr, const U& srcReg0, const U& srcReg1, MaskReg, PERFMODEL_SITE) {                               \
        tracing::trace(site, "Reg::StoreAlign/two", srcReg0, srcReg1, dstAddr, dist);                                  \
    }                                                                                                                  \
    template <typename T = DefaultType, StoreDist dist, typename U, tracing::IfTensorOf<U> = 0>                        \
    void Name(T* dstAddr, const U& srcReg0, const U& srcReg1, AddrReg offset, MaskReg mask, PERFMODEL_SITE) {          \
        Reg::Name<T, dist>(tracing::bytes_on(dstAddr, offset.offset), srcReg0, srcReg1, mask, site);                   \
    }                                                                                                                  \
    template <typename T = DefaultType, DataCopyMode dataMode, typename U, tracing::IfTensorOf<U> = 0>                 \
    void Name(T* dstAddr, const U& srcReg, uint32_t dataBlockStride, MaskReg mask, PERFMODEL_SITE) {                   \
        tracing::trace(site, "Reg::StoreAlign/blocks", srcReg, dstAddr, tracing::Number{dataBlockStride}, mask);       \
    }                                                                                                                  \
    template <typename T = DefaultType, DataCopyMode dataMode, PostLiteral postMode, typename U,                       \
              tracing::IfTensorOf<U> = 0>                                                                              \
    void Name(T*& dstAddr, const U& srcReg, uint32_t dataBlockStride, uint32_t repeatStride, MaskReg mask,             \
              PERFMODEL_SITE) {                                                                                        \
        T* address = tracing::step_blocks<postMode>(dstAddr, repeatStride);                                            \
        Reg::Name<T, dataMode>(address, srcReg, dataBlockStride, mask, site);                                          \
    }                                                                                                                  \
    template <typename T, MaskDist dist = MaskDist::DIST_NORM>                                                         \
    void Name(T* dstAddr, MaskReg mask, AddrReg offset = {}, PERFMODEL_SITE) {                                         \
        tracing::store_mask(site, tracing::bytes_on(dstAddr, offset.offset), mask, dist);                              \
    }                                                                                                                  \
    template <typename T, PostLiteral postMode, MaskDist dist = MaskDist::DIST_NORM>                                   \
    void Name(T*& dstAddr, MaskReg mask, int32_t offset, PERFMODEL_SITE) {                                             \
        tracing::store_mask(site, tracing::post_update<postMode>(dstAddr, offset), mask, dist);                        \
    }
PERFMODEL_STORES(StoreAlign)
PERFMODEL_STORES(DataCopy)
#undef PERFMODEL_STORES

}  // namespace AscendC::Reg
