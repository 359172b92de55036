// `dst = a + b` and its like, on whole tensors. The assignment makes the call.
#pragma once

#include "perfmodel/vector/compare.h"
#include "perfmodel/vector/elementwise.h"

namespace perfmodel {

// An operator can have no parameter for its caller's line, but the conversion of its operand can.
template <typename T>
struct Located {
    Located(const AscendC::LocalTensor<T>& tensor, PERFMODEL_SITE) : tensor(tensor), site(site) {}
    AscendC::LocalTensor<T> tensor;
    Site site;
};

template <typename Call>
struct Pending {
    using IsPending = void;
    Call into;
};
template <typename Call>
Pending(Call) -> Pending<Call>;

// The logic of the Atlas A2 counts 16-bit elements, whatever their type.
template <typename T>
auto for_logic(const AscendC::LocalTensor<T>& tensor) {
    return tensor.template ReinterpretCast<std::conditional_t<sizeof(T) == 4, uint16_t, T>>();
}

}  // namespace perfmodel

namespace AscendC {

#define PERFMODEL_OPERATOR(op, ...)                                                              \
    template <typename T>                                                                        \
    auto operator op(const LocalTensor<T>& a, const perfmodel::Located<perfmodel::Same<T>>& b) { \
        return perfmodel::Pending{[=](const auto& dst) { AscendC::__VA_ARGS__; }};               \
    }
#define PERFMODEL_ARITHMETIC(op, Name) PERFMODEL_OPERATOR(op, Name(dst, a, b.tensor, dst.GetSize(), b.site))
#define PERFMODEL_LOGIC(op, Name)                                                                                   \
    PERFMODEL_OPERATOR(op, Name(perfmodel::for_logic(dst), perfmodel::for_logic(a), perfmodel::for_logic(b.tensor), \
                                perfmodel::for_logic(dst).GetSize(), b.site))
#define PERFMODEL_COMPARISON(op, mode) \
    PERFMODEL_OPERATOR(op, Compare(dst, a, b.tensor, CMPMODE::mode, a.GetSize(), b.site))
PERFMODEL_ARITHMETIC(+, Add)
PERFMODEL_ARITHMETIC(-, Sub)
PERFMODEL_ARITHMETIC(*, Mul)
PERFMODEL_ARITHMETIC(/, Div)
PERFMODEL_LOGIC(&, And)
PERFMODEL_LOGIC(|, Or)
PERFMODEL_COMPARISON(<, LT)
PERFMODEL_COMPARISON(>, GT)
PERFMODEL_COMPARISON(<=, LE)
PERFMODEL_COMPARISON(>=, GE)
PERFMODEL_COMPARISON(==, EQ)
PERFMODEL_COMPARISON(!=, NE)
#undef PERFMODEL_COMPARISON
#undef PERFMODEL_LOGIC
#undef PERFMODEL_ARITHMETIC
#undef PERFMODEL_OPERATOR

}  // namespace AscendC
