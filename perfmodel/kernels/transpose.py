"""Transpose's NZ2ND_0213: attention heads in fractal form, [B, N, S, D], to row-major [B, S, N, D]."""

from functools import partial
from typing import Annotated, Any

import perfmodel.lang as pl
from perfmodel.kernels import vector_common
from perfmodel.kernels.case_file import case_of, stated
from perfmodel.kernels.tiling import FRACTAL, refuse
from perfmodel.kernels.vector_common import MatrixTile, Queues, Sizes, Slots, Temporary, VectorParams
from perfmodel.kernels.vector_space import tiles_and_buffers

TYPES = pl.float16, pl.float32, pl.int16, pl.uint16, pl.int32, pl.uint32
_SCALAR_STEPS = 32 + 4  # one TransDataTo5HD computes 32 addresses and sets 4 address registers
_WIDTH = 128  # of the default tile. Tall tiles make long chunks, and so few instructions


class TransposeParams(VectorParams):
    b: pl.Size = 1
    """Batches."""
    n: pl.Size = 2
    """Heads."""
    s: pl.Size = 64
    """The rows of a head. Both tensors pad it to a multiple of 16, and the padding is copied."""
    d: pl.Size = 32
    """The columns of a head, padded likewise."""
    dtype: Annotated[pl.TypeName, pl.one_of(*TYPES)] = pl.float16
    tmp: Temporary | None = None
    """The temporary: min, which is one fractal; max, one strip of the tile; or bytes, from a fractal up. By default
    max, or min if the tensor is one tile."""
    tile: MatrixTile | None = None
    """[rows of S, columns of N x D] in multiples of 16, within one batch; or a number of elements. By default one that
    fits."""

    @classmethod
    def implied_by(cls, data: pl.Data) -> dict[str, Any]:
        sizes = {name: f"params.{name.upper()}" for name in "bnsd"}
        return super().implied_by(data) | stated(case_of(data), **sizes, dtype="inputs.0.dtype")


@pl.kernel
def transpose(launch: pl.Launch, p: TransposeParams) -> None:
    """Transpose's NZ2ND_0213: heads in fractal form, [B, N, S, D], to row-major [B, S, N, D]."""
    height, strips = pl.round_up(p.s, FRACTAL), p.n * pl.ceil_div(p.d, FRACTAL)
    shape = height, strips * FRACTAL
    src = launch.input("input_x", (p.b * strips, height * FRACTAL), p.dtype)  # a row is one strip of fractals
    dst = launch.output("output", (p.b * height, strips * FRACTAL), p.dtype)
    fractal = p.dtype.bytes(FRACTAL * FRACTAL)

    def scratch(tile: Sizes) -> int:
        choice = p.tmp or ("min" if p.b == 1 and tile[0] >= shape[0] and tile[1] >= shape[1] else "max")
        return vector_common.tmp_bytes(choice, *tmp_range(tile[0], p.dtype.bytes(1)))

    def slots(tile: Sizes, buffers: int) -> list[Slots]:
        return [
            Slots("input", pl.VECIN, tile, p.dtype, buffers),
            Slots("output", pl.VECOUT, tile, p.dtype, buffers),
            Slots("scratch", pl.VECCALC, (scratch(tile),), pl.uint8),
        ]

    plan = vector_common.plan(launch, p, p.tile, shape, slots, (FRACTAL, FRACTAL), batches=p.b, width=_WIDTH)
    if scratch(plan.tile) < fractal:
        raise refuse("tmp", f"the temporary must hold a fractal of {p.dtype}, {fractal:,} B, not {p.tmp:,}")
    launch.resolve(tmp=scratch(plan.tile))

    def source(rows: pl.Span, columns: pl.Span) -> tuple[pl.Span, pl.Span]:
        batch, row = divmod(rows.start, height)
        first_strip = batch * strips + columns.start // FRACTAL
        return pl.Span(first_strip, columns.size // FRACTAL), pl.Span(row * FRACTAL, rows.size * FRACTAL)

    @plan.on_cores
    def program(core: pl.Core, queues: Queues) -> None:
        inputs, outputs = queues["input"], queues["output"]

        @core.each([(*tile, *source(*tile)) for tile in plan.tiles(core)], key="tile")
        def work(item: tuple[pl.Span, ...]) -> None:
            rows, columns, src_rows, src_columns = item
            stored, turned = (src_rows.size, src_columns.size), (rows.size, columns.size)
            a = inputs.alloc()
            core.copy(a.view(stored), src[src_rows, src_columns])
            inputs.enque(a)

            a, b = inputs.deque(), outputs.alloc()
            nz_to_nd(core, b.view(turned), a.view(stored), queues["scratch"].slots[0])
            outputs.enque(b)
            inputs.free(a)

            b = outputs.deque()
            core.copy(dst[rows, columns], b.view(turned))
            outputs.free(b)

    vector_common.check_bits(launch, dst, partial(_expected, p, dst))


transpose.search(partial(tiles_and_buffers, transpose))


def tmp_range(height: int, element_bytes: int) -> tuple[int, int]:
    """The least and the most bytes of the temporary: one fractal, and a whole strip."""
    return FRACTAL * FRACTAL * element_bytes, pl.round_up(height, FRACTAL) * FRACTAL * element_bytes


def nz_to_nd(core: pl.Core, dst: pl.Tile, strips: pl.Tile, scratch: pl.Tile) -> None:
    """Each chunk of a strip is transposed into the temporary and back into place, in halves for 32-bit types."""
    chunk = scratch.size // dst.dtype.bytes(FRACTAL * FRACTAL)
    instructions = strips.rows * pl.ceil_div(dst.rows // FRACTAL, chunk) * dst.dtype.bits // 8
    barriers = 1 if core.chip.vector.style == "memory" else 0
    set_up = (_SCALAR_STEPS + barriers) * core.chip.scalar.flag

    def compute(stored: pl.Array) -> tuple[pl.Array, int]:
        return stored.reshape(strips.rows, -1, FRACTAL).swapaxes(0, 1), 0

    loop = pl.Loop(2 * core.registers(dst), 1, 1, ("transpose",))
    core.scalar(set_up)
    core.vector("transpose", compute, [dst, scratch], [strips], [loop], repeats=instructions)
    core.scalar(set_up * (instructions - 1))  # which overlaps the instructions that are already under way


def _expected(p: TransposeParams, dst: pl.Tensor, inputs: pl.Arrays) -> pl.Array:
    stored = inputs["input_x"].reshape(p.b, p.n, -1, pl.ceil_div(p.s, FRACTAL), FRACTAL, FRACTAL)
    return stored.transpose(0, 3, 4, 1, 2, 5).reshape(dst.shape)
