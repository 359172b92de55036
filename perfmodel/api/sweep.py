"""`perfmodel.sweep`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, SupportsIndex

from pandas import DataFrame

from perfmodel.api.fragment import MOST_ROWS, fragment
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

    @classmethod
    def of(cls, found: Sweep) -> Self:
        rows = found.rows()
        frame = cls(rows, columns=columns(rows))
        vars(frame)["_found"] = found  # pandas would take an attribute for a column
        return frame

    def frame(self) -> DataFrame:
        """A plain copy."""
        return DataFrame(self, copy=True)

    def figures(self) -> dict[str, "Figure"]:
        """The times over the axes, the roofline, and error against time if the points have errors."""
        return {name: displayable(plot()) for name, plot in report.plots(vars(self)["_found"]).items()}

    def _repr_html_(self) -> str:
        """The sweep as it ran, and under it the frame as it is now."""
        found: Sweep = vars(self)["_found"]
        ranking = [report.ranking(found)] if found.having("ok") else []
        failed = [f"Failed: {reason}" for reason in reasons(found.having("failed"))]
        sections = [Section("", [*ranking, *report.remarks(found), *failed])]
        size = "The DataFrame: {:,} rows of {:,} columns".format(*self.shape)
        rows = self.to_html(max_rows=MOST_ROWS, notebook=True)
        whole = f'<details style="overflow-x: auto"><summary>{size}</summary>{rows}</details>'
        return fragment(report.title(found), sections, report.plots(found), whole)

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
        return SweepFrame.of(plan.run(None if state is None else Path(state), jobs, scheduler, advance, fresh))
