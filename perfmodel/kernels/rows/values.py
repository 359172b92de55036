"""What a row kernel is made of: values, and the steps that compute them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import perfmodel.lang as pl


class Reach(NamedTuple):
    """How a tensor's elements stand to the matrix that is tiled."""

    rows: int | None = 1
    """The rows that share one of its rows. None if all do."""
    columns: int | None = 1
    """The same for columns."""
    halves: bool = False
    """It is twice as wide, and a tile takes the same columns of each half."""


@dataclass(frozen=True, eq=False)
class Operand:
    """A matrix in GM. Its tiles pass through the queue of its name."""

    tensor: pl.Tensor
    reach: Reach

    @property
    def name(self) -> str:
        return self.tensor.name


class Part(NamedTuple):
    """An operand's tile, or one half of it."""

    operand: Operand
    half: int = 0


@dataclass(frozen=True, eq=False)
class Kept:
    """A float32 value for each element, which stays in UB for the steps that follow."""

    name: str
    function: Callable[..., object]
    sources: Sequence["Value"]


@dataclass(frozen=True, eq=False)
class Statistic:
    """A value for each row: `then` of the sum, or of the maximum, of `function`."""

    name: str
    function: Callable[..., object]
    sources: Sequence["Value"]
    is_sum: bool
    then: Callable[..., object] | None


@dataclass(frozen=True, eq=False)
class Store:
    call: Callable[[pl.Core, list[pl.Tile], list[pl.Tile]], object]
    """Takes the core, a tile for each target, and one for each source."""
    sources: Sequence["Value"]
    targets: Sequence[Part]


Value = Part | Kept | Statistic
Step = Kept | Statistic | Store
