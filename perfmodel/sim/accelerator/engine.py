"""Each pipe is a coroutine that runs ahead on a clock of its own, which is SystemC's temporal decoupling.

A flag is a queue of the times at which it was set. A pipe stops for two reasons only: a token that does not exist
yet, and shared memory, which it must reach in time order.
"""

from array import array
from collections import deque
from collections.abc import Generator, Iterator
from heapq import heappop, heappush
from types import MappingProxyType
from typing import Any

from perfmodel.program.instructions import Instruction
from perfmodel.program.program import Program, Relay, Stream
from perfmodel.program.units import LANES, PIPES, Pipe
from perfmodel.sim.accelerator.lowering import PLACES, Lowering, Step
from perfmodel.sim.costs import Costs
from perfmodel.sim.deadlock import deadlock
from perfmodel.sim.memory import MemorySystem
from perfmodel.sim.records import LOADS_COUNTED, CoreCounters, PipeCounters

Coroutine = Generator[None, None, None]


class _Core:
    def __init__(self, engine: "Accelerator", stream: Stream, number: int) -> None:
        self.engine, self.stream, self.number = engine, stream, number
        self.start = self.end = engine.costs.start(stream)
        self.scalar_busy = 0
        self.pipes: dict[Pipe, PipeCounters] = {}
        self.fetched = array("q")
        self.blocked: dict[Pipe, tuple[Step, int] | None] = dict.fromkeys((Pipe.S, *PIPES[stream.kind]))
        """The pipes that have not finished, and the step and channel that each last waited for."""

        self.queues: list[deque[Any]] = [deque() for _ in engine.lowering.latencies]
        self.waiters: list[Coroutine | None] = [None] * len(self.queues)
        depth = min(engine.costs.chip.scalar.queue_depth, stream.length * engine.lowering.most_places)
        for pipe in PIPES[stream.kind]:
            self.queues[PLACES + LANES[pipe]].extend([0] * depth)
        for channel, token in engine.lowering.raised.items():
            self.queues[channel].append(token)
        self.coroutines = {Pipe.S: self._issue()} | {pipe: self._execute(pipe) for pipe in PIPES[stream.kind]}

    def post(self, channel: int, token: Any) -> None:
        self.queues[channel].append(token)
        if waiter := self.waiters[channel]:
            self.waiters[channel] = None
            self.engine.ready.append(waiter)

    def take(self, channel: int, me: Coroutine) -> Generator[None, None, Any]:
        while not self.queues[channel]:
            other, self.waiters[channel] = self.waiters[channel], me
            yield
            if other:  # two pipes may wait on one cross-core counter
                self.engine.ready.append(other)
        return self.queues[channel].popleft()

    def _issue(self) -> Coroutine:
        """The scalar unit: it hands out steps in program order, and stalls at a full queue."""
        me, queues, waiters, ready = self.coroutines[Pipe.S], self.queues, self.waiters, self.engine.ready
        lowered, time, free_places = self.engine.lowering.lowered, self.start, queues[PLACES:]
        for template, origin in self.stream.steps:
            for step in lowered[template].steps:
                time += step.issue
                lane = step.lane
                if not lane:
                    time = yield from self._own(step, origin, time)
                    continue
                if step.places:
                    places = free_places[lane]
                    if step.places > 1 or not places:
                        while len(places) < step.places:
                            waiters[PLACES + lane] = me
                            yield
                        for _ in range(step.places - 1):  # they were vacated in order, so the last one decides
                            places.popleft()
                    vacated = places.popleft()
                    if vacated > time:
                        time = vacated
                queues[lane].append((time, step, origin))
                waiter = waiters[lane]
                if waiter is not None:
                    waiters[lane] = None
                    ready.append(waiter)
        self.end = max(self.end, time)
        for pipe in PIPES[self.stream.kind]:
            self.post(LANES[pipe], (time, None, None))
        del self.blocked[Pipe.S]

    def _own(self, step: Step, origin: Any, time: int) -> Generator[None, None, int]:
        """A step of the scalar unit itself. Returns when it can go on."""
        engine, me = self.engine, self.coroutines[Pipe.S]
        for channel in step.waits:
            self.blocked[Pipe.S] = step, channel
            time = max(time, (yield from self.take(channel, me)))
        self.blocked[Pipe.S] = None
        end = time + step.hold + step.latency
        if step.transfer is not None:
            heappush(engine.turns, (time, self.number * PLACES, me))
            yield
            end = engine.memory.admit(step.transfer, origin, time, self.stream.cluster)[1]
        self.scalar_busy += end - time
        for channel, latency in step.sets:
            self.post(channel, end + latency)
        return end

    def _execute(self, pipe: Pipe) -> Coroutine:
        """One pipe. This is the hot loop, so `take` and `post` are written out in it."""
        engine, queues, waiters, blocked = self.engine, self.queues, self.waiters, self.blocked
        turns, ready, admit = engine.turns, engine.ready, engine.memory.admit
        me, lane, cluster = self.coroutines[pipe], LANES[pipe], self.stream.cluster
        place, rank = PLACES + lane, self.number * PLACES + lane  # ties break by core, then pipe
        instructions, places = queues[lane], queues[place]
        uncounted = LOADS_COUNTED if pipe is Pipe.MTE2 else 0
        free = done = self.start
        starved = waiting = queued = 0
        while True:
            if not instructions:
                waiters[lane] = me
                yield
            issued, step, origin = instructions.popleft()
            if step is None:
                break
            start = issued if issued > free else free
            for channel in step.waits:
                tokens = queues[channel]
                while not tokens:
                    blocked[pipe] = step, channel
                    other, waiters[channel] = waiters[channel], me
                    yield
                    if other is not None:
                        ready.append(other)
                token = tokens.popleft()
                if token > start:
                    start = token

            if not step.places:
                free = start
                sent = done if done > start else start
            else:
                if start > done:
                    if issued > done:
                        starved += issued - done
                        waiting += start - issued
                    else:
                        waiting += start - done
                if step.places == 1:
                    places.append(start)
                else:
                    places += [start] * step.places
                waiter = waiters[place]
                if waiter is not None:
                    waiters[place] = None
                    ready.append(waiter)
                if step.plain:
                    free = start + step.hold
                    end = free + step.latency
                else:
                    begin, leader_free = start, 0
                    if step.trails:
                        blocked[pipe] = step, step.trails
                        leader_begin, leader_free = yield from self.take(step.trails, me)
                        begin = max(start, leader_begin)
                    if step.transfer is None:
                        free = begin + step.hold
                        end = free + step.latency
                    else:
                        heappush(turns, (begin, rank, me))
                        yield
                        free, end, fetched, _, _ = admit(step.transfer, origin, begin, cluster)
                        queued += free - begin - step.hold
                        if uncounted:
                            uncounted -= 1
                            self.fetched.append(fetched)
                    if leader_free > free:
                        free, end = leader_free, end + leader_free - free
                    if step.leads:
                        self.post(step.leads, (begin + step.lag, free + step.lag))
                if end > done:
                    done = end
                sent = done

            for channel, latency in step.sets:
                queues[channel].append(sent + latency)
                waiter = waiters[channel]
                if waiter is not None:
                    waiters[channel] = None
                    ready.append(waiter)
        self.pipes[pipe] = PipeCounters(done - self.start - starved - waiting, waiting, self._held(pipe), queued)
        self.end = max(self.end, done, free)
        del blocked[pipe]

    def _held(self, pipe: Pipe) -> int:
        lowered = self.engine.lowering.lowered
        return sum(uses * lowered[template].holds[pipe] for template, uses in self.stream.uses.items())

    def counters(self) -> CoreCounters:
        pipes = MappingProxyType({pipe: self.pipes[pipe] for pipe in PIPES[self.stream.kind]})
        return CoreCounters(self.start, self.end, self._held(Pipe.S) + self.scalar_busy, pipes, tuple(self.fetched))

    def stuck(self) -> Iterator[Instruction]:
        for pipe, last in self.blocked.items():
            if last and self.waiters[LANES[pipe]] is None:
                step, channel = last
                yield step.waited[step.waits.index(channel)] if channel in step.waits else step.instruction


