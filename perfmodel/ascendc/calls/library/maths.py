"""The functions that work element by element: mathematics, logic and activations."""

from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from perfmodel.ascendc.calls.library.estimate import (
    ALL_FLOATS,
    FLOATS,
    INTEGERS,
    NUMBERS,
    ONLY_950,
    estimate,
    for_elements,
    library,
    require,
    require_type,
    sweep,
    warn_of_overlap,
)
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Local
from perfmodel.lang.expression import LIBRARY
from perfmodel.numerics.dtypes import Array, DType, float16, int16, int32, int64, uint16
from perfmodel.program.tiles import Tile

_EXACT_TERMS = 10  # of Exp's series; the next is below the precision of float32


class Elementwise(NamedTuple):
    effect: Callable[..., Any]
    ops: str
    live: int = 0
    """The float32 copies that it keeps in its temporary. One that keeps none works in its operands' type."""
    types: Collection[DType] = FLOATS
    on_950: Collection[DType] = ()
    in_place: bool = False


def _special(name: str, x: Array) -> Any:
    from scipy import special  # slow to import, and seldom needed

    return getattr(special, name)(x)


def _swish(x: Array, beta: float = 1) -> Any:
    return x / (1 + np.exp(-beta * x))


def _gelu(x: Array) -> Any:
    """The tanh approximation, as a sigmoid."""
    return x / (1 + np.exp(-np.sqrt(8 / np.pi) * (x + 0.044715 * x**3)))


def _gelu_by_parabolas(x: Array) -> Any:
    return x * (np.sign(x) * (0.5 - 0.1444 * (np.minimum(0.7071 * abs(x), 1.769) - 1.769) ** 2) + 0.5)


def _power(base: Any, exponent: Any) -> Any:
    """Integers wrap, and a negative power of one is cut towards zero."""
    if np.result_type(base, exponent).kind == "f":
        return np.power(base, exponent)
    base, exponent = np.asarray(base, np.int64), np.asarray(exponent, np.int64)
    return np.where((exponent < 0) & (abs(base) != 1), 0, base ** abs(exponent))


def _series(terms: int) -> str:
    return " mul adds" * terms + " "


_SWISH, _GELU = "muls exp adds div", "mul mul muls add muls exp adds div"
_SINE = "muls cast cast" + " muls add" * 4 + " mul" + _series(5) + "mul"  # reduce the angle, then a polynomial
_ARCSINE = "abs mul muls adds exp compare logic" + _series(7) + "mul logic"
_ERF, _POWER = " ".join(LIBRARY["erf"]), "abs exp mul exp cast compare logic compare logic"

