"""What the calls of a program meet in UB's banks, worked by hand."""

import numpy as np
import pytest

from tests.ascendc.support import run_kernel

CALLS = """
#include "kernel_operator.h"
using namespace AscendC;
#if __NPU_ARCH__ == 3510
__simd_vf__ inline void Spread(__ubuf__ float* to, __ubuf__ float* of, uint32_t stride) {
    Reg::RegTensor<float> row;
    Reg::MaskReg all = Reg::CreateMask<float>();
    for (uint16_t i = 0; i < 16; ++i) {
        Reg::LoadAlign(row, of + 64 * i);
        Reg::StoreAlign<float, Reg::DataCopyMode::DATA_BLOCK_COPY>(to + 8 * i, row, stride, all);
    }
}
__simd_vf__ inline void Pick(__ubuf__ float* to, __ubuf__ float* of, __ubuf__ uint32_t* places) {
    Reg::RegTensor<float> row;
    Reg::RegTensor<uint32_t> indices;
    Reg::MaskReg all = Reg::CreateMask<float>();
    Reg::LoadAlign(indices, places);
    for (uint16_t i = 0; i < 16; ++i) {
        Reg::Gather(row, of, indices, all);
        Reg::StoreAlign(to + 64 * i, row, all);
    }
}
#endif
__global__ __vector__ void kernel(int which, GM_ADDR given) {
    const uint8_t step = which % 256;
    GlobalTensor<uint32_t> table;
    table.SetGlobalBuffer((__gm__ uint32_t*)given);
    LocalTensor<float> x(TPosition::VECCALC, 0, 16384), y(TPosition::VECCALC, 0x10000, 16384);
    LocalTensor<uint32_t> places(TPosition::VECCALC, 0x20000, 64);
    DataCopy(places, table, 64);
    Duplicate(x, 1.0f, 16384);
    PipeBarrier<PIPE_ALL>();
    uint64_t dsts[16], srcs[16];
    for (int i = 0; i < 16; ++i) {
        dsts[i] = (uint64_t)y[8 * i].GetPhyAddr();
        srcs[i] = (uint64_t)x[8 * i * step].GetPhyAddr();
    }
    switch (which / 256) {
        case 0: Add(y, x, x[4096 + 8 * step], 1024 + 8); break;
        case 1: Adds(y, x, 1.0f, 64, 4, {1, step, 8, 1}); break;
        case 2: TransDataTo5HD<half>(dsts, srcs, TransDataTo5HDParams(false, false, 1, 0, 0)); break;
        case 3: DataCopy(y, x, DataCopyParams(64, 1, step - 1, 0)); break;
        case 4: Gather(y, x, places, 0, 64); break;
        case 5: Gatherb(y.ReinterpretCast<uint32_t>(), x.ReinterpretCast<uint32_t>(), places, 8, {1, 8}); break;
#if __NPU_ARCH__ == 3510
        case 6: asc_vf_call<Spread>((__ubuf__ float*)y.GetPhyAddr(), (__ubuf__ float*)x.GetPhyAddr(), step); break;
        case 7: asc_vf_call<Pick>((__ubuf__ float*)y.GetPhyAddr(), (__ubuf__ float*)x.GetPhyAddr(),
                                  (__ubuf__ uint32_t*)places.GetPhyAddr()); break;
#endif
    }
}
"""
ADD, ADDS, TRANSPOSE, COPY, GATHER, GATHER_BLOCKS, STORE, GATHER_REGISTER = range(8)
A2, A950 = "ascend910b2", "ascend950pr"


@pytest.mark.parametrize(
    ("chip", "call", "clashing", "padded", "lost"),
    [
        (A2, ADD, 0, 8, 17),  # the last, short repeat's one block meets too
        (A2, ADDS, 16, 17, 4 * 7),
        (A950, ADDS, 8, 9, 4 * 3),
        (A2, TRANSPOSE, 8, 9, 2 * 3),  # sixteen blocks are two reads of eight
        (A950, TRANSPOSE, 16, 17, 2 * 7),
        (A2, COPY, 16, 17, 8 * 7),
        (A950, COPY, 16, 17, 8 * 7),
        (A2, GATHER, 512, 520, 0),  # its sub-banks are not published
        (A950, GATHER, 512, 520, 63),  # all 64 elements in one sub-bank, and then one in each
        (A2, GATHER_BLOCKS, 512, 544, 8 * 7),
        (A950, STORE, 144, 145, 16 * 7),
        (A950, GATHER_REGISTER, 128, 130, 16 * 63),
    ],
)
def test_padding_saves_the_cycles_of_the_conflict(tmp_path, chip, call, clashing, padded, lost):
    def busy(step, conflicts=True):
        own = {"base": chip, "vector.window": 10**6, "ub_banks.conflicts": conflicts}
        places = step * np.arange(64, dtype=np.uint32)
        run = run_kernel(tmp_path, CALLS, places, case=256 * call + step % 256, chip=own).run
        return run.pipes["AIV vector"]["busy_us"] / run.task_us * run.cycles

    free = busy(padded)
    assert (busy(clashing) - free, busy(clashing, conflicts=False) - free) == pytest.approx((lost, 0), abs=0.5)
