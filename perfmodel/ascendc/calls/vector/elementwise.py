"""Arithmetic, logic and fills: the calls that work element by element, as functions of the language."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.scalar import from_word
from perfmodel.ascendc.calls.vector.control import Control
from perfmodel.ascendc.calls.vector.functions import Function, issue, sweep, traced
from perfmodel.ascendc.calls.vector.sweeps import (
    Extent,
    MaskRegister,
    Part,
    Run,
    in_ub,
    lanes_of,
    parts_of,
    set_mask,
    whole_repeats,
)
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Local, NotModelled
from perfmodel.base.errors import KernelFault
from perfmodel.check.cells import overlap
from perfmodel.lang.expression import Value
from perfmodel.lang.fusion import access_ops
from perfmodel.numerics.dtypes import DType, dtype, float32, uint16
from perfmodel.program.formulas import Operation
from perfmodel.program.patterns import line
from perfmodel.program.tiles import Tile
from perfmodel.program.units import CoreKind

Side = Local | tuple[Local] | int
"""A tensor; one whose first element is a scalar; or the bits of a scalar."""

_ONLY_950 = (3510,)
_ONE_INSTRUCTION = ("INTRINSIC", "PRECISION_1ULP_FTZ_TRUE")
_CORRECTION = ("compare", "mul", "mul_add", "logic")  # what a more precise algorithm is assumed to add
_MOST_COPY_STRIDE = 4095


class Recipe(NamedTuple):
    function: Callable[..., Any]
    """Of a Value for each source."""
    call: str | None = None
    """Its name in the chip's `vector_types`; empty if it has none. By default each operation is held to its own."""
    ops: tuple[str, ...] = ()
    """What it costs, if not what its operations do."""
    one_pass: bool = False
    """A chip that makes a pass over UB for each operation has one instruction for all of these."""
    accumulates: bool = False
    """The destination is its first source too."""
    extra_ops: tuple[str, ...] = ()


def operate(name: str, op: str, *operands: Value) -> Value:
    """An operation that the language lacks, on integers."""
    first = operands[0]
    if not (first.dtype and first.dtype.is_integer):
        raise KernelFault(f"the vector unit has no {name.replace('_', ' ')} for {first.dtype}")
    return Value(first.chip, first.dtype, max(each.shape for each in operands), Operation(name), operands, (op,))


def _divide(a: Any, b: Any) -> Any:
    return operate("quotient", "div", a, b) if a.dtype.is_integer else a / b


def _relu(x: Any) -> Any:
    return np.maximum(x, 0)


def _leaky(x: Any, slope: Any) -> Any:
    return np.where(x < 0, x * slope, x)


def _multiply_into(total: Any, a: Any, b: Any) -> Any:
    return a.astype(total.dtype) * b.astype(total.dtype) + total


def _exp_sub(a: Any, b: Any) -> Any:
    return np.exp(a.astype(float32) - b.astype(float32))


_BINARY: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": _divide,
    "max": np.maximum,
    "min": np.minimum,
}
_MUL_ADD_RELU = Recipe(lambda d, a, b: _relu(a * d + b), ops=("mul_add", "abs"), one_pass=True, accumulates=True)
_RECIPES = {
    **{name.title(): Recipe(function, name) for name, function in _BINARY.items()},
    **{f"{name.title()}s": Recipe(function, f"{name}s") for name, function in _BINARY.items()},
    "Exp": Recipe(np.exp, "exp"),
    "Ln": Recipe(np.log, "ln"),
    "Sqrt": Recipe(np.sqrt, "sqrt"),
    "Rsqrt": Recipe(lambda x: 1 / np.sqrt(x), "rsqrt"),
    "Reciprocal": Recipe(lambda x: 1 / x, "reciprocal"),
    "Abs": Recipe(np.absolute, "abs"),
    "Neg": Recipe(np.negative, ""),
    "Relu": Recipe(_relu, "relu"),
    "LeakyRelu": Recipe(_leaky, ops=("muls",)),
    "Prelu": Recipe(_leaky, ops=("mul",)),
    "Ands": Recipe(np.bitwise_and),
    "Ors": Recipe(np.bitwise_or),
    "ShiftLeft": Recipe(partial(operate, "shift_left", "logic")),
    "ShiftRight": Recipe(partial(operate, "shift_right", "logic")),
    "AddRelu": Recipe(lambda a, b: _relu(a + b), one_pass=True),
    "SubRelu": Recipe(lambda a, b: _relu(a - b), one_pass=True),
    "AbsSub": Recipe(lambda a, b: abs(a - b), ops=("add",)),
    "ExpSub": Recipe(_exp_sub, ops=("exp",)),
    "Axpy": Recipe(_multiply_into, ops=("mul_add",), accumulates=True),
    "MulAddDst": Recipe(_multiply_into, ops=("mul_add",), accumulates=True),
    "FusedMulAdd": Recipe(lambda d, a, b: a * d + b, ops=("mul_add",), accumulates=True),
    "MulAddRelu": _MUL_ADD_RELU,
    "FusedMulAddRelu": _MUL_ADD_RELU,
}
_NEW = ("Subs", "Divs", "Ands", "Ors", "Neg", "Prelu", "AbsSub", "ExpSub")
_WITH_ALGORITHM = ("Exp", "Ln", "Sqrt", "Rsqrt", "Reciprocal", "Div")


