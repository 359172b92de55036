"""Finds the best tiling and schedule, by branch and bound over a grid."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf, prod
from typing import Any

from perfmodel.base.errors import InputError, KernelFault
from perfmodel.search.grid import Candidate, candidates, tuned_params
from perfmodel.search.jobs import Answer, Job, simulate
from perfmodel.search.ranking import soundest
from perfmodel.search.workers import Task, workers
from perfmodel.study.results import Run
from perfmodel.study.scenario import Scenario

TOLERANCE = 0.005
TOP = 10
BATCH = 8  # fixed, so that the answer does not depend on the number of workers
# A search ends once it has spent both of these.
BUDGET_SIMULATIONS = 64
BUDGET_INSTRUCTIONS = 4_000_000
_RECORDING = 16_000  # what recording a candidate costs, in simulated instructions
_UNTRIED = 1.001  # so that one choice is changed at a time
_DOUBT = 0.6  # of a tile's time above its bound after one try, the share that other choices may yet remove

Mapper = Callable[[Task, Sequence[Job]], Iterable[tuple[int, Answer]]]
Progress = Callable[[int, int], None]
"""Takes the simulations done, and the most that there may be."""


@dataclass(frozen=True)
class Tuning:
    top: list[Run]
    """The fastest first. The scenario's own tiling may be among them."""
    changes: dict[str, Any]
    """The parameters that make the scenario the best. Empty if it is already."""
    own: Answer
    tuned: tuple[str, ...]
    """The parameters that were varied."""
    candidates: int
    simulated: int
    unexplored: int
    """The candidates that the budget left neither discarded nor simulated."""
    floor_us: float
    """No candidate is faster."""

    @property
    def best(self) -> Run:
        return self.top[0]


def tune(
    scenario: Scenario, exhaustive: bool = False, jobs: int | None = None, progress: Progress | None = None
) -> Tuning:
    with workers(jobs) as pool, scenario.located():
        return search(Job.of(scenario.case(scenario.name, {})), exhaustive, pool.map, progress)


def in_process(task: Task, jobs: Sequence[Job]) -> Iterable[tuple[int, Answer]]:
    return enumerate(map(task, jobs))


def search(job: Job, exhaustive: bool = False, mapper: Mapper = in_process, progress: Progress | None = None) -> Tuning:
    """The scenario's own tiling is the first candidate. It may be illegal or unsafe, and then cannot win."""
    tuned = tuned_params(job.case().kernel)
    left = untried = [Candidate({}, 0, None, ()), *candidates(job)]
    count, instructions, best = len(left), 0, inf
    tried: list[tuple[Candidate, Answer]] = []
    while left and (best == inf or len(tried) < BUDGET_SIMULATIONS or instructions < BUDGET_INSTRUCTIONS):
        batch = left if exhaustive else _most_promising(left, tried, max(BATCH, len(tried) // 32 * BATCH))
        answers = {}
        for number, answer in mapper(simulate, [job.changed(candidate.params) for candidate in batch]):
            if answer.status == "failed":
                raise KernelFault(f"with {batch[number].params or 'its own tiling'}: {answer.reason}")
            answers[number] = answer
            if progress:
                progress(len(tried) + len(answers), len(tried) + len(left))
        tried += [(candidate, answers[number]) for number, candidate in enumerate(batch)]
        instructions += sum(answer.run.instructions + _RECORDING for answer in answers.values() if answer.run)
        best = min((run.task_us for run in soundest([answer.run for _, answer in tried if answer.run])), default=inf)
        done = set(map(id, batch))
        untried = [candidate for candidate in untried if id(candidate) not in done]
        left = [candidate for candidate in untried if candidate.bound_us * (1 + TOLERANCE) < best]

    own = tried[0][1]
    if best == inf:
        raise InputError(own.reason, ("params",))
    floor = min([best, *(candidate.bound_us for candidate in untried)])
    top, changes = zip(*_fastest(tried, tuned), strict=True)
    return Tuning(list(top), changes[0], own, tuned, count, len(tried), len(left), floor)


def retune(job: Job) -> Answer:
    """A sweep's point, with the best tiling for it."""
    try:
        tuning = search(replace(job, with_data=False))
    except (InputError, KernelFault) as error:
        return Answer(status="illegal" if isinstance(error, InputError) else "failed", reason=job.restored(str(error)))
    if not job.with_data:
        return Answer(status="ok", run=tuning.best)
    return simulate(job.changed(tuning.changes))


def _most_promising(left: list[Candidate], tried: list[tuple[Candidate, Answer]], count: int) -> list[Candidate]:
    """By the tile's best time so far, and what each other choice has cost. Little-tried tiles get a chance."""
    times = [(candidate, answer.run.task_us) for candidate, answer in tried if answer.run and candidate.params]
    tries = Counter(candidate.tile for candidate, _ in times)
    fastest: dict[Hashable, float] = {}
    losses: dict[Hashable, float] = {}
    for candidate, time in times:
        fastest[candidate.tile] = min(time, fastest.get(candidate.tile, inf))
    for candidate, time in times:
        for trait in enumerate(candidate.traits):
            losses[trait] = min(time / fastest[candidate.tile], losses.get(trait, inf))

    def hoped(candidate: Candidate) -> float:
        loss = prod(losses.get(trait, _UNTRIED) for trait in enumerate(candidate.traits))
        excess = max(0, fastest.get(candidate.tile, candidate.bound_us) * loss - candidate.bound_us)
        return candidate.bound_us + excess * (1 - _DOUBT / tries.get(candidate.tile, inf))

    batch: dict[Hashable, Candidate] = {}
    for candidate in sorted(left, key=hoped):
        batch.setdefault(id(candidate) if candidate.tile in fastest else candidate.tile, candidate)
        if len(batch) == count:
            break
    return list(batch.values())


def _fastest(tried: list[tuple[Candidate, Answer]], tuned: tuple[str, ...]) -> list[tuple[Run, dict[str, Any]]]:
    """Each with its changes. Among equals the scenario's own tiling stays first, and the rest keep one order."""
    sound = set(map(id, soundest([answer.run for _, answer in tried if answer.run])))
    runs: dict[str, tuple[Run, dict[str, Any]]] = {}
    for (changes, *_), answer in tried:
        if (run := answer.run) and id(run) in sound:
            name = describe(run, tuned)
            runs.setdefault(name, (run.model_copy(update={"name": name}) if changes else run, changes))
    return sorted(runs.values(), key=lambda each: (each[0].task_us, bool(each[1]), each[0].name))[:TOP]


def choices(run: Run, tuned: Iterable[str]) -> dict[str, str]:
    """The tuned parameters, for people."""
    shown = {}
    for name in tuned:
        value = run.params[name]
        if name == "schedule":
            value = "swizzle <{offset},{direction}>".format(**value) if value["order"] == "swizzle" else value["order"]
        elif isinstance(value, dict):
            value = ",".join(map(str, value.values()))
        shown[name] = "x".join(map(str, value)) if isinstance(value, list) else str(value)
    return shown


def describe(run: Run, tuned: Iterable[str]) -> str:
    return "; ".join(value if name == "schedule" else f"{name} {value}" for name, value in choices(run, tuned).items())
