"""A chip that outlives its launches. What one leaves in GM and in L2, the next finds there."""

import weakref
from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from math import inf
from types import MappingProxyType
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeVar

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
from perfmodel.sim.records import CoreCounters, Floors, Forecast, Simulation, Tracing

if TYPE_CHECKING:
    from perfmodel.sim.accelerator import Lowered

FEW_INSTRUCTIONS = 8_000  # the SimPy model runs these in a blink, so they never wait for the accelerator to be compiled
_FIRST_TOKENS = 2**16


Result = TypeVar("Result")


class _Tables:
    """What is worked out once for a program, whichever chips it runs on."""

    def __init__(self, program: Program, sector: int) -> None:
        self.program: Program = weakref.proxy(program)  # which holds this, and should be freed at once
        self.sector, self.tokens = sector, _FIRST_TOKENS

    @classmethod
    def of(cls, program: Program, chip: Chip) -> "_Tables":
        key = "tables", chip.l2.sector
        tables: _Tables = program.derived.get(key) or program.derived.setdefault(key, cls(program, chip.l2.sector))
        return tables

    @cached_property
    def accesses(self) -> Accesses:
        return Accesses(self.program, self.sector)

    @cached_property
    def lowered(self) -> "Lowered":
        from perfmodel.sim.accelerator import Lowered

        return Lowered(self.program)

    @cached_property
    def connected(self) -> "Lowered":
        self.lowered.connect(self.accesses)
        return self.lowered

    def with_tokens(self, attempt: Callable[[int], Result]) -> Result:
        """Starts again with more, if the accelerator runs out of them."""
        from perfmodel.sim.accelerator import OutOfTokens

        while True:
            try:
                return attempt(self.tokens)
            except OutOfTokens:
                self.tokens *= 8


class Watcher(NamedTuple):
    horizon: int
    """The time up to which it looks at a launch, at even intervals."""
    see: Callable[[Forecast], None]
    """It may end the launch, by raising."""


class Device:
    timed: ClassVar[int] = 0
    """The instructions that this process has timed without data or trace. It only chooses the engine."""

    def __init__(self, chip: Chip) -> None:
        self.costs = Costs(chip)
        self.l2: Contents = {}
        self.gm: dict[Allocation, Array] = {}
        """The bytes of the allocations that stay, after launches with data."""
        self.watcher: Watcher | None = None
        """Of launches without data."""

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
        costs, model, outputs = self.costs, None, {}
        if inputs is None and not (tracing and _wants_all(tracing, program)):
            Device.timed += program.length
        if inputs is not None:
            system, gm = self._memory(program), dict(self.gm)
            for tensor in sorted(program.tensors.values(), key=lambda tensor: not tensor.given):
                gm[tensor.allocation] = upload(tensor, inputs, gm)
            model = ChipModel(system, storages(program.streams, gm, program.occupancy), tracing)
            with np.errstate(all="ignore"):  # inf and NaN are results, as on the chip
                cores = model.run()
            outputs = {name: t.read(gm[t.allocation]) for name, t in program.tensors.items() if t.written}
            self.gm = {allocation: held for allocation, held in gm.items() if allocation.shared}
        elif (tracing and _wants_all(tracing, program)) or (Device.timed <= FEW_INSTRUCTIONS and not self.watcher):
            system = self._memory(program)
            model = ChipModel(system, {}, tracing)
            cores = model.run()
        else:
            system, cores = self._accelerate(program)
        traffic = system.traffic()
        duration = max(traffic.drained, *(core.end for core in cores.values())) + costs.completion
        if tracing and not model:  # the start of a long run is simulated again, for its trace
            model = ChipModel(self._memory(program), {}, tracing)
            model.run_start(duration * min(1, tracing.effort / 2 / program.length))
        self.l2 = system.cells.contents()
        trace = MappingProxyType(model.trace() if model else {})
        return Simulation(program, costs, duration, MappingProxyType(cores), traffic, trace, outputs)

    def floors(self, program: Program) -> Floors:
        """It leaves L2 as it is."""
        from perfmodel.sim.accelerator import Accelerator, floors

        tables, idle = _Tables.of(program, self.costs.chip), program.start(0)
        system = MemorySystem(idle, Accesses(idle, tables.sector), self.costs, {})
        return tables.with_tokens(lambda tokens: floors(Accelerator(tables.lowered, system, tokens, hindered=False)))

    def _memory(self, program: Program) -> MemorySystem:
        return MemorySystem(program, _Tables.of(program, self.costs.chip).accesses, self.costs, self.l2)

    def _accelerate(self, program: Program) -> tuple[MemorySystem, dict[Stream, CoreCounters]]:
        from perfmodel.sim.accelerator import Accelerator, forecasts

        tables = _Tables.of(program, self.costs.chip)

        def run(tokens: int) -> tuple[MemorySystem, dict[Stream, CoreCounters]]:
            accelerator = Accelerator(tables.connected, self._memory(program), tokens)
            for forecast in forecasts(accelerator, self.watcher.horizon) if self.watcher else ():
                assert self.watcher
                self.watcher.see(forecast)
            return accelerator.system, accelerator.run()

        return tables.with_tokens(run)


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
