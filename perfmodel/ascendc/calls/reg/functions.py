"""Turns the trace of a `__simd_vf__` function, or of a `__VEC_SCOPE__`, into one VectorFunction."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from perfmodel.ascendc.calls.reg.accesses import Cursor
from perfmodel.ascendc.calls.reg.addresses import Addresses
from perfmodel.ascendc.calls.reg.banking import banking_of
from perfmodel.ascendc.calls.reg.loops import loops_of
from perfmodel.ascendc.calls.reg.operations import ARCHITECTURES, DECLARED, Operation
from perfmodel.ascendc.calls.reg.replay import Replay, Schedule
from perfmodel.ascendc.calls.reg.tiles import Bytes
from perfmodel.ascendc.calls.reg.trace import Trace
from perfmodel.ascendc.calls.reg.unaligned import SqueezeOffset
from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.vector.control import Control
from perfmodel.ascendc.core import SourceCore
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array
from perfmodel.program.spans import Origin
from perfmodel.program.storage import Storage
from perfmodel.program.units import CoreKind, Memory, Pipe
from perfmodel.program.work import Loop, VectorFunction

if TYPE_CHECKING:
    from perfmodel.ascendc.host import Host

_PLANS_KEPT = 64


@dataclass(slots=True, eq=False)
class IdleFunction(VectorFunction):
    """It stores nothing, and only takes time."""

    def apply(self, storage: Storage, origin: Origin) -> None:
        pass


class _Plan:
    """All that follows from a trace and its addresses."""

    def __init__(self, core: SourceCore, analysed: "_Analysed", ub: Array, scalars: Array, control: Control) -> None:
        trace = analysed.trace
        for everything in (trace.prints, True):
            cursor = Cursor(ub.copy(), core.state(SqueezeOffset).nbytes)
            with np.errstate(all="ignore"):
                addresses = Addresses(trace, cursor, scalars, control, everything)
            if not addresses.was_stale:
                break
        self.schedule = Schedule(addresses, core.recording.sizes[Memory.UB])
        self.banking = banking_of(core.chip.ub_banks, addresses, analysed.loops, analysed.homes)
        self.srcs, self.dsts = Bytes(self.schedule.reads), Bytes(self.schedule.writes)
        self.offset, self.printed = cursor.offset, "".join(cursor.printed)
        self._reusable, self._consulted = not everything, np.flatnonzero(addresses.consulted)
        self._found = ub[self._consulted]

    def holds_for(self, ub: Array) -> bool:
        return self._reusable and np.array_equal(ub[self._consulted], self._found)


@dataclass
class _Analysed:
    trace: Trace
    loops: tuple[Loop, ...]
    homes: dict[Operation, int]
    plans: dict[Hashable, _Plan] = field(default_factory=dict)

    def plan(self, core: SourceCore, scalars: Array, control: Control) -> _Plan:
        ub = _contents(core) if self.trace.steered_by_data else np.empty(0, np.uint8)
        key = scalars[self.trace.steering_scalars].tobytes(), control.bits, core.state(SqueezeOffset).nbytes
        if not (key in self.plans and self.plans[key].holds_for(ub)):
            if len(self.plans) == _PLANS_KEPT:
                self.plans.clear()
            self.plans[key] = _Plan(core, self, ub, scalars, control)
        return self.plans[key]


def _contents(core: SourceCore) -> Array:
    core.settle()
    return core.recording.storages[core.stream].arenas[Memory.UB, core.stream.vector_core or 0]


_TRACES: "WeakKeyDictionary[Host, dict[int, _Analysed]]" = WeakKeyDictionary()


@call("__simd_vf__", on=CoreKind.AIV, architectures=ARCHITECTURES)
def begin(_: SourceCore) -> None:
    """It is asked only so that UB is up to date for the function's scalar code."""


@call("outside a vector function")
def stray(_: SourceCore, name: str) -> None:
    raise KernelFault(f"{name.partition('/')[0]} belongs in a __simd_vf__ function, or in a __VEC_SCOPE__")


@call("new trace")
def analyse(core: SourceCore, serial: int, forgotten: int, words: tuple[int, ...]) -> None:
    host, core.replayable = core.recording.host, False
    traces = _TRACES.setdefault(host, {})
    traces.pop(forgotten, None)
    if not host.refused:  # else some of its operations may be unknown, and the run only looks for more to refuse
        trace = Trace(words, DECLARED.get(host, {}))
        traces[serial] = _Analysed(trace, *loops_of(trace, core.chip))


@call("__simd_vf__/end")
def issue(core: SourceCore, name: str, serial: int, words: tuple[int, ...]) -> None:
    recording = core.recording
    if not (analysed := _TRACES[recording.host].get(serial)):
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
    kind = VectorFunction if dsts else IdleFunction
    core.emit(kind, Pipe.V, name, dsts, srcs, compute, analysed.loops, banking=plan.banking)
