#pragma once
#include "perfmodel/tensor.h"
namespace AscendC {
template <typename To, typename From>
void Cast(const LocalTensor<To>& dst, const LocalTensor<From>& src, RoundMode mode, uint32_t count, PERFMODEL_SITE) {
    perfmodel::issue(site, "Cast", dst, src, mode, count);
}
template <typename T>
void Add(const LocalTensor<T>& dst, const LocalTensor<T>& a, const LocalTensor<T>& b, int32_t count, PERFMODEL_SITE) {
    perfmodel::issue(site, "Add", dst, a, b, count);
}
}  // namespace AscendC
