"""A row softmax on the vector cores, from Ascend C's tensor-level calls or as one fused function."""

import numpy as np

import perfmodel.lang as pl


def softmax_rows(x):
    """Works on NumPy arrays, and as a fused function."""
    x = x.astype(np.float32)
    powers = np.exp(x - x.max(axis=-1, keepdims=True))
    return (powers * (1 / powers.sum(axis=-1, keepdims=True))).astype(np.float16)


@pl.kernel
def softmax(launch, rows: int = 1024, columns: int = 1000, tile: int = 4, buffers: int = 2, fused: bool = False):
    """y = softmax(x) along each row. `tile` rows are in UB at a time."""
    x = launch.input("x", (rows, columns), pl.float16)
    y = launch.output("y", (rows, columns), pl.float16)

    @launch.on_vector_cores
    def program(core):
        src = core.queue(pl.VECIN, (tile, columns), pl.float16, buffers, name="src")
        dst = core.queue(pl.VECOUT, (tile, columns), pl.float16, buffers, name="dst")
        if not fused:
            wide = core.buffer(pl.VECCALC, (tile, columns), pl.float32, name="wide")
            per_row = core.buffer(pl.VECCALC, (tile, 1), pl.float32, name="per_row")

        def call_by_call(b, a):
            w, r = wide[: a.rows], per_row[: a.rows]
            core.cast(w, a)
            core.reduce_max(r, w)
            core.sub(w, w, r)  # r has one value a row, so it broadcasts
            core.exp(w, w)
            core.reduce_sum(r, w)
            core.reciprocal(r, r)
            core.mul(w, w, r)
            core.cast(b, w, pl.Round.RINT)

        @core.each(core.share(rows).tiles(tile))
        def step(part):
            a = src.alloc()
            core.copy(a, x[part])
            src.enque(a)

            a, b = src.deque(), dst.alloc()
            if fused:
                core.fused(b[: part.size], softmax_rows, a[: part.size])
            else:
                call_by_call(b[: part.size], a[: part.size])
            dst.enque(b)
            src.free(a)

            b = dst.deque()
            core.copy(y[part], b)
            dst.free(b)

    @launch.reference(rtol=2**-10, atol=2**-24)  # one step of float16
    def expected(x):
        powers = np.exp(x.astype(np.float64) - x.max(axis=1, keepdims=True))
        return powers / powers.sum(axis=1, keepdims=True)


@softmax.search
def space(chip, params):
    """What `tune` tries. It skips the tiles that do not fit."""
    return {"tile": [4, 8, 2, 16, 1, 32, 64], "buffers": [2, 1, 3]}
