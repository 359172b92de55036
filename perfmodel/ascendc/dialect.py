"""Rewrites preprocessed Ascend C as plain C++. Every token stays on its line."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from perfmodel.ascendc.tokens import Tokens
from perfmodel.base.errors import InputError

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


class Kernel(NamedTuple):
    name: str
    parameters: tuple[str, ...]


class Outline(NamedTuple):
    """What a run needs to know of a program's text."""

    has_main: bool
    kernels: list[Kernel]
    needs_cube_image: bool


class Translation(Tokens):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._kernels: list[Kernel] = []
        self._kinds: dict[str, str] = {}
        rules = {
            "<": self._launch,
            "[": self._placement,
            "__global__": self._kernel,
            "__simd_vf__": self._vector_function,
            "__mix__": self._drop_call,
            "__schedmode__": self._drop_call,
            "KERNEL_TASK_TYPE_DEFAULT": self._drop_call,
            **dict.fromkeys(_KEYWORDS, self.drop),
        }
        for at, word in enumerate(self.words):
            if word in rules:
                rules[word](at)

    @property
    def outline(self) -> Outline:
        has_main = any(word == "main" and self.word(at + 1) == "(" for at, word in enumerate(self.words))
        kinds = set(self._kinds.values()) - {_VECTOR_ONLY}
        return Outline(has_main, self._kernels, self._mentions_cube() if kinds == {_UNDECLARED} else bool(kinds))

    def _mentions_cube(self) -> bool:
        """A file may keep all its cube code behind the cube image's macros, so those count too."""
        files = filter(Path.is_file, map(Path, self.files))
        return any(map(_CUBE_WORDS.fullmatch, set(self.words))) or any(b"__DAV_" in each.read_bytes() for each in files)

    def _drop_call(self, at: int) -> None:
        if self.word(at + 1) == "(":
            self.drop(at, self.closer(at + 1))

    def _placement(self, at: int) -> None:
        """`[host, aicore]`."""
        if self.word(at + 1) in ("host", "aicore") and set(self.inside(at)) - {"host", ","} == {"aicore"}:
            self.drop(at, self.closer(at))

    def _vector_function(self, at: int) -> None:
        self.drop(at)
        if self.word(body := self.next(at, "{", ";")) == "{":
            self.append(body, f'::perfmodel::VectorScope perfmodel_scope("{self._declared(at, body)[0]}");')

    def _declared(self, at: int, end: int) -> tuple[str, int]:
        """The name of the function that is declared from `at` on, and where its parameters open."""
        opener = self.next(at, "(")
        while opener < end and (self.word(opener - 1).startswith("__") or self.word(opener - 1) == "alignas"):
            opener = self.next(self.closer(opener) + 1, "(")
        if opener >= end:
            raise InputError(f"{self.source(at)}: {self.words[at]} belongs before a function")
        return self.words[self.name_before(opener)], opener

    def _kernel(self, at: int) -> None:
        self.edits[at] = '__attribute__((optimize("O0"), optnone))'  # as __aicore__ is
        body = self.next(at, "{", ";")
        name, opener = self._declared(at, body)
        first = next((place for place in range(at, 0, -1) if self.words[place - 1] in ";{}"), 0)
        last = self.closer(body) if self.word(body) == "{" else body
        kind = self._kinds[name] = self._kind(first, last) or self._kinds.get(name, _UNDECLARED)
        if self.word(body) == "{":
            self._kernels.append(kernel := Kernel(name, tuple(self._parameters(opener))))
            self.append(body, f'if (::perfmodel::describe("{name}", "{" ".join(kernel.parameters)}", {kind})) return;')

    def _kind(self, first: int, last: int) -> str | None:
        for at, word in enumerate(self.words[first:last], first):
            if word in _KEYWORDS:
                return _KEYWORDS[word]
            if word in ("__mix__", "KERNEL_TASK_TYPE_DEFAULT") and self.word(at + 1) == "(":
                given = " ".join(self.inside(at + 1))
                if word == "__mix__":
                    return given.replace(" ,", ",")
                if given not in _TASK_TYPES:
                    raise InputError(f"{self.source(at)}: the kernel type {given} is not modelled")
                return _TASK_TYPES[given]
        return None

    def _parameters(self, opener: int) -> Iterator[str]:
        if self.inside(opener) in ([], ["void"]):
            return
        name, depth, defaulted = "_", 0, False
        for word in (*self.inside(opener), ","):
            depth += (word in "<([{") - (word in ">)]}")
            if word == "," and depth <= 0:
                yield name
                name, depth, defaulted = "_", 0, False
            elif not depth and not (defaulted := defaulted or word == "=") and word.isidentifier():
                name = word

    def _launch(self, at: int) -> None:
        if self.words[at : at + 3] != ["<"] * 3 or self.word(at - 1) == "operator":
            return
        end = self.next(at, ">", ";")
        while self.word(end) == ">" and self.words[end : end + 4] != [">", ">", ">", "("]:
            end = self.next(end + 1, ">", ";")
        if self.word(end) != ">":
            raise InputError(f"{self.source(at)}: this <<< has no >>> with arguments after it")
        first = self.name_before(at)
        while self.word(first - 1) == "::":
            qualifier = self.word(first - 2)
            first -= 2 if qualifier.isidentifier() and qualifier not in ("return", "else") else 1
        opening = "::perfmodel::launch(::perfmodel::Site(), [](auto&&... perfmodel_arguments) {"
        self.edits[first] = f"{opening} {self.words[first]}"
        self.drop(at, at + 2)
        self.drop(end, end + 2)
        self.edits |= {at: "(perfmodel_arguments...); },", end: ")"}
