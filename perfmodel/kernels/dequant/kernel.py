"""The tensors of `dequant`, and its vector function on each kind of chip."""

from functools import partial

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels import vector_common
from perfmodel.kernels.dequant import reference
from perfmodel.kernels.dequant.params import SPARE_FLOATS, DequantParams, dequant_tmp_size
from perfmodel.kernels.scaled import Scaled, Step, has_registers
from perfmodel.kernels.tiling import refuse
from perfmodel.kernels.vector_common import Sizes
from perfmodel.kernels.vector_space import tiles_and_buffers


@pl.kernel
def dequant(launch: pl.Launch, p: DequantParams) -> None:
    """AscendDequant: an int32 matrix times its scales, to a float type."""
    p = p.settled(launch.chip)
    launch.resolve(**dict(p))
    registers = has_registers(launch.chip)
    rows, columns = (p.count // p.n, p.n) if p.policy else (p.n // p.count if p.folded else p.m, p.count)
    # Past cal_count, a register loop stops, but passes over whole rows go on unscaled.
    shape = rows, columns if registers or p.folded else p.n
    block, scale_shape = _scales(p, rows)

    src = launch.input("input", (p.m, p.n), p.src)
    scale = launch.input("scale", scale_shape, p.scale_dtype)
    dst = launch.output("output", (p.m, p.n), p.out)
    scaled = Scaled(src, dst, [scale], shape, block, columns)

    def scratch(tile: Sizes) -> int:
        sizes = dequant_tmp_size((tile[0], pl.round_up(tile[1], 8)))
        return 0 if registers else vector_common.tmp_bytes(p.tmp or "max", sizes.min_bytes, sizes.max_bytes)

    plan = vector_common.plan(launch, p, p.tile, shape, lambda tile, n: scaled.slots(tile, n, scratch(tile)))
    if not registers:
        launch.resolve(tmp=scratch(plan.tile))
        if scratch(plan.tile) < (least := dequant_tmp_size((pl.round_up(plan.tile[1], 8),)).min_bytes):
            raise refuse("tmp", f"a tile of {list(plan.tile)} needs at least {least:,} B, not {p.tmp:,}")
    scaled.record(plan, partial(_in_registers if registers else _in_passes, p))

    defined = np.s_[:] if p.folded else np.s_[:rows, :columns]
    if not p.folded and (rows, columns) != (p.m, p.n):
        launch.warn(f"cal_count leaves the output undefined outside its first {rows} x {columns}, which is checked")
    expected = partial(reference.expected, p, registers)
    vector_common.check_bits(launch, dst, expected, partial(reference.make_inputs, src, scale), defined)


dequant.search(partial(tiles_and_buffers, dequant))


def _scales(p: DequantParams, rows: int) -> tuple[Sizes, Sizes]:
    """The block that shares a scale, and the shape of the scales."""
    if p.granularity == "per_tensor":
        return (rows, p.n), (1,)
    if p.scale_length:
        return (rows, 1), (p.scale_length,)
    block = (1, p.n) if not p.group_size else (1, p.group_size) if p.k_dim else (p.group_size, 1)
    return block, (pl.ceil_div(p.m, block[0]), pl.ceil_div(p.n, block[1]))


def _in_registers(p: DequantParams, step: Step) -> None:
    def compute(values: pl.Array, scales: pl.Array) -> pl.Array:
        if p.src is pl.int32:
            values = _to_float_ties_away(values)
        return p.out.encode(values * step.spread(_as_float(scales, p.scale_dtype)))

    rows, lanes = step.src.rows, step.core.chip.vector.register_size // 4
    chain: tuple[str, ...] = ("cast_slow", "mul") if p.src is pl.int32 else ("mul",)
    if p.out.bits == 16:
        chain += ("cast",)
    widen = ("cast",) if p.scale_dtype.bits == 16 else ()
    steps = rows * pl.ceil_div(step.src.columns, lanes)
    if p.granularity == "per_tensor":
        loops = [pl.Loop(steps, 1, 1, chain)]
    elif p.granularity == "per_token":
        loops = [pl.Loop(rows, 1, 0, widen), pl.Loop(steps, 1, 1, chain)]
    elif p.k_dim:
        gather = ("broadcast", "integer", "div", "gather", *widen)
        loops = [pl.Loop(steps, 1, 1, gather + chain, gather + chain[chain.index("mul") :])]
    else:
        loops = [pl.Loop(steps, 2, 1, widen + chain, chain)]
    step.vector("dequant", compute, loops)


def _in_passes(p: DequantParams, step: Step) -> None:
    """The scales go to the temporary. Then each batch of rows that fits is converted, multiplied and moved out."""
    rows, columns, scalar = step.src.rows, step.src.columns, p.granularity == "per_tensor"
    scaled = step.scaled_columns

    def compute(values: pl.Array, *scales: pl.Array) -> pl.Array:
        product = values.astype(np.float32)
        if scales:
            product[:, :scaled] *= _as_float(scales[0], p.scale_dtype)
        return product + np.float32(0) if p.out is pl.float32 else p.out.encode(product)

    lanes, pitch = step.core.chip.vector.register_size // 4, pl.round_up(columns, 8)
    batches = pl.ceil_div(rows, (step.scratch[0].size // 4 - pitch - SPARE_FLOATS) // pitch)
    whole = pl.ceil_div(rows * pitch, lanes)
    loops = [pl.Loop(whole, 1, 1, ("cast_slow",)), pl.Loop(whole, 1, 1, ("adds" if p.out is pl.float32 else "cast",))]
    if scaled:
        loops.append(pl.Loop(rows * pl.ceil_div(scaled, lanes), 2, 1, ("muls" if scalar else "mul",)))
    passes = batches * len(loops)
    if scaled and not scalar:
        loops.append(pl.Loop(pl.ceil_div(scaled, lanes), 1, 1, ("cast" if p.scale_dtype is pl.bfloat16 else "adds",)))
        passes += 1
    step.vector("dequant", compute, loops, passes)


def _to_float_ties_away(values: pl.Array) -> pl.Array:
    exact = max(int(values.max()), -int(values.min())) <= 2**24
    return values.astype(np.float32) if exact else pl.convert(values, pl.int32, pl.float32, pl.Round.ROUND)


def _as_float(scales: pl.Array, type_: pl.DType) -> pl.Array:
    return scales.astype(np.uint32).view(np.float32) if type_ is pl.uint64 else type_.decode(scales)
