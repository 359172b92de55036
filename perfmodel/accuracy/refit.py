"""Predicts each family of rows, and each source, from a fit that never saw it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from perfmodel.accuracy.calibrate import free_values, search
from perfmodel.accuracy.objective import Objective
from perfmodel.accuracy.predict import predictor, require_legal
from perfmodel.accuracy.ranges import coverage, ranges
from perfmodel.accuracy.tables import Measurement
from perfmodel.accuracy.unknowns import Unknown
from perfmodel.accuracy.validate import score, statistics, summary
from perfmodel.base.errors import InputError
from perfmodel.base.notices import notify
from perfmodel.base.resources import shipped
from perfmodel.chip import Chip, load_chip

MOST_SOURCES = 12  # each costs a fit, and the column may hold any text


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

    With several sources, `sources` has the same for each of those. Every fit starts from `chip` and stays near it, so
    neither it nor the rows' chips may hold the shipped fit.
    """
    families, sources = (list(dict.fromkeys(getattr(row, label) for row in rows)) for label in ("family", "source"))
    if len(families) < 2:
        raise InputError(f"all the rows are of the family {families[0]}; leaving one out needs two or more")
    require_legal(rows)
    with predictor(jobs) as predict_all:
        everything = Objective(rows, chip, free_values(chip, only), predict_all)
        start = everything.problem.prior
        # A row's errors and slopes at the start owe nothing to other rows, so all the fits can share them.
        errors, jacobian = everything.tie(start), everything.jacobian(start, 1)

        def leave_out(label: str, names: list[str]) -> dict[str, Any]:
            left_out, predictions, fits = [], [], {}
            for number, name in enumerate(names, 1):
                progress(f"Without the {label} {name} ({number} of {len(names)})")
                others = [getattr(row, label) != name for row in rows]
                rest, kept = everything.only(others), everything.errors_of(others)
                x, found, _ = search(rest, start, errors[kept], jacobian[kept], rounds, progress)
                own = [_off_its_board(row, chip) for row in rows if getattr(row, label) == name]
                left_out += own
                predictions += rest.predict([row.setup for row in own], x)
                values = {path: each.unscaled(at) for each, at in zip(rest.free, x, strict=True) for path in each.paths}
                fits[name] = {"mean_error": rest.problem.mean_error(found), "values": values}
            return score(left_out, predictions) | {"fits": fits}

        if len(sources) > MOST_SOURCES:
            notify(
                f"the rows name {len(sources):,} sources; no more than {MOST_SOURCES} are left out in turn, so none is"
            )
        by_source = 1 < len(sources) <= MOST_SOURCES
        return leave_out("family", families) | ({"sources": leave_out("source", sources)} if by_source else {})


def with_recorded_refits(validation: dict[str, Any]) -> dict[str, Any]:
    """Adds what `make calibrate` left: the rows of each family from a fit without it, and what runs quote of those."""
    rows, figures = [], {}
    for file in sorted((shipped("configs") / "refits").glob("*.json")):
        found = json.loads(file.read_bytes())
        own = [row for row in found["rows"] if row["subset"] == "left_out"]
        by_source = statistics([row for row in found["sources"]["rows"] if row["subset"] == "left_out"])
        figures[file.stem] = statistics(own) | {"sources": by_source, "ranges": ranges(own), "coverage": coverage(own)}
        rows += own
    subsets = {"left_out": summary(rows)} | validation["summary"]["subsets"]
    return validation | {"left_out": rows, "summary": validation["summary"] | {"subsets": subsets, "refits": figures}}


def _off_its_board(row: Measurement, chip: Chip) -> Measurement:
    """The values in a sibling's own chip file may have come from this very row.

    One that changes the launch says that its times are not Task Durations, so their error is kept apart.
    """
    if row.setup.chip == chip:
        return replace(row, subset="left_out")
    stock = load_chip(row.setup.chip.base, fitted=False)
    return replace(row.on(stock), subset="left_out" if row.setup.chip.launch == stock.launch else "timed_otherwise")
