"""DynamicQuant and DynamicMxQuant."""

from functools import partial
from typing import Any

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels.rounding_check import ROWS_AT_ONCE, Loss
from perfmodel.kernels.rows import CodeType, RowParams, Rows, row_space
from perfmodel.kernels.rows.codes import factors, store_codes, wrong_codes


class QuantizeParams(RowParams):
    dst: CodeType = pl.int8
    """An MX type has a scale for each 32 columns, and any other one for each row."""


@pl.kernel
def quantize(launch: pl.Launch, p: QuantizeParams) -> None:
    """Codes `y` and scales `scale`, for each token or for each MX group, such that x is about y x scale."""
    rows = Rows(launch, p)
    x = rows.input("x")
    store_codes(rows, rows.output("y", p.dst), x)
    rows.record()
    launch.check(partial(_check, p))
    launch.quantisation_error(partial(_error, p))


def _bands(p: QuantizeParams) -> list[slice]:
    return [slice(start, start + ROWS_AT_ONCE) for start in range(0, p.rows, ROWS_AT_ONCE)]


def _check(p: QuantizeParams, inputs: pl.Arrays, outputs: pl.Arrays) -> dict[str, Any]:
    wrong = (
        wrong_codes(p.dst, outputs["y"][rows], outputs["scale"][rows], inputs["x"][rows].astype(np.float64))
        for rows in _bands(p)
    )
    codes, scales = map(sum, zip(*wrong, strict=True))
    return {"passed": not (codes or scales), "wrong_codes": codes, "wrong_scales": scales}


def _error(p: QuantizeParams, inputs: pl.Arrays, outputs: pl.Arrays) -> dict[str, Any]:
    loss = Loss()
    for rows in _bands(p):
        values = p.dst.decode(outputs["y"][rows]) * factors(p.dst, outputs["scale"][rows], p.cols)
        loss.add(values, p.dtype.decode(inputs["x"][rows]))
    return loss.figures()


quantize.search(partial(row_space, quantize), fixed_work=True)
