"""Operations that work across the lanes of a register."""

import numpy as np

from perfmodel.ascendc.calls.reg import demand
from perfmodel.ascendc.calls.reg.arithmetic import FLOATS, SIGNED, WORDS, bits_of, emulated, limited, zeroed
from perfmodel.ascendc.calls.reg.demand import WIDTH
from perfmodel.ascendc.calls.reg.operations import Arithmetic, Form, Slot, operation
from perfmodel.ascendc.calls.vector.control import Control
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array, int16, int32, uint8, uint16, uint32
from perfmodel.numerics.layouts import BLOCK_BYTES
from perfmodel.program.formulas import OPERATIONS

_WIDER_SUMS = {int16: int32, uint16: uint32}


@operation("Duplicate")
def duplicate(form: Form) -> Arithmetic:
    (dst,) = form.results

    def compute(_: Control, value: Array, mask: Array | None = None) -> Array:
        lanes = value.repeat(dst.lanes, axis=1)
        return lanes if mask is None else zeroed(lanes, mask)

    return Arithmetic(form, emulated(form, dst, "broadcast"), demand.whole, compute)


@operation("Duplicate/lane")
def duplicate_lane(form: Form, position: str) -> Arithmetic:
    (dst,) = form.results
    if position != "LOWEST":
        raise KernelFault(f"{form.name} takes only HighLowPart::LOWEST")
    needs = demand.only(*[(1 << dst.grain) - 1] * dst.parts, demand.EVERY)
    ops = emulated(form, dst, "broadcast")
    return Arithmetic(form, ops, needs, lambda _, src, mask: zeroed(src[:, :1].repeat(dst.lanes, axis=1), mask))


@operation("Arange")
def arange(form: Form, order: str) -> Arithmetic:
    (dst,) = form.results
    form.expect(dst, (*SIGNED, *FLOATS))
    steps = np.arange(dst.lanes)[:: 1 if order == "INCREASE_ORDER" else -1].astype(dst.dtype.numpy)
    ops = emulated(form, dst, "integer" if dst.dtype.is_integer else "adds")
    return Arithmetic(form, ops, demand.whole, lambda control, first: limited(first + steps, control))


