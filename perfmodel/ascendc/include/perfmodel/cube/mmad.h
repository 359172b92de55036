// The matrix product, and its modes.
#pragma once

#include "perfmodel/tensor.h"

namespace perfmodel {

template <typename T>
constexpr bool has_scales = std::is_same_v<T, AscendC::mx_fp8_e4m3_t> || std::is_same_v<T, AscendC::mx_fp8_e5m2_t> ||
                            std::is_same_v<T, fp4x2_e2m1_t> || std::is_same_v<T, fp4x2_e1m2_t>;

}  // namespace perfmodel

namespace AscendC {

struct MmadParams {
    MmadParams() = default;
    MmadParams(uint16_t m, uint16_t n, uint16_t k, uint8_t unitFlag, bool cmatrixSource, bool cmatrixInitVal)
        : m(m), n(n), k(k), unitFlag(unitFlag), cmatrixSource(cmatrixSource), cmatrixInitVal(cmatrixInitVal) {}
    MmadParams(uint16_t m, uint16_t n, uint16_t k, bool isBias, int32_t, bool, bool, bool)
        : m(m), n(n), k(k), isBias(isBias) {}
    PERFMODEL_FIELDS(MmadParams, m, n, k, isBias, unitFlag, cmatrixSource, cmatrixInitVal, kDirectionAlign, disableGemv)

    uint16_t m = 0, n = 0, k = 0;
    bool isBias = false;
    uint8_t unitFlag = 0;
    bool cmatrixSource = false, cmatrixInitVal = true, kDirectionAlign = false, disableGemv = false;
    // Only older chips read these.
    int32_t fmOffset = 0;
    bool enSsparse = false, enWinogradA = false, enWinogradB = false;
};

#define PERFMODEL_MMAD(Name)                                                                                         \
    template <typename T, typename U, typename S>                                                                    \
    void Name(const LocalTensor<T>& c, const LocalTensor<U>& a, const LocalTensor<S>& b, const MmadParams& params,   \
              PERFMODEL_SITE) {                                                                                      \
        perfmodel::issue(site, perfmodel::has_scales<U> ? "MmadMx" : #Name, c, a, b, nullptr, params);               \
    }                                                                                                                \
    template <typename T, typename U, typename S, typename V>                                                        \
    void Name(const LocalTensor<T>& c, const LocalTensor<U>& a, const LocalTensor<S>& b, const LocalTensor<V>& bias, \
              const MmadParams& params, PERFMODEL_SITE) {                                                            \
        perfmodel::issue(site, perfmodel::has_scales<U> ? "MmadMx" : #Name, c, a, b, bias, params);                  \
    }
PERFMODEL_MMAD(Mmad)
PERFMODEL_MMAD(MmadMx)
#undef PERFMODEL_MMAD

enum class HF32Mode { DISABLE, ENABLE };
enum class HF32TransMode { NEAREST_EVEN, NEAREST_ZERO };

// Earlier releases of Ascend C take a bool for each mode.
inline void SetHF32Mode(bool on, PERFMODEL_SITE) { perfmodel::issue(site, "SetHF32Mode", on); }
inline void SetHF32Mode(HF32Mode mode, PERFMODEL_SITE) { AscendC::SetHF32Mode(mode == HF32Mode::ENABLE, site); }
inline void SetHF32TransMode(bool toZero, PERFMODEL_SITE) { perfmodel::issue(site, "SetHF32TransMode", toZero); }
inline void SetHF32TransMode(HF32TransMode mode, PERFMODEL_SITE) {
    AscendC::SetHF32TransMode(mode == HF32TransMode::NEAREST_ZERO, site);
}
inline void SetMMRowMajor(PERFMODEL_SITE) { perfmodel::issue(site, "SetMMRowMajor"); }
inline void SetMMColumnMajor(PERFMODEL_SITE) { perfmodel::issue(site, "SetMMColumnMajor"); }
inline void SetMMLayoutTransform(bool rowMajor, PERFMODEL_SITE) {
    rowMajor ? AscendC::SetMMRowMajor(site) : AscendC::SetMMColumnMajor(site);
}

}  // namespace AscendC
