import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import perfmodel
from perfmodel import InputError
from perfmodel.kernels.dequant import dequant, dequant_tmp_size
from tests.kernels.vector_support import A2, A950, call_of, examples, golden_bytes, output_of, run_golden, tilings
from tests.support import needs_golden, record, run_one


@needs_golden
@pytest.mark.parametrize("chip", [A950, A2])
def test_the_upstream_sample(chip):
    run = run_golden("dequant", "dequant", chip)
    assert run.outputs["output"].tobytes() == golden_bytes("dequant")
    assert run.check["passed"]


@pytest.mark.parametrize(("chip", "expected"), [(A950, 16777218), (A2, 16777216)])
def test_ties_above_24_bits_round_by_chip(chip, expected):
    output = output_of("dequant", chip, {"input": [16777217, -16777217] * 4, "scale": 1})
    assert output[0].tolist() == [expected, -expected] * 4


@pytest.mark.parametrize(("chip", "negative"), [(A950, True), (A2, False)])
def test_a2_loses_the_sign_of_zero(chip, negative):
    assert np.signbit(output_of("dequant", chip, {"input": 0, "scale": -1})).all() == negative


def test_the_product_is_rounded_to_float32_first():
    # 3 x this is 257 + 2^-16, which float32 makes the tie 257, and bfloat16 then 256. One rounding would give 258.
    scale = 11228502 / 2**17
    assert 257 < 3 * scale <= 257 + 2**-16
    assert output_of("dequant", A950, {"input": 3, "scale": scale}, dst="bf16")[0, 0] == 256


@pytest.mark.parametrize("chip", [A950, A2])
def test_a_uint64_scale_is_its_low_half(chip):
    output = output_of("dequant", chip, {"input": 7, "scale": 0xDEADBEEF_3F000000}, scale_dtype="uint64")
    assert output.dtype == np.float16
    assert (output == 3.5).all()


@pytest.mark.parametrize("chip", [A950, A2])
def test_single_row_repeats_the_scales_and_multi_row_does_not(chip):
    inputs, sizes = {"input": 1, "scale": np.arange(2, 26)}, {"m": 1, "n": 24, "cal_count": 8}
    assert output_of("dequant", chip, inputs, **sizes)[0].tolist() == list(range(2, 10)) * 3
    output = output_of("dequant", chip, inputs, **sizes, mode="multi_row")[0]
    assert output[:8].tolist() == list(range(2, 10))
    assert (output[8:] == 1).all() if chip == A2 else np.isnan(output[8:]).all()


def test_single_row_needs_whole_blocks_of_the_destination():
    output = output_of("dequant", A2, {"input": 1, "scale": 2}, m=1, n=16, cal_count=8, dst="bf16")
    assert output[0].tolist() == [2] * 8 + [1] * 8


@pytest.mark.parametrize(
    ("params", "scales", "row", "column", "expected"),
    [
        ({"granularity": "per_tensor"}, [5], 39, 71, 5),
        ({"granularity": "per_token"}, np.arange(40).reshape(40, 1), 39, 3, 39),
        ({"granularity": "per_group"}, np.arange(120).reshape(40, 3), 2, 64, 8),
        ({"granularity": "per_group", "k_dim": 0}, np.arange(144).reshape(2, 72), 32, 5, 77),
    ],
)
def test_which_scale_an_element_takes(params, scales, row, column, expected):
    assert output_of("dequant", A950, {"input": 1, "scale": scales}, m=40, n=72, **params)[row, column] == expected


