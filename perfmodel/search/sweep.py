"""Simulates every point of a scenario's cross product."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from perfmodel.base.errors import InputError, KernelFault
from perfmodel.base.outputs import PRIVATE
from perfmodel.lang.data import InMemory
from perfmodel.search.axes import Axis, Label, covers, cross, read_axes
from perfmodel.search.candidates import misspelt, offer
from perfmodel.search.jobs import Answer, Job, simulate
from perfmodel.search.rows import FIGURES, row
from perfmodel.search.sources import array_digest, data_files, digest, file_digest, model_digest
from perfmodel.search.store import Store
from perfmodel.search.tune import Progress, retune
from perfmodel.search.workers import workers
from perfmodel.study.changes import Changes
from perfmodel.study.launches import DataMode, require_data_mode
from perfmodel.study.results import Run
from perfmodel.study.scenario import Scenario

MAX_REASONS = 8


class SweepPoint(NamedTuple):
    values: dict[str, Label]
    answer: Answer

    @property
    def name(self) -> str:
        return ", ".join(map(str, self.values.values()))

    @property
    def run(self) -> Run:
        assert self.answer.run
        return self.answer.run


@dataclass(frozen=True)
class Sweep:
    axes: list[Axis]
    points: list[SweepPoint]
    """In the order of the cross product."""
    reused: int

    def having(self, status: str) -> list[SweepPoint]:
        return [point for point in self.points if point.answer.status == status]

    def rows(self) -> list[dict[str, Any]]:
        return [row(*point) for point in self.points]


def columns(rows: list[dict[str, Any]]) -> list[str]:
    """The fullest row has them all, in order."""
    return list(dict.fromkeys([*max(rows, key=len), *(column for each in rows for column in each)]))


class Plan:
    """The points, resolved. Making it refuses a malformed sweep before any work."""

    def __init__(self, scenario: Scenario, data: DataMode = "none", tune: bool = False) -> None:
        require_data_mode(data)
        self.scenario, self.tune = scenario, tune
        self._sources, self._file_digest = dict[Hashable, Any](), cache(file_digest)
        self._array_digest = cache(array_digest)
        self._chips: dict[int, dict[str, Any]] = {}
        self._parts: dict[tuple[str, int], Any] = {}
        self._vetted: set[str] = set()
        """The kernels whose tuned parameters are known not to be swept."""
        entries = scenario.settings().sweep
        with scenario.located():
            if tune and (scenario.settings().search or scenario.settings().source):
                raise InputError("--tune searches what a Python kernel declares; sweep these axes too", ("search",))
            self.axes = read_axes(entries, scenario.overrides)
            if name := next((axis.name for axis in self.axes if axis.name in FIGURES), None):
                raise InputError(f"sweep.{name}: results.csv has a column of that name", ("sweep", name))
        self.values: list[dict[str, Label]] = []
        self.jobs: list[Job | Answer] = []
        """A point that is illegal on paper has its answer already."""
        wanted = data != "none"
        for values, changes in cross(self.axes):
            job = self._job(changes)
            if wanted and isinstance(job, Job):
                job, wanted = replace(job, with_data=True), data == "all"
            self.values.append(values)
            self.jobs.append(job)

    def run(
        self,
        folder: Path | None,
        jobs: int | None,
        scheduler: str | None = None,
        progress: Progress | None = None,
        fresh: bool = False,
    ) -> Sweep:
        """Saves each answer under `folder` as it arrives, and takes from there those that it has, unless `fresh`."""
        with workers(jobs, scheduler) as pool, closing(Store(folder and folder / PRIVATE)) as store:
            keys = [self._key(job) for job in self.jobs]
            answers = {number: saved for number, key in enumerate(keys) if not fresh and (saved := store.get(key))}
            reused = len(answers)

            def keep(number: int, answer: Answer) -> None:
                answers[number] = _with_run(answer, chip={}, core_us={})  # they are most of its size
                store.put(keys[number], answers[number])
                if progress:
                    progress(len(answers), len(keys))

            if progress:
                progress(reused, len(keys))
            waiting, search = dict[int, Job](), uuid4().hex
            for number, job in enumerate(self.jobs):
                if number in answers:
                    continue
                if isinstance(job, Answer):
                    keep(number, job)
                else:
                    waiting[number] = replace(job, search=search)
            numbers = _by_launch(waiting)
            for place, answer in pool.map(retune if self.tune else simulate, [waiting[each] for each in numbers]):
                keep(numbers[place], answer)
        result = Sweep(self.axes, [self._point(number, answers[number]) for number in range(len(keys))], reused)
        if len(result.having("illegal")) == len(keys):
            with self.scenario.located():
                message = "\n  ".join(("no point of the sweep is legal:", *reasons(result.points)))
                raise InputError(message, ("sweep",))
        return result

    def _job(self, changes: Changes) -> Job | Answer:
        try:
            case = self.scenario.case(self.scenario.name, changes)
            job = Job.of(case, self._sources)
        except KernelFault as error:
            return Answer(status="failed", reason=str(error))
        except InputError as error:
            key = ".".join(map(str, error.key))
            blamed = [axis for axis in self.axes if any(covers(path, key) or covers(key, path) for path in axis.paths)]
            if misspelt(error) or (error.key[:1] in (("kernel",), ("source",)) and not blamed):
                with self.scenario.located(("sweep", blamed[-1].name) if blamed else ()):
                    raise
            return Answer(status="illegal", reason=str(error))
        if self.tune and case.kernel_name not in self._vetted:
            with self.scenario.located():
                if tuned := offer(case).tuned:
                    self._refuse_swept(tuned)
                    self._vetted.add(case.kernel_name)
        if id(case.chip) not in self._chips:
            parts = case.chip.settings().items()  # most of which its neighbours share
            own = {name: self._parts.setdefault((name, id(getattr(case.chip, name))), part) for name, part in parts}
            self._chips[id(case.chip)] = own
        return job

    def _refuse_swept(self, tuned: tuple[str, ...]) -> None:
        for axis in self.axes:
            for path in sorted(axis.paths):
                if any(covers(f"params.{name}", path) for name in tuned):
                    raise InputError(f"--tune chooses {path}, so it cannot also be swept", ("sweep", axis.name))

    def _key(self, job: Job | Answer) -> str:
        """All that the answer depends on."""
        common = model_digest(), np.__version__, self.scenario.name, self.tune
        if isinstance(job, Answer):
            return digest(common, job.reason)
        source = job.source or job.program or job.pickled
        kernel = job.kernel, source and source.digest, sorted(job.params.items(), key=lambda p: str(p[0]))
        inputs: list[Any] = list(job.data.inputs.values())
        files = [(path, self._file_digest(path)) for path in data_files(job.data)]
        arrays = [self._array_digest(each) for each in inputs if isinstance(each, InMemory)]
        data = job.data.model_dump(mode="json"), files, arrays
        return digest(common, kernel, self._chips[id(job.chip)], job.l2_start, job.l2_holds, data, job.with_data)

    def _point(self, number: int, answer: Answer) -> SweepPoint:
        point, job = SweepPoint(self.values[number], answer), self.jobs[number]
        if isinstance(job, Answer) or not answer.run:
            return point
        return SweepPoint(point.values, _with_run(answer, name=point.name, chip=self._chips[id(job.chip)]))


def _by_launch(jobs: dict[int, Job]) -> list[int]:
    """With those together that differ only in the chip, since they may share one recording."""
    alike: dict[str, list[int]] = defaultdict(list)
    for number, job in jobs.items():
        alike[repr((job.kernel, job.program and job.program.digest, job.params, job.l2_start))].append(number)
    return [number for numbers in alike.values() for number in numbers]


def reasons(points: list[SweepPoint]) -> list[str]:
    """Each distinct one, with the first point that has it. The commonest come first."""
    counts = Counter(point.answer.reason for point in points)
    first = {point.answer.reason: point.name for point in reversed(points)}
    lines = [
        f"{first[reason]} and {count - 1:,} more: {reason}" if count > 1 else f"{first[reason]}: {reason}"
        for reason, count in counts.most_common(MAX_REASONS)
    ]
    if len(counts) > MAX_REASONS:
        lines.append(f"and {len(counts) - MAX_REASONS:,} other reasons")
    return lines


def _with_run(answer: Answer, **fields: Any) -> Answer:
    return answer.model_copy(update={"run": answer.run.model_copy(update=fields)}) if answer.run else answer
