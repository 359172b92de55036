"""Copies that put rows into fractals, or take them out. They count 4-bit elements in pairs."""

from typing import NamedTuple

from perfmodel.ascendc.calls.copies.blocks import require_no_loops
from perfmodel.ascendc.calls.copies.transfer import Padding, Walk, limited, ours, transfer
from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.core import Operand, SourceCore
from perfmodel.ascendc.wire import Global, Local, NotModelled, Struct
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.layouts import BLOCK_BYTES, FRACTAL_ROWS
from perfmodel.program.patterns import Stride
from perfmodel.program.units import CoreKind, Memory

_SMALL_C0 = 4  # elements
_MOST_NZ_STRIDE = 16384


class _Matrices(NamedTuple):
    """Matrices of n by d elements, and their places in NZ. Strides count bytes."""

    number: int
    n: int
    d: int
    size: int
    """Of an element."""
    src_matrix: int
    src_row: int
    dst_matrix: int
    dst_row: int
    dst_block: int
    c0: int
    rows: int
    """n, and the rows of zeros that complete the last block of a small C0."""

    @property
    def blocks(self) -> Stride:
        return -(-self.d // self.c0), self.dst_block


def _matrices(core: SourceCore, params: Struct, names: tuple[str, str], size: int, small: bool) -> _Matrices:
    fields = core.chip.rules.fields
    number, n = limited(params, names[0], fields.block_count), limited(params, "nValue", fields.nd2nz_rows)
    d, c0 = limited(params, "dValue", fields.nd2nz_columns), _SMALL_C0 if small else BLOCK_BYTES // size
    dst_row, dst_block = (BLOCK_BYTES * getattr(params, name) for name in ("dstNzNStride", "dstNzC0Stride"))
    rows = n
    if small:
        if d > _SMALL_C0 or core.chip.architecture == 2201:
            raise KernelFault(f"enableSmallC0 is for the 950, and for a dValue of at most {_SMALL_C0}")
        dst_row = c0 * size
        rows += -n % (BLOCK_BYTES // dst_row)
    else:
        limited(params, "dstNzNStride", _MOST_NZ_STRIDE)
        limited(params, "dstNzC0Stride", _MOST_NZ_STRIDE)
    strides = (size * getattr(params, name) for name in (names[1], "srcDValue", "dstNzMatrixStride"))
    src_matrix, src_row, dst_matrix = strides
    if number > 1 and dst_matrix % BLOCK_BYTES:
        raise KernelFault(f"misaligned: dstNzMatrixStride is {dst_matrix:,} B, no multiple of 32")
    return _Matrices(number, n, d, size, src_matrix, src_row, dst_matrix, dst_row, dst_block, c0, rows)


@call("DataCopy/ND2NZ")
def from_rows(core: SourceCore, dst: Local, src: Operand, params: Struct, small: bool) -> None:
    m = _matrices(core, params, ("ndNum", "srcNdMatrixStride"), src.dtype.bytes(1), small)
    if not ours(core, dst, src, "gm_to_l1", "gm_to_ub", "ub_to_l1"):
        return
    if dst.memory is Memory.UB:
        if small:
            raise NotModelled("enableSmallC0 in a copy to UB")
        return _into_ub(core, dst, src, m)
    repeats = 1
    if src.memory is Memory.UB:  # by strided copies of 32 B bursts, along whichever side needs fewer
        core.estimate("DataCopy from ND in UB to NZ in L1")
        repeats = m.number * min(m.n, m.blocks[0])
    to = Walk(m.c0 * m.size, ((m.number, m.dst_matrix), (m.rows, m.dst_row)), (m.blocks,))
    of = Walk(m.d * m.size, ((m.number, m.src_matrix), (m.n, m.src_row)))
    padding = Padding((m.number, m.n, m.d), ((0, 0), (0, m.rows - m.n), (0, -m.d % m.c0)), bytes(m.size))
    transfer(core, dst, to, src, of, padding, repeats=repeats)


def _into_ub(core: SourceCore, dst: Local, src: Operand, m: _Matrices) -> None:
    """No instruction does it, so each column of blocks is a copy."""
    require_no_loops(core, dst, src)
    core.estimate("DataCopy from ND to NZ in UB")
    whole, rest = divmod(m.d, m.c0)
    for first, blocks, width in (0, whole, m.c0), (whole, 1, rest):
        to = Walk(BLOCK_BYTES, ((m.number, m.dst_matrix), (blocks, m.dst_block), (m.n, m.dst_row)))
        of = Walk(width * m.size, ((m.number, m.src_matrix), (blocks, BLOCK_BYTES), (m.n, m.src_row)))
        padding = Padding((m.number * blocks * m.n, width), ((0, 0), (0, m.c0 - width)), bytes(m.size))
        transfer(
            core, dst.at(first * m.dst_block), to, src.at(first * BLOCK_BYTES), of, padding, repeats=m.number * blocks
        )


@call("DataCopy/DN2NZ", on=CoreKind.AIC, architectures=(3510,))
def from_columns(core: SourceCore, dst: Local, src: Global, params: Struct, small: bool) -> None:
    m = _matrices(core, params, ("dnNum", "srcDnMatrixStride"), src.dtype.bytes(1), small)
    ours(core, dst, src, "gm_to_l1")
    to = Walk(m.size, ((m.number, m.dst_matrix), m.blocks, (m.c0, m.size)), ((m.rows, m.dst_row),))
    of = Walk(m.n * m.size, ((m.number, m.src_matrix), (m.d, m.src_row)))
    padding = Padding((m.number, m.d, m.n), ((0, 0), (0, -m.d % m.c0), (0, m.rows - m.n)), bytes(m.size))
    transfer(core, dst, to, src, of, padding)


@call("DataCopy/NZ2ND", on=CoreKind.AIV)
def to_rows(core: SourceCore, dst: Global, src: Local, params: Struct) -> None:
    """Its fractals are 16 elements wide whatever their type, and each column of them is a copy."""
    ours(core, dst, src, "ub_to_gm")
    require_no_loops(core, dst, src)
    core.estimate("DataCopy from NZ in UB to ND")
    size, number, n = src.dtype.bytes(1), limited(params, "ndNum", core.chip.rules.fields.block_count), params.nValue
    width, (blocks, rest) = FRACTAL_ROWS * size, divmod(params.dValue, FRACTAL_ROWS)
    if rest:
        raise KernelFault(f"misaligned: dValue must be a multiple of {FRACTAL_ROWS}, not {params.dValue:,}")
    to = (number, params.dstNdMatrixStride * size), (blocks, width), (n, params.dstDStride * size)
    of = (number, params.srcNdMatrixStride * FRACTAL_ROWS * width), (blocks, params.srcNStride * width), (n, width)
    transfer(core, dst, Walk(width, to), src, Walk(width, of), repeats=number * blocks)
