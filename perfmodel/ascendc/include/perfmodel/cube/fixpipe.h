// Stores out of L0C.
#pragma once

#include "perfmodel/tensor.h"

PERFMODEL_ENUM(enum, QuantMode_t, NoQuant, F322F16, F322BF16, DEQF16, VDEQF16, QF322B8_PRE, VQF322B8_PRE, REQ8, VREQ8,
               QF322FP8_PRE, VQF322FP8_PRE, QF322HIF8_PRE, VQF322HIF8_PRE, QF322HIF8_PRE_HYBRID, VQF322HIF8_PRE_HYBRID,
               QS322BF16_PRE, VQS322BF16_PRE, QF322F16_PRE, VQF322F16_PRE, QF322BF16_PRE, VQF322BF16_PRE, QF322F32_PRE,
               VQF322F32_PRE)

namespace AscendC {

using ::QuantMode_t;
PERFMODEL_ENUM(enum class, CO2Layout, NZ, ROW_MAJOR, COLUMN_MAJOR)

struct FixpipeConfig {
    CO2Layout format;
    bool isToUB = false;
};
inline constexpr FixpipeConfig CFG_NZ{CO2Layout::NZ}, CFG_ROW_MAJOR{CO2Layout::ROW_MAJOR},
    CFG_COLUMN_MAJOR{CO2Layout::COLUMN_MAJOR};

struct FixpipeParamsV220 {
    FixpipeParamsV220() = default;
    FixpipeParamsV220(uint16_t nSize, uint16_t mSize, uint16_t srcStride, uint32_t dstStride, bool reluEn,
                      QuantMode_t quantPre = NoQuant, uint64_t deqScalar = 0, uint16_t ndNum = 1,
                      uint16_t srcNdStride = 0, uint16_t dstNdStride = 0, uint8_t unitFlag = 0)
        : nSize(nSize),
          mSize(mSize),
          srcStride(srcStride),
          dstStride(dstStride),
          quantPre(quantPre),
          deqScalar(deqScalar),
          ndNum(ndNum),
          srcNdStride(srcNdStride),
          dstNdStride(dstNdStride),
          reluEn(reluEn),
          unitFlag(unitFlag) {}
    PERFMODEL_FIELDS(FixpipeParamsV220, nSize, mSize, srcStride, dstStride, quantPre, deqScalar, ndNum, srcNdStride,
                     dstNdStride, reluEn, unitFlag, isChannelSplit)

    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0;
    bool reluEn = false;
    uint8_t unitFlag = 0;
    union {  // the manual spells it both ways
        bool isChannelSplit = false;
        bool channelSplit;
    };
};

struct Nz2NdParams {
    PERFMODEL_FIELDS(Nz2NdParams, ndNum, srcNdStride, dstNdStride)
    uint16_t ndNum = 1, srcNdStride = 0;
    uint32_t dstNdStride = 0;
};

struct Nz2DnParams {
    PERFMODEL_FIELDS(Nz2DnParams, dnNum, srcNzMatrixStride, dstDnMatrixStride, srcNzC0Stride)
    uint16_t dnNum = 1, srcNzMatrixStride = 0;
    uint32_t dstDnMatrixStride = 0;
    uint16_t srcNzC0Stride = 0;
};

template <CO2Layout format>
struct TransformParams {
    using PARAMS = std::conditional_t<format == CO2Layout::NZ, uint8_t,
                                      std::conditional_t<format == CO2Layout::ROW_MAJOR, Nz2NdParams, Nz2DnParams>>;
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsArch3510 {
    FixpipeParamsArch3510() = default;
    FixpipeParamsArch3510(uint16_t nSize, uint16_t mSize, uint16_t srcStride, uint32_t dstStride)
        : nSize(nSize), mSize(mSize), srcStride(srcStride), dstStride(dstStride) {}
    PERFMODEL_FIELDS(FixpipeParamsArch3510, nSize, mSize, srcStride, dstStride, quantPre, deqScalar, reluEn, unitFlag,
                     params, dualDstCtl, subBlockId, isChannelSplit)

    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    bool reluEn = false;
    uint8_t unitFlag = 0;
    typename TransformParams<format>::PARAMS params{};
    union {  // likewise
        uint8_t dualDstCtl = 0;
        uint8_t dualDstCtrl;
    };
    bool subBlockId = false, isChannelSplit = false;
};
template <CO2Layout format = CO2Layout::ROW_MAJOR>
using FixpipeParamsC310 = FixpipeParamsArch3510<format>;

struct DataCopyCO12DstParams {
    DataCopyCO12DstParams() = default;
    DataCopyCO12DstParams(uint16_t nSize, uint16_t mSize, uint32_t dstStride, uint16_t srcStride, QuantMode_t quantPre,
                          uint8_t reluPre, bool channelSplit, bool nz2ndEn)
        : nSize(nSize),
          mSize(mSize),
          dstStride(dstStride),
          srcStride(srcStride),
          quantPre(quantPre),
          reluPre(reluPre),
          channelSplit(channelSplit),
          nz2ndEn(nz2ndEn) {}
    PERFMODEL_FIELDS(DataCopyCO12DstParams, nSize, mSize, dstStride, srcStride, unitFlag, clipReluPre, eltWiseOp,
                     quantPre, reluPre, channelSplit, nz2ndEn)

