"""The kernels and the parameters with which the library's operators are timed."""

import numpy as np
import pytest

import perfmodel
from perfmodel import InputError
from tests.support import BOTH_ARCHITECTURES, ideal_chip, run_on, run_one

X = np.random.default_rng(0).standard_normal((9, 75)).astype(np.float32)
OTHERS = {"full": X[::-1] + 3, "row": X[0] + 3, "column": X[:, :1] + 4}


@BOTH_ARCHITECTURES
@pytest.mark.parametrize("other", OTHERS)
def test_pointwise_broadcasts(chip, other):
    second = OTHERS[other]
    for op, expected in (("sub", X - second), ("div", X / second), ("gate", 2 * X + X * second)):
        inputs = {"x": X, "other": second} | ({"residual": 2 * X} if op == "gate" else {})
        y = run_on("pointwise", chip, inputs, op=op, other=other, dtype="float32").outputs["y"]
        np.testing.assert_allclose(y, expected, rtol=1e-6, atol=1e-6)


def test_pointwise_with_one_input():
    for params, expected in (({"op": "sigmoid"}, 1 / (1 + np.exp(-X))), ({"op": "mul", "other": "scalar"}, 2 * X)):
        y = run_on("pointwise", "ascend950pr", {"x": X}, dtype="float32", **params).outputs["y"]
        np.testing.assert_allclose(y, expected, rtol=1e-6)
    with pytest.raises(InputError, match="exp takes x alone"):
        run_one("pointwise", op="exp", other="row")


@BOTH_ARCHITECTURES
def test_a_quantised_result_is_within_half_a_step(chip):
    x = X[:, :74]
    normalised = x / np.sqrt((x * x).mean(1)[:, None] + 1e-6)
    gated = x[:, :37] / (1 + np.exp(-x[:, :37])) * x[:, 37:]
    for kernel, more, expected in (("rms_norm", {"gamma": np.ones(74)}, normalised), ("swiglu", {}, gated)):
        outputs = run_on(kernel, chip, {"x": x, **more}, dtype="float32", dst="int8").outputs
        step = np.abs(expected).max(1) / 127
        np.testing.assert_allclose(outputs["scale"], step, rtol=1e-5)
        assert np.abs(outputs["y"] - expected / step[:, None]).max() <= 0.501


@pytest.mark.parametrize("sizes", [(100_001, 33, 7777), (0, 0, 5), (3, 10**6, 0)])
def test_a_stream_moves_each_byte_once(sizes):
    run = run_one("stream", **dict(zip("xwy", sizes, strict=True)), rows=100)
    assert (run.traffic["gm_to_ub"], run.traffic["ub_to_gm"]) == (sizes[0] + sizes[1], sizes[2]) and not run.failed


def test_each_overhead_adds_its_cycles():
    """One core with one buffer, on a chip where nothing else overlaps or costs time: 2 tiles of 3 rows of 128."""

    def cycles(**overheads):
        params = {"rows": 6, "cols": 128, "tile": [3, 128], "cores": 1, "buffers": 1, "overheads": overheads or None}
        return run_one("softmax", ideal_chip(), "none", **params).cycles

    assert cycles(start=500) - cycles() == 500
    assert cycles(tile=2000) - cycles(tile=1000) == 2 * 1000
    assert cycles(row=2000) - cycles(row=1000) == 6 * 1000
    assert cycles(element=4) - cycles(element=2) == 2 * 6 * 128


@pytest.mark.parametrize(
    ("kernel", "params", "each", "count"),
    [
        ("matmul", {"m": 32, "n": 48, "k": 64, "l1_tile": [16, 16, 32], "l0_k": 16}, "tile", 6),
        ("matmul", {"m": 32, "n": 48, "k": 64, "l1_tile": [16, 16, 32], "l0_k": 16}, "step", 24),
        ("attention", {"heads": 3, "q_len": 16, "kv_len": 32, "block_kv": 16, "kv_splits": 1}, "tile", 3),
        ("attention", {"heads": 3, "q_len": 16, "kv_len": 32, "block_kv": 16, "kv_splits": 1}, "step", 6),
    ],
)
def test_a_cube_kernels_overheads_change_its_time_and_no_value(kernel, params, each, count):
    runs = [run_one(kernel, ideal_chip(), **params, cores=1, overheads={each: cycles}) for cycles in (10**5, 2 * 10**5)]
    assert runs[1].cycles - runs[0].cycles == count * 10**5 and not runs[0].failed


def test_a_tile_limit_keeps_whole_rows():
    for cols, tile in ((768, [5, 768]), (5120, [1, 5120])):
        assert (
            run_one("rms_norm", data="none", rows=4096, cols=cols, overheads={"tile_limit": 4000}).params["tile"]
            == tile
        )


def held(names, capacity="128 MiB", **more):
    params = {"m": 256, "n": 512, "k": 1024}
    return perfmodel.run(
        {"kernel": "matmul", "params": params, "chip": {"l2.capacity": capacity}, "l2_holds": names, **more}, "none"
    )


def test_what_l2_holds_is_not_read_from_hbm():
    a, b = 2 * 256 * 1024, 2 * 1024 * 512
    assert [held(names).runs[0].traffic["hbm_read"] for names in ([], "a", ["b"], "a, b")] == [a + b, b, a, 0]


def test_what_l2_holds_is_dirty():
    """A fills L2, so C can only go in by pushing as much of it out."""
    assert held("a", "512 KiB").runs[0].traffic["hbm_write"] >= 2 * 256 * 512


def test_l2_holds_names_a_tensor():
    with pytest.raises(InputError, match=r"l2_holds: the kernel has no tensor 'x'\. Valid: a, b, c"):
        held("x")
