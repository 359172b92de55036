"""Lower bounds on a task's time. They count only rates and fixed costs, to which waiting can only add."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

import perfmodel.lang as pl
from perfmodel.kernels.svd_quant.params import SvdQuantParams
from perfmodel.program.program import Program
from perfmodel.program.work import Copy
from perfmodel.program.work import Work as Instruction
from perfmodel.search.jobs import Job, simulate
from perfmodel.search.work import Pipeline, Work
from perfmodel.sim.costs import TICKS_PER_CYCLE, Costs

Shapes = tuple[tuple[int, int], ...]
"""The rows and columns of one core's blocks, in order."""


def recorded_bound(program: Program, chip: pl.Chip) -> float:
    """In us, for any kernel: its busiest pipe, or L2."""
    costs = Costs(chip)
    holds = {template: Counter[pl.Pipe]() for template in program.uses}
    moved = 0
    for template, uses in program.uses.items():
        for work in template.instructions:
            if isinstance(work, Instruction):
                holds[template][work.pipe] += costs.of(work).hold
                moved += uses * work.nbytes if isinstance(work, Copy) and work.region else 0
    busiest = max(
        sum(uses * holds[template][pipe] for template, uses in stream.uses.items())
        for stream in program.streams
        for pipe in pl.Pipe
    )
    return _launch_us(chip) + 1e6 * max(busiest / TICKS_PER_CYCLE / chip.clock, moved / chip.l2.bandwidth)


def _launch_us(chip: pl.Chip) -> float:
    return (chip.launch.dispatch + chip.launch.init + chip.launch.completion) / 1e3


