"""What a sweep's plots show: its times over its axes, and error against time."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from math import inf, prod

import numpy as np

from perfmodel.report.painter import Plot
from perfmodel.report.plotting import COLOURS
from perfmodel.report.sweep_plots import MAX_COLUMNS, MAX_TICKS, WIDE_RANGE, HeatMap, Lines, draw_pareto
from perfmodel.search.ranking import contests, pareto_front
from perfmodel.search.rows import loss
from perfmodel.search.sweep import Sweep, SweepPoint
from perfmodel.study.expected_error import tie

Values = dict[str, list[str]]
"""Each axis's values, as text."""


def over_axes(sweep: Sweep, title: str) -> Plot:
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


def _lines(points: list[SweepPoint], values: Values, along: str, numeric: bool, wide: bool, title: str) -> Plot:
    others = [name for name in values if name != along]
    places = {text: float(text) if numeric else number for number, text in enumerate(values[along])}
    series: dict[tuple[str, ...], list[tuple[float, float]]] = {}
    for point in points:
        series.setdefault(_cell(point, others), []).append((places[str(point.values[along])], point.run.task_us))
    return Lines(title, along, places, others, series, numeric, wide).draw


def _heat_map(points: list[SweepPoint], values: Values, title: str) -> Plot:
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
    top = max(1 + 2 * tie(groups[0][0].run), slowdowns[times < inf].max())  # so that ties look alike
    return HeatMap(title, down, across, hidden, list(rows), list(columns), times, slowdowns, top, len(groups) > 1).draw


def _cell(point: SweepPoint, names: Sequence[str]) -> tuple[str, ...]:
    return tuple(str(point.values[name]) for name in names)


def pareto(points: list[SweepPoint], title: str) -> Plot | None:
    """None unless some points have a quantisation error."""
    names = {(p.run.task_us, error): p.name for p in reversed(points) if (error := loss(p.run)) is not None}
    if not names:
        return None
    return partial(draw_pareto, title, list(points[0].values), names, pareto_front(list(names)))
