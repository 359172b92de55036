"""A run's range, and what counts as a tie, from left-out errors."""

import json

import pytest

import perfmodel
from perfmodel.accuracy.ranges import coverage, ranges
from perfmodel.chip import load_chip
from tests.support import ROOT, run_one

QUOTED = json.loads((ROOT / "configs/validation.json").read_text())["summary"]["refits"]
LOADS = {
    "short": {"launch": 0.1, "cube": 0.85, "vector": 0},
    "compute-bound": {"launch": 0.09, "cube": 0, "vector": 0.85},
    "memory-bound": {"launch": 0.09, "cube": 0.84, "vector": 0},
}


def row(measured, family, regime="memory-bound", predicted=100, group=None):
    times = {"measured_us": measured, "predicted_us": predicted, "error": predicted / measured - 1}
    return times | {"family": family, "group": group, "loads": LOADS[regime]}


def test_a_range_leaves_a_twentieth_of_the_gaps_at_each_end():
    """39 rows make 40 gaps, so two lie below the second row."""
    found = ranges([row(81 + n, n % 3) for n in range(39)])["memory-bound"]
    assert (found["low"], found["high"], found["rows"]) == (0.82, 1.18, 39)


@pytest.mark.parametrize(("rows", "families", "high"), [(15, 3, 1.05), (14, 3, 1.5), (15, 2, 1.5)])
def test_a_regime_has_its_own_range_if_enough_rows_and_families_are_like_it(rows, families, high):
    others = [row(70, "x"), row(150, "y")]
    found = ranges([*others, *(row(105, n % families, "compute-bound") for n in range(rows))])
    assert found["compute-bound"]["high"] == high and found["short"]["high"] == 1.5


def test_a_range_is_never_narrower_than_repeats_differ():
    found = ranges([row(110, "a")])["short"]
    assert (found["low"], found["high"], found["tie"]) == (0.98, 1.1, 0.02)


def test_coverage_judges_each_family_by_the_others_alone():
    assert coverage([row(90, "a"), row(110, "a"), row(95, "b"), row(130, "b")]) == 0.5


def test_a_tie_is_what_four_in_five_close_rivals_are_misjudged_by():
    close = [each for n in range(1, 6) for each in (row(100, "a", group=n), row(100 + 3 * n, "a", group=n))]
    far = [row(100, "a", group="far"), row(400, "a", predicted=200, group="far")]
    assert ranges(close + far)["memory-bound"]["tie"] == pytest.approx(0.12)


@pytest.mark.parametrize(
    ("kernel", "params", "regime"),
    [
        ("cast", {"count": 64}, "short"),
        ("matmul", {"m": 3072, "n": 3072, "k": 1024, "dtype": "float32"}, "compute-bound"),
        ("copy", {"rows": 16384}, "memory-bound"),
    ],
)
@pytest.mark.parametrize(("chip", "architecture"), [("ascend950pr", "3510"), ("ascend910b2", "2201")])
def test_a_run_has_the_range_of_runs_like_it(kernel, params, regime, chip, architecture):
    run, factors = run_one(kernel, chip, data="none", **params), QUOTED[architecture]["ranges"][regime]
    assert run.accuracy["regime"] == regime
    at_peak = run.macs / 4096 / run.chip["cube_cores"] / load_chip(chip).clock * 1e6
    assert run.range_us[1] == pytest.approx(run.task_us * factors["high"])
    assert run.range_us[0] >= max(at_peak, run.task_us * factors["low"])
    assert run.macs or run.range_us[0] == pytest.approx(run.task_us * factors["low"])


def test_a_chip_of_an_unmeasured_architecture_has_no_range():
    assert run_one("copy", {"base": "ascend950pr", "architecture": 9999}, data="none").range_us is None


def test_a_sweep_calls_a_tie_by_the_recorded_margin(command, tmp_path):
    """An empty launch's time is all but its `init`, which puts one rival inside the margin and one outside."""
    margin = QUOTED["3510"]["ranges"]["short"]["tie"]
    inits = [f"{1000 * (1 + share * margin):.3f} us" for share in (0, 0.9, 1.1)]
    scenario = {"kernel": "cast", "params": {"count": 64}, "sweep": {"chip.launch.init": inits}}
    (tmp_path / "s.yaml").write_text(json.dumps(scenario))
    status, shown, _ = command("sweep", "s.yaml", "--jobs", 1)
    places = [line.split()[0] for line in shown.splitlines() if " us " in line and line[0].isdigit()]
    assert (status, places) == (0, ["1=", "1=", "3"]) and f"within {margin:.0%}" in shown
    table = perfmodel.sweep(scenario, jobs=1)
    assert ((table.low_us < table.task_us) & (table.task_us < table.high_us)).all()
