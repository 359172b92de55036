"""What L2 holds when each operator starts."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple


class Touches(NamedTuple):
    """An operator's tensors, by whatever tells them apart."""

    reads: Sequence[tuple[int, Hashable]]
    """Each with its place among the inputs."""
    writes: Sequence[Hashable]
    nbytes: int
    """All that it moves."""


def follow(launches: Iterable[Touches], capacity: int) -> Iterator[tuple[int, ...]]:
    """For each launch, the places of the inputs that L2 holds.

    It holds a tensor until more than its capacity has moved since the start of the last launch that touched it. A
    tensor that no launch has written is a weight, and is never there.
    """
    moved, touched = 0, dict[Hashable, int]()
    for reads, writes, nbytes in launches:
        oldest = moved - capacity
        known = [(place, tensor) for place, tensor in reads if tensor in touched]
        yield tuple([place for place, tensor in known if touched[tensor] >= oldest])
        for _, tensor in known:
            touched[tensor] = moved
        for tensor in writes:
            touched[tensor] = moved
        moved += nbytes
