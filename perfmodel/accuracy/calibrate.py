"""Fits a chip's unknown values to measured times."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from math import sqrt
from typing import NamedTuple

import numpy as np

from perfmodel.accuracy.fit import SETTLED, descend
from perfmodel.accuracy.objective import Objective
from perfmodel.accuracy.predict import Prediction, predictor, require_legal
from perfmodel.accuracy.tables import Measurement
from perfmodel.accuracy.unknowns import Unknown, usual
from perfmodel.base.errors import InputError
from perfmodel.chip import Chip, load_chip
from perfmodel.chip.files import with_value
from perfmodel.numerics.dtypes import Array

FIRST_REACH = 0.7  # of a step, on the values' log scales
TIED_AFTER = 2, 4  # these rounds the scale models are tied to their whole rows again
NO_EFFECT = 1e-3


class Fitted(NamedTuple):
    path: str
    before: float
    after: float
    uncertainty: float
    """One standard deviation, in the value's own unit."""
    at_bound: bool


@dataclass(frozen=True)
class Calibration:
    chip: Chip
    values: list[Fitted]
    rows: Sequence[Measurement]
    predictions: list[Prediction]
    held_out: dict[str, list[float]]
    """The errors of each family's rows had it been left out of the fit, estimated from the Jacobian."""


class Found(NamedTuple):
    x: Array
    errors: Array
    jacobians: list[Array]


def calibrate(
    rows: Sequence[Measurement],
    chip: Chip,
    *,
    only: Sequence[Unknown] | None = None,
    rounds: int = 6,
    jobs: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Calibration:
    """Stays near `chip` in whatever the rows do not determine."""
    require_legal(rows)
    free = free_values(chip, only)
    with predictor(jobs) as predict_all:
        objective = Objective(rows, chip, free, predict_all)
        x = np.array([unknown.scaled(_first_guess(unknown, chip)) for unknown in free])
        x, _, jacobians = search(objective, x, objective.tie(x), objective.jacobian(x, 1), rounds, progress)
        errors = objective.tie(x)

    jacobian = np.mean(jacobians[-2:], axis=0)
    spreads = objective.problem.uncertainty(errors, jacobian)
    values = []
    for j, unknown in enumerate(free):
        if max(np.abs(each[:, j]).max() for each in jacobians) > NO_EFFECT:
            value = unknown.unscaled(x[j])
            spread = float(np.exp(x[j]) * spreads[j])
            at_bound = value in (unknown.low, unknown.high)
            values += [Fitted(path, unknown.of(chip), value, spread, at_bound) for path in unknown.paths]
    for fitted in values:
        chip = with_value(chip, fitted.path, fitted.after)
    return Calibration(chip, values, rows, objective.latest, _held_out(objective, x, errors, jacobian))


def free_values(chip: Chip, only: Sequence[Unknown] | None) -> list[Unknown]:
    # A value that starts outside its bounds is the user's choice, or does not apply to this architecture.
    free = [unknown for unknown in only or usual(chip) if unknown.low <= unknown.of(chip) <= unknown.high]
    if held := [unknown for unknown in only or () if unknown not in free]:
        raise InputError(f"{held[0].path} cannot be fitted: {chip.name} has no such value, or one outside its bounds")
    return free


def search(
    objective: Objective, x: Array, errors: Array, jacobian: Array, rounds: int, progress: Callable[[str], None]
) -> Found:
    """Goes down from `x`, whose errors and Jacobian are given."""
    problem, jacobians = objective.problem, [jacobian]
    for number in count(1):
        # Two Jacobians step opposite ways, so near the end their mean is a central difference.
        slopes, reach = np.mean(jacobians[-2 if number > 2 else -1 :], axis=0), FIRST_REACH / sqrt(number)
        before, (x, errors) = x, descend(problem, objective.errors, x, errors, slopes, reach)
        last = number == rounds or (number > 1 and np.abs(x - before).max() < SETTLED)
        if number in TIED_AFTER and not last:
            errors = objective.tie(x)
        progress(f"Round {number}: mean error {problem.mean_error(errors):.1%}")
        if last:
            break
        jacobians.append(objective.jacobian(x, -1 if number % 2 else 1))
    return Found(x, errors, jacobians)


def _first_guess(unknown: Unknown, chip: Chip) -> float:
    """Where the chip has the published value, the shipped fit is nearer the answer."""
    published, shipped = (unknown.of(load_chip(chip.base, fitted=fitted)) for fitted in (False, True))
    return shipped if unknown.of(chip) == published else unknown.of(chip)


def _held_out(objective: Objective, x: Array, errors: Array, jacobian: Array) -> dict[str, list[float]]:
    problem, families = objective.problem, objective.families
    everything = problem.solve(x, errors, jacobian, np.inf)
    held_out = {}
    for family in dict.fromkeys(families.tolist()):
        out = families == family
        shift = problem.solve(x, errors, jacobian, np.inf, np.where(out, 0, problem.weights)) - everything
        held_out[family] = np.expm1((errors + jacobian @ shift)[out & problem.tasks]).tolist()
    return held_out
