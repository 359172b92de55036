"""Ascend C's TQue: slots that pass from a producer pipe to a consumer pipe and back."""

from collections.abc import Callable, Hashable
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from perfmodel.base.errors import KernelFault
from perfmodel.program.instructions import SetFlag, SlotFlag, WaitFlag
from perfmodel.program.tiles import Tile
from perfmodel.program.units import CoreKind, Memory, Pipe


class Position(NamedTuple):
    """Ascend C's TPosition."""

    name: str
    kind: CoreKind
    memory: Memory
    producer: Pipe
    consumer: Pipe
    transposed: bool = False


VECIN = Position("VECIN", CoreKind.AIV, Memory.UB, Pipe.MTE2, Pipe.V)
VECOUT = Position("VECOUT", CoreKind.AIV, Memory.UB, Pipe.V, Pipe.MTE3)
VECIN_TO_VECOUT = Position("VECIN_TO_VECOUT", CoreKind.AIV, Memory.UB, Pipe.MTE2, Pipe.MTE3)
VECCALC = Position("VECCALC", CoreKind.AIV, Memory.UB, Pipe.V, Pipe.V)
A1 = Position("A1", CoreKind.AIC, Memory.L1, Pipe.MTE2, Pipe.MTE1)
B1 = Position("B1", CoreKind.AIC, Memory.L1, Pipe.MTE2, Pipe.MTE1, transposed=True)
C1 = Position("C1", CoreKind.AIC, Memory.L1, Pipe.MTE2, Pipe.MTE1)
A2 = Position("A2", CoreKind.AIC, Memory.L0A, Pipe.MTE1, Pipe.M)
B2 = Position("B2", CoreKind.AIC, Memory.L0B, Pipe.MTE1, Pipe.M, transposed=True)
C2 = Position("C2", CoreKind.AIC, Memory.BIAS_TABLE, Pipe.MTE1, Pipe.M)
CO1 = Position("CO1", CoreKind.AIC, Memory.L0C, Pipe.M, Pipe.FIX)
C2PIPE2GM = Position("C2PIPE2GM", CoreKind.AIC, Memory.FIXPIPE_BUFFER, Pipe.FIX, Pipe.FIX)

Signal = Callable[[type[SetFlag] | type[WaitFlag], Pipe, SlotFlag], None]


class _Slot(IntEnum):
    FREE = 0
    ALLOCATED = 1
    ENQUEUED = 2
    DEQUEUED = 3


@lru_cache(maxsize=256)
def _flags(name: str, position: Position, slots: int) -> tuple[list[SlotFlag], list[SlotFlag]]:
    """Each slot's full and free flags, which are the same on every core."""
    producer, consumer = position.producer, position.consumer
    full = [SlotFlag(producer, consumer, name, slot, raised=False) for slot in range(slots)]
    return full, [SlotFlag(consumer, producer, name, slot, raised=True) for slot in range(slots)]


class Cycle:
    """A ping-pong index that `core.each` keeps track of, as it does of a queue's slots."""

    def __init__(self, length: int) -> None:
        if length < 1:
            raise KernelFault(f"a cycle has at least one place, not {length}")
        self.length = length
        self.state: Hashable = 0

    def next(self) -> int:
        """0, 1, and so on up to its length, and then 0 again."""
        place = self.state
        assert isinstance(place, int)
        self.state = (place + 1) % self.length
        return place


