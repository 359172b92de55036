"""The instructions of a simulation as slices of time, for plots and traces."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator
from functools import cache
from heapq import merge
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from perfmodel.base.notebook import file_name
from perfmodel.program.instructions import Source
from perfmodel.program.program import Stream, Template
from perfmodel.program.units import Pipe
from perfmodel.program.work import Work
from perfmodel.sim.records import Simulation

_ABOVE_PACKAGE = Path(__file__).parents[2]


class Slice(NamedTuple):
    core: str
    pipe: str
    name: str
    phase: str
    source: str
    start_us: float
    end_us: float
    waiting_us: float
    """Of its start, how long FixPipe waited for the cube under the unit flag."""
    missed_l2: bool


class Gap(NamedTuple):
    """Time in which a pipe has work that the slices lack."""

    core: str
    pipe: str
    start_us: float
    end_us: float
    busy: float | None
    """The share of the whole task for which the pipe is busy. The scalar unit has none."""


def short_source(source: Source) -> str:
    """The line, with its file named from the package, or from the working folder if it lies there."""
    return f"{_short_path(file_name(source.file), Path.cwd())}:{source.line}"


@cache
def _short_path(file: str, folder: Path) -> str:
    path = Path(file)
    if path.is_relative_to(_ABOVE_PACKAGE / "perfmodel"):
        folder = _ABOVE_PACKAGE
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def slices(simulation: Simulation, clusters: Container[int]) -> Iterator[Slice]:
    """The work in the trace, on these AI cores."""
    for stream in simulation.trace:
        if stream.cluster in clusters:
            yield from _slices(simulation, stream)


def first_slices(simulation: Simulation, cluster: int, limit: int) -> list[Slice]:
    """Of one AI core, with its cores cut at about the same time. Each pipe's are in order."""
    each = (_slices(simulation, stream) for stream in simulation.trace if stream.cluster == cluster)
    return list(islice(merge(*each, key=lambda piece: piece.start_us), limit))


def _slices(simulation: Simulation, stream: Stream) -> Iterator[Slice]:
    to_us, source, core = simulation.costs.to_us, cache(short_source), stream.name
    for event in simulation.trace[stream].events:
        if isinstance(work := event.instruction, Work):
            yield Slice(
                core,
                str(work.pipe),
                work.name,
                work.phase,
                source(work.source),
                to_us(event.start),
                to_us(event.end),
                to_us(event.begin - event.start),
                event.hbm_bytes > 0,
            )


def gaps(simulation: Simulation, cluster: int, pieces: Iterable[Slice]) -> Iterator[Gap]:
    """What these first slices of an AI core leave out.

    A gap starts at its pipe's last slice, and not at the trace's cut, since work that was under way then is missing.
    """
    to_us, counts, ends = simulation.costs.to_us, Counter[tuple[str, str]](), dict[tuple[str, str], float]()
    for piece in pieces:
        counts[piece.core, piece.pipe] += 1
        ends[piece.core, piece.pipe] = piece.end_us
    for stream in (stream for stream in simulation.cores if stream.cluster == cluster):
        core, totals = simulation.cores[stream], Counter[Pipe]()
        for template, uses in stream.uses.items():
            totals.update({pipe: uses * count for pipe, count in _work_by_pipe(template).items()})
        for pipe, total in totals.items():
            if counts[lane := (stream.name, str(pipe))] < total:
                busy = core.pipes[pipe].busy / simulation.duration if pipe in core.pipes else None
                yield Gap(*lane, ends.get(lane, to_us(core.start)), to_us(core.end), busy)


def _work_by_pipe(template: Template) -> Counter[Pipe]:
    if _work_by_pipe not in template.derived:
        template.derived[_work_by_pipe] = Counter(each.pipe for each in template.instructions if isinstance(each, Work))
    counts: Counter[Pipe] = template.derived[_work_by_pipe]
    return counts


def cut_us(simulation: Simulation, clusters: Container[int]) -> float | None:
    """From when the trace of these AI cores lacks instructions, if it lacks any."""
    cuts = [trace.cut for stream, trace in simulation.trace.items() if stream.cluster in clusters]
    return min((simulation.costs.to_us(cut) for cut in cuts if cut is not None), default=None)
