// What the vendor's compiler has built in. Every file gets it without asking.
// The keywords that say something of a function are not macros: perfmodel/ascendc/dialect.py rewrites them.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <tuple>
#include <typeinfo>

#include "perfmodel/reg/scope.h"
#include "perfmodel/wire.h"

// Device code only issues calls, so it loses little unoptimised, and a fault in it then has its exact line.
#define __aicore__ __attribute__((optimize("O0"), optnone))
#define __host__
#define __host_aicore__
#define __simd_callee__
#define __no_simd_vf_fusion__
#define __forceinline__ inline
#define __noinline__
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __inout_pipe__(...)

// Python tells the address spaces apart by address.
#define __gm__
#define __ubuf__
#define __local_mem__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __biasbuf__
#define GM_ADDR uint8_t*

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

PERFMODEL_ENUM(enum, pipe_t, PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10)
enum event_t : int { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

// The AI core that is running, and how many the launch has.
extern PERFMODEL_SHARED int64_t block_idx, block_num;

// They take plain types, so that a program's own templates and std's do not tie with them.
#define PERFMODEL_PAIR(T, U)                               \
    constexpr auto min(T a, U b) { return b < a ? b : a; } \
    constexpr auto max(T a, U b) { return a < b ? b : a; }
#define PERFMODEL_PAIRS(T) \
    PERFMODEL_PAIR(T, int32_t) PERFMODEL_PAIR(T, uint32_t) PERFMODEL_PAIR(T, int64_t) PERFMODEL_PAIR(T, uint64_t)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wsign-compare"
PERFMODEL_PAIRS(int32_t)
PERFMODEL_PAIRS(uint32_t)
PERFMODEL_PAIRS(int64_t)
PERFMODEL_PAIRS(uint64_t)
PERFMODEL_PAIR(float, float)
#pragma GCC diagnostic pop
#undef PERFMODEL_PAIRS
#undef PERFMODEL_PAIR

namespace perfmodel {

struct Core {
    int64_t index, sub_index, ratio;
};
// The one that is running.
extern PERFMODEL_SHARED Core core;
// Where its UB is mapped. The low 32 bits are zero, so that a pointer that is cut to them is an address in UB.
extern PERFMODEL_SHARED uintptr_t ub_window;
// Its TPipe.
PERFMODEL_SHARED void*& current_pipe();

using Entry = void (*)(const void* kernel, const void* arguments);

// The cube image's entry for a launch is found by the name of its type, which is the same in both images.
PERFMODEL_SHARED bool enrol(const char* key, bool cube, Entry entry);
PERFMODEL_SHARED void run_launch(Site site, const char* key, const void* kernel, const void* arguments, int64_t blocks,
                                 Values<uintptr_t> pointers);
// Each kernel starts with this. It is called once before its launch, only to say what it is, and then returns.
PERFMODEL_SHARED bool describe(const char* name, const char* parameters, int cubes, int vectors);

// What is left of a library's block that does not compile: see perfmodel/ascendc/unused.py. It is never defined.
template <int block>
struct Lacking {};
template <int block>
Lacking<block> lacks();

#ifdef __DAV_CUBE__
constexpr bool cube_image = true;
#else
constexpr bool cube_image = false;
#endif

template <typename Kernel, typename Arguments>
struct Launch {
    static void enter(const void* kernel, const void* arguments) {
        std::apply(*static_cast<const Kernel*>(kernel), Arguments(*static_cast<const Arguments*>(arguments)));
    }
    static inline const bool enrolled = enrol(typeid(Launch).name(), cube_image, enter);
};

template <typename T>
uintptr_t pointer_in(const T& argument) {
    if constexpr (std::is_pointer_v<T>) return reinterpret_cast<uintptr_t>(argument);
    return 0;
}

// `kernel<<<blocks, ...>>>(arguments)` becomes `launch(site, lambda, blocks, ...)(arguments)`.
template <typename Kernel, typename... Unused>
auto launch(Site site, Kernel kernel, int64_t blocks, const Unused&...) {
    return [=](auto... given) {
        const std::tuple<decltype(given)...> arguments{given...};
        const uintptr_t pointers[] = {perfmodel::pointer_in(given)..., 0};
        using Own = Launch<Kernel, std::tuple<decltype(given)...>>;
        static_cast<void>(Own::enrolled);
        run_launch(site, typeid(Own).name(), &kernel, &arguments, blocks, Values(pointers, sizeof...(given)));
    };
}

}  // namespace perfmodel
