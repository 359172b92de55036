"""Finds the candidates that `tune` chooses among."""

import re
import sys
from collections.abc import Hashable, Iterator
from contextlib import redirect_stdout
from functools import partial
from typing import Any, NamedTuple

from perfmodel import kernels
from perfmodel.base.errors import InputError
from perfmodel.kernels.vector_space import tiles_and_buffers
from perfmodel.lang import Kernel
from perfmodel.lang.space import Candidate, Space
from perfmodel.search.axes import cross, read_axes
from perfmodel.search.jobs import Answer, Job
from perfmodel.study.changes import PathError
from perfmodel.study.scenario import Case, Scenario


class Offer(NamedTuple):
    candidates: list[Candidate]
    """The most promising first."""
    tuned: tuple[str, ...]
    """The parameters that they choose."""
    fixed_work: bool
    jobs: list[Job | Answer] | None = None
    """For a scenario's `search`, whose candidates are values by dotted path: what each comes to."""
    kindreds: list[int] | None = None
    """For each candidate, a number that it shares with those which only deal the same work items in other ways."""


def offer(case: Case) -> Offer:
    """Raises InputError for a kernel that has nothing to tune."""
    if not case.kernel:
        raise InputError(
            "tune has nothing to search. Give the scenario the values to try, such as\n"
            "  search: {source.defines.TILE: [1024, 2048, 4096]}\n"
            "or --set 'search.source.defines.TILE=[1024, 2048, 4096]'",
            ("search",),
        )
    space = space_of(case.kernel)
    with redirect_stdout(sys.stderr):
        kindreds = space.kindreds(case.chip, case.params)
    candidates = [candidate for kin in kindreds for candidate in kin]
    numbers = [number for number, kin in enumerate(kindreds) for _ in kin]
    return Offer(candidates, tuple(_tuned(case.kernel, candidates)), space.fixed_work, kindreds=numbers)


def listed_in(scenario: Scenario) -> Offer:
    """The cross product of its `search`."""
    axes = read_axes(scenario.settings().search, scenario.overrides, "search")
    candidates = [dict(changes) for _, changes in cross(axes)]
    jobs, sources = list[Job | Answer](), dict[Hashable, Any]()
    for changes in candidates:
        try:
            jobs.append(Job.of(scenario.case(scenario.name, changes), sources))
        except InputError as error:
            if misspelt(error):
                raise InputError(f"search: {error}", ("search",)) from None
            jobs.append(Answer(status="illegal", reason=str(error)))
    return Offer(candidates, tuple(dict.fromkeys(path for each in candidates for path in each)), False, jobs)


def misspelt(error: InputError) -> bool:
    """Whether the path is at fault, and not its value."""
    return isinstance(error, PathError) or str(error).startswith(f"{'.'.join(map(str, error.key))}: unknown key")


def space_of(kernel: Kernel) -> Space:
    """Its own, or else the one that its parameters imply."""
    if kernel.space:
        return kernel.space
    if {"tile", "buffers"} <= kernel.params.model_fields.keys():
        return Space(partial(tiles_and_buffers, kernel))
    for built_in in map(kernels.built_in, kernels.NAMES):
        if built_in.space and issubclass(kernel.params, built_in.params):
            return Space(built_in.space.declaration)  # what the built-in promises of its work need not hold
    raise nothing_to_search(kernel, "it declares no search space")


def nothing_to_search(kernel: Kernel | None, reason: str) -> InputError:
    assert kernel
    fields = kernel.params.model_fields
    name = next((name for name in fields if re.search("tile|block|chunk|buffer|stage|slot", name)), "PARAMETER")
    return InputError(
        f"tune has nothing to search: there is no grid for {kernel.name}, since {reason}. "
        f"List the values to try in the scenario:\n  search: {{params.{name}: [VALUE, VALUE]}}\n"
        "or declare them below the kernel:\n"
        f"  @{kernel.name}.search\n"
        "  def space(chip, params):\n"
        f'      return {{"{name}": [VALUE, VALUE]}}',
        ("kernel",),
    )


def _tuned(kernel: Kernel, candidates: list[Candidate]) -> Iterator[str]:
    """A parameter that is only ever put back to its default is not chosen."""
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        default = kernel.params.model_fields[name].default
        if any(candidate.get(name, default) != default for candidate in candidates):
            yield name
