"""`perfmodel.assert_kernel`, for users' own test suites."""

import os
from collections.abc import Iterator, Sequence
from math import inf
from numbers import Real
from pathlib import Path

from perfmodel.api.runs import Result, load_result, run
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.report.terminal import check_summary
from perfmodel.report.verdict import in_a_row
from perfmodel.study.changes import Changes
from perfmodel.study.results import Run
from perfmodel.study.scenario import Inputs, ScenarioSource

UPDATE = "PERFMODEL_UPDATE_BASELINES"

_ACCEPT = f"run the tests once with {UPDATE}=1, and commit the file"

Row = Sequence[Run]
"""The launches of the scenario, or of one variant."""


def assert_kernel(
    scenario: ScenarioSource,
    *,
    overrides: Changes | None = None,
    inputs: Inputs | None = None,
    max_us: float | None = None,
    baseline: str | os.PathLike[str] | None = None,
    tolerance: float = 0.01,
    allow_broken_rules: bool = False,
) -> Result:
    """Runs a scenario and its variants with data. Raises AssertionError unless each is right, safe and fast enough.

    Each must match a reference, have no race or other fault, and keep the chip's rules. It may take `max_us`, and a
    share of `tolerance` more than in `baseline`: a result.json, which is written when PERFMODEL_UPDATE_BASELINES is 1.
    A scenario that is refused raises InputError.
    """
    __tracebackhide__ = True  # pytest then shows the user's line
    for name, value in (("max_us", 0 if max_us is None else max_us), ("tolerance", tolerance)):
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < inf:
            raise InputError(f"{name} must be a number from 0, not {value!r:.40}")
    try:
        result = run(scenario, "all", overrides=overrides, inputs=inputs)
    except KernelFault as fault:
        raise AssertionError(f"the kernel is faulty, so it has no time:\n{fault}") from None
    rows = in_a_row(result.runs)
    faults = [*_wrong(result, rows), *(() if allow_broken_rules else _unsafe(result.runs))]
    faults += _over(rows, inf if max_us is None else max_us)
    if baseline is not None and not faults:  # a wrong kernel's time must never become the baseline
        if os.environ.get(UPDATE) == "1":
            _save(result, Path(baseline))
        faults += _slower(rows, Path(baseline), tolerance)
    if faults:
        raise AssertionError("\n".join(faults))
    return result


def _time(row: Row) -> float:
    return sum(each.task_us for each in row)


def _wrong(result: Result, rows: list[Row]) -> Iterator[str]:
    if result.program and result.program.exit_status and not any(each.failed for each in result.runs):
        yield f"the program exits with status {result.program.exit_status}"
    elif not rows:
        yield "the program launches no kernel"
    for row in rows:
        for each in row[-1:] if row[0].source else row:  # a program's last launch carries its verdict
            if each.check and each.failed:
                yield f"{each.name} is wrong: {check_summary(each.check)}"
            elif not each.compared:
                remedy = "the kernel a function under @launch.reference"
                remedy = "source.compare, or an argument's `expected`" if each.source else remedy
                yield f"{each.name} has no reference, so nothing shows that it is right. Give {remedy}"


def _unsafe(runs: Sequence[Run]) -> Iterator[str]:
    for each in (each for each in runs if each.broken_rules):
        heading = f"{each.name} breaks the chip's rules ({', '.join(each.broken_rules)})"
        yield "\n  ".join((f"{heading}. Mend that, or pass allow_broken_rules=True:", *each.warnings))


def _over(rows: list[Row], max_us: float) -> Iterator[str]:
    for row in (row for row in rows if _time(row) > max_us):
        yield f"{row[0].name} takes {_time(row):,.3f} us, over max_us={max_us:g}. perfmodel.explain says where it goes"


def _slower(rows: list[Row], path: Path, tolerance: float) -> Iterator[str]:
    if not path.exists():
        yield f"there is no baseline {path}. To make it, {_ACCEPT}"
        return
    saved = in_a_row(load_result(path).runs)
    # The scenario's own name is only its file's, so that one goes by its place.
    by_name = {row[0].name: row for row in saved[1:]}
    for row in rows:
        name, before = row[0].name, next(iter(saved), None) if row is rows[0] else by_name.get(row[0].name)
        if not before or _task(before) != _task(row):
            yield f"{path} has no time for {name} with these sizes, this chip and this L2. To renew it, {_ACCEPT}"
        elif _time(row) > _time(before) * (1 + tolerance):
            yield (
                f"{name} has become slower: {_time(row):,.3f} us against {_time(before):,.3f} in {path} "
                f"({_time(row) / _time(before) - 1:+.1%}). perfmodel.explain says where the time goes. "
                f"To accept it, {_ACCEPT}"
            )


def _task(row: Row) -> object:
    """What must be the same for two times to be compared."""
    return row[0].chip, row[0].l2_start, row[0].l2_holds, row[0].problem


def _save(result: Result, path: Path) -> None:
    if path.exists():
        try:
            load_result(path)
        except InputError as error:
            raise InputError(f"{error}. It is no baseline, so it stays; move it or choose another name") from None
    scratch = path.with_name(f"{path.name}.{os.getpid()}")  # so that a test beside this one never reads half of it
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch.write_text(result.to_json(), encoding="utf-8")
        scratch.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
