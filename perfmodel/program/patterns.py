"""How the elements of an operand are spread over a memory. Offsets and strides count elements.

Every layout and every strided operand is separable: an element lies at its row's offset plus its column's.
"""

from functools import lru_cache
from itertools import groupby, product
from math import prod
from typing import NamedTuple

import numpy as np

from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array

MAX_STRIDES = 3
MAX_OUTER = 4096  # the outermost of three strides is a loop of instructions

Stride = tuple[int, int]
"""A count, and the distance from each of its starts to the next."""


class Stretch(NamedTuple):
    """Consecutive indices: `blocks` groups of `length`."""

    offset: int
    length: int
    stride: int
    blocks: int = 1
    block_stride: int = 0


Axis = tuple[Stretch, ...]


class Pattern(NamedTuple):
    rows: Axis
    columns: Axis

    @property
    def shape(self) -> tuple[int, int]:
        return count(self.rows), count(self.columns)

    @property
    def scattered(self) -> bool:
        """Whether a row's neighbouring elements lie apart."""
        return any(each.stride != 1 and each.length > 1 for each in self.columns)

    @property
    def turned(self) -> "Pattern":
        return Pattern(self.columns, self.rows)


def line(size: int, stride: int = 1) -> Axis:
    return (Stretch(0, size, stride),)


@lru_cache(maxsize=4096)
def blocked(first: int, size: int, block: int, block_stride: int, stride: int = 1) -> Axis:
    """`size` indices from `first` on, along an axis that is stored in blocks."""
    stretches, end = [], first + size
    while first < end:
        number, inside = divmod(first, block)
        whole = 0 if inside else (end - first) // block
        length = min(block - inside, end - first)
        stretches.append(Stretch(number * block_stride + inside * stride, length, stride, whole or 1, block_stride))
        first += length * (whole or 1)
    return tuple(stretches)


@lru_cache(maxsize=4096)
def masked(mask: int, block: int, block_stride: int) -> Axis:
    """The indices whose bits are set, likewise."""
    stretches: list[Stretch] = []
    for active, lanes in groupby(range(mask.bit_length()), lambda lane: mask >> lane & 1):
        if active:
            first, *rest = lanes
            stretches += blocked(first, 1 + len(rest), block, block_stride)
    return tuple(stretches)


def stepped(rows: int, columns: int, pitch: int, steps: tuple[int, int]) -> Pattern:
    """Every so many rows and columns of a matrix that is stored row by row."""
    return Pattern(
        line(len(range(0, rows, steps[0])), pitch * steps[0]), line(len(range(0, columns, steps[1])), steps[1])
    )


def strided(name: str, room: int, start: int, length: int, strides: tuple[Stride, ...]) -> Pattern:
    """A row of `length` for each combination of the strides. It must stay within `room` elements."""
    counts = [each[0] if isinstance(each, tuple | list) and len(each) == 2 else 0 for each in strides]
    if len(strides) > MAX_STRIDES or min([length, *counts]) < 1 or prod(counts[:-2]) > MAX_OUTER:
        raise KernelFault(
            f"a strided part of {name} takes a length and up to {MAX_STRIDES} pairs of a count and a stride. "
            f"Each count is at least 1, and the first of three is at most {MAX_OUTER:,}"
        )
    outer, (blocks, block_stride), (rows, stride) = ((1, 0), (1, 0), (1, 0), *strides)[-MAX_STRIDES:]
    axis = tuple(Stretch(turn * outer[1], rows, stride, blocks, block_stride) for turn in range(outer[0]))
    pattern = Pattern(axis, line(length))
    first, end = (start + each for each in reach(pattern))
    if first < 0 or end > room:
        raise KernelFault(f"out of range: the strides reach {first:,}:{end:,} of the {room:,} elements of {name}")
    return pattern


def count(axis: Axis) -> int:
    return sum(each.blocks * each.length for each in axis)


def offsets(axis: Axis) -> Array:
    parts = [
        (each.offset + each.block_stride * np.arange(each.blocks)[:, None] + each.stride * np.arange(each.length))
        for each in axis
    ]
    return np.concatenate([np.zeros(0, int), *parts], axis=None)


@lru_cache(maxsize=4096)
def reach(pattern: Pattern) -> tuple[int, int]:
    """The lowest offset, and the one after the highest."""
    ends = [
        [
            each.offset + block * each.block_stride + index * each.stride
            for each in axis
            for block, index in product((0, each.blocks - 1), (0, each.length - 1))
        ]
        for axis in pattern
    ]
    return sum(map(min, ends)), sum(map(max, ends)) + 1
