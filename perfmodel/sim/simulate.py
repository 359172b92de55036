"""Runs a program on a chip."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from perfmodel.base.collector import collector_paused
from perfmodel.chip import Chip
from perfmodel.numerics.dtypes import Array
from perfmodel.program.program import Program, Stream
from perfmodel.sim.costs import Costs
from perfmodel.sim.engine import Machine
from perfmodel.sim.memory import SharedMemory


@dataclass(frozen=True)
class Simulation:
    machine: Machine
    duration: int
    """Of the task, in ticks."""
    outputs: dict[str, Array]
    """Empty without data."""


def simulate(
    program: Program,
    chip: Chip,
    *,
    inputs: Mapping[str, Array] | None = None,
    warm: bool = False,
    events: Callable[[Stream], int] | None = None,
) -> Simulation:
    """With `inputs`, instructions also compute. `warm` starts from the L2 that the same launch leaves.

    `events` says how many operations to keep, with their times, on each core.
    """
    memory = SharedMemory(Costs(chip))
    with collector_paused(), np.errstate(all="ignore"):  # inf and NaN are results, as on the chip
        if warm:
            Machine(program, memory).run()
            memory.restart()
        machine = Machine(program, memory)
        gm, storages = program.allocate(inputs) if inputs is not None else ({}, {})
        for stream, core in machine.cores.items():
            core.storage = storages.get(stream)
            if events and (limit := events(stream)):
                core.events, core.event_limit = [], limit
        duration = machine.run()
    written = (program.tensors[name] for name in gm if program.tensors[name].role == "output")
    return Simulation(machine, duration, {tensor.name: gm[tensor.name].reshape(tensor.shape) for tensor in written})
