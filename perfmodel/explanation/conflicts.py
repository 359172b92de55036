"""Names the conflicts in UB's banks: where they are, what they cost, and what would end them."""

import re
from collections.abc import Iterator

from pydantic import BaseModel

from perfmodel.chip.model import UbBanks
from perfmodel.program.banks import Conflict, Walk, in_step
from perfmodel.program.units import CoreKind
from perfmodel.sim.costs import ticks
from perfmodel.sim.records import Simulation
from perfmodel.study.timeline import short_source


class BankConflict(BaseModel):
    source: str
    instruction: str
    conflict: str
    cycles: float
    """For each repeat, or each iteration of a loop over registers."""
    cycles_without: float
    us: float
    """What it adds to the vector pipe's busy time, as a mean over the vector cores that run."""
    remedy: str


def bank_conflicts(simulation: Simulation) -> list[BankConflict]:
    """The costliest first. A line has one for each kind of conflict, with the figures of its costliest instruction."""
    costs, program, banks = simulation.costs, simulation.program, simulation.costs.chip.ub_banks
    cores = sum(stream.kind is CoreKind.AIV for stream in simulation.cores)
    found: dict[tuple[str, str, str], list[tuple[float, float, float, Conflict]]] = {}
    for work, uses in program.work():
        for (_, conflict), (count, cycles, without) in zip(work.banking, costs.iterations(work), strict=False):
            if conflict and cycles > without:
                key = short_source(conflict.source or work.source), _unnumbered(work.name), conflict.kind
                found.setdefault(key, []).append((uses * count * (cycles - without), cycles, without, conflict))
    rows = []
    for (source, name, _), cases in found.items():
        _, cycles, without, conflict = max(cases, key=lambda case: case[0])
        rows.append(
            BankConflict(
                source=source,
                instruction=name,
                conflict=_described(banks, conflict),
                cycles=cycles,
                cycles_without=without,
                us=costs.to_us(ticks(sum(case[0] for case in cases))) / cores,
                remedy=_remedy(banks, conflict),
            )
        )
    return sorted(rows, key=lambda row: -row.us)


def sentence(found: BankConflict) -> str:
    return (
        f"{found.source} has a UB bank conflict: {found.conflict}, so a repeat takes {found.cycles:.3g} cycles "
        f"and not {found.cycles_without:.3g}. {found.remedy[0].upper()}{found.remedy[1:]}."
    )


def _unnumbered(name: str) -> str:
    """The slots of a queue count as one."""
    return re.sub(r"\[\d+\]", "", name)


def _described(banks: UbBanks, conflict: Conflict) -> str:
    name, stride = conflict.names[0], conflict.stride
    if conflict.kind == "elements":
        return f"the elements of {name}{f', {stride:,} B apart,' if stride else ''} share sub-banks"
    if conflict.kind == "blocks":
        return f"the blocks of {name}{f', at a stride of {stride // banks.row:,},' if stride else ''} share bank groups"
    read, written = (" and ".join(_operands(conflict, writes)) for writes in (False, True))
    if conflict.kind == "sources":
        return f"{read} are read from the same bank groups"
    return f"{written} is written to banks that are being read, for {read}"


def _operands(conflict: Conflict, writes: bool) -> Iterator[str]:
    return (_at(name, walk) for name, walk in zip(conflict.names, conflict.walks, strict=True) if walk.writes == writes)


def _at(name: str, walk: Walk) -> str:
    return f"{name} at {walk.footprint.bounds[0]:#x}"


def _remedy(banks: UbBanks, conflict: Conflict) -> str:
    if conflict.walks:
        return _move(banks, conflict)
    # An odd number of a bank's widths comes to every bank before it comes back to one.
    width, stride = (conflict.kind == "elements" and banks.sub_bank) or banks.row, conflict.stride
    if not stride or stride % (2 * width):
        return f"pad the data so that the {conflict.kind} lie an odd multiple of {width} B apart"
    if conflict.kind == "elements":
        return f"pad by {width} B, for a stride of {stride + width:,} B rather than {stride:,}"
    return f"pad by {width} B, for a stride of {stride // width + 1:,} rather than {stride // width:,}"


def _move(banks: UbBanks, conflict: Conflict) -> str:
    """Tries each buffer at each group. One that is both read and written moves as a whole."""
    names, walks = conflict.names, conflict.walks

    def cycles(start: int, pad: int) -> float:
        moved = [_moved(walk, pad) if walk.footprint.bounds[0] == start else walk for walk in walks]
        return in_step(banks, names, moved).waits.cycles

    starts = {walk.footprint.bounds[0]: _at(name, walk) for name, walk in zip(names, walks, strict=True)}
    pads = range(0, banks.groups * banks.row, banks.row)
    tries = ((start, pad) for pad in pads for start in sorted(starts, reverse=True))
    start, pad = min(tries, key=lambda move: cycles(*move))
    if not pad:
        return "padding one operand does not help"
    return f"pad by {pad} B before {starts[start]}{', which ends a part of it' if cycles(start, pad) else ''}"


def _moved(walk: Walk, pad: int) -> Walk:
    own = walk.footprint
    return walk._replace(footprint=own._replace(start=own.start + 8 * pad // own.dtype.bits))
