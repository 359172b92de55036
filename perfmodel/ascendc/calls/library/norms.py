"""Normalisation. A statistic is one element for each row, with no gaps."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from perfmodel.ascendc.calls.library.estimate import (
    ALL_FLOATS,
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
)
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Local, NotModelled, Struct
from perfmodel.kernels.scaled import has_registers
from perfmodel.numerics.dtypes import Array, float32
from perfmodel.numerics.layouts import c0
from perfmodel.program.tiles import Tile

_MEAN, _VARIANCE, _SCALE = "muls add", "add mul muls add", "add mul mul add"
_ROOT = "adds exp div broadcast"
_MOMENTS = f"reduce_sum broadcast reduce_sum {_ROOT}"

Shape = Sequence[int]
"""Rows, their padded length and their true length."""


class _Rows(NamedTuple):
    core: SourceCore
    tmp: Local | None
    height: int
    pitch: int
    width: int

    def of(self, *tensors: Local) -> list[Tile]:
        require_type(self.core, tensors[0].dtype, FLOATS, ALL_FLOATS)
        require_blocks(self.core, tensors[0].dtype, self.pitch)
        return [matrix(self.core, each, self.height, self.pitch) for each in tensors]

    def statistics(self, *tensors: Local) -> list[Tile]:
        return [matrix(self.core, each, self.height, 1) for each in tensors]

    def weights(self, *tensors: Local) -> list[Tile]:
        return [self.core.run(each, self.pitch) for each in tensors]

    def mean(self, values: Array) -> Any:
        return values[:, : self.width].mean(axis=1, keepdims=True)

    def normalised(self, x: Array, gamma: Any, beta: Any, epsilon: float) -> tuple[Array, Array, Array]:
        """With the mean and the variance."""
        variance = self.mean((x - (mean := self.mean(x))) ** 2)
        return (x - mean) / np.sqrt(variance + epsilon) * gamma + beta, mean, variance

    def issue(
        self,
        effect: Callable[..., Any],
        dsts: Sequence[Tile],
        srcs: Sequence[Tile | float],
        sweeps: Sequence[str],
        per_row: str,
        spoils: bool = False,
    ) -> None:
        """Each sweep loads the rows again, and the last loads every other operand of their length."""
        core, src = self.core, srcs[0]
        assert isinstance(src, Tile)
        loads = sum(isinstance(each, Tile) and each.columns == src.columns for each in srcs)
        loops = [sweep(core, src, ops, stores=0, wide=True) for ops in sweeps[:-1]]
        loops += [sweep(core, src, sweeps[-1], loads, wide=True), each_row(src, per_row)]
        spoiled = [src] if spoils and src.dtype is float32 else []
        estimate(core, effect, dsts, srcs, loops, self.tmp, for_rows(self.height, self.pitch), spoiled)


def _rows(core: SourceCore, tmp: Local | None, shape: Shape) -> _Rows:
    height, pitch, width = shape
    require(
        core,
        height and 0 < width <= pitch,
        f"a shape or a tiling that is filled in, not [{height}, {width} of {pitch}]",
    )
    return _Rows(core, tmp, height, pitch, width)


@library("RmsNorm")
def rms_norm(
    core: SourceCore, tmp: Local | None, shape: Shape, epsilon: float, dst: Local, src: Local, gamma: Local
) -> None:
    def effect(x: Array, scales: Array) -> Any:
        return x / np.sqrt(rows.mean(x * x) + epsilon) * scales

    rows = _rows(core, tmp, shape)
    rows.issue(
        effect, rows.of(dst), rows.of(src) + rows.weights(gamma), ["mul add", "mul mul"], f"reduce_sum muls {_ROOT}"
    )


@library("LayerNorm")
def layer_norm(
    core: SourceCore, tmp: Local | None, shape: Shape, epsilon: float, spoils: bool, *tensors: Local
) -> None:
    rows, (dst, mean, variance, src, gamma, beta) = _rows(core, tmp, shape), tensors
    dsts, srcs = rows.of(dst) + rows.statistics(mean, variance), rows.of(src) + rows.weights(gamma, beta)
    rows.issue(rows.normalised, dsts, [*srcs, epsilon], [_MEAN, _VARIANCE, _SCALE], _MOMENTS, spoils)


@library("LayerNorm", overload="rstd")
def layer_norm_rstd(
    core: SourceCore, tmp: Local | None, shape: Shape, epsilon: float, config: Struct, *tensors: Local
) -> None:
    rows, (dst, mean, spread, src, gamma, beta) = _rows(core, tmp, shape), tensors
    require(core, (inverts := config.isOutputRstd) or has_registers(core.chip), f"isOutputRstd on {core.chip.name}")

    def effect(*operands: Any) -> Any:
        y, centre, variance = rows.normalised(*operands)
        return y, centre, 1 / np.sqrt(variance + epsilon) if inverts else variance

    dsts, srcs = rows.of(dst) + rows.statistics(mean, spread), [*rows.of(src), *_affine(rows, config, gamma, beta)]
    rows.issue(effect, dsts, [*srcs, epsilon], [_MEAN, _VARIANCE, _SCALE], _MOMENTS)


@library("Normalize")
def normalize(
    core: SourceCore, tmp: Local | None, shape: Shape, epsilon: float, config: Struct, *tensors: Local
) -> None:
    rows, (dst, rstd, mean, variance, src, gamma, beta) = _rows(core, tmp, shape), tensors
    config.require(reducePattern="AR")
    require(core, config.aLength in (-1, rows.height), "the same aLength in its config and its parameters")

    def effect(x: Array, centre: Array, squares: Array, scales: Any, shifts: Any) -> Any:
        return (x - centre) * (inverse := 1 / np.sqrt(squares + epsilon)) * scales + shifts, inverse

    srcs = [*rows.of(src), *rows.statistics(mean, variance), *_affine(rows, config, gamma, beta)]
    rows.issue(effect, rows.of(dst) + rows.statistics(rstd), srcs, [_SCALE], _ROOT)


def _affine(rows: _Rows, config: Struct, gamma: Local, beta: Local) -> list[Tile | float]:
    return [1 if config.isNoGamma else rows.weights(gamma)[0], 0 if config.isNoBeta else rows.weights(beta)[0]]


@library("DeepNorm")
def deep_norm(
    core: SourceCore, tmp: Local | None, shape: Shape, alpha: float, epsilon: float, spoils: bool, *tensors: Local
) -> None:
    """Its third result is the variance, although its parameter is named for the inverse deviation."""
    rows, (dst, mean, variance, src, sublayer, beta, gamma) = _rows(core, tmp, shape), tensors

    def effect(x: Array, other: Array, scales: Array, shifts: Array) -> Any:
        return rows.normalised(alpha * x + other, scales, shifts, epsilon)

    dsts, srcs = rows.of(dst) + rows.statistics(mean, variance), rows.of(src, sublayer) + rows.weights(gamma, beta)
    rows.issue(effect, dsts, srcs, [f"muls add {_MEAN}", _VARIANCE, _SCALE], _MOMENTS, spoils)


@library("GroupNorm")
def group_norm(
    core: SourceCore, tmp: Local | None, shape: Shape, epsilon: float, spoils: bool, *tensors: Local
) -> None:
    """Each group of channels is a row."""
    (batches, channels, plane, groups), (dst, mean, variance, src, gamma, beta) = shape, tensors
    require(core, groups and channels % groups == 0, f"whole groups of its {channels} channels, not {groups}")
    if plane % c0(src.dtype):
        raise NotModelled("GroupNorm of planes that are not whole 32 B blocks")
    rows = _rows(core, tmp, (batches * groups, width := channels // groups * plane, width))

    def effect(x: Array, *weights: Array) -> Any:
        scales, shifts = (np.tile(each.repeat(plane), batches).reshape(x.shape) for each in weights)
        return rows.normalised(x, scales, shifts, epsilon)

    srcs = [*rows.of(src), core.run(gamma, channels), core.run(beta, channels)]
    rows.issue(
        effect, rows.of(dst) + rows.statistics(mean, variance), srcs, [_MEAN, _VARIANCE, _SCALE], _MOMENTS, spoils
    )


@library("BatchNorm")
def batch_norm(core: SourceCore, tmp: Local | None, shape: Shape, epsilon: float, *tensors: Local) -> None:
    """Down the columns, with a scale and a shift for each row."""
    rows, (dst, mean, variance, src, gamma, beta) = _rows(core, tmp, (*shape, shape[1])), tensors

    def effect(x: Array, scales: Array, shifts: Array) -> Any:
        return (x - x.mean(0)) / np.sqrt(x.var(0) + epsilon) * scales + shifts, x.mean(0), x.var(0)

    dsts, srcs = rows.of(dst) + rows.weights(mean, variance), rows.of(src) + rows.statistics(gamma, beta)
    rows.issue(effect, dsts, srcs, [_MEAN, _VARIANCE, _SCALE], "broadcast broadcast")


@library("WelfordUpdate")
def welford_update(
    core: SourceCore, tmp: Local | None, para: Struct, keeps_rest: bool, spoils: bool, src: Local, *moments: Local
) -> None:
    """`moments` are the new means and sums of squares, and then the old. Each step rounds to float32."""
    para.require(rnLength=1)
    rows, share = _rows(core, tmp, (1, para.abLength, para.abComputeLength)), para.nRec
    used, length = rows.width, rows.pitch if keeps_rest else rows.width

    def effect(x: Array, mean: Array, squares: Array) -> Any:
        x, mean, squares = (each.astype(np.float32) for each in (x, mean, squares))
        x = np.concatenate([x, mean[used:]])
        moved = mean + (x - mean) * np.float32(share)
        return moved, squares + (x - mean) * (x - moved)

    tiles = [core.run(each, length) for each in moments]
    require_type(core, src.dtype, FLOATS, ALL_FLOATS)
    rows.issue(effect, tiles[:2], [core.run(src, used), *tiles[2:]], ["add muls add add mul add"], "", spoils)


@library("WelfordFinalize")
def welford_finalize(core: SourceCore, tmp: Local | None, para: Struct, corrected: bool, *tensors: Local) -> None:
    """Joins the means and sums of squares, each of so many elements: as a tensor says, or else the parameters."""
    rows, turns = _rows(core, tmp, (1, para.abLength, para.abLength)), para.rnLength
    counts, lengths = (para.headCount, para.tailCount), (para.headCountLength, para.tailCountLength)
    even, share, factors = len(tensors) == 4 and not lengths[1], para.abRec, (para.rRec, para.rRecWithCorrection)
    require(core, len(tensors) > 4 or sum(lengths) == rows.width, "a head and a tail that make up abLength")

    def effect(means: Array, squares: Array, *given: Array) -> Any:
        weights = given[0] if given else turns if even else np.repeat(counts, lengths)
        mean = means.sum() * share if even else (weights * means).sum() * factors[0]
        return mean, (squares + weights * (means - mean) ** 2).sum() * factors[corrected]

    rows.issue(
        effect, rows.statistics(*tensors[:2]), rows.weights(*tensors[2:]), [_MEAN, _VARIANCE], "reduce_sum reduce_sum"
    )


@library("LayerNormGrad")
def gradient(
    core: SourceCore, tmp: Local | None, shape: Shape, epsilon: float, spoils: bool, format_: str, *tensors: Local
) -> None:
    rows, (dst, for_gamma, grad, src, variance, mean, gamma) = _rows(core, tmp, shape), tensors
    require(core, format_ == "ND", f"the ND format, not {format_}")

    def effect(x: Array, dy: Array, squares: Array, centre: Array, scales: Array) -> Any:
        scaled, inverse = dy * scales, 1 / np.sqrt(squares + epsilon)
        slope = rows.mean(scaled * (unit := (x - centre) * inverse))
        return inverse * (scaled - rows.mean(scaled) - slope * (unit - rows.mean(unit))), unit

    srcs = rows.of(src, grad) + rows.statistics(variance, mean) + rows.weights(gamma)
    sweeps = "mul add mul mul add add add", "mul mul add add mul"
    rows.issue(effect, rows.of(dst, for_gamma), srcs, sweeps, f"reduce_sum broadcast {_MOMENTS}", spoils)


@library("LayerNormGradBeta")
def weight_gradients(core: SourceCore, tmp: Local | None, shape: Shape, spoils: bool, *tensors: Local) -> None:
    rows, (gamma, beta, for_gamma, grad) = _rows(core, tmp, shape), tensors

    def effect(dy: Array, unit: Array) -> Any:
        return (dy * unit).sum(axis=0), dy.sum(axis=0)

    rows.issue(effect, rows.weights(gamma, beta), rows.of(grad, for_gamma), ["mul add add"], "", spoils)
