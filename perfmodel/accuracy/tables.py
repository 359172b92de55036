"""Tables of measured kernel times. A prediction sees a row's `Setup`, and never its labels or its times."""

import re
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cache, partial
from math import isfinite
from pathlib import Path
from typing import Any, Literal, NamedTuple

from perfmodel import kernels
from perfmodel.accuracy import mstuner, notation
from perfmodel.base.errors import InputError
from perfmodel.base.resources import shipped
from perfmodel.base.schema import validate
from perfmodel.base.table_file import Line, Remark, long_table, read_table
from perfmodel.chip import DEFAULT_CHIP, Chip, load_chip
from perfmodel.lang import Data
from perfmodel.program.program import Program
from perfmodel.study.scenario import Case
from perfmodel.workloads.profile_file import DURATIONS
from perfmodel.workloads.profile_file import MAX_BYTES as MAX_PROFILE_BYTES

Subset = Literal["left_out", "timed_otherwise", "fitted", "own"]
"""Rows that a fit never saw, and those of them from a board with another launch; those of the fit; or a user's."""

_FOLDER = shipped("configs") / "measurements"
_TASK = "task_us"
_CUBE_TIMES = {name: name for name in ("aicore_us", "mac_us", "scalar_us", "mte1_us", "mte2_us", "fixpipe_us")}
_VECTOR_TIMES = {name: name for name in ("aiv_us", "vec_us")} | {
    name: f"aiv_{name}" for name in ("scalar_us", "mte2_us", "mte3_us")
}
_TIMES = {_TASK, mstuner.TIME, "core_us", *_CUBE_TIMES, *_VECTOR_TIMES}
_COMMON = {*_TIMES, "kernel", "chip", "l2_start", "id", "family", "group", "source", "notes", "l2_hit_rate"}
_PROFILER_COLUMNS = {"op_name", "op_type", "task_type", "type", "accelerator_core", "input_shapes"}


class Setup(NamedTuple):
    kernel: str
    params: dict[str, Any]
    chip: Chip
    l2_start: Literal["cold", "warm"]
    steps: int | None = None
    """In a scale model: how many templates each core runs."""
    scale: float = 1
    """How many times more work it stands for."""
    l2_holds: tuple[str, ...] = ()
    whole: bool = False
    """It has no scale model."""
    recording: Hashable = None
    """If it is given, setups with the same one differ only in their chips' timing and in their scale."""
    launches: tuple[Program, ...] = ()
    """In place of a built-in kernel: those of an Ascend C program, of which the last is timed."""

    def case(self) -> Case:
        kernel = kernels.built_in(self.kernel)
        params = validate(kernel.params, self.params)
        return Case(self.kernel, self.kernel, kernel, params, self.chip, self.l2_start, Data())

    def program(self) -> Program:
        """All of its steps."""
        program = self.case().record().program
        assert program
        return program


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
    subset: Subset = "own"
    source: str = ""
    """Who published it."""
    compiled: bool = False
    """A compiler inserted its waits, and they are not known."""

    def on(self, chip: Chip) -> "Measurement":
        return replace(self, setup=self.setup._replace(chip=chip))


def shipped_tables() -> list[Path]:
    return sorted(_FOLDER.glob("*.csv"))


def read_measurements(
    paths: Sequence[Path],
    chip: Chip | None = None,
    fitted: bool = True,
    remark: Callable[[Remark], None] = lambda _: None,
) -> list[Measurement]:
    """`chip` is for rows that name none, or one that is unknown. Each row that is not returned gets a `remark`."""
    rows, reasons = [], []
    for path in paths:
        find = cache(partial(_named_chip, folder=path.parent, fitted=fitted))
        lines = read_table(path, (_TASK, mstuner.TIME), _TIMES, remark, partial(_refuse_profile, path))
        _refuse_misspelt(path, lines)
        ignored: dict[str, str] = {}
        for given in lines:
            line = _without_own_columns(given, remark)
            try:
                rows.append(_measurement(line, path, _chip(line, chip, find, remark), find))
            except mstuner.UnusableRow as reason:
                remark(Remark(line.where, str(reason), _name(line, path)))
                reasons.append(f"{line.where}: {reason}")
            else:
                ignored |= _ignored(line, rows[-1].setup.kernel)
        for text in ignored.values():
            remark(Remark(str(path), text))
    if not rows:
        raise InputError(f"no row can be used. The first is {reasons[0]}")
    return rows


def is_profile(path: Path) -> bool:
    """False for a file that cannot be read, or only once."""
    if not path.is_file():
        return False
    with suppress(InputError), long_table(path, (_TASK, *DURATIONS), MAX_PROFILE_BYTES) as table:
        return _lists_launches(table.header)
    return False


def _lists_launches(names: list[str]) -> bool:
    has = set(names).intersection
    return bool(has(DURATIONS) and has(_PROFILER_COLUMNS) and not has({_TASK, "description"}))


