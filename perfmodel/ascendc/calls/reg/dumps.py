"""Printing a register, or a part of UB, from a vector function."""

from perfmodel.ascendc.calls.reg import demand
from perfmodel.ascendc.calls.reg.accesses import Cursor
from perfmodel.ascendc.calls.reg.operations import Access, Form, operation
from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import NotModelled, Pointer
from perfmodel.numerics.dtypes import Array, DType


def _text(place: str, label: int, type_: DType, held: Array) -> str:
    values = ", ".join(f"{value:g}" for value in type_.decode(held).ravel().tolist())
    return f"asc_dump: desc={label}, {type_} in {place}\n[{values}]\n"


@call("asc_dump")
def dump(core: SourceCore, pointer: Pointer, label: int, count: int) -> None:
    tensor = core.operand(pointer)
    core.recording.host.child.print(_text(tensor.memory, label, tensor.dtype, core.contents(core.run(tensor, count))))


@operation("asc_dump_reg", "asc_dump_ubuf", prefix="")
def dump_in_function(form: Form) -> Access:
    slot = form.slots[0]
    if slot.dtype.bits == 4:
        raise NotModelled(f"{form.name} of {slot.dtype}")

    def place(cursor: Cursor, source: Array | int, label: int, count: int) -> None:
        if isinstance(source, int):
            held = cursor.ub[source : source + count * slot.size].view(slot.dtype.numpy)
            cursor.printed.append(_text("UB", label, slot.dtype, held))
        else:
            cursor.printed.append(_text("a register", label, slot.dtype, source[:count]))

    return Access(form, (), demand.only(0), place, prints=True)
