"""Simulates each idea as the user's own `--set` would, and ranks the results."""

import json
import shlex
from collections.abc import Mapping, Sequence
from typing import Literal

from pydantic import BaseModel

from perfmodel import kernels
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.check import sanitize
from perfmodel.explanation.ideas import Idea
from perfmodel.program.program import Program
from perfmodel.program.work import Mmad
from perfmodel.study.changes import Changes
from perfmodel.study.output_tiles import main_output, stored_region
from perfmodel.study.run import Outcome, device_for
from perfmodel.study.scenario import Scenario

BUDGET = 30_000_000  # instructions and flags over all the what-ifs
ALWAYS_TRIED = 3  # of each kind, whatever they cost
_MAX_REASON = 400


class WhatIf(BaseModel):
    change: str
    kind: Literal["kernel", "chip"]
    set: list[str]
    """PATH=VALUE, for each `--set`."""
    task_us: float
    gain: float
    """The share of the task's time that it saves."""


class Untried(BaseModel):
    change: str
    reason: str


def options(assignments: Sequence[str]) -> str:
    """As typed in a shell."""
    return " ".join(f"--set {shlex.quote(assignment)}" for assignment in assignments)


def what_ifs(
    scenario: Scenario, base: Outcome, ideas: Sequence[Idea], shares: Mapping[str, float]
) -> tuple[list[WhatIf], list[Untried]]:
    """The fastest first. `shares` weighs the causes: in a large run, only the likeliest ideas are simulated."""
    best: dict[str, WhatIf] = {}
    untried: dict[str, Untried] = {}
    cost = base.simulation.program.length
    for kind, budget in (("kernel", BUDGET * 2 // 3), ("chip", BUDGET // 3)):
        own = sorted((i for i in ideas if i.kind == kind), key=lambda i: -sum(shares.get(c, 0) for c in i.against))
        tried, seen = 0, []
        for idea in own:
            try:
                if tried >= max(ALWAYS_TRIED, budget // cost):
                    raise InputError("only the likeliest changes are simulated in a run this large")
                changes, task_us = _first_legal(scenario, base, idea)
            except (InputError, KernelFault) as error:
                untried[idea.text] = Untried(change=idea.text, reason=" ".join(str(error).split())[:_MAX_REASON])
                continue
            tried += 1
            if changes not in seen and (idea.text not in best or task_us < best[idea.text].task_us):
                seen.append(changes)
                assignments = [f"{path}={_yaml(value)}" for path, value in changes.items()]
                text = f"{idea.text} ({options(assignments)})" if idea.kind == "kernel" else idea.text
                gain = 1 - task_us / base.run.task_us if base.run.task_us else 0
                best[idea.text] = WhatIf(change=text, kind=idea.kind, set=assignments, task_us=task_us, gain=gain)
    return sorted(best.values(), key=lambda w: w.task_us), [u for text, u in untried.items() if text not in best]


def _first_legal(scenario: Scenario, base: Outcome, idea: Idea) -> tuple[Changes, float]:
    """If no way is legal, it raises the first one's fault."""
    faults = []
    for changes in idea.ways:
        try:
            return changes, _task_us(scenario, base, changes)
        except (InputError, KernelFault) as fault:
            faults.append(fault)
    raise faults[0]


def _task_us(scenario: Scenario, base: Outcome, changes: Changes) -> float:
    case = scenario.case(scenario.name, changes)
    # No chip idea changes what a program can ask, so its recording still holds.
    launch = base.launch if base.run.source and all(path.startswith("chip.") for path in changes) else case.record()
    program, before = launch.program, base.simulation.program
    assert program
    if not set(launch.broken_rules) <= set(base.run.broken_rules):
        raise InputError("; ".join(warning for warning in launch.warnings if warning not in base.run.warnings))
    if _problem(program) != _problem(before):
        raise InputError("it changes the tensors or the work, so it is another problem")
    if program.length > max(3 * before.length, BUDGET // 30):
        raise InputError("it takes too many instructions to try")
    # A built-in refuses the parameters that would make it race.
    if case.kernel_name not in kernels.NAMES and launch is not base.launch:
        sanitize(program, launch.doubts)
    simulation = device_for(case, [launch]).launch(program)
    return simulation.costs.to_us(simulation.duration)


def _problem(program: Program) -> object:
    """A tile that does not divide the size may make a user's kernel drop work, which would look like a gain."""
    output, macs, stored = main_output(program), 0, 0
    for template, uses in program.uses.items():
        for work in template.instructions:
            if isinstance(work, Mmad):
                macs += uses * work.macs
            elif region := stored_region(work, output):
                stored += uses * region.rows * region.columns
    return {name: (tensor.shape, tensor.dtype) for name, tensor in program.tensors.items()}, macs, stored


def _yaml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_yaml(part)}" for key, part in value.items()) + "}"
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
