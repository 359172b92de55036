"""A store out of L0C, whichever call asks for it, as FixPipe's instructions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from perfmodel.ascendc.calls.copies.atomics import atomic_of
from perfmodel.ascendc.calls.cube.fractals import nz, repeated, require_at_most, require_in, route
from perfmodel.ascendc.calls.cube.unit_flags import UnitFlags
from perfmodel.ascendc.core import Operand, SourceCore
from perfmodel.ascendc.wire import Global, Local
from perfmodel.base.arith import round_up
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import float32, uint64
from perfmodel.numerics.fixpipe import Conversion
from perfmodel.numerics.layouts import FRACTAL_ROWS, c0
from perfmodel.program.cube_work import Fixpipe, Order
from perfmodel.program.instructions import Flag
from perfmodel.program.patterns import Pattern, line, reach
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Memory

NZ, ROW_MAJOR, COLUMN_MAJOR = "NZ", "ROW_MAJOR", "COLUMN_MAJOR"
BY_ROWS, BY_COLUMNS = 1, 2  # how dualDstCtl halves a matrix


class Batch(NamedTuple):
    matrices: int = 1
    src_stride: int = 0
    """In rows of L0C."""
    dst_stride: int = 0


@dataclass(frozen=True)
class Store:
    """The destination's strides count its elements."""

    dst: Operand
    src: Local
    rows: int
    columns: int
    height: int
    """The rows of L0C from one block of 16 columns to the next."""
    layout: str
    pitch: int
    """From one row of the destination to the next, or in NZ from one block of columns."""
    batch: Batch
    conversion: Conversion
    factors: Local | None
    unit_flag: int
    splits: bool
    """Channel split: NZ in fractals of 8 columns."""
    row_step: int = 1
    halves: int = 0
    vector_core: int = 0

    @property
    def width(self) -> int:
        """Of a fractal of the destination. Types of a byte merge two into one."""
        return c0(self.dst.dtype) if self.splits or self.dst.dtype.bits == 8 else FRACTAL_ROWS

    @property
    def source(self) -> Pattern:
        down = repeated(
            line(self.rows, FRACTAL_ROWS * self.row_step), self.batch.matrices, FRACTAL_ROWS * self.batch.src_stride
        )
        return Pattern(down, nz(self.rows, self.columns, FRACTAL_ROWS, self.height).columns)

    def part(self, first: int, columns: int) -> "Store":
        """Some of its columns, from the start of a fractal."""
        step = first if self.layout == ROW_MAJOR else self.pitch * (first // self.width if self.layout == NZ else first)
        return replace(
            self,
            dst=self.dst.at(self.dst.dtype.bytes(step)),
            src=self.src.at(self.src.dtype.bytes(first * self.height)),
            columns=columns,
            factors=self.factors and self.factors.at(uint64.bytes(first)),
        )

    def matrix(self, number: int) -> "Store":
        return replace(
            self,
            dst=self.dst.at(self.dst.dtype.bytes(number * self.batch.dst_stride)),
            src=self.src.at(self.src.dtype.bytes(number * self.batch.src_stride * FRACTAL_ROWS)),
            batch=Batch(),
        )


def issue(core: SourceCore, store: Store) -> None:
    """One instruction of the chip. Where it takes several here, those after the first stand for none."""
    if not (store.rows and store.columns and store.batch.matrices):
        return
    _check(core, store)
    apart = store.unit_flag and store.batch.matrices > 1  # each may be the result of another Mmad
    for number, whole in enumerate(map(store.matrix, range(store.batch.matrices)) if apart else (store,)):
        trails = leads = None
        if whole.unit_flag:
            start, size = whole.src.address, whole.src.dtype.bytes
            nbytes = size(round_up(whole.rows, FRACTAL_ROWS) * round_up(whole.columns, FRACTAL_ROWS))
            end = start + size(reach(whole.source)[1])
            trails, leads = core.state(UnitFlags).store(core, whole.unit_flag, start, end, nbytes)
        pieces = list(_pieces(whole))
        for piece in pieces:
            first, last = piece is pieces[0], piece is pieces[-1]
            _emit(core, piece, int(first and not number), trails if first else None, leads if last else None)


def _pieces(store: Store) -> Iterator[Store]:
    if store.halves == BY_ROWS:
        yield (half := replace(store, rows=store.rows // 2, vector_core=0))
        yield replace(half, src=store.src.at(store.src.dtype.bytes(half.rows * FRACTAL_ROWS)), vector_core=1)
    elif store.halves == BY_COLUMNS:
        half_width = store.columns // 2
        for side in range(2):
            yield replace(store.part(side * half_width, half_width), dst=store.dst, vector_core=side)
    elif store.layout == NZ and store.columns > store.width and (odd := store.columns % store.width):
        yield store.part(0, store.columns - odd)
        yield store.part(store.columns - odd, odd)
    else:
        yield store


def _emit(core: SourceCore, store: Store, repeats: int, trails: Flag | None, leads: Flag | None) -> None:
    dst, rows, columns, batch = store.dst, store.rows, store.columns, store.batch
    if store.layout == NZ:
        width = min(store.width, columns)
        order, (bursts, length) = Order(width=width), (columns // width, rows * width)
    else:
        order, (bursts, length) = (
            (Order(), (rows, columns)) if store.layout == ROW_MAJOR else (Order(height=rows), (columns, rows))
        )
    written = core.spread(
        dst, Pattern(repeated(line(bursts, store.pitch), batch.matrices, batch.dst_stride), line(length))
    )
    if isinstance(written, Tile) and store.vector_core:
        written.buffer = replace(written.buffer, vector_core=store.vector_core)
    pipe, path = route(core, Memory.L0C, dst.memory)
    core.emit(
        Fixpipe,
        pipe,
        path,
        written,
        core.spread(store.src, store.source),
        bypass_l2=isinstance(dst, Global) and bool(dst.uncached & 2) and not atomic_of(core, dst),
        atomic=atomic_of(core, dst) if isinstance(dst, Global) else None,
        repeats=repeats,
        trails=trails,
        leads=leads,
        order=order,
        conversion=store.conversion,
        factors=store.factors and core.run(store.factors, columns),
        ports=2 if store.halves else 1,
    )


def _check(core: SourceCore, store: Store) -> None:
    require_in(core, "source", store.src, Memory.L0C)
    require_in(core, "destination", store.dst, Memory.GM, Memory.L1, Memory.UB)
    require_at_most(core, core.chip.rules.fields.fixpipe_columns, nSize=store.columns)
    require_at_most(core, BY_COLUMNS, dualDstCtl=store.halves)
    plain = store.dst.dtype is store.src.dtype and not store.conversion.relu and store.conversion.factor is None
    multiple = store.width if store.splits else FRACTAL_ROWS
    rules = (
        (not store.pitch, "its dstStride must not be 0"),
        (not store.row_step, "with NZ2DN its srcNzC0Stride must not be 0"),
        (store.row_step > 1 and store.unit_flag, "the unit flag needs a srcNzC0Stride of 1"),
        (store.layout == NZ and store.columns % multiple, f"to store NZ, its nSize must be a multiple of {multiple}"),
        (
            store.splits and (store.layout != NZ or store.dst.dtype is not float32 or store.unit_flag),
            "channel split is for float32 in NZ, without the unit flag",
        ),
        (
            store.halves and (store.layout == COLUMN_MAJOR or store.factors or not plain),
            "with two destinations it cannot convert, quantise, apply ReLU or transpose",
        ),
        (store.halves == BY_ROWS and store.rows % 2, "to be halved, its mSize must be even"),
        (store.halves == BY_COLUMNS and store.columns % 32, "to be halved, its nSize must be a multiple of 32"),
    )
    for broken, rule in rules:
        if broken:
            raise KernelFault(f"{core.call} out of L0C: {rule}")
