"""Runs the blocks of one launch in the program, and records and computes what they issue."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from perfmodel.ascendc import calls
from perfmodel.ascendc.child import Stopped
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.memory import Block
from perfmodel.ascendc.wire import Call, Global
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.check import sanitize
from perfmodel.check.findings import DOUBTS, Kind
from perfmodel.chip import Chip
from perfmodel.lang.fibres import Fibres, Stuck
from perfmodel.lang.launch import MAX_BLOCKS, Launch, Setting
from perfmodel.lang.preview import capacities
from perfmodel.numerics.dtypes import DType
from perfmodel.program.instructions import BlockStart, Source
from perfmodel.program.interpreter import Interpreter
from perfmodel.program.program import Program, Stream, storages
from perfmodel.program.tensors import POISON, Region, Role, Tensor
from perfmodel.program.units import CoreKind, Memory, Pipe

if TYPE_CHECKING:
    from perfmodel.ascendc.host import Host

END, START, RESUME = range(3)  # the commands of runtime/cores.cpp


class SourceLaunch(Launch):
    """One `<<<>>>` of a program. Its data were computed as it was recorded, and only the last keeps its `outputs`."""

    # Which bytes of an allocation matter is the program's own affair, so padding that is copied out is no fault.
    doubts = (*DOUBTS, Kind.UNWRITTEN)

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
        self.cores: list[SourceCore] = []
        self.stored_past_cache: dict[int, SourceCore] = {}
        """By address: who did so last."""
        self._names = names
        self._tensors: dict[tuple[Block, DType], Tensor] = {}
        self._written: set[Block] = set()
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
            if stream.vector_core is not None:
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
                finished = self._interpreter.finish()
        except Stuck:
            finished = False
        if not finished and not self.host.refused:
            self._explain_deadlock()

    def finish(self, streams: Sequence[Stream]) -> None:
        """Gives the launch its program."""
        for core in self.cores:
            calls.finish(core)
        launch = self.launch
        launch._adopt(self._program(streams))
        launch.problem = [tensor.shape[0] for tensor in launch.tensors.values()]
        for block in self._written:
            block.written = True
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

    def settle(self, stream: Stream) -> None:
        self._fibres.wait_until(partial(self._caught_up, stream))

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
        self._written.add(self.blocks[region.tensor.allocation])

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

    def _caught_up(self, stream: Stream) -> bool:
        with np.errstate(all="ignore"):  # inf and NaN are results, as on the chip
            return self._interpreter.catch_up(stream)

    def _run_block(self, stream: Stream, fibre: int, block: int) -> None:
        cube, child = stream.kind is CoreKind.AIC, self.host.child
        ratio = 1 if cube else self.ratio
        sub_index = (stream.vector_core or 0) % ratio
        core = SourceCore(self, stream, block * ratio + sub_index, self.count * ratio)
        self.cores.append(core)
        if stream.blocks:
            core.barrier()
            core.settle()
        core.emit(BlockStart, Pipe.S)
        stream.blocks += 1
        child.reply(
            (START, fibre, cube, block, self.memory.ub_offset(self._physical(stream)), core.index, sub_index, ratio)
        )
        try:
            while (call := child.next_call(in_kernel=True)) and call.name != "end of block":
                words = self._take(core, call)
                if call.asks:
                    core.settle()
                    child.reply((RESUME, fibre, *words))
        except Stopped as stopped:
            raise self.host.fault(stopped, stream.name, core.site) from None
        calls.close(core)

    def _take(self, core: SourceCore, call: Call) -> Sequence[int]:
        if call.name == "raw pointer":
            self._note_raw(core, *call.arguments)
            return ()
        core.site, core.call = call.source if call.source.line else core.site, call.name.partition("/")[0]
        self.host.count(core.stream)
        with self.host.blaming(core.site, core.stream.name, call.asks):
            return calls.on_core(core, call)
        return ()

    def _note_raw(self, core: SourceCore, address: int, writes: bool) -> None:
        if 0 <= address - self.memory.ub_start < self.memory.ub_bytes:
            self._raw.add("UB")
            return
        block = self.memory.block_at(address)
        if block is None or address >= block.start + block.allocation.size:
            where = f"past the end of {self._name(block)}" if block else "outside all that aclrtMalloc has given"
            raise self.host.fault(Stopped(f"uses a raw pointer {where}"), core.stream.name, core.site)
        self._raw.add(self._name(block))
        if writes:
            block.written = True
            self._initialised.add(block)

    def _program(self, streams: Sequence[Stream]) -> Program:
        tensors = self.launch.tensors
        for (block, _), tensor in self._tensors.items():
            if tensor.name not in tensors:
                tensors[tensor.name] = replace(tensor, role=self._role(block))
        return Program(tensors, list(streams), self.count, self.occupancy)

    def _role(self, block: Block) -> Role:
        return "output" if block not in self._initialised else "inout" if block in self._written else "input"

    def _explain_deadlock(self) -> NoReturn:
        sanitize(self._program(self.streams))
        raise KernelFault(f"{self.site}: deadlock: the cores of {self.launch.name} wait for signals that never arrive")
