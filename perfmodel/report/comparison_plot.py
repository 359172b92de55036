"""Draws a comparison as pairs of bars."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from perfmodel.report.plotting import COLOURS, figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BEFORE = "#999999"


class Bars(NamedTuple):
    heading: str
    unit: str
    rows: list[tuple[str, float, float]]


def draw_comparison(times: tuple[float, float], panels: Sequence[Bars]) -> "Figure":
    """One panel below another, so that it can be read in a narrow window."""
    heights = [len(panel.rows) + 1 for panel in panels] or [1]
    with figure(7, 0.5 + 0.6 * len(heights) + 0.24 * sum(heights)) as drawn:
        grid = drawn.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (heading, unit, rows) in zip(grid, panels, strict=False):
            names, *sides = zip(*rows, strict=True)
            for shift, side, colour, name, us in zip(
                (-0.2, 0.2), sides, (_BEFORE, COLOURS[0]), ("before", "after"), times, strict=True
            ):
                axes.barh(
                    [row + shift for row in range(len(rows))], side, 0.4, color=colour, label=f"{name}, {us:,.2f} us"
                )
            axes.set_yticks(range(len(rows)), names)
            axes.set(title=heading, xlabel=unit, ylim=(len(rows) - 0.5, -0.5))
            axes.grid(axis="x")
        drawn.legend(*grid[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
        return drawn
