"""Times one launch without data, to the same ticks as the SimPy model."""

from array import array
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, pairwise
from types import MappingProxyType

import numpy as np

from perfmodel.base.errors import InputError
from perfmodel.program.instructions import Instruction
from perfmodel.program.program import Stream
from perfmodel.program.units import LANES, PIPES, Pipe
from perfmodel.sim.accelerator import compiled
from perfmodel.sim.accelerator.lowering import Lowered, packed
from perfmodel.sim.accelerator.machine import FIRST_FLAG, Core, Lane, Machine, Price, Relay, Token, Tops
from perfmodel.sim.costs import MAX_TICKS
from perfmodel.sim.deadlock import deadlock
from perfmodel.sim.memory.system import MemorySystem
from perfmodel.sim.records import LOADS_COUNTED, CoreCounters, PipeCounters


class OutOfTokens(Exception):
    pass


class Accelerator:
    def __init__(self, lowered: Lowered, system: MemorySystem, tokens: int) -> None:
        """`tokens` is how many instructions and signals may wait at once."""
        self.lowered, self.streams, self.costs = lowered, system.program.streams, system.costs
        costs, streams, prices = self.costs, self.streams, lowered.prices(system.costs)
        relays = [
            replace(own, latency=costs.relay(relay.senders[0][1]))
            for own, relay in zip(lowered.relays, system.program.relays, strict=True)
        ]
        self.starts = starts = [costs.start(stream) for stream in streams]
        slowest = max((relay.latency for relay in relays), default=0)
        each = [price.issue + price.hold + price.latency + price.lag + slowest for price in prices]
        if max(starts) + np.dot(lowered.uses, np.array(each, float)) > MAX_TICKS:
            raise InputError(f"the kernel could take more than {costs.to_us(MAX_TICKS):,.0f} us, which is the limit")

        lowered.tables = lowered.tables or system.tables(packed)
        self.memory = system.open(packed, np.asarray, lowered.tables)
        steps = pairwise(accumulate((len(stream.steps) for stream in streams), initial=0))
        depth, queues = (
            min(costs.chip.scalar.queue_depth, MAX_TICKS),
            (len(streams), FIRST_FLAG + len(lowered.channels)),
        )
        self.machine = Machine(
            packed(Tops, [Tops()]),
            lowered.ops,
            packed(Price, prices),
            lowered.steps,
            lowered.origins,
            lowered.corners,
            packed(Core, [Core(*own, start) for own, start in zip(steps, starts, strict=True)]),
            packed(Lane, [Lane(start, start, depth) for start in starts], len(LANES)),
            packed(Relay, relays),
            lowered.ends,
            lowered.relay_of,
            np.array(lowered.raised, np.int64),
            np.empty(tokens, packed(Token, []).dtype),  # type: ignore[arg-type]
            np.zeros(queues, np.int64),
            np.zeros(queues, np.int64),
            np.empty((len(streams) * len(LANES), 2), np.int64),
            np.empty((len(streams), LOADS_COUNTED), np.int64),
        )

    def run(self) -> dict[Stream, CoreCounters]:
        """Raises KernelFault if any pipe never finishes, and OutOfTokens."""
        self.machine.tops[0].until = 2**62
        compiled.bound(self.machine, self.memory)()
        if self.machine.tops[0].lost:
            raise OutOfTokens
        if self.machine.heads[:, : len(LANES)].any():
            raise deadlock(self._stuck())
        return dict(zip(self.streams, self._counters(), strict=True))

    def _stuck(self) -> Iterator[tuple[Stream, Instruction]]:
        for heads, stream in zip(self.machine.heads, self.streams, strict=True):
            for pipe in (Pipe.S, *PIPES[stream.kind]):
                if head := heads[LANES[pipe]]:
                    yield stream, self.lowered.instructions[self.machine.tokens[head]["op"]]

    def _counters(self) -> Iterator[CoreCounters]:
        cores, lanes = np.asarray(self.machine.cores), np.asarray(self.machine.lanes).reshape(-1, len(LANES))
        queued = np.asarray(self.memory.flows)["queued"].reshape(-1, len(LANES))[1:]
        counts = np.dstack((lanes["busy"], lanes["waiting"], lanes["work"], queued)).tolist()
        ends = np.maximum(cores["time"], np.maximum(lanes["free"], lanes["done"]).max(1)).tolist()
        issuing, loads = (cores["issuing"] + lanes["busy"][:, LANES[Pipe.S]]).tolist(), cores["loads"].tolist()
        for number, stream in enumerate(self.streams):
            pipes = MappingProxyType({pipe: PipeCounters(*counts[number][LANES[pipe]]) for pipe in PIPES[stream.kind]})
            fetched = array("q", self.machine.fetched[number, : loads[number]].tobytes())
            yield CoreCounters(self.starts[number], ends[number], issuing[number], pipes, fetched)
