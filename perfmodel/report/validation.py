"""The tables, plot and page of `validate`."""

from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from perfmodel.report import html, terminal
from perfmodel.report.csv_file import csv_bytes
from perfmodel.report.names import labels
from perfmodel.report.plotting import COLOURS, GREY, figure, label, plain_log_ticks

HEADERS = ("chip and family", "rows", "mean", "median", "worst", "pairs ordered", "best / our pick")
BAND = 0.1
WORST_SHOWN = 5
_PIPES = {"mac_us": "cube", "mte1_us": "MTE1", "mte2_us": "MTE2", "fixpipe_us": "FixPipe", "vec_us": "vector"}
_PIPES |= {"mte3_us": "MTE3", "scalar_us": "scalar"}
_TITLES = {
    "left_out": "Rows left out of the fit",
    "timed_otherwise": "Rows left out, whose board has another launch",
    "fitted": "Rows in the fit",
    "own": "Your rows",
}

Table = tuple[tuple[str, ...], list[list[str]]]
Group = tuple[str, dict[str, Any]]
"""A name, and the statistics of its rows."""


def page(validation: dict[str, Any], picture: bytes) -> bytes:
    plot = html.Section("Predicted against measured", [html.Image(picture, "Predicted against measured times")])
    return html.page("Validation", [plot, *sections(validation)])


def sections(validation: dict[str, Any]) -> list[html.Section]:
    each = html.Table(*row_table(validation["rows"]), left=(0, 1), rest="validation.csv")
    skipped = [[row["id"], row["where"], row["reason"]] for row in validation["skipped"]]
    unused = html.Table(("row", "where", "reason"), skipped, left=(0, 1, 2), rest="validation.json")
    return [
        *(html.Section(title, [html.Table(*table) for table in tables]) for title, tables in _sections(validation)),
        html.Section("Each row, the worst first", [each]),
        html.Section("Skipped", [unused] if skipped else []),
    ]


def show_validation(validation: dict[str, Any]) -> None:
    for title, tables in _sections(validation):
        print(f"{title}\n")
        for table in tables:
            terminal.show(terminal.table(*table))
            print()


def _sections(validation: dict[str, Any]) -> Iterator[tuple[str, list[Table]]]:
    """What the fit never saw comes first, since it is the better guide."""
    if refits := validation["summary"].get("refits"):
        named = [
            (f"{architecture}, each {label} in turn", figures)
            for architecture, own in refits.items()
            for label, figures in (("family", own), ("source", own["sources"]))
        ]
        yield "From fits to the other rows, as recorded with the chips", [error_table(named), range_table(refits)]
    for subset, summary in validation["summary"]["subsets"].items():
        rows = [row for row in _all_rows(validation) if row["subset"] == subset]
        columns, worst = row_table(rows)
        tables = error_table(_groups(summary, rows, families=True)), pipe_table(_groups(summary, rows, families=False))
        yield _TITLES[subset], [table for table in (*tables, (columns, worst[:WORST_SHOWN])) if table[1]]
    if sources := validation.get("sources"):
        whole = sources["summary"]["subsets"].get("left_out", sources["summary"])["architectures"]
        named = [(f"all of architecture {architecture}", own) for architecture, own in whole.items()]
        yield "Each source left out in turn", [error_table(named)]


def _all_rows(validation: dict[str, Any]) -> list[dict[str, Any]]:
    return [*validation["rows"], *validation.get("left_out", ())]


def range_table(refits: dict[str, Any]) -> Table:
    return ("runs", "rows", "range", "tie", "rows in the range that the other families give"), [
        [
            f"{architecture}, {name}",
            str(each["rows"]),
            f"{each['low'] - 1:+.0%} to {each['high'] - 1:+.0%}",
            f"{each['tie']:.0%}",
            "" if number else f"{own['coverage']:.0%}",
        ]
        for architecture, own in refits.items()
        for number, (name, each) in enumerate(own["ranges"].items())
    ]


def _groups(summary: dict[str, Any], rows: list[dict[str, Any]], families: bool) -> Iterator[Group]:
    architecture_of = {row["chip"]: str(row["architecture"]) for row in rows}
    for architecture, whole in summary["architectures"].items():
        chips = [chip for chip in summary["chips"] if architecture_of[chip] == architecture]
        for chip in chips:
            yield chip, summary["chips"][chip]
            if families:
                yield from ((f"  - {name}", own) for name, own in summary["chips"][chip]["families"].items())
        if len(chips) > 1:
            yield f"all of architecture {architecture}", whole


