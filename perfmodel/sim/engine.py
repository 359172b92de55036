"""The cores and pipes of a chip, on SimPy.

Each pipe runs ahead of SimPy's clock on a clock of its own, which is SystemC's temporal decoupling. A flag
is a queue of the times at which it was set. A pipe stops for two reasons only: a token that does not exist
yet, and shared memory, which its SimPy process reaches in time order. The cycles are those of a model with
one timeout for each instruction, which the tests keep as an oracle.
"""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import simpy
from simpy.events import EventPriority

from perfmodel.base.errors import KernelFault
from perfmodel.program.instructions import Flag, Instruction
from perfmodel.program.program import Program, Relay, Stream
from perfmodel.program.spans import Origin
from perfmodel.program.storage import Storage
from perfmodel.program.units import PIPES, Pipe
from perfmodel.sim.costs import ticks
from perfmodel.sim.lowering import LANES, PLACES, Lowering, Op
from perfmodel.sim.memory import SharedMemory

Coroutine = Generator[None, None, None]


class Event(NamedTuple):
    """One operation as it ran, in ticks."""

    op: Op
    origin: Origin
    issued: int
    start: int
    """When its pipe was free and its waits were over."""
    begin: int
    """When its work began, which the unit flag can make later."""
    free: int
    """When the pipe could start the next."""
    end: int
    hbm_bytes: int = 0
    """What it read from HBM."""
    hbm_free: int = 0
    """When HBM had served it, if it needed HBM."""
    stall: int = 0
    """What its misses added to its hold on the pipe, since only so many requests can be outstanding."""


@dataclass
class PipeTimes:
    """They add up to the core's time."""

    busy: int = 0
    waiting: int = 0
    """With an instruction in hand, held by a flag."""
    idle: int = 0
    queued: int = 0
    """Of `busy`, what a full L2 or HBM added to holding the pipe."""


class _Turn(simpy.Event):
    """A pipe's turn at shared memory. The pipe schedules it again for each transfer."""

    def __init__(self, env: simpy.Environment) -> None:
        super().__init__(env)
        self._ok, self._value = True, None


