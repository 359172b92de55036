// What the examples' hosts share: arrays on the device, and a comparison.
#pragma once

#include <cmath>
#include <cstdio>
#include <vector>

#include "acl/acl.h"

template <typename T>
class DeviceArray {
public:
    explicit DeviceArray(size_t size) : size(size) {
        aclrtMalloc(reinterpret_cast<void**>(&address), size * sizeof(T), ACL_MEM_MALLOC_HUGE_FIRST);
    }
    explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) {
        aclrtMemcpy(address, size * sizeof(T), values.data(), size * sizeof(T), ACL_MEMCPY_HOST_TO_DEVICE);
    }
    DeviceArray(const DeviceArray&) = delete;
    ~DeviceArray() { aclrtFree(address); }

    std::vector<T> Read() const {
        std::vector<T> values(size);
        aclrtSynchronizeDevice();
        aclrtMemcpy(values.data(), size * sizeof(T), address, size * sizeof(T), ACL_MEMCPY_DEVICE_TO_HOST);
        return values;
    }

    uint8_t* address = nullptr;

private:
    size_t size;
};

// Small whole numbers, so that every sum is exact.
template <typename T>
std::vector<T> Numbers(size_t size, uint32_t state) {
    std::vector<T> values(size);
    for (T& value : values) {
        state = state * 1664525 + 1013904223;
        value = static_cast<T>(static_cast<int>(state >> 29) - 4);
    }
    return values;
}

// The exit status.
template <typename Reference>
int Compare(const std::vector<float>& got, Reference expected) {
    for (size_t i = 0; i < got.size(); ++i) {
        if (got[i] != expected(i)) {
            std::printf("element %zu is %g, not %g\n", i, got[i], expected(i));
            return 1;
        }
    }
    std::printf("all %zu elements are right\n", got.size());
    return 0;
}
