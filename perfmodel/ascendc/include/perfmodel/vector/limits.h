// The special values of each type, as a scalar or as the fill of a tensor.
#pragma once

#include "perfmodel/vector/elementwise.h"

namespace AscendC {

template <typename T>
struct NumericLimits {
#define PERFMODEL_LIMIT(Name, float_bits, integer)                                \
    static constexpr T Name() {                                                   \
        if constexpr (std::is_integral_v<T>) {                                    \
            return integer;                                                       \
        } else {                                                                  \
            static_assert(sizeof(T) == sizeof(Bits), "this type has no limits");  \
            return __builtin_bit_cast(T, static_cast<Bits>(float_bits));          \
        }                                                                         \
    }                                                                             \
    static void Name(const LocalTensor<T>& dst, uint32_t count, PERFMODEL_SITE) { \
        AscendC::Duplicate(dst, Name(), count, site);                             \
    }
    PERFMODEL_LIMIT(Max, infinity - 1, std::numeric_limits<T>::max())
    PERFMODEL_LIMIT(Lowest, sign | (infinity - 1), std::numeric_limits<T>::lowest())
    PERFMODEL_LIMIT(Min, normal, std::numeric_limits<T>::min())
    PERFMODEL_LIMIT(DeNormMin, 1, only_floats())
    PERFMODEL_LIMIT(Infinity, infinity, only_floats())
    PERFMODEL_LIMIT(NegativeInfinity, sign | infinity, only_floats())
    PERFMODEL_LIMIT(QuietNaN, infinity | normal / 2, only_floats())
    PERFMODEL_LIMIT(SignalingNaN, infinity | normal / 4, only_floats())
#undef PERFMODEL_LIMIT

private:
    static constexpr T only_floats() {
        static_assert(!std::is_integral_v<T>, "only a float has this value");
        return {};
    }

    using Bits = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;
    static constexpr uint32_t sign = 1u << (8 * sizeof(Bits) - 1);
    static constexpr uint32_t normal = 1u << (sizeof(T) > 2 ? 23 : std::is_same_v<T, half> ? 10 : 7);
    static constexpr uint32_t infinity = sign - normal;
};

}  // namespace AscendC
