"""The roofline of some runs: each one and its phases, and the HBM, L2 and cube roofs of their chips."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from perfmodel.base.arith import ceil_div
from perfmodel.chip import Chip, load_chip
from perfmodel.report.painter import Plot
from perfmodel.report.plotting import label
from perfmodel.report.roofline_plot import Point, Roofs, Series, draw_bandwidths, draw_roofline
from perfmodel.report.terminal import title
from perfmodel.study.results import Phase, Run

WHOLE = "whole task"
MAX_CHIPS = 64
MAX_BARS = 20
MAX_RUNS = 5000


def roofline(runs: Sequence[Run], heading: str | None = None) -> Plot:
    """A kernel with no MACs has only the memory roofs."""
    heading = heading or title(runs[0])
    if (step := ceil_div(len(runs), MAX_RUNS)) > 1 and any(run.macs for run in runs):  # more would only overprint
        runs, heading = runs[::step], f"{heading}, 1 point in {step}"
    types = list(dict.fromkeys(name for run in runs for phase in run.phases for name in phase.macs))
    roofs = [_roofs(load_chip(settings), types) for settings in _distinct_chips(runs)]
    heading += f" (roofs: {label(runs[0].name)})" if len(roofs) > 1 else ""
    if computing := [Series(run.name, points(run)) for run in runs if run.macs]:
        return partial(draw_roofline, heading, computing, roofs)
    shown = sorted(runs, key=lambda run: run.task_us)[:MAX_BARS] if len(runs) > MAX_BARS else runs
    return partial(draw_bandwidths, heading, [Series(run.name, points(run)) for run in shown], roofs[0])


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


def _distinct_chips(runs: Sequence[Run]) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = []
    for run in runs:
        if len(found) < MAX_CHIPS and run.chip not in found:
            found.append(run.chip)
    return found


def _roofs(chip: Chip, types: Sequence[str]) -> Roofs:
    peaks = {name: 2e-12 * rate * chip.cube_cores * chip.clock for name in types if (rate := chip.cube.rates.get(name))}
    return Roofs({"HBM": chip.hbm.bandwidth / 1e12, "L2": chip.l2.bandwidth / 1e12}, peaks)
