"""Queues, flags and scalar accesses, as Ascend C source makes them."""

import numpy as np
import pytest

from perfmodel import KernelFault
from tests.ascendc.support import line_of, run_kernel

CHIPS = ["ascend950pr", "ascend910b1"]
X = np.arange(256, dtype=np.float32)

VECTOR = """
#include "kernel_operator.h"
using namespace AscendC;

__global__ __vector__ void kernel(int which, GM_ADDR from, GM_ADDR to) {
    GlobalTensor<float> x, y;
    x.SetGlobalBuffer((__gm__ float*)from);
    y.SetGlobalBuffer((__gm__ float*)to);
    LocalTensor<float> ub(TPosition::VECCALC, 4096, 64);
    TPipe pipe;
    if (which == 0) {  // a loop whose length is in the data, with no flag of the author's
        DataCopy(ub, x, 64);
        for (int i = 0; i < ub.GetValue(3); ++i) ub(10 + i) = ub(10 + i) * 2;
        DataCopy(y, ub, 64);
    }
    if (which == 1 || which == 2) {
        TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
        pipe.InitBuffer(queue, 2, 256);
        for (int i = 0; i < 4; ++i) {
            auto tile = queue.AllocTensor<float>();
            DataCopy(tile, x[64 * i], 64);  // loads
            if (which == 1) queue.EnQue<TPosition::GM, TPosition::VECIN>(tile);
            if (which == 1) tile = queue.DeQue<TPosition::GM, TPosition::VECIN, float>();
            Add(tile, tile, tile, 64);  // adds
            queue.EnQue<TPosition::VECOUT, TPosition::GM>(tile);
            tile = queue.DeQue<TPosition::VECOUT, TPosition::GM, float>();
            DataCopy(y[64 * i], tile, 64);
            queue.FreeTensor(tile);
        }
    }
    if (which == 3) {  // two pools over the same bytes
        TBufPool<TPosition::VECCALC> first, second;
        TBuf<> before, one, other;
        pipe.InitBuffer(before, 33);
        pipe.InitBufPool(first, 512);
        pipe.InitBufPool(second, 256, first);
        first.InitBuffer(one, 64);
        one.Get<float>().SetValue(2, 7);
        first.Reset();
        second.InitBuffer(other, 64);
        y.SetValue(0, other.Get<float>().GetValue(2));
        y.SetValue(1, uint32_t(other.Get<float>().GetPhyAddr()));
        y.SetValue(2, before.Get<float>().GetSize());
        y.SetValue(3, pipe.AllocEventID<HardEvent::V_S>() + 10 * pipe.FetchEventID(HardEvent::V_S));
    }
    if (which == 4 || which == 5) {  // each core reads what the next has written
        int64_t own = GetBlockIdx(), next = (own + 1) % GetBlockNum();
        x.SetValue(16 * own, 100 + own);  // writes
        if (which == 4) SyncAll();
        y.SetValue(16 * own, x.GetValue(16 * next));  // reads
    }
    if (which == 6) {
        for (int i = 0; i < 4; ++i) {
            Mutex::Lock<PIPE_MTE2>(3);
            DataCopy(ub, x[64 * i], 64);
            Mutex::Unlock<PIPE_MTE2>(3);
            Mutex::Lock<PIPE_MTE3>(3);
            DataCopy(y[64 * i], ub, 64);
            Mutex::Unlock<PIPE_MTE3>(3);
        }
    }
    if (which == 7) {
        DataCopy(ub, x, 64);
        SetFlag<HardEvent::MTE2_S>(0);
        WaitFlag<HardEvent::MTE2_S>(0);
        ((__gm__ float*)to)[0] = ((__ubuf__ float*)ub.GetPhyAddr())[5];
    }
    if (which == 8) DataCopy(y, ub, 64);  // unwritten
    if (which == 9) WriteGmByPassDCache((__gm__ float*)to + GetBlockIdx(), float(GetBlockIdx() + GetBlockNum()));
    if (which == 10) y.SetValue(GetBlockIdx(), 1);
    if (which == 11) {  // what the TPipe lays over a queue comes after the queue's last store
        for (int round = 0; round < 2; ++round) {
            TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> queue;
            pipe.InitBuffer(queue, 1, 512);
            auto tile = queue.AllocTensor<float>();
            DataCopy(tile, x[128 * round], 128);
            queue.EnQue(tile);
            DataCopy(y[128 * round], tile = queue.DeQue<float>(), 128);
            queue.FreeTensor(tile);
            pipe.Reset();
        }
    }
}
"""


