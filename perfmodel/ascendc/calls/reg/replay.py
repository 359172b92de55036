"""Computes a trace. Steps of one operation that do not depend on each other are computed together."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from perfmodel.ascendc.calls.reg.accesses import NOWHERE, Barrier
from perfmodel.ascendc.calls.reg.addresses import Addresses
from perfmodel.ascendc.calls.reg.demand import WIDTH
from perfmodel.ascendc.calls.reg.operations import Access, Arithmetic, Operation
from perfmodel.ascendc.calls.reg.trace import Step, fault_at
from perfmodel.ascendc.calls.vector.control import Control
from perfmodel.numerics.dtypes import Array
from perfmodel.program.tensors import POISON


class _Compute(NamedTuple):
    operation: Arithmetic
    fields: Array
    first: Array


class _Load(NamedTuple):
    values: Array
    places: Array


class _Store(NamedTuple):
    held: Array
    """Bytes of the values."""
    places: Array


class Schedule:
    """Gives each step the earliest round that its registers and its bytes allow."""

    def __init__(self, addresses: Addresses, ub_size: int) -> None:
        trace = self._trace = addresses.trace
        self.warnings = addresses.warnings
        self.values = len(trace.constant)
        self.reads: list[Array] = []
        """For each load, the bytes that come from before the function."""
        self.writes: list[Array] = []
        self.end = 0
        # By byte: the rounds of its last load and store, and the step of that store.
        self._loaded, self._stored, self._writer = np.zeros((3, ub_size), np.int32)
        self._writer -= 1
        self._settled = {"loads": 0, "stores": 0}
        """They wait for the stores of the steps before these."""
        ready = [0] * self.values
        rounds: dict[tuple[int, Operation], list[int]] = defaultdict(list)
        for number in addresses.live:
            operation, _, inputs, results = step = trace.steps[number]
            if isinstance(operation, Barrier):
                self._settled |= dict.fromkeys(operation.waiting, number)
            if isinstance(operation, Access):
                if number not in addresses.places:
                    continue
                after = max((ready[value] for value in inputs[: operation.stored_registers]), default=0)
                turn = self._access(number, step, addresses.places[number], after)
            else:
                turn = 1 + max((ready[value] for value in inputs), default=0)
            ready[results.start : results.stop] = [turn] * len(results)
            rounds[turn, operation].append(number)
        self.batches = [
            _batch([trace.steps[number] for number in numbers], [addresses.places.get(number) for number in numbers])
            for _, numbers in sorted(rounds.items(), key=lambda item: item[0][0])
        ]
        del self._loaded, self._stored, self._writer

    def _access(self, number: int, step: Step, places: Array, after: int) -> int:
        form, places = step.operation.form, places[places != NOWHERE]
        if not len(places):
            return after + 1
        self.end = max(self.end, int(places.max()) + 1)
        if self.end > len(self._stored):
            reach = f"{form.name} reaches byte {self.end - 1:,} of UB, which holds {len(self._stored):,} B"
            raise fault_at(form, f"out of range: {reach}")
        stored = self._stored[places]
        if last := int(stored.max()):
            self._check_order(step, np.unique(self._writer[places[stored > 0]]).tolist(), self._writer[places[0]])
        if step.results:
            turn = last + 1
            self._loaded[places] = np.maximum(self._loaded[places], turn)
            self.reads.append(places[stored == 0] if last else places)
        else:
            turn = max(after, last, int(self._loaded[places].max())) + 1
            self._stored[places], self._writer[places] = turn, number
            self.writes.append(places)
        return turn

    def _check_order(self, step: Step, writers: list[int], of_first_byte: int) -> None:
        """Without a barrier, the chip keeps two accesses in order only if they use the same register.

        It is only a warning if a load's later lanes run into the stored bytes, since those may be surplus.
        """
        form, variables = step.operation.form, self._trace.variables
        own = variables[step.results[0] if step.results else step.inputs[0]]
        for number in writers:
            store = self._trace.steps[number]
            if number < self._settled["loads" if step.results else "stores"] or variables[store.inputs[0]] == own:
                continue
            does, after = ("reads", "VEC_LOAD") if step.results else ("overwrites", "VEC_STORE")
            earlier = store.operation.form
            message = (
                f"{form.name} {does} what {earlier.name} has stored on line {earlier.site.line}, and may overtake it; "
                f"put LocalMemBar<MemType::VEC_STORE, MemType::{after}>() between them"
            )
            if step.results and number == of_first_byte:
                raise fault_at(form, f"race: {message}")
            self.warnings[f"{form.site}: {message}"] = None


def _batch(steps: Sequence[Step], places: Sequence[Any]) -> _Compute | _Load | _Store:
    operation = steps[0].operation
    if isinstance(operation, Arithmetic):
        first = np.array([step.results.start for step in steps])
        return _Compute(operation, np.array([step.fields for step in steps]), first)
    assert isinstance(operation, Access)
    joined = np.concatenate(places).astype(np.int32)
    if not operation.stored:
        return _Load(np.array([value for step in steps for value in step.results]), joined.reshape(-1, WIDTH))
    values = np.array([step.inputs[: operation.stored_registers] for step in steps])
    held = (values[..., None] * WIDTH + np.arange(WIDTH)).ravel()
    return _Store(held[joined != NOWHERE], joined[joined != NOWHERE])


@dataclass(frozen=True, eq=False)
class Replay:
    """A VectorFunction's `compute`. The addresses are those of the recorded run, whatever the data."""

    schedule: Schedule
    srcs: Sequence[Array | slice]
    dsts: Sequence[Array | slice]
    """These two are the bytes of UB that its tiles cover."""
    scalars: Array
    control: Control

    def __call__(self, *sources: Array) -> Any:
        ub = np.empty(self.schedule.end + 1, np.uint8)
        ub[NOWHERE] = 0
        for places, source in zip(self.srcs, sources, strict=True):
            ub[places] = source.ravel()
        values = np.full((self.schedule.values, WIDTH), POISON, np.uint8)
        with np.errstate(all="ignore"):
            for batch in self.schedule.batches:
                if isinstance(batch, _Compute):
                    batch.operation.apply(values, batch.fields, batch.first, self.scalars, self.control)
                elif isinstance(batch, _Load):
                    values[batch.values] = ub.take(batch.places)
                else:
                    ub[batch.places] = values.take(batch.held)
        results = [ub[places] for places in self.dsts]
        return results[0] if len(results) == 1 else results
