// The registers that say how results saturate, and how conversions scale.
#pragma once

#include "perfmodel/tensor.h"

namespace AscendC {

template <int8_t first, int8_t last>
void SetCtrlSpr(int64_t value, PERFMODEL_SITE) {
    perfmodel::issue(site, "SetCtrlSpr", first, last, value);
}
template <int8_t first, int8_t last>
int64_t GetCtrlSpr(PERFMODEL_SITE) {
    return perfmodel::ask(site, "GetCtrlSpr", first, last)[0];
}
template <int8_t first, int8_t last>
void ResetCtrlSpr(PERFMODEL_SITE) {
    perfmodel::issue(site, "ResetCtrlSpr", first, last);
}

PERFMODEL_ENUM(enum class, SaturationMode, FLOAT, CAST)
template <SaturationMode mode>
void SetSaturationFlag(bool saturates, PERFMODEL_SITE) {
    perfmodel::issue(site, "SetSaturationFlag", mode, saturates);
}
template <SaturationMode mode>
bool GetSaturationFlag(PERFMODEL_SITE) {
    return perfmodel::ask(site, "GetSaturationFlag", mode)[0];
}

constexpr uint8_t VDEQ_TENSOR_SIZE = 16;
struct VdeqInfo {
    VdeqInfo() = default;
    VdeqInfo(const float scales[], const int16_t offsets[], const bool signs[]) {
        std::memcpy(vdeqScale, scales, sizeof vdeqScale);
        std::memcpy(vdeqOffset, offsets, sizeof vdeqOffset);
        std::memcpy(vdeqSignMode, signs, sizeof vdeqSignMode);
    }
    float vdeqScale[VDEQ_TENSOR_SIZE] = {};
    int16_t vdeqOffset[VDEQ_TENSOR_SIZE] = {};
    bool vdeqSignMode[VDEQ_TENSOR_SIZE] = {};
};

inline void SetDeqScale(half scale, PERFMODEL_SITE) { perfmodel::issue(site, "SetDeqScale/half", scale); }
inline void SetDeqScale(float scale, int16_t offset, bool sign, PERFMODEL_SITE) {
    perfmodel::issue(site, "SetDeqScale", scale, offset, sign);
}
template <typename T>
void SetDeqScale(const LocalTensor<T>& table, const VdeqInfo& info, PERFMODEL_SITE) {
    perfmodel::issue(site, "SetDeqScale/table", table, info.vdeqScale, info.vdeqOffset, info.vdeqSignMode);
}

}  // namespace AscendC
