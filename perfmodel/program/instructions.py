"""What a core issues: flags, barriers and scalar time here, and the instructions that touch data in work.py."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from perfmodel.base.notebook import file_name
from perfmodel.program.units import Pipe

AIV_ID_STRIDE = 16  # in mode 4 an AIC adds this to a flag's id for each AIV after the first


class Callers(Hashable, Protocol):
    def above(self, source: "Source") -> Sequence["Source"]:
        """The lines that led to this one, the nearest first."""


class Source(NamedTuple):
    """A line of the kernel."""

    file: str
    line: int
    callers: Callers | None = None
    """For a line in a header of an Ascend C program."""

    def __str__(self) -> str:
        return f"{file_name(self.file)}:{self.line}"

    @property
    def chain(self) -> str:
        """Lines to put after the one that cites it."""
        return "".join(f"\n      called from {each}" for each in (self.callers.above(self) if self.callers else ()))


class Flag(NamedTuple):
    """One bit that `source` raises and `target` waits for, on one core."""

    source: Pipe
    target: Pipe
    name: str
    raised: bool = False
    """It starts raised, as the unit flag of an empty L0C does."""

    def __str__(self) -> str:
        return f"{self.name} ({self.source} to {self.target})"


class SlotFlag(NamedTuple):
    """That one slot of a TQue is full, or is free. TQue picks its event ids, so the author cannot set one twice."""

    source: Pipe
    target: Pipe
    queue: str
    slot: int
    raised: bool
    """True for a free slot, as each is at the start."""

    def __str__(self) -> str:
        return f"{self.queue}[{self.slot}] {'free' if self.raised else 'full'} ({self.source} to {self.target})"


class CrossFlag(NamedTuple):
    """A counter between cores. The mode says whose sets reach whom; see `wire`."""

    mode: int
    id: int

    @property
    def of_first_aiv(self) -> "CrossFlag":
        return CrossFlag(self.mode, self.id % AIV_ID_STRIDE)

    def __str__(self) -> str:
        return f"cross-core flag {self.id} (mode {self.mode})"


AnyFlag = Flag | SlotFlag | CrossFlag


@dataclass(slots=True, eq=False)
class Instruction:
    pipe: Pipe
    source: Source
    phase: str


@dataclass(slots=True, eq=False)
class SetFlag(Instruction):
    """Signals once the pipe's earlier work is done."""

    flag: AnyFlag


@dataclass(slots=True, eq=False)
class WaitFlag(Instruction):
    """Holds the pipe's later work until it can take one signal."""

    flag: AnyFlag


@dataclass(slots=True, eq=False)
class Barrier(Instruction):
    """Holds the pipe until its earlier work is done. On the scalar pipe, it waits for every pipe."""


@dataclass(slots=True, eq=False)
class ScalarWork(Instruction):
    cycles: float


@dataclass(slots=True, eq=False)
class BlockStart(Instruction):
    """The scalar unit's set-up at the start of a block."""
