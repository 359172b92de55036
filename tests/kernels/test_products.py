"""Batches, groups, a split k, epilogues and the quantised forms, against plain NumPy."""

from math import erf

import numpy as np
import pytest

import perfmodel
from perfmodel import InputError
from perfmodel.kernels.matmul import matmul
from perfmodel.program.work import Mmad
from tests.support import BOTH_ARCHITECTURES, record, run_on, run_one

M, N, K = 45, 70, 300
TILE = {"l1_tile": [32, 32, 64]}
SIZES = [5, 0, 41, 1, 0]


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float16)


def integers(bound, *shape):
    return np.random.default_rng(shape).integers(-bound, bound, shape, np.int8)


def exact(*arrays):
    return [array.astype(np.float64) for array in arrays]


def assert_near(got, expected):
    np.testing.assert_allclose(got.astype(np.float64), expected, rtol=2**-10, atol=2e-4)


@BOTH_ARCHITECTURES
@pytest.mark.parametrize("split_k", [3, "stream"])
def test_the_parts_of_k_add_up_and_the_bias_is_in_once(split_k, chip):
    a, b, bias = integers(100, M, K), integers(100, K, N), np.arange(N, dtype=np.int32)
    run = run_on(
        "matmul", chip, {"a": a, "b": b, "bias": bias}, dtype="int8", bias=True, split_k=split_k, l1_tile=[32, 64, 64]
    )
    assert (run.outputs["c"] == a.astype(int) @ b + bias).all() and run.macs == M * N * K
    assert [phase.name for phase in run.phases] == ["main", "reduce"]


def test_stream_k_gives_every_core_the_same_work():
    """Four tiles on three cores: one each, and a third of the last."""
    launch = record(matmul, {"cube_cores": 3}, m=64, n=64, k=3072, split_k="stream", **TILE)
    macs = [sum(each.macs for each, _ in stream if isinstance(each, Mmad)) for stream in launch.program.streams]
    assert list(filter(None, macs)) == [32 * 32 * 4096] * 3


def test_splitting_k_pays_for_few_rows_and_not_for_many():
    def gain(m):
        whole, split = (run_one("matmul", data="none", m=m, n=256, k=4096, split_k=count).task_us for count in (1, 8))
        return whole / split

    assert gain(16) > 2 and gain(8192) < 1


EPILOGUES = {
    "relu": lambda x: x * (x > 0),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "gelu": lambda x: x * (1 + np.vectorize(erf)(x / 2**0.5)) / 2,
    "add": lambda x: x + normal(M, N),
}


@BOTH_ARCHITECTURES
@pytest.mark.parametrize(("epilogue", "split_k"), [("relu", 1), ("silu", 2), ("gelu", 1), ("add", "stream")])
def test_epilogues(epilogue, split_k, chip):
    a, b = normal(M, K), normal(K, N) / np.float16(16)
    inputs = {"a": a, "b": b} | ({"residual": normal(M, N)} if epilogue == "add" else {})
    run = run_on("matmul", chip, inputs, epilogue=epilogue, split_k=split_k, l1_tile=[32, 48, 64])
    assert_near(run.outputs["c"], EPILOGUES[epilogue](np.matmul(*exact(a, b))))
    if split_k == 1:
        sent = (0, 4 * M * 72) if "950" in chip else (4 * M * N, 0)  # a row in UB is whole 32 B blocks
        assert (run.traffic["l0c_to_gm"], run.traffic["l0c_to_ub"]) == sent and run.profile["vec_us"] > 0


@BOTH_ARCHITECTURES
def test_a_scale_for_each_token_and_each_channel(chip):
    inputs = {"a": integers(128, M, K), "b": integers(128, K, N)}
    inputs |= {
        "a_scale": np.linspace(1, 2, M, dtype=np.float32),
        "b_scale": 2.0 ** -np.linspace(8, 12, N, dtype=np.float32),
    }
    run = run_on("matmul", chip, inputs, dtype="int8", epilogue="dequant", **TILE)
    assert_near(
        run.outputs["c"], np.matmul(*exact(inputs["a"], inputs["b"])) * np.outer(inputs["a_scale"], inputs["b_scale"])
    )
    assert run.quantisation is None  # it was given only codes


