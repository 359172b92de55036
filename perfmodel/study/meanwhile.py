"""Starts a function of a launch's inputs and outputs on a second core, while the outputs are still being simulated."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from threading import Event, Lock
from typing import TypeVar

from perfmodel.lang import Arrays
from perfmodel.numerics.dtypes import Array

Returned = TypeVar("Returned")

_SECOND_CORE = Lock()  # two functions at once would take the simulation's core


class _Awaited(Mapping[str, Array]):
    def __init__(self, arrays: Callable[[], Arrays]) -> None:
        self.arrays = arrays

    def __getitem__(self, name: str) -> Array:
        return self.arrays()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.arrays())

    def __len__(self) -> int:
        return len(self.arrays())


@contextmanager
def meanwhile(function: Callable[[Arrays, Arrays], Returned], inputs: Arrays) -> Iterator[Callable[[Arrays], Returned]]:
    """The function runs until it reads an output. The block gets a call that supplies them and gives its result.

    If the block ends first, as on a fault or Ctrl-C, the function stops when it next reads an input or an output.
    """
    outputs, ended, has_yielded = Future[Arrays](), Event(), Lock()

    def still_wanted(arrays: Arrays = inputs) -> Arrays:
        if ended.is_set():
            raise CancelledError
        return arrays

    def yield_core() -> None:
        if has_yielded.acquire(blocking=False):  # once, though the function may have threads of its own
            _SECOND_CORE.release()

    def awaited() -> Arrays:
        yield_core()
        return still_wanted(outputs.result())

    def run() -> Returned:
        while not _SECOND_CORE.acquire(timeout=0.05):
            still_wanted()
        try:
            return function(_Awaited(still_wanted), _Awaited(awaited))
        finally:
            yield_core()

    def finish(simulated: Arrays) -> Returned:
        outputs.set_result(simulated)
        return result.result()

    with ThreadPoolExecutor(1) as thread:
        try:
            result = thread.submit(copy_context().run, run)  # the context holds NumPy's error state
            yield finish
        finally:
            ended.set()
            outputs.cancel()


@contextmanager
def afterwards(
    function: Callable[[Arrays, Arrays], Returned], inputs: Arrays
) -> Iterator[Callable[[Arrays], Returned]]:
    """The same on the caller's own thread, once the outputs are there."""
    yield lambda outputs: function(inputs, outputs)
