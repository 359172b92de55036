"""`compare`: what changed between two runs, by pipe, by traffic and on the critical path."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from pydantic import BaseModel

from perfmodel.base.errors import InputError
from perfmodel.chip.files import leaves
from perfmodel.explanation.sides import Comparable, Side, finished, of_finished, of_scenario
from perfmodel.study.changes import Changes
from perfmodel.study.expected_error import tie
from perfmodel.study.results import Run
from perfmodel.study.scenario import Scenario

SCHEMA_VERSION = 1
NOTABLE = 0.1  # of the largest change on the critical path
_SIDES = "before", "after"

Load = Callable[[Any], Scenario]


class Setting(BaseModel):
    """One that differs. A side that does not have it has null."""

    path: str
    before: Any
    after: Any


class Figure(BaseModel):
    name: str
    before: float
    after: float

    @property
    def change(self) -> float:
        return self.after - self.before


class Comparison(BaseModel):
    """The format of compare.json."""

    schema_version: int = SCHEMA_VERSION
    summary: list[str]
    speedup: float
    """The time before, over the time after."""
    before: Run
    after: Run
    settings: list[Setting]
    critical_path: list[Figure] | None
    """In us, the largest change first. The changes add up to that of the time."""
    pipes: list[Figure]
    """The us for which each is busy, on its mean core."""
    traffic: list[Figure]
    """In bytes."""


def between(
    before: Comparable, after: Comparable | None, load: Load | None, changes: Changes, runs: str | Sequence[str]
) -> Comparison:
    """`load` reads a scenario with what is set for both, if anything is."""
    names: list[str | None] = [runs] if isinstance(runs, str) else [*runs]
    if len(names) > 2:
        raise InputError(f"a comparison is of two runs, not of {len(names)}")
    if after is None and not (changes or names):
        raise InputError("there is nothing to compare it with; give a second side, a change, or the name of a run")
    sides: list[Any] = [before, before if after is None else after]
    done = [finished(side) for side in sides]
    if done[1] and (changes or (load and done[0])):
        raise InputError("nothing can be changed in a finished result; give its scenario")
    pending: list[Callable[[], Side]] = []  # both are read before either is simulated
    for side, result, own, name in zip(sides, done, ({}, changes), [None, None, *names][-2:], strict=True):
        if result:
            pending.append(partial(of_finished, result, name))
        else:
            shared = load(side).overrides if load else {}
            chip = {"chip": own["chip"]} if "chip" in own else {}  # first, so that its values can still be set
            pending.append(partial(of_scenario, Scenario.load(side, {**chip, **shared, **own}), name))
    return _compared(*(side() for side in pending))


def _compared(first: Side, second: Side) -> Comparison:
    before, after = first.run, second.run
    path = None
    if first.path is not None and second.path is not None:
        path = sorted(_paired(first.path, second.path), key=lambda cause: -abs(cause.change))
    busy = ({name: times["busy_us"] for name, times in run.pipes.items()} for run in (before, after))
    pipes, traffic = _paired(*busy), _paired(before.traffic, after.traffic)
    old, new = _settings(before), _settings(after)
    summary = [_verdict(before, after), *_causes(path or []), *_largest(pipes, traffic)]
    for name, side in zip(_SIDES, (first, second), strict=True):
        summary += [f"The run {name} FAILED its check, so its time means little."] * side.run.failed
        summary += [f"The run {name} has no critical path: {side.lack}."] * bool(side.lack)
    return Comparison(
        summary=summary,
        speedup=before.task_us / after.task_us,
        before=before,
        after=after,
        settings=[
            Setting(path=key, before=old.get(key), after=new.get(key))
            for key in old | new
            if old.get(key) != new.get(key)
        ],
        critical_path=path,
        pipes=pipes,
        traffic=traffic,
    )


def _paired(before: Mapping[str, float], after: Mapping[str, float]) -> list[Figure]:
    pairs = (Figure(name=name, before=before.get(name, 0), after=after.get(name, 0)) for name in {**before, **after})
    return [pair for pair in pairs if pair.before or pair.after]


def _settings(run: Run) -> dict[str, Any]:
    chip = {key: value for key, value in run.chip.items() if key not in ("description", "base", "link")}
    own = {"kernel": run.kernel, "source" if run.source else "params": run.params}
    return dict(leaves(own | {"l2_start": run.l2_start, "l2_holds": run.l2_holds, "chip": chip}))


def _verdict(before: Run, after: Run) -> str:
    faster, slower = sorted((before, after), key=lambda run: run.task_us)
    if before.task_us == after.task_us:
        text = f"Both take {before.task_us:,.2f} us."
    else:
        how = f"{slower.task_us / faster.task_us:,.2f}x {'as fast' if faster is after else 'as long'}"
        text = f"The time goes from {before.task_us:,.2f} to {after.task_us:,.2f} us, which is {how}."
        if slower.task_us <= faster.task_us * (1 + (margin := tie(faster))):
            text += f" That is a tie: the model misjudges rivals that are within {margin:.0%}."
    if before.bottleneck != after.bottleneck:
        text += f" The bottleneck moves from {before.bottleneck} to {after.bottleneck}."
    if before.problem and after.problem and before.problem != after.problem:
        text += " The two compute problems of different sizes."
    return text


def _causes(path: Sequence[Figure]) -> Iterator[str]:
    notable = [cause for cause in path[:3] if abs(cause.change) >= max(0.005, NOTABLE * abs(path[0].change))]
    if notable:
        yield f"On the critical path: {'; '.join(f'{cause.name} {cause.change:+,.2f} us' for cause in notable)}."


def _largest(pipes: Sequence[Figure], traffic: Sequence[Figure]) -> Iterator[str]:
    pipe = max(pipes, key=lambda each: abs(each.change), default=None)
    if pipe and abs(pipe.change) >= 0.005:
        yield f"Of the pipes, {pipe.name} changes most: it is busy for {_by(pipe, 2, 'us')}."
    moved = max(traffic, key=lambda each: abs(each.change), default=None)
    if moved and moved.change:
        yield f"Of the traffic, {moved.name} changes most: it moves {_by(moved, 0, 'B')}."
    else:
        yield "The traffic is the same."


def _by(figure: Figure, digits: int, unit: str) -> str:
    return f"{abs(figure.change):,.{digits}f} {unit} {'more' if figure.change > 0 else 'less'}"