@BOTH_ARCHITECTURES
@pytest.mark.parametrize(
    ("bits", "group", "layout", "split_k"), [(8, None, "row", 1), (4, 96, "column", 2), (4, 32, "row", "stream")]
)
def test_weights_alone_are_quantised(bits, group, layout, split_k, chip):
    groups = -(-K // group) if group else 1
    a, codes, scale = normal(M, K), integers(2 ** (bits - 1), K, N), 2.0 ** (integers(2, groups, N) - bits)
    offset = integers(3, N, groups).T.astype(np.float16)
    inputs = {"a": a, "b": codes, "b_scale": scale.squeeze(), "b_offset": offset.squeeze()}
    params = {"b_dtype": f"int{bits}", "group_size": group, "offset": True, "b_layout": layout, "split_k": split_k}
    run = run_on("matmul", chip, inputs, **params, l1_tile=[32, 48, 64])
    own = np.arange(K) // (group or K)
    assert_near(run.outputs["c"], exact(a)[0] @ ((codes + offset[own]) * scale[own]))
    assert run.traffic["ub_to_l1"] > 0 if "950" in chip else run.traffic["ub_to_gm"] > 2 * K * N


@BOTH_ARCHITECTURES
@pytest.mark.parametrize("layout", ["row", "column", "nz"])
def test_a_batch(layout, chip):
    a, b, bias = normal(3, 20, 32), normal(3, 32, 48), normal(3, 48)
    stored = {"row": b, "column": b.swapaxes(1, 2), "nz": b.reshape(3, 32, 3, 16).swapaxes(1, 2).reshape(3, 3, -1)}
    inputs = {"a": a, "b": stored[layout], "bias": bias}
    run = run_on("matmul", chip, inputs, batch=3, m=20, n=48, k=32, b_layout=layout, bias=True)
    assert_near(run.outputs["c"], np.matmul(*exact(a, b)) + bias[:, None])


@BOTH_ARCHITECTURES
@pytest.mark.parametrize("params", [{}, TILE | {"split_k": "stream"}], ids=["auto", "stream"])
def test_groups_may_be_empty_or_ragged(params, chip):
    x, w = normal(sum(SIZES), 128), normal(len(SIZES), 128, 64)
    run = run_on("grouped_matmul", chip, {"x": x, "w": w}, group_sizes=SIZES, **params)
    assert_near(run.outputs["y"], np.einsum("mk,mkn->mn", *exact(x, w.repeat(SIZES, axis=0))))
    assert run.traffic["hbm_read"] == x.nbytes + 3 * w[0].nbytes  # an empty group's weight is not read


def test_a_lone_group_of_column_major_weights_has_its_scales():
    run = run_on("grouped_matmul", "910b2", {}, group_sizes=[3], n=40, k=32, b_dtype="int8", b_layout="column")
    assert run.quantisation["error"] < 0.01


def test_each_group_goes_on_from_the_core_where_the_last_ended():
    assert run_one("grouped_matmul", data="none", group_sizes="1, 0, 33, 2", n=32, k=64, **TILE).cores == 4


# A code loses a step over sqrt(12), and 2^(bits - 1) steps cover about 3 sigma. Two operands add in squares.
@pytest.mark.parametrize("kernel", ["matmul", "grouped_matmul"])
@pytest.mark.parametrize(
    ("chip", "params", "low", "high"),
    [
        ("910b2", {"dtype": "int8", "scales": "per_token", "epilogue": "relu", "bias": True}, 0.007, 0.014),
        ("910b2", {"dtype": "bfloat16", "b_dtype": "int8", "b_layout": "column"}, 0.005, 0.01),
        ("950pr", {"b_dtype": "int4", "group_size": 32, "offset": True}, 0.06, 0.1),
        ("950pr", {"dtype": "fp8", "b_dtype": "e5m2"}, 0.05, 0.07),
        ("950pr", {"dtype": "fp8", "epilogue": "dequant", "b_layout": "nz"}, 0.03, 0.045),
        ("950pr", {"dtype": "mxfp8", "split_k": 2, "b_layout": "column"}, 0.03, 0.05),
        ("950pr", {"dtype": "mxfp4"}, 0.14, 0.19),
    ],
    ids=["W8A8", "W8A16", "W4A16", "fp8", "scaled fp8", "mxfp8", "mxfp4"],
)
def test_each_quantised_form_reports_its_error(kernel, chip, params, low, high):
    rows = {"m": M} if kernel == "matmul" else {"group_sizes": SIZES}
    assert low < run_on(kernel, chip, {}, **rows, n=N, k=K, **params).quantisation["error"] < high


@pytest.mark.parametrize(
    "params", [{"b_dtype": "int4"}, {"dtype": "int8", "epilogue": "dequant"}, {"dtype": "fp8"}], ids=str
)
def test_floats_are_quantised_and_the_error_is_against_their_product(params):
    a, b = normal(M, K), normal(K, N)
    run, product = run_on("matmul", "950pr", {"a": a, "b": b}, **params), np.matmul(*exact(a, b))
    lost = np.linalg.norm(run.outputs["c"].astype(np.float64) - product) / np.linalg.norm(product)
    assert 0.005 < lost < 0.2 and run.quantisation["error"] == pytest.approx(lost, rel=1e-4)


@pytest.mark.parametrize("k", [50, 96, 112])
def test_each_matrix_of_a_batch_has_its_own_mx_groups(k):
    a, b = normal(2, 20, k), normal(2, k, 48) * np.float16([[[1]], [[64]]])
    c, product = run_on("matmul", "950pr", {"a": a, "b": b}, dtype="mxfp8").outputs["c"], np.matmul(*exact(a, b))
    assert (np.linalg.norm(c - product, axis=(1, 2)) < 0.06 * np.linalg.norm(product, axis=(1, 2))).all()


def test_codes_from_an_earlier_launch_give_the_right_product_and_no_figure():
    first = {"kernel": "quantize", "params": {"rows": 20, "cols": 96}, "tensors": {"y": "codes", "scale": "scales"}}
    params = {"m": 20, "n": 64, "k": 96, "dtype": "int8", "scales": "per_token"}
    second = {"kernel": "matmul", "params": params, "tensors": {"a": "codes", "a_scale": "scales"}}
    result = perfmodel.run({"launches": [first, second]})
    assert not result.failed and result.runs[1].quantisation is None and list(result.outputs) == ["c"]


def test_plain_fp8_takes_codes():
    codes = np.array([[0x38, 0x40, 0xC4]], np.uint8)  # 1, 2 and -3
    assert run_on("matmul", "950pr", {"a": codes, "b": codes.T}, dtype="fp8").outputs["c"] == 14


def test_what_was_chosen_or_left_out_is_said():
    assert run_one("matmul", m=1, n=1, k=20, split_k=8).warnings == [
        "k = 20 has room for only 2 of the 8 parts of split_k"
    ]
    result = perfmodel.run(
        {"kernel": "matmul", "params": {"m": 1, "b_dtype": "int8"}}, inputs={"b": integers(8, 32, 32)}
    )
    assert result.runs[0].warnings == ["the input b is given without b_scale, so that is generated"]


@pytest.mark.parametrize(
    ("kernel", "params", "message"),
    [
        ("matmul", {"split_k": 0}, "expected stream or a count from 1 to 64"),
        ("matmul", {"split_k": 2, "cores": 33}, "cannot wait for more than 32 cores"),
        ("matmul", {"split_k": 2, "a_resident": True}, "params.a_resident: is for one plain product"),
        ("matmul", {"batch": 2, "schedule": {"tail": "even"}}, "params.schedule: is for one plain product"),
        ("matmul", {"dtype": "fp8", "chip": "910b2"}, "cannot multiply float8_e4m3fn"),
        ("matmul", {"dtype": "float32", "b_dtype": "int8"}, "cannot multiply float32 by int8"),
        ("matmul", {"dtype": "mxfp8", "epilogue": "dequant"}, "nothing to dequantise"),
        ("matmul", {"group_size": 128}, "params.group_size: is for weight-only"),
        ("matmul", {"b_dtype": "int4", "b_layout": "nz"}, "row-major or column-major"),
        ("matmul", {"dtype": "int8", "epilogue": "relu", "out_dtype": "int32"}, "cannot be stored as int32"),
        ("matmul", {"epilogue": "relu", "unit_flag": True}, "the unit flag needs one copy"),
        ("matmul", {"batch": 2**20}, "params.batch: .* past the limit"),
        ("grouped_matmul", {"group_sizes": [0, 0]}, "every group is empty"),
        ("grouped_matmul", {"group_sizes": [3, -1]}, "params.group_sizes.1"),
        ("grouped_matmul", {"group_sizes": []}, "params.group_sizes"),
    ],
)
def test_refusals(kernel, params, message):
    with pytest.raises(InputError, match=message):
        run_one(kernel, data="none", **params)
