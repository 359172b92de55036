"""Runs the rows of a table on the ordinary kernels, on several processes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

from perfmodel.accuracy.tables import Measurement, Setup
from perfmodel.base.errors import InputError
from perfmodel.search.workers import Processes
from perfmodel.sim.device import simulate
from perfmodel.study.figures import figures
from perfmodel.study.launches import remark_if_long

_WITH_INIT = ("aicore_us", "scalar_us", "aiv_us", "aiv_scalar_us")


class Prediction(NamedTuple):
    task_us: float
    profile: dict[str, float]
    traffic: dict[str, int]


Predictor = Callable[[Sequence[Sequence[Setup]]], list[list[Prediction]]]
"""`predict` for each of several batches."""


def predict(setups: Sequence[Setup]) -> list[Prediction]:
    """For setups that differ only in their chips' timing, which share a recording where they can."""
    predictions, programs = [], {}
    for setup in setups:
        # This is all that a recording takes from the values that are ever fitted.
        key = setup.chip.scalar.matmul_operations if "library" in setup.params else None
        if key not in programs:
            programs[key] = setup.program()
        found = figures(simulate(programs[key], setup.chip, warm=setup.l2_start == "warm", held=setup.l2_holds))
        task_us, profile = found["task_us"], found["profile"]
        if setup.scale != 1:  # the launch is paid once
            launch, init = found["loads"]["launch"] * task_us, setup.chip.launch.init / 1000
            task_us = launch + (task_us - launch) * setup.scale
            once = {name: init if name in _WITH_INIT and time > 0 else 0 for name, time in profile.items()}
            profile = {name: once[name] + (time - once[name]) * setup.scale for name, time in profile.items()}
        predictions.append(Prediction(task_us, profile, found["traffic"]))
    return predictions


@contextmanager
def predictor(jobs: int | None) -> Iterator[Predictor]:
    """All of its calls share one pool of processes."""
    pool: Processes[list[Prediction]] = Processes(jobs, died=[])

    def predict_all(batches: Sequence[Sequence[Setup]]) -> list[list[Prediction]]:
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
    for row in rows:
        try:
            case = row.setup.case()
            remark_if_long(row.where, [(case, case.record(), False)])
        except InputError as error:
            raise InputError(f"{row.where}: {error}") from None
