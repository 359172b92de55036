"""An engine returns normally when every pipe is blocked, which would look like a fast kernel."""

from collections.abc import Iterable

from perfmodel.base.errors import KernelFault
from perfmodel.program.instructions import Instruction, WaitFlag
from perfmodel.program.program import Stream
from perfmodel.program.work import Work


def deadlock(stuck: Iterable[tuple[Stream, Instruction]]) -> KernelFault:
    waits: dict[str, list[str]] = {}
    for stream, wait in stuck:
        flag = wait.flag if isinstance(wait, WaitFlag) else wait.trails if isinstance(wait, Work) else "a barrier"
        waits.setdefault(f"{wait.pipe} waits for {flag} at {wait.source}", []).append(stream.name)
    return KernelFault("\n".join(("deadlock:", *(f"  {', '.join(cores)}: {wait}" for wait, cores in waits.items()))))
