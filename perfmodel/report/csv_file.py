"""CSV that a spreadsheet opens safely."""

import codecs
import csv
import io
from collections.abc import Mapping, Sequence


def as_text(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula. A leading apostrophe keeps it text."""
    risky = isinstance(cell, str) and (cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")))
    return f"'{cell}" if risky else cell


def csv_bytes(rows: Sequence[Mapping[str, object]], columns: Sequence[str] = ()) -> bytes:
    """By default the columns are the rows' keys, in the order in which they first appear."""
    columns = columns or list(dict.fromkeys(column for row in rows for column in row))
    file = io.BytesIO()
    with io.TextIOWrapper(file, "utf-8", "replace", newline="") as text:
        writer = csv.writer(text)
        writer.writerow(map(as_text, columns))
        writer.writerows(map(as_text, map(row.get, columns)) for row in rows)
        text.flush()
        content = file.getvalue()
    # Without the mark a spreadsheet reads other text in its own code page. ASCII needs none, and suits more scripts.
    return content if content.isascii() else codecs.BOM_UTF8 + content
