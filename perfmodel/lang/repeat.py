"""The form of a vector call that gives a mask, a number of repeats, and each operand's strides."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import index

from perfmodel.base.errors import KernelFault
from perfmodel.numerics.layouts import REPEAT_BYTES, c0
from perfmodel.program.patterns import Pattern, blocked, line, masked, reach
from perfmodel.program.tiles import Tile

_WORD = 64


@dataclass(frozen=True)
class Repeat:
    """It stands in place of a call's count. One repeat covers 256 B of the widest operand, in blocks of 32 B.

    A stride is one number for all the call's tiles, or one for each, the destination first.
    """

    times: int = 1
    mask: int | Sequence[int] | None = None
    """How many leading elements of each repeat take part; or 64-bit words, with a bit for each. By default all do."""
    block_strides: int | Sequence[int] = 1
    """In blocks, from one block of a repeat to the next."""
    repeat_strides: int | Sequence[int] | None = None
    """In blocks, from one repeat to the next. By default they follow one another."""

    def spread(self, tiles: Sequence[Tile]) -> list[Tile]:
        """Each tile as a matrix: a row for each repeat, of the elements that take part."""
        lanes = 8 * REPEAT_BYTES // max(tile.dtype.bits for tile in tiles)
        if index(self.times) < 1:
            raise KernelFault(f"a call repeats at least once, not {self.times} times")
        dense = [lanes // c0(tile.dtype) for tile in tiles]
        strides = (
            _each(self.block_strides, tiles),
            dense if self.repeat_strides is None else _each(self.repeat_strides, tiles),
        )
        return [self._spread(tile, lanes, *own) for tile, *own in zip(tiles, *strides, strict=True)]

    def _spread(self, tile: Tile, lanes: int, block_stride: int, repeat_stride: int) -> Tile:
        if tile.pattern:
            raise KernelFault(f"this part of {tile.name} has steps or strides already, so a Repeat cannot take it")
        block = c0(tile.dtype)
        if self.mask is None or not isinstance(self.mask, Iterable):
            count = lanes if self.mask is None else index(self.mask)
            if not 1 <= count <= lanes:
                raise KernelFault(f"a mask counts 1 to {lanes} elements of a repeat, not {count}; give bits as a list")
            columns = blocked(0, count, block, block_stride * block)
        else:
            bits = sum(index(word) << _WORD * place for place, word in enumerate(self.mask))
            if not 0 < bits < 1 << lanes or not all(0 <= index(word) < 1 << _WORD for word in self.mask):
                raise KernelFault(f"a mask's 64-bit words must set some of the lowest {lanes} bits, and no others")
            columns = masked(bits, block, block_stride * block)
        pattern = Pattern(line(self.times, repeat_stride * block), columns)
        end, room = reach(pattern)[1], (tile.rows - 1) * tile.pitch + tile.columns
        if end > room:
            raise KernelFault(f"out of range: the repeats reach element {end:,} of {tile.name}, which has {room:,}")
        return tile.spread(pattern)


def _each(strides: int | Sequence[int], tiles: Sequence[Tile]) -> list[int]:
    own = list(map(index, strides if isinstance(strides, Iterable) else [strides] * len(tiles)))
    if len(own) != len(tiles) or min(own) < 0:
        raise KernelFault(f"this call has {len(tiles)} tiles, and needs a stride of 0 or more for each, not {own}")
    return own
