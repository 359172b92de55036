"""Draws a sweep's times over its axes, and error against time."""

from collections.abc import Sequence
from itertools import cycle
from math import ceil, inf
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perfmodel.report.names import labels, text_width
from perfmodel.report.plotting import COLOURS, GREY, figure, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_TICKS = 40
FEW_TICKS = 12  # these have room for two lines each
MAX_COLUMNS = 20
MAX_WRITTEN = 600  # cells of a heat map that show their times
WIDE_RANGE = 8  # times that differ by more are drawn on a log scale

Spot = tuple[float, float]


class Lines(NamedTuple):
    title: str
    along: str
    places: dict[str, float]
    """Of the values of that axis."""
    others: list[str]
    series: dict[tuple[str, ...], list[Spot]]
    """Places and times, by the values of the other axes."""
    numeric: bool
    wide: bool

    def draw(self) -> "Figure":
        from matplotlib.ticker import LogLocator, NullLocator

        title, along, places, others, series, numeric, wide = self
        with figure(8, 4.8) as drawn:
            axes = drawn.subplots()
            for name, line, colour in zip(labels(map(", ".join, series)), series.values(), cycle(COLOURS)):
                style = "o-" if numeric else "o"
                axes.plot(*zip(*sorted(line), strict=True), style, color=colour, ms=5, label=name)
            if numeric and 0 < WIDE_RANGE * min(places.values()) <= max(places.values()):
                axes.set_xscale("log")
                axes.xaxis.set_minor_locator(NullLocator())
            if not numeric or len(places) <= MAX_COLUMNS:
                ticks = list(places)[:: ceil(len(places) / MAX_TICKS)]
                turned = {} if numeric else {"rotation": 35, "ha": "right"}
                names = labels(ticks, 2 if len(ticks) <= FEW_TICKS else 1)
                axes.set_xticks([places[text] for text in ticks], names, **turned)  # type: ignore[arg-type]
            else:
                axes.xaxis.set_major_formatter(lambda value, _: f"{value:,g}")
            if wide:
                axes.set_yscale("log")
                axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
                axes.yaxis.set(major_formatter=lambda us, _: f"{us:,g}", minor_formatter="")
            else:
                axes.set_ylim(0, 1.1 * max(us for line in series.values() for _, us in line))
            axes.set(title=title, xlabel=label(along), ylabel="time (us)")
            axes.grid()
            if others:
                drawn.legend(title="\n".join(labels(others)), loc="outside right center")
            return drawn


class HeatMap(NamedTuple):
    title: str
    down: list[str]
    across: list[str]
    hidden: list[str]
    rows: list[tuple[str, ...]]
    columns: list[tuple[str, ...]]
    times: NDArray[np.float64]
    """Infinite where no point is legal."""
    slowdowns: NDArray[np.float64]
    top: float
    """The slowdown with the darkest colour."""
    several: bool
    """There are several sizes of problem, each with its own best."""

    def draw(self) -> "Figure":
        from matplotlib.colors import LogNorm

        title, down, across, hidden, rows, columns, times, slowdowns, top, several = self
        size = min(16, 4.5 + 0.55 * len(columns)), min(12, 2.4 + 0.3 * len(rows))
        with figure(max(7.5, size[0]), size[1]) as drawn:
            axes = drawn.subplots()
            norm = LogNorm(1, top)
            image = axes.imshow(np.ma.masked_invalid(slowdowns), "Blues", norm, aspect="auto", interpolation="nearest")
            bar = drawn.colorbar(image, label="time / the best of its size" if several else "time / the best")
            bar.set_ticks(list(ticks := np.geomspace(1, norm.vmax or 1, 5)), labels=[f"{tick:.2f}" for tick in ticks])
            bar.minorticks_off()
            for at in np.ndindex(times.shape) if times.size <= MAX_WRITTEN and len(columns) <= MAX_COLUMNS else ():
                legal = times[at] < inf
                text = f"{times[at]:,.{0 if times[at] >= 1000 else 1}f}" if legal else "-"
                colour = "white" if legal and norm(slowdowns[at]) > 0.55 else "black"
                weight = "bold" if slowdowns[at] == 1 else "normal"
                axes.text(at[1], at[0], text, ha="center", va="center", color=colour, size=8, weight=weight)
            _name_cells(axes, rows, columns)
            best_over = f", the best over {label(', '.join(hidden))}" if hidden else ""
            axes.set(xlabel=", ".join(labels(across, 1)), ylabel="\n".join(labels(down, 1)))
            drawn.suptitle(f"{title}: time (us){best_over}")
            return drawn


def _name_cells(axes: "Axes", rows: Sequence[Sequence[str]], columns: Sequence[Sequence[str]]) -> None:
    for axis, keys, room in ((axes.yaxis, rows, 2 * FEW_TICKS), (axes.xaxis, columns, FEW_TICKS)):
        places = range(0, len(keys), ceil(len(keys) / MAX_TICKS))
        axis.set_ticks(places, labels((", ".join(keys[place]) for place in places), 2 if len(places) <= room else 1))
    width = sum(text_width(text.get_text()) + 2 for text in axes.get_xticklabels())
    if width > 50 + 3 * min(len(columns), MAX_COLUMNS):
        for text in axes.get_xticklabels():
            text.set(rotation=35, ha="right")


def draw_pareto(title: str, swept: Sequence[str], names: dict[Spot, str], front: Sequence[Spot]) -> "Figure":
    from matplotlib.ticker import PercentFormatter

    with figure(8, 4.8) as drawn:
        axes = drawn.subplots()
        if beaten := sorted(names.keys() - set(front)):
            axes.plot(*zip(*beaten, strict=True), "o", color=GREY, alpha=0.5, ms=5, label="beaten on both counts")
        axes.plot(*zip(*front, strict=True), "o-", color=COLOURS[0], drawstyle="steps-post", label="Pareto front")
        named = front[:: ceil(len(front) / MAX_COLUMNS)]
        for spot, name in zip(named, labels(names[spot] for spot in named), strict=True):
            axes.annotate(name, spot, (5, 5), textcoords="offset points", color=COLOURS[0], size=8)
        axes.margins(0.12)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        heading = f"{title}\nlabels: {', '.join(labels(swept, 1))}"
        axes.set(title=heading, xlabel="time (us)", ylabel="error against the unquantised product")
        axes.grid()
        drawn.legend(loc="outside lower center", ncols=2)
        return drawn
