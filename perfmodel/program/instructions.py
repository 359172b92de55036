"""The instruction set. Each instruction says what it reads and writes, and computes its own effect."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from perfmodel.base.errors import KernelFault
from perfmodel.numerics import mx
from perfmodel.numerics.dtypes import Array, DType
from perfmodel.program.spans import Origin
from perfmodel.program.storage import Storage
from perfmodel.program.tensors import Region
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Pipe

View = Region | Tile


class Source(NamedTuple):
    """A line of the kernel."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Flag(NamedTuple):
    """One bit that `source` raises and `target` waits for, on one core."""

    source: Pipe
    target: Pipe
    name: str
    raised: bool = False
    """It starts raised, as that of a free slot does."""

    def __str__(self) -> str:
        return f"{self.name} ({self.source} to {self.target})"


class SlotFlag(Flag):
    """A queue's own. TQue picks its event ids, so the author cannot set one twice."""

    __slots__ = ()


class CrossFlag(NamedTuple):
    """A counter between cores. The mode says whose sets reach whom; see `Program.relays`."""

    mode: int
    id: int

    def __str__(self) -> str:
        return f"cross-core flag {self.id} (mode {self.mode})"


@dataclass(slots=True, eq=False)
class Instruction:
    pipe: Pipe
    source: Source
    phase: str


@dataclass(slots=True, eq=False)
class SetFlag(Instruction):
    """Signals once the pipe's earlier work is done."""

    flag: Flag | CrossFlag


@dataclass(slots=True, eq=False)
class WaitFlag(Instruction):
    """Holds the pipe's later work until it can take one signal."""

    flag: Flag | CrossFlag


@dataclass(slots=True, eq=False)
class Barrier(Instruction):
    """Holds the pipe until its earlier work is done. On the scalar pipe, it waits for every pipe."""


@dataclass(slots=True, eq=False)
class ScalarWork(Instruction):
    cycles: float


@dataclass(slots=True, eq=False)
class BlockStart(Instruction):
    """The scalar unit's set-up at the start of a block."""


@dataclass(slots=True, eq=False)
class Work(Instruction):
    """An instruction that moves or computes data."""

    trails: Flag | None = field(default=None, kw_only=True)
    """The unit flag: it follows the instruction that `leads` this flag through L0C, 512 B behind."""
    leads: Flag | None = field(default=None, kw_only=True)
    repeats: int = field(default=1, kw_only=True)
    """The hardware instructions that it stands for."""

    @property
    def name(self) -> str:
        raise NotImplementedError

    @property
    def reads(self) -> Sequence[View]:
        raise NotImplementedError

    @property
    def writes(self) -> Sequence[View]:
        raise NotImplementedError

    def apply(self, storage: Storage, origin: Origin) -> None:
        raise NotImplementedError


@dataclass(slots=True, eq=False)
class Copy(Work):
    """FixPipe converts as it copies. A `dst` larger than `src` is padded with `fill`."""

    path: str
    dst: View
    src: View
    fill: float = 0
    bypass_l2: bool = False
    scales: tuple[Tile, Tile] | None = None
    """The destination and source of the MX scales that travel with an L0 load."""
    transpose: bool = False
    """An L0 load of an operand that lay in GM with k across its rows."""
    aligned: bool = False
    """DataCopy, and not DataCopyPad."""

    @property
    def name(self) -> str:
        return f"copy {self.src.name} to {self.dst.name}"

    @property
    def reads(self) -> Sequence[View]:
        return (self.src, self.scales[1]) if self.scales else (self.src,)

    @property
    def writes(self) -> Sequence[View]:
        return (self.dst, self.scales[0]) if self.scales else (self.dst,)

    @property
    def region(self) -> Region | None:
        """Its side in GM, if it has one."""
        return self.src if isinstance(self.src, Region) else self.dst if isinstance(self.dst, Region) else None

    @property
    def nbytes(self) -> int:
        return (self.region or self.dst).nbytes

    def apply(self, storage: Storage, origin: Origin) -> None:
        dst, src = self.dst, self.src
        if (dst.dtype, dst.rows, dst.columns) == (src.dtype, src.rows, src.columns):
            storage.move(dst, src, origin)
        else:
            storage.write(dst, origin, self._converted_and_padded(storage.read(src, origin)))
        if self.scales:
            storage.move(*self.scales, origin)

    def _converted_and_padded(self, values: Array) -> Array:
        dst, src = self.dst, self.src
        values = values if src.dtype is dst.dtype else dst.dtype.encode(values)
        if values.shape == (dst.rows, dst.columns):
            return values
        whole = np.tile(dst.dtype.encode(np.array([self.fill])), (dst.rows, dst.columns))
        whole[: src.rows, : src.columns] = values
        return whole


