"""A core as the calls of Ascend C see it: the language's core, with raw addresses and the C++ line."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, overload

from perfmodel.ascendc.variables import variable_at
from perfmodel.ascendc.wire import Global, Local, NotModelled, Pointer
from perfmodel.base.arith import round_up
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.lang.allocator import Allocator
from perfmodel.lang.core import Core
from perfmodel.lang.recorder import Recorder
from perfmodel.numerics.dtypes import Array, dtype
from perfmodel.numerics.layouts import BLOCK_BYTES
from perfmodel.program.instructions import Instruction, Source
from perfmodel.program.patterns import Pattern, Stride, strided
from perfmodel.program.program import Stream
from perfmodel.program.spans import Span
from perfmodel.program.storage import View
from perfmodel.program.tensors import Region
from perfmodel.program.tiles import Buffer, Tile
from perfmodel.program.units import PIPES, CoreKind, Memory, Pipe
from perfmodel.program.work import Work

if TYPE_CHECKING:
    from perfmodel.ascendc.recording import Recording

State = TypeVar("State")
Operand = Local | Global

ORIGIN = (0,)
_ANYWHERE = 2**62
_NOWHERE = Source("", 0)


class Plain:
    """A kind of state that is plain data and comes back to the same values, so calls that use it can be replayed."""


class Registers(Plain):
    """One that InitSocState puts back, such as the mask or the atomic mode."""


class SourceCore(Core):
    """One block on one core. Its views may reach anywhere; `emit` holds them to the memory or the allocation."""

    def __init__(self, recording: "Recording", stream: Stream, index: int, count: int) -> None:
        chip = recording.chip
        super().__init__(chip, Recorder(stream), Allocator(chip, {}), index, count, self._look)
        self.recording, self.stream = recording, stream
        self.site = recording.site
        """The line of the call in hand."""
        self.call = ""
        """Its name, without the overload's."""
        self.declared: dict[tuple[Memory, int], Buffer] = {}
        """By address: the buffers that the TPipe has handed out."""
        self.plain: dict[Callable[[], Any], Any] = {}
        self.others: dict[Callable[[], Any], Any] = {}
        """These two are its states, by kind."""
        self.replayable = True
        """The call in hand has gone by nothing but its arguments, the plain states and `declared`."""
        self.mode_changed = False
        """It may have changed one of the last two."""
        self._static = recording.static_buffers.setdefault((stream.kind, stream.vector_core), {})

    def state(self, kind: Callable[[], State]) -> State:
        """This core's one `kind()`: what some calls set, and later ones go by."""
        plain = isinstance(kind, type) and issubclass(kind, Plain)
        self.mode_changed |= plain
        self.replayable &= plain
        states = self.plain if plain else self.others
        if kind not in states:
            states[kind] = kind()
        return states[kind]  # type: ignore[no-any-return]

    def reset_registers(self) -> None:
        self.plain = {kind: state for kind, state in self.plain.items() if not isinstance(state, Registers)}
        self.mode_changed = True

    def has(self, pipe: Pipe) -> bool:
        return pipe is Pipe.S or pipe in PIPES[self.kind]

    def takes(self, kind: CoreKind) -> bool:
        """Whether work for this kind of core is this core's. In a mixed kernel each kind passes over the other's."""
        if kind is not self.kind and kind not in self.recording.kinds:
            raise KernelFault(f"{self.call} is work for an {kind}, and this kernel has none; declare its kind so")
        return kind is self.kind

    def warn(self, message: str) -> None:
        self.recording.launch.warn(f"{self.site}: {message}")

    def estimate(self, what: str = "") -> None:
        """Says that the instructions of the call in hand are our estimate of the vendor's."""
        self.recording.estimated.setdefault(what or self.call, self.site)

    def operand(self, pointer: Pointer) -> Operand:
        """What a raw pointer points to. A small one is an address in UB."""
        if not pointer.element:
            raise NotModelled("a pointer to a struct as an operand")
        memory, type_ = self.recording.memory, dtype(pointer.element)
        if memory.block_at(pointer.address):
            self.replayable = False
            return Global(type_, pointer.address)
        address = pointer.address - (memory.ub_start if pointer.address >= 2**32 else 0)
        if not 0 <= address < 2**32:
            raise NotModelled("an operand that is in neither UB nor GM, such as an array declared __ubuf__,")
        handed_out = ((each.memory, each.address, each.size, _NOWHERE) for each in self.declared.values())
        for own, root, size, declared in (*handed_out, *reversed(self._static)):
            if own is Memory.UB and root <= address < root + size:
                return Local(type_, address, root + size - address, "VECCALC", root, size, declared)
        return Local(type_, address, 0, "VECCALC", address // BLOCK_BYTES * BLOCK_BYTES, 0, _NOWHERE)

    def buffer_of(self, local: Local) -> Buffer:
        memory = local.memory
        if (own := self.declared.get((memory, local.root))) and own.size == local.root_bytes:
            return own
        key = memory, local.root, local.root_bytes, local.declared
        if key not in self._static:
            name = variable_at(local.declared) or f"{memory}+{local.root}"
            vector_core = self.stream.vector_core or 0
            self._static[key] = Buffer(name, memory, local.root, local.root_bytes, vector_core=vector_core, raw=True)
        return self._static[key]

    @overload
    def run(self, operand: Local, count: int) -> Tile: ...
    @overload
    def run(self, operand: Global, count: int) -> Region: ...
    def run(self, operand: Operand, count: int) -> View:
        """So many elements in a row."""
        if isinstance(operand, Global):
            tensor, start = self.recording.locate(operand)
            return Region(tensor, Span(0, 1), Span(start, count))
        buffer, bits = self.buffer_of(operand), operand.dtype.bits
        if 8 * operand.address % bits or 8 * buffer.address % bits:
            raise KernelFault(f"misaligned: {buffer.name} is used as {operand.dtype} from byte {operand.address:,}")
        start = 8 * (operand.address - buffer.address) // bits
        return Tile(buffer, operand.dtype, start, 1, count, count + count % 2, True, start)

    @overload
    def spread(self, operand: Local, pattern: Pattern) -> Tile: ...
    @overload
    def spread(self, operand: Global, pattern: Pattern) -> Region: ...
    def spread(self, operand: Operand, pattern: Pattern) -> View:
        """The elements at the pattern's offsets."""
        first = self.run(operand, 1)
        return first.spread(pattern) if isinstance(first, Tile) else first._part(0, 0, pattern.shape, pattern)

    @overload
    def rows(self, operand: Local, length: int, *strides: Stride) -> Tile: ...
    @overload
    def rows(self, operand: Global, length: int, *strides: Stride) -> Region: ...
    def rows(self, operand: Operand, length: int, *strides: Stride) -> View:
        """Rows of `length` elements, placed by up to three pairs of a count and a stride, the outermost first."""
        return self.spread(operand, strided(self.call, 2 * _ANYWHERE, _ANYWHERE, length, strides))

    def emit(self, kind: type[Instruction], pipe: Pipe, *fields: Any, **named: Any) -> Instruction:
        """Any instruction, with the fields that follow its pipe, line and phase."""
        instruction = kind(pipe, self.site, "main", *fields, **named)
        if isinstance(instruction, Work):
            for view in instruction.reads:
                self._reach(view, writes=False)
            for view in instruction.writes:
                self._reach(view, writes=True)
        self._recorder.emit(instruction)
        return instruction

    def settle(self, pipe: Pipe = Pipe.V) -> None:
        """For a call that goes by what this pipe has computed so far."""
        self.replayable = False
        self.recording.need(None)
        self.recording.settle(self.stream, pipe)

    def contents(self, view: View, seen_by: Pipe = Pipe.V) -> Array:
        """What the view holds once that pipe has done its work so far. It is not an access of the kernel's."""
        self._reach(view, writes=False)
        self.replayable = False
        return self.recording.read(self.stream, view, seen_by)

    def _look(self, view: View, origin: tuple[int, ...]) -> Array:
        return self.contents(view, Pipe.S)

    def _wait_for_pipes(self, view: View, writes: bool) -> None:
        self.replayable = False
        super()._wait_for_pipes(view, writes)

    def _emit(self, kind: type[Instruction], pipe: Pipe, *fields: Any, **named: Any) -> None:
        self.emit(kind, pipe, *fields, **named)

    def _reach(self, view: View, writes: bool) -> None:
        if not view.size:
            return
        first, end = view.footprint(ORIGIN).bounds
        does = "writes" if writes else "reads"
        if isinstance(view, Region):
            if first < 0 or end > view.tensor.allocation.size:
                size = self.recording.blocks[view.tensor.allocation].requested
                raise KernelFault(
                    f"out of range: {self.call} {does} bytes {first:,}:{end:,} of {view.name}, which holds {size:,} B"
                )
            if writes:
                self.recording.note_write(view)
            return
        memory, buffer, occupancy = view.memory, view.buffer, self.recording.occupancy
        if first < 0 or end > (size := self.recording.sizes[memory]):
            raise InputError(
                f"{memory} on {self.chip.name} holds {size:,} B, but {self.call} {does} {view.name} at bytes "
                f"{first:,}:{end:,} of it"
            )
        occupancy[memory] = max(occupancy.get(memory, 0), round_up(end, BLOCK_BYTES))
        if writes and end > buffer.address + buffer.size and self.declared.get((memory, buffer.address)) is buffer:
            name = buffer.name.partition("[")[0]
            self.warn(f"{self.call} writes past the end of {name}, which holds {buffer.size:,} B")