def apply(
    core: SourceCore, recipe: Recipe, extent: Extent, dsts: list[Local], srcs: list[Side], key: Hashable = ()
) -> None:
    """`key` tells the recipe from the call's other recipes."""
    types = [each.dtype for each in (*dsts, *srcs) if isinstance(each, Local)]
    parts = parts_of(core, extent, types)
    if core.call.lower() in _BINARY:
        parts = [piece for part in parts for piece in _in_turn(core, part, dsts[0], srcs[1])]
    issue(core, [_function(core, recipe, part, dsts, srcs, key) for part in parts], by_rows=True)


def tiles_of(core: SourceCore, part: Part, operands: list[Side], place: int = 0) -> list[Tile]:
    """Of those that are in UB. `place` is that of the first one's strides."""
    tiles = []
    for operand in operands:
        if isinstance(operand, Local):
            tiles.append(part.tile(core, operand, place))
            place += 1
        elif isinstance(operand, tuple):
            if core.chip.architecture not in _ONLY_950:
                raise NotModelled(f"a tensor as the scalar of {core.call}, which {core.chip.name} does not have,")
            single = in_ub(core, operand[0], 1)
            tiles.append(core.run(single, 1) if isinstance(part, Run) else part.rows(core, single, 0, line(1)))
    return tiles


def _in_turn(core: SourceCore, part: Part, dst: Local, second: Side) -> list[Part]:
    """A repeat may take its second source from what earlier ones wrote, if that or the destination stands still."""
    if isinstance(part, Run) or not isinstance(second, Local) or all(part.repeat_strides[::2]):
        return [part]
    written, read = part.tile(core, dst), part.tile(core, second, 2)
    if written.footprint() == read.footprint() or not overlap(written, read):
        return [part]
    return [part._replace(first=part.first + turn, times=1) for turn in range(part.times)]


def _function(
    core: SourceCore, recipe: Recipe, part: Part, dsts: list[Local], srcs: list[Side], key: Hashable
) -> Function:
    tiles = tiles_of(core, part, [*dsts, *srcs])
    written, read = tiles[: len(dsts)], tiles[: recipe.accumulates] + tiles[len(dsts) :]
    scalar_type = tiles[-1].dtype

    def function(*loaded: Value) -> Any:
        values = iter(loaded)
        operands = [*dsts[: recipe.accumulates], *srcs]
        return recipe.function(
            *(_constant(core, each, scalar_type) if isinstance(each, int) else next(values) for each in operands)
        )

    forms = tuple(each.dtype if isinstance(each, Local) else each if isinstance(each, int) else None for each in srcs)
    formula, loops, calls = traced(core, (core.call, key, part, dsts[0].dtype, forms), function, written, read)
    if recipe.ops or recipe.one_pass or recipe.extra_ops:
        ops = (*(recipe.ops or loops[0].chain or ()), *recipe.extra_ops)
        ops = ops[:1] if recipe.one_pass and core.chip.vector.style == "memory" else ops
        loops = loops[0]._replace(ops=ops + access_ops(core.chip, [*read, *written]), chain=ops), *loops[1:]
    if recipe.call is not None:
        calls = ((recipe.call, dsts[0].dtype),) if recipe.call else ()
    if core.state(Control).arithmetic_saturates:
        formula = replace(formula, saturates=True)
    return Function(tuple(written), tuple(read), formula, loops, calls)


def _constant(core: SourceCore, word: int, type_: DType) -> Value:
    return Value(core.chip, type_, (1, 1), Operation("constant", options=(from_word(word, type_).tobytes(), type_)))


