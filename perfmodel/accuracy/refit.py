"""Predicts each family of rows, and each source, from a fit that never saw it."""

import json
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

from perfmodel.accuracy.calibrate import free_values, search
from perfmodel.accuracy.objective import Objective
from perfmodel.accuracy.predict import Prediction, predictor, require_legal
from perfmodel.accuracy.tables import Measurement
from perfmodel.accuracy.unknowns import Unknown
from perfmodel.accuracy.validate import score
from perfmodel.base.arith import ceil_div
from perfmodel.base.errors import InputError
from perfmodel.base.resources import shipped
from perfmodel.chip import Chip, load_chip
from perfmodel.numerics.dtypes import Array


class _Start(NamedTuple):
    """A point, and all the rows' errors and slopes there. Those of one row owe nothing to the others."""

    objective: Objective
    x: Array
    errors: Array
    jacobian: Array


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

    With several sources, `sources` has the same for each of those. Every fit stays near `chip`, so neither it nor
    the rows' chips may hold the shipped fit.
    """
    families, sources = (list(dict.fromkeys(getattr(row, label) for row in rows)) for label in ("family", "source"))
    if len(families) < 2:
        raise InputError(f"all the rows are of the family {families[0]}; leaving one out needs two or more")
    require_legal(rows)
    with predictor(jobs) as predict_all:
        everything = Objective(rows, chip, free_values(chip, only), predict_all)

        @cache
        def start(source: str | None) -> _Start:
            """The published values, or the fit without a source, which has seen none of its families."""
            x = everything.problem.prior if source is None else by_source.points[source]
            objective = copy(everything)
            return _Start(objective, x, objective.tie(x), objective.jacobian(x, 1))

        by_source, by_family = _Refits("source", progress), _Refits("family", progress)
        for source in sources if len(sources) > 1 else ():
            by_source.leave_out(source, start(None), rounds)
        for family in families:
            own = {row.source for row in rows if row.family == family}
            source = own.pop() if len(own) == 1 and by_source.points else None
            by_family.leave_out(family, start(source), rounds if source is None else ceil_div(rounds, 2))
    return by_family.report() | ({"sources": by_source.report()} if by_source.points else {})


class _Refits:
    def __init__(self, label: str, progress: Callable[[str], None]) -> None:
        self.label, self.progress = label, progress
        self.points: dict[str, Array] = {}
        self.fits: dict[str, Any] = {}
        self.rows: list[Measurement] = []
        self.predictions: list[Prediction] = []

    def leave_out(self, name: str, start: _Start, rounds: int) -> None:
        self.progress(f"Without the {self.label} {name}")
        everything = start.objective
        others = [getattr(row, self.label) != name for row in everything.rows]
        rest, kept = everything.only(others), everything.errors_of(others)
        x, errors, _ = search(rest, start.x, start.errors[kept], start.jacobian[kept], rounds, self.progress)
        own = [_off_its_board(row, everything.chip) for row in everything.rows if getattr(row, self.label) == name]
        self.rows += own
        self.predictions += rest.predict([row.setup for row in own], x)
        values = {path: each.unscaled(at) for each, at in zip(rest.free, x, strict=True) for path in each.paths}
        self.points[name], self.fits[name] = x, {"mean_error": rest.problem.mean_error(errors), "values": values}

    def report(self) -> dict[str, Any]:
        return score(self.rows, self.predictions) | {"fits": self.fits}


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
