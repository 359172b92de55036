"""Draws a roofline."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any, NamedTuple

from perfmodel.report.names import labels
from perfmodel.report.plotting import COLOURS, GREY, figure, log_grid

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

MAX_NAMED = len(COLOURS)
_MARKERS = "os^DvP"


class Point(NamedTuple):
    phase: str
    flops: float
    hbm_bytes: int
    gm_bytes: int
    us: float

    @property
    def tflops(self) -> float:
        return self.flops / self.us / 1e6

    def traffic(self, level: str) -> int:
        return self.hbm_bytes if level == "HBM" else self.gm_bytes


class Series(NamedTuple):
    name: str
    points: list[Point]
    """The whole task first."""


class Roofs(NamedTuple):
    slopes: dict[str, float]
    """In TB/s, of HBM and of L2."""
    peaks: dict[str, float]
    """In TFLOPS, by input type."""


def draw_roofline(heading: str, runs: Sequence[Series], chips: Sequence[Roofs]) -> "Figure":
    """The named roofs are the first chip's, and the others' are dotted. Past eight runs, colour shows the phase."""
    with figure(10, 4.4) as drawn:
        drawn.suptitle(heading)
        hbm, l2 = drawn.subplots(1, 2, sharey=True)
        drawn.legend(handles=_panels(hbm, l2, runs, chips), loc="outside right center")
        return drawn


def draw_bandwidths(heading: str, runs: Sequence[Series], chip: Roofs) -> "Figure":
    with figure(10, max(4.4, 1 + 0.32 * len(runs))) as drawn:
        drawn.suptitle(heading)
        axes = drawn.subplots()
        for colour, (level, roof), shift in zip(COLOURS, chip.slopes.items(), (-0.2, 0.2), strict=False):
            rates = [run.points[0].traffic(level) / run.points[0].us / 1e6 for run in runs]
            axes.barh([row + shift for row in range(len(runs))], rates, 0.38, color=colour, label=f"{level} traffic")
            axes.axvline(roof, color=colour, ls="--", lw=1.2, label=f"{level} roof, {roof:.3g} TB/s")
        axes.set_yticks(range(len(runs)), labels(run.name for run in runs))
        axes.set(xlabel="TB/s over the whole task", ylim=(max(len(runs), 3) - 0.5, -0.5))
        axes.grid(axis="x")
        axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
        return drawn


def _panels(hbm: "Axes", l2: "Axes", runs: Sequence[Series], chips: Sequence[Roofs]) -> list["Line2D"]:
    from matplotlib.lines import Line2D

    each = [run.points for run in runs]
    markers = dict(zip(dict.fromkeys(p.phase for own in each for p in own), cycle(_MARKERS)))
    heights = [p.tflops for own in each for p in own] + [peak for chip in chips for peak in chip.peaks.values()]
    hbm.set(yscale="log", ylim=(min(heights) / 2, max(heights) * 1.8), ylabel="TFLOPS")

    series: list[tuple[list[Point], dict[str, Any]]] = []
    if len(runs) <= MAX_NAMED:
        colours = dict.fromkeys(markers, GREY)
        names = labels(run.name for run in runs)
        handles = [Line2D([], [], color=c, lw=6, label=name) for name, c in zip(names, COLOURS, strict=False)]
        for number, own in enumerate(each):
            size = 11 - 7 * number / max(len(runs) - 1, 3)  # later ones are smaller, so equal points show as rings
            series += [([p], {"color": COLOURS[number], "ms": size, "mec": "white", "mew": 0.5}) for p in own]
    else:
        colours, handles = dict(zip(markers, cycle(COLOURS))), []
        for phase, colour in colours.items():
            alike = [p for own in each for p in own if p.phase == phase]
            series.append((alike, {"color": colour, "ms": 4, "mew": 0, "alpha": 0.6}))

    for axes, level in ((hbm, "HBM"), (l2, "L2")):
        spots = []
        for alike, style in series:
            shown = [(p.flops / b, p.tflops) for p in alike if (b := p.traffic(level))]
            axes.plot([x for x, _ in shown], [y for _, y in shown], markers[alike[0].phase], zorder=3, **style)
            spots += [x for x, _ in shown]
        roofs = [(chip.slopes[level], chip.peaks) for chip in chips if chip.peaks]
        _roofs(axes, level, *roofs[0], spots)
        left, right = axes.get_xlim()
        for slope, peak in dict.fromkeys((slope, max(own.values())) for slope, own in roofs[1:]):
            knee = peak / slope
            axes.plot([min(left, knee), knee, max(right, knee)], [min(left * slope, peak), peak, peak], ":", color=GREY)
    phases = zip(markers, labels(markers), strict=True)
    return handles + [Line2D([], [], color=colours[p], marker=markers[p], ls="", label=name) for p, name in phases]


def _roofs(axes: "Axes", level: str, slope: float, peaks: dict[str, float], spots: list[float]) -> None:
    from matplotlib.ticker import LogLocator

    bottom, top = axes.get_ylim()
    highest = max(peaks.values())
    left, right = (min(*spots, bottom / slope, top / slope) / 1.5, max(*spots, highest / slope, bottom / slope) * 4)
    axes.set(xscale="log", xlim=(left, right), xlabel=f"FLOP per byte of {level} traffic")
    axes.plot([left, highest / slope], [left * slope, highest], color=GREY, lw=1.4)
    for peak in set(peaks.values()):
        axes.plot([peak / slope, right], [peak, peak], color=GREY, lw=1.4)
        names = ", ".join(name for name in peaks if peaks[name] == peak)
        axes.annotate(
            f"{names} {peak:,.0f}", (right, peak), (-2, 3), textcoords="offset points", ha="right", color=GREY
        )
    middle = (bottom * highest) ** 0.5 / slope
    text = f"{level} {slope:.3g} TB/s"
    axes.annotate(text, (middle, middle * slope), (-5, 5), textcoords="offset points", ha="right", color=GREY)
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        axis.set_major_locator(
            LogLocator(subs=(1, 2, 3, 5, 7) if high < 10 * low else (1, 2, 5) if high < 100 * low else (1,))
        )
        axis.set_major_formatter(lambda value, _: f"{value:,g}")
    log_grid(axes)
