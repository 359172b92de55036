"""LoadData and LoadDataWithTranspose, which move whole fractals."""

from functools import lru_cache

from perfmodel.ascendc.calls.cube.fractals import (
    FRACTAL_BYTES,
    SCALE_WIDTH,
    nz,
    repeated,
    require_at_most,
    require_cube_width,
    require_in,
    route,
    runs,
    scales_of,
)
from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.core import Operand, SourceCore
from perfmodel.ascendc.wire import Global, Local, NotModelled, Struct
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.layouts import FRACTAL_ROWS, c0
from perfmodel.program.cube_work import FractalLoad, ScaleLoad
from perfmodel.program.patterns import Pattern, blocked
from perfmodel.program.tiles import Tile
from perfmodel.program.units import CoreKind, Memory

MOST_STEPS = 255
_L0 = Memory.L0A, Memory.L0B


@call("LoadData/2D", on=CoreKind.AIC)
def load_fractals(core: SourceCore, dst: Local, src: Operand, params: Struct) -> None:
    """The manual says that the 950 ignores dstGap, but the vendor's own programs for it rely on the field."""
    times, src_step, dst_step = params.repeatTimes, params.srcStride, params.dstGap + 1
    src, width = src.at(params.startIndex * FRACTAL_BYTES), c0(dst.dtype)
    if dst.memory is Memory.L1:
        src_step *= -1 if params.addrMode else 1
        params.ignore("ifTranspose")
    transposes = dst.memory is not Memory.L1 and params.ifTranspose
    if transposes and (dst.dtype.bits != 16 or isinstance(src, Global)):
        raise KernelFault("LoadData2DParams transposes only types of 16 bits, and only out of L1")
    if not times:
        return
    if transposes:
        _load(core, dst, src, *_squares(width, times, dst_step, 1, src_step, 1), transposes=True)
    else:
        size = FRACTAL_ROWS * width
        _load(core, dst, src, runs(times, size, dst_step * size), runs(times, size, src_step * size))


