"""Finds the host's C++ compiler, and calls it."""

import os
import re
import resource
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from perfmodel.base.errors import InputError

MAX_SECONDS = 600
MAX_BYTES = 8 * 2**30

_OLDEST = {"clang": 14, "gcc": 11}
_MISSING = (
    "Ascend C source needs a C++ compiler: clang++ {clang} or g++ {gcc}, or later. Install one "
    "(on Debian or Ubuntu, `apt install g++`), or the extra `compiler`, which is `pip install ziglang`"
).format(**_OLDEST)


class Compiler(NamedTuple):
    command: tuple[str, ...]
    version: str

    @property
    def is_clang(self) -> bool:
        return "clang" in self.version

    @property
    def is_zig(self) -> bool:
        return "ziglang" in self.command

    @property
    def major(self) -> int:
        found = re.search(r"(\d+)\.\d+\.\d+", self.version)
        return int(found[1]) if found else 0

    @property
    def _zeroing(self) -> list[str]:
        """Of variables that are given no value, so that a program that reads one runs the same each time."""
        zero = "-ftrivial-auto-var-init=zero"
        if not self.is_clang:
            return [zero, "-fno-lifetime-dse"] if self.major >= 12 else []
        consent = "-enable-trivial-auto-var-init-zero-knowing-it-will-be-removed-from-clang"
        return [zero] if self.major >= 16 else [zero, consent]

    @property
    def flags(self) -> list[str]:
        """The device's compiler is a clang, so g++ is asked to be as lenient."""
        own = ["-fdelayed-template-parsing", "-Wno-c++11-narrowing", "-ferror-limit=0", "-fno-sanitize=undefined"]
        own += ["-fno-spell-checking"]  # or its errors come out of order, and some are about its own guesses
        return [
            *("-std=gnu++17", "-O1", "-fPIC", "-fvisibility=hidden", "-fdiagnostics-color=never"),
            *("-gdwarf-4", "-g1"),  # addr2line loses its way in clang's DWARF 5
            # A fault should happen, and on its own line, where the optimiser might assume it away.
            *("-fno-strict-aliasing", "-fwrapv", "-fno-finite-loops", "-fno-delete-null-pointer-checks"),
            *("-ffp-contract=off", "-fno-omit-frame-pointer", "-fno-optimize-sibling-calls", *self._zeroing),
            *(own if self.is_clang else ["-fpermissive", "-Wno-narrowing", "-fno-gnu-unique"]),
        ]

    def run(self, *arguments: object) -> subprocess.CompletedProcess[bytes]:
        return run([*self.command, *map(str, arguments)])


def run(command: Sequence[str]) -> subprocess.CompletedProcess[bytes]:
    """In plain English, since its errors are read. The driver's own children are stopped with it."""
    pipe, environment = subprocess.PIPE, os.environ | {"LC_ALL": "C"}
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe, env=environment, process_group=0
    ) as process:
        try:
            with suppress(OSError, ValueError):  # it may have ended, or have a lower limit already
                resource.prlimit(process.pid, resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
            out, errors = process.communicate(timeout=MAX_SECONDS)
        except subprocess.TimeoutExpired:
            raise InputError(f"the compiler has taken {MAX_SECONDS} s, which is the limit") from None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    return subprocess.CompletedProcess(command, process.returncode, out, errors)


def find_compiler() -> Compiler:
    if sys.platform != "linux":
        raise InputError("Ascend C source runs only on Linux; on Windows, use WSL")
    return _find(os.environ.get("CXX", ""), os.environ.get("PATH", ""))


@cache
def _find(named: str, path: str) -> Compiler:
    for command in [shlex.split(named)] if named.strip() else _candidates():
        if shutil.which(command[0]):
            compiler = Compiler(tuple(command), run([*command, "--version"]).stdout.decode(errors="replace"))
            if compiler.major >= _OLDEST["clang" if compiler.is_clang else "gcc"]:
                return compiler
    raise InputError(f"CXX is {named!r}, which will not do. {_MISSING}" if named.strip() else _MISSING)


def _candidates() -> Iterator[list[str]]:
    yield from (["clang++"], ["g++"])
    if find_spec("ziglang"):
        yield [sys.executable, "-m", "ziglang", "c++"]
