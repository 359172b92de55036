"""What a fused vector function computes with: values that note each operation instead of doing it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import count
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from perfmodel.base.errors import KernelFault
from perfmodel.chip import Chip
from perfmodel.lang.casts import cast_mode, cast_ops, check_options
from perfmodel.numerics import dtypes
from perfmodel.numerics.dtypes import Array, DType, float16, int32
from perfmodel.numerics.rounding import Round, convert

COMPARISONS = {
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
}

# Each operation's name in a chip's `vector.ops`: on floats, on floats with a constant, and on integers.
_COSTS: dict[np.ufunc, tuple[str, str, str | None]] = {
    np.add: ("add", "adds", "integer"),
    np.subtract: ("add", "adds", "integer"),
    np.multiply: ("mul", "muls", "integer"),
    np.negative: ("muls", "muls", "integer"),
    np.absolute: ("abs", "abs", "integer"),
    np.maximum: ("logic", "abs", "logic"),
    np.minimum: ("logic", "abs", "logic"),
    np.divide: ("div", "div", None),
    np.exp: ("exp", "exp", None),
    np.log: ("exp", "exp", None),
    np.sqrt: ("exp", "exp", None),
    **dict.fromkeys(COMPARISONS.values(), ("compare", "compare", "compare")),
}
_LOGIC = (np.bitwise_and, np.bitwise_or, np.bitwise_xor, np.invert)
# Their names in a chip's `rules.vector_types`, where those are not NumPy's.
_CALLS = {
    np.subtract: "sub",
    np.multiply: "mul",
    np.negative: "mul",
    np.absolute: "abs",
    np.maximum: "max",
    np.minimum: "min",
    np.divide: "div",
    np.log: "ln",
    **dict.fromkeys(COMPARISONS.values(), "compare"),
    np.equal: "compare_eq",
    **dict(zip(_LOGIC, ("and", "or", "xor", "not"), strict=True)),
}
_OFFERED = (
    "It has + - * / **, comparisons, & | ^ ~, abs, np.exp, np.log, np.sqrt, np.maximum, np.minimum, np.where, "
    "and the methods astype, sum, max and min"
)
_MAX_POWER = 64

_numbers = count()


@dataclass(eq=False, repr=False)
class Value(NDArrayOperatorsMixin):
    chip: Chip
    dtype: DType | None
    """None for a mask."""
    shape: tuple[int, int]
    compute: Callable[..., Array] | None = None
    """From its operands' arrays. A value without one is loaded from a tile."""
    operands: tuple["Value", ...] = ()
    ops: tuple[str, ...] = ()
    fold: str | None = None
    """For a row reduction, the operation that folds a row's registers into one."""
    call: tuple[str, DType] | None = None
    """The Ascend C call that makes it, and its operands' type."""
    number: int = field(default_factory=_numbers.__next__)
    """Operands have lower numbers."""

    __hash__ = object.__hash__

    @property
    def constant(self) -> bool:
        return self.compute is not None and not self.operands

    def astype(
        self, type_: Any, mode: Round | str | None = None, *, saturate: bool | None = None, scale: float | None = None
    ) -> "Value":
        """A cast. With no mode, one to the value's own type does nothing."""
        if dtypes.dtype(type_) is self.dtype and (mode, saturate, scale) == (None, None, None):
            return self
        return self.cast(dtypes.dtype(type_), mode, saturate, scale)

    def cast(self, dst: DType, mode: Round | str | None, saturate: bool | None, scale: float | None) -> "Value":
        if (src := self.dtype) is None:
            raise KernelFault("a mask cannot be cast; choose between two values with np.where")
        mode = cast_mode(self.chip, src, dst, mode)
        check_options(src, dst, saturate, scale)
        if scale is None and (src, dst) == (int32, float16):
            scale = 1
        compute = partial(convert, src=src, dst=dst, mode=mode, saturate=saturate, scale=scale)
        return Value(self.chip, dst, self.shape, compute, (self,), cast_ops(self.chip, src, dst))

    def sum(self, axis: int | None = None, keepdims: bool = False) -> "Value":
        type_ = _arithmetic_type("sum", self)
        compute = partial(_tree_sum, lanes=8 * self.chip.vector.register_size // type_.bits)
        return self._reduced(compute, "sum", "integer" if type_.is_integer else "add", axis, keepdims)

    def max(self, axis: int | None = None, keepdims: bool = False) -> "Value":
        return self._reduced(partial(np.max, axis=1, keepdims=True), "max", "logic", axis, keepdims)

    def min(self, axis: int | None = None, keepdims: bool = False) -> "Value":
        return self._reduced(partial(np.min, axis=1, keepdims=True), "min", "logic", axis, keepdims)

    def _reduced(self, compute: Callable[..., Array], to: str, fold: str, axis: int | None, keepdims: bool) -> "Value":
        if axis not in (None, -1, 1) or (self.shape[0] > 1 and (axis is None or not keepdims)):
            raise KernelFault("a reduction gives one value for each row: write (axis=-1, keepdims=True)")
        type_ = _arithmetic_type("a reduction", self)
        op = "reduce_sum" if to == "sum" else "reduce_max"
        return Value(self.chip, type_, (self.shape[0], 1), compute, (self,), (op,), fold, (f"reduce_{to}", type_))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> "Value":
        if options.get("out", (None,))[0] is self:  # x += y
            del options["out"]
        if method != "__call__" or options or ufunc not in (*_COSTS, *_LOGIC, np.power):
            raise KernelFault(f"a fused function has no such use of np.{ufunc.__name__}. {_OFFERED}")
        if ufunc is np.power:
            return _power(*inputs)
        if ufunc in _LOGIC and all(isinstance(each, Value) and each.dtype is None for each in inputs):
            return _derived(None, ufunc, inputs, "logic")
        type_ = _arithmetic_type(ufunc.__name__, *inputs)
        operands = [as_value(each, self.chip, type_) for each in inputs]
        plain, with_constant, on_integers = _COSTS.get(ufunc, (None, None, "logic"))
        op = on_integers if type_.is_integer else with_constant if any(o.constant for o in operands) else plain
        if op is None:
            raise KernelFault(f"the vector unit has no {ufunc.__name__} for {type_}; cast first")
        if op in ("exp", "div") and type_.bits == 16:
            op += "_16"
        compute = partial(_rounded_once, ufunc) if ufunc in (np.exp, np.log) else ufunc
        call = _CALLS.get(ufunc, ufunc.__name__), type_
        return _derived(None if op == "compare" else type_, compute, operands, op, call)

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> "Value":
        if function is np.where and len(arguments) == 3:
            return select(*arguments)
        if function in (np.sum, np.max, np.min):
            result: Value = getattr(self, function.__name__)(*arguments[1:], **options)
            return result
        raise KernelFault(f"a fused function has no np.{function.__name__}. {_OFFERED}")

    def _unknown_yet(self, *_: Any, **__: Any) -> NoReturn:
        raise KernelFault(f"a fused function's values are not known when it is recorded. {_OFFERED}")

    __bool__ = __float__ = __int__ = __array__ = __getitem__ = _unknown_yet


def as_value(operand: Any, chip: Chip, type_: DType) -> Value:
    """A number becomes a constant, rounded to `type_`."""
    if isinstance(operand, Value):
        return operand
    held = constant(operand, type_).reshape(1, 1)
    return Value(chip, type_, (1, 1), lambda: held)


def constant(number: Any, type_: DType) -> Array:
    if isinstance(number, np.ndarray) and not number.ndim:  # as NumPy passes its scalars to a comparison
        number = number[()]
    if not isinstance(number, Real | np.generic):
        raise KernelFault(f"an operand is a tile or a number, not {type(number).__name__}; pass tiles as sources")
    held = type_.encode(np.array(number))
    if type_.is_integer and held != number:
        raise KernelFault(f"{type_} cannot hold the constant {number}")
    return np.asarray(held)


def select(mask: Any, chosen: Any, other: Any, type_: DType | None = None) -> Value:
    if not isinstance(mask, Value) or mask.dtype is not None:
        raise KernelFault("np.where chooses by a comparison of the function's values")
    if isinstance(chosen, Value) or isinstance(other, Value):
        type_ = _arithmetic_type("where", chosen, other)
    compared = mask
    while type_ is None:  # two numbers take the type of what was compared
        compared = compared.operands[0]
        type_ = compared.dtype
    operands = [mask, *(as_value(each, mask.chip, type_) for each in (chosen, other))]
    return _derived(type_, np.where, operands, "logic", ("select", type_))


def _power(base: Any, exponent: Any) -> Value:
    if not isinstance(exponent, int) or not 1 <= exponent <= _MAX_POWER:
        raise KernelFault(f"** multiplies, so its exponent is a whole number from 1 to {_MAX_POWER}")
    result: Value = reduce(np.multiply, [base] * exponent)
    return result


def _derived(
    type_: DType | None, compute: Callable[..., Array], operands: Any, op: str, call: tuple[str, DType] | None = None
) -> Value:
    shapes = [operand.shape for operand in operands]
    try:
        rows, columns = np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(str(list(shape)) for shape in shapes if shape != (1, 1))
        raise KernelFault(f"operands of {listed} do not match; one value a row has the shape [rows, 1]") from None
    return Value(operands[0].chip, type_, (rows, columns), compute, tuple(operands), (op,), call=call)


def _arithmetic_type(name: str, *operands: Any) -> DType:
    types = list(dict.fromkeys(operand.dtype for operand in operands if isinstance(operand, Value)))
    if not types:
        raise KernelFault(f"{name} needs a tile among its operands, to take its type from")
    if len(types) > 1:
        listed = " and ".join(str(type_ or "a mask") for type_ in types)
        raise KernelFault(f"{name} takes operands of one type, not {listed}; cast first")
    type_ = types[0]
    if type_ is None or type_.table is not None or type_ in (dtypes.int4, dtypes.float64):
        raise KernelFault(f"the vector unit has no {name} for {type_ or 'a mask'}")
    return type_


def _rounded_once(function: np.ufunc, values: Array) -> Array:
    """Through float64, since NumPy's narrower versions differ from one host to the next."""
    return np.asarray(function(values.astype(np.float64)), values.dtype)


def _tree_sum(values: Array, lanes: int) -> Array:
    """Adds a row's registers in turn and then neighbouring lanes in pairs, each time rounding to the type."""
    total = np.zeros((len(values), 1 << (lanes - 1).bit_length()), values.dtype)
    for start in range(0, values.shape[1], lanes):
        register = values[:, start : start + lanes]
        total[:, : register.shape[1]] += register
    while total.shape[1] > 1:
        total = total[:, 0::2] + total[:, 1::2]
    return total
