"""Finds from an instruction's tiles how its loops walk over UB, and so what they meet in the banks."""

from collections.abc import Sequence

from perfmodel.base.arith import ceil_div
from perfmodel.chip import Chip
from perfmodel.lang.fusion import dense, lanes_per_iteration, scattered
from perfmodel.numerics.layouts import REPEAT_BYTES
from perfmodel.program.banks import Banking, Walk, apart, in_step
from perfmodel.program.patterns import Pattern, line
from perfmodel.program.storage import View
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Memory
from perfmodel.program.work import Loop


def of_function(
    chip: Chip, dsts: Sequence[Tile], srcs: Sequence[Tile], loops: Sequence[Loop], by_element: bool
) -> tuple[Banking, ...]:
    """One for each loop, or none. A loop is taken to sweep the tiles if it has just the iterations for that.

    `by_element` says that the function is known to take all its operands in the same order.
    """
    tiles = [*dsts, *srcs]
    one_pass = by_element and chip.vector.style == "memory" and len(loops) == 1 and len(loops[0].ops) <= 1
    if not (one_pass or any(tile.pattern for tile in tiles)) or not any(tile.size for tile in tiles):
        return ()
    whole = max(tiles, key=lambda tile: tile.size)
    rows, columns = whole.rows, whole.columns
    swept = [(tile, True) for tile in dsts if (tile.rows, tile.columns) == (rows, columns)]
    swept += [(tile, False) for tile in srcs if tile.rows in (1, rows) and tile.columns == columns]
    if not all(_inside(chip, tile) for tile, _ in swept):
        return ()
    widths = {tile.dtype.bits for tile, _ in swept}
    bits = max(8, *widths)
    one_pass &= len(widths) == 1  # a cast's operands drift past each other, yet it is tabulated with no conflict
    lanes, runs_on = lanes_per_iteration(chip, bits), all(dense(tile) and tile.rows == rows for tile, _ in swept)

    def of_loop(loop: Loop) -> Banking:
        flat = runs_on and loop.iterations == ceil_div(whole.size, lanes)
        if not flat and loop.iterations != rows * ceil_div(columns, lanes):
            return Banking()
        names: dict[Walk, str] = {}
        walks: list[Walk] = []
        for tile, writes in swept:
            if loop.stores if writes else loop.loads:
                own = tile.footprint()
                down = own.pattern.rows if tile.rows == rows else line(rows, 0)
                pattern = Pattern(line(1), line(whole.size)) if flat else Pattern(down, own.pattern.columns)
                walks.append(Walk(own._replace(pattern=pattern), 8 * REPEAT_BYTES // bits, writes))
                names[walks[-1]] = tile.name
        if _reads(walks) > loop.loads:  # a source that is given twice is loaded once
            walks = list(names)
        rule = in_step if one_pass and walks and _reads(walks) <= loop.loads else apart
        return rule(chip.ub_banks, [names[walk] for walk in walks], walks)

    return tuple(map(of_loop, loops))


def of_copy(chip: Chip, dst: View, src: View) -> tuple[Banking, ...]:
    """Only one from UB to UB has any. The vector pipe moves it eight blocks at a time."""
    if not (isinstance(dst, Tile) and isinstance(src, Tile) and dst.memory is src.memory is Memory.UB):
        return ()
    if not all(tile.size and _inside(chip, tile) and not scattered(tile) for tile in (dst, src)):
        return ()
    rule = in_step if chip.vector.style == "memory" else apart
    walks = Walk(dst.footprint(), 0, writes=True), Walk(src.footprint(), 0, writes=False)
    return (rule(chip.ub_banks, (dst.name, src.name), walks),)


def _reads(walks: Sequence[Walk]) -> int:
    return sum(not walk.writes for walk in walks)


def _inside(chip: Chip, tile: Tile) -> bool:
    """One that is not may be huge, and is about to be refused."""
    first, end = tile.footprint().bounds
    return first >= 0 and end <= chip.memories.ub
