"""Finds the bytes of UB that each step of a trace loads or stores."""

from collections.abc import Hashable, Sequence

import numpy as np

from perfmodel.ascendc.calls.reg.accesses import NOWHERE, Cursor
from perfmodel.ascendc.calls.reg.demand import WIDTH, as_array, as_set
from perfmodel.ascendc.calls.reg.operations import Access, Arithmetic
from perfmodel.ascendc.calls.reg.trace import Step, Trace, fault_at
from perfmodel.ascendc.calls.vector.control import Control
from perfmodel.ascendc.wire import NotModelled
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array
from perfmodel.program.tensors import POISON


class Addresses:
    """It goes through the steps in order, and computes no more than it takes to know their addresses and masks.

    With `everything` it computes all of them, on the cursor's UB. That is needed if the first try `was_stale`.
    """

    def __init__(self, trace: Trace, cursor: Cursor, scalars: Array, control: Control, everything: bool) -> None:
        self.trace, self.cursor, self._scalars, self._control = trace, cursor, scalars, control
        self.everything = everything
        self.places: dict[int, Array] = {}
        """By step: the address of each byte of its registers that matters."""
        self.live: list[int] = []
        """The steps on which what is stored depends."""
        self.consulted = np.zeros(len(cursor.ub), bool)
        """The bytes of UB that have decided addresses."""
        self.was_stale = False
        """The function itself had stored some of those."""
        self.warnings: dict[str, None] = {}
        self._stored = np.zeros(len(cursor.ub), bool)
        self._values = np.full((len(trace.constant), WIDTH), POISON, np.uint8)
        self._equals = list(range(len(trace.constant)))
        self._computed: dict[Hashable, range] = {}
        self._masks: dict[int, int] = {}
        for number, step in enumerate(trace.steps):
            if isinstance(step.operation, Access):
                self._access(number, step, step.operation)
            elif trace.constant[step.results[0]] or self._is_needed(step):
                self._compute(step)
            if self.was_stale:
                return
        for end, form in cursor.pending.values():
            raise fault_at(form, f"the last bytes before {end:,} of UB stay in an UnalignReg; call StoreUnAlignPost")
        self._keep_what_is_wanted()

    def _is_needed(self, step: Step) -> bool:
        return self.everything or not self.trace.steering.isdisjoint(step.results)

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
        form = access.form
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
        if places is not None:
            self.places[number] = places
            if self._is_needed(step) or (access.stored and self.trace.steered_by_data):
                self._move(step, access, places)

    def _move(self, step: Step, access: Access, places: Array) -> None:
        ub = self.cursor.ub
        inside = (places != NOWHERE) & (places < len(ub))
        if not access.stored:
            loaded = ub.take(places, mode="clip") * inside
            self._values[step.results.start : step.results.stop] = loaded.reshape(-1, WIDTH)
            self.consulted[places[inside]] = True
            self.was_stale = bool(self._stored[places[inside]].any())
        elif self.everything:
            ub[places[inside]] = self._registers(step.inputs[: access.stored_registers]).ravel()[inside]
        else:
            self._stored[places[inside]] = True

    def _registers(self, numbers: Sequence[int]) -> Array:
        return self._values.take([self._equals[each] for each in numbers], axis=0)

    def _known_mask(self, step: Step) -> int | None:
        inputs = step.operation.form.inputs
        if not (inputs and inputs[-1].is_mask and self.trace.constant[step.inputs[-1]]):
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
