"""What every core offers a kernel: buffers, loops and synchronisation."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, TypeVar

from perfmodel.base.errors import InputError, KernelFault
from perfmodel.chip import Chip
from perfmodel.lang.allocator import Allocator
from perfmodel.lang.archive import Passage
from perfmodel.lang.queues import Cycle, Position, Queue
from perfmodel.lang.recorder import Recorder, caller
from perfmodel.lang.sync_budget import MAX_SLOTS, SyncBudget
from perfmodel.numerics.dtypes import Array, DType, dtype
from perfmodel.program.instructions import (
    AIV_ID_STRIDE,
    Barrier,
    CrossFlag,
    Flag,
    Instruction,
    ScalarWork,
    SetFlag,
    WaitFlag,
)
from perfmodel.program.spans import Origin, Span
from perfmodel.program.storage import View
from perfmodel.program.tensors import Region
from perfmodel.program.tiles import Buffer, Shape, Tile, bytes_for
from perfmodel.program.units import PIPES, CoreKind, Memory, Pipe

Item = TypeVar("Item")


@contextmanager
def naming(cores: str) -> Iterator[None]:
    """Puts the cores' names before a fault that names none, as a tensor's or a tile's cannot."""
    try:
        yield
    except KernelFault as fault:
        if not str(fault).startswith(tuple(CoreKind)):
            fault.args = (f"{cores}: {fault}",)
        raise


class BaseCore:
    def __init__(
        self,
        chip: Chip,
        recorder: Recorder,
        allocator: Allocator,
        index: int,
        count: int,
        peek: Callable[[View, Origin], Array],
    ) -> None:
        self.chip = chip
        self._peek = peek
        self.kind = recorder.stream.kind
        self.count = count
        """How many blocks of this kind are launched."""
        self._index = index
        self._recorder = recorder
        self._allocator = allocator
        self._queues: list[Queue] = []
        self._names: set[str] = set()
        self._name = recorder.stream.name
        self._budget = SyncBudget(chip, self.kind, self._name)

    @property
    def index(self) -> int:
        """Ascend C's GetBlockIdx."""
        self._recorder.core_specific = True
        return self._index

    def share(self, count: int, align: int = 1) -> Span:
        """This core's even share of `count` items, in whole runs of `align`."""
        return Span(0, count).split(self.count, self.index, align)

    def each(
        self, items: Iterable[Item], key: Hashable = None, *, given: Hashable = None
    ) -> Callable[[Callable[[Item], object]], None]:
        """Runs the decorated body for each item: a Span, or a tuple of spans and constants.

        The body is recorded once for each shape of item and state of the queues, and replayed for the
        rest, so it must depend on nothing else that changes. Cores that give the same `key` promise that
        their bodies and buffers are the same too, and share the recordings. `given` makes that promise for
        other launches: it is all that decides the body and the buffers, but for the chip and the tensors.
        """

        def loop(body: Callable[[Item], object]) -> None:
            with naming(self._name):
                self._recorder.each(items, body, key, given if given is None else (_hashable(given), self.count))

        return loop

    def phase(self, name: str) -> None:
        """Names the instructions that follow, for the reports."""
        self._recorder.phase = name

    def queue(
        self,
        position: Position,
        shape: Shape,
        type_: DType | str,
        buffers: int = 1,
        *,
        name: str | None = None,
        depth: int | None = None,
        banks: Sequence[int] = (0,),
        own_events: bool = True,
    ) -> Queue:
        """A TQue of `buffers` slots. In L1, the slots take turns to start from each of `banks`.

        Each slot takes an event id or a mutex. Without `own_events` it takes none: on the chip its contents would
        ride on another queue's flags, as MX scales do on their operand's.
        """
        name = self._declare(position, name)
        if not 1 <= buffers <= MAX_SLOTS:
            raise InputError(f"queue {name} asks for {buffers} buffers; a TPipe has 1 to {MAX_SLOTS}")
        if depth is not None and depth < 0:
            raise InputError(f"queue {name} cannot have the depth {depth}")
        self._budget.take_slots(name, buffers)
        if own_events:
            self._budget.take_queue_events(name, position, buffers)
        slots = [self._tile(f"{name}[{number}]", position, shape, type_) for number in range(buffers)]
        for number, slot in enumerate(slots):
            self._allocator.place(slot.buffer, name, number if buffers > 1 else None, banks[number % len(banks)])
        queue = Queue(name, position, slots, depth or buffers, self._emit, self._name)
        self._queues.append(queue)
        self._recorder.queues.append(queue)
        return queue

    def buffer(self, position: Position, shape: Shape, type_: DType | str, *, name: str | None = None) -> Tile:
        """A TBuf: one slot, with no synchronisation."""
        name = self._declare(position, name)
        self._budget.take_slots(name, 1)
        tile = self._tile(name, position, shape, type_)
        self._allocator.place(tile.buffer, name)
        return tile

    def cycle(self, length: int) -> Cycle:
        """A counter for the slots that no queue manages, such as those that cross-core flags guard."""
        if self._recorder.in_body:
            raise KernelFault("declare cycles before the loop, not in its body")
        self._recorder.queues.append(cycle := Cycle(length))
        return cycle

    def reset(self) -> None:
        """Gives up all buffers, so that later ones reuse their memory. The kernel must order the two uses."""
        for queue in self._queues:
            queue.close()
        self._allocator.clear()
        self._queues.clear()
        self._names.clear()
        self._recorder.queues.clear()
        self._budget = SyncBudget(self.chip, self.kind, self._name)

    def set_flag(self, source: Pipe, target: Pipe, id: int = 0) -> None:
        self._emit(SetFlag, source, self._flag(source, target, id))

    def wait_flag(self, source: Pipe, target: Pipe, id: int = 0) -> None:
        self._emit(WaitFlag, target, self._flag(source, target, id))

    def barrier(self, pipe: Pipe | None = None) -> None:
        """PipeBarrier: holds one pipe, or with no pipe the whole core, until its earlier work is done."""
        if pipe is Pipe.S:
            raise KernelFault("there is no barrier on the scalar pipe; leave the pipe out to drain them all")
        self._emit(Barrier, self._own(pipe or Pipe.S))

    def cross_set(self, mode: int, pipe: Pipe, id: int) -> None:
        """CrossCoreSetFlag: signals once the pipe's earlier work is done."""
        self._emit(SetFlag, self._own(pipe), self._cross_flag(mode, id))

    def cross_wait(self, mode: int, pipe: Pipe, id: int) -> None:
        """CrossCoreWaitFlag. On chips whose wait stops the scalar unit, `pipe` has no effect."""
        held = self._own(pipe) if self.chip.sync.cross_core_wait == "pipe" else Pipe.S
        self._emit(WaitFlag, held, self._cross_flag(mode, id))

    def scalar(self, cycles: float) -> None:
        """Work of the scalar unit, beyond issuing instructions."""
        if not cycles >= 0:
            raise KernelFault(f"scalar work cannot take {cycles} cycles")
        self._emit(ScalarWork, Pipe.S, cycles)

    def _emit(self, kind: type[Instruction], pipe: Pipe, *fields: Any, **named: Any) -> None:
        if self._allocator.unchecked:
            self._allocator.check()
        self._recorder.emit(kind(pipe, caller(), self._recorder.phase, *fields, **named))

    def _declare(self, position: Position, name: str | None) -> str:
        if position.kind is not self.kind:
            raise KernelFault(f"an {self.kind} has no {position.name}")
        if self._recorder.in_body:
            raise KernelFault("declare buffers before the loop, not in its body")
        stem = name or position.name
        unique, number = stem, 1
        while unique in self._names:
            number += 1
            unique = f"{stem} {number}"
        self._names.add(unique)
        return unique

    def _tile(self, name: str, position: Position, shape: Shape, type_: DType | str) -> Tile:
        type_ = type_ if isinstance(type_, DType) else dtype(type_)
        sizes = (shape,) if isinstance(shape, int) else shape
        if len(sizes) not in (1, 2) or min(sizes) < 1:
            raise InputError(f"buffer {name} must be a vector or a matrix with no empty side, not {list(sizes)}")
        model = _model_tile(position, tuple(sizes), type_)
        owner = self._recorder.stream.vector_core or 0
        zz = position.memory is Memory.L0A and not self.chip.rules.l0a_packs_rows
        buffer = Buffer(name, position.memory, 0, model.buffer.size, position.transposed, owner, zz)
        return Tile(buffer, type_, 0, model.rows, model.columns, model.pitch, model.flat, 0, model.height)

    def _require_writable(self, view: View) -> None:
        if isinstance(view, Region) and not view.tensor.written:
            raise KernelFault(f"{view.name} is an input; declare it as an output, or with launch.inout, to write to it")

    def _own(self, pipe: Pipe) -> Pipe:
        if pipe is not Pipe.S and pipe not in PIPES[self.kind]:
            raise KernelFault(f"an {self.kind} has no {pipe} pipe")
        return pipe

    def _flag(self, source: Pipe, target: Pipe, id: int) -> Flag:
        if not 0 <= id < self.chip.sync.event_ids:
            raise KernelFault(
                f"{self._name}: event id {id} from {source} to {target} does not exist; "
                f"the ids are 0 to {self.chip.sync.event_ids - 1}"
            )
        flag = Flag(self._own(source), self._own(target), f"flag {id}")
        self._budget.take_events(flag.name, source, target)
        return flag

    def _cross_flag(self, mode: int, id: int) -> CrossFlag:
        modes = self.chip.sync.cross_core_modes
        if mode not in modes:
            raise InputError(f"{self.chip.name} has no cross-core mode {mode}; it has {', '.join(map(str, modes))}")
        banks = self.chip.vector_cores_per_cube if mode == 4 and self.kind is CoreKind.AIC else 1
        if not 0 <= id < AIV_ID_STRIDE * banks:
            raise KernelFault(
                f"{self._name}: cross-core id {id} does not exist; the ids are 0 to {AIV_ID_STRIDE * banks - 1}"
            )
        return CrossFlag(mode, id)


