"""What a layer's .npy files say about a matmul's parameters."""

from collections.abc import Callable
from typing import Any

import numpy as np

import perfmodel.lang as pl

Warn = Callable[[str], None]


def sizes_of(data: pl.Data) -> dict[str, Any]:
    implied: dict[str, Any] = {}
    if weight := data.layer_shape("weight"):
        implied["k"], implied["n"] = weight
    if activations := data.layer_shape("activations"):
        implied["m"], implied["k"] = activations
    if weight and activations and weight[0] != weight[1] == activations[1]:
        implied["n"] = weight[0]  # so that the refusal can say that the weight is transposed
    if data.bias or data.has("input/bias.bin"):
        implied["bias"] = True
    return implied


def stacked_width(data: pl.Data, name: str, k: int | None) -> dict[str, int]:
    """The n of a stack of weights, which are [k, n] or [n, k] by their layout."""
    sizes = data.sizes(name, "count", "first", "second")
    return {"n": sizes["second" if sizes["first"] == k else "first"]} if k and sizes else {}


def given_bias(data: pl.Data, n: int, wanted: bool) -> pl.Array | None:
    if data.bias and not wanted:
        raise pl.InputError("data.bias has no effect with params.bias: false", ("data", "bias"))
    return data.layer("bias", (n,))


def narrowed(values: pl.Array, type_: pl.DType, what: str, warn: Warn | None = None) -> pl.Array:
    """The values rounded to the type, which must be able to hold them. `warn` hears of those that underflow."""
    held = type_.encode(values)
    extremes = type_.decode(type_.encode(np.array([values.min(), values.max()])))
    if (held != values).any() if type_.is_integer else not np.isfinite(extremes).all():
        raise pl.InputError(f"{type_} cannot hold the values of {what}, which reach {abs(values).max():.6g}", ("data",))
    if warn:
        for text in pl.losses(what, type_, values, type_.decode(held)):
            warn(text)
    return held
