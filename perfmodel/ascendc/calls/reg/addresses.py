"""Finds the bytes of UB that each step of a trace loads or stores."""

from collections.abc import Hashable

import numpy as np

from perfmodel.ascendc.calls.reg.accesses import NOWHERE, Cursor
from perfmodel.ascendc.calls.reg.demand import as_array, as_set
from perfmodel.ascendc.calls.reg.operations import WIDTH, Access, Arithmetic
from perfmodel.ascendc.calls.reg.trace import Origin, Step, Trace, fault_at
from perfmodel.ascendc.calls.vector.control import Control
from perfmodel.ascendc.wire import NotModelled
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array
from perfmodel.program.tensors import POISON


class Addresses:
    """It goes through the steps in order, and computes no more than it takes to know their addresses and masks."""

    def __init__(self, trace: Trace, cursor: Cursor, scalars: Array, control: Control) -> None:
        self.trace, self.cursor, self._scalars, self._control = trace, cursor, scalars, control
        self.places: dict[int, Array] = {}
        """By step: the address of each byte of its registers that matters."""
        self.live: list[int] = []
        """The steps on which what is stored depends."""
        self.warnings: dict[str, None] = {}
        self._values = np.full((len(trace.origins), WIDTH), POISON, np.uint8)
        self._equals = list(range(len(trace.origins)))
        self._computed: dict[Hashable, range] = {}
        self._masks: dict[int, int] = {}
        for number, step in enumerate(trace.steps):
            if isinstance(step.operation, Access):
                self._access(number, step, step.operation)
            elif trace.origins[step.results[0]] <= trace.steering:
                self._compute(step)
        for end, form in cursor.pending.values():
            raise fault_at(form, f"the last bytes before {end:,} of UB stay in an UnalignReg; call StoreUnAlignPost")
        self._keep_what_is_wanted()

    def _compute(self, step: Step) -> None:
        """Equal steps, such as a loop's UpdateMask, are computed once."""
        operation, fields = step.operation, list(step.fields)
        assert isinstance(operation, Arithmetic)
        for place in operation.form.input_fields:
            fields[place] = self._equals[fields[place]]
        earlier = self._computed.setdefault((operation, *fields[len(step.results) :]), step.results)
        if earlier is step.results:
            operation.apply(self._values, np.array([fields]), np.array(step.results[:1]), self._scalars, self._control)
        self._equals[step.results.start : step.results.stop] = earlier

    def _access(self, number: int, step: Step, access: Access) -> None:
        form, values, ub = access.form, self._values, self.cursor.ub
        arguments: list[Array | int] = []
        for slot in form.arguments[access.stored :]:
            own = step.fields[slot.field : slot.field + slot.parts]
            if slot.role == "address" and not 0 <= own[0] < 2**32:
                raise NotModelled(f"{form.name} outside UB, as in GM or in an array declared __ubuf__,")
            arguments.append(slot.decode(self._registers(own)[None])[0] if slot.role == "input" else own[0])
        try:
            places = access.place(self.cursor, *arguments)
        except KernelFault as fault:
            raise fault_at(form, fault) from None
        if places is None:
            return
        self.places[number] = places
        if self.trace.steering is Origin.DATA:
            inside = (places != NOWHERE) & (places < len(ub))
            if access.stored:
                ub[places[inside]] = self._registers(step.inputs[: access.stored_registers]).ravel()[inside]
            else:
                values[step.results.start : step.results.stop] = (ub.take(places, mode="clip") * inside).reshape(
                    -1, WIDTH
                )

    def _registers(self, numbers: "tuple[int, ...] | list[int]") -> Array:
        return self._values.take([self._equals[each] for each in numbers], axis=0)

    def _known_mask(self, step: Step) -> int | None:
        inputs = step.operation.form.inputs
        if not (inputs and inputs[-1].is_mask) or self.trace.origins[step.inputs[-1]] is not Origin.STEPS:
            return None
        if (value := self._equals[step.inputs[-1]]) not in self._masks:
            self._masks[value] = as_set(self._values[value])
        return self._masks[value]

    def _keep_what_is_wanted(self) -> None:
        """Works back from the stores. A load keeps only the bytes that are wanted of it."""
        wanted = [0] * len(self._equals)
        for number, step in reversed(list(enumerate(self.trace.steps))):
            operation, own = step.operation, tuple(wanted[step.results.start : step.results.stop])
            needs: list[int] = []
            if step.results and not any(own):
                self.places.pop(number, None)
                continue
            if number in self.places and step.results:
                self.places[number] = np.where(as_array(own), self.places[number], NOWHERE)
            elif number in self.places:
                own = tuple(map(as_set, self.places[number].reshape(-1, WIDTH) != NOWHERE))
                needs += own
            if len(needs) < len(step.inputs):
                needs += operation.needs(own, self._known_mask(step))
            for place, value in enumerate(step.inputs):
                wanted[value] |= needs[min(place, len(needs) - 1)]
            if wanted[0]:
                wanted[0], form = 0, operation.form
                self.warnings[f"{form.site}: {form.name} uses a register that nothing in this function has set"] = None
            self.live.append(number)
        self.live.reverse()
