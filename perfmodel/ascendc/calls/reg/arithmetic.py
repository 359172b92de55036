"""Operations that work lane by lane, on elements of one type."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import ml_dtypes
import numpy as np

from perfmodel.ascendc.calls.reg.demand import WIDTH, by_lane, chosen_by_mask
from perfmodel.ascendc.calls.reg.operations import Arithmetic, Form, Slot, operation
from perfmodel.ascendc.calls.vector.control import Control
from perfmodel.numerics import dtypes
from perfmodel.numerics.dtypes import Array, DType, bfloat16, float16, float32, int32, int64, uint32
from perfmodel.program.formulas import OPERATIONS, saturated

BYTES = dtypes.int8, dtypes.uint8
WORDS = dtypes.int16, dtypes.uint16, int32, uint32, int64, dtypes.uint64
INTEGERS = *BYTES, *WORDS
SIGNED = dtypes.int8, dtypes.int16, int32, int64
FLOATS = float16, float32
NUMBERS = *INTEGERS, *FLOATS, bfloat16

_MERGE_IN_SOFTWARE = "Reg::Add", "Reg::Max", "Reg::Min"
# The vendor's sequences are not published. These are the usual ones.
_INTEGER_DIVISION = "cast_slow", "cast_slow", "div", "cast_slow", *("integer",) * 4
_SCALING = "compare", "muls", "logic", "muls", "logic"
_CORRECTION = "mul_add", "mul_add", "compare", "logic"


def bits_of(lanes: Array) -> Array:
    return lanes.view(f"u{lanes.itemsize}")


def zeroed(lanes: Array, mask: Array) -> Array:
    """With zero in the lanes that the mask leaves out."""
    kept: Array = (bits_of(lanes) * mask[:, :: WIDTH // lanes.shape[1]]).view(lanes.dtype)
    return kept


def as_mask(lanes: Array) -> Array:
    mask = np.zeros((len(lanes), WIDTH), bool)
    mask[:, :: WIDTH // lanes.shape[1]] = lanes
    return mask


def limited(lanes: Array, control: Control) -> Array:
    return saturated(lanes) if lanes.dtype == np.float16 and control.arithmetic_saturates else lanes


def emulated(form: Form, slot: Slot, *ops: str) -> tuple[str, ...]:
    """Elements of 64 bits are worked on as two words."""
    form.estimated |= slot.size == 8
    return ops * 2 if slot.size == 8 else ops


def slow(slot: Slot, op: str) -> str:
    return f"{op}_16" if slot.size == 2 else op


def flushed(lanes: Array) -> Array:
    """With zero for subnormal numbers."""
    small = np.abs(lanes) < ml_dtypes.finfo(lanes.dtype).smallest_normal
    return np.where(small, np.copysign(np.zeros((), lanes.dtype), lanes), lanes) if small.any() else lanes


def masked(form: Form, function: Callable[..., Array], ops: Sequence[str], saturates: bool = True) -> Arithmetic:
    def compute(control: Control, *arguments: Array) -> Array:
        result = function(*arguments[:-1])
        return zeroed(limited(result, control) if saturates else result, arguments[-1])

    (dst,) = form.results
    return Arithmetic(form, emulated(form, dst, *ops), by_lane(len(form.input_fields) - 1, dst.grain), compute)


def _extreme(function: np.ufunc, of_signs: np.ufunc, a: Array, b: Array) -> Array:
    """It takes -0 to be less than +0."""
    of_equals: Array = of_signs(bits_of(a), bits_of(b)).view(a.dtype)
    unequal: Array = function(a, b)
    return np.where(a == b, of_equals, unequal)


_max, _min = partial(_extreme, np.maximum, np.bitwise_and), partial(_extreme, np.minimum, np.bitwise_or)


def _rounded_once(function: Callable[..., Array], *operands: Array) -> Array:
    if operands[0].dtype.kind in "iu":
        return function(*operands)
    rounded: Array = function(*(each.astype(np.float64) for each in operands)).astype(operands[0].dtype)
    return rounded


def _bitwise(function: Callable[..., Array], *operands: Array) -> Array:
    return function(*map(bits_of, operands))


def _shift(function: Callable[..., Array], lanes: Array, counts: Array) -> Array:
    """A count of the width or more shifts everything out.

    The manual says that a left shift keeps a sign, but programs rely on shifting a bit into that place.
    """
    return function(lanes, np.minimum(bits_of(counts), 8 * lanes.itemsize).astype(lanes.dtype))


def _leaky(lanes: Array, slope: Array) -> Array:
    return np.where(lanes > 0, lanes, lanes * slope)


def _quotient(a: Array, b: Array) -> Array:
    """Cut towards zero. The manual gives no result for a divisor of zero, so that one is poison."""
    return np.where(b == 0, ~b, (a - np.fmod(a, b)) // b)


class _Row(NamedTuple):
    function: Callable[..., Array]
    types: Sequence[DType]
    on_floats: str
    on_integers: str = "integer"


_multiply_add = partial(_rounded_once, lambda a, b, c: a * b + c)
_TABLE = {
    "Add": _Row(OPERATIONS["add"], NUMBERS, "add"),
    "Adds": _Row(OPERATIONS["add"], NUMBERS, "adds"),
    "Sub": _Row(OPERATIONS["sub"], NUMBERS, "add"),
    "Mul": _Row(OPERATIONS["mul"], (*WORDS, *FLOATS, bfloat16), "mul"),
    "Muls": _Row(OPERATIONS["mul"], (*WORDS, *FLOATS), "muls"),
    "Neg": _Row(OPERATIONS["neg"], (*SIGNED, *FLOATS), "muls"),
    "Abs": _Row(OPERATIONS["abs"], (*SIGNED, *FLOATS), "abs"),
    "AbsSub": _Row(lambda a, b: np.abs(a - b), (int64, *FLOATS), "add"),
    "Max": _Row(_max, NUMBERS, "logic", "logic"),
    "Min": _Row(_min, NUMBERS, "logic", "logic"),
    "Maxs": _Row(_max, NUMBERS, "abs", "logic"),
    "Mins": _Row(_min, NUMBERS, "abs", "logic"),
    "Relu": _Row(lambda a: _max(a, np.zeros_like(a)), (int32, int64, *FLOATS), "abs", "logic"),
    "LeakyRelu": _Row(_leaky, FLOATS, "muls"),
    "Prelu": _Row(_leaky, FLOATS, "mul"),
    "Axpy": _Row(_multiply_add, (int64, dtypes.uint64, *FLOATS), "mul_add"),
    "MulAddDst": _Row(_multiply_add, (*WORDS, *FLOATS, bfloat16), "mul_add"),
    "MulDstAdd": _Row(_multiply_add, (*FLOATS, bfloat16), "mul_add"),
    **dict.fromkeys(("ShiftLeft", "ShiftLefts"), _Row(partial(_shift, np.left_shift), INTEGERS, "logic", "logic")),
    **dict.fromkeys(("ShiftRight", "ShiftRights"), _Row(partial(_shift, np.right_shift), INTEGERS, "logic", "logic")),
}
_TRANSCENDENTAL: dict[str, Callable[..., Array]] = {
    "Exp": OPERATIONS["exp"],
    "Ln": OPERATIONS["ln"],
    "Log": OPERATIONS["ln"],
    "Log2": partial(_rounded_once, np.log2),
    "Log10": partial(_rounded_once, np.log10),
    "Sqrt": OPERATIONS["sqrt"],
}


@operation(*_TABLE)
def plain(form: Form) -> Arithmetic:
    row, (dst,) = _TABLE[form.verb], form.results
    form.expect(dst, row.types)
    return masked(form, row.function, [row.on_integers if dst.dtype.is_integer else row.on_floats])


@operation("And", "Or", "Xor", "Not")
def bitwise(form: Form) -> Arithmetic:
    return masked(form, partial(_bitwise, OPERATIONS[form.verb.lower()]), ["logic"], saturates=False)


@operation(*_TRANSCENDENTAL)
def transcendental(form: Form, algorithm: str, precise: int = 0) -> Arithmetic:
    (dst,) = form.results
    form.expect(dst, FLOATS)
    ops = (slow(dst, "exp"), "muls") if form.verb in ("Log2", "Log10") else (slow(dst, "exp"),)
    algorithm = "FAST_INVERSE" if precise and dst.dtype is float32 else algorithm
    return _by_algorithm(form, _TRANSCENDENTAL[form.verb], ops, algorithm)


@operation("Div")
def divide(form: Form, algorithm: str, precise: int) -> Arithmetic:
    (dst,) = form.results
    form.expect(dst, (*WORDS, *FLOATS))
    if dst.dtype.is_integer:
        form.estimated = True
        return masked(form, _quotient, _INTEGER_DIVISION)
    if precise and dst.dtype is float32:
        algorithm = "PRECISION_0ULP_FTZ_FALSE" if algorithm.endswith("FTZ_FALSE") else "DIFF_COMPENSATION"
    return _by_algorithm(form, OPERATIONS["div"], (slow(dst, "div"),), algorithm)


def _by_algorithm(form: Form, function: Callable[..., Array], ops: tuple[str, ...], algorithm: str) -> Arithmetic:
    """Every algorithm is correctly rounded here. They differ in time, and in whether subnormal numbers count as 0."""
    keeps_subnormals = algorithm.endswith(("FTZ_FALSE", "FAST_INVERSE"))
    corrects = "0ULP" in algorithm or algorithm in ("DIFF_COMPENSATION", "FAST_INVERSE")
    ops += _SCALING * keeps_subnormals + _CORRECTION * corrects
    form.estimated = len(ops) > 1
    return masked(form, function if keeps_subnormals else lambda *each: flushed(function(*map(flushed, each))), ops)


@operation("Add/carry", "Sub/carry", "AddC", "SubC")
def with_carry(form: Form) -> Arithmetic:
    form.require(form.results[0], (int32, uint32))
    subtracts = form.verb.startswith("Sub")

    def compute(_: Control, a: Array, b: Array, *masks: Array) -> tuple[Array, Array]:
        carry = masks[0][:, ::4] if len(masks) == 2 else subtracts
        total = bits_of(a).astype(np.int64) + bits_of(~b if subtracts else b) + carry
        return zeroed(total.astype(np.uint32), masks[-1]), as_mask(total >> 32 != 0) & masks[-1]

    return Arithmetic(form, ("integer",), by_lane(len(form.inputs) - 1, 4), compute)


@operation("Mull")
def long_multiply(form: Form) -> Arithmetic:
    form.require(form.results[0], (int32, uint32))

    def compute(_: Control, a: Array, b: Array, mask: Array) -> tuple[Array, Array]:
        words = (a.astype(f"{a.dtype.kind}8") * b).view(np.uint32)
        return zeroed(words[:, ::2], mask), zeroed(words[:, 1::2], mask)

    return Arithmetic(form, ("integer",), by_lane(2, 4), compute)


@operation("Compare", "Compares")
def compare(form: Form, mode: str) -> Arithmetic:
    src, holds = form.inputs[0], OPERATIONS[mode.lower()]
    form.expect(src, NUMBERS)
    needs = by_lane(len(form.input_fields) - 1, src.grain)
    return Arithmetic(form, emulated(form, src, "compare"), needs, lambda _, a, b, mask: as_mask(holds(a, b)) & mask)


@operation("Select", "Move", "Select/merge")
def select(form: Form, merged: str = "") -> Arithmetic:
    (dst,) = form.results
    in_hardware = merged == "Reg::Duplicate" or merged == "Reg::Duplicate/lane"
    if merged and not in_hardware and merged not in _MERGE_IN_SOFTWARE:
        form.warnings.append(f"{merged} has no MaskMergeMode::MERGING. It runs as if it had")
    ops = () if in_hardware else emulated(form, dst, "logic")
    needs = chosen_by_mask(dst.parts, dst.grain)
    return Arithmetic(form, ops, needs, lambda _, a, b, mask: np.where(mask[:, :: dst.grain], a, b))
