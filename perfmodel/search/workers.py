"""Runs jobs in local processes or on a Dask cluster, and outlives the death of a worker."""

import logging
import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import closing, contextmanager, suppress
from typing import Any, Generic, TypeVar

import loky  # type: ignore[import-untyped]
import psutil

from perfmodel.base.errors import InputError
from perfmodel.search.jobs import Answer, Job

MAX_JOBS = 1024
CONNECT_SECONDS = 10
PATIENCE_SECONDS = 60  # with a scheduler that has no workers, or does not answer

Solver = Callable[[Job], Answer]
Given = TypeVar("Given")
Result = TypeVar("Result")

_DIED = Answer(status="failed", reason="its worker died each time; is there enough memory?", lasting=False)
_POLL_SECONDS = 0.2
_DASK_LOGS = ("distributed.client", "distributed.batched", "tornado.application")
_RESUME = "the same command goes on from the saved points"
_ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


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
        waiting = deque(range(len(jobs)))
        while waiting:
            # One death fails all the jobs in hand. Each then runs alone, which finds the one that kills.
            for number in (yield from self._until_death(task, jobs, waiting, 2 * self.count)):
                if (yield from self._until_death(task, jobs, deque([number]), 1)):
                    yield number, self.died

    def _until_death(
        self, task: Callable[[Given], Result], jobs: Sequence[Given], waiting: deque[int], window: int
    ) -> Generator[tuple[int, Result], None, list[int]]:
        """Yields results, and returns the numbers of the jobs that were in hand when a worker died."""
        self._start(min(self.count, len(waiting)))
        running: dict[Future[Result], int] = {}
        try:
            while waiting or running:
                while waiting and len(running) < window:
                    future = self.pool.submit(task, jobs[waiting[0]])
                    running[future] = waiting.popleft()
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    result = future.result()
                    yield running.pop(future), result
        except loky.BrokenProcessPool:
            self.close()
            return sorted(running.values()) or [waiting.popleft()]  # never none, so that every death makes progress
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
    with suppress(OSError):
        os.dup2(2, 1)
    threading.Thread(target=watch, daemon=True).start()


class DaskCluster:
    """The scheduler itself gives a dead worker's jobs to another."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError("a scheduler needs Dask: pip install distributed") from None
        if not address.strip():
            raise InputError("the scheduler's address is empty; expected one such as tcp://HOST:8786")
        try:
            self.client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self.address = address
        # The client logs tracebacks for a lost worker or scheduler. `map` says what matters, once.
        loop: Any = self.client.loop
        loop.asyncio_loop.set_exception_handler(lambda *_: None)
        for name in _DASK_LOGS:
            logging.getLogger(name).addFilter(self._mute)

    def map(self, task: Solver, jobs: Sequence[Job]) -> Iterator[tuple[int, Answer]]:
        import distributed

        try:
            futures = self.client.map(task, jobs, key="perfmodel", pure=False)
            numbers = {future.key: number for number, future in enumerate(futures)}
            finished = distributed.as_completed(futures, self.client.loop, with_results=True, raise_errors=False)
            for _ in futures:
                self._wait_until(finished.has_ready)
                future, answer = next(finished)
                try:
                    answer = answer if isinstance(answer, Answer) else future.result(PATIENCE_SECONDS)  # it raises
                except distributed.KilledWorker:
                    answer = _DIED
                yield numbers[future.key], answer
        except (CancelledError, OSError, RuntimeError, ImportError) as error:
            if isinstance(error, OSError) or self.client.status != "running":
                raise InputError(f"lost the Dask scheduler at {self.address}; {_RESUME}") from None
            raise InputError(
                f"the cluster at {self.address} stopped the sweep ({type(error).__name__}: {error}). "
                f"Its workers need perfmodel installed; {_RESUME}"
            ) from None

    def _wait_until(self, ready: Callable[[], bool]) -> None:
        """A scheduler with no workers would keep the jobs for ever."""
        deadline = None
        while not ready():
            if self.client.status != "running":
                raise ConnectionError
            if self.client.nthreads(callback_timeout=PATIENCE_SECONDS):
                deadline = None
            elif deadline is None:
                deadline = time.monotonic() + PATIENCE_SECONDS
                waiting = f"The Dask scheduler at {self.address} has no workers. Waiting {PATIENCE_SECONDS} s for one."
                print(waiting, file=sys.stderr, flush=True)
            elif time.monotonic() > deadline:
                raise InputError(
                    f"the Dask scheduler at {self.address} has had no workers for {PATIENCE_SECONDS} s. "
                    f"Start one with `dask worker {self.address}`; {_RESUME}"
                )
            time.sleep(_POLL_SECONDS)

    def close(self) -> None:
        self.client.close()
        for name in _DASK_LOGS:
            logging.getLogger(name).removeFilter(self._mute)

    def _mute(self, record: logging.LogRecord) -> bool:
        return False


def workers(jobs: int | None, scheduler: str | None = None) -> closing[Processes[Answer] | DaskCluster]:
    if jobs is not None and scheduler is not None:
        raise InputError("--jobs has no effect with --scheduler: the cluster has its own workers")
    return closing(Processes(jobs, _DIED) if scheduler is None else DaskCluster(scheduler))
