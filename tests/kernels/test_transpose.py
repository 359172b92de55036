import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perfmodel import InputError
from tests.kernels.vector_support import A2, A950, call_of, examples, golden_bytes, output_of, run_golden, tilings
from tests.support import ideal_chip, needs_golden, run_one


@needs_golden
@pytest.mark.parametrize("chip", [A950, A2])
def test_the_upstream_sample(chip):
    run = run_golden("transpose", "transpose", chip)
    assert run.outputs["output"].tobytes() == golden_bytes("transpose")
    assert run.check["passed"]


SIDES = st.integers(1, 5).map(lambda fractals: 16 * fractals)


@examples
@given(
    st.tuples(st.integers(1, 3), st.integers(1, 3), st.integers(1, 70), st.integers(1, 40)),
    st.sampled_from(["uint16", "int32"]),
    st.sampled_from([A950, A2]),
    st.sampled_from(["min", "max", 2048]),
    tilings(SIDES, SIDES),
)
def test_every_element_and_its_padding_land_in_place(sizes, dtype, chip, tmp, tiling):
    batches, heads, height, depth = *sizes[:2], -(-sizes[2] // 16), -(-sizes[3] // 16)
    stored = np.arange(batches * heads * height * depth * 256).reshape(batches, heads, depth, height, 16, 16)
    inputs = {"input_x": stored.reshape(-1, height * 256)}
    output = output_of(
        "transpose", chip, inputs, **dict(zip("bnsd", sizes, strict=True)), dtype=dtype, tmp=tmp, **tiling
    )
    b, s, n, d = np.indices((batches, 16 * height, heads, 16 * depth))
    assert np.array_equal(output.reshape(b.shape), stored[b, n, d // 16, s // 16, s % 16, d % 16])


def test_nan_payloads_are_copied():
    patterns = np.arange(0x7C00, 0x7C00 + 256, dtype=np.uint16)
    output = output_of("transpose", A950, {"input_x": patterns.view(np.float16)}, n=1, s=16, d=16)
    assert output.tobytes() == patterns.tobytes()


@pytest.mark.parametrize(
    ("params", "tmp", "instructions"),
    [({}, 512, 32), ({"tmp": "max"}, 2048, 8), ({"tmp": 1536}, 1536, 16), ({"dtype": "fp32", "tmp": "max"}, 4096, 16)],
)
def test_the_temporary_sets_the_number_of_instructions(params, tmp, instructions):
    assert call_of("transpose", A950, **params).repeats == instructions
    assert run_one("transpose", data="none", **params).params["tmp"] == tmp


def test_the_scalar_unit_computes_the_addresses():
    def scalar_cycles(tmp):
        run = run_one("transpose", ideal_chip({"scalar.flag": "1 cycles"}), data="none", tmp=tmp)
        return run.profile["aiv_scalar_us"] * 1000

    assert scalar_cycles("min") - scalar_cycles("max") == pytest.approx((32 - 8) * 36)


@pytest.mark.parametrize(
    ("params", "key"),
    [
        ({"dtype": "bf16"}, "dtype"),
        ({"dtype": "int8"}, "dtype"),
        ({"tile": [24, 32]}, "tile"),
        ({"tmp": 511}, "tmp"),
        ({"tmp": 512, "dtype": "fp32"}, "tmp"),
        ({"s": 0}, "s"),
    ],
)
def test_refusals(params, key):
    with pytest.raises(InputError) as refusal:
        run_one("transpose", **params)
    assert refusal.value.key[-1] == key
