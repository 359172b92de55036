"""`perfmodel.sweep`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex

from pandas import DataFrame

from perfmodel.api.fragment import fragment
from perfmodel.api.progress import Progress, shown_progress
from perfmodel.api.shown import displayable
from perfmodel.report import sweep as report
from perfmodel.report.html import Section
from perfmodel.search.sweep import Plan, Sweep, columns, reasons
from perfmodel.study.changes import Changes
from perfmodel.study.launches import DataMode
from perfmodel.study.scenario import Inputs, Scenario, ScenarioSource

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class SweepFrame(DataFrame):
    """The rows of results.csv. Whatever is derived from it is a plain DataFrame, since the plots would not fit that."""

    def __init__(self, found: Sweep) -> None:
        rows = found.rows()
        super().__init__(rows, columns=columns(rows))  # type: ignore[call-arg]
        vars(self)["_found"] = found

    def frame(self) -> DataFrame:
        """A plain copy."""
        return DataFrame(self, copy=True)

    def figures(self) -> dict[str, "Figure"]:
        """The times over the axes, the roofline, and error against time if the points have errors."""
        return {name: displayable(plot()) for name, plot in report.plots(vars(self)["_found"]).items()}

    def _repr_html_(self) -> str:
        """The frame as it is now, under the title and over the notes of the sweep as it ran."""
        found: Sweep = vars(self)["_found"]
        shown = self.to_html(max_rows=report.SHOWN_ROWS, max_cols=2 * (len(found.axes) + 4), show_dimensions=True)
        failed = [f"Failed: {reason}" for reason in reasons(found.having("failed"))]
        notes = [Section("", [*report.remarks(found), *failed])]
        return fragment(report.title(found), notes, report.plots(found), f'<div style="overflow-x: auto">{shown}</div>')

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A saved frame opens without this package."""
        return DataFrame, (self.frame(),)


def sweep(
    scenario: ScenarioSource,
    data: DataMode = "none",
    *,
    overrides: Changes | None = None,
    inputs: Inputs | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    tune: bool = False,
    state: str | os.PathLike[str] | None = None,
    fresh: bool = False,
    progress: Progress | None = None,
) -> SweepFrame:
    """Simulates every point of a scenario's `sweep`, and returns the rows of results.csv as a DataFrame.

    It uses `jobs` local processes, by default one for each core, or the Dask cluster at `scheduler`. With `tune`,
    each point gets its best tiling. It writes no file, unless `state` names a folder in which to save the points
    and from which to resume; `fresh` resumes nothing.
    Raises InputError if the input is refused or no point is legal.
    """
    plan = Plan(Scenario.load(scenario, overrides, inputs), data, tune)
    with shown_progress("Sweeping", progress) as advance:
        return SweepFrame(plan.run(None if state is None else Path(state), jobs, scheduler, advance, fresh))
