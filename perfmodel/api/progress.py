"""A bar for long work in a notebook. Elsewhere a function is silent, unless its caller gives a callback."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module

from perfmodel.base.notebook import shell

Progress = Callable[[int, int], None]
"""Takes the steps done, and the most that there may be."""

_SECONDS = 0.25  # between updates


@contextmanager
def shown_progress(message: str, given: Progress | None) -> Iterator[Progress | None]:
    """The bar is a plain element, so it needs no widget extension. It goes when the work ends."""
    if given or not hasattr(shell(), "kernel"):  # IPython in a terminal has none
        yield given
        return
    bar, due = import_module("IPython.display").DisplayHandle(), 0.0

    def advance(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due, text = time.monotonic() + _SECONDS, f"{message}: {done:,} of {total:,}"
            html = f'<progress value="{done}" max="{total}"></progress> {text}'
            bar.update({"text/plain": text, "text/html": html}, raw=True)

    bar.display({"text/plain": message}, raw=True)
    try:
        yield advance
    finally:
        bar.update({"text/plain": "", "text/html": ""}, raw=True)
