"""Assertions and dumps."""

from typing import TYPE_CHECKING

from perfmodel.ascendc.calls.registry import call, host_call
from perfmodel.ascendc.child import Stopped
from perfmodel.ascendc.core import Operand, SourceCore
from perfmodel.program.instructions import Source

if TYPE_CHECKING:
    from perfmodel.ascendc.host import Host


@host_call("assert")
def failed(_: "Host", condition: str, file: str, line: int) -> None:
    raise Stopped(f"fails the assertion {condition}", Source(file, line))


@call("Trap")
def trap(core: SourceCore) -> None:
    raise Stopped("calls Trap", core.site)


@call("DumpTensor")
def dump(core: SourceCore, tensor: Operand, label: int, count: int) -> None:
    held = core.contents(core.run(tensor, count)).ravel()
    values = ", ".join(f"{value:g}" for value in tensor.dtype.decode(held).tolist())
    core.recording.host.child.print(f"DumpTensor: desc={label}, {tensor.dtype} in {tensor.memory}\n[{values}]\n")
