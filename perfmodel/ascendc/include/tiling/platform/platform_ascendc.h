// The host's questions about the chip. The chip file answers them as the program runs.
#pragma once

#include "perfmodel/language.h"

enum class NpuArch : uint32_t { DAV_2201 = 2201, DAV_3510 = 3510 };

namespace platform_ascendc {

PERFMODEL_ENUM(enum class, CoreMemType, L0_A, L0_B, L0_C, L1, L2, UB, HBM, FB, BT)
enum class SocVersion { ASCEND910, ASCEND910B, ASCEND310P, ASCEND310B, ASCEND950 };

class PlatformAscendC {
public:
    uint32_t GetCoreNumAic(PERFMODEL_SITE) const { return perfmodel::ask(site, "GetCoreNumAic")[0]; }
    uint32_t GetCoreNumAiv(PERFMODEL_SITE) const { return perfmodel::ask(site, "GetCoreNumAiv")[0]; }
    uint32_t GetCoreNum(PERFMODEL_SITE) const { return GetCoreNumAiv(site); }
    void GetCoreMemSize(CoreMemType memory, uint64_t& bytes, PERFMODEL_SITE) const {
        bytes = perfmodel::ask(site, "GetCoreMemSize", memory)[0];
    }
    uint32_t CalcTschNumBlocks(uint32_t slices, uint32_t cubes, uint32_t vectors) const {
        return cubes && vectors > cubes ? (slices + vectors / cubes - 1) / (vectors / cubes) : slices;
    }
    uint32_t GetVecRegLen() const { return 256; }
    uint32_t GetLibApiWorkSpaceSize() const { return 16 << 20; }
    NpuArch GetCurNpuArch() const { return static_cast<NpuArch>(__NPU_ARCH__); }
    SocVersion GetSocVersion() const { return __NPU_ARCH__ == 3510 ? SocVersion::ASCEND950 : SocVersion::ASCEND910B; }
};

struct PlatformAscendCManager {
    static PlatformAscendC* GetInstance(const char* = nullptr) {
        static PlatformAscendC platform;
        return &platform;
    }
};

}  // namespace platform_ascendc
