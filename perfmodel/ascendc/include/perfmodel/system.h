// What a kernel can ask of its core, and the scalar unit's own functions.
#pragma once

#include "perfmodel/tensor.h"

namespace AscendC {

constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
constexpr int32_t g_coreType = perfmodel::cube_image ? AIC : AIV;

inline int64_t GetBlockIdx() { return perfmodel::core.index; }
inline int64_t GetBlockNum() { return block_num; }
inline int64_t GetSubBlockIdx() { return perfmodel::core.sub_index; }
inline int64_t GetSubBlockNum() { return perfmodel::core.ratio; }
inline int64_t GetTaskRatio() { return perfmodel::core.ratio; }
inline int64_t GetTaskRation() { return perfmodel::core.ratio; }
inline void GetArchVersion(uint32_t& version) { version = __NPU_ARCH__ / 10; }
inline void InitSocState(PERFMODEL_SITE) { perfmodel::issue(site, "InitSocState"); }
inline int64_t GetSystemCycle(PERFMODEL_SITE) { return perfmodel::issue(site, "GetSystemCycle"), 0; }

constexpr uint32_t GetVecLen() { return ONE_REPEAT_BYTE_SIZE; }
constexpr int16_t GetDataBlockSizeInBytes() { return ONE_BLK_SIZE; }
constexpr uint32_t VECTOR_REG_WIDTH = ONE_REPEAT_BYTE_SIZE, ONE_BLOCK_SIZE = ONE_BLK_SIZE;
// The numbers by which a tiling names a type.
constexpr uint32_t DT_FLOAT = 0, DT_FLOAT16 = 1, DT_INT8 = 2, DT_INT32 = 3, DT_BF16 = 27;
// A constant of the architecture, which a chip file cannot change.
constexpr uint32_t TOTAL_UB_SIZE = (__NPU_ARCH__ == 3510 ? 248 : 192) * 1024;
constexpr uint32_t GetUBSizeInBytes() { return TOTAL_UB_SIZE; }
inline uint32_t GetRuntimeUBSize(PERFMODEL_SITE) { return perfmodel::ask(site, "GetCoreMemSize", "UB")[0]; }

// No library call here uses the toolkit's part of a workspace, but programs allocate it.
inline uint8_t* GetUserWorkspace(uint8_t* workspace) { return workspace; }
inline void SetSysWorkspace(uint8_t*) {}
// Nor do the flags between cores need memory.
inline void SetSyncBaseAddr(uint64_t) {}

PERFMODEL_ENUM(enum class, CacheLine, SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE)
PERFMODEL_ENUM(enum class, DcciDst, CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC)

template <typename T, CacheLine extent, DcciDst target = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor, PERFMODEL_SITE) {
    perfmodel::issue(site, "DataCacheCleanAndInvalid", tensor, extent);
}
template <typename T>
T ReadGmByPassDCache(T* address, PERFMODEL_SITE) {
    return perfmodel::ask(site, "ReadGmByPassDCache", address).template as<T>();
}
template <typename T>
void WriteGmByPassDCache(T* address, perfmodel::Same<T> value, PERFMODEL_SITE) {
    perfmodel::issue(site, "WriteGmByPassDCache", address, perfmodel::word_of(value));
}
// The instruction cache is not modelled, so nothing is there to gain.
inline void ICachePreLoad(int64_t) {}
// A line of the data cache is timed when it is first read.
template <typename Tensor, typename Offset>
void DataCachePreload(const Tensor&, Offset) {}
template <int count = 1>
void Nop(PERFMODEL_SITE) {
    perfmodel::issue(site, "Nop", count);
}

constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b ? (a + b - 1) / b : 0; }
constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }

template <int bit>
int64_t GetBitCount(uint64_t value) {
    return __builtin_popcountll(bit ? value : ~value);
}
template <int bit>
int64_t GetSFFValue(uint64_t value) {
    return __builtin_ffsll(bit ? value : ~value) - 1;
}
inline int64_t CountLeadingZero(uint64_t value) { return value ? __builtin_clzll(value) : 64; }
inline int64_t CountBitsCntSameAsSignBit(int64_t value) {
    return value == 0 || value == -1 ? -1 : __builtin_clrsbll(value);
}

template <typename From, typename To, RoundMode mode>
To Cast(From value, PERFMODEL_SITE) {
    return perfmodel::ask(site, "Cast/scalar", perfmodel::type<From>, perfmodel::type<To>, mode,
                          perfmodel::word_of(value))
        .template as<To>();
}
template <typename From, typename To, RoundMode mode>
To ScalarCast(From value, PERFMODEL_SITE) {
    return AscendC::Cast<From, To, mode>(value, site);
}
inline bfloat16_t Cast(float value) { return value; }
inline float Cast(bfloat16_t value) { return value; }
inline bfloat16_t ToBfloat16(float value) { return value; }
inline float ToFloat(bfloat16_t value) { return value; }

}  // namespace AscendC

using AscendC::g_coreType;

#define ASCEND_IS_AIC constexpr(::AscendC::g_coreType == ::AscendC::AIC)
#define ASCEND_IS_AIV constexpr(::AscendC::g_coreType == ::AscendC::AIV)
#define ASCEND_IS_NOT_AIC ASCEND_IS_AIV
#define ASCEND_IS_NOT_AIV ASCEND_IS_AIC

inline void icache_preload(int64_t) {}
inline int64_t get_block_idx() { return block_idx; }
inline int64_t get_block_num() { return block_num; }
inline int64_t get_subblockid() { return perfmodel::core.sub_index; }
inline int64_t get_subblockdim() { return perfmodel::core.ratio; }

// The tiling is read through a raw pointer, as on the chip.
#define REGISTER_TILING_DEFAULT(Tiling) using PerfmodelTiling = Tiling
#define GET_TILING_DATA_WITH_STRUCT(Tiling, name, address) const Tiling name = *reinterpret_cast<const Tiling*>(address)
#define GET_TILING_DATA(name, address) GET_TILING_DATA_WITH_STRUCT(PerfmodelTiling, name, address)
