"""The error that runs quote comes from rows that the fit never saw."""

import json
from statistics import mean

import pytest
from typer.testing import CliRunner

from perfmodel.accuracy import tables
from perfmodel.accuracy.predict import predict
from perfmodel.accuracy.ranges import coverage
from perfmodel.accuracy.tables import read_measurements, shipped_tables
from perfmodel.accuracy.unknowns import unknowns
from perfmodel.chip import load_chip
from perfmodel.chip.files import with_value
from perfmodel.cli import app
from tests.support import ROOT, run_one

ROWS = read_measurements(shipped_tables())
ARCHITECTURES = pytest.mark.parametrize(("architecture", "chip"), [(3510, "ascend950pr"), (2201, "ascend910b1")])


def refits(architecture):
    return json.loads((ROOT / f"configs/refits/{architecture}.json").read_text())


def command(*arguments):
    done = CliRunner().invoke(app, [*map(str, arguments), "--jobs", "1"])
    assert done.exit_code == 0, done.exception
    return done


@pytest.fixture
def short_rows(monkeypatch):
    """Of each table, the rows under 16 us."""
    read = tables.read_measurements
    monkeypatch.setattr(tables, "read_measurements", lambda *given: [row for row in read(*given) if row.task_us < 16])


@ARCHITECTURES
def test_a_run_quotes_the_error_of_left_out_families(architecture, chip):
    rows = refits(architecture)["rows"]
    assert {row["id"] for row in rows} == {row.id for row in ROWS if row.setup.chip.architecture == architecture}
    gaps = {row.id for row in ROWS if row.setup.chip.name == "ascend910b4_back_to_back"}
    errors = [abs(row["predicted_us"] / row["measured_us"] - 1) for row in rows if row["id"] not in gaps]
    accuracy = run_one("matmul", chip, data="none", m=64, n=64, k=64).accuracy
    assert [accuracy[key] for key in ("rows", "mean_error", "worst_error")] == pytest.approx(
        [len(errors), mean(errors), max(errors)]
    )
    assert f"about {mean(errors):.0%}" in accuracy["statement"] and "left out of the fit" in accuracy["statement"]


@ARCHITECTURES
@pytest.mark.parametrize("label", ["family", "source"])
def test_the_recorded_refits_are_what_the_stock_chips_give(architecture, chip, label):
    """After a change to the model, `make calibrate` records them again."""
    found = refits(architecture) if label == "family" else refits(architecture)["sources"]
    recorded = {row["id"]: row["predicted_us"] for row in found["rows"]}
    quick = [row for row in ROWS if row.id in recorded and row.task_us < 200 and "guide-c2" not in row.id][::3]
    assert len(quick) > 6
    shared = load_chip(chip, fitted=False)
    for row in quick:
        own, values = load_chip(row.setup.chip.base, fitted=False), found["fits"][getattr(row, label)]["values"]
        for unknown in unknowns():
            if unknown.path in values and unknown.of(own) == unknown.of(shared):
                own = with_value(own, unknown.path, values[unknown.path])
        assert predict([row.on(own).setup])[0].task_us == pytest.approx(recorded[row.id], rel=0.002), row.id


@ARCHITECTURES
def test_the_stated_range_holds_for_about_nine_in_ten_left_out_rows(architecture, chip):
    assert 0.85 <= coverage([row for row in refits(architecture)["rows"] if row["subset"] == "left_out"]) <= 0.95


def test_one_boards_way_of_measuring_is_not_in_the_chips_that_users_pick():
    def cast(chip):
        return run_one("cast", chip, data="none", count=64).task_us

    def stream(chip):
        return run_one("copy", chip, data="none", cores=40).task_us

    assert cast("ascend910b4") == pytest.approx(cast("ascend910b4_1"), rel=0.01)
    assert stream("ascend910b2") == pytest.approx(stream("ascend910b3"), rel=0.01)  # one clock and one HBM


@pytest.mark.parametrize("chip", ["ascend910b2", "ascend910b4"])
def test_a_board_counts_as_a_measurement_of_its_chip(chip):
    assert run_one("matmul", chip, data="none", m=64, n=64, k=64).accuracy["beyond"] == []


