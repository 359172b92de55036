"""Vector functions as the library writes them: in float32, with casts on each side."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.scaled import has_registers
from perfmodel.kernels.vector_common import Slots


def fused_in_float32(
    core: pl.Core, name: str, dsts: Sequence[pl.Tile], function: Callable[..., Any], *srcs: pl.Tile
) -> None:
    def with_casts(*values: Any) -> list[Any]:
        results = function(*(value.astype(pl.float32) for value in values))
        results = results if isinstance(results, tuple) else (results,)
        return [result.astype(dst.dtype) for result, dst in zip(results, dsts, strict=True)]

    core.fused(dsts, with_casts, *srcs, name=name)
    settle(core)


def settle(core: pl.Core) -> None:
    """The Atlas A2 needs a barrier before a vector call that depends on the last."""
    if core.chip.rules.vector_barriers:
        core.barrier(pl.Pipe.V)


def temporaries(chip: pl.Chip, shape: tuple[int, ...], count: int = 2) -> list[Slots]:
    """Where each operation is a pass through UB, the values between the passes need room there."""
    needed = count > 0 and not has_registers(chip)
    return [Slots("temporaries", pl.VECCALC, (count * shape[0], shape[1]), pl.float32)] if needed else []


def relu(x: Any) -> Any:
    return np.maximum(x, 0)


def silu(x: Any) -> Any:
    return x / (1 + np.exp(-x))


def gelu(x: Any) -> Any:
    return x * (0.5 + 0.5 * pl.erf(x * 0.5**0.5))


def gelu_tanh(x: Any) -> Any:
    """(1 + tanh u) / 2 is 1 / (1 + exp(-2u))."""
    factor = -2 * (2 / np.pi) ** 0.5
    return x / (1 + np.exp(x * (factor + 0.044715 * factor * x * x)))


ACTIVATIONS = {each.__name__: each for each in (relu, silu, gelu, gelu_tanh)}
