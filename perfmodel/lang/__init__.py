"""The kernel language: `import perfmodel.lang as pl`. docs/writing-a-kernel.md teaches it."""

from perfmodel.base.arith import ceil_div, round_up
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.base.schema import Count, Real, Size, TileShape
from perfmodel.chip import Chip
from perfmodel.lang.base_core import once
from perfmodel.lang.casts import cast_mode
from perfmodel.lang.checks import Arrays
from perfmodel.lang.core import Core, accumulator_type
from perfmodel.lang.data import Data
from perfmodel.lang.expression import erf
from perfmodel.lang.kernel import Kernel, kernel
from perfmodel.lang.launch import MAX_BLOCKS, Launch
from perfmodel.lang.losses import losses, vanished
from perfmodel.lang.params import Params, TypeName, one_of
from perfmodel.lang.queues import A1, A2, B1, B2, C1, C2, CO1, VECCALC, VECIN, VECIN_TO_VECOUT, VECOUT, Cycle, Queue
from perfmodel.lang.repeat import Repeat
from perfmodel.lang.schedule import Block, Schedule, swizzle_order
from perfmodel.numerics import mx
from perfmodel.numerics.dtypes import (
    Array,
    DType,
    bfloat16,
    dtype,
    e8m0,
    float4_e1m2fn,
    float4_e2m1fn,
    float8_e4m3fn,
    float8_e5m2,
    float16,
    float32,
    float64,
    hifloat8,
    int4,
    int8,
    int16,
    int32,
    int64,
    mxfp4,
    mxfp4_e1m2,
    mxfp8,
    mxfp8_e5m2,
    uint8,
    uint16,
    uint32,
    uint64,
)
from perfmodel.numerics.layouts import COLUMN_MAJOR, ROW_MAJOR, Layout, nz
from perfmodel.numerics.rounding import Round, convert
from perfmodel.program.spans import Span
from perfmodel.program.tensors import Region, Tensor
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Pipe
from perfmodel.program.work import SMALL_MMAD, Loop

__all__ = [
    "A1",
    "A2",
    "B1",
    "B2",
    "C1",
    "C2",
    "CO1",
    "COLUMN_MAJOR",
    "MAX_BLOCKS",
    "ROW_MAJOR",
    "SMALL_MMAD",
    "VECCALC",
    "VECIN",
    "VECIN_TO_VECOUT",
    "VECOUT",
    "Array",
    "Arrays",
    "Block",
    "Chip",
    "Core",
    "Count",
    "Cycle",
    "DType",
    "Data",
    "InputError",
    "Kernel",
    "KernelFault",
    "Launch",
    "Layout",
    "Loop",
    "Params",
    "Pipe",
    "Queue",
    "Real",
    "Region",
    "Repeat",
    "Round",
    "Schedule",
    "Size",
    "Span",
    "Tensor",
    "Tile",
    "TileShape",
    "TypeName",
    "accumulator_type",
    "bfloat16",
    "cast_mode",
    "ceil_div",
    "convert",
    "dtype",
    "e8m0",
    "erf",
    "float4_e1m2fn",
    "float4_e2m1fn",
    "float8_e4m3fn",
    "float8_e5m2",
    "float16",
    "float32",
    "float64",
    "hifloat8",
    "int4",
    "int8",
    "int16",
    "int32",
    "int64",
    "kernel",
    "losses",
    "mx",
    "mxfp4",
    "mxfp4_e1m2",
    "mxfp8",
    "mxfp8_e5m2",
    "nz",
    "once",
    "one_of",
    "round_up",
    "swizzle_order",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "vanished",
]
