"""Finds the candidates that `tune` chooses among."""

import sys
from collections.abc import Iterator
from contextlib import redirect_stdout
from functools import partial
from typing import NamedTuple

from perfmodel import kernels
from perfmodel.base.errors import InputError
from perfmodel.kernels.vector_space import tiles_and_buffers
from perfmodel.lang import Kernel
from perfmodel.lang.space import Candidate, Space
from perfmodel.study.scenario import Case


class Offer(NamedTuple):
    candidates: list[Candidate]
    """The most promising first."""
    tuned: tuple[str, ...]
    """The parameters that they choose."""
    fixed_work: bool


def offer(case: Case) -> Offer:
    """Raises InputError for a kernel that has nothing to tune."""
    space = space_of(case.kernel)
    with redirect_stdout(sys.stderr):
        candidates = space.candidates(case.chip, case.params)
    return Offer(candidates, tuple(_tuned(case, candidates)), space.fixed_work)


def space_of(kernel: Kernel) -> Space:
    """Its own, or else the one that its parameters imply."""
    if kernel.space:
        return kernel.space
    if {"tile", "buffers"} <= kernel.params.model_fields.keys():
        return Space(partial(tiles_and_buffers, kernel))
    for built_in in map(kernels.built_in, kernels.NAMES):
        if built_in.space and issubclass(kernel.params, built_in.params):
            return Space(built_in.space.declaration)  # what the built-in promises of its work need not hold
    raise InputError(
        f"tune has no grid for {kernel.name}. Declare one below the kernel, with the values to try:\n"
        f"  @{kernel.name}.search\n"
        "  def space(chip, params):\n"
        '      return {"PARAMETER": [1, 2, 4]}',
        ("kernel",),
    )


def _tuned(case: Case, candidates: list[Candidate]) -> Iterator[str]:
    """A parameter that is only ever put back to its default is not chosen."""
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        default = case.kernel.params.model_fields[name].default
        if any(candidate.get(name, default) != default for candidate in candidates):
            yield name
