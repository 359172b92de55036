"""y = GELU(a x b). FixPipe hands half of each block to each AIV's UB, so the product never goes through GM."""

import itertools

import numpy as np

import perfmodel.lang as pl

EMPTY, FULL = 0, 1  # the cross-core flags of an AIV's `product`
ONE_AIV = 4  # the cross-core mode in which an AIC signals each AIV apart, adding 16 to the id for the second
SMALL_BLOCK = 10 * 16 * 16  # below ten fractals, the cube does not order the Mmads of one sum
SWIZZLE = pl.Schedule()


def gelu(x):
    """The tanh form, written with one exp."""
    return (x / (1 + np.exp(x * (-1.5957691216 - 0.0713548163 * x * x)))).astype(np.float16)


def load(cube, region, l1, l0):
    """From GM through L1 to L0. Zeros pad a ragged tile to whole fractals."""
    staged = l1.alloc()
    cube.copy(staged, region, fill=0)
    l1.enque(staged)

    staged, operand = l1.deque(), l0.alloc()
    cube.copy(operand, staged[: region.rows, : region.columns])
    l0.enque(operand)
    l1.free(staged)
    return l0.deque()[: region.rows, : region.columns]


@pl.kernel
def matmul_gelu(
    launch,
    m: int = 1024,
    n: int = 1024,
    k: int = 512,
    tile: tuple[int, int, int] = (128, 256, 64),
    schedule: pl.Schedule = SWIZZLE,
):
    """A float16 matmul on the AICs with a GELU on their AIVs. `tile` is [M, N, K]."""
    a = launch.input("a", (m, k), pl.float16)
    b = launch.input("b", (k, n), pl.float16)
    y = launch.output("y", (m, n), pl.float16)
    tile_m, tile_n, tile_k = tile
    blocks = schedule.deal(m, n, tile_m, tile_n, launch.chip.cube_cores)
    height = pl.ceil_div(tile_m, launch.chip.vector_cores_per_cube)  # of an AIV's part of a block

    def multiply(cube, products, work):
        a1, a2 = (cube.queue(position, (tile_m, tile_k), pl.float16, 2) for position in (pl.A1, pl.A2))
        b1, b2 = (cube.queue(position, (tile_k, tile_n), pl.float16, 2) for position in (pl.B1, pl.B2))
        sums = cube.queue(pl.CO1, (tile_m, tile_n), pl.float32, 2)

        @cube.each(work)
        def step(block):
            rows, columns = block
            c = sums.alloc()
            for depth in pl.Span(0, k).tiles(tile_k):
                left, right = load(cube, a[rows, depth], a1, a2), load(cube, b[depth, columns], b1, b2)
                cube.mmad(c, left, right, accumulate=depth.start > 0)
                if rows.size * columns.size < SMALL_BLOCK:
                    cube.barrier(pl.Pipe.M)
                a2.free(left)
                b2.free(right)
            sums.enque(c)

            c = sums.deque()
            for which, part in enumerate(pl.Span(0, rows.size).tiles(height)):
                cube.cross_wait(ONE_AIV, pl.Pipe.FIX, EMPTY + 16 * which)
                cube.copy(products[which], c[part, : columns.size])
                cube.cross_set(ONE_AIV, pl.Pipe.FIX, FULL + 16 * which)
            sums.free(c)

    def activate(vector, product, work):
        results = vector.queue(pl.VECOUT, (height, tile_n), pl.float16, 2, name="results")

        @vector.each(work)
        def step(block):
            rows, columns = block
            vector.cross_set(ONE_AIV, pl.Pipe.V, EMPTY)
            vector.cross_wait(ONE_AIV, pl.Pipe.V, FULL)
            out = results.alloc()
            vector.fused(out[: rows.size, : columns.size], gelu, product[: rows.size, : columns.size])
            results.enque(out)

            out = results.deque()
            vector.copy(y[rows, columns], out)
            results.free(out)

    @launch.on_cores
    def program(cube, vectors):
        products = [vector.buffer(pl.VECCALC, (height, tile_n), pl.float32, name="product") for vector in vectors]
        multiply(cube, products, blocks[cube.index])
        for which, vector in enumerate(vectors):
            parts = [(rows.part(which * height, height), columns) for rows, columns in blocks[cube.index]]
            activate(vector, products[which], [(rows, columns) for rows, columns in parts if rows.size])

    @launch.inputs
    def inputs(data):
        return {"b": data.rng("b").standard_normal((k, n)) / np.sqrt(k)}  # keeps the product where GELU bends

    @launch.reference(rtol=2**-10, atol=1e-5)  # one step of float16, and float32's summation error
    def expected(a, b):
        x = a.astype(np.float64) @ b.astype(np.float64)
        return x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


@matmul_gelu.search(fixed_work=True)
def space(chip, params):
    """What `tune` tries, with the large tiles first. It skips those that do not fit."""
    for tile in itertools.product((256, 128, 64), (256, 128, 64), (128, 64, 32)):
        for offset, direction in itertools.product((3, 1), (0, 1)):
            yield {"tile": tile, "schedule": pl.Schedule(offset=offset, direction=direction)}
