"""A kernel that runs one of a table of vector functions between two buffers of UB."""

import numpy as np

from tests.ascendc.support import run_kernel

SIZE = 2048
UNTOUCHED = 0x5A

_TEXT = """
#include "kernel_operator.h"
using namespace AscendC;
using namespace AscendC::Reg;
constexpr auto UPDATE = PostLiteral::POST_MODE_UPDATE;
constexpr auto MERGE = MaskMergeMode::MERGING, ZERO = MaskMergeMode::ZEROING;

// x and y are the two buffers. a and b start as x's first two registers, and c is stored as y's first.
#define WITH(T) \\
    auto* x = (__ubuf__ T*)in; auto* y = (__ubuf__ T*)out; constexpr int N = 256 / sizeof(T); \\
    RegTensor<T> a, b, c, d; MaskReg all = CreateMask<T>(), m, n;
#define ON(T, ...) \\
    WITH(T) LoadAlign(a, x); LoadAlign(b, x + N); uint32_t ten = 10; MaskReg first10 = UpdateMask<T>(ten); \\
    __VA_ARGS__; StoreAlign(y, c, all);
#define AS(T, reg) (RegTensor<T>&)reg
FUNCTIONS

__global__ __vector__ void kernel(int which, GM_ADDR x, GM_ADDR y) {
    GlobalTensor<uint8_t> from, to;
    from.SetGlobalBuffer(x + GetBlockIdx() * SIZE);
    to.SetGlobalBuffer(y + GetBlockIdx() * SIZE);
    TPipe pipe;
    TBuf<> inBuffer, outBuffer;
    pipe.InitBuffer(inBuffer, SIZE);
    pipe.InitBuffer(outBuffer, SIZE);
    auto source = inBuffer.Get<uint8_t>(), result = outBuffer.Get<uint8_t>();
    auto *in = (__ubuf__ uint8_t*)source.GetPhyAddr(), *out = (__ubuf__ uint8_t*)result.GetPhyAddr();
    DataCopy(source, from, SIZE);
    DataCopy(result, to, SIZE);
    SetFlag<HardEvent::MTE2_V>(EVENT_ID0);
    WaitFlag<HardEvent::MTE2_V>(EVENT_ID0);
    switch (which + GetBlockIdx()) {
CALLS
    }
    SetFlag<HardEvent::V_MTE3>(EVENT_ID0);
    WaitFlag<HardEvent::V_MTE3>(EVENT_ID0);
    DataCopy(to, result, SIZE);
}
"""


class Functions:
    """Each is a body, or a body and the kernel's own code, in which CALL stands for the call."""

    def __init__(self, **bodies):
        self.names = list(bodies)
        pairs = {name: (body, "CALL;") if isinstance(body, str) else body for name, body in bodies.items()}
        functions = (
            f"__simd_vf__ void vf_{name}(__ubuf__ uint8_t* in, __ubuf__ uint8_t* out) {{ {body} }}"
            for name, (body, _) in pairs.items()
        )
        calls = (
            f"case {number}: {{ {around.replace('CALL', f'asc_vf_call<vf_{name}>(in, out)')} }} break;"
            for number, (name, (_, around)) in enumerate(pairs.items())
        )
        text = _TEXT.replace("FUNCTIONS", "\n".join(functions)).replace("CALLS", "\n".join(calls))
        self.text = text.replace("SIZE", str(SIZE))

    def run(self, folder, inputs, **options):
        """A block for each of some neighbouring functions. Each of its arrays starts a register of its input.

        Returns the bytes of each one's output, and the run.
        """
        held = (b"".join(each.tobytes() + bytes(-each.nbytes % 256) for each in own) for own in inputs.values())
        x = np.array([np.frombuffer(each.ljust(SIZE, b"\0"), np.uint8) for each in held])
        first = self.names.index(next(iter(inputs)))
        (_, y), run = run_kernel(folder, self.text, x, np.full_like(x, UNTOUCHED), case=first, blocks=len(x), **options)
        return dict(zip(inputs, y, strict=True)), run


def assert_holds(output, *expected):
    """The output starts with these arrays, bit for bit, and the rest is untouched."""
    held = b"".join(each.tobytes() for each in expected)
    np.testing.assert_array_equal(output, np.frombuffer(held.ljust(SIZE, bytes([UNTOUCHED])), np.uint8))


def untouched(count, type_):
    return np.full(count * np.dtype(type_).itemsize, UNTOUCHED, np.uint8).view(type_)
