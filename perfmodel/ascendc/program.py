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
from perfmodel.ascendc.build import Build
from perfmodel.ascendc.host import Host
from perfmodel.ascendc.memory import DeviceMemory
from perfmodel.ascendc.recording import NeedsData, SourceLaunch
from perfmodel.ascendc.settings import Comparison, SourceSettings
from perfmodel.base.collector import collector_paused
from perfmodel.base.errors import InputError, KernelFault, choices
from perfmodel.base.notices import notify
from perfmodel.base.resources import cache_folder
from perfmodel.chip import Chip
from perfmodel.program.tensors import Tensor


@dataclass
class Execution:
    settings: SourceSettings
    launches: list[SourceLaunch]
    output: dict[str, Any]
    """The fields of a result's `program`."""
    first_result: int
    """How many launches there are before the host first reads a result."""
    cut_short: bool = False
    """It ended there, for want of data, so it may have more launches."""

    @property
    def by_key(self) -> dict[str, SourceLaunch]:
        """By number, and by the kernel's name its first."""
        numbered = reversed(list(enumerate(self.launches, 1)))
        return {key: each for number, each in numbered for key in (each.name, str(number))}

    def chosen(self) -> SourceLaunch:
        """For the commands that take one launch. It carries the whole program's verdict."""
        if not self.launches:
            last = (self.output["stdout"] + self.output["stderr"]).strip().rpartition("\n")[2][:200]
            if status := self.output["exit_status"]:
                raise KernelFault(f"the program exits with status {status} before any launch: {last}".rstrip(": "))
            raise InputError("the program launches no kernel, so there is nothing to time")
        by_key, wanted = self.by_key, self.settings.launch
        if wanted and wanted not in by_key:
            raise InputError(f"source.launch: there is none such. {choices(wanted, by_key)}", ("source", "launch"))
        if not wanted and len(self.launches) > 1:
            notify(f"this is launch {self.first_result:,} of the program; source.launch chooses another")
        launch = by_key[wanted or str(self.first_result)]
        launch.verdict = self.launches[-1].verdict
        if (status := self.output["exit_status"]) and not launch.verdict:
            raise KernelFault(f"the program exits with status {status}")
        return launch


def prepare(settings: SourceSettings, chip: Chip) -> Build:
    """Raises InputError if a header is missing, or the scenario does not fit the file."""
    build = Build(settings.file, settings.include, settings.defines, chip.architecture)
    kernel = entry_point(settings, build.translation)
    build.ending = main_for(settings, kernel) if kernel else ""
    return build


def execute(settings: SourceSettings, chip: Chip, seed: int, with_data: bool, build: Build | None = None) -> Execution:
    """Raises InputError if it does not compile or is not modelled, and KernelFault if it crashes or hangs."""
    build = build or prepare(settings, chip)
    if not with_data:
        try:
            execution = _execute(settings, chip, seed, False, build)
            if not settings.launch or settings.launch in execution.by_key:
                return execution
        except NeedsData:
            notify(f"{settings.file.name} goes by values that it computes, so it runs with data")
    with _turn_in(settings, build):
        return _execute(settings, chip, seed, True, build)


def _execute(settings: SourceSettings, chip: Chip, seed: int, with_data: bool, build: Build) -> Execution:
    images, kernel = build.images(), entry_point(settings, build.translation)
    arguments = Arguments(settings, kernel, seed) if kernel else None
    folder = settings.cwd or Path.cwd()
    before = {name: _stamp(folder / name) for name in settings.compare}
    with closing(DeviceMemory(chip)) as memory, collector_paused(), threadpool_limits(1):
        host = Host(images, settings, chip, memory, arguments, with_data)
        status = host.run()
        if arguments and with_data:
            arguments.collect(host.launches[-1])
    for launch in host.launches[-1:] if with_data else ():
        for name, comparison in settings.compare.items():
            if _stamp(folder / name) in (None, before[name]):
                launch.verdict = {"passed": False, "first_fault": f"the program has not written {name}"}
            else:
                _compare(launch, folder, name, comparison)
        if status:
            launch.verdict = {"passed": False, "first_fault": f"the program exits with status {status}"}
    stdout, stderr = (kept.decode(errors="replace") for kept in (host.child.stdout, host.child.stderr))
    output = {"exit_status": status, "stdout": stdout, "stderr": stderr}
    if not with_data:
        output["skipped"] = "the kernels' arithmetic"
    if site := host.skipped_from:
        output["skipped"] = f"{output['skipped']}, and all from {site} on, where the host reads a result"
    return Execution(settings, host.launches, output, host.first_read_back or len(host.launches), bool(site))


def _turn_in(settings: SourceSettings, build: Build) -> AbstractContextManager[object]:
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
