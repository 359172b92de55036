"""`perfmodel.tune`."""

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from perfmodel.api.arrays import load_for_timing
from perfmodel.api.plots import draw_tuning
from perfmodel.api.progress import Progress, shown_progress
from perfmodel.api.runs import Run, row_of
from perfmodel.api.shown import Shown, table
from perfmodel.report import terminal
from perfmodel.report import tune as report
from perfmodel.report.html import Section
from perfmodel.report.painter import Plot
from perfmodel.search import tune as study
from perfmodel.search.axes import covers, label
from perfmodel.study.changes import Changes
from perfmodel.study.scenario import Inputs, ScenarioSource

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, repr=False)
class Tuning(Shown, study.Tuning):
    top: list[Run]  # type: ignore[assignment]
    overrides: dict[str, Any] = field(default_factory=dict)
    """Those that were given, with `changes` by dotted path: with them, any function takes the scenario at its best."""

    @property
    def best(self) -> Run:
        return self.top[0]

    def frame(self) -> "DataFrame":
        """A row for each of `top`: what was tuned, and then the columns of a sweep."""
        return table([row_of(run, {name: label(study.value_of(run, name)) for name in self.tuned}) for run in self.top])

    def _plots(self) -> dict[str, Plot]:
        top = [(study.describe(run, self.tuned), run.task_us) for run in self.top]
        own = self.own.run.task_us if self.own.run else None
        return {"ranking": partial(draw_tuning, terminal.title(self.best), top, own), "roofline": report.plot(self)}

    def _text(self) -> tuple[str, list[Section]]:
        return terminal.title(self.best), report.sections(self)

    def _brief(self) -> str:
        best = f"{self.best.task_us:,.2f} us with {study.describe(self.best, self.tuned)}"
        return f"{best}; simulated {self.simulated:,} of {self.candidates:,}"


def tune(
    scenario: ScenarioSource,
    *,
    overrides: Changes | None = None,
    inputs: Inputs | None = None,
    exhaustive: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Tuning:
    """Finds the best of the scenario's `search`, or of what its kernel declares. It writes no file.

    It uses `jobs` local processes, by default one for each core, or the Dask cluster at `scheduler`. `exhaustive`
    simulates every candidate.
    """
    loaded = load_for_timing(scenario, overrides, inputs)
    with shown_progress("Tuning", progress) as advance:
        found = study.tune(loaded, exhaustive, jobs, advance, scheduler)
    above = "" if loaded.settings().search else "params."
    changes = {above + name: value for name, value in found.changes.items()}
    kept = {path: value for path, value in (overrides or {}).items() if not any(covers(own, path) for own in changes)}
    own: dict[str, Any] = {"top": [Run.of(run) for run in found.top], "overrides": kept | changes}
    return Tuning(**vars(found) | own)
