"""Turns a template into the operations that the engine runs: costs are fixed, and flags fold into the work.

A fold never changes a time. A wait joins the next work on its pipe. A set joins the work just before it,
if that cannot finish before the set is issued. The rest become operations that do no work.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from perfmodel.program.instructions import (
    Barrier,
    BlockStart,
    Copy,
    CrossFlag,
    Flag,
    Instruction,
    ScalarWork,
    SetFlag,
    WaitFlag,
    Work,
)
from perfmodel.program.program import Template
from perfmodel.program.units import PIPES, CoreKind, Pipe
from perfmodel.sim.costs import ticks
from perfmodel.sim.memory import SharedMemory, Transfer

# A core's queues are numbered: for each pipe its instructions, then its free places, then the flags.
LANES = {pipe: lane for lane, pipe in enumerate(Pipe)}
PLACES = len(LANES)
FIRST_FLAG = 2 * PLACES


@dataclass(slots=True, eq=False)
class Op:
    instruction: Instruction
    lane: int
    issue: int
    """Scalar time since the operation before it."""
    waits: list[int]
    sets: list[int] = field(default_factory=list)
    work: Work | None = None
    """Only work takes a place in the pipe's queue."""
    hold: int = 0
    latency: int = 0
    plain: bool = True
    """It has no transfer and no unit flag."""
    transfer: Transfer | None = None
    trails: int = 0
    leads: int = 0
    waited: list[Instruction] = field(default_factory=list)
    """The instruction behind each of `waits`."""


@dataclass(slots=True, eq=False)
class Lowered:
    ops: list[Op]
    holds: Counter[Pipe]
    """The ticks for which it holds each pipe on an idle chip."""
    l2_time: int


class Lowering:
    """Lowers each template once, and numbers the flags alike for all cores."""

    def __init__(self, memory: SharedMemory) -> None:
        self.memory = memory
        self.costs = memory.costs
        self.channels: dict[Hashable, int] = {}
        self.latencies = [0] * FIRST_FLAG
        """By channel: from a set to when its wait can pass."""
        self.lowered: dict[Template, Lowered] = {}

    def channel(self, flag: Flag | CrossFlag, outgoing: bool = False) -> int:
        """A cross-core flag has two: this core's sets go out, and its waits take what a relay brings."""
        key = (flag, "out") if outgoing and isinstance(flag, CrossFlag) else flag
        number = self.channels.get(key)
        if number is None:
            number = self.channels[key] = len(self.latencies)
            between_pipes = isinstance(flag, Flag) and flag.source is not flag.target
            self.latencies.append(ticks(self.costs.chip.sync.flag_latency) if between_pipes else 0)
        return number

    def lower(self, template: Template, kind: CoreKind) -> Lowered:
        if template not in self.lowered:
            folder = _Folder(self, kind)
            for instruction in template.instructions:
                folder.add(instruction)
            self.lowered[template] = folder.finish()
        return self.lowered[template]


class _Folder:
    def __init__(self, lowering: Lowering, kind: CoreKind) -> None:
        self.lowering, self.costs, self.kind = lowering, lowering.costs, kind
        scalar = self.costs.chip.scalar
        self.flag_issue, self.work_issue = ticks(scalar.flag), ticks(scalar.instruction)
        self.ops: list[Op] = []
        self.unissued = 0
        self.waiting: dict[Pipe, list[tuple[int, Instruction]]] = defaultdict(list)
        self.holds: Counter[Pipe] = Counter()
        self.last: Instruction | None = None

    def add(self, instruction: Instruction) -> None:
        pipe, self.last = instruction.pipe, instruction
        if isinstance(instruction, WaitFlag):
            self.unissued += self.flag_issue
            self._wait(instruction, pipe, instruction.flag)
        elif isinstance(instruction, SetFlag):
            self.unissued += self.flag_issue
            self._set(instruction, pipe, instruction.flag)
        elif isinstance(instruction, Work):
            self.unissued += self.work_issue * instruction.repeats
            self._work(instruction)
        elif isinstance(instruction, Barrier):
            self.unissued += self.flag_issue
            drained = [Flag(each, pipe, "barrier") for each in (PIPES[self.kind] if pipe is Pipe.S else [pipe])]
            for flag in drained:
                self._set(instruction, flag.source, flag)
            for flag in drained:
                self._wait(instruction, pipe, flag)
        elif isinstance(instruction, ScalarWork):
            self.unissued += ticks(instruction.cycles)
        else:
            assert isinstance(instruction, BlockStart)
            self.unissued += self.costs.from_ns(self.costs.chip.launch.init)
            self._emit(instruction, pipe)

    def finish(self) -> Lowered:
        for pipe, waits in sorted(self.waiting.items(), key=lambda entry: LANES[entry[0]]):
            self._emit(waits[-1][1], pipe)  # issued at the template's end, so no later than the work that it holds
        if self.unissued and self.last:
            self._emit(self.last, Pipe.S)
        self.holds[Pipe.S] = sum(op.issue for op in self.ops if not isinstance(op.instruction, BlockStart))
        return Lowered(self.ops, self.holds, sum(op.transfer.l2_time for op in self.ops if op.transfer))

    def _emit(self, instruction: Instruction, pipe: Pipe) -> Op:
        op = Op(instruction, LANES[pipe], self.unissued, [])
        for channel, wait in self.waiting.pop(pipe, ()):
            op.waits.append(channel)
            op.waited.append(wait)
        self.unissued = 0
        self.ops.append(op)
        return op

    def _wait(self, instruction: Instruction, pipe: Pipe, flag: Flag | CrossFlag) -> None:
        self.waiting[pipe].append((self.lowering.channel(flag), instruction))
        if pipe is Pipe.S:
            self._emit(instruction, pipe)

    def _set(self, instruction: Instruction, pipe: Pipe, flag: Flag | CrossFlag) -> None:
        last = self.ops[-1] if self.ops else None
        if not (
            last and last.lane == LANES[pipe] and pipe not in self.waiting and self.unissued <= last.hold + last.latency
        ):
            last = self._emit(instruction, pipe)
        last.sets.append(self.lowering.channel(flag, outgoing=True))

    def _work(self, work: Work) -> None:
        op = self._emit(work, work.pipe)
        op.work = work
        if isinstance(work, Copy) and work.region:
            op.transfer = Transfer(work, self.lowering.memory)
            op.hold, op.latency = op.transfer.hold, op.transfer.latency
        else:
            op.hold, op.latency = self.costs.of(work)
        op.trails = self.lowering.channel(work.trails) if work.trails else 0
        op.leads = self.lowering.channel(work.leads) if work.leads else 0
        op.plain = not (op.transfer or op.trails or op.leads)
        self.holds[work.pipe] += op.hold
