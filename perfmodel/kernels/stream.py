"""What stands for an operator that has no kernel here: its bytes, on their way through UB."""

from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.float32 import settle
from perfmodel.kernels.links import loaded, stored
from perfmodel.kernels.overheads import WithOverheads, on_scalar
from perfmodel.kernels.partition import check_copies
from perfmodel.kernels.tiling import refuse

TILES = (8192, 16384, 32768, 4096, 2048)
_TILES_A_CORE, _LINE = 8, 512


class StreamParams(WithOverheads):
    x: pl.Count = 2**22
    """The bytes of the input `x`."""
    w: pl.Count = 0
    """The bytes of a second input, so that `l2_holds` can name one and not the other."""
    y: pl.Count = 2**22
    """The bytes of the output."""
    rows: pl.Size = 1
    """The rows, tokens or indices that the cores share, for `overheads.row`."""
    tile: pl.Size | None = None
    """The bytes of the largest tensor that move at once. By default 8 to 32 KiB."""
    cores: pl.Size | None = None
    """By default one for each tile or row, up to the chip's vector cores."""


@pl.kernel
def stream(launch: pl.Launch, p: StreamParams) -> None:
    """Reads its inputs and writes zeros to `y`, all at one pace, with one pass of the vector pipe."""
    sizes = {name: size for name, size in (("x", p.x), ("w", p.w), ("y", p.y)) if size}
    if not sizes:
        raise refuse("y", "x, w and y are all empty, so there is nothing to launch")
    largest, cores = max(sizes.values()), p.cores or launch.chip.vector_cores
    tile = p.tile or min(max(pl.round_up(largest // (cores * _TILES_A_CORE), _LINE), TILES[0]), max(TILES))
    count = max(pl.ceil_div(largest, tile), min(p.rows, cores))
    check_copies(count * len(sizes))
    launch.cores = p.cores or min(cores, count)
    launch.resolve(tile=tile, cores=launch.cores)
    tensors = [
        (launch.output if name == "y" else launch.input)(name, (size,), pl.uint8) for name, size in sizes.items()
    ]
    # Whole lines of L2 where there are enough, so the smaller tensors may end a few tiles early.
    widths = [pl.round_up(width := pl.ceil_div(size, count), _LINE if width > 2048 else 32) for size in sizes.values()]

    @launch.on_vector_cores
    def program(core: pl.Core) -> None:
        on_scalar(core, p.given_overheads.start)
        queues = [
            core.queue(pl.VECOUT if tensor.written else pl.VECIN, width, pl.uint8, 2, name=tensor.name)
            for tensor, width in zip(tensors, widths, strict=True)
        ]
        share, rows = core.share(count), core.share(p.rows).size
        items = [
            (
                pl.Span(0, rows).split(share.size, number - share.start).size,
                [
                    pl.Span(0, size).part(min(size, number * width), width)
                    for size, width in zip(sizes.values(), widths, strict=True)
                ],
            )
            for number in range(share.start, share.stop)
        ]

        @core.each(items, key="tile")
        def move(item: tuple[int, list[pl.Span]]) -> None:
            parts = [
                (queue, tensor[span]) for queue, tensor, span in zip(queues, tensors, item[1], strict=True) if span.size
            ]
            with ExitStack() as stack:
                tiles = [
                    stack.enter_context((stored if part.tensor.written else loaded)(core, queue, part))
                    for queue, part in parts
                ]
                if tiles:
                    most = max(tiles, key=lambda tile: tile.size)
                    _pass(core, tiles, parts[-1][1].tensor.written, core.registers(most))
                    p.given_overheads.on_vectors(core, tiles[-1], most.size, item[0], 1)

    @launch.check
    def check(inputs: pl.Arrays, outputs: pl.Arrays) -> dict[str, Any]:
        assert launch.program
        read = sum(uses * work.demand.nbytes for work, uses in launch.program.work() if work.demand.path == "gm_to_ub")
        return {"passed": read == p.x + p.w and not any(map(np.any, outputs.values())), "bytes_read": read}


def _pass(core: pl.Core, tiles: list[pl.Tile], writes: bool, registers: int) -> None:
    """With no output, it clears the last input."""
    loop = pl.Loop(registers, 1, 1, ("adds",))
    sources = tiles[:-1] if writes else tiles
    core.vector("pass", lambda *_: np.zeros(tiles[-1].shape, np.uint8), tiles[-1:], sources, [loop])
    settle(core)


@stream.search(fixed_work=True)
def _space(chip: pl.Chip, p: StreamParams) -> Iterator[dict[str, Any]]:
    return ({"tile": tile} for tile in TILES)