_EVERYWHERE = {
    "Log": Elementwise(np.log, "exp"),
    "Log2": Elementwise(np.log2, "exp muls"),
    "Log10": Elementwise(np.log10, "exp muls"),
    "Sin": Elementwise(np.sin, _SINE, 2),
    "Cos": Elementwise(np.cos, f"adds {_SINE}", 2),
    "Tan": Elementwise(np.tan, f"{_SINE} div", 2),
    "Asin": Elementwise(np.arcsin, _ARCSINE, 2),
    "Acos": Elementwise(np.arccos, f"{_ARCSINE} muls adds", 2),
    "Atan": Elementwise(np.arctan, f"abs adds adds div logic mul{_series(7)}mul logic", 2),
    "Sinh": Elementwise(np.sinh, "adds exp div add", 1),
    "Cosh": Elementwise(np.cosh, "adds exp div add", 1),
    "Tanh": Elementwise(np.tanh, " ".join(LIBRARY["tanh"]), 1),
    "Asinh": Elementwise(np.arcsinh, "abs mul adds exp add exp logic", 1),
    "Acosh": Elementwise(np.arccosh, "mul adds exp add exp", 1),
    "Atanh": Elementwise(np.arctanh, "adds muls adds div exp muls", 1),
    "Erf": Elementwise(partial(_special, "erf"), _ERF, 2),
    "Erfc": Elementwise(partial(_special, "erfc"), f"{_ERF} mul exp mul", 2),
    "Lgamma": Elementwise(partial(_special, "gammaln"), f"{_SINE} exp div{_series(8)}exp mul add logic", 3),
    "Digamma": Elementwise(partial(_special, "digamma"), f"{_SINE} div div{_series(8)}exp add logic", 3),
    "Ceil": Elementwise(np.ceil, "cast"),
    "Floor": Elementwise(np.floor, "cast"),
    "Round": Elementwise(np.rint, "cast", in_place=True),
    "Trunc": Elementwise(np.trunc, "cast", in_place=True),
    "Frac": Elementwise(lambda x: x - np.trunc(x), "cast add"),
    "Sign": Elementwise(np.sign, "compare logic compare logic", on_950=(*FLOATS, int64)),
    "Fmod": Elementwise(np.fmod, "div cast mul add compare logic", 1),
    "Power": Elementwise(_power, _POWER, 2, (*FLOATS, int32), (*ALL_FLOATS, *INTEGERS[:6])),
    "Xor": Elementwise(np.bitwise_xor, "logic logic logic logic", 0, (int16, uint16)),
    "ClampMin": Elementwise(np.maximum, "abs"),
    "ClampMax": Elementwise(np.minimum, "abs"),
    "Sigmoid": Elementwise(lambda x: 1 / (1 + np.exp(-x)), _SWISH, 1),
    "Silu": Elementwise(_swish, _SWISH),
    "Swish": Elementwise(_swish, _SWISH),
    "Gelu": Elementwise(_gelu, _GELU, 1, in_place=True),
    "FasterGelu": Elementwise(partial(_swish, beta=1.702), _SWISH, 1, in_place=True),
    "FasterGeluV2": Elementwise(_gelu_by_parabolas, "abs muls abs adds mul muls adds logic adds mul", 1, in_place=True),
    "SwiGLU": Elementwise(lambda a, b, beta: a * _swish(b, beta), f"{_SWISH} mul", 1),
    "GeGLU": Elementwise(lambda a, b: a * _gelu(b), f"{_GELU} mul", 1),
    "ReGlu": Elementwise(lambda a, b: a * np.maximum(b, 0), "abs mul", 0, ALL_FLOATS),
}
_ON_950 = {
    "Rint": Elementwise(np.rint, "cast"),
    "Hypot": Elementwise(np.hypot, "abs abs logic logic div mul adds exp mul compare logic", 1, ALL_FLOATS),
    "Fma": Elementwise(lambda a, b, c: a * b + c, "mul_add"),
    "Clamp": Elementwise(lambda x, low, high: np.minimum(np.maximum(x, low), high), "logic logic", 0, NUMBERS),
    "Where": Elementwise(lambda a, b, condition: np.where(condition, a, b), "compare logic", 0, NUMBERS),
    "IsNan": Elementwise(np.isnan, "compare logic"),
    "IsInf": Elementwise(np.isinf, "abs compare logic"),
    "IsFinite": Elementwise(np.isfinite, "abs compare logic", 0, ALL_FLOATS),
    "LogicalNot": Elementwise(np.logical_not, "compare logic", 0, NUMBERS),
    "LogicalAnd": Elementwise(np.logical_and, "compare compare logic logic", 0, NUMBERS),
    "LogicalOr": Elementwise(np.logical_or, "compare compare logic logic", 0, NUMBERS),
    "LogicalXor": Elementwise(np.logical_xor, "compare compare logic logic", 0, NUMBERS),
    "BitwiseNot": Elementwise(np.invert, "logic", 0, INTEGERS),
    "BitwiseAnd": Elementwise(np.bitwise_and, "logic", 0, INTEGERS),
    "BitwiseOr": Elementwise(np.bitwise_or, "logic", 0, INTEGERS),
    "BitwiseXor": Elementwise(np.bitwise_xor, "logic", 0, INTEGERS),
}
_EXP = Elementwise(np.exp, "exp", 1)
_AXPY = Elementwise(lambda x, scale, total: total + x * scale, "muls add", 1, in_place=True)
_SINCOS = Elementwise(lambda x: (np.sin(x), np.cos(x)), f"{_SINE}{_series(5)}", 2)
_WITH_SCALAR = {"LogicalAnds": _ON_950["LogicalAnd"], "LogicalOrs": _ON_950["LogicalOr"]}

