// How a vector call says which elements it takes: by a count, or by a mask, repeats and strides.
// Either is its first argument on the wire, which perfmodel/ascendc/calls/vector/sweeps.py reads.
#pragma once

#include "perfmodel/vector/control.h"

namespace perfmodel {

// A number of leading elements, or an array with a bit for each element.
struct Mask {
    template <typename T, std::enable_if_t<std::is_convertible_v<T, uint64_t>, int> = 0>
    Mask(const T& count) : words{static_cast<uint64_t>(count)}, bitwise(false) {}
    template <size_t size>
    Mask(const uint64_t (&given)[size]) : words{given[0], size > 1 ? given[size > 1] : 0} {}
    template <typename T, std::enable_if_t<std::is_pointer_v<T>, int> = 0>
    Mask(const T& given) : words{given[0], given[1]} {}
    void perfmodel_put() const { bitwise ? perfmodel::put(words) : perfmodel::put(words[0]); }

    uint64_t words[2];
    bool bitwise = true;
};

// In blocks, for each tensor of the call.
struct Strides {
    int64_t blocks[3], repeats[3];
    bool reserved = false;
};

struct Count {
    void perfmodel_put() const { perfmodel::put_tagged("tuple", sets_mask, count); }
    bool sets_mask;
    int64_t count;
};

struct Repeats {
    void perfmodel_put() const {
        perfmodel::put_tagged("tuple", sets_mask, mask, times, strides.blocks, strides.repeats, strides.reserved);
    }
    bool sets_mask;
    Mask mask;
    int64_t times;
    Strides strides;
};

template <typename T>
constexpr bool is_local = false;
template <typename T>
constexpr bool is_local<AscendC::LocalTensor<T>> = true;

// One side of a call that has a scalar: a tensor, a tuple of a tensor whose first element is the scalar, or its bits.
template <typename T, typename Other, typename Own>
auto side(const Own& own, bool holds_scalar) {
    if constexpr (is_local<Own>) {
        struct Side {
            void perfmodel_put() const { single ? perfmodel::put_tagged("tuple", tensor) : perfmodel::put(tensor); }
            const AscendC::LocalTensor<T>& tensor;
            bool single;
        };
        return Side{own, is_local<Other> && holds_scalar};
    } else {
        static_assert(is_local<Other>, "one of the two operands must be a LocalTensor");
        return perfmodel::word_of(static_cast<T>(own));
    }
}

// The element type of whichever is a tensor.
template <typename A, typename B>
using ElementOf = typename std::conditional_t<is_local<A>, A, B>::PrimType;

}  // namespace perfmodel

namespace AscendC {

PERFMODEL_ENUM(enum class, MaskMode, NORMAL, COUNTER)
constexpr uint64_t MASK_PLACEHOLDER = 0, MASK_PLACEHOLDER_LIST[2] = {}, FULL_MASK = ~uint64_t{0};

struct BinaryDefaultType {};
struct BinaryConfig {
    int8_t scalarTensorIndex = 1;
};
inline constexpr BinaryConfig DEFAULT_BINARY_CONFIG = {1};

struct UnaryRepeatParams {
    constexpr UnaryRepeatParams() = default;
    constexpr UnaryRepeatParams(uint16_t dstBlock, uint16_t srcBlock, uint8_t dstRepeat, uint8_t srcRepeat,
                                bool half_block = false)
        : dstBlkStride(dstBlock),
          srcBlkStride(srcBlock),
          dstRepStride(dstRepeat),
          srcRepStride(srcRepeat),
          halfBlock(half_block) {}
    perfmodel::Strides strides() const {
        return {{dstBlkStride, srcBlkStride},
                {dstRepStride, srcRepStride},
                repeatStrideMode || strideSizeMode || halfBlock};
    }

    uint32_t blockNumber = DEFAULT_BLK_NUM;
    uint16_t dstBlkStride = DEFAULT_BLK_STRIDE, srcBlkStride = DEFAULT_BLK_STRIDE;
    uint8_t dstRepStride = DEFAULT_REPEAT_STRIDE, srcRepStride = DEFAULT_REPEAT_STRIDE;
    bool repeatStrideMode = false, strideSizeMode = false, halfBlock = false;
};

struct BinaryRepeatParams {
    constexpr BinaryRepeatParams() = default;
    constexpr BinaryRepeatParams(uint8_t dstBlock, uint8_t src0Block, uint8_t src1Block, uint8_t dstRepeat,
                                 uint8_t src0Repeat, uint8_t src1Repeat)
        : dstBlkStride(dstBlock),
          src0BlkStride(src0Block),
          src1BlkStride(src1Block),
          dstRepStride(dstRepeat),
          src0RepStride(src0Repeat),
          src1RepStride(src1Repeat) {}
    perfmodel::Strides strides() const {
        return {{dstBlkStride, src0BlkStride, src1BlkStride},
                {dstRepStride, src0RepStride, src1RepStride},
                repeatStrideMode || strideSizeMode};
    }

