"""The search space of a kernel that is built on `BlockMmad`. docs/search.md describes it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any

import perfmodel.lang as pl
from perfmodel.kernels.tiling import Stages, k_unit, side_unit, step_depth

SIDES = (16, 32, 48, 64, 80, 96, 128, 160, 192, 224, 256, 320, 384, 512)
TILE_SHAPES = 16
DEPTHS = 3
DEEPEST = 2048
OFFSETS = (3, 1, 2, 4, 8)
DOUBLE, TWO_ACCUMULATORS = Stages(), Stages(l0c=2)
DEEPER_L1 = tuple(Stages(l1a=a, l1b=b) for a, b in ((4, 4), (3, 3), (3, 2), (2, 3)))

Changes = dict[str, Any]
Shape = tuple[int, int]


@dataclass(frozen=True)
class CubeSpace:
    """Iterates over values of `l1_tile`, `l0_k`, `stages` and `schedule`."""

    chip: pl.Chip
    sizes: tuple[int, int, int]
    """m, n and k."""
    type: pl.DType
    cores: int
    attempt: Callable[..., pl.Launch | None]
    """Records the kernel with changes. A tile's buffers are the same on a token problem, which is quick."""
    stages: Sequence[Sequence[Stages]]
    """Beside double buffers: the first that fits of each group."""
    splits_tail: bool = False
    """Idle cores share the tiles of a last, partial round."""
    aswt: bool = False
    resets: Mapping[str, Any] = field(default_factory=dict)
    """Parameters whose place a candidate's tile takes."""

    def __iter__(self) -> Iterator[Changes]:
        if not self.chip.cube.rates.get(self.type.name):
            return
        unit = side_unit(self.type, self.chip)
        heights, widths = (sorted({pl.round_up(min(side, size), unit) for side in SIDES}) for size in self.sizes[:2])
        shapes = sorted(product(heights, widths), key=self._promise)
        fitting = (shape for shape in shapes if self._pipeline(shape, k_unit(self.type), k_unit(self.type), DOUBLE))
        for shape in islice(fitting, TILE_SHAPES):
            for pipeline, schedule in product(self._pipelines(shape), self._schedules(shape)):
                yield pipeline | {"schedule": schedule, **self.resets}

    def _promise(self, shape: Shape) -> float:
        """A guide to the order, and no bound: the highest of the rough roofs, and then room under the others."""
        chip, (m, n, k) = self.chip, self.sizes
        down, across = pl.ceil_div(m, shape[0]), pl.ceil_div(n, shape[1])
        rounds, tail = divmod(down * across, self.cores)
        turns: float = rounds
        if tail:
            turns += 1 / (self.cores // tail) if self.splits_tail else 1
        rate, row = chip.cube.rates[self.type.name], self.type.bytes(k)
        assert rate
        roofs = (
            turns * shape[0] * shape[1] * k / rate,
            turns * sum(shape) * row / chip.paths.gm_to_l1.rate,
            (across * m + down * n) * row * chip.clock / chip.l2.bandwidth,
            (m + n) * row * chip.clock / chip.hbm.bandwidth,
        )
        return max(roofs) + sum(roofs) / 8

    def _pipelines(self, shape: Shape) -> Iterator[Changes]:
        unit = k_unit(self.type)
        powers = [2**power for power in range(unit.bit_length() - 1, DEEPEST.bit_length())]
        depths = sorted({min(power, pl.round_up(self.sizes[2], unit)) for power in powers}, reverse=True)
        for depth in islice((depth for depth in depths if self._pipeline(shape, depth, unit, DOUBLE)), DEPTHS):
            deepest = step_depth("l0_k", None, (*shape, depth), self.type, DOUBLE, self.chip)
            l0_k, *shallower = (k for k in depths if k <= deepest)
            for group in self._stages(shape):
                yield from islice(filter(None, (self._pipeline(shape, depth, l0_k, each) for each in group)), 1)
            if shallower:
                yield {"l1_tile": (*shape, depth), "l0_k": shallower[0], "stages": DOUBLE.model_dump()}

    def _stages(self, shape: Shape) -> list[Sequence[Stages]]:
        """A second accumulator comes first if a core has a next tile to start while FixPipe drains the last."""
        tiles = pl.ceil_div(self.sizes[0], shape[0]) * pl.ceil_div(self.sizes[1], shape[1])
        groups = [[DOUBLE], *self.stages]
        return sorted(groups, key=lambda group: TWO_ACCUMULATORS not in group) if tiles > self.cores else groups

    def _pipeline(self, shape: Shape, depth: int, l0_k: int, stages: Stages) -> Changes | None:
        """None if it is illegal."""
        changes = {"l1_tile": (*shape, depth), "l0_k": l0_k, "stages": stages.model_dump()}
        return changes if self.attempt(**changes, **self.resets) else None

    def _schedules(self, shape: Shape) -> list[Changes]:
        """Of the swizzles that only renumber the cores, the first."""
        m, n, _ = self.sizes
        first = int(m < n)  # upstream's advice
        distinct: dict[object, Changes] = {}
        for offset, direction in product(OFFSETS, (first, 1 - first)):
            order = pl.swizzle_order(pl.ceil_div(m, shape[0]), pl.ceil_div(n, shape[1]), offset, direction)
            dealt = frozenset(tuple(order[core :: self.cores]) for core in range(self.cores))
            distinct.setdefault(dealt, {"order": "swizzle", "offset": offset, "direction": direction})
        return [*distinct.values(), {"order": "aswt"}] if self.aswt else [*distinct.values()]


def resets(p: pl.Params, *names: str) -> Changes:
    """The defaults of those that the scenario has set."""
    return {name: type(p).model_fields[name].default for name in names if name in p.model_fields_set}
