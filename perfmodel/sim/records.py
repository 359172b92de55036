"""What a simulation leaves: counters and a trace. They do not say which engine made them. Times are in ticks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from typing import NamedTuple

from perfmodel.numerics.dtypes import Array
from perfmodel.program.instructions import Instruction
from perfmodel.program.program import Program, Stream
from perfmodel.program.spans import Origin
from perfmodel.program.units import Pipe
from perfmodel.sim.costs import Costs

LOADS_COUNTED = 4096  # on each core, so that memory does not grow with the problem


class PipeCounters(NamedTuple):
    """The rest of the core's time is idle."""

    busy: int
    waiting: int
    """With work in its queue, held by a flag."""
    work: int
    """How long it would be held on an idle chip."""
    queued: int
    """What a full L2 or HBM added to that."""


class CoreCounters(NamedTuple):
    start: int
    end: int
    issue: int
    """The scalar unit's own time, without the blocks' set-up."""
    pipes: Mapping[Pipe, PipeCounters]
    fetched: Sequence[int]
    """The bytes that each of its first loads on MTE2 read from HBM."""


class Account(NamedTuple):
    """One tensor's GM traffic in one phase of the kernel, in bytes."""

    l2_read: int
    hbm_read: int
    hbm_write: int
    """Its writes that bypass L2, and the dirty lines of any tensor that its accesses push out."""
    first: int
    last: int


class Traffic(NamedTuple):
    accounts: Mapping[tuple[str, str], Account]
    """By phase and tensor."""
    l2_time: int
    hbm_time: float
    drained: int
    """When HBM had written all that had left L2."""


class Signal(NamedTuple):
    """What let a wait pass, or what work trailed under the unit flag."""

    stream: Stream
    at: int
    instruction: Instruction
    pipe: Pipe
    after: int | None
    """The place of the event that held it back, if anything but its own issue did."""
    sent: int
    arrived: int


class Event(NamedTuple):
    """One instruction as it ran: work, anything on the scalar unit, or a wait or barrier that held its pipe."""

    at: int
    """Its place in the core's stream."""
    instruction: Instruction
    origin: Origin
    prepared: int
    """When the scalar unit was ready to issue it."""
    issued: int
    """When its pipe's queue had room."""
    start: int
    """When its pipe took it."""
    begin: int
    """When its work began, which the unit flag can make later."""
    free: int
    """When the pipe could go on."""
    end: int
    signal: Signal | None = None
    hold: int = 0
    """How long it would hold its pipe on an idle chip."""
    hbm_bytes: int = 0
    """What it read from HBM."""
    crowding: float = 0
    """The share of its time beyond `hold` that is due to other traffic, and not to the distance."""
    for_hbm: bool = False
    """It queued longer for HBM than for L2."""


class CoreTrace(NamedTuple):
    events: tuple[Event, ...]
    """In program order."""
    cut: int | None
    """From this time on, events may be missing. None if it has them all."""


class Tracing(NamedTuple):
    """How much of a trace is wanted."""

    instructions: Callable[[Stream], float] = lambda _: inf
    """From the start of each core's stream."""
    effort: float = inf
    """A run without data is traced whole up to this many instructions. Of a longer one, about half as many are."""


class Forecast(NamedTuple):
    """Of the duration of a launch that is under way."""

    least: int
    steady: int | None
    """An estimate, if it has reached a steady state."""


class Floors(NamedTuple):
    """Of a launch's duration, if no AI core waited for memory or for another."""

    own: int
    evened: int
    """If its cores of each kind could also share their work evenly."""


@dataclass(frozen=True)
class Simulation:
    program: Program
    costs: Costs
    duration: int
    cores: Mapping[Stream, CoreCounters]
    traffic: Traffic
    trace: Mapping[Stream, CoreTrace] = field(default_factory=dict)
    """Empty unless it was asked for."""
    outputs: Mapping[str, Array] = field(default_factory=dict)
    """Empty without data."""
