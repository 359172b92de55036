"""TPipe, TBufPool, TQue and TBuf."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.variables import variable_at
from perfmodel.ascendc.wire import Local, NotModelled, memory_of
from perfmodel.base.arith import round_up
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.lang import queues
from perfmodel.lang.queues import Position, Queue
from perfmodel.lang.sync_budget import SyncBudget
from perfmodel.numerics.dtypes import uint8
from perfmodel.numerics.layouts import BLOCK_BYTES
from perfmodel.program.instructions import SetFlag, SlotFlag, WaitFlag
from perfmodel.program.tiles import Buffer, Tile
from perfmodel.program.units import Memory, Pipe

POSITIONS = {each.name: each for each in vars(queues).values() if isinstance(each, Position)}
TPIPE = 0


@dataclass
class Pool:
    """A TPipe, which has all of each memory, or a TBufPool, which has the bytes of `home`."""

    budget: SyncBudget
    home: Buffer | None = None
    used: int = 0
    buffers: list[Buffer] = field(default_factory=list)
    queues: list[int] = field(default_factory=list)


class Pipes:
    """One core's pools and queues, by the numbers that the program holds."""

    def __init__(self) -> None:
        self.pools: dict[int, Pool] = {}
        self.queues: dict[int, Queue] = {}
        self.numbers = count(1)
        self.route: Position | None = None
        """The pipes that the EnQue or DeQue in hand names."""

    def close(self, core: SourceCore) -> None:
        for queue in self.queues.values():
            queue.close()


def _position(source: str, target: str) -> Position:
    """Of a TQueBind."""
    if (source, target) == ("VECIN", "VECOUT"):
        return queues.VECIN_TO_VECOUT
    loads = source == "GM" or (source[:1] == target[:1] and (source[1:], target[1:]) == ("1", "2"))
    name = target if loads else source if target in (source, "GM", "CO2") else ""
    if name not in POSITIONS:
        raise NotModelled(f"a queue in {source}" if source == target else f"a queue from {source} to {target}")
    return POSITIONS[name]


def _pool(core: SourceCore, number: int) -> Pool:
    pools = core.state(Pipes).pools
    if number == TPIPE and number not in pools:
        pools[number] = Pool(SyncBudget(core.chip, core.kind, core.stream.name))
    if number not in pools:
        raise KernelFault("this TBufPool has no memory; is InitBufPool missing?")
    return pools[number]


def _place(core: SourceCore, pool: Pool, memory: Memory, nbytes: int, slots: int = 0) -> tuple[str, list[Buffer]]:
    """A TBuf, or the slots of a queue."""
    stem, taken = (
        variable_at(core.site) or str(memory),
        {each.name.partition("[")[0] for each in core.declared.values()},
    )
    name = next(own for own in (f"{stem} {n}" if n > 1 else stem for n in count(1)) if own not in taken)
    names = [f"{name}[{slot}]" for slot in range(slots)] or [name]
    size, owner = round_up(nbytes, BLOCK_BYTES), core.stream.vector_core or 0
    buffers = [Buffer(own, memory, 0, size, vector_core=owner, raw=True) for own in names]
    for slot, buffer in enumerate(buffers):
        if pool.home:
            buffer.address, pool.used = pool.home.address + pool.used, pool.used + size
        else:
            core._allocator.place(buffer, name, slot if slots > 1 else None)
        core.declared[memory, buffer.address] = buffer
    if pool.home and pool.used > pool.home.size:
        raise InputError(f"{pool.home.name} holds {pool.home.size:,} B, and with {name} its buffers need {pool.used:,}")
    core._allocator.check()
    pool.buffers += buffers
    core.mode_changed = True
    return name, buffers


@call("InitBuffer")
def init_queue(core: SourceCore, number: int, source: str, target: str, depth: int, slots: int, nbytes: int) -> int:
    pipes, pool, position = core.state(Pipes), _pool(core, number), _position(source, target)
    if not slots:
        raise KernelFault("a queue needs at least one buffer")
    name, buffers = _place(core, pool, position.memory, nbytes, slots)
    pool.budget.take_slots(name, slots)
    if position.kind is core.kind:
        pool.budget.take_queue_events(name, position, slots)

    def signal(kind: type[SetFlag] | type[WaitFlag], pipe: Pipe, flag: SlotFlag) -> None:
        if route := pipes.route:
            flag = flag._replace(source=route.producer, target=route.consumer)
            pipe = route.producer if kind is SetFlag else route.consumer
        if position.kind is core.kind:
            core.emit(kind, pipe, flag)

    tiles = [Tile(buffer, uint8, 0, 1, buffer.size, buffer.size, True) for buffer in buffers]
    pool.queues.append(own := next(pipes.numbers))
    pipes.queues[own] = Queue(name, position, tiles, depth or slots, signal, core.stream.name)
    return own


