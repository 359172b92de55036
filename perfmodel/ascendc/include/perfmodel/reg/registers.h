// The registers of a vector function, and how an operation on them joins its trace.
#pragma once

#include "perfmodel/reg/scope.h"
#include "perfmodel/tensor.h"

namespace perfmodel::tracing {

// It holds no data: only the number of the result that it was last given. So a copy or a cast of it is right too.
struct Register {
    int64_t number = 0;
};

}  // namespace perfmodel::tracing

namespace AscendC {
namespace tracing = perfmodel::tracing;
namespace Reg {

using AscendC::CMPMODE;
using AscendC::RoundMode;
PERFMODEL_ENUM(enum class, MaskMergeMode, UNKNOWN, MERGING, ZEROING)
PERFMODEL_ENUM(enum class, HighLowPart, LOWEST, HIGHEST)

struct DefaultType {};

struct RegTrait {
    int REG_NUM = 1;
};
inline constexpr RegTrait RegTraitNumOne{1}, RegTraitNumTwo{2};

// A pair holds the low words of its elements in one register, and the high words in the other.
template <typename T, const RegTrait& regTrait = RegTraitNumOne>
struct RegTensor {
    static_assert(regTrait.REG_NUM == 1 || sizeof(T) == 8, "RegTraitNumTwo is for elements of 64 bits");
    using ActualT = T;
    static constexpr RegTrait trait = regTrait;
    static constexpr int REG_NUM = regTrait.REG_NUM;
    tracing::Register reg[REG_NUM];
};

struct MaskReg {
    tracing::Register reg[1];
};

}  // namespace Reg
namespace MicroAPI = Reg;
}  // namespace AscendC

