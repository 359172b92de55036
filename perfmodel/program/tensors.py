"""Tensors in global memory, and the rectangles of them that copies move."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Literal

from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array, DType
from perfmodel.numerics.layouts import ROW_MAJOR, Layout
from perfmodel.program.spans import Index, Origin, Span, as_span
from perfmodel.program.units import Memory


@dataclass(frozen=True, eq=False)
class Tensor:
    """Indices are logical whatever the layout. Leading dimensions fold into the rows of one matrix."""

    name: str
    shape: tuple[int, ...]
    dtype: DType
    role: Literal["input", "output"]
    layout: Layout = ROW_MAJOR

    @cached_property
    def matrix(self) -> tuple[int, int]:
        return prod(self.shape[:-1]), self.shape[-1]

    @cached_property
    def pitch(self) -> int:
        """The bytes of one stored row."""
        return self.dtype.bytes(self.layout.stored(*self.matrix)[1])

    @property
    def nbytes(self) -> int:
        return self.layout.stored(*self.matrix)[0] * self.pitch

    def to_bytes(self, values: Array) -> bytes:
        return self.layout.to_bytes(values.reshape(self.matrix), self.dtype)

    def from_bytes(self, raw: bytes) -> Array:
        return self.layout.from_bytes(raw, self.matrix, self.dtype).reshape(self.shape)

    def __getitem__(self, key: Index | tuple[Index, ...]) -> "Region":
        keys = key if isinstance(key, tuple) else (key,)
        if len(keys) > len(self.shape):
            raise KernelFault(f"{self.name} has {len(self.shape)} dimensions, not {len(keys)}")
        keys += (slice(None),) * (len(self.shape) - len(keys))
        spans = [self._inside(as_span(k, length), length) for k, length in zip(keys, self.shape, strict=True)]
        rows = spans[-2] if len(spans) > 1 else Span(0, 1)
        if len(spans) > 2:
            if any(span.size != 1 for span in spans[:-2]):
                raise KernelFault(f"one copy moves a matrix: index all but the last two axes of {self.name}")
            first = sum(span.start * prod(self.shape[i + 1 : -1]) for i, span in enumerate(spans[:-2]))
            rows = Span(rows.offset + first, rows.size, rows.anchor)
        return Region(self, rows, spans[-1])

    def _inside(self, span: Span, length: int) -> Span:
        base = span.anchor.start if span.anchor else 0
        start = base + span.offset
        if start < 0 or span.size < 0 or start + span.size > length:
            raise KernelFault(
                f"out of range: {start}:{start + span.size} on an axis of {length} of {self.name} {list(self.shape)}"
            )
        if span.anchor:
            span.anchor.highest = min(span.anchor.highest, length - span.size - span.offset)
            span.anchor.read |= span.offset < 0
        return span


class Region:
    """A rectangle of a tensor. Where it starts may depend on the work item's Origin."""

    __slots__ = ("column", "column_axis", "columns", "dtype", "row", "row_axis", "rows", "tensor")
    memory = Memory.GM

    def __init__(self, tensor: Tensor, rows: Span, columns: Span) -> None:
        self.tensor, self.dtype = tensor, tensor.dtype
        self.row, self.rows, self.row_axis = rows.offset, rows.size, rows.anchor.axis if rows.anchor else 0
        self.column, self.columns = columns.offset, columns.size
        self.column_axis = columns.anchor.axis if columns.anchor else 0

    @property
    def name(self) -> str:
        return self.tensor.name

    @property
    def nbytes(self) -> int:
        count, length = self.bursts
        return count * length

    @property
    def bursts(self) -> tuple[int, int]:
        """The stored rows that it touches, and the bytes in each."""
        count, width = self.tensor.layout.stored(self.rows, self.columns)
        return count, self.dtype.bytes(width)

    def slices(self, origin: Origin) -> tuple[slice, slice]:
        """Where it lies in the tensor's matrix."""
        row, column = origin[self.row_axis] + self.row, origin[self.column_axis] + self.column
        return slice(row, row + self.rows), slice(column, column + self.columns)
