"""SoftMax and its relatives. A statistic fills a 32 B block for each row."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from perfmodel.ascendc.calls.library.estimate import (
    FLOATS,
    each_row,
    estimate,
    for_rows,
    library,
    matrix,
    require,
    require_blocks,
    require_type,
    sweep,
    warn_of_overlap,
)
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Local, NotModelled
from perfmodel.numerics.dtypes import Array
from perfmodel.numerics.layouts import c0
from perfmodel.program.tiles import Tile

_STATISTICS = "reduce_max broadcast reduce_sum broadcast"
_SOFTMAX = "logic", "add exp add", "div"

Shape = tuple[int, int, int, bool, bool]
"""Rows, their padded and their true length, whether they are in NZ, and whether a statistic is one element."""


class _Rows(NamedTuple):
    core: SourceCore
    tmp: Local | None
    height: int
    pitch: int
    width: int
    packed: bool

    def of(self, tensor: Local) -> Tile:
        require_type(self.core, tensor.dtype, FLOATS)
        require_blocks(self.core, tensor.dtype, self.pitch)
        return matrix(self.core, tensor, self.height, self.pitch)

    def statistics(self, *tensors: Local) -> list[Tile]:
        return [matrix(self.core, each, self.height, 1 if self.packed else c0(each.dtype)) for each in tensors]

    def max(self, values: Array) -> Any:
        return values[:, : self.width].max(axis=1, keepdims=True)

    def sum(self, values: Array) -> Any:
        return values[:, : self.width].sum(axis=1, keepdims=True)

    def issue(
        self, effect: Callable[..., Any], dsts: list[Tile], srcs: list[Tile], sweeps: Sequence[str], per_row: str
    ) -> None:
        """Only the first sweep loads a narrow type, and only the last stores one."""
        core, src = self.core, srcs[0]
        loops = [sweep(core, src, " ".join(sweeps), wide=True), each_row(src, per_row)]
        loops[0] = loops[0]._replace(loads=len(sweeps), stores=max(1, len(sweeps) - 1))
        estimate(core, effect, dsts, srcs, loops, self.tmp, for_rows(self.height, self.pitch))


def _rows(core: SourceCore, tmp: Local | None, shape: Shape, may_pack: bool = False) -> _Rows:
    height, pitch, width, in_nz, packed = shape
    if in_nz or (packed and not may_pack):
        raise NotModelled(f"{core.call} {'in the NZ format' if in_nz else 'with SOFTMAX_OUTPUT_WITHOUT_BRC'}")
    require(core, height and 0 < width <= pitch, f"a shape with oriSrcK up to srcK, not [{height}, {width} of {pitch}]")
    return _Rows(core, tmp, height, pitch, width, bool(packed))


@library("SoftMax", "LogSoftMax")
def softmax(core: SourceCore, tmp: Local | None, shape: Shape, dst: Local, src: Local, *statistics: Local) -> None:
    """The statistics, if it is given any, are the sum and the maximum. The logarithm is to base 10."""
    rows, logarithm = _rows(core, tmp, shape), core.call == "LogSoftMax"

    def effect(x: Array) -> Any:
        total = rows.sum(powers := np.exp(x - (top := rows.max(x))))
        result = np.log10(powers / total) if logarithm else powers / total
        return (result, total, top) if statistics else result

    if logarithm:
        warn_of_overlap(core, rows.of(dst), rows.of(src))
    sweeps = (*_SOFTMAX[:-1], "div exp muls") if logarithm else _SOFTMAX
    rows.issue(effect, [rows.of(dst), *rows.statistics(*statistics)], [rows.of(src)], sweeps, _STATISTICS)


@library("SimpleSoftMax")
def simple(core: SourceCore, tmp: Local | None, shape: Shape, dst: Local, src: Local, *statistics: Local) -> None:
    def effect(x: Array, total: Array, top: Array) -> Any:
        return np.exp(x - top[:, :1]) / total[:, :1]

    rows = _rows(core, tmp, shape)
    rows.issue(effect, [rows.of(dst)], [rows.of(src), *rows.statistics(*statistics)], ["add exp div"], "")


@library("SoftmaxFlashV2")
def flash(
    core: SourceCore, tmp: Local | None, shape: Shape, update: bool, dst: Local, src: Local, *statistics: Local
) -> None:
    """The statistics are the old sum and maximum, the new ones, the correction, and perhaps this part's maximum."""
    rows, earlier, results = _rows(core, tmp, shape, may_pack=True), statistics[:2], statistics[2:]
    require(core, len(results) < 4 or rows.packed, "SOFTMAX_OUTPUT_WITHOUT_BRC to give outReduceMax")

    def first(x: Array) -> Any:
        return (powers := np.exp(x - (top := rows.max(x)))), rows.sum(powers), top

    def later(x: Array, old_total: Array, old_top: Array) -> Any:
        top = np.maximum(own_top := rows.max(x), old_top[:, :1])
        powers, correction = np.exp(x - top), np.exp(old_top[:, :1] - top)
        return (powers, correction * old_total[:, :1] + rows.sum(powers), top, correction, own_top)[: 1 + len(results)]

    if update:
        dsts, srcs = [rows.of(dst), *rows.statistics(*results)], [rows.of(src), *rows.statistics(*earlier)]
        rows.issue(later, dsts, srcs, _SOFTMAX[:2], f"{_STATISTICS} logic add exp mul add")
    else:
        rows.issue(first, [rows.of(dst), *rows.statistics(*results[:2])], [rows.of(src)], _SOFTMAX[:2], _STATISTICS)


@library("SoftmaxGrad", "SoftmaxGradFront")
def gradient(core: SourceCore, tmp: Local | None, shape: Shape, front: bool, dst: Local, *srcs: Local) -> None:
    def effect(grad: Array, y: Array) -> Any:
        return rows.sum(grad * y) if front else (grad - rows.sum(grad * y)) * y

    rows = _rows(core, tmp, shape)
    dsts, sweeps = (rows.statistics(dst), ["mul add"]) if front else ([rows.of(dst)], ["mul add", "add mul"])
    rows.issue(effect, dsts, [rows.of(src) for src in srcs], sweeps, "reduce_sum broadcast")


@library("AdjustSoftMaxRes")
def adjust(core: SourceCore, shape: Shape, result: Local, maxima: Local, bits: int, value: float) -> int:
    """Fills each row whose maximum has these bits, and says whether one has. The scalar unit waits to learn that."""
    rows = _rows(core, None, shape, may_pack=True)
    whole, (top,) = rows.of(result), rows.statistics(maxima)
    core._wait_for_pipes(top, False)
    chosen = core.contents(top)[:, :1].view(f"u{top.dtype.bytes(1)}") == bits % 2**top.dtype.bits
    fill = sweep(core, whole, "broadcast", loads=0)
    loops = [sweep(core, core.run(maxima, top.size), "compare logic")]
    if found := int(chosen.sum()):
        loops.append(fill._replace(iterations=fill.iterations // rows.height * found))
    estimate(core, lambda x, _: np.where(chosen, value, x), [whole], [whole, top], loops)
    return int(found > 0)
