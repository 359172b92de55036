"""The pipe timeline of one AI core: the whole task, and a close-up."""

from collections import defaultdict
from functools import partial

from perfmodel.program.units import Pipe
from perfmodel.report.painter import Plot
from perfmodel.report.terminal import title
from perfmodel.report.timeline_plot import Bar, Panel, draw_timeline
from perfmodel.study.run import Outcome
from perfmodel.study.timeline import cut_us, gaps, slices

CLOSE_UP = 60  # instructions of the busiest lane


def first_core(outcome: Outcome) -> Plot:
    run, simulation = outcome.run, outcome.simulation
    pieces, cut = list(slices(simulation, (0,))), cut_us(simulation, (0,))
    lanes: dict[tuple[str, str], list[Bar]] = defaultdict(list)
    for piece in pieces:
        lanes[piece.core, piece.pipe].append(Bar(piece.start_us, piece.waiting_us, piece.end_us, piece.phase))
    missing = {(gap.core, gap.pipe): (gap.start_us, gap.end_us) for gap in gaps(simulation, 0, pieces)}
    order = sorted(lanes.keys() | missing, key=lambda lane: (lane[0], list(Pipe).index(Pipe(lane[1]))))
    lanes = {lane: lanes[lane] for lane in order}
    end = cut or run.task_us
    heading = "The whole task" if cut is None else f"The first {end:,.0f} us of {run.task_us:,.0f}"
    whole = Panel(heading, lanes, (0, end), missing)
    last = max((piece for piece in pieces if piece.start_us < end), key=lambda piece: piece.end_us, default=None)
    close_up = _close_up(whole, last.phase) if last else None
    return partial(draw_timeline, title(run), [phase.name for phase in run.phases], whole, close_up)


def _close_up(whole: Panel, phase: str) -> Panel | None:
    """A window in the middle of the phase, if the whole task is too dense to read."""
    shown = whole.window[1]
    busiest = max(
        ([b for b in own if b.phase == phase and b.start_us < shown] for own in whole.lanes.values()), key=len
    )
    if len(busiest) < 2 * CLOSE_UP:
        return None
    first = (len(busiest) - CLOSE_UP) // 2
    start, end = busiest[first].start_us, busiest[first + CLOSE_UP].start_us
    inside = {lane: [b for b in own if b.end_us > start and b.start_us < end] for lane, own in whole.lanes.items()}
    cores = {core for (core, _), own in inside.items() if own}
    lanes = {lane: own for lane, own in inside.items() if lane[0] in cores}
    return Panel("Close-up of the dashed window", lanes, (start, end), whole.gaps) if lanes else None