    uint32_t blockNumber = DEFAULT_BLK_NUM;
    uint8_t dstBlkStride = DEFAULT_BLK_STRIDE, src0BlkStride = DEFAULT_BLK_STRIDE, src1BlkStride = DEFAULT_BLK_STRIDE;
    uint8_t dstRepStride = DEFAULT_REPEAT_STRIDE, src0RepStride = DEFAULT_REPEAT_STRIDE,
            src1RepStride = DEFAULT_REPEAT_STRIDE;
    bool repeatStrideMode = false, strideSizeMode = false;
};

inline void SetMaskCount(PERFMODEL_SITE) { perfmodel::issue(site, "SetMaskCount"); }
inline void SetMaskNorm(PERFMODEL_SITE) { perfmodel::issue(site, "SetMaskNorm"); }
inline void ResetMask(PERFMODEL_SITE) { perfmodel::issue(site, "ResetMask"); }
template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(uint64_t high, uint64_t low, PERFMODEL_SITE) {
    perfmodel::issue(site, "SetVectorMask", high, low);
}
template <typename T, MaskMode mode = MaskMode::NORMAL>
void SetVectorMask(int32_t length, PERFMODEL_SITE) {
    perfmodel::issue(site, "SetVectorMask/length", length, mode, perfmodel::type<T>);
}

// Older spellings.
struct AscendCUtils {
    template <typename T>
    static void SetMask(uint64_t high, uint64_t low, PERFMODEL_SITE) {
        AscendC::SetVectorMask<T>(high, low, site);
    }
    template <typename T>
    static void SetMask(int32_t length, PERFMODEL_SITE) {
        AscendC::SetVectorMask<T>(length, site);
    }
    static void ResetMask(PERFMODEL_SITE) { AscendC::ResetMask(site); }
    static void SetOverflow(uint64_t keeps_inf, PERFMODEL_SITE) { AscendC::SetCtrlSpr<48, 48>(keeps_inf, site); }
};

}  // namespace AscendC

inline void set_vector_mask(uint64_t high, uint64_t low, PERFMODEL_SITE) {
    AscendC::SetVectorMask<half>(high, low, site);
}
inline void set_mask_count(PERFMODEL_SITE) { AscendC::SetMaskCount(site); }
inline void set_mask_norm(PERFMODEL_SITE) { AscendC::SetMaskNorm(site); }

// The two forms of a call. `types` and `parameters` are lists in parentheses, and the rest is what it sends.
// vector.h undefines these.
#define PERFMODEL_LIST(...) __VA_ARGS__
#define PERFMODEL_COUNTED(Name, types, sets_mask, parameters, ...)                      \
    template <PERFMODEL_LIST types>                                                     \
    void Name(PERFMODEL_LIST parameters, int32_t count, PERFMODEL_SITE) {               \
        perfmodel::issue(site, #Name, perfmodel::Count{sets_mask, count}, __VA_ARGS__); \
    }
#define PERFMODEL_MASKED(Name, types, Params, parameters, ...)                                                        \
    template <PERFMODEL_LIST types>                                                                                   \
    void Name(PERFMODEL_LIST parameters, perfmodel::Mask mask, uint8_t times, const Params& params, PERFMODEL_SITE) { \
        perfmodel::issue(site, #Name, perfmodel::Repeats{isSetMask, mask, times, params.strides()}, __VA_ARGS__);     \
    }
#define PERFMODEL_FORMS(Name, types, Params, parameters, ...)     \
    PERFMODEL_COUNTED(Name, types, true, parameters, __VA_ARGS__) \
    PERFMODEL_MASKED(Name, (PERFMODEL_LIST types, bool isSetMask = true), Params, parameters, __VA_ARGS__)
// The operands `a` and `b`, of which `config` says which is the scalar if both are tensors.
#define PERFMODEL_SIDES(T) \
    perfmodel::side<T, B>(a, config.scalarTensorIndex == 0), perfmodel::side<T, A>(b, config.scalarTensorIndex != 0)
