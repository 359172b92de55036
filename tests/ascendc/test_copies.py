"""Copies between GM and UB. The expected bytes are placed by plain loops that follow the manual."""

import numpy as np
import pytest

import perfmodel
from perfmodel import InputError, KernelFault
from tests.ascendc.support import run_kernel

A2, BOTH = "ascend910b2", ["ascend950pr", "ascend910b2"]
COUNT, BLOCKS, PAD, OLD_PAD, ND2NZ, SLICES, WITHIN, COMPACT, LOOPS, NDDMA, NEAREST, COPY = range(12)
OUT_BLOCKS, OUT_PAD, NZ2ND, OUT_SLICES, OUT_COMPACT, OUT_LOOPS = range(20, 26)
ATOMIC, SCALAR, NIBBLES, TIMED = range(30, 34)
SIZE, BLANK = 1024, -7

COPIES = """
#include "kernel_operator.h"
using namespace AscendC;
using T = int16_t;
constexpr NdDmaConfig nearest = {true, NdDmaConfig::unsetPad, 2};

// Cases under 20 copy into a UB that holds y, which then goes back to y. The others start with x in UB.
__global__ __vector__ void kernel(int which, GM_ADDR input, GM_ADDR output, GM_ADDR fields) {
    GlobalTensor<T> x, y;
    GlobalTensor<int32_t> given;
    x.SetGlobalBuffer((__gm__ T*)input);
    y.SetGlobalBuffer((__gm__ T*)output);
    given.SetGlobalBuffer((__gm__ int32_t*)fields);
    LocalTensor<T> ub(TPosition::VECCALC, 0, 1024), other(TPosition::VECCALC, 2048, 1024);
    if (which == 33) return DataCopy(ub, x, 1024);
    if (which == 34) return x.SetL2CacheHint(CacheMode::CACHE_MODE_DISABLE), DataCopy(ub, x, 1024);
    int32_t p[20];
    for (int i = 0; i < 20; ++i) p[i] = given.GetValue(i);
    DataCopyParams blocks(p[0], p[1], p[2], 0);
    blocks.dstStride = p[3];
    DataCopyExtParams bytes(p[0], p[1], p[2], p[3], 0);
    DataCopyPadExtParams<T> pad(p[4], p[5], p[6], p[7]);
    SliceInfo to[2], of[2];
    int32_t* next = p;
    for (SliceInfo* each : {to, to + 1, of, of + 1}) *each = {*next++, *next++, *next++, *next++, *next++};

    DataCopy(ub, which < 20 ? y : x, 1024);
    DataCopy(other, x, 1024);
    PipeBarrier<PIPE_ALL>();
    if (which == 0) DataCopy(ub[p[1]], x[3], p[0]);
    if (which == 1) DataCopy(ub, x, blocks);
    if (which == 2 && p[8]) SetPadValue<T>(p[8]);
    if (which == 2) DataCopyPad(ub, x, bytes, pad);
    if (which == 3) DataCopyPad(ub, x, {2, 6, 4, 1}, {true, 1, 0, 0xFFFE});
    if (which == 4) DataCopy(ub, x, {2, 2, 24, 144, 48, 11, 2, 96});
    if (which == 5) DataCopy(ub, x, to, of, 2);
    if (which == 6) DataCopy(ub, other, blocks);
    if (which == 20) DataCopy(y, ub, blocks);
    if (which == 21) DataCopyPad(y, ub, bytes);
    if (which == 22) DataCopy(y, ub, Nz2NdParamsFull{2, 4, 32, 1, 4, 160, 48});
    if (which == 23) DataCopy(y, ub, to, of, 2);
    if (which == 30) {
        p[0] == 0 ? SetAtomicAdd<T>() : p[0] == 1 ? SetAtomicMax<T>() : SetAtomicMin<half>();
        if (p[0] == 2) SetAtomicType<T>();
        DataCopyPad(y, ub, {1, 20, 0, 0, 0});
        DisableDmaAtomic();
        DataCopy(y[16 + 16 * GetBlockIdx()], ub, 16);
    }
    if (which == 32) DataCopy(y.ReinterpretCast<int4b_t>(), ub.ReinterpretCast<int4b_t>()[64], 128);
#if __NPU_ARCH__ == 3510
    LoopModeParams loops{2, 3, 96, 160, 320, 352};
    NdDmaParams<T, 2> dimensions{{{p[0], p[1]}, {p[2], p[3]}, {p[4], p[5]}, {p[6], p[7]}, {p[8], p[9]}}, 99};
    if (which == 7) DataCopyPad<T, PaddingMode::Compact>(ub, x, bytes, pad);
    if (which == 8) SetLoopModePara(loops, DataCopyMVType::OUT_TO_UB), DataCopyPad(ub, x, bytes, pad);
    if (which == 9) NdDmaDci(), DataCopy(ub, x, dimensions);
    if (which == 10) DataCopy<T, 2, nearest>(ub, x, dimensions);
    if (which == 11) Copy(ub, other, 131);
    if (which == 24) DataCopyPad<T, PaddingMode::Compact>(y, ub, bytes);
    if (which == 25) {
        SetLoopModePara(loops, DataCopyMVType::UB_TO_OUT);
        DataCopy(y, ub, 16);
        ResetLoopModePara(DataCopyMVType::UB_TO_OUT);
        DataCopy(y[1008], ub, 16);
    }
    if (which == 31) {
        auto words = (__gm__ uint32_t*)output;
        uint32_t ticket = AtomicAdd(words, 1);
        AtomicMax(words + 1, 10 * ticket);
        AtomicMin((__gm__ int32_t*)words + 2, -int(ticket));
        AtomicAdd(words + 4, AtomicCas(words + 3, 0, 5) == 0);
        AtomicAdd(words + 6, AtomicExch(words + 5, 3));
    }
#endif
    PipeBarrier<PIPE_ALL>();
    if (which < 20) DataCopy(y, ub, 1024);
}
"""
X = np.arange(1, SIZE + 1, dtype=np.int16)