class Core:
    """One AIC or AIV: a scalar unit that feeds in-order pipes."""

    def __init__(self, machine: "Machine", stream: Stream, number: int) -> None:
        lowering, chip = machine.lowering, machine.costs.chip
        self.machine, self.stream, self.number = machine, stream, number
        self.start = machine.costs.from_ns(chip.launch.dispatch + stream.cluster * chip.launch.per_core)
        self.end = self.start
        self.times = {pipe: PipeTimes() for pipe in PIPES[stream.kind]}
        self.storage: Storage | None = None
        self.events: list[Event] | None = None
        """In each pipe's order. Recording stops at `event_limit`."""
        self.event_limit = 0
        self.blocked: dict[Pipe, tuple[Op, int] | None] = dict.fromkeys((Pipe.S, *self.times))
        """The pipes that have not finished, and the operation and channel that each last waited for."""

        self.queues: list[deque[Any]] = [deque() for _ in lowering.latencies]
        self.waiters: list[Coroutine | None] = [None] * len(self.queues)
        for pipe in self.times:
            self.queues[PLACES + LANES[pipe]].extend([0] * min(chip.scalar.queue_depth, machine.longest))
        for channel, token in machine.raised:
            self.queues[channel].append(token)

    def launch(self) -> None:
        env = self.machine.env
        self.coroutines = {Pipe.S: self._issue()}
        for pipe in self.times:
            turn = _Turn(env)
            self.coroutines[pipe] = self._execute(pipe, turn)
            env.process(self._process(self.coroutines[pipe], turn))
        self.machine.ready += self.coroutines.values()

    def post(self, channel: int, token: Any) -> None:
        self.queues[channel].append(token)
        if waiter := self.waiters[channel]:
            self.waiters[channel] = None
            self.machine.ready.append(waiter)

    def take(self, channel: int, me: Coroutine) -> Generator[None, None, Any]:
        while not self.queues[channel]:
            other, self.waiters[channel] = self.waiters[channel], me
            yield
            if other:  # two pipes may wait on one cross-core counter
                self.machine.ready.append(other)
        return self.queues[channel].popleft()

    def _process(self, pipe: Coroutine, turn: _Turn) -> Generator[simpy.Event, None, None]:
        """A pipe's SimPy process. At each of its turns, all that the transfer unblocks runs ahead."""
        ready = self.machine.ready
        while True:
            yield turn
            turn.callbacks = []
            next(pipe, None)
            while ready:
                next(ready.pop(), None)

    def _issue(self) -> Coroutine:
        """The scalar unit: it hands out operations in program order, and stalls at a full queue."""
        me, queues, waiters, ready = self.coroutines[Pipe.S], self.queues, self.waiters, self.machine.ready
        lowered, latencies = self.machine.lowering.lowered, self.machine.lowering.latencies
        time = self.start
        for template, origin in self.stream.steps:
            for op in lowered[template].ops:
                time += op.issue
                lane = op.lane
                if op.work is not None:
                    places = queues[PLACES + lane]
                    if not places:
                        waiters[PLACES + lane] = me
                        yield
                    vacated = places.popleft()
                    if vacated > time:
                        time = vacated
                elif not lane:
                    issued = time
                    for channel in op.waits:
                        self.blocked[Pipe.S] = op, channel
                        time = max(time, (yield from self.take(channel, me)))
                    self.blocked[Pipe.S] = None
                    for channel in op.sets:
                        self.post(channel, time + latencies[channel])
                    self._record(Event(op, origin, issued, time, time, time, time))
                    continue
                queues[lane].append((time, op, origin))
                waiter = waiters[lane]
                if waiter is not None:
                    waiters[lane] = None
                    ready.append(waiter)
        self.end = max(self.end, time)
        for pipe in self.times:
            self.post(LANES[pipe], (time, None, None))
        del self.blocked[Pipe.S]

    def _execute(self, pipe: Pipe, turn: _Turn) -> Coroutine:
        """One pipe. This is the hot loop, so `take` and `post` are written out in it."""
        machine, queues, waiters, blocked = self.machine, self.queues, self.waiters, self.blocked
        env, ready, admit, latencies = (machine.env, machine.ready, machine.memory.admit, machine.lowering.latencies)
        me, lane, storage, recording = (self.coroutines[pipe], LANES[pipe], self.storage, self.events is not None)
        place = PLACES + lane
        instructions, places = queues[lane], queues[place]
        priority = EventPriority(2 + self.number * PLACES + lane)  # ties break by core, then pipe
        free = done = self.start
        gaps = idle = queued = 0
        while True:
            if not instructions:
                waiters[lane] = me
                yield
            issued, op, origin = instructions.popleft()
            if op is None:
                break
            start = issued if issued > free else free
            for channel in op.waits:
                tokens = queues[channel]
                while not tokens:
                    blocked[pipe] = op, channel
                    other, waiters[channel] = waiters[channel], me
                    yield
                    if other is not None:
                        ready.append(other)
                token = tokens.popleft()
                if token > start:
                    start = token
            if start > done:
                gaps += start - done
                if issued > done:
                    idle += issued - done
            if op.work is not None:
                places.append(start)
                waiter = waiters[place]
                if waiter is not None:
                    waiters[place] = None
                    ready.append(waiter)

            if op.plain:
                free = start + op.hold
                end = free + op.latency
            else:
                begin, earliest_end = start, 0
                if op.trails:
                    blocked[pipe] = op, op.trails
                    leader_begin, earliest_end = yield from self.take(op.trails, me)
                    begin = max(start, leader_begin)
                if op.transfer is None:
                    free = begin + op.hold
                    end = free + op.latency
                else:
                    env.schedule(turn, priority, begin - env.now)
                    yield
                    fetched, hbm_free = op.transfer.account.hbm_read, machine.memory.hbm_free
                    free, end = admit(op.transfer, origin, begin, self.stream.cluster)
                    queued += free - begin - op.hold
                if earliest_end > free:
                    free, end = earliest_end, end + earliest_end - free
                if op.leads:  # an Mmad fills L0C after its latency; FixPipe empties it before its own
                    lag = op.latency if pipe is Pipe.M else 0
                    self.post(op.leads, (begin + lag, free + lag))

            if end > done:
                done = end
            if storage is not None and op.work is not None:
                op.work.apply(storage, origin)
            if recording:
                event = Event(op, origin, issued, start, start if op.plain else begin, free, end)
                if op.transfer and machine.memory.hbm_free != hbm_free:
                    fetched = op.transfer.account.hbm_read - fetched
                    stall = machine.memory.stall if fetched else 0
                    event = event._replace(hbm_bytes=fetched, hbm_free=machine.memory.hbm_free, stall=stall)
                recording = self._record(event)
            for channel in op.sets:
                queues[channel].append(done + latencies[channel])
                waiter = waiters[channel]
                if waiter is not None:
                    waiters[channel] = None
                    ready.append(waiter)
        self.times[pipe] = PipeTimes(busy=done - self.start - gaps, waiting=gaps - idle, queued=queued)
        self.end = max(self.end, done)
        del blocked[pipe]

    def _record(self, event: Event) -> bool:
        if self.events is None or len(self.events) >= self.event_limit:
            return False
        self.events.append(event)
        return True

    def stuck(self) -> Iterator[tuple[Pipe, Instruction, object]]:
        """The pipes that wait for a flag, with the instruction and the flag."""
        flags = {channel: flag for flag, channel in self.machine.lowering.channels.items()}
        for pipe, last in self.blocked.items():
            if last and self.waiters[LANES[pipe]] is None:
                op, channel = last
                yield (
                    pipe,
                    op.waited[op.waits.index(channel)] if channel in op.waits else op.instruction,
                    flags[channel],
                )


