"""Slots that a program lays out in L1 by itself pay for sharing a bank."""

import numpy as np
import pytest

from perfmodel.chip import load_chip
from tests.ascendc.support import run_kernel

SLOTS = """
#include "kernel_operator.h"
using namespace AscendC;
__global__ __cube__ void kernel(int apart, GM_ADDR from) {
    GlobalTensor<half> x;
    x.SetGlobalBuffer((__gm__ half*)from);
    LocalTensor<half> l0(TPosition::A2, 0, 16384);
    for (int slot = 0; slot < 2; ++slot) {
        LocalTensor<half> l1(TPosition::A1, slot * apart, 16384);
        DataCopy(l1, x, 16384);
        PipeBarrier<PIPE_ALL>();
        LoadData(l0, l1, LoadData2DParams(0, 64, 1, 0, 0, false, 0));
        PipeBarrier<PIPE_ALL>();
    }
}
"""


def test_two_slots_in_one_bank_are_read_more_slowly(tmp_path):
    chip, x = load_chip("ascend950pr"), np.zeros(16384, np.float16)
    runs = [run_kernel(tmp_path, SLOTS, x, case=apart).run for apart in (0, 2**18, 2**15)]
    alone, split, shared = (run.pipes["AIC MTE1"]["busy_us"] / run.task_us * run.cycles for run in runs)
    stall = 2 * x.nbytes / chip.paths.l1_to_l0a.rate * chip.paths.gm_to_l1.rate / chip.l1_banks.width
    assert (split - alone, shared - alone) == pytest.approx((0, stall), abs=0.5)
