// The macros that define a tiling on the host. It is a plain struct, laid out as the kernel's own copy is.
#pragma once

#include <cstddef>
#include <cstring>

namespace perfmodel {

template <typename Tiling>
struct TilingData {
    size_t GetDataSize() const { return sizeof(Tiling); }
    void SaveToBuffer(void* buffer, size_t room) const {
        std::memcpy(buffer, static_cast<const Tiling*>(this), room < sizeof(Tiling) ? room : sizeof(Tiling));
    }
};

}  // namespace perfmodel

#define BEGIN_TILING_DATA_DEF(Name) struct Name : ::perfmodel::TilingData<Name> {
#define END_TILING_DATA_DEF }
#define REGISTER_TILING_DATA_CLASS(Operator, Name)

#define TILING_DATA_FIELD_DEF(T, name)         \
    void set_##name(T value) { name = value; } \
    T get_##name() const { return name; }      \
    T name{};
#define TILING_DATA_FIELD_DEF_ARR(T, size, name)                                 \
    void set_##name(const T* values) { std::memcpy(name, values, sizeof name); } \
    T* get_##name() { return name; }                                             \
    T name[size]{};
#define TILING_DATA_FIELD_DEF_STRUCT(T, name) T name{};
