"""What a cube kernel must do whatever its tiling: the facts that the grid and the bound are made from."""

from dataclasses import dataclass
from typing import NamedTuple

import perfmodel.lang as pl
from perfmodel.kernels.matmul.params import MatmulParams
from perfmodel.kernels.svd_quant.params import SvdQuantParams
from perfmodel.kernels.tiling import FRACTAL, Stages, k_unit

CubeParams = MatmulParams | SvdQuantParams


class Pipeline(NamedTuple):
    """How an output tile walks through k."""

    depth: int
    l0_k: int
    stages: Stages


class Product(NamedTuple):
    """One of the products that add up in an output tile."""

    type: pl.DType
    k: int

    def data_bytes(self, depth: int | None = None) -> float:
        """Of one row of A or one column of B."""
        return min(self.k, depth or self.k) * self.type.bits / 8

    @property
    def scale_bytes(self) -> float:
        return self.k / pl.mx.GROUP * self.type.mx

    def cube_cycles(self, chip: pl.Chip, rows: int, columns: int, depth: int | None = None) -> float:
        padded_k = pl.round_up(min(self.k, depth or self.k), k_unit(self.type))
        rate = chip.cube.rates.get(self.type.name)
        assert rate
        return pl.round_up(rows, FRACTAL) * pl.round_up(columns, FRACTAL) * padded_k / rate


@dataclass(frozen=True)
class Work:
    p: CubeParams
    chip: pl.Chip

    @property
    def products(self) -> list[Product]:
        """The last is the one that is tuned."""
        if isinstance(self.p, SvdQuantParams):
            return [Product(self.p.dtype, self.p.rank), Product(pl.mxfp4, self.p.k)]
        return [Product(self.p.dtype, self.p.k)]

    @property
    def out_bytes(self) -> int:
        """Of one element."""
        p = self.p
        if isinstance(p, SvdQuantParams) or p.out_dtype:
            return (getattr(p, "out_dtype", None) or p.dtype).bits // 8
        return 4 if p.dtype.is_integer else 2 if p.dtype.mx else p.dtype.bits // 8

    def unit_flag(self, stages: Stages) -> bool:
        p = self.p
        barred = isinstance(p, MatmulParams) and p.dtype.is_integer and p.loop == "pingpong"
        return stages.l0c == 1 and not barred if p.unit_flag is None else p.unit_flag

    def blocks(self, tile: tuple[int, int]) -> int:
        """How many the kernel launches, at most."""
        p, chip = self.p, self.chip
        if p.cores or isinstance(p, MatmulParams):
            return min(p.cores or chip.cube_cores, pl.MAX_BLOCKS)
        rows = (p.mmad1_tile or (64 * min(2, chip.vector_cores_per_cube),))[0]
        return min(chip.cube_cores, max(pl.ceil_div(p.m, rows), pl.ceil_div(p.m, tile[0]) * pl.ceil_div(p.n, tile[1])))

    def deal(self, tile: tuple[int, int], schedule: pl.Schedule) -> list[list[pl.Block]]:
        p = self.p
        if isinstance(p, SvdQuantParams):
            return schedule.with_tail("even").deal(p.m, p.n, *tile, self.blocks(tile))
        blocks = p.model_copy(update={"schedule": schedule}).blocks(tile, self.chip)
        return schedule.with_tail(p.tail if schedule.order == "aswt" else "none").deal(p.m, p.n, *tile, blocks)

    def builds(self, stages: Stages) -> bool:
        """Whether CATLASS builds the kernel with these stages, and they are safe."""
        p = self.p
        if isinstance(p, SvdQuantParams):
            return max(stages.l1a, stages.l1b) <= 2
        fixed = p.preload_next_tile and self.chip.architecture == 2201
        return (stages == Stages() or not fixed) and (stages.l1a == 2 or not p.a_resident)

    def stays(self, depth: int) -> tuple[bool, bool]:
        """Whether A and B may stay in L1 from one tile to the next."""
        if isinstance(self.p, SvdQuantParams):
            return False, False
        whole = self.p.keep_whole_strips and depth >= self.p.k
        return whole or self.p.a_resident, whole

    def fits(self, tile: tuple[int, int], pipeline: Pipeline) -> bool:
        """Whether the buffers fit. It saves recording; the allocator still has the last word."""
        (m, n), (depth, l0_k, stages), p, room = tile, pipeline, self.p, self.chip.memories
        type_ = self.products[-1].type
        scales = depth // pl.mx.GROUP * (p.scale_factor_k or 1) * type_.mx
        strip, step = type_.bytes(depth), type_.bytes(l0_k)
        if isinstance(p, SvdQuantParams):
            strip = max(strip, p.dtype.bytes(p.mmad2_k))
            step = max(step, p.dtype.bytes(p.mmad2_l0_k or FRACTAL))
        l1_a = stages.l1a * m * (strip + scales)
        if isinstance(p, MatmulParams) and p.a_resident:
            panel = pl.round_up(p.k, k_unit(type_))
            l1_a = m * (type_.bytes(panel) + panel // pl.mx.GROUP * type_.mx)
        return (
            l1_a + stages.l1b * n * (strip + scales) + 4 * n * p.bias <= room.l1
            and stages.l0a * m * step <= room.l0a
            and stages.l0b * n * step <= room.l0b
            and stages.l0c * 4 * m * n <= room.l0c
            and 4 * n * p.bias <= room.bias_table
            and stages.l1a + stages.l1b <= self.chip.sync.event_ids - p.bias
            and (stages.l0c == 1 or not p.unit_flag)
        )
