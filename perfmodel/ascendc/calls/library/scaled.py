"""AscendDequant, AscendAntiQuant and their successors, as the `dequant` and `antiquant` kernels call them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from perfmodel.ascendc.calls.library.estimate import (
    ONLY_950,
    Need,
    library,
    matrix,
    require,
    require_blocks,
    temporary,
    warn_of_overlap,
)
from perfmodel.ascendc.calls.registry import host_call
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Local, NotModelled, Struct
from perfmodel.base.arith import ceil_div, round_up
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.base.schema import validate
from perfmodel.kernels.antiquant import call as antiquant
from perfmodel.kernels.antiquant import tmp_size
from perfmodel.kernels.antiquant.params import AntiquantParams
from perfmodel.kernels.antiquant.paths import Path
from perfmodel.kernels.dequant import call as dequant
from perfmodel.kernels.dequant.params import DequantParams, dequant_tmp_size
from perfmodel.kernels.scaled import Step, has_registers
from perfmodel.numerics.dtypes import DType, dtype
from perfmodel.numerics.layouts import c0
from perfmodel.program.tiles import Tile

if TYPE_CHECKING:
    from perfmodel.ascendc.host import Host

Factor = Local | float
Params = TypeVar("Params", DequantParams, AntiquantParams)


def granularity(core: SourceCore, policy: str, scale: Factor, group: int, k_dim: int) -> dict[str, Any]:
    """A policy as the kernels' parameters."""
    if policy not in ("PER_TENSOR", "PER_CHANNEL", "PER_TOKEN", "PER_GROUP"):
        raise NotModelled(f"{core.call} with {policy}")
    is_tensor = isinstance(scale, Local)
    require(core, is_tensor == (policy != "PER_TENSOR"), f"{'a number' if is_tensor else 'a tensor'} to scale {policy}")
    return {"granularity": policy.lower()} | ({"group_size": group, "k_dim": k_dim} if policy == "PER_GROUP" else {})


