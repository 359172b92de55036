"""Simulates each distinct call once, on all cores, and keeps the answers in the user's cache."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np

from perfmodel.base.errors import InputError
from perfmodel.base.notices import notify
from perfmodel.base.resources import cache_folder
from perfmodel.lang import Data
from perfmodel.search.jobs import Answer, Job, Solver, simulate
from perfmodel.search.sources import digest, model_digest
from perfmodel.search.store import Store
from perfmodel.search.tune import retune
from perfmodel.search.workers import InProcess, require_one_kind, workers
from perfmodel.workloads.calls import Placed
from perfmodel.workloads.shorten import Part, effort, shorten

Progress = Callable[[int, int], None]
_WORTH_WORKERS = 3  # seconds of simulating. Starting them takes about half as long
_RECORDING = 0.1  # seconds, for any call


class Timing(NamedTuple):
    """Of one call. A `reason` says why there is no time."""

    task_us: float = 0
    bottleneck: str = ""
    macs: int = 0
    cube_type: str | None = None
    hbm_bytes: int = 0
    gm_bytes: int = 0
    simulated: float = 1
    """The share of its work that was simulated. The rest is taken to go on alike."""
    tuned: str = ""
    reason: str | None = None
    changes: Mapping[str, Any] = MappingProxyType({})
    """The parameters of the `tuned` tiling."""

    @property
    def notes(self) -> list[str]:
        return [f"its time is estimated from 1/{1 / self.simulated:,.0f} of its work"] if self.simulated < 1 else []


class Timer:
    def __init__(
        self,
        jobs: int | None = None,
        progress: Progress | None = None,
        whole: bool = False,
        scheduler: str | None = None,
    ) -> None:
        require_one_kind(jobs, scheduler)
        self.jobs, self.progress, self.whole, self.scheduler = jobs, progress, whole, scheduler

    def __call__(self, calls: Sequence[Placed], tune: bool = False) -> list[Timing]:
        parts = [Part(call) if self.whole else shorten(call, chip) for call, chip in calls]
        chips = {id(chip): digest(chip.settings() | {"name": None}) for chip in {id(c): c for _, c in calls}.values()}
        keys, jobs, search = [], {}, uuid4().hex
        for (call, *_), (_, chip) in zip(parts, calls, strict=True):
            given = call.kernel, sorted(call.params.items()), call.l2_start, call.l2_holds
            keys.append(key := digest(np.__version__, chips[id(chip)], *given, tune))
            job = Job(call.kernel, call.kernel, call.params, chip, call.l2_start, Data(), None, l2_holds=call.l2_holds)
            jobs[key] = replace(job, search=search), effort(call) + _RECORDING
        answers = self._answers(jobs, retune if tune else simulate)
        return [_timing(answers[key], part) for key, part in zip(keys, parts, strict=True)]

    def _answers(self, jobs: dict[str, tuple[Job, float]], solver: Solver) -> dict[str, Answer]:
        with _cache() as store:
            answers = {key: answer for key in jobs if (answer := store.get(key))}
            # The longest come first, and among them side by side those that differ only in the chip.
            left = sorted(jobs.keys() - answers.keys(), key=lambda key: (-jobs[key][1], repr(jobs[key][0].params), key))
            quick = solver is simulate and sum(jobs[key][1] for key in left) < _WORTH_WORKERS
            here = self.scheduler is None and (quick or self.jobs == 1)
            with closing(InProcess()) if here else workers(self.jobs, self.scheduler) as pool:
                for number, answer in pool.map(solver, [jobs[key][0] for key in left]):
                    if answer.run:  # most of a run is its chip, and a time for each core
                        answer.run = answer.run.model_copy(update={"chip": {}, "core_us": {}, "pipes": {}})
                    answers[left[number]] = answer
                    store.put(left[number], answer)
                    if self.progress:
                        self.progress(len(answers), len(jobs))
        return answers


@contextmanager
def _cache() -> Iterator[Store]:
    """One for each version of the model."""
    try:
        store = Store(cache_folder() / "operators" / model_digest()[:16])
    except InputError:
        notify(f"no time can be kept in {cache_folder()}, so the next run will be no quicker. Set PERFMODEL_CACHE")
        store = Store(None)
    with closing(store):
        yield store


def _timing(answer: Answer, part: Part) -> Timing:
    if not (run := answer.run):
        return Timing(reason=answer.reason)
    start = part.call.params.get("overheads", {}).get("start", 0)
    launch = (run.loads["launch"] + start / run.cycles) * run.task_us  # which is paid once
    task_us = run.task_us if part.work == 1 else launch + (run.task_us - launch) * part.time
    macs = {name: count for phase in run.phases for name, count in phase.macs.items()}
    hbm, gm = sum(phase.hbm_bytes for phase in run.phases), sum(phase.gm_bytes for phase in run.phases)
    cube_type = max(macs, key=macs.__getitem__, default=None)
    scaled = round(run.macs * part.work), cube_type, round(hbm * part.work), round(gm * part.work)
    return Timing(task_us, run.bottleneck, *scaled, 1 / part.work, answer.tuned, changes=answer.changes)
