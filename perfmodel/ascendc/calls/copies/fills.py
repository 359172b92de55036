"""Fill, which sets blocks of L1 or L0 to a value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from perfmodel.ascendc.calls.copies.transfer import Walk, view
from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.scalar import from_word
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import Local
from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import Array
from perfmodel.numerics.layouts import BLOCK_BYTES, FRACTAL_ROWS
from perfmodel.program.spans import Origin
from perfmodel.program.storage import Storage, View
from perfmodel.program.units import ROUTES, CoreKind, Memory
from perfmodel.program.work import Demand, Work

_MOST = 2**15 - 1


@dataclass(slots=True, eq=False)
class Fill(Work):
    """It is timed as a load of as many bytes into its memory."""

    path: str
    dst: View
    value: Array

    @property
    def name(self) -> str:
        return f"fill {self.dst.name}"

    @property
    def reads(self) -> Sequence[View]:
        return ()

    @property
    def writes(self) -> Sequence[View]:
        return (self.dst,)

    @property
    def demand(self) -> Demand:
        return Demand(self.path, self.dst.nbytes)

    def apply(self, storage: Storage, origin: Origin) -> None:
        storage.write(self.dst, origin, np.broadcast_to(self.value, (self.dst.rows, self.dst.columns)))


@call("Fill/blocks", "InitConstValue/blocks", on=CoreKind.AIC, estimated=True)
def fill(core: SourceCore, dst: Local, count: int, blocks: int, gap: int, word: int) -> None:
    in_l1 = dst.memory is Memory.L1
    if not in_l1 and (dst.memory not in (Memory.L0A, Memory.L0B) or core.chip.architecture != 2201):
        raise KernelFault(f"{core.call} cannot write {dst.memory} on {core.chip.name}")
    if dst.dtype.bits not in (16, 32):
        raise KernelFault(f"{core.call} takes types of 16 and 32 bits, not {dst.dtype}")
    if max(count, blocks, gap) > _MOST:
        raise KernelFault(f"out of range: repeatTimes, blockNum and dstGap are each at most {_MOST:,}")
    unit = BLOCK_BYTES * (1 if in_l1 else FRACTAL_ROWS)
    if dst.address % unit:
        raise KernelFault(
            f"misaligned: {core.call} starts at byte {dst.address:,} of {dst.memory}, no multiple of {unit}"
        )
    if count and blocks:
        path, _, pipe = ROUTES[Memory.GM if in_l1 else Memory.L1, dst.memory]
        written = view(core, dst, Walk(blocks * unit, ((count, (blocks + gap) * unit),)))
        core.emit(Fill, pipe, path, written, from_word(word, dst.dtype))
