"""The device's memories, in one file that the program maps too: GM, and then the UB of each AIV."""

import mmap
import os
from bisect import bisect_right, insort
from dataclasses import dataclass, field
from operator import attrgetter

import numpy as np
import psutil

from perfmodel.base.arith import round_up
from perfmodel.base.errors import InputError
from perfmodel.chip import Chip
from perfmodel.numerics.dtypes import Array
from perfmodel.program.tensors import Allocation

GRANULE = 2**21  # as in runtime/memory.cpp
ADDRESSES = 2**37  # the file is sparse, so only what is written takes memory
BLOCK = 32

_START = attrgetter("start")


@dataclass(eq=False)
class Block:
    """What one aclrtMalloc gave."""

    start: int
    requested: int
    name: str
    allocation: Allocation = field(init=False)
    written: bool = False
    """By the host, a raw pointer or an earlier launch."""
    skipped: bool = False
    """A launch without data should have written it."""

    def __post_init__(self) -> None:
        # The runtime rounds each request up to 32 B, and adds 32 more.
        self.allocation = Allocation(round_up(self.requested, BLOCK) + BLOCK, shared=True)

    @property
    def end(self) -> int:
        return self.start + round_up(self.allocation.size, GRANULE)


class DeviceMemory:
    """Addresses are the program's."""

    def __init__(self, chip: Chip) -> None:
        self.ub_bytes = round_up(chip.memories.ub, mmap.PAGESIZE)
        self.file = os.memfd_create("perfmodel")
        size = ADDRESSES + chip.vector_cores * self.ub_bytes
        try:
            os.ftruncate(self.file, size)
            self._map = mmap.mmap(self.file, size)
        except OSError as error:
            os.close(self.file)
            raise InputError(f"the device's memory cannot be mapped: {error.strerror}. Lift `ulimit -v`") from None
        self._bytes = np.frombuffer(self._map, np.uint8)
        self.gm_start = self.ub_start = 0
        """Where the program has mapped them."""
        self.blocks: list[Block] = []
        self.gm: dict[Allocation, Array] = {}

    def close(self) -> None:
        """Arrays may outlive it, but the pages do not."""
        self._map.madvise(mmap.MADV_REMOVE)
        os.close(self.file)

    def allocate(self, nbytes: int, name: str) -> Block:
        """It starts as zeros, as fresh pages of a real device do."""
        needed, free = nbytes + sum(block.requested for block in self.blocks), psutil.virtual_memory().total // 2
        block = Block(self.blocks[-1].end if self.blocks else self.gm_start, nbytes, name)
        if needed > free or block.end > self.gm_start + ADDRESSES:
            raise InputError(
                f"the program allocates {needed / 2**30:,.1f} GiB on the device, in {len(self.blocks) + 1:,} parts. "
                f"The limit is half of the host's memory, {free / 2**30:,.1f} GiB, in {ADDRESSES // GRANULE:,} parts"
            )
        insort(self.blocks, block, key=_START)
        self.gm[block.allocation] = self._bytes[block.start - self.gm_start :][: block.allocation.size]
        return block

    def free(self, block: Block) -> None:
        self.blocks.remove(block)
        del self.gm[block.allocation]
        self._map.madvise(mmap.MADV_REMOVE, block.start - self.gm_start, block.end - block.start)

    def in_gm(self, address: int) -> bool:
        return 0 <= address - self.gm_start < ADDRESSES

    def block_at(self, address: int) -> Block | None:
        """The one that holds the address, or that ends shortly before it."""
        place = bisect_right(self.blocks, address, key=_START) - 1
        return self.blocks[place] if place >= 0 and address < self.blocks[place].end else None

    def ub_offset(self, vector_core: int) -> int:
        return ADDRESSES + vector_core * self.ub_bytes

    def ub(self, vector_core: int) -> Array:
        return self._bytes[self.ub_offset(vector_core) :][: self.ub_bytes]