    uint8_t sid = 0;
    uint16_t nSize = 0, mSize = 0;
    uint32_t dstStride = 0;
    uint16_t srcStride = 0;
    uint8_t unitFlag = 0, clipReluPre = 0, eltWiseOp = 0;
    QuantMode_t quantPre = NoQuant;
    uint8_t reluPre = 0;
    bool channelSplit = false, nz2ndEn = false;
};

#define PERFMODEL_FIXPIPE(Target, overload, Params)                                                                    \
    template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>                                     \
    void Fixpipe(const Target<T>& dst, const LocalTensor<U>& src, const Params& params, PERFMODEL_SITE) {              \
        perfmodel::issue(site, "Fixpipe/" overload, dst, src, nullptr, params, config.format, config.isToUB);          \
    }                                                                                                                  \
    template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR, typename S = uint64_t>              \
    void Fixpipe(const Target<T>& dst, const LocalTensor<U>& src, const LocalTensor<S>& factors, const Params& params, \
                 PERFMODEL_SITE) {                                                                                     \
        static_assert(std::is_same_v<S, uint64_t>, "the factors of a Fixpipe are uint64_t");                           \
        perfmodel::issue(site, "Fixpipe/" overload, dst, src, factors, params, config.format, config.isToUB);          \
    }
#define PERFMODEL_STORES(Target)                                                                        \
    PERFMODEL_FIXPIPE(Target, "V220", FixpipeParamsV220)                                                \
    PERFMODEL_FIXPIPE(Target, "3510", FixpipeParamsArch3510<config.format>)                             \
    template <typename T, typename U>                                                                   \
    void DataCopy(const Target<T>& dst, const LocalTensor<U>& src, const DataCopyCO12DstParams& params, \
                  PERFMODEL_SITE) {                                                                     \
        perfmodel::issue(site, "DataCopy/L0C", dst, src, params);                                       \
    }
PERFMODEL_STORES(GlobalTensor)
PERFMODEL_STORES(LocalTensor)
#undef PERFMODEL_STORES
#undef PERFMODEL_FIXPIPE

inline void SetFixpipeNz2ndFlag(uint16_t ndNum, uint16_t srcNdStride, uint32_t dstNdStride, PERFMODEL_SITE) {
    perfmodel::issue(site, "SetFixpipeNz2ndFlag", ndNum, srcNdStride, dstNdStride);
}
inline void SetFixpipePreQuantFlag(uint64_t factor, PERFMODEL_SITE) {
    perfmodel::issue(site, "SetFixpipePreQuantFlag", factor);
}
template <typename T, bool setRelu = false>
void SetFixPipeConfig(const LocalTensor<T>& factors, bool isUnitFlag = false, PERFMODEL_SITE) {
    if (setRelu) perfmodel::not_modelled(site, "SetFixPipeConfig with setRelu");
    perfmodel::issue(site, "SetFixPipeConfig", factors, isUnitFlag);
}
// No mode of these chips reads the first tensor.
template <typename T>
void SetFixPipeConfig(const LocalTensor<T>&, const LocalTensor<T>& factors, bool isUnitFlag = false, PERFMODEL_SITE) {
    AscendC::SetFixPipeConfig(factors, isUnitFlag, site);
}

}  // namespace AscendC
