"""What a fused vector function computes with: values that note each operation instead of doing it."""

from dataclasses import dataclass, field
from functools import reduce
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
from perfmodel.numerics.rounding import Round
from perfmodel.program import formulas
from perfmodel.program.formulas import OPERATIONS, Operation

COMPARISONS = {name: OPERATIONS[name] for name in ("lt", "le", "gt", "ge", "eq", "ne")}

# By NumPy's name: the operation, and its cost in a chip's `vector.ops` on floats, on floats with a constant, and on
# integers.
_UFUNCS: dict[str, tuple[str, str | None, str | None, str | None]] = {
    "add": ("add", "add", "adds", "integer"),
    "subtract": ("sub", "add", "adds", "integer"),
    "multiply": ("mul", "mul", "muls", "integer"),
    "negative": ("neg", "muls", "muls", "integer"),
    "absolute": ("abs", "abs", "abs", "integer"),
    "maximum": ("max", "logic", "abs", "logic"),
    "minimum": ("min", "logic", "abs", "logic"),
    "divide": ("div", "div", "div", None),
    "exp": ("exp", "exp", "exp", None),
    "log": ("ln", "exp", "exp", None),
    "sqrt": ("sqrt", "exp", "exp", None),
    **{function.__name__: (name, "compare", "compare", "compare") for name, function in COMPARISONS.items()},
    **{OPERATIONS[name].__name__: (name, None, None, "logic") for name in ("and", "or", "xor", "not")},
}
# Their names in a chip's `rules.vector_types`, where those are others.
_CALLS = {"neg": "mul", **dict.fromkeys(COMPARISONS, "compare"), "eq": "compare_eq"}
# Library functions, which work in float32: a clip, and then (e^2x - 1) / (e^2x + 1), or a ratio of polynomials.
LIBRARY = {
    "tanh": ("abs", "abs", "muls", "exp", "adds", "adds", "div"),
    "erf": ("abs", "abs", "mul", *("mul", "adds") * 10, "div"),
}
_OFFERED = (
    "It has + - * / **, comparisons, & | ^ ~, abs, np.exp, np.log, np.sqrt, np.tanh, pl.erf, np.maximum, np.minimum, "
    "np.where, and the methods astype, sum, max and min"
)
_MAX_POWER = 64

_numbers = count()


