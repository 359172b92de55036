"""Turns the trace of a `__simd_vf__` function, or of a `__VEC_SCOPE__`, into one VectorFunction."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from perfmodel.ascendc.calls.reg.accesses import Cursor
from perfmodel.ascendc.calls.reg.addresses import Addresses
from perfmodel.ascendc.calls.reg.loops import loops_of
from perfmodel.ascendc.calls.reg.operations import ARCHITECTURES, DECLARED
from perfmodel.ascendc.calls.reg.replay import Replay, Schedule
from perfmodel.ascendc.calls.reg.tiles import Bytes
from perfmodel.ascendc.calls.reg.trace import Origin, Trace
from perfmodel.ascendc.calls.reg.unaligned import SqueezeOffset
from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.vector.control import Control
from perfmodel.ascendc.core import SourceCore
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array
from perfmodel.program.spans import Origin as Corner
from perfmodel.program.storage import Storage
from perfmodel.program.units import CoreKind, Memory, Pipe
from perfmodel.program.work import Loop, VectorFunction

if TYPE_CHECKING:
    from perfmodel.ascendc.host import Host

_PLANS_KEPT = 64


@dataclass(slots=True, eq=False)
class IdleFunction(VectorFunction):
    """It stores nothing, and only takes time."""

    def apply(self, storage: Storage, origin: Corner) -> None:
        pass


def _contents(core: SourceCore) -> Array:
    core.settle()
    return core.recording.storages[core.stream].arenas[Memory.UB, core.stream.vector_core or 0].copy()


class _Plan:
    """All that follows from a trace and its addresses."""

    def __init__(self, core: SourceCore, trace: Trace, scalars: Array, control: Control) -> None:
        size = core.recording.sizes[Memory.UB]
        ub = _contents(core) if trace.steering is Origin.DATA else np.empty(0, np.uint8)
        cursor = Cursor(ub, core.state(SqueezeOffset).nbytes)
        with np.errstate(all="ignore"):
            self.schedule = Schedule(Addresses(trace, cursor, scalars, control), size)
        self.srcs, self.dsts = Bytes(self.schedule.reads), Bytes(self.schedule.writes)
        self.offset, self.printed = cursor.offset, "".join(cursor.printed)


@dataclass
class _Analysed:
    trace: Trace
    loops: tuple[Loop, ...]
    plans: dict[Hashable, _Plan] = field(default_factory=dict)

    def plan(self, core: SourceCore, scalars: Array, control: Control) -> _Plan:
        if self.trace.steering is Origin.DATA:
            return _Plan(core, self.trace, scalars, control)
        steering = scalars.tobytes() if self.trace.steering is Origin.SCALARS else None
        if (key := (steering, control.bits, core.state(SqueezeOffset).nbytes)) not in self.plans:
            if len(self.plans) == _PLANS_KEPT:
                self.plans.clear()
            self.plans[key] = _Plan(core, self.trace, scalars, control)
        return self.plans[key]


_SLOTS: "WeakKeyDictionary[Host, dict[int, _Analysed]]" = WeakKeyDictionary()


@call("__simd_vf__", on=CoreKind.AIV, architectures=ARCHITECTURES)
def begin(_: SourceCore) -> None:
    """It is asked only so that UB is up to date for the function's scalar code."""


@call("outside a vector function")
def stray(_: SourceCore, name: str) -> None:
    raise KernelFault(f"{name.partition('/')[0]} belongs in a __simd_vf__ function, or in a __VEC_SCOPE__")


@call("new trace")
def analyse(core: SourceCore, slot: int, words: tuple[int, ...]) -> bool:
    """Whether it takes UB's contents to follow the trace."""
    host = core.recording.host
    slots = _SLOTS.setdefault(host, {})
    slots.pop(slot, None)
    if host.refused:  # some of its operations may be unknown, and the run only looks for more to refuse
        return False
    trace = Trace(words, DECLARED.get(host, {}))
    slots[slot] = _Analysed(trace, loops_of(trace, core.chip))
    return trace.steering is Origin.DATA


@call("__simd_vf__/end")
def issue(core: SourceCore, name: str, slot: int, words: tuple[int, ...]) -> None:
    recording = core.recording
    if not (analysed := _SLOTS[recording.host].get(slot)):
        return
    scalars, control = np.array(words, np.int64), replace(core.state(Control))
    plan = analysed.plan(core, scalars, control)
    core.state(SqueezeOffset).nbytes = plan.offset
    for form in (operation.form for operation in analysed.trace.operations):
        if form.estimated:
            recording.estimated.setdefault(form.name, form.site)
        for warning in form.warnings:
            recording.launch.warn(f"{form.site}: {warning}")
    for warning in plan.schedule.warnings:
        recording.launch.warn(warning)
    if plan.printed:
        recording.host.child.print(plan.printed)
    core.call = name
    (srcs, loaded), (dsts, stored) = plan.srcs.tiles(core), plan.dsts.tiles(core)
    compute = Replay(plan.schedule, loaded, stored, scalars, control)
    core.emit(VectorFunction if dsts else IdleFunction, Pipe.V, name, dsts, srcs, compute, analysed.loops)
