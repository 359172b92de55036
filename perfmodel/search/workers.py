"""Runs jobs in local processes, and outlives the death of a worker."""

import gc
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager, suppress
from itertools import chain
from typing import Any, Generic, Protocol

import loky  # type: ignore[import-untyped]
import psutil

from perfmodel.base.errors import InputError
from perfmodel.search.backlog import Backlog, Given, Result
from perfmodel.search.cluster import DaskCluster
from perfmodel.search.jobs import DIED, Answer, Job, Solver
from perfmodel.search.reuse import forget

MAX_JOBS = 1024

_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Pool(Protocol):
    def map(self, task: Solver, jobs: Sequence[Job]) -> Iterator[tuple[int, Answer]]: ...
    def prepare(self, task: Solver) -> None: ...
    def close(self) -> None: ...


class Processes(Generic[Result]):
    """They start afresh, as under spawn, but do not import the caller's script. None starts until it is needed.

    `died` stands for the result of a job that kills its worker each time.
    """

    def __init__(self, count: int | None, died: Result) -> None:
        if count is not None and (not isinstance(count, int) or not 1 <= count <= MAX_JOBS):
            raise InputError(f"jobs must be a whole number from 1 to {MAX_JOBS}, not {count!r}")
        self.count: int = count or loky.cpu_count()
        self.died = died
        self.pool: Any = None
        self.size = 0

    def map(self, task: Callable[[Given], Result], jobs: Sequence[Given]) -> Iterator[tuple[int, Result]]:
        """Each job's number and result, as they arrive."""
        waiting = Backlog(task, jobs, range(len(jobs)))
        while waiting:
            # One death fails all the jobs in hand. Each then runs alone, which finds the one that kills.
            for number in (yield from self._until_death(waiting)):
                if (yield from self._until_death(Backlog(task, jobs, [number]))):
                    yield number, self.died

    def prepare(self, task: Callable[[Given], Result]) -> None:
        """Starts the workers, so that they import what the task needs while the caller is still busy."""
        self._start(self.count)
        for _ in range(self.count):
            self.pool.submit(callable, task)

    def _until_death(self, waiting: Backlog[Given, Result]) -> Generator[tuple[int, Result], None, list[int]]:
        """Yields results, and returns the numbers of the jobs that were in hand when a worker died."""
        self._start(min(self.count, len(waiting)))
        running: dict[Future[list[Result]], list[int]] = {}
        numbers: list[int] = []
        try:
            while waiting or running:
                while waiting and len(running) < 2 * self.count:
                    numbers, batch = waiting.take(self.count)
                    running[self.pool.submit(batch)] = numbers
                    numbers = []
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    results = future.result()
                    yield from waiting.settle(running.pop(future), results)
        except loky.BrokenProcessPool:
            self.close()
            return sorted(chain(numbers, *running.values()))
        return []

    def _start(self, size: int) -> None:
        if size > self.size:
            self.close()
            # loky replaces a worker that a large job has left swollen. No work is lost, so it is no news.
            warnings.filterwarnings("ignore", "A worker (stopped|was restarted) while some jobs", module="loky")
            self.pool = loky.ProcessPoolExecutor(size, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD)
            self.size = size
            with _deaf():  # the first job starts them. A Ctrl-C in their imports would print a traceback each
                self.pool.submit(int)

    def close(self) -> None:
        if self.pool:
            self.pool.shutdown(kill_workers=True)
        self.pool, self.size = None, 0


@contextmanager
def _deaf() -> Iterator[None]:
    """Ignores Ctrl-C for a moment, so that new processes inherit that."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is None or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _serve(parent: int) -> None:
    """A worker leaves Ctrl-C and standard output to its parent, and never outlives it."""

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.25)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # the cycle collector would scan the modules and the kept recordings again and again
    gc.set_threshold(50_000, 50)
    with suppress(OSError):
        os.dup2(2, 1)
    threading.Thread(target=watch, daemon=True).start()


class InProcess:
    """For work that takes less time than workers would to start."""

    def map(self, task: Solver, jobs: Sequence[Job]) -> Iterator[tuple[int, Answer]]:
        return enumerate(map(task, jobs))

    def prepare(self, task: Solver) -> None:
        pass

    def close(self) -> None:
        forget()


def workers(jobs: int | None, scheduler: str | None = None) -> closing[Pool]:
    require_one_kind(jobs, scheduler)
    return closing(Processes(jobs, DIED) if scheduler is None else DaskCluster(scheduler))


def require_one_kind(jobs: int | None, scheduler: str | None) -> None:
    """Refuses bad options before any work, and connects to nothing."""
    if jobs is not None and scheduler is not None:
        raise InputError("--jobs has no effect with --scheduler: the cluster has its own workers")
    Processes(jobs, DIED)
