"""The number formats of the chips.

Arrays hold one element an item. Floats of 8 bits or fewer are held as their uint8 codes and int4 as int8.
"""

from dataclasses import dataclass, field
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from perfmodel.base.errors import InputError, choices

Array = NDArray[Any]


@dataclass(frozen=True, eq=False, repr=False)
class DType:
    name: str
    bits: int
    numpy: np.dtype[Any]
    table: Array | None = None
    """The value of each code, for the formats that are held as codes."""
    mx: bool = False
    """Whether each 32 elements along k share an e8m0 scale."""
    library: Any = field(default=None)
    """The ml_dtypes type with the same codes, if there is one."""

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return dtype, (self.name,)

    @property
    def is_integer(self) -> bool:
        return self.table is None and self.numpy.kind in "iu"

    @property
    def largest(self) -> float:
        """Of its finite values."""
        if self.is_integer:
            return float(2 ** (self.bits - (self.numpy.kind == "i")) - 1)
        return float(
            ml_dtypes.finfo(self.numpy).max if self.table is None else self.table[np.isfinite(self.table)].max()
        )

    def bytes(self, count: int) -> int:
        """The bytes that `count` elements take."""
        return (count * self.bits + 7) // 8

    def decode(self, held: Array) -> Array:
        """The values as float32, or as float64 where float32 cannot hold them all."""
        if self.table is not None:
            return self.table.take(held)
        exact = self.bits < 32 or self.numpy == np.float32
        return held.astype(np.float32 if exact else np.float64, copy=False)

    def encode(self, values: Array) -> Array:
        """Rounds to nearest, ties to even. Integers and the formats held as codes saturate."""
        if self.is_integer:
            limits = ml_dtypes.iinfo(ml_dtypes.int4 if self.bits == 4 else self.numpy)
            whole = values if values.dtype.kind in "iu" else np.rint(np.nan_to_num(values.astype(np.float64)))
            saturated: Array = np.clip(whole, limits.min, limits.max).astype(self.numpy)
            return saturated
        if self.table is None:
            with np.errstate(over="ignore", invalid="ignore"):
                return values.astype(self.numpy)
        largest = np.float32(self.largest)
        clipped = np.clip(values, -largest, largest)
        codes: Array = (
            clipped.astype(self.library).view(np.uint8) if self.library else _nearest_code(clipped, self.table)
        )
        return codes


def _nearest_code(values: Array, table: Array) -> Array:
    """Rounding for a sign-and-magnitude format that ml_dtypes lacks."""
    sign = len(table) // 2
    codes = np.argsort(table[:sign])[: np.isfinite(table[:sign]).sum()]
    middles = (table[codes][:-1] + table[codes][1:]) / 2
    size = np.abs(np.nan_to_num(values))
    below, above = np.searchsorted(middles, size, "left"), np.searchsorted(middles, size, "right")
    nearest = codes[np.where(below % 2 == 0, below, above)]
    signed: Array = np.where(np.signbit(values) & ~np.isnan(table[nearest + sign]), nearest + sign, nearest)
    return signed.astype(np.uint8)


def _plain(numpy: Any) -> DType:
    held = np.dtype(numpy)
    return DType(held.name, 8 * held.itemsize, held)


def _coded(name: str, bits: int, library: Any, mx: bool = False) -> DType:
    table = np.arange(2**bits, dtype=np.uint8).view(library).astype(np.float32)
    return DType(name, bits, np.dtype(np.uint8), table, mx, library)


def _hif8(code: int) -> float:
    """A prefix says how the seven bits after the sign divide into exponent and mantissa."""
    sign, rest = (-1.0 if code & 0x80 else 1.0), code & 0x7F
    if rest == 0:
        return float("nan") if code else 0.0
    if rest == 0x6F:
        return sign * float("inf")
    if rest < 8:
        return sign * 2.0 ** (rest - 23)
    exponent_bits, mantissa_bits = next(
        widths for low, widths in ((96, (4, 1)), (64, (3, 2)), (32, (2, 3)), (16, (1, 3)), (8, (0, 3))) if rest >= low
    )
    exponent = 0
    if exponent_bits:
        stored, top = (rest >> mantissa_bits) % 2**exponent_bits, 2 ** (exponent_bits - 1)
        exponent = -stored if stored & top else stored + top
    return float(sign * 2.0**exponent * (1 + rest % 2**mantissa_bits / 2**mantissa_bits))


