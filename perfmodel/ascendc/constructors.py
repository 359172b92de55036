"""Lets a constexpr constructor set a member in its body. clang does; g++ wants the member initialised first."""

from collections.abc import Sequence

from perfmodel.ascendc.declarations import Declaration
from perfmodel.ascendc.tokens import Tokens


def initialise_members(tokens: Tokens, declarations: Sequence[Declaration]) -> None:
    """Gives `{}` to the declaration of each such member, if it has no value yet."""
    names = {each.body: tokens.word(each.after_template + 1) for each in declarations if not each.opener}
    for each in declarations:
        if not (each.opener and each.body and each.owner and tokens.word(each.opener - 1) == names[each.owner]):
            continue
        if "constexpr" not in tokens.words[each.after_template : each.opener]:
            continue
        body = range(each.body, tokens.closer(each.body))
        assigned = {tokens.words[at] for at in body if tokens.word(_after_subscripts(tokens, at)) == "="}
        assigned -= set(tokens.words[tokens.closer(each.opener) : each.body])
        for at in tokens.level(each.owner + 1, tokens.closer(each.owner)):
            if tokens.words[at] in assigned and _is_declared_at(tokens, at):
                end = _after_subscripts(tokens, at)
                tokens.edits[end] = f"{{}}{tokens.words[end]}"


def _is_declared_at(tokens: Tokens, at: int) -> bool:
    first = next(place for place in range(at, 0, -1) if tokens.words[place - 1] in (";", "{", "}", ":"))
    plain = not {"=", "(", "static", "using", "template"} & set(tokens.words[first:at])
    return plain and tokens.word(_after_subscripts(tokens, at)) in (";", ",")


def _after_subscripts(tokens: Tokens, name: int) -> int:
    return next(at for at in tokens.level(name + 1) if tokens.words[at] != "[")
