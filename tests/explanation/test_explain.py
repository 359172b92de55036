import json
import shlex

import pytest

import perfmodel
from perfmodel import explanation as study
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.cli import options
from perfmodel.explanation import waste, what_if
from perfmodel.study.output_tiles import output_tiles
from perfmodel.study.scenario import Scenario, parse_overrides
from tests.explanation.explaining import KERNELS, STREAM, command, outcome_of, scenario
from tests.support import IDEAL_CHIP, ROOT

SMALL = {"base": "ascend950pr", "cube_cores": 4}
SLOW_HBM = SMALL | {"hbm": {"bandwidth": "100 GB/s"}}
TILE = [256, 256, 128]


def explained(values):
    loaded = Scenario.load(values)
    return study.explain(loaded, study.recorded(loaded))


@pytest.mark.parametrize(
    ("values", "limit", "named", "first"),
    [
        (scenario("matmul", SMALL, m=512, n=1024, k=2048), "cube", "the cube", "cube rate"),
        (scenario("matmul", SLOW_HBM, m=16, n=1024, k=2048), "HBM contention", "HBM bandwidth", "HBM bandwidth"),
        (scenario(STREAM, SMALL, count=64 * 256, tile=64, cores=8), "latency", "latency", "larger tiles"),
        (scenario(STREAM, IDEAL_CHIP | {"cube_cores": 1}, count=10240, cores=2, work=10, buffers=1),
         "wait for a free buffer", "free buffer", "params.buffers=2"),
        (scenario(STREAM, IDEAL_CHIP | {"cube_cores": 1}, cores=2, work=200), "vector", "vector pipe", "vector rate"),
        (scenario("matmul", SMALL, m=256, n=1280, k=2048, l1_tile=TILE), "load imbalance", "imbalance", "imbalance"),
        (scenario(STREAM, IDEAL_CHIP | {"cube_cores": 1}, count=10240, cores=2, work=10, barrier=True),
         "barrier", "barriers", "params.barrier=false"),
    ],
)  # fmt: skip
def test_it_names_the_limit_and_its_first_suggestion_keeps_its_promise(values, limit, named, first):
    explanation = explained(values)
    assert explanation.limit == limit
    assert named in explanation.summary[0].partition("limited by")[2].partition(";")[0]
    assert sum(part.us for part in explanation.critical_path) == pytest.approx(explanation.run.task_us)

    kind = "chip" if first.endswith(("rate", "bandwidth")) else "kernel"
    best = next(each for each in explanation.what_if if each.kind == kind)
    assert first in best.change and best.gain > 0.2
    typed = shlex.split(what_if.options(best.set))[1::2]
    assert perfmodel.run(values, "none", overrides=parse_overrides(typed)).runs[0].task_us == best.task_us
    assert f"{best.task_us:,.2f} us" in " ".join(explanation.summary)


def test_no_what_if_can_race_on_the_chip(tmp_path):
    values = scenario("svd_quant", SMALL, m=64, n=256, k=512, l1_tile=[64, 64, 128])
    document = json.loads(command("explain", values, tmp_path, "--json").stdout)
    barred = {each["change"]: each["reason"] for each in document["not_tried"]}
    assert "can race" in barred["Another stage of L1 buffers"]
    assert not [each for each in document["what_if"] if "L1 buffers" in each["change"]]


def test_every_what_if_of_a_warm_svd_quant_can_be_repeated(tmp_path):
    values = scenario("svd_quant", SMALL, m=512, n=768, k=512, unit_flag=False, schedule={"tail": "none"}) | {
        "l2_start": "warm"
    }
    document = json.loads(command("explain", values, tmp_path, "--json").stdout)
    assert document == json.loads((tmp_path / "out" / "explain.json").read_text())
    times = [each["task_us"] for each in document["what_if"]]
    assert times == sorted(times)
    for each in document["what_if"]:
        assert perfmodel.run(values, "none", overrides=parse_overrides(each["set"])).runs[0].task_us == each["task_us"]
    changes = " ".join(each["change"] for each in document["what_if"])
    for words in ("unit flag", "tail split", "swizzle", "HBM band", "L2 band", "L2 cap", "port", "vector rate"):
        assert words in changes
    for key in ("critical_path", "by_phase", "by_line"):
        assert sum(part["us"] for part in document[key]) == pytest.approx(document["run"]["task_us"])
    assert {"launch", "main"} < {part["phase"] for part in document["by_phase"]}


def test_a_change_that_races_or_shrinks_the_problem_is_not_suggested():
    explanation = explained(scenario(f"{KERNELS}:reuses_one_buffer"))
    assert [each.change for each in explanation.what_if if each.kind == "kernel"] == []
    reasons = {each.change: each.reason for each in explanation.not_tried}
    assert "race" in reasons["No barrier"] and "another problem" in reasons["Tiles of half the size"]
    assert explanation.summary[1].startswith("No change to the kernel")


