// Tensors: a type and an address, on chip or in GM.
#pragma once

#include "perfmodel/language.h"

namespace AscendC {

PERFMODEL_ENUM(enum class, TPosition, GM, A1, A2, B1, B2, C1, C2, CO1, CO2, VECIN, VECOUT, VECCALC, LCM = 11, SPM,
               SHM = 12, TSCM, C2PIPE2GM, C2PIPE2LOCAL, MAX)
using QuePosition = TPosition;
PERFMODEL_ENUM(enum class, Hardware, GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX)
PERFMODEL_ENUM(enum class, DataFormat, ND, NZ, NCHW, NC1HWC0, NHWC, NCDHW, NDC1HWC0, FRACTAL_Z_3D)
PERFMODEL_ENUM(enum class, CacheMode, CACHE_MODE_DISABLE, CACHE_MODE_NORMAL, CACHE_MODE_LAST, CACHE_MODE_PERSISTENT = 4)
PERFMODEL_ENUM(enum class, CacheRwMode, READ = 1, WRITE, RW)
PERFMODEL_ENUM(enum class, RoundMode, CAST_NONE, CAST_RINT, CAST_FLOOR, CAST_CEIL, CAST_ROUND, CAST_TRUNC, CAST_ODD,
               CAST_HYBRID, UNKNOWN)
PERFMODEL_ENUM(enum class, CMPMODE, LT, GT, EQ, LE, GE, NE)

constexpr int32_t ONE_BLK_SIZE = 32, DEFAULT_C0_SIZE = 32, BLOCK_CUBE = 16, ONE_REPEAT_BYTE_SIZE = 256;
constexpr int32_t DEFAULT_BLK_NUM = 8, DEFAULT_BLK_STRIDE = 1, DEFAULT_REPEAT_STRIDE = 8, MAX_REPEAT_TIMES = 255;
constexpr int32_t K_MAX_DIM = 8;
using TTagType = int32_t;
template <typename T>
using PrimT = T;

struct ShapeInfo {
    ShapeInfo() = default;
    ShapeInfo(uint8_t dims, const uint32_t sizes[], DataFormat format = DataFormat::ND)
        : ShapeInfo(dims, sizes, dims, sizes, format) {}
    ShapeInfo(uint8_t dims, const uint32_t sizes[], uint8_t originalDims, const uint32_t originalSizes[],
              DataFormat format)
        : shapeDim(dims), originalShapeDim(originalDims), dataFormat(format) {
        for (int axis = 0; axis < dims && axis < K_MAX_DIM; ++axis) shape[axis] = sizes[axis];
        for (int axis = 0; axis < originalDims && axis < K_MAX_DIM; ++axis) originalShape[axis] = originalSizes[axis];
    }
    void perfmodel_put() const { perfmodel::put(perfmodel::Values(shape, shapeDim)); }

    uint8_t shapeDim = 0, originalShapeDim = 0;
    uint32_t shape[K_MAX_DIM] = {}, originalShape[K_MAX_DIM] = {};
    DataFormat dataFormat = DataFormat::ND;
};

inline int GetShapeSize(const ShapeInfo& info) {
    int size = 1;
    for (int axis = 0; axis < info.shapeDim; ++axis) size *= info.shape[axis];
    return size;
}

}  // namespace AscendC

namespace perfmodel {

// The bytes that a LocalTensor was first given. Its parts keep them, so that messages can name the buffer.
struct Buffer {
    AscendC::TPosition position = AscendC::TPosition::MAX;
    uint32_t address = 0, bytes = 0;
    Site declared{"", 0};
};

// What `tensor(index)` gives in place of a reference, so that its reads and writes are seen.
template <typename Tensor>
struct Element {
    using T = typename Tensor::PrimType;
    operator T() const { return tensor.GetValue(index, site); }
    const Element& operator=(T value) const { return tensor.SetValue(index, value, site), *this; }
    const Element& operator=(const Element& other) const { return *this = T(other); }
    const Element& operator+=(T value) const { return *this = T(*this) + value; }
    const Element& operator-=(T value) const { return *this = T(*this) - value; }
    const Element& operator*=(T value) const { return *this = T(*this) * value; }
    const Element& operator/=(T value) const { return *this = T(*this) / value; }

    Tensor tensor;
    uint64_t index;
    Site site;
};

template <typename T>
uint64_t word_of(T value) {
    uint64_t word = 0;
    std::memcpy(&word, &value, sizeof value);
    return word;
}

}  // namespace perfmodel

namespace AscendC {

// Where a LocalTensor lies, whatever its type. Programs pass it from one tensor to another.
struct TBuffAddr {
    perfmodel::Buffer buffer;
    uint32_t address = 0, bytes = 0;
};

template <typename T>
class LocalTensor {
public:
    using PrimType = T;

    LocalTensor() = default;
    explicit LocalTensor(perfmodel::Buffer buffer) : address_{buffer, buffer.address, buffer.bytes} {}
    LocalTensor(TPosition position, uint32_t start, uint32_t size, PERFMODEL_SITE)
        : LocalTensor(perfmodel::Buffer{position, start, bytes_for(size), site}) {}

