// The host's copies that are told how much room they have.
#pragma once

#include <cerrno>
#include <cstring>

using errno_t = int;
constexpr errno_t EOK = 0;

inline errno_t memcpy_s(void* to, size_t room, const void* from, size_t bytes) {
    if (!to || !from) return EINVAL;
    return bytes > room ? ERANGE : (std::memcpy(to, from, bytes), EOK);
}
inline errno_t memset_s(void* to, size_t room, int byte, size_t bytes) {
    if (!to) return EINVAL;
    std::memset(to, byte, bytes > room ? room : bytes);
    return bytes > room ? ERANGE : EOK;
}
