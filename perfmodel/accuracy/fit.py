"""Robust least squares on a model that is slow and a little rough: Gauss-Newton steps inside a trust region."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from perfmodel.numerics.dtypes import Array

NOISE = 0.03  # of a measured time. Larger errors count linearly, so that one odd row cannot steer the fit
PRIOR = 0.03  # a value that moves by a factor e from its start costs as much as this error in one row
STEPS_A_JACOBIAN = 4


@dataclass
class Problem:
    """Errors are logarithms of predicted over measured. `x` are the unknowns, on their log scales."""

    weights: Array
    prior: Array
    low: Array
    high: Array

    def cost(self, errors: Array, x: Array) -> float:
        return float(np.square(self._residuals(errors, x, self.weights)).sum())

    def mean_error(self, errors: Array) -> float:
        """Of the task times."""
        return float(np.abs(np.expm1(errors[self.weights == 1])).mean())

    def solve(self, x: Array, errors: Array, jacobian: Array, reach: float, weights: Array | None = None) -> Array:
        """The best point within `reach` of `x`, if the model were linear."""
        weights = self.weights if weights is None else weights
        bounds = np.maximum(self.low, x - reach) - 1e-9, np.minimum(self.high, x + reach) + 1e-9
        found = least_squares(lambda y: self._residuals(errors + jacobian @ (y - x), y, weights), x, bounds=bounds)
        return np.array(found.x.clip(self.low, self.high))

    def uncertainty(self, errors: Array, jacobian: Array) -> Array:
        """One standard deviation of each unknown."""
        weighted = self.weights[:, None] * jacobian
        spread = max(NOISE, 1.48 * float(np.median(np.abs(errors[self.weights == 1]))))
        information = (weighted.T @ weighted + PRIOR**2 * np.eye(len(self.prior))) / spread**2
        deviations: Array = np.sqrt(np.diag(np.linalg.inv(information)))
        return deviations

    def _residuals(self, errors: Array, x: Array, weights: Array) -> Array:
        return np.concatenate([softened(weights * errors), PRIOR * (x - self.prior)])


def softened(errors: Array) -> Array:
    """Their squares grow linearly past NOISE."""
    result: Array = errors * np.sqrt(2 / (1 + np.sqrt(1 + np.square(errors / NOISE))))
    return result


def descend(
    problem: Problem, evaluate: Callable[[Array], Array], x: Array, errors: Array, jacobian: Array, reach: float = 0.8
) -> tuple[Array, Array]:
    """The point and its errors after a few steps from one Jacobian, which each step corrects (Broyden's update)."""
    for _ in range(STEPS_A_JACOBIAN):
        trial = problem.solve(x, errors, jacobian, reach)
        step = trial - x
        if np.abs(step).max() < 0.01:
            break
        found = evaluate(trial)
        jacobian = jacobian + np.outer(found - errors - jacobian @ step, step) / (step @ step)
        if problem.cost(found, trial) < problem.cost(errors, x):
            x, errors, reach = trial, found, reach * 0.7
        else:
            reach = np.abs(step).max() / 3
    return x, errors
