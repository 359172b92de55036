"""The errors of measured rows as a function of a chip's unknown values."""

from collections.abc import Sequence
from copy import copy
from itertools import compress
from math import log

import numpy as np

from perfmodel.accuracy.fit import Problem
from perfmodel.accuracy.predict import Prediction, Predictor
from perfmodel.accuracy.shorten import shortened
from perfmodel.accuracy.tables import Measurement, Setup
from perfmodel.accuracy.unknowns import Unknown
from perfmodel.chip import Chip
from perfmodel.chip.files import with_value
from perfmodel.numerics.dtypes import Array

STEP = 0.12  # of a finite difference, wide enough to see past the roughness of contention and eviction

# The pipe times keep the totals from being right for the wrong reasons.
WEIGHTS = {"task_us": 1.0, "mac_us": 0.4, "mte1_us": 0.4, "vec_us": 0.3, "mte2_us": 0.3, "aiv_mte2_us": 0.3}
OTHER_WEIGHT = 0.08


class Objective:
    """One error for each measured time of each row. Long rows run as scale models, tied to their whole runs."""

    def __init__(self, rows: Sequence[Measurement], chip: Chip, free: list[Unknown], predict_all: Predictor) -> None:
        self.rows, self.chip, self.free, self.predict_all = rows, chip, free, predict_all
        self.short = [shortened(row.setup) for row in rows]
        self.offsets = np.zeros(len(self.families))
        self.latest: list[Prediction] = []

    @property
    def families(self) -> Array:
        """Of each error."""
        return np.array([row.family for row in self.rows for _ in _times(row)])

    @property
    def problem(self) -> Problem:
        """Its prior is the chip."""
        return Problem(
            weights=np.array([WEIGHTS.get(key, OTHER_WEIGHT) for row in self.rows for key in _times(row)]),
            prior=np.array([unknown.scaled(unknown.of(self.chip)) for unknown in self.free]),
            low=np.array([unknown.scaled(unknown.low) for unknown in self.free]),
            high=np.array([unknown.scaled(unknown.high) for unknown in self.free]),
        )

    def without(self, family: str) -> "Objective":
        rest, kept = copy(self), [row.family != family for row in self.rows]
        rest.rows, rest.short = list(compress(self.rows, kept)), list(compress(self.short, kept))
        rest.latest, rest.offsets = list(compress(self.latest, kept)), self.offsets[self.families != family]
        return rest

    def tie(self, x: Array) -> Array:
        """Runs every row whole, and returns the errors."""
        short = self.errors(x) - self.offsets
        long = [number for number, setup in enumerate(self.short) if setup.scale != 1]
        for number, prediction in zip(long, self.predict([self.rows[n].setup for n in long], x), strict=True):
            self.latest[number] = prediction
        errors = self._all_errors()
        self.offsets = errors - short
        return errors

    def errors(self, x: Array) -> Array:
        self.latest = self.predict(self.short, x)
        return self._all_errors() + self.offsets

    def jacobian(self, x: Array, sign: int) -> Array:
        problem = self.problem
        steps = np.where((x + sign * STEP > problem.high) | (x + sign * STEP < problem.low), -sign * STEP, sign * STEP)
        points = x + np.diag(steps)
        columns = [
            [j for j, each in enumerate(self.free) if self._shares(row.setup, each) and each.matters_to(row.setup, p)]
            for row, p in zip(self.rows, self.latest, strict=True)
        ]
        batches = [
            [self._at(setup, point) for point in (x, *points[own])]
            for setup, own in zip(self.short, columns, strict=True)
        ]
        blocks = []
        for row, own, (base, *moved) in zip(self.rows, columns, self.predict_all(batches), strict=True):
            blocks.append(np.zeros((len(_times(row)), len(x))))
            for j, prediction in zip(own, moved, strict=True):
                blocks[-1][:, j] = (_errors(row, prediction) - _errors(row, base)) / steps[j]
        return np.concatenate(blocks)

    def predict(self, setups: Sequence[Setup], x: Array) -> list[Prediction]:
        return [prediction for (prediction,) in self.predict_all([[self._at(setup, x)] for setup in setups])]

    def _at(self, setup: Setup, x: Array) -> Setup:
        chip = setup.chip
        for unknown, scaled in zip(self.free, x, strict=True):
            if self._shares(setup, unknown):
                chip = with_value(chip, unknown.path, unknown.unscaled(scaled))
        return setup._replace(chip=chip)

    def _shares(self, setup: Setup, unknown: Unknown) -> bool:
        """Another SKU or board takes the fitted value unless it has one of its own."""
        return unknown.of(setup.chip) == unknown.of(self.chip)

    def _all_errors(self) -> Array:
        return np.concatenate([_errors(*pair) for pair in zip(self.rows, self.latest, strict=True)])


def _times(row: Measurement) -> dict[str, float]:
    return {"task_us": row.task_us, **row.profile}


def _errors(row: Measurement, prediction: Prediction) -> Array:
    predicted = {"task_us": prediction.task_us, **prediction.profile}
    return np.array([log(predicted[key] / time) if predicted[key] else 0 for key, time in _times(row).items()])
