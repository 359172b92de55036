"""One simulation as plain values that any process can run, and its answer."""

import pickle
import sys
import threading
from collections.abc import Callable, Hashable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from perfmodel.ascendc.settings import SourceSettings
from perfmodel.base.collector import collector_paused
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.base.notices import notices_printed
from perfmodel.base.schema import validate
from perfmodel.chip import Chip
from perfmodel.lang import Data, Kernel, Launch
from perfmodel.lang.archive import Archive
from perfmodel.lang.launch import Setting
from perfmodel.program.program import Template
from perfmodel.search.bound import Bounds, bounds, tiles_bound_us
from perfmodel.search.pickled import PickledKernel
from perfmodel.search.reuse import recorded
from perfmodel.search.sources import Files, KernelSource, ProgramSource, data_files, inside, model_digest, read_files
from perfmodel.sim.costs import Costs
from perfmodel.sim.device import Watcher
from perfmodel.sim.records import Forecast
from perfmodel.study.kernel_files import find_kernel
from perfmodel.study.launches import is_quick, remark_if_long, require_memory
from perfmodel.study.results import Run
from perfmodel.study.run import device_for, execute
from perfmodel.study.scenario import Case

SCREENING_MARGIN = 0.05  # for the error of a steady state's estimate, which benchmarks/bench_search.py measures

# A cluster's worker has threads, and loading a kernel changes sys.path. Pure Python gains nothing from them.
_ONE_AT_A_TIME = threading.RLock()


class Answer(BaseModel):
    status: Literal["ok", "illegal", "failed", "beaten", "screened"]
    """The last two have no run, since they take longer than their `rival_us`: by a bound, or by their steady state."""
    reason: str = ""
    run: Run | None = None
    lasting: bool = True
    """False if the host is the cause, so that another try may succeed."""
    bound_us: float = 0
    kin_bound_us: float = 0
    work_bound_us: float = 0
    """These three are given only for a job that has a rival."""
    tuned: str = ""
    """The tiling that was found for a sweep's point."""
    changes: dict[str, Any] = Field(default_factory=dict)
    """The same, as the parameters that differ."""


DIED = Answer(status="failed", reason="its worker died each time; is there enough memory?", lasting=False)


@dataclass(frozen=True)
class Job:
    name: str
    kernel: str
    params: Mapping[Any, Any]
    chip: Chip
    l2_start: Literal["cold", "warm"]
    data: Data
    source: KernelSource | None
    with_data: bool = False
    model: str | None = None
    """For a cluster: the digest of the model that the worker must have."""
    data_files: tuple[Path, ...] = ()
    """For a cluster: the files that the worker must find."""
    rival_us: float | None = None
    """For `tune`: the time to beat."""
    rival_breaks: int = 0
    """How many rules that one breaks. A launch that breaks fewer wins, however long it takes."""
    screens: bool = False
    """It may be dropped by an estimate."""
    program: ProgramSource | None = None
    l2_holds: tuple[str, ...] = ()
    search: str = ""
    """Jobs that name the same one may reuse what another has recorded."""
    pickled: PickledKernel | None = None
    """In place of `source`, for a kernel that was given as an object."""

    @classmethod
    def of(cls, case: Case, known: dict[Hashable, Any] | None = None) -> "Job":
        """`known` keeps the sources that have been read, for the other jobs of a search."""
        known = {} if known is None else known
        if isinstance(case.params, SourceSettings):
            if (key := (pickle.dumps(case.params), case.chip.architecture)) not in known:
                known[key] = ProgramSource.read(case.params, case.chip)
            return cls(case.name, case.kernel_name, {}, case.chip, case.l2_start, case.data, None, program=known[key])
        given = case.name, case.kernel_name, case.given, case.chip, case.l2_start, case.data
        if case.kernel and case.is_object:
            if case.kernel_name not in known:
                known[case.kernel_name] = PickledKernel.of(case.kernel)
            if known[case.kernel_name].original is not case.kernel:  # no table could tell them apart
                raise InputError(f"two kernels are called {case.kernel.name}; set the `name` of one", ("kernel",))
            return cls(*given, None, l2_holds=case.l2_holds, pickled=known[case.kernel_name])
        file = case.kernel_name.rpartition(":")[0]
        if file and file not in known:
            known[file] = KernelSource.read(Path(file))
        return cls(*given, known.get(file), l2_holds=case.l2_holds)

    def changed(self, params: Mapping[str, Any]) -> "Job":
        replaced = set(map(str.lower, params))
        kept = {key: value for key, value in self.params.items() if str(key).lower() not in replaced}
        return replace(self, params=kept | dict(params))

    def for_cluster(self, read: Callable[[tuple[Path, ...]], Files] = read_files) -> "Job":
        """With what a worker on another host needs, and has to check."""
        if self.program:
            program = self.program.carrying(read)
            return replace(self, model=model_digest(), data_files=self.program.large_files, program=program)
        needed = [path for path in data_files(self.data) if path.is_file()] if self.with_data else []
        return replace(self, model=model_digest(), data_files=tuple(needed))

    def case(self) -> Case:
        if self.program:
            return Case(self.name, self.kernel, None, self.program.settings, self.chip, self.l2_start, self.data)
        kernel = self.pickled.kernel if self.pickled else self._named_kernel()
        params = validate(kernel.params, self.params, ("params",))
        given = self.name, self.kernel, kernel, params, self.chip, self.l2_start, self.data
        return Case(*given, self.params, l2_holds=self.l2_holds, is_object=bool(self.pickled))

    def _named_kernel(self) -> Kernel:
        file, _, function = self.kernel.rpartition(":")
        path = inside(copy, Path(file)) if (copy := self._copy()) else Path(file)
        kernel = find_kernel(f"{path}:{function}" if file else function, Path())[1]
        if self.source and (changed := self.source.strangers(path)):
            raise ImportError(f"{changed[0]} is not as it was when the search began")
        return kernel

    def restored(self, message: str) -> str:
        """With the user's own paths in place of the copy's."""
        copy = self._copy()
        return message.replace(str(copy), "") if copy else message

    def _copy(self) -> Path | None:
        """Where the kernel's files are, if the user's own are on another host or have been edited since."""
        if self.program:
            return self.program.copy
        return self.source.unpack() if self.source and (self.model or not self.source.in_place()) else None


