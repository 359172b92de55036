"""How nearly `calibrate` recovers an altered chip from the probes' simulated profile, through the commands.

Every fitted value is 15 to 40% off at once. The second fit has 2% of noise on each time.

python benchmarks/bench_recovery.py [SEED [CHIP ...]]
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from perfmodel.accuracy.source_rows import PROBES, source_unknowns
from perfmodel.chip import Chip, load_chip
from perfmodel.chip.files import changes, with_value

CHIPS = ("ascend950pr", "ascend910b1")
NOISE = 0.02


def perfmodel(*arguments: object) -> str:
    command = [sys.executable, "-m", "perfmodel", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def altered(chip: Chip, random: np.random.Generator) -> Chip:
    """A value that is zero has no share to move by, so it goes to that share of its upper bound."""
    for unknown in source_unknowns(chip):
        share, value = random.uniform(0.15, 0.4), unknown.of(chip)
        moved = [value * (1 + share), value * (1 - share)] if value else [share * unknown.high]
        inside = [each for each in moved if unknown.low <= each <= unknown.high]
        chip = with_value(chip, unknown.path, float(random.choice(inside or np.clip(moved, unknown.low, unknown.high))))
    return chip


def add_noise(profile: Path, random: np.random.Generator) -> Path:
    table, noisy = pd.read_csv(profile), profile.with_name("noisy.csv")
    times = [column for column in table if column.endswith(("_time(us)", "Duration(us)"))]
    table[times] *= random.normal(1, NOISE, table[times].shape)
    table.round(3).to_csv(noisy, index=False)
    return noisy


def recover(name: str, folder: Path, random: np.random.Generator) -> None:
    shipped, board, fit = load_chip(name), folder / "board.yaml", folder / "fit.yaml"
    board.write_text(json.dumps({"base": name, **changes(altered(shipped, random))}))
    perfmodel("run", PROBES, "--chip", board, "--data", "none", "--out", folder)
    truth, exact, unknowns = load_chip(str(board)), folder / "op_summary.csv", source_unknowns(shipped)
    errors = {"altered by": [each.of(truth) / (each.of(shipped) or np.nan) - 1 for each in unknowns]}
    determined, seconds = {}, []
    for column, profile in {"error": exact, "with noise": add_noise(exact, random)}.items():
        start = time.monotonic()
        printed = perfmodel("calibrate", profile, "--source", PROBES, "--chip", name, "--out", fit, "--json")
        seconds.append(f"{time.monotonic() - start:.0f} s")
        determined = {each["path"]: each["determined"] for each in json.loads(printed)["fitted"]}
        errors[column] = [each.of(load_chip(str(fit))) / each.of(truth) - 1 for each in unknowns]
    table = pd.DataFrame(errors, [each.path for each in unknowns])
    table = pd.concat([table, table.abs().agg(["mean", "max"])]).map("{:+.1%}".format, na_action="ignore")
    print(f"{name}: {len(unknowns)} values; the fits take {' and '.join(seconds)}")
    print(table.assign(determined=pd.Series(determined)).fillna("").to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    seed, *names = sys.argv[1:] or ["0"]
    for name in names or CHIPS:
        with TemporaryDirectory() as folder:
            recover(name, Path(folder), np.random.default_rng(int(seed)))
