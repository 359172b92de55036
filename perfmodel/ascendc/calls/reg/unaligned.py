"""Loads and stores at any address. On the chip the odd bytes of a block wait in an UnalignReg between two of them."""

from dataclasses import dataclass

import numpy as np

from perfmodel.ascendc.calls.reg import demand
from perfmodel.ascendc.calls.reg.accesses import NOWHERE, Cursor, in_order, load_or_store
from perfmodel.ascendc.calls.reg.operations import ARCHITECTURES, Access, Form, operation
from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.core import Plain, SourceCore
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array
from perfmodel.numerics.layouts import BLOCK_BYTES


@dataclass
class SqueezeOffset(Plain):
    """The AR register."""

    nbytes: int = 0


@call("GetSpr", architectures=ARCHITECTURES)
def get_offset(core: SourceCore) -> int:
    return core.state(SqueezeOffset).nbytes


@call("ClearSpr", architectures=ARCHITECTURES)
def clear_offset(core: SourceCore) -> None:
    core.state(SqueezeOffset).nbytes = 0


@operation("ClearSpr")
def clear(form: Form) -> Access:
    def place(cursor: Cursor) -> None:
        cursor.offset = 0

    return Access(form, (), demand.whole, place)


@operation("Load", "Store")
def alone(form: Form) -> Access:
    """Each is two instructions: the access itself, and the one that primes or empties its UnalignReg."""
    register, pointer = form.slots[:2]

    def place(_: Cursor, address: int, count: int = 0) -> Array:
        return address + in_order(register) if form.results else _first_bytes(form, address, count * pointer.size)

    access = load_or_store(form, (), place)
    access.loads, access.stores = 2 * access.loads, 2 * access.stores
    return access


@operation("LoadUnAlignPre")
def prime(form: Form) -> Access:
    def place(cursor: Cursor, address: int, name: int) -> None:
        cursor.primed[name] = address // BLOCK_BYTES

    return Access(form, (), demand.whole, place, loads=1)


@operation("LoadUnAlign")
def load(form: Form) -> Access:
    dst, pointer = form.slots[:2]

    def place(cursor: Cursor, address: int, name: int, stride: int) -> Array:
        if address % BLOCK_BYTES and cursor.primed.get(name) != address // BLOCK_BYTES:
            raise KernelFault(
                f"{form.name} starts at byte {address:,} of UB, but its UnalignReg does not hold that block; "
                "call LoadUnAlignPre first"
            )
        cursor.primed[name] = (address + stride * pointer.size) // BLOCK_BYTES
        return address + in_order(dst)

    return load_or_store(form, (), place)


@operation("StoreUnAlign")
def store(form: Form) -> Access:
    size = form.slots[1].size
    return load_or_store(
        form, (), lambda cursor, address, name, count: _store(form, cursor, address, name, count * size)
    )


@operation("Squeeze/count")
def count_squeezed(form: Form, size: int) -> Access:
    def place(cursor: Cursor, mask: Array) -> None:
        cursor.squeezed = size * int(mask[::size].sum())

    return Access(form, (), demand.whole, place)


@operation("StoreUnAlign/squeezed")
def store_squeezed(form: Form, mode: str) -> Access:
    def place(cursor: Cursor, address: int, name: int) -> Array:
        if (nbytes := cursor.squeezed) is None:
            raise KernelFault(
                f"{form.name} without a count must take turns with a Squeeze in GatherMaskMode::STORE_REG"
            )
        places = _store(form, cursor, address + cursor.offset, name, nbytes)
        cursor.squeezed, cursor.offset = None, cursor.offset + nbytes * (mode == "POST_MODE_UPDATE")
        return places

    return load_or_store(form, (), place)


@operation("StoreUnAlignPost", "StoreUnAlignPost/at")
def finish(form: Form) -> Access:
    def place(cursor: Cursor, *arguments: int) -> None:
        *address, name = arguments
        if name in cursor.pending and address:
            _require_end(form, cursor, address[0], name)
        cursor.pending.pop(name, None)

    return Access(form, (), demand.whole, place, stores=1)


def _store(form: Form, cursor: Cursor, address: int, name: int, nbytes: int) -> Array:
    if name in cursor.pending:
        _require_end(form, cursor, address, name)
        del cursor.pending[name]
    if (address + nbytes) % BLOCK_BYTES:
        cursor.pending[name] = address + nbytes, form
    return _first_bytes(form, address, nbytes)


def _require_end(form: Form, cursor: Cursor, address: int, name: int) -> None:
    if (end := cursor.pending[name][0]) != address:
        raise KernelFault(
            f"{form.name} is at byte {address:,} of UB, but its UnalignReg still holds the bytes before {end:,}; "
            "call StoreUnAlignPost there first"
        )


def _first_bytes(form: Form, address: int, nbytes: int) -> Array:
    offsets = in_order(form.slots[0])
    if nbytes > len(offsets):
        raise KernelFault(f"out of range: {form.name} stores {nbytes:,} B of a register of {len(offsets)} B")
    return np.where(offsets < nbytes, address + offsets, NOWHERE)
