"""LoadData's img2col: each row of its matrix is one place of a filter on a feature map, which lies as C1 H W C0."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from perfmodel.ascendc.calls.cube.fractals import nz, require_at_most, require_cube_width, require_in, route, zz
from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.core import Registers, SourceCore
from perfmodel.ascendc.wire import Local, NotModelled, Struct
from perfmodel.base.arith import round_up
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array, dtype
from perfmodel.numerics.layouts import FRACTAL_ROWS, c0
from perfmodel.program.cube_work import FractalLoad, ImageLoad
from perfmodel.program.patterns import Pattern, Stretch, line
from perfmodel.program.units import CoreKind, Memory

_LARGE_FILTER = 256  # what filterSizeW and filterSizeH add
_LEAST_BOUNDARY = 1024


class FeatureMap(NamedTuple):
    height: int
    width: int
    pads: tuple[int, ...]
    """Left, right, top and bottom."""


class Filter(NamedTuple):
    stride_w: int = 1
    stride_h: int = 1
    width: int = 1
    height: int = 1
    dilation_w: int = 1
    dilation_h: int = 1


class Part(NamedTuple):
    """Of the unfolded matrix."""

    columns: int
    rows: int
    left: int
    top: int


class Repeat(NamedTuple):
    stride: int = 0
    times: int = 1
    across: bool = False


@dataclass
class Settings(Registers):
    maps: dict[bool, FeatureMap] = field(default_factory=dict)
    """By fMatrixCtrl."""
    padding: int = 0
    """Its bits."""
    repeat: Repeat = field(default_factory=Repeat)
    dst_stride: int = 0
    boundary: int = 0


@call("SetFmatrix", on=CoreKind.AIC)
def set_feature_map(core: SourceCore, height: int, width: int, pads: tuple[int, ...], mode: str) -> None:
    core.state(Settings).maps[mode == "FMATRIX_RIGHT"] = FeatureMap(height, width, pads)


@call("SetLoadDataPaddingValue", on=CoreKind.AIC)
def set_padding(core: SourceCore, word: int) -> None:
    core.state(Settings).padding = word


@call("SetLoadDataBoundary", on=CoreKind.AIC, architectures=(2201,))
def set_boundary(core: SourceCore, boundary: int) -> None:
    if 0 < boundary < _LEAST_BOUNDARY:
        raise KernelFault(f"out of range: the boundary in L1 is 0 or at least {_LEAST_BOUNDARY:,} B, not {boundary:,}")
    core.state(Settings).boundary = boundary


@call("SetLoadDataRepeat", on=CoreKind.AIC)
@call("SetLoadDataRepeatWithStride", on=CoreKind.AIC, architectures=(3510,))
def set_repeat(core: SourceCore, params: Struct) -> None:
    require_at_most(core, 1, repeatMode=params.repeatMode)
    settings = core.state(Settings)
    settings.repeat = Repeat(params.repeatStride, params.repeatTime, bool(params.repeatMode))
    if core.chip.architecture == 3510:
        settings.dst_stride = params.dstStride


@call("LoadData/3D", on=CoreKind.AIC)
@call("LoadDataWithStride", on=CoreKind.AIC, architectures=(3510,))
def load_image(
    core: SourceCore, dst: Local, src: Local, params: Struct, sets_map: bool, sets_padding: bool, padding: int
) -> None:
    settings, own = core.state(Settings), FeatureMap(params.l1H, params.l1W, params.padList)
    if sets_map:
        settings.maps[bool(params.fMatrixCtrl)] = own
    if sets_padding:
        settings.padding = padding
    sizes = params.filterW, params.filterH
    window = Filter(params.strideW, params.strideH, *sizes, params.dilationFilterW, params.dilationFilterH)
    _unfold(
        core, dst, src, params, window, Part(params.kExtension, params.mExtension, params.kStartPt, params.mStartPt)
    )


@call("LoadData/3D Pro", on=CoreKind.AIC)
def load_image_packed(core: SourceCore, dst: Local, src: Local, params: Struct) -> None:
    window = Filter(*params.filterConfig.to_bytes(8, "little")[: len(Filter._fields)])
    _unfold(core, dst, src, params, window, Part(*(params.extConfig >> first & 0xFFFF for first in range(0, 64, 16))))


def _unfold(core: SourceCore, dst: Local, src: Local, params: Struct, window: Filter, part: Part) -> None:
    require_in(core, "destination", dst, Memory.L0A, Memory.L0B)
    require_in(core, "source", src, Memory.L1)
    require_cube_width(core, dst)
    settings, width, channels = core.state(Settings), c0(dst.dtype), params.channelSize
    if not (image := settings.maps.get(bool(params.fMatrixCtrl))):
        raise KernelFault(f"this {core.call} goes by the feature map that was last set; is SetFmatrix missing?")
    window = window._replace(
        width=window.width + _LARGE_FILTER * params.filterSizeW,
        height=window.height + _LARGE_FILTER * params.filterSizeH,
    )
    transposes, repeat = params.enTranspose or dst.memory is Memory.L0B, settings.repeat
    if not all(
        (image.height, image.width, channels, part.rows, part.columns, window.width, window.height, repeat.times)
    ):
        return
    if transposes and dst.dtype.bits < (8 if core.chip.architecture == 3510 else 16):
        raise KernelFault(f"this {core.call} transposes, which {core.chip.name} cannot do with {dst.dtype}")
    if part.left % width:
        raise KernelFault(f"misaligned: kStartPt is a multiple of {width} for {dst.dtype}, not {part.left}")
    if channels > width and channels % width:  # the manual does not say how the last few lie
        raise NotModelled(f"a channelSize of {channels}, which is over {width} and no multiple of it,")

    rows = round_up(part.rows, max(width, FRACTAL_ROWS) if transposes else FRACTAL_ROWS)
    part = part._replace(rows=rows, columns=round_up(part.columns, width))
    written = _target(core, dst, part, repeat, transposes)
    pipe, path = route(core, Memory.L1, dst.memory)
    pixels = image.height * image.width
    inside = part.top + part.rows <= pixels and part.left + part.columns <= channels
    if inside and window == Filter() and not (any(image.pads) or repeat.times > 1 or settings.boundary):
        corner = src.at(dst.dtype.bytes(part.left * pixels + part.top * width))
        read = core.spread(corner, nz(part.rows, part.columns, width, pixels))
        core.emit(FractalLoad, pipe, path, core.spread(dst, written), read, transpose=transposes)
        return

    if window != Filter():
        core.estimate(f"{core.call} with a filter")
    bits = dst.dtype.bits
    if bits == 4 and settings.padding:
        raise NotModelled(f"a padding value for {dst.dtype}")
    codes = dst.dtype if bits == 4 else dtype(f"uint{bits}")  # the padding value is given by its bits
    start, boundary = (8 * size // bits for size in (src.address, settings.boundary))
    covered, picks = _picks(image, window, part, repeat, channels, width, start if boundary else 0, boundary)
    views = core.spread(dst._replace(dtype=codes), written), core.spread(src._replace(dtype=codes), covered)
    core.emit(ImageLoad, pipe, path, *views, settings.padding % 2**bits, transpose=transposes, picks=picks)


def _target(core: SourceCore, dst: Local, part: Part, repeat: Repeat, transposes: bool) -> Pattern:
    """The repeats make one matrix."""
    rows, columns = (
        (part.rows, part.columns * repeat.times) if repeat.across else (part.rows * repeat.times, part.columns)
    )
    (lines, length), width = (columns, rows) if transposes else (rows, columns), c0(dst.dtype)
    height = core.state(Settings).dst_stride * FRACTAL_ROWS
    if not height and core.chip.architecture == 3510 and length > width:
        core.warn(f"{core.call} on {core.chip.name} needs the dstStride of SetLoadDataRepeat; it is taken as packed")
    if dst.memory is Memory.L0B or core.chip.rules.l0a_packs_rows:
        stored = nz(lines, length, width, height or round_up(lines, FRACTAL_ROWS))
    elif repeat.across and repeat.times > 1 and not transposes and rows > FRACTAL_ROWS:
        raise NotModelled(f"a repeat along k of more than {FRACTAL_ROWS} rows, without a transpose,")
    else:
        stored = zz(lines, length, width, length)
    return stored.turned if transposes else stored


@lru_cache(maxsize=256)
def _picks(
    image: FeatureMap, window: Filter, part: Part, repeat: Repeat, channels: int, width: int, start: int, boundary: int
) -> tuple[Pattern, Array]:
    """The elements that a part covers, and which of them each of its own is. Past the boundary, L1 starts again."""
    left, right, top, bottom = image.pads
    wide = _places(image.width + left + right, window.width, window.dilation_w, window.stride_w)
    high = _places(image.height + top + bottom, window.height, window.dilation_h, window.stride_h)
    starts, once = repeat.stride * np.arange(repeat.times)[:, None], np.zeros((1, 1), int)
    m = (part.top + FRACTAL_ROWS * (once if repeat.across else starts) + np.arange(part.rows)).reshape(-1, 1)
    k = (part.left + width * (starts if repeat.across else once) + np.arange(part.columns)).ravel()

    depth = min(channels, width)
    plane, tap = np.divmod(k // depth, window.height * window.width)
    y = m // wide * window.stride_h + tap // window.width * window.dilation_h - top
    x = m % wide * window.stride_w + tap % window.width * window.dilation_w - left
    real = (m < high * wide) & (plane * depth < channels) & (y >= 0) & (y < image.height) & (x >= 0) & (x < image.width)
    offsets = ((plane * image.height + y) * image.width + x) * depth + k % depth
    if boundary:
        offsets = (start + offsets) % boundary - start

    used = np.unique(offsets[real]) if real.any() else np.arange(depth)
    pieces = np.split(used, np.flatnonzero(np.diff(used) > 1) + 1)
    covered = Pattern(line(1), tuple(Stretch(int(piece[0]), len(piece), 1) for piece in pieces))
    return covered, np.where(real, used.searchsorted(offsets), len(used)).astype(np.int32)


def _places(size: int, taps: int, dilation: int, stride: int) -> int:
    """Of a filter along one axis of the padded map."""
    room = size - (taps - 1) * dilation
    if room < 1 or not stride:
        raise KernelFault(
            f"out of range: a filter of {taps}, dilated by {dilation}, cannot step by {stride} over {size}"
        )
    return (room - 1) // stride + 1
