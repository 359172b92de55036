"""Finds the best parameters among those that a kernel offers, by branch and bound."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any
from uuid import uuid4

from perfmodel.base.errors import InputError, KernelFault
from perfmodel.lang import Schedule
from perfmodel.lang.space import Candidate
from perfmodel.search.candidates import Offer, listed_in, nothing_to_search, offer
from perfmodel.search.jobs import Answer, Job, Solver, require_same_setup, simulate
from perfmodel.search.ranking import soundest
from perfmodel.search.workers import InProcess, workers
from perfmodel.study.results import Run
from perfmodel.study.scenario import Scenario

TOLERANCE = 0.005
SMALL_GRID = 128  # so many candidates, and those that a scenario lists, are searched with no tolerance
TOP = 10
FIRST_BATCH = 8  # the batches' sizes are fixed, so that the answer does not depend on the number of workers
_DROPPED = "beaten", "screened"
_OWN = 0  # the number of the scenario's own tiling

Mapper = Callable[[Solver, Sequence[Job]], Iterable[tuple[int, Answer]]]
Progress = Callable[[int, int], None]
"""Takes the candidates tried, and the most that there may be."""


class _HostFault(KernelFault):
    """Such as a lack of memory. Another try may succeed, so it is not saved."""


@dataclass(frozen=True)
class Tuning:
    top: list[Run]
    """The fastest first. The scenario's own tiling may be among them."""
    changes: Candidate
    """The parameters that make the scenario the best. Empty if it is already."""
    own: Answer
    tuned: tuple[str, ...]
    """The parameters that were varied, or the dotted paths."""
    illegal: list[str]
    """The reason of each declared candidate that proved illegal. The counts leave these out."""
    candidates: int
    simulated: int
    screened: int
    """The candidates that were dropped by the estimate of their steady state, and not by a bound."""
    floor_us: float
    """No candidate is faster."""
    tolerance: float = TOLERANCE
    """By how much a discarded candidate might yet have been faster."""
    rivals: int = 1
    """The legal candidates that differ from the scenario's own."""

    @property
    def best(self) -> Run:
        return self.top[0]


def tune(
    scenario: Scenario,
    exhaustive: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
    scheduler: str | None = None,
) -> Tuning:
    with workers(jobs, scheduler) as pool, scenario.located():
        pool.prepare(simulate)
        offered = listed_in(scenario) if scenario.settings().search else None
        job = Job.of(scenario.case(scenario.name, {}))
        offered = offered or offer(job.case())
        tuning = search(job, exhaustive, pool.map, progress, offered)  # first, since a fault of its own says more
        if not offered.candidates:
            raise nothing_to_search(job.case().kernel, "its search space is empty for these parameters")
        return tuning


