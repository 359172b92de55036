"""Fits the overheads of the library's operators to the rows of profiles.

Each row is simulated along each overhead, at points that do not depend on its measured time. A fit then only
interpolates, so leaving every row out in turn costs one more simulation for each.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares

from perfmodel.accuracy.fit import softened
from perfmodel.base.resources import shipped
from perfmodel.base.yaml_file import read_yaml
from perfmodel.chip.model import LibraryOperator
from perfmodel.numerics.dtypes import Array
from perfmodel.workloads.calls import RELATIVES, Call, Library, nearest_family
from perfmodel.workloads.profile_calls import Calls, Variant
from perfmodel.workloads.timing import Timer

PRIOR = 0.04  # a value that moves by a factor e from its start costs as much as this error in one row
START_PRIOR = 0.1  # relatives start alike, and long rows would take any start for work
SIZES = {"seq_lens", "kv_len", "group_sizes"}
_FAR = {"tile": 10**7, "step": 10**6, "row": 10**6, "element": 1000}  # where nothing else matters
_POINTS = (0.2, 0.5, 0.9, 1.5)  # the overhead's own time, over that of the bare kernel
_FIRST_GUESSES = (0.1, 2)  # of the scales. A row that waits for memory tells nothing of a small overhead

_Case = tuple[int, int]
"""A sample, and a tiling of its family."""


class Sample(NamedTuple):
    call: Call
    library: Library
    measured_us: float
    fold: Hashable
    """Those of one fold are left out together."""
    table: str
    number: int
    launches: int


def samples_of(calls: Calls) -> list[Sample]:
    """One for each distinct call, with its median time. Those whose sizes had to be guessed tell nothing."""
    file, library, times, launches = calls.profile, Library(calls.chip), defaultdict(list), Counter[Variant]()
    for variant, time, count in zip(calls.of_rows, file.durations, file.counts, strict=True):
        if time:
            times[variant].append(time)
            launches[variant] += count
    return [
        Sample(call, library, median(own), (file.path, variant[0]), file.path.name, variant[0] + 1, launches[variant])
        for variant, own in times.items()
        if isinstance(call := calls.calls[variant], Call) and not call.guesses.keys() & SIZES
    ]


@cache
def _settings() -> dict[str, Any]:
    return dict(read_yaml(shipped("configs") / "overheads.yaml").value)


@dataclass(frozen=True)
class _Curves:
    """A sample's time along each free overhead, with one tiling."""

    bare_us: float
    cycle_us: float
    slopes: Array
    """The time for each cycle of each overhead, once that is the bottleneck."""
    times: Array
    """[overhead, point], from no overhead to a far one."""

    def at(self, values: Array) -> float:
        """`start` comes first. The others add up as if they were all on one pipe."""
        own, points = self.slopes * values[1:], self.bare_us * np.array([0, *_POINTS])
        if not (total := own.sum()):
            return float(self.bare_us + values[0] * self.cycle_us)
        along = [np.interp(total, points, times) + max(0, total - points[-1]) for times in self.times]
        return float(own @ along / total + values[0] * self.cycle_us)


