"""Tells whether a loop body has changed anything outside itself, such as a counter, and so cannot be replayed."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from types import FunctionType, MethodType, ModuleType

import numpy as np

DEPTH = 4
WIDTH = 64  # of a longer collection, only the members' identities count

# The recorder tracks the language's own objects itself.
_OURS = ("perfmodel.lang", "perfmodel.program", "perfmodel.chip", "perfmodel.numerics")


def fingerprint(value: object, depth: int = DEPTH) -> object:
    """Equal before and after, if nothing within `depth` references of the value has changed."""
    if isinstance(value, int | str):
        return value
    if isinstance(value, Iterator | np.random.Generator):  # its place cannot be seen
        return object()
    if isinstance(value, np.ndarray) and value.size <= WIDTH**2:
        return value.tobytes()
    members = _members(value) if depth else []
    if len(members) > WIDTH:
        return list(map(id, members))
    return [fingerprint(member, depth - 1) for member in members] or id(value)


def _members(value: object) -> list[object]:
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, list | tuple | set | deque):
        return list(value)
    if isinstance(value, MethodType):
        return [value.__self__, value.__func__]
    if isinstance(value, FunctionType):
        found = [value.__globals__[name] for name in value.__code__.co_names if name in value.__globals__]
        for cell in value.__closure__ or ():
            with suppress(ValueError):  # a variable that is not assigned yet
                found.append(cell.cell_contents)
        return [*found, *(value.__defaults__ or ())]
    if isinstance(value, ModuleType | type) or type(value).__module__.startswith(_OURS):
        return []
    return list(getattr(value, "__dict__", {}).values())
