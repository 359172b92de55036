"""Stops a launch that a search has no use for, as soon as it is clear that it will end too late.

That is proved once a pipe has more work left than there is time. A long launch shows it sooner: when its waves have
reached a steady state, the rest are taken to go at the same pace. L2's contents never repeat exactly, so that is an
estimate, and it never stands for the launch's time.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from perfmodel.numerics.dtypes import Array
from perfmodel.sim.accelerator.engine import Accelerator
from perfmodel.sim.records import Forecast

LOOKS = 32  # at the launch, in the time that it has to beat
FEWEST_STEPS = 8  # of the last core to finish, in each half of the stretch that gives the pace
STEADY = 0.005  # how closely the two halves must agree
NEW_WORK = 0.05  # the share of what is left that may be in templates which the stretch has not run


class _Look(NamedTuple):
    time: int
    steps: Array
    left: Array
    """For each core and lane: how long the work that it has not finished would hold it on an idle chip."""


def forecasts(accelerator: Accelerator, horizon: int) -> Iterator[Forecast]:
    """Advances the launch, and says at each look when it will end."""
    lowered, lanes = accelerator.lowered, accelerator.lanes
    holds = lowered.holds(accelerator.prices)[lowered.templates]
    sums = np.vstack((np.zeros_like(holds[:1]), holds.cumsum(0)))
    total = np.diff(sums[lowered.first_steps], axis=0)
    fill, completion, looks = np.asarray(accelerator.memory.l2.fill), accelerator.costs.completion, list[_Look]()
    steady = None
    for time in np.linspace(0, horizon, LOOKS + 1)[1:].astype(np.int64).tolist():
        if not accelerator.advance(time):
            return
        look = _Look(time, accelerator.cores["step"].copy(), total - lanes["work"])
        # Until L2 has turned over, later stores may wait for HBM where these did not, and later loads may hit.
        if fill["evicted"][0] >= accelerator.costs.chip.l2.capacity:
            looks.append(look)
        ends = np.where(look.left > 0, lanes["free"] + look.left, 0)
        # Two halves may agree by chance, but hardly at two looks in a row.
        before, steady = steady, _steady(looks, lowered.templates, holds, lowered.first_steps)
        yield Forecast(int(ends.max()) + completion, before and steady and steady + completion)


def _steady(looks: list[_Look], templates: Array, holds: Array, first_steps: Array) -> int | None:
    """The end, at the pace of the later half of the looks."""
    if len(looks) < 3:
        return None
    half = max(1, len(looks) // 4)
    start, middle, now = looks[-1 - 2 * half], looks[-1 - half], looks[-1]
    core, lane = np.unravel_index(now.left.argmax(), now.left.shape)
    if min(middle.steps[core] - start.steps[core], now.steps[core] - middle.steps[core]) < FEWEST_STEPS:
        return None
    rest = slice(now.steps[core], first_steps[core + 1])
    is_new = ~np.isin(templates[rest], templates[start.steps[core] : now.steps[core]])
    if holds[rest, lane][is_new].sum() > NEW_WORK * now.left[core, lane]:
        return None

    # Cores take turns to be ahead, so the pace is the mean of those that have about as much left.
    peers = now.left[:, lane] > now.left[core, lane] / 2
    first, second = (
        (a.left - b.left)[peers, lane].mean() / (b.time - a.time) for a, b in ((start, middle), (middle, now))
    )
    if not abs(first - second) < STEADY * second:
        return None
    return int(now.time + 2 * now.left[core, lane] / (first + second))
