"""Rewrites two ways of making a constant that clang takes and g++ does not."""

from collections.abc import Sequence

from perfmodel.ascendc.declarations import Declaration
from perfmodel.ascendc.tokens import Tokens


def initialise_members(tokens: Tokens, declarations: Sequence[Declaration]) -> None:
    """g++ wants a member that a constexpr constructor sets in its body to be initialised first. It gets `{}`."""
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


def defer_local_constants(tokens: Tokens, declarations: Sequence[Declaration]) -> None:
    """g++ crashes on a template's static struct that is itself a template's argument, unless its type is dependent.

    A type that mentions a local class is.
    """
    for each in declarations:
        if each.opener and each.body and "static" in (words := tokens.inside(each.body)):
            triples = zip(words, words[1:], words[2:], strict=False)
            arguments = {word for before, word, after in triples if before in ("<", ",") and after in (",", ">")}
            for first in range(each.body + 3, tokens.closer(each.body)):
                if set(tokens.words[first - 2 : first]) == {"static", "constexpr"} and tokens.words[first] != "auto":
                    name = tokens.next(first, "=", "{", "[", "(", ";") - 1
                    braced = tokens.word(name + 1) == "{" or tokens.words[name + 1 : name + 3] == ["=", "{"]
                    if braced and tokens.words[name] in arguments:
                        tokens.edits[first] = f"typename ::std::conditional<true, {tokens.words[first]}"
                        tokens.append(name - 1, ", struct PerfmodelLocal>::type")


def _is_declared_at(tokens: Tokens, at: int) -> bool:
    first = next(place for place in range(at, 0, -1) if tokens.words[place - 1] in (";", "{", "}", ":"))
    plain = not {"=", "(", "static", "using", "template"} & set(tokens.words[first:at])
    return plain and tokens.word(_after_subscripts(tokens, at)) in (";", ",")


def _after_subscripts(tokens: Tokens, name: int) -> int:
    return next(at for at in tokens.level(name + 1) if tokens.words[at] != "[")
