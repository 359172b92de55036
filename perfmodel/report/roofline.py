"""The roofline: each variant and phase against the HBM, L2 and cube roofs."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullFormatter

from perfmodel.chip import Chip, load_chip
from perfmodel.report.plotting import COLOURS, GREY, figure, label, png
from perfmodel.report.terminal import title
from perfmodel.study.results import Phase, Run

WHOLE = "whole task"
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


def roofline(runs: Sequence[Run]) -> bytes:
    """The roofs are those of the first run's chip. Past eight runs, the points go unnamed."""
    chip = load_chip(runs[0].chip)
    with figure(10, 4.4) as drawn:
        other_chips = any(run.chip != runs[0].chip for run in runs)
        drawn.suptitle(title(runs[0]) + " (the roofs are the first run's)" * other_chips)
        if computing := [run for run in runs if run.macs]:
            hbm, l2 = drawn.subplots(1, 2, sharey=True)
            handles = _panels(hbm, l2, computing, chip)
            drawn.legend(handles=handles, loc="outside right center")
        else:
            _bandwidths(drawn.subplots(), runs, chip)
        return png(drawn)


def _panels(hbm: Axes, l2: Axes, runs: Sequence[Run], chip: Chip) -> list[Line2D]:
    types = dict.fromkeys(name for run in runs for phase in run.phases for name in phase.macs)
    peaks = {name: 2e-12 * rate * chip.cube_cores * chip.clock for name in types if (rate := chip.cube.rates.get(name))}
    named = len(runs) <= MAX_NAMED
    series = [(colour if named else COLOURS[0], points(run)) for run, colour in zip(runs, cycle(COLOURS))]
    markers = dict(zip(dict.fromkeys(p.phase for _, own in series for p in own), cycle(_MARKERS)))
    heights = [p.tflops for _, own in series for p in own] + list(peaks.values())
    hbm.set(yscale="log", ylim=(min(heights) / 2, max(heights) * 1.8), ylabel="TFLOPS")

    for axes, level, bandwidth in ((hbm, "HBM", chip.hbm.bandwidth), (l2, "L2", chip.l2.bandwidth)):
        spots = []
        for number, (colour, own) in enumerate(series):
            for p in own:
                if moved := p.hbm_bytes if level == "HBM" else p.gm_bytes:
                    spots.append(p.flops / moved)
                    # Later variants are drawn smaller, so that equal points show as rings.
                    size = 11 - 7 * number / max(len(series) - 1, 3) if named else 4
                    style = {
                        "color": colour,
                        "ms": size,
                        "mec": "white",
                        "mew": 0.5 * named,
                        "alpha": 1 if named else 0.5,
                    }
                    axes.plot(spots[-1], p.tflops, markers[p.phase], zorder=3, **style)  # type: ignore[arg-type]
        _roofs(axes, level, bandwidth / 1e12, peaks, spots)
    handles = [Line2D([], [], color=c, lw=6, label=label(run.name)) for run, (c, _) in zip(runs, series, strict=True)]
    shapes = [Line2D([], [], color=GREY, marker=m, ls="", label=label(phase)) for phase, m in markers.items()]
    return handles * named + shapes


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