@operation("Reduce", "ReduceDataBlock", "PairReduceElem")
def reduce(form: Form, kind: str, merge: str) -> Arithmetic:
    """The results lie in the lowest lanes, and zero in the rest. Reduce gives an extreme's index after it."""
    src, (dst,) = form.inputs[0], form.results
    form.expect(src, FLOATS if form.verb == "PairReduceElem" else (*WORDS, *FLOATS))
    widens = kind == "SUM" and form.verb == "Reduce"
    form.require(dst, [_WIDER_SUMS.get(src.dtype, src.dtype) if widens else src.dtype])
    if merge == "MERGING":
        raise KernelFault(f"{form.name} has no MaskMergeMode::MERGING")
    group = {"Reduce": src.lanes, "ReduceDataBlock": BLOCK_BYTES // src.size, "PairReduceElem": 2}[form.verb]
    left_out = np.array(0 if kind == "SUM" else _limits(src)[kind == "MIN"], src.dtype.numpy)

    def compute(control: Control, lanes: Array, mask: Array) -> Array:
        groups = np.where(mask[:, :: src.grain], lanes, left_out).reshape(-1, group)
        result = np.zeros((len(lanes), dst.lanes), dst.dtype.numpy)
        if kind == "SUM":
            found = OPERATIONS["reduce_sum"](groups.astype(dst.dtype.numpy), group)
        else:
            index = _index_of_extreme(groups, kind == "MAX")
            found = np.take_along_axis(groups, index[:, None], axis=1)
        result[:, : src.lanes // group] = limited(found, control).reshape(len(lanes), -1)
        if kind != "SUM" and form.verb == "Reduce":
            bits_of(result)[:, 1] = index
        return result

    op = "add" if group == 2 else "reduce_sum" if kind == "SUM" else "reduce_max"
    return Arithmetic(form, emulated(form, src, op), demand.by_lane(src.parts, WIDTH, src.grain), compute)


def _limits(slot: Slot) -> tuple[float, float]:
    if not slot.dtype.is_integer:
        return -np.inf, np.inf
    limits = np.iinfo(slot.dtype.numpy)
    return limits.min, limits.max


def _index_of_extreme(groups: Array, greatest: bool) -> Array:
    """Of the first NaN, if there is one. -0 is less than +0."""
    if groups.dtype.kind not in "iu":
        wide = groups.astype(np.float64)
        groups = wide + np.copysign(np.finfo(np.float64).tiny, wide)
    index: Array = groups.argmax(axis=1) if greatest else groups.argmin(axis=1)
    return index


@operation("Interleave", "DeInterleave", "Interleave/mask", "DeInterleave/mask")
def interleave(form: Form, size: int = 0) -> Arithmetic:
    dst = form.results[0]
    grain = size or dst.grain
    # The two words of a pair's elements move alike, each between its own registers.
    lanes = np.arange(2 * dst.parts * WIDTH).reshape(2, dst.parts, -1, grain).transpose(1, 0, 2, 3)
    split = lanes if form.verb == "Interleave" else lanes.reshape(dst.parts, -1, 2, grain)
    sources = split.transpose(0, 2, 1, 3).reshape(dst.parts, 2, WIDTH).transpose(1, 0, 2)
    return _moving(form, sources.ravel(), ("logic",) if dst.is_mask else ("interleave",) * dst.parts)


@operation("Pack", "Pack/mask")
def pack(form: Form, part: str) -> Arithmetic:
    src, (dst,) = form.inputs[0], form.results
    if dst.parts == 2 or (not dst.is_mask and src.size != 2 * dst.size) or (src.parts == 2 and part != "LOWEST"):
        raise KernelFault(f"{form.name} cannot put {src.dtype} into the {part} half of this register of {dst.dtype}")
    if src.parts == 2:
        return _moving(form, np.arange(WIDTH), ())
    halves = [np.arange(WIDTH).reshape(-1, 2, dst.size)[:, 0].ravel(), np.full(WIDTH // 2, -1)]
    return _moving(form, np.concatenate(halves[:: 1 if part == "LOWEST" else -1]), ("logic",))


@operation("UnPack", "UnPack/mask")
def unpack(form: Form, part: str) -> Arithmetic:
    src, (dst,) = form.inputs[0], form.results
    first = 0 if part == "LOWEST" else WIDTH // 2
    if dst.is_mask:
        sources = np.column_stack([first + np.arange(WIDTH // 2), np.full(WIDTH // 2, -1)])
        return _moving(form, sources.ravel(), ("logic",))
    if dst.size != 2 * src.size or not (dst.dtype.is_integer and src.dtype.is_integer) or (dst.parts == 2 and first):
        raise KernelFault(f"{form.name} cannot make this register of {dst.dtype} from the {part} half of {src.dtype}")
    taken = slice(first // src.size, first // src.size + dst.lanes)
    lanes = np.arange(WIDTH).reshape(-1, src.size)[taken]
    needs = demand.whole if dst.parts == 2 else demand.moved(np.hstack([lanes, lanes]).ravel())
    return Arithmetic(form, ("integer",), needs, lambda _, narrow: narrow[:, taken].astype(dst.dtype.numpy))


def _moving(form: Form, sources: Array, ops: tuple[str, ...]) -> Arithmetic:
    """Each byte of the results' registers is the byte `sources` of the inputs', or zero for -1."""

    def compute(_: Control, *inputs: Array) -> tuple[Array, ...]:
        held = [slot.encode(lanes).reshape(len(lanes), -1) for slot, lanes in zip(form.inputs, inputs, strict=True)]
        moved = np.hstack([*held, np.zeros_like(held[0][:, :1])]).take(sources, axis=1).reshape(len(held[0]), -1, WIDTH)
        return tuple(slot.decode(moved[:, slot.field : slot.field + slot.parts]) for slot in form.results)

    return Arithmetic(form, ops, demand.moved(sources), compute)


@operation("Gather")
def gather(form: Form) -> Arithmetic:
    def compute(_: Control, table: Array, index: Array) -> Array:
        return np.take_along_axis(table, bits_of(index).astype(np.intp) % table.shape[1], axis=1)

    return Arithmetic(form, ("gather",), demand.whole, compute)


@operation("Squeeze")
def squeeze(form: Form) -> Arithmetic:
    src = form.inputs[0]

    def compute(_: Control, lanes: Array, mask: Array) -> Array:
        order = np.argsort(~mask[:, :: src.grain], axis=1, kind="stable")
        return np.take_along_axis(zeroed(lanes, mask), order, axis=1)

    return Arithmetic(form, ("gather", "interleave"), demand.by_lane(src.parts, WIDTH, src.grain), compute)


@operation("Unsqueeze")
def unsqueeze(form: Form) -> Arithmetic:
    (dst,) = form.results

    def compute(_: Control, mask: Array) -> Array:
        chosen = mask[:, :: dst.grain]
        counts: Array = (chosen.cumsum(axis=1) - chosen).astype(dst.dtype.numpy)
        return counts

    return Arithmetic(form, ("gather",), demand.whole, compute)


@operation("Histograms")
def histogram(form: Form, half: str, kind: str) -> Arithmetic:
    form.require(form.inputs[0], [uint8])
    form.require(form.results[0], [uint16])

    def compute(_: Control, lanes: Array, before: Array, mask: Array) -> Array:
        bins = lanes + 256 * np.arange(len(lanes))[:, None]
        counts = np.bincount(bins[mask], minlength=256 * len(lanes)).reshape(-1, 256)
        counts = counts.cumsum(axis=1) if kind == "ACCUMULATE" else counts
        return before + (counts[:, :128] if half == "BIN0" else counts[:, 128:]).astype(np.uint16)

    return Arithmetic(form, ("gather", "gather"), lambda _, mask: (demand.active(mask, 1), demand.EVERY), compute)
