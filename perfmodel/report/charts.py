"""The data of the charts that a run's page draws. Each has a bound on its size, whatever the problem's."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from perfmodel.base.text import printable
from perfmodel.program.program import Program, Stream
from perfmodel.program.units import PIPES, CoreKind, Pipe
from perfmodel.report.html import Chart
from perfmodel.report.plotting import COLOURS, label
from perfmodel.sim.records import Tracing
from perfmodel.study.output_tiles import main_output, output_tiles, tile_counts
from perfmodel.study.run import Outcome
from perfmodel.study.timeline import Slice, cut_us, slices

MAX_SLICES = 30_000
MAX_KINDS = 1000
MAX_TILES = 5000
MAX_MAPS = 8
MAX_CLUSTERS = 128

_TRACED = {CoreKind.AIC: 25_000, CoreKind.AIV: 4000}
_TRACED_FIRST = 150_000  # timeline.png draws the first AI core


def _traced(stream: Stream) -> int:
    return _TRACED_FIRST if stream.cluster == 0 else _TRACED[stream.kind] if stream.cluster < MAX_CLUSTERS else 0


def page_tracing(program: Program) -> Tracing:
    """A whole trace would slow a large run down."""
    if all(stream.kind is CoreKind.AIV for stream in program.streams):  # their loops are short, and soon repeat
        return Tracing(_traced, effort=12_000)
    return Tracing(_traced, effort=25_000 if program.from_source else 100_000)  # source has already taken seconds


def timeline_chart(outcome: Outcome) -> Chart:
    """The first AI core, the last to finish, and as many others as fit."""
    simulation = outcome.simulation
    last = max(simulation.cores, key=lambda stream: simulation.cores[stream].end).cluster
    kinds: dict[tuple[str, str, str], int] = {}
    shown, room = [], MAX_SLICES
    for cluster in dict.fromkeys((0, last, *(stream.cluster for stream in simulation.trace))):
        pieces = sorted(slices(simulation, (cluster,), MAX_SLICES), key=lambda piece: piece.start_us)
        if cluster not in (0, last) and len(pieces) > room:
            break
        cut = len(pieces) > MAX_SLICES // 2 or cut_us(simulation, (cluster,)) is not None
        pieces = pieces[: MAX_SLICES // 2]
        room -= len(pieces)
        if pieces:
            name = f"AI core {cluster} (the last to finish)" if cluster == last else f"AI core {cluster}"
            shown.append((cluster, {"name": name, "cut": cut, "lanes": _lanes(pieces, kinds)}))
    phases = [phase.name for phase in outcome.run.phases][: len(COLOURS)]
    return Chart(
        "timeline",
        {
            "task": outcome.run.task_us,
            "cores": [core for _, core in sorted(shown, key=lambda each: each[0])],
            "kinds": [
                [_short(name), label(phase), _short(source), phases.index(phase) if phase in phases else 0]
                for name, phase, source in kinds
            ],
            "phases": [label(phase) for phase in phases],
            "colours": COLOURS,
        },
    )


def _short(text: str) -> str:
    return printable(text if len(text) <= 100 else f"{text[:40]}...{text[-57:]}")


def _lanes(pieces: Sequence[Slice], kinds: dict[tuple[str, str, str], int]) -> list[dict[str, Any]]:
    """Five numbers for each slice: its start, wait and length in tenths of a ns, its kind, and whether it missed."""
    lanes: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for piece in pieces:
        kind = piece.name, piece.phase, piece.source
        if kind not in kinds and len(kinds) >= MAX_KINDS:
            kind = "an instruction", "", ""
        times = (round(us * 1e4) for us in (piece.start_us, piece.waiting_us, piece.end_us - piece.start_us))
        lanes[piece.core, piece.pipe] += *times, kinds.setdefault(kind, len(kinds)), int(piece.missed_l2)
    order = sorted(lanes, key=lambda lane: (len(lane[0]), lane[0], list(Pipe).index(Pipe(lane[1]))))
    return [{"name": " ".join(lane), "slices": lanes[lane]} for lane in order]


def load_chart(outcome: Outcome) -> Chart:
    """For each core of the chip, in thousandths of the task: how long it runs, and each of its pipes."""
    counters, chip = outcome.simulation.cores, outcome.case.chip
    whole = outcome.simulation.duration or 1
    groups = []
    for kind, available in ((CoreKind.AIC, chip.cube_cores), (CoreKind.AIV, chip.vector_cores)):
        if cores := [core for stream, core in counters.items() if stream.kind is kind][: 8 * MAX_CLUSTERS]:
            times = {"running": [core.end - core.start for core in cores]}
            times |= {str(pipe): [core.pipes[pipe].busy for core in cores] for pipe in PIPES[kind]}
            rows = [[name, [round(1000 * time / whole) for time in own]] for name, own in times.items()]
            groups.append({"kind": kind, "cores": min(available, 8 * MAX_CLUSTERS), "rows": rows})
    return Chart("load", {"task": outcome.run.task_us, "groups": groups})


def tile_map(outcome: Outcome) -> dict[str, Any] | None:
    """One run's part of the chart `tiles`. Only a matmul has one, and not from source, whose GM has no shape."""
    run, program = outcome.run, outcome.simulation.program
    tensor = main_output(program)
    if tensor is None or not run.macs or program.from_source:
        return None
    return {
        "name": label(run.name),
        "note": f"{run.task_us:,.2f} us, L2 hit rate {run.l2_hit_rate:.0%}",
        "shape": tensor.matrix,
        "count": sum(tile_counts(program).values()),
        "tiles": output_tiles(outcome.simulation, MAX_TILES),
    }
