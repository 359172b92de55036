"""GetValue and SetValue: the scalar unit's own reads and writes, on which a kernel can branch."""

from collections import Counter, defaultdict
from functools import cached_property
from typing import Any

from perfmodel.base.errors import KernelFault
from perfmodel.lang.base_core import BaseCore
from perfmodel.lang.expression import constant
from perfmodel.numerics.dtypes import Array
from perfmodel.program.instructions import Barrier, Flag, SetFlag, WaitFlag
from perfmodel.program.storage import View
from perfmodel.program.tensors import Allocation, Region, Tensor
from perfmodel.program.tiles import Buffer, Tile
from perfmodel.program.units import CoreKind, Memory, Pipe
from perfmodel.program.work import ScalarAccess, Work

MOST_POLLS = 10_000  # reads that find one element of an output unchanged


class ScalarOps(BaseCore):
    def get_value(self, element: View | Tensor) -> Any:
        """One element of a tensor in GM or of a tile in UB, such as `counts[core.index]`, as an int or a float."""
        view = self._access("get_value", element, None)
        held = self._peek(view, self._recorder.origin)
        if isinstance(view, Region) and view.tensor.written:
            place = view.tensor.allocation, view.footprint(self._recorder.origin).start, held.tobytes()
            self._polls[place] += 1
            if self._polls[place] > MOST_POLLS:
                raise KernelFault(f"this core polls {view.name}, which is not modelled; wait on a cross-core flag")
        return (held if view.dtype.is_integer else view.dtype.decode(held)).item()

    def set_value(self, element: View | Tensor, value: float) -> None:
        """In GM it goes through the data cache, which is then written back."""
        if value is None:
            raise KernelFault("set_value needs a number")
        self._access("set_value", element, value)

    def _access(self, name: str, element: View | Tensor, value: float | None) -> View:
        view = element[:] if isinstance(element, Tensor) else element
        if not isinstance(view, Region | Tile) or view.size != 1:
            raise KernelFault(f"{name} takes one element of a tensor or a tile, such as x[3]")
        if view.memory is not Memory.GM and (view.memory is not Memory.UB or self.kind is CoreKind.AIC):
            raise KernelFault(f"{name} reaches GM, and on an AIV UB, but {view.name} is in {view.memory}")
        stored: Array | None = None if value is None else constant(value, view.dtype)
        if stored is not None:
            self._require_writable(view)
        self._recorder.replayable = False
        if self.kind is CoreKind.AIV:
            self._wait_for_pipes(view, stored is not None)
        self._emit(ScalarAccess, Pipe.S, view, stored, self._miss(view), self.chip.scalar.cache_line)
        return view

    def _miss(self, view: View) -> str | None:
        """The path to L2, unless the line is in the data cache. That keeps only inputs, which cannot go stale."""
        if not isinstance(view, Region):
            return None
        line = view.tensor.allocation, view.footprint(self._recorder.origin).bounds[0] // self.chip.scalar.cache_line
        if line in self._cached:
            return None
        if not view.tensor.written:
            self._cached.add(line)
        return "gm_to_l1" if self.kind is CoreKind.AIC else "gm_to_ub"

    def _wait_for_pipes(self, view: View, writes: bool) -> None:
        """As the vendor's compiler does on an AIV: a flag from each pipe that may still be using the same buffer."""
        for instruction in self._recorder.unseen():
            if isinstance(instruction, Work) and instruction.pipe is not Pipe.S:
                own = self._in_use[instruction.pipe]
                own.update((_home(each), False) for each in instruction.reads)
                own.update((_home(each), True) for each in instruction.writes)
            elif isinstance(instruction, Barrier) and instruction.pipe is Pipe.S:
                self._in_use.clear()
            elif isinstance(instruction, SetFlag) and getattr(instruction.flag, "target", None) is Pipe.S:
                self._in_use.pop(instruction.pipe, None)
        for pipe, own in self._in_use.items():
            if any((wrote or writes) and _meet(_home(view), home) for home, wrote in own):
                flag = Flag(pipe, Pipe.S, "the compiler's flag")
                self._emit(SetFlag, pipe, flag)
                self._emit(WaitFlag, Pipe.S, flag)

    @cached_property
    def _polls(self) -> Counter[object]:
        return Counter()

    @cached_property
    def _cached(self) -> set[object]:
        return set()

    @cached_property
    def _in_use(self) -> dict[Pipe, set[tuple[Allocation | Buffer, bool]]]:
        """What each pipe has read or written since the scalar unit last waited for it."""
        return defaultdict(set)


def _home(view: View) -> Allocation | Buffer:
    return view.tensor.allocation if isinstance(view, Region) else view.buffer


def _meet(a: Allocation | Buffer, b: Allocation | Buffer) -> bool:
    if isinstance(a, Buffer) and isinstance(b, Buffer) and a.raw and a.memory is b.memory:
        return a.address <= b.address < a.address + a.size or b.address <= a.address < b.address + b.size
    return a is b
