// TPipe, its queues and buffers, and static allocation. Python keeps their state, and each holds only its number there.
#pragma once

#include "perfmodel/sync.h"

namespace perfmodel {

inline Buffer buffer_from(AscendC::TPosition position, Reply reply, Site site) {
    return {position, static_cast<uint32_t>(reply[0]), static_cast<uint32_t>(reply[1]), site};
}

}  // namespace perfmodel

namespace AscendC {

template <TPosition source, TPosition target, int32_t depth, auto mask = 0>
class TQueBind {
public:
    static constexpr TPosition from = source, to = target;
    // Where its buffers lie.
    static constexpr TPosition home = source < TPosition::CO1 && target != TPosition::GM ? target : source;
    static constexpr int32_t most = depth;

    template <typename T>
    LocalTensor<T> AllocTensor(PERFMODEL_SITE) {
        return LocalTensor<T>(perfmodel::buffer_from(home, perfmodel::ask(site, "AllocTensor", id), site));
    }
    template <typename T>
    void AllocTensor(LocalTensor<T>& tensor, PERFMODEL_SITE) {
        tensor = AllocTensor<T>(site);
    }
    template <typename T>
    bool EnQue(const LocalTensor<T>& tensor, PERFMODEL_SITE) {
        return EnQue<source, target>(tensor, site);
    }
    template <TPosition producer, TPosition consumer, typename T>
    bool EnQue(const LocalTensor<T>& tensor, PERFMODEL_SITE) {
        perfmodel::issue(site, "EnQue", id, tensor, producer, consumer);
        return true;
    }
    template <typename T>
    LocalTensor<T> DeQue(PERFMODEL_SITE) {
        return DeQue<source, target, T>(site);
    }
    template <typename T>
    void DeQue(LocalTensor<T>& tensor, PERFMODEL_SITE) {
        tensor = DeQue<T>(site);
    }
    template <TPosition producer, TPosition consumer, typename T>
    LocalTensor<T> DeQue(PERFMODEL_SITE) {
        return LocalTensor<T>(
            perfmodel::buffer_from(home, perfmodel::ask(site, "DeQue", id, producer, consumer), site));
    }
    template <typename T>
    void FreeTensor(const LocalTensor<T>& tensor, PERFMODEL_SITE) {
        perfmodel::issue(site, "FreeTensor", id, tensor);
    }
    void FreeAllEvent(PERFMODEL_SITE) { perfmodel::issue(site, "FreeAllEvent", id); }

    int32_t GetTensorCountInQue(PERFMODEL_SITE) { return perfmodel::ask(site, "GetTensorCountInQue", id)[0]; }
    bool HasTensorInQue(PERFMODEL_SITE) { return GetTensorCountInQue(site) > 0; }
    bool VacantInQue(PERFMODEL_SITE) { return GetTensorCountInQue(site) < depth; }
    bool HasIdleBuffer(PERFMODEL_SITE) { return perfmodel::ask(site, "HasIdleBuffer", id)[0]; }

    int64_t id = 0;
};

template <TPosition position, int32_t depth, auto mask = 0>
using TQue = TQueBind<position, position, depth, mask>;

template <TPosition position = TPosition::LCM>
class TBuf {
public:
    template <typename T>
    LocalTensor<T> Get() const {
        return LocalTensor<T>(buffer);
    }
    template <typename T>
    LocalTensor<T> Get(uint32_t size) const {
        return GetWithOffset<T>(size, 0);
    }
    template <typename T>
    LocalTensor<T> GetWithOffset(uint32_t size, uint32_t offset) const {
        auto tensor = Get<uint8_t>()[offset].template ReinterpretCast<T>();
        tensor.SetSize(size);
        return tensor;
    }
    // A queue's calls, which order nothing here.
    template <typename T>
    LocalTensor<T> AllocTensor() const {
        return Get<T>();
    }
    template <typename T>
    void FreeTensor(const LocalTensor<T>&) const {}

    perfmodel::Buffer buffer;
};

}  // namespace AscendC

