// The chips' number types. Tensors are computed in Python, so these serve only scalar and host code.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <limits>
#include <type_traits>

// The images hide all their own symbols, so that a function may differ between them. They share only the runtime's.
#define PERFMODEL_SHARED __attribute__((visibility("default")))

namespace perfmodel {

PERFMODEL_SHARED void refuse(const char* what);

struct Argument;  // which converts itself to anything

template <typename T>
using IfNumber = std::enable_if_t<!std::is_same_v<T, Argument> && std::is_convertible_v<T, double>, int>;

// A 16-bit float that the host compiler lacks. It rounds to the nearest, and ties to even.
template <int mantissa_bits>
class Float16 {
public:
    Float16() = default;
    template <typename T, IfNumber<T> = 0>
    constexpr Float16(T value) : bits(encode(static_cast<double>(value))) {}

    constexpr operator float() const {
        uint32_t size = bits & 0x7FFF, wide = uint32_t{bits} >> 15 << 31 | size << (23 - mantissa_bits);
        if (size >= top * one) return __builtin_bit_cast(float, wide | 0x7F800000);
        return __builtin_bit_cast(float, wide) * __builtin_bit_cast(float, (254 - top / 2) << 23);  // the biases differ
    }
    constexpr Float16 operator-() const { return -static_cast<float>(*this); }

#define PERFMODEL_OPERATOR(op)                                                                               \
    template <typename T, std::enable_if_t<std::is_integral_v<T> || std::is_base_of_v<Float16, T>, int> = 0> \
    constexpr Float16 operator op(T other) const {                                                           \
        return static_cast<float>(*this) op static_cast<float>(other);                                       \
    }                                                                                                        \
    constexpr Float16& operator op##=(float other) { return *this = static_cast<float>(*this) op other; }
    PERFMODEL_OPERATOR(+)
    PERFMODEL_OPERATOR(-)
    PERFMODEL_OPERATOR(*)
    PERFMODEL_OPERATOR(/)
#undef PERFMODEL_OPERATOR

private:
    static constexpr int one = 1 << mantissa_bits, top = 0x7FFF >> mantissa_bits;

    // The distance between neighbours that have this stored exponent.
    static constexpr double step(int exponent) {
        return __builtin_bit_cast(double, static_cast<uint64_t>(1023 + exponent - top / 2 - mantissa_bits) << 52);
    }

    static constexpr uint16_t encode(double value) {
        auto wide = __builtin_bit_cast(uint64_t, value);
        int sign = wide >> 48 & 0x8000, exponent = static_cast<int>(wide >> 52 & 0x7FF) - 1023 + top / 2;
        if (exponent >= top) return sign | top * one | (value != value ? one / 2 : 0);
        exponent = exponent < 1 ? 1 : exponent;
        double steps = (sign ? -value : value) / step(exponent);
        int whole = static_cast<int>(steps);
        whole += steps - whole > 0.5 || (steps - whole == 0.5 && whole % 2);
        return sign | ((exponent - 1) * one + whole);
    }

    uint16_t bits;
};

// A format of a byte or less, which scalar code can only move. Zero is the one number that it takes.
template <int tag>
struct Code {
    Code() = default;
    template <typename T, IfNumber<T> = 0>
    constexpr Code(T value) : bits(0) {
        if (value != 0) refuse("scalar conversion to a type of 8 bits or fewer");
    }
    uint8_t bits;
};

}  // namespace perfmodel

#ifdef __FLT16_MAX__
using half = _Float16;
// Without these a half converts equally well to several types, and the call is ambiguous.
template <typename Traits, typename T, std::enable_if_t<std::is_same_v<T, half>, int> = 0>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, T value) {
    return out << static_cast<float>(value);
}
namespace std {
template <typename T, enable_if_t<is_same_v<T, half>, int> = 0>
constexpr T abs(T value) {
    return value < 0 ? -value : value;
}
}  // namespace std
#else
using half = perfmodel::Float16<10>;
#endif
using float16_t = half;
using bfloat16_t = perfmodel::Float16<7>;
using hifloat8_t = perfmodel::Code<0>;
using fp8_e4m3fn_t = perfmodel::Code<1>;
using fp8_e5m2_t = perfmodel::Code<2>;
using fp8_e8m0_t = perfmodel::Code<3>;
using fp4x2_e2m1_t = perfmodel::Code<4>;
using fp4x2_e1m2_t = perfmodel::Code<5>;
using int4x2_t = perfmodel::Code<6>;
using int4b_t = int4x2_t;
// The compiler's own spellings.
using float32_t = float;
using float8_e4m3_t = fp8_e4m3fn_t;
using float8_e5m2_t = fp8_e5m2_t;
using float8_e8m0_t = fp8_e8m0_t;
using float4_e2m1x2_t = fp4x2_e2m1_t;
using float4_e1m2x2_t = fp4x2_e1m2_t;

namespace AscendC {
// In L0A and L0B, these say that the elements have scales.
using mx_fp8_e4m3_t = perfmodel::Code<7>;
using mx_fp8_e5m2_t = perfmodel::Code<8>;
using ::fp8_e8m0_t;
using ::int4b_t;
}  // namespace AscendC

namespace perfmodel {

// The name by which Python knows an element type.
template <typename Qualified>
constexpr const char* type_name() {
    using T = std::remove_cv_t<Qualified>;
    if constexpr (std::is_integral_v<T>) {
        constexpr const char* names[2][4] = {{"uint8", "uint16", "uint32", "uint64"},
                                             {"int8", "int16", "int32", "int64"}};
        return names[std::is_signed_v<T>][__builtin_ctz(sizeof(T))];
    }
    if (std::is_void_v<T>) return "uint8";
    if (std::is_same_v<T, double>) return "float64";
    if (std::is_same_v<T, float>) return "float32";
    if (std::is_same_v<T, half>) return "float16";
    if (std::is_same_v<T, bfloat16_t>) return "bfloat16";
    if (std::is_same_v<T, hifloat8_t>) return "hifloat8";
    if (std::is_same_v<T, fp8_e4m3fn_t> || std::is_same_v<T, AscendC::mx_fp8_e4m3_t>) return "float8_e4m3fn";
    if (std::is_same_v<T, fp8_e5m2_t> || std::is_same_v<T, AscendC::mx_fp8_e5m2_t>) return "float8_e5m2";
    if (std::is_same_v<T, fp8_e8m0_t>) return "float8_e8m0fnu";
    if (std::is_same_v<T, fp4x2_e2m1_t>) return "float4_e2m1fn";
    if (std::is_same_v<T, fp4x2_e1m2_t>) return "float4_e1m2fn";
    if (std::is_same_v<T, int4b_t>) return "int4";
    return "";
}

// A 4-bit type takes a byte in C++, but a tensor's offsets and sizes count nibbles.
template <typename T>
constexpr uint64_t bits_of = std::is_same_v<T, int4b_t> || std::is_same_v<T, fp4x2_e2m1_t> ||
                                     std::is_same_v<T, fp4x2_e1m2_t>
                                 ? 4
                                 : 8 * sizeof(T);

// A parameter of this type takes no part in deducing T.
template <typename T>
using Same = typename std::common_type<T>::type;

}  // namespace perfmodel
