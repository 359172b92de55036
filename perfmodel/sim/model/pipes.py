"""A pipe takes its instructions in order. Work holds it for a time, and is complete a latency later."""

from collections import deque
from typing import TYPE_CHECKING, NamedTuple

import simpy
from simpy.events import ProcessGenerator

from perfmodel.program.instructions import Barrier, Instruction, SetFlag, WaitFlag
from perfmodel.program.spans import Origin
from perfmodel.program.units import LANES, Pipe
from perfmodel.program.work import Work
from perfmodel.sim.records import LOADS_COUNTED, Event, Signal

if TYPE_CHECKING:
    from perfmodel.sim.model.cores import Processor


class Issued(NamedTuple):
    """The first fields of an Event."""

    at: int
    instruction: Instruction
    origin: Origin
    prepared: int
    issued: int


class Unit:
    """What executes instructions: a pipe, or the scalar unit."""

    def __init__(self, core: "Processor", name: Pipe) -> None:
        self.core, self.env, self.name = core, core.env, name
        self.done = core.start
        """When all its work so far is complete."""
        self.finisher: int | None = None
        """The place of the work that ends then."""
        self.held: Issued | None = None
        self.last_wait: int | None = None
        self.busy = self.waiting = self.work = self.queued = 0
        self.fetched: list[int] = []

    def execute(self, item: Issued) -> ProcessGenerator:
        instruction, flags = item.instruction, self.core.flags
        if isinstance(instruction, Work):
            yield from self._work(item, instruction)
        elif isinstance(instruction, WaitFlag):
            yield from self.wait(item, [flags.wait(instruction.flag)])
        elif isinstance(instruction, SetFlag):
            flags.set(instruction.flag, self._signal(item))
        elif isinstance(instruction, Barrier) and instruction.pipe is Pipe.S:
            flags.report_drained(self._signal(item))
        elif isinstance(instruction, Barrier):
            signal = self._signal(item)
            yield from self.wait(item, [self.env.timeout(signal.sent - self.env.now, (0, signal))])
        else:
            self._log(Event(*item, item.issued, item.issued, item.issued, item.issued))

    def wait(self, item: Issued, arrivals: list[simpy.Event]) -> ProcessGenerator:
        """Holds all later instructions until the signals are there."""
        start, self.held = int(self.env.now), item
        for arrival in arrivals:
            _, signal = yield arrival
        self.held, now = None, int(self.env.now)
        if self.name is Pipe.S or (signal and signal.arrived == now > item.issued):  # the others make no difference
            self.last_wait = item.at
            self._log(Event(*item, start, start, now, now, signal))

    def _signal(self, item: Issued) -> Signal:
        """It is sent once this unit's earlier work is complete, and does not hold the unit meanwhile."""
        now = int(self.env.now)
        after = self.finisher if self.done >= now else self.last_wait if now > item.issued else None
        sent = max(now, self.done)
        return Signal(self.core.stream, item.at, item.instruction, self.name, after, sent, sent)

    def _work(self, item: Issued, work: Work) -> ProcessGenerator:
        core, env, start = self.core, self.env, int(self.env.now)
        leader, leader_free = None, 0
        if work.trails:  # under the unit flag it can neither begin nor end before the work that it follows
            self.held = item
            leader_free, leader = yield core.flags.wait(work.trails)
            self.held = None
        begin, (hold, latency), misses = int(env.now), core.cost(work), []
        free, end = begin + hold, begin + hold + latency
        if transfer := core.port.transfer(work):
            free, end, *misses = yield core.port.request(
                transfer, item.origin, core.stream, (core.number, LANES[self.name])
            )
            self.queued += free - begin - hold
            if len(self.fetched) < LOADS_COUNTED:
                self.fetched.append(misses[0])
        if leader_free > free:
            free, end = leader_free, end + leader_free - free

        if core.storage:  # before any signal, so that effects follow the order that the flags give
            work.apply(core.storage, item.origin)
        if work.leads:
            lag = core.costs.unit_flag_lag(work)
            signal = Signal(core.stream, item.at, work, self.name, item.at, begin, begin + lag)
            core.flags.lead(work.leads, signal, free + lag)
        self._count(item, start, end, hold)
        self._log(Event(*item, start, begin, free, end, leader, hold, *misses))
        yield env.timeout(free - env.now)

    def _count(self, item: Issued, start: int, end: int, hold: int) -> None:
        self.work += hold
        self.waiting += max(0, start - max(item.issued, self.done))
        if end > self.done:
            self.busy += end - max(start, self.done)
            self.done, self.finisher = end, item.at

    def _log(self, event: Event) -> None:
        if event.at < self.core.trace_limit:
            self.core.events.append(event)


class Pipeline(Unit):
    """A pipe is a process behind a queue. Only work takes one of the queue's places: flags ride with it."""

    def __init__(self, core: "Processor", name: Pipe) -> None:
        super().__init__(core, name)
        self.queue: deque[Issued | None] = deque()
        self.places = simpy.Container(self.env, init=core.costs.chip.scalar.queue_depth)
        self.asleep: simpy.Event | None = None
        self.process = self.env.process(self._run())

    def accept(self, item: Issued | None) -> None:
        """None ends the stream."""
        self.queue.append(item)
        if self.asleep:
            self.asleep.succeed()
            self.asleep = None

    def _run(self) -> ProcessGenerator:
        while True:
            if not self.queue:
                self.asleep = self.env.event()
                yield self.asleep
            if (item := self.queue.popleft()) is None:
                break
            if isinstance(item.instruction, Work):
                self.places.put(1)
            yield from self.execute(item)
        yield self.env.timeout(max(0, self.done - self.env.now))