@dataclass(slots=True, eq=False)
class LeftPaddedCopy(Copy):
    """DataCopyPad's left padding: each row starts after `left` elements of the fill."""

    left: int = field(default=0, kw_only=True)

    def apply(self, storage: Storage, origin: Origin) -> None:
        whole = np.tile(self.dst.dtype.encode(np.array([self.fill])), (self.dst.rows, self.dst.columns))
        whole[: self.src.rows, self.left : self.left + self.src.columns] = storage.read(self.src, origin)
        storage.write(self.dst, origin, whole)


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

    @property
    def name(self) -> str:
        return f"Mmad {self.a.rows}x{self.b.columns}x{self.a.columns} {self.a.dtype}"

    @property
    def reads(self) -> Sequence[View]:
        scales = (self.a.mx_scales(), self.b.mx_scales()) if self.a.dtype.mx else ()
        start = (self.c,) if self.accumulate else (self.bias,) if self.bias else ()
        return (self.a, self.b, *scales, *start)

    @property
    def writes(self) -> Sequence[View]:
        return (self.c,)

    def apply(self, storage: Storage, origin: Origin) -> None:
        a, b = storage.read(self.a, origin), storage.read(self.b, origin)
        if self.a.dtype.mx:
            a = mx.dequantise(a, storage.read(self.a.mx_scales(), origin), self.a.dtype)
            b = mx.dequantise(b.T, storage.read(self.b.mx_scales(), origin).T, self.b.dtype).T
        elif self.a.dtype.is_integer:  # BLAS is exact on these in float64
            a, b = a.astype(np.float64), b.astype(np.float64)
        else:
            a, b = self.a.dtype.decode(a), self.b.dtype.decode(b)
        product = (a @ b).astype(self.c.dtype.numpy, copy=False)
        if start := self.c if self.accumulate else self.bias:
            product += storage.read(start, origin)
        storage.write(self.c, origin, product)


class Loop(NamedTuple):
    """The register operations of a vector function, from which its time follows."""

    iterations: int
    loads: int
    stores: int
    ops: tuple[str, ...]
    """One iteration's operations, by their names in the chip's `vector.ops`."""
    chain: tuple[str, ...] | None = None
    """Those on its longest dependent chain. By default all are."""


@dataclass(slots=True, eq=False)
class VectorFunction(Work):
    """`compute` takes an array for each source, and returns one for each destination."""

    label: str
    dsts: tuple[Tile, ...]
    srcs: tuple[Tile, ...]
    compute: Callable[..., Any]
    loops: tuple[Loop, ...]
    calls: tuple[tuple[str, DType], ...] | None = None
    """The Ascend C calls that it is made of, with their types. None if that is not known."""

    @property
    def name(self) -> str:
        return self.label

    @property
    def reads(self) -> Sequence[View]:
        return self.srcs

    @property
    def writes(self) -> Sequence[View]:
        return self.dsts

    def apply(self, storage: Storage, origin: Origin) -> None:
        operands = [storage.read(src, origin).reshape(src.shape) for src in self.srcs]
        try:
            results = self.compute(*operands)
            for dst, result in zip(self.dsts, results if len(self.dsts) > 1 else (results,), strict=True):
                values: Array = np.asarray(result).astype(dst.dtype.numpy)
                shape = dst.rows, dst.columns
                whole = values.reshape(shape) if values.size == dst.size else np.broadcast_to(values, shape)
                storage.write(dst, origin, whole)
        except Exception as error:  # `compute` is the kernel author's code
            raise KernelFault(f"{self.source}: {self.label} raised {type(error).__name__}: {error}") from error
