"""What a line of the program says."""

import os
import re
from functools import lru_cache
from pathlib import Path

from perfmodel.program.instructions import Source

# Where a statement names the buffer or the allocation that it makes.
_NAMED = re.compile(
    r"(?:InitBuf\w+|PopStackBuffer)\s*(?:<.*?>)?\(\s*(?:this->)?(\w+)|aclrtMalloc\s*\([^,]*&\s*\(?(\w+)"
    r"|LocalTensor\s*<.*?>\s+(\w+)|(\w+)(?:\[.*?\])?\s*=[^=;]*(?:Alloc|LocalTensor)"
)


def code_at(source: Source) -> str:
    try:
        lines = _lines(source.file, os.stat(source.file).st_mtime_ns)
    except OSError:
        return ""
    return lines[source.line - 1].strip()[:200] if 0 < source.line <= len(lines) else ""


def variable_at(source: Source) -> str | None:
    """A call is cited by its last line, so the statement may have begun a little earlier."""
    statement = code_at(source)
    for back in (1, 2):
        earlier = code_at(source._replace(line=source.line - back))
        if not earlier.endswith(("=", "(", ",")):
            break
        statement = f"{earlier} {statement}"
    found = _NAMED.search(statement)
    return found and next(filter(None, found.groups()))


@lru_cache(maxsize=64)
def _lines(file: str, _: int) -> list[str]:
    return Path(file).read_text("utf-8-sig", "replace").split("\n")