def search(
    job: Job,
    exhaustive: bool = False,
    mapper: Mapper | None = None,
    progress: Progress | None = None,
    offered: Offer | None = None,
) -> Tuning:
    """By default among what the kernel declares."""
    trials = _Trials(job, offered or offer(job.case()), mapper or InProcess().map, progress)
    if exhaustive or job.program:
        trials.run(list(range(len(trials.candidates))), False)
    while left := trials.left():  # each batch lowers the time that the next has to beat
        trials.run(left[: max(FIRST_BATCH, len(trials.answers) // 2)], True)
    trials.run(trials.kin_of_best(), False)  # the nearest rivals, for the table
    return trials.tuning()


def retune(job: Job) -> Answer:
    """A sweep's point, with the best tiling for it."""
    require_same_setup(job)
    try:
        tuning = search(replace(job, with_data=False))
    except InputError as error:
        return Answer(status="illegal", reason=job.restored(str(error)))
    except KernelFault as error:
        return Answer(status="failed", reason=job.restored(str(error)), lasting=not isinstance(error, _HostFault))
    answer = simulate(job.changed(tuning.changes)) if job.with_data else Answer(status="ok", run=tuning.best)
    return answer.model_copy(update={"tuned": describe(tuning.best, tuning.tuned), "changes": tuning.changes})


class _Trials:
    """What is known of each candidate. The first is the scenario's own, which cannot win if it is illegal or unsafe."""

    def __init__(self, job: Job, offered: Offer, mapper: Mapper, progress: Progress | None) -> None:
        self.job, self.offered, self.mapper, self.progress = job, offered, mapper, progress
        self.candidates: list[Candidate] = [{}, *offered.candidates]
        self.answers: dict[int, Answer] = {}
        self.kindreds = [-1, *(offered.kindreds or range(len(offered.candidates)))]
        self.faults: list[str] = []
        self.search = job.search or uuid4().hex
        self.tolerance = 0 if offered.jobs is not None or len(offered.candidates) <= SMALL_GRID else TOLERANCE

    def run(self, batch: list[int], may_drop: bool) -> None:
        rival_us, breaks = self.rival() if may_drop else (inf if self.job.program else None, 0)
        terms: dict[str, Any] = {"rival_us": rival_us, "rival_breaks": breaks, "screens": self.tolerance > 0}
        wanted = {number: self._job(number) for number in sorted(batch)}  # so that kin meet on one worker
        arrived = {number: job for number, job in wanted.items() if isinstance(job, Answer)}
        jobs = {n: replace(job, **terms, search=self.search) for n, job in wanted.items() if isinstance(job, Job)}
        numbers = list(jobs)
        for place, answer in self.mapper(simulate, list(jobs.values())):
            if answer.status == "failed":
                reason = f"with {self.candidates[numbers[place]] or 'its own tiling'}: {answer.reason}"
                if self.offered.jobs is None or not answer.lasting:  # a kernel vouches for what it declares
                    raise (KernelFault if answer.lasting else _HostFault)(reason)
                self.faults.append(reason)
                answer = Answer(status="illegal", reason=reason if numbers[place] else answer.reason)
            arrived[numbers[place]] = answer
            if self.progress:
                self.progress(len(self.answers) + len(arrived), len(self.candidates))
        self.answers |= sorted(arrived.items())

    def _job(self, number: int) -> Job | Answer:
        listed = self.offered.jobs
        return listed[number - 1] if listed and number != _OWN else self.job.changed(self.candidates[number])

    def runs(self) -> dict[int, Run]:
        return {number: answer.run for number, answer in self.answers.items() if answer.run}

    def rival(self) -> tuple[float, int]:
        """The time that a candidate must beat to matter, unless it breaks fewer rules than so many."""
        breaks, best = min(((len(run.broken_rules), run.task_us) for run in self.runs().values()), default=(0, inf))
        return best / (1 + self.tolerance), breaks

    def bounds(self) -> dict[int, float]:
        """Of each candidate that has been neither simulated nor found illegal."""
        known = (answer.work_bound_us for number, answer in self.answers.items() if number != _OWN)
        common = min(filter(None, known), default=0) if self.offered.fixed_work else 0
        of_kin: dict[int, float] = {}
        for number, answer in self.answers.items():
            if answer.kin_bound_us:
                of_kin[self.kindreds[number]] = min(answer.kin_bound_us, of_kin.get(self.kindreds[number], inf))
        dropped = {n: max(common, each.bound_us) for n, each in self.answers.items() if each.status in _DROPPED}
        return dropped | {
            number: max(common, of_kin.get(kindred, 0))
            for number, kindred in enumerate(self.kindreds)
            if number not in self.answers
        }

    def left(self) -> list[int]:
        """Those that have not been tried, and may yet win. One of each kindred comes first, for its bound."""
        (rival, breaks), best = self.rival(), dict[int, float]()
        for number, answer in self.answers.items():
            time = answer.run.task_us if answer.run else inf
            best[self.kindreds[number]] = min(time, best.get(self.kindreds[number], inf))
        untried = {number: bound for number, bound in self.bounds().items() if number not in self.answers}
        # Only a recording shows whether a kindred breaks fewer rules.
        left = [n for n, bound in untried.items() if bound < rival or (breaks and self.kindreds[n] not in best)]
        firsts = {self.kindreds[number]: number for number in reversed(left) if self.kindreds[number] not in best}
        return sorted(firsts.values()) or sorted(left, key=lambda number: best[self.kindreds[number]])

    def kin_of_best(self) -> list[int]:
        runs = self.runs()
        best = min(runs.keys() - {_OWN}, key=lambda number: (runs[number].task_us, number), default=_OWN)
        kin = [n for n, own in enumerate(self.kindreds) if own == self.kindreds[best] and n != _OWN and n not in runs]
        return kin[:TOP]

    def tuning(self) -> Tuning:
        own, tuned, bounds = self.answers[_OWN], self.offered.tuned, self.bounds().values()
        if not self.runs():
            raise KernelFault(self.faults[0]) if self.faults else InputError(own.reason, ("params",))
        top, changes = zip(*self._fastest(), strict=True)
        illegal = [each.reason for number, each in self.answers.items() if each.status == "illegal" and number != _OWN]
        count, best = len(self.candidates) - len(illegal), top[0].task_us
        screened = sum(each.status == "screened" for each in self.answers.values())
        floor = min([best, *bounds])
        counts = count, count - len(bounds), screened
        rivals = len(bounds) + sum(not own.run or _differ(run, own.run, tuned) for run in self.runs().values())
        return Tuning(list(top), changes[0], own, tuned, illegal, *counts, floor, self.tolerance, rivals)

    def _fastest(self) -> list[tuple[Run, Candidate]]:
        """Each with its changes. Among equals the scenario's own tiling stays first, and the rest keep one order."""
        sound = set(map(id, soundest(list(self.runs().values()))))
        runs: dict[str, tuple[Run, Candidate]] = {}
        for number, run in self.runs().items():
            if id(run) in sound:
                name, changes = describe(run, self.offered.tuned), self.candidates[number]
                key = repr([value_of(run, each) for each in self.offered.tuned])
                runs.setdefault(key, (run.model_copy(update={"name": name}) if changes else run, changes))
        return sorted(runs.values(), key=lambda each: (each[0].task_us, bool(each[1]), each[0].name))[:TOP]


def _differ(run: Run, other: Run, tuned: Iterable[str]) -> bool:
    return any(value_of(run, name) != value_of(other, name) for name in tuned)


def choices(run: Run, tuned: Iterable[str]) -> dict[str, str]:
    """The tuned parameters, for people."""
    return {name: _shown(value_of(run, name)) for name in tuned}


def value_of(run: Run, name: str) -> Any:
    """A parameter's, or a dotted path's. None for a macro that is not defined."""
    if name in run.params:
        return run.params[name]
    value: Any = {"params": run.params, "source": run.params, "chip": run.chip, "l2_start": run.l2_start}
    value |= {"kernel": run.kernel, "data": run.data, "l2_holds": run.l2_holds}
    for step in name.split("."):
        own = value if isinstance(value, dict) else dict(enumerate(value)) if isinstance(value, list) else {}
        value = own[step] if step in own else {str(key).lower(): each for key, each in own.items()}.get(step.lower())
    return value["name"] if name.lower() == "chip" else value


def describe(run: Run, tuned: Iterable[str]) -> str:
    shown = choices(run, tuned).items()
    return "; ".join(text if _is_schedule(value_of(run, name)) else f"{name} {text}" for name, text in shown)


def _shown(value: Any) -> str:
    if _is_schedule(value):
        return "swizzle <{offset},{direction}>".format(**value) if value["order"] == "swizzle" else str(value["order"])
    if isinstance(value, dict):
        return ",".join(map(str, value.values()))
    return "x".join(map(str, value)) if isinstance(value, list) else "-" if value is None else str(value)


def _is_schedule(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == Schedule.model_fields.keys()
