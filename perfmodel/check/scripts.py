"""Turns templates into what each pipe does, and groups the AI cores that do the same on chip.

Where a copy lies in GM is left out, so cores that differ only in their share of the tensors are alike.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from perfmodel.base.arith import ceil_div
from perfmodel.check.cells import cut
from perfmodel.check.layouts import geometry
from perfmodel.numerics.layouts import FRACTAL_ROWS
from perfmodel.program.cube_work import FractalLoad
from perfmodel.program.footprints import Footprint
from perfmodel.program.instructions import AnyFlag, Barrier, CrossFlag, Instruction, SetFlag, WaitFlag
from perfmodel.program.program import Program, Stream, Template
from perfmodel.program.storage import Arena, View, arena
from perfmodel.program.tensors import Allocation, Region
from perfmodel.program.tiles import Tile
from perfmodel.program.units import PIPES, Memory, Pipe
from perfmodel.program.work import SMALL_MMAD, Mmad, Work


class Link(Enum):
    """How the scalar unit and a pipe wait for each other without a flag."""

    ISSUED = auto()
    DRAINED = auto()


class Outgoing(NamedTuple):
    """A core's sets of a cross-core flag, before they reach any counter."""

    flag: CrossFlag
    outgoing: bool = True


Line = AnyFlag | Outgoing | tuple[Link, Pipe]
"""Whatever carries signals from one pipe to another."""


@dataclass(slots=True, eq=False)
class Touch:
    """An on-chip operand."""

    tile: Tile
    arena: Arena
    writes: bool
    cells: list[int] = field(default_factory=list)
    geometry: Hashable = None
    """Of its matrix. None if some strides address its buffer, whose views are then meant as they lie."""


@dataclass(slots=True, eq=False)
class Effect:
    """What work does to memory. Instructions that differ only in their place in GM share one."""

    touches: list[Touch]
    shared: bool
    """It reads or writes an allocation that the launch writes. The others cannot race."""


@dataclass(slots=True, eq=False)
class Action:
    """A pipe's part in an instruction. It waits, works, drains and sets, in that order."""

    instruction: Instruction
    index: int
    """The instruction's place in its template."""
    waits: Line | None = None
    effect: Effect | None = None
    drains: bool = False
    """The pipe's next instruction starts only when all before it is done."""
    sets: Line | None = None


class Script(defaultdict[Pipe, list[Action]]):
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
    writer = _Scripter({tensor.allocation for tensor in program.tensors.values() if tensor.written})
    clusters: dict[Hashable, Cluster] = {}
    for streams in members.values():
        scripts = tuple(map(writer.scripts, streams))
        clusters.setdefault(scripts, Cluster(scripts)).members.append(streams)
    writer.find_cells()
    return list(clusters.values())


class _Scripter:
    def __init__(self, written: set[Allocation]) -> None:
        self.written = written
        self.by_template: dict[tuple[Template, int | None], Script] = {}
        self.by_content: dict[Hashable, Script] = {}
        self.effects: dict[object, Effect] = {}

    def scripts(self, stream: Stream) -> tuple[Script, ...]:
        own = {template: self._script(template, stream) for template in stream.uses}
        return tuple(own[template] for template, _ in stream.steps)

    def find_cells(self) -> None:
        arenas: dict[Arena, dict[Footprint, list[Touch]]] = defaultdict(lambda: defaultdict(list))
        every = [touch for effect in self.effects.values() for touch in effect.touches]
        raw = {(touch.arena, touch.tile.name) for touch in every if touch.tile.pattern or touch.tile.buffer.raw}
        for touch in every:
            arenas[touch.arena][touch.tile.footprint()].append(touch)
            touch.geometry = None if (touch.arena, touch.tile.name) in raw else geometry(touch.tile)
        for touches in arenas.values():
            for same, cells in zip(touches.values(), cut(list(touches)), strict=True):
                for touch in same:
                    touch.cells = cells

    def _script(self, template: Template, stream: Stream) -> Script:
        key = template, stream.vector_core
        if key not in self.by_template:
            script, content = Script(list), []
            for index, instruction in enumerate(template.instructions):
                for pipe, action in self._actions(instruction, index, stream):
                    script[pipe].append(action)
                    content.append(
                        (pipe, index, instruction.source, action.waits, action.effect, action.drains, action.sets)
                    )
            self.by_template[key] = self.by_content.setdefault((stream.vector_core, *content), script)
        return self.by_template[key]

    def _actions(self, instruction: Instruction, index: int, stream: Stream) -> Iterator[tuple[Pipe, Action]]:
        pipe = instruction.pipe
        if isinstance(instruction, Work):
            effect = self._effect(instruction, stream.vector_core)
            yield (
                pipe,
                Action(instruction, index, instruction.trails, effect, _in_order(instruction), instruction.leads),
            )
        elif isinstance(instruction, SetFlag):
            flag = instruction.flag
            yield pipe, Action(instruction, index, sets=Outgoing(flag) if isinstance(flag, CrossFlag) else flag)
        elif isinstance(instruction, WaitFlag):
            yield pipe, Action(instruction, index, waits=instruction.flag)
        elif isinstance(instruction, Barrier):
            yield pipe, Action(instruction, index, drains=True)
            for other in PIPES[stream.kind] if pipe is Pipe.S else ():
                yield other, Action(instruction, index, sets=(Link.DRAINED, other))
                yield pipe, Action(instruction, index, waits=(Link.DRAINED, other))
        if pipe is Pipe.S and isinstance(instruction, WaitFlag | Barrier | Work):  # it holds all later issue
            for other in PIPES[stream.kind]:
                yield pipe, Action(instruction, index, sets=(Link.ISSUED, other))
                yield other, Action(instruction, index, waits=(Link.ISSUED, other))

    def _effect(self, work: Work, vector_core: int | None) -> Effect:
        reads, writes = work.reads, work.writes
        key = type(work), work.atomic, vector_core, tuple(map(_identity, reads)), tuple(map(_identity, writes))
        if key not in self.effects:
            views = [(view, False) for view in reads] + [(view, True) for view in writes]
            self.effects[key] = Effect(
                [Touch(view, arena(view, vector_core), written) for view, written in views if isinstance(view, Tile)],
                any(isinstance(view, Region) and view.tensor.allocation in self.written for view, _ in views),
            )
        return self.effects[key]


def _identity(view: View) -> Hashable:
    if isinstance(view, Region):
        return view.tensor.allocation, view.dtype, view.rows, view.columns
    buffer = view.buffer
    place = buffer.name, buffer.memory, buffer.vector_core, buffer.address, buffer.transposed
    return (
        place,
        view.dtype.name,
        view.start,
        view.rows,
        view.columns,
        view.pitch,
        view.flat,
        view.base,
        view.height,
        view.pattern,
    )


def _in_order(work: Work) -> bool:
    """Copies on one pipe overlap. The hardware or the compiler orders vector work, and Mmads unless they are small."""
    if isinstance(work, Mmad):
        return ceil_div(work.c.rows, FRACTAL_ROWS) * ceil_div(work.c.columns, FRACTAL_ROWS) >= SMALL_MMAD
    factors = any(view.memory is Memory.FIXPIPE_BUFFER for view in (*work.reads, *work.writes))
    to_l0 = isinstance(work, FractalLoad) and work.pipe is Pipe.MTE1  # programs load over a load's spare fractals
    return factors or to_l0 or work.pipe in (Pipe.V, Pipe.S)
