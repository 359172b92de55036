"""Sort and TopK. Both are stable, and are timed as a merge sort whichever algorithm the program names."""

from typing import Any

import numpy as np

from perfmodel.ascendc.calls.library.estimate import (
    FLOATS,
    NUMBERS,
    ONLY_950,
    Need,
    as_bits,
    estimate,
    for_elements,
    library,
    matrix,
    require,
    require_type,
    sweep,
    warn_of_overlap,
)
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Local, NotModelled, Struct
from perfmodel.base.arith import ceil_div, round_up
from perfmodel.kernels.scaled import has_registers
from perfmodel.numerics.dtypes import Array, uint32
from perfmodel.numerics.layouts import c0
from perfmodel.program.tiles import Tile
from perfmodel.program.work import Loop

_RUN, _WAYS = 32, 4  # the elements that one instruction sorts, and the runs that one merges
_MOST_REPEATS = 255


def for_sorting(count: int) -> Need:
    """A score and an index for each element."""
    return Need(size := for_elements(count, 2).most, size)


def _order(values: Array, descending: bool) -> Array:
    """Of each row. NaN comes first either way."""
    keys = values if not descending else ~values if values.dtype.kind in "iu" else -values
    return np.lexsort((keys, values == values))


def _merging(rows: int, width: int) -> list[Loop]:
    """Sort32 and then each level of MrgSort, at the rate that those calls are taken to have: two records a step."""
    runs = ceil_div(width, _RUN)
    levels = next(level for level in range(runs) if _WAYS**level >= runs)
    return [Loop(rows * ceil_div(width, 2), 0, 0, ("transpose",))] * (1 + levels)


def _records(core: SourceCore, tensor: Local, repeats: int) -> Tile:
    """Sorted data: a word for each score, and one for its index."""
    require_type(core, tensor.dtype, FLOATS)
    require(core, 0 < repeats <= _MOST_REPEATS, f"a repeatTime from 1 to {_MOST_REPEATS}, not {repeats}")
    return matrix(core, tensor._replace(dtype=uint32), repeats * _RUN, 2)


@library("Concat", estimated=False)
def concat(core: SourceCore, src: Local) -> None:
    """These chips sort scores where they lie, so the header has only pointed the result at them."""
    require_type(core, src.dtype, FLOATS)


@library("Sort")
def sort(core: SourceCore, tmp: Local, whole: bool, dst: Local, scores: Local, indices: Local, repeats: int) -> None:
    """Descending: all of it, or each run of 32."""
    shape, type_ = (1, repeats * _RUN) if whole else (repeats, _RUN), scores.dtype

    def effect(bits: Array, places: Array) -> Array:
        order = _order(type_.decode(bits.view(type_.numpy)), descending=True)
        return np.stack([np.take_along_axis(each, order, 1) for each in (bits, places)], axis=-1)

    dsts, srcs = [_records(core, dst, repeats)], [matrix(core, as_bits(each), *shape) for each in (scores, indices)]
    estimate(core, effect, dsts, srcs, _merging(*shape), tmp, for_sorting(shape[1] if shape[1] > _RUN else 0))


@library("Extract")
def extract(core: SourceCore, values: Local, indices: Local, records: Local, repeats: int) -> None:
    source = _records(core, records, repeats)
    dsts = [core.run(as_bits(each), source.rows) for each in (values, indices)]
    loop = sweep(core, core.run(as_bits(indices), source.size), "interleave interleave")
    estimate(core, lambda pairs: pairs.T, dsts, [source], [loop])


@library("Sort", overload="config", architectures=ONLY_950)
def sort_values(
    core: SourceCore,
    tmp: Local | None,
    config: Struct,
    spoils: bool,
    count: int,
    dst: Local,
    src: Local,
    *indices: Local,
) -> None:
    """`indices` are none, the result's, or the result's and the source's."""
    require_type(core, src.dtype, FLOATS if config.type == "MERGE_SORT" else NUMBERS)
    require(core, config.type != "MERGE_SORT" or count % _RUN == 0, f"a multiple of 32 elements to merge, not {count}")
    descending = config.isDescend

    def effect(values: Array, *places: Array) -> Any:
        order = _order(values, descending)
        return (values[order], places[0][order] if places else order) if indices else values[order]

    dsts, srcs = ([core.run(each, count) for each in own] for own in ((dst, *indices[:1]), (src, *indices[1:])))
    if count:
        warn_of_overlap(core, dsts[0], *srcs)
        estimate(core, effect, dsts, srcs, _merging(1, count), tmp, for_sorting(count), srcs[:1] if spoils else [])


@library("TopK")
def top_k(
    core: SourceCore,
    tmp: Local | None,
    config: Struct,
    mode: str,
    flags: tuple[bool, bool, bool, bool],
    k: int,
    info: Struct,
    *tensors: Local,
) -> None:
    """The normal mode pads each row of results to whole blocks, and has one row of indices for all."""
    (values, places, src, indices, finished), (indexed, finishes, spoils, largest) = tensors, flags
    small, rows, width, n = mode == "TOPK_NSMALL", info.outter, info.inner, info.n
    require_type(core, src.dtype, FLOATS, NUMBERS if config.algo == "RADIX_SELECT" else FLOATS)
    require(core, 1 <= k <= n <= width, f"1 <= k <= n <= inner, not {k}, {n} and {width}")
    require(core, width == _RUN if small else width % _RUN == 0, f"rows {'of' if small else 'in'} 32, not {width}")
    if finishes and (small or config.algo == "RADIX_SELECT"):
        raise NotModelled(f"TopK with isHasfinish in {mode} with {config.algo}")
    config.ignore("sorted")  # sorted is one of the orders that it may give
    descending = {"UNSET": largest, "LARGEST": True, "SMALLEST": False}[config.order]

    def effect(x: Array, given: Any, done: Any) -> Any:
        order = _order(x, descending)[:, :k]
        chosen = np.take_along_axis(np.broadcast_to(given, x.shape), order, 1) if indexed else order
        return np.take_along_axis(x, order, 1), np.where(done, n, chosen)

    dsts = [matrix(core, each, rows, k, k if small else round_up(k, c0(each.dtype))) for each in (values, places)]
    source = matrix(core, src, rows, width)
    srcs: list[Tile | float] = [
        source,
        matrix(core, indices, rows if small else 1, width) if indexed else 0,
        matrix(core, finished, rows, 1) if finishes else 0,
    ]
    spoiled = [source] if spoils and has_registers(core.chip) and src.dtype.bits == 32 else []
    estimate(core, effect, dsts, srcs, _merging(rows, width), tmp, for_sorting(width), spoiled)
