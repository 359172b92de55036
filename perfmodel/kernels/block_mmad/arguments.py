"""What a block matmul is given: the products, the policy, and each block."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import perfmodel.lang as pl
from perfmodel.kernels.links import Link
from perfmodel.kernels.tiling import Stages

LoopStyle = Literal["pingpong", "plain", "refill"]


class Operand(NamedTuple):
    tensor: pl.Tensor
    depth: int
    """Of a strip."""
    scales: pl.Tensor | None = None
    scale_strips: int = 1
    """The strips that one load of scales covers."""
    bypass_l2: bool = False
    link: Link | None = None
    """For a B that the AIVs convert: the strips come through it, as they are stored."""

    @property
    def dtype(self) -> pl.DType:
        """As the cube takes it."""
        return self.link.type if self.link else self.tensor.dtype


class Product(NamedTuple):
    a: Operand
    b: Operand
    l0_k: int


@dataclass(frozen=True)
class Policy:
    """CATLASS's dispatch policy: the buffers, and the order in which loads are issued."""

    stages: Stages
    unit_flag: bool
    loop: LoopStyle = "pingpong"
    shared_signals: bool = False
    """A and B arrive in L1, and leave it, as one."""
    preload: bool = False
    l1_halves: bool = False
    rewind_scales: bool = False
    """Each tile's scales start from slot 0."""
    step_cycles: float = 0
    """Scalar work for each step."""


class Task(NamedTuple):
    """A block, and what it takes over from its neighbours on the core."""

    block: pl.Block
    following: pl.Block | None = None
    """The block whose first strip this one loads."""
    preloaded: bool = False
    inherits: tuple[bool, bool] = (False, False)
    """Whether A and B are in L1 already."""
    bequeaths: tuple[bool, bool] = (False, False)
    first_k: int = 0


class Panels(NamedTuple):
    """What a block reads: [rows, k] of A and [k, columns] of B, each with any scales after it."""

    a: Sequence[pl.Region]
    b: Sequence[pl.Region]
    bias: pl.Region | None = None
    core: pl.Span | None = None
    """For a link."""

    @classmethod
    def of(cls, product: Product, block: pl.Block, bias: pl.Tensor | None = None) -> "Panels":
        """Over all of k."""
        a, b = ([each for each in (operand.tensor, operand.scales) if each] for operand in (product.a, product.b))
        return cls(
            [each[block.rows] for each in a],
            [each[:, block.columns] for each in b],
            bias[block.columns] if bias else None,
        )