@call(*_NEW, on=CoreKind.AIV, architectures=_ONLY_950)
@call(*(name for name in _RECIPES if name not in (*_NEW, *_WITH_ALGORITHM)), on=CoreKind.AIV)
def plain(core: SourceCore, extent: Extent, dst: Local, *srcs: Side) -> None:
    apply(core, _RECIPES[core.call], extent, [dst], list(srcs))


@call(*_WITH_ALGORITHM, on=CoreKind.AIV)
def with_algorithm(core: SourceCore, extent: Extent, dst: Local, *rest: Any) -> None:
    """Every algorithm gives the correctly rounded result here, so the choice changes only the time."""
    *srcs, algorithm = rest
    recipe = _RECIPES[core.call]
    if algorithm not in _ONE_INSTRUCTION:
        core.estimate(f"{core.call} with {algorithm}")
        recipe = recipe._replace(extra_ops=_CORRECTION)
    apply(core, recipe, extent, [dst], srcs)


@call("And", "Or", "Not", on=CoreKind.AIV)
def logic(core: SourceCore, extent: Extent, *tensors: Local) -> None:
    type_ = tensors[0].dtype
    if core.chip.architecture == 2201 and type_.bits == 32 and len(tensors) == 3 and len(extent) == 2:
        core.warn(f"on {core.chip.name} the count of {core.call} is in 16-bit elements, even for {type_}")
        type_ = uint16
    elif not type_.is_integer:
        type_ = dtype(f"uint{max(8, type_.bits)}")
    dst, *srcs = (tensor._replace(dtype=type_) for tensor in tensors)
    function = {"And": np.bitwise_and, "Or": np.bitwise_or, "Not": np.invert}[core.call]
    apply(core, Recipe(function), extent, [dst], list(srcs))


@call("ShiftRight/rounded", on=CoreKind.AIV, architectures=(2201,))
def shift_and_round(core: SourceCore, extent: Extent, dst: Local, src: Local, bits: int) -> None:
    name = "shift_right_rounded" if dst.dtype.numpy.kind == "i" else "shift_right"
    apply(core, Recipe(partial(operate, name, "logic")), extent, [dst], [src, bits], name)


@call("Mull", on=CoreKind.AIV, architectures=_ONLY_950, estimated=True)
def long_product(core: SourceCore, extent: Extent, low: Local, high: Local, a: Local, b: Local) -> None:
    if low.dtype.bits != 32:
        raise KernelFault(f"Mull takes 32-bit integers, not {low.dtype}")
    apply(core, Recipe(lambda x, y: (x * y, operate("high_product", "integer", x, y))), extent, [low, high], [a, b])


@call("Duplicate", on=CoreKind.AIV)
def duplicate(core: SourceCore, extent: Extent, dst: Local, scalar: Side) -> None:
    if dst.dtype.bits < 8:
        raise NotModelled(f"Duplicate of {dst.dtype}")
    apply(core, Recipe(lambda x: x, "duplicate"), extent, [dst], [scalar])


@call("CreateVecIndex", on=CoreKind.AIV, estimated=True)
def count_up(core: SourceCore, extent: Extent, dst: Local, first: int) -> None:
    def function(part: Part) -> Function:
        tile = part.tile(core, dst)
        values = part.places + from_word(first, dst.dtype).astype(np.int64 if dst.dtype.is_integer else np.float64)
        return Function((tile,), (), lambda: values, (sweep(core, tile, ["adds"], [tile], []),))

    issue(core, [function(part) for part in parts_of(core, extent, [dst.dtype])])


@call("Copy", on=CoreKind.AIV)
def copy(core: SourceCore, extent: Extent, dst: Local, src: Local) -> None:
    sets_mask, mask, times, block_strides, repeat_strides, _ = extent
    recipe, register = Recipe(lambda x: x), core.state(MaskRegister)
    if max(repeat_strides) > _MOST_COPY_STRIDE:
        raise KernelFault(f"out of range: the repeat strides of Copy are at most {_MOST_COPY_STRIDE:,}")
    if not register.counts:
        apply(core, recipe, extent, [dst], [src])
        return
    # Unlike the other calls it keeps its repeats in counter mode, and each takes the whole count.
    if sets_mask:
        set_mask(core, mask, lanes_of(dst.dtype))
    parts = whole_repeats(core, times, register.count, *block_strides[:2], *repeat_strides[:2])
    issue(core, [_function(core, recipe, each, [dst], [src], ()) for each in parts], by_rows=True)
