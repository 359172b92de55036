"""The instructions that touch data. Each says what it reads and writes and what it asks of the chip, and computes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from perfmodel.base.arith import round_up
from perfmodel.base.errors import KernelFault
from perfmodel.numerics import mx
from perfmodel.numerics.dtypes import Array, DType
from perfmodel.numerics.layouts import FRACTAL_ROWS, c0
from perfmodel.program.banks import Banking, Waits
from perfmodel.program.formulas import Formula
from perfmodel.program.instructions import Flag, Instruction
from perfmodel.program.spans import Origin
from perfmodel.program.storage import Storage, View
from perfmodel.program.tensors import Region
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Memory

SMALL_MMAD = 10  # in fractals of C. Below it the next Mmad can overtake it, unless a barrier stands between them
ATOMICS = {"add": np.add, "max": np.maximum, "min": np.minimum}


class Loop(NamedTuple):
    """The register operations of a vector function, from which its time follows."""

    iterations: int
    loads: int
    stores: int
    ops: tuple[str, ...]
    """One iteration's operations, by their names in the chip's `vector.ops`."""
    chain: tuple[str, ...] | None = None
    """Those on its longest dependent chain. By default all are."""


class Demand(NamedTuple):
    """What an instruction asks of the chip. Its time follows from this alone."""

    path: str | None = None
    """A key of the chip's `paths`."""
    nbytes: int = 0
    bursts: tuple[int, int, int] | None = None
    """If it reaches L2: how many, and the bytes of each and from one to the next."""
    converts: bool = False
    """It turns those from ND to NZ."""
    scale_bytes: int = 0
    transposes_bytes: bool = False
    """It transposes elements of 8 bits or fewer."""
    bank_contention: float = 0
    cube_type: str | None = None
    macs: int = 0
    """The useful ones."""
    padded_macs: int = 0
    loops: tuple[Loop, ...] = ()
    waits: tuple[Waits, ...] = ()
    """In UB's banks: one for each loop, or for a copy. There are none where the addresses are not known."""
    scalar_accesses: int = 0
    ports: int = 1
    """How many of the path's it uses at once."""


@dataclass(slots=True, eq=False)
class Work(Instruction):
    trails: Flag | None = field(default=None, kw_only=True)
    """The unit flag: it follows the instruction that `leads` this flag through L0C, 512 B behind."""
    leads: Flag | None = field(default=None, kw_only=True)
    repeats: int = field(default=1, kw_only=True)
    """The hardware instructions that it stands for."""
    atomic: str | None = field(default=None, kw_only=True)
    """`add`, `max` or `min`: how its store combines with what GM holds."""
    banking: tuple[Banking, ...] = field(default=(), kw_only=True)
    """What each of its loops, or its copy, meets in UB's banks."""

    @property
    def name(self) -> str:
        raise NotImplementedError

    @property
    def reads(self) -> Sequence[View]:
        raise NotImplementedError

    @property
    def writes(self) -> Sequence[View]:
        raise NotImplementedError

    @property
    def demand(self) -> Demand:
        raise NotImplementedError

    @property
    def region(self) -> Region | None:
        """Its operand in GM, if it has one."""
        return None

    def apply(self, storage: Storage, origin: Origin) -> None:
        raise NotImplementedError


