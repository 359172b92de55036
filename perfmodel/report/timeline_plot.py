"""Draws a timeline."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any, NamedTuple

from perfmodel.report.names import labels, text_width
from perfmodel.report.plotting import COLOURS, GREY, figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_WAITING = "#d9d9d9"
_UNRECORDED: dict[str, Any] = {"facecolor": "none", "edgecolor": "#999999", "hatch": "////", "lw": 0}


class Bar(NamedTuple):
    start_us: float
    waiting_us: float
    end_us: float
    phase: str


class Panel(NamedTuple):
    heading: str
    lanes: dict[tuple[str, str], list[Bar]]
    """By core and pipe."""
    window: tuple[float, float]
    gaps: dict[tuple[str, str], tuple[float, float]]
    """The time of each lane that was not recorded."""


def draw_timeline(heading: str, phases: Sequence[str], whole: Panel, close_up: Panel | None) -> "Figure":
    from matplotlib.patches import Patch

    colours = dict(zip(phases, cycle(COLOURS)))
    panels = [whole, close_up] if close_up else [whole]
    heights = [len(panel.lanes) for panel in panels]
    with figure(10, 1.4 + 0.27 * sum(heights) + (0.8 if close_up else 0)) as drawn:
        drawn.suptitle(heading)
        rows = drawn.subplots(len(panels), squeeze=False, height_ratios=[height or 1 for height in heights])[:, 0]
        for axes, panel in zip(rows, panels, strict=True):
            _draw(axes, panel, colours)
        if close_up:
            rows[0].axvspan(*close_up.window, fill=False, ec="black", lw=0.8, ls="--", zorder=4)
        handles = [
            Patch(color=colour, label=name) for name, colour in zip(labels(colours), colours.values(), strict=True)
        ]
        if any(bar.waiting_us for own in whole.lanes.values() for bar in own):
            handles.append(Patch(color=_WAITING, label="held by the unit flag"))
        if any(start < whole.window[1] for start, _ in whole.gaps.values()):
            handles.append(Patch(label="not recorded", **_UNRECORDED))
        wide = any(text_width(name) > 20 for name in phases)
        drawn.legend(handles=handles, loc="outside lower center", ncols=3 if wide else 6)
        return drawn


def _draw(axes: "Axes", panel: Panel, colours: dict[str, str]) -> None:
    heading, lanes, window, gaps = panel
    for row, (lane, own) in enumerate(lanes.items()):
        band = (row - 0.38, 0.76)
        if gap := gaps.get(lane):
            axes.broken_barh([(gap[0], gap[1] - gap[0])], band, **_UNRECORDED)
        axes.broken_barh([(p.start_us, p.waiting_us) for p in own if p.waiting_us], band, color=_WAITING, lw=0)
        axes.broken_barh(
            [(p.start_us + p.waiting_us, p.end_us - p.start_us - p.waiting_us) for p in own],
            band,
            facecolors=[colours[p.phase] for p in own],
            edgecolor="white",
            lw=0.4 if len(own) < 250 else 0,
        )
    cores = [core for core, _ in lanes]
    for row in (row for row in range(1, len(cores)) if cores[row] != cores[row - 1]):
        axes.axhline(row - 0.5, color=GREY, lw=0.4)
    axes.set_yticks(range(len(lanes)), [" ".join(lane) for lane in lanes])
    axes.set(xlim=window, ylim=(max(len(lanes), 1) - 0.5, -0.5), xlabel="time (us)")
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    axes.set_title(heading, loc="left")
