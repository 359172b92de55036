"""Where the cube kernels' data comes from: a seed, a user's layer, or a folder of .bin files."""

import json
import subprocess
import sys

import numpy as np
import pytest

import perfmodel
import perfmodel.lang as pl
from perfmodel.kernels.svd_quant import svd_quant
from perfmodel.kernels.svd_quant.inputs import smoothing, truncated_svd
from tests.support import ROOT, record, run_one


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def run_with(kernel, data, **params):
    return perfmodel.run({"kernel": kernel, "params": params, "data": data}).runs[0]


@pytest.fixture
def saved(tmp_path):
    def save(**arrays):
        for name, array in arrays.items():
            np.save(tmp_path / f"{name}.npy", array)
        return {name: str(tmp_path / f"{name}.npy") for name in arrays}

    return save


def relative_error(found, exact):
    return np.linalg.norm(found.astype(np.float64) - exact) / np.linalg.norm(exact)


@pytest.mark.parametrize(("decay", "excess"), [(1.0, 1e-2), (0.9, 1e-5)])
@pytest.mark.parametrize("shape", [(200, 120), (120, 200)])
def test_the_truncated_svd_leaves_almost_as_little_as_a_full_one(shape, decay, excess):
    matrix = normal(*shape) * np.float32(decay) ** np.arange(shape[1], dtype=np.float32)
    u, v = truncated_svd(matrix, 16, np.random.default_rng(0))
    values = np.linalg.svd(matrix.astype(np.float64), compute_uv=False)
    assert np.linalg.norm(matrix - u @ v) == pytest.approx(np.linalg.norm(values[16:]), rel=excess)
    np.testing.assert_allclose(v @ v.T, np.eye(16), atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(u, axis=0), values[:16], rtol=3 * excess)


def test_a_rank_above_the_matrixs_own_takes_all_of_it():
    u, v = truncated_svd(normal(5, 9), 16, np.random.default_rng(0))
    assert (u.shape, v.shape) == ((5, 16), (16, 9))
    np.testing.assert_allclose(u @ v, normal(5, 9), atol=1e-5)


def test_smoothing_evens_out_the_ranges_and_shrinks_the_other_side_of_a_dead_channel():
    x, weight = np.array([[-16, 1, 0, 3], [2, 1, 0, 3]], np.float32), np.array([[1], [-4], [5], [0]], np.float32)
    assert smoothing(x, weight).tolist() == [4, 0.5, 2**-14, 2**14]


def test_the_generated_layer_has_outliers_that_svdquant_absorbs():
    problem = {"m": 64, "n": 128, "k": 512}
    ranges = np.abs(record(svd_quant, **problem).load_inputs(pl.Data())["x"]).max(axis=0)
    assert ranges.max() > 8 * np.median(ranges)
    loss = run_one("svd_quant", **problem).quantisation
    assert 0 < loss["error"] < loss["plain_mxfp4_error"] / 2


def plain_mxfp4(values):
    groups = values.astype(np.float64).reshape(len(values), -1, 32)
    scale = 2 ** (np.floor(np.log2(np.abs(groups).max(axis=2, keepdims=True))) - 2)
    levels = np.array([0, 1, 2, 4, 0.5, 1.5, 3, 6])  # the even codes first, which win ties
    nearest = levels[np.abs(np.abs(groups / scale)[..., None] - levels).argmin(axis=3)]
    return (np.sign(groups) * nearest * scale).reshape(values.shape)


@pytest.mark.parametrize("layout", ["kn", "nk"])
def test_a_users_layer_gives_the_sizes_and_the_quantisation_error(saved, layout):
    x, weight, bias = normal(2, 300, 96).astype(np.float16), normal(96, 40), normal(40)
    files = saved(activations=x, weight=weight if layout == "kn" else weight.T, bias=bias)
    run = run_with("svd_quant", files | {"weight_layout": layout}, rank=8)
    assert [run.params[key] for key in ("m", "n", "k", "bias")] == [600, 40, 96, True]
    assert run.check["passed"]
    x = x.reshape(600, 96)
    exact = x.astype(np.float64) @ weight
    errors = (
        relative_error(run.outputs["y"] - bias, exact),
        relative_error(plain_mxfp4(x) @ plain_mxfp4(weight.T).T, exact),
    )
    assert (run.quantisation["error"], run.quantisation["plain_mxfp4_error"]) == pytest.approx(errors, rel=1e-4)
    assert run.quantisation["error"] < 0.2


