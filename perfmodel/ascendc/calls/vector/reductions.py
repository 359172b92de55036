"""Sums and extremes, in the chip's order: neighbours in pairs, and then the results in pairs again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.scalar import to_word
from perfmodel.ascendc.calls.vector.control import Control
from perfmodel.ascendc.calls.vector.functions import Function, Words, issue, left_behind, sweep
from perfmodel.ascendc.calls.vector.sweeps import (
    Extent,
    MaskRegister,
    Part,
    Repeats,
    checked_count,
    in_ub,
    lanes_in_blocks,
    lanes_of,
    parts_of,
    repeats_of,
)
from perfmodel.ascendc.core import Registers, SourceCore
from perfmodel.ascendc.wire import Local, NotModelled
from perfmodel.base.arith import ceil_div, round_up
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array, DType, dtype, float32, uint32
from perfmodel.numerics.layouts import REPEAT_BYTES, c0
from perfmodel.program.formulas import saturated
from perfmodel.program.patterns import line
from perfmodel.program.units import CoreKind
from perfmodel.program.work import Loop

_FOLDED_BYTES = range(REPEAT_BYTES, 4 * REPEAT_BYTES + 1)  # the 950 adds so many register by register, and then across
_VALUE_INDEX, _ONLY_VALUE, _ONLY_INDEX = "ORDER_VALUE_INDEX", "ORDER_ONLY_VALUE", "ORDER_ONLY_INDEX"
_BLOCK_CALLS = "ReduceDataBlock", "BlockReduceSum", "BlockReduceMax", "BlockReduceMin"


@dataclass
class Result(Registers):
    """What the last reduction has left for the scalar unit."""

    kind: tuple[bool, DType] | None = None
    """Whether it is a sum, and its type. None if that call leaves nothing usable."""


@call("ReduceRepeat", "WholeReduceSum", "WholeReduceMax", "WholeReduceMin", "RepeatReduceSum", on=CoreKind.AIV)
def reduce_repeats(
    core: SourceCore, extent: Extent, dst: Local, src: Local, kind: str, stride: int, order: str = _VALUE_INDEX
) -> None:
    if kind == "SUM":
        _reduce_groups(core, extent, dst, src, kind, stride, lanes_of(src.dtype), "reduce_sum")
        return
    _require_types(core, dst, src, kind)
    width = 1 if order in (_ONLY_VALUE, _ONLY_INDEX) else 2
    held = dst._replace(dtype=uint32) if order == _ONLY_INDEX else _as_bits(dst)
    in_ub(core, held, held.dtype.bytes(width))

    def compute(part: Repeats, values: Array) -> Array:
        places = _extreme_place(kind, values, axis=1)
        best, lanes = np.take_along_axis(values, places, 1), part.taken[places]
        both = np.hstack((best.view(f"u{best.itemsize}"), lanes))
        return both[:, :width] if order in (_VALUE_INDEX, _ONLY_VALUE) else both[:, ::-1][:, :width]

    functions = []
    for part in repeats_of(core, extent, [src.dtype]):
        read, written = part.tile(core, src), part.rows(core, held, checked_count(core, stride) * width, line(width))
        loop = sweep(core, read, ["reduce_max"], [written], [read])
        calls, leaves = _calls(kind, src.dtype), partial(_extreme_of, [part], kind)
        functions.append(Function((written,), (read,), partial(compute, part), (loop,), calls, leaves))
    core.state(Result).kind = (False, src.dtype) if functions and _contiguous(core, extent) else None
    issue(core, functions, by_rows=True)


@call(*_BLOCK_CALLS, "ReducePairElem", "PairReduceSum", on=CoreKind.AIV)
def reduce_blocks_or_pairs(core: SourceCore, extent: Extent, dst: Local, src: Local, kind: str, stride: int) -> None:
    blocks = core.call in _BLOCK_CALLS
    if not blocks and kind != "SUM":
        raise KernelFault(f"{core.call} only sums")
    if src.dtype.is_integer:
        raise KernelFault(f"{core.call} takes floats, not {src.dtype}")
    op = "reduce_sum" if kind == "SUM" else "reduce_max"
    if core.chip.vector.style == "memory" and (not blocks or src.dtype is float32):
        op = "adds"  # these are as fast as its simplest calls
    _reduce_groups(core, extent, dst, src, kind, stride, c0(src.dtype) if blocks else 2, op)


@call("ReduceSum", on=CoreKind.AIV, estimated=True)
def reduce_sum(core: SourceCore, extent: Extent, dst: Local, src: Local, scratch: Local) -> None:
    counted, saturates = len(extent) == 2, core.state(Control).arithmetic_saturates
    if not (parts := parts_of(core, extent, [src.dtype])):
        return
    repeats, registers = _repeats(parts, src), core.chip.vector.style == "register"
    nbytes = src.dtype.bytes(sum(part.size for part in parts))
    in_counter_mode = counted or core.state(MaskRegister).counts
    folds = registers and (src.dtype.bits == 64 or (in_counter_mode and nbytes in _FOLDED_BYTES))
    in_turn = counted and not registers
    uses_scratch = not (folds or in_turn or (registers and repeats == 1))
    add = partial(_add, saturates=saturates)

    def sums_and_total(*arrays: Array) -> tuple[Array, Array]:
        rows = _whole_repeats(parts, arrays, lanes_of(src.dtype), "SUM")
        sums = _tree(reduce(add, rows)[None] if folds else rows, saturates)
        return sums, reduce(add, sums[:, None]) if in_turn else _tree(sums[None], saturates)

    def total(*arrays: Array) -> Array:
        return sums_and_total(*arrays)[1]

    core.state(Result).kind = (True, src.dtype) if counted else None
    fold = "integer" if src.dtype.is_integer else "add"
    dsts = [(scratch, repeats)] * uses_scratch + [(dst, 1)]
    function = _of_all(core, parts, dsts, src, "SUM", fold, sums_and_total if uses_scratch else total)
    issue(core, [function._replace(leaves=lambda *arrays: (to_word(total(*arrays)),))])


@call("ReduceMax", "ReduceMin", on=CoreKind.AIV, estimated=True)
def reduce_extreme(core: SourceCore, extent: Extent, dst: Local, src: Local, scratch: Local, with_index: int) -> None:
    """The index counts whole repeats, whatever the mask and the stride."""
    kind, uses_scratch = core.call.removeprefix("Reduce").upper(), core.chip.vector.style == "memory"
    if not (parts := parts_of(core, extent, [src.dtype])):
        return
    extreme = partial(_extreme_of, parts, kind)

    def compute(*arrays: Array) -> tuple[int, Array] | Array:
        result = np.array(extreme(*arrays)[: 1 + with_index], np.uint64)
        return (0, result) if uses_scratch else result

    core.state(Result).kind = (False, src.dtype) if len(extent) == 2 or _contiguous(core, extent) else None
    dsts = [(scratch, 2 * _repeats(parts, src))] * uses_scratch + [(_as_bits(dst), 1 + with_index)]
    issue(core, [_of_all(core, parts, dsts, src, kind, "logic", compute)._replace(leaves=extreme)])


@call("GetReduceRepeatSumSpr", "GetAccVal", on=CoreKind.AIV)
def get_sum(core: SourceCore, type_: DType) -> Words:
    return _result(core, (True, type_), f"a ReduceSum of {type_} with a count")


@call("GetReduceRepeatMaxMinSpr", "GetReduceMaxMinCount", on=CoreKind.AIV, architectures=(2201,))
def get_extreme(core: SourceCore, type_: DType) -> Words:
    return _result(core, (False, type_), f"a maximum or minimum of contiguous repeats of {type_}")


def _result(core: SourceCore, kind: tuple[bool, DType], wanted: str) -> Words:
    if core.state(Result).kind != kind:
        raise NotModelled(f"{core.call} after anything but {wanted}")
    return left_behind(core)


def _reduce_groups(
    core: SourceCore, extent: Extent, dst: Local, src: Local, kind: str, stride: int, group: int, op: str
) -> None:
    """A group with no element in the mask gets the neutral value on the 950, and is left alone on the Atlas A2."""
    _require_types(core, dst, src, kind)
    lanes, saturates = lanes_of(src.dtype), core.state(Control).arithmetic_saturates
    groups = lanes // group
    in_ub(core, dst, dst.dtype.bytes(min(groups, c0(dst.dtype))))
    core.state(Result).kind = None

    def compute(part: Repeats, kept: Array, values: Array) -> Array:
        grouped = _whole_repeats([part], [values.astype(dst.dtype.numpy)], lanes, kind).reshape(-1, groups, group)
        results = _tree(grouped, saturates) if kind == "SUM" else (np.max if kind == "MAX" else np.min)(grouped, -1)
        return np.asarray(results[:, kept])

    functions = []
    for part in repeats_of(core, extent, [src.dtype]):
        kept = np.arange(groups) if core.chip.vector.style == "register" else np.unique(part.taken // group)
        columns = lanes_in_blocks(sum(1 << each for each in kept.tolist()), groups, 0)
        read, written = part.tile(core, src), part.rows(core, dst, checked_count(core, stride) * groups, columns)
        loop = sweep(core, read, [op], [written], [read])
        functions.append(Function((written,), (read,), partial(compute, part, kept), (loop,), _calls(kind, dst.dtype)))
    issue(core, functions, by_rows=True)


def _of_all(
    core: SourceCore,
    parts: list[Part],
    dsts: list[tuple[Local, int]],
    src: Local,
    kind: str,
    fold: str,
    compute: Callable[..., Any],
) -> Function:
    """A reduction of all the parts. The last destination takes the result."""
    (*scratch, (dst, size)), srcs = dsts, tuple(part.tile(core, src) for part in parts)
    written = [core.run(in_ub(core, local), count) for local, count in scratch]
    written.append(core.run(in_ub(core, dst, dst.dtype.bytes(size)), size))
    last = Loop(1, 0, 1, ("reduce_sum" if kind == "SUM" else "reduce_max",))
    loops = [sweep(core, tile, [fold], [], [tile]) for tile in srcs]
    first = loops[0]._replace(iterations=sum(loop.iterations for loop in loops))
    return Function(tuple(written), srcs, compute, (first, last), _calls(kind, src.dtype))


def _repeats(parts: list[Part], src: Local) -> int:
    return sum(part.times if isinstance(part, Repeats) else ceil_div(part.size, lanes_of(src.dtype)) for part in parts)


def _contiguous(core: SourceCore, extent: Extent) -> bool:
    return (extent[3][0], extent[4][0]) == (1, 8) and not core.state(MaskRegister).counts


def _require_types(core: SourceCore, dst: Local, src: Local, kind: str) -> None:
    widens = kind == "SUM" and src.dtype.is_integer
    if dst.dtype is not (wanted := dtype(f"{src.dtype.name.rstrip('0123456789')}32") if widens else src.dtype):
        raise KernelFault(f"{core.call} of {src.dtype} gives {wanted}, not {dst.dtype}")


def _calls(kind: str, type_: DType) -> tuple[tuple[str, DType]]:
    return ((f"reduce_{kind.lower()}", type_),)


def _as_bits(local: Local) -> Local:
    return local._replace(dtype=dtype(f"uint{local.dtype.bits}"))


def _extreme_place(kind: str, values: Array, axis: int | None = None) -> Array:
    """The first, if several are equal."""
    return np.asarray((np.argmax if kind == "MAX" else np.argmin)(values, axis, keepdims=True))


def _extreme_of(parts: Sequence[Part], kind: str, *arrays: Array) -> Words:
    """Its bits and its index."""
    values = np.concatenate(arrays, axis=None)
    place = _extreme_place(kind, values)
    return to_word(values[place]), np.concatenate([part.places for part in parts], axis=None)[place].item()


def _whole_repeats(parts: list[Part], arrays: Sequence[Array], lanes: int, kind: str) -> Array:
    """A row for each repeat, with the neutral value in the lanes that take no part."""
    rows = []
    for part, values in zip(parts, arrays, strict=True):
        values = np.atleast_2d(values)
        shape = len(values), round_up(int(part.taken[-1]) + 1, lanes)
        whole = np.full(shape, {"SUM": 0, "MAX": -np.inf, "MIN": np.inf}[kind], values.dtype)
        whole[:, part.taken] = values
        rows.append(whole.reshape(-1, lanes))
    return np.concatenate(rows)


def _add(a: Array, b: Array, saturates: bool) -> Array:
    return saturated(a + b) if saturates else a + b


def _tree(values: Array, saturates: bool) -> Array:
    """Sums along the last axis."""
    while values.shape[-1] > 1:
        paired = values.shape[-1] // 2 * 2
        sums = _add(values[..., 0:paired:2], values[..., 1:paired:2], saturates)
        values = np.concatenate((sums, values[..., paired:]), axis=-1)
    return values[..., 0]
