"""Tables of measured kernel times. A prediction sees a row's `Setup`, and never its labels or its times."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, partial
from math import isfinite
from pathlib import Path
from typing import Any, Literal, NamedTuple

from perfmodel import kernels
from perfmodel.base.errors import InputError
from perfmodel.base.resources import shipped
from perfmodel.base.schema import validate
from perfmodel.base.table_file import Line, read_table
from perfmodel.chip import DEFAULT_CHIP, Chip, load_chip
from perfmodel.lang import Data
from perfmodel.program.program import Program
from perfmodel.study.accuracy.notation import COLUMNS, kernel_and_params, mstuner_params
from perfmodel.study.scenario import Case

_TASK, _MSTUNER_TASK = "task_us", "task_duration(us)"
_CUBE_TIMES = {name: name for name in ("aicore_us", "mac_us", "scalar_us", "mte1_us", "mte2_us", "fixpipe_us")}
_VECTOR_TIMES = {name: name for name in ("aiv_us", "vec_us")} | {
    name: f"aiv_{name}" for name in ("scalar_us", "mte2_us", "mte3_us")
}
_TIMES = {_TASK, _MSTUNER_TASK, "core_us", *_CUBE_TIMES, *_VECTOR_TIMES}
_KNOWN = {*COLUMNS, *_TIMES, "kernel", "chip", "l2_start", "id", "family", "group", "source", "notes", "l2_hit_rate"}


class Setup(NamedTuple):
    kernel: str
    params: dict[str, Any]
    chip: Chip
    l2_start: Literal["cold", "warm"]
    steps: int | None = None
    """In a scale model: how many templates each core runs."""
    scale: float = 1
    """How many times more work it stands for."""

    def case(self) -> Case:
        kernel = kernels.built_in(self.kernel)
        params = validate(kernel.params, self.params)
        return Case(self.kernel, self.kernel, kernel, params, self.chip, self.l2_start, Data())

    def program(self) -> Program:
        program = self.case().record().program
        assert program
        return replace(program, streams=[replace(each, steps=each.steps[: self.steps]) for each in program.streams])


@dataclass(frozen=True)
class Measurement:
    setup: Setup
    where: str
    id: str
    family: str
    group: str | None
    """Rows of one group do the same work in different ways."""
    task_us: float
    profile: dict[str, float]
    """The pipe times that are given, under the keys of a run's profile."""

    def on(self, chip: Chip) -> "Measurement":
        return replace(self, setup=self.setup._replace(chip=chip))


def shipped_tables() -> list[Path]:
    return sorted((shipped("configs") / "measurements").glob("*.csv"))


def read_measurements(paths: Sequence[Path], chip: Chip | None = None, fitted: bool = True) -> list[Measurement]:
    """`chip` is for rows that name none, or one that is unknown."""
    rows = []
    for path in paths:
        find = cache(partial(load_chip, folder=path.parent, fitted=fitted))
        rows += [_measurement(line, path, chip, find) for line in _lines(path)]
    return rows


def _lines(path: Path) -> list[Line]:
    lines = read_table(path, (_TASK, _MSTUNER_TASK), _TIMES)
    columns = {column for line in lines for column in line.cells}
    for column in sorted(columns - _KNOWN) if _TASK in columns else ():  # a user's own columns are welcome
        for meant in get_close_matches(column, _KNOWN - columns, n=1, cutoff=0.85):
            raise InputError(f"{path}: unknown column {column!r}. Did you mean {meant!r}?")
    return lines


def _measurement(line: Line, path: Path, chip: Chip | None, find: Callable[[str], Chip]) -> Measurement:
    cells, row = line.cells, line.where.rpartition(":")[2]
    if _MSTUNER_TASK in cells or "case_id" in cells:
        family, params = mstuner_params(line)
        if chip is None and "950" not in family:
            raise InputError(f"{path}: msTuner does not record the chip; name it with --chip")
        work = "/".join(str(params[name]) for name in ("m", "n", "k", "dtype", "a_layout", "b_layout"))
        setup = Setup("matmul", params, chip or find(DEFAULT_CHIP), "cold")
        return Measurement(setup, line.where, cells.get("case_id", row), family, work, _time(line, _MSTUNER_TASK), {})

    kernel, params = kernel_and_params(line)
    start = cells.get("l2_start", "cold").lower()
    if start not in ("cold", "warm"):
        raise line.error("l2_start", f"expected cold, warm or nothing, got {start!r:.40}")
    if "chip" in cells:
        try:
            chip = find(cells["chip"])
        except InputError as error:
            if chip is None:
                raise line.error("chip", str(error)) from None
    if chip is None:
        raise line.error("chip", "name it here or with --chip")
    on_cube = kernel == "matmul" or str(params.get("dst")).lower() == "l1"
    keys = (_CUBE_TIMES if on_cube else _VECTOR_TIMES) | {"core_us": "aicore_us" if on_cube else "aiv_us"}
    profile = {key: _time(line, column) for column, key in keys.items() if line.number(column)}
    setup = Setup(kernel, params, chip, "warm" if start == "warm" else "cold")
    labels = cells.get("id", f"{path.stem}:{row}"), cells.get("family", path.stem), cells.get("group")
    return Measurement(setup, line.where, *labels, _time(line, _TASK), profile)


def _time(line: Line, column: str) -> float:
    time = line.number(column)
    if time is None or not isfinite(time) or not 1e-6 < time < 1e12:
        raise line.error(column, f"expected a time above zero, got {line.cells.get(column, 'nothing')}")
    return time
