"""The entry point, which turns each fault into one message and an exit status.

It imports little, so that it is in charge before Ctrl-C can land in an import.
"""

import atexit
import gc
import os
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

FAULTY, REFUSED, INTERRUPTED, CLOSED_PIPE = 1, 2, 130, 141  # the last two as a shell reports the signals


def main() -> NoReturn:
    interrupts: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        interrupts.append(number)  # a library may turn the exception into one of its own
        raise KeyboardInterrupt

    if watching := signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        with suppress(ValueError):  # only the main thread may
            signal.signal(signal.SIGINT, interrupt)
    try:
        _command()
    except BaseException as error:
        status, message = _verdict(error, bool(interrupts))
    finally:
        if watching and signal.getsignal(signal.SIGINT) is interrupt:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if message:
        from perfmodel.base.text import printable

        with suppress(OSError):
            print("\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    _drop_unwritable_output()
    sys.exit(status)


def _command() -> NoReturn:
    from perfmodel.base.notices import notices_printed

    # The cycle collector finds little here, and would take a tenth of a short command: in the imports, and at the exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):  # a name may not fit the terminal's encoding
            reconfigure(errors="replace")
    try:
        with notices_printed():
            __getattr__("app")(prog_name="perfmodel")
    finally:
        if sys.stdout:
            sys.stdout.flush()
    sys.exit(0)


def _verdict(error: BaseException, interrupted: bool) -> tuple[str | int | None, str]:
    """The exit status and the message. Anything unforeseen is a bug, and is raised again."""
    from perfmodel.base.errors import InputError, KernelFault

    if isinstance(error, SystemExit):  # Typer and Rich exit in silence for these two
        cause: BaseException | None = error
        while cause and not isinstance(cause, KeyboardInterrupt | BrokenPipeError):
            cause = cause.__context__
        if not cause:
            return error.code, ""
        error = cause
    if interrupted or isinstance(error, KeyboardInterrupt):
        return INTERRUPTED, "; ".join(["interrupted", *getattr(error, "__notes__", ["no file is left half written"])])
    if isinstance(error, InputError | KernelFault):
        return REFUSED if isinstance(error, InputError) else FAULTY, f"error: {error}"
    if isinstance(error, MemoryError):
        return REFUSED, "error: out of memory; use --data none, or a smaller problem"
    if isinstance(error, BrokenPipeError):
        return CLOSED_PIPE, "error: the output pipe was closed"
    if isinstance(error, OSError):
        return REFUSED, f"error: {error.filename or 'cannot write the output'}: {error.strerror or error}"
    raise error


def _drop_unwritable_output() -> None:
    """Python would otherwise try it again on the way out, and complain."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def __getattr__(name: str) -> Any:
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.commands").app
