"""The text, the page and the files of `profile`."""

import json
from collections.abc import Iterator
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from perfmodel.report.csv_file import csv_bytes
from perfmodel.report.html import Block, Image, Section, Table, page
from perfmodel.report.names import labels
from perfmodel.report.operators import ROWS_SHOWN, SCENARIOS, cell, duration, grouped, scenario_file, scenario_name
from perfmodel.report.plotting import COLOURS, GREY, figure, plain_log_ticks, png
from perfmodel.workloads.profile import ProfiledOperator, ProfileResult

FILES = ("profile.json", "operators.csv", "operators.png", "report.html")


def title(result: ProfileResult) -> str:
    return f"{result.name} on {result.summary['chip']}" + (
        f", projected onto {to}" if (to := result.summary.get("to")) else ""
    )


def sections(result: ProfileResult, picture: bytes | None = None) -> list[Section]:
    operators, summary = result.operators, result.summary
    shown: list[Block] = [Image(picture, "Measured and predicted times")] if picture else []
    guesses = grouped(
        (_who(each), f"guessed {name}: {text}") for each in operators for name, text in each.guesses.items()
    )
    how = ["State any with --set TYPE.NAME=VALUE, or with an operator's number for its type."] * bool(guesses)
    left_out = grouped((_who(each), each.reason) for each in operators if each.reason)
    notes = grouped((_who(each), note) for each in operators for note in each.notes)
    return [
        Section("", list(_headline(summary))),
        Section("The time to be won", [*shown, _ranking(result), _legend(operators)]),
        Section("What was guessed", [*summary["guesses"], *how, *guesses]),
        Section("What is not predicted", left_out),
        Section("", [summary["accuracy"]]),
        Section("How the kernels differ from the operators", notes, True),
    ]


def files(result: ProfileResult) -> dict[str, bytes | None]:
    picture, document = png(plot(result)), result.document()
    del document["rows"]  # there may be millions
    table = csv_bytes(operator_rows(result))
    contents = (
        json.dumps(document, indent=1).encode() + b"\n",
        table,
        picture,
        page(title(result), sections(result, picture)),
    )
    return dict(zip(FILES, contents, strict=True))


def operator_rows(result: ProfileResult) -> list[dict[str, Any]]:
    return [_row(each, "to" in result.summary) for each in result.operators]


def scenarios(result: ProfileResult) -> dict[str, bytes | None]:
    return {
        scenario_name(each.number, each.type): scenario_file(f"{each.name}, of {result.name}", each.scenario)
        for each in result.operators
        if each.scenario
    }


def _who(operator: ProfiledOperator) -> str:
    return f"{operator.number} {operator.type}"


def _headline(summary: dict[str, Any]) -> Iterator[str]:
    yield (
        f"{summary['launches']:,} launches of {summary['operators']:,} distinct operators took "
        f"{duration(summary['measured_us'])} on the AI cores. That is a sum, and no step time: streams overlap, and "
        "the host leaves gaps."
    )
    if carried := summary["carried_over_us"]:
        yield f"Beside that, {duration(carried)} is communication or runs elsewhere. It is carried over as it is."
    rest = f", without the {duration(summary['unpredicted_us'])} that it cannot predict" * bool(
        summary["unpredicted_us"]
    )
    yield f"The model gives {duration(summary['predicted_us'])}{rest}."
    if summary["mean_error"] is not None:
        yield (
            f"An operator's prediction is off by {summary['mean_error']:.0%} on average, "
            f"{summary['median_error']:.0%} in the median, and {summary['weighted_error']:.0%} weighted by time."
        )
    share = summary["streamed_share"]
    yield f"Operators that have no kernel, and are timed as streams of their bytes, take {share:.0%} of the time."
    if "to" in summary:
        lost = f" It has no time for {duration(summary['unprojected_us'])} of those measured." * bool(
            summary["unprojected_us"]
        )
        yield f"On the {summary['to']} they would take {duration(summary['projected_us'])}.{lost}"


