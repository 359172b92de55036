"""Arrays that are given to a function which only times the kernel."""

from contextlib import suppress

from perfmodel.base.errors import InputError
from perfmodel.lang.inputs import misfit
from perfmodel.study.changes import Changes
from perfmodel.study.scenario import Inputs, Scenario, ScenarioSource


def load_for_timing(source: ScenarioSource, overrides: Changes | None, inputs: Inputs | None) -> Scenario:
    """Refuses arrays that do not fit the scenario's own launch. A variant or a point may have other sizes."""
    scenario, error = Scenario.load(source, overrides, inputs), None
    with suppress(InputError):  # `tune` takes a scenario whose own tiling is illegal
        if inputs and (case := scenario.case(scenario.name, {})).kernel:
            error = misfit(case.record().tensors, case.data)
    if error:
        raise error
    return scenario
