"""Changes to a scenario by dotted path, as `--set`, variants and sweeps give them."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import Any

from perfmodel.base.errors import InputError
from perfmodel.base.notices import notify
from perfmodel.base.yaml_file import parse_yaml

Changes = Mapping[str, Any]
"""Values by dotted path."""

# What a plain value stands for, when a path goes on below it.
_SHORT_FORMS = {"chip": ("base",), "schedule": ("order",), "stages": ("l1a", "l1b", "l0a", "l0b"), "source": ("file",)}
_NAMES_IN_CODE = ("defines", "arguments", "inputs")  # the keys under these have a letter case


class PathError(InputError):
    """A dotted path leads nowhere."""


def with_changes(values: Mapping[str, Any], changes: Changes) -> Mapping[str, Any]:
    for steps, value in _spread(changes):
        values = _changed(values, steps, value, ())
    return values


def parse_overrides(assignments: list[str]) -> dict[str, Any]:
    """`PATH=VALUE`, with the value in YAML."""
    overrides: dict[str, Any] = {}
    for assignment in assignments:
        path, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals or not path or not value:
            raise InputError(f"--set {assignment}: expected PATH=VALUE, such as params.m=4096")
        changes = {path: parse_yaml(value, f"--set {path}").value}
        if path.lower() in map(str.lower, overrides):  # a second group of keys adds to the first
            changes = {".".join(steps): inner for steps, inner in _spread(changes)}
        for path, inner in changes.items():
            if isinstance(overrides.pop(path, None), Mapping):  # the last one wins, in its own place in the order
                _replaced(path, path)
            overrides[path] = inner
    return overrides


def _replaced(earlier: str, later: str) -> None:
    notify(f"--set {earlier} has no effect, since a later --set {later} replaces it")


def remark_on_replaced(overrides: Changes) -> None:
    changes = [(".".join(steps).lower(), value) for steps, value in _spread(overrides)]
    for (earlier, value), (later, _) in combinations(changes, 2):
        if earlier.startswith(f"{later}.") or (earlier == later and isinstance(value, Mapping)):
            _replaced(earlier, later)


def steps_of(path: str) -> list[str]:
    """Under `sweep` and `search`, the rest of the path is one key."""
    return path.strip().split(".", 1 if path.strip().lower().startswith(("sweep.", "search.")) else -1)


def _spread(changes: Changes) -> Iterator[tuple[list[str], Any]]:
    """Keys under `params`, `source` or `chip` change one by one. Replacing the group would reset the rest."""
    paths = {path.strip().lower() for path in changes}

    def spread(steps: list[str], value: Any) -> Iterator[tuple[list[str], Any]]:
        keys = {str(key).lower() for key in value} if isinstance(value, Mapping) else set()
        if steps[0].lower() == "chip":
            whole = bool(keys & {"base", "architecture", "value"})
        elif steps[0].lower() == "source":
            whole = len(steps) > 2 or steps[-1].lower() == "compare"  # whose keys have dots
        else:
            own = [step.lower() for step in (steps[2:] if steps[0].lower() == "launches" else steps)]
            whole = own != ["params"] or ".".join([*steps[:-1], "kernel"]).lower() in paths
        if whole or not keys or len(keys) < len(value):
            yield steps, value
            return
        for key, inner in value.items():
            yield from spread([*steps, *str(key).split(".")], inner)

    for path, value in changes.items():
        yield from spread(steps_of(path), value)


def _changed(node: Any, path: list[str], value: Any, above: tuple[str, ...]) -> Any:
    """A copy of `node` with one value replaced."""
    if not path:
        return value
    if not path[0]:
        raise PathError("a dotted path has an empty part", (*above, ""))
    if isinstance(node, list) and path[0].isdecimal() and int(path[0]) < len(node):
        at = int(path[0])
        return [*node[:at], _changed(node[at], path[1:], value, (*above, path[0])), *node[at + 1 :]]
    if isinstance(node, list) and path[0].isdecimal():
        raise PathError(f"{'.'.join(above)} has {len(node)} items, from 0, and no {path[0]!r}", (*above, *path))
    if node is not None and not isinstance(node, Mapping):
        if above[-1].lower() not in _SHORT_FORMS:
            raise PathError(f"{'.'.join(above)} is {node!r:.40}, which has no {path[0]!r}", (*above, *path))
        node = dict.fromkeys(_SHORT_FORMS[above[-1].lower()], node)
    entries = dict(node or {})
    same = str if above and above[-1].lower() in _NAMES_IN_CODE else str.lower
    key = next((key for key in entries if same(str(key)) == same(path[0])), path[0])
    return entries | {key: _changed(entries.get(key), path[1:], value, (*above, path[0]))}
