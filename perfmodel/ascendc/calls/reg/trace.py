"""The steps of one run of a vector function, as include/perfmodel/reg/scope.h writes them.

Each result is a value with a number of its own, counted from 1. Value 0 is a register that nothing has set.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from perfmodel.ascendc.calls.reg.operations import Access, Form, Operation
from perfmodel.base.errors import KernelFault
from perfmodel.program.code import code_at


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
        self.constant = [True]
        """By value: whether it depends on neither UB nor a scalar."""
        self.variables = [0]
        """By value: the first that the same variable held."""
        at = 0
        while at < len(words):
            operation = operations[words[at]]
            self._add(operation, tuple(words[at + 1 : (at := at + 1 + operation.form.field_count)]))
        self.operations = list(dict.fromkeys(step.operation for step in self.steps))
        self.prints = any(isinstance(operation, Access) and operation.prints for operation in self.operations)
        self.steering: set[int] = set()
        """The values on which the addresses of its loads and stores depend."""
        self.steering_scalars: list[int] = []
        self.steered_by_data = self.prints
        for step in reversed(self.steps):
            self._follow_steering(step)

    def _add(self, operation: Operation, fields: tuple[int, ...]) -> None:
        form, constant, first = operation.form, self.constant, len(self.constant)
        inputs = [fields[place] for place in form.input_fields]
        if 0 in inputs and any(slot.is_mask and not fields[slot.field] for slot in form.inputs):
            raise fault_at(form, f"{form.name} is given a MaskReg that nothing in this vector function has set")
        results = range(first, first + form.result_count)
        varies = isinstance(operation, Access) or form.scalar_fields
        constant += [not varies and all(constant[value] for value in inputs)] * len(results)
        self.variables += [self.variables[before] or value for value, before in zip(results, fields, strict=False)]
        self.steps.append(Step(operation, fields, inputs, results))

    def _follow_steering(self, step: Step) -> None:
        operation, steers = step.operation, not self.steering.isdisjoint(step.results)
        if isinstance(operation, Access):
            self.steering.update(step.inputs[operation.stored_registers :])
            self.steered_by_data |= steers
        elif steers:
            self.steering.update(step.inputs)
            self.steering_scalars += (step.fields[place] for place in operation.form.scalar_fields)
