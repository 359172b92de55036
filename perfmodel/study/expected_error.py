"""The error to expect of a run, from the last validation of the shipped chips."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any

from perfmodel import kernels
from perfmodel.base.resources import shipped
from perfmodel.chip import Chip, load_chip
from perfmodel.program.units import Pipe
from perfmodel.study.results import Run

REGIMES = "short", "compute-bound", "memory-bound"
SHORT, COMPUTING = 0.1, 0.85  # the shares of the time that the launch, and the cube or the vector pipe, then take
_LABELS = {"name", "base", "description", "provenance", "library", "link"}


@cache
def _validation() -> dict[str, Any]:
    saved: dict[str, Any] = json.loads((shipped("configs") / "validation.json").read_bytes())
    return saved


@cache
def _built_in(name: str) -> Chip:
    return load_chip(name)


def regime(loads: Mapping[str, float]) -> str:
    """Runs err alike if the same thing decides their time."""
    short, computing, waiting = REGIMES
    if loads["launch"] >= SHORT:
        return short
    return computing if max(loads[Pipe.M], loads[Pipe.V]) >= COMPUTING else waiting


def tie(run: Run) -> float:
    """The lead over another run, as a share of this one's time, below which the chip may well reverse the two."""
    known = _validation()["summary"]["refits"]
    own = known.get(str(run.chip["architecture"]))
    return float(max(each["ranges"][regime(run.loads)]["tie"] for each in ([own] if own else known.values())))


def expected_error(kernel: str, chip: Chip, task_us: float, loads: Mapping[str, float]) -> dict[str, Any]:
    """The error on families left out of the fit, and each way in which this run goes beyond the measurements."""
    known = _validation()["summary"]["refits"].get(str(chip.architecture))
    if known is None:
        statement = "No chip of this architecture has been measured, so the error is unknown."
        unknown = dict.fromkeys(("mean_error", "worst_error", "range_us", "regime"))
        return unknown | {"rows": 0, "beyond": [statement], "statement": statement}
    rows = [row for row in _validation()["rows"] if row["architecture"] == chip.architecture]
    beyond = []
    if kernel not in {row["kernel"] for row in rows}:
        beyond.append(f"no timing of {kernel if kernel in kernels.NAMES else 'this kernel'} has been published")
    if chip.base not in {row["base"] for row in rows}:
        beyond.append(f"no {chip.base} has been measured")
    base = _built_in(chip.base)
    if changed := [name for name, value in chip if name not in _LABELS and value != getattr(base, name)]:
        beyond.append(f"the chip is changed from {chip.base} in {', '.join(changed)}")
    statement = (
        f"Expect about {known['mean_error']:.0%} error in time: the mean over {known['rows']} kernels measured on "
        f"this architecture and left out of the fit (worst {known['worst_error']:.0%}). "
        "A range is where nine in ten such kernels fell."
    )
    if beyond:
        statement += f" This run goes beyond what was measured: {'; '.join(beyond)}."
    factors = known["ranges"][regime(loads)]
    low = max(factors["low"], loads[Pipe.M])  # no chip beats its cube's published rate
    return {key: known[key] for key in ("mean_error", "worst_error", "rows")} | {
        "range_us": [task_us * low, task_us * factors["high"]],
        "regime": regime(loads),
        "beyond": beyond,
        "statement": statement,
    }
