"""The instructions of a simulation as slices of time, for plots and traces."""

from collections.abc import Iterator
from typing import NamedTuple

from perfmodel.sim.simulate import Simulation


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


def slices(simulation: Simulation) -> Iterator[Slice]:
    """The work of each core that kept its events."""
    to_us = simulation.machine.costs.to_us
    for core in simulation.machine.cores.values():
        for event in core.events or ():
            if work := event.op.work:
                yield Slice(
                    core.stream.name,
                    str(work.pipe),
                    work.name,
                    work.phase,
                    str(work.source),
                    to_us(event.start),
                    to_us(event.end),
                    to_us(event.begin - event.start),
                    event.hbm_bytes > 0,
                )
