// DataCopy and its kin, and the atomics. The memories of the two operands choose the core and the pipe.
#pragma once

#include "perfmodel/copy_params.h"

namespace AscendC {

#define PERFMODEL_COPY(Dst, Src)                                                                        \
    template <typename T>                                                                               \
    void DataCopy(const Dst<T>& dst, const Src<T>& src, uint32_t count, PERFMODEL_SITE) {               \
        perfmodel::issue(site, "DataCopy", dst, src, count);                                            \
    }                                                                                                   \
    template <typename T>                                                                               \
    void DataCopy(const Dst<T>& dst, const Src<T>& src, const DataCopyParams& params, PERFMODEL_SITE) { \
        perfmodel::issue(site, "DataCopy/blocks", dst, src, params);                                    \
    }
PERFMODEL_COPY(LocalTensor, GlobalTensor)
PERFMODEL_COPY(GlobalTensor, LocalTensor)
PERFMODEL_COPY(LocalTensor, LocalTensor)
#undef PERFMODEL_COPY

template <typename T, typename U, std::enable_if_t<!std::is_same_v<T, U>, int> = 0>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const DataCopyParams& params, PERFMODEL_SITE) {
    perfmodel::issue(site, "DataCopy/blocks", dst, src, params);
}

template <typename T, uint8_t subBlockId = 0>
void DataCopyL1ToUB(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, PERFMODEL_SITE) {
    perfmodel::issue(site, "DataCopyL1ToUB", dst, src, count, subBlockId);
}
template <typename T, uint8_t subBlockId = 0>
void DataCopyL1ToUB(const LocalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params,
                    PERFMODEL_SITE) {
    perfmodel::issue(site, "DataCopyL1ToUB/blocks", dst, src, params, subBlockId);
}

template <typename T, bool isSetMask = true>
void Copy(const LocalTensor<T>& dst, const LocalTensor<T>& src, uint32_t count, PERFMODEL_SITE) {
    perfmodel::issue(site, "Copy/count", dst, src, count);
}

template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyExtParams& params,
                 const DataCopyPadExtParams<T>& pad, PERFMODEL_SITE) {
    DataCopyPadParams bits(pad.isPad, pad.leftPadding, pad.rightPadding, perfmodel::word_of(pad.paddingValue));
    perfmodel::issue(site, "DataCopyPad/in", dst, src, params, mode, bits);
}
template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const DataCopyParams& params,
                 const DataCopyPadParams& pad, PERFMODEL_SITE) {
    DataCopyExtParams wide(params.blockCount, params.blockLen, params.srcGap, params.dstGap, 0);
    perfmodel::issue(site, "DataCopyPad/in", dst, src, wide, mode, pad);
}
template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyExtParams& params,
                 PERFMODEL_SITE) {
    perfmodel::issue(site, "DataCopyPad/out", dst, src, params, mode);
}
template <typename T, PaddingMode mode = PaddingMode::Normal>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyParams& params, PERFMODEL_SITE) {
    DataCopyExtParams wide(params.blockCount, params.blockLen, params.srcGap, params.dstGap, 0);
    perfmodel::issue(site, "DataCopyPad/out", dst, src, wide, mode);
}
template <typename T>
void DataCopyPad(const LocalTensor<T>&, const LocalTensor<T>&, const DataCopyExtParams&, const Nd2NzParams&,
                 PERFMODEL_SITE) {
    perfmodel::not_modelled(site, "DataCopyPad from UB to L1, which goes through the Matmul library's workspace,");
}

template <typename T, TPosition position = TPosition::MAX>
void SetPadValue(T value, PERFMODEL_SITE) {
    perfmodel::issue(site, "SetPadValue", perfmodel::word_of(value));
}
inline void SetLoopModePara(const LoopModeParams& params, DataCopyMVType way, PERFMODEL_SITE) {
    perfmodel::issue(site, "SetLoopModePara", way, params);
}
inline void ResetLoopModePara(DataCopyMVType way, PERFMODEL_SITE) { perfmodel::issue(site, "ResetLoopModePara", way); }