def run(folder, case, **options):
    (_, y), record = run_kernel(folder, VECTOR, X, np.zeros_like(X), case=case, **options)
    return y, record


@pytest.mark.parametrize("chip", CHIPS)
def test_scalar_accesses_steer_the_kernel_and_get_the_compilers_flags(tmp_path, chip):
    y, record = run(tmp_path, 0, chip=chip)
    assert y[8:15].tolist() == [8, 9, 20, 22, 24, 13, 14]
    assert record.warnings == []


def test_a_queue_takes_the_route_that_its_calls_name(tmp_path):
    np.testing.assert_array_equal(run(tmp_path, 1)[0], 2 * X)


def test_a_stage_that_skips_its_queue_races(tmp_path):
    with pytest.raises(KernelFault, match=r"race: .* queue\[0\]") as caught:
        run(tmp_path, 2)
    assert all(f"kernel.asc:{line_of(VECTOR, marker)}\n" in str(caught.value) for marker in ("// loads", "// adds"))


def test_pools_share_their_bytes_and_sizes_round_up_to_blocks(tmp_path):
    assert run(tmp_path, 3)[0][:4].tolist() == [7, 64, 16, 10]


@pytest.mark.parametrize("chip", CHIPS)
def test_a_core_waits_at_a_barrier_for_the_values_of_later_ones(tmp_path, chip):
    assert run(tmp_path, 4, blocks=3, chip=chip)[0][:48:16].tolist() == [101, 102, 100]


def test_without_the_barrier_they_race_in_gm(tmp_path):
    with pytest.raises(KernelFault, match="same bytes of from, in GM") as caught:
        run(tmp_path, 5, blocks=3)
    assert all(f"kernel.asc:{line_of(VECTOR, marker)}\n" in str(caught.value) for marker in ("// writes", "// reads"))


def test_a_mutex_orders_its_holders(tmp_path):
    np.testing.assert_array_equal(run(tmp_path, 6)[0], X)


def test_raw_pointers_see_the_data_and_are_reported(tmp_path):
    y, record = run(tmp_path, 7)
    assert y[0] == 5
    assert "reaches UB, to through raw pointers" in record.warnings[0]


def test_unwritten_memory_that_reaches_gm_is_poison_and_is_warned_of(tmp_path):
    y, record = run(tmp_path, 8)
    assert np.isnan(y[:64]).all()
    assert f"kernel.asc:{line_of(VECTOR, '// unwritten')}" in record.warnings[0]


def test_more_blocks_than_cores_run_in_waves(tmp_path):
    y, record = run(tmp_path, 9, blocks=200)
    assert (y[:200].tolist(), record.cores, len(record.core_us)) == (list(range(200, 400)), 200, 64)


def test_cores_that_store_to_one_line_through_their_caches_race(tmp_path):
    with pytest.raises(KernelFault, match="whole line of the data cache"):
        run(tmp_path, 10, blocks=2)


def test_a_reset_waits_for_the_queues(tmp_path):
    np.testing.assert_array_equal(run(tmp_path, 11)[0], X)


KINDS = """
#include "kernel_operator.h"
using namespace AscendC;

%s void kernel(int which, GM_ADDR out) {
    %s
    if ASCEND_IS_AIC {
        if (which) CrossCoreSetFlag<2, PIPE_FIX>(5);
    } else {
        if (which) CrossCoreWaitFlag(5);
    }
    int64_t place = (g_coreType == AIC ? 0 : 4) + GetBlockIdx();
    WriteGmByPassDCache((__gm__ int32_t*)out + place, 100 * GetTaskRatio() + 10 * block_idx + GetSubBlockIdx());
}
"""
AICS, NO_AICS = [100, 110, 0, 0], [0] * 4


@pytest.mark.parametrize(
    ("keywords", "statement", "case", "expected"),
    [
        ("__global__ __cube__", "", 0, [*AICS, 0, 0, 0, 0]),
        ("__schedmode__(1) __mix__(1, 1) __global__", "", 1, [*AICS, 100, 110, 0, 0]),
        ("__global__ [aicore]", "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);", 1, [*AICS, 200, 201, 210, 211]),
        ('extern "C" __global__ __aicore__', "", 1, [*AICS, 200, 201, 210, 211]),
        ('extern "C" __global__ __aicore__', "", 0, [*NO_AICS, 100, 110, 0, 0]),
    ],
)
def test_a_kernels_kind_decides_its_cores_and_their_indices(tmp_path, keywords, statement, case, expected):
    (out,), _ = run_kernel(tmp_path, KINDS % (keywords, statement), np.zeros(8, np.int32), case=case, blocks=2)
    assert out.tolist() == expected