def _refuse_profile(path: Path, names: list[str]) -> None:
    if _lists_launches(names):
        raise InputError(
            f"{path} is a profiler's list of launches (op_summary or kernel_details), which records no tiling. "
            "Give it to `profile`, or to `calibrate` with no table of another kind"
        )


def _refuse_misspelt(path: Path, lines: list[Line]) -> None:
    """A user's own columns are welcome, unless one looks like a slip for a column of the shipped tables."""
    columns = {column for line in lines for column in line.cells}
    usual = _COMMON.union(notation.MATMUL_NOTATION, notation.columns("copy"), notation.columns("elementwise"))
    for column in sorted(columns - usual - notation.columns("matmul").keys()) if _TASK in columns else ():
        if meant := get_close_matches(column, usual - columns, n=1, cutoff=0.85):
            raise InputError(f"{path}: unknown column {column!r}. Did you mean {meant[0]!r}?")


def _without_own_columns(line: Line, remark: Callable[[Remark], None]) -> Line:
    """A user's column may happen to have a parameter's name, as in `library: CATLASS`."""
    own = notation.strangers(line)
    for column in own:
        remark(Remark(line.where, f"{line.cells[column]!r:.40} is no value of the parameter {column}, and is ignored"))
    return replace(line, texts=line.texts | dict.fromkeys(own, ""))


def _ignored(line: Line, kernel: str) -> dict[str, str]:
    known = {*_COMMON, "config_certainty", *notation.columns(kernel), *(mstuner.COLUMNS if _from_mstuner(line) else ())}
    return {
        f"{kernel} {column}": f"the column {column!r} means nothing in a {kernel} row, and is ignored"
        for column in line.cells
        if column not in known
    }


def _from_mstuner(line: Line) -> bool:
    return mstuner.TIME in line.texts and _TASK not in line.cells


def _name(line: Line, path: Path) -> str:
    row = line.where.rpartition(":")[2]
    return line.cells.get("case_id", row) if _from_mstuner(line) else line.cells.get("id", f"{path.stem}:{row}")


def _named_chip(name: str, folder: Path, fitted: bool) -> Chip:
    """Beside the built-in chips and the user's files, a row may name one of the shipped rows' boards."""
    boards = {path.stem: str(path) for path in (_FOLDER / "boards").glob("*.yaml")}
    return load_chip(boards.get(name, name), folder, fitted=fitted)


def _chip(line: Line, given: Chip | None, find: Callable[[str], Chip], remark: Callable[[Remark], None]) -> Chip | None:
    try:
        return find(line.cells["chip"]) if "chip" in line.cells else given
    except InputError as error:
        if given is None:
            raise line.error("chip", str(error)) from None
        remark(Remark(line.where, f"{given.name} stands for {line.cells['chip']!r:.60}, which is no usable chip"))
        return given


def _measurement(line: Line, path: Path, chip: Chip | None, find: Callable[[str], Chip]) -> Measurement:
    cells, group = line.cells, line.cells.get("group")
    if _from_mstuner(line):
        family, settled = mstuner.described(line)
        kernel, params, task = "matmul", notation.parameters(line, "matmul", settled), mstuner.TIME
        group = "/".join(str(params[name]) for name in ("m", "n", "k", "dtype", "a_layout", "b_layout"))
        if chip is None and "950" not in family:
            raise InputError(f"{path}: msTuner does not record the chip; name it with --chip")
        chip = chip or find(DEFAULT_CHIP)
    else:
        kernel, family, task = notation.kernel_of(line), cells.get("family", path.stem), _TASK
        params = notation.parameters(line, kernel)
        if chip is None:
            raise line.error("chip", "name it here or with --chip")
    start = cells.get("l2_start", "cold").lower()
    if start not in ("cold", "warm"):
        raise line.error("l2_start", f"expected cold, warm or nothing, got {start!r:.40}")
    on_cube = kernel == "matmul" or str(params.get("dst")).lower() == "l1"
    keys = (_CUBE_TIMES if on_cube else _VECTOR_TIMES) | {"core_us": "aicore_us" if on_cube else "aiv_us"}
    profile = {key: _time(line, column) for column, key in keys.items() if line.number(column)}
    setup = Setup(kernel, params, chip, "warm" if start == "warm" else "cold")
    labels = _name(line, path), family, group
    compiled = "compiler_sync" in cells.get("extras", "").lower()
    subset: Subset = "fitted" if path.resolve().parent == _FOLDER else "own"
    source = re.split(r"[:@](?!//)", cells.get("source", path.stem))[0].strip()
    return Measurement(setup, line.where, *labels, _time(line, task), profile, subset, source, compiled)


def _time(line: Line, column: str) -> float:
    time = line.number(column)
    if time is None or not isfinite(time) or not 1e-6 < time < 1e12:
        raise line.error(column, f"expected a time above zero, got {line.cells.get(column, 'nothing')}")
    return time
