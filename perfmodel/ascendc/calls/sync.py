"""Flags, barriers and mutexes. A core passes over those on pipes that it does not have."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import count

from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.core import Plain, SourceCore
from perfmodel.ascendc.wire import NotModelled
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.program.instructions import AIV_ID_STRIDE, Instruction, SetFlag, SlotFlag, WaitFlag
from perfmodel.program.units import CoreKind, Pipe


def _pipe(name: str) -> Pipe:
    if not isinstance(name, str) or name.removeprefix("PIPE_") not in Pipe.__members__:
        raise KernelFault(f"{name} is not a single pipe")
    return Pipe[name.removeprefix("PIPE_")]


@call("SetFlag", "WaitFlag")
def event(core: SourceCore, name: str, id: int) -> None:
    source, _, target = str(name).partition("_")
    between(core, source, target, id)


@call("SetFlag/pipes", "WaitFlag/pipes")
def between(core: SourceCore, source: str, target: str, id: int) -> None:
    pipes = _pipe(source), _pipe(target)
    if all(map(core.has, pipes)):
        (core.set_flag if core.call == "SetFlag" else core.wait_flag)(*pipes, id)


@call("PipeBarrier")
def barrier(core: SourceCore, name: str) -> None:
    if name == "PIPE_ALL":
        core.barrier()
    elif core.has(_pipe(name)):
        core.barrier(_pipe(name))


@call("DataSyncBarrier", "SetNextTaskStart", "WaitPreTaskEnd")
def nothing_to_wait_for(core: SourceCore) -> None:
    """A scalar access is over before the next starts, and so is a launch."""
    core.scalar(core.chip.scalar.flag)


@dataclass
class Events:
    """The ids that AllocEventID has given out."""

    taken: set[tuple[str, int]] = field(default_factory=set)


@call("FetchEventID", "AllocEventID")
def event_id(core: SourceCore, name: str) -> int:
    taken = core.state(Events).taken
    id = next(id for id in count() if (name, id) not in taken)
    if id >= core.chip.sync.event_ids:
        raise KernelFault(f"all {id} event ids of {name} are taken; is a ReleaseEventID missing?")
    if core.call == "AllocEventID":
        taken.add((name, id))
    return id


@call("ReleaseEventID")
def release_event(core: SourceCore, name: str, id: int) -> None:
    core.state(Events).taken.discard((name, id))


@dataclass
class Mutexes:
    """Each Unlock is a set that the next Lock waits for."""

    allocated: set[int] = field(default_factory=set)
    holders: dict[int, Pipe] = field(default_factory=dict)
    released: dict[int, Instruction] = field(default_factory=dict)
    handovers: list[tuple[Instruction, Instruction, int]] = field(default_factory=list)

    def close(self, core: SourceCore) -> None:
        if self.holders:
            raise KernelFault(f"{core.site}: {core.stream.name} ends with mutex {min(self.holders)} still locked")
        for id, unlock in list(self.released.items()):
            self.take(core, unlock.pipe, id)

    def take(self, core: SourceCore, pipe: Pipe, id: int) -> None:
        if unlock := self.released.pop(id, None):
            self.handovers.append((unlock, core.emit(WaitFlag, pipe, _mutex_flag(unlock.pipe, unlock.pipe, id)), id))

    def finish(self, _: SourceCore) -> None:
        """When it was set, the pipe that would take it was not known."""
        for unlock, lock, id in self.handovers:
            assert isinstance(unlock, SetFlag) and isinstance(lock, WaitFlag)
            unlock.flag = lock.flag = _mutex_flag(unlock.pipe, lock.pipe, id)


def _mutex_flag(source: Pipe, target: Pipe, id: int) -> SlotFlag:
    return SlotFlag(source, target, "mutex", id, raised=False)


@call("AllocMutexID", architectures=(3510,))
def allocate_mutex(core: SourceCore) -> int:
    allocated = core.state(Mutexes).allocated
    id = next(id for id in count() if id not in allocated)
    if id >= core.chip.sync.mutexes:
        raise KernelFault(f"all {id} mutexes are taken; is a ReleaseMutexID missing?")
    allocated.add(id)
    return id


@call("ReleaseMutexID", architectures=(3510,))
def release_mutex(core: SourceCore, id: int) -> None:
    core.state(Mutexes).allocated.discard(id)


@call("Lock", architectures=(3510,))
def lock(core: SourceCore, name: str, id: int) -> None:
    mutexes, pipe = core.state(Mutexes), _pipe(name)
    if not core.has(pipe):
        return
    if id >= core.chip.sync.mutexes:
        raise KernelFault(f"mutex {id} does not exist; the ids are 0 to {core.chip.sync.mutexes - 1}")
    if id in mutexes.holders:
        raise KernelFault(f"deadlock: mutex {id} is locked again before its Unlock on {mutexes.holders[id]}")
    mutexes.holders[id] = pipe
    mutexes.take(core, pipe, id)


@call("Unlock", architectures=(3510,))
def unlock(core: SourceCore, name: str, id: int) -> None:
    mutexes, pipe = core.state(Mutexes), _pipe(name)
    if not core.has(pipe):
        return
    if mutexes.holders.pop(id, None) is not pipe:
        raise KernelFault(f"mutex {id} is unlocked on {pipe}, which does not hold it")
    mutexes.released[id] = core.emit(SetFlag, pipe, _mutex_flag(pipe, pipe, id))


@dataclass
class Arrivals(Plain):
    sets: Counter[tuple[int, int]] = field(default_factory=Counter)
    """By mode and id: this core's sets in modes 0 and 1 that it has not yet waited for."""
    waited: bool = False
    """For any other core."""


