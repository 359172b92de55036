"""What all the copies share: a route, a walk over the bytes of each operand, and perhaps padding."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np

from perfmodel.ascendc.calls.copies.atomics import atomic_of
from perfmodel.ascendc.core import Operand, SourceCore
from perfmodel.ascendc.wire import Global, Local, NotModelled, Struct
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.lang.banking import of_copy
from perfmodel.numerics.dtypes import Array, uint8
from perfmodel.numerics.layouts import BLOCK_BYTES
from perfmodel.program.footprints import Footprint
from perfmodel.program.patterns import Axis, Pattern, Stretch, Stride, line
from perfmodel.program.spans import Origin
from perfmodel.program.storage import Storage, View
from perfmodel.program.tiles import Tile
from perfmodel.program.units import ROUTES, Memory
from perfmodel.program.work import Copy

_READS_PAST_L2, _WRITES_PAST_L2 = 1, 2


class Walk(NamedTuple):
    """Runs of `length` bytes, placed by pairs of a count and a stride in bytes, the outermost first.

    In GM, each of the `rows` is one burst.
    """

    length: int
    rows: tuple[Stride, ...] = ()
    columns: tuple[Stride, ...] = ()


class Padding(NamedTuple):
    """The source's elements as an array, and how many more the destination has before and after them on each axis."""

    shape: tuple[int, ...]
    margins: tuple[tuple[int, int], ...]
    fill: bytes | Literal["first", "nearest"]
    """An element; or each row's first; or the nearest of the source's."""
    dummy: bool = False
    """The fill stands for values that the chip leaves open."""

    def around(self, values: Array, fill: Any) -> Array:
        values = values.reshape(*self.shape, -1)  # an element is several items where it moves as bytes
        if self.fill == "nearest":
            return np.pad(values, (*self.margins, (0, 0)), "edge")
        axes = list(zip(self.shape, self.margins, strict=True))
        whole = np.empty([*(size + sum(margin) for size, margin in axes), values.shape[-1]], values.dtype)
        whole[...] = values[..., :1, :] if self.fill == "first" else fill
        whole[tuple(slice(before, before + size) for size, (before, _) in axes)] = values
        return whole


@dataclass(slots=True, eq=False)
class PaddedCopy(Copy):
    padding: Padding = field(kw_only=True)

    def apply(self, storage: Storage, origin: Origin) -> None:
        fill = self.padding.fill
        element = np.frombuffer(fill, self.dst.dtype.numpy) if isinstance(fill, bytes) else None
        storage.write(self.dst, origin, self.placed(storage.read(self.src, origin), element))

    @property
    def dummies(self) -> Array | None:
        return self.placed(np.zeros(self.src.size, bool), True) if self.padding.dummy else None

    def placed(self, values: Array, fill: Any) -> Array:
        return self.padding.around(values, fill).reshape(self.dst.rows, self.dst.columns)


def ours(core: SourceCore, dst: Operand, src: Operand, *paths: str) -> bool:
    """Whether this core makes the copy, which must be on one of these paths."""
    for operand in (dst, src):
        if isinstance(operand, Local) and operand.position == "MAX":
            core.buffer_of(operand)  # which explains it
    way = f"from {src.memory} to {dst.memory}"
    path, kind, _ = ROUTES.get((src.memory, dst.memory), ("", None, None))
    if (src.memory, dst.memory) == (Memory.L1, Memory.GM) and core.chip.architecture == 2201:
        raise NotModelled(f"{core.call} {way}")
    if kind is None or path not in paths:
        raise KernelFault(f"this form of {core.call} cannot copy {way}")
    if getattr(core.chip.paths, path) is None:
        if path == "ub_to_l1":
            raise NotModelled(f"{core.call} {way} on {core.chip.name}, through the Matmul library's workspace,")
        raise InputError(f"{core.chip.name} has no path {way}")
    return core.takes(kind)


def limited(params: Struct, name: str, most: int, least: int = 0) -> int:
    value: int = getattr(params, name)
    if not least <= value <= most:
        raise KernelFault(f"out of range: {params.struct}.{name} is {value:,}, and must be {least:,} to {most:,}")
    return value


