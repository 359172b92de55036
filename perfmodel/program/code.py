"""What a line of a kernel says."""

import linecache
import os
from functools import lru_cache
from pathlib import Path

from perfmodel.program.instructions import Source


def code_at(source: Source) -> str:
    try:
        lines = _lines(source.file, os.stat(source.file).st_mtime_ns)  # the author may have edited it since
    except OSError:
        lines = linecache.getlines(source.file)  # such as a notebook's cell
    return lines[source.line - 1].strip()[:200] if 0 < source.line <= len(lines) else ""


@lru_cache(maxsize=64)
def _lines(file: str, _: int) -> list[str]:
    return Path(file).read_text("utf-8-sig", "replace").split("\n")
