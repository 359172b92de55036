"""The tiles of a kernel's main output: where each lies, who writes it when, and what it fetched from HBM."""

from collections.abc import Iterator
from functools import cache
from itertools import chain, count, islice, zip_longest
from typing import NamedTuple

from perfmodel.program.instructions import Instruction
from perfmodel.program.program import Program, Stream, Template
from perfmodel.program.tensors import Region, Tensor
from perfmodel.program.units import Pipe
from perfmodel.program.work import Copy
from perfmodel.sim.records import Simulation


class OutputTile(NamedTuple):
    row: int
    column: int
    rows: int
    columns: int
    core: int
    round: int
    hbm_bytes: int | None
    """What the loads before its store read from HBM. None past the loads that are counted."""


def main_output(program: Program) -> Tensor | None:
    """The output that is stored last."""
    for template, _ in (step for stream in program.streams for step in reversed(stream.steps)):
        for instruction in reversed(template.instructions):
            if (
                isinstance(instruction, Copy)
                and isinstance(dst := instruction.dst, Region)
                and not dst.tensor.is_workspace
            ):
                return dst.tensor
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
    tensor, streams = main_output(simulation.program), tile_counts(simulation.program)

    @cache
    def stores(template: Template) -> tuple[list[tuple[int, Region]], int]:
        """Each with the number of loads before it, and the number in all."""
        found, loads = [], 0
        for instruction in template.instructions:
            if region := stored_region(instruction, tensor):
                found.append((loads, region))
            elif instruction.pipe is Pipe.MTE2 and isinstance(instruction, Copy):
                loads += 1
        return found, loads

    def tiles(stream: Stream) -> Iterator[OutputTile]:
        fetched, before, rounds = simulation.cores[stream].fetched, 0, count()
        for template, origin in stream.steps:
            (own, loads), first = stores(template), before
            for earlier, region in own:
                missed = sum(fetched[first : before + earlier]) if before + earlier <= len(fetched) else None
                yield OutputTile(
                    *region.corner(origin), region.rows, region.columns, stream.index, next(rounds), missed
                )
                first = before + earlier
            before += loads

    by_core = [islice(tiles(stream), max(1, limit // len(streams))) for stream in streams]
    return [tile for tile in chain.from_iterable(zip_longest(*by_core)) if tile][:limit]
