"""Turns a failed build into one message: every name that is not modelled, or else the compiler's first errors."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from perfmodel.ascendc.tokens import Tokens
from perfmodel.base.errors import InputError
from perfmodel.program.code import code_at
from perfmodel.program.instructions import Source

MOST_ERRORS = 3
MOST_NAMES = 100
MOST_LETTERS = 400  # of an error, which may spell out a template at any length

_HERE = Path(__file__).parent
_PLACE = re.compile(r"(.+?):(\d+):(?:\d+:)? +(?:(?:fatal |internal compiler )?(error): )?(.*)")
# g++ says where it is before its errors, and only when that changes. clang adds notes after each error.
_CONTEXT = re.compile(r".+?: (?:In|At) ")
_CHAIN_BEFORE = re.compile(r"(?:recursively )?required (?:from|by)")
_CHAIN_AFTER = re.compile(r"note: (?:in instantiation of|while substituting)")
_ASSERTION = re.compile(r"static(?: assertion|_assert) failed(?: due to requirement '.*?'(?=[ :]|$))?:? ?(.*)")
_UNDECLARED = re.compile(
    r"'(?:\w+::)*(\w+)'(?: in namespace '[\w:]+')? "
    r"(?:was not declared|is not a member|has not been declared|does not name)"
    r"|(?:member|type|template|namespace) named '(\w+)'|(?:undeclared identifier|unknown type name) '(\w+)'"
    r"|no arguments to '(\w+)' that depend"
)
_NO_OVERLOAD = re.compile(r"no matching (?:member )?(?:function for call to|constructor for initialization of) '(.*)")
_VENDORS = {"AscendC", "Reg", "MicroAPI", "Te", "platform_ascendc", "matmul_tiling", "ge", "gert"}
_VENDOR_STYLE = re.compile(
    r"(?:acl|ACL_|asc_|__|(?:load|copy)_(?:gm|ubuf|cbuf|matrix)_|Hccl|REGIST|vector_)\w+|(?:thread|block|grid)(?:Idx|Dim)|dim3"
)
_VENDOR_HEADER = re.compile(r"(?:acl|lib|tiling|\w+_api|kernel_\w+|utils|graph|register|torch\w*|hccl)[/.]")


class Error(NamedTuple):
    place: Source
    text: str
    chain: list[Source]
    """The lines that instantiated it, from the inside out."""

    @property
    def instantiated(self) -> bool:
        return bool(self.chain)

    @property
    def undeclared(self) -> str | None:
        found = _UNDECLARED.search(self.text)
        return found and next(filter(None, found.groups()))

    @property
    def source(self) -> Source:
        """One inside a header of ours or the system's is moved to the nearest line of the program."""
        return next((each for each in (self.place, *self.chain) if not _is_system(each)), self.place)


def errors_in(output: str) -> list[Error]:
    errors: list[Error] = []
    chain: list[Source] = []
    for line in output.splitlines():
        if _CONTEXT.match(line) and not _PLACE.match(line):
            chain = []
        elif (found := _PLACE.match(line)) and not line.startswith(("In file included", " ")):
            source, text = Source(found[1], int(found[2])), found[4]
            if found[3]:
                crashed = "internal compiler error" in line
                errors.append(Error(source, "the compiler crashes here; try clang++" if crashed else text, list(chain)))
            elif _CHAIN_BEFORE.match(text):
                chain.append(source)
            elif errors and _CHAIN_AFTER.match(text):
                errors[-1].chain.append(source)
    return errors


class _NotModelled(InputError):
    places: Mapping[str, object]


def merged(failures: Sequence[BaseException]) -> BaseException:
    """Of the two images, which may each lack names of their own."""
    lists = [failure.places for failure in failures if isinstance(failure, _NotModelled)]
    return not_modelled({**lists[0], **lists[-1], **lists[0]}) if len(lists) == len(failures) else failures[0]


def not_modelled(places: Mapping[str, object]) -> InputError:
    """By what it is, the first place where the program uses it."""
    lines = [
        f"{place}: {what} is not modelled" if place else f"{what} is not modelled" for what, place in places.items()
    ]
    if len(lines) > 1:
        rest = [f"and {len(lines) - MOST_NAMES:,} more"] if len(lines) > MOST_NAMES else []
        lines = [f"{len(lines)} things that the program uses are not modelled:", *lines[:MOST_NAMES], *rest]
    if own := [name for name in places if name.isidentifier() and not _VENDOR_STYLE.fullmatch(name)]:
        lines.append(f"If {own[0]} is your own, it is misspelt or not yet declared.")
    error = _NotModelled("\n  ".join(lines))
    error.places = places
    return error


