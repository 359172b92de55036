"""Sort32 and MrgSort. They make records of 8 B, a score and then an index, with the highest score first."""

from dataclasses import dataclass

import numpy as np

from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.vector.functions import Function, issue, wait_for_vector_pipe
from perfmodel.ascendc.calls.vector.sweeps import Run, checked_count, in_ub, nothing
from perfmodel.ascendc.core import Registers, SourceCore
from perfmodel.ascendc.wire import Local, NotModelled, Struct
from perfmodel.base.arith import ceil_div
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array, DType, float16, float32, uint32, uint64
from perfmodel.program.formulas import Permutation
from perfmodel.program.units import CoreKind
from perfmodel.program.work import Loop

_GROUP, _RECORD_BYTES, _MOST_RECORDS = 32, 8, 4095
_LISTS = {0b11: 2, 0b111: 3, 0b1111: 4}


@dataclass
class Merged(Registers):
    taken: tuple[int, ...] | None = None
    """From each list, by the last MrgSort if it stopped at the end of one."""


@call("Sort32", on=CoreKind.AIV, estimated=True)
def sort_groups(core: SourceCore, dst: Local, scores: Local, indices: Local, times: int) -> None:
    _require_floats(core, scores.dtype)
    if not (size := _GROUP * checked_count(core, times)):
        nothing(core)
        return
    written = Run(2 * size).tile(core, dst._replace(dtype=uint32))
    srcs = Run(size).tile(core, scores), Run(size).tile(core, indices)
    issue(core, [Function((written,), srcs, _sorted, _loops(size))])


@call("MrgSort", on=CoreKind.AIV, estimated=True)
def merge(core: SourceCore, dst: Local, lists: tuple[Local, ...], params: Struct) -> None:
    _require_floats(core, dst.dtype)
    times, stops = params.repeatTimes, params.ifExhaustedSuspension
    lengths = params.elementLengths[: _LISTS.get(params.validBit, 0)]
    if not lengths or max(lengths) > _MOST_RECORDS:
        raise KernelFault(f"out of range: MrgSort takes a validBit of 3, 7 or 15, and lengths up to {_MOST_RECORDS:,}")
    adjacent = [(lists[0].address + place * lengths[0] * _RECORD_BYTES, lengths[0]) for place in range(len(lists))]
    if times > 1 and (stops or adjacent != [(each.address, n) for each, n in zip(lists, lengths, strict=False)]):
        raise NotModelled("a MrgSort that repeats, unless it merges to their end four adjacent lists of one length,")
    merged = core.state(Merged)
    merged.taken = (0,) * len(lists) if stops else None
    if not times or not (min if stops else max)(lengths):
        return
    sizes = [times * sum(lengths)] if times > 1 else lengths
    srcs = tuple(
        core.run(in_ub(core, each._replace(dtype=uint64), _RECORD_BYTES), size)
        for each, size in zip(lists, sizes, strict=False)
        if size
    )
    records = np.concatenate([core.contents(src) for src in srcs], axis=None)
    scores = records.view(dst.dtype.numpy).reshape(times, sum(lengths), -1)[..., 0]
    # A merge sees only the head of each list, so a score that is out of order waits for the lower one before it.
    ends = np.cumsum(lengths)
    keys = np.hstack([np.fmin.accumulate(own, axis=1) for own in np.split(scores, ends[:-1], axis=1)])
    order = (_descending(keys) + sum(lengths) * np.arange(times)[:, None]).ravel()
    if stops:
        order = order[: np.isin(order, ends - 1).argmax() + 1]
        merged.taken = tuple(np.bincount(ends.searchsorted(order, "right"), minlength=len(lists)).tolist())
    written = Run(order.size).tile(core, dst._replace(dtype=uint64))
    issue(core, [Function((written,), srcs, Permutation((order,), len(srcs)), _loops(order.size))])


@call("GetMrgSortResult", on=CoreKind.AIV)
def get_taken(core: SourceCore) -> tuple[int, ...]:
    if (taken := core.state(Merged).taken) is None:
        raise KernelFault("GetMrgSortResult needs a MrgSort with ifExhaustedSuspension before it")
    wait_for_vector_pipe(core)
    return taken


def _require_floats(core: SourceCore, type_: DType) -> None:
    if type_ not in (float16, float32):
        raise KernelFault(f"{core.call} takes scores in float16 or float32, not {type_}")


def _loops(records: int) -> tuple[Loop]:
    """Each step places two records. Chip files have no operation for it, so it takes that of another shuffle."""
    return (Loop(ceil_div(records, 2), 0, 0, ("transpose",)),)


def _descending(scores: Array) -> Array:
    """The order of each row. Equal scores keep theirs."""
    return np.argsort(-scores, axis=1, kind="stable")


def _sorted(scores: Array, indices: Array) -> Array:
    groups = scores.reshape(-1, _GROUP)
    records = np.stack((groups.view(f"u{scores.itemsize}"), indices.reshape(groups.shape)), axis=-1)
    return np.take_along_axis(records, _descending(groups)[..., None], axis=1)
