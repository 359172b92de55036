"""The program as a child process: its calls, its output, and how it ends."""

import os
import resource
import selectors
import signal
import struct
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from perfmodel.ascendc.build import Images
from perfmodel.ascendc.callers import Callers
from perfmodel.ascendc.memory import ADDRESSES, DeviceMemory
from perfmodel.ascendc.settings import SourceSettings
from perfmodel.ascendc.wire import Call, decode
from perfmodel.program.instructions import Source

MAX_OUTPUT = 2**24  # bytes of each stream that are kept

_CHUNK = 2**16
_GRACE = 5  # seconds for a program that is being stopped to say where it is
_SIGNALS = {
    signal.SIGSEGV: "crashed on a bad address, or overflowed its stack",
    signal.SIGBUS: "crashed on a bad address",
    signal.SIGABRT: "aborted",
    signal.SIGKILL: "was killed",
}


class Stopped(Exception):
    """The program did not return from `main`, or from a kernel. Its text says what it did instead."""

    def __init__(self, what: str, source: Source | None = None) -> None:
        super().__init__(what)
        self.source = source


@dataclass
class Batch:
    """What the program has done since the last reply."""

    lines: list[bytes]
    """A call each. Equal lines are equal calls. Only the last can be a question."""
    raw: list[tuple[int, ...]]
    """For a raw pointer's first use of some memory: the address, and whether it writes."""
    stopped: Stopped | None = None
    """What came after the calls, if it did not go on."""


