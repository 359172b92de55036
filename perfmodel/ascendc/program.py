"""Builds and runs a program."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any

from threadpoolctl import threadpool_limits

from perfmodel.ascendc.build import Build
from perfmodel.ascendc.host import Host
from perfmodel.ascendc.memory import DeviceMemory
from perfmodel.ascendc.recording import SourceLaunch
from perfmodel.ascendc.settings import SourceSettings
from perfmodel.base.collector import collector_paused
from perfmodel.chip import Chip


@dataclass
class Execution:
    launches: list[SourceLaunch]
    output: dict[str, Any]

    def chosen(self) -> SourceLaunch:
        return self.launches[-1]


def execute(settings: SourceSettings, chip: Chip, seed: int) -> Execution:
    images = Build(settings.file, settings.include, settings.defines, chip.architecture, lambda _: "").images()
    with closing(DeviceMemory(chip)) as memory, collector_paused(), threadpool_limits(1):
        host = Host(images, settings, chip, memory)
        status = host.run()
    stdout, stderr = (kept.decode(errors="replace") for kept in (host.child.stdout, host.child.stderr))
    return Execution(host.launches, {"exit_status": status, "stdout": stdout, "stderr": stderr})
