"""Ascend C's vector calls, and fused functions. Each call is a fused function of one operation."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from perfmodel.base.arith import ceil_div
from perfmodel.base.errors import KernelFault, choices
from perfmodel.lang.expression import COMPARISONS, Value, as_value, constant_operation, erf, select
from perfmodel.lang.fusion import Fusion, access_ops, gather_op, require_mask
from perfmodel.lang.repeat import Repeat
from perfmodel.lang.vector import VectorPipe
from perfmodel.numerics.dtypes import int32, uint32
from perfmodel.numerics.rounding import Round
from perfmodel.program.formulas import Formula, Operation
from perfmodel.program.tiles import Tile
from perfmodel.program.work import IndexedFunction, Loop, VectorFunction

Operand = Tile | float
Extent = int | Repeat | None
"""How many leading elements of each flat tile take part; or a mask, repeats and strides."""


class _Unary(Protocol):
    def __call__(self, dst: Tile, src: Tile, count: Extent = None) -> None: ...


class _Binary(Protocol):
    def __call__(self, dst: Tile, a: Operand, b: Operand, count: Extent = None) -> None: ...


def _unary(name: str, function: Callable[[Any], Any], instruction: str | None = None) -> Any:
    def call(core: "VectorOps", dst: Tile, src: Tile, count: Extent = None) -> None:
        core._fuse(name, [dst], function, [src], count, call=instruction or name)

    call.__name__ = call.__qualname__ = name
    return call


def _binary(name: str, function: Callable[[Any, Any], Any]) -> Any:
    def call(core: "VectorOps", dst: Tile, a: Operand, b: Operand, count: Extent = None) -> None:
        core._fuse(name, [dst], function, [a, b], count, call=f"{name}s" if np.isscalar(a) or np.isscalar(b) else name)

    call.__name__ = call.__qualname__ = name
    return call


class VectorOps(VectorPipe):
    """Operands share the destination's type, and broadcast as in NumPy."""

    add: _Binary = _binary("add", np.add)
    sub: _Binary = _binary("sub", np.subtract)
    mul: _Binary = _binary("mul", np.multiply)
    div: _Binary = _binary("div", np.divide)
    max: _Binary = _binary("max", np.maximum)
    min: _Binary = _binary("min", np.minimum)
    adds, subs, muls, divs, maxs, mins = add, sub, mul, div, max, min

    exp: _Unary = _unary("exp", np.exp)
    ln: _Unary = _unary("ln", np.log)
    sqrt: _Unary = _unary("sqrt", np.sqrt)
    rsqrt: _Unary = _unary("rsqrt", lambda x: 1 / np.sqrt(x))
    reciprocal: _Unary = _unary("reciprocal", lambda x: 1 / x)
    abs: _Unary = _unary("abs", np.absolute)
    relu: _Unary = _unary("relu", lambda x: np.maximum(x, 0))
    tanh: _Unary = _unary("tanh", np.tanh)
    erf: _Unary = _unary("erf", erf)
    broadcast: _Unary = _unary("broadcast", lambda x: x, "brcb")

    def fused(
        self,
        dst: Tile | Sequence[Tile],
        function: Callable[..., Any],
        *srcs: Operand,
        name: str | None = None,
        count: Extent = None,
    ) -> None:
        """One vector function, `dst = function(*srcs)`, whose intermediate values stay in registers.

        `function` is written as for NumPy, and each of its operations rounds to its operands' type.
        """
        if not callable(function):
            raise KernelFault("fused takes the destination, then the function, then its sources")
        name = name or getattr(function, "__name__", "<lambda>").replace("<lambda>", "fused")
        self._fuse(name, list(dst) if isinstance(dst, Sequence) else [dst], function, srcs, count)

    def cast(
        self,
        dst: Tile,
        src: Tile,
        mode: Round | str | None = None,
        count: Extent = None,
        *,
        saturate: bool | None = None,
        scale: float | None = None,
    ) -> None:
        """Converts to `dst`'s type, by default to the nearest value. `scale` is SetDeqScale's."""
        self._require_ub("cast", dst, src)
        for tile in self._parts("cast", count, [dst, src]):
            if tile.dtype.bits == 4 and tile.columns % 2:
                raise KernelFault(f"{tile.dtype} is cast in pairs, but {tile.name} is {list(tile.shape)}")
        self.fused(dst, lambda x: x.cast(dst.dtype, mode, saturate, scale), src, name="cast", count=count)

    def fill(self, dst: Tile, value: float, count: Extent = None) -> None:
        """Ascend C's Duplicate."""
        self._require_ub("fill", dst)
        (dst,), masked = self._parts("fill", count, [dst]), isinstance(count, Repeat)
        formula = Formula((constant_operation(value, dst.dtype),), (0,))
        loop = Loop(dst.rows if masked else self.registers(dst), 0, 1, access_ops(self.chip, [dst]))
        self._function(VectorFunction, "fill", formula, [dst], [], [loop], [("duplicate", dst.dtype)], masked=masked)

    def reduce_sum(self, dst: Tile, src: Tile, count: Extent = None, *, axis: int = -1) -> None:
        """One value for each row of `src`, or for each repeat. `dst` is [rows, 1], which broadcasts, or [rows].

        With `axis=0`, one for each column.
        """
        self._reduce("reduce_sum", Value.sum, dst, src, count, axis)

    def reduce_max(self, dst: Tile, src: Tile, count: Extent = None, *, axis: int = -1) -> None:
        self._reduce("reduce_max", Value.max, dst, src, count, axis)

    def reduce_min(self, dst: Tile, src: Tile, count: Extent = None, *, axis: int = -1) -> None:
        self._reduce("reduce_min", Value.min, dst, src, count, axis)

    def compare(self, mask: Tile, a: Operand, b: Operand, mode: str, count: int | None = None) -> None:
        """Sets a bit of `mask`, a uint8 tile, for each element. `mode` is lt, le, gt, ge, eq or ne."""
        function = COMPARISONS.get(str(mode).lower())
        if function is None:
            raise KernelFault(f"unknown comparison {mode!r}. {choices(mode, COMPARISONS)}")
        a, b = _first(a, count), _first(b, count)
        self.fused(_first(mask, count and ceil_div(count, 8)), function, a, b, name="compare")

    def select(self, dst: Tile, mask: Tile, a: Operand, b: Operand, count: int | None = None) -> None:
        """`a` where the mask's bit is set, and `b` elsewhere."""
        dst = _first(dst, count)
        mask = _first(mask, count and ceil_div(count, 8))
        self._require_ub("select", dst, mask)
        require_mask(mask, (dst.rows, dst.columns))
        bits = Value(self.chip, None, (dst.rows, dst.columns))
        operands = _first(a, count), _first(b, count)
        self._fuse("select", [dst], lambda x, y: select(bits, x, y, dst.dtype), operands, masks={bits: mask})

    def gather(self, dst: Tile, src: Tile, offsets: Tile, count: int | None = None) -> None:
        """Each element of `dst` comes from the byte of `src`, a flat tile, that its offset gives."""
        dst, offsets = _first(dst, count), _first(offsets, count)
        self._indexed("gather", dst, [src, offsets], dst)

    def scatter(self, dst: Tile, src: Tile, offsets: Tile, count: int | None = None) -> None:
        """Each element of `src` goes to the byte of `dst`, a flat tile, that its offset gives."""
        src, offsets = _first(src, count), _first(offsets, count)
        self._indexed("scatter", dst, [dst, src, offsets], src)

    def _indexed(self, name: str, dst: Tile, srcs: list[Tile], moved: Tile) -> None:
        self._require_ub(name, dst, *srcs)
        table, offsets, type_ = srcs[0], srcs[-1], moved.dtype
        if not table.flat or table.pattern:
            raise KernelFault(f"{name} indexes a flat tile; pass {table.name}.view(elements)")
        if table.dtype is not type_ or type_.bits < 8:
            raise KernelFault(f"{name} moves whole bytes of one type, not {table.dtype} and {type_}")
        if offsets.dtype not in (uint32, int32) or (offsets.rows, offsets.columns) != (moved.rows, moved.columns):
            raise KernelFault(f"{name} takes a uint32 offset for each element of {moved.name}, {list(moved.shape)}")
        if moved.size:
            formula = Formula((Operation(name, tuple(range(len(srcs)))),), (len(srcs),))
            iterations = moved.rows * ceil_div(type_.bytes(moved.columns), self.chip.vector.register_size)
            loop = Loop(iterations, ceil_div(32, type_.bits), 1, (gather_op(type_),))
            self._function(IndexedFunction, name, formula, [dst], srcs, [loop], [(name, type_)])

    def _reduce(
        self, name: str, function: Callable[..., Value], dst: Tile, src: Tile, count: Extent, axis: int
    ) -> None:
        self._require_ub(name, dst, src)
        (src,) = self._parts(name, count, [src])
        if src.size:
            rows, columns = (1, src.columns) if axis in (0, -2) else (src.rows, 1)
            corner = dst[: rows * columns] if dst.flat else dst[:rows, :columns]
            self._fuse(
                name, [corner], lambda x: function(x, axis=axis, keepdims=True), [src], masked=isinstance(count, Repeat)
            )

    def _parts(self, name: str, count: Extent, operands: Sequence[Any]) -> list[Any]:
        """What takes part of each operand."""
        if not isinstance(count, Repeat):
            return [_first(operand, count) for operand in operands]
        tiles = [operand for operand in operands if not np.isscalar(operand)]
        self._require_ub(name, *tiles)
        spread = iter(count.spread(tiles))
        return [operand if np.isscalar(operand) else next(spread) for operand in operands]

    def _fuse(
        self,
        name: str,
        dsts: list[Tile],
        function: Callable[..., Any],
        srcs: Sequence[Operand],
        count: Extent = None,
        masks: dict[Value, Tile] | None = None,
        call: str | None = None,
        masked: bool = False,
    ) -> None:
        """`call` is the one Ascend C call that the function stands for, if it is one."""
        parts = self._parts(name, count, [*dsts, *srcs])
        dsts, arguments = parts[: len(dsts)], parts[len(dsts) :]
        self._require_ub(name, *dsts, *(src for src in arguments if not np.isscalar(src)))
        if not any(dst.size for dst in dsts):
            return
        sources = dict(masks or {})
        for place, src in enumerate(arguments):
            if isinstance(src, Tile):
                arguments[place] = Value(self.chip, src.dtype, (src.rows, src.columns))
                sources[arguments[place]] = src
        returned = function(*arguments)
        results = returned if isinstance(returned, tuple | list) else [] if returned is None else [returned]
        if len(results) != len(dsts):
            raise KernelFault(f"{name} must return one value for each destination: {len(dsts)}, not {len(results)}")
        stored = [(as_value(result, self.chip, dst.dtype), dst) for result, dst in zip(results, dsts, strict=True)]
        fusion = Fusion(self.chip, sources, stored)
        down_columns = any(value.operation and value.operation.name.startswith("column_") for value in fusion.values)
        if down_columns and all(tile.flat for tile in sources.values()):
            raise KernelFault("axis=0 runs down the columns of a matrix; a flat tile is one row, so use axis=-1")
        calls = [(call, dsts[0].dtype)] if call else [value.call for value in fusion.values if value.call]
        fields = name, fusion.formula(), dsts, list(fusion.sources.values()), list(fusion.loops()), calls
        self._function(VectorFunction, *fields, masked=masked or isinstance(count, Repeat))


def _first(operand: Any, count: int | None) -> Any:
    if isinstance(count, Repeat):
        raise KernelFault("compare, select, gather and scatter take a count; with a Repeat they are not modelled")
    if count is None or not isinstance(operand, Tile):
        return operand
    if not operand.flat:
        raise KernelFault(f"a count is for flat tiles, but {operand.name} is {list(operand.shape)}; slice it")
    return operand[:count]
