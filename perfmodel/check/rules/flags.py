"""The events and cross-core ids that exist. A wait is not checked: without its set it is a deadlock."""

from collections.abc import Iterator

from perfmodel.check.rules.breach import Breach
from perfmodel.chip import Chip
from perfmodel.program.instructions import AIV_ID_STRIDE, CrossFlag, SetFlag
from perfmodel.program.units import CoreKind, Pipe


def check_set(instruction: SetFlag, kind: CoreKind, chip: Chip) -> Iterator[Breach]:
    flag, rules = instruction.flag, chip.rules
    if not isinstance(flag, CrossFlag):
        event = f"{flag.source.name}_{flag.target.name}"
        if event not in rules.events.get(kind.lower(), ()):
            hint = "; within one pipe, use a PipeBarrier" if flag.source is flag.target else ""
            yield Breach("events", f"an {kind} of {chip.name} has no event {event} for a flag{hint}")
        return
    if instruction.pipe is Pipe.S and flag.mode not in rules.scalar_set_modes:
        yield Breach(
            "sets from PIPE_S",
            f"in mode {flag.mode}, {chip.name} cannot set a cross-core flag from the scalar pipe, PIPE_S; "
            "name the pipe whose work it signals",
        )
    if flag.mode == 4 and 0 < rules.mode_4_ids <= flag.id % AIV_ID_STRIDE:
        yield Breach(
            "mode 4 ids",
            f"in mode 4 the cross-core flag ids of {chip.name} are 0 to {rules.mode_4_ids - 1}, plus {AIV_ID_STRIDE} "
            f"on an AIC for its second AIV; id {flag.id} is out of that range",
        )
