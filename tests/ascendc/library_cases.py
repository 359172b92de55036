"""One program that holds many calls of the library, each on three inputs and three outputs in UB."""

import numpy as np

from tests.ascendc.support import run_kernel

SLOT = 8192
UNTOUCHED = 0x55

_TEXT = """
#include "kernel_operator.h"
#include "tiling/tiling_api.h"
using namespace AscendC;

template <typename T>
struct Slots {
    LocalTensor<T> a, b, c, x, y, z;
    Slots(LocalTensor<uint8_t> all) {
        LocalTensor<T>* each[] = {&a, &b, &c, &x, &y, &z};
        for (int i = 0; i < 6; ++i) *each[i] = all[8192 * i].ReinterpretCast<T>(), each[i]->SetBufferLen(8192);
    }
};
template <typename T>
LocalTensor<T> First(LocalTensor<T> tensor, uint32_t size) { return tensor.SetSize(size), tensor; }

__global__ __vector__ void kernel(int which, GM_ADDR data) {
    TPipe pipe;
    TBuf<TPosition::VECCALC> room, spare;
    GlobalTensor<uint8_t> gm;
    gm.SetGlobalBuffer(data);
    pipe.InitBuffer(room, 6 * 8192), pipe.InitBuffer(spare, 8192);
    auto all = room.Get<uint8_t>(), tmp = spare.Get<uint8_t>();
    Slots<float> f(all);
    Slots<half> h(all);
    Slots<bfloat16_t> bf(all);
    Slots<int32_t> i(all);
    Slots<uint32_t> u(all);
    Slots<int8_t> s8(all);
    Slots<uint8_t> u8(all);
    Slots<bool> truth(all);
    DataCopy(all, gm, 6 * 8192);
    PipeBarrier<PIPE_ALL>();
    switch (which) { CASES }
    PipeBarrier<PIPE_ALL>();
    DataCopy(gm, all, 6 * 8192);
}
"""


class Calls:
    """`cases` gives each name its C++ statements."""

    def __init__(self, **cases):
        self.names = list(cases)
        listed = "".join(f"\ncase {number}: {{ {code}; }} break;" for number, code in enumerate(cases.values()))
        self.text = _TEXT.replace("CASES", listed)

    def run(self, folder, name, *inputs, chip="ascend950pr"):
        data = np.full((6, SLOT), UNTOUCHED, np.uint8)
        for slot, array in zip(data, inputs, strict=False):
            slot[: array.nbytes] = np.frombuffer(array.tobytes(), np.uint8)
        (after,), run = run_kernel(folder, self.text, data, case=self.names.index(name), chip=chip)
        return Outcome(after, run)


class Outcome:
    def __init__(self, slots, run):
        self.slots, self.run, self.warnings = dict(zip("abcxyz", slots, strict=True)), run, "\n".join(run.warnings)

    def __call__(self, slot, shape, dtype=np.float32):
        return self.slots[slot].view(dtype)[: np.prod(shape)].reshape(shape)


def uniform(shape, low=-2, high=2, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).uniform(low, high, shape).astype(dtype)
