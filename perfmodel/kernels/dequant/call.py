"""One call of AscendDequant, on each kind of chip."""

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.dequant.params import SPARE_FLOATS, DequantParams
from perfmodel.kernels.scaled import Step, has_registers
from perfmodel.kernels.vector_common import Sizes


def worked_shape(p: DequantParams, chip: pl.Chip) -> tuple[int, int]:
    """Past cal_count, a register loop stops, but passes over whole rows go on unscaled."""
    if p.policy:
        return p.count // p.n, p.n
    if p.folded:
        return p.n // p.count, p.count
    return p.m, p.count if has_registers(chip) else p.n


def block_of(p: DequantParams, rows: int) -> Sizes:
    """The rows and columns that share a scale."""
    if p.group_size:
        return (1, p.group_size) if p.k_dim else (p.group_size, 1)
    return {"per_tensor": (rows, p.n), "per_channel": (rows, 1), "per_token": (1, p.n)}[p.granularity]


def dequantise(p: DequantParams, step: Step) -> None:
    (_in_registers if has_registers(step.core.chip) else _in_passes)(p, step)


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
