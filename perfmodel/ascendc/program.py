"""Builds a program, runs it, and holds what it wrote to the scenario's references."""

import os
import zlib
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock
from threadpoolctl import threadpool_limits

from perfmodel.ascendc.arguments import Arguments, entry_point, judge, main_for, read_file
from perfmodel.ascendc.build import Build, cache_folder
from perfmodel.ascendc.host import Host
from perfmodel.ascendc.memory import DeviceMemory
from perfmodel.ascendc.recording import SourceLaunch
from perfmodel.ascendc.settings import Comparison, SourceSettings
from perfmodel.base.collector import collector_paused
from perfmodel.base.errors import InputError, KernelFault, choices
from perfmodel.base.notices import notify
from perfmodel.chip import Chip
from perfmodel.program.tensors import Tensor


@dataclass
class Execution:
    settings: SourceSettings
    launches: list[SourceLaunch]
    output: dict[str, Any]
    """Its `exit_status`, `stdout` and `stderr`."""

    def chosen(self) -> SourceLaunch:
        """For the commands that take one launch. It carries the whole program's verdict."""
        if not self.launches:
            last = (self.output["stdout"] + self.output["stderr"]).strip().rpartition("\n")[2][:200]
            if status := self.output["exit_status"]:
                raise KernelFault(f"the program exits with status {status} before any launch: {last}".rstrip(": "))
            raise InputError("the program launches no kernel, so there is nothing to time")
        by_key = {key: each for number, each in enumerate(self.launches, 1) for key in (each.name, str(number))}
        last, wanted = self.launches[-1], self.settings.launch
        if wanted and wanted not in by_key:
            raise InputError(f"source.launch: there is none such. {choices(wanted, by_key)}", ("source", "launch"))
        if not wanted and len(self.launches) > 1:
            notify(f"of the program's {len(self.launches):,} launches this is the last; source.launch chooses another")
        launch = by_key[wanted] if wanted else last
        launch.verdict = last.verdict
        return launch


def prepare(settings: SourceSettings, chip: Chip) -> Build:
    """Raises InputError if a header is missing, or the scenario does not fit the file."""
    build = Build(settings.file, settings.include, settings.defines, chip.architecture)
    kernel = entry_point(settings, build.translation)
    build.ending = main_for(settings, kernel) if kernel else ""
    return build


def execute(settings: SourceSettings, chip: Chip, seed: int, build: Build | None = None) -> Execution:
    """Raises InputError if it does not compile or is not modelled, and KernelFault if it crashes or hangs."""
    build = build or prepare(settings, chip)
    images, kernel = build.images(), entry_point(settings, build.translation)
    arguments = Arguments(settings, kernel, seed) if kernel else None
    folder = settings.cwd or Path.cwd()
    before = {name: _stamp(folder / name) for name in settings.compare}
    with closing(DeviceMemory(chip)) as memory, collector_paused(), threadpool_limits(1):
        host = Host(images, settings, chip, memory, arguments)
        status = host.run()
        if arguments:
            arguments.collect(host.launches[-1])
    for launch in host.launches[-1:]:
        for name, comparison in settings.compare.items():
            if _stamp(folder / name) in (None, before[name]):
                launch.verdict = {"passed": False, "first_fault": f"the program has not written {name}"}
            else:
                _compare(launch, folder, name, comparison)
        if status:
            launch.verdict = {"passed": False, "first_fault": f"the program exits with status {status}"}
    stdout, stderr = (kept.decode(errors="replace") for kept in (host.child.stdout, host.child.stderr))
    return Execution(settings, host.launches, {"exit_status": status, "stdout": stdout, "stderr": stderr})


def turn_in(settings: SourceSettings, build: Build) -> AbstractContextManager[object]:
    """Programs that run at once in one folder would write over one another's files."""
    if build.ending:
        return nullcontext()
    return FileLock(cache_folder() / f"folder-{zlib.crc32(os.fsencode(settings.cwd or '')) % 256}.lock")


def _stamp(path: Path) -> int | None:
    return path.stat().st_mtime_ns if os.path.isfile(path) else None


def _compare(launch: SourceLaunch, folder: Path, name: str, comparison: Comparison) -> None:
    type_, key = comparison.dtype, ("source", "compare", name)
    got, wanted = read_file(folder / name, key), read_file(folder / comparison.expected, key)
    if not wanted or 8 * len(wanted) % type_.bits:
        raise InputError(f"{comparison.expected} has {len(wanted):,} B, which are no elements of {type_}", key)
    if len(got) != len(wanted):
        fault = f"{name} has {len(got):,} B, and {comparison.expected} has {len(wanted):,}"
        launch.verdict = {"passed": False, "first_fault": fault}
        return
    tensor = Tensor(name, (8 * len(got) // type_.bits,), type_, "output")
    values = tensor.from_bytes(wanted)
    values = values if type_.is_integer else type_.decode(values)
    judge(launch, tensor, tensor.from_bytes(got), values, comparison.rtol, comparison.atol)