def transfer(
    core: SourceCore,
    dst: Operand,
    to: Walk,
    src: Operand,
    of: Walk,
    padding: Padding | None = None,
    *,
    repeats: int = 1,
    vector_core: int = 0,
) -> None:
    """One Copy, from the bytes `of` the source in order. `vector_core` says whose UB an AIC writes."""
    if not of.length or not all(count for count, _ in (*of.rows, *of.columns)):
        return
    path, _, pipe = ROUTES[src.memory, dst.memory]
    atomic = atomic_of(core, dst) if isinstance(dst, Global) else None
    if not (_in_elements(dst, to) and _in_elements(src, of)):
        if atomic:
            raise KernelFault(f"misaligned: an atomic store must be of whole elements of {dst.dtype}")
        dst, src = dst._replace(dtype=uint8), src._replace(dtype=uint8)
    written, read = view(core, dst, to), view(core, src, of)
    if vector_core:
        assert isinstance(written, Tile)
        written.buffer = replace(written.buffer, vector_core=vector_core)
    if not atomic and written.pattern and _revisits(written.pattern):
        core.warn(f"{core.call} writes some bytes of {written.name} twice, and the chip does so in no fixed order")
    bypass = (isinstance(src, Global) and src.uncached & _READS_PAST_L2) or (
        isinstance(dst, Global) and dst.uncached & _WRITES_PAST_L2 and not atomic  # L2 does an atomic's arithmetic
    )
    named = {
        "bypass_l2": bool(bypass),
        "repeats": repeats,
        "atomic": atomic,
        "banking": of_copy(core.chip, written, read),
    }
    if padding and any(map(any, padding.margins)):
        core.emit(PaddedCopy, pipe, path, written, read, padding=padding, **named)
    else:
        core.emit(Copy, pipe, path, written, read, **named)


def view(core: SourceCore, operand: Operand, walk: Walk) -> View:
    if isinstance(operand, Local) and operand.address % BLOCK_BYTES:
        name = core.buffer_of(operand).name
        raise KernelFault(f"misaligned: {core.call} uses {name} from byte {operand.address:,}, no multiple of 32")
    pattern = _pattern(walk, operand.dtype.bits // 8)
    return core.run(operand, pattern) if isinstance(pattern, int) else core.spread(operand, pattern)


def _in_elements(operand: Operand, walk: Walk) -> bool:
    """If not, it moves as bytes. So do all 4-bit types."""
    size = operand.dtype.bits // 8
    steps = (stride for count, stride in (*walk.rows, *walk.columns) if count > 1)
    return size > 0 and not any(each % size for each in (operand.address, walk.length, *steps))


@lru_cache(maxsize=4096)
def _pattern(walk: Walk, size: int) -> Pattern | int:
    """In elements of this size. A single run is just their number."""
    rows = _axis([(count, stride // size) for count, stride in walk.rows])
    columns = _axis([*((count, stride // size) for count, stride in walk.columns), (walk.length // size, 1)])
    plain = rows == line(1) and columns == line(columns[0].length)
    return columns[0].length if plain else Pattern(rows, columns)


def _axis(strides: list[Stride]) -> Axis:
    merged: list[Stride] = []
    for count, stride in strides:
        if count > 1 and merged and merged[-1][1] == count * stride:
            merged[-1] = merged[-1][0] * count, stride
        elif count > 1:
            merged.append((count, stride))
    *outer, blocks, inner = (1, 0), *(merged or [(1, 1)])
    starts = product(*([turn * stride for turn in range(count)] for count, stride in outer))
    return tuple(Stretch(sum(start), *inner, *blocks) for start in starts)


@lru_cache(maxsize=4096)
def _revisits(pattern: Pattern) -> bool:
    runs = Footprint(0, uint8, pattern).runs()
    rows, columns = pattern.shape
    return bool((runs[:, 1] - runs[:, 0]).sum() < rows * columns)
