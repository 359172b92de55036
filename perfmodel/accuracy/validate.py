"""Predicts measured rows, and scores the predictions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from statistics import mean, median
from typing import Any, get_args

from perfmodel.accuracy.predict import Prediction, predictor, require_legal
from perfmodel.accuracy.tables import Measurement, Subset
from perfmodel.chip import Chip

SCHEMA_VERSION = 1
DISTINCT = 1.05  # measured times that are closer than this have no reliable order

Row = dict[str, Any]


def rows_for(chip: Chip, rows: Sequence[Measurement], siblings: bool = False) -> list[Measurement]:
    """The rows that were measured on this chip's base, or else all, to be run on this chip.

    With `siblings`, the rows of its architecture's other SKUs come too, each on its own chip.
    """
    own = [row.setup.chip.base == chip.base for row in rows]
    return [
        row.on(chip) if ours or not any(own) else row
        for row, ours in zip(rows, own, strict=True)
        if ours or not any(own) or (siblings and row.setup.chip.architecture == chip.architecture)
    ]


def validate(rows: Sequence[Measurement], jobs: int | None = None) -> Row:
    """Runs every row whole. The result is the format of validation.json."""
    require_legal(rows)
    with predictor(jobs) as predict_all:
        return score(rows, [found for (found,) in predict_all([[row.setup] for row in rows])])


def score(measurements: Sequence[Measurement], predictions: Sequence[Prediction]) -> Row:
    rows = [
        {
            "id": row.id,
            "kernel": row.setup.kernel,
            "chip": row.setup.chip.name,
            "base": row.setup.chip.base,
            "architecture": row.setup.chip.architecture,
            "family": row.family,
            "group": row.group,
            "source": row.source,
            "subset": row.subset,
            "measured_us": row.task_us,
            "predicted_us": prediction.task_us,
            "error": prediction.task_us / row.task_us - 1,
            "profile": prediction.profile,
            "measured_profile": row.profile,
            "loads": prediction.loads,
        }
        for row, prediction in zip(measurements, predictions, strict=True)
    ]
    subsets = _by(rows, lambda row: row["subset"])
    apart = {name: summary(subsets[name]) for name in get_args(Subset) if name in subsets}
    return {"schema_version": SCHEMA_VERSION, "rows": rows, "summary": summary(rows) | {"subsets": apart}}


def summary(rows: Sequence[Row]) -> Row:
    chips = _by(rows, lambda row: row["chip"])
    return {
        **statistics(rows),
        "architectures": {str(key): statistics(own) for key, own in _by(rows, lambda row: row["architecture"]).items()},
        "chips": {
            chip: statistics(own)
            | {"families": {name: statistics(few) for name, few in _by(own, lambda row: row["family"]).items()}}
            for chip, own in chips.items()
        },
    }


def statistics(rows: Sequence[Row]) -> Row:
    """Errors are absolute here. `pick` is the best measured time of a group over that of the row we predict best."""
    errors = [abs(row["error"]) for row in rows]
    pipes = defaultdict(list)
    for row in rows:
        for key, measured in row["measured_profile"].items():
            pipes[key.replace("aiv_mte", "mte").replace("aiv_scalar", "scalar")].append(
                abs(row["profile"][key] / measured - 1)
            )
    groups = _by((row for row in rows if row["group"]), lambda row: (row["chip"], row["group"])).values()
    ranked = [sorted(group, key=lambda row: row["measured_us"]) for group in groups if len(group) > 1]
    pairs = [
        (a, b) for group in ranked for a, b in combinations(group, 2) if b["measured_us"] > DISTINCT * a["measured_us"]
    ]
    # Among rows that we predict alike, our pick counts as the worst of them.
    picks = [
        group[0]["measured_us"] / min(group[::-1], key=lambda row: row["predicted_us"])["measured_us"]
        for group in ranked
    ]
    return {
        "rows": len(rows),
        "mean_error": mean(errors),
        "median_error": median(errors),
        "worst_error": max(errors),
        "worst_id": rows[errors.index(max(errors))]["id"],
        "pipe_errors": {key: mean(own) for key, own in pipes.items()},
        "pairs": len(pairs),
        "pairs_ordered": sum(a["predicted_us"] < b["predicted_us"] for a, b in pairs),
        "mean_pick": mean(picks) if picks else None,
        "worst_pick": min(picks, default=None),
    }


def _by(rows: Iterable[Row], key: Callable[[Row], Any]) -> dict[Any, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups
