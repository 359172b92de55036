"""Fits a chip's unknown values to measured times."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log
from typing import NamedTuple

import numpy as np

from perfmodel.base.errors import InputError
from perfmodel.chip import Chip, load_chip
from perfmodel.numerics.dtypes import Array
from perfmodel.study.accuracy.fit import Problem, descend
from perfmodel.study.accuracy.predict import Prediction, predict_all, require_legal
from perfmodel.study.accuracy.shorten import shortened
from perfmodel.study.accuracy.tables import Measurement, Setup
from perfmodel.study.accuracy.unknowns import Unknown, unknowns, with_value

STEP = 0.12  # of a finite difference, wide enough to see past the roughness of contention and eviction
ENOUGH_GAIN = 0.02
TOLERABLE_DRIFT = 0.01  # of the scale models from their whole rows
NO_EFFECT = 1e-3

# The pipe times keep the totals from being right for the wrong reasons.
WEIGHTS = {"task_us": 1.0, "mac_us": 0.4, "mte1_us": 0.4, "vec_us": 0.3, "mte2_us": 0.3, "aiv_mte2_us": 0.3}
OTHER_WEIGHT = 0.08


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


class _Model:
    """The errors of all rows as a function of the unknowns. Long rows run as scale models, tied to their whole runs."""

    def __init__(self, rows: Sequence[Measurement], chip: Chip, free: list[Unknown], jobs: int | None) -> None:
        self.rows, self.chip, self.free, self.jobs = rows, chip, free, jobs
        self.measured = [{"task_us": row.task_us, **row.profile} for row in rows]
        self.whole = [row.setup for row in rows]
        self.short = list(map(shortened, self.whole))
        self.offsets = np.zeros(sum(map(len, self.measured)))
        self.latest: list[Prediction] = []

    def tie(self, x: Array) -> Array:
        """Runs every row whole, and returns the errors."""
        short = self.errors(x) - self.offsets
        long = [number for number, setup in enumerate(self.short) if setup.scale != 1]
        for number, prediction in zip(long, self._predict([self.whole[number] for number in long], x), strict=True):
            self.latest[number] = prediction
        errors = self._all_errors(self.latest)
        self.offsets = errors - short
        return errors

    def errors(self, x: Array) -> Array:
        self.latest = self._predict(self.short, x)
        return self._all_errors(self.latest) + self.offsets

    def jacobian(self, x: Array, problem: Problem, sign: int) -> Array:
        steps = np.where((x + sign * STEP > problem.high) | (x + sign * STEP < problem.low), -sign * STEP, sign * STEP)
        points = x + np.diag(steps)
        columns = [
            [j for j, unknown in enumerate(self.free) if self._shares(setup, unknown) and unknown.matters_to(setup, p)]
            for setup, p in zip(self.whole, self.latest, strict=True)
        ]
        batches = [
            [self.at(setup, point) for point in (x, *points[own])]
            for setup, own in zip(self.short, columns, strict=True)
        ]
        blocks = []
        for measured, own, (base, *moved) in zip(self.measured, columns, predict_all(batches, self.jobs), strict=True):
            blocks.append(np.zeros((len(measured), len(x))))
            for j, prediction in zip(own, moved, strict=True):
                blocks[-1][:, j] = (_errors(measured, prediction) - _errors(measured, base)) / steps[j]
        return np.concatenate(blocks)

    def at(self, setup: Setup, x: Array) -> Setup:
        chip = setup.chip
        for unknown, scaled in zip(self.free, x, strict=True):
            if self._shares(setup, unknown):
                chip = with_value(chip, unknown.path, unknown.unscaled(scaled))
        return setup._replace(chip=chip)

    def _shares(self, setup: Setup, unknown: Unknown) -> bool:
        """Another SKU takes the fitted value unless it has one of its own."""
        return unknown.of(setup.chip) == unknown.of(self.chip)

    def _predict(self, setups: Sequence[Setup], x: Array) -> list[Prediction]:
        return [prediction for (prediction,) in predict_all([[self.at(setup, x)] for setup in setups], self.jobs)]

    def _all_errors(self, predictions: Sequence[Prediction]) -> Array:
        return np.concatenate([_errors(*pair) for pair in zip(self.measured, predictions, strict=True)])


def _errors(measured: dict[str, float], prediction: Prediction) -> Array:
    predicted = {"task_us": prediction.task_us, **prediction.profile}
    return np.array([log(predicted[key] / time) if predicted[key] else 0 for key, time in measured.items()])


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
    # A value that starts outside its bounds is the user's choice, or does not apply to this architecture.
    free = [unknown for unknown in only or unknowns() if unknown.low <= unknown.of(chip) <= unknown.high]
    for unknown in (unknown for unknown in only or () if unknown not in free):
        raise InputError(f"{unknown.path} cannot be fitted: {chip.name} has no such value, or one outside its bounds")
    model = _Model(rows, chip, free, jobs)
    x = np.array([unknown.scaled(_first_guess(unknown, chip)) for unknown in free])
    problem = Problem(
        weights=np.array([WEIGHTS.get(key, OTHER_WEIGHT) for measured in model.measured for key in measured]),
        prior=np.array([unknown.scaled(unknown.of(chip)) for unknown in free]),
        low=np.array([unknown.scaled(unknown.low) for unknown in free]),
        high=np.array([unknown.scaled(unknown.high) for unknown in free]),
    )
    jacobians: list[Array] = []
    errors, last = model.tie(x), False
    while not last:
        cost = problem.cost(errors, x)
        jacobians.append(model.jacobian(x, problem, -1 if len(jacobians) % 2 else 1))
        x, errors = descend(problem, model.errors, x, errors, jacobians[-1])
        progress(f"Round {len(jacobians)}: mean error {np.abs(np.expm1(errors[problem.weights == 1])).mean():.1%}")
        last = len(jacobians) == rounds or problem.cost(errors, x) > (1 - ENOUGH_GAIN) * cost
    progress("Checking against the whole rows")
    jacobian, by_scale_models, errors = np.mean(jacobians[-2:], axis=0), errors, model.tie(x)
    if np.abs(errors - by_scale_models)[problem.weights == 1].mean() > TOLERABLE_DRIFT:
        x, _ = descend(problem, model.errors, x, errors, jacobian, reach=0.3)
        errors = model.tie(x)

    spreads = problem.uncertainty(errors, jacobian)
    values = []
    for j, unknown in enumerate(free):
        if max(np.abs(each[:, j]).max() for each in jacobians) > NO_EFFECT:
            value = unknown.unscaled(x[j])
            spread = float(np.exp(x[j]) * spreads[j])
            values.append(Fitted(unknown.path, unknown.of(chip), value, spread, value in (unknown.low, unknown.high)))
    for fitted in values:
        chip = with_value(chip, fitted.path, fitted.after)
    return Calibration(chip, values, rows, model.latest, _held_out(model, problem, x, errors, jacobian))


def _first_guess(unknown: Unknown, chip: Chip) -> float:
    """Where the chip has the published value, the shipped fit is nearer the answer."""
    published, shipped = (unknown.of(load_chip(chip.base, fitted=fitted)) for fitted in (False, True))
    return shipped if unknown.of(chip) == published else unknown.of(chip)


def _held_out(model: _Model, problem: Problem, x: Array, errors: Array, jacobian: Array) -> dict[str, list[float]]:
    families = np.array([row.family for row, own in zip(model.rows, model.measured, strict=True) for _ in own])
    everything = problem.solve(x, errors, jacobian, np.inf)
    held_out = {}
    for family in dict.fromkeys(families.tolist()):
        out = families == family
        shift = problem.solve(x, errors, jacobian, np.inf, np.where(out, 0, problem.weights)) - everything
        held_out[family] = np.expm1((errors + jacobian @ shift)[out & (problem.weights == 1)]).tolist()
    return held_out
