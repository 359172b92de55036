"""The chip: AICs and AIVs, the wires between them, and the port to L2 and HBM."""

from collections.abc import Mapping

import simpy

from perfmodel.program.program import Stream
from perfmodel.program.storage import Storage
from perfmodel.program.units import CoreKind
from perfmodel.sim.deadlock import deadlock
from perfmodel.sim.memory.system import MemorySystem
from perfmodel.sim.model.cores import Aic, Aiv
from perfmodel.sim.model.flags import relay
from perfmodel.sim.model.port import Port
from perfmodel.sim.records import CoreCounters, CoreTrace, Tracing


class ChipModel:
    """One launch. With `storages`, each instruction also computes."""

    def __init__(self, system: MemorySystem, storages: Mapping[Stream, Storage], tracing: Tracing | None) -> None:
        self.env, program, costs = simpy.Environment(), system.program, system.costs
        port = Port(self.env, system)
        self.cores = {
            stream: (Aic if stream.kind is CoreKind.AIC else Aiv)(
                self.env,
                costs,
                port,
                stream,
                number,
                storages.get(stream),
                tracing.instructions(stream) if tracing else 0,
            )
            for number, stream in enumerate(program.streams)
        }
        for senders, receivers in program.relays:
            outgoing = [self.cores[stream].flags.outgoing[flag] for stream, flag in senders]
            counters = [self.cores[stream].flags.counters[flag] for stream, flag in receivers]
            self.env.process(relay(self.env, outgoing, counters, costs.relay(senders[0][1])))

    def run(self) -> dict[Stream, CoreCounters]:
        """Raises KernelFault if any pipe never finishes."""
        self.env.run()
        if any(core.process.is_alive for core in self.cores.values()):
            raise deadlock((stream, wait) for stream, core in self.cores.items() for wait in core.stuck())
        return {stream: core.counters() for stream, core in self.cores.items()}

    def run_start(self, duration: float) -> None:
        """Only for the trace: until no core wants more of it, or for this long after the last has started."""
        duration += max(core.start + core.costs.init for core in self.cores.values())
        traced = self.env.all_of([core.traced | core.process for core in self.cores.values()])
        self.env.run(traced | self.env.timeout(duration))

    def trace(self) -> dict[Stream, CoreTrace]:
        return {stream: core.trace() for stream, core in self.cores.items() if core.trace_limit}
