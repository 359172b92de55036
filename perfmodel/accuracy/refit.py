"""Predicts each family of rows from a fit that never saw it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from perfmodel.accuracy.calibrate import free_values, search
from perfmodel.accuracy.objective import Objective
from perfmodel.accuracy.predict import predictor, require_legal
from perfmodel.accuracy.tables import Measurement
from perfmodel.accuracy.unknowns import Unknown
from perfmodel.accuracy.validate import score
from perfmodel.base.errors import InputError
from perfmodel.base.resources import shipped
from perfmodel.chip import Chip, load_chip


def refit(
    rows: Sequence[Measurement],
    chip: Chip,
    *,
    only: Sequence[Unknown] | None = None,
    rounds: int = 6,
    jobs: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """The format of validation.json, and under `fits` what was fitted without each family.

    Each fit starts from `chip` and stays near it, so neither it nor the rows' chips may hold the shipped fit.
    """
    families = list(dict.fromkeys(row.family for row in rows))
    if len(families) < 2:
        raise InputError(f"all the rows are of the family {families[0]}; leaving one out needs two or more")
    require_legal(rows)
    free = free_values(chip, only)
    left_out, predictions, fits = [], [], {}
    with predictor(jobs) as predict_all:
        everything = Objective(rows, chip, free, predict_all)
        start = everything.problem.prior
        # A row's errors and slopes at the start owe nothing to other rows, so all the fits can share them.
        errors, jacobian = everything.tie(start), everything.jacobian(start, 1)
        for number, family in enumerate(families, 1):
            progress(f"Without {family} ({number} of {len(families)})")
            rest, kept = everything.without(family), everything.families != family
            found = search(rest, start, errors[kept], jacobian[kept], rounds, progress)
            own = [_off_its_board(row, chip) for row in rows if row.family == family]
            left_out += own
            predictions += rest.predict([row.setup for row in own], found.x)
            values = {unknown.path: unknown.unscaled(x) for unknown, x in zip(free, found.x, strict=True)}
            fits[family] = {"mean_error": rest.problem.mean_error(found.errors), "values": values}
    return score(left_out, predictions) | {"fits": fits}


def recorded_refits() -> dict[str, Any]:
    """The figures that `make calibrate` left, by architecture."""
    files = sorted((shipped("configs") / "refits").glob("*.json"))
    return {
        key: own
        for file in files
        for key, own in json.loads(file.read_bytes())["summary"]["subsets"]["left_out"]["architectures"].items()
    }


def _off_its_board(row: Measurement, chip: Chip) -> Measurement:
    """The values in a sibling's own chip file may have come from this very row.

    One that changes the launch says that its times are not Task Durations, so their error is kept apart.
    """
    if row.setup.chip == chip:
        return replace(row, subset="left_out")
    stock = load_chip(row.setup.chip.base, fitted=False)
    return replace(row.on(stock), subset="left_out" if row.setup.chip.launch == stock.launch else "timed_otherwise")