def _ranking(result: ProfileResult) -> Table:
    projected = "to" in result.summary
    times = ("measured", "predicted", "tuned", *["projected"] * projected)
    rows = [
        [
            *(each.number, each.type, each.launches),
            *(cell(getattr(each, f"{name}_us")) for name in times),
            duration(each.to_win_us) if each.to_win_us else "-",
            each.kernel or each.basis,
            each.shapes,
        ]
        for each in result.operators
    ]
    headers = ("#", "type", "launches", *times, "to win", "timed as", "shapes")
    return Table(headers, rows, (1, len(headers) - 2, len(headers) - 1), "operators.csv")


def _legend(operators: list[ProfiledOperator]) -> str:
    searched = sorted(each.number for each in operators if each.tuned not in ("", "auto"))
    how = (
        f"`tune`'s best tiling for {', '.join(map(str, searched))} and `auto`'s for the rest"
        if searched
        else "`auto`'s tiling; --tune N searches for the first N"
    )
    return (
        f"Times are of one launch, in us. `predicted` is the library's kernel, and `tuned` is ours, with {how}. "
        "A stream does no arithmetic, so what it would win is only a bound."
    )


def _row(operator: ProfiledOperator, projected: bool) -> dict[str, Any]:
    row = vars(operator) | {
        "total_us": operator.total_us,
        "to_win_us": operator.to_win_us,
        "notes": "; ".join(operator.notes),
    }
    row["guesses"] = "; ".join(f"{name}: {text}" for name, text in operator.guesses.items())
    row["scenario"] = operator.scenario and f"{SCENARIOS}/{scenario_name(operator.number, operator.type)}"
    return {key: value for key, value in row.items() if projected or key != "projected_us"}


def plot(result: ProfileResult) -> Figure:
    first = [each for each in result.operators if each.predicted_us][:ROWS_SHOWN]
    series = ["measured", "predicted", "tuned", *["projected"] * ("to" in result.summary)]
    with figure(10, 5) as drawn:
        bars, scatter = drawn.subplots(1, 2, width_ratios=(1.2, 1))
        for place, (name, colour) in enumerate(zip(series, COLOURS, strict=False)):
            widths = [each.launches * (getattr(each, f"{name}_us") or 0) / 1e3 for each in first]
            rows = [row + 0.8 * ((place + 0.5) / len(series) - 0.5) for row in range(len(first))]
            bars.barh(rows, widths, 0.8 / len(series), color=colour, label=name)
        bars.set_yticks(range(len(first)), labels(map(_who, first), 1))
        bars.set(
            title="Those with the most to win", xlabel="ms over all launches", ylim=(max(len(first), 4) - 0.5, -0.5)
        )
        bars.grid(axis="x")
        if first:
            bars.legend(loc="lower right")
        _scatter(scatter, [each for each in result.operators if each.predicted_us and each.measured_us])
        return drawn


def _scatter(axes: Axes, operators: list[ProfiledOperator]) -> None:
    times = [time for each in operators for time in (each.measured_us, each.predicted_us) if time] or [1]
    span = min(times) / 1.6, max(times) * 1.6
    axes.plot(span, span, color=GREY, lw=0.8)
    for basis, colour in (("kernel", COLOURS[0]), ("stream", COLOURS[4])):
        own = [each for each in operators if each.basis == basis]
        spots = [[each.measured_us or 0 for each in own], [each.predicted_us or 0 for each in own]]
        axes.plot(*spots, "o", color=colour, ms=4, alpha=0.7, mew=0, label=f"timed as a {basis}")
    axes.set(
        title="Every operator",
        xscale="log",
        yscale="log",
        xlim=span,
        ylim=span,
        xlabel="measured (us)",
        ylabel="predicted (us)",
    )
    plain_log_ticks(axes.xaxis, axes.yaxis)
    axes.grid()
    axes.legend(loc="upper left")
