"""Spreads NumPy's work on large arrays, which does not hold the GIL, over the host's cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

MAX_THREADS = 4  # each has its own temporaries

Part = TypeVar("Part")
Returned = TypeVar("Returned")


def on_all_cores(function: Callable[[Part], Returned], parts: Sequence[Part]) -> list[Returned]:
    """The results are in order, so they do not depend on the number of cores."""
    context = copy_context()  # it holds NumPy's error state
    with ThreadPoolExecutor(min(MAX_THREADS, os.cpu_count() or 1)) as threads:
        return list(threads.map(lambda part: context.copy().run(function, part), parts))