namespace perfmodel::tracing {

template <typename R>
constexpr bool is_tensor = false;
template <typename T, const AscendC::Reg::RegTrait& trait>
constexpr bool is_tensor<AscendC::Reg::RegTensor<T, trait>> = true;
template <typename R>
constexpr bool is_register = is_tensor<R> || std::is_same_v<R, AscendC::Reg::MaskReg>;

// Keeps an overload to a RegTensor, of elements T if the call names them.
template <typename R, typename T = AscendC::Reg::DefaultType>
using IfTensorOf = std::enable_if_t<
    is_tensor<R> && (std::is_same_v<T, AscendC::Reg::DefaultType> || std::is_same_v<T, typename R::ActualT>), int>;

// An operation's arguments are these, registers that it reads, a pointer, and options, which one line never changes.
template <typename R>
struct Result {
    explicit Result(R& target) : target(target) {}
    R& target;
};
template <typename T>
struct Scalar {
    template <typename Given>
    explicit Scalar(const Given& value) : word(perfmodel::word_of(static_cast<T>(value))) {}
    uint64_t word;
};
// A count or a stride.
struct Number {
    int64_t value;
};

// What each sort of argument gives to the operation's declaration, to its key, and to a step.
template <typename A, typename = void>
struct Argument {
    void perfmodel_put() const { perfmodel::put_tagged("tuple", "option", given); }
    uint64_t key() const { return perfmodel::word_of(given); }
    void read() const {}
    void write() const {}
    const A& given;
};

struct NoOption {
    uint64_t key() const { return 0; }
    void read() const {}
    void write() const {}
};

template <typename R>
void put_register(const char* role) {
    if constexpr (is_tensor<R>) {
        perfmodel::put_tagged("tuple", role, type_name<typename R::ActualT>(), R::REG_NUM);
    } else {
        perfmodel::put_tagged("tuple", role, "mask");
    }
}

// Each counts from the function's start. Zero is a register that nothing has set.
template <typename R>
void add_numbers(const R& given) {
    for (Register each : given.reg) {
        bool alive = each.number > traced.earlier && each.number <= traced.results;
        traced.steps.add(alive ? each.number - traced.earlier : 0);
    }
}

template <typename R>
struct Argument<R, std::enable_if_t<is_register<R>>> : NoOption {
    Argument(const R& given) : given(given) {}
    void perfmodel_put() const { tracing::put_register<R>("input"); }
    void read() const { tracing::add_numbers(given); }
    const R& given;
};

template <typename R>
struct Argument<Result<R>> : NoOption {
    Argument(Result<R> given) : target(given.target) {}
    void perfmodel_put() const { tracing::put_register<R>("result"); }
    void read() const { tracing::add_numbers(target); }
    void write() const {
        for (Register& each : target.reg) each.number = ++traced.results;
    }
    R& target;
};

template <typename T>
struct Argument<Scalar<T>> : NoOption {
    Argument(Scalar<T> given) : word(given.word) {}
    void perfmodel_put() const { perfmodel::put_tagged("tuple", "scalar", type_name<T>()); }
    void read() const { traced.steps.add(traced.scalars.count), traced.scalars.add(word); }
    uint64_t word;
};

template <>
struct Argument<Number> : NoOption {
    Argument(Number given) : value(given.value) {}
    void perfmodel_put() const { perfmodel::put_tagged("tuple", "number", "int64"); }
    void read() const { traced.steps.add(value); }
    int64_t value;
};

template <typename T>
struct Argument<T*, std::enable_if_t<!std::is_same_v<T, const char>>> : NoOption {
    Argument(T* given) : address(reinterpret_cast<uintptr_t>(given)) {}
    void perfmodel_put() const { perfmodel::put_tagged("tuple", "address", type_name<T>()); }
    void read() const { traced.steps.add(address >> 32 ? address - ub_window : address); }
    uintptr_t address;
};

// An operation is declared to Python once, under the manual's name. Its steps then give only its number.
struct Declared {
    const char *name, *file;
    int line, number;
    uint64_t options;
    Declared* next;
};

template <typename... Arguments>
void add_step(Site site, const char* name, Argument<Arguments>... arguments) {
    static Declared* declared;
    if (!traced.depth) return perfmodel::issue(site, "outside a vector function", name);
    uint64_t options = 0;
    ((options = options * 1000003 + arguments.key()), ...);
    Declared* own = declared;
    while (own && !(own->line == site.line && own->name == name && own->file == site.file && own->options == options)) {
        own = own->next;
    }
    if (!own) {
        own = declared = new Declared{name, site.file, site.line, traced.operations++, options, declared};
        perfmodel::issue(site, name, own->number, arguments...);
    }
    traced.steps.add(own->number);
    (arguments.read(), ...);
    (arguments.write(), ...);
}

template <typename... Arguments>
void trace(Site site, const char* name, Arguments... arguments) {
    if constexpr (!cube_image) tracing::add_step<Arguments...>(site, name, Argument<Arguments>{arguments}...);
}

// The lanes that the mask leaves out become zero. To keep them, the chip selects afterwards.
template <AscendC::Reg::MaskMergeMode mode, typename R, typename... Arguments>
void trace_masked(Site site, const char* name, R& dst, AscendC::Reg::MaskReg mask, Arguments... arguments) {
    const R before = dst;
    tracing::trace(site, name, Result(dst), arguments..., mask);
    if constexpr (mode == AscendC::Reg::MaskMergeMode::MERGING) {
        tracing::trace(site, "Reg::Select/merge", Result(dst), dst, before, mask, name);
    }
}

}  // namespace perfmodel::tracing

template <auto function, typename... Arguments>
void asc_vf_call(Arguments&&... arguments) {
    perfmodel::VectorScope scope(nullptr, perfmodel::Site("", 0));
    if constexpr (!perfmodel::cube_image) function(std::forward<Arguments>(arguments)...);
}

namespace AscendC {
using ::asc_vf_call;
template <auto function, typename... Arguments>
void VF_CALL(Arguments&&... arguments) {
    ::asc_vf_call<function>(std::forward<Arguments>(arguments)...);
}
}  // namespace AscendC
