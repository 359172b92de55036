"""What a register operation is. The program declares each of its lines once, and its traces then cite it by number."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from perfmodel.ascendc.calls.reg.demand import WIDTH, Needs
from perfmodel.ascendc.calls.registry import call
from perfmodel.ascendc.calls.vector.control import Control
from perfmodel.ascendc.core import SourceCore
from perfmodel.ascendc.wire import NotModelled
from perfmodel.base.errors import KernelFault
from perfmodel.chip import Chip
from perfmodel.numerics.dtypes import Array, DType, dtype, uint8
from perfmodel.program.instructions import Source
from perfmodel.program.units import CoreKind

if TYPE_CHECKING:
    from perfmodel.ascendc.host import Host

ARCHITECTURES = (3510,)


class Slot(NamedTuple):
    """An argument of an operation. A mask is held as a register is, with a byte for each bit."""

    role: str
    """result, input, scalar, number or address."""
    dtype: DType
    is_mask: bool = False
    parts: int = 1
    """Its registers, and its fields in a step."""
    field: int = 0
    """The first of those."""

    @property
    def size(self) -> int:
        """The bytes of a lane. Two 4-bit elements share one."""
        return self.dtype.bytes(1)

    @property
    def lanes(self) -> int:
        return self.parts * WIDTH // self.size

    @property
    def grain(self) -> int:
        """The bits of a mask that each lane has."""
        return self.size // self.parts

    def decode(self, registers: Array) -> Array:
        """From bytes [steps, parts, WIDTH] to [steps, lanes]."""
        if self.parts == 2:
            registers = np.ascontiguousarray(registers.view(np.uint32).transpose(0, 2, 1))
        held = registers.reshape(len(registers), -1)
        return held != 0 if self.is_mask else held if self.dtype.bits == 4 else held.view(self.dtype.numpy)

    def encode(self, lanes: Array) -> Array:
        held = np.ascontiguousarray(lanes)
        if self.parts == 2:
            held = np.ascontiguousarray(held.view(np.uint32).reshape(len(held), -1, 2).transpose(0, 2, 1))
        return held.view(np.uint8).reshape(len(held), self.parts, WIDTH)


@dataclass
class Form:
    """One line's call, with the types of its arguments."""

    name: str
    site: Source
    chip: Chip
    slots: list[Slot]
    warnings: list[str] = field(default_factory=list)
    estimated: bool = False

    @cached_property
    def results(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.role == "result"]

    @cached_property
    def arguments(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.role != "result"]

    @cached_property
    def inputs(self) -> list[Slot]:
        return [slot for slot in self.slots if slot.role == "input"]

    @cached_property
    def result_count(self) -> int:
        """Their fields come first in a step, and say what each of these registers held before."""
        return sum(slot.parts for slot in self.results)

    @cached_property
    def field_count(self) -> int:
        return sum(slot.parts for slot in self.slots)

    @cached_property
    def input_fields(self) -> list[int]:
        return [slot.field + part for slot in self.inputs for part in range(slot.parts)]

    @cached_property
    def scalar_fields(self) -> list[int]:
        return [slot.field for slot in self.slots if slot.role == "scalar"]

    @property
    def verb(self) -> str:
        return self.name.removeprefix("Reg::")

    def require(self, slot: Slot, types: Sequence[DType]) -> None:
        if slot.dtype not in types:
            raise KernelFault(self._lacks(slot, types))

    def expect(self, slot: Slot, types: Sequence[DType]) -> None:
        """Only warns of another type, if NumPy has it and it is the same sort of number as one of these."""
        own = slot.dtype
        if own.table is not None or own.bits == 4 or all(own.is_integer != each.is_integer for each in types):
            self.require(slot, types)
        if own not in types:
            self.warnings.append(f"{self._lacks(slot, types)}. It runs as if it had")

    def _lacks(self, slot: Slot, types: Sequence[DType]) -> str:
        return f"{self.name} has no form for {slot.dtype} here, only for {', '.join(map(str, types))}"


@dataclass(eq=False)
class Operation:
    form: Form
    ops: tuple[str, ...]
    """By their names in the chip's `vector.ops`."""
    needs: Needs


@dataclass(eq=False)
class Arithmetic(Operation):
    compute: Callable[..., Any]
    """From the CTRL register, and an array [steps, lanes] or [steps, 1] for each argument, to one for each result."""

    def apply(self, values: Array, fields: Array, first: Array, scalars: Array, control: Control) -> None:
        """Takes many steps at once. Each has a row of `fields`, and its results go to `values` from `first` on."""
        arguments = []
        for slot in self.form.arguments:
            own = fields[:, slot.field : slot.field + slot.parts]
            if slot.role == "scalar":
                own = scalars[own].view(slot.dtype.numpy)[:, :1]
            arguments.append(slot.decode(values[own]) if slot.role == "input" else own)
        results = self.compute(control, *arguments)
        for slot, lanes in zip(self.form.results, results if isinstance(results, tuple) else (results,), strict=True):
            values[first[:, None] + np.arange(slot.field, slot.field + slot.parts)] = slot.encode(lanes)


@dataclass(eq=False)
class Access(Operation):
    """A load, a store, or something that only bears on those."""

    place: Callable[..., Array | None]
    """From a `Cursor` and the arguments that are not stored, to the address of each byte of its registers."""
    stored: int = 0
    """How many of its first arguments it stores."""
    loads: int = 0
    stores: int = 0
    """These two are its turns at UB's ports."""
    prints: bool = False
    piece: int = 0
    """The bytes of a register that lie together in UB, if they can lie apart from the rest."""

    @cached_property
    def stored_registers(self) -> int:
        return sum(slot.parts for slot in self.form.inputs[: self.stored])


Maker = TypeVar("Maker", bound=Callable[..., Operation])

DECLARED: "WeakKeyDictionary[Host, dict[int, Operation]]" = WeakKeyDictionary()


def operation(*names: str, prefix: str = "Reg::") -> Callable[[Maker], Maker]:
    """Decorates `maker(form, *options)`."""

    def register(maker: Maker) -> Maker:
        call(*(prefix + name for name in names), on=CoreKind.AIV, architectures=ARCHITECTURES)(partial(_declare, maker))
        return maker

    return register


def _declare(maker: Callable[..., Operation], core: SourceCore, number: int, *described: tuple[Any, ...]) -> None:
    slots: list[Slot] = []
    for role, name, *parts in described:
        if role == "option":
            continue
        if not name:
            raise NotModelled(f"{core.call} on elements that are not numbers")
        type_ = uint8 if name == "mask" else dtype(name)
        slots.append(Slot(role, type_, name == "mask", max(parts, default=1), sum(slot.parts for slot in slots)))
    options = (value for role, value, *_ in described if role == "option")
    form = Form(core.call, core.site, core.chip, slots)
    DECLARED.setdefault(core.recording.host, {})[number] = maker(form, *options)
