"""What a run reports. This is the format of result.json; docs/scenarios.md defines each figure."""

import json
import os
from itertools import takewhile
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from perfmodel.base.errors import InputError
from perfmodel.base.schema import validate
from perfmodel.base.yaml_file import read_text

SCHEMA_VERSION = 1
_MAX_BYTES = 2**28


class _Record(BaseModel):
    model_config = ConfigDict(defer_build=True)


class Phase(_Record):
    name: str
    start_us: float
    end_us: float
    macs: dict[str, int]
    """Useful ones, by input type."""
    gm_bytes: int
    """What the cores moved to and from GM, all of which passes L2."""
    hbm_bytes: int


class Run(_Record):
    name: str
    kernel: str
    params: dict[str, Any]
    source: str | None = None
    """The Ascend C file, if the kernel is in one. `params` is then the scenario's `source`."""
    chip: dict[str, Any]
    l2_start: str
    l2_holds: list[str] = Field(default_factory=list)
    data: dict[str, Any] | None
    after: list[str] = Field(default_factory=list)
    """The launches that went before it on the same device."""
    tensors: dict[str, str] = Field(default_factory=dict)
    """The names under which it shares its tensors with other launches."""
    task_us: float
    cycles: int
    cores: int
    instructions: int
    profile: dict[str, float]
    macs: int
    tflops: float
    traffic: dict[str, int]
    l2_hit_rate: float
    bottleneck: str
    loads: dict[str, float]
    """The share of the task for which each resource works, on its busiest core."""
    pipes: dict[str, dict[str, float]]
    """Mean `busy_us`, `waiting_us` and `idle_us`."""
    core_us: dict[str, float]
    phases: list[Phase]
    accuracy: dict[str, Any] | None = None
    """The error to expect of the time, its `range_us`, and how this run goes beyond what was measured."""
    check: dict[str, Any] | None = None
    quantisation: dict[str, Any] | None = None
    warnings: list[str] = Field(default_factory=list)
    broken_rules: list[str] = Field(default_factory=list)
    """The rules, among the warnings, that keep the kernel from building or from running safely on the chip."""
    problem: list[int] = Field(default_factory=list)
    """The sizes that say what is computed. Times are compared only where these are equal."""
    outputs: dict[str, Any] = Field(default_factory=dict, exclude=True, repr=False)
    """The arrays of a run with data. They are not saved."""

    @property
    def failed(self) -> bool:
        return self.check is not None and not self.check["passed"]

    @property
    def compared(self) -> bool:
        """With a reference. Without one, a check says only that every output was written."""
        return self.check is not None and self.check.get("reference") is not False

    @property
    def range_us(self) -> tuple[float, float] | None:
        """Where the chip's time should lie nine times in ten. Results of earlier releases have none."""
        found = (self.accuracy or {}).get("range_us")
        return (found[0], found[1]) if found else None

    def ratio(self, pipe: str) -> float:
        """The profiler's ratio for a key of `profile`, such as `mac_us`."""
        total = self.profile["aiv_us" if pipe.startswith(("aiv_", "vec_")) else "aicore_us"]
        return self.profile[pipe] / total if total else 0.0


class ProgramOutput(_Record):
    """Of an Ascend C program."""

    exit_status: int
    stdout: str
    stderr: str = ""
    skipped: str = ""
    """What a run without data has left out."""


class Result(_Record):
    schema_version: int = SCHEMA_VERSION
    runs: list[Run]
    program: ProgramOutput | None = None

    @property
    def outputs(self) -> dict[str, Any]:
        """The first run's arrays, by name. Of several launches in a row, the last one's."""
        in_a_row = [*self.runs[:1], *takewhile(lambda run: run.after, self.runs[1:])]
        return in_a_row[-1].outputs if in_a_row else {}

    @property
    def failed(self) -> bool:
        return any(run.failed for run in self.runs) or bool(self.program and self.program.exit_status)

    def to_json(self) -> str:
        """A figure that is not finite becomes null."""
        return self.model_dump_json(indent=2, exclude=None if self.program else {"program"}) + "\n"


def load_result(path: str | os.PathLike[str]) -> Result:
    """Reads a result.json."""
    try:
        saved = json.loads(read_text(Path(path), _MAX_BYTES))
        version = saved.get("schema_version") if isinstance(saved, dict) else None
        if version != SCHEMA_VERSION:
            raise InputError(f"this release reads schema_version {SCHEMA_VERSION}, not {version!r:.40}")
        return validate(Result, saved)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None
