"""Simulates a scenario and its variants."""

from collections.abc import Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from threadpoolctl import threadpool_limits

from perfmodel import kernels
from perfmodel.base.errors import KernelFault
from perfmodel.check import sanitize
from perfmodel.check.findings import DOUBTS, Kind, report
from perfmodel.lang import Launch
from perfmodel.sim.device import Device
from perfmodel.sim.records import Simulation, Tracing
from perfmodel.study.expected_error import expected_error
from perfmodel.study.figures import figures
from perfmodel.study.launches import Recorded
from perfmodel.study.meanwhile import afterwards, meanwhile
from perfmodel.study.results import Run
from perfmodel.study.scenario import Case, Scenario


@dataclass(frozen=True)
class Outcome:
    """A run, and all that lies behind it."""

    case: Case
    launch: Launch
    simulation: Simulation
    run: Run


def outcomes(scenario: Scenario, pending: list[Recorded], tracing: Tracing | None = None) -> Iterator[Outcome]:
    """Simulates the launches in turn, and empties the list, so that none stays in memory. `tracing` is the first's."""
    while pending:
        first = pending[0]
        in_a_row = [first, *takewhile(lambda each: each.case.after, pending[1:])]
        del pending[: len(in_a_row)]
        with scenario.located(first.entry):
            device = device_for(first.case, [each.launch for each in in_a_row])
            for case, launch, with_data, _ in in_a_row:
                with case.located():
                    outcome = execute(case, launch, with_data, tracing, device)
                yield outcome
                tracing = None


def device_for(case: Case, launches: list[Launch]) -> Device:
    """Its L2 is empty but for `l2_holds`, or as the same launches leave it. Any earlier ones have run on it."""
    device, earlier = Device(case.chip), launches[0].earlier
    assert launches[0].program
    device.hold(launches[0].program, case.l2_holds)
    for launch in [*earlier, *launches, *earlier] if case.l2_start == "warm" else earlier:
        assert launch.program
        try:
            device.launch(launch.program)
        except KernelFault:
            sanitize(launch.program)  # it tells more of a deadlock
            raise
    return device


def execute(
    case: Case, launch: Launch, with_data: bool = False, tracing: Tracing | None = None, device: Device | None = None
) -> Outcome:
    """Raises KernelFault, and gives no time, if the sanitizer finds a fault."""
    assert launch.program
    doubts = []
    in_place = len(set(case.tensors.values())) < len(case.tensors)
    # The tests vouch for the built-ins on tensors of their own, so searches stay fast.
    if with_data or in_place or case.kernel_name not in kernels.NAMES:
        for doubt in sanitize(launch.program, launch.doubts):
            if doubt.kind is Kind.STALE:  # only a reference can tell it from a running sum
                doubts.append(doubt)
            elif doubt.kind not in DOUBTS:
                launch.warn(str(doubt))
            else:
                launch.warn(doubt.headline, breaks=str(doubt.kind) if doubt.kind is Kind.VIEWS else None)
    if doubts and not launch.has_reference:
        raise KernelFault(report(doubts))
    device = device or device_for(case, [launch])
    # A user's data may overflow, and the check says so. BLAS's threads gain little on products the size of a tile,
    # and on a busy machine they spin for minutes.
    with np.errstate(all="ignore"), threadpool_limits(1) if with_data else nullcontext(), ExitStack() as stack:
        inputs = launch.load_inputs(case.data, device.gm) if with_data else None
        # A quantising built-in has much to do on its inputs alone. A user's functions may not suit a thread.
        start = meanwhile if launch.measure_loss and case.kernel_name in kernels.NAMES else afterwards
        judge, measure = (
            stack.enter_context(start(function, inputs)) if function and inputs is not None else None
            for function in (launch.judge, launch.measure_loss)
        )
        simulation = device.launch(launch.program, inputs, tracing)
        check, loss = launch.verdict, None
        if inputs is not None:
            launch.look_over(inputs, simulation.outputs)
            check = judge(simulation.outputs) if judge else None
            loss = measure(simulation.outputs) if measure else None
    if doubts and not (check and check["passed"]):
        launch.warn(report(doubts), breaks=str(Kind.STALE))
    data = case.data.model_dump(mode="json", exclude_defaults=True) | {"seed": case.data.seed}
    found = figures(simulation)
    record = Run(
        name=case.name,
        kernel=launch.name or case.kernel_name,
        params=case.params.model_copy(update=launch.resolved).model_dump(mode="json"),
        source=None if case.kernel else case.kernel_name,
        chip=case.chip.settings(),
        l2_start=case.l2_start,
        l2_holds=list(case.l2_holds),
        data=data if with_data or launch.preview.used else None,
        after=list(case.after),
        tensors=dict(case.tensors),
        **found,
        accuracy=expected_error(case.kernel_name, case.chip, found["task_us"], found["loads"]),
        check=check,
        quantisation=loss,
        warnings=launch.warnings,
        broken_rules=launch.broken_rules,
        problem=list(launch.problem or ()),
        outputs=dict(simulation.outputs or launch.outputs),
    )
    return Outcome(case, launch, simulation, record)
