"""A use of an instruction that the chip does not take as it is written."""

from typing import NamedTuple

from perfmodel.program.work import Work


class Breach(NamedTuple):
    rule: str
    text: str
    forbidden: bool = True
    """False if the kernel builds and runs on the chip all the same."""
    lowered: bool = False
    """It is timed as the chip would need it. A library does that by itself, so a built-in kernel is not at fault."""


def split(work: Work, pieces: int, limit: str) -> Breach:
    """Makes `work` stand for as many instructions as the chip would need."""
    work.repeats *= pieces
    return Breach("field limits", f"{limit}. It is counted and timed as {pieces:,} instructions", lowered=True)
