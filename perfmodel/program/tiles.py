"""Buffers in on-chip memory, and typed views of them.

A matrix lies row by row in UB and the bias table, and in fractals elsewhere. Fractals run down the rows first (NZ),
or along them (ZZ). A B operand is stored as its transpose, which makes NZ the ZN of L0B.
"""

from dataclasses import dataclass, field, replace

from perfmodel.base.arith import round_up
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import DType, dtype, e8m0
from perfmodel.numerics.layouts import FRACTAL_ROWS, c0
from perfmodel.numerics.mx import GROUP
from perfmodel.program.footprints import Footprint
from perfmodel.program.patterns import Pattern, Stride, blocked, line, stepped, strided
from perfmodel.program.spans import Index, Origin, as_span, step_of
from perfmodel.program.units import Memory

Shape = int | tuple[int] | tuple[int, int]

MX_SHRINK = 16  # an operand's scales lie at 1/16 of its L0 address
MX_OF = {Memory.L0A: Memory.L0A_MX, Memory.L0B: Memory.L0B_MX}
_IN_ROWS = (Memory.UB, Memory.BIAS_TABLE, Memory.FIXPIPE_BUFFER)


def fractal_width(memory: Memory, type_: DType) -> int:
    return FRACTAL_ROWS if memory is Memory.L0C else 2 if type_ is e8m0 else c0(type_)


def padded(memory: Memory, rows: int, columns: int, type_: DType) -> tuple[int, int]:
    """The rows and the pitch, in elements, that a matrix takes in this memory."""
    if memory in _IN_ROWS:
        return rows, round_up(columns, c0(type_))
    return round_up(rows, FRACTAL_ROWS), round_up(columns, fractal_width(memory, type_))


def bytes_for(memory: Memory, shape: Shape, type_: DType, transposed: bool = False) -> int:
    """The size of a buffer that holds this shape."""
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
    zz: bool = False
    """Its fractals run along the rows, as those of MX scales always do."""
    contention: float = 0
    """The share of the L1 slots that MTE2 may be filling, while this one is read, that lie in its bank."""
    raw: bool = False
    """Ascend C addresses it: its views are meant as they lie, and may reach into other buffers."""


