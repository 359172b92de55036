"""The figures beside the critical path: what a run leaves idle, pads or moves more often than it must."""

from collections import Counter
from math import inf

from pydantic import BaseModel

from perfmodel.chip import Chip
from perfmodel.program.instructions import Copy, Mmad
from perfmodel.program.units import CoreKind
from perfmodel.sim.costs import padded_macs
from perfmodel.sim.simulate import Simulation
from perfmodel.study.output_tiles import tile_counts
from perfmodel.study.results import Run


class Balance(BaseModel):
    cores: int
    """On the chip: its AICs, or its AIVs for a vector kernel."""
    working: int
    """Those that run any copy, Mmad or vector function."""
    idle_share: float
    """Of all the cores' time, from the first start to the last end."""
    tiles: int
    rounds: int
    last_round: int
    """The cores that have a tile in it."""


class TensorTraffic(BaseModel):
    """In bytes. The least that can move is `size`, once."""

    tensor: str
    role: str
    size: int
    read: int
    written: int
    hbm_read: int
    hbm_write: int
    """Its writes that bypass L2, and the dirty lines that its accesses push out."""


class Occupancy(BaseModel):
    memory: str
    used: int
    capacity: int


def roofs(run: Run, chip: Chip) -> dict[str, float]:
    """The least time, in us, in which the whole chip's cubes, L2 and HBM could each do their part of the run."""
    cycles = sum(macs / (chip.cube.rates[name] or inf) for phase in run.phases for name, macs in phase.macs.items())
    seconds = {
        "cube": cycles / chip.cube_cores / chip.clock,
        "L2": sum(phase.gm_bytes for phase in run.phases) / chip.l2.bandwidth,
        "HBM": (run.traffic["hbm_read"] + run.traffic["hbm_write"]) / chip.hbm.bandwidth,
    }
    return {name: 1e6 * time for name, time in seconds.items() if time}


def balance(simulation: Simulation) -> Balance:
    machine = simulation.machine
    chip, lowered = machine.costs.chip, machine.lowering.lowered
    on_cubes = any(stream.kind is CoreKind.AIC for stream in machine.cores)
    first = min(core.start for core in machine.cores.values())
    ends: dict[int, int] = {}
    for stream, core in machine.cores.items():
        if any(op.work for template in stream.uses for op in lowered[template].ops):
            unit = stream.cluster if on_cubes else stream.index
            ends[unit] = max(ends.get(unit, 0), core.end - first)
    cores = chip.cube_cores if on_cubes else chip.vector_cores
    longest = max(ends.values(), default=0)
    counts = list(tile_counts(machine.program).values())
    rounds = max(counts, default=0)
    return Balance(
        cores=cores,
        working=len(ends),
        idle_share=1 - sum(ends.values()) / (cores * longest) if longest else 0,
        tiles=sum(counts),
        rounds=rounds,
        last_round=counts.count(rounds),
    )


def padding(simulation: Simulation) -> int:
    """The MACs that the cube spends on filling fractals."""
    uses = simulation.machine.program.uses
    return sum(
        count * (padded_macs(work) - work.macs)
        for template, count in uses.items()
        for work in template.instructions
        if isinstance(work, Mmad)
    )


def tensor_traffic(simulation: Simulation) -> list[TensorTraffic]:
    machine = simulation.machine
    moved: Counter[tuple[str, bool]] = Counter()
    for template, uses in machine.program.uses.items():
        for work in template.instructions:
            if isinstance(work, Copy) and (region := work.region):
                moved[region.name, region is work.dst] += uses * work.nbytes
    rows = []
    for name, tensor in machine.program.tensors.items():
        accounts = [account for (_, owner), account in machine.memory.accounts.items() if owner == name]
        rows.append(
            TensorTraffic(
                tensor=name,
                role=tensor.role,
                size=tensor.nbytes,
                read=moved[name, False],
                written=moved[name, True],
                hbm_read=sum(account.hbm_read for account in accounts),
                hbm_write=sum(account.hbm_write for account in accounts),
            )
        )
    return rows


def occupancy(simulation: Simulation) -> list[Occupancy]:
    machine = simulation.machine
    capacities = dict(machine.costs.chip.memories)
    return [
        Occupancy(memory=str(memory), used=used, capacity=capacities[memory.name.lower()])
        for memory, used in machine.program.occupancy.items()
        if memory.name.lower() in capacities
    ]
