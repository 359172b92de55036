"""One tensor's way from GM into an L1 queue, strip by strip."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, TypeVar

import perfmodel.lang as pl
from perfmodel.kernels.links import FromVectors, Link

T = TypeVar("T")

# A loop comes back to the same few parts of its slots, and making them anew would be a third of recording it.
view = lru_cache(maxsize=64)(pl.Tile.view)


@lru_cache(maxsize=256)
def _part(tile: pl.Tile, side: int, size: int, start: int, width: int) -> pl.Tile:
    return tile[start : start + width, :size] if side else tile[:size, start : start + width]


class Feed:
    """The loads of one tensor into one L1 queue, for one block: an operand's strips, or its scales.

    `side` is 0 for A, which is indexed [rows, k], and 1 for B, which is indexed [k, columns].
    """

    def __init__(self, core: pl.Core, queue: pl.Queue, panel: pl.Region, side: int, depth: int, bypass: bool) -> None:
        self.core, self.queue, self.panel, self.side = core, queue, panel, side
        self.depth, self.bypass, self.dtype = depth, bypass, panel.dtype
        self.size, self.k = self.orient(panel.rows, panel.columns)
        self.across = panel.tensor.layout == (pl.ROW_MAJOR if side else pl.COLUMN_MAJOR)
        """Whether k runs across the stored rows, so that the load to L0 must transpose."""
        self.per_element = pl.mx.GROUP if panel.dtype is pl.e8m0 else 1
        self.starts: list[int] = []
        """The k at which each load starts, in the order of use."""
        self.first_steps: list[int] = []
        self.loaded = self.freed = 0
        self.tile: pl.Tile | None = None

    def plan(self, steps: Sequence[pl.Span]) -> None:
        for number, step in enumerate(steps):
            start = step.start - step.start % self.depth
            if self.starts[-1:] != [start]:
                self.starts.append(start)
                self.first_steps.append(number)
        self.first_steps.append(len(steps))

    def orient(self, outer: T, k: T) -> tuple[T, T]:
        return (k, outer) if self.side else (outer, k)

    def copy_in(self, slot: pl.Tile) -> None:
        self._copy(
            slot, pl.Span(0, self.k).part(self.starts[self.loaded] // self.per_element, self.depth // self.per_element)
        )
        self.loaded += 1

    def _copy(self, slot: pl.Tile, k: pl.Span) -> None:
        tile = _part(self._view(slot), self.side, self.size, 0, padded_k(len(k), self.dtype))
        self.core.copy(tile, self.panel[self.orient(pl.Span(0, self.size), k)], fill=0, bypass_l2=self.bypass)

    def arrive(self) -> None:
        self.tile = self.tile or self._view(self.queue.deque())

    def inherit(self) -> None:
        self.loaded, self.tile = 1, self._view(self.queue.held())

    def part(self, step: pl.Span, width: int) -> pl.Tile:
        assert self.tile
        start = (step.start - self.starts[self.freed]) // self.per_element
        return _part(self.tile, self.side, self.size, start, width // self.per_element)

    def release_after(self, step: int) -> None:
        if self.tile and self.next_strip == step + 1:
            self._free(self.tile)
            self.tile = None
            self.freed += 1

    def _free(self, tile: pl.Tile) -> None:
        self.queue.free(tile)

    def due(self, step: int) -> bool:
        """Whether a load that has not been issued is needed by this step."""
        return self.loaded < len(self.starts) and self.first_steps[self.loaded] <= step

    @property
    def next_strip(self) -> int:
        """The first step that the strip in use does not serve."""
        return self.first_steps[self.freed + 1]

    @property
    def on_last_strip(self) -> bool:
        return self.freed == len(self.starts) - 1

    @property
    def has_room(self) -> bool:
        """Whether there is a load to issue, and a free slot for it."""
        return self.loaded < min(len(self.starts), self.freed + len(self.queue))

    def _view(self, slot: pl.Tile) -> pl.Tile:
        return view(slot, self.orient(self.size, self.depth // self.per_element), self.dtype)


class ConvertedFeed(Feed):
    """B's strips come from the AIVs, which read its panel themselves."""

    def __init__(self, queue: pl.Queue, panel: pl.Region, depth: int, end: FromVectors, place: pl.Span) -> None:
        super().__init__(end.core, queue, panel, 1, depth, False)
        self.end, self.place, self.dtype = end, place, end.link.type

    def _copy(self, slot: pl.Tile, k: pl.Span) -> None:
        shape = (k.size, self.size) if self.across else (self.size, k.size)
        self.end.fetch(self.place, as_sent(slot, self.end.link, self.across)[: shape[0], : shape[1]])

    def arrive(self) -> None:
        if not self.tile:
            self.end.arrive()
        super().arrive()

    def _free(self, tile: pl.Tile) -> None:
        self.end.release()
        super()._free(tile)

    def _view(self, slot: pl.Tile) -> pl.Tile:
        rows, columns = self.end.link.shape
        return slot.view((rows, columns) if self.across else (columns, rows), self.dtype)


def as_sent(slot: pl.Tile, link: Link, row_major: bool) -> pl.Tile:
    """A slot of B in L1, as the matrix that the link carries."""
    return slot.view(link.shape, link.type) if row_major else slot.view(link.shape[::-1], link.type).as_stored()


class Feeds(NamedTuple):
    """For A and for B: the data, then any scales."""

    a: list[Feed]
    b: list[Feed]

    @property
    def data(self) -> list[Feed]:
        return [self.a[0], self.b[0]]

    @property
    def scales(self) -> list[Feed]:
        return self.a[1:] + self.b[1:]


def padded_k(k: int, type_: pl.DType) -> int:
    return pl.round_up(k, pl.mx.PAIR) if type_.mx else k
