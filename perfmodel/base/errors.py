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
    return f"{nearest(word, names)} Valid: {', '.join(names) or 'none'}".lstrip()


def nearest(word: object, known: Iterable[str]) -> str:
    """A question about the name that was probably meant, or nothing."""
    names = {name.lower(): name for name in known}
    found = get_close_matches(str(word).lower()[:200], names, n=1)
    return f"Did you mean {names[found[0]]!r}?" if found else ""
