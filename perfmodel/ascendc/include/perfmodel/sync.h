// Flags, barriers and mutexes. A call that holds the scalar unit asks, so that raw pointers then see the data.
#pragma once

#include "perfmodel/tensor.h"

namespace AscendC {

PERFMODEL_ENUM(enum class, HardEvent, MTE2_MTE1, MTE1_MTE2, MTE1_M, M_MTE1, MTE2_V, V_MTE2, MTE3_V, V_MTE3, M_V, V_M,
               V_V, MTE3_MTE1, MTE1_MTE3, MTE1_V, MTE2_M, M_MTE2, V_MTE1, M_FIX, FIX_M, MTE3_MTE2, MTE2_MTE3, S_V, V_S,
               S_MTE2, MTE2_S, S_MTE3, MTE3_S, MTE2_FIX, FIX_MTE2, FIX_S, M_S, FIX_MTE3, MTE1_FIX, FIX_MTE1, FIX_FIX,
               FIX_V, V_FIX, MTE1_S, S_MTE1, MAX)
PERFMODEL_ENUM(enum class, MemDsbT, ALL, DDR, UB, SEQ)
using TEventID = int8_t;
using MutexID = uint8_t;

template <HardEvent event>
void SetFlag(int32_t id, PERFMODEL_SITE) {
    perfmodel::issue(site, "SetFlag", event, id);
}
template <HardEvent event>
void WaitFlag(int32_t id, PERFMODEL_SITE) {
    using H = HardEvent;
    bool holds = event == H::V_S || event == H::MTE2_S || event == H::MTE3_S || event == H::FIX_S || event == H::M_S ||
                 event == H::MTE1_S;
    perfmodel::send(holds, site, "WaitFlag", event, id);
}

template <pipe_t source, pipe_t target>
struct TQueSync {
    void SetFlag(TEventID id, PERFMODEL_SITE) { perfmodel::issue(site, "SetFlag/pipes", source, target, id); }
    void WaitFlag(TEventID id, PERFMODEL_SITE) {
        perfmodel::send(target == PIPE_S, site, "WaitFlag/pipes", source, target, id);
    }
};

template <pipe_t pipe>
void PipeBarrier(PERFMODEL_SITE) {
    perfmodel::send(pipe == PIPE_ALL, site, "PipeBarrier", pipe);
}
template <MemDsbT memory>
void DataSyncBarrier(PERFMODEL_SITE) {
    perfmodel::ask(site, "DataSyncBarrier");
}

struct Mutex {
    template <pipe_t pipe>
    static void Lock(MutexID id, PERFMODEL_SITE) {
        perfmodel::send(pipe == PIPE_S, site, "Lock", pipe, id);
    }
    template <pipe_t pipe>
    static void Unlock(MutexID id, PERFMODEL_SITE) {
        perfmodel::issue(site, "Unlock", pipe, id);
    }
};
inline MutexID AllocMutexID(PERFMODEL_SITE) { return perfmodel::ask(site, "AllocMutexID")[0]; }
inline void ReleaseMutexID(MutexID id, PERFMODEL_SITE) { perfmodel::issue(site, "ReleaseMutexID", id); }

template <uint8_t mode, pipe_t pipe>
void CrossCoreSetFlag(uint16_t id, PERFMODEL_SITE) {
    perfmodel::issue(site, "CrossCoreSetFlag", mode, pipe, id);
}
template <uint8_t mode = 0, pipe_t pipe = PIPE_S>
void CrossCoreWaitFlag(uint16_t id, PERFMODEL_SITE) {
    perfmodel::ask(site, "CrossCoreWaitFlag", mode, pipe, id);
}

template <bool vectorsOnly = true>
void SyncAll(PERFMODEL_SITE) {
    perfmodel::ask(site, "SyncAll", vectorsOnly);
}
template <bool vectorsOnly = true>
void SyncAll(const GlobalTensor<int32_t>&, const LocalTensor<int32_t>&, int32_t usedCores = 0, PERFMODEL_SITE) {
    perfmodel::ask(site, "SyncAll/through GM", vectorsOnly, usedCores);
}

// Launches never overlap here, so each has already waited for the one before it.
template <pipe_t vectorPipe = PIPE_MTE3, pipe_t cubePipe = PIPE_FIX, bool force = false>
void SetNextTaskStart(PERFMODEL_SITE) {
    perfmodel::issue(site, "SetNextTaskStart");
}
template <bool force = false>
void WaitPreTaskEnd(PERFMODEL_SITE) {
    perfmodel::issue(site, "WaitPreTaskEnd");
}

}  // namespace AscendC

inline void pipe_barrier(pipe_t pipe, PERFMODEL_SITE) { perfmodel::send(pipe == PIPE_ALL, site, "PipeBarrier", pipe); }
inline void set_flag(pipe_t source, pipe_t target, int32_t id, PERFMODEL_SITE) {
    perfmodel::issue(site, "SetFlag/pipes", source, target, id);
}
inline void wait_flag(pipe_t source, pipe_t target, int32_t id, PERFMODEL_SITE) {
    perfmodel::send(target == PIPE_S, site, "WaitFlag/pipes", source, target, id);
}
