"""Several launches on one device."""

import json

import numpy as np
import pytest

import perfmodel
import perfmodel.lang as pl
from perfmodel.base.errors import InputError
from tests.explanation.explaining import command
from tests.support import ideal_chip

# 12,800 B take 100 cycles through a port, and 1,000 from HBM.
CHIP = ideal_chip({"hbm.bandwidth": "12.8 GB/s"})


@pl.kernel
def move(launch, shape: tuple[int, ...] = (6400,), plus: int = 0):
    x, y = launch.input("x", shape, pl.int16), launch.output("y", shape, pl.int16)
    launch.cores = 1

    @launch.on_vector_cores
    def program(core):
        tile = core.buffer(pl.VECCALC, shape, pl.int16)
        core.copy(tile, x)
        core.barrier()
        if plus:
            core.adds(tile, tile, plus)
            core.barrier()
        core.copy(y, tile)

    launch.reference(lambda x: x + plus)


@pl.kernel
def waits(launch):
    x, launch.cores = launch.input("x", 6400, pl.int16), 1
    launch.on_vector_cores(lambda core: core.scalar(abs(core.get_value(x[7]))))


def step(x=None, y=None, kernel="move", **params):
    tensors = {name: shared for name, shared in {"x": x, "y": y}.items() if shared}
    return {"kernel": f"{__file__}:{kernel}", "params": params, "tensors": tensors}


def run(*launches, data="first", **keys):
    return perfmodel.run({"chip": CHIP, "launches": list(launches), **keys}, data).runs


@pytest.mark.parametrize("data", ["first", "none"])
@pytest.mark.parametrize("shapes", [([6400], [6400]), ([50, 128], [6400]), ([6400], [50, 128]), ([100, 64], [25, 256])])
def test_a_second_launch_finds_the_firsts_output_in_l2(shapes, data):
    first, second, stranger = run(step(y="h", shape=shapes[0]), step(x="h", shape=shapes[1]), step(), data=data)
    assert [(each.cycles, each.traffic["hbm_read"]) for each in (first, second, stranger)] == [
        (1100, 12800),
        (200, 0),
        (1100, 12800),
    ]
    assert (second.name, second.after, second.tensors, second.l2_hit_rate) == ("move 2", ["move"], {"x": "h"}, 1)


def test_l2_forgets_what_it_has_no_room_for():
    """The stranger's load pushes the dirty h out, and its store pushes out its own input."""
    chip = CHIP | {"l2.capacity": "12800 B"}
    _, stranger, last = run(step(y="h"), step(), step(x="h"), chip=chip)
    assert (stranger.traffic["hbm_write"], last.traffic["hbm_read"]) == (12800, 12800)


def test_they_share_data_and_update_it_in_place():
    runs = run(step(y="h", plus=1), step(x="h", y="h", plus=10), step(x="h", plus=100))
    start = pl.Data().random(pl.Tensor("x", (6400,), pl.int16, "input"))
    assert [set(each.outputs["y"] - start) for each in runs] == [{1}, {11}, {111}]
    assert all(each.check["passed"] for each in runs)


def test_an_input_that_two_launches_name_is_made_once_and_warm_starts_from_the_whole_row():
    assert [each.cycles for each in run(step(x="w"), step(x="w"))] == [1100, 200]
    assert [each.cycles for each in run(step(), step(), l2_start="warm")] == [200, 200]


def test_a_launch_branches_on_what_an_earlier_one_computed():
    value = int(pl.Data().random(pl.Tensor("x", (6400,), pl.int16, "input"))[7]) + 5000
    assert run(step(y="h", plus=5000), step(), step(x="h", kernel="waits"), data="none")[2].cycles == 11 + value


def test_the_command_gives_each_rows_total_and_dumps_the_last_launch(tmp_path):
    scenario = {"chip": CHIP, "launches": [step(y="h"), step(x="h")], "variants": {"apart": {"launches.1.tensors": {}}}}
    shown = " ".join(command("run", scenario, tmp_path, "--dump", str(tmp_path / "dump")).stdout.split())
    assert "In a row, move; move 2: 1.30 us. In a row, apart: move; apart: move 2: 2.20 us." in shown
    assert "fastest" not in shown and np.fromfile(tmp_path / "dump/y.bin", np.int16).size == 6400
    assert [each["after"] for each in json.loads((tmp_path / "out/result.json").read_text())["runs"]][:2] == [
        [],
        ["move"],
    ]


def test_a_group_of_a_launchs_params_keeps_the_rest():
    scenario = {"launches": [step(plus=3)]}
    (found,) = perfmodel.run(scenario, "none", overrides={"launches.0.params": {"shape": [64]}}).runs
    assert found.params == {"shape": [64], "plus": 3}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"launches": [step(y="h"), step(x="h", shape=[64])]}, "launches.1: .*tensors.x: .* 128 B, but .* 12,800 B"),
        (
            {"launches": [step(y="h"), {"kernel": "cast", "params": {"count": 6400}, "tensors": {"input_x": "h"}}]},
            "it is float16, but h holds int16",
        ),
        ({"launches": [step() | {"tensors": {"z": "h"}}]}, "has no tensor 'z'"),
        ({"launches": [step(), step(plos=1)]}, "launches.1: params.plos: unknown key"),
        ({"launches": [step()], "kernel": "cast"}, "kernel: beside `launches`"),
        ({"launches": [step()], "params": {"m": 1}}, "params: beside `launches`"),
        ({"launches": []}, "kernel: missing"),
    ],
)
def test_bad_lists_are_refused(keys, said):
    with pytest.raises(InputError, match=said):
        perfmodel.run(keys)


def test_an_error_names_its_line(tmp_path):
    (tmp_path / "s.yaml").write_text("launches:\n- kernel: cast\n- kernel: cast\n  params:\n    count: -1\n")
    with pytest.raises(InputError, match=r"s.yaml:5: launches.1: params.count"):
        perfmodel.run(tmp_path / "s.yaml")


@pytest.mark.parametrize("name", ["explain", "sweep", "tune"])
def test_the_other_commands_refuse_a_list(name, tmp_path):
    with pytest.raises(InputError, match="only `run` takes a list of `launches`"):
        command(name, {"launches": [step()], "sweep": {"chip.cube_cores": [1, 2]}}, tmp_path)


SQUARE = {"kernel": "matmul", "params": {"m": 64, "n": 64, "k": 64, "l1_tile": [32, 32, 32]}}


def test_two_inputs_may_be_one_tensor():
    assert run(SQUARE | {"tensors": {"a": "w", "b": "w"}})[0].check["passed"]


def test_a_built_in_that_races_in_place_is_found_without_data():
    with pytest.raises(pl.KernelFault, match="race"):
        run(SQUARE | {"tensors": {"a": "h", "c": "h"}}, data="none")


def test_a_name_that_is_nearly_an_earlier_outputs_is_said():
    with pytest.warns(UserWarning, match="no earlier launch gives 'hiden'.* 'hidden'"):
        run(step(y="hidden"), step(x="hiden"), data="none")
