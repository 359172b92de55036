"""The data of the charts that a run's page draws. Each has a bound on its size, whatever the problem's."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from perfmodel.base.text import printable
from perfmodel.program.program import Program, Stream
from perfmodel.program.units import PIPES, CoreKind, Pipe
from perfmodel.report.html import MAX_CELL, Chart
from perfmodel.report.plotting import COLOURS
from perfmodel.sim.records import Tracing
from perfmodel.study.output_tiles import main_output, output_tiles, tile_counts
from perfmodel.study.run import Outcome
from perfmodel.study.timeline import Gap, Slice, first_slices, gaps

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
    """The first AI core and the last to finish share MAX_SLICES, and so do all the others."""
    simulation = outcome.simulation
    last = max(simulation.cores, key=lambda stream: simulation.cores[stream].end).cluster
    traced = sorted({stream.cluster for stream in simulation.trace if stream.cluster < MAX_CLUSTERS} | {last})
    kinds: dict[tuple[str, str, str], int] = {}
    shown = []
    for cluster in traced:
        pieces = first_slices(simulation, cluster, MAX_SLICES // (2 if cluster in (0, last) else len(traced)))
        missing = list(gaps(simulation, cluster, pieces))
        if pieces or missing:
            name = f"AI core {cluster} (the last to finish)" if cluster == last else f"AI core {cluster}"
            shown.append({"name": name, "cut": bool(missing), "lanes": _lanes(pieces, missing, kinds)})
    phases = [phase.name for phase in outcome.run.phases][: len(COLOURS)]
    return Chart(
        "timeline",
        {
            "task": outcome.run.task_us,
            "cores": shown,
            "left_out": len({stream.cluster for stream in simulation.cores}) - len(traced),
            "kinds": [
                [_short(name), _short(phase), _short(source), phases.index(phase) if phase in phases else 0]
                for name, phase, source in kinds
            ],
            "phases": [_short(phase) for phase in phases],
            "colours": COLOURS,
        },
    )


def _short(text: str) -> str:
    return printable(text if len(text) <= 100 else f"{text[:40]}...{text[-57:]}")


def _lanes(
    pieces: Sequence[Slice], missing: Sequence[Gap], kinds: dict[tuple[str, str, str], int]
) -> list[dict[str, Any]]:
    """Five numbers for each slice: its start, wait and length in tenths of a ns, its kind, and whether it missed."""
    lanes: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    for piece in pieces:
        kind = piece.name, piece.phase, piece.source
        if kind not in kinds and len(kinds) >= MAX_KINDS:
            kind = "an instruction", "", ""
        times = (round(us * 1e4) for us in (piece.start_us, piece.waiting_us, piece.end_us - piece.start_us))
        lanes[piece.core, piece.pipe] += *times, kinds.setdefault(kind, len(kinds)), int(piece.missed_l2)
    rest = {(gap.core, gap.pipe): {"gap": (gap.start_us, gap.end_us), "busy": gap.busy} for gap in missing}
    order = sorted(lanes.keys() | rest, key=lambda lane: (len(lane[0]), lane[0], list(Pipe).index(Pipe(lane[1]))))
    return [{"name": " ".join(lane), "slices": lanes[lane], **rest.get(lane, {})} for lane in order]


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
    tiles, count = output_tiles(outcome.simulation, MAX_TILES), sum(tile_counts(program).values())
    counted = [tile.hbm_bytes for tile in tiles if tile.hbm_bytes is not None]
    whose = "The tiles" if len(counted) == count else f"The {len(counted):,} recorded tiles"
    read, written = run.traffic["hbm_read"], run.traffic["hbm_write"]
    return {
        "name": printable(run.name)[:MAX_CELL],
        "note": f"{run.task_us:,.2f} us, L2 hit rate {run.l2_hit_rate:.0%}",
        "total": f"{whose} read {sum(counted) / 1e6:,.2f} MB from HBM. "
        f"The whole run reads {read / 1e6:,.2f} MB, and writes {written / 1e6:,.2f} MB.",
        "shape": tensor.matrix,
        "count": count,
        "tiles": tiles,
    }
