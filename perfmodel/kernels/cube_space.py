"""The search space of a kernel that is built on `BlockMmad`. docs/search.md describes it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import dropwhile, islice, product
from typing import Any

import perfmodel.lang as pl
from perfmodel.kernels.cube_work import CubeWork, Shape
from perfmodel.kernels.tiling import DOUBLE, TWO_ACCUMULATORS, Stages, k_unit, step_depth

TILE_SHAPES = 16
DEPTHS = 3
DEEPEST = 2048
OFFSETS = (3, 1, 2, 4, 8)
DEEPER_L1 = tuple(Stages(l1a=a, l1b=b) for a, b in ((4, 4), (3, 3), (3, 2), (2, 3)))

Changes = dict[str, Any]


@dataclass(frozen=True)
class CubeSpace:
    """Iterates over values of `l1_tile`, `l0_k`, `stages` and `schedule`, and of `split_k` where that may help."""

    work: CubeWork
    attempt: Callable[..., pl.Launch | None]
    """Records the kernel with changes. A tile's buffers are the same on a token problem, which is quick."""
    stages: Sequence[Sequence[Stages]]
    """Beside double buffers: the first that fits of each group."""
    aswt: bool = False
    resets: Mapping[str, Any] = field(default_factory=dict)
    """Parameters whose place a candidate's tile takes."""
    separate_tiles: bool = True
    """No tile takes anything over from the one before it, so a swizzle only deals the same work."""

    def __iter__(self) -> Iterator[list[Changes]]:
        work, unit = self.work, k_unit(self.work.type)
        if not work.chip.cube.rates.get(work.type.name):
            return
        ranked = work.ranked(work.shapes())
        fitting = (each for each in ranked if self._fits(each[0], unit, unit, DOUBLE))
        chosen = list(islice(fitting, TILE_SHAPES))
        splits = work.split is None and any(split != 1 for _, split in chosen)
        for shape, split in chosen:
            rest, swizzles = ({"split_k": split} if splits else {}) | dict(self.resets), self._swizzles(shape)
            kindreds = [swizzles] if self.separate_tiles else [[each] for each in swizzles]
            for pipeline, kin in product(self._pipelines(shape), kindreds + [[{"order": "aswt"}]] * self.aswt):
                yield [pipeline | {"schedule": schedule} | rest for schedule in kin]

    def _pipelines(self, shape: Shape) -> Iterator[Changes]:
        unit = k_unit(self.work.type)
        powers = [2**power for power in range(unit.bit_length() - 1, DEEPEST.bit_length())]
        depths = sorted({min(power, pl.round_up(self.work.k, unit)) for power in powers}, reverse=True)
        for depth in islice(dropwhile(lambda depth: not self._fits(shape, depth, unit, DOUBLE), depths), DEPTHS):
            deepest = step_depth("l0_k", None, (*shape, depth), self.work.type, DOUBLE, self.work.chip)
            l0_k, *shallower = (k for k in depths if k <= deepest)
            for group in self._stages(shape):
                fitting = (each for each in group if each is DOUBLE or self._fits(shape, depth, l0_k, each))
                yield from (_pipeline(shape, depth, l0_k, each) for each in islice(fitting, 1))
            if shallower:
                yield _pipeline(shape, depth, shallower[0], DOUBLE)

    def _stages(self, shape: Shape) -> list[Sequence[Stages]]:
        """A second accumulator comes first if a core has a next tile to start while FixPipe drains the last."""
        groups = [[DOUBLE], *self.stages]
        return (
            sorted(groups, key=lambda group: TWO_ACCUMULATORS not in group)
            if self.work.tiles(shape) > self.work.cores
            else groups
        )

    def _fits(self, shape: Shape, depth: int, l0_k: int, stages: Stages) -> bool:
        if 4 * shape[0] * shape[1] * stages.l0c > self.work.chip.memories.l0c:  # which saves asking the allocator
            return False
        return bool(self.attempt(**_pipeline(shape, depth, l0_k, stages), **self.resets))

    def _swizzles(self, shape: Shape) -> list[Changes]:
        """Of those that only renumber the cores, the first."""
        m, n = self.work.m, self.work.n
        first = int(m < n)  # upstream's advice
        distinct: dict[object, Changes] = {}
        for offset, direction in product(OFFSETS, (first, 1 - first)):
            order = pl.swizzle_order(pl.ceil_div(m, shape[0]), pl.ceil_div(n, shape[1]), offset, direction)
            dealt = frozenset(tuple(order[core :: self.work.cores]) for core in range(self.work.cores))
            distinct.setdefault(dealt, {"order": "swizzle", "offset": offset, "direction": direction})
        return [*distinct.values()]


def _pipeline(shape: Shape, depth: int, l0_k: int, stages: Stages) -> Changes:
    return {"l1_tile": (*shape, depth), "l0_k": l0_k, "stages": stages.model_dump()}


def resets(p: pl.Params, *names: str) -> Changes:
    """The defaults of those that the scenario has set."""
    return {name: type(p).model_fields[name].default for name in names if name in p.model_fields_set}
