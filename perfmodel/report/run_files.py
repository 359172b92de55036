"""The files of a run's folder."""

from typing import NamedTuple

from perfmodel.program.program import Stream
from perfmodel.report.charts import MAX_MAPS, map_events, page_events, tile_map
from perfmodel.report.op_summary import op_summary
from perfmodel.report.roofline import roofline
from perfmodel.report.run_page import run_page
from perfmodel.report.timeline import MAX_EVENTS, timeline
from perfmodel.report.trace import Selection, trace
from perfmodel.study.launches import Recorded
from perfmodel.study.results import Result
from perfmodel.study.run import EventLimits, Outcome, execute
from perfmodel.study.scenario import Scenario
from perfmodel.study.timeline import slices

# MindStudio Insight finds a summary only if digits end its name.
FILES = ("result.json", "op_summary.csv", "op_summary_0.csv", "roofline.png", "timeline.png", "report.html")
TRACE = "trace.json"


class Report(NamedTuple):
    result: Result
    first: Outcome
    files: dict[str, bytes | None]
    trace_cut_us: float | None


def make(scenario: Scenario, pending: list[Recorded], selection: Selection | None) -> Report:
    """Simulates the launches, and empties the list: of the later runs, only the figures stay in memory."""

    def first_events(stream: Stream) -> int:
        return max(page_events(stream), selection.events(stream) if selection else 0)

    def simulate_next(events: EventLimits | None) -> Outcome:
        case, launch, with_data, entry = pending.pop(0)
        with scenario.located(entry):
            return execute(case, launch, with_data, events)

    first = simulate_next(first_events)
    traced, cut = trace(first.simulation, selection) if selection else (None, None)
    runs, tensors, maps = [first.run], [first.launch.tensors.values()], [tile_map(first)]
    while pending:
        mapped = len(maps) < MAX_MAPS
        outcome = simulate_next(map_events if mapped else None)
        runs.append(outcome.run.model_copy(update={"outputs": {}}))
        tensors.append(outcome.launch.tensors.values())
        maps.append(tile_map(outcome) if mapped else None)
    result, summary, roofs = Result(runs=runs), op_summary(runs, tensors), roofline(runs)
    contents = (
        result.to_json().encode(),
        summary,
        summary,
        roofs,
        timeline(first.run, list(slices(first.simulation, (0,), MAX_EVENTS))),
        run_page(first, runs, roofs, [own for own in maps if own]),
    )
    return Report(result, first, {**dict(zip(FILES, contents, strict=True)), TRACE: traced}, cut)
