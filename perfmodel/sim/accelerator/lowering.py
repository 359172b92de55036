"""A program as flat tables. They hold no time, so one lowering serves every chip that the program is timed on.

Each template is lowered by itself, once for all the programs that replay it.
"""

from bisect import bisect
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import accumulate, chain, pairwise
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
from perfmodel.program.program import Program, Template
from perfmodel.program.units import LANES, PIPES, CoreKind, Pipe
from perfmodel.program.work import Demand, Work
from perfmodel.sim.accelerator.machine import DRAIN, FIRST_FLAG, IDLE, ISSUER, NONE, PLACES, SET, WAIT, WORK, Op, Price
from perfmodel.sim.accelerator.packing import layout
from perfmodel.sim.accelerator.wiring import channel_key, wiring
from perfmodel.sim.costs import Costs
from perfmodel.sim.memory.accesses import Accesses

_Priced = tuple[Instruction, Demand | None, bool]
"""An instruction that has a Price, its demand, and whether the scalar unit pays to issue it."""


class _Part:
    """One template's Ops. Their prices and channels are places in its own two tables."""

    def __init__(self, template: Template, kind: CoreKind) -> None:
        self.instructions: list[Instruction] = []
        """The one behind each Op."""
        self.priced: dict[Hashable, tuple[int, _Priced]] = {}
        self.channels: dict[Hashable, int] = {}
        self.copies: dict[int, Work] = {}
        """By their places: those that reach GM."""
        self._kind, self._rows = kind, list[tuple[int, ...]]()
        demands, known = template.demands, dict[object, tuple[int, ...]]()
        for instruction in template.instructions:
            if isinstance(instruction, Work):
                self._add_work(instruction, demands[instruction])
            elif isinstance(instruction, WaitFlag | SetFlag):  # most are, and of few kinds
                if (key := (type(instruction), instruction.pipe, instruction.flag)) not in known:
                    known[key] = self._signal(instruction)
                self._rows.append(known[key])
                self.instructions.append(instruction)
            else:
                self._add_other(instruction)
        self.ops = np.array(self._rows, layout(Op))
        del self._rows

    @classmethod
    def of(cls, template: Template, kind: CoreKind) -> "_Part":
        part: _Part = template.derived.get("ops") or template.derived.setdefault("ops", cls(template, kind))
        return part

    def _signal(self, instruction: WaitFlag | SetFlag) -> tuple[int, ...]:
        flag = instruction.flag
        if isinstance(instruction, WaitFlag):
            return self._op(WAIT, instruction, WAIT, self._channel(flag))
        ends = None if isinstance(flag, CrossFlag) else (flag.source, flag.target)
        return self._op(SET, instruction, (SET, ends), self._channel(flag, outgoing=True))

    def _add_work(self, work: Work, demand: Demand) -> None:
        if demand.bursts and work.region:
            self.copies[len(self._rows)] = work
        price = self.priced.setdefault((work.pipe, demand, work.repeats), (len(self.priced), (work, demand, True)))[0]
        self._rows.append((WORK, LANES[work.pipe], price, self._channel(work.trails), NONE, self._channel(work.leads)))
        self.instructions.append(work)

    def _add_other(self, instruction: Instruction) -> None:
        if isinstance(instruction, Barrier) and instruction.pipe is Pipe.S:  # each pipe reports, and this one waits
            self._emit(IDLE, instruction, WAIT)
            flags = [Flag(each, Pipe.S, "barrier") for each in PIPES[self._kind]]
            for flag in flags:
                report = SetFlag(flag.source, instruction.source, instruction.phase, flag)
                self._emit(SET, report, (SET, flag), self._channel(flag), issued=False)
            for flag in flags:
                self._emit(WAIT, instruction, None, self._channel(flag), issued=False)
        elif isinstance(instruction, Barrier):
            self._emit(DRAIN, instruction, WAIT)
        else:
            self._emit(IDLE, instruction, (IDLE, instruction.cycles if isinstance(instruction, ScalarWork) else None))

    def _emit(self, action: int, own: Instruction, key: Hashable, channel: int = NONE, issued: bool = True) -> None:
        self._rows.append(self._op(action, own, key, channel, issued))
        self.instructions.append(own)

    def _op(self, action: int, own: Instruction, key: Hashable, channel: int, issued: bool = True) -> tuple[int, ...]:
        """Instructions with one `key` have one Price."""
        price = self.priced.setdefault(key, (len(self.priced), (own, None, issued)))[0]
        return action, LANES[own.pipe], price, channel, NONE, NONE

    def _channel(self, flag: AnyFlag | None, outgoing: bool = False) -> int:
        return self.channels.setdefault(channel_key(flag, outgoing), len(self.channels)) if flag else NONE


