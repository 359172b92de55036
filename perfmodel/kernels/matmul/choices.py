"""The defaults of a product's parameters, and their rules."""

from collections.abc import Callable, Iterator
from typing import Any

import perfmodel.lang as pl
from perfmodel.kernels import links, tiling
from perfmodel.kernels.matmul import tiles
from perfmodel.kernels.matmul.params import FP8, ProductParams
from perfmodel.kernels.tiling import ASCEND_950, refuse

UPSTREAM_SCALE_FACTOR = 16
MAX_PIECES = 2_000_000


def choose(p: ProductParams, chip: pl.Chip, is_legal: Callable[..., object]) -> dict[str, Any]:
    """A value for each parameter that was left open, but for `cores`. Raises InputError for an illegal one."""
    chosen = _types(p)
    p = p.model_copy(update=chosen)
    chosen |= tiles.chosen(p, chip, is_legal)
    p = p.model_copy(update=chosen)
    assert p.l1_tile
    type_, tile, stages, catlass = p.dtype, p.l1_tile, p.stages, p.loop == "pingpong"
    tiling.check_tile("l1_tile", tile, type_)
    depth_b = p.l1_kb or tile[2]
    tiling.require_multiple("l1_kb", f"K for {type_}", depth_b, tiling.k_unit(type_))
    l0_k = tiling.step_depth("l0_k", p.l0_k, (*tile[:2], min(tile[2], depth_b)), type_, stages, chip)
    rows = p.heights[0] if p.is_whole else sum(pl.round_up(height, tile[0]) for height in p.heights)
    tiling.check_size(rows, p.n, p.k, tile, l0_k)
    _check_pieces(p, chip)

    unit_flag = _unit_flag(p, chip)
    tiling.check_stages(stages, unit_flag, p.bias, chip)
    if p.preload_next_tile and (p.loop == "refill" or max(stages.l1a, stages.l1b) < 2):
        raise refuse("preload_next_tile", "needs two L1 stages, and a loop other than refill")
    if p.scale_factor_k and not type_.mx:
        raise refuse("scale_factor_k", f"{type_} has no scales")

    pairs = p.loop == "plain" or (p.loop == "refill" and type_.mx)
    one_pair = pairs and depth_b == tile[2] and not p.a_resident
    return chosen | {
        "l0_k": l0_k,
        "unit_flag": unit_flag,
        "scale_factor_k": _scale_factor(p, chip, tile) if type_.mx else None,
        "schedule": p.schedule.with_tail(p.tail if p.schedule.order == "aswt" else "none"),
        "separate_signals": not one_pair if p.separate_signals is None else p.separate_signals,
        "l2_hint": catlass and chip.architecture == ASCEND_950 if p.l2_hint is None else p.l2_hint,
    }


def blocks_of(p: ProductParams, tile: tuple[int, int], chip: pl.Chip) -> int:
    """How many share the tiles. CATLASS's MX examples launch no more than there are tiles, even with ASWT."""
    count, schedule = pl.ceil_div(p.heights[0], tile[0]) * pl.ceil_div(p.n, tile[1]), p.schedule
    capped = p.dtype.mx and p.is_whole and schedule.order == "aswt" and schedule.tail == "auto" and not schedule.block
    return min(p.cores or (min(count, chip.cube_cores) if capped else chip.cube_cores), pl.MAX_BLOCKS)


def cautions(p: ProductParams, chip: pl.Chip) -> Iterator[tuple[str, str | None]]:
    """Each warning, and the rule that it is about if CATLASS would not build the kernel."""
    unit, tile = tiling.side_unit(p.dtype, chip), p.l1_tile
    if p.loop == "pingpong" and tile and (tile[0] % unit or tile[1] % unit):
        rule = f"on {chip.name} it needs M and N in multiples of {unit} for {p.dtype}"
        yield f"CATLASS does not build the tile {list(tile)}: {rule}", "tile alignment"
    from_a_result = None not in (p.l0_k, p.unit_flag, p.cores)  # which has `auto` beside all that it chose
    if p.tiling == "auto" != type(p).model_fields["tiling"].default and tile and not from_a_result:
        yield f"tiling: auto has no effect, since l1_tile is given as {list(tile)}", None
    if p.a_resident and p.stages.l1a > 2:
        yield f"the {p.stages.l1a} L1 stages of A have no effect, since a_resident keeps one panel", None
    if isinstance(p.split_k, int) and (most := tiling.most_splits(p.k, p.dtype)) < p.split_k:
        yield f"k = {p.k} has room for only {most} of the {p.split_k} parts of split_k", None