def error_table(groups: Iterable[Group]) -> Table:
    return HEADERS, [
        [
            name,
            str(own["rows"]),
            *(f"{own[key]:.1%}" for key in ("mean_error", "median_error", "worst_error")),
            f"{own['pairs_ordered']} of {own['pairs']}" if own["pairs"] else "-",
            f"{own['mean_pick']:.3f}" if own["mean_pick"] else "-",
        ]
        for name, own in groups
    ]


def pipe_table(groups: Iterable[Group]) -> Table:
    return ("mean error of pipe times", *_PIPES.values()), [
        [name, *(f"{own['pipe_errors'][key]:.1%}" if key in own["pipe_errors"] else "-" for key in _PIPES)]
        for name, own in groups
        if own["pipe_errors"]
    ]


def row_table(rows: list[dict[str, Any]]) -> Table:
    """The worst first."""
    return ("row", "chip", "measured (us)", "predicted (us)", "error"), [
        [row["id"], row["chip"], f"{row['measured_us']:,.2f}", f"{row['predicted_us']:,.2f}", f"{row['error']:+.1%}"]
        for row in sorted(rows, key=lambda row: -abs(row["error"]))
    ]


def rows_csv(validation: dict[str, Any]) -> bytes:
    return csv_bytes(flat_rows(validation))


def flat_rows(validation: dict[str, Any]) -> list[dict[str, Any]]:
    return [
        {key: value for key, value in row.items() if not isinstance(value, dict)}
        | {f"predicted_{key}": time for key, time in row["profile"].items()}
        | {f"measured_{key}": time for key, time in row["measured_profile"].items()}
        for row in validation["rows"]
    ]


def scatter(validation: dict[str, Any]) -> Figure:
    """Predicted against measured, and beside it the errors, which a log scale over five decades would hide."""
    rows = _all_rows(validation)
    colours = dict(zip(dict.fromkeys(row["chip"] for row in rows), cycle(COLOURS)))
    markers = {"matmul": "o", "copy": "s", "elementwise": "^"}
    times = [row[key] for row in rows for key in ("measured_us", "predicted_us")]
    span = min(times) / 1.6, max(times) * 1.6
    with figure(10, 4.2) as drawn:
        both, errors = drawn.subplots(1, 2, width_ratios=(1, 1.3))
        both.plot(span, span, color=GREY, lw=0.8)
        errors.axhspan(-BAND, BAND, color="#eeeeee", zorder=0, label=f"within {BAND:.0%}")
        errors.axhline(0, color=GREY, lw=0.8)
        kinds = dict.fromkeys((row["chip"], row["kernel"]) for row in rows)
        for (chip, kernel), name in zip(kinds, labels(f"{chip} {kernel}" for chip, kernel in kinds), strict=True):
            own = [row for row in rows if (row["chip"], row["kernel"]) == (chip, kernel)]
            style = {
                "color": colours[chip],
                "marker": markers.get(kernel, "o"),
                "ls": "",
                "ms": 4.5,
                "alpha": 0.75,
                "mew": 0.8,
            }
            errors.plot([], [], label=name, **style)
            for fill, in_fit in (("none", True), ("full", False)):
                some = [row for row in own if (row["subset"] == "fitted") == in_fit]
                measured = [row["measured_us"] for row in some]
                both.plot(measured, [row["predicted_us"] for row in some], fillstyle=fill, **style)
                errors.plot(measured, [row["error"] for row in some], fillstyle=fill, **style)
        for sign in (1, -1):
            row = max(rows, key=lambda row: sign * row["error"])
            if sign * row["error"] > BAND:
                spot = row["measured_us"], row["error"]
                errors.annotate(label(row["id"]), spot, (5, -2), textcoords="offset points", fontsize=7, color=GREY)
        both.set(xscale="log", yscale="log", xlim=span, ylim=span, xlabel="measured (us)", ylabel="predicted (us)")
        errors.set(xscale="log", xlim=span, xlabel="measured (us)", ylabel="error of the task time")
        errors.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        plain_log_ticks(both.xaxis, both.yaxis, errors.xaxis)
        both.grid()
        drawn.legend(loc="outside right center")
        hollow = "; hollow when in the fit" if "fitted" in validation["summary"]["subsets"] else ""
        drawn.suptitle(f"The model against {len(validation['rows'])} measured kernels{hollow}")
        return drawn
