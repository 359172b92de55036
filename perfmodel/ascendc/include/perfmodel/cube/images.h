// Loads that unfold a feature map for a convolution, and the registers that they go by.
#pragma once

#include "perfmodel/tensor.h"

namespace AscendC {

constexpr int32_t PAD_SIZE = 4;
PERFMODEL_ENUM(enum class, FmatrixMode, FMATRIX_LEFT, FMATRIX_RIGHT)

struct IsResetLoad3dConfig {
    bool isSetFMatrix = true, isSetPadding = true;
};
inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG;

template <typename T>
struct LoadData3DParamsV2 {
    LoadData3DParamsV2() = default;
    LoadData3DParamsV2(const uint8_t pads[PAD_SIZE], uint16_t l1H, uint16_t l1W, uint16_t channelSize,
                       uint16_t kExtension, uint16_t mExtension, uint16_t kStartPt, uint16_t mStartPt, uint8_t strideW,
                       uint8_t strideH, uint8_t filterW, uint8_t filterH, uint8_t dilationFilterW,
                       uint8_t dilationFilterH, bool enTranspose, bool enSmallK, T padValue, bool filterSizeW = false,
                       bool filterSizeH = false, bool fMatrixCtrl = false)
        : padList{pads[0], pads[1], pads[2], pads[3]},
          l1H(l1H),
          l1W(l1W),
          channelSize(channelSize),
          kExtension(kExtension),
          mExtension(mExtension),
          kStartPt(kStartPt),
          mStartPt(mStartPt),
          strideW(strideW),
          strideH(strideH),
          filterW(filterW),
          filterH(filterH),
          dilationFilterW(dilationFilterW),
          dilationFilterH(dilationFilterH),
          enTranspose(enTranspose),
          enSmallK(enSmallK),
          padValue(padValue),
          filterSizeW(filterSizeW),
          filterSizeH(filterSizeH),
          fMatrixCtrl(fMatrixCtrl) {}
    PERFMODEL_FIELDS(LoadData3DParamsV2, padList, l1H, l1W, channelSize, kExtension, mExtension, kStartPt, mStartPt,
                     strideW, strideH, filterW, filterH, dilationFilterW, dilationFilterH, enTranspose, enSmallK,
                     filterSizeW, filterSizeH, fMatrixCtrl)

    uint8_t padList[PAD_SIZE] = {};
    uint16_t l1H = 0, l1W = 0, channelSize = 0, kExtension = 0, mExtension = 0, kStartPt = 0, mStartPt = 0;
    uint8_t strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1, dilationFilterH = 1;
    bool enTranspose = false, enSmallK = false;
    T padValue = 0;
    bool filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
};

struct LoadData3DParamsV2Pro {
    LoadData3DParamsV2Pro() {}  // as an aggregate it would fit the braced lists of the other structs
    PERFMODEL_FIELDS(LoadData3DParamsV2Pro, channelSize, enTranspose, enSmallK, filterSizeW, filterSizeH, fMatrixCtrl,
                     extConfig, filterConfig)

    uint16_t channelSize = 0;
    bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
    uint64_t extConfig = 0, filterConfig = 0x010101010101;
};

#define PERFMODEL_REPEAT(Setter, Params)                                                                          \
    struct Params {                                                                                               \
        Params() = default;                                                                                       \
        Params(uint16_t repeatStride, uint8_t repeatTime, uint8_t repeatMode, uint16_t dstStride = 0)             \
            : repeatStride(repeatStride), repeatTime(repeatTime), repeatMode(repeatMode), dstStride(dstStride) {} \
        PERFMODEL_FIELDS(Params, repeatStride, repeatTime, repeatMode, dstStride)                                 \
        uint16_t repeatStride = 0;                                                                                \
        uint8_t repeatTime = 1, repeatMode = 0;                                                                   \
        uint16_t dstStride = 0;                                                                                   \
    };                                                                                                            \
    inline void Setter(const Params& params, PERFMODEL_SITE) { perfmodel::issue(site, #Setter, params); }
PERFMODEL_REPEAT(SetLoadDataRepeat, LoadDataRepeatParam)
PERFMODEL_REPEAT(SetLoadDataRepeatWithStride, LoadDataRepeatParamWithStride)
#undef PERFMODEL_REPEAT

#define PERFMODEL_LOAD(Name, overload)                                                                        \
    template <typename T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG, typename U = T> \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2<U>& params,      \
              PERFMODEL_SITE) {                                                                               \
        perfmodel::issue(site, #Name overload, dst, src, params, config.isSetFMatrix, config.isSetPadding,    \
                         perfmodel::word_of(params.padValue));                                                \
    }
PERFMODEL_LOAD(LoadData, "/3D")
PERFMODEL_LOAD(LoadDataWithStride, "")
#undef PERFMODEL_LOAD

template <typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2Pro& params,
              PERFMODEL_SITE) {
    perfmodel::issue(site, "LoadData/3D Pro", dst, src, params);
}

inline void SetFmatrix(uint16_t l1H, uint16_t l1W, const uint8_t padList[PAD_SIZE], const FmatrixMode& mode,
                       PERFMODEL_SITE) {
    perfmodel::issue(site, "SetFmatrix", l1H, l1W, perfmodel::Values(padList, PAD_SIZE), mode);
}
inline void Load3DSetFMatrixCal(uint16_t l1H, uint16_t l1W, const uint8_t padList[PAD_SIZE], PERFMODEL_SITE) {
    AscendC::SetFmatrix(l1H, l1W, padList, FmatrixMode::FMATRIX_LEFT, site);
}
template <typename T>
void SetLoadDataPaddingValue(const T value, PERFMODEL_SITE) {
    perfmodel::issue(site, "SetLoadDataPaddingValue", perfmodel::word_of(value));
}
inline void SetLoadDataBoundary(uint32_t boundary, PERFMODEL_SITE) {
    perfmodel::issue(site, "SetLoadDataBoundary", boundary);
}

}  // namespace AscendC
