"""Buffers in on-chip memory, and typed views of them.

A tile takes the bytes of its fractal form, padding included, but its elements are kept in row order.
"""

from dataclasses import dataclass

from perfmodel.base.arith import round_up
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import DType, dtype, e8m0
from perfmodel.numerics.layouts import FRACTAL_ROWS, c0
from perfmodel.program.spans import Index, as_span
from perfmodel.program.units import Memory

Shape = int | tuple[int] | tuple[int, int]

MX_SHRINK = 16  # an operand's scales lie at 1/16 of its L0 address
_MX_OF = {Memory.L0A: Memory.L0A_MX, Memory.L0B: Memory.L0B_MX}


def padded(memory: Memory, rows: int, columns: int, type_: DType) -> tuple[int, int]:
    """The rows and the pitch, in elements, that a matrix takes in this memory."""
    if memory is Memory.UB or memory is Memory.BIAS_TABLE:
        return rows, round_up(columns, c0(type_))
    width = FRACTAL_ROWS if memory is Memory.L0C else 2 if type_ is e8m0 else c0(type_)
    return round_up(rows, FRACTAL_ROWS), round_up(columns, width)


def footprint(memory: Memory, shape: Shape, type_: DType, transposed: bool = False) -> int:
    """The bytes of a buffer that holds this shape."""
    sizes = (shape,) if isinstance(shape, int) else shape
    if len(sizes) == 1:
        return type_.bytes(sizes[0])
    rows, pitch = padded(memory, sizes[transposed], sizes[not transposed], type_)
    return type_.bytes(rows * pitch)


@dataclass(slots=True, eq=False)
class Buffer:
    name: str
    memory: Memory
    address: int
    size: int
    transposed: bool = False
    """A B operand: it is indexed [k, n] and stored with k contiguous."""
    vector_core: int = 0
    """Which of the AI core's AIVs declared it. An AIV's own instructions always use its own UB."""
    contention: float = 0
    """The share of the L1 slots that MTE2 may be filling, while this one is read, that lie in its bank."""


@dataclass(slots=True, eq=False)
class Tile:
    """A matrix or a vector inside one buffer. `start` and `pitch` count elements."""

    buffer: Buffer
    dtype: DType
    start: int
    rows: int
    columns: int
    pitch: int
    flat: bool = False

    @classmethod
    def whole(cls, buffer: Buffer, shape: Shape, type_: DType) -> "Tile":
        return cls(buffer, type_, 0, 1, 0, 0).view(shape)

    @property
    def name(self) -> str:
        return self.buffer.name

    @property
    def memory(self) -> Memory:
        return self.buffer.memory

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.columns,) if self.flat else (self.rows, self.columns)

    @property
    def size(self) -> int:
        return self.rows * self.columns

    @property
    def address(self) -> int:
        return self.buffer.address + self.start * self.dtype.bits // 8

    @property
    def stored(self) -> tuple[int, int]:
        """The stored rows, which are `pitch` apart, and the elements in each."""
        return (self.columns, self.rows) if self.buffer.transposed and not self.flat else (self.rows, self.columns)

    @property
    def nbytes(self) -> int:
        """What a copy of it moves: whole fractals."""
        return footprint(self.memory, self.columns if self.flat else self.stored, self.dtype)

    def view(self, shape: Shape, type_: DType | str | None = None, pitch: int | None = None) -> "Tile":
        """The bytes from this tile's start on, in another shape or type. Rows are padded unless `pitch` is given."""
        new = self.dtype if type_ is None else type_ if isinstance(type_, DType) else dtype(type_)
        sizes = (shape,) if isinstance(shape, int) else shape
        start, inside = divmod(self.start * self.dtype.bits, new.bits)
        if inside:
            raise KernelFault(f"misaligned: this part of {self.name} starts inside an element of {new}")
        if len(sizes) not in (1, 2):
            raise KernelFault(f"a view of {self.name} is a vector or a matrix, not {list(sizes)}")
        if len(sizes) == 1:
            tile = Tile(self.buffer, new, start, 1, sizes[0], round_up(sizes[0], 2), flat=True)
        else:
            tile = Tile(self.buffer, new, start, sizes[0], sizes[1], 0)
            tile.pitch = pitch or padded(self.memory, *tile.stored, new)[1]
        lines, width = tile.stored
        if tile.pitch < width:
            raise KernelFault(f"out of range: rows of {width} elements of {self.name} cannot have the pitch {pitch}")
        end = new.bytes(start + (lines - 1) * tile.pitch + width)
        if end > self.buffer.size or min(sizes) < 0:
            raise KernelFault(
                f"out of range: {list(sizes)} of {new} ends at byte {end:,} of {self.name}, "
                f"which holds {self.buffer.size:,} B"
            )
        if new.bits == 4 and tile.pitch % 2:
            raise KernelFault(f"misaligned: rows of {new} in {self.name} must start on whole bytes")
        return tile

    def __getitem__(self, key: Index | tuple[Index, Index]) -> "Tile":
        everything = slice(None)
        keys = key if isinstance(key, tuple) else (everything, key) if self.flat else (key, everything)
        if len(keys) != 2:
            raise KernelFault(f"{self.name} {list(self.shape)} cannot take {len(keys)} indices")
        rows, columns = as_span(keys[0], self.rows), as_span(keys[1], self.columns)
        row, column = rows.start, columns.start
        if not (0 <= row <= row + rows.size <= self.rows and 0 <= column <= column + columns.size <= self.columns):
            wanted = f"{column}:{columns.stop}" if self.flat else f"{row}:{rows.stop}, {column}:{columns.stop}"
            raise KernelFault(f"out of range: [{wanted}] of {self.name} {list(self.shape)}")
        across = self.buffer.transposed and not self.flat
        start = self.start + (column * self.pitch + row if across else row * self.pitch + column)
        return Tile(self.buffer, self.dtype, start, rows.size, columns.size, self.pitch, self.flat)

    def mx_scales(self) -> "Tile":
        """Where the cube looks for the scales of this L0A or L0B tile."""
        own = self.buffer
        side = Buffer(
            f"{own.name} scales", _MX_OF[own.memory], own.address // MX_SHRINK, own.size // MX_SHRINK, own.transposed
        )
        first_row, first_k = divmod(self.start, self.pitch)
        rows, columns = (self.rows // 32, self.columns) if own.transposed else (self.rows, self.columns // 32)
        pitch = self.pitch // 32
        return Tile(side, e8m0, first_row * pitch + first_k // 32, rows, columns, pitch)
