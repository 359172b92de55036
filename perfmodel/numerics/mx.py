"""Microscaling: each 32 elements along the last axis share one power-of-two scale."""

from functools import cache

import numpy as np

from perfmodel.base.arith import ceil_div, round_up
from perfmodel.numerics import dtypes
from perfmodel.numerics.dtypes import Array, DType, e8m0

GROUP = 32
PAIR = 2 * GROUP  # scales move in pairs, so the cube takes k in multiples of 64
BIAS = 127
_CHUNK = 1 << 16  # keeps the temporaries in the host's cache
_ELEMENTS = {
    dtypes.mxfp8: dtypes.float8_e4m3fn,
    dtypes.mxfp8_e5m2: dtypes.float8_e5m2,
    dtypes.mxfp4: dtypes.float4_e2m1fn,
    dtypes.mxfp4_e1m2: dtypes.float4_e1m2fn,
}


def scale_count(k: int) -> int:
    """The scales that are stored for k elements: whole pairs."""
    return round_up(ceil_div(k, GROUP), 2)


def element_type(type_: DType) -> DType:
    """The type of an MX type's elements, without their scales. Any other type is its own."""
    return _ELEMENTS.get(type_, type_)


def grouped(values: Array) -> Array:
    """[rows, k] as [rows, scale_count(k), 32], padded with zeros."""
    rows, k = values.shape
    padding = scale_count(k) * GROUP - k
    return (np.pad(values, ((0, 0), (0, padding))) if padding else values).reshape(rows, -1, GROUP)


def quantise(values: Array, dtype: DType) -> tuple[Array, Array]:
    """Codes and scales by the OCP rule: a group's largest value lands in the type's top binade."""
    top = np.frexp(dtype.largest)[1]
    rows, k = values.shape
    codes, scales = np.empty((rows, scale_count(k), GROUP), np.uint8), np.empty((rows, scale_count(k)), np.uint8)
    step = ceil_div(_CHUNK, k)
    for part in (slice(start, start + step) for start in range(0, rows, step)):
        groups = grouped(np.ascontiguousarray(values[part], np.float32))
        largest = np.abs(groups).max(axis=2)
        exponent = np.where(largest > 0, np.frexp(largest)[1] - top, 0).clip(-BIAS, BIAS)
        bits = (groups * np.ldexp(np.float32(1), -exponent)[:, :, None]).view(np.uint32)
        # Rounding to odd first cannot change a rounding to far fewer bits, and leaves few enough values for a table.
        codes[part] = _code_of_bfloat16(dtype).take((bits | (bits & 0xFFFF) + 0xFFFF) >> 16)
        scales[part] = exponent + BIAS
    return codes.reshape(rows, -1)[:, :k], scales


def dequantise(codes: Array, scales: Array, dtype: DType) -> Array:
    """The float32 values of [rows, k] codes."""
    pairs = np.ascontiguousarray(grouped(codes)).view(np.uint16)
    groups: Array = _values_of_pairs(dtype).take(pairs).view(np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        groups *= e8m0.decode(scales)[:, : groups.shape[1], None]
    return groups.reshape(len(codes), -1)[:, : codes.shape[1]]


@cache
def _code_of_bfloat16(dtype: DType) -> Array:
    with np.errstate(invalid="ignore"):
        return dtype.encode((np.arange(2**16, dtype=np.uint32) << 16).view(np.float32))


@cache
def _values_of_pairs(dtype: DType) -> Array:
    """Two float32 in each entry, which halves the look-ups."""
    codes = np.arange(2**16, dtype=np.uint16).view(np.uint8)
    return dtype.decode(codes & 2**dtype.bits - 1).view(np.uint64)
