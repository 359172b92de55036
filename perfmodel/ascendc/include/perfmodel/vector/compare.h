// Comparisons, which give a bit for each element, and the calls that choose by such bits.
#pragma once

#include "perfmodel/vector/forms.h"

namespace AscendC {

PERFMODEL_ENUM(enum class, SELMODE, VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE)

PERFMODEL_FORMS(Compare, (typename T, typename U), BinaryRepeatParams,
                (const LocalTensor<U>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, CMPMODE mode), dst, a, b,
                mode)

#define PERFMODEL_TYPES                                                                       \
    (typename T0 = BinaryDefaultType, typename T1 = BinaryDefaultType, bool isSetMask = true, \
     const BinaryConfig& config = DEFAULT_BINARY_CONFIG, typename D, typename A, typename B,  \
     typename T = perfmodel::ElementOf<A, B>)
#define PERFMODEL_PARAMETERS (const LocalTensor<D>& dst, const A& a, const B& b, CMPMODE mode)
#define PERFMODEL_COMPARES(Name)                                                                        \
    PERFMODEL_COUNTED(Name, PERFMODEL_TYPES, true, PERFMODEL_PARAMETERS, dst, PERFMODEL_SIDES(T), mode) \
    PERFMODEL_MASKED(Name, PERFMODEL_TYPES, UnaryRepeatParams, PERFMODEL_PARAMETERS, dst, PERFMODEL_SIDES(T), mode)
PERFMODEL_COMPARES(Compares)
PERFMODEL_COMPARES(CompareScalar)
#undef PERFMODEL_COMPARES
#undef PERFMODEL_PARAMETERS

// Of two tensors, one holds a scalar only in the mode that has one.
#define PERFMODEL_PARAMETERS \
    (const LocalTensor<D>& dst, const LocalTensor<T1>& bits, const A& a, const B& b, SELMODE mode)
#define PERFMODEL_SENT                                                                                          \
    dst, bits, perfmodel::side<D, B>(a, mode == SELMODE::VSEL_TENSOR_SCALAR_MODE && !config.scalarTensorIndex), \
        perfmodel::side<D, A>(b, mode == SELMODE::VSEL_TENSOR_SCALAR_MODE && config.scalarTensorIndex), mode
PERFMODEL_COUNTED(Select,
                  (typename T0 = BinaryDefaultType, typename T1, const BinaryConfig& config = DEFAULT_BINARY_CONFIG,
                   typename D, typename A, typename B),
                  true, PERFMODEL_PARAMETERS, PERFMODEL_SENT)
PERFMODEL_MASKED(Select, PERFMODEL_TYPES, BinaryRepeatParams, PERFMODEL_PARAMETERS, PERFMODEL_SENT)
#undef PERFMODEL_SENT
#undef PERFMODEL_PARAMETERS
#undef PERFMODEL_TYPES

// These go through the compare register.
template <typename T, bool isSetMask = true>
void Compare(const LocalTensor<T>& a, const LocalTensor<T>& b, CMPMODE mode, perfmodel::Mask mask,
             const BinaryRepeatParams& params, PERFMODEL_SITE) {
    perfmodel::issue(site, "Compare/register", perfmodel::Repeats{isSetMask, mask, 1, params.strides()}, a, b, mode);
}
template <typename T>
void GetCmpMask(const LocalTensor<T>& dst, PERFMODEL_SITE) {
    perfmodel::issue(site, "GetCmpMask", dst);
}
template <typename T>
void SetCmpMask(const LocalTensor<T>& src, PERFMODEL_SITE) {
    perfmodel::issue(site, "SetCmpMask", src);
}
template <typename T, typename U>
void Select(const LocalTensor<T>& dst, const LocalTensor<U>& bits, const LocalTensor<T>& a, uint8_t times,
            const BinaryRepeatParams& params, PERFMODEL_SITE) {
    perfmodel::issue(site, "Select/held scalar", perfmodel::Repeats{false, 0, times, params.strides()}, dst, bits, a);
}
template <typename T, SELMODE mode>
void Select(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, uint8_t times,
            const BinaryRepeatParams& params, PERFMODEL_SITE) {
    perfmodel::issue(site, "Select/held bits", perfmodel::Repeats{false, 0, times, params.strides()}, dst, a, b, mode);
}

}  // namespace AscendC
