"""A preprocessed program as words, and edits to them that leave every word on its line."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from perfmodel.base.errors import InputError
from perfmodel.program.instructions import Source

INCLUDE = Path(__file__).parent / "include"
CLOSERS = {"(": ")", "[": "]", "{": "}"}

_MARKER = re.compile(r'\n# (\d+) "((?:[^"\\\n]|\\.)*)"([ \d]*)(?=\n)')
_TOKEN = re.compile(
    r"""(?:u8|[uUL])?R"([^(\s]*)\(.*?\)\1" | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' | ^\#[^\n]*
    | (?:[A-Za-z_\x80-\xff] | \\[uU]) (?:[\w\x80-\xff]+ | \\[uU])*+  # a Chinese name is UTF-8, or escapes from g++
    | \.?\d(?:[eEpP][+-]|'\w|[\w.])* | :: | -> | [=!]= | (?<=\ )[<>]= | \S""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


class _Stretch(NamedTuple):
    """The text between two line markers."""

    start: int
    file: str
    line: int


class Tokens:
    """Of the program's own files. The system's headers and ours pass through unread. A word is known by its index."""

    def __init__(self, text: str) -> None:
        self.original = text = f"\n{text}"
        self.words: list[str] = []
        self.edits: dict[int, str] = {}
        self._starts: list[int] = []
        self._stretches: list[_Stretch] = []
        self._ours: list[str] = []
        markers, system = list(_MARKER.finditer(text)), set()
        for marker, end in zip(markers, [*(marker.start() for marker in markers[1:]), len(text)], strict=True):
            file, start = _unescaped(marker[2]), marker.end() + 1
            if {"1", "3"} <= set(marker[3].split()):
                system.add(file)
            if file not in system:
                found = [token for token in _TOKEN.finditer(text, start, end) if token[0][0] != "#"]
                self._stretches.append(_Stretch(start, file, int(marker[1])))
                self.words += [token[0] for token in found]
                self._starts += [token.start() for token in found]
            elif file.startswith(str(INCLUDE)):
                self._ours.append(text[start:end])

    @cached_property
    def ours(self) -> set[str]:
        """Every word of those headers of ours that the program includes."""
        return set(re.findall(r"\w+", " ".join(self._ours)))

    @property
    def files(self) -> set[str]:
        return {stretch.file for stretch in self._stretches}

    def source(self, at: int) -> Source:
        start, file, line = self._stretch(at)
        return Source(file, line + self.original.count("\n", start, self._starts[at]))

    def file(self, at: int) -> str:
        return self._stretch(at).file

    def _stretch(self, at: int) -> _Stretch:
        return self._stretches[bisect_right(self._stretches, self._starts[at], key=lambda each: each.start) - 1]

    @cached_property
    def lines(self) -> dict[Source, list[int]]:
        """The words of each. Only a build that fails needs this."""
        lines: dict[Source, list[int]] = {}
        ends = [bisect_right(self._starts, stretch.start - 1) for stretch in self._stretches] + [len(self.words)]
        for (done, file, line), first, end in zip(self._stretches, ends, ends[1:], strict=False):
            for at in range(first, end):
                line += self.original.count("\n", done, done := self._starts[at])
                lines.setdefault(Source(file, line), []).append(at)
        return lines

    def text(self, blocks: Mapping[int, str] | None = None) -> str:
        """With the edits made. `blocks` gives other contents to the braces that open at these words."""
        pieces: list[str] = []
        done, blocks = 0, blocks or {}
        for at in sorted({*self.edits, *blocks}):
            if (start := self._starts[at]) < done:
                continue
            pieces.append(self.original[done:start])
            if at in blocks:
                done = self._starts[self.closer(at)]
                lines = self.original[start:done].split("\n")
                pieces += "{", blocks[at], "\n".join(line if line.startswith("# ") else "" for line in lines)
            else:
                done = start + len(self.words[at])
                pieces.append(self.edits[at])
        return "".join([*pieces, self.original[done:]])

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    @cached_property
    def _closers(self) -> dict[int, int]:
        opened: dict[str, list[int]] = {closer: [] for closer in CLOSERS.values()}
        closers = {}
        for at, word in enumerate(self.words):
            if word in CLOSERS:
                opened[CLOSERS[word]].append(at)
            elif opened.get(word):
                closers[opened[word].pop()] = at
        return closers

    def closer(self, at: int) -> int:
        """Of the bracket at `at`."""
        if at not in self._closers:
            raise InputError(f"{self.source(at)}: this {self.words[at]} is never closed")
        return self._closers[at]

    def level(self, at: int, end: int | None = None) -> Iterator[int]:
        """The words from `at` on. Of brackets that open there, it gives only the opening one."""
        end = len(self.words) if end is None else end
        while at < end:
            yield at
            at = 1 + (self.closer(at) if self.words[at] in CLOSERS else at)

    def next(self, at: int, *wanted: str) -> int:
        return next((place for place in self.level(at) if self.words[place] in wanted), len(self.words))

    def inside(self, at: int) -> list[str]:
        return self.words[at + 1 : self.closer(at)]

    def spelling(self, words: range) -> str:
        """On one line. Words that touch still do, since an operator may be several."""
        touches = (self._starts[at - 1] + len(self.words[at - 1]) == self._starts[at] for at in words)
        return "".join(" " * (not touch) + self.words[at] for at, touch in zip(words, touches, strict=True)).strip()

    def listed(self, at: int) -> list[range]:
        """What lies between the commas of the ( or < at `at`. There is one item at least, which may be empty."""
        items, first, depth = [], at + 1, 0
        for place in self.level(first):
            word = self.words[place]
            if word in (")", ";") or (not depth and word in (",", ">")):
                items.append(range(first, place))
                first = place + 1
                if word != ",":
                    break
            depth += (word == "<") - (word == ">")
        return items or [range(first, len(self.words))]

    def name_before(self, at: int) -> int:
        """Past any template arguments."""
        depth = brackets = 0
        while (at := at - 1) > 0:
            word = self.words[at]
            if word == ")" and not depth:
                break
            brackets += (word == ")") - (word == "(")
            depth += 0 if brackets else (word == ">") - (word == "<")
            if not depth and not brackets and word != "<":
                break
        return at

    def append(self, at: int, text: str) -> None:
        self.edits[at] = f"{self.edits.get(at, self.words[at])} {text}"

    def drop(self, at: int, last: int | None = None) -> None:
        self.edits |= dict.fromkeys(range(at, (last or at) + 1), "")


def own_files(text: str) -> set[str]:
    """Those behind a preprocessed text, without the system's headers and ours."""
    markers = [(_unescaped(name), set(flags.split())) for _, name, flags in _MARKER.findall(f"\n{text}")]
    return {file for file, _ in markers} - {file for file, flags in markers if {"1", "3"} <= flags}


def _unescaped(name: str) -> str:
    """A marker spells a file's name as a C string. The text was read as Latin-1, so that any bytes pass through."""
    return name.encode("latin-1").decode("unicode_escape").encode("latin-1").decode(errors="surrogateescape")
