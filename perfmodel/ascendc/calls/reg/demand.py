"""Which bytes of its inputs an operation needs, given those of its results that are wanted.

Programs load whole registers and mask the surplus later. A function claims only the bytes that can reach a store, so
the surplus neither races nor counts as unwritten. A set of bytes is an integer, with a bit for each.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from perfmodel.numerics.dtypes import Array
from perfmodel.numerics.layouts import REPEAT_BYTES

WIDTH = REPEAT_BYTES
"""The bytes of a register."""
EVERY = (1 << WIDTH) - 1

Needs = Callable[[tuple[int, ...], int | None], Sequence[int]]
"""From the bytes wanted of each result, and the last input if it is a mask that is known, to those of each input.

The last of them stands for any inputs that follow.
"""


def as_set(chosen: Array) -> int:
    return int.from_bytes(np.packbits(chosen, bitorder="little").tobytes(), "little")


@lru_cache(maxsize=1024)
def as_array(sets: tuple[int, ...]) -> Array:
    packed = b"".join(each.to_bytes(WIDTH // 8, "little") for each in sets)
    return np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little").view(bool)


@lru_cache(maxsize=1024)
def touched(sets: tuple[int, ...], size: int) -> int:
    """The whole lanes of which any of the sets has a byte."""
    return as_set(as_array(sets).reshape(len(sets), -1, size).any(axis=(0, 2)).repeat(size))


def active(mask: int | None, grain: int) -> int:
    """The lanes that the mask may leave in."""
    lane = (1 << grain) - 1
    return EVERY if mask is None else (mask & EVERY // lane) * lane


def whole(*_: object) -> Sequence[int]:
    return (EVERY,)


def only(*chosen: int) -> Needs:
    return lambda *_: chosen


def by_lane(registers: int, size: int, grain: int | None = None) -> Needs:
    """So many registers and then a mask. Each `size` bytes of a result follow from the same bytes of those."""

    def needs(wanted: tuple[int, ...], mask: int | None) -> Sequence[int]:
        lanes = touched(wanted, size)
        return (*[lanes & active(mask, grain or size)] * registers, lanes)

    return needs


def chosen_by_mask(parts: int, grain: int) -> Needs:
    def needs(wanted: tuple[int, ...], mask: int | None) -> Sequence[int]:
        lanes = touched(wanted, grain)
        first, second = active(mask, grain), active(None if mask is None else ~mask, grain)
        return (*[lanes & first] * parts, *[lanes & second] * parts, lanes)

    return needs


def moved(sources: Array) -> Needs:
    """`sources` gives for each byte of the results the byte of the inputs that it comes from, or -1."""

    @lru_cache(maxsize=64)
    def needs(wanted: tuple[int, ...], _: int | None) -> Sequence[int]:
        taken = np.isin(np.arange((sources.max() // WIDTH + 2) * WIDTH), sources[as_array(wanted)])
        return [as_set(register) for register in taken.reshape(-1, WIDTH)]

    return needs
