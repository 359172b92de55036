import numpy as np
import pytest

import perfmodel
from perfmodel import InputError
from perfmodel.kernels import built_in
from tests.kernels.vector_support import A2, A950
from tests.support import ideal_chip, record, run_one

LARGE = {
    "dequant": {"m": 2047, "n": 7168},
    "transpose": {"n": 24, "s": 4608, "d": 128},
    "antiquant": {"k": 2047, "n": 7168, "dst": "bf16"},
}


@pytest.mark.parametrize(("kernel", "tile"), [("dequant", [4, 8]), ("transpose", [64, 64]), ("antiquant", [8, 128])])
@pytest.mark.parametrize("chip", [A950, A2])
def test_the_default_is_one_tile_on_one_core_and_can_be_repeated(kernel, tile, chip):
    run = run_one(kernel, chip)
    assert (run.params["tile"], run.params["buffers"], run.cores, run.check["passed"]) == (tile, 1, 1, True)
    again = run_one(kernel, chip, **run.params)
    assert (again.params, again.cycles) == (run.params, run.cycles)


@pytest.mark.parametrize("kernel", LARGE)
@pytest.mark.parametrize("chip", [A950, A2, {"base": A2, "memories.ub": "64 KiB"}])
def test_a_large_tensor_gets_every_core_and_a_tile_that_fits(kernel, chip):
    launch = record(built_in(kernel), chip, **LARGE[kernel])
    assert (launch.cores, launch.resolved["buffers"]) == (launch.chip.vector_cores, 2)
    assert launch.chip.memories.ub / 4 < sum(launch.program.occupancy.values()) <= launch.chip.memories.ub
    assert len(launch.program.uses) < 3 * launch.cores + 20  # a start and an end for each core, and shared bodies


def test_a_second_buffer_overlaps_the_pipes():
    """Each of ten tiles loads for 64 cycles and stores for 128. The scales and offsets load once, in 4."""
    sizes = {"k": 640, "n": 128, "tile": [64, 128], "cores": 1}
    one, two = (run_one("antiquant", ideal_chip(), "none", **sizes, buffers=buffers) for buffers in (1, 2))
    work = one.profile["vec_us"] * 1000 / 10
    assert one.cycles == round(64 + 4 + 10 * (work + 128))  # a load hides behind the store before it
    assert two.cycles == round(64 + 4 + work + 128 + 9 * max(work, 128))


@pytest.mark.parametrize(
    ("given", "tile"), [("16x64", [16, 64]), ([16, 64], [16, 64]), (1024, [4, 256]), (64, [1, 64])]
)
def test_forms_of_a_tile(given, tile):
    assert run_one("dequant", data="none", m=32, n=256, tile=given).params["tile"] == tile


@pytest.mark.parametrize("tile", [0, [4, 0], [1, 2, 3], [], "wide", True, 1.5, {"rows": 4}])
def test_a_malformed_tile_is_refused(tile):
    with pytest.raises(InputError, match=r"params.tile: expected \[rows, columns\]"):
        run_one("dequant", tile=tile)


@pytest.mark.parametrize(
    ("kernel", "params"),
    [("dequant", {"m": 2**40, "n": 2**40}), ("transpose", {"b": 2**40}), ("antiquant", {"k": 2**24, "tile": [1, 2]})],
)
def test_absurd_sizes_are_refused(kernel, params):
    with pytest.raises(InputError, match="the limit is"):
        run_one(kernel, data="none", **params)


def test_advice_when_neither_side_alone_can_shrink_enough():
    with pytest.raises(InputError, match=r"The largest tile that fits is \[1, 8192\]"):  # 12 B an element
        run_one("dequant", {"base": A950, "memories.ub": "96 KiB"}, tile=[2**20, 2**20], n=2**20, buffers=1)


def test_the_check_counts_elements_that_differ_from_the_golden_file(tmp_path):
    golden = np.full((4, 8), 6, np.float32)
    golden[1, :3] = 7
    files = {"input/input": np.full(32, 3, np.int32), "input/scale": np.full(8, 2, np.float32), "output/golden": golden}
    for name, values in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        values.tofile(tmp_path / f"{name}.bin")
    check = perfmodel.run({"kernel": "dequant", "data": {"dir": str(tmp_path)}}).runs[0].check
    assert (check["passed"], check["wrong_elements"]) == (False, 3)


def test_the_check_tells_the_two_zeros_apart_but_not_two_nans():
    judge = record(built_in("dequant")).judge
    inputs = {"input": np.zeros((4, 8), np.int32), "scale": np.array([np.nan] + [1] * 7, np.float32)}
    output = np.zeros((4, 8), np.float32)
    output[:, 0], output[0, 1] = -np.nan, -0.0
    assert judge(inputs, {"output": output})["wrong_elements"] == 1


@pytest.mark.parametrize(("name", "size"), [("dequant", "m"), ("transpose", "s"), ("antiquant", "k")])
def test_the_shipped_scenarios_on_a_slice_of_their_tensors(name, size):
    result = perfmodel.run(name, overrides={f"params.{size}": 64, "params.cores": 2})
    runs = {run.name: run for run in result.runs}
    assert runs[name].check["passed"]
    assert runs[name].task_us < runs["one buffer"].task_us
