"""The text, the page and the plot of `compare`."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from perfmodel.explanation.comparison import Comparison, Figure
from perfmodel.report import terminal
from perfmodel.report.comparison_plot import Bars, draw_comparison
from perfmodel.report.html import Image, Section, Table, page
from perfmodel.report.painter import Paint, Plot, paint_here
from perfmodel.search.axes import label
from perfmodel.study.results import Run

if TYPE_CHECKING:
    from concurrent.futures import Future

FILES = ("compare.json", "compare.png", "compare.html")


def title(comparison: Comparison) -> str:
    before, after = (terminal.title(run) for run in (comparison.before, comparison.after))
    return f"Before and after: {before}" if before == after else f"Before: {before}. After: {after}"


def sections(comparison: Comparison, picture: "Future[bytes] | None" = None) -> list[Section]:
    settings = [(each.path, _value(each.before), _value(each.after)) for each in comparison.settings]
    named = [
        comparison.before.model_copy(update={"name": "before"}),
        comparison.after.model_copy(update={"name": "after"}),
    ]
    changed = Table(("setting", "before", "after"), settings, (0, 1, 2), FILES[0])
    shown = [Image(picture, "The critical path, the pipes and the traffic, before and after")] if picture else []
    return [
        Section("", [*comparison.summary, *shown]),
        Section("What differs", [changed] if settings else ["The settings are the same."]),
        Section("The runs", [_runs(named)]),
        Section("Critical path", _table("cause (us)", comparison.critical_path or [], 2)),
        Section("Pipes", _table("busy (us)", comparison.pipes, 2)),
        Section("Traffic", _table("traffic (B)", comparison.traffic, 0)),
        Section("How far to trust it", list(terminal.cautions(named))),
    ]


def plot(comparison: Comparison) -> Plot:
    def bars(heading: str, unit: str, figures: Sequence[Figure], scale: float = 1) -> Bars:
        return Bars(heading, unit, [(each.name, each.before / scale, each.after / scale) for each in figures])

    panels = [
        bars("Critical path", "us", comparison.critical_path or []),
        bars("Pipes", "us busy, on the mean core", comparison.pipes),
        bars("Traffic", "MB", comparison.traffic, 1e6),
    ]
    times = comparison.before.task_us, comparison.after.task_us
    return partial(draw_comparison, times, [panel for panel in panels if panel.rows])


def files(comparison: Comparison, paint: Paint = paint_here) -> dict[str, bytes]:
    picture = paint(plot(comparison))
    html = page(title(comparison), sections(comparison, picture))
    return dict(
        zip(FILES, (comparison.model_dump_json(indent=2).encode() + b"\n", picture.result(), html), strict=True)
    )


def _value(value: object) -> object:
    return "-" if value is None else label(value)


def _runs(runs: Sequence[Run]) -> Table:
    columns = terminal.run_columns(runs)
    kept = [
        header
        for header in columns
        if header in ("time (us)", "range", "TFLOPS", "GB/s", "L2 hit", "bottleneck", "check")
    ]
    rows = [(run.name, *(str(columns[header][at]) for header in kept)) for at, run in enumerate(runs)]
    return Table(("run", *kept), rows)


def _table(header: str, figures: Sequence[Figure], digits: int) -> list[Table]:
    rows = [
        (
            each.name,
            *(f"{value:,.{digits}f}" for value in (each.before, each.after)),
            f"{each.change:+z,.{digits}f}" if each.change else "",
            f"{each.change / each.before:+z.0%}" if each.change and each.before else "",
        )
        for each in figures
    ]
    return [Table((header, "before", "after", "change", ""), rows, rest=FILES[0])] if rows else []
