"""The tile of a product: upstream's, or the one that `auto` fits to the shape with its stages and its split of k."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Any

import perfmodel.lang as pl
from perfmodel.kernels import links, tiling
from perfmodel.kernels.cube_work import CubeWork, Split
from perfmodel.kernels.matmul.params import ProductParams
from perfmodel.kernels.tiling import Stages

_CARRIED_OVER = ("preload_next_tile", "shuffle_k", "a_resident", "keep_whole_strips")
_DEEP_L1 = Stages(l1a=4, l1b=4)
_SHORTLIST = 6
_DEPTHS = tuple(2**power for power in range(11, 3, -1))


def whole_only(p: ProductParams) -> Iterator[str]:
    """The given parameters that take for granted a whole product, with both operands read from GM."""
    yield from (name for name in _CARRIED_OVER if getattr(p, name))
    if not p.is_whole and (p.schedule.tail not in ("auto", "none") or p.schedule.block or p.schedule.halves):
        yield "schedule"


def work_of(p: ProductParams, chip: pl.Chip) -> CubeWork:
    trial = p.model_copy(update={"split_k": 2})
    fixed = p.split_k or (1 if any(whole_only(trial)) or (p.cores or 0) > chip.cube_cores else None)
    return CubeWork(
        chip,
        Counter(filter(None, p.heights)),
        p.n,
        p.k,
        p.dtype,
        min(p.cores or chip.cube_cores, pl.MAX_BLOCKS),
        layouts=(p.a_layout, p.b_layout),
        weight_type=p.b_dtype if p.weight_only else None,
        has_epilogue=p.has_epilogue,
        split=fixed,
    )


def chosen(p: ProductParams, chip: pl.Chip) -> dict[str, Any]:
    l0_k = p.l0_k
    if p.tiling == "auto" and not p.l1_tile:
        tile, split, stages = _fitted(p, chip)
        l0_k = l0_k or work_of(p, chip).step((*tile[:2], min(tile[2], p.l1_kb or tile[2])), stages)
    else:
        tile, split, stages = p.l1_tile or _upstream(p, chip), p.split_k or 1, p.stages
    if isinstance(split, int):
        split = min(split, tiling.most_splits(p.k, p.dtype))
    return {"l1_tile": tile, "l0_k": l0_k, "split_k": split, "stages": stages}


def l1_bytes(p: ProductParams, stages: Stages, tile: tuple[int, int, int], depth_b: int) -> tuple[int, int]:
    """For the strips and the bias, and for one strip's scales in each scale slot."""
    a, b = tile[0] * tile[2], tile[1] * depth_b
    slots = stages.l1a * a + stages.l1b * b
    scales = (slots if p.loop == "pingpong" else 2 * (a + b)) // pl.mx.GROUP
    bias = 4 * tile[1] if p.bias else 0
    return p.dtype.bytes(slots) + bias, scales if p.dtype.mx else 0


def _upstream(p: ProductParams, chip: pl.Chip) -> tuple[int, int, int]:
    """CATLASS's examples 43, 53 and 54 where L0C holds 256 x 256 results, and example 00 where it does not."""
    type_, large = p.dtype, chip.memories.l0c >= 4 * 256 * 256 * p.stages.l0c
    if p.has_epilogue and links.on_chip(chip) and (p.weight_only or chip.vector_cores_per_cube < 2):
        large = False  # UB has no room for such a block
    m, n = 256 if large else 128, 256
    k = 2048 // type_.bits if type_.bits <= 8 and not type_.is_integer else 128 if large else 4096 // type_.bits
    while k > _least_depth(p) and sum(l1_bytes(p, p.stages, (m, n, k), k)) > chip.memories.l1:
        k //= 2
    return m, n, k


def _least_depth(p: ProductParams) -> int:
    return max(tiling.k_unit(p.dtype), p.l0_k or 0)


def _fitted(p: ProductParams, chip: pl.Chip) -> tuple[tuple[int, int, int], Split, Stages]:
    """The tiles with the lowest roofs, and of their depths and stages the pair that hides the most latency."""
    work, whole = work_of(p, chip), pl.round_up(p.k, tiling.k_unit(p.dtype))
    shapes = [shape for shape in work.shapes() if _fits(p, chip, (*shape, _least_depth(p)), p.stages)]
    options = [
        (tile, split, stages)
        for shape, split in work.ranked(shapes)[:_SHORTLIST]
        for depth, stages in product(dict.fromkeys(min(depth, whole) for depth in _DEPTHS), _stages(p))
        if _fits(p, chip, tile := (*shape, max(depth, _least_depth(p))), stages)
    ]
    if not options:  # the allocator will say why
        return _upstream(p, chip), p.split_k or 1, p.stages
    return min(options, key=lambda option: work.cycles(*option))


def _stages(p: ProductParams) -> list[Stages]:
    if "stages" in p.model_fields_set or any(whole_only(p)):
        return [p.stages]
    deep = [Stages(), Stages(l1a=3, l1b=3) if p.bias else _DEEP_L1]
    return deep if p.unit_flag else [*deep, *(each.model_copy(update={"l0c": 2}) for each in deep)]


def _fits(p: ProductParams, chip: pl.Chip, tile: tuple[int, int, int], stages: Stages) -> bool:
    (m, n, k), room, step = tile, chip.memories, p.dtype.bytes(_least_depth(p))
    panel = p.dtype.bytes(m * p.k) if p.a_resident else 0
    in_ub = 4 * links.rows_an_aiv(chip, m) * n if p.has_epilogue and links.on_chip(chip) else 0
    return (
        4 * m * n * stages.l0c <= room.l0c
        and stages.l0a * m * step <= room.l0a
        and stages.l0b * n * step <= room.l0b
        and panel
        + l1_bytes(p, stages, tile, p.l1_kb or k)[0]
        + (p.scale_factor_k or 1) * l1_bytes(p, stages, tile, p.l1_kb or k)[1]
        <= room.l1
        and in_ub <= room.ub // (4 if p.weight_only else 2)
        and (not p.bias or 4 * n <= room.bias_table)
    )
