"""What the sanitizer found, and its wording."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby

from perfmodel.program.code import code_at
from perfmodel.program.instructions import Instruction
from perfmodel.program.program import Stream
from perfmodel.program.work import Work

MOST_FINDINGS = 12
MOST_RUNS = 4  # of core numbers, in a list of cores


class Kind(StrEnum):
    """In the order of the report."""

    DEADLOCK = "deadlock"
    RACE = "race"
    SET_TWICE = "flag set twice"
    OVERFLOW = "counter overflow"
    SHARED_COUNTER = "shared counter"
    LEFT_SET = "flag left set"
    UNANSWERED = "signal not taken"
    OVERLAP = "overlap"
    L0C_LAYOUT = "L0C layout"
    UNWRITTEN = "unwritten memory"
    STALE = "stale accumulator"
    DUMMY = "dummy padding"
    VIEWS = "views disagree"
    MISALIGNED = "misaligned"


DOUBTS = Kind.STALE, Kind.DUMMY, Kind.VIEWS
"""A kernel may run in spite of these. docs/sanitizer.md says when."""


@dataclass
class Finding:
    kind: Kind
    headline: str
    details: list[str]
    """They describe the first case that was met."""
    cores: set[Stream] = field(default_factory=set)

    def __str__(self) -> str:
        lines = [*self.details, f"Found on {core_names(self.cores)}."] if len(self.cores) > 1 else self.details
        return "\n".join((f"{self.kind}: {self.headline}", *lines)).replace("\n", "\n  ")


class Findings(dict[Hashable, Finding]):
    """One for each kind and set of source lines, however many cores, slots and iterations show it."""

    def add(
        self, kind: Kind, culprits: Iterable[Instruction], cores: Iterable[Stream], headline: str, *details: str
    ) -> None:
        key = kind, frozenset((culprit.source, culprit.pipe) for culprit in culprits)
        self.setdefault(key, Finding(kind, headline, list(details))).cores.update(cores)

    def sorted(self) -> list[Finding]:
        return sorted(self.values(), key=lambda finding: list(Kind).index(finding.kind))


def report(found: list[Finding]) -> str:
    if len(found) == 1:
        return str(found[0])
    rest = [f"... and {len(found) - MOST_FINDINGS} more"] if len(found) > MOST_FINDINGS else []
    return "\n\n".join((f"the kernel has {len(found)} faults", *map(str, found[:MOST_FINDINGS]), *rest))


def cite(who: Stream | str, instruction: Instruction, does: str) -> str:
    """A core's instruction, with the author's line."""
    name = who if isinstance(who, str) else who.name
    work = f" ({instruction.name})" if isinstance(instruction, Work) else ""
    source = instruction.source
    return f"{name} {instruction.pipe} {does}{work} at {source}\n    {code_at(source)}".rstrip() + source.chain


def core_names(cores: Iterable[Stream]) -> str:
    """Such as "AIC0-AIC31, AIV5"."""
    ordered = sorted(set(cores), key=lambda core: (core.kind, core.index))
    by_run = groupby(enumerate(ordered), lambda item: (item[1].kind, item[1].index - item[0]))
    runs = [[core for _, core in run] for _, run in by_run]
    names = ", ".join(f"{run[0].name}-{run[-1].name}" if len(run) > 1 else run[0].name for run in runs[:MOST_RUNS])
    rest = sum(map(len, runs[MOST_RUNS:]))
    return f"{names} and {rest} more" if rest else names