class Lowered:
    def __init__(self, program: Program) -> None:
        self.wiring = wiring(program)
        self.channels = dict(self.wiring.channels)
        self._priced: dict[Hashable, tuple[int, _Priced]] = {}
        self.tables: Sequence[Any] = ()
        """The memory system's, once they are packed."""

        self._kinds = program.kinds
        self._parts = [_Part.of(template, kind) for template, kind in self._kinds.items()]
        self._ends = list(accumulate((len(part.ops) for part in self._parts), initial=0))
        self.ops: Any = np.empty(self._ends[-1], layout(Op))
        """None reaches GM until `connect`."""
        for part, (first, last) in zip(self._parts, pairwise(self._ends), strict=True):
            self._link(part, self.ops[first:last])

        numbers = {template: number for number, template in enumerate(self._kinds)}
        self._steps = [step for stream in program.streams for step in stream.steps]
        self.templates = np.array([numbers[template] for template, _ in self._steps], np.int64)
        """Each step's, as a number."""
        self.steps = np.column_stack((self._ends[:-1], self._ends[1:])).astype(np.int64)[self.templates]
        self.first_steps = np.cumsum([0, *(len(stream.steps) for stream in program.streams)])
        self.origins, self.corners = np.zeros((0, 1), np.int64), np.zeros((0, 2, 1), np.int64)
        self.relay_of = np.full((len(program.streams), FIRST_FLAG + len(self.channels)), NONE, np.int32)
        self.relay_of[tuple(self.wiring.senders[:2])] = self.wiring.senders[2]
        self.raised = np.array([at for flag, at in self.channels.items() if getattr(flag, "raised", 0)], np.int64)

        self.takers = np.zeros(FIRST_FLAG + len(self.channels), np.int64)
        self.takers[:PLACES], self.takers[PLACES:FIRST_FLAG] = 1 << np.arange(len(LANES)), ISSUER
        taking = self.ops[(self.ops["action"] != SET) & (self.ops["channel"] != NONE)]
        np.bitwise_or.at(self.takers, taking["channel"], 1 << taking["lane"])

        running = np.bincount(self.templates, minlength=len(self._parts)).repeat(np.diff(self._ends))
        self.uses = np.bincount(self.ops["price"], running, len(self._priced))
        """Of each Price."""

    def connect(self, accesses: Accesses) -> None:
        """Gives the copies their places in GM, which a lower bound does without."""
        width = max((len(origin) for _, origin in self._steps), default=1)
        padded = chain.from_iterable([origin + (0,) * (width - len(origin)) for _, origin in self._steps])
        self.origins = np.fromiter(padded, np.int64, len(self._steps) * width).reshape(-1, width)
        self.corners = _corners(accesses.works, width)
        for part, first in zip(self._parts, self._ends, strict=False):
            self.ops["access"][first:][list(part.copies)] = [accesses.numbers[work] for work in part.copies.values()]

    def prices(self, costs: Costs) -> list[Price]:
        return [_price(costs, *priced) for _, priced in self._priced.values()]

    def instruction(self, op: int) -> Instruction:
        part = bisect(self._ends, op) - 1
        return self._parts[part].instructions[op - self._ends[part]]

    def holds(self, prices: Any) -> Array:
        """For each template and lane: how long its work holds the pipe on an idle chip."""
        places = np.arange(len(self._parts)).repeat(np.diff(self._ends)) * len(LANES) + self.ops["lane"]
        sums = np.bincount(places, prices["hold"][self.ops["price"]], len(self._parts) * len(LANES))
        return sums.reshape(-1, len(LANES))

    @cached_property
    def unhindered(self) -> Any:
        """The Ops of a lower bound: none waits for memory, or for another AI core.

        Nor for a flag that several pipes set or wait for, since sooner copies could change who gets which signal.
        """
        ops, flags = self.ops.copy(), [_whole_flag(key) for key in self.channels]
        ops["access"] = NONE
        is_cube = np.array([kind is CoreKind.AIC for kind in self._kinds.values()]).repeat(np.diff(self._ends))
        signals = np.flatnonzero((ops["action"] == SET) | (ops["action"] == WAIT))
        columns = (is_cube, ops["action"], ops["channel"], ops["lane"])
        users = set(zip(*(column[signals].tolist() for column in columns), strict=True))
        counts = Counter(user[:3] for user in users)
        shared = {flags[channel - FIRST_FLAG] for (*_, channel), lanes in counts.items() if lanes > 1}
        ignored = [flag in shared or (isinstance(flag, CrossFlag) and not flag.mode) for flag in flags]
        ops["action"][signals[np.array(ignored, bool)[ops["channel"][signals] - FIRST_FLAG]]] = IDLE
        return ops

    def _link(self, part: _Part, ops: Any) -> None:
        priced = self._priced
        prices = [priced.setdefault(key, (len(priced), own))[0] for key, (_, own) in part.priced.items()]
        channels = np.array([*map(self._channel, part.channels), NONE])  # so that NONE finds itself
        ops[:] = part.ops
        ops["price"] = np.array(prices, np.int64)[ops["price"]]
        ops["channel"], ops["leads"] = channels[ops["channel"]], channels[ops["leads"]]

    def _channel(self, key: Hashable) -> int:
        return self.channels.setdefault(key, FIRST_FLAG + len(self.channels))


def _whole_flag(key: Any) -> Hashable:
    """The same for all the channels that one flag passes through."""
    flag = key[1] if key[0] == "out" else key
    return flag.of_first_aiv if isinstance(flag, CrossFlag) else flag


def _corners(works: list[Work], width: int) -> Array:
    """Each access's row and column, as factors of an origin's elements. Those start with a 0, which stands for 1."""
    corners: list[int] = []
    for work in works:
        region, row, column = work.region, [0] * width, [0] * width
        assert region
        for axis, rows in region.row_axes:
            row[axis] += rows
        column[region.column_axis] = 1
        row[0], column[0] = region.row, region.column
        corners += row + column
    return np.array(corners, np.int64).reshape(-1, 2, width)


def _price(costs: Costs, instruction: Instruction, demand: Demand | None, issued: bool) -> Price:
    issue = costs.issue(instruction) if issued else 0
    price = Price(issue, 0 if isinstance(instruction, BlockStart) else issue)
    if isinstance(instruction, Work):
        price.hold, price.latency = costs.of_demand(demand, instruction.repeats)
        price.places, price.lag = costs.places(instruction), costs.unit_flag_lag(instruction)
    elif isinstance(instruction, SetFlag) and not isinstance(instruction.flag, CrossFlag):
        price.latency = costs.signal(instruction.flag.source, instruction.flag.target)
    return price
