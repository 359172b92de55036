// Sorting, on records of 8 B: a score and an index.
#pragma once

#include "perfmodel/tensor.h"

namespace AscendC {

template <typename T>
void Sort32(const LocalTensor<T>& dst, const LocalTensor<T>& scores, const LocalTensor<uint32_t>& indices,
            int32_t times, PERFMODEL_SITE) {
    perfmodel::issue(site, "Sort32", dst, scores, indices, times);
}

constexpr int32_t MRG_SORT_ELEMENT_LEN = 4;

template <typename T>
struct MrgSortSrcList {
    MrgSortSrcList() = default;
    MrgSortSrcList(const LocalTensor<T>& a, const LocalTensor<T>& b, const LocalTensor<T>& c, const LocalTensor<T>& d)
        : src1(a), src2(b), src3(c), src4(d) {}
    void perfmodel_put() const { perfmodel::put_tagged("tuple", src1, src2, src3, src4); }

    LocalTensor<T> src1, src2, src3, src4;
};

struct MrgSort4Info {
    MrgSort4Info() = default;
    MrgSort4Info(const uint16_t lengths[MRG_SORT_ELEMENT_LEN], bool suspends, uint16_t valid, uint16_t times)
        : elementLengths{lengths[0], lengths[1], lengths[2], lengths[3]},
          ifExhaustedSuspension(suspends),
          validBit(valid),
          repeatTimes(times) {}
    PERFMODEL_FIELDS(MrgSort4Info, elementLengths, ifExhaustedSuspension, validBit, repeatTimes)

    uint16_t elementLengths[MRG_SORT_ELEMENT_LEN] = {};
    bool ifExhaustedSuspension = false;
    uint16_t validBit = 0;
    uint8_t repeatTimes = 1;
};

template <typename T>
void MrgSort(const LocalTensor<T>& dst, const MrgSortSrcList<T>& lists, const MrgSort4Info& params, PERFMODEL_SITE) {
    perfmodel::issue(site, "MrgSort", dst, lists, params);
}

inline void GetMrgSortResult(uint16_t& a, uint16_t& b, uint16_t& c, uint16_t& d, PERFMODEL_SITE) {
    auto taken = perfmodel::ask(site, "GetMrgSortResult");
    a = taken[0], b = taken[1], c = taken[2], d = taken[3];
}

}  // namespace AscendC
