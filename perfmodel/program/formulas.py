"""What a vector function computes, as a list of named operations. Each rounds to its own type."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from perfmodel.numerics.dtypes import Array, DType
from perfmodel.numerics.rounding import convert


class Operation(NamedTuple):
    name: str
    """A key of OPERATIONS."""
    operands: tuple[int, ...] = ()
    """Places among the formula's values: its sources, and then the results of its operations."""
    options: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Formula:
    """Plain data, so the functions of different cores compare equal."""

    operations: tuple[Operation, ...]
    results: tuple[int, ...]
    saturates: bool = False
    """Its arithmetic does."""

    def __call__(self, *sources: Array) -> Any:
        # One result may overwrite the source that another still shares.
        values = [np.array(source, copy=len(self.results) > 1 or None, ndmin=2) for source in sources]
        with np.errstate(all="ignore"):
            for name, operands, options in self.operations:
                values.append(OPERATIONS[name](*(values[place] for place in operands), *options))
                if self.saturates and name in _ARITHMETIC:
                    values[-1] = saturated(values[-1])
        results = [values[place] for place in self.results]
        return results if len(results) > 1 else results[0]


@dataclass(frozen=True, eq=False)
class Permutation:
    """It only moves elements, from anywhere in its first sources. Any others hold the offsets that it was made from."""

    places: tuple[Array, ...]
    """For each element of each destination: its place in those sources, laid end to end."""
    sources: int = 1

    def __call__(self, *sources: Array) -> Any:
        elements = np.concatenate(sources[: self.sources], axis=None)
        results = [elements[places] for places in self.places]
        return results if len(results) > 1 else results[0]


def saturated(values: Array) -> Array:
    """Halves with the largest number in place of inf, and 0 in place of NaN."""
    return np.nan_to_num(values) if values.dtype == np.float16 else values


def erf(values: Array) -> Array:
    from scipy import special  # slow to import, and seldom needed

    result: Array = special.erf(values)
    return result


def _rounded_once(function: Callable[[Array], Array], values: Array) -> Array:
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


def _down_columns(function: np.ufunc, values: Array) -> Array:
    folded: Array = reduce(function, values)
    return folded[None]


def _cast(values: Array, src: DType, dst: DType, mode: Any, saturate: bool | None, scale: float | None) -> Array:
    return convert(values, src=src, dst=dst, mode=mode, saturate=saturate, scale=scale)


def _places(table: Array, offsets: Array) -> Array:
    """Ascend C's offsets count bytes."""
    places, inside = np.divmod(offsets.astype(np.int64), table.itemsize)
    wrong = (inside != 0) | (places < 0) | (places >= table.size)
    if wrong.any():
        raise IndexError(
            f"the offset {offsets[wrong][0]:,} is not that of an element: "
            f"offsets count bytes, in multiples of {table.itemsize}, below {table.nbytes:,}"
        )
    return np.asarray(places)


def _gather(table: Array, offsets: Array) -> Array:
    return table.take(_places(table, offsets))


def _scatter(table: Array, values: Array, offsets: Array) -> Array:
    places, scattered = _places(table, offsets), table.copy()
    if len(np.unique(places)) < places.size:
        raise IndexError("two offsets are equal, and the chip does not say which value stays")
    scattered.put(places, values)
    return scattered


def _quotient(a: Array, b: Array) -> Array:
    """Rounded towards zero."""
    return np.asarray((a - np.fmod(a, b)) // b)


def _high_product(a: Array, b: Array) -> Array:
    wide = f"{a.dtype.kind}8"
    return np.asarray(a.astype(wide) * b.astype(wide) >> 32).astype(a.dtype)


def _shift_right(values: Array, bits: Array) -> Array:
    """NumPy gives 0, or -1, for a shift by the whole width or more."""
    return np.asarray(values >> bits.astype(values.dtype))


def _shift_right_rounded(values: Array, bits: Array) -> Array:
    return np.asarray((values >> bits) + np.where(bits > 0, values >> bits - 1 & 1, 0))


def _shift_left(values: Array, bits: Array) -> Array:
    """A signed number keeps its sign bit. A negative shift goes to the right."""
    sign = values.dtype.type(np.iinfo(values.dtype).min)
    shifted = values << bits.astype(values.dtype) & ~sign | values & sign
    return np.where(bits < 0, _shift_right(values, -bits), shifted * (bits <= 8 * values.itemsize))


_ARITHMETIC = ("add", "sub", "mul", "div", "neg", "abs", "max", "min", "sqrt", "exp", "ln")

OPERATIONS: dict[str, Callable[..., Array]] = {
    "constant": lambda raw, type_: np.frombuffer(raw, type_.numpy).reshape(1, 1),
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "quotient": _quotient,
    "high_product": _high_product,
    "neg": np.negative,
    "abs": np.absolute,
    "max": np.maximum,
    "min": np.minimum,
    "sqrt": np.sqrt,
    "exp": partial(_rounded_once, np.exp),
    "ln": partial(_rounded_once, np.log),
    "tanh": partial(_rounded_once, np.tanh),
    "erf": partial(_rounded_once, erf),
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "not": np.invert,
    "shift_left": _shift_left,
    "shift_right": _shift_right,
    "shift_right_rounded": _shift_right_rounded,
    "select": np.where,
    "cast": _cast,
    "reduce_sum": _tree_sum,
    "reduce_max": partial(np.max, axis=1, keepdims=True),
    "reduce_min": partial(np.min, axis=1, keepdims=True),
    "column_sum": partial(_down_columns, np.add),
    "column_max": partial(_down_columns, np.maximum),
    "column_min": partial(_down_columns, np.minimum),
    "gather": _gather,
    "scatter": _scatter,
    "load_mask": lambda held, count: np.unpackbits(held, axis=1, count=count, bitorder="little").view(bool),
    "store_mask": partial(np.packbits, axis=1, bitorder="little"),
}
