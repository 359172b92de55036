"""A pipe takes its instructions in order. Work holds it for a time, and is complete a latency later."""

from collections import deque
from typing import TYPE_CHECKING, NamedTuple

import simpy
from simpy.events import ProcessGenerator

from perfmodel.program.instructions import Barrier, Instruction, SetFlag, WaitFlag
from perfmodel.program.spans import Origin
from perfmodel.program.units import Pipe
from perfmodel.program.work import Work
from perfmodel.sim.model.flags import Token
from perfmodel.sim.model.probes import Probe
from perfmodel.sim.records import Event, Signal

if TYPE_CHECKING:
    from perfmodel.sim.model.cores import Processor


class Issued(NamedTuple):
    """An instruction on its way to a pipe: the first fields of its Event."""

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
        self.held: Issued | None = None
        """What it is waiting at."""
        self.probe = Probe(core.trace_limit)

    def execute(self, item: Issued) -> ProcessGenerator:
        instruction, flags = item.instruction, self.core.flags
        if isinstance(instruction, Work):
            yield from self._work(item, instruction)
        elif isinstance(instruction, WaitFlag):
            yield from self.wait(item, [flags.wait(instruction.flag)])
        elif isinstance(instruction, SetFlag):
            flags.set(instruction.flag, self._signal(item))
        elif isinstance(instruction, Barrier) and instruction.pipe is Pipe.S:  # the scalar unit waits for every pipe
            flags.report_drained(self._signal(item))
        elif isinstance(instruction, Barrier):  # the pipe waits for itself
            signal = self._signal(item)
            yield from self.wait(item, [self.env.timeout(signal.sent - self.env.now, Token(signal))])
        else:  # its whole time was the scalar unit's, in issuing it
            self.probe.keep(Event(*item, item.issued, item.issued, item.issued, item.issued))

    def wait(self, item: Issued, arrivals: list[simpy.Event]) -> ProcessGenerator:
        """Holds all later instructions until the tokens are there."""
        start, self.held = int(self.env.now), item
        for arrival in arrivals:
            token = yield arrival
        self.held, now = None, int(self.env.now)
        self.probe.waited(Event(*item, start, start, now, now, token.signal))

    def _signal(self, item: Issued) -> Signal:
        """It is sent once this unit's earlier work is complete, and does not hold the unit meanwhile."""
        now = int(self.env.now)
        sent, after = max(now, self.done), self.probe.held_back_by(item.issued, now)
        return Signal(self.core.stream, item.at, item.instruction, self.name, after, sent, sent)

    def _work(self, item: Issued, work: Work) -> ProcessGenerator:
        core, env, start, leader = self.core, self.env, int(self.env.now), Token()
        if work.trails:  # under the unit flag it can neither begin nor end before the work that it follows
            self.held = item
            leader = yield core.flags.wait(work.trails)
            self.held = None

        begin, (hold, latency) = max(start, leader.signal.arrived if leader.signal else 0), core.cost(work)
        free, end, misses = begin + hold, begin + hold + latency, []
        if core.port.serves(work):
            free, end, *misses = yield from core.port.transfer(work, item.origin, core.number)
        if leader.leaves > free:
            free, end = leader.leaves, end + leader.leaves - free

        if core.storage:  # before any signal, so that effects follow the order that the flags give
            work.apply(core.storage, item.origin)
        if work.leads:
            lag = core.costs.unit_flag_lag(work)
            core.flags.lead(work.leads, Signal(core.stream, item.at, work, self.name, item.at, begin, begin), lag, free)
        self.probe.worked(Event(*item, start, begin, free, end, leader.signal, hold, *misses), self.done, bool(misses))
        self.done = max(self.done, end)
        yield env.timeout(free - env.now)


class Pipeline(Unit):
    """A pipe is a process behind a queue. Only work takes the queue's places: flags ride with it."""

    def __init__(self, core: "Processor", name: Pipe) -> None:
        super().__init__(core, name)
        self.queue: deque[Issued | None] = deque()  # a Store would cost two more events for every flag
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
                self.places.put(self.core.costs.places(item.instruction))
            yield from self.execute(item)
        yield self.env.timeout(max(0, self.done - self.env.now))
