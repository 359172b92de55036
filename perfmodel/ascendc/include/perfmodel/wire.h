// How a call reaches Python: as a list in JSON, with its name, the caller's line and its arguments.
// perfmodel/ascendc/wire.py reads it.
#pragma once

#include <cstring>
#include <utility>

#include "perfmodel/types.h"

// Every call ends with this parameter, which the caller leaves out.
#define PERFMODEL_SITE ::perfmodel::Site site = ::perfmodel::Site()

// Defines an enum whose values reach Python by name. A value that is given must be a literal.
#define PERFMODEL_ENUM(kind, Name, ...) \
    kind Name : int{__VA_ARGS__};       \
    constexpr const char* perfmodel_names(Name) { return #__VA_ARGS__; }

// Lists the fields of a struct that reach Python. One that is set, and that nothing there reads, is refused.
#define PERFMODEL_FIELDS(Name, ...) \
    void perfmodel_put() const { ::perfmodel::put_tagged("struct", #Name, #__VA_ARGS__, __VA_ARGS__); }

namespace perfmodel {

struct Site {
    constexpr explicit Site(const char* file = __builtin_FILE(), int line = __builtin_LINE())
        : file(file), line(line) {}
    const char* file;
    int line;
};

// Python's answer: whole numbers, or the bits of other values. It lasts until the next question.
struct Reply {
    int64_t operator[](int place) const { return words[place]; }
    template <typename T>
    T as(int place = 0) const {
        T value;
        std::memcpy(static_cast<void*>(&value), words + place, sizeof value);
        return value;
    }
    const int64_t* words;
};

PERFMODEL_SHARED void open_call(Site site, const char* name, bool asks);
PERFMODEL_SHARED Reply close_call(bool asks);
PERFMODEL_SHARED void open_list();
PERFMODEL_SHARED void close_list();
PERFMODEL_SHARED void put_signed(int64_t value);
PERFMODEL_SHARED void put_unsigned(uint64_t value);
PERFMODEL_SHARED void put_real(double value);
PERFMODEL_SHARED void put_text(const char* text);
PERFMODEL_SHARED void put_enum(const char* names, int value);

// Of a tensor in GM. It goes apart from the rest of its call, which is then the same for every tile.
struct Address {
    uintptr_t value;
};
PERFMODEL_SHARED void put(Address address);

template <typename T>
struct Type {};
// An element type as an argument.
template <typename T>
constexpr Type<T> type;

// So many values from a pointer, as a tuple.
template <typename T>
struct Values {
    constexpr Values(const T* first, size_t count) : first(first), count(count) {}
    const T* first;
    size_t count;
};

template <typename T>
void put(const T& value);
template <typename T>
void put(Type<T>);
template <int tag>
void put(Code<tag> code);
template <typename T>
void put(Values<T> values);

template <typename... Parts>
void put_tagged(const char* tag, const Parts&... parts) {
    open_list();
    put_text(tag);
    (perfmodel::put(parts), ...);
    close_list();
}

template <typename T>
void put(Type<T>) {
    perfmodel::put_tagged("type", type_name<T>());
}

template <int tag>
void put(Code<tag> code) {
    put_unsigned(code.bits);
}

template <typename T>
void put(Values<T> values) {
    open_list();
    put_text("tuple");
    for (size_t place = 0; place < values.count; ++place) perfmodel::put(values.first[place]);
    close_list();
}

template <typename T>
void put(const T& value) {
    if constexpr (std::is_null_pointer_v<T>) {
        perfmodel::put_tagged("none");
    } else if constexpr (std::is_convertible_v<const T&, const char*>) {
        put_text(value);
    } else if constexpr (std::is_array_v<T>) {
        perfmodel::put(Values(&value[0], std::extent_v<T>));
    } else if constexpr (std::is_pointer_v<T>) {
        perfmodel::put_tagged("pointer", reinterpret_cast<uintptr_t>(value), type_name<std::remove_pointer_t<T>>());
    } else if constexpr (std::is_enum_v<T>) {
        put_enum(perfmodel_names(value), static_cast<int>(value));
    } else if constexpr (std::is_integral_v<T>) {
        std::is_signed_v<T> ? put_signed(value) : put_unsigned(value);
    } else if constexpr (std::is_convertible_v<T, double>) {
        put_real(static_cast<double>(value));
    } else {
        value.perfmodel_put();
    }
}

template <typename Tensor>
struct Element;

// Reading a tensor's element is a call of its own, so it comes before the one that takes the value is opened.
template <typename T>
const T& value_of(const T& argument) {
    return argument;
}
template <typename Tensor>
typename Tensor::PrimType value_of(const Element<Tensor>& element) {
    return element;
}

template <typename... Arguments>
Reply send(bool asks, Site site, const char* name, const Arguments&... arguments) {
    return [&](const auto&... values) {
        open_call(site, name, asks);
        (perfmodel::put(values), ...);
        return close_call(asks);
    }(perfmodel::value_of(arguments)...);
}

// Goes on at once. Python takes the call later, in order.
template <typename... Arguments>
void issue(Site site, const char* name, const Arguments&... arguments) {
    perfmodel::send(false, site, name, arguments...);
}

// Waits for Python's reply. Other cores may run meanwhile.
template <typename... Arguments>
Reply ask(Site site, const char* name, const Arguments&... arguments) {
    return perfmodel::send(true, site, name, arguments...);
}

// For a mode that only a header can see.
inline void not_modelled(Site site, const char* what) { perfmodel::issue(site, "not modelled", what); }

}  // namespace perfmodel
