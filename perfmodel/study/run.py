"""Simulates a scenario and its variants."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import prod
from typing import Literal, get_args

import numpy as np
import psutil

from perfmodel import kernels
from perfmodel.base.errors import InputError, KeyPath, choices
from perfmodel.check import sanitize
from perfmodel.lang import Launch
from perfmodel.program.program import Stream
from perfmodel.sim.simulate import Simulation, simulate
from perfmodel.study.figures import figures
from perfmodel.study.results import Result, Run
from perfmodel.study.scenario import Case, Changes, Scenario, ScenarioSource

DataMode = Literal["first", "all", "none"]
EventLimits = Callable[[Stream], int]

_BYTES_AN_INPUT_ELEMENT = 20  # itself, and the float32 and float64 copies that make and check it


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
    return Result(runs=[outcome.run for outcome in outcomes(Scenario.load(scenario, overrides), data)])


def outcomes(scenario: Scenario, data: DataMode, events: EventLimits | None = None) -> Iterator[Outcome]:
    """Finds every variant legal at once, and simulates each on demand. Only the first keeps `events`."""
    if data not in get_args(DataMode):
        raise InputError(f"unknown data mode {data!r}. {choices(data, get_args(DataMode))}")
    variants: list[tuple[str, Changes, KeyPath]] = [(scenario.name, {}, ())] + [
        (name, changes, ("variants", name)) for name, changes in scenario.settings().variants.items()
    ]
    recorded = []
    for number, (name, changes, entry) in enumerate(variants):
        with scenario.located(entry):
            case = scenario.case(name, changes)
            launch = case.record()
            with_data = data == "all" or (data == "first" and number == 0)
            if with_data:
                require_memory(launch)
            recorded.append((case, launch, with_data, entry))

    def simulated(number: int) -> Outcome:
        case, launch, with_data, entry = recorded[number]
        with scenario.located(entry):
            return execute(case, launch, with_data, None if number else events)

    return map(simulated, range(len(recorded)))


def execute(case: Case, launch: Launch, with_data: bool = False, events: EventLimits | None = None) -> Outcome:
    """Raises KernelFault, and gives no time, if the sanitizer finds a fault."""
    assert launch.program
    if with_data or case.kernel_name not in kernels.NAMES:  # the tests vouch for the built-ins, so searches stay fast
        sanitize(launch.program)
    with np.errstate(all="ignore"):  # a user's data may overflow, and the check says so
        inputs = launch.load_inputs(case.data) if with_data else None
        simulation = simulate(launch.program, case.chip, inputs=inputs, warm=case.l2_start == "warm", events=events)
        check = loss = None
        if inputs is not None:
            check = launch.judge(inputs, simulation.outputs) if launch.judge else None
            loss = launch.measure_loss(inputs, simulation.outputs) if launch.measure_loss else None
    record = Run(
        name=case.name,
        kernel=case.kernel_name,
        params=case.params.model_copy(update=launch.resolved).model_dump(mode="json"),
        chip=case.chip.settings(),
        l2_start=case.l2_start,
        data=case.data.model_dump(mode="json", exclude_defaults=True) | {"seed": case.data.seed} if with_data else None,
        **figures(simulation),
        check=check,
        quantisation=loss,
        warnings=launch.warnings,
        outputs=simulation.outputs,
    )
    return Outcome(case, launch, simulation, record)


def require_memory(launch: Launch) -> None:
    needed = sum(
        prod(tensor.shape) * (_BYTES_AN_INPUT_ELEMENT if tensor.role == "input" else 2 * tensor.dtype.numpy.itemsize)
        for tensor in launch.tensors.values()
    )
    if needed > (free := psutil.virtual_memory().available):
        raise InputError(
            f"a run with data needs about {needed / 2**30:,.1f} GiB of memory, and {free / 2**30:,.1f} GiB is free; "
            "use --data none"
        )
