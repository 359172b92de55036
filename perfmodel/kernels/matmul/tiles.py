"""The tile of a product: upstream's, or the one that `auto` fits to the shape with its stages and its split of k."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import perfmodel.lang as pl
from perfmodel.kernels import links, tiling
from perfmodel.kernels.cube_work import CubeWork
from perfmodel.kernels.matmul.params import ProductParams
from perfmodel.kernels.tiling import Stages

_CARRIED_OVER = ("preload_next_tile", "shuffle_k", "a_resident", "keep_whole_strips")
_SHORTLIST, _MOST_TILES = 6, 60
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


def chosen(p: ProductParams, chip: pl.Chip, is_legal: Callable[..., object]) -> dict[str, Any]:
    """`is_legal` takes changes to the parameters."""
    choice: dict[str, Any] = {"l1_tile": p.l1_tile or _upstream(p, chip), "split_k": p.split_k or 1}
    if p.tiling == "auto" and not p.l1_tile:
        choice = next((each for each in _fitted(p, chip) if is_legal(**each | {"split_k": 1})), choice)
    if isinstance(choice["split_k"], int):
        choice["split_k"] = min(choice["split_k"], tiling.most_splits(p.k, p.dtype))
    return choice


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


def _fitted(p: ProductParams, chip: pl.Chip) -> Iterator[dict[str, Any]]:
    """Each depth and set of stages of the few tiles with the lowest roofs, the best first. Then the next few."""
    work, whole = work_of(p, chip), pl.round_up(p.k, tiling.k_unit(p.dtype))
    depths = dict.fromkeys(max(min(depth, whole), _least_depth(p)) for depth in _DEPTHS)
    ranked = work.ranked(shape for shape in work.shapes() if _may_fit(p, chip, (*shape, _least_depth(p)), p.stages))
    for first in range(0, min(len(ranked), _MOST_TILES), _SHORTLIST):
        options = [
            (tile, split, stages)
            for (shape, split), depth, stages in product(ranked[first : first + _SHORTLIST], depths, _stages(p))
            if _may_fit(p, chip, tile := (*shape, depth), stages)
        ]
        for tile, split, stages in sorted(options, key=lambda option: work.cycles(*option)):
            l0_k = p.l0_k or work.step((tile[0], tile[1], min(tile[2], p.l1_kb or tile[2])), stages)
            yield {"l1_tile": tile, "l0_k": l0_k, "split_k": split, "stages": stages}


def _stages(p: ProductParams) -> list[Stages]:
    if "stages" in p.model_fields_set or any(whole_only(p)):
        return [p.stages]
    deep = [Stages(), Stages(l1a=3, l1b=3) if p.bias else Stages(l1a=4, l1b=4)]  # a bias takes an event id
    return deep if p.unit_flag else [*deep, *(each.model_copy(update={"l0c": 2}) for each in deep)]


def _may_fit(p: ProductParams, chip: pl.Chip, tile: tuple[int, int, int], stages: Stages) -> bool:
    """Saves asking the allocator of most that do not."""
    (m, n, k), room, step = tile, chip.memories, p.dtype.bytes(_least_depth(p))
    panel = p.dtype.bytes(m * max(0, p.k - stages.l1a * k)) if p.a_resident else 0
    return (
        4 * m * n * stages.l0c <= room.l0c
        and stages.l0a * m * step <= room.l0a
        and stages.l0b * n * step <= room.l0b
        and panel + sum(l1_bytes(p, stages, tile, p.l1_kb or k)) <= room.l1
    )
