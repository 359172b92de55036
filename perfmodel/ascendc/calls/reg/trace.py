"""The steps of one run of a vector function, as include/perfmodel/reg/scope.h writes them.

Each result is a value with a number of its own, counted from 1. Value 0 is a register that nothing has set.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from perfmodel.ascendc.calls.reg.operations import Access, Form, Operation
from perfmodel.ascendc.lines import code_at
from perfmodel.base.errors import KernelFault


class Origin(IntEnum):
    """What it takes to know a value."""

    STEPS = 0
    SCALARS = 1
    DATA = 2


class Step(NamedTuple):
    operation: Operation
    fields: tuple[int, ...]
    inputs: list[int]
    results: range


def fault_at(form: Form, message: object) -> KernelFault:
    return KernelFault(f"{form.site}: {message}\n    {code_at(form.site)}".rstrip())


class Trace:
    def __init__(self, words: Sequence[int], operations: Mapping[int, Operation]) -> None:
        self.steps: list[Step] = []
        self.origins = [Origin.STEPS]
        """By value."""
        self.variables = [0]
        """By value: the first that the same variable held."""
        self.steering = Origin.STEPS
        """What it takes to know the addresses of its loads and stores, and what it prints."""
        at = 0
        while at < len(words):
            operation = operations[words[at]]
            self._add(operation, tuple(words[at + 1 : (at := at + 1 + operation.form.field_count)]))
        self.operations = list(dict.fromkeys(step.operation for step in self.steps))

    def _add(self, operation: Operation, fields: tuple[int, ...]) -> None:
        form, origins, first = operation.form, self.origins, len(self.origins)
        inputs = [fields[place] for place in form.input_fields]
        if 0 in inputs and any(slot.is_mask and not fields[slot.field] for slot in form.inputs):
            raise fault_at(form, f"{form.name} is given a MaskReg that nothing in this vector function has set")
        if isinstance(operation, Access):
            steering = (origins[value] for value in inputs[operation.stored_registers :])
            self.steering = Origin.DATA if operation.prints else max((self.steering, *steering))
            origin = Origin.DATA
        else:
            origin = max((Origin(form.has_scalar), *(origins[value] for value in inputs)))
        results = range(first, first + form.result_count)
        origins += [origin] * len(results)
        self.variables += [self.variables[before] or value for value, before in zip(results, fields, strict=False)]
        self.steps.append(Step(operation, fields, inputs, results))
