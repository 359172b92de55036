"""Weight-only quantisation: the AIVs pass each strip of B through AntiQuant, on its way to the AIC's L1."""

from typing import NamedTuple

import perfmodel.lang as pl
from perfmodel.kernels.antiquant.call import antiquantise, block_of
from perfmodel.kernels.antiquant.params import AntiquantParams
from perfmodel.kernels.antiquant.paths import Path
from perfmodel.kernels.float32 import settle
from perfmodel.kernels.links import Link, ToCube, chunk_rows, loaded, rows_an_aiv, stored
from perfmodel.kernels.matmul.params import ProductParams
from perfmodel.kernels.matmul.pieces import Piece
from perfmodel.kernels.matmul.stack import Place, Stack
from perfmodel.kernels.matmul.tensors import Tensors
from perfmodel.kernels.scaled import Step, has_registers
from perfmodel.kernels.tiling import FRACTAL

CHUNK = 16384  # the elements of one call, where no epilogue needs room too


class _Path(Path):
    @property
    def in_passes(self) -> bool:
        """A matmul for the 950 would not take the overload without offsets, which still works in passes."""
        return not has_registers(self.chip)


def path_of(p: ProductParams, chip: pl.Chip) -> Path:
    assert p.b_dtype
    sizes = {"k": p.k, "n": p.n, "group_size": p.group_size, "transposed": p.b_layout == "column"}
    return _Path(AntiquantParams(src=p.b_dtype, dst=p.dtype, scale_dtype=p.dtype, offset=p.offset, **sizes), chip)


class Weights(NamedTuple):
    """A piece's panel of B, and of its scales, as they are stored."""

    codes: Place
    factors: Place
    skip: int
    """How far into its first group it starts."""

    @classmethod
    def of(cls, p: ProductParams, t: Tensors, piece: Piece) -> "Weights":
        assert t.b_scale
        (matrix, (_, columns)), k, group = piece.spot, piece.k, p.group_size or p.k
        groups = pl.Span(k.start // group, pl.ceil_div(k.stop, group) - k.start // group)
        codes, factors = t.b.place(matrix, k, columns), t.b_scale.place(matrix, groups, columns)
        if p.b_layout == "column":
            codes, factors = codes[::-1], factors[::-1]
        return cls(codes, factors, k.start % group if p.group_size else 0)


class Converter:
    """It works on B as it is stored, and takes its share of each strip's rows."""

    def __init__(self, core: pl.Core, which: int, p: ProductParams, t: Tensors, link: Link) -> None:
        self.core, self.which, self.link, self.path = core, which, link, path_of(p, core.chip)
        self.k_axis, self.block, self.overheads = int(p.b_layout == "column"), block_of(self.path.p), p.given_overheads
        self.codes, *self.factors = (_as_stored(each) for each in (t.b, t.b_scale, t.b_offset) if each)
        rows, columns = link.shape
        tallest = min(chunk_rows(CHUNK // (2 if p.has_epilogue else 1), columns), rows_an_aiv(core.chip, rows))
        self.height = pl.round_up(tallest, FRACTAL)
        shape, sides = (self.height, columns), [self.height, columns]
        sides[self.k_axis] = pl.ceil_div(sides[self.k_axis], p.group_size) + 1 if p.group_size else 1
        down, across = sides
        ahead = 4 if has_registers(core.chip) and not p.has_epilogue else 2  # two do not cover a busy HBM's latency
        self.inbox = core.queue(pl.VECIN, shape, self.codes.dtype, ahead, name="codes")
        self.factor_queue = core.queue(pl.VECIN, (len(self.factors) * down, across), p.dtype, ahead, name="scales")
        self.outbox = core.queue(pl.VECOUT, shape, p.dtype, 2, name="weights")
        wide = self.path.in_passes and self.path.arithmetic is pl.float32
        self.scratch = (
            [core.buffer(pl.VECCALC, (pl.ceil_div(self.height, 2), columns), pl.float32, name="scratch")]
            if wide
            else []
        )

    def open(self, slots: list[pl.Tile]) -> None:
        self.end = ToCube(self.link, self.core, slots)

    def __call__(self, panel: Weights, place: pl.Span) -> None:
        whole = [pl.Span(0, span.size) for span in panel.codes]
        for k in whole[self.k_axis].tiles(self.link.shape[self.k_axis]):
            rows, columns = (whole[0], k) if self.k_axis else (k, whole[1])
            with self.end.matrix(place) as strip:
                share = pl.Span(0, rows.size).split(self.core.chip.vector_cores_per_cube, self.which, FRACTAL)
                for own in share.tiles(self.height):
                    self._convert(panel, (rows.part(own.start, own.size), columns), strip[own, : columns.size])

    def _convert(self, panel: Weights, chunk: Place, target: pl.Region | pl.Tile) -> None:
        core, skips, blocks = self.core, [], []
        for axis, (span, block, factors) in enumerate(zip(chunk, self.block, panel.factors, strict=True)):
            first, skip = divmod(span.start + (panel.skip if axis == self.k_axis else 0), block)
            blocks.append(factors.part(first, pl.ceil_div(skip + span.size, block)))
            skips.append(skip)
        rows, columns = (span.part(part.start, part.size) for span, part in zip(panel.codes, chunk, strict=True))
        slot = self.factor_queue.alloc()
        tiles = [
            slot[pl.Span(at * blocks[0].size, blocks[0].size), : blocks[1].size] for at in range(len(self.factors))
        ]
        for tile, tensor in zip(tiles, self.factors, strict=True):
            core.copy(tile, tensor[blocks[0], blocks[1]])
        self.factor_queue.enque(slot)
        with loaded(core, self.inbox, self.codes[rows, columns]) as codes:
            self.factor_queue.deque()
            with stored(core, self.outbox, target) as weights:
                step = Step(core, weights, codes, tiles, self.scratch, self.block, tuple(skips), codes.columns)
                antiquantise(self.path, step)
                settle(core)
                self.overheads.on_vectors(core, weights, weights.size)
        self.factor_queue.free(slot)


def _as_stored(stack: Stack) -> pl.Tensor:
    matrix = stack.matrix
    return matrix.view(matrix.shape[::-1]) if matrix.layout.transposed else matrix