class Accelerator:
    """One launch."""

    def __init__(self, program: Program, costs: Costs, memory: MemorySystem) -> None:
        self.program, self.costs, self.memory = program, costs, memory
        self.ready: list[Coroutine] = []
        self.turns: list[tuple[int, int, Coroutine]] = []
        """A heap of the pipes that wait for shared memory."""
        self.lowering = Lowering(program, costs, memory)
        self.cores = {stream: _Core(self, stream, number) for number, stream in enumerate(program.streams)}

    def run(self) -> dict[Stream, CoreCounters]:
        """Raises KernelFault if any pipe never finishes."""
        ready, turns = self.ready, self.turns
        for core in self.cores.values():
            ready += core.coroutines.values()
        for relay in self.program.relays:
            own: list[Coroutine] = []
            own.append(self._relay(relay, own))
            ready += own
        while True:
            while ready:
                next(ready.pop(), None)
            if not turns:
                break
            next(heappop(turns)[2], None)
        if any(core.blocked for core in self.cores.values()):
            raise deadlock((stream, wait) for stream, core in self.cores.items() for wait in core.stuck())
        return {stream: core.counters() for stream, core in self.cores.items()}

    def _relay(self, relay: Relay, own: list[Coroutine]) -> Coroutine:
        channel, latency = self.lowering.channel, self.costs.relay(relay.senders[0][1])
        senders = [(self.cores[stream], channel(flag, outgoing=True)) for stream, flag in relay.senders]
        receivers = [(self.cores[stream], channel(flag)) for stream, flag in relay.receivers]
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
