"""A program as flat tables. They hold no time, so one lowering serves every chip that the program is timed on."""

from collections.abc import Hashable, Sequence
from dataclasses import fields
from functools import cache
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np

from perfmodel.numerics.dtypes import Array
from perfmodel.program.instructions import (
    AnyFlag,
    Barrier,
    BlockStart,
    CrossFlag,
    Flag,
    Instruction,
    ScalarWork,
    SetFlag,
    WaitFlag,
)
from perfmodel.program.program import Program
from perfmodel.program.units import LANES, PIPES, CoreKind, Pipe
from perfmodel.program.work import Work
from perfmodel.sim.accelerator.machine import DRAIN, FIRST_FLAG, IDLE, NONE, SET, WAIT, WORK, Op, Price, Relay
from perfmodel.sim.costs import Costs
from perfmodel.sim.memory.accesses import Accesses


def packed(type_: type, records: Sequence[Any], copies: int = 1) -> Any:
    """Dataclasses as one array, whose elements have the same attributes."""
    layout = _layout(type_)
    return np.array(list(map(attrgetter(*layout.names), records)), layout).repeat(copies).view(np.recarray)


@cache
def _layout(type_: type) -> Any:
    return np.dtype([(each.name, np.float64 if each.type is float else np.int64) for each in fields(type_)])


class Lowered:
    def __init__(self, program: Program, accesses: Accesses) -> None:
        self._accesses, self._ops = accesses, list[Op]()
        self.instructions: list[Instruction] = []
        """The one behind each Op."""
        self.channels: dict[Hashable, int] = {}
        self.priced: dict[Hashable, tuple[int, Instruction, bool]] = {}
        """For each Price: its number, an instruction that has it, and whether the scalar unit pays to issue that."""
        self.tables: Sequence[Any] = ()
        """The memory system's, once they are packed."""

        places = {}
        for template, kind in program.kinds.items():
            first = len(self._ops)
            for instruction in template.instructions:
                self._add(instruction, kind)
            places[template] = first, len(self._ops)
        self.ops = packed(Op, self._ops)
        del self._ops

        steps = [step for stream in program.streams for step in stream.steps]
        self.steps = np.array([places[template] for template, _ in steps], np.int64).reshape(-1, 2)
        width = max((len(origin) for _, origin in steps), default=1)
        padded = chain.from_iterable(origin + (0,) * (width - len(origin)) for _, origin in steps)
        self.origins = np.fromiter(padded, np.int64, len(steps) * width).reshape(-1, width)
        self.corners = _corners(list(accesses.numbers), width)
        self._wire(program)
        self.raised = [number for flag, number in self.channels.items() if getattr(flag, "raised", False)]

        starts = np.bincount(self.steps[:, 0], minlength=len(self.ops) + 1)
        running = np.cumsum(starts - np.bincount(self.steps[:, 1], minlength=len(self.ops) + 1))[:-1]
        self.uses = np.bincount(self.ops.price, running, len(self.priced))
        """Of each Price."""

    def prices(self, costs: Costs) -> list[Price]:
        return [_price(costs, instruction, issued) for _, instruction, issued in self.priced.values()]

    def _add(self, instruction: Instruction, kind: CoreKind) -> None:
        pipe = instruction.pipe
        if isinstance(instruction, WaitFlag):
            self._emit(WAIT, instruction, WAIT, self._channel(instruction.flag))
        elif isinstance(instruction, SetFlag):
            flag = instruction.flag
            ends = None if isinstance(flag, CrossFlag) else (flag.source, flag.target)
            self._emit(SET, instruction, (SET, ends), self._channel(flag, outgoing=True))
        elif isinstance(instruction, Work):
            op = self._emit(WORK, instruction, (pipe, instruction.demand, instruction.repeats))
            op.access = self._accesses.numbers.get(instruction, NONE)
            if instruction.trails:
                op.channel = self._channel(instruction.trails)
            if instruction.leads:
                op.leads = self._channel(instruction.leads)
        elif isinstance(instruction, Barrier) and pipe is Pipe.S:  # each pipe reports, and the scalar unit waits
            self._emit(IDLE, instruction, WAIT)
            flags = [Flag(each, pipe, "barrier") for each in PIPES[kind]]
            for flag in flags:
                report = SetFlag(flag.source, instruction.source, instruction.phase, flag)
                self._emit(SET, report, (SET, flag), self._channel(flag), issued=False)
            for flag in flags:
                self._emit(WAIT, instruction, None, self._channel(flag), issued=False)
        elif isinstance(instruction, Barrier):
            self._emit(DRAIN, instruction, WAIT)
        else:
            self._emit(IDLE, instruction, (IDLE, instruction.cycles if isinstance(instruction, ScalarWork) else None))

    def _emit(
        self, action: int, instruction: Instruction, key: Hashable, channel: int = NONE, issued: bool = True
    ) -> Op:
        """Instructions with one `key` have one Price."""
        if key not in self.priced:
            self.priced[key] = len(self.priced), instruction, issued
        self._ops.append(Op(action, LANES[instruction.pipe], self.priced[key][0], channel))
        self.instructions.append(instruction)
        return self._ops[-1]

    def _channel(self, flag: AnyFlag, outgoing: bool = False) -> int:
        """A cross-core flag has two: this core's sets go out, and its waits take what a relay brings."""
        key = ("out", flag) if outgoing and isinstance(flag, CrossFlag) else flag
        return self.channels.setdefault(key, FIRST_FLAG + len(self.channels))

    def _wire(self, program: Program) -> None:
        cores = {stream: number for number, stream in enumerate(program.streams)}
        self.relays: list[Relay] = []
        ends: list[tuple[int, int]] = []
        for senders, receivers in program.relays:
            first, middle = len(ends), len(ends) + len(senders)
            ends += [(cores[stream], self._channel(flag, outgoing=True)) for stream, flag in senders]
            ends += [(cores[stream], self._channel(flag)) for stream, flag in receivers]
            self.relays.append(Relay(first, middle, len(ends), first))
        self.ends = np.array(ends, np.int64).reshape(-1, 2)
        self.relay_of = np.full((len(cores), FIRST_FLAG + len(self.channels)), NONE, np.int32)
        for number, relay in enumerate(self.relays):
            self.relay_of[tuple(self.ends[relay.first_sender : relay.first_receiver].T)] = number


def _corners(works: list[Work], width: int) -> Array:
    """Each access's row and column, as factors of an origin's elements. Those start with a 0, which stands for 1."""
    corners = np.zeros((len(works), 2, width), np.int64)
    for corner, work in zip(corners, works, strict=True):
        region = work.region
        assert region
        for axis, rows in region.row_axes:
            corner[0, axis] += rows
        corner[1, region.column_axis] = 1
        corner[0, 0], corner[1, 0] = region.row, region.column
    return corners


def _price(costs: Costs, instruction: Instruction, issued: bool) -> Price:
    issue = costs.issue(instruction) if issued else 0
    price = Price(issue, 0 if isinstance(instruction, BlockStart) else issue)
    if isinstance(instruction, Work):
        price.hold, price.latency = costs.of(instruction)
        price.places, price.lag = costs.places(instruction), costs.unit_flag_lag(instruction)
    elif isinstance(instruction, SetFlag) and not isinstance(instruction.flag, CrossFlag):
        price.latency = costs.signal(instruction.flag.source, instruction.flag.target)
    return price
