"""How an AIC and its AIVs pass matrices to each other, each AIV taking a share of the rows.

A link is a ring of slots, guarded by two cross-core counters. On the 950 its slots lie in UB or L1. The Atlas A2 has no
such paths, so there they lie in a GM workspace, which stays in L2.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import perfmodel.lang as pl
from perfmodel.lang import Pipe
from perfmodel.numerics.layouts import c0

_WHOLE_CORE = 2  # the cross-core mode between an AIC and all its AIVs
_ROWS_TOGETHER = 8  # so that a chunk's float32 for each row start on a 32 B block


def on_chip(chip: pl.Chip) -> bool:
    return bool(chip.paths.l0c_to_ub and chip.paths.ub_to_l1)


def rows_an_aiv(chip: pl.Chip, rows: int) -> int:
    return pl.ceil_div(rows, chip.vector_cores_per_cube)


def chunk_rows(elements: int, columns: int) -> int:
    """The rows that an AIV works on at once, for about so many elements."""
    return max(1, elements // (_ROWS_TOGETHER * pl.round_up(columns, c0(pl.int4)))) * _ROWS_TOGETHER


@contextmanager
def loaded(core: pl.Core, queue: pl.Queue, region: pl.Region) -> Iterator[pl.Tile]:
    """Lends the vector pipe a part of GM."""
    slot = queue.alloc()
    tile = slot.view((region.rows, region.columns), region.dtype)
    core.copy(tile, region)
    queue.enque(slot)
    queue.deque()
    yield tile
    queue.free(slot)


@contextmanager
def stored(core: pl.Core, queue: pl.Queue, target: pl.Region | pl.Tile) -> Iterator[pl.Tile]:
    """Lends the vector pipe a tile, which then goes to GM or to L1."""
    slot = queue.alloc()
    tile = slot.view((target.rows, target.columns), target.dtype)
    yield tile
    queue.enque(slot)
    queue.deque()
    core.copy(target, tile)
    queue.free(slot)


class Link:
    """Each link of a launch has its own `number`. The launch's cores must be settled."""

    def __init__(
        self, launch: pl.Launch, name: str, number: int, shape: tuple[int, int], type_: pl.DType, slots: int
    ) -> None:
        assert launch.cores
        self.name, self.shape, self.type, self.slots = name, shape, type_, slots
        self.full, self.empty = 2 * number, 2 * number + 1
        self.ring = None
        if not on_chip(launch.chip):
            self.ring = launch.workspace(f"{name}_ring", (launch.cores, slots, *shape), type_)
            launch.allow_inf_and_nan(self.ring)  # a ragged block leaves a part of its slot unwritten


class _End:
    """`block` is always the AI core's index, as a span of the work item, so that cores can share a recording."""

    def __init__(self, link: Link, core: pl.Core, pipe: Pipe) -> None:
        self.link, self.core, self.pipe, self.turn = link, core, pipe, core.cycle(link.slots)

    def _set(self, id: int, times: int = 1) -> None:
        for _ in range(times):
            self.core.cross_set(_WHOLE_CORE, self.pipe, id)

    def _wait(self, id: int, times: int = 1) -> None:
        for _ in range(times):
            self.core.cross_wait(_WHOLE_CORE, self.pipe, id)


class _Sender(_End):
    @contextmanager
    def _slot(self) -> Iterator[int]:
        self._wait(self.link.empty)
        yield self.turn.next()
        self._set(self.link.full)

    def close(self) -> None:
        self._wait(self.link.empty, self.link.slots)


class _Receiver(_End):
    def open(self) -> None:
        self._set(self.link.empty, self.link.slots)


class Chunk(NamedTuple):
    rows: pl.Span
    """Of the whole matrix."""
    own: pl.Span
    """Of this AIV's share."""
    tile: pl.Tile


class FromCube(_Receiver):
    """An AIV's end. Through GM, the chunks arrive in the slots of `inbox`."""

    def __init__(self, link: Link, core: pl.Core, which: int, inbox: pl.Queue | None) -> None:
        super().__init__(link, core, Pipe.MTE2 if link.ring else Pipe.V)
        self.which, self.inbox = which, inbox
        shape = rows_an_aiv(core.chip, link.shape[0]), link.shape[1]
        self.tiles = [] if link.ring else core.queue(pl.VECCALC, shape, link.type, link.slots, name=link.name).slots

    def chunks(self, block: pl.Span, shape: tuple[int, int], height: int) -> Iterator[Chunk]:
        share, slot = pl.Span(0, shape[0]).split(self.core.chip.vector_cores_per_cube, self.which), self.turn.next()
        self._wait(self.link.full)
        for own in pl.Span(0, share.size).tiles(height):
            rows = share.part(own.start, own.size)
            if self.link.ring and self.inbox:
                with loaded(self.core, self.inbox, self.link.ring[block, slot, rows, : shape[1]]) as tile:
                    yield Chunk(rows, own, tile)
            else:
                yield Chunk(rows, own, self.tiles[slot][own, : shape[1]])
        self._set(self.link.empty)


class ToVectors(_Sender):
    """The AIC's end, which FixPipe serves. Only a ring in GM can be filled under the unit flag."""

    def __init__(self, link: Link, core: pl.Core, receivers: Sequence[FromCube], unit_flag: bool = False) -> None:
        super().__init__(link, core, Pipe.FIX)
        self.tiles, self.unit_flag = [receiver.tiles for receiver in receivers], unit_flag

    @contextmanager
    def matrix(self, block: pl.Span) -> Iterator[Callable[[pl.Tile, pl.Span], None]]:
        """Gives a function that sends sums from L0C as some of its columns."""

        def send(sums: pl.Tile, columns: pl.Span) -> None:
            if self.link.ring:
                self.core.copy(self.link.ring[block, slot, : sums.rows, columns], sums, unit_flag=self.unit_flag)
                return
            for which, tiles in enumerate(self.tiles):
                self.core.copy(tiles[slot][:, columns], sums[pl.Span(0, sums.rows).split(len(self.tiles), which)])

        with self._slot() as slot:
            yield send


class FromVectors(_Receiver):
    """The AIC's end. Call `fetch`, `arrive` and `release` with the alloc, deque and free of a slot in L1."""

    def __init__(self, link: Link, core: pl.Core) -> None:
        super().__init__(link, core, Pipe.MTE2 if link.ring else Pipe.MTE1)

    def fetch(self, block: pl.Span, tile: pl.Tile) -> None:
        if self.link.ring:
            self._wait(self.link.full)
            self.core.copy(tile, self.link.ring[block, self.turn.next(), : tile.rows, : tile.columns])
            self._set(self.link.empty)

    def arrive(self) -> None:
        if not self.link.ring:
            self._wait(self.link.full)

    def release(self) -> None:
        if not self.link.ring:
            self._set(self.link.empty)


class ToCube(_Sender):
    """An AIV's end. On chip it fills `tiles` in turn, which are the slots in L1."""

    def __init__(self, link: Link, core: pl.Core, tiles: Sequence[pl.Tile]) -> None:
        super().__init__(link, core, Pipe.MTE3)
        self.tiles = tiles

    @contextmanager
    def matrix(self, block: pl.Span) -> Iterator[pl.Region | pl.Tile]:
        with self._slot() as slot:
            yield self.link.ring[block, slot] if self.link.ring else self.tiles[slot]
