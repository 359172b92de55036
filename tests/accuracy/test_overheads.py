"""The fit of the library's overheads, and the errors that are recorded for it."""

import json
from statistics import fmean, median

import pytest

import perfmodel
from perfmodel.accuracy.overheads import OverheadFit, samples_of
from perfmodel.chip import load_chip
from perfmodel.workloads.profile import read_calls
from perfmodel.workloads.timing import Timer
from tests.support import ROOT
from tests.workloads.profiles import row, write

PROFILES = ROOT / "configs" / "profiles"
RECORDED = json.loads((PROFILES / "errors.json").read_bytes())["tables"]
SMALL = {"base": "ascend910b2", "cube_cores": 2}


def measured_on(path, chip, rows):
    """A profile whose times are the model's own for that chip."""
    times = [each["predicted_us"] for each in perfmodel.profile(write(path, rows), chip, jobs=1).rows]
    return write(path, [[*each[:4], time, *each[5:]] for each, time in zip(rows, times, strict=True)])


def swiglus(*shapes):
    return [row("SwiGlu", f"b:{rows},{2 * cols}", f"b:{rows},{cols}") for rows, cols in shapes]


def test_the_fit_finds_altered_overheads_and_never_sees_the_row_that_it_leaves_out(tmp_path):
    altered = SMALL | {"library.operators.swiglu": {"start": "20000 cycles", "row": "700 cycles"}}
    path = measured_on(tmp_path / "p.csv", altered, swiglus((4, 64), (40, 96), (200, 128), (400, 200), (100, 500)))
    samples = samples_of(read_calls(path, SMALL, {})[0])
    fit = OverheadFit(samples, Timer(1), {})
    assert (fit.values("swiglu").start, fit.values("swiglu").row) == pytest.approx((20_000, 700), rel=0.05)
    spoilt = OverheadFit([samples[0]._replace(measured_us=999), *samples[1:]], Timer(1), {})
    assert spoilt.left_out()[0] == fit.left_out()[0] and spoilt.left_out()[1:] != fit.left_out()[1:]


def test_calibrate_writes_a_chip_that_predicts_the_profile(command, tmp_path):
    (tmp_path / "small.yaml").write_text("base: ascend910b2\ncube_cores: 2\nhbm.bandwidth: 100 GB/s\n")
    board = {"base": str(tmp_path / "small.yaml"), "hbm.efficiency": 0.5}
    path = measured_on(tmp_path / "p.csv", board, swiglus((8, 2048), (64, 3072), (128, 4096)))
    status, out, _ = command("calibrate", path, "--chip", "small.yaml", "--out", "board.yaml", "--jobs", 1, "--json")
    figures, chip = json.loads(out), load_chip(str(tmp_path / "board.yaml"))
    assert status == 0 and figures["error_before"] > 0.2
    assert chip.hbm.efficiency == pytest.approx(0.5, rel=0.05) and chip.cube_cores == 2
    assert perfmodel.profile(path, tmp_path / "board.yaml", jobs=1).summary["mean_error"] < 0.02


@pytest.mark.parametrize(
    ("table", "limits"),
    [
        ("library_950pr", {"mean_error": 0.12, "median_error": 0.08}),
        ("matmul_950pr", {"mean_error": 0.07}),
        ("library_910b2", {"mean_error": 0.20, "median_error": 0.13}),
        ("DeepSeek-V3_910b4_1", {"weighted_error": 0.25}),
    ],
)
def test_the_recorded_errors_follow_from_the_rows_and_meet_their_targets(table, limits):
    own = RECORDED[table]
    samples = [
        each for each in samples_of(read_calls(PROFILES / f"{table}.csv", own["chip"], {})[0]) if each.call.family
    ]
    errors = [abs(own["left_out_us"][str(each.number)] / each.measured_us - 1) for each in samples]
    weighted = fmean(errors, [each.launches * each.measured_us for each in samples])
    found = {"mean_error": fmean(errors), "median_error": median(errors), "weighted_error": weighted}
    assert all(found[name] == pytest.approx(own[name], abs=0.001) and found[name] <= limits[name] for name in limits)


@pytest.mark.parametrize(("table", "family"), [("library_950pr", "quantize_half_to_fp4"), ("library_910b2", "softmax")])
def test_the_shipped_overheads_are_those_of_todays_model(table, family):
    """If this fails, a kernel's time has changed: run `make library`."""
    calls, _ = read_calls(PROFILES / f"{table}.csv", RECORDED[table]["chip"], {})
    samples = [each for each in samples_of(calls) if each.call.family == family]
    known = calls.chip.library.operators
    fit = OverheadFit(samples, Timer(1), {name: own for name, own in known.items() if name != family})
    found, shipped = ([own.start, own.row, own.element] for own in (fit.values(family), known[family]))
    assert found == pytest.approx(shipped, rel=0.02)