def test_a_weight_of_low_rank_loses_only_16_bit_roundings(saved):
    files = saved(activations=normal(20, 64), weight=normal(64, 4) @ normal(4, 48))
    assert run_with("svd_quant", files, rank=4).quantisation["error"] < 2e-3


@pytest.mark.parametrize("zero", ["activations", "weight"])
def test_a_layer_of_zeros_gives_zeros(saved, zero):
    arrays = {"activations": normal(4, 64), "weight": normal(64, 8)}
    run = run_with("svd_quant", saved(**arrays | {zero: 0 * arrays[zero]}))
    assert run.check["passed"] and not run.outputs["y"].any()


def test_groups_of_very_different_sizes_pass_the_check(saved):
    gains = np.repeat(np.float32(2) ** np.array([20, -20, 0, 9], np.float32), 32)
    files = saved(activations=normal(40, 128) * gains, weight=normal(128, 48) / gains[:, None] ** 0.5)
    assert run_with("svd_quant", files, dtype="bfloat16", smooth=False, rank=1).check["passed"]


def test_matmul_takes_a_layer_or_its_own_tensors(saved):
    a, b = np.rint(9 * normal(5, 70)), np.rint(9 * normal(70, 3))
    assert np.array_equal(run_with("matmul", saved(activations=a, weight=b), dtype="int8").outputs["c"], a @ b)
    run = run_with("matmul", {"inputs": saved(a=a, b=b)}, m=5, n=3, k=70, out_dtype="float32")
    assert np.array_equal(run.outputs["c"], a @ b)


