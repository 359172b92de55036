"""The two kinds of core. Each is a scalar unit that feeds in-order pipes, with flags between them."""

from array import array
from collections.abc import Iterator
from functools import cache
from types import MappingProxyType
from typing import ClassVar

import simpy
from simpy.events import ProcessGenerator

from perfmodel.program.instructions import Barrier, BlockStart, Instruction
from perfmodel.program.program import Stream
from perfmodel.program.storage import Storage
from perfmodel.program.units import PIPES, CoreKind, Pipe
from perfmodel.program.work import Work
from perfmodel.sim.costs import Costs
from perfmodel.sim.model.flags import Flags
from perfmodel.sim.model.pipes import Issued, Pipeline, Unit
from perfmodel.sim.model.port import Port
from perfmodel.sim.records import CoreCounters, CoreTrace


class Processor:
    KIND: ClassVar[CoreKind]

    def __init__(
        self,
        env: simpy.Environment,
        costs: Costs,
        port: Port,
        stream: Stream,
        number: int,
        storage: Storage | None,
        trace_limit: float,
    ) -> None:
        self.env, self.costs, self.port, self.storage = env, costs, port, storage
        self.stream, self.number, self.trace_limit = stream, number, trace_limit
        self.start = self.end = costs.start(stream)
        self.cost = cache(costs.of)
        self.flags = Flags(env, costs)
        self.scalar = Unit(self, Pipe.S)
        self.pipes = {name: Pipeline(self, name) for name in PIPES[self.KIND]}
        self.issuing = 0
        self.traced = env.event()
        """It gives the time of the first instruction that the trace leaves out."""
        self.process = env.process(self._run())

    def _run(self) -> ProcessGenerator:
        """The scalar unit goes through the stream in program order. It executes its own part, and issues the rest."""
        env = self.env
        yield env.timeout(self.start)
        for at, (instruction, origin) in enumerate(self.stream):
            if at >= self.trace_limit and not self.traced.triggered:
                self.traced.succeed(env.now)
            time = self.costs.issue(instruction)
            if not isinstance(instruction, BlockStart):
                self.issuing += time
            yield env.timeout(time)
            prepared, pipe = int(env.now), self.pipes.get(instruction.pipe)
            if pipe and isinstance(instruction, Work):
                yield pipe.places.get(self.costs.places(instruction))  # a full queue stalls the whole core
            issued = Issued(at, instruction, origin, prepared, int(env.now))
            if pipe:
                pipe.accept(issued)
            elif isinstance(instruction, Barrier):
                yield from self._drain(issued)
            else:
                yield from self.scalar.execute(issued)
                if self.scalar.done > env.now:  # it stalls for its own loads and stores
                    yield env.timeout(self.scalar.done - env.now)
        for pipe in self.pipes.values():
            pipe.accept(None)
        yield env.all_of([pipe.process for pipe in self.pipes.values()])
        self.end = int(env.now)

    def _drain(self, barrier: Issued) -> ProcessGenerator:
        """PIPE_ALL: each pipe reports when its earlier work is done."""
        for pipe in self.pipes.values():
            pipe.accept(barrier)
        yield from self.scalar.wait(barrier, [self.flags.drained.get() for _ in self.pipes])

    def stuck(self) -> Iterator[Instruction]:
        return (unit.held.instruction for unit in (self.scalar, *self.pipes.values()) if unit.held)

    def counters(self) -> CoreCounters:
        queued = {name: self.port.flow(self.number, name).queued for name in self.pipes}
        pipes = MappingProxyType({name: pipe.probe.counters(queued[name]) for name, pipe in self.pipes.items()})
        fetched = array("q", self.pipes[Pipe.MTE2].probe.fetched)
        return CoreCounters(self.start, self.end, self.issuing + self.scalar.probe.busy, pipes, fetched)

    def trace(self) -> CoreTrace:
        events = (event for unit in (self.scalar, *self.pipes.values()) for event in unit.probe.events)
        cut = self.traced.value if self.traced.triggered else int(self.env.now) if self.process.is_alive else None
        return CoreTrace(tuple(sorted(events, key=lambda event: event.at)), cut)


class Aic(Processor):
    """A cube core. MTE2 fills L1, MTE1 fills L0A and L0B, the cube sums in L0C, and FixPipe stores that."""

    KIND = CoreKind.AIC


class Aiv(Processor):
    """A vector core. MTE2 fills UB, the vector pipe works within it, and MTE3 stores from it."""

    KIND = CoreKind.AIV
