"""LoadData and Mmad. NumPy lays out the operands as the manual draws them, and their product shows what was loaded."""

import ml_dtypes
import numpy as np
import pytest

from perfmodel import InputError, KernelFault
from tests.ascendc import cube_script as do
from tests.ascendc.cube_script import A2, A5, B_AT, L0A, L0B, L1, THIRD_AT, fractals, integers, mmad, product, store

TYPES = {do.HALF: np.float16, do.FLOAT: np.float32, do.INT8: np.int8, do.NIBBLES: np.int8}


def multiply(folder, chip, case, calls, a, b, m, n, third=None):
    stored, run = do.run_script(folder, chip, case, [*calls, store(m, n)], a, b, third)
    whole = case == do.INT8 or (case, chip) == (do.NIBBLES, A2)
    return do.matrix(stored, np.int32 if whole else np.float32, m, n), run


@pytest.mark.parametrize(
    ("chip", "case"), [(A5, do.HALF), (A5, do.FLOAT), (A5, do.INT8), *((A2, each) for each in TYPES)]
)
def test_mmad_takes_a_in_the_chips_own_order_and_ignores_what_lies_past_k(tmp_path, chip, case):
    a, b = integers(TYPES[case], 30, 70), integers(TYPES[case], 70, 40)
    loads, *laid = do.as_they_lie(chip, a, b, 4 if case == do.NIBBLES else None)
    c, run = multiply(tmp_path, chip, case, [*loads, mmad(30, 40, 67)], *laid, 30, 40)
    assert np.array_equal(c, product(a[:, :67], b[:67]))
    assert (run.macs, run.traffic["l1_to_l0a"], run.warnings) == (30 * 40 * 67, laid[0].nbytes, [])


def test_strides_and_gaps_turn_nz_into_zz_and_transpose_halves(tmp_path):
    a, b = integers(np.float16, 32, 48), integers(np.float16, 48, 32)
    calls = [(do.LOAD, L0A, 512 * block, 0, 2 * block, 2, 1, 2) for block in range(3)]
    calls += [(do.LOAD, L0B, 1024 * block, B_AT, block, 2, 3, 0, True) for block in range(3)]
    c, _ = multiply(tmp_path, A2, do.HALF, [*calls, mmad(32, 32, 48)], fractals(a), fractals(b), 32, 32)
    assert np.array_equal(c, product(a, b))


