"""The roofline: each variant and phase against the HBM, L2 and cube roofs."""

from collections.abc import Sequence
from itertools import cycle
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from perfmodel.chip import Chip, load_chip
from perfmodel.report.plotting import COLOURS, GREY, figure, label, png
from perfmodel.report.terminal import title
from perfmodel.study.results import Phase, Run

WHOLE = "whole task"
MAX_NAMED = len(COLOURS)
MAX_CHIPS = 64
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


def points(run: Run) -> list[Point]:
    """The whole task, then its phases. One with no MACs joins the phase that it feeds."""

    def merged(name: str, phases: Sequence[Phase], us: float) -> Point:
        flops = 2 * sum(sum(phase.macs.values()) for phase in phases)
        return Point(name, flops, sum(p.hbm_bytes for p in phases), sum(p.gm_bytes for p in phases), us)

    def overlap(a: Phase, b: Phase) -> float:
        return min(a.end_us, b.end_us) - max(a.start_us, b.start_us)

    computing = [phase for phase in run.phases if phase.macs and phase.end_us > phase.start_us]
    found = [merged(WHOLE, run.phases, run.task_us)]
    for host in computing if len(computing) > 1 else ():
        group = [
            p for p in run.phases if p is host or (not p.macs and max(computing, key=lambda c: overlap(p, c)) is host)
        ]
        span = max(p.end_us for p in group) - min(p.start_us for p in group)
        found.append(merged(" + ".join(p.name for p in group), group, span))
    return found


def roofline(runs: Sequence[Run], heading: str | None = None) -> bytes:
    """The named roofs are the first run's, and other chips' are dotted. Past eight runs, colour shows the phase."""
    chips = [load_chip(settings) for settings in _distinct_chips(runs)]
    with figure(10, 4.4) as drawn:
        drawn.suptitle((heading or title(runs[0])) + (f" (roofs: {label(runs[0].name)})" if len(chips) > 1 else ""))
        if computing := [run for run in runs if run.macs]:
            hbm, l2 = drawn.subplots(1, 2, sharey=True)
            handles = _panels(hbm, l2, computing, chips)
            drawn.legend(handles=handles, loc="outside right center")
        else:
            _bandwidths(drawn.subplots(), runs, chips[0])
        return png(drawn)


def _distinct_chips(runs: Sequence[Run]) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    for run in runs:
        if len(found) < MAX_CHIPS and run.chip not in found:
            found.append(run.chip)
    return found


def _panels(hbm: Axes, l2: Axes, runs: Sequence[Run], chips: list[Chip]) -> list[Line2D]:
    types = dict.fromkeys(name for run in runs for phase in run.phases for name in phase.macs)
    peaks = [
        {name: 2e-12 * rate * chip.cube_cores * chip.clock for name in types if (rate := chip.cube.rates.get(name))}
        for chip in chips
    ]
    each = [points(run) for run in runs]
    markers = dict(zip(dict.fromkeys(p.phase for own in each for p in own), cycle(_MARKERS)))
    heights = [p.tflops for own in each for p in own] + [peak for own in peaks for peak in own.values()]
    hbm.set(yscale="log", ylim=(min(heights) / 2, max(heights) * 1.8), ylabel="TFLOPS")

    series: list[tuple[list[Point], dict[str, Any]]] = []
    if len(runs) <= MAX_NAMED:
        colours = dict.fromkeys(markers, GREY)
        handles = [Line2D([], [], color=c, lw=6, label=label(run.name)) for run, c in zip(runs, COLOURS, strict=False)]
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
            shown = [(p.flops / b, p.tflops) for p in alike if (b := p.hbm_bytes if level == "HBM" else p.gm_bytes)]
            axes.plot([x for x, _ in shown], [y for _, y in shown], markers[alike[0].phase], zorder=3, **style)
            spots += [x for x, _ in shown]
        slopes = [(chip.hbm if level == "HBM" else chip.l2).bandwidth / 1e12 for chip in chips]
        roofs = [(slope, own) for slope, own in zip(slopes, peaks, strict=True) if own]
        _roofs(axes, level, *roofs[0], spots)
        left, right = axes.get_xlim()
        for slope, peak in dict.fromkeys((slope, max(own.values())) for slope, own in roofs[1:]):
            knee = peak / slope
            axes.plot([min(left, knee), knee, max(right, knee)], [min(left * slope, peak), peak, peak], ":", color=GREY)
    return handles + [Line2D([], [], color=colours[p], marker=m, ls="", label=label(p)) for p, m in markers.items()]


def _roofs(axes: Axes, level: str, slope: float, peaks: dict[str, float], spots: list[float]) -> None:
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
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        axis.set_minor_formatter(NullFormatter())
    axes.grid(which="both", lw=0.5)


def _bandwidths(axes: Axes, runs: Sequence[Run], chip: Chip) -> None:
    """A kernel with no MACs has only the memory roofs."""
    shown = sorted(runs, key=lambda run: run.task_us)[:20] if len(runs) > 20 else runs
    levels = (("HBM", chip.hbm.bandwidth, -0.2), ("L2", chip.l2.bandwidth, 0.2))
    for colour, (level, roof, shift) in zip(COLOURS, levels, strict=False):
        whole = [points(run)[0] for run in shown]
        rates = [(p.hbm_bytes if level == "HBM" else p.gm_bytes) / p.us / 1e6 for p in whole]
        axes.barh([row + shift for row in range(len(shown))], rates, 0.38, color=colour, label=f"{level} traffic")
        axes.axvline(roof / 1e12, color=colour, ls="--", lw=1.2, label=f"{level} roof, {roof / 1e12:.3g} TB/s")
    axes.set_yticks(range(len(shown)), [label(run.name) for run in shown])
    axes.set(xlabel="TB/s over the whole task", ylim=(max(len(shown), 3) - 0.5, -0.5))
    axes.grid(axis="x")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
