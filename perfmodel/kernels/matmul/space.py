"""What `tune` tries for a product."""

from functools import partial

import perfmodel.lang as pl
from perfmodel.kernels.cube_space import DEEPER_L1, CubeSpace, resets
from perfmodel.kernels.matmul.params import ProductParams
from perfmodel.kernels.matmul.program import attempt
from perfmodel.kernels.matmul.tiles import whole_only, work_of
from perfmodel.kernels.tiling import ATLAS_A2, TWO_ACCUMULATORS


def product_space(chip: pl.Chip, p: ProductParams) -> CubeSpace:
    """Only the tiles, stages and schedules that CATLASS builds."""
    stages = [[each for each in DEEPER_L1 if each.l1a == 2 or not p.a_resident], [TWO_ACCUMULATORS]]
    return CubeSpace(
        work_of(p, chip),
        partial(attempt, chip, p),
        [] if p.preload_next_tile and chip.architecture == ATLAS_A2 else stages,
        aswt=p.dtype.mx and not p.counts[1],  # for plain types, only a kernel that stores through UB has it
        resets=resets(p, "tiling", "l1_kb"),
        separate_tiles=not any(whole_only(p)),
    )