def refusal(
    errors: Sequence[Error],
    missing: Mapping[str, str],
    tokens: Tokens | None = None,
    failing: Collection[int] = (),
    output: str = "",
) -> InputError:
    """`missing` gives the line that includes each header that was not found. Of the `tokens`, only those that are
    `failing` are searched for names. `output` is the compiler's, for when no error has a line."""
    if own := next((name for name in missing if not _VENDOR_HEADER.match(name)), None):
        return InputError(f"{missing[own]}: cannot find the header {own}; name its folder with -I, or `source.include`")
    unknown: dict[str, object] = {f"the header {name}": place for name, place in missing.items()}
    if tokens:
        for name, source in _unknown_names(errors, tokens, failing):
            unknown.setdefault(name, source)
        if not unknown and errors and (assertion := _ASSERTION.match(errors[0].text)):
            return _failed_assertion(errors[0], assertion[1].strip('"'))
        for error in errors:
            called = _NO_OVERLOAD.match(error.text)
            if called and (name := _callee(called[1])) in tokens.ours and name not in unknown:
                unknown.setdefault(f"{name} with these arguments", error.source)
    if unknown and (missing or not _plain_mistake(errors, unknown)):
        return not_modelled(unknown)
    first = list(dict.fromkeys((error.source, error.text[:MOST_LETTERS]) for error in errors))[:MOST_ERRORS]
    shown = [f"{source}: {text}\n    {code_at(source)}".rstrip() for source, text in first]
    return InputError("\n  ".join(["the program does not compile:", *(shown or _linker_errors(output))]))


def _failed_assertion(error: Error, message: str) -> InputError:
    """What follows from it is left out. The program's line is the innermost in the file where the chain starts."""
    chain = [each for each in error.chain if not _is_system(each)]
    user = next((each for each in chain if each.file == chain[-1].file), error.source)
    where = f" ({error.place})" if user != error.place and not _is_system(error.place) else ""
    return InputError(f"{user}: a static_assert fails: {message or code_at(error.place)}{where}")


def _plain_mistake(errors: Sequence[Error], unknown: Mapping[str, object]) -> bool:
    """An earlier error may be all that is wrong with a call's arguments, or with a name that may be the user's."""
    first = errors[0].undeclared if errors else None
    if first and first not in unknown and all(name.isidentifier() for name in unknown):
        return not any(map(_VENDOR_STYLE.fullmatch, unknown))
    return all(name.endswith("arguments") for name in unknown) and errors[0].source not in unknown.values()


def _callee(quoted: str) -> str:
    name = re.sub(r"<[^(]*>", "", quoted).partition("(")[0]
    return re.split(r"\W", name.rpartition("::")[2])[0]


def lacking(tokens: Tokens) -> list[int]:
    """The names in a namespace of the vendor's that neither we declare, nor the program itself."""
    words, known = tokens.words, tokens.ours | {"template"}
    vendors = [at for at, word in enumerate(words) if word in _VENDORS]
    for at in vendors:
        if tokens.word(at - 1) == "namespace" and tokens.word(body := tokens.next(at, "{", ";")) == "{":
            if "namespace" in (added := tokens.inside(body)):  # it may bring in any name
                return []
            known.update(added)
    names = (at + 2 for at in vendors if tokens.word(at + 1) == "::" and tokens.word(at + 2).isidentifier())
    return [at for at in names if words[at] not in known]


def _unknown_names(errors: Sequence[Error], tokens: Tokens, failing: Collection[int]) -> Iterator[tuple[str, Source]]:
    """The compiler stops reading a statement at its first error, so the tokens are searched as well."""
    undeclared, lacked = {error.undeclared for error in errors}, set(lacking(tokens))
    of_members = (error for error in errors if "member" in error.text and "AscendC::" in error.text)
    members = {(error.undeclared, error.place) for error in of_members}
    for at in sorted(failing):
        name, scope = tokens.words[at], tokens.word(at - 2) if tokens.word(at - 1) == "::" else ""
        if at in lacked or name.startswith(("__simt_", "__aicpu", "__launch_bounds", "__kfc_")):
            yield f"{scope}::{name}" if scope else name, tokens.source(at)
        elif (name, tokens.source(at)) in members:
            yield f"{scope}::{name}" if scope else f"the member {name}", tokens.source(at)
        elif name in undeclared and scope != "std":
            called = not name.isupper() and name not in tokens.ours and tokens.word(at + 1) in ("(", "<", "::")
            if (called and name[0].isupper()) or scope in tokens.ours or _VENDOR_STYLE.fullmatch(name):
                yield f"{scope}::{name}" if scope else name, tokens.source(at)


def _is_system(source: Source) -> bool:
    return source.file.startswith((str(_HERE), "/usr/")) or "/ziglang/" in source.file


def _linker_errors(output: str) -> list[str]:
    undefined = dict.fromkeys(re.findall(r"undefined (?:reference to `|symbol: )([^'\n]*)", output))
    lines = [f"{name} is used, but no file of the program defines it" for name in undefined]
    said = [line for line in output.splitlines() if not line.startswith(("In file included", " "))]
    return (lines or said)[:MOST_ERRORS]
