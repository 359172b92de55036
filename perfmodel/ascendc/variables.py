"""Finds the program's own name for a buffer or an allocation."""

import re

from perfmodel.program.code import code_at
from perfmodel.program.instructions import Source

# Where a statement names the buffer or the allocation that it makes.
_NAMED = re.compile(
    r"(?:InitBuf\w+|PopStackBuffer)\s*(?:<.*?>)?\(\s*(?:this->)?(\w+)|aclrtMalloc\s*\([^,]*&\s*\(?(\w+)"
    r"|LocalTensor\s*<.*?>\s+(\w+)|(\w+)(?:\[.*?\])?\s*=[^=;]*(?:Alloc|LocalTensor)"
)


def variable_at(source: Source) -> str | None:
    """A call is cited by its last line, so the statement may have begun a little earlier."""
    statement = code_at(source)
    for back in (1, 2):
        earlier = code_at(source._replace(line=source.line - back))
        if not earlier.endswith(("=", "(", ",")):
            break
        statement = f"{earlier} {statement}"
    names = {next(filter(None, found)) for found in _NAMED.findall(statement)}
    return names.pop() if len(names) == 1 else None  # of several on a line, nothing tells which
