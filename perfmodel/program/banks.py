"""How long UB's banks take over the addresses of a vector instruction.

Addresses come as a matrix of bytes, with a row for each repeat or register. A negative one is no access.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from perfmodel.base.arith import round_up
from perfmodel.chip.model import UbBanks
from perfmodel.numerics.dtypes import Array
from perfmodel.numerics.layouts import BLOCK_BYTES, REPEAT_BYTES
from perfmodel.program.footprints import Footprint
from perfmodel.program.instructions import Source
from perfmodel.program.patterns import offsets

BLOCKS = REPEAT_BYTES // BLOCK_BYTES


class Walk(NamedTuple):
    """An operand, taken `lanes` columns at a time. With 0 lanes its blocks follow on from row to row, as in a copy."""

    footprint: Footprint
    lanes: int
    writes: bool


class Waits(NamedTuple):
    """What the banks cost one iteration of a loop, on average."""

    cycles: float = 0
    """Beyond the one that UB would take without a conflict."""
    sources: float | None = None
    """How many are read from one group. It is known only of a single pass, whose operands move in step."""

    @property
    def avoided(self) -> "Waits":
        return Waits(0, self.sources and 1)


class Conflict(NamedTuple):
    """What meets in the banks: one operand's blocks or elements, two sources, or a source and the destination."""

    kind: Literal["blocks", "elements", "sources", "destination"]
    names: tuple[str, ...]
    stride: int | None = None
    """In bytes, between one operand's blocks or elements, if they lie evenly."""
    walks: tuple[Walk, ...] = ()
    """One for each name, where operands meet each other."""
    source: Source | None = None
    """The line, if it is not the instruction's own."""


class Banking(NamedTuple):
    waits: Waits = Waits()
    conflict: Conflict | None = None


def alone(
    banks: UbBanks, name: str, places: Array, writes: bool, elements: bool = False, source: Source | None = None
) -> Banking:
    """Of one operand's blocks, or of the elements that it gathers or scatters, among themselves."""
    if not places.size or (elements and not banks.sub_bank):
        return Banking()
    if elements and banks.sub_bank:
        cycles = _rows_asked(banks, places, banks.sub_bank).max(axis=(1, 2, 3))
    else:
        cycles = _cycles(banks, _rows_asked(banks, places, banks.row), writes)
    if cycles.max() <= 1:
        return Banking()
    worst = places[cycles.argmax()]
    strides = np.unique(np.diff(worst[worst >= 0])).tolist()
    stride = strides[0] if len(strides) == 1 else None
    conflict = Conflict("elements" if elements else "blocks", (name,), stride, source=source)
    return Banking(Waits(float(cycles.clip(1).mean()) - 1), conflict)


def in_turn(parts: Sequence[Banking]) -> Banking:
    """Of accesses whose timing against each other is not known. Each waits for itself, and the worst is named."""
    worst = max(parts, key=lambda part: part.waits.cycles, default=Banking())
    return Banking(Waits(sum(part.waits.cycles for part in parts)), worst.conflict)


def apart(banks: UbBanks, names: Sequence[str], walks: Sequence[Walk]) -> Banking:
    return in_turn([_alone(banks, name, _folded(banks, walk)) for name, walk in zip(names, walks, strict=True)])


def in_step(banks: UbBanks, names: Sequence[str], walks: Sequence[Walk]) -> Banking:
    """Of one pass, which reads a repeat of each source while it writes an earlier repeat of the destination."""
    waits, of_sources = _in_step(banks, tuple(_folded(banks, walk) for walk in walks))
    if not waits.cycles:
        return Banking(waits)
    if own := apart(banks, names, walks).conflict:
        return Banking(waits, own)
    return Banking(waits, Conflict("sources" if of_sources else "destination", tuple(names), walks=tuple(walks)))


def _folded(banks: UbBanks, walk: Walk) -> Walk:
    """At the lowest address that has the same banks, so that the caches see few different walks."""
    start, type_, pattern = walk.footprint
    first, end = walk.footprint.bounds
    shift = first - first % (banks.stride * banks.per_group)
    if first // banks.stride == (end - 1) // banks.stride:
        shift += first % banks.stride - first % banks.stride % (banks.groups * banks.row)
    return walk._replace(footprint=Footprint(start - 8 * shift // type_.bits, type_, pattern))


@lru_cache(maxsize=4096)
def _alone(banks: UbBanks, name: str, walk: Walk) -> Banking:
    return alone(banks, name, _places(walk), walk.writes, walk.footprint.pattern.scattered)


@lru_cache(maxsize=4096)
def _in_step(banks: UbBanks, walks: tuple[Walk, ...]) -> tuple[Waits, bool]:
    """With whether the reads alone conflict."""
    asked = [_rows_asked(banks, _places(walk), banks.row) for walk in walks]
    repeats = min(map(len, asked))
    reads, writes, sources = np.zeros((3, repeats, *asked[0].shape[1:]), int)
    for walk, rows in zip(walks, asked, strict=True):
        if walk.writes:
            writes += rows[:repeats]
        else:
            reads += rows[:repeats]
            sources += rows[:repeats].any(axis=2, keepdims=True)
    reading = _cycles(banks, reads, writes=False)
    writes = np.roll(writes, banks.write_lag, axis=0)
    cycles = np.maximum(reading, _cycles(banks, writes, writes=True))
    writes[: banks.write_lag] = 0  # the last writes come after all the reads
    cycles = np.maximum(cycles, (reads + writes).max(axis=(1, 2, 3)))
    meeting = np.ceil(sources.max(axis=(1, 2, 3)) / banks.reads).clip(1)
    return Waits(float(cycles.clip(1).mean()) - 1, float(meeting.mean())), bool(reading.max() > 1)


def _cycles(banks: UbBanks, asked: Array, writes: bool) -> Array:
    """A bank serves one row a cycle, and its group so many."""
    by_group = -(-asked.sum(axis=2).max(axis=(1, 2)) // (banks.writes if writes else banks.reads))
    return np.asarray(np.maximum(by_group, asked.max(axis=(1, 2, 3))))


def _rows_asked(banks: UbBanks, places: Array, width: int) -> Array:
    """By repeat, group, bank and part of `width` bytes. Equal accesses merge."""
    words = np.sort(places // width, axis=1)
    repeat, column = np.nonzero((np.diff(words, axis=1, prepend=-1) > 0) & (words >= 0))
    address = words[repeat, column] * width
    shape = len(places), banks.groups, banks.per_group, max(1, banks.row // width)
    where = repeat, address // banks.row, address // banks.stride, address // width
    return np.bincount(np.ravel_multi_index(where, shape, mode="wrap"), minlength=np.prod(shape)).reshape(shape)


def _places(walk: Walk) -> Array:
    """Of each block, or of each element where they lie apart."""
    start, type_, pattern = walk.footprint
    rows, columns = (start + offsets(pattern.rows)) * type_.bits // 8, offsets(pattern.columns) * type_.bits // 8
    if not pattern.scattered:
        columns -= columns % BLOCK_BYTES
    across = in_rows_of(columns, walk.lanes or len(columns))
    across = across[:, np.diff(across, axis=1, prepend=-1).any(axis=0)]
    places = np.where(across < 0, -1, rows[:, None, None] + across)
    return places.reshape(-1, across.shape[1]) if walk.lanes else in_rows_of(places.ravel(), BLOCKS)


def in_rows_of(places: Array, width: int) -> Array:
    whole = np.full(round_up(len(places), width), -1)
    whole[: len(places)] = places
    return whole.reshape(-1, width)
