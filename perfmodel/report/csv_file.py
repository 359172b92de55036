"""CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Mapping, Sequence


def as_text(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula. A leading apostrophe keeps it text."""
    risky = isinstance(cell, str) and (cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")))
    return f"'{cell}" if risky else cell


def csv_bytes(rows: Sequence[Mapping[str, object]]) -> bytes:
    """The columns are the rows' keys, in the order in which they first appear."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(map(as_text, columns))
    writer.writerows([as_text(row.get(column)) for column in columns] for row in rows)
    # Without the mark a spreadsheet reads other text in its own code page. ASCII needs none, and suits more scripts.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig", "replace")
