"""Simulates a scenario and its variants."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from perfmodel import kernels
from perfmodel.base.errors import KernelFault
from perfmodel.check import sanitize
from perfmodel.check.findings import report
from perfmodel.lang import Launch
from perfmodel.program.program import Stream
from perfmodel.sim.simulate import Simulation, simulate
from perfmodel.study.expected_error import expected_error
from perfmodel.study.figures import figures
from perfmodel.study.launches import DataMode, record_all
from perfmodel.study.results import Result, Run
from perfmodel.study.scenario import Case, Changes, Scenario, ScenarioSource

EventLimits = Callable[[Stream], int]


@dataclass(frozen=True)
class Outcome:
    """A run, and all that lies behind it."""

    case: Case
    launch: Launch
    simulation: Simulation
    run: Run


def run(scenario: ScenarioSource, data: DataMode = "first", *, overrides: Changes | None = None) -> Result:
    """Simulates a scenario (a path, a built-in's name or a mapping) and then its variants. It writes no file.

    `data` says which runs compute and check their outputs. `overrides` are values by dotted path.
    Raises InputError if the input is refused, and KernelFault if the kernel would hang or corrupt data.
    """
    loaded, runs = Scenario.load(scenario, overrides), []
    for case, launch, with_data, entry in record_all(loaded, data):
        with loaded.located(entry):
            runs.append(execute(case, launch, with_data).run)
    return Result(runs=runs)


def execute(case: Case, launch: Launch, with_data: bool = False, events: EventLimits | None = None) -> Outcome:
    """Raises KernelFault, and gives no time, if the sanitizer finds a fault."""
    assert launch.program
    doubts = []
    if with_data or case.kernel_name not in kernels.NAMES:  # the tests vouch for the built-ins, so searches stay fast
        doubts = sanitize(launch.program)
    if doubts and not launch.has_reference:
        raise KernelFault(report(doubts))
    # A user's data may overflow, and the check says so. BLAS's threads gain little on products the size of a tile,
    # and on a busy machine they spin for minutes.
    with np.errstate(all="ignore"), threadpool_limits(1) if with_data else nullcontext():
        inputs = launch.load_inputs(case.data) if with_data else None
        simulation = simulate(launch.program, case.chip, inputs=inputs, warm=case.l2_start == "warm", events=events)
        check = loss = None
        if inputs is not None:
            launch.look_over(inputs, simulation.outputs)
            check = launch.judge(inputs, simulation.outputs) if launch.judge else None
            loss = launch.measure_loss(inputs, simulation.outputs) if launch.measure_loss else None
    if doubts and not (check and check["passed"]):
        launch.warn(report(doubts))
    record = Run(
        name=case.name,
        kernel=case.kernel_name,
        params=case.params.model_copy(update=launch.resolved).model_dump(mode="json"),
        chip=case.chip.settings(),
        l2_start=case.l2_start,
        data=case.data.model_dump(mode="json", exclude_defaults=True) | {"seed": case.data.seed} if with_data else None,
        **figures(simulation),
        accuracy=expected_error(case.kernel_name, case.chip),
        check=check,
        quantisation=loss,
        warnings=launch.warnings,
        broken_rules=launch.broken_rules,
        problem=list(launch.problem or ()),
        outputs=simulation.outputs,
    )
    return Outcome(case, launch, simulation, record)
