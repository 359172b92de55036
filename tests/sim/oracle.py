"""A textbook SimPy model of the chip, as the engine's oracle.

Each pipe is a process on SimPy's own clock, each instruction a timeout and each flag a Container. Nothing is
folded and nothing runs ahead. It shares the costs and the memory system with the engine, and nothing else.
"""

from collections import Counter
from functools import cache

import simpy

from perfmodel.program.instructions import (
    Barrier,
    BlockStart,
    Copy,
    CrossFlag,
    Flag,
    ScalarWork,
    SetFlag,
    WaitFlag,
    Work,
)
from perfmodel.program.units import PIPES, CoreKind, Pipe
from perfmodel.sim.costs import Costs, ticks
from perfmodel.sim.memory import SharedMemory, Transfer


class Oracle:
    def __init__(self, program, chip):
        self.env, self.chip, self.costs = simpy.Environment(), chip, Costs(chip)
        self.memory = SharedMemory(self.costs)
        self.transfer = cache(lambda copy: Transfer(copy, self.memory))
        self.cores = [Core(self, stream, number) for number, stream in enumerate(program.streams)]

    def run(self):
        """The task's duration in ticks."""
        self.env.run(self.env.all_of([core.process for core in self.cores]))
        return self.env.now + self.costs.from_ns(self.chip.launch.completion)

    def cross_set(self, sender, flag):
        """Raises the receivers' counters once all the senders of the flag's mode have set it."""
        peers = [core for core in self.cores if flag.mode == 0 or core.stream.cluster == sender.stream.cluster]
        senders = [core for core in peers if core.stream.kind is sender.stream.kind]
        receivers = senders if flag.mode in (0, 1) else [core for core in peers if core not in senders]
        arrives_as = flag
        if flag.mode == 4 and sender.stream.kind is CoreKind.AIC:
            receivers, arrives_as = [receivers[flag.id // 16]], CrossFlag(4, flag.id % 16)
        elif flag.mode == 4:
            senders, arrives_as = [sender], CrossFlag(4, flag.id + 16 * sender.stream.vector_core)
        sender.sent[flag] += 1
        if all(core.sent[flag] for core in senders):
            for core in senders:
                core.sent[flag] -= 1
            sync = self.chip.sync
            yield self.env.timeout(ticks(sync.cross_core_latency if flag.mode else sync.all_cores_latency))
            for core in receivers:
                core.flag(arrives_as).put(1)


class Core:
    def __init__(self, oracle, stream, number):
        self.oracle, self.env, self.chip = oracle, oracle.env, oracle.chip
        self.stream, self.number = stream, number
        self.queues = {pipe: simpy.Store(self.env) for pipe in PIPES[stream.kind]}
        self.places = {pipe: simpy.Container(self.env, init=self.chip.scalar.queue_depth) for pipe in self.queues}
        self.done = dict.fromkeys(Pipe, 0)
        self.flag, self.unit_flag = cache(self._new_flag), cache(self._new_unit_flag)
        self.sent = Counter()
        self.process = self.env.process(self.scalar())

    def _new_flag(self, flag):
        return simpy.Container(self.env, init=int(isinstance(flag, Flag) and flag.raised))

    def _new_unit_flag(self, flag):
        """It holds when the leader reaches the first and the last block of L0C."""
        store = simpy.Store(self.env)
        if flag.raised:
            store.put((0, 0))
        return store

    def until(self, time):
        return self.env.timeout(max(0, time - self.env.now))

    def scalar(self):
        costs, launch, scalar = self.oracle.costs, self.chip.launch, self.chip.scalar
        yield self.env.timeout(costs.from_ns(launch.dispatch + self.stream.cluster * launch.per_core))
        pipes = [self.env.process(self.pipe(pipe)) for pipe in self.queues]
        for instruction, origin in self.stream:
            if isinstance(instruction, BlockStart):
                yield self.env.timeout(costs.from_ns(launch.init))
            elif isinstance(instruction, ScalarWork):
                yield self.env.timeout(ticks(instruction.cycles))
            elif isinstance(instruction, Work):
                yield self.env.timeout(ticks(scalar.instruction) * instruction.repeats)
                yield self.places[instruction.pipe].get(1)
                self.queues[instruction.pipe].put((instruction, origin))
            else:
                yield self.env.timeout(ticks(scalar.flag))
                if instruction.pipe is not Pipe.S:
                    self.queues[instruction.pipe].put((instruction, origin))
                elif isinstance(instruction, Barrier):
                    yield from self.drain(instruction)
                else:
                    yield from self.synchronise(instruction)
        for queue in self.queues.values():
            queue.put(None)
        yield self.env.all_of(pipes)
        self.end = self.env.now

    def drain(self, barrier):
        flags = [Flag(pipe, Pipe.S, "drained") for pipe in self.queues]
        for flag in flags:
            self.queues[flag.source].put((SetFlag(flag.source, barrier.source, barrier.phase, flag), None))
        yield self.env.all_of([self.flag(flag).get(1) for flag in flags])

    def pipe(self, pipe):
        while item := (yield self.queues[pipe].get()):
            yield from self.work(*item) if isinstance(item[0], Work) else self.synchronise(item[0])
        yield self.until(self.done[pipe])

    def synchronise(self, instruction):
        if isinstance(instruction, WaitFlag):
            yield self.flag(instruction.flag).get(1)
        elif isinstance(instruction, SetFlag):
            self.env.process(self.signal(instruction.flag, self.done[instruction.pipe]))
        else:
            yield self.until(self.done[instruction.pipe])

    def signal(self, flag, done):
        yield self.until(done)
        if isinstance(flag, CrossFlag):
            yield from self.oracle.cross_set(self, flag)
        else:
            yield self.env.timeout(ticks(self.chip.sync.flag_latency) * (flag.source is not flag.target))
            self.flag(flag).put(1)

    def work(self, work, origin):
        self.places[work.pipe].put(1)
        first, last = (yield self.unit_flag(work.trails).get()) if work.trails else (0, 0)
        yield self.until(first)
        begin = self.env.now
        if isinstance(work, Copy) and work.region:
            yield self.turn(work.pipe)
            free, end = self.oracle.memory.admit(self.oracle.transfer(work), origin, begin, self.stream.cluster)
            latency = end - free
        else:
            hold, latency = self.oracle.costs.of(work)
            free = begin + hold
        free = max(free, last)
        if work.leads:
            lag = latency if work.pipe is Pipe.M else 0
            self.unit_flag(work.leads).put((begin + lag, free + lag))
        self.done[work.pipe] = max(self.done[work.pipe], free + latency)
        yield self.until(free)

    def turn(self, pipe):
        """After all else that happens at this tick, and among transfers by core and then by pipe."""
        turn = simpy.Event(self.env)
        turn._ok, turn._value = True, None
        self.env.schedule(turn, priority=2 + self.number * len(Pipe) + list(Pipe).index(pipe))
        return turn