    // For `dst = a + b`.
    template <typename Pending, typename = typename Pending::IsPending>
    const LocalTensor& operator=(const Pending& pending) const {
        return pending.into(*this), *this;
    }
    LocalTensor operator[](uint32_t offset) const {
        LocalTensor part = *this;
        part.address_.address += bytes_for(offset);
        part.address_.bytes -= min(address_.bytes, bytes_for(offset));
        return part;
    }
    template <typename U>
    LocalTensor<U> ReinterpretCast() const {
        LocalTensor<U> other;
        other.SetAddr(address_);
        return other;
    }
    void SetAddr(const TBuffAddr& address) { address_ = address; }
    template <typename U>
    void SetAddrWithOffset(const LocalTensor<U>& other, uint32_t offset) {
        *this = other[offset].template ReinterpretCast<T>();
    }

    T GetValue(uint32_t index, PERFMODEL_SITE) const {
        return perfmodel::ask(site, "GetValue", *this, index).template as<T>();
    }
    template <typename U>
    void SetValue(uint32_t index, U value, PERFMODEL_SITE) const {
        perfmodel::issue(site, "SetValue", *this, index, perfmodel::word_of(static_cast<T>(value)));
    }
    perfmodel::Element<LocalTensor> operator()(uint32_t index, PERFMODEL_SITE) const { return {*this, index, site}; }

    uint64_t GetPhyAddr(uint32_t offset = 0) const {
        const auto& [buffer, address, bytes] = address_;
        bool in_ub = buffer.position >= TPosition::VECIN && buffer.position <= TPosition::VECCALC;
        return (in_ub ? perfmodel::ub_window : 0) + address + bytes_for(offset);
    }
    int32_t GetPosition() const { return static_cast<int32_t>(address_.buffer.position); }
    uint32_t GetSize() const { return uint64_t{address_.bytes} * 8 / perfmodel::bits_of<T>; }
    void SetSize(uint32_t size) { address_.bytes = bytes_for(size); }
    uint32_t GetLength() const { return address_.bytes; }
    void SetBufferLen(uint32_t length) { address_.bytes = length; }
    void SetShapeInfo(const ShapeInfo& info) { shape = info; }
    ShapeInfo GetShapeInfo() const { return shape; }

    void perfmodel_put() const {
        const auto& [buffer, address, bytes] = address_;
        perfmodel::put_tagged("local", perfmodel::type_name<T>(), address, bytes, buffer.position, buffer.address,
                              buffer.bytes, buffer.declared.file, buffer.declared.line);
    }

    TBuffAddr address_;

private:
    static uint32_t bytes_for(uint64_t elements) { return elements * perfmodel::bits_of<T> / 8; }

    ShapeInfo shape;
};

template <typename T>
class GlobalTensor {
public:
    using PrimType = T;

    void SetGlobalBuffer(T* first, uint64_t elements = 0) {
        address_ = first;
        size = elements;
    }
    GlobalTensor operator[](int64_t offset) const {
        GlobalTensor part = *this;
        part.address_ = reinterpret_cast<T*>(address() + offset * static_cast<int64_t>(perfmodel::bits_of<T>) / 8);
        part.size -= min(size, static_cast<uint64_t>(offset));
        return part;
    }
    template <typename U>
    GlobalTensor<U> ReinterpretCast() const {
        GlobalTensor<U> other;
        other.SetGlobalBuffer(reinterpret_cast<U*>(address()), size * perfmodel::bits_of<T> / perfmodel::bits_of<U>);
        other.uncached = uncached;
        return other;
    }

    T GetValue(uint64_t index, PERFMODEL_SITE) const {
        return perfmodel::ask(site, "GetValue", *this, index).template as<T>();
    }
    void SetValue(uint64_t index, T value, PERFMODEL_SITE) const {
        perfmodel::issue(site, "SetValue", *this, index, perfmodel::word_of(value));
    }
    perfmodel::Element<GlobalTensor> operator()(uint64_t index, PERFMODEL_SITE) const { return {*this, index, site}; }

    T* GetPhyAddr(uint64_t offset = 0) const { return (*this)[offset].address_; }
    uint64_t GetSize() const { return size; }
    void SetShapeInfo(const ShapeInfo& info) { shape = info; }
    ShapeInfo GetShapeInfo() const { return shape; }
    template <CacheRwMode mode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode hint, PERFMODEL_SITE) {
        if (hint > CacheMode::CACHE_MODE_NORMAL) perfmodel::not_modelled(site, "a hint to keep or drop lines of L2");
        uncached = hint == CacheMode::CACHE_MODE_DISABLE ? uncached | int(mode) : uncached & ~int(mode);
    }

    void perfmodel_put() const {
        perfmodel::put_tagged("global", perfmodel::type_name<T>(), perfmodel::Address{address()}, uncached);
    }

    T* address_ = nullptr;
    int uncached = 0;  // the bits of a CacheRwMode

private:
    uintptr_t address() const { return reinterpret_cast<uintptr_t>(address_); }

    uint64_t size = 0;
    ShapeInfo shape;
};

}  // namespace AscendC
