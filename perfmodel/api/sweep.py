"""`perfmodel.sweep`."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pandas import DataFrame

from perfmodel.api.fragment import MOST_ROWS, fragment
from perfmodel.api.progress import Progress, shown_progress
from perfmodel.api.shown import displayable
from perfmodel.report import sweep as report
from perfmodel.report.html import Section
from perfmodel.search.sweep import Plan, Sweep, columns
from perfmodel.study.changes import Changes
from perfmodel.study.launches import DataMode
from perfmodel.study.scenario import Inputs, Scenario, ScenarioSource

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
) -> DataFrame:
    """Simulates every point of a scenario's `sweep`, and returns the rows of results.csv as a DataFrame.

    It uses `jobs` local processes, by default one for each core, or the Dask cluster at `scheduler`. With `tune`,
    each point gets its best tiling. It writes no file, unless `state` names a folder in which to save the points
    and from which to resume; `fresh` resumes nothing. The DataFrame's `figures()` are the sweep's plots.
    Raises InputError if the input is refused or no point is legal.
    """
    plan = Plan(Scenario.load(scenario, overrides, inputs), data, tune)
    with shown_progress("Sweeping", progress) as advance:
        found = plan.run(None if state is None else Path(state), jobs, scheduler, advance, fresh)
    rows = found.rows()
    points = DataFrame(rows, columns=columns(rows))
    # A subclass would fail pandas' assert_frame_equal. What is derived or pickled lacks these, as it should.
    vars(points).update(frame=points.copy, figures=partial(_figures, found), _repr_html_=partial(_html, found, points))
    return points


def _figures(found: Sweep) -> dict[str, "Figure"]:
    return {name: displayable(plot()) for name, plot in report.plots(found).items()}


def _html(found: Sweep, points: DataFrame) -> str:
    """The sweep as it ran, and under it the frame as it is now."""
    ranking = [report.ranking(found)] if found.having("ok") else []
    sections = [Section("", [*ranking, *report.remarks(found), *report.failures(found)])]
    size = "The DataFrame: {:,} rows of {:,} columns".format(*points.shape)
    rows = points.to_html(max_rows=MOST_ROWS, notebook=True)
    whole = f'<details style="overflow-x: auto"><summary>{size}</summary>{rows}</details>'
    return fragment(report.title(found), sections, report.plots(found), whole)
