"""Lower bounds on a launch's duration, from a run in which no AI core waits for memory or for another."""

import numpy as np

from perfmodel.program.units import CoreKind
from perfmodel.sim.accelerator.engine import Accelerator
from perfmodel.sim.records import Floors


def floors(accelerator: Accelerator) -> Floors:
    """It must be an unhindered one. Of the AI cores that run the same templates, only the first is run."""
    lowered, streams, starts = accelerator.lowered, accelerator.streams, np.array(accelerator.starts)
    clusters: dict[int, list[int]] = {}
    for number, stream in enumerate(streams):
        clusters.setdefault(stream.cluster, []).append(number)
    steps, firsts = np.split(lowered.templates, lowered.first_steps[1:-1]), dict[object, list[int]]()
    models = np.arange(len(streams))
    for cores in clusters.values():
        models[cores] = firsts.setdefault(tuple((streams[core].kind, steps[core].tobytes()) for core in cores), cores)
    copies = models != np.arange(len(streams))
    accelerator.cores["step"][copies] = accelerator.cores["last_step"][copies]

    accelerator.advance()
    ends = starts + (accelerator.ends() - starts)[models] + accelerator.costs.completion
    is_cube = np.array([stream.kind is CoreKind.AIC for stream in streams])
    return Floors(int(ends.max()), int(max(ends[own].mean() for own in (is_cube, ~is_cube) if own.any())))
