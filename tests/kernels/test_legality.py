"""The buffer budgets of the cube kernels, and what they refuse before anything runs."""

import pytest

import perfmodel
from perfmodel.kernels.matmul import matmul
from perfmodel.kernels.svd_quant import svd_quant
from perfmodel.program.units import Memory
from perfmodel.sim.device import Device
from tests.support import record, run_one

RESERVED = 8  # KiB of UB, which leaves 248
TINY_PHASE_1, TINY_PHASE_2 = {"mmad1_tile": (32, 32, 64)}, {"l1_tile": (16, 16, 64)}


@pytest.mark.parametrize(
    ("params", "kib"),
    [
        (TINY_PHASE_2, {"UB": 148 + RESERVED, "L1": 256, "L0A": 64, "L0B": 64, "L0C": 64}),
        (TINY_PHASE_2 | {"smooth": False}, {"UB": 83 + RESERVED}),
        (TINY_PHASE_1 | {"tiling": "common"}, {"L1": 384, "L0A": 64, "L0B": 64, "L0C": 256}),
        (TINY_PHASE_1 | {"tiling": "small"}, {"L1": 288, "L0A": 32, "L0B": 64, "L0C": 128}),
        ({"tiling": "common", "bias": True}, {"L1": 385}),
        ({"tiling": "small", "bias": True}, {"L1": 289}),
    ],
    ids=str,
)
def test_svd_quants_buffers(params, kib):
    occupancy = record(svd_quant, **params).program.occupancy
    assert {memory: occupancy[Memory(memory)] / 1024 for memory in kib} == kib


@pytest.fixture
def nothing_runs(monkeypatch):
    monkeypatch.setattr(Device, "launch", lambda *_: pytest.fail("it was simulated"))


SMALL = {"l1_tile": (64, 64, 64)}
WIDE = {"l1_tile": (16, 1040, 64), "mmad2_k": 16, "stages": 1}


@pytest.mark.usefixtures("nothing_runs")
@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"rank": 160}, "rank: 160 is more than 128"),
        ({"rank": 129}, "rank: 129 is more than 128"),
        ({"rank": 48, "mmad1_tile": (128, 32, 256)}, "rank: 48 is more than 32"),
        ({"qmax": 5.9}, "qmax"),
        ({"qmax": 12.1}, "qmax"),
        ({"dtype": "float32"}, "float16, bfloat16"),
        ({"k": 0}, r"params\.k"),
        ({"l1_tile": (128, 256, 128), "l0_k": 256}, "l0_k.*must not exceed"),
        ({"mmad1_l0_k": 512}, "mmad1_l0_k.*must not exceed"),
        ({"mmad2_l0_k": 256}, "mmad2_l0_k.*must not exceed"),
        ({"l1_tile": (256, 128, 512), "l0_k": 320}, "L0A .* needs 81,920 B"),
        ({"l1_tile": (128, 256, 512), "l0_k": 320}, "L0B .* needs 81,920 B"),
        ({"mmad1_l0_k": 144}, "L0A .* needs 73,728 B"),
        ({"mmad2_l0_k": 80}, "L0B .* needs 81,920 B"),
        ({"l1_tile": (272, 256, 256)}, "L0C .* needs 278,528 B"),
        ({"tiling": "common", "stages": {"l0c": 2}}, "L0C .* needs 524,288 B"),
        ({"stages": {"l0c": 2}, "unit_flag": True}, "unit flag needs one L0C stage"),
        ({"mmad1_tile": (128, 128, 96)}, "K must be a multiple of 64"),
        ({"mmad1_tile": (32, 256, 512)}, "L1 .* needs 589,824 B"),
        ({"mmad1_tile": (128, 128, 448)}, "UB .* holds 262,144 B, but this kernel needs 273,408 B"),
        ({"mmad1_tile": (128, 32, 768), "smooth": False}, "UB .* needs 263,168 B.*reserved by the toolkit 8,192"),
        ({"mmad1_tile": (16, 128, 64)}, "scale buffer.*multiple of 32"),
        ({"l1_tile": (128, 256, 96)}, "multiple of 64"),
        ({"l0_k": 32}, "multiple of 64"),
        ({"tiling": "common", "scale_factor_k": 17}, "L1 .* needs 540,672 B"),
        ({"tiling": "common", "scale_factor_k": 16, "bias": True}, "L1 .* needs 525,312 B"),
        ({"tiling": "common", "mmad2_k": 208}, "L1 .* needs 557,056 B"),
        (SMALL | {"stages": {"l1a": 5, "l1b": 4}}, "9 L1 slots"),
        (SMALL | {"stages": {"l0a": 4, "l0b": 5}}, "9 L0 slots"),
        (SMALL | {"stages": 4, "bias": True}, "8 L1 slots.*there are 7"),
        ({"scale_factor_k": 0}, "scale_factor_k"),
        (WIDE | {"bias": True}, "bias table .* needs 4,160 B"),
        ({"l1_tile": (100, 256, 512)}, "M must be a multiple of 16"),
        ({"l1_tile": (128, 200, 512)}, "N must be a multiple of 16"),
        ({"mmad2_k": 24}, "multiple of 16"),
        ({"cores": 33}, "barrier"),
    ],
    ids=str,
)
def test_svd_quant_refuses(params, message):
    with pytest.raises(perfmodel.InputError, match=message):
        run_one("svd_quant", **params)