FUNCTIONS = _EVERYWHERE | _ON_950 | _WITH_SCALAR | {"Exp": _EXP, "Axpy": _AXPY, "SinCos": _SINCOS}


@library(*_EVERYWHERE)
@library(*_ON_950, architectures=ONLY_950)
def elementwise(
    core: SourceCore, tmp: Local | None, spoils: bool, count: int, dst: Local, *srcs: Local | float
) -> None:
    _apply(core, FUNCTIONS[core.call], tmp, _runs(core, count, dst), _runs(core, count, *srcs), spoils)


@library("Exp")
def exp(core: SourceCore, tmp: Local | None, spoils: bool, count: int, dst: Local, src: Local, terms: int) -> None:
    """With terms, the fraction goes through a Taylor series."""
    if 0 < terms < _EXACT_TERMS:
        core.warn(f"Exp is exact here, but on the chip a series of {terms} terms is not, so the check is too kind")
    function = _EXP._replace(ops="cast add exp" + " mul muls add" * terms + " mul") if terms else _EXP
    _apply(core, function, tmp, _runs(core, count, dst), _runs(core, count, src), spoils)


@library("Axpy")
def axpy(core: SourceCore, tmp: Local, count: int, dst: Local, src: Local, scale: float) -> None:
    require(core, src.dtype in (dst.dtype, float16), "a source no wider than its destination")
    _apply(core, _AXPY, tmp, _runs(core, count, dst), _runs(core, count, src, scale, dst))


@library("SinCos", architectures=ONLY_950)
def sincos(core: SourceCore, tmp: Local | None, count: int, sines: Local, cosines: Local, src: Local) -> None:
    _apply(core, _SINCOS, tmp, _runs(core, count, sines, cosines), _runs(core, count, src))


@library(*_WITH_SCALAR, architectures=ONLY_950)
def with_scalar(core: SourceCore, _: None, scalar: int, count: int, dst: Local, *srcs: Local | float) -> None:
    """Of two tensors, the one at `scalar` gives its first element only."""
    operands, tensors = _runs(core, count, *srcs), [src for src in srcs if isinstance(src, Local)]
    require(core, tensors and scalar in (0, 1), "a tensor among its sources, and a scalarTensorIndex of 0 or 1")
    if len(tensors) > 1:  # the element need not start a block
        operands[scalar] = core.run(tensors[scalar], 1)
    _apply(core, FUNCTIONS[core.call], None, _runs(core, count, dst), operands)


def _runs(core: SourceCore, count: int, *operands: Local | float) -> list[Any]:
    return [core.run(operand, count) if isinstance(operand, Local) else operand for operand in operands]


def _apply(
    core: SourceCore,
    function: Elementwise,
    tmp: Local | None,
    dsts: list[Tile],
    srcs: list[Tile | float],
    spoils: bool = False,
) -> None:
    tiles = [src for src in srcs if isinstance(src, Tile)]
    require_type(core, tiles[0].dtype, function.types, function.on_950)
    if not function.in_place:
        warn_of_overlap(core, dsts[0], *tiles)
    widest = max(*dsts, *tiles, key=lambda tile: tile.nbytes)
    loop = sweep(core, widest, function.ops, len(tiles), len(dsts), wide=function.live > 0)
    spoiled = tiles[:1] if spoils and tiles[0].dtype is not float16 else []
    estimate(core, function.effect, dsts, srcs, [loop], tmp, for_elements(widest.size, function.live), spoiled)
