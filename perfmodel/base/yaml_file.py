"""Reads YAML and JSON as plain values, remembering the line of each key. It never runs code."""

import json
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, nodes
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from perfmodel.base.collector import collector_paused
from perfmodel.base.errors import InputError, KeyPath
from perfmodel.base.text import well_formed

MAX_BYTES = 256 * 1024
MAX_ITEMS = 12_000  # lines and commas: a bound on the time to parse, which is known beforehand
MAX_DEPTH = 32
MAX_VALUES = 100_000  # with aliases expanded
MAX_DIGITS = 100

_TAG = "tag:yaml.org,2002:"
_PLAIN = {_TAG + name for name in ("map", "seq", "str", "int", "float", "bool", "null")}
_TEXT = {_TAG + "timestamp", _TAG + "value"}  # nothing that we read holds a date or a bare `=`, but a name may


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


def _fault(problem: str, mark: Any) -> MarkedYAMLError:
    return MarkedYAMLError(problem=problem, problem_mark=mark)


class _Composer(Composer):
    """Refuses, while their line is at hand, the values that YAML would misread in silence."""

    nesting = 0

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.nesting > MAX_DEPTH:
            raise _fault(f"nested more than {MAX_DEPTH} deep", self.parser.peek_event().start_mark)
        self.nesting += 1
        node = super().compose_node(parent, index)
        self.nesting -= 1
        is_key = isinstance(parent, nodes.MappingNode) and index is None
        if is_key and not isinstance(node, nodes.ScalarNode):
            raise _fault("a key must be a name", node.start_mark)
        if is_key and node.tag == _TAG + "merge":
            return node
        # 1.000 may be a thousand, so it stays text for a whole number to refuse.
        round_thousands = node.tag == _TAG + "float" and re.fullmatch(r"[1-9]\d{0,2}\.000", str(node.value))
        if isinstance(node, nodes.ScalarNode) and (is_key or round_thousands or node.tag in (*_TEXT, _TAG + "str")):
            return nodes.ScalarNode(_TAG + "str", well_formed(node.value), node.start_mark, node.end_mark)
        if node.tag not in _PLAIN:
            raise _fault(f"the tag {node.tag.replace(_TAG, '!!')} is not read; write plain values", node.start_mark)
        if node.tag == _TAG + "int" and len(node.value) > MAX_DIGITS:
            raise _fault(f"a number has more than {MAX_DIGITS} digits", node.start_mark)
        if node.tag == _TAG + "int" and re.fullmatch(r"[-+]?0[\d_]+", str(node.value)):
            cause = "could be octal, or thousands after a comma; write the number with no leading zero or comma"
            raise _fault(f"{node.value} {cause}", node.start_mark)
        return node


def read_text(path: Path, limit: int, errors: str = "strict") -> str:
    """The text of a UTF-8 or UTF-16 file of at most `limit` bytes."""
    try:
        with path.open("rb") as file:
            raw = file.read(limit + 1)
        if len(raw) > limit:
            raise InputError(f"{path} is larger than the limit of {limit:,} B")
        return raw.decode(json.detect_encoding(raw), errors)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 or UTF-16 text; save it as UTF-8") from None


def read_yaml(path: Path) -> Document:
    return parse_yaml(read_text(path, MAX_BYTES), str(path))


def read_shipped_yaml(path: Path) -> Any:
    """One of the package's own files needs no guards and no lines, so ruamel's parser in C can read it."""
    return YAML(typ="safe").load(path)


def parse_yaml(text: str, name: str) -> Document:
    if (items := text.count("\n") + text.count(",")) > MAX_ITEMS:
        raise InputError(f"{name} has {items:,} lines and commas, and the limit is {MAX_ITEMS:,}")
    yaml = YAML(typ="safe", pure=True)
    yaml.Composer = _Composer
    try:
        with warnings.catch_warnings(action="ignore"), collector_paused():
            root = yaml.compose(text.replace("\u00a0", " "))  # text from a web page has no-break spaces
            if root is None:
                return Document(None, name)
            lines = _lines(root, name)
            return Document(yaml.constructor.construct_document(root), name, lines)
    except MarkedYAMLError as error:
        mark, problem = error.problem_mark or error.context_mark, str(error.problem or error.context)
        if "'\\t'" in problem:
            problem = "found a tab; indent with spaces"
        elif "another document" in problem:
            problem = "a second document starts here; a file holds one"
        elif error.context_mark and error.problem and error.context_mark.line != mark.line:
            problem += f", {error.context} from line {error.context_mark.line + 1}"
        syntax = "" if type(error) is MarkedYAMLError else "not valid YAML: "
        raise InputError(f"{name}:{mark.line + 1}: {syntax}{problem}") from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(f"{name}:{line}: not valid YAML: found the character {chr(error.character)!a}") from None
    except InputError:
        raise
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, OverflowError) as error:
        raise InputError(f"{name}: not valid YAML: {str(error).partition(chr(10))[0]}") from None


def _lines(root: nodes.Node, name: str) -> dict[tuple[str, ...], int]:
    lines: dict[tuple[str, ...], int] = {}
    pending: list[tuple[tuple[str, ...], int, nodes.Node]] = [((), 0, root)]
    for path, depth, node in pending:
        if depth > MAX_DEPTH or len(pending) > MAX_VALUES:
            where = f"{name}:{node.start_mark.line + 1}"
            raise InputError(f"{where}: with its aliases, this is past {MAX_VALUES:,} values or {MAX_DEPTH} levels")
        if isinstance(node, nodes.MappingNode):
            seen: set[str] = set()
            for key, value in node.value:
                if key.value in seen:
                    raise _fault(f"duplicate key {key.value!r:.60}", key.start_mark)
                seen.add(key.value)
                inner = path if key.tag == _TAG + "merge" else (*path, *key.value.lower().split("."))
                lines.setdefault(inner, key.start_mark.line + 1)
                pending.append((inner, depth + 1, value))
        elif isinstance(node, nodes.SequenceNode):
            for number, item in enumerate(node.value):
                lines.setdefault((*path, str(number)), item.start_mark.line + 1)
                pending.append(((*path, str(number)), depth + 1, item))
    return lines