@dataclass(slots=True, eq=False)
class Tile:
    """A matrix or a vector inside one buffer. `start` and `pitch` count elements as if it lay row by row."""

    buffer: Buffer
    dtype: DType
    start: int
    rows: int
    columns: int
    pitch: int
    flat: bool = False
    base: int = 0
    """The start of the whole matrix that it is a part of."""
    height: int = 0
    """That matrix's padded rows, if it lies in fractals."""
    pattern: Pattern | None = None
    """Its strides and mask, if it has any. They replace the layout."""
    _footprint: Footprint | None = field(default=None, init=False, repr=False)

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
        """The byte of its first element."""
        start = self.start
        if self.height and start != self.base:
            start = self.base + sum(axis[0].offset for axis in self._fractals(1, 1))
        return self.buffer.address + start * self.dtype.bits // 8

    @property
    def turned(self) -> bool:
        """Whether it is stored as its transpose."""
        return self.buffer.transposed and not self.flat and not self.pattern

    @property
    def stored(self) -> tuple[int, int]:
        """The stored rows, and the elements in each."""
        return (self.columns, self.rows) if self.turned else (self.rows, self.columns)

    @property
    def nbytes(self) -> int:
        """What a copy of it moves: whole fractals."""
        if self.pattern:
            return self.rows * self.dtype.bytes(self.columns)
        return bytes_for(self.memory, self.columns if self.flat else self.stored, self.dtype)

    def footprint(self, _: Origin = ()) -> Footprint:
        """In its memory. Buffers have their addresses by the time that anything asks."""
        if self._footprint is None and self.height:
            self._lay(self.base, self._fractals(*self.stored))
        return self._footprint or self.lay_in_rows()

    def lay_in_rows(self) -> Footprint:
        """From now on it lies row by row, whatever its memory."""
        lines, width = self.stored
        return self._lay(self.start, self.pattern or Pattern(line(lines, self.pitch), line(width)))

    def _lay(self, start: int, stored: Pattern) -> Footprint:
        start += 8 * self.buffer.address // self.dtype.bits
        self._footprint = Footprint(start, self.dtype, stored.turned if self.turned else stored)
        return self._footprint

    def _fractals(self, lines: int, size: int) -> Pattern:
        (top, left), width = divmod(self.start - self.base, self.pitch), fractal_width(self.memory, self.dtype)
        if self.buffer.zz or self.dtype is e8m0:
            down = blocked(top, lines, FRACTAL_ROWS, FRACTAL_ROWS * self.pitch, width)
            return Pattern(down, blocked(left, size, width, FRACTAL_ROWS * width))
        return Pattern(blocked(top, lines, self.height, 0, width), blocked(left, size, width, self.height * width))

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
            tile = Tile(self.buffer, new, start, 1, sizes[0], round_up(sizes[0], 2), True, start)
        else:
            tile = Tile(self.buffer, new, start, sizes[0], sizes[1], 0, False, start)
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
        if not tile.flat and tile.pitch and self.memory not in _IN_ROWS:
            tile.base, tile.height = self._matrix_of(tile)
        return tile

    def as_stored(self) -> "Tile":
        """A whole B operand as the [n, k] matrix that it is stored as."""
        if not self.turned or self.start != self.base:
            raise KernelFault(f"only a whole matrix in B1 or B2 is stored as its transpose, not this of {self.name}")
        return replace(self, buffer=replace(self.buffer, transposed=False), rows=self.columns, columns=self.rows)

    def _matrix_of(self, view: "Tile") -> tuple[int, int]:
        """A view of this tile's pitch is a part of its matrix. One row, or one with no room for fractals, has none."""
        lines, width = view.stored
        if self.height and (view.dtype, view.pitch) == (self.dtype, self.pitch):
            top, left = divmod(self.start - self.base, self.pitch)
            if top + lines <= self.height and left + width <= self.pitch:
                return self.base, self.height
        height = round_up(lines, FRACTAL_ROWS)
        fits = view.dtype.bytes(view.start + height * view.pitch) <= self.buffer.size
        whole = view.pitch % fractal_width(self.memory, view.dtype) == 0
        return view.start, height if lines > 1 and fits and whole else 0

    def __getitem__(self, key: Index | tuple[Index, Index]) -> "Tile":
        everything = slice(None)
        keys = key if isinstance(key, tuple) else (everything, key) if self.flat else (key, everything)
        if len(keys) != 2:
            raise KernelFault(f"{self.name} {list(self.shape)} cannot take {len(keys)} indices")
        if self.pattern:
            raise KernelFault(f"this part of {self.name} has steps or strides; slice the tile before it takes them")
        rows, columns = as_span(keys[0], self.rows), as_span(keys[1], self.columns)
        row, column = rows.start, columns.start
        if not (0 <= row <= row + rows.size <= self.rows and 0 <= column <= column + columns.size <= self.columns):
            wanted = f"{column}:{columns.stop}" if self.flat else f"{row}:{rows.stop}, {column}:{columns.stop}"
            raise KernelFault(f"out of range: [{wanted}] of {self.name} {list(self.shape)}")
        start = self.start + (column * self.pitch + row if self.turned else row * self.pitch + column)
        part = Tile(
            self.buffer, self.dtype, start, rows.size, columns.size, self.pitch, self.flat, self.base, self.height
        )
        steps = step_of(keys[0]), step_of(keys[1])
        return part if steps == (1, 1) else part._stepped(steps)

    def _stepped(self, steps: tuple[int, int]) -> "Tile":
        if self.memory is not Memory.UB:
            raise KernelFault(f"only a tile in UB takes steps, and {self.name} is in {self.memory}")
        pattern = stepped(self.rows, self.columns, self.pitch, steps)
        rows, columns = pattern.shape
        return replace(
            self,
            rows=rows,
            columns=columns,
            pitch=self.pitch * steps[0],
            pattern=pattern if pattern.scattered else None,
        )

    def strided(self, length: int, *strides: Stride, start: int = 0) -> "Tile":
        """Rows of `length` elements within this tile's bytes, placed by up to three pairs of a count and a stride.

        The outermost pair comes first. A stride may be 0 or negative, and `start` is the first row's place.
        """
        if not self.flat or self.pattern:
            raise KernelFault(f"strides apply to a flat tile, but {self.name} is {list(self.shape)}; view it as one")
        return self.spread(strided(self.name, self.columns, start, length, strides), start)

    def spread(self, pattern: Pattern, start: int = 0) -> "Tile":
        """The elements at the pattern's offsets from this tile's element `start`."""
        start += self.start
        return Tile(self.buffer, self.dtype, start, *pattern.shape, pattern.rows[0].stride, False, start, 0, pattern)

    def repeat(self, number: int) -> "Tile":
        """One row of a vector call's operand."""
        assert self.pattern
        return self.spread(Pattern(line(1), self.pattern.columns), number * self.pitch)

    def mx_scales(self) -> "Tile":
        """Where the cube looks for the scales of this L0A or L0B tile."""
        own = self.buffer
        side = Buffer(
            f"{own.name} scales", MX_OF[own.memory], own.address // MX_SHRINK, own.size // MX_SHRINK, own.transposed
        )
        top, left = divmod(self.start - self.base, self.pitch)
        rows, columns = (self.rows // GROUP, self.columns) if own.transposed else (self.rows, self.columns // GROUP)
        base, pitch = self.dtype.bytes(self.base) // MX_SHRINK, self.pitch // GROUP
        height = 0 if pitch % 2 else self.height
        return Tile(side, e8m0, base + top * pitch + left // GROUP, rows, columns, pitch, False, base, height)
