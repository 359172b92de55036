"""Mmad's sizes and types, and how it must agree with the loads before it and the FixPipe after it."""

from collections.abc import Iterator
from math import prod

from perfmodel.base.arith import ceil_div
from perfmodel.check.rules.breach import Breach, split
from perfmodel.chip import Chip
from perfmodel.numerics.layouts import FRACTAL_ROWS, c0
from perfmodel.program.instructions import Flag
from perfmodel.program.tiles import Buffer, Tile
from perfmodel.program.units import Pipe
from perfmodel.program.work import Copy, Mmad


class CubeRules:
    """Takes one template's instructions in order."""

    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        self.loaded: dict[Buffer, Tile] = {}
        self.handed_over: dict[Flag, Tile] = {}

    def copy(self, copy: Copy) -> Iterator[Breach]:
        if copy.pipe is Pipe.MTE1 and isinstance(copy.dst, Tile):
            self.loaded[copy.dst.buffer] = copy.dst
        elif copy.trails and (whole := self.handed_over.pop(copy.trails, None)):
            stored, computed = (_fractals(tile.rows, tile.columns, FRACTAL_ROWS) for tile in (copy.src, whole))
            if stored != computed:
                yield Breach(
                    "unit flag",
                    f"under the unit flag FixPipe must store all that the last Mmad computed, {list(whole.shape)}, "
                    f"and no more, not {[copy.src.rows, copy.src.columns]}. The chip may fault or hang",
                )

    def mmad(self, mmad: Mmad) -> Iterator[Breach]:
        a, b, name, rules = mmad.a, mmad.b, self.chip.name, self.chip.rules
        raw = mmad.c.buffer.raw  # the call has held its fields to their limits, and reads its operands as they lie
        if mmad.leads and not raw:
            self.handed_over[mmad.leads] = mmad.c
        sizes, most = (a.rows, b.columns, a.columns), rules.fields.mmad_size
        if max(sizes) > most and not raw:
            limit = f"Mmad's m, n and k fields are each at most {most:,}, not {list(sizes)}"
            yield split(mmad, prod(ceil_div(size, most) for size in sizes), limit)
        if a.dtype is not b.dtype and not {a.dtype.name, b.dtype.name} <= set(rules.mmad_mixes):
            yield Breach("Mmad types", f"the cube of {name} cannot multiply {a.dtype} by {b.dtype}")
        if mmad.bias and a.dtype.name in rules.mmad_without_bias:
            yield Breach("Mmad types", f"an Mmad of {a.dtype} on {name} takes no bias")
        for operand, k_first in ((a, not rules.l0a_packs_rows), (b, False)):
            whole = self.loaded.get(operand.buffer)
            if whole and not raw and whole.stored != operand.stored and _has_holes(operand, whole, k_first):
                yield Breach(
                    "L0 operands",
                    f"Mmad reads its operand in {operand.memory} as one packed matrix, and on {name} "
                    f"{list(operand.shape)} of the {list(whole.shape)} that was loaded is not one. Load each part "
                    "by itself",
                )


def _fractals(rows: int, columns: int, width: int) -> tuple[int, int]:
    return ceil_div(rows, FRACTAL_ROWS), ceil_div(columns, width)


def _has_holes(part: Tile, whole: Tile, k_first: bool) -> bool:
    """Whether other fractals of `whole` lie between those of `part`. Both are stored with k along their rows."""
    inside = 0 <= part.start - whole.start < whole.stored[0] * whole.pitch
    if whole.flat or whole.pattern or whole.dtype is not part.dtype or not inside:
        return False
    order = -1 if k_first else 1
    (run, runs), (whole_run, _) = (_fractals(*tile.stored, c0(tile.dtype))[::order] for tile in (part, whole))
    return runs > 1 and run < whole_run
