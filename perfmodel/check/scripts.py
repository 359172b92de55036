"""Turns templates into what each pipe does, and groups the AI cores that do the same on chip.

Where a copy lies in GM is left out, so cores that differ only in their share of the tensors are alike.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from perfmodel.base.arith import ceil_div
from perfmodel.check.cells import Footprint, cut
from perfmodel.numerics.layouts import FRACTAL_ROWS
from perfmodel.program.instructions import Barrier, CrossFlag, Flag, Instruction, Mmad, SetFlag, View, WaitFlag, Work
from perfmodel.program.program import Program, Stream, Template
from perfmodel.program.tensors import Region
from perfmodel.program.tiles import Tile
from perfmodel.program.units import PIPES, Memory, Pipe

SMALL_MMAD = 10  # in fractals of C. Below it, the next Mmad can overtake it


class Link(Enum):
    """How the scalar unit and a pipe wait for each other without a flag."""

    ISSUED = auto()
    DRAINED = auto()


class Outgoing(NamedTuple):
    """A core's sets of a cross-core flag, before they reach any counter."""

    flag: CrossFlag
    outgoing: bool = True


Signal = Flag | CrossFlag | Outgoing | tuple[Link, Pipe]
Arena = tuple[Memory, int]
"""A memory of an AI core; for UB, with the number of its AIV."""


@dataclass(slots=True, eq=False)
class Touch:
    """An on-chip operand."""

    tile: Tile
    arena: Arena
    writes: bool
    cells: list[int] = field(default_factory=list)


@dataclass(slots=True, eq=False)
class Effect:
    """What work does to memory. Instructions that differ only in their place in GM share one."""

    touches: list[Touch]
    shared: bool
    """It reads or writes an output in GM. Inputs are never written, so they cannot race."""


@dataclass(slots=True, eq=False)
class Op:
    """A pipe's part in an instruction. It waits, works, drains and sets, in that order."""

    instruction: Instruction
    index: int
    """The instruction's place in its template."""
    waits: Signal | None = None
    effect: Effect | None = None
    drains: bool = False
    """The pipe's next instruction starts only when all before it is done."""
    sets: Signal | None = None


class Script(defaultdict[Pipe, list[Op]]):
    __hash__ = object.__hash__  # type: ignore[assignment]
    __eq__ = object.__eq__


@dataclass(eq=False)
class Cluster:
    """AI cores that are alike. The first stands for them all."""

    scripts: tuple[tuple[Script, ...], ...]
    """For each of an AI core's streams, one for each step."""
    members: list[list[Stream]] = field(default_factory=list)

    def alike(self, place: int) -> list[Stream]:
        return [member[place] for member in self.members]


def alike_clusters(program: Program) -> list[Cluster]:
    members: dict[int, list[Stream]] = defaultdict(list)
    for stream in program.streams:
        members[stream.cluster].append(stream)
    writer = _Writer()
    clusters: dict[Hashable, Cluster] = {}
    for streams in members.values():
        scripts = tuple(map(writer.scripts, streams))
        clusters.setdefault(scripts, Cluster(scripts)).members.append(streams)
    writer.find_cells()
    return list(clusters.values())


class _Writer:
    def __init__(self) -> None:
        self.by_template: dict[tuple[Template, int | None], Script] = {}
        self.by_content: dict[Hashable, Script] = {}
        self.effects: dict[object, Effect] = {}

    def scripts(self, stream: Stream) -> tuple[Script, ...]:
        own = {template: self._script(template, stream) for template in stream.uses}
        return tuple(own[template] for template, _ in stream.steps)

    def find_cells(self) -> None:
        arenas: dict[Arena, dict[Footprint, list[Touch]]] = defaultdict(lambda: defaultdict(list))
        for effect in self.effects.values():
            for touch in effect.touches:
                arenas[touch.arena][Footprint.of(touch.tile)].append(touch)
        for touches in arenas.values():
            for same, cells in zip(touches.values(), cut(list(touches)), strict=True):
                for touch in same:
                    touch.cells = cells

    def _script(self, template: Template, stream: Stream) -> Script:
        key = template, stream.vector_core
        if key not in self.by_template:
            script, content = Script(list), []
            for index, instruction in enumerate(template.instructions):
                for pipe, op in self._ops(instruction, index, stream):
                    script[pipe].append(op)
                    content.append((pipe, index, instruction.source, op.waits, op.effect, op.drains, op.sets))
            self.by_template[key] = self.by_content.setdefault((stream.vector_core, *content), script)
        return self.by_template[key]

    def _ops(self, instruction: Instruction, index: int, stream: Stream) -> Iterator[tuple[Pipe, Op]]:
        pipe = instruction.pipe
        if isinstance(instruction, Work):
            effect = self._effect(instruction, stream.vector_core)
            yield pipe, Op(instruction, index, instruction.trails, effect, _in_order(instruction), instruction.leads)
        elif isinstance(instruction, SetFlag):
            flag = instruction.flag
            yield pipe, Op(instruction, index, sets=Outgoing(flag) if isinstance(flag, CrossFlag) else flag)
        elif isinstance(instruction, WaitFlag):
            yield pipe, Op(instruction, index, waits=instruction.flag)
        elif isinstance(instruction, Barrier):
            yield pipe, Op(instruction, index, drains=True)
            for other in PIPES[stream.kind] if pipe is Pipe.S else ():
                yield other, Op(instruction, index, sets=(Link.DRAINED, other))
                yield pipe, Op(instruction, index, waits=(Link.DRAINED, other))
        if pipe is Pipe.S and isinstance(instruction, WaitFlag | Barrier):  # it holds all later issue
            for other in PIPES[stream.kind]:
                yield pipe, Op(instruction, index, sets=(Link.ISSUED, other))
                yield other, Op(instruction, index, waits=(Link.ISSUED, other))

    def _effect(self, work: Work, vector_core: int | None) -> Effect:
        reads, writes = work.reads, work.writes
        key = type(work), vector_core, tuple(map(_identity, reads)), tuple(map(_identity, writes))
        if key not in self.effects:
            views = [(view, False) for view in reads] + [(view, True) for view in writes]
            self.effects[key] = Effect(
                [Touch(view, arena(view, vector_core), written) for view, written in views if isinstance(view, Tile)],
                any(isinstance(view, Region) and view.tensor.role != "input" for view, _ in views),
            )
        return self.effects[key]


def arena(tile: Tile, vector_core: int | None) -> Arena:
    owner = tile.buffer.vector_core if vector_core is None else vector_core
    return tile.memory, owner if tile.memory is Memory.UB else 0


def _identity(view: View) -> Hashable:
    if isinstance(view, Region):
        return view.tensor, view.rows, view.columns
    buffer = view.buffer
    place = buffer.name, buffer.memory, buffer.vector_core, buffer.address, buffer.transposed
    return place, view.dtype.name, view.start, view.rows, view.columns, view.pitch, view.flat


def _in_order(work: Work) -> bool:
    """Copies on one pipe overlap. The hardware or the compiler orders vector work, and Mmads unless they are small."""
    if isinstance(work, Mmad):
        return ceil_div(work.c.rows, FRACTAL_ROWS) * ceil_div(work.c.columns, FRACTAL_ROWS) >= SMALL_MMAD
    return work.pipe is Pipe.V
