"""The row kernels against plain NumPy."""

from math import erf

import ml_dtypes
import numpy as np
import pytest

import perfmodel
import perfmodel.lang as pl
from perfmodel import InputError
from tests.support import BOTH_ARCHITECTURES, run_on, run_one

TYPES = {"float16": 2.0**-10, "bfloat16": 2.0**-7, "float32": 2e-5}


def halves(x):
    return x[:, : x.shape[1] // 2], x[:, x.shape[1] // 2 :]


def rotated(x, cos, sin):
    (a, b), (cos_a, cos_b), (sin_a, sin_b) = map(halves, (x, cos, sin))
    return np.hstack([a * cos_a - b * sin_a, b * cos_b + a * sin_b])


FORMULAS = {
    "rms_norm": (lambda x, gamma: gamma * x / np.sqrt((x * x).mean(1)[:, None] + 1e-6), "gamma"),
    "layer_norm": (lambda x, g, b: g * (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + 1e-6) + b, "gamma beta"),
    "softmax": (lambda x: np.exp(x) / np.exp(x).sum(1)[:, None], ""),
    "swiglu": (lambda x: halves(x)[0] / (1 + np.exp(-halves(x)[0])) * halves(x)[1], ""),
    "gelu": (lambda x: x * (1 + np.vectorize(erf)(x / 2**0.5)) / 2, ""),
    "rope": (rotated, "cos sin"),
}


def normal(rng, dtype, *shape):
    return rng.standard_normal(shape).astype(pl.dtype(dtype).numpy)


@BOTH_ARCHITECTURES
@pytest.mark.parametrize("kernel", FORMULAS)
def test_ragged_shapes(kernel, chip):
    (formula, others), rng = FORMULAS[kernel], np.random.default_rng(list(f"{kernel} {chip}".encode()))
    for dtype, tile in zip(TYPES, (None, [3, 40], None), strict=True):
        rows, cols = rng.integers(1, 40), 2 * rng.integers(1, 200)
        inputs = {"x": normal(rng, dtype, rows, cols)}
        inputs |= {name: normal(rng, dtype, *[rows, cols][kernel != "rope" :]) for name in others.split()}
        y = run_on(kernel, chip, inputs, dtype=dtype, tile=tile).outputs["y"]
        expected = formula(*(array.astype(np.float64) for array in inputs.values()))
        np.testing.assert_allclose(y.astype(np.float64), expected, rtol=TYPES[dtype], atol=2e-6)


@BOTH_ARCHITECTURES
@pytest.mark.parametrize(("kernel", "passes"), [("rms_norm", 2), ("layer_norm", 3), ("softmax", 3), ("quantize", 2)])
def test_a_row_is_read_once_if_it_fits_and_again_for_each_statistic_if_not(kernel, passes, chip):
    weights = {"rms_norm": 1, "layer_norm": 2}.get(kernel, 0)
    for cols, reads in ((4096, 1), (100_001, passes)):
        run = run_on(kernel, chip, {}, rows=1, cols=cols, dtype="float32")
        assert run.traffic["gm_to_ub"] == 4 * cols * (reads + weights) and run.cores == 1


@BOTH_ARCHITECTURES
@pytest.mark.parametrize("tile", [None, [1, 2]])
def test_a_fused_add_by_hand(chip, tile):
    """The sum is 1, -1, 1, -5. Its mean square is 7, and 8 with eps."""
    inputs = {"x": [[3.0, 0, 1, -2]], "residual": [[-2.0, -1, 0, -3]], "gamma": [1.0, 2, 0, 1]}
    outputs = run_on("rms_norm", chip, inputs, add=True, eps=1, dtype="float32", tile=tile).outputs
    assert outputs["sum"].tolist() == [[1, -1, 1, -5]]
    np.testing.assert_allclose(outputs["y"], np.array([[1, -2, 0, -5]]) / 8**0.5, rtol=1e-6)


def test_softmax_takes_a_mask_of_minus_infinity_and_large_values():
    x = np.array([[1000, -np.inf, 1000 + np.log(3)]], np.float32)
    np.testing.assert_allclose(
        run_on("softmax", "950pr", {"x": x}, dtype="fp32").outputs["y"], [[0.25, 0, 0.75]], atol=1e-4
    )


def test_gelu_by_tanh_differs_from_gelu_by_erf():
    by_erf, by_tanh = (
        run_on("gelu", "950pr", {"x": [[1.0]]}, dtype="fp32", approximate=way) for way in ("none", "tanh")
    )
    assert (by_erf.outputs["y"][0, 0], by_tanh.outputs["y"][0, 0]) == pytest.approx((0.8413447, 0.8411920))


@pytest.mark.parametrize(("tokens", "heads"), [(2, 7), (40, 2)])
def test_the_heads_of_a_token_share_its_angles(tokens, heads):
    x = normal(np.random.default_rng(0), "float32", tokens * heads, 4)
    run = run_on("rope", "910b2", {"x": x}, heads=heads, dtype="float32", cores=1)
    angles = np.arange(tokens).repeat(heads)[:, None] * [1, 0.01, 1, 0.01]
    np.testing.assert_allclose(run.outputs["y"], rotated(x, np.cos(angles), np.sin(angles)), atol=1e-6)
    assert run.traffic["gm_to_ub"] == x.nbytes + 2 * x.nbytes // heads


@BOTH_ARCHITECTURES
def test_a_token_is_quantised_by_its_largest_value(chip):
    run = run_on("quantize", chip, {"x": [[-254.0, 5, 7, 100.5], [0, 0, 0, 0]]})
    assert run.outputs["y"].tolist() == [[-127, 2, 4, 50], [0, 0, 0, 0]] and run.outputs["scale"].tolist() == [2, 0]
    assert run.quantisation["error"] == pytest.approx((2.25 / (254**2 + 25 + 49 + 100.5**2)) ** 0.5)


def test_an_mx_group_by_hand():
    """The largest of the first group is in [32, 64), and FP4's top binade is [4, 8), so its scale is 8."""
    x = np.zeros((1, 34), np.float32)
    x[0, [0, 1, 2, 32]] = 63, -20, 4, 0.5
    outputs = run_on("quantize", "950pr", {"x": x}, dst="mxfp4").outputs
    assert pl.mxfp4.decode(outputs["y"])[0, [0, 1, 2, 32]].tolist() == [6, -2, 0.5, 4]
    assert outputs["scale"].tolist() == [[127 + 3, 127 - 3]]


@pytest.mark.parametrize("dst", ["int4", "fp8", "e5m2", "mxfp8", "mxfp4_e1m2"])
def test_each_format_loses_about_what_its_digits_allow(dst):
    low, high = {"int4": (0.08, 0.2), "fp8": (0.02, 0.03), "e5m2": (0.04, 0.06), "mxfp8": (0.02, 0.04)}.get(
        dst, (0.08, 0.2)
    )
    for tile in (None, [2, 128]):
        run = run_on("quantize", "950pr", {}, rows=9, cols=330, dtype="bfloat16", dst=dst, tile=tile)
        assert low < run.quantisation["error"] < high


def test_arrays_go_in_and_come_out():
    x, gamma = np.full((8, 4096), 3, ml_dtypes.bfloat16), np.full(4096, -2.0, ">f4")
    result = perfmodel.run({"kernel": "rms_norm", "params": {"rows": 8, "cols": 4096}}, inputs={"x": x, "gamma": gamma})
    assert result.outputs["y"].dtype == np.float16 and (result.outputs["y"] == -2).all()
    assert '"x": "the given array"' in result.to_json()


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (
            {"x": np.ones((2, 8)), "gamma": np.ones(9)},
            r"inputs\['gamma'\]: the given array is \[9\], but gamma is \[8\]",
        ),
        ({"X": np.ones((2, 8))}, "no input 'X'"),
        ({"x": "x.npy"}, "must be an array of real numbers"),
        ({"x": np.ones((2, 8), complex)}, "must be an array of real numbers"),
        ({"x": np.full((2, 8), 1e6)}, "values that x's type, float16, cannot"),
    ],
)
def test_a_bad_array_is_named(inputs, message):
    with pytest.raises(InputError, match=message):
        perfmodel.run("rms_norm", inputs=inputs)


@pytest.mark.parametrize(
    ("kernel", "params", "message"),
    [
        ("swiglu", {"cols": 7}, "params.cols: .* multiple of 2, not 7"),
        ("rope", {"cols": 1}, "params.cols: .* multiple of 2, not 1"),
        ("rope", {"rows": 10, "heads": 4}, "params.rows: with 4 heads a token"),
        ("softmax", {"dtype": "int8"}, "params.dtype: int8 is not one of"),
        ("quantize", {"dst": "mxfp4", "chip": "910b2"}, "ascend910b2 has no mxfp4"),
        ("quantize", {"dst": "int4", "cols": 33}, "packed in pairs"),
        ("quantize", {"dst": "mxfp8", "tile": [1, 96]}, "96 must be a multiple of 64"),
        ("layer_norm", {"tile": [64, 1024]}, "The largest tile that fits"),
        ("rms_norm", {"rows": 2**30}, "tiles of .*, and the limit is"),
    ],
)
def test_refusals(kernel, params, message):
    with pytest.raises(InputError, match=message):
        run_one(kernel, data="none", **params)
