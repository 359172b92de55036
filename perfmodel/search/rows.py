"""A sweep's point as a row of results.csv."""

import json
from typing import Any

from perfmodel.search.axes import Label
from perfmodel.search.jobs import Answer
from perfmodel.study.results import Run

_PLAIN = ("task_us", "cycles", "tflops", "bottleneck", "l2_hit_rate", "cores", "instructions", "macs")
_LOSSES = {"quantisation_error": "error", "plain_mxfp4_error": "plain_mxfp4_error"}
_RANGE = ("low_us", "high_us")
FIGURES = (
    "status",
    "reason",
    *_PLAIN,
    *_RANGE,
    "tuned",
    "passed",
    *_LOSSES,
    "warnings",
    "chip_name",
    "resolved_params",
)


def row(values: dict[str, Label], answer: Answer) -> dict[str, Any]:
    cells: dict[str, Any] = {**values, "status": answer.status, "reason": answer.reason, "task_us": None}
    if not (run := answer.run):
        return cells
    cells |= {name: getattr(run, name) for name in _PLAIN} | ({"tuned": answer.tuned} if answer.tuned else {})
    if run.check:
        cells["passed"] = bool(run.check["passed"])
    cells |= {column: value for column, name in _LOSSES.items() if (value := loss(run, name)) is not None}
    cells |= run.profile | run.traffic | dict(zip(_RANGE, run.range_us or (), strict=False))
    cells |= {"warnings": "; ".join(run.warnings), "chip_name": run.chip["name"]}
    return cells | {"resolved_params": json.dumps(run.params)} | values


def loss(run: Run, name: str = "error") -> float | None:
    """To five digits: the others depend on the order in which the host's BLAS adds."""
    value = (run.quantisation or {}).get(name)
    return float(f"{value:.5g}") if isinstance(value, int | float) else None
