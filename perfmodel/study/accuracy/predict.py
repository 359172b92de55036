"""Runs the rows of a table on the ordinary kernels, on several processes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from joblib import Parallel, cpu_count, delayed

from perfmodel.base.errors import InputError
from perfmodel.sim.simulate import simulate
from perfmodel.study.accuracy.tables import Measurement, Setup
from perfmodel.study.figures import figures

_WITH_INIT = ("aicore_us", "scalar_us", "aiv_us", "aiv_scalar_us")


class Prediction(NamedTuple):
    task_us: float
    profile: dict[str, float]
    traffic: dict[str, int]


def predict(setups: Sequence[Setup]) -> list[Prediction]:
    """For setups that differ only in their chips' timing, which share a recording where they can."""
    predictions, programs = [], {}
    for setup in setups:
        # These are all that a recording takes from the values that are ever fitted.
        key = (setup.chip.scalar.library_step, setup.chip.scalar.runtime_tiling) * ("library" in setup.params)
        if key not in programs:
            programs[key] = setup.program()
        found = figures(simulate(programs[key], setup.chip, warm=setup.l2_start == "warm"))
        task_us, profile = found["task_us"], found["profile"]
        if setup.scale != 1:  # the launch is paid once
            launch, init = found["loads"]["launch"] * task_us, setup.chip.launch.init / 1000
            task_us = launch + (task_us - launch) * setup.scale
            once = {name: init * (name in _WITH_INIT and time > 0) for name, time in profile.items()}
            profile = {name: once[name] + (time - once[name]) * setup.scale for name, time in profile.items()}
        predictions.append(Prediction(task_us, profile, found["traffic"]))
    return predictions


def predict_all(batches: Sequence[Sequence[Setup]], jobs: int | None) -> Iterator[list[Prediction]]:
    workers = min(jobs or cpu_count(), len(batches)) or 1
    yield from Parallel(workers, return_as="generator", batch_size=1)(map(delayed(predict), batches))


def require_legal(rows: Sequence[Measurement]) -> None:
    """Refuses an illegal row, by its line, before any is simulated."""
    for row in rows:
        try:
            row.setup.case().record()
        except InputError as error:
            raise InputError(f"{row.where}: {error}") from None
