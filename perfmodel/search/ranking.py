"""Ranks that call near-ties ties, and the Pareto front."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from perfmodel.study.expected_error import tie
from perfmodel.study.results import Run

T = TypeVar("T")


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


def ties(leader: Run, other: Run) -> bool:
    return other.task_us <= leader.task_us * (1 + tie(leader))


def tie_note(leaders: Iterable[Run]) -> str:
    margins = sorted({round(100 * tie(run)) for run in leaders})
    within = f"{margins[0]} to {margins[-1]}%" if len(margins) > 1 else f"{margins[0]}%"
    return f"= marks a tie: within {within}, by which the model misjudges close rivals that the fit never saw."


def ranks(runs: Sequence[Run]) -> list[str]:
    """For ascending times. Those that tie with the fastest in their group share its rank, marked `=`."""
    leaders: list[int] = []
    for place, run in enumerate(runs):
        leaders.append(leaders[-1] if leaders and ties(runs[leaders[-1]], run) else place)
    sizes = Counter(leaders)
    return [f"{leader + 1}=" if sizes[leader] > 1 else f"{leader + 1}" for leader in leaders]


def pareto_front(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """The points that no other beats on both counts, where less is better."""
    front: list[tuple[float, float]] = []
    for point in sorted(points):
        if not front or point[1] < front[-1][1]:
            front.append(point)
    return front