namespace perfmodel {

// What a TPipe and a TBufPool share. Pool 0 is the TPipe.
class Pool {
public:
    template <typename Queue>
    bool InitBuffer(Queue& queue, uint8_t count, uint32_t bytes, PERFMODEL_SITE) {
        queue.id = perfmodel::ask(site, "InitBuffer", id, Queue::from, Queue::to, Queue::most, count, bytes)[0];
        return true;
    }
    template <AscendC::TPosition position>
    bool InitBuffer(AscendC::TBuf<position>& buffer, uint32_t bytes, PERFMODEL_SITE) {
        buffer.buffer = buffer_from(position, perfmodel::ask(site, "InitBuffer/TBuf", id, position, bytes), site);
        return true;
    }
    template <typename Inner>
    bool InitBufPool(Inner& pool, uint32_t bytes, PERFMODEL_SITE) {
        return InitBufPool(pool, bytes, Pool(), site);
    }
    template <typename Inner>
    bool InitBufPool(Inner& pool, uint32_t bytes, const Pool& shared, PERFMODEL_SITE) {
        pool.id = perfmodel::ask(site, "InitBufPool", id, Inner::home, bytes, shared.id)[0];
        return true;
    }
    void Reset(PERFMODEL_SITE) { perfmodel::issue(site, "Reset", id); }

    int64_t id = 0;
};

}  // namespace perfmodel

namespace AscendC {

template <TPosition position, uint32_t slots = 4>
class TBufPool : public perfmodel::Pool {
public:
    static constexpr TPosition home = position;
    TBufPool() { id = -1; }
};

class TPipe : public perfmodel::Pool {
public:
    TPipe(PERFMODEL_SITE) : declared(site) { Init(); }
    ~TPipe() {
        if (perfmodel::current_pipe() == this) Destroy(declared);
    }

    void Init() { perfmodel::current_pipe() = this; }
    void Destroy(PERFMODEL_SITE) {
        DestroyWithoutPipeAll(site);
        PipeBarrier<PIPE_ALL>(site);
    }
    void DestroyWithoutPipeAll(PERFMODEL_SITE) {
        Reset(site);
        perfmodel::current_pipe() = nullptr;
    }

    TEventID FetchEventID(HardEvent event, PERFMODEL_SITE) { return perfmodel::ask(site, "FetchEventID", event)[0]; }
    template <HardEvent event>
    TEventID FetchEventID(PERFMODEL_SITE) {
        return FetchEventID(event, site);
    }
    template <HardEvent event>
    TEventID AllocEventID(PERFMODEL_SITE) {
        return perfmodel::ask(site, "AllocEventID", event)[0];
    }
    template <HardEvent event>
    void ReleaseEventID(TEventID id, PERFMODEL_SITE) {
        perfmodel::issue(site, "ReleaseEventID", event, id);
    }

private:
    perfmodel::Site declared;
};

inline TPipe* GetTPipePtr() { return static_cast<TPipe*>(perfmodel::current_pipe()); }

// All that the TPipe has not handed out.
template <typename T, TPosition position>
bool PopStackBuffer(LocalTensor<T>& tensor, PERFMODEL_SITE) {
    tensor = LocalTensor<T>(perfmodel::buffer_from(position, perfmodel::ask(site, "PopStackBuffer", position), site));
    return true;
}

template <Hardware memory = Hardware::UB>
class LocalMemAllocator {
public:
    uint32_t GetCurAddr() const { return next; }

    template <TPosition position, typename T>
    LocalTensor<T> Alloc(uint32_t size, PERFMODEL_SITE) {
        LocalTensor<T> tensor(position, next, size, site);
        next += tensor.GetLength();
        return tensor;
    }
    template <TPosition position, typename T, uint32_t size>
    LocalTensor<T> Alloc(PERFMODEL_SITE) {
        return Alloc<position, T>(size, site);
    }
    template <typename T>
    LocalTensor<T> Alloc(uint32_t size, PERFMODEL_SITE) {
        return Alloc<positions[static_cast<int>(memory)], T>(size, site);
    }
    template <typename T, uint32_t size>
    LocalTensor<T> Alloc(PERFMODEL_SITE) {
        return Alloc<T>(size, site);
    }

private:
    static constexpr TPosition positions[] = {TPosition::GM, TPosition::VECCALC, TPosition::A1, TPosition::A2,
                                              TPosition::B2, TPosition::CO1,     TPosition::C2, TPosition::C2PIPE2GM};
    uint32_t next = 0;
};

}  // namespace AscendC

using AscendC::GetTPipePtr;
