"""The tensors of `dequant`, and its tiles."""

from functools import partial

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels import vector_common
from perfmodel.kernels.dequant import reference
from perfmodel.kernels.dequant.call import block_of, dequantise, worked_shape
from perfmodel.kernels.dequant.params import DequantParams, dequant_tmp_size
from perfmodel.kernels.scaled import Scaled, has_registers
from perfmodel.kernels.tiling import refuse
from perfmodel.kernels.vector_common import Sizes
from perfmodel.kernels.vector_space import tiles_and_buffers


@pl.kernel
def dequant(launch: pl.Launch, p: DequantParams) -> None:
    """AscendDequant: an int32 matrix times its scales, to a float type."""
    p = p.settled(launch.chip)
    launch.resolve(**dict(p))
    registers = has_registers(launch.chip)
    shape = worked_shape(p, launch.chip)
    rows, columns = shape[0], p.n if p.policy else p.count
    block = block_of(p, rows)

    src = launch.input("input", (p.m, p.n), p.src)
    scale = launch.input("scale", _scale_shape(p, block), p.scale_dtype)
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
    scaled.record(plan, partial(dequantise, p))

    defined = np.s_[:] if p.folded else np.s_[:rows, :columns]
    if not p.folded and (rows, columns) != (p.m, p.n):
        launch.warn(f"cal_count leaves the output undefined outside its first {rows} x {columns}, which is checked")
    expected = partial(reference.expected, p, registers)
    vector_common.check_bits(launch, dst, expected, partial(reference.make_inputs, src, scale), defined)


dequant.search(partial(tiles_and_buffers, dequant))


def _scale_shape(p: DequantParams, block: Sizes) -> Sizes:
    if p.granularity == "per_tensor":
        return (1,)
    return (p.scale_length,) if p.scale_length else (pl.ceil_div(p.m, block[0]), pl.ceil_div(p.n, block[1]))
