"""Finds the classes and the functions that a program declares, by their brackets alone."""

from collections.abc import Iterator
from typing import NamedTuple

from perfmodel.ascendc.tokens import Tokens

_CLASSES = ("struct", "class", "union")
_NOT_FUNCTIONS = ("__attribute__", "alignas", "decltype", "static_assert", "__mix__", "__schedmode__")


class Declaration(NamedTuple):
    """Each number is the index of a word."""

    first: int
    after_template: int
    """The first word after `template <...>`; `first` if it is no template."""
    opener: int | None
    """Of a function's parameters. A class has none."""
    body: int | None
    owner: int | None
    """The body of the class that it is a member of."""


def declarations(
    tokens: Tokens, at: int = 0, end: int | None = None, owner: int | None = None
) -> Iterator[Declaration]:
    """Those inside a function are left out."""
    words, end = tokens.words, len(tokens.words) if end is None else end
    while at < end:
        first = at = at + 2 if words[at] in ("public", "protected", "private") else at
        while tokens.word(at) == "template" and tokens.word(at + 1) == "<":
            at = tokens.listed(at + 1)[-1].stop + 1
        if (last := tokens.next(at, "{", ";")) >= end:
            return
        body = last if words[last] == "{" else None
        if "namespace" in words[at : at + 2] or (words[at] == "extern" and last == at + 2):
            yield from declarations(tokens, last + 1, tokens.closer(last)) if body else ()
        elif (opener := _parameters(tokens, at, last)) is not None:
            last = _past_initialisers(tokens, opener, last)
            body = last if tokens.word(last) == "{" else None
            yield Declaration(first, at, opener, body, owner)
        elif words[at + (words[at] == "typedef")] in _CLASSES:
            yield Declaration(first, at, None, body, owner)
            yield from declarations(tokens, last + 1, tokens.closer(last), last) if body else ()
        at = 1 + (tokens.closer(last) if body else last)


def _parameters(tokens: Tokens, first: int, end: int) -> int | None:
    depth = 0
    for at in tokens.level(first, end):
        word = tokens.words[at]
        if word == "operator":
            return tokens.next(at + 2, "(")
        depth += (word == "<") - (word == ">")
        if depth <= 0 and word == "=":
            break
        if depth <= 0 and word == "(" and tokens.word(at - 1) not in _NOT_FUNCTIONS:
            return at
    return None


def _past_initialisers(tokens: Tokens, opener: int, last: int) -> int:
    """A constructor's may have braces of their own."""
    if tokens.next(opener, ":", "{", ";") < last:
        while tokens.word(last) == "{" and tokens.word(last - 1) not in (")", "}", "."):
            last = tokens.next(tokens.closer(last) + 1, "{", ";")
    return last
