import csv
import json

import pytest
from typer.testing import CliRunner

from perfmodel import InputError
from perfmodel.accuracy.calibrate import calibrate
from perfmodel.accuracy.predict import predict
from perfmodel.accuracy.shorten import shortened
from perfmodel.accuracy.tables import Measurement, Setup, read_measurements, shipped_tables
from perfmodel.accuracy.unknowns import unknowns, usual
from perfmodel.chip import load_chip
from perfmodel.cli import app

ALTERED = {
    "hbm.efficiency": 0.7,
    "paths.gm_to_l1.latency": "900 cycles",
    "paths.gm_to_l1.rate": "80 B/cycle",
    "launch.init": "3 us",
}


def copy(**params):
    return "copy", {
        "dst": "l1",
        "dtype": "fp16",
        "rows": 1024,
        "cols": 2048,
        "tile_rows": 64,
        "tile_cols": 512,
        **params,
    }


def matmul(**params):
    return "matmul", {"m": 64, "n": 256, "k": 2048, "l1_tile": [64, 256, 256], "loop": "plain", **params}


ROWS = [
    copy(cores=32, rows=4096),
    copy(cores=1),
    copy(cores=1, rows=256, repeats=8),
    copy(cores=1, rows=64, cols=512),
    matmul(stages=1),
    matmul(stages=1, l1_tile=[64, 256, 64]),
    matmul(k=256),
]


def simulated(chip):
    """The rows as a chip with other values would time them, to be fitted from the shipped chip."""
    rows = []
    for number, (kernel, params) in enumerate(ROWS):
        (truth,) = predict([Setup(kernel, params, chip, "cold")])
        setup = Setup(kernel, params, load_chip(chip.base), "cold")
        profile = {"mte2_us": truth.profile["mte2_us"]}
        rows.append(Measurement(setup, "", str(number), kernel, None, truth.task_us, profile))
    return rows


def test_altered_values_are_recovered():
    truth, free = load_chip(ALTERED), [unknown for unknown in unknowns() if unknown.path in ALTERED]
    found = calibrate(simulated(truth), load_chip(), only=free, jobs=1)
    for unknown in free:
        assert abs(unknown.of(load_chip()) / unknown.of(truth) - 1) > 0.15
        assert unknown.of(found.chip) == pytest.approx(unknown.of(truth), rel=0.05)


def test_a_value_stays_within_its_bounds():
    free = [unknown for unknown in unknowns() if unknown.path == "hbm.efficiency"]
    (fitted,) = calibrate(simulated(load_chip({"hbm.bandwidth": "3 TB/s"})), load_chip(), only=free, jobs=1).values
    assert (fitted.after, fitted.at_bound) == (1, True)


def test_a_value_that_no_row_uses_is_not_called_fitted():
    free = [unknown for unknown in unknowns() if unknown.path in ("vector.launch", "launch.init")]
    found = calibrate(simulated(load_chip(ALTERED)), load_chip(), only=free, rounds=1, jobs=1)
    assert [fitted.path for fitted in found.values] == ["launch.init"]


def test_a_value_that_the_chip_lacks_is_refused():
    free = [unknown for unknown in unknowns() if unknown.path == "paths.gm_to_ub.shared_rate"]
    chip = load_chip({"base": "910b1", "paths.gm_to_ub.shared_rate": None})
    with pytest.raises(InputError, match="shared_rate cannot be fitted: ascend910b1 has no such value"):
        calibrate(simulated(chip), chip, only=free, jobs=1)


@pytest.mark.parametrize(("given", "tied"), [({}, True), ({"paths.gm_to_ub.latency": "123 cycles"}, False)])
def test_a_tied_value_follows_unless_the_user_gave_it(given, tied):
    rows, chip = simulated(load_chip({"paths.gm_to_l1.latency": "900 cycles"})), load_chip(given)
    free = [unknown for unknown in usual(chip) if unknown.path == "paths.gm_to_l1.latency"]
    paths = calibrate([row.on(chip) for row in rows], chip, only=free, jobs=1).chip.paths
    assert paths.gm_to_l1.latency == pytest.approx(900, rel=0.05)
    assert paths.gm_to_ub.latency == (paths.gm_to_l1.latency if tied else 123)


def test_a_scale_model_keeps_the_time_of_its_row():
    row = next(row for row in read_measurements(shipped_tables()) if row.id == "mx-basic")
    short = shortened(row.setup)
    assert short.scale >= 4
    assert predict([short])[0].task_us == pytest.approx(predict([row.setup])[0].task_us, rel=0.2)


def test_the_command_writes_a_chip_file_that_stands_alone(tmp_path):
    (tmp_path / "board.yaml").write_text("cube_cores: 8\n")
    truth = load_chip({"cube_cores": 8, "launch.init": "6 us"})
    with (tmp_path / "times.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, ["kernel", "task_us", *copy()[1]])
        table.writeheader()
        for rows in (64, 512):
            kernel, params = copy(rows=rows)
            table.writerow(
                {"kernel": kernel, "task_us": predict([Setup(kernel, params, truth, "cold")])[0].task_us, **params}
            )
    arguments = [tmp_path / "times.csv", "--chip", tmp_path / "board.yaml", "--out", tmp_path / "fit"]
    done = CliRunner().invoke(app, ["calibrate", *map(str, arguments), "--fit", "launch.init", "--jobs", "1", "--json"])
    assert json.loads(done.stdout)["mean_error"] < 0.01
    (tmp_path / "board.yaml").unlink()
    chip = load_chip("fit/chip.yaml", tmp_path)
    assert (chip.cube_cores, chip.launch.init) == (8, pytest.approx(6000, rel=0.02))
    assert chip.provenance["launch.init"].basis == "fitted"
    assert "2 rows of times.csv" in chip.provenance["launch.init"].source
