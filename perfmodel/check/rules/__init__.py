"""Holds a recorded program to the chip's rules. What breaks one still runs, lowered where the chip has another way."""

from collections.abc import Iterator

from perfmodel.check.rules.breach import Breach
from perfmodel.check.rules.copies import check_copy
from perfmodel.check.rules.cube import CubeRules
from perfmodel.check.rules.flags import check_set
from perfmodel.check.rules.vector import check_vector, insert_barriers
from perfmodel.chip import Chip
from perfmodel.program.instructions import Instruction, SetFlag, SlotFlag, Source
from perfmodel.program.program import Program, Template
from perfmodel.program.units import CoreKind
from perfmodel.program.work import Copy, Mmad, VectorFunction

__all__ = ["Breach", "conform"]


def conform(program: Program, chip: Chip) -> list[tuple[Source, Breach]]:
    """Changes the program in place. Returns the first breach of each rule on each line."""
    breaches: list[tuple[Instruction, Breach]] = []
    for template, kind in program.kinds.items():
        if "breaches" not in template.derived:  # one that an earlier launch recorded has been lowered already
            template.derived["breaches"] = list(_breaches(template, kind, chip))
        breaches += template.derived["breaches"]
    first: dict[tuple[Source, str], Breach] = {}
    for instruction, breach in (*breaches, *insert_barriers(program, chip)):
        first.setdefault((instruction.source, breach.rule), breach)
    return [(source, breach) for (source, _), breach in first.items()]


def _breaches(template: Template, kind: CoreKind, chip: Chip) -> Iterator[tuple[Instruction, Breach]]:
    cube = CubeRules(chip)
    for instruction in template.instructions:
        if isinstance(instruction, Copy):
            found = (*check_copy(instruction, chip), *cube.copy(instruction))
        elif isinstance(instruction, Mmad):
            found = tuple(cube.mmad(instruction))
        elif isinstance(instruction, VectorFunction):
            found = tuple(check_vector(instruction, chip))
        elif isinstance(instruction, SetFlag) and not isinstance(instruction.flag, SlotFlag):
            found = tuple(check_set(instruction, kind, chip))
        else:
            continue
        for breach in found:
            yield instruction, breach
