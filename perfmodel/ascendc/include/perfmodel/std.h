// AscendC::Std, and the older traits beside it, are the host's own.
#pragma once

#include <algorithm>
#include <tuple>
#include <type_traits>
#include <utility>

#include "perfmodel/types.h"

namespace AscendC {

namespace Std {
using namespace std;
template <size_t value>
using Int = std::integral_constant<size_t, value>;
template <typename T, typename U>
using IsSame = std::is_same<T, U>;
template <typename T, typename... Allowed>
constexpr bool is_one_of_v = (std::is_same_v<T, Allowed> || ...);
template <typename T, typename U>
constexpr std::common_type_t<T, U> min(T a, U b) {
    return b < a ? b : a;
}
template <typename T, typename U>
constexpr std::common_type_t<T, U> max(T a, U b) {
    return a < b ? b : a;
}
}  // namespace Std

template <typename T>
struct SizeOfBits {
    static constexpr uint32_t value = perfmodel::bits_of<std::remove_cv_t<T>>;
};

template <typename T, typename U>
using IsSameType = std::is_same<T, U>;
template <bool condition, typename T, typename U>
using Conditional = std::conditional<condition, T, U>;
template <typename T, typename... Allowed>
constexpr bool SupportType() {
    return Std::is_one_of_v<T, Allowed...>;
}

}  // namespace AscendC