def test_a_tile_that_drops_work_is_not_suggested():
    explanation = explained(scenario(f"{KERNELS}:drops_its_tail"))
    assert "another problem" in {each.change: each.reason for each in explanation.not_tried}["Tiles of twice the size"]


def test_a_racing_kernel_is_not_explained():
    with pytest.raises(KernelFault, match="race"):
        explained(scenario(f"{KERNELS}:reuses_one_buffer", barrier=False))


def test_a_large_run_tries_only_the_likeliest_changes(monkeypatch):
    monkeypatch.setattr(what_if, "BUDGET", 0)
    explanation = explained(scenario("matmul", SLOW_HBM, m=16, n=1024, k=512))
    chip = [each.change for each in explanation.what_if if each.kind == "chip"]
    assert len(chip) == what_if.ALWAYS_TRIED and "Twice the HBM bandwidth" in chip
    assert "Twice the cube rate" in [each.change for each in explanation.not_tried]


def test_a_run_too_large_for_memory_is_refused_before_it_is_simulated():
    with pytest.raises(InputError, match="up to 3,000,000"):
        explained(scenario("matmul", "ascend950pr", m=16384, n=16384, k=16384))


def test_the_side_figures():
    simulation = outcome_of("matmul", SMALL, m=250, n=1280, k=256, l1_tile=TILE).simulation
    balance = waste.balance(simulation)
    assert (balance.cores, balance.working, balance.tiles, balance.rounds, balance.last_round) == (4, 4, 5, 2, 1)
    assert 0.1 < balance.idle_share < 3 / 8
    assert waste.padding(simulation) == 6 * 1280 * 256
    a, b, c = waste.tensor_traffic(simulation)
    assert (a.size, a.read, a.hbm_read) == (128_000, 5 * 128_000, 128_000)
    assert (b.read, c.written, c.read) == (256 * 1280 * 2, 250 * 1280 * 2, 0)
    assert {each.memory: each.used for each in waste.occupancy(simulation)}["L1"] == 4 * 256 * 128 * 2


def test_the_roofs_are_the_work_over_the_whole_chips_rates():
    outcome = outcome_of("matmul", IDEAL_CHIP | {"cube_cores": 4}, m=256, n=256, k=256)
    expected = {"cube": 256**3 / 4096 / 4 / 1000, "L2": 3 * 2**17 / 1024e6, "HBM": 2 * 2**17 / 1024e6}
    assert waste.roofs(outcome.run, outcome.case.chip) == pytest.approx(expected)


def test_tiles_come_in_the_swizzles_order_with_their_misses():
    schedule = {"order": "swizzle", "offset": 2, "direction": 1}
    outcome = outcome_of("matmul", SMALL, m=768, n=1280, k=128, l1_tile=TILE, schedule=schedule)
    tiles = output_tiles(outcome.simulation, 100)
    assert [(tile.row // 256, tile.column // 256) for tile in tiles] == perfmodel.swizzle_order(3, 5, 2, 1)
    assert [(tile.round, tile.core) for tile in tiles] == [divmod(number, 4) for number in range(15)]
    assert sum(tile.hbm_bytes for tile in tiles) == (768 + 1280) * 128 * 2
    assert tiles[-1].hbm_bytes == 0
    assert output_tiles(outcome.simulation, 8) == tiles[:8]


@pytest.mark.parametrize("chip", ["ascend950pr", "ascend910b1"])
@pytest.mark.parametrize("more", [{"epilogue": "gelu"}, {"split_k": 2}, {"preload_next_tile": True}])
def test_the_tiles_read_both_operands_once_whichever_core_stores_them(chip, more):
    outcome = outcome_of("matmul", {"base": chip, "cube_cores": 2}, m=512, n=512, k=512, **more)
    assert sum(tile.hbm_bytes for tile in output_tiles(outcome.simulation, 1000)) == 2 * 512 * 512 * 2


def test_a_pasted_change_wins_over_the_commands_own_macro():
    program = str(ROOT / "examples/ascendc/add_relu.asc")
    loaded = options.load(program, ["source.defines.TILE=256"], None, None, ["TILE=128", "FAST"], None, None)
    assert loaded.settings().source.defines == {"TILE": "256", "FAST": "1"}


def test_the_terminal_opens_with_the_verdict_and_has_no_trailing_spaces(tmp_path):
    lines = command("explain", scenario(STREAM, buffers=1), tmp_path).stdout.splitlines()
    assert lines[0].endswith("cold L2") and lines[2].startswith("This run takes 0.25 us and is limited by waiting")
    assert any("explained_kernels.py:" in line and "wait for src free" in line for line in lines)
    assert all(line == line.rstrip() for line in lines)