template <typename T, bool enableSmallC0 = false>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& params, PERFMODEL_SITE) {
    perfmodel::issue(site, "DataCopy/ND2NZ", dst, src, params, enableSmallC0);
}
template <typename T>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Nd2NzParams& params, PERFMODEL_SITE) {
    perfmodel::issue(site, "DataCopy/ND2NZ", dst, src, params, false);
}
// The type of its parameters is deduced, so that a bare list of eight numbers means ND2NZ.
template <typename T, bool enableSmallC0 = false, typename Params,
          std::enable_if_t<std::is_same_v<Params, Dn2NzParams>, int> = 0>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Params& params, PERFMODEL_SITE) {
    perfmodel::issue(site, "DataCopy/DN2NZ", dst, src, params, enableSmallC0);
}
template <typename T>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const Nz2NdParamsFull& params, PERFMODEL_SITE) {
    perfmodel::issue(site, "DataCopy/NZ2ND", dst, src, params);
}

#define PERFMODEL_SLICES(Dst, Src)                                                                                \
    template <typename T>                                                                                         \
    void DataCopy(const Dst<T>& dst, const Src<T>& src, const SliceInfo dstSlices[], const SliceInfo srcSlices[], \
                  uint32_t dims = 1, PERFMODEL_SITE) {                                                            \
        perfmodel::issue(site, "DataCopy/slices", dst, src, perfmodel::Values(dstSlices, dims),                   \
                         perfmodel::Values(srcSlices, dims));                                                     \
    }
PERFMODEL_SLICES(LocalTensor, GlobalTensor)
PERFMODEL_SLICES(GlobalTensor, LocalTensor)
#undef PERFMODEL_SLICES

template <typename T, uint8_t dim, const NdDmaConfig& config = kDefaultNdDmaConfig>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const NdDmaParams<T, dim>& params,
              PERFMODEL_SITE) {
    perfmodel::issue(site, "DataCopy/NDDMA", dst, src, params.loopInfo, config,
                     perfmodel::word_of(params.constantValue));
}
inline void NdDmaDci(PERFMODEL_SITE) { perfmodel::issue(site, "NdDmaDci"); }

#define PERFMODEL_FILL(Name)                                                                             \
    template <typename T, typename U = T>                                                                \
    void Name(const LocalTensor<T>& dst, const InitConstValueParams<U>& params, PERFMODEL_SITE) {        \
        static_assert(std::is_same_v<T, U>, "the value must have the tensor's type");                    \
        perfmodel::issue(site, #Name "/blocks", dst, params.repeatTimes, params.blockNum, params.dstGap, \
                         perfmodel::word_of(params.initValue));                                          \
    }
PERFMODEL_FILL(Fill)
PERFMODEL_FILL(InitConstValue)
#undef PERFMODEL_FILL

#define PERFMODEL_SET_ATOMIC(Name)                         \
    template <typename T>                                  \
    void Name(PERFMODEL_SITE) {                            \
        perfmodel::issue(site, #Name, perfmodel::type<T>); \
    }
PERFMODEL_SET_ATOMIC(SetAtomicAdd)
PERFMODEL_SET_ATOMIC(SetAtomicMax)
PERFMODEL_SET_ATOMIC(SetAtomicMin)
PERFMODEL_SET_ATOMIC(SetAtomicType)
#undef PERFMODEL_SET_ATOMIC
inline void SetAtomicNone(PERFMODEL_SITE) { perfmodel::issue(site, "SetAtomicNone"); }
inline void DisableDmaAtomic(PERFMODEL_SITE) { perfmodel::issue(site, "DisableDmaAtomic"); }

#define PERFMODEL_ATOMIC(Name)                                                                   \
    template <typename T>                                                                        \
    T Name(T* address, perfmodel::Same<T> value, PERFMODEL_SITE) {                               \
        return perfmodel::ask(site, #Name, address, perfmodel::word_of(value)).template as<T>(); \
    }
PERFMODEL_ATOMIC(AtomicAdd)
PERFMODEL_ATOMIC(AtomicMax)
PERFMODEL_ATOMIC(AtomicMin)
PERFMODEL_ATOMIC(AtomicExch)
#undef PERFMODEL_ATOMIC
template <typename T>
T AtomicCas(T* address, perfmodel::Same<T> expected, perfmodel::Same<T> value, PERFMODEL_SITE) {
    return perfmodel::ask(site, "AtomicCas", address, perfmodel::word_of(value), perfmodel::word_of(expected))
        .template as<T>();
}

}  // namespace AscendC
