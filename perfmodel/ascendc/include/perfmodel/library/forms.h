// The shapes that the library's calls share. library.h takes these macros away again.
#pragma once

#include "kernel_tiling/kernel_tiling.h"
#include "perfmodel/tensor.h"

#define PERFMODEL_ALL(...) __VA_ARGS__
#define PERFMODEL_THEN(...) __VA_ARGS__ __VA_OPT__(, )
#define PERFMODEL_TENSOR(T) const LocalTensor<T>&

// Python gets the temporary first, or nothing in its place. `before` and `after` are the parameters around it.
#define PERFMODEL_WITH_TMP(Name, overload, types, before, after, ...)                                     \
    template <PERFMODEL_ALL types>                                                                        \
    void Name(PERFMODEL_ALL before, PERFMODEL_TENSOR(uint8_t) tmp, PERFMODEL_THEN after PERFMODEL_SITE) { \
        perfmodel::issue(site, #Name "/" #overload, tmp, __VA_ARGS__);                                    \
    }
#define PERFMODEL_NO_TMP(Name, overload, types, before, after, ...)        \
    template <PERFMODEL_ALL types>                                         \
    void Name(PERFMODEL_ALL before, PERFMODEL_THEN after PERFMODEL_SITE) { \
        perfmodel::issue(site, #Name "/" #overload, nullptr, __VA_ARGS__); \
    }
#define PERFMODEL_EITHER(...) PERFMODEL_WITH_TMP(__VA_ARGS__) PERFMODEL_NO_TMP(__VA_ARGS__)

namespace perfmodel {

// The element type of an operand that may be a tensor or a number.
template <typename T>
constexpr Type<T> element_of(const T&) {
    return {};
}
template <typename T>
constexpr Type<T> element_of(const AscendC::LocalTensor<T>&) {
    return {};
}

}  // namespace perfmodel
