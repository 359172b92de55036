"""Ascend C's vector calls, and fused functions. Each call is a fused function of one operation."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from perfmodel.base.arith import ceil_div
from perfmodel.base.errors import KernelFault, choices
from perfmodel.lang.expression import COMPARISONS, Value, as_value, constant, select
from perfmodel.lang.fusion import Fusion, require_mask
from perfmodel.lang.vector import VectorPipe
from perfmodel.numerics.rounding import Round
from perfmodel.program.instructions import Loop
from perfmodel.program.tiles import Tile

Operand = Tile | float


class _Unary(Protocol):
    def __call__(self, dst: Tile, src: Tile, count: int | None = None) -> None: ...


class _Binary(Protocol):
    def __call__(self, dst: Tile, a: Operand, b: Operand, count: int | None = None) -> None: ...


def _unary(name: str, function: Callable[[Any], Any], instruction: str | None = None) -> Any:
    def call(core: "VectorOps", dst: Tile, src: Tile, count: int | None = None) -> None:
        core._fuse(name, [_first(dst, count)], function, [_first(src, count)], call=instruction or name)

    call.__name__ = call.__qualname__ = name
    return call


def _binary(name: str, function: Callable[[Any, Any], Any]) -> Any:
    def call(core: "VectorOps", dst: Tile, a: Operand, b: Operand, count: int | None = None) -> None:
        with_scalar = "s" * (np.isscalar(a) or np.isscalar(b))
        core._fuse(name, [_first(dst, count)], function, [_first(a, count), _first(b, count)], call=name + with_scalar)

    call.__name__ = call.__qualname__ = name
    return call


class VectorOps(VectorPipe):
    """Operands share the destination's type, and broadcast as in NumPy. `count` takes each tile's first elements."""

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
    broadcast: _Unary = _unary("broadcast", lambda x: x, "brcb")

    def fused(
        self, dst: Tile | Sequence[Tile], function: Callable[..., Any], *srcs: Operand, name: str | None = None
    ) -> None:
        """One vector function, `dst = function(*srcs)`, whose intermediate values stay in registers.

        `function` is written as for NumPy, and each of its operations rounds to its operands' type.
        """
        if not callable(function):
            raise KernelFault("fused takes the destination, then the function, then its sources")
        name = name or getattr(function, "__name__", "<lambda>").replace("<lambda>", "fused")
        self._fuse(name, list(dst) if isinstance(dst, Sequence) else [dst], function, srcs)

    def cast(
        self,
        dst: Tile,
        src: Tile,
        mode: Round | str | None = None,
        count: int | None = None,
        *,
        saturate: bool | None = None,
        scale: float | None = None,
    ) -> None:
        """Converts to `dst`'s type, by default to the nearest value. `scale` is SetDeqScale's."""
        dst, src = _first(dst, count), _first(src, count)
        self._require_ub("cast", dst, src)
        for tile in (dst, src):
            if tile.dtype.bits == 4 and tile.columns % 2:
                raise KernelFault(f"{tile.dtype} is cast in pairs, but {tile.name} is {list(tile.shape)}")
        self.fused(dst, lambda x: x.cast(dst.dtype, mode, saturate, scale), src, name="cast")

    def fill(self, dst: Tile, value: float, count: int | None = None) -> None:
        """Ascend C's Duplicate."""
        dst = _first(dst, count)
        self._require_ub("fill", dst)
        held = constant(value, dst.dtype)
        self.vector(
            "fill", lambda: held, [dst], [], [Loop(self.registers(dst), 0, 1, ())], calls=[("duplicate", dst.dtype)]
        )

    def reduce_sum(self, dst: Tile, src: Tile, count: int | None = None) -> None:
        """One value for each row of `src`. `dst` is [rows, 1], which broadcasts, or [rows], which is packed."""
        self._reduce("reduce_sum", Value.sum, dst, _first(src, count))

    def reduce_max(self, dst: Tile, src: Tile, count: int | None = None) -> None:
        self._reduce("reduce_max", Value.max, dst, _first(src, count))

    def reduce_min(self, dst: Tile, src: Tile, count: int | None = None) -> None:
        self._reduce("reduce_min", Value.min, dst, _first(src, count))

    def compare(self, mask: Tile, a: Operand, b: Operand, mode: str, count: int | None = None) -> None:
        """Sets a bit of `mask`, a uint8 tile, for each element. `mode` is lt, le, gt, ge, eq or ne."""
        function = COMPARISONS.get(str(mode).lower())
        if function is None:
            raise KernelFault(f"unknown comparison {mode!r}. {choices(mode, COMPARISONS)}")
        mask = _first(mask, count and ceil_div(count, 8))
        self.fused(mask, function, _first(a, count), _first(b, count), name="compare")

    def select(self, dst: Tile, mask: Tile, a: Operand, b: Operand, count: int | None = None) -> None:
        """`a` where the mask's bit is set, and `b` elsewhere."""
        dst, mask = _first(dst, count), _first(mask, count and ceil_div(count, 8))
        self._require_ub("select", dst, mask)
        require_mask(mask, (dst.rows, dst.columns))
        bits = Value(self.chip, None, (dst.rows, dst.columns))
        operands = _first(a, count), _first(b, count)
        self._fuse("select", [dst], lambda x, y: select(bits, x, y, dst.dtype), operands, {bits: mask})

    def _reduce(self, name: str, function: Callable[..., Value], dst: Tile, src: Tile) -> None:
        self._require_ub(name, dst, src)
        if src.size:
            corner = dst[: src.rows] if dst.flat else dst[: src.rows, :1]
            self.fused(corner, lambda x: function(x, axis=-1, keepdims=True), src, name=name)

    def _fuse(
        self,
        name: str,
        dsts: list[Tile],
        function: Callable[..., Any],
        srcs: Sequence[Operand],
        masks: dict[Value, Tile] | None = None,
        call: str | None = None,
    ) -> None:
        """`call` is the one Ascend C call that the function stands for, if it is one."""
        self._require_ub(name, *dsts, *(src for src in srcs if not np.isscalar(src)))
        if not any(dst.size for dst in dsts):
            return
        sources, arguments = dict(masks or {}), list[Any](srcs)
        for place, src in enumerate(srcs):
            if isinstance(src, Tile):
                arguments[place] = Value(self.chip, src.dtype, (src.rows, src.columns))
                sources[arguments[place]] = src
        returned = function(*arguments)
        results = returned if isinstance(returned, tuple | list) else [] if returned is None else [returned]
        if len(results) != len(dsts):
            raise KernelFault(f"{name} must return one value for each destination: {len(dsts)}, not {len(results)}")
        stored = [(as_value(result, self.chip, dst.dtype), dst) for result, dst in zip(results, dsts, strict=True)]
        fusion = Fusion(self.chip, sources, stored)
        calls = [(call, dsts[0].dtype)] if call else [value.call for value in fusion.values if value.call]
        self.vector(name, fusion.compute, dsts, list(fusion.sources.values()), list(fusion.loops()), calls=calls)


def _first(operand: Any, count: int | None) -> Any:
    if count is None or not isinstance(operand, Tile):
        return operand
    if not operand.flat:
        raise KernelFault(f"a count is for flat tiles, but {operand.name} is {list(operand.shape)}; slice it")
    return operand[:count]