class OverheadFit:
    def __init__(self, samples: Sequence[Sample], timer: Timer, prior: Mapping[str, LibraryOperator]) -> None:
        """In whatever its samples do not determine, a family stays near `prior`, or else near its relative."""
        self.timer, self.prior, self.values = timer, prior, cache(self._values)
        legal = timer([each.library.given(each.call, LibraryOperator()) for each in samples])
        self.samples = [
            each
            for each, own in zip(samples, legal, strict=True)
            if each.call.family and not each.call.ours and not own.reason
        ]
        self.families: dict[str, list[int]] = defaultdict(list)
        for number, each in enumerate(self.samples):
            self.families[str(each.call.family)].append(number)
        self.curves = self._simulate()

    def left_out(self) -> list[float]:
        """Each sample's time, simulated with overheads that were fitted without its fold."""
        placed = [library(call, self._nearest(call.family, fold)) for call, library, _, fold, *_ in self.samples]
        return [timing.task_us for timing in self.timer(placed)]

    def _nearest(self, family: str | None, without: Hashable) -> dict[str, LibraryOperator]:
        """The values of the family, or of its nearest relative that has any."""
        measured = {name for name in self.families if self._rows(name, without)}
        if not (family := nearest_family(family, {*measured, *self.prior})):
            return {}
        return {family: self.values(family, without) if family in measured else self.prior[family]}

    def _rows(self, family: str, without: Hashable) -> list[int]:
        return [number for number in self.families[family] if self.samples[number].fold != without]

    def _values(self, family: str, without: Hashable = None) -> LibraryOperator:
        numbers, names = self._rows(family, without), ["start", *_settings()["free"][family]]
        measured, chip = np.array([self.samples[n].measured_us for n in numbers]), self.samples[numbers[0]].library.chip
        usual = LibraryOperator().model_copy(update={"start": chip.launch.init * chip.clock / 1e9})
        near = self.prior.get(family) or next(iter(self._nearest(RELATIVES.get(family), without).values()), usual)
        scales = np.array([_settings()["scales"][name] for name in names])
        prior = np.log1p([getattr(near, name) for name in names] / scales)
        stiffness = np.full(len(names), PRIOR)
        stiffness[0] = START_PRIOR if near is not usual else PRIOR

        def residuals(x: Array, tiling: int) -> Array:
            times = np.array([self.curves[number, tiling].at(np.expm1(x) * scales) for number in numbers])
            return np.concatenate([softened(np.log(times / measured)), stiffness * (x - prior)])

        guesses = [prior, *([prior[0], *np.log1p(own)] for own in product(_FIRST_GUESSES, repeat=len(names) - 1))]
        fits = [
            (least_squares(residuals, np.clip(guess, 1e-3, 8), bounds=(0, 9), args=(tiling,), ftol=1e-4), tiling)
            for tiling in range(len(_tilings(family)))
            for guess in guesses
        ]
        best, tiling = min(fits, key=lambda fit: fit[0].cost)
        values = (float(f"{value:.3g}") for value in np.expm1(best.x) * scales * (best.x > 0.01))
        return LibraryOperator().model_copy(update=dict(zip(names, values, strict=True)) | _tilings(family)[tiling])

    def _simulate(self) -> dict[_Case, _Curves]:
        free = {
            (number, tiling): _settings()["free"][family]
            for family, numbers in self.families.items()
            for number, tiling in product(numbers, range(len(_tilings(family))))
        }
        bare = dict(zip(free, self._times([(case, {}) for case in free]), strict=True))
        axes = [(case, name) for case in free for name in free[case]]
        far = self._times([(case, {name: _FAR[name]}) for case, name in axes])
        slopes = {
            (case, name): max(0, us - bare[case]) / _FAR[name] for (case, name), us in zip(axes, far, strict=True)
        }
        wanted = [
            (case, {name: min(_FAR[name], point * bare[case] / slopes[case, name])} if slopes[case, name] else {})
            for case, name in axes
            for point in _POINTS
        ]
        along = dict(zip(axes, np.reshape(self._times(wanted), (len(axes), len(_POINTS))), strict=True))
        return {
            case: _Curves(
                bare[case],
                1e6 / self.samples[case[0]].library.chip.clock,
                np.array([slopes[case, name] for name in names]),
                np.array([[bare[case], *along[case, name]] for name in names]),
            )
            for case, names in free.items()
        }

    def _times(self, wanted: list[tuple[_Case, dict[str, float]]]) -> list[float]:
        placed = []
        for (number, tiling), values in wanted:
            call, library, *_ = self.samples[number]
            given = values | _tilings(str(call.family))[tiling]
            placed.append(library.given(call, LibraryOperator().model_copy(update=given)))
        return [timing.task_us for timing in self.timer(placed)]


def _tilings(family: str) -> list[dict[str, Any]]:
    return [{}, *_settings()["tilings"].get(family, ())]