@pytest.fixture
def copy(tmp_path):
    def run(case, *fields, start=BLANK, **options):
        given = np.array([*fields, *[0] * (20 - len(fields))], np.int32)
        ran = run_kernel(tmp_path, COPIES, X, np.full(SIZE, start, np.int16), given, case=case, **options)
        return ran.arrays[1], ran.run

    return run


def placed(*pieces):
    """Each piece is a place and the values from there on."""
    expected = np.full(SIZE, BLANK, np.int16)
    for place, values in pieces:
        expected[place : place + len(values)] = values
    return expected.tolist()


def test_a_count_is_cut_to_whole_blocks_with_a_warning(copy):
    y, run = copy(COUNT, 40, 16)
    assert y.tolist() == placed((16, X[3:35]))
    assert [warning for warning in run.warnings if "drops the last 16 B" in warning]


@pytest.mark.parametrize("chip", BOTH)
@pytest.mark.parametrize("case", [BLOCKS, WITHIN, OUT_BLOCKS])
def test_gaps_run_from_the_end_of_a_block_to_the_start_of_the_next(copy, case, chip):
    y, run = copy(case, 2, 3, 1, 2, chip=chip)
    assert y.tolist() == placed((0, X[:48]), (80, X[64:112]))
    assert not run.warnings


def test_no_blocks_is_no_instruction(copy):
    (y, nothing), (_, something) = copy(BLOCKS, 0, 3), copy(BLOCKS, 1, 3)
    assert y.tolist() == placed()
    assert nothing.instructions == something.instructions - 1


def test_four_bit_elements_are_counted_singly(copy):
    assert copy(NIBBLES)[0].tolist() == placed((0, X[16:48]))


