"""`perfmodel.run` and `load_result`."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

from perfmodel.api.arrays import load_for_timing
from perfmodel.api.shown import ShownRecord, displayable, table
from perfmodel.base.errors import InputError
from perfmodel.study import results
from perfmodel.study.changes import Changes
from perfmodel.study.launches import DataMode, record_all
from perfmodel.study.run import outcomes
from perfmodel.study.scenario import Case, Inputs, Scenario, ScenarioSource

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from perfmodel.api.retrace import Origin
    from perfmodel.report.html import Section
    from perfmodel.report.painter import Plot


class Run(ShownRecord, results.Run):
    """One launch. Its attributes are the keys of result.json."""

    __slots__ = ("__origin",)  # which pydantic leaves out when it compares, copies or pickles

    def made_by(self, cases: Sequence[Case], place: int | None) -> Self:
        """With these the run can draw its timeline."""
        object.__setattr__(self, "_Run__origin", (cases, place))
        return self

    def _origin(self) -> "Origin | None":
        return getattr(self, "_Run__origin", None)

    def frame(self) -> "DataFrame":
        """One row, with the columns of a sweep."""
        return table([row_of(self, {"name": self.name})])

    def figures(self) -> dict[str, "Figure"]:
        """The roofline, and the timeline unless the run was loaded, copied or made by a search."""
        return super().figures() | ({"timeline": self.timeline()} if self._origin() else {})

    def timeline(self) -> "Figure":
        """The pipes of the first AI core. The launch is simulated again, since a trace would slow every run down."""
        from perfmodel.api.retrace import timeline_of

        if not (origin := self._origin()):
            raise InputError(f"{self.name} keeps only its figures; for a timeline, give its scenario to perfmodel.run")
        return displayable(timeline_of(self, origin)())

    def _plots(self) -> dict[str, "Plot"]:
        return _plots([self])

    def _text(self) -> tuple[str, list["Section"]]:
        return _text([self])

    def _brief(self) -> str:
        return f"{self.name} on {self.chip['name']}, {self.task_us:,.2f} us{_verdict([self])}"


class Result(ShownRecord, results.Result):
    """A scenario's runs, and then its variants'."""

    runs: list[Run]  # type: ignore[assignment]

    def frame(self) -> "DataFrame":
        """A row for each run, with the columns of a sweep."""
        return table([row_of(each, {"name": each.name}) for each in self.runs])

    def figures(self) -> dict[str, "Figure"]:
        """The roofline of all the runs, and the first one's timeline unless it was loaded."""
        traceable = self.runs and self.runs[0]._origin()
        return super().figures() | ({"timeline": self.runs[0].timeline()} if traceable else {})

    def _plots(self) -> dict[str, "Plot"]:
        return _plots(self.runs) if self.runs else {}

    def _text(self) -> tuple[str, list["Section"]]:
        from perfmodel.report.html import Preformatted, Section

        title, sections = _text(self.runs) if self.runs else ("The program launches no kernel", [])
        if not (program := self.program):
            return title, sections
        printed = [Preformatted(text) for text in (program.stdout, program.stderr) if text]
        notes = [f"Without data, this run skips {program.skipped}."] * bool(program.skipped)
        notes += [f"The program exits with status {program.exit_status}."] * bool(program.exit_status)
        return title, [Section("", [*printed, *notes]), *sections]

    def _brief(self) -> str:
        if not self.runs:
            return "no launch"
        first, more = self.runs[0], len(self.runs) - 1
        others = f", and {more:,} more run{'s' * (more > 1)}" * bool(more)
        return f"{first.name} on {first.chip['name']}, {first.task_us:,.2f} us{others}{_verdict(self.runs)}"


def run(
    scenario: ScenarioSource,
    data: DataMode = "first",
    *,
    overrides: Changes | None = None,
    inputs: Inputs | None = None,
) -> Result:
    """Simulates a scenario (a path, a built-in's name, a mapping or a kernel) and its variants. It writes no file.

    `data` says which runs compute and check their outputs. `overrides` are values by dotted path, and `inputs` are
    arrays for any of the kernel's inputs, by name.
    Raises InputError if the input is refused, and KernelFault if the kernel would hang or corrupt data.
    """
    loaded = (load_for_timing if data == "none" else Scenario.load)(scenario, overrides, inputs)
    pending = record_all(loaded, data)
    runs, in_a_row = list[Run](), list[Case]()
    for outcome in outcomes(loaded, pending):
        in_a_row = in_a_row if outcome.case.after else []
        in_a_row.append(outcome.case)
        runs.append(Run.of(outcome.run).made_by(in_a_row, len(in_a_row) - 1))
    return Result(runs=runs, program=pending.program)


def load_result(path: str | os.PathLike[str]) -> Result:
    """Reads a result.json."""
    saved = results.load_result(path)
    return Result.of(saved, runs=[Run.of(each) for each in saved.runs])


def row_of(run: Run, first: dict[str, Any]) -> dict[str, Any]:
    """As in a sweep, but for the columns that say whether there is a run."""
    from perfmodel.search.jobs import Answer
    from perfmodel.search.rows import row

    cells = row(first, Answer(status="ok", run=run))
    return {key: cell for key, cell in cells.items() if key not in ("status", "reason")}


def _plots(runs: Sequence[Run]) -> dict[str, "Plot"]:
    from perfmodel.report.roofline import roofline

    return {"roofline": roofline(runs)}


def _text(runs: Sequence[Run]) -> tuple[str, list["Section"]]:
    from perfmodel.report import terminal
    from perfmodel.report.html import Section, Table
    from perfmodel.report.verdict import comparisons

    columns = terminal.run_columns(runs)
    notes = *terminal.phase_notes(runs[0]), *terminal.check_notes(runs), *comparisons(runs), *terminal.cautions(runs)
    figures = Table(list(columns), list(zip(*columns.values(), strict=True)))
    return terminal.title(runs[0]), [Section("", [figures, *notes])]


def _verdict(runs: Sequence[Run]) -> str:
    if any(each.failed for each in runs):
        return ", check FAILED"
    return ", check passed" if any(each.compared for each in runs) else ""
