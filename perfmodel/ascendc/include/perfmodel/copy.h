#pragma once
#include "perfmodel/tensor.h"
namespace AscendC {
template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, uint32_t count, PERFMODEL_SITE) {
    perfmodel::issue(site, "DataCopy", dst, src, count);
}
template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, PERFMODEL_SITE) {
    perfmodel::issue(site, "DataCopy", dst, src, count);
}
}  // namespace AscendC