@pytest.mark.parametrize(
    ("chip", "pad", "left", "fills"),
    [
        (A2, (1, 2, 1, -3), 2, (-3, -3)),
        (A2, (0, 2, 1, -3, 55), 2, (55, 55)),  # SetPadValue
        (A2, (1, 0, 0, -3), 0, (1, 24)),  # with neither side padded, each row's first element
        ("ascend950pr", (1, 0, 0, -3), 0, (-3, -3)),
        ("ascend950pr", (0, 0, 0, -3), 0, (1, 24)),
    ],
)
def test_each_row_is_padded_to_whole_blocks(copy, chip, pad, left, fills):
    y, _ = copy(PAD, 2, 40, 6, 1, *pad, chip=chip)
    assert y.tolist() == placed((0, [fills[0]] * 32), (left, X[:20]), (48, [fills[1]] * 32), (48 + left, X[23:43]))


def test_the_older_parameters_give_the_bits_of_the_padding(copy):
    assert copy(OLD_PAD)[0].tolist() == placed((0, [-2] * 16), (1, X[:3]), (32, [-2] * 16), (33, X[5:8]))


def test_a_stride_in_gm_may_split_elements(copy):
    second = X.view(np.uint8)[7:13].view(np.int16)
    y, _ = copy(PAD, 2, 6, 1, 0, 1, 1, 0, 300)
    assert y.tolist() == placed((0, [300] * 32), (1, X[:3]), (17, second))


def test_a_negative_stride_repeats_a_row(copy):
    assert copy(PAD, 3, 32, -32)[0].tolist() == placed((0, np.tile(X[:16], 3)))


def test_compact_rows_are_padded_only_at_the_end(copy):
    y, _ = copy(COMPACT, 3, 48, 4, 0, 1, 0, 16, 9)
    assert y.tolist() == placed((0, X[:24]), (24, X[26:50]), (48, X[52:76]), (72, [9] * 8))


@pytest.mark.parametrize(("case", "chip", "second"), [(OUT_PAD, A2, 48), (OUT_COMPACT, "ascend950pr", 20)])
def test_a_padded_store_writes_only_its_bytes(copy, case, chip, second):
    y, _ = copy(case, 2, 40, 1, 6, chip=chip)
    assert y.tolist() == placed((0, X[:20]), (23, X[second : second + 20]))


def test_loops_go_around_a_load_as_one_instruction(copy):
    y, run = copy(LOOPS, 2, 40, 0, 0, 1, 0, 0, 9)
    rows = [(176 * i + 80 * j + 32 * k, 160 * i + 48 * j + 20 * k) for i, j, k in np.ndindex(3, 2, 2)]
    assert y.tolist() == placed(*((to, [*X[of : of + 20], *[9] * 12]) for to, of in rows))
    assert run.instructions == copy(BLOCKS, 1, 1)[1].instructions


def test_loops_go_around_stores_until_they_are_reset(copy):
    rows = [(176 * i + 80 * j, X[160 * i + 48 * j :][:16]) for i, j in np.ndindex(3, 2)]
    assert copy(OUT_LOOPS)[0].tolist() == placed(*rows, (1008, X[:16]))


@pytest.mark.parametrize("chip", BOTH)
def test_nd_goes_to_nz_in_ub(copy, chip):
    rows = [(96 * matrix + 32 * row, X[144 * matrix + 48 * row :]) for matrix, row in np.ndindex(2, 2)]
    y, run = copy(ND2NZ, chip=chip)
    assert y.tolist() == placed(
        *((to, of[:16]) for to, of in rows), *((to + 176, [*of[16:24], *[0] * 8]) for to, of in rows)
    )
    assert [warning for warning in run.warnings if warning.startswith("estimated")]


def test_nz_in_ub_goes_to_nd(copy):
    pieces = ((48 * m + 160 * row + 16 * z, X[256 * m + 64 * z + 16 * row :][:16]) for m, row, z in np.ndindex(2, 4, 2))
    assert copy(NZ2ND)[0].tolist() == placed(*pieces)


