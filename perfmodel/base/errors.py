"""The two ways in which a command fails."""

from collections.abc import Iterable
from difflib import get_close_matches

KeyPath = tuple[str | int, ...]


class InputError(ValueError):
    """The input is refused (exit status 2). `key` is the offending entry, so that its line can be named."""

    def __init__(self, message: str, key: KeyPath = ()) -> None:
        super().__init__(message)
        self.key = key


class KernelFault(RuntimeError):
    """The kernel would corrupt data or hang on a real chip (exit status 1)."""


def choices(word: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest valid one, then all of them."""
    names = list(known)
    nearest = get_close_matches(str(word).lower(), names, n=1)
    hint = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return f"{hint}Valid: {', '.join(names) or 'none'}"
