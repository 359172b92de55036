"""Holds a row kernel to its reference, which works on whole rows in float64."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.rounding_check import FLOAT32_ROUNDING, FLOAT32_UNDERFLOW, Verdict
from perfmodel.kernels.rows.codes import wrong_codes

ELEMENTS_AT_ONCE = 2**20
_ROUNDINGS = 16  # of one element's own arithmetic
_LANES = 64  # a sum adds a row's registers in turn

Expected = Mapping[str, tuple[pl.Array, pl.Array]]
"""For each output: its exact values, and the sizes of the terms that float32 has rounded on the way to them."""
Reference = Callable[..., Expected]


def check_rows(launch: pl.Launch, reference: Reference, sums: bool = False) -> None:
    """`sums` says that the results depend on a sum along the row."""
    launch.check(partial(_check, launch.tensors, reference, sums))


def _check(
    tensors: Mapping[str, pl.Tensor], reference: Reference, sums: bool, inputs: pl.Arrays, outputs: pl.Arrays
) -> dict[str, Any]:
    (rows, columns), verdict = inputs["x"].shape, Verdict()
    share = (_ROUNDINGS + sums * columns / _LANES) * FLOAT32_ROUNDING
    for band in pl.Span(0, rows).tiles(pl.ceil_div(ELEMENTS_AT_ONCE, columns)):
        taken = np.arange(band.start, band.stop)
        # A table has a row for every few of x's.
        own = {name: array if array.ndim == 1 else array[taken * len(array) // rows] for name, array in inputs.items()}
        for name, (exact, size) in reference(**{name: each.astype(np.float64) for name, each in own.items()}).items():
            slack, type_ = np.nan_to_num(share * size) + FLOAT32_UNDERFLOW, tensors[name].dtype
            if name == "y" and "scale" in outputs:
                verdict.wrong += sum(wrong_codes(type_, outputs["y"][taken], outputs["scale"][taken], exact, slack))
            else:
                verdict.add(outputs[name][taken], exact, slack, type_)
    return verdict.figures()
