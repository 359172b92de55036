"""`perfmodel.model` and `profile`."""

from collections.abc import Callable
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from perfmodel.api.progress import shown_progress
from perfmodel.api.shown import Shown, ShownRecord, table
from perfmodel.report import model as model_report
from perfmodel.report import model_plots
from perfmodel.report.html import Section
from perfmodel.report.operators import duration
from perfmodel.report.painter import Plot
from perfmodel.workloads import model as model_study
from perfmodel.workloads import model_results
from perfmodel.workloads import profile as profile_study

if TYPE_CHECKING:
    from pandas import DataFrame

Arguments = ParamSpec("Arguments")
Found = TypeVar("Found")
Given = TypeVar("Given")


class ModelResult(ShownRecord, model_results.ModelResult):
    """Its attributes are the keys of model.json."""

    def frame(self) -> "DataFrame":
        """The rows of operators.csv: each operator, at each point of any sweep."""
        return table(model_report.operator_rows(self))

    def _plots(self) -> dict[str, Plot]:
        plots = {"sweep": partial(model_plots.sweep, self)} if self.sweep else {}
        plots |= {"operators": partial(model_plots.operators, self), "roofline": partial(model_plots.roofline, self)}
        return {**plots, **({"errors": partial(model_plots.errors, self.quantisation)} if self.quantisation else {})}

    def _text(self) -> tuple[str, list[Section]]:
        return model_report.title(self), model_report.sections(self, {})

    def _brief(self) -> str:
        return f"{model_report.title(self)}; {duration(self.step_us)} a step"


class ProfileResult(Shown, profile_study.ProfileResult):
    def frame(self) -> "DataFrame":
        """The rows of operators.csv: each distinct operator, those with the most to win first."""
        from perfmodel.report import profile as report  # which imports matplotlib

        return table(report.operator_rows(self))

    def _plots(self) -> dict[str, Plot]:
        from perfmodel.report import profile as report

        return {"operators": partial(report.plot, self)}

    def _text(self) -> tuple[str, list[Section]]:
        from perfmodel.report import profile as report

        return report.title(self), report.sections(self)

    def _brief(self) -> str:
        measured, predicted = (duration(self.summary[key]) for key in ("measured_us", "predicted_us"))
        return f"{self.name} on {self.summary['chip']}, {measured} measured and {predicted} predicted"


def _showing(study: Callable[Arguments, Found], shown: Callable[[Found], Given]) -> Callable[Arguments, Given]:
    """The same function, with its progress in a notebook and a result that shows itself."""

    @wraps(study, assigned=("__name__", "__qualname__", "__doc__"))
    def function(*arguments: Arguments.args, **options: Arguments.kwargs) -> Given:
        own: Any = options
        with shown_progress("Simulating", own.get("progress")) as own["progress"]:
            return shown(study(*arguments, **options))

    return function


def _shown_model(found: model_results.ModelResult) -> ModelResult:
    points = [each.model_copy(update={"result": each.result and _shown_model(each.result)}) for each in found.sweep]
    return ModelResult.of(found, sweep=points)


model = _showing(model_study.model, _shown_model)
profile = _showing(profile_study.profile, lambda found: ProfileResult(**vars(found)))
