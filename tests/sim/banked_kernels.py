"""Kernels that work at chosen addresses of UB."""

import perfmodel.lang as pl


class Layout(pl.Params):
    call: str = "add"
    addresses: tuple[int, ...] = (0x20000, 0, 0x10100)
    """The destination first."""
    strides: tuple[int, ...] | None = None
    """In blocks, within a repeat. With them the repeats are one block apart."""
    repeats: int = 64
    calls: int = 1


@pl.kernel
def placed(launch: pl.Launch, p: Layout) -> None:
    launch.cores = 1

    @launch.on_vector_cores
    def program(core: pl.Core) -> None:
        ub = core.buffer(pl.VECCALC, 0x2C000 // 4, pl.float32, name="ub")
        core.fill(ub, 1)
        core.barrier(pl.Pipe.V)
        size = 4096 if p.strides else 64 * p.repeats
        tiles = [ub[address // 4 : address // 4 + size] for address in p.addresses]
        count = [pl.Repeat(p.repeats, block_strides=p.strides, repeat_strides=1)] if p.strides else []
        for _ in range(p.calls):
            if p.call == "fused":
                core.fused(tiles[0], lambda a, b: (a + b) * b, *tiles[1:])
            else:
                getattr(core, p.call)(*tiles, *count)  # works
            core.barrier(pl.Pipe.V)


class Tiling(pl.Params):
    stride: int = 144


@pl.kernel
def to_fractals(launch: pl.Launch, p: Tiling) -> None:
    """One core's mean share of an 8192 x 8192 matrix on 64 cores: 8192 rows of 128 halves, in tiles of 144."""
    launch.cores = 1

    @launch.on_vector_cores
    def program(core: pl.Core) -> None:
        rows = core.buffer(pl.VECCALC, 144 * 128, pl.float16, name="rows")
        fractals = core.buffer(pl.VECCALC, p.stride * 128, pl.float16, name="fractals")
        for tile in pl.Span(0, 8192).tiles(144):
            core.broadcast(fractals, rows, pl.Repeat(len(tile), block_strides=(p.stride, 1), repeat_strides=(1, 8)))