_E1M2 = np.concatenate([np.arange(8, dtype=np.float32) / 4, -np.arange(8, dtype=np.float32) / 4])
_CODES = np.dtype(np.uint8)

float64, float32, float16, bfloat16 = map(_plain, (np.float64, np.float32, np.float16, ml_dtypes.bfloat16))
int64, int32, int16, int8 = map(_plain, (np.int64, np.int32, np.int16, np.int8))
uint64, uint32, uint16, uint8 = map(_plain, (np.uint64, np.uint32, np.uint16, np.uint8))
int4 = DType("int4", 4, np.dtype(np.int8))
float8_e4m3fn = _coded("float8_e4m3fn", 8, ml_dtypes.float8_e4m3fn)
float8_e5m2 = _coded("float8_e5m2", 8, ml_dtypes.float8_e5m2)
hifloat8 = DType("hifloat8", 8, _CODES, np.array([_hif8(code) for code in range(256)], np.float32))
float4_e2m1fn = _coded("float4_e2m1fn", 4, ml_dtypes.float4_e2m1fn)
float4_e1m2fn = DType("float4_e1m2fn", 4, _CODES, _E1M2)
e8m0 = _coded("float8_e8m0fnu", 8, ml_dtypes.float8_e8m0fnu)
mxfp8 = _coded("mxfp8", 8, ml_dtypes.float8_e4m3fn, mx=True)
mxfp8_e5m2 = _coded("mxfp8_e5m2", 8, ml_dtypes.float8_e5m2, mx=True)
mxfp4 = _coded("mxfp4", 4, ml_dtypes.float4_e2m1fn, mx=True)
mxfp4_e1m2 = DType("mxfp4_e1m2", 4, _CODES, _E1M2, mx=True)

_SHORT_FORMS = {
    float64: "fp64 f64 double",
    float32: "fp32 f32 float",
    float16: "fp16 f16 half",
    bfloat16: "bf16",
    int64: "i64 s64",
    int32: "i32 s32",
    int16: "i16 s16",
    int8: "i8 s8",
    int4: "i4 s4 int4b",
    uint64: "u64",
    uint32: "u32",
    uint16: "u16",
    uint8: "u8",
    float8_e4m3fn: "fp8 e4m3 e4m3fn fp8_e4m3 fp8_e4m3fn",
    float8_e5m2: "e5m2 fp8_e5m2",
    hifloat8: "hif8",
    float4_e2m1fn: "fp4 e2m1 fp4_e2m1 float4_e2m1 fp4x2_e2m1",
    float4_e1m2fn: "e1m2 fp4_e1m2 float4_e1m2 fp4x2_e1m2",
    e8m0: "e8m0 fp8_e8m0 float8_e8m0",
    mxfp8: "mxfp8_e4m3",
    mxfp8_e5m2: "",
    mxfp4: "mxfp4_e2m1",
    mxfp4_e1m2: "",
}
_BY_NAME = {name: type_ for type_, short in _SHORT_FORMS.items() for name in (type_.name, *short.split())}


def dtype(name: str | DType | type[np.generic]) -> DType:
    """The type of this name or short form, in any letter case, or of this NumPy type."""
    if isinstance(name, type) and issubclass(name, np.generic):
        name = np.dtype(name).name
    found = _BY_NAME.get(str(name).strip().lower().removesuffix("_t"))
    if found is None:
        raise InputError(f"unknown type {name!r}. {choices(name, (type_.name for type_ in _SHORT_FORMS))}")
    return found
