"""`perfmodel.explain`."""

from functools import partial
from typing import TYPE_CHECKING

from perfmodel import explanation as study
from perfmodel.api.arrays import load_for_timing
from perfmodel.api.plots import draw_explanation
from perfmodel.api.runs import Run
from perfmodel.api.shown import ShownRecord, table
from perfmodel.base.errors import InputError, choices
from perfmodel.report import terminal
from perfmodel.report.explanation import sections
from perfmodel.report.html import Section
from perfmodel.report.painter import Plot
from perfmodel.study.changes import Changes
from perfmodel.study.scenario import Inputs, ScenarioSource

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Explanation(ShownRecord, study.Explanation):
    """Its attributes are the keys of explain.json."""

    run: Run

    def frame(self, part: str = "critical_path") -> "DataFrame":
        """Any of its lists, such as `what_if`, `by_line` or `tensors`."""
        parts = [name for name, value in self if isinstance(value, list) and name != "summary"]
        if part not in parts:
            raise InputError(f"an explanation has no table {part!r}. {choices(part, parts)}")
        return table(self.model_dump(include={part})[part])

    def figures(self) -> dict[str, "Figure"]:
        """The critical path beside the what-ifs, and the run's own figures."""
        return super().figures() | self.run.figures()

    def _plots(self) -> dict[str, Plot]:
        causes = [(each.cause, each.us) for each in self.critical_path]
        changes = [(each.change, each.kind, each.task_us) for each in self.what_if]
        return {"critical_path": partial(draw_explanation, self.run.task_us, causes, changes)}

    def _text(self) -> tuple[str, list[Section]]:
        return terminal.title(self.run), sections(self)

    def _brief(self) -> str:
        return f"{self.run._brief()}, limited by {self.limit}"


def explain(scenario: ScenarioSource, *, overrides: Changes | None = None, inputs: Inputs | None = None) -> Explanation:
    """Says where a scenario's time goes, and which changes would help. It writes no file, and computes no outputs."""
    loaded = load_for_timing(scenario, overrides, inputs)
    outcome = study.recorded(loaded)
    found = study.explain(loaded, outcome)
    return Explanation.of(found, run=Run.of(found.run).made_by([outcome.case], None))
