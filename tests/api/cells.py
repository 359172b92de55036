"""Kernels as a user writes them beside a test, with a helper and a constant of their module."""

from functools import cache

import perfmodel.lang as pl

CORES = 2


@cache
def bytes_of(count):
    return 2 * count


def doubler(factor=2, reference=True, racy=False):
    @pl.kernel
    def double(launch, count: int = 2048, tile: int = 256):
        x, y = launch.input("x", (count,), pl.float16), launch.output("y", (count,), pl.float16)
        launch.cores = CORES
        assert bytes_of(tile) >= 32

        @launch.on_vector_cores
        def program(core):
            slot = core.buffer(pl.VECCALC, (tile,), pl.float16)
            for part in core.share(count).tiles(tile):
                core.copy(slot[: part.size], x[part])
                if not racy:
                    core.barrier()
                core.muls(slot[: part.size], slot[: part.size], factor)
                core.barrier()
                core.copy(y[part], slot[: part.size])
                core.barrier()

        if reference:
            launch.reference(lambda x: 2 * x)

    @double.search
    def space(chip, params):
        return {"tile": [128, 512, 1024]}

    return double
