// Printing and assertions in a kernel. They take none of its time.
#pragma once

#include <cassert>

#include "perfmodel/tensor.h"

namespace perfmodel {

template <typename T>
auto printable(const T& value) {
    if constexpr (std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>) {
        return static_cast<double>(value);
    } else {
        return value;
    }
}
template <typename Tensor>
auto printable(const Element<Tensor>& element) {
    return perfmodel::printable(static_cast<typename Tensor::PrimType>(element));
}

inline void print() {}
template <typename... Arguments>
void print(const char* format, const Arguments&... arguments) {
    std::printf(format, perfmodel::printable(arguments)..., "");
}

}  // namespace perfmodel

namespace AscendC {

template <typename... Arguments>
void printf(const char* format, const Arguments&... arguments) {
    perfmodel::print(format, arguments...);
}
template <typename... Arguments>
void PRINTF(const char* format, const Arguments&... arguments) {
    perfmodel::print(format, arguments...);
}

template <typename Tensor>
void DumpTensor(const Tensor& tensor, uint32_t label, uint32_t count, const ShapeInfo& = {}, PERFMODEL_SITE) {
    std::fflush(stdout);
    perfmodel::ask(site, "DumpTensor", tensor, label, count);
}
template <typename Tensor>
void DumpAccChkPoint(const Tensor& tensor, uint32_t label, uint32_t offset, uint32_t count, PERFMODEL_SITE) {
    AscendC::DumpTensor(tensor[offset], label, count, {}, site);
}

inline void Trap(PERFMODEL_SITE) { perfmodel::ask(site, "Trap"); }

// These only mark a profile.
inline void MetricsProfStart() {}
inline void MetricsProfStop() {}
inline void PrintTimeStamp(uint32_t) {}

}  // namespace AscendC

#define ascendc_assert(condition, ...)               \
    ((condition) ? void()                            \
                 : (::perfmodel::print(__VA_ARGS__), \
                    void(::perfmodel::ask(::perfmodel::Site(), "assert", #condition, __FILE__, __LINE__))))
#ifndef NDEBUG
#undef assert
#define assert ascendc_assert
#endif

// On the chip these do nothing. Only the toolkit's CPU mode checks them.
#define ASSERT(...)
#define ASCENDC_ASSERT(...)
#define ASCENDC_DEBUG_ASSERT(...)
#define KERNEL_LOG(...)
