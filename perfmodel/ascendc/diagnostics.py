"""Turns a failed build into one message: every name that is not modelled, or else the compiler's first errors."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from perfmodel.ascendc.dialect import Translation
from perfmodel.ascendc.lines import code_at
from perfmodel.base.errors import InputError
from perfmodel.program.instructions import Source

MOST_ERRORS = 3
MOST_NAMES = 100

_HERE = Path(__file__).parent
_PLACE = re.compile(r"^(.+?):(\d+):(?:\d+:)? +(?:(?:fatal )?(error): )?(.*)", re.MULTILINE)
_UNDECLARED = re.compile(
    r"'(?:\w+::)*(\w+)'(?: in namespace '[\w:]+')? "
    r"(?:was not declared|is not a member|has not been declared|does not name)"
    r"|(?:member|type|template|namespace) named '(\w+)'|(?:undeclared identifier|unknown type name) '(\w+)'"
    r"|no arguments to '(\w+)' that depend"
)
_NO_OVERLOAD = re.compile(r"no matching (?:member )?(?:function for call to|constructor for initialization of) '(.*)")
_VENDORS = {"AscendC", "Reg", "MicroAPI", "Te", "platform_ascendc", "matmul_tiling", "ge", "gert"}
_VENDOR_STYLE = re.compile(r"(?:acl|ACL_|asc_|__|Hccl|REGIST|vector_)\w+|(?:thread|block|grid)(?:Idx|Dim)|dim3")
_VENDOR_HEADER = re.compile(r"(?:acl|lib|tiling|\w+_api|kernel_\w+|utils|graph|register|torch\w*|hccl)[/.]")
_OVERLOAD = "no modelled overload takes these arguments"


def not_modelled(places: Mapping[str, object]) -> InputError:
    """By what it is, the first place where the program uses it."""
    lines = [
        f"{place}: {what} is not modelled" if place else f"{what} is not modelled" for what, place in places.items()
    ]
    if len(lines) > 1:
        rest = [f"and {len(lines) - MOST_NAMES:,} more"] if len(lines) > MOST_NAMES else []
        lines = [f"{len(lines)} things that the program uses are not modelled:", *lines[:MOST_NAMES], *rest]
    return InputError("\n  ".join(lines))


def refusal(output: str, translation: Translation | None, missing: Mapping[str, str]) -> InputError:
    """`output` is the compiler's. `missing` gives the line that includes each header that was not found."""
    if own := next((name for name in missing if not _VENDOR_HEADER.match(name)), None):
        return InputError(f"{missing[own]}: cannot find the header {own}; name its folder with -I, or `source.include`")
    unknown: dict[str, object] = {f"the header {name}": place for name, place in missing.items()}
    for name, source in _unknown_names(output, translation) if translation else ():
        unknown.setdefault(name, source)
    errors = list(dict.fromkeys(_errors(output)))
    for source, text in errors:
        if (
            (called := _NO_OVERLOAD.match(text))
            and (name := _callee(called[1])) in _ours()
            and not unknown.keys() & {name}
        ):
            unknown.setdefault(f"{name} with these arguments", source)
    if unknown and (missing or (translation and not _plain_mistake(errors, unknown))):
        return not_modelled(unknown)
    shown = [f"{source}: {text}\n    {code_at(source)}".rstrip() for source, text in errors[:MOST_ERRORS]]
    return InputError("\n  ".join(["the program does not compile:", *(shown or _linker_errors(output))]))


def _plain_mistake(errors: list[tuple[Source, str]], unknown: Mapping[str, object]) -> bool:
    """An earlier error may be all that is wrong with a call's arguments."""
    return all(name.endswith("arguments") for name in unknown) and errors[0][0] not in unknown.values()


def _callee(quoted: str) -> str:
    name = re.sub(r"<[^(]*>", "", quoted).partition("(")[0]
    return re.split(r"\W", name.rpartition("::")[2])[0]


def _unknown_names(output: str, translation: Translation) -> Iterator[tuple[str, Source]]:
    """The compiler stops reading a statement at its first error, so the tokens are searched as well."""
    undeclared = {name for found in _UNDECLARED.finditer(output) for name in found.groups() if name}
    words = ["", "", *(token.text for token in translation.tokens), ""]
    extends = any(
        word == "namespace" and words[at + 1] in _VENDORS for at, word in enumerate(words) if words[at - 1] != "using"
    )
    for at, (name, _, source) in enumerate(translation.tokens, 2):
        scope = words[at - 2] if words[at - 1] == "::" else ""
        if scope in _VENDORS and name.isidentifier() and name != "template":
            if name in undeclared or (name not in _ours() and not extends):
                yield f"{scope}::{name}", source
        elif name in undeclared:
            called = name[0].isupper() and not name.isupper() and words[at + 1] in ("(", "<", "::")
            if called or scope in _ours() or _VENDOR_STYLE.fullmatch(name) or _of_ours(name, output):
                yield f"{scope}::{name}" if scope else name, source
        elif name.startswith(("__simt_", "__aicpu", "__launch_bounds", "__kfc_")):
            yield name, source


def _of_ours(member: str, output: str) -> bool:
    """Whether the compiler missed it in a class of the vendor's."""
    return any(f"'{member}'" in line and "AscendC::" in line for line in output.splitlines() if "member" in line)


def _errors(output: str) -> Iterator[tuple[Source, str]]:
    """One inside a header of ours or the system's is moved to the nearest line of the program that is cited with it."""
    places = [(Source(file, int(line)), error, text) for file, line, error, text in _PLACE.findall(output)]
    for at, (source, error, text) in enumerate(places):
        if error:
            before_first = "required from" in output  # as g++ has it; clang's notes follow their error
            nearby = places[at::-1] if before_first else places[at:]
            yield next((each for each, *_ in nearby if not _is_library(each)), source), text


def _is_library(source: Source) -> bool:
    return source.file.startswith((str(_HERE), "/usr/", "In file included", " ")) or "/ziglang/" in source.file


def _linker_errors(output: str) -> list[str]:
    undefined = dict.fromkeys(re.findall(r"undefined (?:reference to `|symbol: )([^'\n]*)", output))
    lines = [f"{name} is used, but no file of the program defines it" for name in undefined]
    return (lines or output.strip().splitlines())[:MOST_ERRORS]


@cache
def _ours() -> set[str]:
    """Every word of our headers, outside their comments."""
    texts = (re.sub("//.*", "", header.read_text("utf-8")) for header in (_HERE / "include").rglob("*.h"))
    return {word for text in texts for word in re.findall(r"\w+", text)}
