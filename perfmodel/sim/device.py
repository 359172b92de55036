"""A chip that outlives its launches. What one leaves in GM and in L2, the next finds there."""

from collections.abc import Callable, Collection, Mapping
from math import inf
from types import MappingProxyType

import numpy as np

from perfmodel.base.collector import collector_paused
from perfmodel.chip import Chip
from perfmodel.numerics.dtypes import Array
from perfmodel.program.program import Program, storages
from perfmodel.program.spans import Origin
from perfmodel.program.tensors import Allocation, upload
from perfmodel.program.work import Work
from perfmodel.sim.accelerator import Accelerator
from perfmodel.sim.costs import Costs
from perfmodel.sim.memory import MemorySystem, SharedMemory
from perfmodel.sim.model import ChipModel
from perfmodel.sim.records import Simulation, Tracing


class Device:
    def __init__(self, chip: Chip, memory: Callable[[Costs], MemorySystem] = SharedMemory) -> None:
        self.costs, self._new_memory = Costs(chip), memory
        self.memory = memory(self.costs)
        self.gm: dict[Allocation, Array] = {}
        """The bytes of the allocations that stay, after launches with data."""
        self._launched: list[Program] = []
        self._held: list[tuple[Work, Origin]] = []

    def hold(self, program: Program, names: Collection[str]) -> None:
        """Before any launch: L2 has these tensors of the program, as if another kernel had just written them."""
        if not names:
            return
        wanted = {program.tensors[name].allocation for name in names}
        for template, origin in dict(step for stream in program.streams for step in stream.steps).items():
            for work in template.instructions:
                if (
                    isinstance(work, Work)
                    and work.demand.bursts
                    and work.region
                    and work.region.tensor.allocation in wanted
                ):
                    wanted.remove(work.region.tensor.allocation)
                    self.memory.hold(work, origin)
                    self._held.append((work, origin))

    @collector_paused()
    def launch(
        self, program: Program, inputs: Mapping[str, Array] | None = None, tracing: Tracing | None = None
    ) -> Simulation:
        """With `inputs`, for the tensors that are not on the device yet, instructions also compute.

        The SimPy model runs whatever carries data or makes a trace, and the accelerator the rest.
        """
        costs, model, outputs = self.costs, None, {}
        self.memory.restart()
        if inputs is not None:
            gm = dict(self.gm)
            for tensor in sorted(program.tensors.values(), key=lambda tensor: not tensor.given):
                gm[tensor.allocation] = upload(tensor, inputs, gm)
            model = ChipModel(program, costs, self.memory, storages(program.streams, gm, program.occupancy), tracing)
            with np.errstate(all="ignore"):  # inf and NaN are results, as on the chip
                cores = model.run()
            outputs = {name: t.read(gm[t.allocation]) for name, t in program.tensors.items() if t.written}
            self.gm = {allocation: held for allocation, held in gm.items() if allocation.shared}
        elif tracing and _wants_all(tracing, program):
            model = ChipModel(program, costs, self.memory, {}, tracing)
            cores = model.run()
        else:
            cores = Accelerator(program, costs, self.memory).run()
        duration = max(core.end for core in cores.values()) + costs.completion
        if tracing and not model:  # the start of a long run is simulated again, for its trace
            model = ChipModel(program, costs, self._memory_before(), {}, tracing)
            model.run_start(duration * min(1, tracing.effort / 2 / program.length))
        self._launched.append(program)
        trace = MappingProxyType(model.trace() if model else {})
        return Simulation(program, costs, duration, MappingProxyType(cores), self.memory.traffic(), trace, outputs)

    def _memory_before(self) -> MemorySystem:
        twin = Device(self.costs.chip, self._new_memory)
        for held in self._held:
            twin.memory.hold(*held)
        for program in self._launched:
            twin.launch(program)
        twin.memory.restart()
        return twin.memory


def _wants_all(tracing: Tracing, program: Program) -> bool:
    if tracing.effort < inf:
        return program.length <= tracing.effort
    return all(tracing.instructions(stream) >= stream.length for stream in program.streams)


def simulate(
    program: Program,
    chip: Chip,
    *,
    inputs: Mapping[str, Array] | None = None,
    warm: bool = False,
    held: Collection[str] = (),
    tracing: Tracing | None = None,
) -> Simulation:
    """One launch on a new device. `warm` starts from the L2 that the same launch leaves, and `held` is `hold`'s."""
    device = Device(chip)
    device.hold(program, held)
    if warm:
        device.launch(program)
    return device.launch(program, inputs, tracing)
