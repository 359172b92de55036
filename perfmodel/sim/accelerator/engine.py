"""Times one launch without data, to the same ticks as the SimPy model."""

from array import array
from collections.abc import Iterator
from types import MappingProxyType

import numpy as np

from perfmodel.base.errors import InputError
from perfmodel.numerics.dtypes import Array
from perfmodel.program.instructions import CrossFlag, Instruction
from perfmodel.program.program import Stream
from perfmodel.program.units import LANES, PIPES, Pipe
from perfmodel.sim.accelerator import compiled
from perfmodel.sim.accelerator.lowering import Lowered
from perfmodel.sim.accelerator.machine import FIRST_FLAG, Core, Lane, Machine, Price, Token, Tops
from perfmodel.sim.accelerator.packing import layout, packed
from perfmodel.sim.costs import MAX_TICKS
from perfmodel.sim.deadlock import deadlock
from perfmodel.sim.memory.system import MemorySystem
from perfmodel.sim.records import LOADS_COUNTED, CoreCounters, PipeCounters


class OutOfTokens(Exception):
    pass


class Accelerator:
    def __init__(self, lowered: Lowered, system: MemorySystem, tokens: int, hindered: bool = True) -> None:
        """`tokens` is how many instructions and signals may wait at once. Unless `hindered`, none waits for memory."""
        self.lowered, self.system, self.streams, self.costs = lowered, system, system.program.streams, system.costs
        costs, streams, prices = self.costs, self.streams, lowered.prices(system.costs)
        latencies = [costs.relay(CrossFlag(mode, 0)) for mode in range(lowered.wiring.modes.max(initial=-1) + 1)]
        self.starts = starts = [costs.start(stream) for stream in streams]
        slowest = max(latencies, default=0)
        each = [price.issue + price.hold + price.latency + price.lag + slowest for price in prices]
        if max(starts) + np.dot(lowered.uses, np.array(each, float)) > MAX_TICKS:
            raise InputError(f"the kernel could take more than {costs.to_us(MAX_TICKS):,.0f} us, which is the limit")

        if hindered:
            lowered.tables = lowered.tables or system.tables(packed)
        self.memory = system.open(packed, np.asarray, lowered.tables if hindered else ())
        self.tops, self.prices, relays = packed(Tops, [Tops()]), packed(Price, prices), lowered.wiring.relays.copy()
        relays["latency"] = np.array(latencies, np.int64)[lowered.wiring.modes]
        self.cores = packed(Core, [Core(0, 0, 0)], len(streams))
        self.cores["step"], self.cores["last_step"] = lowered.first_steps[:-1], lowered.first_steps[1:]
        depth = min(costs.chip.scalar.queue_depth, MAX_TICKS)
        self.lanes = packed(Lane, [Lane(0, 0, depth)], len(streams) * len(LANES)).reshape(-1, len(LANES))
        self.cores["time"] = self.lanes["free"].T[:] = self.lanes["done"].T[:] = starts
        queues = len(streams), FIRST_FLAG + len(lowered.channels)
        self.machine = Machine(
            tops=self.tops,
            ops=lowered.ops if hindered else lowered.unhindered,
            prices=self.prices,
            steps=lowered.steps,
            origins=lowered.origins,
            corners=lowered.corners,
            cores=self.cores,
            lanes=self.lanes.reshape(-1),
            relays=relays,
            ends=lowered.wiring.ends,
            relay_of=lowered.relay_of,
            raised=lowered.raised,
            takers=lowered.takers,
            tokens=np.empty(tokens, layout(Token)),  # type: ignore[arg-type]
            heads=np.zeros(queues, np.int64),
            tails=np.zeros(queues, np.int64),
            turns=np.empty((len(streams) * len(LANES), 2), np.int64),
            fetched=np.empty((len(streams), LOADS_COUNTED), np.int64),
        )
        self._run = compiled.bound(self.machine, self.memory)

    def advance(self, until: int = 2 * MAX_TICKS) -> bool:
        """Until shared memory has served that time. Returns whether there is more to come. Raises OutOfTokens."""
        self.tops["until"] = until
        self._run()
        if self.tops["lost"][0]:
            raise OutOfTokens
        return bool(self.tops["turns"][0])

    def ends(self) -> Array:
        """Of what each core has done so far."""
        ends: Array = np.maximum(self.cores["time"], np.maximum(self.lanes["free"], self.lanes["done"]).max(1))
        return ends

    def run(self) -> dict[Stream, CoreCounters]:
        """To the end. Raises KernelFault if any pipe never finishes, and OutOfTokens."""
        self.advance()
        if self.machine.heads[:, : len(LANES)].any():
            raise deadlock(self._stuck())
        return dict(zip(self.streams, self._counters(), strict=True))

    def _stuck(self) -> Iterator[tuple[Stream, Instruction]]:
        for heads, stream in zip(self.machine.heads, self.streams, strict=True):
            for pipe in (Pipe.S, *PIPES[stream.kind]):
                if head := heads[LANES[pipe]]:
                    yield stream, self.lowered.instruction(self.machine.tokens[head]["op"])

    def _counters(self) -> Iterator[CoreCounters]:
        cores, lanes, ends = self.cores, self.lanes, self.ends().tolist()
        queued = np.asarray(self.memory.flows)["queued"].reshape(-1, len(LANES))[1:]
        counts = np.dstack((lanes["busy"], lanes["waiting"], lanes["work"], queued)).tolist()
        issuing, loads = (cores["issuing"] + lanes["busy"][:, LANES[Pipe.S]]).tolist(), cores["loads"].tolist()
        for number, stream in enumerate(self.streams):
            pipes = MappingProxyType({pipe: PipeCounters(*counts[number][LANES[pipe]]) for pipe in PIPES[stream.kind]})
            fetched = array("q", self.machine.fetched[number, : loads[number]].tobytes())
            yield CoreCounters(self.starts[number], ends[number], issuing[number], pipes, fetched)
