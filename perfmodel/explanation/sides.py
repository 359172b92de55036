"""One side of a comparison: a run and its critical path, from a scenario, a saved file or a result in hand."""

import json
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from perfmodel import kernels
from perfmodel.base.errors import InputError, choices
from perfmodel.base.schema import validate
from perfmodel.base.yaml_file import read_text
from perfmodel.explanation.critical_path import critical_path
from perfmodel.explanation.diagnosis import MAX_OPERATIONS, Explanation
from perfmodel.sim.records import Tracing
from perfmodel.study.changes import Changes
from perfmodel.study.results import Result, Run, load_result
from perfmodel.study.run import execute
from perfmodel.study.scenario import Scenario, ScenarioSource, scenario_names

Finished = Run | Result | Explanation
Comparable = Finished | ScenarioSource

_SAVED = ("result.json", "explain.json")
_MAX_BYTES = 2**28


class Side(NamedTuple):
    run: Run
    path: Mapping[str, float] | None
    """The us of each cause."""
    lack: str = ""
    """Why it has none."""


def finished(given: Comparable) -> Finished | None:
    """None for a scenario. A folder stands for the result that it holds, unless a built-in has its name."""
    if isinstance(given, Finished):
        return given
    if not isinstance(given, str | os.PathLike) or given in (*kernels.NAMES, *scenario_names()):
        return None
    path = next((Path(given, name) for name in _SAVED if os.path.isfile(Path(given, name))), Path(given))
    text = read_text(path, _MAX_BYTES) if path.suffix.lower() == ".json" and os.path.isfile(path) else ""
    try:
        saved = json.loads(text) if '"schema_version"' in text else None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON: {error}") from None
    if not isinstance(saved, dict) or "schema_version" not in saved:
        return None
    if "runs" in saved:
        return load_result(path)
    if not saved.keys() & {"critical_path", "best"} or "before" in saved:
        raise InputError(f"{path} holds no one run; give a result.json, an explain.json or a tune.json")
    try:
        return validate(Run, saved["best"], ("best",)) if "best" in saved else validate(Explanation, saved)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def of_finished(given: Finished, name: str | None) -> Side:
    """`name` chooses among its runs."""
    runs = given.runs if isinstance(given, Result) else [given.run if isinstance(given, Explanation) else given]
    if not runs:
        raise InputError("this result has no run, since its program launches no kernel")
    run = runs[_chosen(name, [each.name for each in runs])]
    if isinstance(given, Explanation):
        return Side(run, {part.cause: part.us for part in given.critical_path})
    advice = "Compare its scenario, or the explain.json of `perfmodel explain`"
    if run.kernel not in kernels.NAMES or run.source or run.after:  # and a result should never run a user's code
        return Side(run, None, f"a result does not hold one. {advice}")
    again = {key: getattr(run, key) for key in ("kernel", "params", "chip", "l2_start", "l2_holds")}
    with suppress(InputError):
        if (side := of_scenario(Scenario.load(again), None)).run.cycles == run.cycles:
            return side._replace(run=run)
    return Side(run, None, f"running it again does not give its time, as after an upgrade. {advice}")


def of_scenario(scenario: Scenario, name: str | None) -> Side:
    """`name` chooses one of its variants. It has no data."""
    variants: list[tuple[str, Changes]] = [(scenario.name, {}), *scenario.settings().variants.items()]
    number = _chosen(name, [own for own, _ in variants])
    with scenario.located(("variants", variants[number][0]) if number else ()):
        case = scenario.case(*variants[number])
        launch = case.record()
        assert launch.program
        is_traced = launch.program.work_length <= MAX_OPERATIONS
        outcome = execute(case, launch, tracing=Tracing() if is_traced else None)
    if not is_traced:
        return Side(outcome.run, None, f"it has more than {MAX_OPERATIONS:,} operations, which is too many to trace")
    causes: Counter[str] = Counter()
    for segment in critical_path(outcome.simulation):
        causes[segment.cause] += segment.end - segment.start
    return Side(outcome.run, {cause: outcome.simulation.costs.to_us(time) for cause, time in causes.items()})


def _chosen(name: str | None, names: Sequence[str]) -> int:
    if name is not None and name not in names:
        raise InputError(f"there is no run {name!r}. {choices(name, names)}")
    return 0 if name is None else names.index(name)
