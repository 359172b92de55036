"""What the chip's instructions accept. The values are in configs/chips/rules/, and check/ holds kernels to them."""

from collections.abc import Iterable
from itertools import product
from typing import Annotated, Any

from pydantic import AfterValidator, PlainSerializer, PlainValidator, WithJsonSchema

from perfmodel.base.errors import InputError, choices
from perfmodel.base.schema import Count, Schema, Size

TYPES = (
    "float64 float32 float16 bfloat16 int64 int32 int16 int8 int4 uint64 uint32 uint16 uint8 float8_e4m3fn float8_e5m2 "
    "hifloat8 float4_e2m1fn float4_e1m2fn float8_e8m0fnu mxfp8 mxfp8_e5m2 mxfp4 mxfp4_e1m2"
)
VECTOR_CALLS = (
    "add sub mul div max min adds subs muls divs maxs mins exp ln sqrt rsqrt reciprocal abs relu and or xor not "
    "compare compare_eq select duplicate brcb reduce_sum reduce_max reduce_min gather scatter tanh erf"
)
_MODES = "none rint floor ceil round trunc odd hybrid"
_EVENTS = " ".join(map("_".join, product(("S", "MTE2", "MTE1", "M", "FIX", "V", "MTE3"), repeat=2)))


def keys_among(names: str) -> AfterValidator:
    """A misspelt key in a table would otherwise be ignored."""

    def check(table: dict[str, Any]) -> dict[str, Any]:
        if (key := next((key for key in table if key not in names.split()), None)) is not None:
            raise InputError(f"unknown key. {choices(key, names.split())}", (key,))
        return table

    return AfterValidator(check)


def _among(names: str) -> PlainValidator:
    known = names.split()

    def read(given: Any) -> tuple[str, ...]:
        words: Iterable[Any] = given if isinstance(given, list | tuple) else str(given or "").split()
        for word in words:
            if word not in known:
                raise ValueError(f"unknown name {word!r:.40}. {choices(word, known)}")
        return tuple(words)

    return PlainValidator(read)


# Names with spaces between them, which keeps a result's copy of the chip short. A list is read too.
Words = Annotated[tuple[str, ...], PlainSerializer(" ".join), WithJsonSchema({"type": "string"})]
Types = Annotated[Words, _among(TYPES)]
TypePairs = Annotated[dict[str, Types], keys_among(TYPES)]
ModesByType = Annotated[dict[str, Annotated[Words, _among(_MODES)]], keys_among(TYPES)]


class Fields(Schema):
    """The largest value of each field that a tile which fits in memory can exceed."""

    block_count: Size
    """Of DataCopy and DataCopyPad."""
    block_gap: Size
    """DataCopy's srcGap and dstGap, in 32 B blocks."""
    pad_gap: Size
    """DataCopyPad's stride in GM, in bytes."""
    nd2nz_rows: Size
    nd2nz_columns: Size
    nd2nz_pitch: Size
    mmad_size: Size
    """Each of m, n and k."""
    fixpipe_columns: Size
    repeat_times: Size
    """Of a vector call with a mask."""
    repeat_stride: Size


class Rules(Schema):
    fields: Fields
    packed_rows: bool
    """Whether DataCopyPad can pack rows in UB that are not whole 32 B blocks, and take strides of any sign."""
    transposing_copies: bool
    """Whether a copy between GM and UB, or FixPipe, can transpose."""
    l0a_packs_rows: bool
    """Whether fractals in L0A run down the rows first (NZ), and not along k (ZZ)."""
    mmad_mixes: Types
    """The types that the cube multiplies by another type among them."""
    mmad_without_bias: Types
    atomic_types: Types
    fixpipe: Annotated[dict[str, TypePairs], keys_among("l0c_to_gm l0c_to_l1 l0c_to_ub")]
    """By path, and by the type in L0C: the types that it stores."""
    vector_types: Annotated[dict[str, Types], keys_among(VECTOR_CALLS)]
    """The chip lacks a call that is absent."""
    approximate: Annotated[Words, _among(VECTOR_CALLS)]
    """The calls whose results are far coarser than their type."""
    compare_bytes: Size
    """Compare's elements fill a multiple of this."""
    vector_barriers: bool
    """Whether dependent vector calls need a PipeBarrier between them."""
    casts: Annotated[dict[str, ModesByType], keys_among(TYPES)]
    """By source and destination: the rounding modes, the default first."""
    events: Annotated[dict[str, Annotated[Words, _among(_EVENTS)]], keys_among("aic aiv")]
    """The HardEvents of each kind of core."""
    mode_4_ids: Count
    """Cross-core ids in mode 4, for each AIV."""
    scalar_set_modes: tuple[Count, ...]
    """The cross-core modes in which PIPE_S can set a flag."""
