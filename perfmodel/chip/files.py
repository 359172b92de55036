"""Finds chips by name or path, and lays each file over the one that it extends."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field

from perfmodel.base.errors import InputError, KeyPath, choices
from perfmodel.base.resources import shipped
from perfmodel.base.schema import Schema, validate
from perfmodel.base.yaml_file import read_shipped_yaml, read_yaml
from perfmodel.chip.model import Chip, Provenance
from perfmodel.chip.units import Cycles

DEFAULT_CHIP = "ascend950pr"
FORMAT_VERSION = 1
MAX_INHERITANCE = 16
MAX_KEYS = 1000

_FOLDER = shipped("configs") / "chips"
_LABELS = {"name", "base", "description", "architecture"}
_BY_USER = Provenance(basis="user")


class _Value(NamedTuple):
    value: Any
    provenance: Provenance


_Values = dict[tuple[str, ...], _Value]


class _Search(NamedTuple):
    """How a `base` is found."""

    folder: Path
    fitted: bool
    seen: tuple[Path, ...] = ()


def chip_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


class _InCycles(Schema):
    library_step: Cycles = 0
    runtime_tiling: Cycles = 0
    operation: Annotated[Cycles, Field(gt=0)] = 1
    access: Annotated[Cycles, Field(gt=0)] = 1


IN_CYCLES = {"library_step": ("matmul_operations", "operation"), "runtime_tiling": ("tiling_reads", "access")}
"""Under `scalar`: a time, and the count and the cost whose product it is."""


def load_chip(spec: str | Mapping[str, Any] = DEFAULT_CHIP, folder: Path = Path(), *, fitted: bool = True) -> Chip:
    """A built-in's name, a file relative to `folder`, or a mapping of a `base` and the values that differ.

    Without `fitted`, a built-in has its published and assumed values alone.
    """
    given = {"base": spec} if isinstance(spec, str) else spec
    return _build(_extend(given, _Search(folder, fitted), ("chip",)), ("chip",))


def with_value(model: Any, path: str, value: Any) -> Any:
    """A copy of a chip with one value changed."""
    name, _, rest = path.partition(".")
    old = getattr(model, name)
    new = with_value(old, rest, value) if isinstance(old, BaseModel) else round(value) if name == "window" else value
    return model.model_copy(update={name: new})


def changes(chip: Chip) -> dict[str, Any]:
    """The values, by dotted path, in which it differs from its base."""
    base = _base_values(chip.base)
    return {path: value for path, value in leaves(chip.settings()) if value != base.get(path)}


@cache
def _base_values(name: str) -> dict[str, Any]:
    return dict(leaves(load_chip(name).settings()))


def leaves(tree: Mapping[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from leaves(value, f"{above}{key}.")
        else:
            yield above + key, value


def _extend(given: Any, search: _Search, under: KeyPath) -> _Values:
    if not isinstance(given, Mapping):
        raise InputError(
            f"expected a chip's keys and values, got {'nothing' if given is None else repr(given):.60}", under
        )
    own: _Values = {}
    groups: set[tuple[str, ...]] = set()
    for path, entry in _flatten(given, (), _BY_USER, under):
        above = {path[:n] for n in range(1, len(path))}
        if path in own or path in groups or not above.isdisjoint(own):
            raise InputError(
                f"{'.'.join(map(str, (*under, *path)))}: given twice, or as both a value and a group", (*under, *path)
            )
        own[path] = entry
        groups |= above
    version = own.pop(("version",), _Value(FORMAT_VERSION, _BY_USER)).value
    if str(version) != str(FORMAT_VERSION):
        message = f"this release reads chip format version {FORMAT_VERSION}, not {version!r}"
        raise InputError(message, (*under, "version"))
    base = own.pop(("base",)).value if ("base",) in own else _default_base(own)
    if len(own) > MAX_KEYS:
        raise InputError(f"{len(own):,} keys are more than any chip has", under)
    values = dict(_load_base(str(base), search, (*under, "base")))
    architecture = str(own.get(("architecture",), values["architecture",]).value)
    if architecture != str(values["architecture",].value) and architecture.isdecimal():
        values = _with_rules(values, architecture)
    for path, entry in (_displaced(own) | own).items():
        if path not in values:
            for other in [p for p in values if p[0] == path[0] and p[: len(path)] == path[: len(p)]]:
                del values[other]
        elif entry.provenance is _BY_USER and entry.value == values[path].value and entry.value is not True:
            continue
        values[path] = entry
    return _with_counts(values, under)


def in_miss_time(group: str) -> dict[str, Any]:
    """What a path's `miss_time` stands for in earlier releases' files, with the values that switch it off."""
    own = {"outstanding": None, "largest_request": None, "converting_request": None, "row_time": "0 cycles"}
    return {f"{group}.{name}": value for name, value in own.items()} | {"hbm.latency_spread": 0}


def _displaced(own: _Values) -> _Values:
    """For a fitted `miss_time`, or one in a result's copy of a whole path. One that a user sets only adds its cost."""
    return {
        tuple(other.split(".")): _Value(value, Provenance(basis="assumed", source="a miss_time stands for this"))
        for path, entry in own.items()
        if path[2:] == ("miss_time",) and re.search("[1-9]", str(entry.value))
        if entry.provenance.basis == "fitted" or {(*path[:2], "rate"), (*path[:2], "same_address_cost")} <= own.keys()
        for other, value in in_miss_time(".".join(path[:2])).items()
    }