@pytest.mark.parametrize("case", [do.HALF, do.FLOAT, do.INT8])
def test_v2_loads_a_part_and_transposes_by_the_width_of_its_type(tmp_path, case):
    a, b, width = integers(TYPES[case], 48, 64), integers(TYPES[case], 48, 64, seed=1), 32 // TYPES[case]().itemsize
    calls = [
        (do.LOAD_V2, L0A, 0, 0, 1, 32 // width, 2, 32 // width, 3, 2),
        (do.LOAD_V2, L0B, 0, B_AT, 1, 0, 2, 64 // width, 3, 4, True),
    ]
    c, _ = multiply(tmp_path, A5, case, [*calls, mmad(32, 64, 32)], fractals(a), fractals(b), 32, 64)
    assert np.array_equal(c, product(a[16:, 32:], b[16:]))


@pytest.mark.parametrize(
    ("case", "side", "parts"), [(do.HALF, 16, 1), (do.FLOAT, 16, 2), (do.INT8, 32, 2), (do.NIBBLES, 64, 4)]
)
def test_squares_are_transposed_whole(tmp_path, case, side, parts):
    """B is two squares side by side, and they are taken backwards."""
    a, b, bits = integers(TYPES[case], 16, side), integers(TYPES[case], side, 2 * side), 4 if parts == 4 else None
    gaps = (0, 1) if case == do.FLOAT else (parts - 1, 0)  # a float's two fractals follow each other along k
    left = fractals(a, "zz", bits)
    calls = [do.flat_load(L0A, 0, left), (do.SQUARES, L0B, 0, B_AT, 1, 2, 1, *gaps, True), mmad(16, 2 * side, side)]
    c, _ = multiply(tmp_path, A2, case, calls, left, fractals(b, bits=bits), 16, 2 * side)
    assert np.array_equal(c, product(a, np.roll(b, side, axis=1)))


def test_on_the_950_the_fractals_of_a_square_may_lie_apart(tmp_path):
    a, b = integers(np.int8, 16, 32), integers(np.int8, 32, 64)
    calls = [do.flat_load(L0A, 0, a), (do.SQUARES_V2, L0B, 0, B_AT, 0, 2, 1, 1, 0, 1), mmad(16, 64, 32)]
    c, _ = multiply(tmp_path, A5, do.INT8, calls, a, fractals(b, "zz"), 16, 64)
    assert np.array_equal(c, product(a, b))


@pytest.mark.parametrize(
    ("chip", "calls", "rows"),
    [
        (A2, [(do.FROM_GM, L0A, 0, 0, 1, 2, 2)], (1, 3)),
        (A2, [(do.FROM_GM, L1, THIRD_AT, 0, 3, 2, 3, 0, 0, True), (do.LOAD, L0A, 0, THIRD_AT, 0, 2, 1)], (3, 0)),
        (A5, [(do.FROM_GM_V2, L1, THIRD_AT, 0, 0, 1, 2, 1, 2, 2), (do.LOAD, L0A, 0, THIRD_AT, 0, 2, 1)], (2, 3)),
    ],
)
def test_fractals_come_from_gm(tmp_path, chip, calls, rows):
    a, b = integers(np.float16, 4, 16, 16), integers(np.float16, 16, 16)
    c, run = multiply(tmp_path, chip, do.HALF, [*calls, do.flat_load(L0B, B_AT, b), mmad(32, 16, 16)], a, b.T, 32, 16)
    assert np.array_equal(c, product(a[list(rows)].reshape(32, 16), b))
    assert run.traffic["gm_to_l1"] == do.SIZE + 1024


def image(position, height, width, channels, k, m, *, at=0, corner=(0, 0), pads=(0, 0), window=(1, 1, 1), turns=False):
    return do.IMAGE, position, 0, at, *pads, height, width, channels, k, m, *corner, *window, turns


@pytest.mark.parametrize(("chip", "case"), [(A2, do.HALF), (A2, do.FLOAT), (A5, do.HALF), (A5, do.FLOAT)])
def test_a_feature_map_of_one_row_is_a_matrix_to_transpose(tmp_path, chip, case):
    a, b = integers(TYPES[case], 64, 48), integers(TYPES[case], 48, 32)
    calls = [
        (do.REPEAT, 0, 1, 0, 2 * (chip == A5)),
        image(L0A, 1, 64, 48, 32, 48, corner=(16, 16), turns=True),
        image(L0B, 1, 48, 32, 32, 48, at=B_AT),
        mmad(32, 32, 40, k_align=chip == A2),
    ]
    c, run = multiply(tmp_path, chip, case, calls, fractals(a), fractals(b), 32, 32)
    assert np.array_equal(c, product(a[16:56, 16:].T, b[:40]))
    assert run.warnings == []


@pytest.mark.parametrize(
    ("chip", "channels", "stride", "dilation", "fill"), [(A2, 32, 1, 1, 0), (A5, 16, 2, 2, 3), (A2, 4, 2, 1, -1)]
)
def test_img2col_makes_a_convolution(tmp_path, chip, channels, stride, dilation, fill):
    depth = min(16, channels)
    planes, weights = integers(np.float16, channels // depth, 5, 7, depth), integers(np.float16, 9 * channels, 16)
    padded = np.pad(planes, ((0, 0), (1, 2), (1, 2), (0, 0)), constant_values=fill)
    reach = 2 * dilation + 1
    windows = [
        padded[:, y : y + reach : dilation, x : x + reach : dilation].ravel()
        for y in range(0, 9 - reach, stride)
        for x in range(0, 11 - reach, stride)
    ]
    m, k, right = len(windows), 9 * channels, fractals(weights.T)
    _, *fields = image(L0A, 5, 7, channels, k, m, pads=(1, 2), window=(stride, 3, dilation))
    calls = [
        (do.REPEAT, 0, 1, 0, -(-m // 16) * (chip == A5)),
        (do.IMAGE_AS_SET, *fields, np.float16(fill).view(np.uint16)),
    ]
    c, _ = multiply(
        tmp_path, chip, do.HALF, [*calls, do.flat_load(L0B, B_AT, right), mmad(m, 16, k)], planes, right, m, 16
    )
    assert np.array_equal(c, product(np.array(windows), weights))


@pytest.mark.parametrize(
    ("setting", "m", "rows"), [((do.REPEAT, 2, 2, 0), 16, (0, 2)), ((do.BOUNDARY, 1024), 48, (0, 1, 0))]
)
def test_a_3d_load_repeats_and_wraps_round(tmp_path, setting, m, rows):
    a, b, size = integers(np.float16, 3, 16, 16), integers(np.float16, 16, 16), 16 * len(rows)
    calls = [setting, image(L0A, 1, 48, 16, 16, m), do.flat_load(L0B, B_AT, b), mmad(size, 16, 16)]
    c, _ = multiply(tmp_path, A2, do.HALF, calls, a, b.T, size, 16)
    assert np.array_equal(c, product(a[list(rows)].reshape(size, 16), b))


@pytest.mark.parametrize(("chip", "no_gemv"), [(A2, False), (A5, False), (A5, True)])
def test_one_row_lies_flat_unless_gemv_is_disabled(tmp_path, chip, no_gemv):
    a, b = integers(np.float16, 1, 80), integers(np.float16, 80, 50)
    loads, left, right = do.as_they_lie(chip, a, b)
    c, _ = multiply(
        tmp_path, chip, do.HALF, [*loads, mmad(1, 50, 80, no_gemv=no_gemv)], left if no_gemv else a, right, 1, 50
    )
    assert np.array_equal(c, product(a, b))


@pytest.mark.parametrize(
    ("calls", "products", "biases", "warning"),
    [
        ([(do.BIAS, 256), mmad(16, 32, 16, kind=do.MMAD_BIAS, clears=0)], 1, 1, ""),
        ([(do.BIAS, 0), mmad(16, 32, 16, from_table=1, clears=0), mmad(16, 32, 16, clears=0)], 2, 1, ""),
        ([mmad(16, 32, 16), mmad(16, 32, 16), mmad(16, 32, 0, clears=0)], 1, 0, ""),
        ([(do.BIAS, 256), mmad(16, 32, 16, kind=do.MMAD_BIAS)], 1, 0, "leaves the bias out"),
    ],
)
def test_a_sum_starts_from_zero_the_bias_or_l0c(tmp_path, calls, products, biases, warning):
    a, b, bias = integers(np.float16, 16, 16), integers(np.float16, 16, 32), integers(np.float32, 32)
    loads, *laid = do.as_they_lie(A2, a, b)
    c, run = multiply(tmp_path, A2, do.HALF, [*loads, *calls], *laid, 16, 32, bias)
    assert np.array_equal(c, products * product(a, b) + biases * bias)
    assert [warning in each for each in run.warnings] == [True] * bool(warning)


@pytest.mark.parametrize(("to_zero", "steps"), [(False, [0, 2, 1]), (True, [0, 1, 1])])
def test_hf32_keeps_ten_bits_on_the_950(tmp_path, to_zero, steps):
    a = np.zeros((16, 8), np.float32)
    a[:3, 0] = 1 + np.array([0.5, 1.5, 0.75]) / 1024
    loads, *laid = do.as_they_lie(A5, a, np.ones((8, 16), np.float32))
    c, run = multiply(tmp_path, A5, do.FLOAT, [*loads, (do.HF32, to_zero), mmad(16, 16, 8)], *laid, 16, 16)
    assert list((c[:3, 0] - 1) * 1024) == steps
    assert run.phases[0].macs == {"hf32": 16 * 16 * 8}


@pytest.mark.parametrize(
    ("case", "type_", "bits"), [(do.NIBBLES, ml_dtypes.float4_e2m1fn, 4), (do.FP8, ml_dtypes.float8_e4m3fn, 8)]
)
def test_mx_scales_go_with_their_operand_or_by_themselves(tmp_path, case, type_, bits):
    a, b, blocks = integers(type_, 32, 128), integers(type_, 128, 64), bits // 2
    powers = integers(np.int16, 96, 6)
    scales = (127 + powers).astype(np.uint8).reshape(6, 16, 3, 2).transpose(0, 2, 1, 3)
    calls = [
        (do.LOAD_MX, L0A, 0, 0, 0, 0, 2, blocks, 2, 2, False, THIRD_AT, 0, 1, 2, 2, 3, 2),
        (do.LOAD_MX, L0B, 0, B_AT, 0, 0, 8, blocks // 2, 8, 4, True, THIRD_AT),
        (do.LOAD_MX, L0B, 0, B_AT, 0, 0, 0, 0, 0, 0, False, THIRD_AT, 2, 0, 4, 2, 3, 2)
        if bits == 4
        else (do.SCALES, THIRD_AT, 2, 4),
        mmad(32, 64, 128, kind=do.MMAD if bits == 4 else do.MMAD_MX),
    ]
    laid = (fractals(each.view(np.uint8), bits=bits) for each in (a, b))
    c, run = multiply(tmp_path, A5, case, calls, *laid, 32, 64, scales)
    left, right = (np.repeat(2.0**part, 32, axis=1) for part in (powers[:32, 2:], powers[32:, :4]))
    assert np.array_equal(c, product(a.astype(float) * left, b.astype(float) * right.T))
    assert run.traffic["l1_to_l0b"] == 128 * 64 * bits // 8 + 64 * 4


@pytest.mark.parametrize(
    ("chip", "case", "call", "error", "words"),
    [
        (A2, do.INT8, (do.LOAD, L0A, 0, 0, 0, 1, 1, 0, True), KernelFault, "only types of 16 bits"),
        (A2, do.HALF, (do.LOAD, L0A, 256, 0, 0, 1, 1), KernelFault, "multiple of 512 B of L0A"),
        (A2, do.HALF, (do.LOAD, L0A, 0, 0, 0, 2, 1, 0, 0, 1), InputError, "addrMode = 1 is not modelled"),
        (A2, do.HALF, (do.LOAD, L0B, 0, 0, 0, 129, 1), InputError, "L0B on ascend910b2 holds 65,536 B"),
        (A2, do.INT8, image(L0B, 1, 32, 32, 32, 32), KernelFault, "cannot do with int8"),
        (A2, do.HALF, image(L0A, 1, 16, 20, 20, 16), InputError, "channelSize of 20"),
        (A2, do.HALF, mmad(16, 16, 4096), KernelFault, "k is at most 4,095"),
        (A5, do.INT8, (do.LOAD_V2, L0B, 0, 0, 0, 0, 3, 1, 3, 2, True), KernelFault, "mStep must be a multiple of 2"),
        (A5, do.HALF, (do.FROM_GM, L0A, 0, 0, 0, 1, 1), KernelFault, "destination in L1, not in L0A"),
        (A5, do.HALF, (do.SQUARES, L0A, 0, 0, 0, 1, 1), KernelFault, "destination in L0B, not in L0A"),
        (A5, do.FP8, mmad(16, 16, 32, kind=do.MMAD_MX), KernelFault, "multiple of 64"),
        (A5, do.FP8, mmad(1, 16, 64, kind=do.MMAD_MX), InputError, "GEMV with MX"),
    ],
)
def test_refusals(tmp_path, chip, case, call, error, words):
    with pytest.raises(error, match=words):
        do.run_script(tmp_path, chip, case, [call], None, None)
