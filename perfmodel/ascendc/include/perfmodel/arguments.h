// For the `main` that stands in where a file has none. Python has the values, so no change to them needs a new build.
#pragma once

#include "perfmodel/language.h"

namespace perfmodel {

// It becomes whatever the kernel's parameter is.
struct Argument {
    template <typename T>
    operator T() const {
        const char* form = std::is_pointer_v<T> ? "pointer" : std::is_enum_v<T> ? "int64" : type_name<T>();
        return perfmodel::ask(Site("", 0), "scenario's argument", place, form, sizeof(T)).template as<T>();
    }
    int place;
};

}  // namespace perfmodel
