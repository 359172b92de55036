// The parameters of the copies. Their units differ from call to call, and the handlers know them.
#pragma once

#include "perfmodel/tensor.h"

namespace perfmodel {

// A field that the 950 has widened.
template <typename Narrow, typename Wide>
using Widened = std::conditional_t<__NPU_ARCH__ == 2201, Narrow, Wide>;

}  // namespace perfmodel

namespace AscendC {

PERFMODEL_ENUM(enum class, PaddingMode, Normal, Compact)
PERFMODEL_ENUM(enum class, DataCopyMVType, UB_TO_OUT, OUT_TO_UB)

struct DataCopyParams {
    DataCopyParams() {}
    DataCopyParams(uint16_t count, uint16_t length, uint16_t srcGap, uint16_t dstGap)
        : blockCount(count), blockLen(length), srcGap(srcGap), dstGap(dstGap) {}
    PERFMODEL_FIELDS(DataCopyParams, blockCount, blockLen, srcGap, dstGap)

    uint16_t blockCount = 1, blockLen = 0;
    union {
        uint16_t srcGap = 0, srcStride;
    };
    union {
        uint16_t dstGap = 0, dstStride;
    };
};

struct DataCopyExtParams {
    using Stride = perfmodel::Widened<uint32_t, int64_t>;
    DataCopyExtParams() = default;
    DataCopyExtParams(uint16_t count, uint32_t length, Stride srcStride, Stride dstStride, uint32_t rsv)
        : blockCount(count), blockLen(length), srcStride(srcStride), dstStride(dstStride), rsv(rsv) {}
    PERFMODEL_FIELDS(DataCopyExtParams, blockCount, blockLen, srcStride, dstStride)

    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    Stride srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;
};

template <typename T>
struct DataCopyPadExtParams {
    DataCopyPadExtParams() = default;
    DataCopyPadExtParams(bool isPad, uint8_t left, uint8_t right, T value)
        : isPad(isPad), leftPadding(left), rightPadding(right), paddingValue(value) {}

    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    T paddingValue = 0;
};

// Its value is the bits of an element.
struct DataCopyPadParams : DataCopyPadExtParams<uint64_t> {
    using DataCopyPadExtParams::DataCopyPadExtParams;
    PERFMODEL_FIELDS(DataCopyPadParams, isPad, leftPadding, rightPadding, paddingValue)
};

struct LoopModeParams {
    PERFMODEL_FIELDS(LoopModeParams, loop1Size, loop2Size, loop1SrcStride, loop1DstStride, loop2SrcStride,
                     loop2DstStride)

    uint32_t loop1Size = 0, loop2Size = 0;
    uint64_t loop1SrcStride = 0, loop1DstStride = 0, loop2SrcStride = 0, loop2DstStride = 0;
};

#define PERFMODEL_TO_NZ(Name, matrices, srcMatrixStride)                                                          \
    struct Name {                                                                                                 \
        using Size = perfmodel::Widened<uint16_t, uint32_t>;                                                      \
        using Stride = perfmodel::Widened<uint16_t, uint64_t>;                                                    \
        Name() = default;                                                                                         \
        Name(uint16_t count, uint16_t n, Size d, Stride srcMatrix, Stride srcRow, uint16_t dstC0, uint16_t dstN,  \
             Size dstMatrix)                                                                                      \
            : matrices(count),                                                                                    \
              nValue(n),                                                                                          \
              dValue(d),                                                                                          \
              srcMatrixStride(srcMatrix),                                                                         \
              srcDValue(srcRow),                                                                                  \
              dstNzC0Stride(dstC0),                                                                               \
              dstNzNStride(dstN),                                                                                 \
              dstNzMatrixStride(dstMatrix) {}                                                                     \
        PERFMODEL_FIELDS(Name, matrices, nValue, dValue, srcMatrixStride, srcDValue, dstNzC0Stride, dstNzNStride, \
                         dstNzMatrixStride)                                                                       \
                                                                                                                  \
        uint16_t matrices = 0, nValue = 0;                                                                        \
        Size dValue = 0;                                                                                          \
        Stride srcMatrixStride = 0, srcDValue = 0;                                                                \
        uint16_t dstNzC0Stride = 0, dstNzNStride = 0;                                                             \
        Size dstNzMatrixStride = 0;                                                                               \
    };
PERFMODEL_TO_NZ(Nd2NzParams, ndNum, srcNdMatrixStride)
PERFMODEL_TO_NZ(Dn2NzParams, dnNum, srcDnMatrixStride)
#undef PERFMODEL_TO_NZ

struct Nz2NdParamsFull {
    Nz2NdParamsFull() = default;
    Nz2NdParamsFull(uint16_t count, uint16_t n, uint16_t d, uint16_t srcMatrix, uint16_t srcN, uint16_t dstRow,
                    uint16_t dstMatrix)
        : ndNum(count),
          nValue(n),
          dValue(d),
          srcNdMatrixStride(srcMatrix),
          srcNStride(srcN),
          dstDStride(dstRow),
          dstNdMatrixStride(dstMatrix) {}
    PERFMODEL_FIELDS(Nz2NdParamsFull, ndNum, nValue, dValue, srcNdMatrixStride, srcNStride, dstDStride,
                     dstNdMatrixStride)

    uint16_t ndNum = 1, nValue = 0, dValue = 0, srcNdMatrixStride = 1, srcNStride = 0, dstDStride = 0;
    uint16_t dstNdMatrixStride = 1;
};

struct SliceInfo {
    SliceInfo() = default;
    SliceInfo(uint32_t start, uint32_t end, uint32_t stride, uint32_t burst, uint32_t size)
        : startIndex(start), endIndex(end), stride(stride), burstLen(burst), shapeValue(size) {}
    PERFMODEL_FIELDS(SliceInfo, startIndex, endIndex, stride, burstLen, shapeValue)

    uint32_t startIndex = 0, endIndex = 0, stride = 0, burstLen = 0, shapeValue = 0;
};

struct NdDmaConfig {
    static constexpr uint16_t unsetPad = 0xFFFF;
    PERFMODEL_FIELDS(NdDmaConfig, isNearestValueMode, loopLpSize, loopRpSize, ascOptimize)

    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad, loopRpSize = unsetPad;
    bool ascOptimize = false;
};
inline constexpr NdDmaConfig kDefaultNdDmaConfig;

template <uint8_t dim>
struct NdDmaLoopInfo {
    static_assert(1 <= dim && dim <= 5, "NDDMA has 1 to 5 dimensions");
    PERFMODEL_FIELDS(NdDmaLoopInfo, loopSrcStride, loopDstStride, loopSize, loopLpSize, loopRpSize)

    uint64_t loopSrcStride[dim] = {};
    uint32_t loopDstStride[dim] = {}, loopSize[dim] = {};
    uint8_t loopLpSize[dim] = {}, loopRpSize[dim] = {};
};

template <typename T, uint8_t dim>
struct NdDmaParams {
    NdDmaLoopInfo<dim> loopInfo;
    T constantValue;
};

template <typename T>
struct InitConstValueParams {
    InitConstValueParams() = default;
    InitConstValueParams(uint16_t repeats, uint16_t blocks, uint16_t gap, T value)
        : repeatTimes(repeats), blockNum(blocks), dstGap(gap), initValue(value) {}

    uint16_t repeatTimes = 0, blockNum = 0, dstGap = 0;
    T initValue = 0;
};

}  // namespace AscendC