def _with_counts(values: _Values, under: KeyPath) -> _Values:
    """A file may give the library's scalar work in cycles, as the first release's did."""
    for name, (count, each) in IN_CYCLES.items():
        if given := values.pop(("scalar", name), None):
            cycles = validate(_InCycles, {name: given.value, each: values["scalar", each].value}, (*under, "scalar"))
            values["scalar", count] = given._replace(value=getattr(cycles, name) / getattr(cycles, each))
    return values


def _with_rules(values: _Values, architecture: str) -> _Values:
    """The rules follow the instruction set. One that is not built in keeps those of its base."""
    rules = {path: entry for path, entry in _shipped(f"rules/{architecture}.yaml").items() if path[0] == "rules"}
    return {path: entry for path, entry in values.items() if path[0] != "rules"} | rules if rules else values


def _default_base(own: _Values) -> str:
    """The default chip, or else the first built-in of the architecture that is named."""
    wanted = str(own[("architecture",)].value) if ("architecture",) in own else None
    alike = (
        name for name in (DEFAULT_CHIP, *chip_names()) if str(_shipped(f"{name}.yaml")["architecture",].value) == wanted
    )
    return next(alike, DEFAULT_CHIP)


def _load_base(name: str, search: _Search, key: KeyPath) -> _Values:
    if built_in := _by_spelling().get(_squeezed(name)):
        return _load_built_in(built_in, search.fitted)
    path = search.folder / os.path.expanduser(name)
    if not re.search(r"\.(ya?ml|json)$|[/\\]", name, re.IGNORECASE):
        raise InputError(f"unknown chip {name!r}. {choices(name, chip_names())}, or a .yaml file", key)
    if not os.path.isfile(path):
        raise InputError(f"there is no chip file {path}", key)
    if path.resolve() in search.seen:
        raise InputError(f"{path} extends itself", key)
    if len(search.seen) >= MAX_INHERITANCE:
        raise InputError(f"chip files extend each other more than {MAX_INHERITANCE} deep", key)
    document = read_yaml(path)
    with document.located():
        values = _extend(document.value, _Search(path.parent, search.fitted, (*search.seen, path.resolve())), ())
        if "name" not in map(str.lower, map(str, document.value)):
            values["name",] = _Value(path.stem, _BY_USER)
        _build(values, ())
    return values


def _squeezed(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower()).removeprefix("ascend")


@cache
def _by_spelling() -> dict[str, str]:
    return {_squeezed(name): name for name in chip_names()}


@cache
def _load_built_in(name: str, fitted: bool) -> _Values:
    """Its architecture, what was fitted to that, its library, and the SKU's own values."""
    own = _shipped(f"{name}.yaml")
    architecture = str(own["architecture",].value)
    layers = [
        _shipped(f"architectures/{architecture}.yaml"),
        _shipped(f"fitted/{architecture}.yaml") if fitted else {},
        _shipped(f"library/{architecture}.yaml") if fitted else {},
        own,
    ]
    values = {path: entry for layer in layers for path, entry in layer.items() if path != ("version",)}
    return _with_rules(values, architecture) | dict.fromkeys([("name",), ("base",)], _Value(name, _BY_USER))


@cache
def _shipped(file: str) -> _Values:
    path = _FOLDER / file
    return dict(_flatten(read_shipped_yaml(path), (), _BY_USER, ())) if path.is_file() else {}


def _flatten(
    node: Any, path: tuple[str, ...], provenance: Provenance, under: KeyPath
) -> Iterator[tuple[tuple[str, ...], _Value]]:
    """Each leaf by its path. `basis` and `source` cover the mapping that they stand in, or its `value`."""
    if not isinstance(node, Mapping):
        yield path, _Value(node, provenance)
        return
    entries = {str(key).lower(): value for key, value in node.items()}
    if twice := [key for key, count in Counter(str(key).lower() for key in node).items() if count > 1]:
        raise InputError(f"{'.'.join(map(str, (*under, *path, twice[0])))}: given twice", (*under, *path, twice[0]))
    if mark := {key: entries.pop(key) for key in ("basis", "source") if key in entries}:
        provenance = validate(Provenance, {"basis": "user"} | mark, (*under, *path))
    for key, value in entries.items():
        inner = path if key == "value" and path else (*path, *key.split("."))
        yield from _flatten(value, inner, provenance, under)


_parts: dict[object, Any] = {}
_PARTS_KEPT = 2000


def _build(values: _Values, under: KeyPath) -> Chip:
    tree: dict[str, Any] = {}
    for (*parents, leaf), entry in values.items():
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[leaf] = entry.value
    if "provenance" in tree:
        raise InputError("provenance: give `basis` and `source` beside each value", (*under, "provenance"))
    # A sweep's chips share most of their parts, which would otherwise take 4 ms and 190 KB for each.
    keys: dict[str, object] = {name: (name, repr(part)) for name, part in tree.items() if isinstance(part, dict)}
    sources = (*values, *(id(entry.provenance) for entry in values.values()))
    chip = validate(Chip, tree | {name: _parts[key] for name, key in keys.items() if key in _parts}, under)
    if len(_parts) > _PARTS_KEPT:
        _parts.clear()
    _parts.update((key, getattr(chip, name)) for name, key in keys.items())
    if sources not in _parts:  # the values are kept too, so that no other object takes one of those ids
        _parts[sources] = {".".join(p): v.provenance for p, v in values.items() if p[0] not in _LABELS}, values
    return chip.model_copy(update={"provenance": _parts[sources][0]})
