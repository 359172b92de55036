import numpy as np
import pytest

import perfmodel.lang as pl
from perfmodel.kernels.block_mmad import BlockMmad, Operand, Policy, Product, Task
from perfmodel.kernels.tiling import Stages
from tests.support import run_one

M, N, K, TILE = 40, 72, 96, (32, 48)
EMPTY, FULL, ONE_AIV = 0, 1, 4


@pl.kernel
def matmul_relu(launch, loop: str, unit_flag: bool):
    """Its epilogue hands each block to an AIV."""
    a, b = launch.input("a", (M, K), pl.float16), launch.input("b", (K, N), pl.float16)
    y = launch.output("y", (M, N), pl.float32)
    blocks = pl.Schedule().deal(M, N, *TILE, 1)[0]
    launch.cores = 1

    @launch.on_cores
    def program(cube, vectors):
        vector = vectors[0]
        ub = vector.buffer(pl.VECCALC, TILE, pl.float32)

        def hand_over(sums, block):
            assert (sums.rows, sums.columns) == (block.rows.size, block.columns.size)
            cube.cross_wait(ONE_AIV, pl.Pipe.FIX, EMPTY)
            cube.copy(ub, sums, unit_flag=unit_flag)
            cube.cross_set(ONE_AIV, pl.Pipe.FIX, FULL)

        product = Product(Operand(a, 32), Operand(b, 32), 16)
        block_mmad = BlockMmad(cube, TILE, [product], hand_over, None, Policy(Stages(), unit_flag, loop))
        cube.each(blocks)(lambda block: block_mmad(Task(block)))
        for rows, columns in blocks:
            part = ub[: rows.size, : columns.size]
            vector.cross_set(ONE_AIV, pl.Pipe.MTE3, EMPTY)
            vector.cross_wait(ONE_AIV, pl.Pipe.V, FULL)
            vector.relu(part, part)
            vector.barrier()
            vector.copy(y[rows, columns], part)

    @launch.reference(atol=1e-4)
    def expected(a, b):
        return np.maximum(a.astype(np.float64) @ b.astype(np.float64), 0)


@pytest.mark.parametrize(("loop", "unit_flag"), [("pingpong", True), ("plain", False), ("refill", True)])
def test_an_epilogue_takes_the_place_of_the_store(loop, unit_flag):
    run = run_one(f"{__file__}:matmul_relu", loop=loop, unit_flag=unit_flag)
    assert run.check["passed"] and (run.traffic["l0c_to_gm"], run.traffic["l0c_to_ub"]) == (0, 4 * M * N)