@dataclass(slots=True, eq=False)
class Copy(Work):
    """FixPipe converts as it copies. A `dst` larger than `src` is padded with `fill`."""

    path: str
    dst: View
    src: View
    fill: float | None = None
    bypass_l2: bool = False
    scales: tuple[Tile, Tile] | None = None
    """The destination and source of the MX scales that travel with an L0 load."""
    transpose: bool = False
    """An L0 load of an operand that lay in GM with k across its rows."""
    aligned: bool = False
    """DataCopy, and not DataCopyPad."""
    left: int = 0
    """DataCopyPad's left padding: each row starts after this many elements of the fill."""

    @property
    def name(self) -> str:
        return f"{f'atomic {self.atomic}' if self.atomic else 'copy'} {self.src.name} to {self.dst.name}"

    @property
    def reads(self) -> Sequence[View]:
        return (self.src, self.scales[1]) if self.scales else (self.src, self.dst) if self.atomic else (self.src,)

    @property
    def writes(self) -> Sequence[View]:
        return (self.dst, self.scales[0]) if self.scales else (self.dst,)

    @property
    def region(self) -> Region | None:
        return self.src if isinstance(self.src, Region) else self.dst if isinstance(self.dst, Region) else None

    @property
    def nbytes(self) -> int:
        dst = self.dst
        if self.transpose and isinstance(dst, Tile) and not dst.pattern:  # it turns whole squares of fractals
            side = max(FRACTAL_ROWS, c0(dst.dtype))
            return dst.dtype.bytes(round_up(dst.rows, side) * round_up(dst.columns, side))
        return (self.region or (self.src if self.path == "ub_to_l1" and not dst.pattern else dst)).nbytes

    @property
    def demand(self) -> Demand:
        if region := self.region:
            count, length = region.bursts
            return Demand(self.path, count * length, (count, length, region.pitch), self._converts(region))
        assert isinstance(self.src, Tile)
        return Demand(
            self.path,
            self.nbytes,
            scale_bytes=self.scales[0].nbytes if self.scales else 0,
            transposes_bytes=self.transpose and self.dst.dtype.bits <= 8,
            bank_contention=self.src.buffer.contention if self.src.memory is Memory.L1 else 0,
            waits=tuple(each.waits for each in self.banking),
        )

    def _converts(self, region: Region) -> bool:
        dst = self.dst
        if not isinstance(dst, Tile) or dst.memory is not Memory.L1 or region.tensor.layout.fold > 1:
            return False
        return dst.pattern.scattered or dst.pattern.columns[0].blocks > 1 if dst.pattern else dst.height > 0

    def apply(self, storage: Storage, origin: Origin) -> None:
        dst, src = self.dst, self.src
        if (dst.dtype, dst.rows, dst.columns) == (src.dtype, src.rows, src.columns) and not self.atomic:
            storage.move(dst, src, origin)
        else:
            values = storage.read(src, origin)
            if src.dtype is not dst.dtype:
                values = dst.dtype.encode(values)
            values = self.placed(values, dst.dtype.encode(np.array(0 if self.fill is None else self.fill)))
            if self.atomic:
                storage.combine(dst, origin, values, ATOMICS[self.atomic])
            else:
                storage.write(dst, origin, values)
        if self.scales:
            storage.move(*self.scales, origin)

    @property
    def dummies(self) -> Array | None:
        """Which elements of the destination it pads with values that the chip leaves open, if any."""
        return None

    def placed(self, values: Array, fill: Any) -> Array:
        """The source's elements in the shape of the destination."""
        shape = self.dst.rows, self.dst.columns
        if values.size == self.dst.size:
            return values.reshape(shape)
        whole = np.full(shape, fill, values.dtype)
        whole[: self.src.rows, self.left : self.left + self.src.columns] = values
        return whole


@dataclass(slots=True, eq=False)
class Mmad(Work):
    """c = a x b, plus c or the bias."""

    c: Tile
    a: Tile
    b: Tile
    accumulate: bool
    bias: Tile | None
    macs: int
    """The useful ones, without padding."""
    _scales: tuple[Tile, Tile] | None = field(default=None, init=False)

    @property
    def scales(self) -> tuple[Tile, Tile]:
        """Of MX operands."""
        self._scales = self._scales or (self.a.mx_scales(), self.b.mx_scales())
        return self._scales

    @property
    def cube_type(self) -> str:
        """A key of the chip's `cube.rates`."""
        return self.a.dtype.name

    @property
    def name(self) -> str:
        return f"Mmad {self.a.rows}x{self.b.columns}x{self.a.columns} {self.a.dtype}"

    @property
    def reads(self) -> Sequence[View]:
        scales = self.scales if self.a.dtype.mx else ()
        start = (self.c,) if self.accumulate else (self.bias,) if self.bias else ()
        return (self.a, self.b, *scales, *start)

    @property
    def writes(self) -> Sequence[View]:
        return (self.c,)

    @property
    def demand(self) -> Demand:
        """The cube works on whole fractals."""
        a, b = self.a, self.b
        padded = round_up(a.rows, FRACTAL_ROWS) * round_up(b.columns, FRACTAL_ROWS) * round_up(a.columns, c0(a.dtype))
        return Demand(cube_type=self.cube_type, macs=self.macs, padded_macs=padded)

    def operands(self, storage: Storage, origin: Origin) -> tuple[Array, Array]:
        """The values of a and b."""
        a, b = storage.read(self.a, origin), storage.read(self.b, origin)
        if self.a.dtype.mx:
            a = mx.dequantise(a, storage.read(self.scales[0], origin), self.a.dtype)
            b = mx.dequantise(b.T, storage.read(self.scales[1], origin).T, self.b.dtype).T
        elif self.a.dtype.is_integer:  # BLAS is exact on these in float64
            a, b = a.astype(np.float64), b.astype(np.float64)
        else:
            a, b = self.a.dtype.decode(a), self.b.dtype.decode(b)
        return a, b

    def apply(self, storage: Storage, origin: Origin) -> None:
        product = np.matmul(*self.operands(storage, origin)).astype(self.c.dtype.numpy, copy=False)
        if start := self.c if self.accumulate else self.bias:
            product += storage.read(start, origin)
        storage.write(self.c, origin, product)


