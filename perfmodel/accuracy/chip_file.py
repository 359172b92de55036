"""A calibration as a chip file, which says what was fitted, to what, and how well."""

import json
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import getitem
from statistics import mean
from typing import Any

from perfmodel.accuracy.calibrate import Calibration, Fitted
from perfmodel.accuracy.overheads import OverheadFit
from perfmodel.accuracy.validate import score
from perfmodel.chip import Chip, load_chip
from perfmodel.chip.files import FORMAT_VERSION, in_miss_time
from perfmodel.chip.model import LibraryOperator


def spread(fitted: Fitted) -> str:
    if fitted.at_bound:
        return "at its bound"
    share = fitted.uncertainty / fitted.after
    return "barely determined" if share > 0.5 else f"+-{max(share, 0.01):.0%}"


def summary(calibration: Calibration, tables: list[str]) -> dict[str, Any]:
    held_out = {family: mean(map(abs, errors)) for family, errors in calibration.held_out.items()}
    return {
        "tables": tables,
        "rows": len(calibration.rows),
        "mean_error": score(calibration.rows, calibration.predictions)["summary"]["mean_error"],
        "held_out_error": mean(abs(error) for errors in calibration.held_out.values() for error in errors),
        "held_out_by_family": held_out,
        "fitted": fitted_values(calibration.chip, calibration.values),
    }


def fitted_values(chip: Chip, values: Sequence[Fitted]) -> list[dict[str, Any]]:
    settings = chip.settings()
    return [{"path": each.path, "value": _value(settings, each.path), "determined": spread(each)} for each in values]


def chip_file(chip: Chip, figures: dict[str, Any], operators: Mapping[str, str] | None = None) -> str:
    """It extends a built-in chip, and repeats the user's own changes to that, so it stands alone."""
    settings, fitted = chip.settings(library=True), {each["path"]: each for each in figures["fitted"]}
    source, operators = f"{figures['rows']} rows of {', '.join(figures['tables'])}", operators or {}
    lines = [
        f"# Written by `perfmodel calibrate`. Mean error of the task time, in the fit: {figures['mean_error']:.1%}.",
        f"version: {FORMAT_VERSION}",
        f"base: {chip.base}",
    ]
    inherited = load_chip(chip.base).provenance, load_chip(chip.base, fitted=False).provenance
    displaced = [
        path for each in fitted if each.endswith(".miss_time") for path in in_miss_time(each.rpartition(".")[0])
    ]
    for path, provenance in chip.provenance.items():
        own = path in displaced or all(provenance != base.get(path) for base in inherited)
        if own and path not in fitted and path.rpartition(".")[0] not in operators:
            lines.append(_entry(path, _value(settings, path), provenance.basis, provenance.source))
    for path, each in fitted.items():
        lines.append(_entry(path, each["value"], "fitted", f"{each['determined']}; {source}"))
    return "\n".join([*lines, *operators.values(), ""])


def library_entries(fit: OverheadFit, inherited: Mapping[str, LibraryOperator]) -> dict[str, str]:
    """The line of each family, by its path. It also clears whichever `inherited` values the fit has not."""
    lines = {}
    for family, numbers in sorted(fit.families.items()):
        both = fit.values(family), inherited.get(family, LibraryOperator())
        names = {"start", *(name for each in both for name, value in each if value)}
        values = [f"{name}: {value or 'null'}" for name, value in both[0].model_dump().items() if name in names]
        tables = ", ".join(dict.fromkeys(fit.samples[number].table for number in numbers))
        source, path = f"{len(numbers)} row{'s' * (len(numbers) > 1)} of {tables}", f"library.operators.{family}"
        lines[path] = f"{path}: {{{', '.join(values)}, basis: fitted, source: {json.dumps(source)}}}"
    return lines


def _value(settings: dict[str, Any], path: str) -> Any:
    return reduce(getitem, path.split("."), settings)


def _entry(path: str, value: Any, basis: str, source: str) -> str:
    """JSON's strings are YAML's too."""
    return f"{path}: {{value: {json.dumps(value)}, basis: {basis}, source: {json.dumps(source)}}}"
