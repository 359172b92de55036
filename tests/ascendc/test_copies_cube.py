"""Copies into L1 and beyond it, and Fill. DumpTensor shows what they leave there."""

import re

import numpy as np
import pytest

import perfmodel
from perfmodel import InputError, KernelFault
from tests.ascendc.support import run_kernel, write_program

A2, BOTH = "ascend910b2", ["ascend950pr", "ascend910b2"]
BLOCKS, ND2NZ, NIBBLES, FILL, FILL_L0, BIAS, FIXPIPE, TO_GM, TO_L0, DN2NZ, SMALL, SMALL_DN, PAD, TIMED = range(14)
SIZE, BLANK = 1024, -7

CUBE = """
#include "acl/acl.h"
#include "kernel_operator.h"
using namespace AscendC;

struct Fields { int p[8]; };

__global__ __cube__ void kernel(int which, GM_ADDR input, Fields fields) {
    const int* p = fields.p;
    GlobalTensor<half> x;
    x.SetGlobalBuffer((__gm__ half*)input);
    LocalTensor<half> l1(TPosition::A1, 0, 1024), l0(TPosition::B2, 0, 1024);
    LocalTensor<float> bias(TPosition::C2, 64, 128);
    LocalTensor<uint64_t> scales(TPosition::C2PIPE2GM, 128, 64);
    DataCopyParams blocks(p[0], p[1], p[2], p[3]);
    Nd2NzParams rows(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7]);
    if (which == 13) return DataCopy(l1, x, rows);

    Fill(l1, {1, 64, 0, -7});
    PipeBarrier<PIPE_ALL>();
    if (which == 0) DataCopy(l1, x, blocks);
    if (which == 1) DataCopy(l1, x, rows);
    if (which == 2) DataCopy(l1.ReinterpretCast<int4b_t>(), x.ReinterpretCast<int4b_t>(), rows);
    if (which == 3) InitConstValue(l1[16], {3, 2, 1, 1.5});
    if (which == 4) Fill(l0, {1, 4, 0, -7}), PipeBarrier<PIPE_MTE1>(), Fill(l0, {2, 1, 1, 2});
    if (which == 5 || which == 6) DataCopy(l1, x, 1024), PipeBarrier<PIPE_ALL>();
    if (which == 5) DataCopy(bias, l1, blocks);
    if (which == 6) DataCopy(scales, l1.ReinterpretCast<uint64_t>(), blocks);
    if (which == 7) DataCopy(x, l1, 16);
    if (which == 8) DataCopy(l0, l1, 256);
#if __NPU_ARCH__ == 3510
    Dn2NzParams columns(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7]);
    if (which == 9) DataCopy(l1, x, columns);
    if (which == 10) DataCopy<half, true>(l1, x, rows);
    if (which == 11) DataCopy<half, true>(l1, x, columns);
    if (which == 12) DataCopyPad(l1, x, {2, 6, 2, 1, 0}, {true, 2, 0, 0.5});
#endif
    PipeBarrier<PIPE_ALL>();
    if (which == 5) return DumpTensor(bias, 0, 128);
    DumpTensor(which == 4 ? l0 : which == 6 ? scales.ReinterpretCast<half>() : l1, 0, which == 6 ? 256 : 1024);
}

int main(int argc, char** argv) {
    half values[1024];
    for (int i = 0; i < 1024; ++i) values[i] = i + 1;
    Fields fields = {};
    for (int i = 2; i < argc; ++i) fields.p[i - 2] = atoi(argv[i]);
    uint8_t* x;
    aclrtMalloc((void**)&x, sizeof values, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(x, sizeof values, values, sizeof values, ACL_MEMCPY_HOST_TO_DEVICE);
    kernel<<<1>>>(atoi(argv[1]), x, fields);
}
"""
X = np.arange(1, SIZE + 1)


