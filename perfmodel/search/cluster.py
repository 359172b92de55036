"""Runs jobs on a Dask cluster."""

import logging
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from functools import cache
from typing import Any

from perfmodel.base.errors import InputError
from perfmodel.search.backlog import Backlog
from perfmodel.search.jobs import DIED, Answer, Job, Solver
from perfmodel.search.sources import read_files

CONNECT_SECONDS = 10
PATIENCE_SECONDS = 60  # with a scheduler that has no workers, or does not answer

_POLL_SECONDS = 0.2
_DASK_LOGS = ("distributed.client", "distributed.batched", "tornado.application")
_RESUME = "the same command goes on from any points or operators that were saved"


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
        self.address, self.executor = address, self.client.get_executor(pure=False)
        # The client logs tracebacks for a lost worker or scheduler. `map` says what matters, once.
        loop: Any = self.client.loop
        loop.asyncio_loop.set_exception_handler(lambda *_: None)
        for name in _DASK_LOGS:
            logging.getLogger(name).addFilter(self._mute)

    def map(self, task: Solver, jobs: Sequence[Job]) -> Iterator[tuple[int, Answer]]:
        import distributed

        read = cache(read_files)
        waiting = Backlog(task, [job.for_cluster(read) for job in jobs], range(len(jobs)))
        running: dict[Future[list[Answer]], list[int]] = {}
        try:
            while waiting or running:
                threads = self._threads()
                while waiting and len(running) < 2 * threads:
                    numbers, batch = waiting.take(threads)
                    running[self.executor.submit(batch)] = numbers
                for future in wait(running, _POLL_SECONDS, FIRST_COMPLETED).done:
                    numbers = running.pop(future)
                    try:
                        yield from waiting.settle(numbers, future.result())
                    except distributed.KilledWorker:  # each then runs alone, which finds the one that kills
                        if len(numbers) == 1:
                            yield numbers[0], DIED
                        else:
                            running |= {self.executor.submit(waiting.batch([each])): [each] for each in numbers}
        except (CancelledError, OSError, RuntimeError, ImportError) as error:
            if isinstance(error, OSError) or self.client.status != "running":
                raise InputError(f"lost the Dask scheduler at {self.address}; {_RESUME}") from None
            raise InputError(
                f"the cluster at {self.address} stopped the work ({type(error).__name__}: {error}). "
                f"Its workers need perfmodel installed; {_RESUME}"
            ) from None

    def prepare(self, task: Solver) -> None:
        pass

    def _threads(self) -> int:
        """Of all its workers. A scheduler with none would keep the jobs for ever."""
        deadline = None
        while True:
            if self.client.status != "running":
                raise ConnectionError
            if threads := sum(self.client.nthreads(callback_timeout=PATIENCE_SECONDS).values()):
                return int(threads)
            if deadline is None:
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
