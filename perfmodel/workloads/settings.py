"""What `model` and `profile` share: a chip with its changes, and the error to expect."""

import json
import os
from collections.abc import Mapping
from functools import cache
from typing import Any

from perfmodel.base.errors import InputError
from perfmodel.base.resources import shipped
from perfmodel.chip import Chip, load_chip
from perfmodel.workloads.calls import LIBRARY_VALUES

ChipSource = str | os.PathLike[str] | Mapping[str, Any]


def under(prefix: str, changes: Mapping[str, Any]) -> dict[str, Any]:
    """The changes whose dotted paths start so, without that start."""
    own = {path.strip()[len(prefix) + 1 :]: value for path, value in changes.items() if root(path) == prefix}
    whole = own.pop("", {})
    if not isinstance(whole, Mapping) and prefix != "chip":
        raise InputError(f"{prefix}: expected keys and values, such as {prefix}.num_hidden_layers=4")
    return dict(whole if isinstance(whole, Mapping) else {"base": whole}) | own


def root(path: str) -> str:
    return path.strip().lower().partition(".")[0]


def changed_chip(chip: ChipSource, changes: Mapping[str, Any]) -> Chip:
    """With the changes under `chip`."""
    given = dict(chip) if isinstance(chip, Mapping) else {"base": os.fspath(chip)}
    own = under("chip", changes)
    # These hold for the library too, even where they repeat the chip's own value.
    return load_chip(
        given | {f"library.{path.replace('.', '_')}": None for path in own if path in LIBRARY_VALUES} | own
    )


@cache
def _errors() -> dict[str, Any]:
    return dict(json.loads((shipped("configs") / "profiles" / "errors.json").read_bytes()))


def expected_error(chip: Chip) -> str:
    table = _errors()["quoted"].get(str(chip.architecture))
    if not table:
        return "No operator has been measured on this architecture, so the error is unknown."
    own = _errors()["tables"][table]
    return (
        f"Expect about {own['mean_error']:.0%} error in an operator's time: the mean over {own['rows']} calls of the "
        f"library on an {own['chip']}, each left out of the fit."
    )
