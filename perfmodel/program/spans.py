"""Ranges of indices. Inside `core.each` they are relative to the work item, so a recording can be replayed."""

from dataclasses import dataclass
from operator import index

from perfmodel.base.errors import InputError, KernelFault

MAX_PARTS = 4_000_000

Origin = tuple[int, ...]
"""The start of each span of a work item, after a leading 0 for indices that are absolute."""


@dataclass(slots=True, eq=False)
class Anchor:
    """One span of the work item that is being recorded."""

    axis: int
    """Its place in an Origin."""
    start: int
    read: bool = False
    """The body has used the start as a number, so its recording holds for this start alone."""
    highest: float = float("inf")
    """The largest start at which the recorded accesses stay inside their tensors."""


@dataclass(frozen=True, slots=True)
class Span:
    """`size` consecutive indices. It indexes tensors as a slice does."""

    offset: int
    size: int
    anchor: Anchor | None = None

    def __len__(self) -> int:
        return self.size

    @property
    def start(self) -> int:
        """Reading this inside `core.each` is correct but slow: each start is then recorded anew."""
        if self.anchor is None:
            return self.offset
        self.anchor.read = True
        return self.anchor.start + self.offset

    @property
    def stop(self) -> int:
        return self.start + self.size

    def part(self, offset: int, size: int) -> "Span":
        """Up to `size` indices from `offset` on, clipped to this span."""
        return Span(self.offset + offset, max(0, min(size, self.size - offset)), self.anchor)

    def tiles(self, size: int) -> list["Span"]:
        """Consecutive parts of `size`; the last may be shorter."""
        if size < 1:
            raise KernelFault(f"a tile must hold at least one element, not {size}")
        if self.size > size * MAX_PARTS:
            raise InputError(f"{self.size:,} in tiles of {size:,} is past the limit of {MAX_PARTS:,} tiles")
        return [self.part(offset, size) for offset in range(0, self.size, size)]

    def split(self, parts: int, which: int, align: int = 1) -> "Span":
        """One of `parts` even shares, in whole runs of `align`. The first shares take the remainder."""
        each, extra = divmod(-(-self.size // align), parts)
        return self.part((which * each + min(which, extra)) * align, (each + (which < extra)) * align)


Index = int | slice | Span


def as_span(key: Index, length: int) -> Span:
    """Unlike Python, it neither clips a slice nor counts from the end: a chip would not."""
    if isinstance(key, Span):
        return key
    if not isinstance(key, slice):
        return Span(index(key), 1)
    start, stop = index(key.start or 0), length if key.stop is None else index(key.stop)
    return Span(start, stop - start)


def step_of(key: Index) -> int:
    if not isinstance(key, slice) or key.step is None:
        return 1
    if index(key.step) < 1:
        raise KernelFault(f"a slice cannot have the step {key.step}; `strided` takes strides of any sign")
    return index(key.step)
