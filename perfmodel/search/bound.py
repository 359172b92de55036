"""Lower bounds on a task's time, from its recorded program. They leave out only what can add to the time."""

from collections import Counter
from math import prod
from typing import NamedTuple

from perfmodel.chip import Chip
from perfmodel.program.program import Program, Template
from perfmodel.program.units import Pipe
from perfmodel.program.work import Work
from perfmodel.sim.costs import Costs, ticks
from perfmodel.sim.device import Device


class Bounds(NamedTuple):
    """In us."""

    own: float
    kin: float
    """For every program that deals the same work items to the cores in another way."""
    work: float
    """For every program that does the same useful MACs, and moves all of its inputs and outputs."""


def bounds(program: Program, chip: Chip, warm: bool) -> Bounds:
    """`warm` says that L2 may hold some of its tensors at the start."""
    device = Device(chip)
    costs, floors = device.costs, device.floors(program)
    moved = sum(uses * work.demand.nbytes for work, uses in program.distinct_work if work.region)
    l2 = _task_us(costs, moved * costs.per_byte(chip.l2.bandwidth))
    own, kin = (max(costs.to_us(floor), l2) for floor in floors)
    return Bounds(own, kin, _task_us(costs, _work(program, costs, warm)))


def tiles_bound_us(template: Template, rounds: float, chip: Chip) -> float:
    """For every program whose AICs have on average so many of this work item."""
    costs, holds = Costs(chip), Counter[Pipe]()
    for work in template.instructions:
        if isinstance(work, Work):  # its launch is not complete, so its buffers' rivals in L1's banks are not known
            holds[work.pipe] += costs.of_demand(work.demand._replace(bank_contention=0), work.repeats).hold
    return _task_us(costs, rounds * max(holds.values(), default=0))


def _work(program: Program, costs: Costs, warm: bool) -> float:
    chip, demands = costs.chip, [(work.demand, uses) for work, uses in program.distinct_work]
    cycles = sum(uses * own.macs / (chip.cube.rates[own.cube_type] or 1) for own, uses in demands if own.cube_type)
    sizes: Counter[str] = Counter()
    for tensor in program.tensors.values():
        sizes[tensor.role] += 0 if tensor.is_workspace else tensor.dtype.bytes(prod(tensor.shape))
    # What L2 does not hold at the start must be read, and what it cannot hold at the end must be written.
    read = max(0, sizes["input"] - chip.l2.capacity) if warm else sizes["input"]
    written = max(0, sizes["output"] - chip.l2.capacity) * min(1, chip.hbm.write_cost)
    hbm = (read + written) * costs.per_byte(chip.hbm.bandwidth * chip.hbm.efficiency)
    return max(ticks(cycles / chip.cube_cores), hbm, sizes.total() * costs.per_byte(chip.l2.bandwidth))


def _task_us(costs: Costs, time: float) -> float:
    return costs.to_us(costs.from_ns(costs.chip.launch.dispatch) + time + costs.completion)
