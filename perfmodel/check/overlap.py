"""Vector calls and copies whose destination lies over their source.

The pipe streams both a repeat at a time. So the two may be the same tile, or the destination may trail the source.
"""

import numpy as np

from perfmodel.base.arith import round_up
from perfmodel.check.cells import overlap
from perfmodel.check.findings import Findings, Kind, cite
from perfmodel.numerics.dtypes import Array
from perfmodel.numerics.layouts import REPEAT_BYTES
from perfmodel.program.footprints import Footprint
from perfmodel.program.formulas import Permutation
from perfmodel.program.program import Program, Template
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Pipe
from perfmodel.program.work import Copy, IndexedFunction, VectorFunction, Work

_ALLOWED = f"They may be the same elements, or the destination may lie {REPEAT_BYTES} B or more behind."


def find_overlaps(program: Program, findings: Findings) -> None:
    clashes = {template: _clashes(template) for template in program.uses}
    for stream in program.streams:
        for work, dst, src in (clash for template in stream.uses for clash in clashes[template]):
            findings.add(
                Kind.OVERLAP,
                [work],
                [stream],
                f"the destination, from byte {dst.address:,} of UB, overlaps the source, from byte {src.address:,}",
                cite(stream, work, f"writes {dst.name} over {src.name}"),
                "They must lie apart." if isinstance(work, IndexedFunction) or _permutes(work) else _ALLOWED,
            )


def _clashes(template: Template) -> list[tuple[Work, Tile, Tile]]:
    """A function of the author's own is opaque, so the order of its accesses is not known."""
    return [
        (work, dst, src)
        for work in template.instructions
        if work.pipe is Pipe.V
        and (isinstance(work, Copy) or (isinstance(work, VectorFunction) and work.calls is not None))
        for dst in work.writes
        for src in work.reads
        if isinstance(dst, Tile) and isinstance(src, Tile) and overlap(dst, src)
        if _clash(work, dst, src)
    ]


def _clash(work: Work, dst: Tile, src: Tile) -> bool:
    if isinstance(work, IndexedFunction):  # a scatter's destination stands first among its sources
        return work.label == "gather" or any(src is each for each in work.reads[1:])
    return _permutes(work) or _overwrites(dst, src)


def _permutes(work: Work) -> bool:
    return isinstance(work, VectorFunction) and isinstance(work.compute, Permutation)


def _overwrites(dst: Tile, src: Tile) -> bool:
    """Whether some of the source is written no later than the repeat that last reads it."""
    same_rows = dst.rows == src.rows and (dst.rows == 1 or dst.pitch * dst.dtype.bits == src.pitch * src.dtype.bits)
    same_start = dst.address == src.address
    if dst.pattern or src.pattern:
        if _same_elements(dst.footprint(), src.footprint()):
            return False
    elif same_start and same_rows and dst.columns * dst.dtype.bits <= src.columns * src.dtype.bits:
        return False
    whole = max(dst, src, key=lambda tile: tile.size)
    lanes = 8 * REPEAT_BYTES // max(dst.dtype.bits, src.dtype.bits)
    (written, written_in), (read, read_in) = (_nibbles(tile, whole, lanes) for tile in (dst, src))
    # Strides may repeat an element: the first write counts, and the last read.
    read, read_in = read[::-1], read_in[::-1]
    _, of_dst, of_src = np.intersect1d(written, read, return_indices=True)
    # A reduction or a narrowing cast has read a whole repeat before it writes less.
    shrinks = dst.size < src.size or (same_start and dst.dtype.bits < src.dtype.bits)
    return bool((written_in[of_dst] + shrinks <= read_in[of_src]).any())


def _same_elements(dst: Footprint, src: Footprint) -> bool:
    """Strides that nothing takes may differ, and so may types of one width."""
    return dst == src or (dst.dtype.bits == src.dtype.bits and np.array_equal(dst.offsets(), src.offsets()))


def _nibbles(tile: Tile, whole: Tile, lanes: int) -> tuple[Array, Array]:
    """The address of each half byte of a tile, and the last repeat of a sweep over `whole` that uses it."""
    each = tile.dtype.bits // 4
    row, column = np.divmod(np.arange(tile.size), tile.columns)
    first = tile.footprint().offsets().ravel() * each
    if tile.flat and tile.size == whole.rows != whole.columns:  # one value for each row, packed
        row, column = column, np.full(tile.size, whole.columns - 1)
    else:
        row = (row + 1) * whole.rows // tile.rows - 1
        column = (column + 1) * whole.columns // tile.columns - 1
    pitch = whole.columns if whole.pitch == whole.columns and not whole.pattern else round_up(whole.columns, lanes)
    return (first[:, None] + np.arange(each)).ravel(), ((row * pitch + column) // lanes).repeat(each)
