"""What the strided loads and stores of a trace, and its gathers and scatters, meet in UB's banks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from perfmodel.ascendc.calls.reg.addresses import Addresses
from perfmodel.ascendc.calls.reg.demand import WIDTH
from perfmodel.ascendc.calls.reg.operations import Access, Operation
from perfmodel.chip.model import UbBanks
from perfmodel.numerics.dtypes import Array
from perfmodel.numerics.layouts import BLOCK_BYTES
from perfmodel.program.banks import Banking, Waits, alone, in_turn
from perfmodel.program.work import Loop


def banking_of(
    banks: UbBanks, addresses: Addresses, loops: Sequence[Loop], homes: Mapping[Operation, int]
) -> tuple[Banking, ...]:
    """One for each loop. `homes` gives the loop that pays for each operation."""
    spread: dict[Access, list[Array]] = defaultdict(list)
    for number, places in addresses.places.items():
        access = addresses.trace.steps[number].operation
        if isinstance(access, Access) and access.piece:
            spread[access].append(places)
    parts: list[list[Banking]] = [[] for _ in loops]
    for access, steps in spread.items():
        form, home = access.form, homes[access]
        pieces = np.concatenate(steps).reshape(-1, WIDTH // access.piece, access.piece).max(axis=2)
        pieces -= pieces % access.piece
        waits, conflict = alone(banks, form.name, pieces, bool(access.stored), access.piece < BLOCK_BYTES, form.site)
        parts[home].append(Banking(Waits(waits.cycles * len(pieces) / loops[home].iterations), conflict))
    return tuple(map(in_turn, parts)) if spread else ()
