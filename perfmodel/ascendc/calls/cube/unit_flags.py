"""The unit flag. The chip has a bit for each 512 B of L0C; here a result has one pair of flags for all of its own."""

from dataclasses import dataclass

from perfmodel.ascendc.core import Plain, SourceCore
from perfmodel.ascendc.wire import NotModelled
from perfmodel.base.errors import KernelFault
from perfmodel.program.instructions import Flag, Source
from perfmodel.program.units import Pipe

KEEP, HAND_OVER = 2, 3

Pair = tuple[Flag | None, Flag | None]
"""What an instruction trails and leads."""


@dataclass(eq=False)
class _Result:
    start: int
    end: int
    name: str
    site: Source
    unstored: int = 0
    """The bytes that the cube has handed over, and FixPipe has not handed back."""
    computing: bool = False
    storing: bool = False

    @property
    def full(self) -> Flag:
        return Flag(Pipe.M, Pipe.FIX, self.name)

    @property
    def empty(self) -> Flag:
        return Flag(Pipe.FIX, Pipe.M, self.name, raised=True)


class UnitFlags(Plain):
    """One core's. A mode is the `unitFlag` field, and `start` and `end` are bytes of L0C."""

    def __init__(self) -> None:
        self.results: list[_Result] = []
        """The oldest first."""
        self.lost: set[str] = set()
        """The names of flags that a reset has left lowered."""

    def compute(self, core: SourceCore, mode: int, start: int, end: int) -> Pair:
        _require_mode(core, mode)
        under = [each for each in self.results if each.start < end and start < each.end]
        trails = None
        if under and under[-1].computing:
            result = under[-1]
            result.start, result.end = start, end
        else:  # FixPipe reads in order, so the last result that lay here is the one to wait for
            self.results = [each for each in self.results if each not in under or each.unstored]
            result = _Result(start, end, under[-1].name if under else self._unused_name(start), core.site)
            self.results.append(result)
            trails = result.empty
        result.computing = mode == KEEP
        result.unstored = 0 if result.computing else end - start
        return trails, None if result.computing else result.full

    def store(self, core: SourceCore, mode: int, start: int, end: int, nbytes: int) -> Pair:
        """`nbytes` are those of the fractals that it reads."""
        _require_mode(core, mode)
        under = [each for each in self.results if each.unstored and each.start < end and start < each.end]
        if any(each.name != under[0].name for each in under):
            raise NotModelled(f"one {core.call} under the unit flag for the results of several Mmads, side by side,")
        if not under:  # it waits for an Mmad that is yet to be issued, if there is one
            under = [_Result(start, end, _name(start), core.site, nbytes)]
        result = under[0]
        if nbytes > result.unstored:
            raise KernelFault(
                f"deadlock: under the unit flag {core.call} reads {nbytes:,} B of L0C, but the Mmad of line "
                f"{result.site.line} has only {result.unstored:,} B to hand over"
            )
        trails, result.storing = None if result.storing else result.full, True
        result.unstored -= nbytes * (mode == HAND_OVER)
        return trails, None if result.unstored else result.empty

    def reset(self) -> None:
        if any(each.unstored and not each.storing for each in self.results):
            raise NotModelled("clearing the unit flag of a result that FixPipe has not read")
        self.lost.update(each.name for each in self.results if each.unstored)
        self.results = [each for each in self.results if not each.unstored]

    def close(self, core: SourceCore) -> None:
        for result in self.results:
            if result.unstored and result.storing:
                core.recording.launch.warn(
                    f"{result.site}: under the unit flag FixPipe must store all that this Mmad computed, the last time "
                    f"with unitFlag = {HAND_OVER}, but {result.unstored:,} B of L0C stay marked. The chip may hang"
                )

    def _unused_name(self, start: int) -> str:
        name = _name(start)
        while name in self.lost or any(each.name == name for each in self.results):
            name += "'"
        return name


def _name(start: int) -> str:
    return f"the unit flag of L0C byte {start}"


def _require_mode(core: SourceCore, mode: int) -> None:
    if mode not in (KEEP, HAND_OVER):
        raise KernelFault(f"out of range: {core.call}'s unitFlag is 0, {KEEP} or {HAND_OVER}, not {mode}")
