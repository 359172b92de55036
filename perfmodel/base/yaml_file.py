"""Reads YAML and JSON as plain values, remembering the line of each key. It never runs code."""

import codecs
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, events, nodes
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from perfmodel.base.errors import InputError, KeyPath

MAX_BYTES = 256 * 1024
MAX_DEPTH = 32
MAX_VALUES = 100_000  # with aliases expanded


@dataclass(frozen=True)
class Document:
    value: Any
    name: str = ""
    lines: dict[tuple[str, ...], int] = field(default_factory=dict)

    def where(self, key: KeyPath) -> str:
        """`file:line` of the key, or of the nearest entry that holds it."""
        path = tuple(part for step in key for part in str(step).lower().split("."))
        found = (self.lines[path[:n]] for n in range(len(path), 0, -1) if path[:n] in self.lines)
        line = next(found, None)
        return f"{self.name}:{line}" if line else self.name

    @contextmanager
    def located(self) -> Iterator[None]:
        """Starts the message of any InputError with the file and the line."""
        try:
            yield
        except InputError as error:
            if not self.name:
                raise
            raise InputError(f"{self.where(error.key)}: {error}") from None


class _Constructor(SafeConstructor):
    """Dates stay text: nothing that we read holds one, and a name may look like one."""


_Constructor.add_constructor("tag:yaml.org,2002:timestamp", SafeConstructor.construct_yaml_str)


def read_text(path: Path, limit: int, errors: str = "strict") -> str:
    """The text of a UTF-8 or UTF-16 file of at most `limit` bytes."""
    try:
        with path.open("rb") as file:
            raw = file.read(limit + 1)
        if len(raw) > limit:
            raise InputError(f"{path} is larger than the limit of {limit:,} B")
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return raw.decode("utf-16" if wide else "utf-8-sig", errors)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 or UTF-16 text; save it as UTF-8") from None


def read_yaml(path: Path) -> Document:
    return parse_yaml(read_text(path, MAX_BYTES), str(path))


def parse_yaml(text: str, name: str) -> Document:
    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = _Constructor
    try:
        with warnings.catch_warnings(action="ignore"):
            _limit_depth(text, name)
            root = yaml.compose(text)
            if root is None:
                return Document(None, name)
            lines = _lines(root, name)
            return Document(yaml.constructor.construct_document(root), name, lines)
    except MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        problem = str(error.problem or error.context).split(" with value ")[0]
        if "'\\t'" in problem:
            problem = "found a tab; indent with spaces"
        raise InputError(f"{name}:{mark.line + 1}: not valid YAML: {problem}") from None
    except InputError:
        raise
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        raise InputError(f"{name}: not valid YAML: {str(error).partition(chr(10))[0]}") from None


def _limit_depth(text: str, name: str) -> None:
    depth = 0
    for event in YAML(typ="safe", pure=True).parse(text):
        depth += isinstance(event, events.CollectionStartEvent) - isinstance(event, events.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise InputError(f"{name}:{event.start_mark.line + 1}: nested more than {MAX_DEPTH} deep")


def _lines(root: nodes.Node, name: str) -> dict[tuple[str, ...], int]:
    lines: dict[tuple[str, ...], int] = {}
    pending: list[tuple[tuple[str, ...], int, nodes.Node]] = [((), 0, root)]
    for path, depth, node in pending:
        if depth > MAX_DEPTH or len(pending) > MAX_VALUES:
            raise InputError(f"{name}: aliases expand past {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        if isinstance(node, nodes.MappingNode):
            for key, value in node.value:
                if not isinstance(key, nodes.ScalarNode):
                    raise InputError(f"{name}:{key.start_mark.line + 1}: a key must be a name")
                inner = (*path, *key.value.lower().split("."))
                lines.setdefault(inner, key.start_mark.line + 1)
                pending.append((inner, depth + 1, value))
        elif isinstance(node, nodes.SequenceNode):
            pending += [((*path, str(i)), depth + 1, item) for i, item in enumerate(node.value)]
    return lines
