"""The tensors of `svd_quant`, the barrier between its phases, and phase 2."""

from collections.abc import Sequence
from functools import partial

import perfmodel.lang as pl
from perfmodel.kernels.block_mmad import BlockMmad, Operand, Policy, Product, Task
from perfmodel.kernels.cube_space import CubeSpace, resets
from perfmodel.kernels.cube_work import CubeWork
from perfmodel.kernels.svd_quant import inputs, phase1, reference
from perfmodel.kernels.svd_quant.params import SvdQuantParams
from perfmodel.kernels.tiling import TWO_ACCUMULATORS
from perfmodel.lang import Pipe

ALL_CORES, CUBE_AND_VECTORS = 0, 2  # cross-core modes
VECTORS_DONE, CUBES_DONE, RELEASE = 8, 9, 0  # flag ids


@pl.kernel
def svd_quant(launch: pl.Launch, p: SvdQuantParams) -> None:
    """CATLASS's SVDQuant matmul: a 16-bit low-rank branch plus an MXFP4 product, quantising X on the way."""
    launch.require(pl.mxfp4)
    tiles = p.tiles(launch.chip)
    tile_m, tile_n, depth = tiles.l1_tile
    most_tiles = max(pl.ceil_div(p.m, tiles.mmad1_tile[0]), pl.ceil_div(p.m, tile_m) * pl.ceil_div(p.n, tile_n))
    launch.cores = p.cores or min(launch.chip.cube_cores, most_tiles)
    schedule = p.schedule.with_tail("even")
    launch.problem = p.m, p.n, p.k
    launch.whole_tiles = (p.m // tile_m) * (p.n // tile_n)
    for text, rule in p.cautions():
        launch.warn(text, breaks=rule)
    launch.resolve(**tiles._asdict(), tiling=p.named_tiling(launch.chip), schedule=schedule, cores=launch.cores)

    m, n, k, groups = p.m, p.n, p.k, pl.mx.scale_count(p.k)
    x = launch.input("x", (m, k), p.dtype)
    smooth_scale = launch.input("smooth_scale", (k,), p.dtype) if p.smooth else None
    u = launch.input("svd1", (k, p.rank), p.dtype, pl.COLUMN_MAJOR)
    v = launch.input("svd2", (p.rank, n), p.dtype, pl.COLUMN_MAJOR)
    w = launch.input("w", (k, n), pl.mxfp4, pl.COLUMN_MAJOR)
    w_scale = launch.input("w_scale", (groups, n), pl.e8m0, pl.COLUMN_MAJOR)
    bias = launch.input("bias", (n,), pl.float32) if p.bias else None
    y = launch.output("y", (m, n), p.dtype)
    c1 = launch.output("c1", (m, p.rank), p.dtype)
    quant_x = launch.output("quant_x", (m, k), pl.mxfp4)
    x_scale = launch.output("x_scale", (m, groups), pl.e8m0)

    mmad2 = Product(Operand(c1, p.mmad2_k), Operand(v, p.mmad2_k), tiles.mmad2_l0_k)
    mmad3 = Product(
        Operand(quant_x, depth, x_scale, p.scale_factor_k), Operand(w, depth, w_scale, p.scale_factor_k), tiles.l0_k
    )
    first = phase1.Plan(p.qmax, tiles.mmad1_tile, tiles.mmad1_l0_k, tiles.unit_flag)
    second = (tile_m, tile_n), (mmad2, mmad3), y, bias, Policy(p.stages, tiles.unit_flag, rewind_scales=True)
    work = schedule.deal(m, n, tile_m, tile_n, launch.cores)

    @launch.on_cores
    def program(cube: pl.Core, vectors: Sequence[pl.Core]) -> None:
        @pl.once(cube, *vectors, given=first)
        def first_phase() -> None:
            phase1.record(cube, vectors, phase1.Tensors(x, smooth_scale, u, c1, quant_x, x_scale), first)
            _barrier(cube, vectors)

        cube.phase("main")
        block_mmad = BlockMmad(cube, *second)
        cube.each(work[cube.index], given=second)(lambda block: block_mmad(Task(block)))

    launch.inputs(partial(inputs.make_inputs, p, launch.warn))
    launch.check(partial(reference.check, p, warn=launch.warn))
    launch.quantisation_error(partial(reference.quantisation_error, p))


@svd_quant.search(fixed_work=True)
def _space(chip: pl.Chip, p: SvdQuantParams) -> CubeSpace:
    """Mmad3's tiling. Example 61 has no ASWT, and can race with more than two L1 stages."""
    return CubeSpace(
        CubeWork(
            chip, {p.m: 1}, p.n, p.k, pl.mxfp4, min(p.cores or chip.cube_cores, chip.cube_cores), splits_tail=True
        ),
        partial(svd_quant.attempt, chip, p, m=1, n=1, k=1, cores=1),
        [[TWO_ACCUMULATORS]],
        resets=resets(p, "tiling"),
    )


def _barrier(cube: pl.Core, vectors: Sequence[pl.Core]) -> None:
    """No load of phase 2 starts until all of phase 1 is in GM."""
    for core in vectors:
        core.cross_set(ALL_CORES, Pipe.MTE3, VECTORS_DONE)
        core.cross_wait(ALL_CORES, Pipe.S, VECTORS_DONE)
        core.cross_set(CUBE_AND_VECTORS, Pipe.MTE3, RELEASE)
    cube.cross_set(ALL_CORES, Pipe.FIX, CUBES_DONE)
    cube.cross_wait(ALL_CORES, Pipe.S, CUBES_DONE)
    cube.cross_wait(CUBE_AND_VECTORS, Pipe.MTE2, RELEASE)
