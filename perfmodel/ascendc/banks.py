"""Finds the slots that a program has laid out in L1 by itself, so that they pay for sharing a bank as a queue's do."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator

from perfmodel.lang.allocator import Slot, contentions
from perfmodel.program.cube_work import FractalLoad
from perfmodel.program.instructions import Instruction
from perfmodel.program.tensors import Allocation, Region
from perfmodel.program.units import Memory
from perfmodel.program.work import Copy


def note_contention(instructions: Iterable[Instruction], bank_size: int) -> None:
    """In place. A slot is what overlapping loads from GM fill. Those that one tensor feeds are its stages."""
    copies = [each for each in instructions if isinstance(each, Copy)]
    areas = list(_filled(copies))
    counts, seen, slots = Counter(source for *_, source in areas), Counter[Allocation](), []
    for first, end, source in areas:
        if counts[source] > 1:
            slots.append(Slot(first, end - first, seen[source]))
            seen[source] += 1
    shares, starts = contentions(slots, bank_size), [slot.address for slot in slots]
    for load in copies:
        if isinstance(load, FractalLoad) and load.src.memory is Memory.L1:
            first, _ = load.src.footprint((0,)).bounds
            at = bisect_right(starts, first) - 1
            load.contention = shares[at] if at >= 0 and first < starts[at] + slots[at].size else 0


def _filled(copies: list[Copy]) -> Iterator[tuple[int, int, Allocation]]:
    """Each area's bounds, in order, and where its widest load comes from."""
    loads = {
        copy.dst.footprint((0,)).bounds: copy.src.tensor.allocation
        for copy in copies
        if isinstance(copy.src, Region) and copy.dst.memory is Memory.L1 and copy.dst.size
    }
    groups: list[list[tuple[int, int]]] = []
    end = 0
    for bounds in sorted(loads):
        if bounds[0] >= end:
            groups.append([])
        groups[-1].append(bounds)
        end = max(end, bounds[1])
    for group in groups:
        widest = max(group, key=lambda bounds: bounds[1] - bounds[0])
        yield group[0][0], max(end for _, end in group), loads[widest]
