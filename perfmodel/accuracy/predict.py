"""Runs the rows of a table on the ordinary kernels, on several processes."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

from perfmodel.accuracy.tables import Measurement, Setup
from perfmodel.base.errors import InputError
from perfmodel.program.program import Program
from perfmodel.search.workers import Processes
from perfmodel.sim.device import Device, simulate
from perfmodel.study.figures import figures
from perfmodel.study.launches import remark_if_long

RECORDINGS_KEPT = 500
_recordings: dict[Hashable, Program] = {}
"""A worker's, the least recently used first."""


class Prediction(NamedTuple):
    task_us: float
    profile: dict[str, float]
    traffic: dict[str, int]
    loads: dict[str, float]


Predictor = Callable[[Sequence[Sequence[Setup]]], list[list[Prediction]]]
"""`predict` for each of several batches."""


def predict(setups: Sequence[Setup]) -> list[Prediction]:
    predictions = []
    for setup in setups:
        found = figures(simulate(_program(setup), setup.chip, warm=setup.l2_start == "warm", held=setup.l2_holds))
        task_us, profile = found["task_us"], found["profile"]
        if setup.scale != 1:  # the launch is paid once
            launch, times = found["loads"]["launch"] * task_us, setup.chip.launch
            task_us = launch + (task_us - launch) * setup.scale
            starts = dict.fromkeys(("aicore_us", "aiv_us"), times.init)
            starts |= dict.fromkeys(("scalar_us", "aiv_scalar_us"), min(times.init, times.init_busy))
            once = {name: starts.get(name, 0) / 1000 if time else 0 for name, time in profile.items()}
            profile = {name: once[name] + (time - once[name]) * setup.scale for name, time in profile.items()}
        predictions.append(Prediction(task_us, profile, found["traffic"], found["loads"]))
    return predictions


def _program(setup: Setup) -> Program:
    # This is all that a recording takes from the values that are ever fitted.
    library = setup.chip.scalar.matmul_operations if "library" in setup.params else None
    key = setup.recording, repr(setup.params), setup.steps, library
    program = _recordings.pop(key, None) or (
        _program(setup._replace(steps=None)).start(setup.steps) if setup.steps else setup.program()
    )
    if setup.recording:
        _recordings[key] = program
    if len(_recordings) > RECORDINGS_KEPT:
        del _recordings[next(iter(_recordings))]
    return program


def _in_order(batches: Sequence[Sequence[Setup]]) -> list[list[Prediction]]:
    """For the rows of one Ascend C program, whose recording cannot travel to a worker. It runs once on each chip."""
    devices: dict[int, tuple[Device, list[Prediction]]] = {}

    def last(setup: Setup) -> Prediction:
        if id(setup.chip) not in devices:
            devices[id(setup.chip)] = Device(setup.chip), []
        device, done = devices[id(setup.chip)]
        for program in setup.launches[len(done) :]:
            found = figures(device.launch(program))
            done.append(Prediction(*(found[name] for name in Prediction._fields)))
        return done[len(setup.launches) - 1]

    return [[last(setup) for setup in batch] for batch in batches]


@contextmanager
def predictor(jobs: int | None) -> Iterator[Predictor]:
    """All of its calls share one pool of processes."""
    pool: Processes[list[Prediction]] = Processes(jobs, died=[])

    def predict_all(batches: Sequence[Sequence[Setup]]) -> list[list[Prediction]]:
        if batches and batches[0][0].launches:
            return _in_order(batches)
        found = {}
        for number, predictions in pool.map(predict, batches):
            if not predictions:
                setup = batches[number][0]
                raise InputError(
                    f"a worker died each time that it ran {setup.kernel} {setup.params}; is there enough memory?"
                )
            found[number] = predictions
        return [found[number] for number in range(len(batches))]

    with closing(pool):
        yield predict_all


def require_legal(rows: Sequence[Measurement]) -> None:
    """Refuses an illegal row, by its line, before any is simulated."""
    for row in (row for row in rows if not row.setup.launches):
        try:
            case = row.setup.case()
            remark_if_long(row.where, [(case, case.record(), False)])
        except InputError as error:
            raise InputError(f"{row.where}: {error}") from None
