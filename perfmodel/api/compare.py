"""`perfmodel.compare`."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from perfmodel.api.runs import Run
from perfmodel.api.shown import ShownRecord, table
from perfmodel.explanation import comparison as study
from perfmodel.explanation.sides import Comparable
from perfmodel.report import comparison as report
from perfmodel.report.html import Section
from perfmodel.report.painter import Plot
from perfmodel.search.tune import Tuning
from perfmodel.study.changes import Changes
from perfmodel.study.scenario import Scenario

if TYPE_CHECKING:
    from pandas import DataFrame


class Comparison(ShownRecord, study.Comparison):
    """Its attributes are the keys of compare.json."""

    before: Run
    after: Run

    def frame(self) -> "DataFrame":
        """A row for each cause on the critical path, each pipe and each path of traffic."""
        parts = {"critical_path": self.critical_path or [], "pipes": self.pipes, "traffic": self.traffic}
        return table([{"part": part, **vars(each), "change": each.change} for part in parts for each in parts[part]])

    def _plots(self) -> dict[str, Plot]:
        return {"compare": report.plot(self)}

    def _text(self) -> tuple[str, list[Section]]:
        return report.title(self), report.sections(self)

    def _brief(self) -> str:
        return f"{self.before.task_us:,.2f} us before, {self.after.task_us:,.2f} us after"


def compare(
    before: Comparable | Tuning,
    after: Comparable | Tuning | None = None,
    *,
    overrides: Changes | None = None,
    changes: Changes | None = None,
    runs: str | Sequence[str] = (),
) -> Comparison:
    """Each side is a scenario, a result, an explanation or a tuning, or its file. By default `after` is `before`.

    `overrides` are values by dotted path for both scenarios, and `changes` for the second alone. `runs` names the
    variant or the launch of the second, or of each.
    """
    load = partial(Scenario.load, overrides=overrides) if overrides else None
    before = before.best if isinstance(before, Tuning) else before
    after = after.best if isinstance(after, Tuning) else after
    found = study.between(before, after, load, changes or {}, runs)
    return Comparison.of(found, before=Run.of(found.before), after=Run.of(found.after))
