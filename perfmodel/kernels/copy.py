"""A kernel that only reads, for measuring the memory system."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

import perfmodel.lang as pl
from perfmodel.kernels.partition import L2Mode, Partition, blocks, check_copies, core_count
from perfmodel.kernels.tiling import refuse

TILES_AN_ITEM = 256  # bounds a recording, however wide the matrix

_TYPES = (pl.float32, pl.float16, pl.bfloat16, pl.int32, pl.int16, pl.int8, pl.uint8, pl.float8_e4m3fn, pl.float8_e5m2)


class CopyParams(pl.Params):
    dst: Literal["ub", "l1"] = "ub"
    """UB on the vector cores, or L1 on the cube cores, converting ND to NZ."""
    dtype: Annotated[pl.TypeName, pl.one_of(*_TYPES)] = pl.float16
    rows: pl.Size = 4096
    """Of the matrix."""
    cols: pl.Size = 4096
    """Of the matrix."""
    tile_rows: pl.Size = 64
    """Of one copy."""
    tile_cols: pl.Size = 1024
    """Of one copy."""
    repeats: pl.Size = 1
    """How often each column slice is read."""
    col_slices: pl.Size = 1
    """The slices of columns, which are read one after another."""
    partition: Partition = "rows"
    """How the cores share the matrix: rows, flat, grid(RxC,col_major), or all_same or all_rotated, where every core
    reads everything."""
    l2_mode: L2Mode = "default"
    """Whether copies bypass L2."""
    cores: pl.Size | None = None
    """By default all."""


@pl.kernel
def copy(launch: pl.Launch, p: CopyParams) -> None:
    """Reads a matrix tile by tile into one buffer, with no wait between the copies."""
    to_ub = p.dst == "ub"
    launch.cores = core_count(p.partition, p.cores, launch.chip.vector_cores if to_ub else launch.chip.cube_cores)
    launch.resolve(cores=launch.cores)
    shape, tile = (p.rows, p.cols), (p.tile_rows, p.tile_cols)
    if p.partition == "flat":
        shape, tile = (1, p.rows * p.cols), (1, p.tile_rows * p.tile_cols)
    passes = p.repeats * (launch.cores if p.partition.startswith("all_") else 1)
    if p.col_slices > shape[1]:
        raise refuse("col_slices", f"{shape[1]:,} columns cannot make {p.col_slices:,} slices")
    tiles = pl.ceil_div(shape[0], tile[0]) * max(p.col_slices, pl.ceil_div(shape[1], tile[1]))
    check_copies(passes * max(tiles, min(launch.cores, pl.MAX_BLOCKS) * p.col_slices))
    x = launch.input("x", shape, p.dtype)

    def items(core: pl.Core) -> Iterator[tuple[pl.Span, pl.Span]]:
        own = blocks(p.partition, *shape, core)
        for which in range(p.col_slices):
            for rows, columns in own * p.repeats:
                runs = columns.split(p.col_slices, which).tiles(tile[1] * TILES_AN_ITEM)
                yield from ((band, run) for band in rows.tiles(tile[0]) for run in runs)

    def program(core: pl.Core) -> None:
        buffer = core.buffer(pl.VECIN if to_ub else pl.A1, tile if tile[0] > 1 else tile[1], p.dtype, name="tile")

        @core.each(list(items(core)), key="read")
        def read(item: tuple[pl.Span, pl.Span]) -> None:
            for columns in item[1].tiles(tile[1]):
                core.copy(buffer, x[item[0], columns], bypass_l2=p.l2_mode != "default")

    (launch.on_vector_cores if to_ub else launch.on_cube_cores)(program)

    @launch.check
    def check(inputs: pl.Arrays, outputs: pl.Arrays) -> dict[str, Any]:
        """It has no output, so all that can be wrong is how much it reads."""
        assert launch.program
        uses = launch.program.uses
        read = sum(count * getattr(i, "nbytes", 0) for template, count in uses.items() for i in template.instructions)
        return {"passed": read == passes * x.nbytes, "bytes_read": read}
