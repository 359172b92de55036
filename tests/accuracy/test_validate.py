import json

import pytest
from typer.testing import CliRunner

from perfmodel.accuracy.tables import read_measurements, shipped_tables
from perfmodel.accuracy.validate import rows_for, statistics, validate
from perfmodel.chip import load_chip
from perfmodel.cli import app
from tests.support import ROOT, run_one

RECORDED = json.loads((ROOT / "configs" / "validation.json").read_text())
IN_FIT = RECORDED["summary"]["subsets"]["fitted"]["architectures"]
ROWS = read_measurements(shipped_tables())
QUICK = [
    row
    for row in ROWS
    if row.task_us < 150 or row.id.startswith(("poly", "add-db", "add-bypass", "reuse", "guide", "mx-basic"))
]


def row(measured, predicted, group="g", **pipes):
    return {
        "id": f"{measured}",
        "chip": "c",
        "group": group,
        "measured_us": measured,
        "predicted_us": predicted,
        "error": predicted / measured - 1,
        "profile": {key: pair[1] for key, pair in pipes.items()},
        "measured_profile": {key: pair[0] for key, pair in pipes.items()},
    }


def test_statistics_worked_by_hand():
    rows = [row(100, 110, mte2_us=(50, 40)), row(104, 104), row(125, 100, aiv_mte2_us=(10, 14)), row(10, 15, None)]
    found = statistics(rows)
    assert found["mean_error"] == pytest.approx((0.1 + 0 + 0.2 + 0.5) / 4)
    assert (found["median_error"], found["worst_error"], found["worst_id"]) == (pytest.approx(0.15), 0.5, "10")
    assert found["pipe_errors"] == {"mte2_us": pytest.approx(0.3)}
    # 100 and 104 are too close to rank. We put 125 first, so both of its pairs are wrong.
    assert (found["pairs"], found["pairs_ordered"], found["mean_pick"]) == (2, 0, 0.8)


def test_a_predicted_tie_is_not_a_right_order():
    found = statistics([row(100, 90), row(200, 90)])
    assert (found["pairs_ordered"], found["mean_pick"]) == (0, 0.5)


def test_accuracy_on_the_quick_rows_gets_no_worse():
    """After a change to the model, `make calibrate` fits the chips and records the figures again."""
    recorded = {each["id"]: each for each in RECORDED["rows"]}
    found = validate(QUICK, jobs=1)
    now = found["rows"]
    assert found["summary"]["pairs_ordered"] >= statistics([recorded[row.id] for row in QUICK])["pairs_ordered"]
    assert len(now) > 60
    for each in now:
        assert abs(each["error"]) <= abs(recorded[each["id"]]["error"]) + 0.002, each["id"]


@pytest.mark.parametrize(("architecture", "rows", "mean"), [("3510", 128, 0.05), ("2201", 76, 0.08)])
def test_the_recorded_mean_error_meets_its_target(architecture, rows, mean):
    found = IN_FIT[architecture]
    assert found["rows"] == rows
    assert found["mean_error"] <= mean


def test_the_950_meets_its_targets_for_the_worst_row_and_the_pipes():
    found = IN_FIT["3510"]
    assert found["worst_error"] <= 0.2
    for pipe, target in {"mac_us": 0.08, "mte1_us": 0.08, "mte2_us": 0.2, "vec_us": 0.2}.items():
        assert found["pipe_errors"][pipe] <= target


@pytest.mark.xfail(strict=True, reason="docs/accuracy.md lists the rows that stand in the way")
@pytest.mark.parametrize(
    ("subset", "architecture", "figure", "target"),
    [
        ("fitted", "3510", "mean_error", 0.04),
        ("left_out", "3510", "mean_error", 0.05),
        ("left_out", "3510", "worst_error", 0.2),
        ("left_out", "2201", "mean_error", 0.08),
        ("left_out", "2201", "worst_error", 0.25),
    ],
)
def test_the_targets_that_are_not_met_yet(subset, architecture, figure, target):
    assert RECORDED["summary"]["subsets"][subset]["architectures"][architecture][figure] <= target


@pytest.mark.parametrize(("architecture", "share"), [("3510", 0.95), ("2201", 0.9)])
def test_the_recorded_order_of_pairs_meets_its_target(architecture, share):
    found = IN_FIT[architecture]
    assert found["pairs_ordered"] >= share * found["pairs"]


@pytest.mark.parametrize("name", ["basic-950-plain", "mx-basic"])
def test_published_figures_alone_predict_the_basic_matmuls(name):
    measured = next(row for row in ROWS if row.id == name).on(load_chip(fitted=False))
    (found,) = validate([measured], jobs=1)["rows"]
    assert found["predicted_us"] == pytest.approx(measured.task_us, rel=0.1)
    assert found["profile"]["mte1_us"] == pytest.approx(measured.profile["mte1_us"], rel=0.1)


def test_a_chip_takes_its_own_rows_or_else_all():
    assert len(rows_for(load_chip({"cube_cores": 32}), ROWS)) == 128
    assert len(rows_for(load_chip("910b1"), ROWS, siblings=True)) == 76
    assert {row.setup.chip.name for row in rows_for(load_chip("950dt"), ROWS[:3])} == {"ascend950dt"}


def test_the_command_reports_any_error_and_keeps_names_as_text(tmp_path):
    table = tmp_path / "mine.csv"
    table.write_text(
        "id,kernel,chip,m,n,k,a_dtype,l1_m,l1_n,l1_ka,task_us\n=<b>1,matmul,950pr,64,64,64,fp16,64,64,64,1e4\n"
    )
    done = CliRunner().invoke(app, ["validate", str(table), "--out", str(tmp_path / "out"), "--json"])
    (found,) = json.loads(done.stdout)["rows"]
    assert (done.exit_code, found["id"], found["measured_us"]) == (0, "=<b>1", 10_000)
    assert found["predicted_us"] == run_one("matmul", data="none", m=64, n=64, k=64, l1_tile="64x64x64").task_us
    assert "'=<b>1" in (tmp_path / "out" / "validation.csv").read_text()
    assert "=&lt;b&gt;1" in (tmp_path / "out" / "report.html").read_text()


@pytest.mark.parametrize(
    ("kernel", "chip", "beyond"),
    [
        ("matmul", "ascend950pr", []),
        ("svd_quant", "ascend950pr", ["no timing of svd_quant has been published"]),
        ("matmul", "ascend950dt", ["no ascend950dt has been measured"]),
        ("matmul", {"hbm": {"bandwidth": "2 TB/s"}}, ["the chip is changed from ascend950pr in hbm"]),
    ],
)
def test_a_run_says_when_it_goes_beyond_the_measurements(kernel, chip, beyond):
    accuracy = run_one(kernel, chip, data="none", m=64, n=64, k=64).accuracy
    assert (accuracy["beyond"], accuracy["rows"]) == (beyond, 128)
    assert all(reason in accuracy["statement"] for reason in beyond)
