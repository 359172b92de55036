"""Fixpipe, and DataCopy out of L0C. Their fields differ in their units."""

from dataclasses import dataclass, replace

from perfmodel.ascendc.calls.cube.fractals import require_at_most, require_in, route
from perfmodel.ascendc.calls.cube.stores import COLUMN_MAJOR, NZ, ROW_MAJOR, Batch, Store, issue
from perfmodel.ascendc.calls.cube.unit_flags import UnitFlags
from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.vector.control import Control
from perfmodel.ascendc.core import Operand, Registers, SourceCore
from perfmodel.ascendc.wire import Local, Struct
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import bfloat16, float8_e4m3fn, float16, float32, hifloat8, int8, int32, uint8, uint64
from perfmodel.numerics.fixpipe import Conversion
from perfmodel.numerics.layouts import FRACTAL_ROWS, c0
from perfmodel.program.instructions import Source
from perfmodel.program.units import CoreKind, Memory
from perfmodel.program.work import Copy

# By quantPre: the type in L0C, and those that it gives. With a V before it, a mode has a factor for each column.
_CASTS = {"F322F16": (float32, float16), "F322BF16": (float32, bfloat16)}
_SCALED = {"DEQF16": (int32, float16), "QF322B8_PRE": (float32, int8, uint8), "REQ8": (int32, int8, uint8)}
_SCALED_ON_3510 = {
    "QF322FP8_PRE": (float32, float8_e4m3fn),
    "QF322HIF8_PRE": (float32, hifloat8),
    "QF322HIF8_PRE_HYBRID": (float32, hifloat8),
    "QS322BF16_PRE": (int32, bfloat16),
    "QF322F16_PRE": (float32, float16),
    "QF322BF16_PRE": (float32, bfloat16),
    "QF322F32_PRE": (float32, float32),
}
_TYPES = _CASTS | _SCALED | _SCALED_ON_3510
_MERGED = c0(int8)  # the columns of the widest fractal that it stores


@dataclass
class Settings(Registers):
    batch: Batch | None = None
    factor: int | None = None
    factors: Local | None = None


@call("SetFixpipeNz2ndFlag", on=CoreKind.AIC)
def set_batch(core: SourceCore, matrices: int, src_stride: int, dst_stride: int) -> None:
    core.state(Settings).batch = _batch(core, matrices, src_stride, dst_stride)


@call("SetFixpipePreQuantFlag", on=CoreKind.AIC)
def set_factor(core: SourceCore, word: int) -> None:
    core.state(Settings).factor = word


@call("SetFixPipeConfig", on=CoreKind.AIC)
def set_factors(core: SourceCore, factors: Local, clears_unit_flags: bool) -> None:
    if clears_unit_flags:
        core.state(UnitFlags).reset()
    if not clears_unit_flags or factors.position == "C2PIPE2GM":
        require_in(core, "factors", factors, Memory.FIXPIPE_BUFFER)
        core.state(Settings).factors = factors._replace(dtype=uint64)


@call("DataCopy/L0C", on=CoreKind.AIC)
def data_copy(core: SourceCore, dst: Operand, src: Local, params: Struct) -> None:
    settings = core.state(Settings)
    require_at_most(core, 1, reluPre=params.reluPre)
    layout = _layout(core, dst, ROW_MAJOR if params.nz2ndEn else NZ)
    if not (batch := Batch() if layout == NZ else settings.batch):
        raise KernelFault("DataCopy with nz2ndEn goes by SetFixpipeNz2ndFlag, which has not been called")
    store = _store(core, dst, src, params, layout, batch, params.reluPre, params.channelSplit, settings.factor)
    _issue(core, _in_blocks(store), params.quantPre, None)


@call("Fixpipe/V220", on=CoreKind.AIC)
def fixpipe_v220(
    core: SourceCore, dst: Operand, src: Local, factors: Local | None, params: Struct, layout: str, to_ub: bool
) -> None:
    if layout == COLUMN_MAJOR or to_ub or dst.memory is Memory.UB:
        raise KernelFault("only FixpipeParamsArch3510, on the 950, can transpose or store to UB")
    layout, batch = _layout(core, dst, layout), _batch(core, params.ndNum, params.srcNdStride, params.dstNdStride)
    if layout == NZ and batch.matrices > 1:
        core.warn(f"ndNum counts only with NZ2ND, so this Fixpipe stores one matrix, not {batch.matrices}")
        batch = Batch()
    store = _store(core, dst, src, params, layout, batch, params.reluEn, params.isChannelSplit, params.deqScalar)
    _issue(core, _in_blocks(store), params.quantPre, factors)


