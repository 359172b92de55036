"""The files of a run's folder."""

from collections.abc import Iterator
from typing import NamedTuple

from perfmodel.base.yaml_file import Document
from perfmodel.program.program import Stream
from perfmodel.report.charts import MAX_MAPS, map_events, page_events, tile_map
from perfmodel.report.op_summary import op_summary
from perfmodel.report.roofline import roofline
from perfmodel.report.run_page import run_page
from perfmodel.report.timeline import MAX_EVENTS, timeline
from perfmodel.report.trace import Selection, trace
from perfmodel.study.results import Result
from perfmodel.study.run import DataMode, Outcome, outcomes
from perfmodel.study.scenario import Scenario
from perfmodel.study.timeline import slices

FILES = ("result.json", "op_summary.csv", "roofline.png", "timeline.png", "report.html")
TRACE = "trace.json"


class Report(NamedTuple):
    result: Result
    first: Outcome
    files: dict[str, bytes | None]
    trace_cut_us: float | None


class RunFiles:
    """Making one finds every variant legal, and `make` simulates them."""

    def __init__(self, scenario: Scenario, data: DataMode, selection: Selection | None) -> None:
        self.scenario, self.selection = scenario, selection
        self.names = (*FILES, TRACE) if selection else FILES
        self.pending: list[tuple[tuple[str, ...], Iterator[Outcome]]] = []
        variants = [(("variants", name), name, changes) for name, changes in scenario.settings().variants.items()]
        for number, (entry, name, changes) in enumerate([((), scenario.name, {}), *variants]):
            events = self._first_events if not number else map_events if number < MAX_MAPS else None
            with scenario.located(entry):
                # Each is a scenario of its own, as only a scenario's first run keeps events.
                alone = Scenario(name, scenario.folder, Document(dict(scenario.settings(changes), variants={})), {})
                self.pending.append((entry, outcomes(alone, "none" if number and data == "first" else data, events)))

    def _first_events(self, stream: Stream) -> int:
        return max(page_events(stream), self.selection.events(stream) if self.selection else 0)

    def _simulated(self) -> Iterator[Outcome]:
        while self.pending:
            entry, pending = self.pending.pop(0)
            with self.scenario.located(entry):
                outcome = next(pending)
            yield outcome

    def make(self) -> Report:
        """Of the later runs, only the figures stay in memory."""
        simulated = self._simulated()
        first = next(simulated)
        traced, cut = trace(first.simulation, self.selection) if self.selection else (None, None)
        runs, tensors, maps = [first.run], [first.launch.tensors.values()], [tile_map(first)]
        for outcome in simulated:
            runs.append(outcome.run.model_copy(update={"outputs": {}}))
            tensors.append(outcome.launch.tensors.values())
            maps.append(tile_map(outcome) if len(maps) < MAX_MAPS else None)
        result, roofs = Result(runs=runs), roofline(runs)
        contents = (
            result.to_json().encode(),
            op_summary(runs, tensors),
            roofs,
            timeline(first.run, list(slices(first.simulation, (0,), MAX_EVENTS))),
            run_page(first, runs, roofs, [own for own in maps if own]),
        )
        return Report(result, first, {**dict(zip(FILES, contents, strict=True)), TRACE: traced}, cut)
