"""Ranks that call near-ties ties, and the Pareto front."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from perfmodel.study.results import Run

T = TypeVar("T")

TIE = 0.04  # repeated calls of one kernel on a real chip spread by about this much
TIE_NOTE = f"= marks a tie: within {TIE:.0%}, which is how much repeated calls differ on a chip."


def contests(entries: Sequence[T], run_of: Callable[[T], Run]) -> list[list[T]]:
    """The entries for each problem. The soundest come first, and among them the fastest.

    Equal times go by name, so that the order in which values are listed does not pick the winner.
    """
    groups: dict[tuple[int, ...], list[T]] = {}
    for entry in entries:
        groups.setdefault(tuple(run_of(entry).problem), []).append(entry)

    def place(entry: T) -> tuple[object, ...]:
        run = run_of(entry)
        return _faults(run), run.task_us, run.name

    return [sorted(group, key=place) for group in groups.values()]


def soundest(runs: Sequence[Run]) -> list[Run]:
    """Those that may be recommended: no other is right where they are wrong, or breaks fewer of the chip's rules."""
    fewest = min(map(_faults, runs), default=None)
    return [run for run in runs if _faults(run) == fewest]


def _faults(run: Run) -> tuple[bool, int]:
    return run.failed, len(run.broken_rules)


def ranks(times: Sequence[float]) -> list[str]:
    """For ascending times. Those within TIE of the fastest in their group share its rank, marked `=`."""
    leaders: list[int] = []
    for place, time in enumerate(times):
        leaders.append(leaders[-1] if leaders and time <= times[leaders[-1]] * (1 + TIE) else place)
    sizes = Counter(leaders)
    return [f"{leader + 1}=" if sizes[leader] > 1 else f"{leader + 1}" for leader in leaders]


def pareto_front(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """The points that no other beats on both counts, where less is better."""
    front: list[tuple[float, float]] = []
    for point in sorted(points):
        if not front or point[1] < front[-1][1]:
            front.append(point)
    return front
