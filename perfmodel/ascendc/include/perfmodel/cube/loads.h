// Loads of fractals: into L0A and L0B, or from GM.
#pragma once

#include "perfmodel/tensor.h"

namespace AscendC {

struct LoadData2DParams {
    LoadData2DParams() = default;
    LoadData2DParams(uint16_t startIndex, uint8_t repeatTimes, uint16_t srcStride, uint8_t sid, uint16_t dstGap,
                     bool ifTranspose, uint8_t addrMode)
        : startIndex(startIndex),
          repeatTimes(repeatTimes),
          srcStride(srcStride),
          sid(sid),
          dstGap(dstGap),
          ifTranspose(ifTranspose),
          addrMode(addrMode) {}
    PERFMODEL_FIELDS(LoadData2DParams, startIndex, repeatTimes, srcStride, dstGap, ifTranspose, addrMode)

    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0;
    uint8_t sid = 0;
    uint16_t dstGap = 0;
    bool ifTranspose = false;
    uint8_t addrMode = 0;
};
using LoadData2dParams = LoadData2DParams;

struct LoadData2DParamsV2 {
    LoadData2DParamsV2() = default;
    LoadData2DParamsV2(uint32_t mStartPosition, uint32_t kStartPosition, uint16_t mStep, uint16_t kStep,
                       int32_t srcStride, uint16_t dstStride, bool ifTranspose, uint8_t sid)
        : mStartPosition(mStartPosition),
          kStartPosition(kStartPosition),
          mStep(mStep),
          kStep(kStep),
          srcStride(srcStride),
          dstStride(dstStride),
          ifTranspose(ifTranspose),
          sid(sid) {}
    PERFMODEL_FIELDS(LoadData2DParamsV2, mStartPosition, kStartPosition, mStep, kStep, srcStride, dstStride,
                     ifTranspose)

    uint32_t mStartPosition = 0, kStartPosition = 0;
    uint16_t mStep = 0, kStep = 0;
    int32_t srcStride = 0;
    uint16_t dstStride = 0;
    bool ifTranspose = false;
    uint8_t sid = 0;
};

struct LoadData2DMxParams {
    LoadData2DMxParams() = default;
    LoadData2DMxParams(uint16_t xStartPosition, uint16_t yStartPosition, uint8_t xStep, uint8_t yStep,
                       uint16_t srcStride, uint16_t dstStride)
        : xStartPosition(xStartPosition),
          yStartPosition(yStartPosition),
          xStep(xStep),
          yStep(yStep),
          srcStride(srcStride),
          dstStride(dstStride) {}
    PERFMODEL_FIELDS(LoadData2DMxParams, xStartPosition, yStartPosition, xStep, yStep, srcStride, dstStride)