@dataclass(slots=True, eq=False)
class VectorFunction(Work):
    label: str
    dsts: tuple[Tile, ...]
    srcs: tuple[Tile, ...]
    compute: Formula | Callable[..., Any]
    """From an array for each source to one for each destination. Only `core.vector` gives a function."""
    loops: tuple[Loop, ...]
    calls: tuple[tuple[str, DType], ...] | None = None
    """The Ascend C calls that it is made of, with their types. None if that is not known."""
    masked: bool = field(default=False, kw_only=True)
    """It was given a mask and strides, so each row of an operand with a pattern is one repeat."""

    @property
    def name(self) -> str:
        return self.label

    @property
    def reads(self) -> Sequence[View]:
        return self.srcs

    @property
    def writes(self) -> Sequence[View]:
        return self.dsts

    @property
    def demand(self) -> Demand:
        return Demand(loops=self.loops, waits=tuple(each.waits for each in self.banking))

    def apply(self, storage: Storage, origin: Origin) -> None:
        if not (self.masked and any(dst.pattern and dst.footprint().revisits for dst in self.dsts)):
            self._apply(self.dsts, self.srcs, storage)
            return
        for row in range(self.dsts[0].rows):  # each repeat may add to what the last one wrote
            self._apply([dst.repeat(row) for dst in self.dsts], [src.repeat(row) for src in self.srcs], storage)

    def _apply(self, dsts: Sequence[Tile], srcs: Sequence[Tile], storage: Storage) -> None:
        operands = [storage.read(src, ()).reshape(src.shape) for src in srcs]
        try:
            results = self.compute(*operands)
            for dst, result in zip(dsts, results if len(dsts) > 1 else (results,), strict=True):
                values: Array = np.asarray(result).astype(dst.dtype.numpy)
                shape = dst.rows, dst.columns
                storage.write(
                    dst, (), values.reshape(shape) if values.size == dst.size else np.broadcast_to(values, shape)
                )
        except Exception as error:  # `compute` may be the kernel author's code
            raise KernelFault(f"{self.source}: {self.label} raised {type(error).__name__}: {error}") from error


@dataclass(slots=True, eq=False)
class IndexedFunction(VectorFunction):
    """Gather or Scatter. The data decide which elements it uses of its first source, so it claims them all."""


@dataclass(slots=True, eq=False)
class ScalarAccess(Work):
    """GetValue or SetValue, on one element. The scalar unit waits for it."""

    view: View
    stored: Array | None
    """The value that it writes. A read changes nothing: its value has steered the recording."""
    path: str | None
    """The way to L2, if the element's line is not in the scalar unit's data cache."""
    line: int
    """That cache's, in bytes."""

    @property
    def name(self) -> str:
        return f"{'get' if self.stored is None else 'set'}_value {self.view.name}"

    @property
    def reads(self) -> Sequence[View]:
        return (self.view,) if self.stored is None else ()

    @property
    def writes(self) -> Sequence[View]:
        return () if self.stored is None else (self.view,)

    @property
    def region(self) -> Region | None:
        return self.view if isinstance(self.view, Region) else None

    @property
    def demand(self) -> Demand:
        return Demand(self.path, bursts=(1, self.line, self.line) if self.path else None, scalar_accesses=1)

    def apply(self, storage: Storage, origin: Origin) -> None:
        if self.stored is not None:
            storage.write(self.view, origin, self.stored.reshape(1, 1))
