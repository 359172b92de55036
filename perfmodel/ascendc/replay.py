"""Handles each distinct call once, and shares equal pieces of the cores' streams.

A loop over tiles makes the same calls again and again, with other addresses in GM. What a handler issued is kept as a
template that a step moves in GM. At the end the steps are joined into templates that each end with a store to GM.
"""

import copy
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple

from perfmodel.ascendc.memory import Block
from perfmodel.ascendc.wire import Call
from perfmodel.program.instructions import Instruction, ScalarWork, SetFlag, Source, WaitFlag
from perfmodel.program.program import Stream, Template
from perfmodel.program.spans import Origin
from perfmodel.program.tensors import Region
from perfmodel.program.work import Work

AXIS = 1  # the place in a step's Origin that moves its call in GM

Step = tuple[Template, Origin]


class Known(NamedTuple):
    """What a call did, in one mode of the core."""

    step: Step | None
    mode: "Mode"
    """The one that it left."""
    asks: bool
    source: Source
    address: int = 0
    """Of its operand in GM, if it has one."""
    bits: int = 8
    """Of that operand's elements."""
    lowest: int = 0
    highest: int = 0
    """The addresses between which it stays inside the allocation."""

    def moved_to(self, address: int) -> Step:
        assert self.step
        return self.step[0], (0, (address - self.address) * 8 // self.bits)


@dataclass(eq=False)
class Mode:
    """All that a replayable call can go by, beside its arguments."""

    states: bytes
    """The core's plain ones, pickled."""
    known: dict[Hashable, Known] = field(default_factory=dict)


def remember(steps: Sequence[Step], mode: Mode, call: Call, address: int, block: Block | None) -> Known | None:
    """`steps` are the call's own. None if what it does in GM does not simply move with its address."""
    step = steps[0] if steps else None
    regions = [region for region in map(_region, step[0].instructions if step else ()) if region]
    if not regions or not block:
        return None if regions or block else Known(step, mode, call.asks, call.source)
    if len({(region.tensor.allocation, region.dtype.bits) for region in regions}) > 1:
        return None
    firsts, ends = zip(*(region.footprint((0,)).bounds for region in regions), strict=True)
    for region in regions:
        region.column_axis = AXIS
    lowest, highest = address - min(firsts), address + block.allocation.size - max(ends)
    return Known(step, mode, call.asks, call.source, address, regions[0].dtype.bits, lowest, highest)


def fold(streams: Sequence[Stream]) -> None:
    """In place."""
    alike: dict[Hashable, Template] = {}
    kinds: dict[Template, tuple[Template, bool]] = {}
    joined: dict[tuple[Template, ...], Template] = {}

    def pieces(stream: Stream) -> Iterator[Step]:
        parts: list[Template] = []
        origin = [0]
        for number, (template, own) in enumerate(stream.steps, 1):
            if not (kind := kinds.get(template)):
                kind = kinds[template] = alike.setdefault(_content(template), template), _stores(template)
            parts.append(kind[0])
            origin += own[AXIS:]
            if kind[1] or number == len(stream.steps):
                if not (whole := joined.get(key := tuple(parts))):
                    whole = joined[key] = _join(key)
                yield whole, tuple(origin)
                parts, origin = [], [0]

    for stream in streams:
        stream.steps = list(pieces(stream))
        for template, uses in stream.uses.items():
            for region in filter(None, map(_region, template.instructions)):
                region.vote_for_pitch(uses)


def _join(parts: Sequence[Template]) -> Template:
    """Each part that moves gets a place of its own in the Origin. The rules may change work, so none is shared."""
    whole, axis = Template(), 0
    for part in parts:
        axis += any(region and region.column_axis for region in map(_region, part.instructions))
        for instruction in part.instructions:
            whole.instructions.append(_on_axis(instruction, axis) if isinstance(instruction, Work) else instruction)
    return whole


def _on_axis(work: Work, axis: int) -> Work:
    work, region = copy.copy(work), work.region
    if region and region.column_axis:
        moved = copy.copy(region)
        moved.column_axis = axis
        for name in (each.name for each in fields(work)):
            if getattr(work, name) is region:
                setattr(work, name, moved)
    return work


def _content(template: Template) -> Hashable:
    """A queue's calls are handled afresh each time, but only ever set and wait."""
    flags = [each for each in template.instructions if isinstance(each, SetFlag | WaitFlag)]
    if any(isinstance(each, Work | ScalarWork) for each in template.instructions):
        return template
    kinds: tuple[object, ...] = tuple((type(each), each.pipe, each.source) for each in template.instructions)
    return kinds, *(each.flag for each in flags)


def _stores(template: Template) -> bool:
    return any(isinstance(each, Work) and each.region in each.writes for each in template.instructions)


def _region(instruction: Instruction) -> Region | None:
    return instruction.region if isinstance(instruction, Work) else None
