"""What the reports of `model` and `profile` share."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from perfmodel.base.text import printable
from perfmodel.report import terminal
from perfmodel.report.html import Section, Table
from perfmodel.study.scenario import FORMAT_VERSION

SCENARIOS = "scenarios"
ROWS_SHOWN = 15  # in the terminal
_LONGEST_CELL = 60


def duration(us: float) -> str:
    unit, size = next((each for each in (("s", 1e6), ("ms", 1e3)) if us >= each[1]), ("us", 1))
    return f"{us / size:,.2f} {unit}"


def cell(us: float | None) -> str:
    return "-" if us is None else f"{us:,.2f}"


def scenario_name(number: int, name: str) -> str:
    return "-".join([f"{number:02}", *re.findall("[a-z0-9]+", name.lower()[:40])]) + ".yaml"


def scenario_file(description: str, scenario: Mapping[str, Any]) -> bytes:
    """JSON's values are YAML's too."""
    lines = [f"version: {FORMAT_VERSION}", f"description: {json.dumps(printable(description)[:500])}"]
    for key, value in scenario.items():
        if isinstance(value, Mapping):
            lines += [f"{key}:", *(f"  {name}: {json.dumps(part)}" for name, part in value.items())]
        else:
            lines.append(f"{key}: {json.dumps(value)}")
    if "overheads" in scenario["params"]:
        lines.append(
            "# The overheads, and the launch in `chip`, are the library's. Without them this is our own kernel."
        )
    return "\n".join([*lines, ""]).encode()


def grouped(remarks: Iterable[tuple[str, str]], most: int = 6) -> list[str]:
    """Each text once, after those that it is about."""
    about: dict[str, dict[str, None]] = {}
    for who, text in remarks:
        about.setdefault(text, {})[who] = None
    return [
        ", ".join(list(own)[:most]) + (f" and {len(own) - most:,} more" if len(own) > most else "") + f": {text}."
        for text, own in about.items()
    ]


def show(title: str, sections: Sequence[Section]) -> None:
    """The text and the tables of a page, without its folded sections. Long ones are cut."""
    out = terminal.console()
    out.print(printable(title), style="bold")
    for section in (each for each in sections if not each.folded):
        texts = [block for block in section.blocks if isinstance(block, str)]
        for table in (block for block in section.blocks if isinstance(block, Table)):
            out.print()
            rows = [[_cut(str(each)) for each in row] for row in table.rows[:ROWS_SHOWN]]
            terminal.show(terminal.table(table.headers, rows, table.left))
            if len(table.rows) > ROWS_SHOWN:
                out.print(f"... and {len(table.rows) - ROWS_SHOWN:,} more, in {table.rest or 'the report'}.")
        if texts:
            out.print("\n" + "\n".join(map(printable, texts[:ROWS_SHOWN])))
        if len(texts) > ROWS_SHOWN:
            out.print(f"... and {len(texts) - ROWS_SHOWN:,} more, in the report.")
    out.print()


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 3] + "..."
