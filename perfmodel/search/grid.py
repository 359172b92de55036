"""The candidates that `tune` chooses among. docs/search.md describes the grid."""

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import islice, product
from math import prod
from typing import Any, NamedTuple

import perfmodel.lang as pl
from perfmodel.base.errors import InputError
from perfmodel.kernels.tiling import Stages, k_unit, side_unit
from perfmodel.lang.schedule import MAX_TILES
from perfmodel.search.bound import CubeBound, Shapes, recorded_bound
from perfmodel.search.jobs import Job
from perfmodel.search.work import CubeParams, Pipeline, Work

SIDES = (16, 32, 48, 64, 80, 96, 128, 160, 192, 224, 256, 320, 384, 512)
TILE_SHAPES = 16
DEPTHS = 3
DEEPEST = 2048
OFFSETS = (3, 1, 2, 4, 8)
BUFFERS = (2, 1, 3, 4)
WIDTHS = (128, 512, 2048)
FEWEST_ELEMENTS = 32

CUBE_PARAMS = ("l1_tile", "l0_k", "stages", "schedule")
OVERRIDDEN = ("tiling", "l1_kb")  # a candidate's own tile takes their place
VECTOR_PARAMS = ("tile", "buffers")


class Candidate(NamedTuple):
    params: dict[str, Any]
    bound_us: float
    tile: Hashable
    traits: tuple[Hashable, ...]
    """Its other choices, each of which tends to cost or save the same with any tile."""


def tuned_params(kernel: pl.Kernel) -> tuple[str, ...]:
    """Raises InputError for a kernel that has nothing to tune."""
    if issubclass(kernel.params, CubeParams):
        return CUBE_PARAMS
    if set(VECTOR_PARAMS) <= kernel.params.model_fields.keys():
        return VECTOR_PARAMS
    raise InputError(
        f"tune has no grid for {kernel.name}: it takes matmul, svd_quant and kernels with the parameters "
        "`tile` and `buffers`. Use sweep for any other",
        ("kernel",),
    )


def candidates(job: Job) -> list[Candidate]:
    params = job.case().params
    return list(_cube_grid(job, Work(params, job.chip)) if isinstance(params, CubeParams) else _vector_grid(job))


def _cube_grid(job: Job, work: Work) -> Iterator[Candidate]:
    if not all(job.chip.cube.rates.get(each.type.name) for each in work.products):
        return
    bound = CubeBound(job, work)
    fields = type(work.p).model_fields
    overridden = {name: fields[name].default for name in OVERRIDDEN if name in work.p.model_fields_set}
    for tile, pipelines in islice(_tiles(work, bound), TILE_SHAPES):
        schedules = list(_schedules(work, tile))
        for (place, pipeline), (schedule, cores) in product(pipelines, schedules):
            params = {"l1_tile": (*tile, pipeline.depth), "l0_k": pipeline.l0_k, "stages": pipeline.stages.model_dump()}
            params |= {"schedule": schedule, **overridden}
            yield Candidate(params, bound.us(tile, pipeline, cores), tile, (place, tuple(schedule.values())))


def _tiles(work: Work, bound: CubeBound) -> Iterator[tuple[tuple[int, int], list[tuple[Hashable, Pipeline]]]]:
    """The shapes that fit, the most promising first: the lowest roof, and then room under the other roofs."""

    def promise(tile: tuple[int, int]) -> float:
        roofs = list(bound.roofs(tile))
        return max(roofs) + sum(roofs) / 8

    p = work.p
    unit = side_unit(work.products[-1].type, work.chip)
    heights, widths = (sorted({pl.round_up(min(side, size), unit) for side in SIDES}) for size in (p.m, p.n))
    for m, n in sorted(product(heights, widths), key=promise):
        few_enough = pl.ceil_div(p.m, m) * pl.ceil_div(p.n, n) <= MAX_TILES
        if few_enough and (pipelines := list(_pipelines(work, (m, n)))):
            yield (m, n), pipelines


def _pipelines(work: Work, tile: tuple[int, int]) -> Iterator[tuple[Hashable, Pipeline]]:
    """Each with its place in the grid, which means the same for every tile."""
    unit, double = k_unit(work.products[-1].type), Stages()
    powers = [2**power for power in range(unit.bit_length() - 1, DEEPEST.bit_length())]
    depths = sorted({min(power, pl.round_up(work.p.k, unit)) for power in powers}, reverse=True)
    fitting = (depth for depth in depths if work.fits(tile, Pipeline(depth, unit, double)))
    for number, depth in enumerate(islice(fitting, DEPTHS)):
        l0_k = next(k for k in depths if k <= depth and work.fits(tile, Pipeline(depth, k, double)))
        deeper = [Stages(l1a=a, l1b=b) for a, b in ((4, 4), (3, 3), (3, 2), (2, 3))]
        options = (
            [Pipeline(depth, l0_k, double)],
            [Pipeline(depth, l0_k, stages) for stages in deeper],
            [Pipeline(depth, l0_k, Stages(l0c=2))],
            [Pipeline(depth, k, double) for k in depths if k < l0_k],
        )
        for kind, choices in enumerate(options):
            if pipeline := next((each for each in choices if work.builds(each.stages) and work.fits(tile, each)), None):
                yield (number, kind), pipeline


def _schedules(work: Work, tile: tuple[int, int]) -> Iterator[tuple[dict[str, Any], Counter[Shapes]]]:
    """Of those that only renumber the cores, the first."""
    first = int(work.p.m < work.p.n)  # upstream's advice
    swizzles = [{"order": "swizzle", "offset": o, "direction": d} for o in OFFSETS for d in (first, 1 - first)]
    # Example 61 has no ASWT, and for plain types only a kernel that stores through UB has.
    schedules: list[dict[str, Any]] = [*swizzles, *[{"order": "aswt"}] * work.p.dtype.mx]
    seen = set()
    for schedule in schedules:
        dealt = [own for own in work.deal(tile, pl.Schedule.model_validate(schedule)) if own]
        places = frozenset(tuple((r.start, len(r), c.start, len(c)) for r, c in own) for own in dealt)
        if places not in seen:
            seen.add(places)
            yield schedule, Counter(tuple(place[1::2] for place in own) for own in places)


def _vector_grid(job: Job) -> Iterator[Candidate]:
    """Recording says what is legal. Sizes go down from what UB could hold, until the tiles are many and small."""
    most = 2 * job.chip.memories.ub
    sizes = sorted((factor << power for factor in (2, 3) for power in range(most.bit_length())), reverse=True)
    least, elements, matrix, seen = FEWEST_ELEMENTS, 0, False, set()
    for size in sizes:
        if not least <= size <= most:
            continue
        shaped = [(size // width, width) for width in WIDTHS if matrix and size >= 2 * width]
        for tile, buffers in product((size, *shaped), BUFFERS):
            try:
                launch = job.changed({"tile": tile, "buffers": buffers}).case().record()
            except InputError:
                continue
            assert launch.program
            resolved = launch.resolved.get("tile", tile)
            if not elements:
                elements = max(prod(tensor.shape) for tensor in launch.tensors.values())
                matrix = isinstance(resolved, tuple)
                least = max(least, min(size // 16, elements // (8 * job.chip.vector_cores)))
                most = max(least, 3 * elements // 2)
            if size <= most and (resolved, buffers) not in seen:
                seen.add((resolved, buffers))
                bound = recorded_bound(launch.program, job.chip)
                yield Candidate({"tile": resolved, "buffers": buffers}, bound, resolved, (buffers,))
