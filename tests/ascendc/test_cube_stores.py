"""Fixpipe and the unit flag. The expected bytes are placed and quantised by the manual's loops and tables."""

import ml_dtypes
import numpy as np
import pytest

from perfmodel import InputError, KernelFault
from tests.ascendc import cube_script as do
from tests.ascendc.cube_script import A2, A5, B_AT, BLANK, L0A, THIRD_AT, integers, mmad, product, store, unordered

M, N, K = 24, 48, 32
SIGNED = 1 << 46
WHOLE = (mmad(M, N, K),)


def stored(folder, chip, *calls, case=do.HALF, first=WHOLE, **more):
    """The output after these calls, the run, and the result that L0C starts with."""
    type_ = np.int8 if case == do.INT8 else np.float16
    a, b = integers(type_, M, K), integers(type_, K, 64)
    loads, *laid = do.as_they_lie(chip, a, b[:, : first[0][3]])
    return *do.run_script(folder, chip, case, [*loads, *first, *calls], *laid, **more), product(a, b[:, : first[0][3]])


def placed(values, type_, place):
    """An output that has each element at `place(row, column)`, and is otherwise blank."""
    whole = np.full(B_AT, BLANK, np.uint8)
    whole.view(type_)[place(*np.indices(values.shape))] = values.astype(type_)
    return whole


def factor(scale, offset=0):
    return int(np.float32(scale).view(np.uint32)) | (offset & 511) << 37


