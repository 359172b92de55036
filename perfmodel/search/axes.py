"""A scenario's `sweep` or `search` entry, as axes and their cross product."""

import json
from collections.abc import Iterator, Mapping
from itertools import combinations, product
from math import prod
from typing import Any, NamedTuple

from perfmodel.base.errors import InputError, KeyPath, choices
from perfmodel.study.changes import Changes

MAX_POINTS = 100_000
ROOTS = ("kernel", "source", "chip", "params", "l2_start", "l2_holds", "data")

Label = str | int | float | bool
"""A swept value as a table shows it."""


class Axis(NamedTuple):
    name: str
    values: list[tuple[Label, Changes]]

    @property
    def paths(self) -> set[str]:
        """Those that any of its values sets."""
        return {normal(path) for _, changes in self.values for path in changes}

    def overwrites(self, path: str) -> bool:
        return all(any(covers(own, path) for own in changes) for _, changes in self.values)


def normal(path: str) -> str:
    return path.strip().lower()


def covers(outer: str, inner: str) -> bool:
    return f"{normal(inner)}.".startswith(f"{normal(outer)}.")


def read_axes(entries: Mapping[str, Any], overrides: Changes, entry: str = "sweep") -> list[Axis]:
    axes = [axis for name, given in entries.items() for axis in _axes(entry, name.strip(), given)]
    if not axes:
        example = "`sweep: {params.m: [512, 1024]}`, or --set 'sweep.params.m=[512, 1024]'"
        for_source = "For Ascend C source, vary a macro: --set 'sweep.source.defines.TILE=[1024, 2048]'"
        raise InputError(f"the scenario sweeps nothing; add {example}. {for_source}", ("sweep",))
    for first, second in combinations(axes, 2):
        if (shared := first.paths & second.paths) or first.name == second.name:
            path = min(shared, default=second.name)
            raise InputError(f"{entry}: {first.name} and {second.name} both set {path}", (entry, second.name))
    for path, axis in product(overrides, axes):
        if axis.overwrites(path):
            message = f"--set {path} has no effect, since the {entry} sets it; use --set '{entry}.{axis.name}=[...]'"
            raise InputError(message, (entry, axis.name))
    if (count := prod(len(axis.values) for axis in axes)) > MAX_POINTS:
        raise InputError(f"the {entry} has {count:,} points, and the limit is {MAX_POINTS:,}", (entry,))
    return axes


def cross(axes: list[Axis]) -> Iterator[tuple[dict[str, Label], Changes]]:
    """The last axis varies fastest. Shorter paths are set first, so that `chip` does not undo `chip.clock`."""
    for values in product(*(axis.values for axis in axes)):
        changes = sorted((pair for _, own in values for pair in own.items()), key=lambda pair: pair[0].count("."))
        yield {axis.name: shown for axis, (shown, _) in zip(axes, values, strict=True)}, dict(changes)


def _axes(entry: str, name: str, given: Any) -> Iterator[Axis]:
    key, is_path = (entry, name), normal(name).partition(".")[0] in ROOTS
    if is_path and isinstance(given, Mapping) and given:
        for inner, values in given.items():
            yield from _axes(entry, f"{name}.{inner}", values)
        return
    if not isinstance(given, str | bytes | Mapping | set) and hasattr(given, "__len__"):  # a range, or an array
        if len(given) > MAX_POINTS:
            raise InputError(f"{entry}.{name} has {len(given):,} values, and the limit is {MAX_POINTS:,} points", key)
        given = given.tolist() if hasattr(given, "tolist") else list(given)
    if (not is_path or normal(name) == "params") and (named := _named(given, key)):
        yield Axis(name, [(shown, _dotted(changes, (*key, shown))) for shown, changes in named.items()])
    elif not is_path:
        hint = choices(name.partition(".")[0], ROOTS)
        raise InputError(f"{entry}.{name} is neither a path that can be swept nor a list of named shapes. {hint}", key)
    elif not given or not isinstance(given, list):
        raise InputError(f"{entry}.{name}: expected a list of one or more values, got {given!r:.60}", key)
    else:
        yield Axis(name, [(label(value), {name: value}) for value in given])


def _named(given: Any, key: KeyPath) -> dict[str, Mapping[Any, Any]]:
    """`{NAME: changes}` or `[{name: NAME, ...}]`; empty for anything else."""
    if isinstance(given, list) and all(isinstance(entry, Mapping) and "name" in entry for entry in given):
        pairs = [(entry["name"], {path: v for path, v in entry.items() if path != "name"}) for entry in given]
    elif isinstance(given, Mapping) and all(isinstance(entry, Mapping | None) for entry in given.values()):
        pairs = list(given.items())
    else:
        return {}
    named: dict[str, Mapping[Any, Any]] = {}
    for name, changes in pairs:
        if str(name) in named:
            raise InputError(f"{key[0]}.{key[1]}: the name {name!r} is given twice", key)
        named[str(name)] = changes or {}
    return named


def _dotted(changes: Mapping[Any, Any], key: KeyPath) -> Changes:
    """In a named shape, `m` is short for `params.m`."""
    dotted = {}
    for path, value in changes.items():
        path = str(path) if normal(str(path)).partition(".")[0] in ROOTS else f"params.{path}"
        if path in dotted:
            raise InputError(f"{'.'.join(map(str, key))}: {path} is given twice", key)
        dotted[path] = value
    return dotted


def label(value: Any) -> Label:
    """A list or a mapping is written as `--set` takes it."""
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key}: {_text(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_text, value)) + "]"
    return "null" if value is None else str(value)


def _text(value: Any) -> str:
    return json.dumps(value) if isinstance(value, bool) else str(label(value))