CASES = [
    *((chip, {"m": 37, "n": 72} | case) for chip in (A950, A2) for case in (
        {},
        {"dst": "bf16", "scale_dtype": "bf16", "cal_count": 45},
        {"scale_dtype": "uint64"},
        {"granularity": "per_tensor", "cal_count": 19},
        {"m": 1, "n": 480, "cal_count": 48, "dst": "bf16"},
    )),
    (A2, {"m": 37, "n": 72, "tmp": "min"}),
    (A950, {"m": 37, "n": 72, "granularity": "per_token", "scale_dtype": "fp16", "cal_count": 720}),
    (A950, {"m": 37, "n": 200, "granularity": "per_group", "group_size": 64, "src": "fp32", "dst": "bf16"}),
    (A950, {"m": 75, "n": 40, "granularity": "per_group", "k_dim": 0, "scale_dtype": "bf16"}),
]  # fmt: skip


@examples
@given(st.sampled_from(CASES), tilings(st.integers(3, 50), st.integers(5, 90)))
def test_every_tiling_gives_the_same_bits(case, tiling):
    chip, params = case
    assert output_of("dequant", chip, **params, **tiling).tobytes() == output_of("dequant", chip, **params).tobytes()


def test_temporary_sizes():
    assert dequant_tmp_size((4, 8)) == (448, 352, 1, 80)
    assert dequant_tmp_size((64,)) == (800, 800, 2, 72)


def test_only_a2_spends_ub_on_a_temporary():
    def ub(chip, **params):
        return sum(record(dequant, chip, **params).program.occupancy.values())

    assert [ub(A950), ub(A2), ub(A2, tmp="min")] == [288, 288 + 448, 288 + 352]


def test_register_operations():
    assert call_of("dequant", A950).loops[0][:4] == (4, 2, 1, ("cast_slow", "mul"))
    loop = call_of("dequant", A950, n=72, scale_dtype="bf16", dst="bf16").loops[0]
    assert (loop.iterations, len(loop.ops)) == (8, 4)
    assert call_of("dequant", A950, granularity="per_tensor").loops[0].loads == 1


def test_the_smallest_temporary_takes_three_passes_for_each_row():
    assert [call_of("dequant", A2, tmp=tmp).repeats for tmp in ("min", 384, "max")] == [1 + 12, 1 + 6, 1 + 3]


def test_a_folder_may_hold_only_the_scales_that_count(tmp_path):
    (tmp_path / "input").mkdir()
    np.ones(16, np.int32).tofile(tmp_path / "input/input.bin")
    np.arange(8, dtype=np.float32).tofile(tmp_path / "input/scale.bin")
    scenario = {"kernel": "dequant", "params": {"m": 1, "n": 16, "cal_count": 8}, "data": {"dir": str(tmp_path)}}
    assert perfmodel.run(scenario).runs[0].outputs["output"][0].tolist() == list(range(8)) * 2


def test_undefined_columns_are_announced():
    assert "4 x 5" in run_one("dequant", cal_count=5).warnings[0]


@pytest.mark.parametrize(
    ("chip", "params", "key"),
    [
        (A950, {"n": 12}, "n"),
        (A950, {"cal_count": 9}, "cal_count"),
        (A950, {"scale_length": 4}, "cal_count"),
        (A950, {"dst": "fp16"}, "dst"),
        (A950, {"scale_dtype": "uint64", "dst": "fp32"}, "dst"),
        (A950, {"scale_dtype": "uint64", "granularity": "per_tensor"}, "scale_dtype"),
        (A950, {"scale_dtype": "fp16"}, "scale_dtype"),
        (A950, {"src": "fp32"}, "src"),
        (A950, {"granularity": "per_token", "cal_count": 12}, "cal_count"),
        (A950, {"granularity": "per_token", "mode": "multi_row"}, "mode"),
        (A950, {"granularity": "per_group", "group_size": 48}, "group_size"),
        (A950, {"group_size": 32}, "group_size"),
        (A950, {"tmp": "min"}, "tmp"),
        (A2, {"tmp": 351}, "tmp"),
        (A2, {"tmp": "most"}, "tmp"),
        (A2, {"granularity": "per_token"}, "granularity"),
    ],
)
def test_refusals(chip, params, key):
    with pytest.raises(InputError) as refusal:
        run_one("dequant", chip, **params)
    assert refusal.value.key[-1] == key
