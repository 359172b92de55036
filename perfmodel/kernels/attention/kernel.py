"""The instruction stream of `attention`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import perfmodel.lang as pl
from perfmodel.kernels.attention import reference
from perfmodel.kernels.attention.blocks import choose, space
from perfmodel.kernels.attention.cube import CubeStages
from perfmodel.kernels.attention.params import AttentionParams
from perfmodel.kernels.attention.tasks import deal, pipeline, tasks_of
from perfmodel.kernels.attention.tensors import declare, locate
from perfmodel.kernels.attention.vector import VectorStages, merge, split_rows
from perfmodel.kernels.overheads import on_scalar


@pl.kernel
def attention(launch: pl.Launch, p: AttentionParams) -> None:
    """softmax(Q K' x scale) V by flash attention, with the cube and the vector cores pipelined."""
    launch.require(p.dtype)
    problem = p.problem()
    blocks = choose(problem, launch.chip)
    tasks = tasks_of(blocks)
    blocks = replace(blocks, kv_splits=max(task.splits for task in tasks))
    if p.kv_splits and blocks.kv_splits < p.kv_splits:
        launch.warn(f"blocks of {blocks.block_kv} keys make only {blocks.kv_splits} of the {p.kv_splits} kv_splits")
    launch.cores = p.cores or min(launch.chip.cube_cores, len(tasks))
    launch.problem = p.batch, p.heads, p.q_len, problem.keys_seen, p.head_dim
    launch.resolve(**{name: getattr(problem, name) for name in ("kv_heads", "kv_len", "v_head_dim", "scale")})
    launch.resolve(**{name: getattr(blocks, name) for name in ("block_q", "block_kv", "kv_splits", "lookahead")})
    launch.resolve(cores=launch.cores)
    t = declare(launch, blocks)
    work, merged = deal(tasks, min(launch.cores, pl.MAX_BLOCKS)), split_rows(tasks)
    launch.inputs(partial(reference.make_inputs, problem))

    @launch.on_cores
    def program(cube: pl.Core, vectors: Sequence[pl.Core]) -> None:
        for core in (cube, *vectors):
            on_scalar(core, p.given_overheads.start)
        aivs = [VectorStages(vector, which, t, blocks) for which, vector in enumerate(vectors)]
        aic = CubeStages(cube, t, blocks, [(aiv.scores, aiv.updates) for aiv in aivs])
        aic.open()
        for aiv in aivs:
            aiv.open(aic.p.slots)
        for steps in pipeline(work[cube.index], blocks, pl.Span(cube.index, 1), partial(locate, cube, t, problem)):
            cube.each(steps, key="step")(aic.step)
            own = [step.for_vectors() for step in steps]
            for which, aiv in enumerate(aivs):
                aiv.core.each(own, key=which)(aiv.step)
        aic.close()
        for aiv in aivs:
            aiv.close()
            if merged:
                merge(aiv.core, t, merged)

    launch.check(partial(reference.check, problem))


attention.search(space)
