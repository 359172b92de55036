"""Global memory: allocations of bytes, the tensors that give them shapes and types, and the parts that copies move."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from operator import index
from typing import Literal

import numpy as np

from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array, DType, dtype
from perfmodel.numerics.layouts import ROW_MAJOR, Layout
from perfmodel.program.footprints import Footprint
from perfmodel.program.patterns import Pattern, Stride, blocked, line, stepped, strided
from perfmodel.program.spans import Index, Origin, Span, as_span, step_of
from perfmodel.program.units import Memory

POISON = 0xFF  # NaN in every wide float and in e8m0, so that a read of unwritten memory shows

Role = Literal["input", "output", "inout"]


@dataclass(eq=False)
class Allocation:
    """Bytes in GM. Tensors of several shapes and types, in several launches, may lie in one."""

    size: int = 0
    shared: bool = False
    """It stays on the device after its launch."""
    pitches: Counter[int] = field(default_factory=Counter)
    """How many of the copies' rows lie each number of bytes apart."""

    @property
    def pitch(self) -> int:
        """L2 and the sanitizer see it as rows of this many bytes, which makes most copies one rectangle."""
        return max(self.pitches, key=self.pitches.__getitem__)


@dataclass(frozen=True, eq=False)
class Tensor:
    """Indices are logical whatever the layout. Leading dimensions fold into the rows of one matrix."""

    name: str
    shape: tuple[int, ...]
    dtype: DType
    role: Role
    layout: Layout = ROW_MAJOR
    allocation: Allocation = field(default_factory=Allocation)
    offset: int = 0
    """In bytes, from the start of the allocation."""
    fill: float | None = None
    """What the host sets an output to before the launch."""
    is_workspace: bool = False

    def __post_init__(self) -> None:
        self.allocation.size = self.allocation.size or self.nbytes
        self.allocation.pitches[self.pitch] += 0

    @property
    def given(self) -> bool:
        return self.role != "output"

    @property
    def initialised(self) -> bool:
        """The host sets its elements before the launch."""
        return self.given or self.fill is not None

    @property
    def written(self) -> bool:
        return self.role != "input"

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

    @cached_property
    def footprint(self) -> Footprint:
        return Region(self, *(Span(0, size) for size in self.matrix)).footprint((0,))

    def to_bytes(self, values: Array) -> bytes:
        return self.layout.to_bytes(values.reshape(self.matrix), self.dtype)

    def from_bytes(self, raw: bytes) -> Array:
        return self.layout.from_bytes(raw, self.matrix, self.dtype).reshape(self.shape)

    def stored(self, values: Array) -> Array:
        """Its bytes, with zeros for any padding."""
        memory = np.zeros(self.nbytes, np.uint8)
        self.footprint.write(memory, values.reshape(self.matrix))
        return memory

    def read(self, memory: Array) -> Array:
        """Its values in the bytes of its allocation."""
        return self.footprint.read(memory).reshape(self.shape)

    def view(
        self,
        shape: int | tuple[int, ...],
        type_: DType | str | None = None,
        layout: Layout = ROW_MAJOR,
        offset: int = 0,
    ) -> "Tensor":
        """The bytes from `offset` on, in another shape, type or layout."""
        sizes = tuple(map(index, shape if isinstance(shape, tuple | list) else (shape,)))
        new = self.dtype if type_ is None else dtype(type_)
        if not sizes or min(sizes) < 1 or offset < 0 or 8 * (self.offset + offset) % new.bits:
            raise KernelFault(f"a view of {self.name} cannot be {list(sizes)} of {new} from byte {offset:,}")
        view = replace(self, shape=sizes, dtype=new, layout=layout, offset=self.offset + offset)
        if offset + view.nbytes > self.nbytes:
            raise KernelFault(
                f"out of range: {list(sizes)} of {new} ends at byte {offset + view.nbytes:,} of {self.name}, "
                f"which holds {self.nbytes:,} B"
            )
        return view

    def strided(self, length: int, *strides: Stride, start: int = 0) -> "Region":
        """See `Region.strided`. It counts the elements as they are stored."""
        return self.view(8 * self.nbytes // self.dtype.bits)[:].strided(length, *strides, start=start)

    def __getitem__(self, key: Index | tuple[Index, ...]) -> "Region":
        keys = key if isinstance(key, tuple) else (key,)
        if len(keys) > len(self.shape):
            raise KernelFault(f"{self.name} has {len(self.shape)} dimensions, not {len(keys)}")
        keys += (slice(None),) * (len(self.shape) - len(keys))
        *leading, columns = [self._inside(as_span(k, size), size) for k, size in zip(keys, self.shape, strict=True)]
        if len(leading) > 1:
            region, row_step = self._across_axes(leading, columns, keys)
        else:
            region, row_step = (
                Region(self, leading[0] if leading else Span(0, 1), columns),
                step_of(keys[0]) if leading else 1,
            )
        return region.stepped(row_step, step_of(keys[-1]))

    def _across_axes(self, leading: list[Span], columns: Span, keys: tuple[Index, ...]) -> tuple["Region", int]:
        """The rows run along the one leading axis that has more than one index."""
        wide = [axis for axis, span in enumerate(leading) if len(range(0, span.size, step_of(keys[axis]))) != 1]
        if len(wide) > 1:
            raise KernelFault(f"one copy moves a matrix: index all but two axes of {self.name}, one of them the last")
        rows_in = [prod(self.shape[axis + 1 : -1]) for axis in range(len(leading))]
        first = sum(span.offset * rows for span, rows in zip(leading, rows_in, strict=True))
        size, apart, step = (leading[wide[0]].size, rows_in[wide[0]], step_of(keys[wide[0]])) if wide else (1, 1, 1)
        region = Region(self, Span(first, size and (size - 1) * apart + 1), columns)
        region.row_axes = tuple(
            (span.anchor.axis, rows) for span, rows in zip(leading, rows_in, strict=True) if span.anchor
        )
        return region, apart * step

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


def upload(tensor: Tensor, inputs: Mapping[str, Array], gm: Mapping[Allocation, Array]) -> Array:
    """The bytes of a tensor's allocation when its launch starts. `gm` is what earlier launches have left."""
    if tensor.fill is not None:
        return tensor.stored(np.full(tensor.shape, tensor.dtype.encode(np.array(tensor.fill))))
    if tensor.allocation in gm:  # a copy, so that the earlier launch's outputs stay as they were
        return gm[tensor.allocation].copy() if tensor.written else gm[tensor.allocation]
    return tensor.stored(inputs[tensor.name]) if tensor.given else np.full(tensor.nbytes, POISON, np.uint8)


class Region:
    """A rectangle of a tensor, or a `pattern` from its corner. Where it starts may depend on the work item's Origin."""

    __slots__ = ("column", "column_axis", "columns", "dtype", "pattern", "row", "row_axes", "rows", "tensor")
    memory = Memory.GM

    def __init__(self, tensor: Tensor, rows: Span, columns: Span) -> None:
        self.tensor, self.dtype = tensor, tensor.dtype
        self.row, self.rows, self.column, self.columns = rows.offset, rows.size, columns.offset, columns.size
        self.row_axes: tuple[tuple[int, int], ...] = ((rows.anchor.axis, 1),) if rows.anchor else ()
        """The places in an Origin that move it down, each with the rows for one index."""
        self.column_axis = columns.anchor.axis if columns.anchor else 0
        self.pattern: Pattern | None = None

    @property
    def name(self) -> str:
        return self.tensor.name

    @property
    def row_axis(self) -> int:
        return self.row_axes[-1][0] if self.row_axes else 0

    @property
    def size(self) -> int:
        return self.rows * self.columns

    @property
    def nbytes(self) -> int:
        count, length = self.bursts
        return count * length

    @property
    def bursts(self) -> tuple[int, int]:
        """How many runs of bytes a copy engine moves, and the bytes in each."""
        if self.pattern is None:
            count, width = self.tensor.layout.stored(self.rows, self.columns)
        else:
            count, width = (self.size, 1) if self.stored_pattern.scattered else self.stored_pattern.shape
        return count, self.dtype.bytes(width)

    @property
    def pitch(self) -> int:
        """The bytes from the start of one burst to that of the next."""
        if self.pattern is None:
            return self.tensor.pitch
        rows, columns = self.stored_pattern
        return (columns if self.stored_pattern.scattered else rows)[0].stride * self.dtype.bits // 8

    @property
    def stored_pattern(self) -> Pattern:
        """With the stored rows first."""
        assert self.pattern
        return self.pattern.turned if self.tensor.layout.transposed else self.pattern

    def vote_for_pitch(self, uses: int = 1) -> None:
        count, length = self.bursts
        if count > 1 and self.pitch >= length and not (self.pattern and self.stored_pattern.scattered):
            self.tensor.allocation.pitches[self.pitch] += uses * count

    def corner(self, origin: Origin) -> tuple[int, int]:
        """Its first row and column in the tensor's matrix."""
        row = self.row
        for axis, rows in self.row_axes:
            row += origin[axis] * rows
        return row, origin[self.column_axis] + self.column

    def slices(self, origin: Origin) -> tuple[slice, slice]:
        """Where it lies in that matrix, if it has no pattern."""
        row, column = self.corner(origin)
        return slice(row, row + self.rows), slice(column, column + self.columns)

    def footprint(self, origin: Origin) -> Footprint:
        tensor, bits = self.tensor, self.dtype.bits
        transposed, fold, _ = tensor.layout
        order, pitch = -1 if transposed else 1, 8 * tensor.pitch // bits
        (major, minor), (majors, minors) = self.corner(origin)[::order], (self.rows, self.columns)[::order]
        start = 8 * tensor.offset // bits + major // fold * pitch + minor * fold
        if self.pattern:
            return Footprint(start, self.dtype, self.pattern)
        down = blocked(major % fold, majors, fold, pitch) if fold > 1 else line(majors, pitch)
        return Footprint(start, self.dtype, Pattern(*(down, line(minors, fold))[::order]))

    def __getitem__(self, key: Index | tuple[Index, Index]) -> "Region":
        """A part of it. This is how the spans of a work item take steps: `x[rows, columns][::2]`."""
        everything = slice(None)
        flat = len(self.tensor.shape) == 1
        keys = key if isinstance(key, tuple) else (everything, key) if flat else (key, everything)
        if self.pattern or len(keys) != 2:
            raise KernelFault(f"a part of {self.name} takes two indices, and none once it has steps or strides")
        rows, columns = as_span(keys[0], self.rows), as_span(keys[1], self.columns)
        if not (0 <= rows.start <= rows.stop <= self.rows and 0 <= columns.start <= columns.stop <= self.columns):
            wanted = f"{rows.start}:{rows.stop}, {columns.start}:{columns.stop}"
            raise KernelFault(f"out of range: [{wanted}] of a part of {self.name} of {[self.rows, self.columns]}")
        return self._part(rows.start, columns.start, (rows.size, columns.size)).stepped(*map(step_of, keys))

    def strided(self, length: int, *strides: Stride, start: int = 0) -> "Region":
        """Rows of `length` elements within this one row, placed by up to three pairs of a count and a stride.

        The outermost pair comes first. A stride may be 0 or negative, and `start` is the first row's place.
        """
        if self.pattern or self.rows != 1 or self.tensor.layout != ROW_MAJOR:
            raise KernelFault(
                f"strides apply to a whole tensor, or to one row of a row-major one, not this of {self.name}"
            )
        pattern = strided(self.name, self.columns, start, length, strides)
        return self._part(0, start, pattern.shape, pattern)

    def stepped(self, row_step: int, column_step: int) -> "Region":
        if (row_step == 1 or self.rows <= 1) and (column_step == 1 or self.columns <= 1):
            return self
        layout = self.tensor.layout
        if layout.fold > 1:
            raise KernelFault(f"{self.name} is stored in fractals, so its rows and columns cannot be skipped")
        order, pitch = -1 if layout.transposed else 1, 8 * self.tensor.pitch // self.dtype.bits
        (majors, minors), (down, across) = (self.rows, self.columns)[::order], (row_step, column_step)[::order]
        pattern = Pattern(*stepped(majors, minors, pitch, (down, across))[::order])
        return self._part(0, 0, pattern.shape, pattern)

    def _part(self, row: int, column: int, shape: tuple[int, int], pattern: Pattern | None = None) -> "Region":
        part = Region(self.tensor, Span(self.row + row, shape[0]), Span(self.column + column, shape[1]))
        part.row_axes, part.column_axis, part.pattern = self.row_axes, self.column_axis, pattern
        return part
