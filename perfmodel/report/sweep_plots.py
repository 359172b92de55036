"""A sweep's times over its axes, and error against time."""

from collections.abc import Sequence
from itertools import cycle, product
from math import ceil, inf, prod

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator, PercentFormatter

from perfmodel.report.plotting import COLOURS, GREY, figure, label, png
from perfmodel.search.ranking import contests, pareto_front
from perfmodel.search.rows import loss
from perfmodel.search.sweep import Sweep, SweepPoint
from perfmodel.study.expected_error import tie

MAX_TICKS = 40
MAX_COLUMNS = 20
MAX_WRITTEN = 600  # cells of a heat map that show their times
WIDE_RANGE = 8  # times that differ by more are drawn on a log scale

Values = dict[str, list[str]]
"""Each axis's values, as text."""


def over_axes(sweep: Sweep, title: str) -> bytes:
    """Lines for one axis, or where a swept number sets the size of the problem. Otherwise a heat map."""
    points = sweep.having("ok")
    every = {axis.name: list(dict.fromkeys(str(shown) for shown, _ in axis.values)) for axis in sweep.axes}
    values = {name: own for name, own in every.items() if len(own) > 1} or dict([next(iter(every.items()))])
    numeric = [axis.name for axis in sweep.axes if all(type(shown) in (int, float) for shown, _ in axis.values)]
    along = max(values, key=lambda name: (name in numeric, len(values[name])))
    times = [point.run.task_us for point in points]
    wide = max(times) > WIDE_RANGE * min(times)
    few = prod(map(len, values.values())) <= len(COLOURS) * len(values[along])
    if len(values) == 1 or (along in numeric and wide and few):
        return _lines(points, values, along, along in numeric, wide, title)
    return _heat_map(points, values, title)


def _lines(points: list[SweepPoint], values: Values, along: str, numeric: bool, wide: bool, title: str) -> bytes:
    others = [name for name in values if name != along]
    places = {text: float(text) if numeric else number for number, text in enumerate(values[along])}
    series: dict[tuple[str, ...], list[tuple[float, float]]] = {}
    for point in points:
        series.setdefault(_cell(point, others), []).append((places[str(point.values[along])], point.run.task_us))
    with figure(8, 4.8) as drawn:
        axes = drawn.subplots()
        for (names, line), colour in zip(series.items(), cycle(COLOURS)):
            style = "o-" if numeric else "o"
            axes.plot(*zip(*sorted(line), strict=True), style, color=colour, ms=5, label=label(", ".join(names)))
        if numeric and 0 < WIDE_RANGE * min(places.values()) <= max(places.values()):
            axes.set_xscale("log")
            axes.xaxis.set_minor_locator(NullLocator())
        if not numeric or len(places) <= MAX_COLUMNS:
            ticks = list(places)[:: ceil(len(places) / MAX_TICKS)]
            turned = {} if numeric else {"rotation": 35, "ha": "right"}
            axes.set_xticks([places[text] for text in ticks], [label(text) for text in ticks], **turned)  # type: ignore[arg-type]
        else:
            axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        if wide:
            axes.set_yscale("log")
            axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.yaxis.set(major_formatter=FuncFormatter(lambda us, _: f"{us:,g}"), minor_formatter=NullFormatter())
        else:
            axes.set_ylim(0, 1.1 * max(point.run.task_us for point in points))
        axes.set(title=title, xlabel=label(along), ylabel="time (us)")
        axes.grid()
        if others:
            drawn.legend(title=label(", ".join(others)), loc="outside right center")
        return png(drawn)