@pytest.mark.parametrize(
    "params",
    [
        {"rank": 128},
        {"tiling": "common", "scale_factor_k": 16},
        {"mmad1_tile": (128, 128, 384)},
        SMALL | {"stages": 4},
        WIDE | {"l1_tile": (16, 1024, 64), "bias": True},
    ],
    ids=str,
)
def test_svd_quant_takes_what_just_fits(params):
    assert run_one("svd_quant", m=40, n=40, k=100, **params).check["passed"]


@pytest.mark.usefixtures("nothing_runs")
@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"l1_tile": (256, 256, 128), "l0_k": 128}, "L0A .* needs 131,072 B"),
        ({"l1_tile": (256, 256, 128), "l0_k": 256}, "must not exceed"),
        ({"l1_tile": (256, 250, 128)}, "N must be a multiple of 16"),
        ({"dtype": "int8", "l1_tile": (128, 128, 48)}, "multiple of 32"),
        ({"dtype": "mxfp8", "l1_tile": (128, 128, 96)}, "multiple of 64"),
        ({"dtype": "int8", "unit_flag": True}, "unit flag with int8"),
        ({"stages": 5}, "10 L1 slots"),
        ({"scale_factor_k": 2}, "float16 has no scales"),
        ({"out_dtype": "int32"}, "cannot be stored as int32"),
        ({"dtype": "mxfp8", "b_dtype": "mxfp4"}, "cannot multiply mxfp8 by mxfp4"),
        ({"preload_next_tile": True, "stages": 1}, "needs two L1 stages"),
        ({"schedule": {"direction": 2}}, "direction"),
        ({"a_layout": "diagonal"}, "a_layout"),
        ({"cores": 65_536}, "1 to 65,535 blocks"),
    ],
    ids=str,
)
def test_matmul_refuses(params, message):
    with pytest.raises(perfmodel.InputError, match=message):
        run_one("matmul", **params)


@pytest.mark.usefixtures("nothing_runs")
def test_an_overflow_names_the_memory_its_capacity_and_each_buffer():
    message = (
        "L1 on ascend950pr holds 524,288 B, but this kernel needs 884,736 B: "
        "L1A 2 x 98,304; L1B 2 x 196,608; L1A scales 2 x 49,152; L1B scales 2 x 98,304"
    )
    with pytest.raises(perfmodel.InputError, match=message):
        run_one("svd_quant", l1_tile=(128, 256, 1536))


@pytest.mark.usefixtures("nothing_runs")
def test_an_illegal_variant_stops_the_scenario_before_its_first_run():
    with pytest.raises(perfmodel.InputError, match="160"):
        perfmodel.run({"kernel": "svd_quant", "variants": {"wide": {"params.rank": 160}}})


@pytest.mark.usefixtures("nothing_runs")
@pytest.mark.parametrize(("kernel", "params"), [("svd_quant", {}), ("matmul", {"dtype": "mxfp4"})])
def test_mxfp4_on_a_910b_names_the_chips_that_have_it(kernel, params):
    with pytest.raises(perfmodel.InputError, match=r"ascend910b1 cannot multiply mxfp4.*ascend950pr"):
        run_one(kernel, "ascend910b1", **params)


@pytest.mark.parametrize(
    ("chip", "dtype", "tile"),
    [
        ("ascend950pr", "float16", (256, 256, 128)),
        ("ascend950pr", "mxfp8", (256, 256, 256)),
        ("ascend950pr", "mxfp4", (256, 256, 512)),
        ("ascend910b1", "float16", (128, 256, 256)),
    ],
)
def test_matmul_defaults_to_upstreams_tile_and_the_deepest_step_that_fits(chip, dtype, tile):
    resolved = record(matmul, chip, dtype=dtype).resolved
    assert (resolved["l1_tile"], resolved["l0_k"]) == (tile, {"float16": 64, "mxfp8": 128, "mxfp4": 256}[dtype])


def test_every_memory_that_overflows_is_listed():
    with pytest.raises(perfmodel.InputError) as refusal:
        run_one("matmul", data="none", l1_tile=(512, 256, 256))
    assert "L1 on ascend950pr holds 524,288 B, but this kernel needs 786,432 B" in str(refusal.value)
    assert "L0C on ascend950pr holds 262,144 B, but this kernel needs 524,288 B" in str(refusal.value)