@call("LoadData/2D V2", "load_cbuf_to_ca_s4", "load_cbuf_to_cb_s4", on=CoreKind.AIC, architectures=(3510,))
def load_matrix(
    core: SourceCore, dst: Local, src: Operand, params: Struct, scales: tuple[Tile, Tile] | None = None
) -> None:
    down, across, src_step, dst_step = params.mStep, params.kStep, params.srcStride, params.dstStride
    src = src.at((params.kStartPosition * abs(src_step) + params.mStartPosition) * FRACTAL_BYTES)
    transposes, width = params.ifTranspose and dst.memory is not Memory.L1, c0(dst.dtype)
    require_at_most(core, MOST_STEPS, mStep=down, kStep=across)
    if not down or not across:
        if scales:
            core.emit(ScaleLoad, *route(core, Memory.L1, dst.memory), *scales)
        return
    if not transposes:
        size = FRACTAL_ROWS * width
        patterns = runs(across, down * size, dst_step * size), runs(across, down * size, src_step * size)
    elif (rows := down * FRACTAL_ROWS) % width or (columns := across * width) % FRACTAL_ROWS:
        field, multiple = ("mStep", width // FRACTAL_ROWS) if rows % width else ("kStep", FRACTAL_ROWS // width)
        raise KernelFault(f"to transpose {dst.dtype}, LoadData's {field} must be a multiple of {multiple}")
    else:
        patterns = (
            nz(columns, rows, width, dst_step * FRACTAL_ROWS).turned,
            nz(rows, columns, width, src_step * FRACTAL_ROWS),
        )
    _load(core, dst, src, *patterns, transposes=transposes, scales=scales)


@call("LoadData/MX", on=CoreKind.AIC, architectures=(3510,))
def load_with_scales(core: SourceCore, dst: Local, src: Local, scales: Local, params: Struct, own: Struct) -> None:
    if src.dtype.table is None or dst.dtype is not src.dtype:
        raise KernelFault(
            f"an MX load keeps its type, a float of 4 or 8 bits; it cannot load {src.dtype} as {dst.dtype}"
        )
    load_matrix(core, dst, src, params, _scales(core, dst, scales, own))


@call("load_cbuf_to_ca_mx", "load_cbuf_to_cb_mx", on=CoreKind.AIC, architectures=(3510,))
def load_scales(core: SourceCore, operand: Local, scales: Local, params: Struct) -> None:
    if moved := _scales(core, operand, scales, params):
        core.emit(ScaleLoad, *route(core, Memory.L1, operand.memory), *moved)


def _scales(core: SourceCore, operand: Local, scales: Local, params: Struct) -> tuple[Tile, Tile] | None:
    """Where they go, and come from."""
    require_in(core, "destination", operand, *_L0)
    require_in(core, "scales", scales, Memory.L1)
    count, size, src_step = params.xStep, FRACTAL_ROWS * SCALE_WIDTH, params.srcStride
    length, dst_step = params.yStep * size, params.dstStride
    scales = scales.at((params.xStartPosition * src_step + params.yStartPosition) * size)
    if not count or not length:
        return None
    source = core.spread(scales, runs(count, length, src_step * size))
    return scales_of(core, operand, runs(count, length, dst_step * size)), source


@call("LoadDataWithTranspose", on=CoreKind.AIC)
def load_squares(core: SourceCore, dst: Local, src: Local, params: Struct) -> None:
    """The fractals of a square lie together, and the source's fields count squares."""
    width = c0(dst.dtype)
    _transpose(core, dst, src, params, max(width, FRACTAL_ROWS) // min(width, FRACTAL_ROWS), 1)


@call("LoadDataWithTranspose/V2", on=CoreKind.AIC, architectures=(3510,))
def load_spread_squares(core: SourceCore, dst: Local, src: Local, params: Struct) -> None:
    if dst.dtype.bits == 32:  # the manual gives each repeat four fractals, and does not say how they lie
        raise NotModelled(f"LoadData2dTransposeParamsV2 with {dst.dtype}")
    _transpose(core, dst, src, params, 1, params.srcFracGap + 1)


def _transpose(core: SourceCore, dst: Local, src: Local, params: Struct, unit: int, src_part: int) -> None:
    require_in(core, "destination", dst, *(_L0[1:] if core.chip.architecture == 3510 or dst.dtype.bits == 4 else _L0))
    times, src_step = params.repeatTimes, params.srcStride * (-unit if params.addrMode else unit)
    src, dst_step, dst_part = src.at(params.startIndex * unit * FRACTAL_BYTES), params.dstGap + 1, params.dstFracGap + 1
    if times:
        _load(core, dst, src, *_squares(c0(dst.dtype), times, dst_step, dst_part, src_step, src_part), transposes=True)


@lru_cache(maxsize=4096)
def _squares(
    width: int, times: int, dst_step: int, dst_part: int, src_step: int, src_part: int
) -> tuple[Pattern, Pattern]:
    """Where transposed squares go, and come from. A step is to the next square, a part to its next fractal."""
    side, size = max(width, FRACTAL_ROWS), FRACTAL_ROWS * width

    def square(part: int) -> Pattern:
        return Pattern(blocked(0, side, FRACTAL_ROWS, part * size, width), blocked(0, side, width, part * size))

    dst, src = square(dst_part).turned, square(src_part)
    return (
        dst._replace(rows=repeated(dst.rows, times, dst_step * size)),
        src._replace(rows=repeated(src.rows, times, src_step * size)),
    )


def _load(
    core: SourceCore,
    dst: Local,
    src: Operand,
    written: Pattern,
    read: Pattern,
    transposes: bool = False,
    scales: tuple[Tile, Tile] | None = None,
) -> None:
    require_cube_width(core, dst)
    if isinstance(src, Global):
        require_in(core, "destination", dst, Memory.L1, *(() if core.chip.architecture == 3510 else _L0))
        if dst.memory is not Memory.L1:
            core.estimate("LoadData from GM into L0")
        (pipe, path), bypass_l2 = route(core, Memory.GM, Memory.L1), bool(src.uncached & 1)
    else:
        require_in(core, "destination", dst, *_L0)
        require_in(core, "source", src, Memory.L1)
        (pipe, path), bypass_l2 = route(core, Memory.L1, dst.memory), False
    views = core.spread(dst, written), core.spread(src, read)
    core.emit(FractalLoad, pipe, path, *views, None, bypass_l2, scales, transposes)
