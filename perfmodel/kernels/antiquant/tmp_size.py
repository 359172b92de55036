"""Upstream's host functions for the size of AscendAntiQuant's temporary, with their 32-bit arithmetic."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

from pydantic import TypeAdapter, ValidationError

import perfmodel.lang as pl

FP4 = pl.float4_e2m1fn, pl.float4_e1m2fn
ELEMENTS_OF = {pl.mxfp4: pl.float4_e2m1fn, pl.mxfp4_e1m2: pl.float4_e1m2fn}

_WORD = 2**32
# Upstream's alignment check multiplies K by the type's number in an enum, where it means the type's size.
_ENUM = {
    pl.int8: 2,
    pl.int4: 29,
    pl.hifloat8: 34,
    pl.float8_e5m2: 35,
    pl.float8_e4m3fn: 36,
    pl.float4_e2m1fn: 40,
    pl.float4_e1m2fn: 41,
}


@dataclass(frozen=True)
class TmpSize:
    max_bytes: int
    min_bytes: int
    max_live_nodes: int
    extra_bytes: int
    warnings: tuple[str, ...] = ()


def antiquant_tmp_size(
    src_shape: Sequence[int],
    scale_shape: Sequence[int],
    is_transpose: bool,
    input_dtype: str | pl.DType,
    output_dtype: str | pl.DType,
) -> TmpSize:
    """Exactly what upstream's size queries return. They describe the Atlas A2's scheme, whatever the chip.

    Where those numbers mislead, it issues a UserWarning, and lists it in the result's `warnings`.
    """
    found = find(src_shape, scale_shape, is_transpose, input_dtype, output_dtype)
    for quirk in found.warnings:
        warnings.warn(quirk, stacklevel=2)
    return found


def find(
    src_shape: Sequence[int],
    scale_shape: Sequence[int],
    is_transpose: bool,
    input_dtype: str | pl.DType,
    output_dtype: str | pl.DType,
) -> TmpSize:
    src, scale = _shape("src_shape", src_shape), _shape("scale_shape", scale_shape)
    if len(src) < 2:
        raise pl.InputError(f"src_shape needs at least two dimensions, not {src}: upstream would read past its end")
    if is_transpose not in (True, False):
        raise pl.InputError(f"is_transpose must be True or False, not {is_transpose!r:.60}")
    input_type, output_type = pl.dtype(input_dtype), pl.dtype(output_dtype)
    arguments = src, scale, is_transpose, ELEMENTS_OF.get(input_type, input_type), output_type
    return TmpSize(*sizes(*arguments), tuple(_quirks(*arguments)))


def sizes(
    src: Sequence[int], scale: Sequence[int], transposed: bool, input_type: pl.DType, output_type: pl.DType
) -> tuple[int, int, int, int]:
    """The most and the least bytes, the live nodes and the extra bytes."""
    most, least, nodes, extra = _unwrapped(src, prod(scale) % _WORD, transposed, input_type, output_type)
    return most % _WORD, least % _WORD, nodes, extra % _WORD


def _unwrapped(
    src: Sequence[int], scales: int, transposed: bool, input_type: pl.DType, output_type: pl.DType
) -> tuple[int, int, int, int]:
    if input_type in FP4:
        size = 2 * pl.round_up(scales, 32) if transposed else 0
    elif output_type is pl.float16:
        size = 0
    elif scales == 1:
        return 4 * prod(src), 1024, 1, 0
    else:
        size = 320 * scales if transposed else 8 * scales + 256 * src[0]
    return size, size, 0, size


def _quirks(
    src: Sequence[int], scale: Sequence[int], transposed: bool, input_type: pl.DType, output_type: pl.DType
) -> Iterator[str]:
    found, scales = sizes(src, scale, transposed, input_type, output_type), prod(scale)
    if not prod(src):
        yield "the source is empty; upstream logs an error and still returns sizes"
    if input_type not in _ENUM:
        yield f"AscendAntiQuant takes no {input_type} input; upstream sizes it as int8"
    elif transposed and src[1] * input_type.bits % 256:
        logged = _ENUM[input_type] * src[1] % 32
        verdict = "logs an error and still returns sizes" if logged else "misses this, as its alignment check is wrong"
        yield f"transposed, K must be a multiple of {256 // input_type.bits}, not {src[1]}; upstream {verdict}"
    if found != _unwrapped(src, scales, transposed, input_type, output_type):
        yield "the sizes have wrapped around at 2^32"
    if found[1] > found[0]:
        yield f"min_bytes ({found[1]}) exceeds max_bytes ({found[0]}); reserve the larger"
    channels = src[0] if transposed else src[-1]
    if input_type not in FP4 and scales not in (1, channels or 1):
        yield f"{scales} scales are not one for each of {channels} channels, but upstream sizes them as per channel"
    if output_type not in (pl.float16, pl.bfloat16):
        yield f"upstream sizes a {output_type} output as bfloat16"


def _shape(name: str, given: Sequence[int]) -> list[int]:
    try:
        return TypeAdapter(list[pl.Count]).validate_python(given)
    except ValidationError:
        raise pl.InputError(f"{name} must be a list of sizes, none negative, not {given!r:.60}") from None
