"""Runs the blocks of one launch in the program, and records and computes what they issue."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from perfmodel.ascendc import calls
from perfmodel.ascendc.banks import note_contention
from perfmodel.ascendc.blocks import BlockRun
from perfmodel.ascendc.child import Stopped
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.memory import GRANULE, Block
from perfmodel.ascendc.replay import Mode, fold
from perfmodel.ascendc.wire import Global
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.check import sanitize
from perfmodel.check.findings import DOUBTS, Kind
from perfmodel.chip import Chip
from perfmodel.lang.fibres import Fibres, Stuck
from perfmodel.lang.launch import MAX_BLOCKS, Launch, Setting
from perfmodel.lang.preview import capacities
from perfmodel.numerics.dtypes import Array, DType
from perfmodel.program.instructions import Source
from perfmodel.program.interpreter import Interpreter
from perfmodel.program.program import Program, Stream, storages
from perfmodel.program.storage import View
from perfmodel.program.tensors import POISON, Region, Role, Tensor
from perfmodel.program.tiles import Buffer
from perfmodel.program.units import CoreKind, Memory, Pipe

if TYPE_CHECKING:
    from perfmodel.ascendc.host import Host


class NeedsData(Exception):
    """A run without data has come to a value that it has not computed."""


class SourceLaunch(Launch):
    """One `<<<>>>` of a program. Its data were computed as it was recorded, and only the last keeps its `outputs`."""

    # Which bytes of an allocation matter is the program's own affair, so padding that is copied out is no fault.
    doubts = (*DOUBTS, Kind.UNWRITTEN, Kind.UNANSWERED)

    def __init__(self, chip: Chip, name: str, before: Launch | None) -> None:
        super().__init__(chip, None, Setting(before=before))
        self.name = name
        self.has_reference = True  # the host's own, so a running sum in L0C is only warned of


class Recording:
    def __init__(self, host: "Host", launch: SourceLaunch, site: Source, names: dict[Block, str]) -> None:
        """`names` are those of the kernel's parameters."""
        self.host, self.chip, self.memory, self.launch, self.site = host, host.chip, host.memory, launch, site
        self.sizes = capacities(self.chip)
        self.occupancy: dict[Memory, int] = {}
        self.estimated: dict[str, Source] = {}
        self.blocks = {block.allocation: block for block in self.memory.blocks}
        self.granules = {
            at: own for own in self.memory.blocks for at in range(own.start // GRANULE, own.end // GRANULE)
        }
        self.cores: list[SourceCore] = []
        self.modes: dict[object, Mode] = {}
        self.static_buffers: dict[object, dict[tuple[Memory, int, int, Source], Buffer]] = {}
        self.stored_past_cache: dict[int, SourceCore] = {}
        """By address: who did so last."""
        self._names = names
        self._tensors: dict[tuple[Block, DType], Tensor] = {}
        self.written: set[Block] = set()
        self._consulted: set[Block | None] = set()
        self._raw: set[str] = set()
        self._initialised = {block for block in self.memory.blocks if block.written}

    def run(self, blocks: int, cubes: int, vectors: int) -> None:
        """`cubes` and `vectors` are the cores of each block."""
        if not 1 <= blocks <= MAX_BLOCKS:
            raise InputError(f"{self.site}: a launch has 1 to {MAX_BLOCKS:,} blocks, not {blocks:,}")
        if (cubes, vectors) not in ((0, 1), (1, 0)) and not (
            cubes == 1 and 1 <= vectors <= self.chip.vector_cores_per_cube
        ):
            raise InputError(f"{self.site}: {self.chip.name} has no block of {cubes} AICs and {vectors} AIVs")
        self.count, self.ratio = blocks, max(1, vectors)
        clusters = list(self._clusters(cubes, vectors))
        self.streams = [stream for streams in clusters for stream in streams]
        self.kinds = {stream.kind for stream in self.streams}
        self.storages = storages(self.streams, self.memory.gm, self.sizes)
        for stream, storage in self.storages.items():
            if stream.vector_core is not None and self.host.with_data:
                ub = storage.arenas[Memory.UB, stream.vector_core] = self.memory.ub(self._physical(stream))  # type: ignore[index]
                ub.fill(POISON)
        self._interpreter = Interpreter(self.storages)
        places = {stream: place for place, stream in enumerate(self.streams)}
        self._fibres = Fibres(
            (places[stream], partial(self._run_block, stream, places[stream], block))
            for block in range(blocks)
            for stream in clusters[block % len(clusters)]
        )
        try:
            self._fibres.run()
            with np.errstate(all="ignore"):
                finished = not self.host.with_data or self._interpreter.finish()
        except Stuck:
            finished = False
        except (InputError, KernelFault):
            if self._consulted and not self.host.with_data:  # it may follow from a value that a later core writes
                raise NeedsData from None
            raise
        for block in list(self._consulted):
            self.need(block)
        if not finished and not self.host.refused:
            self._explain_deadlock()

    def finish(self, streams: Sequence[Stream]) -> None:
        """Gives the launch its program."""
        for core in self.cores:
            calls.finish(core)
        launch = self.launch
        fold(streams)
        templates = dict.fromkeys(template for stream in streams for template in stream.uses)
        instructions = (each for template in templates for each in template.instructions)
        note_contention(instructions, self.chip.memories.l1 // self.chip.l1_banks.count)
        launch._adopt(self._program(streams))
        launch.problem = [tensor.shape[0] for tensor in launch.tensors.values()]
        for block in self.written:
            block.written, block.skipped = True, not self.host.with_data
            if self.host.with_data:
                tensor = launch.tensors[self._name(block)]
                launch.outputs[tensor.name] = tensor.read(self.memory.gm[block.allocation]).copy()
        if self.estimated:
            names = ", ".join(f"{name} (line {site.line})" for name, site in self.estimated.items())
            launch.warn(f"estimated: the instructions behind {names} are not published, so their time is our estimate")
        if self._raw:
            launch.warn(
                f"the kernel reaches {', '.join(sorted(self._raw))} through raw pointers. "
                "Those accesses have their data, but take no time and are not checked for races"
            )

    def settle(self, stream: Stream, pipe: Pipe = Pipe.S) -> None:
        """Lets the data catch up with this pipe. Other cores run until they can."""
        if self.host.with_data:
            self._fibres.wait_until(partial(self._caught_up, stream, pipe))

    def read(self, stream: Stream, view: View, seen_by: Pipe) -> Array:
        self.need(self.blocks[view.tensor.allocation] if isinstance(view, Region) else None)
        self.settle(stream, seen_by)
        return self.storages[stream].read(view, (0,))

    def ub_offset(self, stream: Stream) -> int:
        return self.memory.ub_offset(self._physical(stream))

    def note_raw(self, address: int, writes: bool) -> None:
        in_ub, block = 0 <= address - self.memory.ub_start < self.memory.ub_bytes, self.memory.block_at(address)
        if not in_ub and (block is None or address >= block.start + block.allocation.size):
            where = f"past the end of {self._name(block)}" if block else "outside all that aclrtMalloc has given"
            raise Stopped(f"uses a raw pointer {where}")
        self.need(block)
        self._raw.add(self._name(block) if block else "UB")
        if block and writes:
            block.written = True
            self._initialised.add(block)

    def locate(self, operand: Global) -> tuple[Tensor, int]:
        """Its whole allocation as a flat tensor of its type, and its place in that."""
        block, type_ = self.memory.block_at(operand.address), operand.dtype
        if block is None:
            what = (
                "has no address; is SetGlobalBuffer missing?"
                if operand.address < 2**32
                else (
                    "points outside all that aclrtMalloc has given: before an allocation, far past it, or to the host"
                )
            )
            raise KernelFault(f"out of range: a GlobalTensor {what}")
        if (block, type_) not in self._tensors:
            shape = (max(1, 8 * block.requested // type_.bits),)
            self._tensors[block, type_] = Tensor(self._name(block), shape, type_, "inout", allocation=block.allocation)
        start, inside = divmod(8 * (operand.address - block.start), type_.bits)
        if inside:
            raise KernelFault(
                f"misaligned: {self._name(block)} is used as {type_} from byte {operand.address - block.start:,}"
            )
        return self._tensors[block, type_], start

    def note_write(self, region: Region) -> None:
        self.written.add(self.blocks[region.tensor.allocation])

    def _name(self, block: Block) -> str:
        if block not in self._names:
            taken = set(self._names.values())
            self._names[block] = next(
                n for n in (block.name, *(f"{block.name}_{i}" for i in range(2, len(taken) + 3))) if n not in taken
            )
        return self._names[block]

    def _clusters(self, cubes: int, vectors: int) -> Iterator[list[Stream]]:
        per_cube = self.chip.vector_cores_per_cube
        for i in range(min(self.count, self.chip.cube_cores if cubes else self.chip.vector_cores)):
            if cubes:
                yield [
                    Stream(CoreKind.AIC, i, i),
                    *(Stream(CoreKind.AIV, i * per_cube + j, i, j) for j in range(vectors)),
                ]
            else:
                yield [Stream(CoreKind.AIV, i, i // per_cube, i % per_cube)]

    def _physical(self, stream: Stream) -> int:
        return stream.cluster * self.chip.vector_cores_per_cube + (stream.vector_core or 0)

    def _caught_up(self, stream: Stream, pipe: Pipe) -> bool:
        with np.errstate(all="ignore"):  # inf and NaN are results, as on the chip
            return self._interpreter.catch_up(stream, pipe)

    def _run_block(self, stream: Stream, fibre: int, block: int) -> None:
        run = BlockRun(self, stream, fibre, block)
        self.cores.append(run.core)
        run.run()

    def need(self, block: Block | None) -> None:
        """The kernel goes by what this holds, or by UB."""
        self._consulted.add(block)
        if not self.host.with_data and (block is None or block.skipped or block in self.written):
            raise NeedsData

    def _program(self, streams: Sequence[Stream]) -> Program:
        tensors = self.launch.tensors
        for (block, _), tensor in self._tensors.items():
            if tensor.name not in tensors:
                tensors[tensor.name] = replace(tensor, role=self._role(block))
        return Program(tensors, list(streams), self.count, self.occupancy, from_source=True)

    def _role(self, block: Block) -> Role:
        return "output" if block not in self._initialised else "inout" if block in self.written else "input"

    def _explain_deadlock(self) -> NoReturn:
        sanitize(self._program(self.streams))
        raise KernelFault(f"{self.site}: deadlock: the cores of {self.launch.name} wait for signals that never arrive")
