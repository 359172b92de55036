"""Tells whether anything that a loop body can see has changed, such as a counter, so that it cannot be replayed."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType

import numpy as np

DEPTH = 4
WIDTH = 64  # of a longer collection, only the members' identities count
# The recorder tracks the language's own objects itself.
_OURS = ("perfmodel.lang", "perfmodel.program", "perfmodel.chip", "perfmodel.numerics")


class _Same:
    """Equal for one object. It keeps the object alive, or a new one could take its id."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


def fingerprint(value: object, depth: int = DEPTH) -> object:
    """Equal before and after, if nothing within `depth` references of the value has changed."""
    if isinstance(value, int | float | str):
        return value
    if isinstance(value, Iterator | np.random.Generator):  # its place cannot be seen
        return object()
    if isinstance(value, np.ndarray) and value.size <= WIDTH**2:
        return value.tobytes()
    members = _members(value) if depth else []
    if len(members) > WIDTH:
        return list(map(id, members))
    return [fingerprint(member, depth - 1) for member in members] or _Same(value)


def _members(value: object) -> list[object]:
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, list | tuple | set | deque):
        return list(value)
    if isinstance(value, MethodType):
        return [value.__self__, value.__func__]
    if isinstance(value, partial):
        return [value.func, *value.args, *value.keywords.values()]
    if isinstance(value, FunctionType):
        return _named_by(value)
    if isinstance(value, ModuleType | type) or type(value).__module__.startswith(_OURS):
        return []
    slots = getattr(type(value), "__slots__", ())
    return [*getattr(value, "__dict__", {}).values(), *(getattr(value, name, None) for name in slots)]


def _named_by(function: FunctionType) -> list[object]:
    """Its globals, closure and defaults, and those attributes of classes and modules that it names."""
    names = _names(function.__code__)
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # a variable that is not assigned yet
            found.append(cell.cell_contents)
    spaces = [vars(each) for each in found if isinstance(each, ModuleType | type)]
    found += [space[name] for space in spaces for name in names if name in space and not callable(space[name])]
    return [*found, *(function.__defaults__ or ())]


@lru_cache(maxsize=1024)
def _names(code: CodeType) -> tuple[str, ...]:
    inner = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant))
    return tuple(dict.fromkeys((*code.co_names, *inner)))
