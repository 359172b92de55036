"""A whole matmul with queues, beside the built-in one at the same tiling."""

import numpy as np
import pytest

import perfmodel
from tests.ascendc.cube_script import A2, A5, integers, product
from tests.ascendc.support import run_kernel

M, N, K = 256, 512, 1024

MATMUL = """
#include "kernel_operator.h"
using namespace AscendC;
constexpr uint16_t M = 256, N = 512, K = 1024, TM = 128, TN = 256, TK = 256, STEP = 64;

__global__ __cube__ void kernel(int unitFlag, GM_ADDR left, GM_ADDR right, GM_ADDR result) {
    GlobalTensor<half> a, b, c;
    a.SetGlobalBuffer((__gm__ half*)left), b.SetGlobalBuffer((__gm__ half*)right);
    c.SetGlobalBuffer((__gm__ half*)result);
    TPipe pipe;
    TQue<TPosition::A1, 2> a1;
    TQue<TPosition::B1, 2> b1;
    TQue<TPosition::A2, 2> a2;
    TQue<TPosition::B2, 2> b2;
    TQue<TPosition::CO1, 1> sums;
    pipe.InitBuffer(a1, 2, TM * TK * 2);
    pipe.InitBuffer(b1, 2, TK * TN * 2);
    pipe.InitBuffer(a2, 2, TM * STEP * 2);
    pipe.InitBuffer(b2, 2, STEP * TN * 2);
    if (!unitFlag) pipe.InitBuffer(sums, 1, TM * TN * 4);
    for (int tile = GetBlockIdx(); tile < M / TM * (N / TN); tile += GetBlockNum()) {
        int row = tile / (N / TN) * TM, column = tile % (N / TN) * TN;
        auto sum = unitFlag ? LocalTensor<float>(TPosition::CO1, 0, TM * TN) : sums.AllocTensor<float>();
        for (int strip = 0; strip < K; strip += TK) {
            auto rows = a1.AllocTensor<half>(), columns = b1.AllocTensor<half>();
            DataCopy(rows, a[row * K + strip], Nd2NzParams(1, TM, TK, 0, K, TM, 1, 0));
            DataCopy(columns, b[strip * N + column], Nd2NzParams(1, TK, TN, 0, N, TK, 1, 0));
            a1.EnQue(rows), b1.EnQue(columns);
            rows = a1.DeQue<half>(), columns = b1.DeQue<half>();
            for (uint16_t k = 0; k < TK; k += STEP) {
                auto x = a2.AllocTensor<half>(), y = b2.AllocTensor<half>();
#if __NPU_ARCH__ == 3510
                LoadData(x, rows, {0, k / 16u, TM / 16, STEP / 16, TM / 16, TM / 16, false, 0});
                LoadData(y, columns, {k / 16u, 0, STEP / 16, TN / 16, TK / 16, TN / 16, true, 0});
#else
                uint8_t pads[4] = {};
                LoadData(x, rows, {pads, 1, TM, TK, STEP, TM, k, 0, 1, 1, 1, 1, 1, 1, false, false, 0});
                LoadData(y, columns, {pads, 1, TK, TN, TN, STEP, 0, k, 1, 1, 1, 1, 1, 1, true, false, 0});
#endif
                a2.EnQue(x), b2.EnQue(y);
                x = a2.DeQue<half>(), y = b2.DeQue<half>();
                uint8_t mode = !unitFlag ? 0 : strip + k + STEP < K ? 2 : 3;
                Mmad(sum, x, y, {TM, TN, STEP, mode, false, strip + k == 0});
                a2.FreeTensor(x), b2.FreeTensor(y);
            }
            a1.FreeTensor(rows), b1.FreeTensor(columns);
        }
        if (!unitFlag) sums.EnQue(sum), sum = sums.DeQue<float>();
        Fixpipe(c[row * N + column], sum, {TN, TM, TM, N, false, F322F16, 0, 1, 0, 0, uint8_t(3 * unitFlag)});
        if (!unitFlag) sums.FreeTensor(sum);
    }
}
"""


@pytest.mark.parametrize("unit_flag", [False, True])
@pytest.mark.parametrize("chip", [A5, A2])
def test_it_moves_the_same_bytes_in_the_same_time(tmp_path, chip, unit_flag):
    a, b, c = integers(np.float16, M, K), integers(np.float16, K, N), np.zeros((M, N), np.float16)
    (*_, c), run = run_kernel(tmp_path, MATMUL, a, b, c, case=int(unit_flag), blocks=2, chip=chip)
    tiling = {"l1_tile": [128, 256, 256], "l0_k": 64, "loop": "plain", "unit_flag": unit_flag, "l2_hint": False}
    tiling |= {"schedule": {"order": "row"}}
    params = {"m": M, "n": N, "k": K, "cores": 2, "separate_signals": True, "stages": {"l0c": 1}, **tiling}
    (built_in,) = perfmodel.run({"kernel": "matmul", "chip": chip, "params": params}, data="none").runs
    assert np.array_equal(c, product(a, b).astype(np.float16))
    assert (run.traffic, run.macs, run.instructions, run.warnings) == (
        built_in.traffic,
        M * N * K,
        built_in.instructions,
        [],
    )
    assert run.task_us == pytest.approx(built_in.task_us, rel=0.02)
