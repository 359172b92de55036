"""Cuts a product into pieces, each one block over all or a part of k, and deals them to the cores."""

from functools import cache
from itertools import accumulate
from typing import NamedTuple

import perfmodel.lang as pl
from perfmodel.kernels.matmul.params import ProductParams
from perfmodel.kernels.tiling import split_unit


class Spot(NamedTuple):
    """A block of one of the matrices."""

    matrix: int
    block: pl.Block
    """Its rows count through all the matrices."""


class Piece(NamedTuple):
    spot: Spot
    k: pl.Span
    part: int | None = None
    """Where its sums go among the partial ones, unless it has all of k."""


class Deal(NamedTuple):
    work: list[list[Piece]]
    """For each core."""
    sums: list[tuple[Spot, pl.Span]]
    """Each block that is split, and where its parts lie."""


def deal(p: ProductParams, cores: int) -> Deal:
    """`p` has nothing left open. The matrices follow one another, with no barrier."""
    assert p.l1_tile and p.split_k
    tile, k = p.l1_tile[:2], pl.Span(0, p.k)
    if p.is_whole:
        dealt = p.schedule.deal(p.heights[0], p.n, *tile, cores)
        return Deal([[Piece(Spot(0, block), k) for block in blocks] for blocks in dealt], [])

    in_order = cache(lambda height: p.schedule.deal(height, p.n, *tile, 1)[0])
    spots = [
        Spot(matrix, pl.Block(pl.Span(first + rows.start, rows.size), columns))
        for matrix, (height, first) in enumerate(zip(p.heights, accumulate(p.heights, initial=0), strict=False))
        for rows, columns in (in_order(height) if height else ())
    ]
    if p.split_k == "stream":
        return _streamed(spots, k, cores, split_unit(p.k, p.dtype, 1))
    count, unit = p.split_k, split_unit(p.k, p.dtype, p.split_k)
    pieces = [
        Piece(spot, k.split(count, part, unit), number * count + part if count > 1 else None)
        for part in range(count)
        for number, spot in enumerate(spots)
    ]
    sums = [(spot, pl.Span(number * count, count)) for number, spot in enumerate(spots) if count > 1]
    return Deal([pieces[core::cores] for core in range(cores)], sums)


def _streamed(spots: list[Spot], k: pl.Span, cores: int, unit: int) -> Deal:
    """Whole rounds are dealt as usual. The k of the last round's blocks, end to end, is shared evenly."""
    full, units = len(spots) - len(spots) % cores, pl.ceil_div(k.size, unit)
    work = [[Piece(spot, k) for spot in spots[core:full:cores]] for core in range(cores)]
    shares = [pl.Span(0, (len(spots) - full) * units).split(cores, core) for core in range(cores)]
    sums, parts = [], 0
    for number, spot in enumerate(spots[full:]):
        first = number * units
        ends = [(max(share.start - first, 0), min(share.stop - first, units)) for share in shares]
        owners = [
            (core, k.part(start * unit, (stop - start) * unit))
            for core, (start, stop) in enumerate(ends)
            if start < stop
        ]
        for part, (core, own) in enumerate(owners, parts):
            work[core].append(Piece(spot, own, part if len(owners) > 1 else None))
        if len(owners) > 1:
            sums.append((spot, pl.Span(parts, len(owners))))
            parts += len(owners)
    return Deal(work, sums)
