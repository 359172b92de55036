"""How a row kernel says what it computes."""

from collections.abc import Callable, Sequence
from typing import Any

import perfmodel.lang as pl
from perfmodel.kernels.float32 import fused_in_float32
from perfmodel.kernels.rows.params import RowParams
from perfmodel.kernels.rows.program import record
from perfmodel.kernels.rows.values import Kept, Operand, Part, Reach, Statistic, Step, Store, Value

Function = Callable[..., Any]


class Rows:
    """The steps on the matrix that is tiled. Functions are written as for `core.fused`, and work in float32."""

    def __init__(self, launch: pl.Launch, p: RowParams) -> None:
        self.launch, self.p, self.shape = launch, p, p.shape
        self.steps: list[Step] = []

    def input(self, name: str) -> Part:
        return self.elements(self.launch.input(name, (self.p.rows, self.p.cols), self.p.dtype))

    def output(self, name: str, type_: pl.DType | None = None) -> Part:
        return self.elements(self.launch.output(name, (self.p.rows, self.p.cols), type_ or self.p.dtype))

    def weights(self, name: str) -> Part:
        """An input with a value for each column."""
        tensor = self.launch.input(name, (self.p.cols,), self.p.dtype)
        return Part(Operand(tensor.view((1, self.p.cols)), Reach(rows=None)))

    def column(self, name: str) -> Part:
        """An input with a value for each row."""
        tensor = self.launch.input(name, (self.p.rows, 1), self.p.dtype)
        return self.scales(tensor.view(self.p.rows))

    def elements(self, tensor: pl.Tensor) -> Part:
        return Part(Operand(tensor if tensor.shape == self.shape else tensor.view(self.shape), Reach()))

    def halves(self, tensor: pl.Tensor, shared_by: int = 1) -> tuple[Part, Part]:
        """Each of its rows serves so many of the matrix's."""
        operand = Operand(tensor, Reach(rows=shared_by, halves=True))
        return Part(operand, 0), Part(operand, 1)

    def scales(self, tensor: pl.Tensor, group: int | None = None) -> Part:
        """One for each row, or for each MX group."""
        return Part(Operand(tensor, Reach(columns=group)))

    def keep(self, name: str, function: Function, *sources: Value) -> Kept:
        self.steps.append(kept := Kept(name, function, sources))
        return kept

    def sum(self, name: str, function: Function, *sources: Value, then: Function | None = None) -> Statistic:
        self.steps.append(statistic := Statistic(name, function, sources, True, then))
        return statistic

    def max(self, name: str, function: Function, *sources: Value) -> Statistic:
        self.steps.append(statistic := Statistic(name, function, sources, False, None))
        return statistic

    def store(self, target: Part | Sequence[Part], function: Function, *sources: Value) -> None:
        targets = [target] if isinstance(target, Part) else target

        def call(core: pl.Core, dsts: list[pl.Tile], srcs: list[pl.Tile]) -> None:
            fused_in_float32(core, targets[0].operand.name, dsts, function, *srcs)

        self.steps.append(Store(call, sources, targets))

    def store_by(
        self, call: Callable[[pl.Core, list[pl.Tile], list[pl.Tile]], object], targets: Sequence[Part], *sources: Value
    ) -> None:
        """For what a fused function cannot say. `call` takes the core and the tiles."""
        self.steps.append(Store(call, sources, targets))

    def record(self) -> None:
        record(self.launch, self.p, self.steps)
