"""Tells whether anything that a loop body can see has changed, such as a counter, so that it cannot be replayed."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from zlib import crc32

import numpy as np

MOST_OBJECTS = 2000  # the nearest. Of the rest, only which objects they are counts
# The recorder tracks the language's own objects itself.
_OURS = ("perfmodel.lang", "perfmodel.program", "perfmodel.chip", "perfmodel.numerics")
_PLAIN = int | float | str | Enum | None


class _Same:
    """Equal for the same objects. It keeps them alive, or new ones could take their ids."""

    __slots__ = ("objects",)

    def __init__(self, objects: list[object]) -> None:
        self.objects = objects

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and list(map(id, self.objects)) == list(map(id, other.objects))


def fingerprint(body: object) -> object:
    """Equal before and after, if nothing that can be reached from the body has changed."""
    marks: list[object] = []
    opaque: list[object] = []
    pending, seen = [body], set()
    for number, value in enumerate(pending):
        if number == MOST_OBJECTS:
            opaque += pending[number:]
            break
        if isinstance(value, _PLAIN):
            marks.append(value)
        elif isinstance(value, Iterator | np.random.Generator):  # its place cannot be seen
            return object()
        elif isinstance(value, bytearray) or (isinstance(value, np.ndarray) and not value.dtype.hasobject):
            marks.append(crc32(value if isinstance(value, bytearray) else value.tobytes()))
        elif id(value) not in seen and (members := _members(value)):
            seen.add(id(value))
            marks.append(len(members))
            pending += members
        else:
            opaque.append(value)
    return marks, _Same(opaque)


def _members(value: object) -> list[object]:
    if type(value).__module__.startswith(_OURS) or isinstance(value, ModuleType | type):
        return []
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, list | tuple | set | deque):
        return list(value)
    if isinstance(value, MethodType):
        return [value.__self__, value.__func__]
    if isinstance(value, partial):
        return [value.func, *value.args, *value.keywords.values()]
    if isinstance(value, FunctionType):
        return _named_by(value)
    slots = getattr(type(value), "__slots__", ())
    shared = (each for name, each in vars(type(value)).items() if name[0] != "_" and not hasattr(each, "__get__"))
    return [*getattr(value, "__dict__", {}).values(), *(getattr(value, name, None) for name in slots), *shared]


def _named_by(function: FunctionType) -> list[object]:
    """Its globals, closure, defaults and attributes, and those attributes of classes and modules that it names."""
    names = _names(function.__code__)
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that is not assigned yet
            found.append(cell.cell_contents)
    spaces = [vars(each) for each in found if isinstance(each, ModuleType | type)]
    found += [space[name] for space in spaces for name in names if name in space and not callable(space[name])]
    return [*found, *(function.__defaults__ or ()), *vars(function).values()]


@lru_cache(maxsize=1024)
def _names(code: CodeType) -> tuple[str, ...]:
    inner = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant))
    return tuple(dict.fromkeys((*code.co_names, *inner)))
