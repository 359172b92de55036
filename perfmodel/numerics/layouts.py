"""How a matrix lies in memory: row-major, column-major or fractal, with 4-bit elements packed in pairs."""

from typing import NamedTuple

import numpy as np

from perfmodel.base.arith import ceil_div, round_up
from perfmodel.numerics.dtypes import Array, DType

BLOCK_BYTES = 32
REPEAT_BYTES = 8 * BLOCK_BYTES  # of a vector call
FRACTAL_ROWS = 16


def c0(dtype: DType) -> int:
    """The elements in one 32 B row of a fractal."""
    return 8 * BLOCK_BYTES // dtype.bits


def pack_nibbles(codes: Array) -> Array:
    """Two elements a byte along the last axis, the even one in the low nibble."""
    if codes.shape[-1] % 2:
        codes = np.concatenate([codes, np.zeros_like(codes[..., :1])], axis=-1)
    pairs = np.ascontiguousarray(codes).view("<u2") & 0x0F0F
    packed: Array = (pairs | pairs >> 4).astype(np.uint8)
    return packed


def unpack_nibbles(packed: Array, dtype: DType) -> Array:
    wide = packed.astype("<u2", order="C")
    codes: Array = ((wide | wide << 4) & 0x0F0F).view(np.uint8)
    return (codes ^ 8).view(np.int8) - 8 if dtype.is_integer else codes


class Layout(NamedTuple):
    """A matrix, or its transpose, stored row by row, with each `fold` rows interleaved element by element.

    NZ is the transpose folded by C0, and MX scales that run across k are folded in pairs.
    """

    transposed: bool = False
    fold: int = 1
    align: int = 1
    """Rows are padded to a multiple of this many elements before they are folded."""

    def stored(self, rows: int, columns: int) -> tuple[int, int]:
        """The stored rows, and the elements in each."""
        major, minor = (columns, rows) if self.transposed else (rows, columns)
        return ceil_div(major, self.fold), round_up(minor, self.align) * self.fold

    def to_bytes(self, matrix: Array, dtype: DType) -> bytes:
        rows, width = self.stored(*matrix.shape)
        source = matrix.T if self.transposed else matrix
        padded = np.zeros((rows * self.fold, width // self.fold), dtype.numpy)
        padded[: source.shape[0], : source.shape[1]] = source
        stored = padded.reshape(rows, self.fold, -1).swapaxes(1, 2).reshape(rows, width)
        return (pack_nibbles(stored) if dtype.bits == 4 else stored).tobytes()

    def from_bytes(self, raw: bytes, shape: tuple[int, int], dtype: DType) -> Array:
        rows, width = self.stored(*shape)
        stored = np.frombuffer(raw, np.uint8).reshape(rows, -1)
        stored = unpack_nibbles(stored, dtype)[:, :width] if dtype.bits == 4 else stored.view(dtype.numpy)
        padded = stored.reshape(rows, -1, self.fold).swapaxes(1, 2).reshape(rows * self.fold, -1)
        return (padded.T if self.transposed else padded)[: shape[0], : shape[1]]


ROW_MAJOR = Layout()
COLUMN_MAJOR = Layout(transposed=True)


def nz(dtype: DType) -> Layout:
    """Fractals of 16 rows by 32 B, running down the rows first: [columns / C0, rows / 16, 16, C0]."""
    return Layout(transposed=True, fold=c0(dtype), align=FRACTAL_ROWS)