@call("InitBuffer/TBuf")
def init_buffer(core: SourceCore, number: int, position: str, nbytes: int) -> tuple[int, int]:
    pool, memory = _pool(core, number), memory_of(position)
    if memory is Memory.FIXPIPE_BUFFER:  # libraries claim the parts that hold other settings with it
        nbytes = min(nbytes, core.recording.sizes[memory])
    name, (buffer,) = _place(core, pool, memory, nbytes)
    pool.budget.take_slots(name, 1)
    return buffer.address, buffer.size


@call("InitBufPool")
def init_pool(core: SourceCore, number: int, position: str, nbytes: int, shared: int) -> int:
    pipes = core.state(Pipes)
    home = _pool(core, shared).home if shared else _place(core, _pool(core, number), memory_of(position), nbytes)[1][0]
    assert home
    if nbytes > home.size:
        raise InputError(f"a pool of {nbytes:,} B cannot share {home.name}, which holds {home.size:,}")
    pipes.pools[own := next(pipes.numbers)] = Pool(SyncBudget(core.chip, core.kind, core.stream.name), home)
    return own


@call("Reset")
def reset(core: SourceCore, number: int) -> None:
    """It waits for each buffer's last use, so what is then laid over one comes after it."""
    pipes, pool = core.state(Pipes), _pool(core, number)
    for own in pool.queues:
        free_all_events(core, own)
        del pipes.queues[own]
    for buffer in pool.buffers:
        core.declared.pop((buffer.memory, buffer.address), None)
    pipes.pools[number] = Pool(SyncBudget(core.chip, core.kind, core.stream.name), pool.home)
    core.mode_changed = True
    if number == TPIPE:
        core._allocator.clear()


@call("FreeAllEvent")
def free_all_events(core: SourceCore, number: int) -> None:
    """The producer waits for every slot that the consumer has freed."""
    queue = _queue(core, number)
    queue.close()
    queue.drain()


@call("PopStackBuffer")
def pop_stack_buffer(core: SourceCore, position: str) -> tuple[int, int]:
    spare = spare_memory(core, memory_of(position))
    return spare.address, spare.nbytes


def spare_memory(core: SourceCore, memory: Memory = Memory.UB) -> Local:
    """All that the TPipe has not handed out. A library call that is given no temporary takes it."""
    start = max((each.address + each.size for each in core.declared.values() if each.memory is memory), default=0)
    reserved = core.chip.memories.ub_reserved if memory is Memory.UB else 0
    size = max(0, core.recording.sizes[memory] - reserved - start)
    return Local(
        uint8, start, size, "VECCALC" if memory is Memory.UB else "A1", start, size, core.site._replace(line=0)
    )


def _queue(core: SourceCore, number: int) -> Queue:
    if number not in (known := core.state(Pipes).queues):
        raise KernelFault(f"{core.call} on a queue that has no buffers; is InitBuffer missing?")
    return known[number]


def _slot(queue: Queue, tensor: Local) -> Tile:
    own = (slot for slot in queue.slots if slot.buffer.address == tensor.root and tensor.position != "MAX")
    if not (slot := next(own, None)) or slot.memory is not tensor.memory:
        raise KernelFault(f"queue {queue.name} is given a tensor that is not one of its buffers")
    return slot


@contextmanager
def _routed(core: SourceCore, source: str, target: str) -> Iterator[Any]:
    pipes = core.state(Pipes)
    pipes.route = _position(source, target)
    try:
        yield
    finally:
        pipes.route = None


@call("AllocTensor")
def alloc(core: SourceCore, number: int) -> tuple[int, int]:
    buffer = _queue(core, number).alloc().buffer
    return buffer.address, buffer.size


@call("EnQue")
def enque(core: SourceCore, number: int, tensor: Local, source: str, target: str) -> None:
    queue = _queue(core, number)
    with _routed(core, source, target):
        queue.enque(_slot(queue, tensor))


@call("DeQue")
def deque(core: SourceCore, number: int, source: str, target: str) -> tuple[int, int]:
    with _routed(core, source, target):
        buffer = _queue(core, number).deque().buffer
    return buffer.address, buffer.size


@call("FreeTensor")
def free(core: SourceCore, number: int, tensor: Local) -> None:
    queue = _queue(core, number)
    queue.free(_slot(queue, tensor))


@call("GetTensorCountInQue")
def enqueued(core: SourceCore, number: int) -> int:
    return _queue(core, number).enqueued


@call("HasIdleBuffer")
def has_idle(core: SourceCore, number: int) -> bool:
    return _queue(core, number).has_free
