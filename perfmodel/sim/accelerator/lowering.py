"""Turns a template into the steps that the accelerator runs: costs are fixed, and flags fold into the work.

A fold never changes a time. A wait joins the next work on its pipe. A set joins the work just before it,
if that cannot finish before the set is issued. The rest become steps that do no work.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from perfmodel.program.instructions import AnyFlag, Barrier, BlockStart, CrossFlag, Flag, Instruction, SetFlag, WaitFlag
from perfmodel.program.program import Program, Template
from perfmodel.program.units import LANES, PIPES, CoreKind, Pipe
from perfmodel.program.work import Work
from perfmodel.sim.costs import Costs
from perfmodel.sim.memory import MemorySystem

# A core's queues are numbered: for each pipe its instructions, then its free places, then the flags.
PLACES = len(LANES)
FIRST_FLAG = 2 * PLACES


@dataclass(slots=True, eq=False)
class Step:
    instruction: Instruction
    lane: int
    issue: int
    """Scalar time since the step before it."""
    waits: list[int]
    sets: list[tuple[int, int]] = field(default_factory=list)
    """Each channel, and its latency."""
    places: int = 0
    """Those that it takes in the pipe's queue. Only work has any."""
    hold: int = 0
    latency: int = 0
    plain: bool = True
    """It has no transfer and no unit flag."""
    transfer: Any = None
    trails: int = 0
    leads: int = 0
    lag: int = 0
    waited: list[Instruction] = field(default_factory=list)
    """The instruction behind each of `waits`."""


class Lowered(NamedTuple):
    steps: list[Step]
    holds: Counter[Pipe]
    """The ticks for which it holds each pipe on an idle chip. The scalar unit's are for issuing."""


class Lowering:
    """Lowers each template once, and numbers the flags alike for all cores."""

    def __init__(self, program: Program, costs: Costs, memory: MemorySystem) -> None:
        self.costs, self.memory = costs, memory
        self.channels: dict[Hashable, int] = {}
        self.latencies = [0] * FIRST_FLAG
        """By channel: from a set to when its wait can pass."""
        self.raised: dict[int, Any] = {}
        """The token that a channel starts with."""
        self.lowered = {template: _Folder(self, kind).fold(template) for template, kind in program.kinds.items()}
        self.most_places = max((step.places for own in self.lowered.values() for step in own.steps), default=0)
        for relay in program.relays:
            for _, flag in relay.senders + relay.receivers:
                self.channel(flag), self.channel(flag, outgoing=True)

    def channel(self, flag: AnyFlag, outgoing: bool = False, token: Any = 0) -> int:
        """A cross-core flag has two: this core's sets go out, and its waits take what a relay brings."""
        key = (flag, "out") if outgoing and isinstance(flag, CrossFlag) else flag
        number = self.channels.get(key)
        if number is None:
            number = self.channels[key] = len(self.latencies)
            self.latencies.append(0 if isinstance(flag, CrossFlag) else self.costs.signal(flag.source, flag.target))
            if not isinstance(flag, CrossFlag) and flag.raised:
                self.raised[number] = token
        return number


class _Folder:
    def __init__(self, lowering: Lowering, kind: CoreKind) -> None:
        self.lowering, self.costs, self.kind = lowering, lowering.costs, kind
        self.steps: list[Step] = []
        self.unissued = 0
        self.waiting: dict[Pipe, list[tuple[int, Instruction]]] = defaultdict(list)
        self.holds: Counter[Pipe] = Counter()

    def fold(self, template: Template) -> Lowered:
        for instruction in template.instructions:
            self._add(instruction)
        for pipe, waits in sorted(self.waiting.items(), key=lambda entry: LANES[entry[0]]):
            self._emit(waits[-1][1], pipe)  # issued at the template's end, so no later than the work that it holds
        if self.unissued:
            self._emit(template.instructions[-1], Pipe.S)
        self.holds[Pipe.S] += sum(step.issue for step in self.steps)
        return Lowered(self.steps, self.holds)

    def _add(self, instruction: Instruction) -> None:
        pipe = instruction.pipe
        self.unissued += self.costs.issue(instruction)
        if isinstance(instruction, WaitFlag):
            self._wait(instruction, pipe, instruction.flag)
        elif isinstance(instruction, SetFlag):
            self._set(instruction, pipe, instruction.flag)
        elif isinstance(instruction, Work):
            self._work(instruction)
        elif isinstance(instruction, Barrier):
            drained = [Flag(each, pipe, "barrier") for each in (PIPES[self.kind] if pipe is Pipe.S else [pipe])]
            for flag in drained:
                self._set(instruction, flag.source, flag)
            for flag in drained:
                self._wait(instruction, pipe, flag)
        elif isinstance(instruction, BlockStart):
            self.holds[Pipe.S] -= self.costs.init

    def _emit(self, instruction: Instruction, pipe: Pipe) -> Step:
        step = Step(instruction, LANES[pipe], self.unissued, [])
        for channel, wait in self.waiting.pop(pipe, ()):
            step.waits.append(channel)
            step.waited.append(wait)
        self.unissued = 0
        self.steps.append(step)
        return step

    def _wait(self, instruction: Instruction, pipe: Pipe, flag: AnyFlag) -> None:
        self.waiting[pipe].append((self.lowering.channel(flag), instruction))
        if pipe is Pipe.S:
            self._emit(instruction, pipe)

    def _set(self, instruction: Instruction, pipe: Pipe, flag: AnyFlag) -> None:
        last = (
            self.steps[-1] if self.steps and self.steps[-1].lane == LANES[pipe] and pipe not in self.waiting else None
        )
        if last is None or self.unissued > (last.hold + last.latency if last.lane else 0):
            last = self._emit(instruction, pipe)
        channel = self.lowering.channel(flag, outgoing=True)
        last.sets.append((channel, self.lowering.latencies[channel]))

    def _work(self, work: Work) -> None:
        step, channel = self._emit(work, work.pipe), self.lowering.channel
        step.places, step.transfer = self.costs.places(work), self.lowering.memory.prepare(work)
        step.hold, step.latency = self.costs.of(work)
        if work.trails:
            step.trails = channel(work.trails, token=(0, 0))
        if work.leads:
            step.leads, step.lag = channel(work.leads, token=(0, 0)), self.costs.unit_flag_lag(work)
        step.plain = not (step.transfer or step.trails or step.leads)
        if step.lane:
            self.holds[work.pipe] += step.hold
