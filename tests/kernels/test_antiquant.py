import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfmodel import InputError
from perfmodel.kernels.antiquant import antiquant
from tests.kernels.vector_support import A2, A950, call_of, examples, golden_bytes, output_of, run_golden, tilings
from tests.support import needs_golden, record, run_one

WEIGHT_TILE = {"k": 4096, "n": 4096, "dst": "bf16", "tile": [64, 512], "buffers": 2}


@needs_golden
@pytest.mark.parametrize(("case", "chip"), [("antiquant", A950), ("antiquant", A2), ("antiquantize", A950)])
def test_the_upstream_samples(case, chip):
    run = run_golden("antiquant", case, chip)
    assert run.outputs["output"].tobytes() == golden_bytes(case)
    assert (run.check["passed"], run.params["api"]) == (True, case)


@needs_golden
def test_the_other_api_fails_against_the_golden_file():
    check = run_golden("antiquant", "antiquant", api="antiquantize").check
    assert (check["passed"], check["wrong_elements"], check["wrong_against_golden"]) == (False, 127, 127)


# 127 + 0.25 is a tie in bfloat16 and falls to 127, so 3 x that is 381, a tie again: 380. Unrounded, 381.75 gives 382.
@pytest.mark.parametrize(
    ("chip", "params", "expected"),
    [
        (A950, {}, 380),
        (A950, {"granularity": "per_token"}, 380),
        (A950, {"granularity": "per_group", "transposed": True}, 380),
        (A950, {"granularity": "per_tensor"}, 382),
        (A950, {"transposed": True}, 382),
        (A950, {"granularity": "per_token", "scale_dtype": "fp32"}, 382),
        (A950, {"api": "antiquantize"}, 382),
        (A2, {}, 382),
        (A2, {"granularity": "per_group"}, 382),
    ],
)
def test_the_arithmetic_of_each_bfloat16_path(chip, params, expected):
    inputs = {"input_src": 127, "input_offset": 0.25, "input_scale": 3}
    assert (output_of("antiquant", chip, inputs, k=32, dst="bf16", **params) == expected).all()


# 64 + 1/32 is a tie in float16 and falls to 64. Unrounded, 3 x that is 192.09375, which gives 192.125.
@pytest.mark.parametrize(
    ("chip", "params", "code", "expected"),
    [
        (A950, {}, 64, 192),
        (A2, {}, 64, 192),
        (A950, {"src": "hif8"}, 0x48, 192),
        (A950, {"api": "antiquantize"}, 64, 192.125),
        (A950, {"src": "e4m3"}, 0x68, 192.125),
        (A950, {"src": "e5m2"}, 0x54, 192.125),
    ],
)
def test_the_arithmetic_of_each_float16_path(chip, params, code, expected):
    inputs = {"input_src": code, "input_offset": 1 / 32, "input_scale": 3}
    assert (output_of("antiquant", chip, inputs, **params) == expected).all()


def test_int4_without_an_offset():
    inputs = {"input_src": np.arange(-8, 8), "input_scale": 0.5}
    assert output_of("antiquant", A2, inputs, n=16, src="int4", offset=False)[3].tolist() == list(np.arange(-4, 4, 0.5))


@pytest.mark.parametrize(
    ("params", "code", "scale", "expected"),
    [
        ({"src": "e2m1"}, 0xF, 128, -12),
        ({"src": "e1m2"}, 7, 126, 0.875),
        ({"src": "e2m1"}, 1, 127 + 16, np.inf),  # the scale overflows float16 before 0.5 can halve it
        ({"src": "e2m1", "granularity": "per_group"}, 1, 127 + 16, 2**15),
        ({"src": "e2m1"}, 6, 127 - 26, 0),
        ({"src": "e2m1", "granularity": "per_group"}, 6, 127 - 26, 2**-24),
        ({"src": "e2m1", "dst": "bf16"}, 2, 0, 2**-127),
        ({"src": "e2m1", "dst": "bf16"}, 2, 255, np.nan),
    ],
)
def test_fp4_with_e8m0_scales(params, code, scale, expected):
    output = output_of("antiquant", A950, {"input_src": code, "input_scale": scale}, k=32, n=64, **params)
    np.testing.assert_equal(output.astype(np.float64), expected)


@pytest.mark.parametrize(
    ("params", "shape", "expected"),
    [  # for the stored element [40, 70], of k = 96 and n = 128
        ({}, (1, 128), 70),
        ({"transposed": True}, (128, 1), 40),
        ({"group_size": 32}, (3, 128), 128 + 70),
        ({"group_size": 32, "transposed": True}, (128, 3), 40 * 3 + 2),
        ({"granularity": "per_token"}, (96, 1), 40),
        ({"granularity": "per_token", "transposed": True}, (1, 96), 70),
        ({"granularity": "per_group", "group_size": 64}, (2, 128), 70),
        ({"granularity": "per_group", "k_dim": 1}, (96, 4), 40 * 4 + 2),
        ({"granularity": "per_group", "k_dim": 1, "transposed": True}, (4, 96), 96 + 70),
    ],
)
def test_which_scale_an_element_takes(params, shape, expected):
    inputs = {"input_src": 1, "input_scale": np.arange(np.prod(shape)).reshape(shape)}
    assert output_of("antiquant", A950, inputs, k=96, n=128, offset=False, **params)[40, 70] == expected