class CubeBound:
    """For `matmul` and `svd_quant`, from the blocks that each core is dealt. It records no candidate."""

    def __init__(self, job: Job, work: Work) -> None:
        self.job, self.work, self.chip, self.products = job, work, work.chip, work.products
        self.row_bytes = sum(product.data_bytes() + product.scale_bytes for product in self.products)
        self._before = cache(self._before)  # type: ignore[method-assign]
        self._block = cache(self._block)  # type: ignore[method-assign]
        self._core = cache(self._core)  # type: ignore[method-assign]
        self._moved = cache(self._moved)  # type: ignore[method-assign]

    def us(self, tile: tuple[int, int], pipeline: Pipeline, cores: Counter[Shapes]) -> float:
        """`cores` counts the blocks of the launch that are dealt each list of shapes."""
        unit_flag, stays = self.work.unit_flag(pipeline.stages), self.work.stays(pipeline.depth)
        cycles = max(self._core(shapes, pipeline, unit_flag) for shapes in cores)
        moved = sum(count * self._moved(shapes, stays) for shapes, count in cores.items())
        seconds = max(cycles / self.chip.clock, moved / self.chip.l2.bandwidth, self._hbm_seconds())
        return self._before(self.work.blocks(tile), unit_flag) + 1e6 * seconds

    def roofs(self, tile: tuple[int, int]) -> Iterable[float]:
        """Seconds for the cube, a port, L2 and HBM, in closed form. It is a guide to tile shapes, and no bound."""
        p, chip, cores = self.work.p, self.chip, self.work.blocks(tile)
        down, across = pl.ceil_div(p.m, tile[0]), pl.ceil_div(p.n, tile[1])
        rounds, tail = divmod(down * across, cores)
        turns = rounds + (1 / (cores // tail) if tail and isinstance(p, SvdQuantParams) else bool(tail))
        cube = sum(product.cube_cycles(chip, *tile) for product in self.products)
        yield turns * cube / chip.clock
        yield turns * sum(tile) * self.row_bytes / chip.paths.gm_to_l1.rate / chip.clock
        yield ((across * p.m + down * p.n) * self.row_bytes + p.m * p.n * self.work.out_bytes) / chip.l2.bandwidth
        yield self._hbm_seconds()

    def _core(self, shapes: Shapes, pipeline: Pipeline, unit_flag: bool) -> float:
        """Cycles. Before the first Mmad comes a strip's load, and after the last comes a store."""
        paths, first = self.chip.paths, self.products[0]
        totals = [0.0] * 4
        for shape, count in Counter(shapes).items():
            for place, cycles in enumerate(self._block(shape, pipeline.depth, pipeline.l0_k, unit_flag)[:4]):
                totals[place] += count * cycles
        mte2, mte1, cube, l0c = totals
        store, last_step = self._block(shapes[-1], pipeline.depth, pipeline.l0_k, unit_flag)[4:]

        p = self.work.p
        depth = p.mmad2_k if isinstance(p, SvdQuantParams) else pipeline.depth
        if getattr(p, "shuffle_k", False):  # a core may start at the last strip, which is the shortest
            depth = (p.k - 1) % depth + 1
        load = sum(shapes[0]) * first.data_bytes(depth) / paths.gm_to_l1.rate + paths.gm_to_l1.latency
        busiest = max(
            mte2 + paths.gm_to_l1.latency + store,
            load + mte1 + store,
            load + cube + max(0, store - last_step),
            load + l0c * (pipeline.stages.l0c == 1),
        )
        return busiest + paths.l0c_to_gm.latency

    def _block(self, shape: tuple[int, int], depth: int, l0_k: int, unit_flag: bool) -> tuple[float, ...]:
        """Cycles: of MTE2, MTE1, the cube and a lone L0C; then of its store, and the Mmad that this may trail."""
        (rows, columns), chip, paths = shape, self.chip, self.chip.paths
        mte2 = self._loaded(rows, columns, self.work.stays(depth)) / paths.gm_to_l1.rate
        mte1 = sum(
            product.data_bytes() * (rows / paths.l1_to_l0a.rate + columns / paths.l1_to_l0b.rate)
            + (product.scale_bytes * (rows + columns) / paths.l1_to_mx.rate if paths.l1_to_mx else 0)
            for product in self.products
        )
        cube = sum(product.cube_cycles(chip, rows, columns) for product in self.products)
        store = rows * columns * self.work.out_bytes / paths.l0c_to_gm.rate
        # Under the unit flag a store overlaps its tile's last Mmad and the next tile's first, and no others.
        last = self.products[-1].cube_cycles(chip, rows, columns, l0_k) * unit_flag
        first = self.products[0].cube_cycles(chip, rows, columns) * unit_flag if len(self.products) > 1 else last
        return mte2, mte1, cube, store + max(0, cube - first - last), store, last

    def _moved(self, shapes: Shapes, stays: tuple[bool, bool]) -> float:
        out_bytes = self.work.out_bytes
        return sum(self._loaded(rows, columns, stays) + out_bytes * rows * columns for rows, columns in shapes)

    def _loaded(self, rows: int, columns: int, stays: tuple[bool, bool]) -> float:
        return (rows * (not stays[0]) + columns * (not stays[1])) * self.row_bytes

    def _hbm_seconds(self) -> float:
        """What L2 cannot hold at the start must be read, and what it cannot hold at the end must be written."""
        p, chip = self.work.p, self.chip
        inputs = (p.n if isinstance(p, SvdQuantParams) else p.m + p.n) * self.row_bytes
        read = max(0, inputs - chip.l2.capacity * (self.job.l2_start == "warm"))
        written = max(0, p.m * p.n * self.work.out_bytes - chip.l2.capacity)
        return (read + written) / (chip.hbm.bandwidth * chip.hbm.efficiency)

    def _before(self, cores: int, unit_flag: bool) -> float:
        """The us that no tiling changes: the launch, and SVDQuant's phase 1."""
        p, chip = self.work.p, self.chip
        if not isinstance(p, SvdQuantParams):
            return _launch_us(chip)
        if self.job.l2_start == "cold":
            # From an empty L2, phase 1 does not depend on phase 2. It is simulated once, with a token phase 2.
            token = {"n": 16, "l1_tile": (128, 16, 512), "l0_k": None, "stages": 2, "schedule": {}}
            if run := simulate(self.job.changed(token | {"cores": cores, "unit_flag": unit_flag})).run:
                end = max(phase.end_us for phase in run.phases if phase.name != "main")
                return end + 1e6 * chip.sync.all_cores_latency / chip.clock + chip.launch.completion / 1e3
        return _launch_us(chip) + 1e6 * p.dtype.bytes(p.m * p.k) / chip.l2.bandwidth
