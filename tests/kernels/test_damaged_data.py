"""A reference starts from the same rounded inputs as the kernel, so what the formats lose is said apart."""

import numpy as np
import pytest

import perfmodel
import perfmodel.lang as pl
from perfmodel.report.terminal import check_notes
from tests.support import run_one

RNG = np.random.default_rng(0)
X, W = RNG.standard_normal((32, 256), np.float32), RNG.standard_normal((256, 64), np.float32)
MX = {"m": 32, "n": 64, "k": 256, "dtype": "mxfp4", "out_dtype": "float32"}


@pytest.fixture
def run(tmp_path):
    def run(kernel, params=None, **arrays):
        for name, values in arrays.items():
            np.save(tmp_path / f"{name}.npy", values)
        files = {name: str(tmp_path / f"{name}.npy") for name in arrays}
        data = files if "weight" in arrays else {"inputs": files}
        return perfmodel.run({"kernel": kernel, "params": params or {}, "data": data}).runs[0]

    return run


def error(product, exact):
    return np.linalg.norm(product - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize(("kernel", "output"), [("matmul", "c"), ("svd_quant", "y")])
def test_an_output_that_overflows_fails(run, kernel, output):
    sound, lost = run(kernel, activations=X, weight=W), run(kernel, activations=300 * X, weight=100 * W)
    assert sound.check["passed"] and not sound.warnings
    assert lost.failed and lost.check["overflowed"] == np.count_nonzero(~np.isfinite(lost.outputs[output])) > 1000
    assert any(f"the output {output} holds" in warning for warning in lost.warnings)
    (note,) = check_notes([lost])
    assert "overflow" in note and "nan" not in note


def test_a_nan_that_comes_in_is_said_and_is_no_overflow(run):
    a = X.astype(np.float16)
    a[3, 5] = np.nan
    found = run("matmul", {"m": 32, "n": 64, "k": 256}, a=a)
    assert found.check["passed"]
    assert found.warnings == [
        "the input a holds 1 NaN among 8,192 elements",
        "the output c holds 64 NaN among 2,048 elements",
    ]


def test_a_chain_that_overflows_is_said():
    found = run_one("elementwise", rows=1, cols=64, inputs=1, ops="exp exp exp exp", cores=1)
    assert found.warnings == ["the output output holds 64 inf among 64 elements; float16 overflows past 65504"]


def test_a_cast_overflows_on_purpose_only_on_its_own_inputs(run):
    narrowing = {"src": "float32", "dst": "float16"}
    generated = run_one("cast", **narrowing)
    assert np.isinf(generated.outputs["output"]).any() and not generated.warnings
    assert "512 inf" in run("cast", narrowing, input_x=np.full(512, 1e6, np.float32)).warnings[0]


@pytest.mark.parametrize("layouts", [{}, {"a_layout": "column", "b_layout": "column"}])
def test_real_numbers_for_an_mx_operand_get_their_own_scales(run, layouts):
    """Each MXFP4 operand is off by about 12%, and so their product by 17%."""
    found = run("matmul", MX | layouts, a=100 * X, b=W)
    assert error(found.outputs["c"], 100 * X @ W) < 0.2 and not found.warnings


@pytest.mark.parametrize(
    ("a", "scale", "said"),
    [
        (np.sign(X), 1, None),
        (np.full_like(X, 7), 1, "the input a: 8,192 of 8,192 values are clipped"),
        (np.full_like(X, 0.1), 1, "the input a: 100% of the values are lost"),
        (np.where(X > 0, np.inf, 1), 1, f"the input a: {(X > 0).sum():,} inf or NaN values are lost"),
        (np.sign(X), 3, "the input a_scale: 256 scales are not powers of two"),
    ],
)
def test_what_mx_elements_and_scales_lose_is_said(run, a, scale, said):
    warnings = run("matmul", MX, a=a, a_scale=np.full((32, 8), scale, np.float32)).warnings
    assert [warning.startswith(said) for warning in warnings] == [True] * bool(said)


def test_codes_without_their_scales_are_said(run):
    assert "without a_scale" in run("matmul", MX, a=np.ones((32, 256), np.uint8)).warnings[0]


@pytest.mark.parametrize(("kernel", "params"), [("matmul", {"dtype": "mxfp4"}), ("svd_quant", {"smooth": False})])
def test_values_beside_an_outlier_are_said_to_be_lost(run, kernel, params):
    """One in each 32 is a thousand times the others, so 31 of 32 round to 0."""
    x = np.tile(np.float32([1000] + [1] * 31), (32, 8))
    (warning,) = run(kernel, params, activations=x, weight=W / 100).warnings
    assert "97% of the values are lost" in warning


@pytest.mark.parametrize("kernel", ["matmul", "svd_quant"])
def test_activations_that_underflow_are_said(run, kernel):
    assert "100% of the values are lost" in run(kernel, activations=X * 1e-12, weight=W).warnings[0]


@pytest.mark.parametrize("side", ["weight", "activations"])
def test_a_dead_channel_is_smoothed_as_a_nearly_dead_one_is(run, side):
    errors, dead = [], [5, 70, 140, 200]
    for factor in (1e-6, 0):
        x, w = X.copy(), W / 16
        x[:, dead] *= 50 if side == "weight" else factor
        w[dead] *= factor if side == "weight" else 50
        found = run("svd_quant", {"rank": 1}, activations=x, weight=w)
        errors.append(found.quantisation["error"])
    assert errors[1] < 1.1 * errors[0] < 0.25
    assert found.warnings[0].startswith(f"dead channels, all zero in the {side}: 4 (5, 70, 140, 200)")


@pl.kernel
def to_fp8(launch, value: float = 1):
    x, y = launch.input("x", (64,), pl.float32), launch.output("y", (64,), pl.float8_e4m3fn)
    launch.cores = 1

    @launch.on_vector_cores
    def program(core):
        src, dst = core.buffer(pl.VECCALC, 64, pl.float32), core.buffer(pl.VECCALC, 64, y.dtype)
        core.copy(src, x)
        core.barrier()
        core.cast(dst, src, saturate=True)
        core.barrier()
        core.copy(y, dst)

    launch.inputs(lambda data: {"x": np.full(64, value)})
    launch.reference(lambda x: x)


@pytest.mark.parametrize(
    ("value", "said"), [(448, None), (1000, "the output y: 64 of 64 values are clipped"), (1e39, "overflow float32")]
)
def test_a_users_kernel_hears_of_its_own_losses(value, said):
    found = run_one(f"{__file__}:to_fp8", value=value)
    assert said in found.warnings[0] if said else not found.warnings


@pytest.mark.parametrize("kernel", ["matmul", "svd_quant"])
def test_an_output_that_underflows_is_said(run, kernel):
    assert any(
        "all the values underflow float16" in each for each in run(kernel, activations=X / 100, weight=W / 1e5).warnings
    )


@pytest.mark.parametrize(
    ("dst", "factor", "said"),
    [("float16", 1, None), ("float16", 1e-9, "100% of the values are lost"), ("int16", 1e9, "are clipped")],
)
def test_a_cast_of_a_users_values_says_what_it_loses(run, dst, factor, said):
    warnings = run("cast", {"count": 256, "src": "float32", "dst": dst}, input_x=X[0] * factor).warnings
    assert [said in warning for warning in warnings] == [True] * bool(said)
