"""The program as a child process: its calls, its output, and how it ends."""

import os
import resource
import selectors
import shutil
import signal
import struct
import subprocess
import time
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from perfmodel.ascendc import compiler
from perfmodel.ascendc.build import HERE, Images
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
    signal.SIGFPE: "divided by zero",
    signal.SIGABRT: "aborted",
    signal.SIGKILL: "was killed",
}


class Stopped(Exception):
    """The program did not return from `main`, or from a kernel. Its text says what it did instead."""

    def __init__(self, what: str, source: Source | None = None) -> None:
        super().__init__(what)
        self.source = source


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
        self._calls, self._unfinished = calls, bytearray()
        self._lines: deque[bytes] = deque()
        self.stdout, self.stderr = bytearray(), bytearray()
        self._selector = selectors.DefaultSelector()
        for file, kept in (
            (calls, self._unfinished),
            (self._process.stdout, self.stdout),
            (self._process.stderr, self.stderr),
        ):
            self._selector.register(file, selectors.EVENT_READ, kept)  # type: ignore[arg-type]
        self._host_seconds = 0.0
        self._overrun = ""
        self._running, self._stopped = True, False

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

    def abandon_block(self) -> bool:
        """Drops the running block's calls up to its next question. Returns whether the program is still there."""
        try:
            while self._running and self.next_call(in_kernel=True):
                pass
        except Stopped:
            return False
        return not self._stopped

    def reply(self, words: Iterable[int]) -> None:
        self._running = True
        own = [word % 2**64 for word in words] or [0]
        with suppress(BrokenPipeError):  # the next call finds that it has gone
            os.write(self._replies, struct.pack(f"{1 + len(own)}Q", len(own), *own))

    def next_call(self, in_kernel: bool) -> Call | None:
        """None once the host has ended. Raises Stopped."""
        if not self._lines:
            self._wait(in_kernel)
        if not self._lines:
            status = self.exit_status
            if status < 0 or in_kernel:
                raise Stopped(self._overrun or self._cause(max(0, -status)))
            return None
        call = decode(self._lines.popleft())
        self._running = not call.asks
        if call.name == "stopped":
            self._stopped = True
            number, *frames = call.arguments
            raise Stopped(self._overrun or self._cause(number), self._line_of(frames))
        return call

    @property
    def exit_status(self) -> int:
        try:
            return self._process.wait(_GRACE)
        except subprocess.TimeoutExpired:
            raise Stopped("closed its channel to perfmodel") from None

    def _wait(self, in_kernel: bool) -> None:
        """Until there is a call, or there will be no more."""
        key = "kernel_seconds" if in_kernel else "host_seconds"
        limit, began = getattr(self._limits, key), time.monotonic()
        deadline = began + limit - (0 if in_kernel else self._host_seconds)
        while not self._lines and self._calls in self._selector.get_map():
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
            elif kept is self._unfinished:
                *lines, kept[:] = (bytes(kept) + got).split(b"\n")
                self._lines += lines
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

    def _line_of(self, frames: Sequence[tuple[int, int]]) -> Source | None:
        """The innermost in the program's own files."""
        for cube, offset in frames if shutil.which("addr2line") else ():
            found = compiler.run(["addr2line", "-i", "-e", str(self._images[cube]), hex(offset)]).stdout
            for place in os.fsdecode(found).splitlines():
                file, _, line = place.partition(" (discriminator")[0].rpartition(":")
                own = Path(file).is_file() and not file.startswith((str(HERE), "/usr/")) and "/ziglang/" not in file
                if own and line.isdigit() and int(line):
                    return Source(file, int(line))
        return None
