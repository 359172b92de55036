"""Views of one buffer that disagree about where its elements lie.

On the chip such a kernel reads scrambled fractals. It still runs here, with a warning, and the buffer row by row.
"""

from collections import defaultdict
from collections.abc import Hashable

from perfmodel.program.program import Program
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Memory


def geometry(tile: Tile) -> Hashable:
    """Equal for the parts of one matrix, and for all that lies row by row."""
    return tile.height and (tile.dtype.bytes(tile.base), tile.height, tile.dtype.bytes(tile.pitch))


def mixed_tiles(program: Program) -> list[Tile]:
    """Those of the buffers that are viewed in several ways. One that is addressed by strides is meant as it lies."""
    by_buffer: dict[tuple[Memory, int, str], list[Tile]] = defaultdict(list)
    for work, _ in program.work():
        for view in (*work.reads, *work.writes):
            if isinstance(view, Tile) and view.memory is not Memory.UB and not view.buffer.raw:
                by_buffer[view.memory, view.buffer.address, view.name].append(view)
    mixed = (own for own in by_buffer.values() if len(set(map(geometry, own))) > 1)
    return [tile for own in mixed if not any(tile.pattern for tile in own) for tile in own]
