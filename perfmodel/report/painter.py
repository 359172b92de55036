"""A second process that draws plots. It loads matplotlib while the command is still starting and simulating."""

import gc
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from threading import Event
from typing import IO, TYPE_CHECKING

from perfmodel.report.plotting import png, rehearse

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Plot = Callable[[], "Figure"]
"""It is pickled, so it should hold little, in types that are quick to import."""
Paint = Callable[[Plot], Future[bytes]]
"""It gives a PNG."""


@contextmanager
def painter(*modules: str) -> Iterator[Paint]:
    """The process imports `modules` while it waits. It ends with the block, or when this process is killed."""
    command = [sys.executable, "-P", "-m", __name__, *modules]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    # Its faults come back as replies. On standard error it would only repeat a Ctrl-C, with a traceback.
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere, env=environment)
    courier, abandoned = ThreadPoolExecutor(1), Event()

    def paint(plot: Plot) -> Future[bytes]:
        return courier.submit(_ask, process, plot, abandoned)

    try:
        paint(rehearse)
        yield paint
    except BaseException:
        abandoned.set()
        process.kill()
        raise
    finally:
        courier.shutdown()
        process.communicate()


def paint_here(plot: Plot) -> Future[bytes]:
    """For a caller that has no painter."""
    done: Future[bytes] = Future()
    done.set_result(png(plot()))
    return done


def _ask(process: subprocess.Popen[bytes], plot: Plot, abandoned: Event) -> bytes:
    assert process.stdin and process.stdout
    try:
        _send(plot, process.stdin)
        reply: bytes | Exception = pickle.load(process.stdout)
    except (OSError, EOFError, pickle.UnpicklingError):
        return b"" if abandoned.is_set() else png(plot())  # its death must not cost the command its results
    if isinstance(reply, Exception):
        raise reply
    return reply


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _serve() -> None:
    gc.disable()  # it draws a few figures and ends
    for module in sys.argv[1:]:
        import_module(module)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        plot = pickle.load(sys.stdin.buffer)
        try:
            reply: bytes | Exception = png(plot())
        except Exception as error:
            reply = error
        _send(reply, sys.stdout.buffer)
    gc.freeze()


if __name__ == "__main__":
    _serve()
