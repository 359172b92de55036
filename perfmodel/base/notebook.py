"""The notebook that this process serves, if any."""

import sys
from typing import Any


def shell() -> Any:
    """IPython's, or None. It imports nothing."""
    ipython = sys.modules.get("IPython")
    return ipython and ipython.get_ipython()


def file_name(file: str) -> str:
    """`Cell In[3]` for the temporary file that a cell was compiled as, and any other file's own name."""
    cell = (running := shell()) and running.compile.format_code_name(file)
    return " ".join(cell) if cell else file
