"""Stores that combine with what GM holds, and the scalar unit's own atomic operations."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.scalar import DataCache, from_word, to_word
from perfmodel.ascendc.core import Registers, SourceCore
from perfmodel.ascendc.wire import Global, NotModelled, Pointer
from perfmodel.base.errors import KernelFault
from perfmodel.lang.scalar import MOST_POLLS
from perfmodel.numerics.dtypes import DType, float32, int32, int64, uint32, uint64
from perfmodel.program.storage import View
from perfmodel.program.units import CoreKind, Pipe
from perfmodel.program.work import ATOMICS, ScalarAccess


@dataclass
class Atomics(Registers):
    operation: str | None = None
    dtype: DType | None = None


def atomic_of(core: SourceCore, dst: Global) -> str | None:
    """The `atomic` of a store to this tensor."""
    state = core.state(Atomics)
    if state.operation and state.dtype is not dst.dtype:
        raise NotModelled(f"a store of {dst.dtype} while atomic {state.operation} is set for {state.dtype}")
    return state.operation


@call("SetAtomicAdd", "SetAtomicMax", "SetAtomicMin")
def enable(core: SourceCore, type_: DType) -> None:
    core.state(Atomics).operation = core.call.removeprefix("SetAtomic").lower()
    set_type(core, type_)


@call("SetAtomicType")
def set_type(core: SourceCore, type_: DType) -> None:
    core.state(Atomics).dtype = type_


@call("DisableDmaAtomic", "SetAtomicNone")
def disable(core: SourceCore) -> None:
    core.state(Atomics).operation = None


@dataclass(slots=True, eq=False)
class ScalarAtomic(ScalarAccess):
    """Its result is worked out as it is recorded, so cores take their turns in that order."""

    @property
    def name(self) -> str:
        return f"atomic {self.atomic} on {self.view.name}"

    @property
    def reads(self) -> Sequence[View]:
        return (self.view,)


@call("AtomicAdd", "AtomicMax", "AtomicMin", "AtomicExch", "AtomicCas", estimated=True, architectures=(3510,))
def update(core: SourceCore, pointer: Pointer, word: int, expected: int | None = None) -> int:
    tensor, operation = core.operand(pointer), core.call.removeprefix("Atomic").lower()
    types = (int32, uint32, float32, int64, uint64) if operation in ATOMICS else (uint32, uint64)
    if not isinstance(tensor, Global) or tensor.dtype not in types:
        raise KernelFault(f"{core.call} takes an element in GM of {', '.join(map(str, types))}")
    element = core.run(tensor, 1)
    old, new = core.contents(element).ravel().copy(), from_word(word, tensor.dtype)
    if operation in ATOMICS:
        with np.errstate(all="ignore"):
            new = ATOMICS[operation](old, new)
    elif expected not in (None, to_word(old)):
        new = old
    if to_word(new) == to_word(old):
        (fetches := core.state(DataCache).fetches)[key := (tensor.address, 0, to_word(old))] += 1
        if fetches[key] > MOST_POLLS and operation not in ("max", "min"):
            raise NotModelled(f"polling {element.name} in GM, in place of a cross-core flag,")
    path = "gm_to_l1" if core.kind is CoreKind.AIC else "gm_to_ub"
    atomic = operation if operation in ATOMICS else "exchange"
    core.emit(ScalarAtomic, Pipe.S, element, new, path, element.nbytes, atomic=atomic)
    return to_word(old)