    uint16_t xStartPosition = 0, yStartPosition = 0;
    uint8_t xStep = 0, yStep = 0;
    uint16_t srcStride = 0, dstStride = 0;
};

struct LoadData2dTransposeParams {
    LoadData2dTransposeParams() = default;
    LoadData2dTransposeParams(uint16_t startIndex, uint8_t repeatTimes, uint16_t srcStride, uint16_t dstGap,
                              uint16_t dstFracGap, uint8_t addrMode = 0)
        : startIndex(startIndex),
          repeatTimes(repeatTimes),
          srcStride(srcStride),
          dstGap(dstGap),
          dstFracGap(dstFracGap),
          addrMode(addrMode) {}
    PERFMODEL_FIELDS(LoadData2dTransposeParams, startIndex, repeatTimes, srcStride, dstGap, dstFracGap, addrMode)

    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0, dstGap = 0, dstFracGap = 0;
    uint8_t addrMode = 0;
};

struct LoadData2dTransposeParamsV2 {
    LoadData2dTransposeParamsV2() = default;
    LoadData2dTransposeParamsV2(uint16_t startIndex, uint8_t repeatTimes, uint16_t srcStride, uint16_t dstGap,
                                uint16_t dstFracGap, uint16_t srcFracGap, uint8_t addrMode = 0)
        : startIndex(startIndex),
          repeatTimes(repeatTimes),
          srcStride(srcStride),
          dstGap(dstGap),
          dstFracGap(dstFracGap),
          srcFracGap(srcFracGap),
          addrMode(addrMode) {}
    PERFMODEL_FIELDS(LoadData2dTransposeParamsV2, startIndex, repeatTimes, srcStride, dstGap, dstFracGap, srcFracGap,
                     addrMode)

    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0, dstGap = 0, dstFracGap = 0, srcFracGap = 0;
    uint8_t addrMode = 0;
};

#define PERFMODEL_LOAD(Name, overload, Source, Params)                                                 \
    template <typename T>                                                                              \
    void Name(const LocalTensor<T>& dst, const Source<T>& src, const Params& params, PERFMODEL_SITE) { \
        perfmodel::issue(site, #Name overload, dst, src, params);                                      \
    }
PERFMODEL_LOAD(LoadData, "/2D", LocalTensor, LoadData2DParams)
PERFMODEL_LOAD(LoadData, "/2D", GlobalTensor, LoadData2DParams)
PERFMODEL_LOAD(LoadData, "/2D V2", LocalTensor, LoadData2DParamsV2)
PERFMODEL_LOAD(LoadData, "/2D V2", GlobalTensor, LoadData2DParamsV2)
PERFMODEL_LOAD(LoadDataWithTranspose, "", LocalTensor, LoadData2dTransposeParams)
#if __NPU_ARCH__ == 3510  // a braced list of six fits both structs
PERFMODEL_LOAD(LoadDataWithTranspose, "/V2", LocalTensor, LoadData2dTransposeParamsV2)
#endif
#undef PERFMODEL_LOAD

template <typename T, typename U>
void LoadData(const LocalTensor<U>& dst, const LocalTensor<T>& src, const LocalTensor<fp8_e8m0_t>& scales,
              const LoadData2DParamsV2& params, const LoadData2DMxParams& scaleParams, PERFMODEL_SITE) {
    perfmodel::issue(site, "LoadData/MX", dst, src, scales, params, scaleParams);
}

}  // namespace AscendC

namespace perfmodel {

template <typename T>
AscendC::LocalTensor<T> tensor_at(AscendC::TPosition position, const void* pointer) {
    return AscendC::LocalTensor<T>(position, reinterpret_cast<uintptr_t>(pointer), 0, Site("", 0));
}

}  // namespace perfmodel

// The two halves of an MX load, as the vendor's compiler has them built in. Scales lie at 1/16 of their operand's
// address.
#define PERFMODEL_BUILT_IN(buffer, position)                                                                          \
    template <typename T>                                                                                             \
    void load_cbuf_to_##buffer##_s4(T* dst, T* src, uint32_t mStart, uint32_t kStart, uint16_t mStep, uint16_t kStep, \
                                    int32_t srcStride, uint16_t dstStride, bool transposes, PERFMODEL_SITE) {         \
        perfmodel::issue(                                                                                             \
            site, "load_cbuf_to_" #buffer "_s4", perfmodel::tensor_at<T>(position, dst),                              \
            perfmodel::tensor_at<T>(AscendC::TPosition::A1, src),                                                     \
            AscendC::LoadData2DParamsV2(mStart, kStart, mStep, kStep, srcStride, dstStride, transposes, 0));          \
    }                                                                                                                 \
    inline void load_cbuf_to_##buffer##_mx(uint64_t dst, void* src, uint16_t xStart, uint16_t yStart, uint8_t xStep,  \
                                           uint8_t yStep, uint16_t srcStride, uint16_t dstStride, PERFMODEL_SITE) {   \
        perfmodel::issue(site, "load_cbuf_to_" #buffer "_mx",                                                         \
                         perfmodel::tensor_at<uint8_t>(position, reinterpret_cast<void*>(16 * dst)),                  \
                         perfmodel::tensor_at<fp8_e8m0_t>(AscendC::TPosition::A1, src),                               \
                         AscendC::LoadData2DMxParams(xStart, yStart, xStep, yStep, srcStride, dstStride));            \
    }
PERFMODEL_BUILT_IN(ca, AscendC::TPosition::A2)
PERFMODEL_BUILT_IN(cb, AscendC::TPosition::B2)
#undef PERFMODEL_BUILT_IN
