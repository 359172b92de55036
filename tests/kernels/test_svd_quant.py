"""`svd_quant` against upstream's golden files, plain NumPy and its documented work division."""

import json

import numpy as np
import pytest
from hypothesis import given

import perfmodel
import perfmodel.lang as pl
from perfmodel.kernels import threads
from perfmodel.kernels.svd_quant import reference, svd_quant
from perfmodel.program.tensors import Region
from perfmodel.program.work import Copy, VectorFunction
from perfmodel.sim.device import simulate
from tests.strategies import chips, seeded, svd_quants
from tests.support import GOLDEN, needs_golden, record, run_one

CASES = [
    "128x256x512r32_float16",
    "133x275x331r24_float16",
    "144x128x608r64_bfloat16",
    "24x48x4224r16_float16",
    "64x320x256r128_float16",
]
SETTINGS = {"small": {"params.tiling": "small"}, "common": {"params.tiling": "common"}, "3": {"chip.cube_cores": 3}}
FP4 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def metrics(values, golden):
    difference = np.abs(values.astype(np.float64) - golden)
    relative = difference / (np.abs(golden) + 1e-7)
    return np.array([relative.max(), relative.mean(), np.sqrt(np.mean(difference**2))])


@needs_golden
@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("name", CASES)
def test_golden_case(name, setting):
    folder = GOLDEN / "svd_quant" / name
    case = json.loads((folder / "case.json").read_text())
    m, k, groups = case["m"], case["k"], -(-case["k"] // 32)
    run = perfmodel.run({"kernel": "svd_quant", "data": {"dir": str(folder)}}, overrides=SETTINGS[setting]).runs[0]

    def stored(file, type_):
        return np.fromfile(folder / "golden" / f"{file}.bin", type_).reshape(m, -1)

    golden = stored("y_golden", np.float32).astype(np.float64)
    ratios = metrics(run.outputs["y"], golden) / metrics(stored("y_cpu", np.float32), golden)
    assert (ratios <= [5, 1.5, 1.5]).all()
    assert [run.check[f"{metric}_ratio"] for metric in ("mare", "mere", "rmse")] == pytest.approx(ratios)
    assert run.check["passed"] and run.check["upstream_golden"]
    packed = stored("quant_x", np.uint8)
    assert np.array_equal(run.outputs["quant_x"], np.dstack([packed & 15, packed >> 4]).reshape(m, -1)[:, :k])
    assert np.array_equal(run.outputs["x_scale"][:, :groups], stored("x_scale", np.uint8)[:, :groups])
    assert all(run.params[key] == case[key] for key in ("dtype", "smooth", "bias", "qmax"))


def dequantised(codes, scales):
    return FP4[codes] * np.repeat(2.0 ** (scales - 127.0), 32, axis=1)[:, : codes.shape[1]]


@pytest.mark.parametrize(
    ("chip", "params"),
    [
        ({}, {"m": 1, "n": 1, "k": 1, "rank": 1}),
        ({}, {"m": 17, "n": 33, "k": 65, "rank": 7, "bias": True}),
        ({}, {"m": 64, "n": 128, "k": 200, "dtype": "bfloat16"}),
        ({}, {"m": 40, "n": 50, "k": 608, "rank": 128, "smooth": False}),
        ({}, {"m": 9, "n": 20, "k": 555, "smooth": False, "bias": True, "dtype": "bfloat16", "qmax": 10}),
        ({}, {"m": 8, "n": 16, "k": 8300}),  # three loads of scales
        ({}, {"m": 5, "n": 900, "k": 300}),  # four cores, of which three get a block of one row
        ({}, {"m": 2, "n": 900, "k": 300, "smooth": False}),  # two cores get no rows
        ({"cube_cores": 2}, {"m": 801, "n": 40, "k": 600}),  # three full rounds of three strips, and a rest
        ({"cube_cores": 2}, {"m": 513, "n": 40, "k": 600, "smooth": False}),  # a last block of one row
        ({"vector_cores_per_cube": 1}, {"m": 150, "n": 40, "k": 331}),
        ({"vector_cores_per_cube": 3}, {"m": 150, "n": 40, "k": 331}),
        ({"vector_cores_per_cube": 4}, {"m": 3, "n": 40, "k": 331, "smooth": False}),
        ({"cube_cores": 1}, {"m": 130, "n": 130, "k": 900, "stages": 1}),
        ({"cube_cores": 1}, {"m": 130, "n": 130, "k": 900, "stages": 4, "l1_tile": (64, 64, 128), "scale_factor_k": 2}),
    ],
    ids=str,
)
def test_against_plain_numpy(chip, params):
    launch = record(svd_quant, {"base": "ascend950pr"} | chip, **params)
    inputs = launch.load_inputs(pl.Data())
    outputs = simulate(launch.program, launch.chip, inputs=inputs).outputs
    assert launch.judge(inputs, outputs)["passed"]

    half = inputs["x"].dtype
    smoothed = inputs["x"].astype(np.float64) * np.float64(inputs.get("smooth_scale", 1))
    smoothed = smoothed.astype(half).astype(np.float64)
    u, v, c1, y = map(np.float64, (inputs["svd1"], inputs["svd2"], outputs["c1"], outputs["y"]))
    activations = dequantised(outputs["quant_x"], outputs["x_scale"])
    expected = c1 @ v + inputs.get("bias", 0) + activations @ dequantised(inputs["w"].T, inputs["w_scale"].T).T
    rounding = 2.0**-11 if half == np.float16 else 2.0**-8
    for found, exact in ((c1, smoothed @ u), (y, expected)):
        np.testing.assert_allclose(found, exact, rtol=rounding, atol=2e-6 * np.abs(exact).max())
    assert np.linalg.norm(activations - smoothed) <= 0.35 * np.linalg.norm(smoothed)


@seeded(20)
@given(chips, svd_quants)
def test_any_shape_tiling_and_chip_passes_its_check(chip, params):
    assert run_one("svd_quant", chip, **params).check["passed"]


@pytest.mark.parametrize(
    ("m", "n", "tiling", "cores"),
    [
        (256, 256, "small", 2),
        (512, 3072, "small", 32),
        (256, 31 * 256, "small", 32),
        (256, 31 * 256 + 1, "common", 32),
        (189, 3072, "small", 24),
        (1000, 16, "small", 8),
    ],
)
def test_the_choice_of_tiles_and_cores(m, n, tiling, cores):
    run = run_one("svd_quant", data="none", m=m, n=n, k=64)
    assert (run.params["tiling"], run.cores) == (tiling, cores)
    assert run.params["l1_tile"] == [{"small": 128, "common": 256}[tiling], 256, 512]
    assert (run.params["l0_k"], run.params["mmad1_l0_k"], run.params["mmad2_l0_k"]) == (256, 128, 64)


def touched(stream, name):
    """(row, column, rows, columns) of each of a core's copies to or from a tensor."""
    regions = [(i.region, origin) for i, origin in stream if isinstance(i, Copy) and i.region and i.region.name == name]
    return [
        (*(part.start for part in region.slices(origin)), region.rows, region.columns) for region, origin in regions
    ]


def cores_of(**params):
    return {stream.name: stream for stream in record(svd_quant, **params).program.streams}


def test_both_phases_balance_their_tails():
    cores = cores_of(m=2208, n=2048, k=64)
    for core in range(32):
        assert touched(cores[f"AIC{core}"], "c1")[0] == (69 * core, 0, 69, 32)
        assert touched(cores[f"AIV{2 * core}"], "x") == [(69 * core, 0, 35, 64)]
        assert touched(cores[f"AIV{2 * core + 1}"], "x") == [(69 * core + 35, 0, 34, 64)]
        assert len(touched(cores[f"AIC{core}"], "y")) == 3
    last = [touched(cores[f"AIC{core}"], "y")[-1] for core in range(8)]
    assert last[:4] == [(7 * 256 + 64 * part, 5 * 256, 64, 256) for part in range(4)]
    assert last[4:] == [(8 * 256, 5 * 256 + 64 * part, 160, 64) for part in range(4)]


def test_full_blocks_go_round_the_cores_and_a_single_row_needs_one_aiv():
    cores = cores_of(chip={"base": "ascend950pr", "cube_cores": 2}, m=513, n=16, k=64)
    rows = [[(row, height) for row, _, height, _ in touched(cores[f"AIV{core}"], "x")] for core in range(4)]
    assert rows == [
        [(0, 64), (256, 64), (512, 1)],
        [(64, 64), (320, 64)],
        [(128, 64), (384, 64)],
        [(192, 64), (448, 64)],
    ]


def test_the_order_of_an_aics_loads():
    stream = cores_of(m=16, n=16, k=4608, bias=True)["AIC0"]
    loads = [i.src.name for i, _ in stream if isinstance(i, Copy) and isinstance(i.src, Region)]
    with_scales, without = ["quant_x", "x_scale", "w", "w_scale"], ["quant_x", "w"]
    assert loads == ["svd1"] * 18 + ["c1", "svd2", "bias"] + with_scales + without * 7 + with_scales


@pytest.mark.parametrize(("dtype", "operations"), [("float16", 2800 + 4 * 64), ("bfloat16", 1392)])
def test_the_register_operations_of_a_full_strip(dtype, operations):
    """As in the source, a load that parts two registers counts twice, and float16 fills four in its last loop."""
    stream = cores_of(m=128, n=16, k=256, dtype=dtype)["AIV0"]
    functions = [instruction for instruction, _ in stream if isinstance(instruction, VectorFunction)]
    loops = [loop for function in functions for loop in function.loops if loop.stores]  # not the constant fills
    counts = sum(loop.iterations * np.array([loop.loads, loop.stores, len(loop.ops)]) for loop in loops)
    assert counts.tolist() == [452 + 2 * 64, 328 + 1, operations]


def test_no_load_of_phase_2_starts_before_phase_1_is_in_gm():
    *earlier, main = run_one("svd_quant", data="none", m=700, n=900, k=600).phases
    assert len(earlier) == 2
    assert main.start_us >= max(phase.end_us for phase in earlier)


def test_the_figures_depend_neither_on_threads_nor_on_what_is_worked_out_ahead(monkeypatch):
    monkeypatch.setattr(reference, "ROWS_AT_ONCE", 16)
    scenario = {"kernel": "svd_quant", "params": {"m": 100, "n": 64, "k": 128}}
    (usual,) = perfmodel.run(scenario).runs
    monkeypatch.setattr(reference, "ELEMENTS_AHEAD", 2 * 16 * 64)
    monkeypatch.setattr(threads, "MAX_THREADS", 1)
    (plain,) = perfmodel.run(scenario).runs
    assert usual.check["passed"] and (plain.check, plain.quantisation) == (usual.check, usual.quantisation)