def _types(p: ProductParams) -> dict[str, Any]:
    type_, other = p.dtype, p.b_dtype or p.dtype
    mixed = (other.mx and type_.mx and other.bits == type_.bits) or {type_, other} == set(FP8[:2])
    if other is not type_ and not mixed and not p.weight_only:
        raise refuse("b_dtype", f"the cube cannot multiply {type_} by {other}")
    scales = p.scales or ("per_token" if p.epilogue == "dequant" else None)
    if scales and (type_.mx or p.weight_only):
        own = "the cube applies MX scales itself" if type_.mx else "a weight-only B is scaled before the product"
        raise refuse("scales" if p.scales else "epilogue", f"there is nothing to dequantise, since {own}")
    for name in ("group_size", "offset"):
        if getattr(p, name) and not p.weight_only:
            raise refuse(name, "is for weight-only quantisation: a 16-bit dtype, and b_dtype int8 or int4")
    if p.weight_only and p.b_layout == "nz":
        raise refuse("b_layout", "a weight-only B is row-major or column-major")
    if type_.is_integer:
        usual = pl.float16 if scales else pl.float32 if p.has_epilogue else pl.int32
    else:
        usual = pl.bfloat16 if type_.bits <= 8 else type_
    out = p.out_dtype or usual
    if out.is_integer and (p.has_epilogue or not type_.is_integer):
        what = "the result of an epilogue" if type_.is_integer else f"a product of {type_}"
        raise refuse("out_dtype", f"{what} cannot be stored as {out}")
    return {"b_dtype": other, "out_dtype": out, "scales": scales}


def _check_pieces(p: ProductParams, chip: pl.Chip) -> None:
    assert p.l1_tile
    if p.split_k != 1 and (p.cores or 0) > chip.cube_cores:
        raise refuse("cores", f"the barrier after a split k cannot wait for more than {chip.cube_cores} cores")
    if (not p.is_whole or p.weight_only) and (name := next(tiles.whole_only(p), None)):
        raise refuse(name, "is for one plain product: no batch, groups, split k or weight-only quantisation")
    if p.weight_only and p.loop != "pingpong":
        raise refuse("loop", "weight-only quantisation has only the pingpong loop")
    count = sum(pl.ceil_div(height, p.l1_tile[0]) for height in p.heights) * pl.ceil_div(p.n, p.l1_tile[1])
    if not p.is_whole and (count := count * (p.split_k if isinstance(p.split_k, int) else 1)) > MAX_PIECES:
        raise pl.InputError(f"{count:,} tiles are past the limit of {MAX_PIECES:,}")


def _unit_flag(p: ProductParams, chip: pl.Chip) -> bool:
    against = None
    if p.dtype.is_integer and p.loop == "pingpong":
        against = f"CATLASS does not allow the unit flag with {p.dtype}"
    elif p.has_epilogue and links.on_chip(chip):
        against = "an epilogue takes a block to UB in a copy for each AIV, and the unit flag needs one copy"
    if p.unit_flag and against:
        raise refuse("unit_flag", against)
    return p.stages.l0c == 1 and not against if p.unit_flag is None else p.unit_flag


def _scale_factor(p: ProductParams, chip: pl.Chip, tile: tuple[int, int, int]) -> int:
    data, scales = tiles.l1_bytes(p, p.stages, tile, p.l1_kb or tile[2])
    most = 1 if p.a_resident else min(UPSTREAM_SCALE_FACTOR, (chip.memories.l1 - data) // scales)
    return p.scale_factor_k or max(1, most)
