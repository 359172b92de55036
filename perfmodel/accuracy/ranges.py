"""From the errors of left-out rows: the range to give a run's time, and the lead that counts as a tie."""

from collections.abc import Sequence
from itertools import combinations
from math import ceil, exp, floor, log
from statistics import fmean
from typing import Any

from perfmodel.accuracy.validate import Row
from perfmodel.study.expected_error import REGIMES, regime

CONFIDENCE = 0.9
FEWEST_ROWS, FEWEST_FAMILIES = 15, 3  # with fewer of its own, a regime takes all of the architecture's
CLOSE = 1.1  # rivals whose predictions are further apart say little of close ones
REPEATS = 0.02  # what repeats of one measurement differ by, at the least


def ranges(rows: Sequence[Row]) -> dict[str, dict[str, Any]]:
    """By regime. `low` and `high` are factors of the predicted time."""
    return {name: _range(rows, name) | {"tie": _tie(rows, name)} for name in REGIMES}


def coverage(rows: Sequence[Row]) -> float:
    """The share of rows whose measured time lies in the range that the other families alone would give."""

    def holds(row: Row) -> bool:
        found = _range([other for other in rows if other["family"] != row["family"]], regime(row["loads"]))
        return bool(found["low"] <= row["measured_us"] / row["predicted_us"] <= found["high"])

    return fmean(map(holds, rows))


def _range(rows: Sequence[Row], name: str) -> dict[str, Any]:
    """A new row is as likely to fall in any gap between the ratios. This leaves a twentieth of those at each end."""
    alike = [row for row in rows if regime(row["loads"]) == name]
    enough = len(alike) >= FEWEST_ROWS and len({row["family"] for row in alike}) >= FEWEST_FAMILIES
    ratios = sorted(row["measured_us"] / row["predicted_us"] for row in (alike if enough else rows))
    outside = max(0, floor((len(ratios) + 1) * (1 - CONFIDENCE) / 2 + 1e-9) - 1)
    low, high = min(1 - REPEATS, ratios[outside]), max(1 + REPEATS, ratios[-1 - outside])
    return {"low": low, "high": high, "rows": len(ratios), "alike": enough}


def _tie(rows: Sequence[Row], name: str) -> float:
    """A lead is lost only to an error that is larger and against it, as half of them are."""
    rivals = [
        (a, b)
        for a, b in combinations(sorted(rows, key=lambda row: row["predicted_us"]), 2)
        if a["group"] and a["group"] == b["group"] and b["predicted_us"] < CLOSE * a["predicted_us"]
    ]
    alike = [(a, b) for a, b in rivals if regime(a["loads"]) == name]
    pairs = alike if len(alike) >= FEWEST_ROWS else rivals
    errors = sorted(abs(log((1 + a["error"]) / (1 + b["error"]))) for a, b in pairs) or [0]
    return max(REPEATS, exp(errors[ceil((2 * CONFIDENCE - 1) * len(errors) - 1e-9) - 1]) - 1)