@pytest.fixture
def launch(tmp_path):
    def run(case, *fields, chip="ascend950pr"):
        return perfmodel.run({"source": {"file": write_program(tmp_path, CUBE), "args": [case, *fields]}, "chip": chip})

    return run


def dumped(result):
    return [float(each) for each in re.findall(r"\[(.*)\]", result.program.stdout)[-1].split(",")]


def placed(*pieces):
    expected = np.full(SIZE, BLANK, float)
    for place, values in pieces:
        expected[place : place + len(values)] = values
    return expected.tolist()


def in_nz(number, n, d, src_matrix, src_row, dst_block, dst_row, dst_matrix, turned=False):
    expected = placed()
    for matrix, row, column in np.ndindex(number, n, -(-d // 16) * 16):
        of = matrix * src_matrix + (column * src_row + row if turned else row * src_row + column)
        to = matrix * dst_matrix + 16 * (column // 16 * dst_block + row * dst_row) + column % 16
        expected[to] = X[of] if column < d else 0
    return expected


@pytest.mark.parametrize("chip", BOTH)
def test_blocks_go_to_l1(launch, chip):
    assert dumped(launch(BLOCKS, 2, 3, 1, 2, chip=chip)) == placed((0, X[:48]), (80, X[64:112]))


@pytest.mark.parametrize("chip", BOTH)
@pytest.mark.parametrize(
    "fields",
    [
        (1, 16, 48, 0, 50, 16, 1, 0),
        (2, 8, 23, 384, 32, 17, 2, 512),
        (2, 16, 32, 512, 32, 16, 1, 512),
        (1, 1, 5, 0, 5, 1, 1, 0),
    ],
)
def test_nd_goes_to_nz_with_zeros_in_the_last_block(launch, fields, chip):
    assert dumped(launch(ND2NZ, *fields, chip=chip)) == in_nz(*fields)


@pytest.mark.parametrize(
    "fields", [(1, 16, 32, 0, 20, 16, 1, 0), (2, 8, 23, 400, 16, 17, 2, 512), (1, 1, 20, 0, 1, 1, 1, 0)]
)
def test_dn_goes_to_nz(launch, fields):
    assert dumped(launch(DN2NZ, *fields)) == in_nz(*fields, turned=True)


def test_four_bit_elements_are_counted_in_pairs(launch):
    assert dumped(launch(NIBBLES, 1, 3, 46, 0, 64, 16, 1, 0, chip=A2)) == in_nz(1, 3, 23, 0, 32, 16, 1, 0)


def test_a_small_c0_has_four_elements(launch):
    assert dumped(launch(SMALL, 1, 3, 3, 0, 10)) == placed((0, [1, 2, 3, 0, 11, 12, 13, 0, 21, 22, 23, 0, 0, 0, 0, 0]))
    assert dumped(launch(SMALL_DN, 1, 3, 2, 0, 10)) == placed((0, [1, 11, 0, 0, 2, 12, 0, 0, 3, 13, 0, 0, 0, 0, 0, 0]))


def test_a_padded_copy_goes_to_l1(launch):
    assert dumped(launch(PAD)) == placed((0, [0.5] * 16), (2, X[:3]), (32, [0.5] * 16), (34, X[4:7]))


def test_fill_counts_blocks_in_l1_and_fractals_in_l0(launch):
    assert dumped(launch(FILL)) == placed(*((at, [1.5] * 32) for at in (16, 64, 112)))
    assert dumped(launch(FILL_L0, chip=A2)) == placed((0, [2] * 256), (512, [2] * 256))


@pytest.mark.parametrize(("chip", "fields"), [("ascend950pr", (2, 2, 1, 2)), (A2, (2, 1, 1, 1))])
def test_a_bias_is_widened_and_its_lengths_have_each_chips_unit(launch, chip, fields):
    held = dumped(launch(BIAS, *fields, chip=chip))
    assert held[:32] + held[48:80] == [*X[:32], *X[48:80]]
    assert np.isnan(held[32:48] + held[80:]).all()


@pytest.mark.parametrize(("chip", "length"), [("ascend950pr", 4), (A2, 2)])
def test_scales_go_to_the_fixpipe_buffer(launch, chip, length):
    held = dumped(launch(FIXPIPE, 1, length, chip=chip))
    assert held[:128] == X[:128].tolist()
    assert np.isnan(held[128:]).all()


@pytest.mark.parametrize("chip", BOTH)
def test_nd_to_nz_takes_as_long_as_the_languages_copy(launch, chip):
    params = {"dst": "l1", "rows": 16, "cols": 40, "tile_rows": 16, "tile_cols": 40, "cores": 1}
    (expected,) = perfmodel.run({"kernel": "copy", "params": params, "chip": chip}).runs
    (run,) = launch(TIMED, 1, 16, 40, 0, 40, 16, 1, 0, chip=chip).runs
    assert (run.cycles, run.instructions, run.traffic) == (expected.cycles, 1, expected.traffic)


def test_rows_that_land_on_each_other_are_warned_of(launch):
    (run,) = launch(ND2NZ, 1, 16, 32, 0, 32, 8, 1, 0).runs
    assert [warning for warning in run.warnings if "writes some bytes of l1 twice" in warning]


@pytest.mark.parametrize(
    ("case", "fields", "chip", "error", "says"),
    [
        (ND2NZ, (1, 16385, 16, 0, 16, 1, 1), A2, KernelFault, "nValue is 16,385"),
        (SMALL, (1, 1, 5, 0, 5), "ascend950pr", KernelFault, "dValue of at most 4"),
        (FILL_L0, (), "ascend950pr", KernelFault, "Fill cannot write L0B on ascend950pr"),
        (FIXPIPE, (2, 1, 1, 1), A2, InputError, "several blocks into the FixPipe buffer is not modelled"),
        (TO_GM, (), A2, InputError, "DataCopy from L1 to GM is not modelled"),
        (TO_GM, (), "ascend950pr", KernelFault, "cannot copy from L1 to GM"),
        (TO_L0, (), A2, KernelFault, "cannot copy from L1 to L0B"),
    ],
)
def test_what_the_chip_or_the_model_lacks_is_refused(launch, case, fields, chip, error, says):
    with pytest.raises(error, match=says):
        launch(case, *fields, chip=chip)


MIXED = """
#include "kernel_operator.h"
using namespace AscendC;

// Each AIV puts its half of x into L1, and gets the other's half back.
__global__ __mix__(1, 2) void kernel(int which, GM_ADDR input, GM_ADDR output) {
    GlobalTensor<int16_t> x, y;
    x.SetGlobalBuffer((__gm__ int16_t*)input);
    y.SetGlobalBuffer((__gm__ int16_t*)output);
    LocalTensor<int16_t> ub(TPosition::VECCALC, 0, 128), l1(TPosition::A1, 0, 256);
    int own = 128 * GetSubBlockIdx();
    DataCopy(ub, x[own], 128);
    PipeBarrier<PIPE_ALL>();
    which ? DataCopy(l1[own], ub, Nd2NzParams{1, 4, 32, 0, 32, 4, 1, 0}) : DataCopy(l1[own], ub, 128);
    SyncAll<false>();
    DataCopyL1ToUB(ub, l1[128], 128);
    DataCopyL1ToUB<int16_t, 1>(ub, l1, {2, 4, 0, 0});
    SyncAll<false>();
    DataCopy(y[own], ub, 128);
}
"""


@pytest.mark.parametrize("to_nz", [False, True])
def test_each_kind_of_core_makes_its_own_copies_between_ub_and_l1(tmp_path, to_nz):
    x = np.arange(256, dtype=np.int16).reshape(2, 4, 2, 16)
    _, y = run_kernel(tmp_path, MIXED, x, np.zeros_like(x), case=int(to_nz)).arrays
    assert y.ravel().tolist() == (x.swapaxes(1, 2) if to_nz else x)[::-1].ravel().tolist()
