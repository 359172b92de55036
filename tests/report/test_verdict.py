"""Which variant is said to win, and whose cautions are whose."""

import pytest

import perfmodel
from perfmodel.report import sweep as report
from perfmodel.report.terminal import cautions
from perfmodel.report.verdict import comparisons
from perfmodel.search.sweep import Plan
from perfmodel.study.scenario import Scenario
from tests.explanation.explaining import command
from tests.support import ideal_chip, run_one


@pytest.fixture(scope="module")
def like():
    run = run_one("matmul", data="none", m=16, n=16, k=16)
    return lambda name, task_us, **fields: run.model_copy(update={"name": name, "task_us": task_us, **fields})


@pytest.mark.parametrize("fault", [{"check": {"passed": False}}, {"broken_rules": ["events"]}])
def test_a_wrong_or_unsafe_variant_is_not_the_fastest(like, fault):
    (said,) = comparisons([like("own", 100), like("bad", 10, **fault), like("good", 80)])
    assert said == (
        "The fastest variant is good: 80.00 us, 20.0% less than own. "
        "Not ranked, for a failed check or a broken rule: bad."
    )


def test_a_smaller_problem_is_not_a_faster_variant():
    variants = {"less": {"params.count": 512}, "small tiles": {"params.tile": 64}}
    runs = perfmodel.run({"kernel": "cast", "params": {"count": 2**16}, "variants": variants}, "none").runs
    assert runs[1].task_us < runs[0].task_us
    assert list(comparisons(runs)) == [
        "For 131,072 elements: No variant is faster than scenario.",
        "less is the only run of its problem, so it is not ranked.",
    ]


def test_a_caution_names_the_runs_that_it_is_true_of(like):
    runs = [
        like("a", 1, accuracy={"statement": "Expect 9%."}, warnings=["of all"]),
        like("b", 1, accuracy={"statement": "Expect 12%."}, warnings=["of all", "of one"]),
    ]
    assert list(cautions(runs)) == ["For a: Expect 9%.", "For b: Expect 12%.", "Warning: of all", "Warning (b): of one"]


@pytest.mark.parametrize(
    ("capacity", "bandwidth", "said"),
    [("128 MiB", "2 TB/s", "tie, because all that is used again fits in L2"), ("1 MiB", "20 GB/s", "outgrows L2")],
)
def test_it_says_why_orders_tie_or_not(capacity, bandwidth, said, tmp_path):
    scenario = {
        "kernel": "matmul",
        "chip": ideal_chip({"cube_cores": 4, "l2.capacity": capacity, "hbm.bandwidth": bandwidth}),
        "params": {"m": 512, "n": 2048, "k": 512, "l1_tile": [128, 128, 128], "schedule": {"offset": 4}},
        "variants": {"rows": {"params.schedule": "row"}},
    }
    assert said in command("run", scenario, tmp_path, "--data", "none").stdout
    assert said in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_the_main_job_has_a_layer_beyond_l2():
    scenario = Scenario.load("svd_quant")
    cases = [scenario.case(name, changes).params for name, changes in scenario.settings().variants.items()]
    assert len({case.schedule for case in cases if (case.m, case.n, case.k) == (8192, 13824, 5120)}) == 3


def test_a_sweep_ranks_no_point_that_races_and_says_its_warnings(capsys):
    params = {"m": 64, "n": 1024, "k": 1024, "l1_tile": [64, 64, 128], "tiling": "small"}
    scenario = {"kernel": "svd_quant", "chip": {"cube_cores": 2}, "params": params, "sweep": {"params.stages": [4, 2]}}
    swept = Plan(Scenario.load(scenario)).run(None, 1)
    assert swept.points[0].run.task_us < swept.points[1].run.task_us
    assert [row[:2] for row in report._ranking(swept.points, 2).rows] == [("1", 2), ("-", 4)]
    report.show_sweep(swept)
    printed = capsys.readouterr().out
    assert "Warning (4): with 4 L1 stages" in printed and "Warning: tiling: small has no effect" in printed