class Child:
    def __init__(self, images: Images, settings: SourceSettings, memory: DeviceMemory) -> None:
        self._images, self._limits = images, settings.limits
        (calls, its_calls), (its_replies, self._replies) = os.pipe(), os.pipe()
        environment = {"PERFMODEL_CHANNEL": f"{its_calls} {its_replies} {memory.file} {ADDRESSES} {memory.ub_bytes}"}
        if images.cube:
            environment["PERFMODEL_CUBE_IMAGE"] = str(images.cube)
        try:
            self._process = subprocess.Popen(
                [settings.file.stem, *settings.args],
                executable=images.program,
                cwd=settings.cwd,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=(its_calls, its_replies, memory.file),
                process_group=0,
            )
        finally:
            os.close(its_calls)
            os.close(its_replies)
        with suppress(OSError, ValueError):  # it may have ended, or have a lower limit already
            resource.prlimit(self._process.pid, resource.RLIMIT_CORE, (0, 0))
            resource.prlimit(self._process.pid, resource.RLIMIT_DATA, (self._limits.memory,) * 2)
        self._calls, self._unread = calls, bytearray()
        self._definitions: list[bytes] = []
        self._main_file = str(settings.file)
        self.launched_from = ""
        """The host's frames, while a kernel runs."""
        self.stdout, self.stderr = bytearray(), bytearray()
        self._selector = selectors.DefaultSelector()
        for file, kept in (
            (calls, self._unread),
            (self._process.stdout, self.stdout),
            (self._process.stderr, self.stderr),
        ):
            self._selector.register(file, selectors.EVENT_READ, kept)  # type: ignore[arg-type]
        self._host_seconds = 0.0
        self._overrun = ""
        self.divisions: dict[str, None] = {}
        """The lines of headers that have divided by zero."""
        self.alive = True

    def close(self) -> None:
        """What it has printed is kept."""
        with suppress(OSError):
            os.killpg(self._process.pid, signal.SIGKILL)
        with self._process:
            self.drain()
        self._selector.close()
        os.close(self._calls)
        os.close(self._replies)

    def drain(self) -> None:
        """Takes in what it has written so far."""
        for _ in range(MAX_OUTPUT // _CHUNK):  # something that it started may write on for ever
            if not self._read(0):
                break

    def print(self, text: str) -> None:
        """In the program's name."""
        self.drain()
        self.stdout += text.encode() if len(self.stdout) < MAX_OUTPUT else b""

    def reply(self, words: Iterable[int]) -> None:
        own = [word % 2**64 for word in words] or [0]
        with suppress(BrokenPipeError):  # the next batch finds that it has gone
            os.write(self._replies, struct.pack(f"{1 + len(own)}Q", len(own), *own))

    def next_batch(self, in_kernel: bool) -> Batch | None:
        """None once the host has ended. The program then waits for a reply, so nothing runs beside a handler."""
        self._wait(in_kernel)
        lines, whole = bytes(self._unread).split(b"\n")[:-1], self._has_batch
        self._unread.clear()
        batch, first = Batch([], []), 0
        for line in lines:
            if line[:1] == b"[":
                self._definitions.append(line)
            elif line.startswith(b"raw"):
                batch.raw.append(tuple(map(int, line.split()[1:])))
            elif line.startswith(b"divided"):
                self._divided(self._line_of(line.decode().partition(" ")[2]))
            elif line.startswith(b"stopped"):
                _, number, frames = line.decode().split(" ", 2)
                batch.stopped = Stopped(self._overrun or self._cause(int(number)), self._line_of(frames))
            else:
                break
            first += 1
        if whole:
            batch.lines = lines[first:-1]
        elif not batch.stopped:
            if (status := self.exit_status) >= 0 and not in_kernel:
                return None
            batch.stopped = Stopped(self._overrun or self._cause(max(0, -status)))
        self.alive = not batch.stopped
        return batch

    def call(self, line: bytes) -> Call:
        """One of a batch."""
        number, *addresses = line.split()
        return decode(self._definitions[int(number) - 1], addresses, self._callers)

    def _divided(self, source: Source | None) -> None:
        """Only the program's own file is at fault. What a library does is not the user's to mend."""
        if source and source.file == self._main_file:
            self.alive = False
            raise Stopped("divided by zero", source)
        self.divisions[str(source or self._main_file)] = None

    def _callers(self, file: str, frames: str) -> Callers | None:
        return None if file == self._main_file else Callers(self._images, frames + self.launched_from, self._main_file)

    @property
    def _has_batch(self) -> bool:
        return self._unread.endswith(b"\n\n") or self._unread == b"\n"

    @property
    def exit_status(self) -> int:
        try:
            return self._process.wait(_GRACE)
        except subprocess.TimeoutExpired:
            raise Stopped("closed its channel to perfmodel") from None

    def _wait(self, in_kernel: bool) -> None:
        """Until there is a batch, or there will be no more."""
        key = "kernel_seconds" if in_kernel else "host_seconds"
        limit, began = getattr(self._limits, key), time.monotonic()
        deadline = began + limit - (0 if in_kernel else self._host_seconds)
        while not self._has_batch and self._calls in self._selector.get_map():
            if (left := deadline - time.monotonic()) > 0:
                if not self._read(min(left, 1)) and self._process.poll() is not None:  # a fork may hold the channel
                    break
                continue
            self._process.send_signal(signal.SIGKILL if self._overrun else signal.SIGXCPU)
            deadline = time.monotonic() + _GRACE
            self._overrun = (
                f"is still running after {limit:g} s{' without a call' if in_kernel else ''}. "
                f"If that is no endless loop, raise source.limits.{key}"
            )
        self._host_seconds += 0 if in_kernel else time.monotonic() - began

    def _read(self, seconds: float) -> bool:
        ready = self._selector.select(seconds)
        for (file, number, _, kept), _ in ready:
            if not (got := os.read(number, _CHUNK)):
                self._selector.unregister(file)
            elif kept is self._unread:
                kept += got
            elif len(kept) < MAX_OUTPUT:
                kept += got
                kept += b"\n[the rest is not kept]\n" if len(kept) >= MAX_OUTPUT else b""
        return bool(ready)

    def _cause(self, number: int) -> str:
        if not number:
            return "called exit in a kernel"
        self.drain()
        if b"bad_alloc" in self.stderr[-200:]:
            return f"ran out of memory; source.limits.memory is {self._limits.memory / 2**30:g} GiB"
        return _SIGNALS.get(number, f"crashed ({signal.strsignal(number)})")  # type: ignore[call-overload, no-any-return]

    def _line_of(self, frames: str) -> Source | None:
        """The innermost in the program's own files."""
        for back in (0, 4, 8, 16):  # clang gives no line to an instruction that it has moved; those before it have one
            own = "".join(f"{frame[0]}{int(frame[1:], 16) - back:x} " for frame in frames.split())
            callers = Callers(self._images, own + self.launched_from, self._main_file)
            if lines := callers.lines():
                return lines[0]._replace(callers=callers)
        return None
