"""A calibration as a chip file, which says what was fitted, to what, and how well."""

import json
from functools import reduce
from operator import getitem
from statistics import mean
from typing import Any

from perfmodel.accuracy.calibrate import Calibration, Fitted
from perfmodel.accuracy.validate import score
from perfmodel.chip import load_chip
from perfmodel.chip.files import FORMAT_VERSION


def spread(fitted: Fitted) -> str:
    if fitted.at_bound:
        return "at its bound"
    share = fitted.uncertainty / fitted.after
    return "barely determined" if share > 0.5 else f"+-{max(share, 0.01):.0%}"


def summary(calibration: Calibration, tables: list[str]) -> dict[str, Any]:
    settings = calibration.chip.settings()
    held_out = {family: mean(map(abs, errors)) for family, errors in calibration.held_out.items()}
    return {
        "tables": tables,
        "rows": len(calibration.rows),
        "mean_error": score(calibration.rows, calibration.predictions)["summary"]["mean_error"],
        "held_out_error": mean(abs(error) for errors in calibration.held_out.values() for error in errors),
        "held_out_by_family": held_out,
        "fitted": [
            {"path": each.path, "value": _value(settings, each.path), "determined": spread(each)}
            for each in calibration.values
        ],
    }


def chip_file(calibration: Calibration, figures: dict[str, Any]) -> str:
    """It extends a built-in chip, and repeats the user's own changes to that, so it stands alone."""
    chip = calibration.chip
    settings, fitted = chip.settings(), {each["path"]: each for each in figures["fitted"]}
    source = f"{figures['rows']} rows of {', '.join(figures['tables'])}"
    lines = [
        f"# Written by `perfmodel calibrate`. Mean error of the task time, in the fit: {figures['mean_error']:.1%}.",
        f"version: {FORMAT_VERSION}",
        f"base: {chip.base}",
    ]
    inherited = load_chip(chip.base).provenance, load_chip(chip.base, fitted=False).provenance
    for path, provenance in chip.provenance.items():
        if path not in fitted and all(provenance != base.get(path) for base in inherited):
            lines.append(_entry(path, _value(settings, path), provenance.basis, provenance.source))
    for path, each in fitted.items():
        lines.append(_entry(path, each["value"], "fitted", f"{each['determined']}; {source}"))
    return "\n".join(lines) + "\n"


def _value(settings: dict[str, Any], path: str) -> Any:
    return reduce(getitem, path.split("."), settings)


def _entry(path: str, value: Any, basis: str, source: str) -> str:
    """JSON's strings are YAML's too."""
    return f"{path}: {{value: {json.dumps(value)}, basis: {basis}, source: {json.dumps(source)}}}"
