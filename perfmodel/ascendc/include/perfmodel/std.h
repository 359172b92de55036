// AscendC::Std, and the older traits beside it, are the host's own.
#pragma once

#include <algorithm>
#include <tuple>
#include <type_traits>
#include <utility>

namespace AscendC {

namespace Std {
using namespace std;
template <size_t value>
using Int = std::integral_constant<size_t, value>;
}  // namespace Std

template <typename T, typename U>
using IsSameType = std::is_same<T, U>;
template <bool condition, typename T, typename U>
using Conditional = std::conditional<condition, T, U>;
template <typename T, typename... Allowed>
constexpr bool SupportType() {
    return (std::is_same_v<T, Allowed> || ...);
}

}  // namespace AscendC