@pytest.mark.parametrize(
    ("chip", "call", "type_", "place"),
    [
        (A2, store(M, N, 50), np.float32, lambda r, c: 50 * r + c),
        (A5, store(M, N, kind=do.ND_950, out="bfloat16", mode="F322BF16"), ml_dtypes.bfloat16, lambda r, c: N * r + c),
        (A2, store(M, N, 60, kind=do.NZ), np.float32, lambda r, c: c // 16 * 480 + r * 16 + c % 16),
        (A5, store(M, N, 400, kind=do.NZ_950), np.float32, lambda r, c: c // 16 * 400 + r * 16 + c % 16),
        (A2, store(M, N, 25, kind=do.NZ, split=1), np.float32, lambda r, c: c // 8 * 200 + r * 8 + c % 8),
        (A5, store(M, N, 40, kind=do.DN_950, rest=(1,)), np.float32, lambda r, c: 40 * c + r),
    ],
)
def test_layouts_and_the_units_of_their_strides(tmp_path, chip, call, type_, place):
    output, run, c = stored(tmp_path, chip, call)
    assert np.array_equal(output, placed(c, type_, place))
    assert (run.traffic["l0c_to_gm"], run.warnings) == (M * N * np.dtype(type_).itemsize, [])


def test_bytes_merge_their_channels_but_for_an_odd_block(tmp_path):
    call = store(M, N, 30, kind=do.NZ, out="int8", mode="QF322B8_PRE", factor=factor(1) | SIGNED)
    output, run, c = stored(tmp_path, A2, call)
    expected = placed(c.clip(-128, 127), np.int8, lambda r, c: np.where(c < 32, 32 * r + c, 960 + 16 * r + c - 32))
    assert np.array_equal(output, expected)
    assert run.instructions == stored(tmp_path, A2, store(M, N))[1].instructions


@pytest.mark.parametrize(
    ("chip", "kind", "stride"), [(A2, do.ND, 4), (A2, do.DATA_COPY, 4), (A5, do.ND, 64), (A5, do.ND_950, 64)]
)
def test_several_matrices_in_one_call(tmp_path, chip, kind, stride):
    output, _, c = stored(tmp_path, chip, store(M, 10, kind=kind, batch=(2, stride, 500)))
    assert np.array_equal(output, placed(c[:, np.r_[:10, 32:42]], np.float32, lambda r, c: c // 10 * 490 + 10 * r + c))


def test_a_transposing_store_can_skip_rows(tmp_path):
    output, _, c = stored(tmp_path, A5, store(12, 16, 12, kind=do.DN_950, height=32, batch=(2, 32, 192), rest=(2,)))
    assert np.array_equal(do.matrix(output, np.float32, 32, 12), c[::2, :32].T)


@pytest.mark.parametrize(
    ("case", "out", "mode", "word", "relu", "expected"),
    [
        (do.INT8, "float16", "DEQF16", factor(1.2505), 0, lambda c: c * 1.25),  # the scale has 10 bits of mantissa
        (do.INT8, "float16", "DEQF16", factor(-2), 1, lambda c: -2 * c.clip(0)),
        (do.INT8, "float16", "DEQF16", factor(1) | 1 << 36 | 1 << 32, 0, lambda c: c // 4),
        (do.INT8, "int8", "REQ8", factor(2.5, -7) | SIGNED, 0, lambda c: (np.rint(2.5 * c) - 7).clip(-128, 127)),
        (
            do.HALF,
            "int8",
            "QF322B8_PRE",
            factor(8, 100),
            0,
            lambda c: (8 * c + 100).clip(0, 255).astype("u1").view("i1"),
        ),
    ],
)
def test_one_factor_quantises_every_column(tmp_path, case, out, mode, word, relu, expected):
    places = {do.ND: 0, do.DATA_COPY: 4096}
    calls = [store(M, N, kind=kind, to=to, out=out, mode=mode, factor=word, relu=relu) for kind, to in places.items()]
    output, _, c = stored(tmp_path, A2, *calls, case=case)
    for start in places.values():
        assert np.array_equal(do.matrix(output[start:], out, M, N), expected(c))


@pytest.mark.parametrize(("chip", "kind"), [(A2, do.FACTORS_IN_L1), (A2, do.DATA_COPY), (A5, do.DATA_COPY)])
def test_each_column_can_have_its_own_factor(tmp_path, chip, kind):
    scales = np.arange(N) / 4
    call = store(M, N, kind=kind, out="float16", mode="VDEQF16")
    output, run, c = stored(tmp_path, chip, call, case=do.INT8, third=np.array([factor(each) for each in scales]))
    assert np.array_equal(do.matrix(output, np.float16, M, N), (c * scales).astype(np.float16))
    assert run.traffic["l1_to_fixpipe_buffer"] == 8 * (N if kind == do.FACTORS_IN_L1 else 64)


@pytest.mark.parametrize(("setting", "largest"), [([], np.inf), ([(do.SATURATE,)], 65504)])
def test_floats_saturate_if_ctrl_says_so(tmp_path, setting, largest):
    output, *_ = stored(
        tmp_path, A2, *setting, store(M, N, out="float16", mode="DEQF16", factor=factor(4096)), case=do.INT8
    )
    assert do.matrix(output, np.float16, M, N).max() == largest


def test_an_atomic_store_adds(tmp_path):
    output, _, c = stored(tmp_path, A2, store(M, N, kind=do.ATOMIC), output=np.full((M, N), 5, np.float32))
    assert np.array_equal(output, c + 5)


def test_a_result_in_l1_is_the_next_products_operand(tmp_path):
    back = store(32, 32, 32, kind=do.TO_L1, out="float16", mode="F322F16", to=THIRD_AT, relu=1)
    again = (do.LOAD_V2, L0A, 0, THIRD_AT, 0, 0, 2, 2, 2, 2), mmad(M, N, K), store(M, N)
    output, _, c = stored(tmp_path, A5, back, *again)
    expected = product(c[:, :32].clip(0), integers(np.float16, K, 64)[:, :N])
    assert np.array_equal(do.matrix(output, np.float32, M, N), expected)


@pytest.mark.parametrize(
    ("calls", "halves"),
    [
        ([store(M, 32, kind=do.TO_UB, rest=(1,))], lambda c: (c[:12, :32], c[12:, :32])),
        ([store(M, 32, 16, kind=do.TO_UB, rest=(2,))], lambda c: (c[:, :16], c[:, 16:32])),
        (
            [store(M, 16, kind=do.TO_UB, at=2048 * side, rest=(0, 1 - side)) for side in (0, 1)],
            lambda c: (c[:, 16:32], c[:, :16]),
        ),
    ],
)
def test_each_aiv_gets_its_part(tmp_path, calls, halves):
    output, run, c = stored(tmp_path, A5, *calls, case=10 + do.HALF)
    for side, half in enumerate(halves(c)):
        assert np.array_equal(do.matrix(output[2048 * side :], np.float32, *half.shape), half)
    assert run.traffic["l0c_to_ub"] == M * 32 * 4


def flagged(*calls):
    return [unordered(call) for call in calls]


def test_the_unit_flag_orders_results_that_are_stored_in_parts_and_then_overlaid(tmp_path):
    calls = flagged(
        store(M, 32, 64, unit_flag=3),
        store(M, 32, 64, at=4096, to=128, unit_flag=2),
        store(M, 32, 64, at=4096, to=128 + 64 * 4 * M, unit_flag=3),
        mmad(M, 64, K, at=1024, unit_flag=3),
        store(M, 16, 64, at=1024, to=64 * 4 * M, unit_flag=3),
        (do.RESET,),
    )
    first = mmad(M, 64, K, unit_flag=2), unordered(mmad(M, 64, K, unit_flag=3, clears=0))
    output, run, c = stored(tmp_path, A2, *calls, first=first)
    result = do.matrix(output, np.float32, 2 * M, 64)
    assert np.array_equal(result[:M], 2 * c)
    assert np.array_equal(result[M:, np.r_[:16, 32:64]], np.hstack((c[:, :16], 2 * c[:, 32:])))
    assert run.warnings == []


def test_one_store_follows_a_batch_of_mmads(tmp_path):
    first = flagged(mmad(M, 16, K, unit_flag=3), mmad(M, 16, K, at=2048, unit_flag=3))
    output, _, c = stored(tmp_path, A2, store(M, 16, unit_flag=3, batch=(2, 2, 16 * M)), first=first)
    assert np.array_equal(do.matrix(output, np.float32, 2 * M, 16), np.vstack((c, c)))


@pytest.mark.parametrize(
    ("calls", "words"),
    [
        ([store(M, 32), mmad(M, N, K, clears=0)], "FixPipe has already stored"),
        ([mmad(M, N, K, unit_flag=3), store(M, 32, unit_flag=3)], "2,048 B of L0C stay marked"),
        ([store(M, N, kind=do.NZ, batch=(2, 1, 1))], "stores one matrix, not 2"),
    ],
)
def test_doubtful_uses_are_warned_of(tmp_path, calls, words):
    (warning,) = stored(tmp_path, A2, *calls)[1].warnings
    assert words in warning


@pytest.mark.parametrize(
    ("chip", "calls", "error", "words"),
    [
        (A2, [unordered(mmad(M, N, K)), store(M, N)], KernelFault, "race: .* of L0C"),
        (A2, [unordered(store(M, N)), mmad(M, N, K)], KernelFault, "race: .* of L0C"),
        (A2, [mmad(M, N, K, unit_flag=2), store(M, N, unit_flag=3)], KernelFault, "deadlock"),
        (A2, [mmad(M, 32, K, unit_flag=3), store(M, N, unit_flag=3)], KernelFault, "only 4,096 B to hand over"),
        (A2, [store(M, N, unit_flag=1)], KernelFault, "unitFlag is 0, 2 or 3"),
        (A2, [store(M, N, out="float16")], KernelFault, "quantPre = NoQuant; use F322F16"),
        (A2, [store(M, N, mode="QF322F32_PRE")], KernelFault, "ascend910b2 has no quantPre"),
        (A2, [store(M, N, out="int8", mode="VQF322B8_PRE")], KernelFault, "needs its factors"),
        (A2, [store(M, 40, kind=do.NZ)], KernelFault, "nSize must be a multiple of 16"),
        (A2, [mmad(M, N, K, unit_flag=3), (do.RESET,)], InputError, "that FixPipe has not read is not modelled"),
        (A2, [store(M, N, 1000)], KernelFault, "out of range: Fixpipe writes"),
        (A5, [store(M, N, kind=do.DN_950)], KernelFault, "srcNzC0Stride must not be 0"),
        (A5, [store(M, N, kind=do.TO_UB, relu=1, rest=(1,))], KernelFault, "with two destinations"),
    ],
)
def test_faults_and_refusals(tmp_path, chip, calls, error, words):
    with pytest.raises(error, match=words):
        stored(tmp_path, chip, *calls)
