"""Loads and stores. Each gives the address in UB of every byte of its registers, or NOWHERE."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from perfmodel.ascendc.calls.reg import demand
from perfmodel.ascendc.calls.reg.demand import WIDTH
from perfmodel.ascendc.calls.reg.operations import Access, Form, Slot, operation
from perfmodel.ascendc.wire import NotModelled
from perfmodel.base.errors import KernelFault
from perfmodel.lang.fusion import gather_op
from perfmodel.numerics.dtypes import Array, uint32
from perfmodel.numerics.layouts import BLOCK_BYTES

NOWHERE = -1
"""A load gives such a byte zero, and a store leaves it out."""

_BYTE = np.arange(WIDTH)
_MASK_BYTES = {"DIST_NORM": WIDTH // 8, "DIST_US": WIDTH // 16, "DIST_DS": WIDTH // 4, "DIST_PACK": WIDTH // 16}


@dataclass
class Cursor:
    """What the accesses of one function leave for those that follow."""

    ub: Array
    """It is empty, unless the function prints or its data decide its addresses."""
    offset: int
    """The AR register: how many squeezed bytes have been stored."""
    squeezed: int | None = None
    primed: dict[int, int] = field(default_factory=dict)
    """By UnalignReg: the block that it holds for the next load."""
    pending: dict[int, tuple[int, Form]] = field(default_factory=dict)
    """By UnalignReg: where the store ended whose last bytes it still holds."""
    printed: list[str] = field(default_factory=list)


@dataclass(eq=False)
class Barrier(Access):
    waiting: tuple[str, ...] = ()
    """Those of `loads` and `stores` that wait for the stores so far."""


def _aligned(form: Form, address: int, alignment: int) -> int:
    if address % alignment:
        raise KernelFault(f"misaligned: {form.name} needs a multiple of {alignment} B, not byte {address:,} of UB")
    return address


def _woven(size: int) -> Array:
    """Two registers whose elements take turns in memory."""
    return np.concatenate([_BYTE // size * 2 * size + _BYTE % size + turn * size for turn in range(2)])


def in_order(slot: Slot) -> Array:
    """For each byte of its registers, which byte of its elements that is."""
    return _BYTE if slot.parts == 1 else _woven(slot.grain)


def _one_in(size: int, ratio: int) -> Array:
    """Elements that lie packed in memory, and `ratio` apart in the register."""
    return np.where(_BYTE % (size * ratio) < size, _BYTE // (size * ratio) * size + _BYTE % size, NOWHERE)


def _distribution(name: str, register: Slot) -> tuple[str, int]:
    """Its kind, and the bytes of its elements: the register's own, unless it names others."""
    kind, _, bits = name.removeprefix("DIST_").partition("_B")
    return kind, int(bits) // 8 if bits and register.parts == 1 else register.grain


def _at(form: Form, offsets: Array, alignment: int) -> Callable[..., Array]:
    def place(_: Cursor, address: int) -> Array:
        return np.where(offsets == NOWHERE, NOWHERE, _aligned(form, address, alignment) + offsets)

    return place


@operation("LoadAlign")
def load(form: Form, distribution: str) -> Access:
    kind, size = _distribution(distribution, dst := form.results[0])
    if (kind == "DINTLV") != (len(form.results) == 2) or (dst.parts == 2 and kind != "NORM"):
        raise KernelFault(f"{form.name} cannot fill these registers by {distribution}")
    element, inside = np.divmod(_BYTE, size)
    offsets = {
        "NORM": in_order(dst),
        "BRC": inside,
        "BLK": _BYTE % BLOCK_BYTES,
        "E2B": _BYTE // BLOCK_BYTES * size + inside,
        "US": element // 2 * size + inside,
        "DS": element * 2 * size + inside,
        "UNPACK": _one_in(size, 2),
        "UNPACK4": _one_in(size, 4),
        "DINTLV": _woven(size),
    }[kind]
    span = int(offsets.max()) + 1
    return Access(form, (), demand.whole, _at(form, offsets, min(span, BLOCK_BYTES)), loads=1 + (span > WIDTH))


