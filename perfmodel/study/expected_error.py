"""The error to expect of a run, from the last validation of the shipped chips."""

import json
from functools import cache
from typing import Any

from perfmodel import kernels
from perfmodel.base.resources import shipped
from perfmodel.chip import Chip, load_chip

_LABELS = {"name", "base", "description", "provenance", "library", "link"}


@cache
def _validation() -> dict[str, Any]:
    saved: dict[str, Any] = json.loads((shipped("configs") / "validation.json").read_bytes())
    return saved


@cache
def _built_in(name: str) -> Chip:
    return load_chip(name)


def _left_out(architecture: str) -> dict[str, Any] | None:
    """From the rows that no fit saw, or from the refits without each family: whichever covers more rows."""
    summary = _validation()["summary"]
    sources = summary["subsets"]["left_out"]["architectures"], summary["refits"]
    figures = [source[architecture] for source in sources if architecture in source]
    return max(figures, key=lambda own: own["rows"], default=None)


def expected_error(kernel: str, chip: Chip) -> dict[str, Any]:
    """The error on rows left out of the fit, and each way in which this run goes beyond the measurements."""
    known = _left_out(str(chip.architecture))
    if known is None:
        statement = "No chip of this architecture has been measured, so the error is unknown."
        return {"mean_error": None, "worst_error": None, "rows": 0, "beyond": [statement], "statement": statement}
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
        f"this architecture and left out of the fit (worst {known['worst_error']:.0%})."
    )
    if beyond:
        statement += f" This run goes beyond what was measured: {'; '.join(beyond)}."
    return {key: known[key] for key in ("mean_error", "worst_error", "rows")} | {
        "beyond": beyond,
        "statement": statement,
    }