def _heat_map(points: list[SweepPoint], values: Values, title: str) -> bytes:
    """The last axes go across. A cell shows the best point over any axes that do not fit."""
    down, across = list(values), list[str]()
    while len(down) > 1 and (not across or prod(len(values[name]) for name in (down[-1], *across)) <= MAX_COLUMNS):
        across.insert(0, down.pop())
    hidden = []
    while len(down) > 1 and prod(len(values[name]) for name in down) > MAX_TICKS:
        hidden.append(down.pop())
    rows, columns = ({key: n for n, key in enumerate(product(*map(values.__getitem__, a)))} for a in (down, across))
    times, slowdowns = np.full((2, len(rows), len(columns)), inf)
    groups = contests(points, lambda point: point.run)
    if len(groups) == len(points):  # each is its own best, so the colours compare their times
        groups = [sorted(points, key=lambda point: point.run.task_us)]
    for contest in groups:
        for point in contest:
            at = rows[_cell(point, down)], columns[_cell(point, across)]
            if point.run.task_us < times[at]:
                times[at], slowdowns[at] = point.run.task_us, point.run.task_us / contest[0].run.task_us

    size = min(16, 4.5 + 0.55 * len(columns)), min(12, 2.4 + 0.3 * len(rows))
    with figure(max(7.5, size[0]), size[1]) as drawn:
        axes = drawn.subplots()
        norm = LogNorm(1, max(1 + 2 * tie(groups[0][0].run), slowdowns[times < inf].max()))  # so that ties look alike
        image = axes.imshow(np.ma.masked_invalid(slowdowns), "Blues", norm, aspect="auto", interpolation="nearest")
        bar = drawn.colorbar(image, label="time / the best of its size" if len(groups) > 1 else "time / the best")
        bar.set_ticks(list(ticks := np.geomspace(1, norm.vmax or 1, 5)), labels=[f"{tick:.2f}" for tick in ticks])
        bar.minorticks_off()
        for at in np.ndindex(times.shape) if times.size <= MAX_WRITTEN and len(columns) <= MAX_COLUMNS else ():
            legal = times[at] < inf
            text = f"{times[at]:,.{0 if times[at] >= 1000 else 1}f}" if legal else "-"
            colour = "white" if legal and norm(slowdowns[at]) > 0.55 else "black"
            weight = "bold" if slowdowns[at] == 1 else "normal"
            axes.text(at[1], at[0], text, ha="center", va="center", color=colour, size=8, weight=weight)
        _name_cells(axes, list(rows), list(columns))
        best_over = f", the best over {label(', '.join(hidden))}" if hidden else ""
        axes.set(xlabel=", ".join(map(label, across)), ylabel="\n".join(map(label, down)))
        drawn.suptitle(f"{title}: time (us){best_over}")
        return png(drawn)


def _name_cells(axes: Axes, rows: Sequence[Sequence[str]], columns: Sequence[Sequence[str]]) -> None:
    for axis, keys in ((axes.yaxis, rows), (axes.xaxis, columns)):
        places = range(0, len(keys), ceil(len(keys) / MAX_TICKS))
        axis.set_ticks(places, [label(", ".join(keys[place])) for place in places])
    if sum(len(text.get_text()) + 2 for text in axes.get_xticklabels()) > 50 + 3 * min(len(columns), MAX_COLUMNS):
        for text in axes.get_xticklabels():
            text.set(rotation=35, ha="right")


def _cell(point: SweepPoint, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(str(point.values[name]) for name in names)


def pareto(points: list[SweepPoint], title: str) -> bytes | None:
    """None unless some points have a quantisation error."""
    names = {(p.run.task_us, error): p.name for p in reversed(points) if (error := loss(p.run)) is not None}
    if not names:
        return None
    front = pareto_front(list(names))
    with figure(8, 4.8) as drawn:
        axes = drawn.subplots()
        if beaten := sorted(names.keys() - set(front)):
            axes.plot(*zip(*beaten, strict=True), "o", color=GREY, alpha=0.5, ms=5, label="beaten on both counts")
        axes.plot(*zip(*front, strict=True), "o-", color=COLOURS[0], drawstyle="steps-post", label="Pareto front")
        for spot in front[:: ceil(len(front) / MAX_COLUMNS)]:
            axes.annotate(label(names[spot]), spot, (5, 5), textcoords="offset points", color=COLOURS[0], size=8)
        axes.margins(0.12)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        swept = ", ".join(map(label, points[0].values))
        axes.set(title=f"{title}\nlabels: {swept}", xlabel="time (us)", ylabel="error against the unquantised product")
        axes.grid()
        drawn.legend(loc="outside lower center", ncols=2)
        return png(drawn)
