"""`perfmodel.validate`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perfmodel.accuracy import validate as study
from perfmodel.accuracy.refit import with_recorded_refits
from perfmodel.accuracy.tables import shipped_tables
from perfmodel.api import measurements
from perfmodel.api.measurements import Say, Tables
from perfmodel.api.shown import Shown, table
from perfmodel.base.notices import notify
from perfmodel.report.html import Section
from perfmodel.report.painter import Plot
from perfmodel.study.scenario import Scenario, ScenarioSource
from perfmodel.workloads.settings import ChipSource

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, repr=False)
class Validation(Shown):
    document: dict[str, Any]
    """What `--json` prints."""

    @property
    def rows(self) -> list[dict[str, Any]]:
        return list(self.document["rows"])

    @property
    def summary(self) -> dict[str, Any]:
        return dict(self.document["summary"])

    @property
    def skipped(self) -> list[dict[str, Any]]:
        return list(self.document["skipped"])

    def frame(self) -> "DataFrame":
        """The rows of validation.csv."""
        from perfmodel.report import validation as report  # which imports matplotlib

        return table(report.flat_rows(self.document))

    def _plots(self) -> dict[str, Plot]:
        from perfmodel.report import validation as report

        return {"validation": partial(report.scatter, self.document)}

    def _text(self) -> tuple[str, list[Section]]:
        from perfmodel.report import validation as report

        return "Validation", report.sections(self.document)

    def _brief(self) -> str:
        return "{rows:,} rows, mean error {mean_error:.1%}, worst {worst_error:.1%}".format(**self.summary)


def validate(
    tables: Tables = None,
    chip: ChipSource | None = None,
    *,
    source: ScenarioSource | None = None,
    jobs: int | None = None,
) -> Validation:
    """Predicts the rows of measurement tables, by default the shipped ones. It writes no file.

    With `source`, an Ascend C program or its scenario, each table is a profile of that program.
    """
    program = None if source is None else Scenario.load(source)
    return planned(measurements.paths_of(tables), chip, program, jobs, notify)()


def planned(
    paths: list[Path], chip: ChipSource | None, source: Scenario | None, jobs: int | None, say: Say
) -> Callable[[], Validation]:
    """Reads the rows and refuses what it can. The function that it returns does the long work."""
    given = measurements.chip_of(chip)
    if source:
        rows, skipped = measurements.launches(paths, given, source), list[Any]()
    else:
        rows, skipped = measurements.read(paths or shipped_tables(), given, say)
    rows = measurements.on_chip(given, rows, say) if given else rows

    def predict() -> Validation:
        found = study.validate(rows, jobs)
        found["skipped"], found["summary"]["refits"] = skipped, {}
        return Validation(found if paths or chip else with_recorded_refits(found))

    return predict
