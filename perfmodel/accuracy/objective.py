"""The errors of measured rows as a function of a chip's unknown values."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from itertools import compress
from math import log
from uuid import uuid4

import numpy as np

from perfmodel.accuracy.fit import Problem
from perfmodel.accuracy.predict import Prediction, Predictor
from perfmodel.accuracy.shorten import shortened
from perfmodel.accuracy.tables import Measurement, Setup
from perfmodel.accuracy.unknowns import Unknown
from perfmodel.chip import Chip
from perfmodel.chip.files import with_value
from perfmodel.chip.model import Library
from perfmodel.numerics.dtypes import Array

STEP = 0.2  # of a finite difference, wide enough to see past the roughness of contention and eviction

# The pipe times keep the totals from being right for the wrong reasons.
WEIGHTS = {"task_us": 1.0, "mac_us": 0.3, "mte1_us": 0.3, "vec_us": 0.6, "mte2_us": 0.2, "aiv_mte2_us": 0.2}
OTHER_WEIGHT = 0.05
COMPILED_WEIGHT = 0.3  # such rows run up to 21% slower than their twins, for no reason that is the chip's


class Objective:
    """One error for each measured time of each row. Long rows run as scale models, tied to their whole runs."""

    def __init__(self, rows: Sequence[Measurement], chip: Chip, free: list[Unknown], predict_all: Predictor) -> None:
        self.rows: Sequence[Measurement] = [replace(row, setup=row.setup._replace(recording=uuid4())) for row in rows]
        self.chip, self.free, self.predict_all = chip, free, predict_all
        self.short = [shortened(row.setup) for row in self.rows]
        self.offsets = np.zeros(len(self.families))
        self.latest: list[Prediction] = []

    @property
    def families(self) -> Array:
        """Of each error."""
        return np.array([row.family for row in self.rows for _ in _times(row)])

    @property
    def problem(self) -> Problem:
        """Its prior is the chip."""
        groups = [f"{row.setup.chip.name} {row.group}" if row.group else str(n) for n, row in enumerate(self.rows)]
        return Problem(
            weights=np.array([_weight(row, key) for row in self.rows for key in _times(row)]),
            tasks=np.array([key == "task_us" for row in self.rows for key in _times(row)]),
            groups=np.unique(groups, return_inverse=True)[1],
            prior=np.array([unknown.scaled(unknown.of(self.chip)) for unknown in self.free]),
            low=np.array([unknown.scaled(unknown.low) for unknown in self.free]),
            high=np.array([unknown.scaled(unknown.high) for unknown in self.free]),
        )

    def errors_of(self, kept: Sequence[bool]) -> Array:
        """Which errors belong to the rows that are kept."""
        return np.repeat(kept, [len(_times(row)) for row in self.rows])

    def only(self, kept: Sequence[bool]) -> "Objective":
        rest = copy(self)
        rest.rows, rest.short = list(compress(self.rows, kept)), list(compress(self.short, kept))
        rest.latest, rest.offsets = list(compress(self.latest, kept)), self.offsets[self.errors_of(kept)]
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
        at = [self._placer(point) for point in (*points, x)]
        batches = [[at[j](setup) for j in (-1, *own)] for setup, own in zip(self.short, columns, strict=True)]
        blocks = []
        for row, own, (base, *moved) in zip(self.rows, columns, self.predict_all(batches), strict=True):
            blocks.append(np.zeros((len(_times(row)), len(x))))
            for j, prediction in zip(own, moved, strict=True):
                blocks[-1][:, j] = (_errors(row, prediction) - _errors(row, base)) / steps[j]
        return np.concatenate(blocks)

    def predict(self, setups: Sequence[Setup], x: Array) -> list[Prediction]:
        at = self._placer(x)
        return [prediction for (prediction,) in self.predict_all([[at(setup)] for setup in setups])]

    def _placer(self, x: Array) -> Callable[[Setup], Setup]:
        """Puts setups on their chips with these values. Most rows share a chip, and its sources need not travel."""
        chips: dict[int, Chip] = {}

        def at(setup: Setup) -> Setup:
            if id(setup.chip) not in chips:
                chip = setup.chip.model_copy(update={"provenance": {}, "library": Library()})
                for unknown, scaled in zip(self.free, x, strict=True):
                    if self._shares(setup, unknown):
                        for path in unknown.paths:
                            chip = with_value(chip, path, unknown.unscaled(scaled))
                chips[id(setup.chip)] = chip
            return setup._replace(chip=chips[id(setup.chip)])

        return at

    def _shares(self, setup: Setup, unknown: Unknown) -> bool:
        """Another SKU or board takes the fitted value unless it has one of its own."""
        return unknown.of(setup.chip) == unknown.of(self.chip)

    def _all_errors(self) -> Array:
        return np.concatenate([_errors(*pair) for pair in zip(self.rows, self.latest, strict=True)])


def _weight(row: Measurement, key: str) -> float:
    return WEIGHTS.get(key, OTHER_WEIGHT) * (COMPILED_WEIGHT if row.compiled else 1)


def _times(row: Measurement) -> dict[str, float]:
    return {"task_us": row.task_us, **row.profile}


def _errors(row: Measurement, prediction: Prediction) -> Array:
    predicted = {"task_us": prediction.task_us, **prediction.profile}
    return np.array([log(predicted[key] / time) if predicted[key] else 0 for key, time in _times(row).items()])
