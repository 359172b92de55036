"""The parts of the manual that come from the code. `make docs` writes them, and a test fails if they are stale.

A page asks for one by its function's name, with the two lines `<!-- generated: NAME -->` and `<!-- end -->`.
"""

import re
from pathlib import Path

from docs.tables.names import names
from docs.tables.reference import chips, commands, models, overheads, parameters, scenarios
from docs.tables.rules import rules

PAGES = sorted(Path(__file__).parents[1].glob("*.md"))
PARTS = {part.__name__: part for part in (chips, commands, models, names, overheads, parameters, rules, scenarios)}
MARKED = re.compile(r"^(<!-- generated: (\w+) -->)$.*?^(<!-- end -->)$", re.MULTILINE | re.DOTALL)


def refreshed(text):
    return MARKED.sub(lambda found: f"{found[1]}\n\n{PARTS[found[2]]()}\n{found[3]}", text)
