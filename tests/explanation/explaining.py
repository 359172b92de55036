"""Short ways to explain a kernel, and to run a command."""

import json
from pathlib import Path

from typer.testing import CliRunner

from perfmodel.cli import app
from perfmodel.explanation import recorded
from perfmodel.study.scenario import Scenario
from tests.support import IDEAL_CHIP

KERNELS = Path(__file__).with_name("explained_kernels.py")
STREAM = f"{KERNELS}:stream"


def scenario(kernel, chip=IDEAL_CHIP, **params):
    return {"kernel": kernel, "chip": chip, "params": params}


def outcome_of(kernel, chip=IDEAL_CHIP, **params):
    """With every event."""
    return recorded(Scenario.load(scenario(kernel, chip, **params)))


def line_of(comment):
    return next(number for number, line in enumerate(KERNELS.read_text().splitlines(), 1) if comment in line)


def command(name, values, folder, *options):
    """Runs a command on a scenario with these values. Its files go to `folder`/out."""
    path = folder / "case.json"
    path.write_text(json.dumps(values))
    return CliRunner().invoke(app, [name, str(path), "--out", str(folder / "out"), *options], catch_exceptions=False)
