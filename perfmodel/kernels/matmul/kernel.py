"""The instruction stream of `matmul`."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import perfmodel.lang as pl
from perfmodel.kernels.block_mmad import BlockMmad, Operand, Policy, Product, Task
from perfmodel.kernels.cube_space import DEEPER_L1, TWO_ACCUMULATORS, CubeSpace, resets
from perfmodel.kernels.matmul import reference
from perfmodel.kernels.matmul.params import MatmulParams
from perfmodel.kernels.tiling import ATLAS_A2, k_unit


@pl.kernel
def matmul(launch: pl.Launch, p: MatmulParams) -> None:
    """C[m, n] = A[m, k] x B[k, n] + bias, by CATLASS's block matmul or the loops of the Ascend C samples."""
    launch.require(p.dtype)
    launch.problem = p.m, p.n, p.k
    chosen = p.choices(launch.chip)
    blocks = p.blocks(chosen["l1_tile"][:2], launch.chip)
    for text, rule in p.cautions(launch.chip):
        launch.warn(text, breaks=rule)
    p = p.model_copy(update=chosen)
    assert p.l1_tile and p.l0_k and p.out_dtype and p.b_dtype
    tile = p.l1_tile[:2]
    product = Product(_operand(launch, p, 0), _operand(launch, p, 1), p.l0_k)
    bias = launch.input("bias", (p.n,), pl.accumulator_type(p.dtype)) if p.bias else None
    c = launch.output("c", (p.m, p.n), p.out_dtype)

    work = p.schedule.deal(p.m, p.n, *tile, blocks)
    launch.cores = p.cores or (len(work) if p.schedule.tail != "none" else sum(map(bool, work)))
    launch.resolve(**chosen, cores=launch.cores)
    scalar = launch.chip.scalar
    tiling_reads = scalar.runtime_tiling if p.library == "runtime_tiling" else 0
    policy = Policy(
        stages=p.stages.model_copy(update={"l1a": 1}) if p.a_resident else p.stages,
        unit_flag=bool(p.unit_flag),
        loop=p.loop,
        shared_signals=not p.separate_signals,
        preload=p.preload_next_tile,
        l1_halves=p.l1_halves,
        step_cycles=0 if p.library == "none" else scalar.library_step + tiling_reads,
    )

    def program(core: pl.Core, *idle: object) -> None:
        block_mmad = BlockMmad(core, tile, [product], c, bias, policy)

        @core.each(list(_tasks(p, product, work[core.index], core.index)), key="tile")
        def one_tile(task: Task) -> None:
            block_mmad(task)
            if p.drain_each_tile:
                core.barrier()

    (launch.on_cores if p.mix_1_2 else launch.on_cube_cores)(program)
    launch.inputs(partial(reference.make_inputs, p, launch.warn))
    launch.check(partial(reference.check, p))


@matmul.search(fixed_work=True)
def _space(chip: pl.Chip, p: MatmulParams) -> CubeSpace:
    """Only what CATLASS builds."""
    stages = [[each for each in DEEPER_L1 if each.l1a == 2 or not p.a_resident], [TWO_ACCUMULATORS]]
    return CubeSpace(
        chip,
        (p.m, p.n, p.k),
        p.dtype,
        min(p.cores or chip.cube_cores, pl.MAX_BLOCKS),
        partial(matmul.attempt, chip, p, m=1, n=1, k=p.k if p.a_resident else 1, cores=1),
        [] if p.preload_next_tile and chip.architecture == ATLAS_A2 else stages,
        aswt=p.dtype.mx,  # for plain types, only a kernel that stores through UB has it
        resets=resets(p, "tiling", "l1_kb"),
    )


def _operand(launch: pl.Launch, p: MatmulParams, side: int) -> Operand:
    assert p.l1_tile and p.b_dtype
    name, type_, layout = ("b", p.b_dtype, p.b_layout) if side else ("a", p.dtype, p.a_layout)
    storage = {"row": pl.ROW_MAJOR, "column": pl.COLUMN_MAJOR, "nz": pl.nz(type_)}[layout]
    tensor = launch.input(name, (p.k, p.n) if side else (p.m, p.k), type_, storage)
    scales = None
    if type_.mx:  # scales lie as their operand does, and in pairs where k runs across the stored rows
        groups, transposed = pl.mx.scale_count(p.k), layout == "column"
        storage = pl.Layout(transposed, fold=1 if transposed == bool(side) else 2)
        scales = launch.input(f"{name}_scale", (groups, p.n) if side else (p.m, groups), pl.e8m0, storage)
    read_once = p.m <= p.l1_tile[0] if side else p.n <= p.l1_tile[1]
    bypass = bool(p.l2_hint) and read_once
    if p.a_resident and not side:
        return Operand(tensor, pl.round_up(p.k, k_unit(type_)), scales, 1, bypass)
    return Operand(tensor, (side and p.l1_kb) or p.l1_tile[2], scales, p.scale_factor_k or 1, bypass)


def _tasks(p: MatmulParams, product: Product, blocks: list[pl.Block], core: int) -> Iterator[Task]:
    depths = product.a.depth, product.b.depth
    stays = (p.a_resident or (p.keep_whole_strips and depths[0] >= p.k), p.keep_whole_strips and depths[1] >= p.k)
    strip = max((depth for depth in depths if depth < p.k), default=p.k)
    first_k = core % pl.ceil_div(p.k, strip) * strip if p.shuffle_k else 0
    inherits = False, False
    for number, (block, following) in enumerate(pairwise([*blocks, None])):
        assert block
        rows, columns = (bool(following and stays[side] and block[side] == following[side]) for side in (0, 1))
        preload = p.preload_next_tile
        yield Task(block, following if preload else None, preload and number > 0, inherits, (rows, columns), first_k)
        inherits = rows, columns
