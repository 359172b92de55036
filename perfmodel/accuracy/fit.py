"""Robust least squares on a model that is slow and a little rough: Gauss-Newton steps inside a trust region."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from perfmodel.numerics.dtypes import Array

NOISE = 0.03  # of a measured time. Larger errors count linearly, so that one odd row cannot steer the fit
PRIOR = 0.04  # a value that moves by a factor e from its start costs as much as this error in one row
MOST_STEPS = 4  # from one Jacobian
SHORTER = 0.6, 0.3
SETTLED = 0.01  # a change of a value that no measurement could tell
ROUGHNESS, MUCH = 0.02, 0.1  # of the cost


@dataclass
class Problem:
    """Errors are logarithms of predicted over measured. `x` are the unknowns, on their log scales."""

    weights: Array
    tasks: Array
    """Which errors are those of task times."""
    groups: Array
    """A number for each of those. Rows that share one are rivals, and their differences count again."""
    prior: Array
    low: Array
    high: Array

    def cost(self, errors: Array, x: Array) -> float:
        return float(np.square(self._residuals(errors, x, self.weights)).sum())

    def mean_error(self, errors: Array) -> float:
        """Of the task times."""
        return float(np.abs(np.expm1(errors[self.tasks])).mean())

    def solve(self, x: Array, errors: Array, jacobian: Array, reach: float, weights: Array | None = None) -> Array:
        """The best point within `reach` of `x`, if the model were linear."""
        weights = self.weights if weights is None else weights
        bounds = np.maximum(self.low, x - reach) - 1e-9, np.minimum(self.high, x + reach) + 1e-9
        found = least_squares(lambda y: self._residuals(errors + jacobian @ (y - x), y, weights), x, bounds=bounds)
        return np.array(found.x.clip(self.low, self.high))

    def uncertainty(self, errors: Array, jacobian: Array) -> Array:
        """One standard deviation of each unknown."""
        weighted = self.weights[:, None] * jacobian
        spread = max(NOISE, 1.48 * float(np.median(np.abs(errors[self.tasks]))))
        information = (weighted.T @ weighted + PRIOR**2 * np.eye(len(self.prior))) / spread**2
        deviations: Array = np.sqrt(np.diag(np.linalg.inv(information)))
        return deviations

    def _residuals(self, errors: Array, x: Array, weights: Array) -> Array:
        own, times = weights[self.tasks], errors[self.tasks]
        usual = np.bincount(self.groups, own * times) / np.bincount(self.groups, own).clip(1e-9)
        apart = own * (times - usual[self.groups])
        return np.concatenate([softened(weights * errors), softened(apart), PRIOR * (x - self.prior)])


def softened(errors: Array) -> Array:
    """Their squares grow linearly past NOISE."""
    result: Array = errors * np.sqrt(2 / (1 + np.sqrt(1 + np.square(errors / NOISE))))
    return result


def descend(
    problem: Problem, evaluate: Callable[[Array], Array], x: Array, errors: Array, jacobian: Array, reach: float
) -> tuple[Array, Array]:
    """The point and its errors after the best of a few steps. While the longest gains much, it goes on.

    A step that is hardly worse is taken too, or the fit would stay at any point where the roughness is in its favour.
    """
    for _ in range(MOST_STEPS):
        trials = [problem.solve(x, errors, jacobian, reach)]
        length = float(np.abs(trials[0] - x).max())
        trials += [problem.solve(x, errors, jacobian, share * length) for share in SHORTER if length > SETTLED]
        found = [evaluate(trial) for trial in trials]
        costs, before = list(map(problem.cost, found, trials)), problem.cost(errors, x)
        best = int(np.argmin(costs))
        if costs[best] < (1 + ROUGHNESS) * before:
            x, errors = trials[best], found[best]
        if best or length < SETTLED or costs[best] > (1 - MUCH) * before:
            break
    return x, errors
