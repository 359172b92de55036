"""A chip that outlives its launches. What one leaves in GM and in L2, the next finds there."""

from collections.abc import Collection, Mapping
from math import inf
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from perfmodel.base.collector import collector_paused
from perfmodel.chip import Chip
from perfmodel.numerics.dtypes import Array
from perfmodel.program.program import Program, Stream, storages
from perfmodel.program.tensors import Allocation, upload
from perfmodel.sim.costs import Costs
from perfmodel.sim.memory.accesses import Accesses
from perfmodel.sim.memory.l2 import Contents, with_written
from perfmodel.sim.memory.system import MemorySystem
from perfmodel.sim.model import ChipModel
from perfmodel.sim.records import CoreCounters, Simulation, Tracing

FEW_INSTRUCTIONS = 8_000  # the SimPy model runs these in a blink, so they never wait for the accelerator to be compiled
_FIRST_TOKENS = 2**16


class _Tables:
    """What is worked out once for a program, whichever chips it runs on."""

    def __init__(self, program: Program, sector: int) -> None:
        self.accesses = Accesses(program, sector)
        self.lowered: Any = None
        self.tokens = _FIRST_TOKENS

    @classmethod
    def of(cls, program: Program, sector: int) -> "_Tables":
        tables: _Tables = program.derived.get(("tables", sector)) or cls(program, sector)
        program.derived["tables", sector] = tables
        return tables


class Device:
    timed: ClassVar[int] = 0
    """The instructions that this process has timed without data or trace. It only chooses the engine."""

    def __init__(self, chip: Chip) -> None:
        self.costs = Costs(chip)
        self.l2: Contents = {}
        self.gm: dict[Allocation, Array] = {}
        """The bytes of the allocations that stay, after launches with data."""

    def hold(self, program: Program, names: Collection[str]) -> None:
        """Before any launch: L2 has these tensors of the program, as if another kernel had just written them."""
        for name in names:
            self.l2 = with_written(self.l2, program.tensors[name].allocation, self.costs.chip.l2.sector)

    @collector_paused()
    def launch(
        self, program: Program, inputs: Mapping[str, Array] | None = None, tracing: Tracing | None = None
    ) -> Simulation:
        """With `inputs`, for the tensors that are not on the device yet, instructions also compute.

        The SimPy model runs whatever carries data or makes a trace, and small jobs. The accelerator runs the rest.
        """
        costs, model, outputs, system = self.costs, None, {}, self._memory(program)
        if inputs is not None:
            gm = dict(self.gm)
            for tensor in sorted(program.tensors.values(), key=lambda tensor: not tensor.given):
                gm[tensor.allocation] = upload(tensor, inputs, gm)
            model = ChipModel(system, storages(program.streams, gm, program.occupancy), tracing)
            with np.errstate(all="ignore"):  # inf and NaN are results, as on the chip
                cores = model.run()
            outputs = {name: t.read(gm[t.allocation]) for name, t in program.tensors.items() if t.written}
            self.gm = {allocation: held for allocation, held in gm.items() if allocation.shared}
        elif (tracing and _wants_all(tracing, program)) or self._is_small(program):
            model = ChipModel(system, {}, tracing)
            cores = model.run()
        else:
            system, cores = self._accelerate(system)
        traffic = system.traffic()
        duration = max(traffic.drained, *(core.end for core in cores.values())) + costs.completion
        if tracing and not model:  # the start of a long run is simulated again, for its trace
            model = ChipModel(self._memory(program), {}, tracing)
            model.run_start(duration * min(1, tracing.effort / 2 / program.length))
        self.l2 = system.cells.contents()
        trace = MappingProxyType(model.trace() if model else {})
        return Simulation(program, costs, duration, MappingProxyType(cores), traffic, trace, outputs)

    def _memory(self, program: Program) -> MemorySystem:
        return MemorySystem(program, _Tables.of(program, self.costs.chip.l2.sector).accesses, self.costs, self.l2)

    def _is_small(self, program: Program) -> bool:
        Device.timed += program.length
        return Device.timed <= FEW_INSTRUCTIONS

    def _accelerate(self, system: MemorySystem) -> tuple[MemorySystem, dict[Stream, CoreCounters]]:
        from perfmodel.sim.accelerator import Accelerator, Lowered, OutOfTokens

        tables = _Tables.of(system.program, self.costs.chip.l2.sector)
        tables.lowered = tables.lowered or Lowered(system.program, tables.accesses)
        while True:
            try:
                return system, Accelerator(tables.lowered, system, tables.tokens).run()
            except OutOfTokens:
                tables.tokens *= 8
                system = self._memory(system.program)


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