@pytest.mark.usefixtures("short_rows")
def test_validate_shows_the_left_out_rows_first_and_apart(tmp_path):
    shown = command("validate", "--out", tmp_path).stdout
    assert shown.index("each source in turn") < shown.index("left out of the fit") < shown.index("Rows in the fit")
    subsets = json.loads((tmp_path / "validation.json").read_text())["summary"]["subsets"]
    counts = [len(ROWS) - 12, sum(row.task_us < 16 for row in ROWS)]
    assert [(name, own["rows"]) for name, own in subsets.items()] == [("left_out", counts[0]), ("fitted", counts[1])]


@pytest.mark.usefixtures("short_rows")
def test_a_named_chip_replaces_the_board_and_says_so(tmp_path):
    done = command("validate", "--chip", "910b4", "--out", tmp_path, "--json")
    assert {row["chip"] for row in json.loads(done.stdout)["rows"]} == {"ascend910b4"}
    assert "Using ascend910b4 in place of ascend910b4_back_to_back" in done.stderr


def test_a_left_out_family_is_predicted_from_the_others_alone(tmp_path):
    """One tiny copy, whose time is a constant plus launch.init. The published launch.init is 1 us."""
    params = {"dst": "ub", "dtype": "fp16", "rows": 1, "cols": 64, "tile_rows": 1, "tile_cols": 64, "cores": 1}
    (published,) = predict([tables.Setup("copy", params, load_chip("910b1", fitted=False), "cold")])
    rest = published.task_us - 1
    (tmp_path / "sibling.yaml").write_text("base: ascend910b2\nlaunch.init: 9 us\n")
    families = {"a": ("ascend910b1", 2), "b": ("ascend910b1", 4), "c": ("sibling.yaml", 9)}
    lines = [["family", "kernel", "chip", "task_us", *params]]
    for family, (chip, init) in families.items():
        lines += 20 * [[family, "copy", chip, rest + init, *params.values()]]
    (tmp_path / "t.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
    options = "--chip", "910b1", "--siblings", "--fit", "launch.init", "--leave-out", "--out", tmp_path
    command("calibrate", tmp_path / "t.csv", *options)
    found = {row["family"]: row for row in json.loads((tmp_path / "refits.json").read_text())["rows"]}
    assert (found["a"]["predicted_us"], found["b"]["predicted_us"]) == pytest.approx((rest + 4, rest + 2), rel=0.01)
    assert found["c"]["chip"] == "ascend910b2" and rest + 2 < found["c"]["predicted_us"] < rest + 4
    assert not (tmp_path / "chip.yaml").exists()


def test_a_left_out_source_takes_all_its_families_with_it(tmp_path):
    params = {"dst": "ub", "dtype": "fp16", "rows": 1, "cols": 64, "tile_rows": 1, "tile_cols": 64, "cores": 1}
    lines = [["family", "source", "kernel", "chip", "task_us", *params]]
    for family, source, time in ("a", "one@v1: a", 5), ("b", "one: b", 5), ("c", "two", 7):
        lines += 10 * [[family, source, "copy", "910b1", time, *params.values()]]
    (tmp_path / "t.csv").write_text("\n".join(",".join(map(str, line)) for line in lines))
    shown = command("calibrate", tmp_path / "t.csv", "--fit", "launch.init", "--leave-out", "--out", tmp_path).stdout
    found = json.loads((tmp_path / "refits.json").read_text())["sources"]
    predicted = {row["family"]: row["predicted_us"] for row in found["rows"]}
    assert predicted == pytest.approx({"a": 7, "b": 7, "c": 5}, rel=0.01)
    assert list(found["fits"]) == ["one", "two"] and "Each source left out in turn" in shown


def test_leaving_out_needs_two_families(tmp_path):
    arguments = ["calibrate", "--chip", "910b4", "--leave-out", "--out", str(tmp_path)]
    assert "leaving one out needs two or more" in str(CliRunner().invoke(app, arguments).exception)