def test_slices_take_pieces_of_rows(copy):
    sparse, packed = (5, 43, 7, 1, 50, 1, 3, 1, 1, 4), (0, 31, 0, 1, 32, 0, 1, 0, 1, 2)
    places = list(enumerate((55, 78, 155, 178)))
    assert copy(SLICES, *packed, *sparse)[0].tolist() == placed(*((16 * i, X[at : at + 16]) for i, at in places))
    assert copy(OUT_SLICES, *sparse, *packed)[0].tolist() == placed(*((at, X[16 * i :][:16]) for i, at in places))


@pytest.mark.parametrize(
    ("case", "fields", "expected"),
    [
        (NDDMA, (1, 8, 1, 16, 8, 2, 3, 1, 5, 1), np.pad(X[:16].reshape(2, 8), ((1, 1), (3, 5)), constant_values=99)),
        (NEAREST, (1, 8, 1, 9, 6, 2, 1, 0, 7, 7), np.pad(X[:16].reshape(2, 8)[:, :6], ((0, 2), (1, 2)), "edge")),
        (NDDMA, (1, 7, 5, 1, 7, 5), X[:35].reshape(5, 7).T),
        (NDDMA, (0, 3, 1, 4, 4, 5), X[:15:3].repeat(4)),
        (NDDMA, (1, 0, 1, 16, 16, 3), np.tile(X[:16], 3)),
    ],
)
def test_nddma_pads_transposes_and_broadcasts(copy, case, fields, expected):
    assert copy(case, *fields)[0].tolist() == placed((0, expected.ravel()))


def test_the_vector_copy_moves_any_count(copy):
    assert copy(COPY)[0].tolist() == placed((0, X[:131]))


@pytest.mark.parametrize(("operation", "expected"), [(0, 5 + 3 * X), (1, np.maximum(X, 5)), (2, np.minimum(X, 5))])
def test_stores_are_atomic_until_that_is_turned_off(copy, operation, expected):
    y, run = copy(ATOMIC, operation, start=5, blocks=3)
    assert y[:65].tolist() == [*expected[:10], *[5] * 6, *np.tile(X[:16], 3), 5]
    assert not run.warnings


def test_scalar_atomics_return_the_old_value_and_do_not_race(copy):
    y, _ = copy(SCALAR, start=0, blocks=4)
    assert y.view(np.int32)[:7].tolist() == [4, 30, -3, 5, 1, 3, 9]


@pytest.mark.parametrize("chip", BOTH)
@pytest.mark.parametrize(("case", "l2_mode"), [(TIMED, "default"), (TIMED + 1, "read_bypass")])
def test_a_copy_takes_as_long_as_the_languages(copy, chip, case, l2_mode):
    params = {"rows": 1, "cols": SIZE, "tile_rows": 1, "dtype": "int16", "cores": 1, "l2_mode": l2_mode}
    (expected,) = perfmodel.run({"kernel": "copy", "params": params, "chip": chip}).runs
    _, run = copy(case, chip=chip)
    assert (run.cycles, run.traffic) == (expected.cycles, expected.traffic)


@pytest.mark.parametrize(
    ("case", "fields", "error", "says"),
    [
        (COUNT, (16, 8), KernelFault, "misaligned: DataCopy uses ub from byte 16"),
        (BLOCKS, (4096, 1), KernelFault, "blockCount is 4,096, and must be 0 to 4,095"),
        (BLOCKS, (2, 1, 127), KernelFault, "reads bytes 0:4,128 of input"),
        (PAD, (1, 7), KernelFault, "7 are not whole elements of int16"),
        (PAD, (1, 8, 0, 0, 1, 17), KernelFault, "at most 32 B on each side, not 34"),
        (PAD, (2, 8, -10), KernelFault, "srcStride is -10"),
        (SLICES, (0, 31, 0, 1, 32, 0, 0, 0, 1, 1, 0, 15, 0, 1, 16, 0, 0, 0, 1, 1), KernelFault, "slices disagree"),
        (ATOMIC, (3,), InputError, "store of int16 while atomic min is set for float16"),
    ],
)
def test_what_the_manual_forbids_is_refused(copy, case, fields, error, says):
    with pytest.raises(error, match=says):
        copy(case, *fields)
