"""What the user should know before any result: input that may not do what was meant, or a long wait."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from perfmodel.base.text import printable


class Notice(UserWarning):
    pass


def notify(message: str) -> None:
    """It cites the line that called into this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("perfmodel.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, Notice, stacklevel=level)


@contextmanager
def notices_kept() -> Iterator[list[str]]:
    """The list grows as they are shown, so that a page can repeat them."""
    kept, others = list[str](), warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if category is Notice:
            kept.append(str(message))
        others(message, category, *where, **more)

    with warnings.catch_warnings(action="always", category=Notice):
        warnings.showwarning = show
        yield kept


@contextmanager
def notices_printed() -> Iterator[None]:
    """Each once, as a plain line on standard error."""
    others, shown = warnings.showwarning, set()

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if category is not Notice:
            others(message, category, *where, **more)
        elif str(message) not in shown:
            shown.add(str(message))
            print(f"note: {printable(message)}", file=sys.stderr, flush=True)

    with warnings.catch_warnings(action="always", category=Notice):
        warnings.showwarning = show
        yield
