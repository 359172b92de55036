"""Fits the library's overheads to configs/profiles/, and records the error on rows left out of the fit."""

import json
from pathlib import Path
from statistics import fmean, median

from perfmodel.accuracy.chip_file import library_entries
from perfmodel.accuracy.overheads import OverheadFit, samples_of
from perfmodel.workloads.profile import read_calls
from perfmodel.workloads.timing import Timer

CONFIGS = Path(__file__).parents[1] / "configs"
MARK = "# The rest is written by `make library`.\n"
# For each architecture, its tables and their chips. A run quotes the error of the first.
TABLES = {
    3510: {"library_950pr": "ascend950pr", "matmul_950pr": "ascend950pr"},
    2201: {
        "library_910b2": "ascend910b2",
        "DeepSeek-V3-W8A8_910b4_1": "ascend910b4_1",
        "DeepSeek-V3_910b4_1": "ascend910b4_1",
    },
}
LEFT_OUT_WHOLE = "DeepSeek-V3_910b4_1"


def fit(architecture: int, tables: dict[str, str]) -> dict[str, object]:
    samples = []
    for name, chip in tables.items():
        own = samples_of(read_calls(CONFIGS / "profiles" / f"{name}.csv", chip, {})[0])
        samples += [each._replace(fold=name) if name == LEFT_OUT_WHOLE else each for each in own]
    fitted = OverheadFit(samples, Timer(), prior={})
    file = CONFIGS / "chips" / "library" / f"{architecture}.yaml"
    file.write_text(file.read_text().partition(MARK)[0] + MARK + "\n".join([*library_entries(fitted, {}).values(), ""]))

    figures, times = {}, fitted.left_out()
    for name, chip in tables.items():
        own = [(each, time) for each, time in zip(fitted.samples, times, strict=True) if each.table == f"{name}.csv"]
        errors = [abs(time / each.measured_us - 1) for each, time in own]
        weighted = fmean(errors, [each.launches * each.measured_us for each, _ in own])
        shares = {"mean_error": fmean(errors), "median_error": median(errors), "weighted_error": weighted}
        figures[name] = {"chip": chip, "rows": len(own)} | {key: round(value, 4) for key, value in shares.items()}
        figures[name]["left_out_us"] = {each.number: round(time, 2) for each, time in own}
        print(name, len(own), *(f"{key} {value:.1%}" for key, value in shares.items()))
    return figures


if __name__ == "__main__":
    found = {name: own for architecture, tables in TABLES.items() for name, own in fit(architecture, tables).items()}
    quoted = {architecture: next(iter(tables)) for architecture, tables in TABLES.items()}
    (CONFIGS / "profiles" / "errors.json").write_text(json.dumps({"quoted": quoted, "tables": found}, indent=1) + "\n")
