import json
from pathlib import Path

import pytest

import perfmodel
from perfmodel import InputError
from perfmodel.explanation import sides
from tests.support import ideal_chip

TILE = {"m": 64, "n": 64, "k": 64, "l1_tile": [64, 64, 64], "stages": 1, "unit_flag": False}
ONE_TILE = {"kernel": "matmul", "chip": ideal_chip(), "params": TILE}
"""A and B take 64 cycles each to reach L1, and B 64 more to reach L0. The Mmad takes 64, and the store 64."""
SLOW_CUBE = {"chip.cube.rates.float16": "1024 MAC/cycle"}


def changes(figures):
    return {each.name: round(each.change, 9) for each in figures if round(each.change, 9)}


def test_a_slower_cube_by_hand():
    found = perfmodel.compare(ONE_TILE, changes=SLOW_CUBE)
    assert found.speedup == pytest.approx(320 / 512)
    assert changes(found.critical_path) == {"cube": 0.192} and changes(found.pipes) == {"AIC cube": 0.192}
    assert changes(found.traffic) == {}
    assert [(each.path, each.after) for each in found.settings] == [("chip.cube.rates.float16", "1024 MAC/cycle")]
    assert found.summary == [
        "The time goes from 0.32 to 0.51 us, which is 1.60x as long. The bottleneck moves from MTE2 to cube.",
        "On the critical path: cube +0.19 us.",
        "Of the pipes, AIC cube changes most: it is busy for 0.19 us more.",
        "The traffic is the same.",
    ]


def test_the_changes_on_the_critical_path_add_up_and_a_shared_value_reaches_both_chips():
    found = perfmodel.compare("matmul", overrides={"params.m": 100, "chip.cube_cores": 2}, changes={"chip": "910b1"})
    assert (found.before.chip["cube_cores"], found.after.chip["cube_cores"], found.after.params["m"]) == (2, 2, 100)
    assert sum(each.change for each in found.critical_path) == pytest.approx(found.after.task_us - found.before.task_us)


def test_other_traffic_and_another_problem_are_named():
    found = perfmodel.compare(ONE_TILE, changes={"params.out_dtype": "float32", "params.m": 32})
    assert changes(found.traffic) == {"hbm_read": -4096, "gm_to_l1": -4096, "l1_to_l0a": -4096}
    assert "problems of different sizes" in found.summary[0] and found.summary[-1].endswith("4,096 B less.")


def test_saved_results_and_their_variants(command):
    Path("s.json").write_text(json.dumps(ONE_TILE | {"variants": {"慢": SLOW_CUBE}}))
    assert command("run", "s.json", "--out", "run")[0] == command("explain", "s.json", "--out", "explained")[0] == 0
    for given in (["s.json"], ["run"], ["explained/explain.json", "run/result.json"], ["explained", "s.json"]):
        code, out, _ = command("compare", *given, "--run", "慢", "--json", "--out", "run")
        found = json.loads(out)
        assert (code, found["speedup"], found["critical_path"][0]["name"]) == (0, pytest.approx(320 / 512), "cube")
    code, out, _ = command("compare", "run", "--run", "慢", "--run", "s")
    assert code == 0 and "1.60x as fast" in out and Path("reports/compare/compare.png").is_file()
    assert "cause (us)" in Path("reports/compare/compare.html").read_text("utf-8")
    assert "holds no one run" in command("compare", "run/compare.json", "run")[2]


def test_a_result_whose_path_cannot_be_had_says_why(monkeypatch):
    (run,) = perfmodel.run(ONE_TILE, "none").runs
    for other, reason in (
        (run.model_copy(update={"kernel": "mine.py:mine", "check": {"passed": False}}), "does not hold one"),
        (run.model_copy(update={"cycles": 1}), "does not give its time"),
    ):
        found = perfmodel.compare(run, other)
        assert found.critical_path is None and found.pipes and reason in found.summary[-1]
        assert ("The run after FAILED" in found.summary[-2]) == other.failed
    monkeypatch.setattr(sides, "MAX_OPERATIONS", 3)
    assert "too many to trace" in perfmodel.compare(ONE_TILE, ONE_TILE).summary[-1]


@pytest.mark.parametrize(
    ("finished", "options", "message"),
    [
        (False, {}, "nothing to compare it with"),
        (False, {"runs": "other"}, "there is no run 'other'"),
        (False, {"runs": ["a", "b", "c"]}, "not of 3"),
        (False, {"changes": {"params.mm": 1}}, "params.mm: unknown key"),
        (True, {"changes": SLOW_CUBE}, "nothing can be changed in a finished result"),
        (True, {"overrides": SLOW_CUBE, "runs": "scenario"}, "nothing can be changed in a finished result"),
    ],
)
def test_refusals(finished, options, message):
    with pytest.raises(InputError, match=message):
        perfmodel.compare(perfmodel.run(ONE_TILE, "none") if finished else ONE_TILE, **options)


def test_a_damaged_result_is_not_taken_for_a_scenario(tmp_path):
    (saved := tmp_path / "result.json").write_text('{"schema_version": 1, "runs": [],}')
    with pytest.raises(InputError, match=r"result\.json: not valid JSON"):
        perfmodel.compare(saved, ONE_TILE)


def test_a_tuning_is_its_winner_and_a_folder_hides_no_built_in(tmp_path, monkeypatch):
    tuning = perfmodel.tune(ONE_TILE | {"search": {"params.stages": [1, 2]}}, jobs=1)
    assert perfmodel.compare(ONE_TILE, tuning).after.task_us == tuning.best.task_us
    monkeypatch.chdir(tmp_path)
    Path("gelu").mkdir()
    Path("gelu/result.json").write_text(perfmodel.run(ONE_TILE, "none").to_json())
    found = perfmodel.compare("gelu", "./gelu")
    assert (found.before.kernel, found.after.kernel) == ("gelu", "matmul")