@pytest.mark.parametrize(
    ("arrays", "params", "message"),
    [
        ({"activations": normal(4, 64), "weight": normal(32, 8)}, {}, r"\[32, 8\], not \[64, 8\]"),
        ({"activations": normal(4, 64), "weight": normal(8, 64)}, {}, "weight_layout: nk"),
        ({"activations": normal(4, 64)}, {"m": 5}, r"\[4, 64\], not \[5, 64\]"),
        ({"weight": normal(64, 8), "bias": normal(9)}, {}, r"\[9\], not \[8\]"),
        ({"bias": normal(256)}, {"bias": False}, "no effect"),
        ({"weight": normal(2, 3, 4)}, {}, "no layer's weight"),
        ({"activations": np.zeros((0, 64))}, {}, "no layer's activations"),
        ({"activations": np.full((4, 64), np.nan)}, {}, "inf or NaN"),
        ({"activations": np.full((4, 64), 1e6)}, {}, "float16 cannot hold"),
        ({"activations": np.array([["a"]])}, {}, "not real numbers"),
        ({"activations": np.array([[{}]])}, {}, r"not a \.npy file of numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_layer_is_refused(saved, arrays, params, message):
    with pytest.raises(perfmodel.InputError, match=message):
        run_with("svd_quant", saved(**arrays), **params)


@pytest.fixture
def folder(tmp_path):
    """A 2 x 2 x 3 layer of rank 1 in upstream's format, with X' = [[1, -0.25, 0.5], [2, 0, 0]]."""
    files = {
        "x": np.array([[2, -0.25, 0.25], [4, 0, 0]], np.float16),
        "smooth_scale": np.array([0.5, 1, 2], np.float16),
        "svd1": np.array([[1, 4, 2]], np.float16),
        "svd2": np.array([[3], [-1]], np.float16),
        "w": np.array([[0x42, 0x01], [0x0A, 0x07]], np.uint8),  # the columns 1, 2, 0.5 and -1, 0, 6
        "w_scale": np.array([[127, 127], [128, 127]], np.uint8),
        "bias": np.array([10, 20], np.float32),
        "qmax": np.array([6], np.float32),
    }
    (tmp_path / "case" / "input").mkdir(parents=True)
    for name, array in files.items():
        array.tofile(tmp_path / "case" / "input" / f"{name}.bin")
    (tmp_path / "case" / "case.json").write_text(json.dumps({"m": 2, "n": 2, "k": 3, "r": 1, "dtype": "float16"}))
    return tmp_path / "case"


Y = [[3 + 10 + 0.75, -1 + 20 + 4], [6 + 10 + 2, -2 + 20 - 4]]


def test_a_folder_goes_in_and_the_dump_comes_out_in_upstreams_bytes(folder, tmp_path):
    arguments = ["--dump", tmp_path / "dump", "--out", tmp_path / "report"]
    (tmp_path / "tiny.yaml").write_text("kernel: svd_quant\ndata: {dir: case}\n")
    command = [sys.executable, "-m", "perfmodel", "run", tmp_path / "tiny.yaml", *arguments]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    assert {path.name: path.read_bytes() for path in (tmp_path / "dump").glob("*.bin")} == {
        "y.bin": np.array(Y, "<f2").tobytes(),
        "c1.bin": np.array([1, 2], "<f2").tobytes(),
        "quant_x.bin": bytes([0xA6, 0x04, 0x06, 0x00]),  # 4, -1, 2 and 4, 0, 0
        "x_scale.bin": bytes([125, 0, 126, 0]),
    }


@pytest.mark.parametrize(("y_error", "passed"), [(0.014, True), (0.016, False)])
def test_golden_files_decide_the_ratio_test(folder, y_error, passed):
    (folder / "golden").mkdir()
    golden = np.array(Y, np.float32) + y_error
    golden.tofile(folder / "golden" / "y_golden.bin")
    (golden + 0.01).tofile(folder / "golden" / "y_cpu.bin")
    run = run_with("svd_quant", {"dir": str(folder)})
    assert run.check["passed"] is passed
    assert run.check["rmse_ratio"] == pytest.approx(y_error / 0.01, rel=1e-3)
    assert run.quantisation is None


@pytest.mark.parametrize(
    ("file", "contents", "params", "message"),
    [
        ("input/w_scale.bin", bytes(2), {}, r"w_scale\.bin has 2 B.*takes 4 B"),
        ("input/x.bin", bytes(14), {}, r"x\.bin has 14 B.*takes 12 B"),
        ("input/svd2.bin", None, {}, r"cannot read .*svd2\.bin"),
        ("case.json", b"[1", {}, "not a JSON object"),
        ("case.json", None, {}, "check the sizes and types in params"),
        ("notes.txt", b"", {"k": 4}, "check the sizes and types in params"),
        ("notes.txt", b"", {"qmax": 8}, r"qmax\.bin holds 6"),
    ],
)
def test_a_bad_folder_is_refused(folder, file, contents, params, message):
    (folder / file).unlink() if contents is None else (folder / file).write_bytes(contents)
    with pytest.raises(perfmodel.InputError, match=message):
        run_with("svd_quant", {"dir": str(folder)}, **params)


def test_an_mx_matmul_reads_scales_in_pairs_across_k(tmp_path):
    (tmp_path / "input").mkdir()
    one = 0x38
    files = {
        "a": [one] * 128,
        "a_scale": [127] * 4,
        "b": [one] * 256,
        "b_scale": [127, 128, 131, 132, 129, 130, 133, 134],
    }
    for name, contents in files.items():
        (tmp_path / "input" / f"{name}.bin").write_bytes(bytes(contents))
    run = run_with("matmul", {"dir": str(tmp_path)}, m=1, n=2, k=128, dtype="mxfp8", out_dtype="float32")
    assert run.outputs["c"].tolist() == [[32 * (1 + 2 + 4 + 8), 32 * (16 + 32 + 64 + 128)]]