@operation("StoreAlign")
def store(form: Form, distribution: str) -> Access:
    kind, size = _distribution(distribution, src := form.inputs[0])
    if kind == "INTLV" or (src.parts == 2 and kind != "NORM"):
        raise KernelFault(f"{form.name} cannot store this register by {distribution}")
    if kind == "FIRST_ELEMENT":
        first = _at(form, np.where(size > _BYTE, _BYTE, NOWHERE), size)
        return Access(form, (), demand.only(0), lambda cursor, address, _: first(cursor, address), stored=1, stores=1)
    ratio = {"NORM": 1, "PACK": 2, "PACK4": 4}[kind]
    whole = _at(form, in_order(src) if ratio == 1 else _one_in(size // ratio, ratio), BLOCK_BYTES)
    deciding = np.tile(_BYTE // size * size, src.parts)

    def place(cursor: Cursor, address: int, mask: Array) -> Array:
        return np.where(mask[deciding], whole(cursor, address), NOWHERE)

    return Access(form, (), demand.whole, place, stored=1, stores=src.parts)


@operation("StoreAlign/two")
def store_two(form: Form, distribution: str) -> Access:
    kind, size = _distribution(distribution, form.inputs[0])
    if kind != "INTLV" or form.inputs[0].parts == 2:
        raise KernelFault(f"{form.name} cannot store these registers by {distribution}")
    return Access(form, (), demand.whole, _at(form, _woven(size), BLOCK_BYTES), stored=2, stores=2)


@operation("LoadAlign/mask", "StoreAlign/mask")
def move_mask(form: Form, distribution: str) -> Access:
    loads, count = bool(form.results), _MASK_BYTES[distribution]
    if distribution != "DIST_NORM" and loads == (distribution == "DIST_PACK"):
        raise KernelFault(f"{form.name} of a mask has no {distribution}")
    return load_or_store(form, (), _at(form, np.where(count > _BYTE, _BYTE, NOWHERE), min(count, BLOCK_BYTES)))


def load_or_store(
    form: Form, ops: tuple[str, ...], place: Callable[..., Array], needs: demand.Needs = demand.whole, piece: int = 0
) -> Access:
    """A load or a store of its first register."""
    parts = form.slots[0].parts
    if form.results:
        return Access(form, ops, needs, place, loads=parts, piece=piece)
    return Access(form, ops, needs, place, stored=1, stores=parts, piece=piece)


@operation("LoadAlign/blocks", "StoreAlign/blocks")
def move_blocks(form: Form) -> Access:
    """A load takes each block of which the mask leaves any lane in."""
    register = form.slots[0]
    if register.parts == 2:
        raise KernelFault(f"{form.name} copies the blocks of a single register, not of a pair")
    block, inside = np.divmod(_BYTE, BLOCK_BYTES)

    def place(_: Cursor, address: int, stride: int, mask: Array) -> Array:
        lanes = mask[:: register.size].repeat(register.size)
        chosen = np.isin(block, block[lanes]) if form.results else lanes
        places = np.where(chosen, _aligned(form, address, BLOCK_BYTES) + block * stride * BLOCK_BYTES + inside, NOWHERE)
        return places if form.results or stride else _distinct(form, places)

    return load_or_store(form, (gather_op(register.dtype),), place, piece=BLOCK_BYTES)


def _distinct(form: Form, places: Array) -> Array:
    written = places[places != NOWHERE]
    if len(np.unique(written)) < len(written):
        raise KernelFault(f"{form.name} stores several lanes to one place, and the chip does not say which stays")
    return places


@operation("Gather/UB", "Scatter")
def move_by_index(form: Form) -> Access:
    """An element of one byte lies in the lower half of a lane of two."""
    register, pointer, index, _ = form.slots
    size = max(2, pointer.size)
    lane, inside = np.divmod(in_order(register), size)
    lanes = register.parts * WIDTH // size
    if not index.dtype.is_integer or index.lanes < lanes or (size < 8 and index.size != size):
        raise KernelFault(f"{form.name} of {pointer.dtype} cannot take these indices of {index.dtype}")
    deciding, grain = lane * (WIDTH // lanes), WIDTH // lanes

    def place(_: Cursor, address: int, indices: Array, mask: Array) -> Array:
        offsets = np.minimum(indices.view(f"u{index.size}").astype(np.uint64), 2**32).astype(np.int64) * pointer.size
        chosen = mask[deciding] & (inside < pointer.size)
        places = np.where(chosen, _aligned(form, address, BLOCK_BYTES) + offsets[lane] + inside, NOWHERE)
        return places if form.results else _distinct(form, places)

    needs = demand.by_lane(index.parts, grain) if index.grain == grain else demand.only(*_first_lanes(index, lanes))
    return load_or_store(form, (gather_op(register.dtype),) * register.parts, place, needs, min(size, register.grain))


def _first_lanes(slot: Slot, count: int) -> tuple[int, ...]:
    return *[(1 << count * slot.grain) - 1] * slot.parts, demand.EVERY


@operation("GatherB")
def gather_blocks(form: Form) -> Access:
    form.require(index := form.inputs[0], [uint32])
    block, inside = np.divmod(_BYTE, BLOCK_BYTES)

    def place(_: Cursor, address: int, offsets: Array, mask: Array) -> Array:
        starts = address + offsets[block].astype(np.int64)
        chosen = mask[block * index.size]
        for start in {address, *starts[chosen].tolist()}:
            _aligned(form, start, BLOCK_BYTES)
        return np.where(chosen, starts + inside, NOWHERE)

    needs = demand.only(*_first_lanes(index, WIDTH // BLOCK_BYTES))
    return load_or_store(form, (gather_op(form.results[0].dtype),), place, needs, BLOCK_BYTES)


@operation("LocalMemBar")
def barrier(form: Form, before: str, after: str) -> Access:
    if after.startswith("SCALAR"):  # scalar code has run by the time that the function's stores are computed
        raise NotModelled(f"{form.name} from {before} to {after}")
    waiting = {"VEC_LOAD": ("loads",), "VEC_STORE": ("stores",), "VEC_ALL": ("loads", "stores")}[after]
    return Barrier(form, (), demand.whole, lambda _: None, waiting=waiting * (before in ("VEC_STORE", "VEC_ALL")))
