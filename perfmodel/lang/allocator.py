"""Places one core's buffers, and refuses a set that does not fit."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from perfmodel.base.arith import round_up
from perfmodel.base.errors import InputError
from perfmodel.chip import Chip
from perfmodel.program.tiles import MX_OF, MX_SHRINK, Buffer
from perfmodel.program.units import Memory

_ALIGNMENT = {Memory.UB: 32, Memory.L1: 32, Memory.L0A: 512, Memory.L0B: 512, Memory.L0C: 64, Memory.BIAS_TABLE: 64}
_ALIGNMENT[Memory.FIXPIPE_BUFFER] = 128


class _Placed(NamedTuple):
    buffer: Buffer
    group: str
    stage: int | None
    """Its slot number, in a queue of more than one."""


class Slot(NamedTuple):
    address: int
    size: int
    stage: int


def contentions(slots: Sequence[Slot], bank_size: int) -> list[float]:
    """While one slot of L1 is read, MTE2 may be filling those of other stages. For each, their share in its bank."""
    banks, stages, both = Counter[int](), Counter[int](), Counter[tuple[int, int]]()
    places = [(address // bank_size, stage) for address, _, stage in slots]
    for (bank, stage), slot in zip(places, slots, strict=True):
        banks[bank] += slot.size
        stages[stage] += slot.size
        both[bank, stage] += slot.size
    total = stages.total()
    return [(banks[bank] - both[bank, stage]) / (total - stages[stage]) for bank, stage in places]


_same_on_each_core = lru_cache(maxsize=16)(contentions)


class Allocator:
    def __init__(self, chip: Chip, occupancy: dict[Memory, int]) -> None:
        self.chip = chip
        self.occupancy = occupancy
        self.placed: dict[Memory, list[_Placed]] = defaultdict(list)
        self.taken: dict[Memory, list[tuple[int, int]]] = defaultdict(list)
        self.unchecked = False

    def capacity(self, memory: Memory) -> int:
        size: int = getattr(self.chip.memories, memory.name.lower())
        return size

    @property
    def bank_size(self) -> int:
        return self.chip.memories.l1 // self.chip.l1_banks.count

    def place(self, buffer: Buffer, group: str, stage: int | None = None, bank: int = 0) -> None:
        """Gives the buffer the first free address, from the start of an L1 `bank` on."""
        others = self.placed[buffer.memory]
        size = buffer.size = round_up(buffer.size, _ALIGNMENT[buffer.memory])
        address = bank and bank % self.chip.l1_banks.count * self.bank_size
        taken = self.taken[buffer.memory]
        for start, end in taken:
            if address < end and start < address + size:
                address = end
        insort(taken, (address, address + size))
        buffer.address = address
        others.append(_Placed(buffer, group, stage))
        self.unchecked = True

    def check(self) -> None:
        """Runs when the declarations are over, so that its message can list them all."""
        self.unchecked = False
        ends = {memory: taken[-1][1] for memory, taken in self.taken.items()}
        if overflows := [self._overflow(memory, end) for memory, end in ends.items() if end > self.capacity(memory)]:
            raise InputError(" ".join([*overflows, "Use a smaller tile or fewer buffers."]))
        self.occupy(ends)
        for memory, side in MX_OF.items():
            if memory in self.occupancy and self.chip.paths.l1_to_mx:
                self.occupancy[side] = self.occupancy[memory] // MX_SHRINK
        self._find_contention()

    def occupy(self, ends: Mapping[Memory, int]) -> None:
        for memory, end in ends.items():
            self.occupancy[memory] = max(self.occupancy.get(memory, 0), end)

    def clear(self) -> None:
        if self.unchecked:
            self.check()
        self.placed.clear()
        self.taken.clear()

    def _find_contention(self) -> None:
        staged = {buffer: stage for buffer, _, stage in self.placed.get(Memory.L1, ()) if stage is not None}
        slots = tuple(Slot(buffer.address, buffer.size, stage) for buffer, stage in staged.items())
        for buffer, share in zip(staged, _same_on_each_core(slots, self.bank_size), strict=True):
            buffer.contention = share

    def _overflow(self, memory: Memory, end: int) -> str:
        sizes = Counter((group, buffer.size) for buffer, group, _ in self.placed[memory])
        items = [
            f"{group} {count} x {size:,}" if count > 1 else f"{group} {size:,}"
            for (group, size), count in sizes.items()
        ]
        if gaps := end - sum(size * count for (_, size), count in sizes.items()):
            items.append(f"unused before a bank {gaps:,}")
        return (
            f"{memory} on {self.chip.name} holds {self.capacity(memory):,} B, but this kernel needs {end:,} B: "
            f"{'; '.join(items)}."
        )
