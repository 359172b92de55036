"""The pipe timeline of one AI core: the whole task, and a close-up."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle

from matplotlib.axes import Axes
from matplotlib.patches import Patch

from perfmodel.program.units import Pipe
from perfmodel.report.plotting import COLOURS, GREY, figure, label, png
from perfmodel.report.terminal import title
from perfmodel.study.results import Run
from perfmodel.study.timeline import Slice

CLOSE_UP = 60  # instructions of the busiest lane
_WAITING = "#d9d9d9"

Lanes = dict[tuple[str, str], list[Slice]]


def timeline(run: Run, slices: Sequence[Slice], cut_us: float | None) -> bytes:
    lanes: Lanes = defaultdict(list)
    for piece in sorted(slices, key=lambda piece: (piece.core, list(Pipe).index(Pipe(piece.pipe)))):
        lanes[piece.core, piece.pipe].append(piece)
    colours = dict(zip((phase.name for phase in run.phases), cycle(COLOURS)))
    last = max(slices, key=lambda piece: piece.end_us, default=None)
    cut_short, end = cut_us is not None, cut_us or run.task_us
    close_up, window = _close_up(lanes, last)

    with figure(10, 1.4 + 0.27 * (len(lanes) + len(close_up)) + (0.8 if close_up else 0)) as drawn:
        drawn.suptitle(title(run))
        heights = [len(lanes), len(close_up)] if close_up else [len(lanes) or 1]
        panels = drawn.subplots(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        _draw(panels[0], lanes, colours, (0, end))
        panels[0].set_title(
            f"The first {end:,.0f} us of {run.task_us:,.0f}" if cut_short else "The whole task", loc="left"
        )
        if close_up:
            panels[0].axvspan(*window, fill=False, ec="black", lw=0.8, ls="--", zorder=4)
            _draw(panels[1], close_up, colours, window)
            panels[1].set_title("Close-up of the dashed window", loc="left")
        handles = [Patch(color=colour, label=label(name)) for name, colour in colours.items()]
        if any(piece.waiting_us for piece in slices):
            handles.append(Patch(color=_WAITING, label="held by the unit flag"))
        drawn.legend(handles=handles, loc="outside lower center", ncols=6)
        return png(drawn)


def _close_up(lanes: Lanes, last: Slice | None) -> tuple[Lanes, tuple[float, float]]:
    """A window in the middle of the last phase, if the whole task is too dense to read."""
    if last is None:
        return {}, (0, 0)
    busiest = max(([piece for piece in own if piece.phase == last.phase] for own in lanes.values()), key=len)
    if len(busiest) < 2 * CLOSE_UP:
        return {}, (0, 0)
    first = (len(busiest) - CLOSE_UP) // 2
    start, end = busiest[first].start_us, busiest[first + CLOSE_UP].start_us
    inside = {lane: [p for p in own if p.end_us > start and p.start_us < end] for lane, own in lanes.items()}
    cores = {core for (core, _), own in inside.items() if own}
    return {lane: own for lane, own in inside.items() if lane[0] in cores}, (start, end)


def _draw(axes: Axes, lanes: Lanes, colours: dict[str, str], window: tuple[float, float]) -> None:
    for row, own in enumerate(lanes.values()):
        band = (row - 0.38, 0.76)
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