@dataclass(eq=False, repr=False)
class Value(NDArrayOperatorsMixin):
    chip: Chip
    dtype: DType | None
    """None for a mask."""
    shape: tuple[int, int]
    operation: Operation | None = None
    """Without its operands' places. A value that has none is loaded from a tile."""
    operands: tuple["Value", ...] = ()
    ops: tuple[str, ...] = ()
    fold: str | None = None
    """For a reduction, the operation that folds registers into one."""
    call: tuple[str, DType] | None = None
    """The Ascend C call that makes it, and its operands' type."""
    number: int = field(default_factory=_numbers.__next__)
    """Operands have lower numbers."""

    __hash__ = object.__hash__

    @property
    def constant(self) -> bool:
        return self.operation is not None and not self.operands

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
        return self.converted(dst, mode, saturate, scale)

    def converted(
        self, dst: DType, mode: Round = Round.NONE, saturate: bool | None = None, scale: float | None = None
    ) -> "Value":
        """A conversion that the chip's Cast need not have."""
        assert self.dtype
        operation = Operation("cast", options=(self.dtype, dst, mode, saturate, scale))
        return Value(self.chip, dst, self.shape, operation, (self,), cast_ops(self.chip, self.dtype, dst))

    def sum(self, axis: int | None = None, keepdims: bool = False) -> "Value":
        return self._reduced("sum", "integer" if _arithmetic_type("sum", self).is_integer else "add", axis, keepdims)

    def max(self, axis: int | None = None, keepdims: bool = False) -> "Value":
        return self._reduced("max", "logic", axis, keepdims)

    def min(self, axis: int | None = None, keepdims: bool = False) -> "Value":
        return self._reduced("min", "logic", axis, keepdims)

    def _reduced(self, to: str, fold: str, axis: int | None, keepdims: bool) -> "Value":
        type_, (rows, columns) = _arithmetic_type("a reduction", self), self.shape
        if axis in (0, -2):  # down the columns it is only the operation itself, on one row after another
            call = "add" if to == "sum" else to, type_
            return Value(self.chip, type_, (1, columns), Operation(f"column_{to}"), (self,), (), fold, call)
        if axis not in (None, -1, 1) or (rows > 1 and (axis is None or not keepdims)):
            raise KernelFault(
                "a reduction runs along rows, with (axis=-1, keepdims=True), or down columns, with axis=0"
            )
        name, lanes = f"reduce_{to}", 8 * self.chip.vector.register_size // type_.bits
        operation, op = (Operation(name, options=(lanes,)), name) if to == "sum" else (Operation(name), "reduce_max")
        return Value(self.chip, type_, (rows, 1), operation, (self,), (op,), fold, (name, type_))

    def library(self, name: str) -> "Value":
        type_ = _arithmetic_type(name, self)
        if type_.is_integer:
            raise KernelFault(f"the vector unit has no {name} for {type_}; cast first")
        casts = ("cast",) if type_.bits == 16 else ()
        ops = *casts, *LIBRARY[name], *(LIBRARY[name] if casts else ()), *casts  # a register of halves makes two
        return Value(self.chip, type_, self.shape, Operation(name), (self,), ops, call=(name, type_))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> "Value":
        if options.get("out", (None,))[0] is self:  # x += y
            del options["out"]
        known = ufunc.__name__
        if method != "__call__" or options or known not in (*_UFUNCS, *LIBRARY, "power"):
            raise KernelFault(f"a fused function has no such use of np.{known}. {_OFFERED}")
        if known == "power":
            return _power(*inputs)
        if known in LIBRARY:
            return self.library(known)
        name, plain, with_constant, on_integers = _UFUNCS[known]
        if plain is None and all(isinstance(each, Value) and each.dtype is None for each in inputs):
            return _derived(None, name, inputs, "logic")
        type_ = _arithmetic_type(known, *inputs)
        operands = [as_value(each, self.chip, type_) for each in inputs]
        op = on_integers if type_.is_integer else with_constant if any(o.constant for o in operands) else plain
        if op is None:
            raise KernelFault(f"the vector unit has no {known} for {type_}; cast first")
        if op in ("exp", "div") and type_.bits == 16:
            op += "_16"
        return _derived(None if op == "compare" else type_, name, operands, op, (_CALLS.get(name, name), type_))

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
    return Value(chip, type_, (1, 1), constant_operation(operand, type_))


def constant_operation(number: float, type_: DType) -> Operation:
    return Operation("constant", options=(constant(number, type_).tobytes(), type_))


def erf(x: Any) -> Any:
    """The error function, in a fused function or on an array."""
    return x.library("erf") if isinstance(x, Value) else formulas.erf(x)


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
    return _derived(type_, "select", operands, "logic", ("select", type_))


def _power(base: Any, exponent: Any) -> Value:
    if not isinstance(exponent, int) or not 1 <= exponent <= _MAX_POWER:
        raise KernelFault(f"** multiplies, so its exponent is a whole number from 1 to {_MAX_POWER}")
    result: Value = reduce(np.multiply, [base] * exponent)
    return result


def _derived(type_: DType | None, name: str, operands: Any, op: str, call: tuple[str, DType] | None = None) -> Value:
    shapes = [operand.shape for operand in operands]
    try:
        rows, columns = np.broadcast_shapes(*shapes)
    except ValueError:
        listed = " and ".join(str(list(shape)) for shape in shapes if shape != (1, 1))
        raise KernelFault(f"operands of {listed} do not match; one value a row has the shape [rows, 1]") from None
    return Value(operands[0].chip, type_, (rows, columns), Operation(name), tuple(operands), (op,), call=call)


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