@call("CrossCoreSetFlag")
def cross_set(core: SourceCore, mode: int, name: str, id: int) -> None:
    if not core.has(pipe := _pipe(name)):
        if core.takes(CoreKind.AIV if core.kind is CoreKind.AIC else CoreKind.AIC) or pipe is Pipe.MTE3:
            raise NotModelled(f"a cross-core set from {pipe} of an {core.kind}")
        return
    if mode < 2:
        core.state(Arrivals).sets[mode, id % AIV_ID_STRIDE] += 1
    core.cross_set(mode, pipe, id if mode == 4 else id % AIV_ID_STRIDE)


@call("CrossCoreWaitFlag")
def cross_wait(core: SourceCore, mode: int, name: str, id: int) -> None:
    """Modes 0 to 2 share their counters, and a wait need not name the mode of its sets."""
    sets, pipe = core.state(Arrivals).sets, _pipe(name)
    if core.chip.sync.cross_core_wait != "pipe":
        pipe = Pipe.S
    if mode != 4:
        id %= AIV_ID_STRIDE
        others = 2 if len(core.recording.kinds) > 1 and pipe is Pipe.S else mode
        mode = next((own for own in (0, 1) if sets[own, id] > 0), others)
        sets -= Counter([(mode, id)])
    if core.has(pipe):
        core.state(Arrivals).waited = True
        core.cross_wait(mode, pipe, id)


@call("SyncAll")
def sync_all(core: SourceCore, vectors_only: bool) -> None:
    mixed = len(core.recording.kinds) > 1
    if not (vectors_only and mixed and core.kind is CoreKind.AIC):
        core.state(Arrivals).waited = True
        core.sync_all(mixed and not vectors_only)


@call("SyncAll/through GM", estimated=True)
def sync_through_gm(core: SourceCore, vectors_only: bool, cores: int) -> None:
    """The chip polls a workspace. Here it is the hardware's barrier, and the workspace is left alone."""
    if cores > core.count:
        raise InputError(f"SyncAll waits for {cores} cores, and {core.count} are launched")
    if cores not in (0, core.count):
        raise NotModelled("SyncAll among only some of the cores")
    sync_all(core, vectors_only)
