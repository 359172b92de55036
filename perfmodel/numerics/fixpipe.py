"""What FixPipe does to the values of L0C on their way out."""

from typing import NamedTuple

import numpy as np

from perfmodel.numerics.dtypes import Array, DType, float32, hifloat8, int32
from perfmodel.numerics.rounding import Round, convert

_SCALE = 0xFFFF_E000  # a float32 with 10 bits of mantissa
_SHIFT, _SHIFTS, _OFFSET, _SIGNED = 32, 36, 37, 46  # the first bit of each other field of a factor


class Conversion(NamedTuple):
    relu: bool = False
    factor: int | None = None
    """The 64 bits that quantise every column. With neither this nor one for each, it only casts."""
    shifts: bool = False
    """Whether the chip honours a factor's request to shift integers down to 16 bits first."""
    hybrid: bool = False
    """Rounding for hifloat8."""
    saturates: bool = False
    """Floats do, as integers always do."""

    def apply(self, values: Array, dst: DType, factors: Array | None) -> Array:
        if self.relu:
            values = np.maximum(values, 0)
        if factors is None and self.factor is None:
            return values if values.dtype == dst.numpy else convert(values, float32, dst, saturate=self.saturates)
        words = np.array([[self.factor]], np.uint64) if factors is None else factors
        if self.shifts and values.dtype == int32.numpy:
            shifted = np.clip(values >> 1 + _field(words, _SHIFT, 4), -(2**15), 2**15 - 1)
            values = np.where(_field(words, _SHIFTS, 1), shifted, values)
        scaled = values.astype(np.float32) * (words & _SCALE).astype(np.uint32).view(np.float32)
        if dst.is_integer:
            offset, low = (_field(words, _OFFSET, 9) ^ 256) - 256, -128 * _field(words, _SIGNED, 1)
            whole = np.rint(np.clip(np.nan_to_num(scaled), -256, 255)).astype(np.int32)
            codes: Array = np.clip(whole + offset, low, low + 255).astype(dst.numpy)
            return codes
        mode = Round.HYBRID if self.hybrid else Round.ROUND if dst is hifloat8 else Round.NONE
        return convert(scaled, float32, dst, mode, saturate=self.saturates)


def _field(words: Array, first: int, bits: int) -> Array:
    return (words >> first & (1 << bits) - 1).astype(np.int32)
