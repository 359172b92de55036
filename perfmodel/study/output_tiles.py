"""The tiles of a kernel's main output: where each lies, who writes it when, and what it fetched from HBM."""

from collections import Counter
from itertools import chain, zip_longest
from typing import NamedTuple

from perfmodel.program.instructions import Copy, Instruction
from perfmodel.program.program import Program, Stream, Template
from perfmodel.program.spans import Origin
from perfmodel.program.tensors import Region, Tensor
from perfmodel.sim.engine import Core
from perfmodel.sim.lowering import Op
from perfmodel.sim.simulate import Simulation
from perfmodel.study.timeline import is_complete


class OutputTile(NamedTuple):
    row: int
    column: int
    rows: int
    columns: int
    core: int
    round: int
    hbm_bytes: int | None
    """What the loads before its store read from HBM. None if its core did not keep those events."""


def main_output(program: Program) -> Tensor | None:
    """The output that is stored last, which no workspace is."""
    for template, _ in (step for stream in program.streams for step in reversed(stream.steps)):
        for instruction in reversed(template.instructions):
            if isinstance(instruction, Copy) and isinstance(instruction.dst, Region):
                return instruction.dst.tensor
    return None


def stored_region(instruction: Instruction, tensor: Tensor | None) -> Region | None:
    dst = instruction.dst if isinstance(instruction, Copy) else None
    return dst if isinstance(dst, Region) and dst.tensor is tensor else None


def tile_counts(program: Program) -> dict[Stream, int]:
    """For each core that stores any."""
    tensor = main_output(program)
    stores = {template: sum(bool(stored_region(i, tensor)) for i in template.instructions) for template in program.uses}
    counts = {stream: sum(uses * stores[t] for t, uses in stream.uses.items()) for stream in program.streams}
    return {stream: count for stream, count in counts.items() if count}


def output_tiles(simulation: Simulation, limit: int) -> list[OutputTile]:
    """Those of the first rounds, up to `limit`, in the order in which they are dealt."""
    machine = simulation.machine
    tensor, streams = main_output(machine.program), tile_counts(machine.program)
    stores: dict[Template, list[tuple[Op, Region]]] = {}
    feeds: dict[Op, Op] = {}
    for template, lowered in machine.lowering.lowered.items():
        own = stores[template] = []
        for op in reversed(lowered.ops):
            if op.work and (region := stored_region(op.work, tensor)):
                own.append((op, region))
            elif own and op.transfer:
                feeds[op] = own[-1][0]
        own.reverse()
    rounds = max(1, limit // max(1, len(streams)))
    by_core = [_tiles(machine.cores[stream], stores, feeds, rounds) for stream in streams]
    return [tile for tile in chain.from_iterable(zip_longest(*by_core)) if tile][:limit]


def _tiles(
    core: Core, stores: dict[Template, list[tuple[Op, Region]]], feeds: dict[Op, Op], rounds: int
) -> list[OutputTile]:
    events = core.events or []
    fetched: Counter[tuple[Op | None, Origin]] = Counter()
    for event in events:
        if event.hbm_bytes:
            fetched[feeds.get(event.op), event.origin] += event.hbm_bytes
    kept = None
    if not is_complete(core):
        kept = {(event.op, event.origin) for event in events if event.op.transfer}
    tiles: list[OutputTile] = []
    for template, origin in core.stream.steps:
        for op, region in stores[template]:
            if len(tiles) == rounds:
                return tiles
            rows, columns = region.slices(origin)
            missed = fetched[op, origin] if kept is None or (op, origin) in kept else None
            place = rows.start, columns.start, region.rows, region.columns
            tiles.append(OutputTile(*place, core.stream.index, len(tiles), missed))
    return tiles
