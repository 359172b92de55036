"""What launches have recorded, for other cores and later launches to replay."""

from collections.abc import Hashable, Set
from dataclasses import dataclass, field
from typing import NamedTuple

from perfmodel.program.program import Template
from perfmodel.program.spans import Origin
from perfmodel.program.tensors import Tensor
from perfmodel.program.units import Memory

Step = tuple[Template, Origin]


@dataclass(slots=True)
class Recording:
    """Of a loop's body."""

    template: Template
    state: Hashable
    """What the body leaves its queues in."""
    highest: list[float]
    """The last Origin that stays inside the tensors."""
    step: Step
    """Its last use. Equal steps are one object, so a long stream of them takes little memory."""


Recordings = dict[Hashable, Recording]


class Passage(NamedTuple):
    """What `once` recorded on one core."""

    steps: list[Step]
    phase: str
    occupancy: dict[Memory, int]


@dataclass
class Shelf:
    """For all launches with the very same tensors, since instructions name those."""

    loops: dict[Hashable, Recordings] = field(default_factory=dict)
    passages: dict[Hashable, list[Passage]] = field(default_factory=dict)
    signals: dict[Hashable, Template] = field(default_factory=dict)
    """Templates of no work, by their contents. Every core has the same few."""
    instructions: int = 0
    """Of all that have been recorded."""

    def keep_only(self, used: Set[Template]) -> None:
        self.loops = {
            loop: own
            for loop, known in self.loops.items()
            if (own := {item: each for item, each in known.items() if each.template in used})
        }
        self.passages = {
            given: own
            for given, own in self.passages.items()
            if all(template in used for each in own for template, _ in each.steps)
        }
        held = {each.template for known in self.loops.values() for each in known.values()}
        held.update(template for own in self.passages.values() for each in own for template, _ in each.steps)
        self.instructions = sum(len(template.instructions) for template in held)


@dataclass
class Archive:
    """For launches of one kernel, on chips that it cannot tell apart. A launch by itself has its own."""

    tensors: dict[Hashable, Tensor] = field(default_factory=dict)
    """By their declarations."""
    shelves: dict[tuple[Tensor, ...], Shelf] = field(default_factory=dict)

    @property
    def instructions(self) -> int:
        """About how many it holds."""
        return sum(shelf.instructions for shelf in self.shelves.values())

    def keep_only(self, used: Set[Template]) -> None:
        for shelf in self.shelves.values():
            shelf.keep_only(used)
        self.shelves = {tensors: shelf for tensors, shelf in self.shelves.items() if shelf.instructions}

    @property
    def is_ambiguous(self) -> bool:
        """A tensor's copies have several pitches. Each recording votes for L2's, so a replay could change it."""
        return any(len(tensor.allocation.pitches) > 1 for tensor in self.tensors.values())
