"""Which point of a sweep wins, by how much, and which axis matters."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from perfmodel.report.verdict import MOST_PROBLEMS, UNSEEN, listed, size
from perfmodel.search.ranking import contests, soundest, ties
from perfmodel.search.sweep import SweepPoint
from perfmodel.study.results import Run


class Effect(NamedTuple):
    """Of an axis on one problem: the winner, against the best that can be had with the axis's worst value."""

    axis: str
    best: SweepPoint
    worst: SweepPoint

    @property
    def cost(self) -> float:
        return self.worst.run.task_us / self.best.run.task_us - 1


def short_axis(name: str) -> str:
    return name.removeprefix("params.").removeprefix("source.").removeprefix("defines.")


def summary(points: Sequence[SweepPoint]) -> Iterator[str]:
    """Of the points that ran. Only those that may be recommended count."""
    groups = [own[: len(soundest([p.run for p in own]))] for own in contests(points, lambda point: point.run)]
    if len(groups) == len(points) > 1:
        least, most = (pick(points, key=lambda point: point.run.task_us) for pick in (min, max))
        yield (
            f"Each point is another problem, so none wins. The times run from {least.run.task_us:,.2f} us "
            f"({_named(least)}) to {most.run.task_us:,.2f} us ({_named(most)})."
        )
        return
    for ranked in groups[:MOST_PROBLEMS]:
        yield (f"For {size(ranked[0].run)}: " if len(groups) > 1 else "") + _winner(ranked)
    if rest := groups[MOST_PROBLEMS:]:
        yield f"The winners of {len(rest):,} more problems are in the ranking."
    if len(groups) == 1 and len(groups[0]) > 1:
        yield _why([point.run for point in groups[0]])
    yield from _axes(groups)


def _named(point: SweepPoint) -> str:
    return ", ".join(f"{short_axis(axis)}={value}" for axis, value in point.values.items())


def _winner(ranked: Sequence[SweepPoint]) -> str:
    best, *others = (point.run for point in ranked)
    if not others:
        return f"The only point that is ranked is {_named(ranked[0])}: {best.task_us:,.2f} us."
    second, last = (run.task_us / best.task_us - 1 for run in (others[0], others[-1]))
    text = f"The winner is {_named(ranked[0])}: {best.task_us:,.2f} us. The next takes {second:.1%} longer"
    text += ", which is a tie" if ties(best, others[0]) else ""
    return f"{text}; the slowest takes {last:.1%} longer." if len(others) > 1 else f"{text}."


def _why(contest: list[Run]) -> str:
    """The winner against the first point that does not tie with it."""
    best = contest[0]
    rival = next((run for run in contest if not ties(best, run)), None)
    if rival is None:
        return "All the points tie."

    def extra(resource: str) -> float:
        return rival.loads[resource] * rival.task_us - best.loads.get(resource, 0) * best.task_us

    # Only a resource that works for much of the task can hold it up.
    busy = [resource for resource, load in rival.loads.items() if load >= max(rival.loads.values()) / 2]
    resource = max(busy, key=extra)
    lead = f"The best ({best.name}) is {rival.task_us - best.task_us:,.2f} us ahead of the first that it beats"
    if round(extra(resource), 2) <= 0:
        return f"{lead} ({rival.name}), where the same work overlaps less."
    return f"{lead} ({rival.name}), where {resource} is busy for {extra(resource):,.2f} us more."


def _effects(ranked: Sequence[SweepPoint]) -> Iterator[Effect]:
    for axis in ranked[0].values:
        fastest: dict[str, SweepPoint] = {}
        for point in ranked:
            fastest.setdefault(str(point.values[axis]), point)
        if len(fastest) > 1:
            yield Effect(axis, ranked[0], next(reversed(fastest.values())))


def _axes(groups: Sequence[Sequence[SweepPoint]]) -> Iterator[str]:
    """Each axis is judged by the problem for which it matters most."""
    largest: dict[str, Effect] = {}
    for effect in sorted((each for ranked in groups for each in _effects(ranked)), key=lambda each: -each.cost):
        largest.setdefault(effect.axis, effect)
    matter = [each for each in largest.values() if not ties(each.best.run, each.worst.run)]
    for place, (axis, best, worst) in enumerate(matter):
        opening = f"{short_axis(axis)} also matters" if place else f"The axis that matters most is {short_axis(axis)}"
        where = f" for {size(best.run)}" if len(groups) > 1 else ""
        yield (
            f"{opening}: the best point with the value {worst.values[axis]} takes {matter[place].cost:.1%} longer "
            f"than the best with {best.values[axis]}{where}."
        )
    if minor := [each for each in largest.values() if each not in matter]:
        names = listed([short_axis(each.axis) for each in minor], MOST_PROBLEMS)
        if (cost := minor[0].cost) > UNSEEN:
            yield f"The choice of {names} changes the best time by {cost:.1%} at most, which is a tie."
        else:
            yield f"The choice of {names} does not change the best time."