CASES = [
    *((chip, case) for chip in (A950, A2) for case in (
        {"k": 37, "n": 101},
        {"k": 37, "n": 101, "dst": "bf16", "granularity": "per_tensor"},
        {"k": 96, "n": 37, "dst": "bf16", "transposed": True, "offset": False},
        {"k": 96, "n": 64, "dst": "bf16", "granularity": "per_group"},
    )),
    (A2, {"k": 37, "n": 102, "src": "int4", "dst": "bf16"}),
    (A2, {"k": 128, "n": 37, "src": "int4", "transposed": True, "group_size": 32}),
    (A950, {"k": 37, "n": 96, "src": "hif8", "granularity": "per_token", "dst": "fp32"}),
    (A950, {"k": 96, "n": 75, "src": "e5m2", "granularity": "per_group", "k_dim": 1, "transposed": True}),
    (A950, {"k": 96, "n": 64, "src": "e2m1"}),
    (A950, {"k": 128, "n": 37, "src": "e1m2", "dst": "bf16", "transposed": True}),
]  # fmt: skip


@examples
@given(st.sampled_from(CASES), tilings(st.integers(5, 70), st.integers(5, 70).map(lambda pairs: 2 * pairs)))
def test_every_tiling_gives_the_same_bits(case, tiling):
    chip, params = case
    whole = output_of("antiquant", chip, **params)
    assert output_of("antiquant", chip, **params, **tiling).tobytes() == whole.tobytes()


def test_an_overflow_of_ub_is_itemised_with_the_largest_tile():
    with pytest.raises(InputError) as refusal:
        run_one("antiquant", A2, **WEIGHT_TILE)
    items = "input 2 x 32,768; output 2 x 65,536; scale 1,024; offset 1,024; scratch 20,480"
    assert f"holds 196,608 B, but this kernel needs 219,136 B: {items}" in str(refusal.value)
    # 57 x 3,328 + 6,144 = 195,840, and a 58th row is too much. At 449 columns the rows are padded to 480 and 464.
    assert "The largest tile that fits is [57, 512] or [64, 448]." in str(refusal.value)
    for tile in ([57, 512], [64, 448]):
        record(antiquant, A2, **WEIGHT_TILE | {"tile": tile})


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, 219_136 - 20_480),
        ({"offset": False}, 219_136 - 1024),
        ({"src": "fp4"}, 2 * (16_384 + 65_536 + 1024)),
        ({"src": "fp4", "transposed": True}, 2 * (16_384 + 65_536 + 1024) + 2048),
    ],
)
def test_the_950_is_charged_only_the_temporaries_that_it_uses(params, expected):
    assert sum(record(antiquant, A950, **WEIGHT_TILE | params).program.occupancy.values()) == expected


@pytest.mark.parametrize(
    ("params", "steps", "operations"),
    [  # for k = 64 and n = 192
        ({}, 128, 3),
        ({"dst": "bf16"}, 128, 4),
        ({"dst": "bf16", "granularity": "per_tensor"}, 192, 6),
        ({"src": "e4m3"}, 192, 4),
        ({"granularity": "per_token", "dst": "fp32"}, 192, 4),
        ({"api": "antiquantize"}, 192, 5),
        ({"src": "fp4", "dst": "bf16"}, 128, 7),
        ({"src": "fp4"}, 128, 9),
        ({"src": "fp4", "transposed": True}, 48, 7),
        ({"n": 16, "tile": [64, 16]}, 8, 3),
    ],
)
def test_register_operations(params, steps, operations):
    tile = [192, 64] if params.get("transposed") else [64, 192]
    loop = max(call_of("antiquant", A950, **{"k": 64, "n": 192, "tile": tile} | params).loops)
    assert (loop.iterations, len(loop.ops)) == (steps, operations)


@pytest.mark.parametrize(("dst", "passes"), [("fp16", 3), ("bf16", 5)])
def test_passes_on_a2(dst, passes):
    assert call_of("antiquant", A2, dst=dst, granularity="per_tensor").repeats == passes


def test_a_strip_of_tiles_loads_its_scales_once():
    run = run_one("antiquant", data="none", k=64, n=256, tile=[8, 128], cores=2)
    assert run.traffic["gm_to_ub"] == 64 * 256 + 2 * 2 * 256


def test_groups_that_upstream_would_misread_are_announced():
    assert "first group" in run_one("antiquant", k=64, group_size=32).warnings[0]
    assert not run_one("antiquant", k=64, granularity="per_group").warnings


@pytest.mark.parametrize(
    ("chip", "params", "key"),
    [
        (A950, {"src": "int4"}, "src"),
        (A2, {"src": "fp8"}, "src"),
        (A2, {"api": "antiquantize"}, "api"),
        (A2, {"granularity": "per_token"}, "granularity"),
        (A2, {"granularity": "per_group", "k_dim": 1}, "k_dim"),
        (A2, {"src": "int4", "n": 33}, "n"),
        (A2, {"src": "int4", "tile": [4, 33]}, "tile"),
        (A950, {"dst": "fp32"}, "dst"),
        (A950, {"scale_dtype": "bf16"}, "scale_dtype"),
        (A950, {"transposed": True, "k": 48}, "k"),
        (A950, {"group_size": 32, "k": 48}, "k"),
        (A950, {"k_dim": 0}, "k_dim"),
        (A950, {"granularity": "per_tensor", "group_size": 32}, "group_size"),
        (A950, {"src": "fp4", "k": 32, "offset": True}, "offset"),
        (A950, {"src": "fp4", "k": 64, "group_size": 64}, "group_size"),
        (A950, {"src": "fp4", "k": 32, "granularity": "per_tensor"}, "granularity"),
    ],
)
def test_refusals(chip, params, key):
    with pytest.raises(InputError) as refusal:
        run_one("antiquant", chip, **params)
    assert refusal.value.key[-1] == key
