"""The files of a run's folder."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from perfmodel.numerics.dtypes import Array
from perfmodel.report.charts import MAX_MAPS, page_tracing, tile_map
from perfmodel.report.op_summary import op_summary
from perfmodel.report.painter import Paint
from perfmodel.report.roofline import roofline
from perfmodel.report.run_page import run_page
from perfmodel.report.timeline import first_core
from perfmodel.report.trace import Selection, trace
from perfmodel.sim.records import Tracing
from perfmodel.study.launches import Pending
from perfmodel.study.results import Result, Run
from perfmodel.study.run import Outcome, outcomes
from perfmodel.study.scenario import Scenario

# MindStudio Insight finds a summary only if digits end its name.
FILES = ("result.json", "op_summary.csv", "op_summary_0.csv", "roofline.png", "timeline.png", "report.html")
TRACE = "trace.json"


class Report(NamedTuple):
    result: Result
    first: Outcome
    outputs: Mapping[str, Array]
    """The scenario's own: those of its last launch."""
    files: dict[str, bytes | None]
    trace_cut_us: float | None


def make(
    scenario: Scenario, pending: Pending, selection: Selection | None, paint: Paint, notices: Sequence[str] = ()
) -> Report:
    """Simulates the launches, and empties the list: of the later runs, only the figures stay in memory."""
    own_launches = sum(not each.entry for each in pending)
    assert pending[0].launch.program
    tracing = for_page = page_tracing(pending[0].launch.program)
    if selection:
        tracing = Tracing(lambda stream: max(for_page.instructions(stream), selection.instructions(stream)))
    done = outcomes(scenario, pending, tracing)
    first = next(done)
    pipes = paint(first_core(first))
    traced, cut = trace(first.simulation, selection) if selection else (None, None)
    runs: list[Run] = []
    maps: list[dict[str, Any] | None] = []
    tensors, outputs = [], first.run.outputs
    for outcome in chain([first], done):
        runs.append(outcome.run.model_copy(update={"outputs": {}}))
        tensors.append(outcome.launch.tensors.values())
        maps.append(tile_map(outcome) if len(maps) < MAX_MAPS else None)
        if len(runs) == own_launches:
            outputs = outcome.run.outputs
    roofs = paint(roofline(runs))
    result, summary = Result(runs=runs, program=pending.program), op_summary(runs, tensors)
    saved, page = result.to_json().encode(), run_page(first, runs, roofs, [own for own in maps if own], notices=notices)
    contents = saved, summary, summary, roofs.result(), pipes.result(), page
    return Report(result, first, outputs, {**dict(zip(FILES, contents, strict=True)), TRACE: traced}, cut)
