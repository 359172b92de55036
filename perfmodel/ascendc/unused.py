"""Lets a library hold code that does not compile here, so long as the program does not use it.

The vendor's compiler reads a template only once it is used, and knows every name. Here a block that cannot be compiled
is emptied, and calls `perfmodel::lacks<n>` in its place. If that call reaches the object file, the block is needed.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from perfmodel.ascendc.compiler import Compiler
from perfmodel.ascendc.constants import defer_local_constants, initialise_members
from perfmodel.ascendc.declarations import declarations
from perfmodel.ascendc.diagnostics import Error, errors_in, lacking, refusal
from perfmodel.ascendc.dialect import Translation
from perfmodel.ascendc.specialisations import rewrite_specialisations
from perfmodel.base.errors import InputError

# As an error spells the type that `lacks` returns, and as an object file spells the function.
_NEEDED = re.compile(rb"(?:perfmodel::|')Lacking<(\d+)>|9perfmodel5lacksILi(\d+)E")


class Image:
    """One text on its way to an object file. A block is known by the index of its opening brace."""

    def __init__(self, compiler: Compiler, text: str, folder: Path) -> None:
        """Files under `folder` are the program's own, and must compile as they are. The rest are a library's."""
        self._compiler, self._tokens = compiler, Translation(text)
        found = list(declarations(self._tokens))
        if not compiler.is_clang:
            for rewrite in (rewrite_specialisations, initialise_members, defer_local_constants):
                rewrite(self._tokens, found)
        self._own = {file for file in self._tokens.files if Path(file).resolve().is_relative_to(folder.resolve())}
        self._functions = {
            each.body: each for each in found if each.opener and each.body and not self._is_own(each.body)
        }
        self._emptied: dict[int, list[Error]] = {}
        for at in lacking(self._tokens):
            if block := next(self._blocks_around(at), None):
                self._emptied[block] = []

    def compile(self, output: Path, missing: Mapping[str, str]) -> None:
        """Raises InputError if it fails, or needs a block that was emptied, or a header that is `missing`."""
        source = output.with_suffix(".cpp")
        while True:
            source.write_text(self._tokens.text({block: self._call(block) for block in self._emptied}), "latin-1")
            done = self._compiler.run(*self._compiler.flags, "-w", "-c", source, "-o", output)
            source.unlink()
            errors = errors_in(done.stderr.decode(errors="replace"))
            if not done.returncode or not self._empty_around(errors):
                break
        found = _NEEDED.findall(done.stderr if done.returncode else output.read_bytes())
        needed = sorted({int(first or second) for first, second in found} & self._emptied.keys())
        if done.returncode or needed or missing:
            errors = [*(error for block in needed for error in self._emptied[block]), *errors]
            raise self._refusal(errors, needed, missing, done.stderr.decode(errors="replace"))

    def _refusal(
        self, errors: Sequence[Error], needed: Sequence[int], missing: Mapping[str, str], said: str
    ) -> InputError:
        tokens = self._tokens
        failing = {at for error in errors for at in tokens.lines.get(error.place, ())}
        failing |= {at for block in needed for at in range(block, tokens.closer(block))}
        failing |= {at for source, words in tokens.lines.items() if source.file in self._own for at in words}
        return refusal(errors, missing, tokens, failing, said)

    def _empty_around(self, errors: Iterable[Error]) -> bool:
        """Whether any was found. An error of an instantiation is real, unless its name is in a discarded branch."""
        before = set(self._emptied)
        for error in errors:
            words = self._tokens.lines.get(error.place, ())
            innermost = (next((b for b in self._blocks_around(at) if b not in before), None) for at in words)
            for block in {block for block in innermost if block}:
                if not error.instantiated or (error.undeclared and block not in self._functions):
                    self._emptied.setdefault(block, []).append(error)
        return len(self._emptied) > len(before)

    def _blocks_around(self, at: int) -> Iterator[int]:
        """From the inside out: the branches of `if constexpr`, and then the function, if it is a library's."""
        if (function := self._function_at.get(at)) is not None:
            branches = (block for block in range(at - 1, function, -1) if block in self._branches)
            yield from (block for block in branches if self._tokens.closer(block) > at)
            yield function

    @cached_property
    def _function_at(self) -> dict[int, int]:
        return {at: body for body in self._functions for at in range(body + 1, self._tokens.closer(body))}

    @cached_property
    def _branches(self) -> set[int]:
        tokens, starts = self._tokens, set()
        for at, word in enumerate(tokens.words):
            if word == "constexpr" and tokens.word(at - 1) == "if" and tokens.word(at + 1) == "(":
                starts.add(start := tokens.closer(at + 1) + 1)
                if tokens.word(start) == "{" and tokens.word(tokens.closer(start) + 1) == "else":
                    starts.add(tokens.closer(start) + 2)
        return {start for start in starts if tokens.word(start) == "{"}

    def _call(self, block: int) -> str:
        """A function that deduces its type gets one that names the block, should an error come of it."""
        function = self._functions[self._function_at.get(block, block)]
        head = self._tokens.words[function.after_template : function.body]
        returns = "auto" in head and "->" not in head and "return" in self._tokens.inside(block)
        return f"{'return' if returns else ''} ::perfmodel::lacks<{block}>();"

    def _is_own(self, at: int) -> bool:
        return self._tokens.file(at) in self._own
