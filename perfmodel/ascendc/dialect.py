"""Rewrites preprocessed Ascend C as plain C++. Every token stays on its line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from perfmodel.base.errors import InputError
from perfmodel.program.instructions import Source

_MARKER = re.compile(r'^# (\d+) "((?:[^"\\\n]|\\.)*)"([ \d]*)\n', re.MULTILINE)
_TOKEN = re.compile(
    r"""(?:u8|[uUL])?R"([^(\s]*)\(.*?\)\1" | "(?:[^"\\\n]|\\.)*" | '(?:[^'\\\n]|\\.)*' | ^\#[^\n]*
    | \.?\d(?:[eEpP][+-]|'\w|[\w.])* | \w+ | :: | -> | \S""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}

_UNDECLARED = "-1, -1"
_VECTOR_ONLY = "0, 1"
# Each kind is the AICs and the AIVs of one block.
_KEYWORDS = {"__vector__": _VECTOR_ONLY, "__cube__": "1, 0"}
_TASK_TYPES = {
    "KERNEL_TYPE_AIV_ONLY": _VECTOR_ONLY,
    "KERNEL_TYPE_MIX_AIV_1_0": _VECTOR_ONLY,
    "KERNEL_TYPE_AIC_ONLY": "1, 0",
    "KERNEL_TYPE_MIX_AIC_1_0": "1, 0",
    "KERNEL_TYPE_MIX_AIC_1_1": "1, 1",
    "KERNEL_TYPE_MIX_AIC_1_2": "1, 2",
}
# A file that has none of these cannot give an AIC any work.
_CUBE_WORDS = re.compile(r"A1|B1|C1|L1|CO1|AIC|g_coreType|Mmad\w*|LoadData\w*|Fixpipe|CrossCore\w+")


class Token(NamedTuple):
    text: str
    start: int
    source: Source


class Kernel(NamedTuple):
    name: str
    parameters: tuple[str, ...]


@dataclass
class Translation:
    """Of the program's own files. The system's headers and ours pass through unread."""

    original: str
    tokens: list[Token] = field(init=False)
    kernels: list[Kernel] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.tokens = list(_tokens(self.original))
        self._words = [token.text for token in self.tokens]
        self._edits: dict[int, str] = {}
        self._kinds: dict[str, str] = {}
        rules = {
            "<": self._launch,
            "[": self._placement,
            "__global__": self._kernel,
            "__simd_vf__": self._vector_function,
            "__mix__": self._drop_call,
            "__schedmode__": self._drop_call,
            "KERNEL_TASK_TYPE_DEFAULT": self._drop_call,
            **dict.fromkeys(_KEYWORDS, self._drop),
        }
        for at, word in enumerate(self._words):
            if word in rules:
                rules[word](at)

    @property
    def text(self) -> str:
        pieces: list[str] = []
        done = 0
        for at, new in sorted(self._edits.items()):
            old, start, _ = self.tokens[at]
            pieces += self.original[done:start], new
            done = start + len(old)
        return "".join([*pieces, self.original[done:]])

    @property
    def has_main(self) -> bool:
        return any(word == "main" and self._word(at + 1) == "(" for at, word in enumerate(self._words))

    @property
    def needs_cube_image(self) -> bool:
        kinds = set(self._kinds.values()) - {_VECTOR_ONLY}
        return self._mentions_cube() if kinds == {_UNDECLARED} else bool(kinds)

    def _mentions_cube(self) -> bool:
        """A file may keep all its cube code behind the cube image's macros, so those count too."""
        files = filter(Path.is_file, map(Path, {token.source.file for token in self.tokens}))
        return any(map(_CUBE_WORDS.fullmatch, set(self._words))) or any(
            b"__DAV_" in each.read_bytes() for each in files
        )

    def _word(self, at: int) -> str:
        return self._words[at] if 0 <= at < len(self._words) else ""

    def _closer(self, at: int) -> int:
        """Of the bracket at `at`."""
        opener, closer, depth = self._words[at], _CLOSERS[self._words[at]], 0
        for place in range(at, len(self._words)):
            depth += (self._words[place] == opener) - (self._words[place] == closer)
            if not depth:
                return place
        raise InputError(f"{self.tokens[at].source}: this {opener} is never closed")

    def _next(self, at: int, *wanted: str) -> int:
        """The first of these words from `at` on, outside any brackets that open there."""
        while at < len(self._words) and self._words[at] not in wanted:
            at = 1 + (self._closer(at) if self._words[at] in _CLOSERS else at)
        return at

    def _inside(self, at: int) -> list[str]:
        return self._words[at + 1 : self._closer(at)]

    def _append(self, at: int, text: str) -> None:
        self._edits[at] = f"{self._edits.get(at, self._words[at])} {text}"

    def _drop(self, at: int, last: int | None = None) -> None:
        self._edits |= dict.fromkeys(range(at, (last or at) + 1), "")

    def _drop_call(self, at: int) -> None:
        if self._word(at + 1) == "(":
            self._drop(at, self._closer(at + 1))

    def _placement(self, at: int) -> None:
        """`[host, aicore]`."""
        if self._word(at + 1) in ("host", "aicore") and set(self._inside(at)) - {"host", ","} == {"aicore"}:
            self._drop(at, self._closer(at))

    def _vector_function(self, at: int) -> None:
        self._drop(at)
        if self._word(body := self._next(at, "{", ";")) == "{":
            self._append(body, f'::perfmodel::VectorScope perfmodel_scope("{self._declared(at, body)[0]}");')

    def _declared(self, at: int, end: int) -> tuple[str, int]:
        """The name of the function that is declared from `at` on, and where its parameters open."""
        opener = self._next(at, "(")
        while opener < end and (self._word(opener - 1).startswith("__") or self._word(opener - 1) == "alignas"):
            opener = self._next(self._closer(opener) + 1, "(")
        if opener >= end:
            raise InputError(f"{self.tokens[at].source}: {self._words[at]} belongs before a function")
        return self._words[self._name_before(opener)], opener

    def _name_before(self, at: int) -> int:
        """Past any template arguments."""
        depth = brackets = 0
        while (at := at - 1) > 0:
            word = self._words[at]
            brackets += (word == ")") - (word == "(")
            depth += 0 if brackets else (word == ">") - (word == "<")
            if not depth and not brackets and word != "<":
                break
        return at

    def _kernel(self, at: int) -> None:
        self._edits[at] = '__attribute__((optimize("O0"), optnone))'  # as __aicore__ is
        body = self._next(at, "{", ";")
        name, opener = self._declared(at, body)
        first = next((place for place in range(at, 0, -1) if self._words[place - 1] in ";{}"), 0)
        last = self._closer(body) if self._word(body) == "{" else body
        kind = self._kinds[name] = self._kind(first, last) or self._kinds.get(name, _UNDECLARED)
        if self._word(body) == "{":
            self.kernels.append(kernel := Kernel(name, tuple(self._parameters(opener))))
            self._append(body, f'if (::perfmodel::describe("{name}", "{" ".join(kernel.parameters)}", {kind})) return;')

    def _kind(self, first: int, last: int) -> str | None:
        for at, word in enumerate(self._words[first:last], first):
            if word in _KEYWORDS:
                return _KEYWORDS[word]
            if word in ("__mix__", "KERNEL_TASK_TYPE_DEFAULT") and self._word(at + 1) == "(":
                given = " ".join(self._inside(at + 1))
                if word == "__mix__":
                    return given.replace(" ,", ",")
                if given not in _TASK_TYPES:
                    raise InputError(f"{self.tokens[at].source}: the kernel type {given} is not modelled")
                return _TASK_TYPES[given]
        return None

    def _parameters(self, opener: int) -> Iterator[str]:
        if self._inside(opener) in ([], ["void"]):
            return
        name, depth, defaulted = "_", 0, False
        for word in (*self._inside(opener), ","):
            depth += (word in "<([{") - (word in ">)]}")
            if word == "," and depth <= 0:
                yield name
                name, depth, defaulted = "_", 0, False
            elif not depth and not (defaulted := defaulted or word == "=") and word.isidentifier():
                name = word

    def _launch(self, at: int) -> None:
        if self._words[at : at + 3] != ["<"] * 3 or self._word(at - 1) == "operator":
            return
        end = self._next(at, ">", ";")
        while self._word(end) == ">" and self._words[end : end + 4] != [">", ">", ">", "("]:
            end = self._next(end + 1, ">", ";")
        if self._word(end) != ">":
            raise InputError(f"{self.tokens[at].source}: this <<< has no >>> with arguments after it")
        first = self._name_before(at)
        while self._word(first - 1) == "::":
            qualifier = self._word(first - 2)
            first -= 2 if qualifier.isidentifier() and qualifier not in ("return", "else") else 1
        opening = "::perfmodel::launch(::perfmodel::Site(), [](auto&&... perfmodel_arguments) {"
        self._edits[first] = f"{opening} {self._words[first]}"
        self._drop(at, at + 2)
        self._drop(end, end + 2)
        self._edits |= {at: "(perfmodel_arguments...); },", end: ")"}


def _tokens(text: str) -> Iterator[Token]:
    markers, system = list(_MARKER.finditer(text)), set()
    for marker, end in zip(markers, [*(marker.start() for marker in markers[1:]), len(text)], strict=True):
        line, file, flags = int(marker[1]), _unescaped(marker[2]), marker[3].split()
        if "1" in flags and "3" in flags:
            system.add(file)
        if file in system:
            continue
        done = marker.end()
        for token in _TOKEN.finditer(text, done, end):
            line += text.count("\n", done, done := token.start())
            if token[0][0] != "#":
                yield Token(token[0], done, Source(file, line))


def _unescaped(name: str) -> str:
    """A marker spells a file's name as a C string. The text was read as Latin-1, so that any bytes pass through."""
    return name.encode("latin-1").decode("unicode_escape").encode("latin-1").decode(errors="surrogateescape")