class Machine:
    """One launch of a program. Set a core's `storage` to run data, and its `events` to keep a timeline."""

    def __init__(self, program: Program, memory: SharedMemory) -> None:
        self.program, self.memory, self.costs = program, memory, memory.costs
        self.env = simpy.Environment()
        self.ready: list[Coroutine] = []
        self.lowering = lowering = Lowering(memory)
        self.longest = max(
            sum(count * len(lowering.lower(template, stream.kind).ops) for template, count in stream.uses.items())
            for stream in program.streams
        )
        unit_flags = {op.trails for lowered in lowering.lowered.values() for op in lowered.ops}
        self.raised = [
            (channel, (0, 0) if channel in unit_flags else 0)
            for flag, channel in lowering.channels.items()
            if isinstance(flag, Flag) and flag.raised
        ]
        """The tokens that each core starts with."""
        for relay in program.relays:  # number their channels before the cores make their queues
            for _, flag in relay.senders + relay.receivers:
                lowering.channel(flag), lowering.channel(flag, outgoing=True)
        self.cores = {stream: Core(self, stream, number) for number, stream in enumerate(program.streams)}

    def run(self) -> int:
        """The task's duration in ticks. Raises KernelFault if any pipe never finishes."""
        for core in self.cores.values():
            core.launch()
        for relay in self.program.relays:
            own: list[Coroutine] = []
            own.append(self._relay(relay, own))
            self.ready += own
        while self.ready:
            next(self.ready.pop(), None)
        self.env.run()
        self._refuse_deadlock()
        for core in self.cores.values():
            for times in core.times.values():
                times.idle = core.end - core.start - times.busy - times.waiting
        last = max(core.end for core in self.cores.values())
        return last + self.costs.from_ns(self.costs.chip.launch.completion)

    def _relay(self, relay: Relay, own: list[Coroutine]) -> Coroutine:
        channel, sync = self.lowering.channel, self.costs.chip.sync
        senders = [(self.cores[stream], channel(flag, outgoing=True)) for stream, flag in relay.senders]
        receivers = [(self.cores[stream], channel(flag)) for stream, flag in relay.receivers]
        latency = ticks(sync.cross_core_latency if relay.senders[0][1].mode else sync.all_cores_latency)
        while True:
            time = 0
            for core, outgoing in senders:
                tokens = core.queues[outgoing]
                if not tokens:
                    core.waiters[outgoing] = own[0]
                    yield
                time = max(time, tokens.popleft())
            for core, incoming in receivers:
                core.post(incoming, time + latency)

    def _refuse_deadlock(self) -> None:
        """SimPy returns normally when every process is blocked, which would look like a fast kernel."""
        waits: dict[str, list[str]] = {}
        for core in self.cores.values():
            for pipe, instruction, flag in core.stuck():
                waits.setdefault(f"{pipe} waits for {flag} at {instruction.source}", []).append(core.stream.name)
        if any(core.blocked for core in self.cores.values()):
            lines = (f"  {', '.join(cores)}: {wait}" for wait, cores in waits.items())
            raise KernelFault("\n".join(("deadlock:", *lines)))