def rows_of(core: SourceCore, para: Struct) -> int:
    """Those that calCount covers."""
    rule = f"a calCount of whole rows of [{para.m}, {para.n}], not {para.calCount}"
    require(core, 0 < para.calCount <= para.m * para.n and para.calCount % para.n == 0, rule)
    return int(para.calCount // para.n)


@lru_cache(maxsize=256)
def _valid(model: type[Params], given: tuple[tuple[str, Any], ...]) -> Params:
    return validate(model, dict(given))


def _settled(core: SourceCore, model: type[Params], **given: Any) -> Params:
    try:
        valid: Params = _valid(model, tuple(given.items()))
        return valid.settled(core.chip)
    except InputError as error:
        raise KernelFault(f"{core.call}'s {str(error).removeprefix('params.')}") from None


def _step(
    core: SourceCore, dst: Tile, src: Tile, factors: Sequence[Factor], type_: DType, block: tuple[int, ...], scaled: int
) -> Step:
    warn_of_overlap(core, dst, src)
    shape = ceil_div(src.rows, block[0]), ceil_div(scaled, block[1])
    tiles = [matrix(core, factor, *shape) for factor in factors if isinstance(factor, Local)]
    scalars = tuple(type_.encode(np.full((1, 1), factor)) for factor in factors if not isinstance(factor, Local))
    require(core, not (tiles and scalars), "a scale and an offset that are both tensors or both numbers")
    return Step(core, dst, src, tiles, [], block, (0, 0), scaled, scalars)


@library("AscendDequant", estimated=False)
def ascend_dequant(
    core: SourceCore, tmp: Local | None, dst: Local, src: Local, scale: Factor, type_: DType, mode: str, params: Struct
) -> None:
    given: dict[str, Any] = {"granularity": "per_tensor"}
    if isinstance(scale, Local):
        given = {"scale_length": scale.size or None}
    given |= {"m": params.m, "n": params.n, "cal_count": params.calCount}
    _dequantise(core, tmp, dst, src, scale, type_, mode=mode.removeprefix("DEQUANT_WITH_").lower(), **given)


@library("AscendDequant", overload="policy", estimated=False, architectures=ONLY_950)
def dequant_by_policy(
    core: SourceCore, tmp: Local | None, dst: Local, src: Local, scale: Local, policy: str, config: Struct, para: Struct
) -> None:
    given = granularity(core, policy, scale, para.groupSize, config.kDim)
    _dequantise(core, tmp, dst, src, scale, scale.dtype, m=rows_of(core, para), n=para.n, **given)


@library("Dequantize", architectures=ONLY_950)
def dequantize(
    core: SourceCore,
    tmp: Local | None,
    dst: Local,
    src: Local,
    scale: Factor,
    type_: DType,
    config: Struct,
    params: Struct,
) -> None:
    given = granularity(core, config.policy, scale, params.groupSize, config.kDim)
    _dequantise(core, tmp, dst, src, scale, type_, m=params.m, n=params.n, **given)


def _dequantise(
    core: SourceCore, tmp: Local | None, dst: Local, src: Local, scale: Factor, type_: DType, **given: Any
) -> None:
    p = _settled(core, DequantParams, src=src.dtype, dst=dst.dtype, scale_dtype=type_, **given)
    (rows, columns), pitch = dequant.worked_shape(p, core.chip), p.count if p.folded else p.n
    if p.policy:
        require_blocks(core, dst.dtype, pitch)
    result, source = (
        matrix(core, dst, rows, columns, round_up(pitch, c0(dst.dtype))),
        matrix(core, src, rows, columns, pitch),
    )
    step = _step(core, result, source, [scale], type_, dequant.block_of(p, rows), min(columns, p.count))
    if not has_registers(core.chip):
        need = Need(*dequant_tmp_size((rows, pitch))[:2])
        scratch = temporary(core, tmp, need, [result, source, *step.factors])
        require(core, scratch and scratch[0].size >= need.least, f"a temporary of its own, of {need.least:,} B or more")
        step = step._replace(scratch=scratch)
    dequant.dequantise(p, step)


@library("AscendAntiQuant", estimated=False)
def ascend_antiquant(
    core: SourceCore,
    tmp: Local | None,
    dst: Local,
    src: Local,
    transposed: bool,
    k: int,
    shape: Sequence[int] | None,
    *factors: Factor,
) -> None:
    """The source's size gives n. The scales' shape, if the program tells it, gives the groups along k."""
    require(core, k and src.size % k == 0, f"a source of whole rows of k = {k}, not {src.size:,} elements")
    scale, n = factors[0], src.size // k
    given: dict[str, Any] = {} if isinstance(scale, Local) else {"granularity": "per_tensor"}
    if shape and all(shape):
        groups, channels = shape[::-1] if transposed else shape
        require(core, channels == n and k % groups == 0, f"scales for k = {k} and n = {n}, not of shape {list(shape)}")
        given["group_size"] = k // groups if groups > 1 else None
    type_ = scale.dtype if isinstance(scale, Local) else dst.dtype
    _antiquantise(core, tmp, dst, src, factors, type_, k=k, n=n, transposed=bool(transposed), **given)


@library("AscendAntiQuant", overload="policy", estimated=False, architectures=ONLY_950)
def antiquant_by_policy(
    core: SourceCore,
    tmp: Local | None,
    dst: Local,
    src: Local,
    policy: str,
    config: Struct,
    para: Struct,
    *factors: Local,
) -> None:
    require(core, policy not in ("PER_TENSOR", "PER_CHANNEL"), f"another overload for {policy}")
    given = granularity(core, policy, factors[0], para.groupSize, config.kDim)
    k, n = (para.n, rows_of(core, para)) if config.isTranspose else (rows_of(core, para), para.n)
    used = factors[: 1 + (config.hasOffset and src.dtype not in tmp_size.FP4)]
    _antiquantise(core, tmp, dst, src, used, factors[0].dtype, k=k, n=n, transposed=bool(config.isTranspose), **given)


@library("AntiQuantize", estimated=False, architectures=ONLY_950)
def antiquantize(
    core: SourceCore,
    tmp: Local | None,
    dst: Local,
    src: Local,
    type_: DType,
    config: Struct,
    params: Struct,
    *factors: Factor,
) -> None:
    given = granularity(core, config.policy, factors[0], params.groupSize, config.kDim)
    if fp4 := src.dtype in tmp_size.FP4:  # taken to be AscendAntiQuant's policy
        require(core, config.policy == "PER_GROUP", f"PER_GROUP for {src.dtype}")
        core.estimate()
    used, api = factors[: 1 + (config.hasOffset and not fp4)], "antiquant" if fp4 else "antiquantize"
    _antiquantise(core, tmp, dst, src, used, type_, k=params.m, n=params.n, api=api, **given)


def _antiquantise(
    core: SourceCore, tmp: Local | None, dst: Local, src: Local, factors: Sequence[Factor], type_: DType, **given: Any
) -> None:
    p = _settled(
        core, AntiquantParams, src=src.dtype, dst=dst.dtype, scale_dtype=type_, offset=len(factors) > 1, **given
    )
    path, result, source = Path(p, core.chip), matrix(core, dst, *p.stored), matrix(core, src, *p.stored)
    step = _step(core, result, source, factors, type_, antiquant.block_of(p), source.columns)
    if path.uses_temporary:
        scales = step.factors[0].shape if step.factors else (1,)
        most, least, _, _ = tmp_size.sizes(p.stored, scales, p.transposed, p.src, p.dst)
        step = step._replace(scratch=temporary(core, tmp, Need(most, least), [result, source, *step.factors]))
    antiquant.warn_of_groups(p, core.chip, core.warn)
    antiquant.antiquantise(path, step)


@host_call("GetAscendDequantMaxMinTmpSize", "GetAscendDequantTmpBufferFactorSize")
def dequant_sizes(_: "Host", shape: Sequence[int]) -> Sequence[int]:
    return dequant_tmp_size(shape)


@host_call(*(f"GetAscendAntiQuant{what}Size" for what in ("MaxMinTmp", "MaxTmp", "MinTmp", "TmpBufferFactor")))
def antiquant_sizes(
    host: "Host", src: Sequence[int], scale: Sequence[int], transposed: bool, *types: str
) -> Sequence[int]:
    source, result = (dtype(name.removeprefix("DT_")) for name in types)
    if len(src) == 1:
        host.warn(f"{host.call} reads a second dimension of srcShape, which has one. Here it is a single row")
        src = [1, *src]
    found = tmp_size.find(src, scale, bool(transposed), source, result)
    for quirk in found.warnings:
        host.warn(f"{host.call}: {quirk}")
    return found.max_bytes, found.min_bytes, found.max_live_nodes, found.extra_bytes
