"""The figures beside the critical path: what a run leaves idle, pads or moves more often than it must."""

from collections import Counter
from math import inf

from pydantic import BaseModel

from perfmodel.chip import Chip
from perfmodel.program.units import CoreKind
from perfmodel.program.work import Work
from perfmodel.sim.records import Simulation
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
    chip = simulation.costs.chip
    on_cubes = any(stream.kind is CoreKind.AIC for stream in simulation.cores)
    first = min(core.start for core in simulation.cores.values())
    ends: dict[int, int] = {}
    for stream, core in simulation.cores.items():
        if any(isinstance(each, Work) for template in stream.uses for each in template.instructions):
            unit = stream.cluster if on_cubes else stream.index
            ends[unit] = max(ends.get(unit, 0), core.end - first)
    cores = chip.cube_cores if on_cubes else chip.vector_cores
    longest = max(ends.values(), default=0)
    counts = list(tile_counts(simulation.program).values())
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
    return sum(uses * (work.demand.padded_macs - work.demand.macs) for work, uses in simulation.program.work())


def tensor_traffic(simulation: Simulation) -> list[TensorTraffic]:
    moved: Counter[tuple[str, bool]] = Counter()
    for work, uses in simulation.program.work():
        if region := work.region:
            moved[region.name, region in work.writes] += uses * work.demand.nbytes
    rows = []
    for name, tensor in simulation.program.tensors.items():
        accounts = [account for (_, owner), account in simulation.traffic.accounts.items() if owner == name]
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
    capacities = dict(simulation.costs.chip.memories)
    return [
        Occupancy(memory=str(memory), used=used, capacity=capacities[memory.name.lower()])
        for memory, used in simulation.program.occupancy.items()
        if memory.name.lower() in capacities
    ]
