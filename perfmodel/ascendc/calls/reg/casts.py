"""Operations between two types. Several lanes of the narrower share one of the wider, and the layout picks one."""

from collections.abc import Callable

import numpy as np

from perfmodel.ascendc.calls.reg.arithmetic import FLOATS, bits_of, flushed, masked, slow
from perfmodel.ascendc.calls.reg.demand import WIDTH, by_lane
from perfmodel.ascendc.calls.reg.operations import Arithmetic, Form, Slot, operation
from perfmodel.ascendc.calls.vector.control import Control
from perfmodel.base.errors import KernelFault
from perfmodel.lang.casts import cast_ops
from perfmodel.numerics.dtypes import Array, DType, bfloat16, dtype, e8m0, float16, float32
from perfmodel.numerics.layouts import pack_nibbles, unpack_nibbles
from perfmodel.numerics.rounding import Round, convert
from perfmodel.program.formulas import OPERATIONS

_LAYOUTS = {"UNKNOWN": 0, "ZERO": 0, "ONE": 1, "TWO": 2, "THREE": 3}
_REACH = {
    dtype(src): [dtype(dst) for dst in dsts.split()]
    for srcs, dsts in {
        "i4": "i16 f16 bf16",
        "i8": "i16 f16 i32",
        "u8": "u16 f16 u32",
        "e2m1 e1m2 e8m0": "bf16",
        "hif8": "f16 f32",
        "e4m3 e5m2": "f32",
        "i16": "i4 u8 f16 i32 u32 f32",
        "u16": "u8 u32",
        "f16": "i4 i8 u8 hif8 i16 bf16 i32 f32",
        "bf16": "e2m1 e1m2 e8m0 f16 i32 f32",
        "i32": "u8 i16 u16 f32 i64",
        "u32": "u8 i16 u16",
        "f32": "hif8 e5m2 e4m3 i16 f16 bf16 i32 i64",
        "i64": "i32 f32",
    }.items()
    for src in srcs.split()
}


@operation("Cast")
def cast(form: Form, layout: str, saturation: str, merge: str, rounding: str) -> Arithmetic:
    src, dst = form.inputs[0].dtype, form.results[0].dtype
    if dst not in _REACH.get(src, ()):
        reach = ", ".join(map(str, _REACH.get(src, ["nothing"])))
        raise KernelFault(f"{form.name} cannot cast {src} to {dst}; it casts {src} to {reach}")
    if merge == "MERGING":
        raise KernelFault(f"{form.name} has no MaskMergeMode::MERGING")
    mode = Round.NONE if rounding == "UNKNOWN" else Round(rounding)
    requested = None if saturation == "UNKNOWN" else saturation == "SAT"
    form.estimated = e8m0 in (src, dst)

    def function(control: Control, lanes: Array) -> Array:
        saturate = control.cast_saturates(dst, requested) if _may_overflow(src, dst) else None
        return convert(lanes, src, dst, mode, saturate=saturate)

    return _between(form, layout, cast_ops(form.chip, src, dst), function)


@operation("MulsCast")
def multiply_and_cast(form: Form, layout: str) -> Arithmetic:
    form.require(form.inputs[0], [float32])
    form.require(form.results[0], [float16])

    def function(control: Control, lanes: Array, factor: Array) -> Array:
        return convert(lanes * factor, float32, float16, Round.ROUND, saturate=control.cast_saturates(float16))

    return _between(form, layout, ("muls",), function)


@operation("ExpSub")
def exp_of_difference(form: Form, layout: str) -> Arithmetic:
    src = form.inputs[0]
    form.require(src, FLOATS)
    form.require(form.results[0], [float32])

    def function(_: Control, a: Array, b: Array) -> Array:
        return flushed(OPERATIONS["exp"](a.astype(np.float32) - b))

    return _between(form, layout, (slow(form.results[0], "exp"),), function)


@operation("Truncate")
def truncate(form: Form, rounding: str) -> Arithmetic:
    type_ = form.results[0].dtype
    form.require(form.results[0], (*FLOATS, bfloat16))
    mode = Round.RINT if rounding == "CAST_NONE" else Round(rounding)

    def function(lanes: Array) -> Array:
        return convert(lanes.astype(np.float32), float32, float32, mode).astype(type_.numpy)

    return masked(form, function, ["cast_slow"], saturates=False)


def _may_overflow(src: DType, dst: DType) -> bool:
    return dst.is_integer or (not src.is_integer and (dst.bits < src.bits or (src, dst) == (bfloat16, float16)))


def _between(form: Form, layout: str, ops: tuple[str, ...], function: Callable[..., Array]) -> Arithmetic:
    """The mask goes by the source. 4-bit elements go in pairs, and so then do those of the other side."""
    src, (dst,) = form.inputs[0], form.results
    together = 2 if 4 in (src.dtype.bits, dst.dtype.bits) else 1
    src_units, dst_units = (slot.lanes if slot.dtype.bits == 4 else slot.lanes // together for slot in (src, dst))
    units = min(src_units, dst_units)
    ratio = max(src_units, dst_units) // units
    if ratio > 1 and _LAYOUTS[layout] >= ratio:
        raise KernelFault(f"{form.name} from {src.dtype} to {dst.dtype} has no RegLayout::{layout}")
    picked = slice(_LAYOUTS[layout], None, ratio)
    taken, placed = (picked if own > units else slice(None) for own in (src_units, dst_units))

    def take(slot: Slot, lanes: Array) -> Array:
        if slot.role == "scalar":
            return lanes[:, None]
        own = lanes.reshape(len(lanes), src_units, -1)[:, taken]
        return unpack_nibbles(own, slot.dtype) if slot.dtype.bits == 4 else own

    def compute(control: Control, *arguments: Array) -> Array:
        *operands, mask = arguments
        made = function(control, *map(take, form.arguments, operands))
        made = pack_nibbles(made) if dst.dtype.bits == 4 else bits_of(made)
        result = np.zeros((len(made), dst_units, made.shape[2]), made.dtype)
        result[:, placed] = made * mask[:, :: WIDTH // src_units, None][:, taken]
        return result.reshape(len(made), -1)

    return Arithmetic(form, ops, by_lane(len(form.input_fields) - 1, WIDTH // units, WIDTH // src_units), compute)