def once(*cores: BaseCore, given: Hashable) -> Callable[[Callable[[], object]], None]:
    """Runs the decorated part of a program, unless an earlier launch of a search has: then its instructions are reused.

    `given` is all that decides them, but for the chip, the tensors and the block. The cores have no buffers before
    it, and give up its own after it.
    """

    def passage(body: Callable[[], object]) -> None:
        if not cores or any(core._names or core._recorder.queues or core._recorder.in_body for core in cores):
            raise KernelFault("`once` takes one or more cores, outside their loops and before they declare buffers")
        known = cores[0]._recorder.shelf.passages
        key = body.__code__, _hashable(given), *((c.kind, c._index, c.count, c._recorder.phase) for c in cores)
        for core in cores:
            core._recorder.close()
        if key not in known:
            known[key] = _take_down(cores, body)
        for core, (steps, phase, occupancy) in zip(cores, known[key], strict=True):
            core._recorder.stream.steps += steps
            core._recorder.phase = phase
            core._allocator.occupy(occupancy)
            core.reset()

    return passage


def _take_down(cores: Sequence[BaseCore], body: Callable[[], object]) -> list[Passage]:
    """Records a passage, and takes it off the streams again."""
    before = [(len(core._recorder.stream.steps), core._allocator, core._recorder.glance) for core in cores]
    for core in cores:  # a replay could not show its loops to the glance
        core._allocator, core._recorder.glance = Allocator(core.chip, {}), None
    body()
    passages = []
    for core, (first, allocator, glance) in zip(cores, before, strict=True):
        core.reset()
        core._recorder.close()
        steps = core._recorder.stream.steps
        passages.append(Passage(steps[first:], core._recorder.phase, core._allocator.occupancy))
        core._allocator, core._recorder.glance, steps[first:] = allocator, glance, []
    return passages


def _hashable(given: Hashable) -> Hashable:
    try:
        hash(given)
    except TypeError:
        raise KernelFault(f"`given` must hold only constants, tuples and parameters, not {given!r:.60}") from None
    return given


@lru_cache(maxsize=256)
def _model_tile(position: Position, shape: Shape, type_: DType) -> Tile:
    """Every core declares the same slots, so their geometry is worked out once."""
    size = bytes_for(position.memory, shape, type_, position.transposed)
    return Tile.whole(Buffer("", position.memory, 0, size, position.transposed), shape, type_)
