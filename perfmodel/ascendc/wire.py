"""The arguments of a call, as include/perfmodel/wire.h writes them.

Numbers and text arrive as they are, an enum's value as its name, an element type as a DType, and an array as a tuple.
"""

import json
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

from perfmodel.base.errors import KernelFault
from perfmodel.numerics.dtypes import DType, dtype
from perfmodel.program.instructions import Callers, Source
from perfmodel.program.units import Memory

MEMORIES = {
    **dict.fromkeys(("VECIN", "VECOUT", "VECCALC"), Memory.UB),
    **dict.fromkeys(("A1", "B1", "C1", "TSCM"), Memory.L1),
    "A2": Memory.L0A,
    "B2": Memory.L0B,
    "C2": Memory.BIAS_TABLE,
    "CO1": Memory.L0C,
    "C2PIPE2GM": Memory.FIXPIPE_BUFFER,
}


class NotModelled(Exception):
    """Its text completes "... is not modelled"."""


class Local(NamedTuple):
    """A LocalTensor."""

    dtype: DType
    address: int
    nbytes: int
    """What the program says that it holds. Nothing keeps a call within that."""
    position: str
    root: int
    root_bytes: int
    """These two are the buffer that it is a part of."""
    declared: Source

    @property
    def memory(self) -> Memory:
        return memory_of(self.position)

    @property
    def size(self) -> int:
        return 8 * self.nbytes // self.dtype.bits

    def at(self, nbytes: int) -> "Local":
        """So many bytes further on."""
        return self._replace(address=self.address + nbytes, nbytes=max(0, self.nbytes - nbytes))


class Global(NamedTuple):
    """A GlobalTensor."""

    dtype: DType
    address: int
    """In the program's own address space."""
    uncached: int = 0
    """Bit 0: its reads bypass L2. Bit 1: its writes do."""

    @property
    def memory(self) -> Memory:
        return Memory.GM

    def at(self, nbytes: int) -> "Global":
        return self._replace(address=self.address + nbytes)


class Pointer(NamedTuple):
    address: int
    element: str
    """The name of its type; empty for a struct."""


class Struct:
    """Its fields are attributes. It notes which are read, so that none that is set can be passed over in silence."""

    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        self.struct, self._fields = name, fields
        self._unread = {field for field, value in fields.items() if value}

    def __getattr__(self, field: str) -> Any:
        if field not in self._fields:
            raise AttributeError(f"{self.struct} has no field {field}")
        self._unread.discard(field)
        return self._fields[field]

    def ignore(self, *fields: str) -> None:
        """These have no effect in this call."""
        self._unread.difference_update(fields)
        for field in fields:
            if isinstance(inner := self._fields[field], Struct):
                inner.ignore(*inner._fields)

    def require(self, **values: Any) -> None:
        """These are modelled only with these values."""
        for field, value in values.items():
            if getattr(self, field) != value:
                raise NotModelled(f"{self.struct}.{field} = {self._fields[field]}")

    def require_all_read(self) -> None:
        for field, value in self._fields.items():
            if isinstance(value, Struct):
                value.require_all_read()
            elif field in self._unread and not (isinstance(value, tuple) and not any(value)):
                raise NotModelled(f"{self.struct}.{field} = {value}")


class Call(NamedTuple):
    asks: bool
    """The program waits for a reply."""
    name: str
    source: Source
    arguments: tuple[Any, ...]


def memory_of(position: str) -> Memory:
    if position == "MAX":
        raise KernelFault("a LocalTensor is used that has no memory yet")
    if position not in MEMORIES:
        raise NotModelled(f"a tensor in TPosition::{position}")
    return MEMORIES[position]


def decode(definition: bytes, addresses: Sequence[bytes], callers: Callable[[str, str], Callers | None]) -> Call:
    """`callers` takes the call's file and its frames."""
    asks, name, file, number, *arguments, frames = json.loads(definition.decode(errors="surrogateescape"), strict=False)
    source = Source(file, number, callers(file, frames))
    try:
        return Call(bool(asks), name, source, tuple([_value(each, addresses) for each in arguments]))
    except NotModelled as refused:
        return Call(bool(asks), "not modelled", source, (str(refused),))


def _value(sent: Any, addresses: Sequence[bytes]) -> Any:
    if not isinstance(sent, list):
        return sent
    tag, *parts = sent
    match tag:
        case "local":
            type_, address, nbytes, position, root, root_bytes, file, line = parts
            return Local(_type(type_), address, nbytes, position, root, root_bytes, Source(file, line))
        case "global":
            return Global(_type(parts[0]), int(addresses[parts[1]]), parts[2])
        case "struct":
            values = [_value(each, addresses) for each in parts[2:]]
            return Struct(parts[0], dict(zip(parts[1].replace(",", " ").split(), values, strict=True)))
        case "pointer":
            return Pointer(*parts)
        case "type":
            return _type(parts[0])
        case "none":
            return None
    return tuple([_value(each, addresses) for each in parts])


@cache
def _type(name: str) -> DType:
    if not name:
        raise NotModelled("a tensor whose elements are not numbers")
    return dtype(name)
