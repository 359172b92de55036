"""Races in the memories of one AI core."""

from collections import defaultdict
from typing import NamedTuple

from perfmodel.check.findings import Findings, Kind, cite
from perfmodel.check.scripts import Action, Touch
from perfmodel.check.signals import Clock, Lane
from perfmodel.program.storage import Arena
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Pipe


class Access(NamedTuple):
    entry: int
    """In a clock."""
    number: int
    lane: Lane
    action: Action
    touch: Touch

    def cite(self) -> str:
        does = f"{'writes' if self.touch.writes else 'reads'} {self.touch.tile.name}"
        return cite(self.lane.stream, self.action.instruction, does)


class _Uses:
    """Only the accesses that can still race: a pipe's latest stands for its earlier ones."""

    __slots__ = ("clash", "reads", "writes")

    def __init__(self) -> None:
        self.reads: dict[int, Access] = {}
        self.writes: list[Access] = []
        self.clash: tuple[Access, Access] | None = None
        """Unordered writes. They are a race only if their result is read."""


class OnChip:
    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        self.arenas: dict[Arena, dict[int, _Uses]] = defaultdict(lambda: defaultdict(_Uses))
        self.reported: set[tuple[Action, Action]] = set()
        self.racing: set[Action] = set()

    def read(self, access: Access, clock: Clock) -> None:
        cells, entry = self.arenas[access.touch.arena], access.entry
        for byte in access.touch.cells:
            cell = cells[byte]
            for write in cell.writes:
                if clock[write.entry] < write.number:
                    self._race(byte, write, access)
                if write.touch.geometry != access.touch.geometry:
                    self._compare_views(write, access)
            if cell.clash and cell.clash[1].action not in self.racing:  # else it only follows from that race
                self._race(byte, *cell.clash, reader=access)
            cell.reads[entry] = access

    def write(self, access: Access, clock: Clock) -> None:
        cells = self.arenas[access.touch.arena]
        for byte in access.touch.cells:
            cell = cells[byte]
            for read in cell.reads.values():
                if clock[read.entry] < read.number and not _same_work(read, access):
                    self._race(byte, read, access)
            earlier, cell.writes, cell.clash = cell.writes, [access], None
            for write in earlier:
                if clock[write.entry] < write.number and not _same_work(write, access):
                    cell.clash = write, access
                    if write.entry != access.entry:
                        cell.writes.append(write)

    def _compare_views(self, write: Access, read: Access) -> None:
        if write.touch.geometry is None or read.touch.geometry is None:
            return
        tile, reader, writer = read.touch.tile, read.action.instruction, write.action.instruction
        self.findings.add(
            Kind.VIEWS,
            [reader],
            read.lane.cores,
            f"{reader.source}: {tile.name} is read as {_form(tile)}, but line {writer.source.line} wrote it as "
            f"{_form(write.touch.tile)}. In {tile.memory} the chip would scramble it; here the buffer lies row by row. "
            "Slice one view, or address its bytes with `strided`",
        )

    def _race(self, byte: int, first: Access, second: Access, reader: Access | None = None) -> None:
        if (first.action, second.action) in self.reported:
            return
        self.reported.add((first.action, second.action))
        self.racing.update((first.action, second.action))
        tile = second.touch.tile
        names = " and ".join(dict.fromkeys((first.touch.tile.name, tile.name)))
        what = "two writes" if reader else "a read and a write"
        self.findings.add(
            Kind.RACE,
            (first.action.instruction, second.action.instruction),
            first.lane.cores + second.lane.cores,
            f"nothing orders {what} of {names}, at byte {byte:,} of {tile.memory}",
            first.cite(),
            second.cite(),
            *([f"and then {reader.cite()}"] if reader else []),
            *one_pipe_hint(first.lane, second.lane, tile.buffer.raw),
        )


def one_pipe_hint(first: Lane, second: Lane, in_source: bool) -> list[str]:
    if first is not second:
        return []
    what = "Small Mmads" if first.pipe is Pipe.M else "Copies on one pipe"
    call = f"core.barrier(pl.Pipe.{first.pipe.name})" if not in_source else f"PipeBarrier<PIPE_{first.pipe.name}>()"
    return [f"{what} can overlap: put {call} between them."]


def _form(tile: Tile) -> str:
    return f"part of a matrix in fractals, stored {tile.height} x {tile.pitch}" if tile.height else "plain rows"


def _same_work(a: Access, b: Access) -> bool:
    return a.lane is b.lane and a.number == b.number