Solver = Callable[[Job], Answer]


def simulate(job: Job) -> Answer:
    """Raises InputError only if this host is unfit for the whole search."""
    require_same_setup(job)
    with _ONE_AT_A_TIME, redirect_stdout(sys.stderr), notices_printed(), collector_paused():
        try:
            return _answer(job)
        except InputError as error:
            return Answer(status="illegal", reason=job.restored(str(error)))
        except KernelFault as error:
            return Answer(status="failed", reason=job.restored(str(error)))
        except (Exception, SystemExit) as error:  # one point must not end a night's sweep
            return Answer(status="failed", reason=job.restored(f"{type(error).__name__}: {error}"), lasting=False)


def _answer(job: Job) -> Answer:
    case = job.case()
    if job.program:  # no bound would save its build, and its data are computed as it is recorded
        return _simulate(replace(job, with_data=False), case, _recorded(job, case))
    if job.rival_us is None:
        return _simulate(job, case, _recorded(job, case))
    least = Bounds(0, 0, 0)
    try:
        launch = _recorded(job, case)
        assert launch.program
        least = bounds(launch.program, job.chip, job.l2_start == "warm" or bool(job.l2_holds))
        rival = inf if len(launch.broken_rules) < job.rival_breaks else job.rival_us
        answer = (
            Answer(status="beaten") if least.own >= rival else _simulate(replace(job, rival_us=rival), case, launch)
        )
    except _Outrun as outrun:
        (answer,) = outrun.args
    answer.bound_us, answer.kin_bound_us = max(least.own, answer.bound_us), max(least.kin, answer.kin_bound_us)
    answer.work_bound_us = least.work
    return answer


def _recorded(job: Job, case: Case) -> Launch:
    rival = inf if job.rival_us is None or job.rival_breaks else job.rival_us

    def glance(template: Template, rounds: float) -> None:
        if (least := tiles_bound_us(template, rounds, job.chip)) >= rival:
            raise _Outrun(Answer(status="beaten", bound_us=least, kin_bound_us=least))

    def record(chip: Chip, archive: Archive | None) -> Launch:
        own, setting = (
            replace(case, chip=chip),
            Setting(case.data, archive=archive, glance=glance if rival < inf else None),
        )
        return _run_program(job, own) if job.program else own.record(setting=setting)

    if job.with_data or not job.search:
        return record(job.chip, None)
    settings = job.program.digest if job.program else job.params
    family = job.search, job.kernel, job.pickled and job.pickled.digest, job.data
    return recorded(family, (settings, job.l2_holds, job.l2_start), job.chip, record)


class _Outrun(BaseException):
    """Its argument is the Answer. It passes through a kernel's own code, as no Exception would."""


def _watcher(rival_us: float, screens: bool, costs: Costs) -> Watcher:
    def see(forecast: Forecast) -> None:
        if (least := costs.to_us(forecast.least)) >= rival_us:
            raise _Outrun(Answer(status="beaten", bound_us=least))
        if screens and forecast.steady and costs.to_us(forecast.steady) >= rival_us * (1 + SCREENING_MARGIN):
            raise _Outrun(Answer(status="screened", bound_us=least))

    return Watcher(costs.from_ns(1000 * rival_us), see)


def _run_program(job: Job, case: Case) -> Launch:
    from perfmodel.ascendc.program import execute, prepare

    program = job.program
    assert program
    settings = program.located()
    build = prepare(settings, case.chip)
    if not program.carried and build.digest != program.text:
        raise ImportError(f"{program.settings.file}, or a header of it, is not as it was when the search began")
    launch = execute(settings, case.chip, case.data.seed, job.with_data, build).chosen()
    if job.rival_us is not None and not launch.outputs:  # `tune` checks what is quick to check
        if is_quick(case, launch):
            return execute(settings, case.chip, case.data.seed, True, build).chosen()
        launch.warn("its result is not checked, since that would take long; use `run` on the one that you choose")
    return launch


def _simulate(job: Job, case: Case, launch: Launch) -> Answer:
    if job.with_data:
        try:
            require_memory(launch)
        except InputError as error:
            return Answer(status="failed", reason=str(error), lasting=False)
    remark_if_long(f"a point of {job.name}", [(case, launch, job.with_data)])
    device = None
    if job.rival_us and job.rival_us < inf and not job.program:
        device = device_for(case, [launch])
        device.watcher = _watcher(job.rival_us, job.screens, device.costs)
    run = execute(case, launch, job.with_data, device=device).run
    run.warnings = list(map(job.restored, run.warnings))
    run = Run.model_validate_json(run.model_dump_json())  # as it would be read back, and without its arrays
    if run.failed:
        cause = run.source and run.check and run.check.get("first_fault")
        return Answer(status="failed", reason=job.restored(cause or "the output is not the reference's"), run=run)
    return Answer(status="ok", run=run)


def require_same_setup(job: Job) -> None:
    if job.model and job.model != model_digest():
        raise InputError("a worker of the cluster has another version of perfmodel; install this one and restart it")
    for path in job.data_files:
        if not path.is_file():
            raise InputError(f"a worker of the cluster cannot find {path}; data files must be on a shared disk")
