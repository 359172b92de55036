"""Rewrites an explicit specialisation inside a class, which g++ refuses, as a template that means the same.

A class's becomes a partial specialisation, on one more parameter. A function's becomes an overload that is enabled
for those arguments alone. One that fits neither form is left for the compiler to refuse.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from perfmodel.ascendc.declarations import Declaration
from perfmodel.ascendc.tokens import Tokens

_TYPES = ("class", "typename")


class _Parameter(NamedTuple):
    kind: str
    """`class`, or the type of a value."""
    name: str
    default: str

    def equals(self, name: str, argument: str) -> str:
        return f"::std::is_same_v<{name}, {argument}>" if self.kind in _TYPES else f"({name} == ({argument}))"


def rewrite_specialisations(tokens: Tokens, declarations: Iterable[Declaration]) -> None:
    families: dict[object, list[Declaration]] = defaultdict(list)
    for each in declarations:
        if each.owner is not None and each.first != each.after_template:
            arity = each.opener and len(tokens.listed(each.opener))
            families[each.owner, tokens.word(_name(tokens, each)), arity].append(each)
    for family in families.values():
        explicit = [each for each in family if each.after_template == each.first + 3]
        primaries = [each for each in family if each not in explicit and tokens.word(_name(tokens, each) + 1) != "<"]
        if explicit and primaries:
            if primaries[0].opener is None:
                _classes(tokens, primaries, explicit)
            elif len(primaries) == 1:
                _functions(tokens, primaries[0], explicit)


def _classes(tokens: Tokens, primaries: Sequence[Declaration], explicit: Sequence[Declaration]) -> None:
    parameters = _parameters(tokens, primaries[0])
    for each in primaries:
        tokens.edits[each.after_template - 1] = ", class = void>" if each is primaries[0] else ", class>"
    for each in explicit:
        given = tokens.listed(_name(tokens, each) + 1)
        defaults = "".join(f", {parameter.default}" for parameter in parameters[len(given) :])
        tokens.append(each.first + 1, "class PerfmodelVoid")
        tokens.edits[given[-1].stop] = f"{defaults}, PerfmodelVoid>"


def _functions(tokens: Tokens, primary: Declaration, explicit: Sequence[Declaration]) -> None:
    parameters, others = _parameters(tokens, primary), []
    static = "static" if "static" in tokens.words[primary.after_template : primary.opener] else ""
    for each in explicit:
        assert each.opener
        arguments = _arguments(tokens, each, primary, parameters)
        if not arguments:
            continue
        own = [(f"perfmodel_{place}", *pair) for place, pair in enumerate(zip(parameters, arguments, strict=True))]
        header = "".join(f"{one.kind} {name} = {one.default or argument}, " for name, one, argument in own)
        tokens.append(each.first + 1, header + _only_if(one.equals(name, argument) for name, one, argument in own))
        tokens.append(each.first + 2, static)
        if (after_name := _name(tokens, each) + 1) < each.opener:
            tokens.drop(after_name, each.opener - 1)
        others.append(f"!({' && '.join(one.equals(one.name, argument) for _, one, argument in own)})")
    if others:
        for place, parameter in zip(tokens.listed(primary.first + 1), parameters, strict=True):
            if parameter.name not in tokens.words[place.start : place.stop]:
                tokens.append(min(tokens.next(place.start, "="), place.stop) - 1, parameter.name)
        tokens.edits[primary.after_template - 1] = f", {_only_if(others)}>"


def _only_if(conditions: Iterable[str]) -> str:
    return f"::std::enable_if_t<{' && '.join(conditions)}, int> = 0"


def _arguments(tokens: Tokens, each: Declaration, primary: Declaration, parameters: Sequence[_Parameter]) -> list[str]:
    """Those that are not written out are deduced or are defaults. Empty if one is not found."""
    assert each.opener
    assert primary.opener
    after_name = _name(tokens, each) + 1
    given = [tokens.spelling(item) for item in tokens.listed(after_name) if item] if after_name < each.opener else []
    for parameter in parameters[len(given) :]:
        deduced = ""
        for general, own in zip(tokens.listed(primary.opener), tokens.listed(each.opener), strict=True):
            pattern = tokens.words[general.start : general.stop]
            if parameter.name in pattern:  # it stands for what lies between the same words before it and after it
                before = pattern.index(parameter.name)
                deduced = tokens.spelling(own[before : len(own) - len(pattern) + before + 1])
        given.append(deduced or parameter.default)
    return given if all(given) and len(given) == len(parameters) else []


def _parameters(tokens: Tokens, primary: Declaration) -> list[_Parameter]:
    parameters = []
    for place, item in enumerate(tokens.listed(primary.first + 1)):
        equals = min(tokens.next(item.start, "="), item.stop)
        kind, name = tokens.words[item.start : equals], f"perfmodel_{place}"
        if len(kind) > 1 and kind[-1].isidentifier() and kind[-2] != "::":
            name = kind.pop()
        parameters.append(_Parameter(" ".join(kind), name, tokens.spelling(range(equals + 1, item.stop))))
    return parameters


def _name(tokens: Tokens, declaration: Declaration) -> int:
    """Its last word, which for the call operator is a bracket."""
    return tokens.name_before(declaration.opener) if declaration.opener else declaration.after_template + 1
