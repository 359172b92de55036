"""`perfmodel.chips`, `kernels` and `schema`. Each returns what its command prints with `--json`."""

import os
from typing import Any

from perfmodel.chip import chip_names, load_chip
from perfmodel.kernels import NAMES
from perfmodel.lang import Kernel
from perfmodel.study.catalogue import chip_summary, kernel_description, scenario_schema


def chips(name: str | os.PathLike[str] | None = None) -> Any:
    """A list with a summary of each built-in chip, or all the values of one chip or chip file."""
    if name:
        return load_chip(os.fspath(name)).model_dump(mode="json")
    return [chip_summary(load_chip(each)) for each in chip_names()]


def kernels(name: str | Kernel | None = None) -> Any:
    """The description and parameters of a built-in, a FILE.py:FUNCTION or a kernel; or a list of every built-in's."""
    return kernel_description(name) if name else [kernel_description(each) for each in NAMES]


def schema() -> dict[str, Any]:
    """The JSON Schema of scenario files."""
    return scenario_schema()