@call("Fixpipe/3510", on=CoreKind.AIC, architectures=(3510,))
def fixpipe_3510(
    core: SourceCore, dst: Operand, src: Local, factors: Local | None, params: Struct, layout: str, to_ub: bool
) -> None:
    if bool(to_ub) != (dst.memory is Memory.UB):
        raise KernelFault(f"Fixpipe's destination is in {dst.memory}, but its config has isToUB = {bool(to_ub)}")
    own, batch, row_step = params.params, Batch(), 1
    if layout == ROW_MAJOR:
        batch = Batch(own.ndNum, own.srcNdStride, own.dstNdStride)
    elif layout == COLUMN_MAJOR:
        batch, row_step = Batch(own.dnNum, own.srcNzMatrixStride, own.dstDnMatrixStride), own.srcNzC0Stride
    store = _store(core, dst, src, params, layout, batch, params.reluEn, params.isChannelSplit, params.deqScalar)
    halves, vector_core = params.dualDstCtl, params.subBlockId
    if to_ub or row_step != 1:
        store = replace(store, row_step=row_step, halves=halves * to_ub, vector_core=vector_core * to_ub)
    _issue(core, store, params.quantPre, factors)


def _batch(core: SourceCore, matrices: int, src_stride: int, dst_stride: int) -> Batch:
    """The source's stride counts rows on the 950, and fractals before it."""
    return Batch(matrices, src_stride * (1 if core.chip.architecture == 3510 else FRACTAL_ROWS), dst_stride)


def _layout(core: SourceCore, dst: Operand, wanted: str) -> str:
    return NZ if dst.memory is Memory.L1 and core.chip.architecture != 3510 else wanted


def _in_blocks(store: Store) -> Store:
    """Where NZ's dstStride counts 32 B."""
    return replace(store, pitch=store.pitch * c0(store.dst.dtype)) if store.layout == NZ else store


def _store(
    core: SourceCore,
    dst: Operand,
    src: Local,
    params: Struct,
    layout: str,
    batch: Batch,
    relu: int,
    splits: int,
    factor: int | None,
) -> Store:
    """From the fields that all the structs share."""
    mode, new = params.quantPre, core.chip.architecture == 3510
    base = mode.removeprefix("V")
    own, *stored = _TYPES.get(base, (src.dtype, src.dtype))
    if src.dtype is not own or dst.dtype not in stored or own not in (float32, int32):
        fitting = " or ".join(
            name for name, types in _TYPES.items() if src.dtype is types[0] and dst.dtype in types[1:]
        )
        raise KernelFault(
            f"{core.call} cannot store {src.dtype} as {dst.dtype} with quantPre = {mode}"
            + (f"; use {fitting}" if fitting else "")
        )
    if base in _SCALED_ON_3510 and not new:
        raise KernelFault(f"{core.chip.name} has no quantPre = {mode}")
    if mode not in _TYPES or mode in _CASTS:
        factor = None
    elif factor is None:
        raise KernelFault(f"quantPre = {mode} goes by SetFixpipePreQuantFlag, which has not been called")
    conversion = Conversion(
        bool(relu), factor, not new, mode.endswith("HYBRID"), core.state(Control).arithmetic_saturates
    )
    sizes = params.mSize, params.nSize, params.srcStride
    splits = bool(splits) and dst.memory is Memory.GM
    return Store(dst, src, *sizes, layout, params.dstStride, batch, conversion, None, params.unitFlag, splits)


def _issue(core: SourceCore, store: Store, mode: str, in_l1: Local | None) -> None:
    if not mode.startswith("V"):
        issue(core, store)
    elif in_l1:
        _through_buffer(core, store, in_l1)
    elif factors := core.state(Settings).factors:
        issue(core, replace(store, factors=factors))
    else:
        raise KernelFault(f"quantPre = {mode} needs its factors: in L1 as an argument, or from SetFixPipeConfig")


def _through_buffer(core: SourceCore, store: Store, in_l1: Local) -> None:
    """It stores as many columns at a time as the FixPipe buffer has room for."""
    core.estimate("Fixpipe with factors in L1")
    require_in(core, "factors", in_l1, Memory.L1)
    pipe, path = route(core, Memory.L1, Memory.FIXPIPE_BUFFER)
    size = core.recording.sizes[Memory.FIXPIPE_BUFFER]
    buffer, room = (
        Local(uint64, 0, size, "C2PIPE2GM", 0, size, Source("", 0)),
        max(1, size // uint64.bytes(_MERGED)) * _MERGED,
    )
    for first in range(0, store.columns, room):
        part = replace(store.part(first, min(room, store.columns - first)), factors=buffer)
        source = core.run(in_l1.at(uint64.bytes(first)), part.columns)
        core.emit(Copy, pipe, path, core.run(buffer, part.columns), source)
        core.barrier(pipe)
        issue(core, part)