class Queue:
    """No call stops the program: each is bookkeeping, and one set or wait in a pipe."""

    def __init__(self, name: str, position: Position, slots: list[Tile], depth: int, signal: Signal, core: str) -> None:
        self.name, self.position, self.slots, self.depth = name, position, slots, depth
        self._signal, self._core = signal, core
        self._full, self._free = _flags(name, position, len(slots))
        self._numbers = {slot.buffer: number for number, slot in enumerate(slots)}
        self._next = 0
        self._status = [_Slot.FREE] * len(slots)
        self._fifo: list[int] = []

    def __len__(self) -> int:
        return len(self.slots)

    def alloc(self) -> Tile:
        """The next free slot. The producer waits until the consumer is done with it."""
        number, count = self._next, len(self.slots)
        if _Slot.FREE not in self._status:
            raise self._misuse(
                self.position.producer, f"alloc finds none of its {count} buffers free; is a free missing?"
            )
        while self._status[number] is not _Slot.FREE:
            number = (number + 1) % count
        self._next, self._status[number] = (number + 1) % count, _Slot.ALLOCATED
        self._signal(WaitFlag, self.position.producer, self._free[number])
        return self.slots[number]

    def enque(self, tile: Tile) -> None:
        number = self._in_hand(tile, "enque", self.position.producer)
        if len(self._fifo) >= self.depth:
            raise self._misuse(self.position.producer, f"enque beyond its depth of {self.depth}")
        self._status[number] = _Slot.ENQUEUED
        self._fifo.append(number)
        self._signal(SetFlag, self.position.producer, self._full[number])

    def deque(self) -> Tile:
        """The oldest slot that was enqueued. The consumer waits until the producer is done with it."""
        if not self._fifo:
            raise self._misuse(self.position.consumer, "deque finds it empty; is an enque missing?")
        number = self._fifo.pop(0)
        self._status[number] = _Slot.DEQUEUED
        self._signal(WaitFlag, self.position.consumer, self._full[number])
        return self.slots[number]

    def free(self, tile: Tile) -> None:
        number = self._in_hand(tile, "free", self.position.consumer)
        self._status[number] = _Slot.FREE
        self._signal(SetFlag, self.position.consumer, self._free[number])

    def index(self, tile: Tile) -> int:
        """Which slot a tile lies in."""
        if tile.buffer not in self._numbers:
            raise KernelFault(f"{self._core}: {tile.name} does not belong to queue {self.name}")
        return self._numbers[tile.buffer]

    def held(self) -> Tile:
        """The slot that an earlier work item dequeued and kept."""
        if _Slot.DEQUEUED not in self._status:
            raise self._misuse(self.position.consumer, "no buffer is held")
        return self.slots[self._status.index(_Slot.DEQUEUED)]

    def rewind(self) -> None:
        """Makes the next alloc start from slot 0."""
        self._next = 0

    def close(self) -> None:
        """Returns the slots that are still out, as the end of a TPipe does."""
        while self._fifo:
            self.deque()
        for slot, status in zip(self.slots, self._status, strict=True):
            if status is not _Slot.FREE:
                self.free(slot)

    def drain(self) -> None:
        """The producer waits until the consumer is done with every slot. All must be free."""
        for flag in self._free:
            self._signal(WaitFlag, self.position.producer, flag)
            self._signal(SetFlag, self.position.producer, flag)

    @property
    def enqueued(self) -> int:
        return len(self._fifo)

    @property
    def has_free(self) -> bool:
        return _Slot.FREE in self._status

    @property
    def state(self) -> Hashable:
        return self._next, tuple(self._status), tuple(self._fifo)

    @state.setter
    def state(self, state: Hashable) -> None:
        assert isinstance(state, tuple)
        self._next, self._status, self._fifo = state[0], list(state[1]), list(state[2])

    def _in_hand(self, tile: Tile, call: str, pipe: Pipe) -> int:
        if tile.buffer not in self._numbers:
            raise self._misuse(pipe, f"{call} of {tile.name}, which does not belong to it")
        number = self._numbers[tile.buffer]
        if self._status[number] not in (_Slot.ALLOCATED, _Slot.DEQUEUED):
            raise self._misuse(pipe, f"{call} of {tile.name}, which is {self._status[number].name.lower()}")
        return number

    def _misuse(self, pipe: Pipe, what: str) -> KernelFault:
        return KernelFault(f"{self._core} {pipe}: queue {self.name}: {what}")
