"""What a kernel records: for each core, a list of templates and where in GM to replay them."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perfmodel.numerics.dtypes import Array
from perfmodel.program.instructions import CrossFlag, Instruction, SetFlag, WaitFlag
from perfmodel.program.spans import Origin
from perfmodel.program.storage import POISON, Storage, poisoned
from perfmodel.program.tensors import Tensor
from perfmodel.program.units import CoreKind, Memory

AIV_ID_STRIDE = 16  # in mode 4 an AIC adds this to a flag's id for each AIV after the first


@dataclass(eq=False)
class Template:
    """Instructions in program order. Many cores and work items may share one."""

    instructions: list[Instruction] = field(default_factory=list)


@dataclass(eq=False)
class Stream:
    """All that one physical core runs."""

    kind: CoreKind
    index: int
    cluster: int
    """The AI core: one AIC and its AIVs."""
    vector_core: int | None = None
    """Which of the cluster's AIVs it is."""
    blocks: int = 0
    steps: list[tuple[Template, Origin]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.kind}{self.index}"

    def __iter__(self) -> Iterator[tuple[Instruction, Origin]]:
        return ((instruction, origin) for template, origin in self.steps for instruction in template.instructions)

    @cached_property
    def uses(self) -> Counter[Template]:
        return Counter(template for template, _ in self.steps)


class Relay(NamedTuple):
    """Once every sender has set its flag, each receiver's counter goes up."""

    senders: list[tuple[Stream, CrossFlag]]
    receivers: list[tuple[Stream, CrossFlag]]


@dataclass(eq=False)
class Program:
    tensors: dict[str, Tensor]
    streams: list[Stream]
    blocks: int
    """As launched: AI cores, or AIVs if the kernel uses no AIC."""
    occupancy: dict[Memory, int]
    """The most bytes that any core declares in each memory."""

    @cached_property
    def uses(self) -> Counter[Template]:
        """How often each template runs, over all cores."""
        total: Counter[Template] = Counter()
        for stream in self.streams:
            total.update(stream.uses)
        return total

    @cached_property
    def relays(self) -> list[Relay]:
        """The wiring of every cross-core flag that the program names."""
        flags = {
            CrossFlag(instruction.flag.mode, instruction.flag.id % AIV_ID_STRIDE): None
            for template in self.uses
            for instruction in template.instructions
            if isinstance(instruction, SetFlag | WaitFlag) and isinstance(instruction.flag, CrossFlag)
        }
        return [relay for flag in flags for relay in self._wire(flag) if relay.senders and relay.receivers]

    def _wire(self, flag: CrossFlag) -> Iterator[Relay]:
        groups: dict[int, list[Stream]] = {}
        for stream in self.streams:
            groups.setdefault(stream.cluster if flag.mode else 0, []).append(stream)
        for group in groups.values():
            cubes = [(stream, flag) for stream in group if stream.kind is CoreKind.AIC]
            vectors = [(stream, flag) for stream in group if stream.kind is CoreKind.AIV]
            if flag.mode == 0:
                yield from (Relay(cubes, cubes), Relay(vectors, vectors))
            elif flag.mode == 1:
                yield Relay(vectors, vectors)
            elif flag.mode == 2:
                yield from (Relay(cubes, vectors), Relay(vectors, cubes))
            else:
                for which, vector in enumerate(vectors):
                    cube = [(stream, CrossFlag(flag.mode, flag.id + AIV_ID_STRIDE * which)) for stream, _ in cubes]
                    yield from (Relay(cube, [vector]), Relay([vector], cube))

    def allocate(self, inputs: Mapping[str, Array]) -> tuple[dict[str, Array], dict[Stream, Storage]]:
        """GM, with the inputs in it, and each core's way to it and to its own memories. The rest is poisoned."""
        gm = {
            name: inputs[name].reshape(tensor.matrix) if tensor.role == "input" else poisoned(tensor)
            for name, tensor in self.tensors.items()
        }
        owners = range(1 + max(stream.vector_core or 0 for stream in self.streams))
        arenas = {
            cluster: {
                (memory, owner): np.full(size, POISON, np.uint8)
                for memory, size in self.occupancy.items()
                for owner in (owners if memory is Memory.UB else [0])
            }
            for cluster in {stream.cluster for stream in self.streams}
        }
        return gm, {stream: Storage(gm, arenas[stream.cluster], stream.vector_core) for stream in self.streams}
