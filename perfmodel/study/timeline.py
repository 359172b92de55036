"""The instructions of a simulation as slices of time, for plots and traces."""

from collections.abc import Container, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from perfmodel.program.instructions import Source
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


def short_source(source: Source) -> str:
    """The line, with its file named from the package, or from the working folder if it lies there."""
    return f"{_short_path(source.file, Path.cwd())}:{source.line}"


@cache
def _short_path(file: str, folder: Path) -> str:
    path = Path(file)
    if path.is_relative_to(_ABOVE_PACKAGE / "perfmodel"):
        folder = _ABOVE_PACKAGE
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def slices(simulation: Simulation, clusters: Container[int] | None = None, limit: int | None = None) -> Iterator[Slice]:
    """The work in the trace, on these AI cores or on all, up to `limit` instructions of each core."""
    to_us, source = simulation.costs.to_us, cache(short_source)
    for stream, trace in simulation.trace.items():
        if clusters is not None and stream.cluster not in clusters:
            continue
        for event in islice((event for event in trace.events if isinstance(event.instruction, Work)), limit):
            work = event.instruction
            assert isinstance(work, Work)
            yield Slice(
                stream.name,
                str(work.pipe),
                work.name,
                work.phase,
                source(work.source),
                to_us(event.start),
                to_us(event.end),
                to_us(event.begin - event.start),
                event.hbm_bytes > 0,
            )


def cut_us(simulation: Simulation, clusters: Container[int]) -> float | None:
    """From when the trace of these AI cores lacks instructions, if it lacks any."""
    cuts = [trace.cut for stream, trace in simulation.trace.items() if stream.cluster in clusters]
    return min((simulation.costs.to_us(cut) for cut in cuts if cut is not None), default=None)
