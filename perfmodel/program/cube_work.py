"""The cube's instructions as Ascend C gives them: with modes, and with operands that are meant as they lie."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from perfmodel.numerics.dtypes import Array
from perfmodel.numerics.fixpipe import Conversion
from perfmodel.program.spans import Origin
from perfmodel.program.storage import Storage, View
from perfmodel.program.tiles import Tile
from perfmodel.program.work import ATOMICS, Copy, Demand, Mmad


@dataclass(slots=True, eq=False)
class FractalLoad(Copy):
    """LoadData."""

    contention: float = field(default=0, kw_only=True)
    """As a Buffer's, for a slot that is no buffer of a queue."""

    @property
    def demand(self) -> Demand:
        demand = super(FractalLoad, self).demand  # slots remake the class, which breaks super()
        return demand if demand.bank_contention else demand._replace(bank_contention=self.contention)


@dataclass(slots=True, eq=False)
class ScaleLoad(FractalLoad):
    """MX scales that travel without their operand."""

    @property
    def demand(self) -> Demand:
        return Demand(self.path, scale_bytes=self.dst.nbytes)


@dataclass(slots=True, eq=False)
class ImageLoad(FractalLoad):
    """Unfolds the windows of a convolution. `src` is one row, of the elements that they cover."""

    picks: Array = field(kw_only=True)
    """For each element of `dst`, its place in `src`. The place after the last is the `fill`."""

    def placed(self, values: Array, fill: Any) -> Array:
        picked: Array = np.append(values, np.array(fill, values.dtype)).take(self.picks)
        return picked


class Hf32(NamedTuple):
    """How the cube rounds float32 operands, to the nearest."""

    mantissa_bits: int
    ties_to_even: bool
    """Or else towards zero."""

    def rounded(self, values: Array) -> Array:
        bits, lost = values.view(np.uint32), 23 - self.mantissa_bits
        bump = (1 << lost - 1) - 1 + (bits >> lost & 1 if self.ties_to_even else 0)
        return np.where(np.isnan(values), values, ((bits + bump) >> lost << lost).view(np.float32))


@dataclass(slots=True, eq=False)
class FractalMmad(Mmad):
    """Its tiles are whole fractals along m and n, as the cube computes them, and stop at k."""

    sizes: tuple[int, int, int]
    """The m, n and k that were asked for."""
    mx_scales: tuple[Tile, Tile] | None
    hf32: Hf32 | None
    saturates: bool
    """Its floats stop at the largest, and NaN becomes 0."""

    @property
    def scales(self) -> tuple[Tile, Tile]:
        assert self.mx_scales
        return self.mx_scales

    @property
    def cube_type(self) -> str:
        return "hf32" if self.hf32 else self.a.dtype.name

    @property
    def name(self) -> str:
        return f"Mmad {'x'.join(map(str, self.sizes))} {self.cube_type}"

    def operands(self, storage: Storage, origin: Origin) -> tuple[Array, Array]:
        a, b = Mmad.operands(self, storage, origin)
        return (self.hf32.rounded(a), self.hf32.rounded(b)) if self.hf32 else (a, b)

    def apply(self, storage: Storage, origin: Origin) -> None:
        Mmad.apply(self, storage, origin)
        if self.saturates:
            storage.write(self.c, origin, np.nan_to_num(storage.read(self.c, origin)))


class Order(NamedTuple):
    """How FixPipe lays out what it reads, so that each row of its destination is one burst."""

    width: int = 0
    """NZ, in fractals of so many columns."""
    height: int = 0
    """The transposes of matrices of so many rows."""


@dataclass(slots=True, eq=False)
class Fixpipe(Copy):
    """`src` is the matrix in L0C, or several of them stacked."""

    order: Order = field(kw_only=True)
    conversion: Conversion = field(kw_only=True)
    factors: Tile | None = field(kw_only=True)
    """In the FixPipe buffer, one for each column."""
    ports: int = field(kw_only=True)

    @property
    def reads(self) -> Sequence[View]:
        return (self.src, *([self.dst] if self.atomic else ()), *([self.factors] if self.factors else ()))

    @property
    def demand(self) -> Demand:
        return super(Fixpipe, self).demand._replace(ports=self.ports)

    def placed(self, values: Array, fill: Any) -> Array:
        (width, height), (rows, columns) = self.order, values.shape
        if width:
            values = values.reshape(rows, -1, width).swapaxes(0, 1)
        elif height:
            values = values.reshape(-1, height, columns).swapaxes(1, 2)
        return values.reshape(self.dst.rows, self.dst.columns)

    def apply(self, storage: Storage, origin: Origin) -> None:
        factors = storage.read(self.factors, origin) if self.factors else None
        values = self.placed(self.conversion.apply(storage.read(self.src, origin), self.dst.dtype, factors), 0)
        if self.atomic:
            storage.combine(self.dst, origin, values, ATOMICS[self.atomic])
        else:
            storage.write(self.dst, origin, values)
