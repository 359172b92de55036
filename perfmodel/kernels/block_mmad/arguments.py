"""What a block matmul is given: the products, the policy, and each block."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import perfmodel.lang as pl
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
