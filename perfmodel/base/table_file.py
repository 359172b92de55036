"""Reads CSV tables as spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from perfmodel.base.errors import InputError
from perfmodel.base.yaml_file import read_text

MAX_BYTES = 16 * 2**20
MAX_ROWS = 20_000
MAX_TITLE_LINES = 1000

_MISSING = {"", "-", "n/a", "#n/a", "na", "nan", "none", "null"}
_END = "\ue000"  # a last line of our own, which a quote that is never closed would swallow
_GROUPED = r"[1-9]\d{0,2}(?:%s\d{3})+"


@dataclass(frozen=True)
class Line:
    """One row. Column names are in lower case, and an empty or missing cell is absent."""

    where: str
    cells: dict[str, str]
    decimal: str | None
    """The table's decimal mark, if any of its numbers shows it."""

    def number(self, column: str) -> float | None:
        text = self.cells.get(column)
        if text is None:
            return None
        plain = re.sub(r"(?<=\d)[\s'\u2019_](?=\d{3})", "", unicodedata.normalize("NFKC", text))
        if self.decimal is None and re.fullmatch(_GROUPED % "[.,]", plain) and len(re.findall("[.,]", plain)) == 1:
            raise self.error(column, f"{text!r} could be a fraction or thousands; write it without a separator")
        group = "." if self.decimal == "," else ","
        if re.fullmatch(_GROUPED % re.escape(group) + r"(?:[.,]\d*)?", plain):
            plain = plain.replace(group, "")
        try:
            return float(plain.replace(",", ".") if self.decimal == "," else plain)
        except ValueError:
            raise self.error(column, f"expected a number, got {text!r:.40}") from None

    def whole(self, column: str) -> int | None:
        """A count has no fraction, so any separator before three digits groups thousands."""
        text = self.cells.get(column)
        if text and re.fullmatch(_GROUPED % "[.,]", text) and (self.decimal or "\0") not in text:
            return int(re.sub("[.,]", "", text))
        value = self.number(column)
        if value is not None and not value.is_integer():
            raise self.error(column, f"expected a whole number, got {text!r:.40}")
        return None if value is None else int(value)

    def error(self, column: str, message: str) -> InputError:
        return InputError(f"{self.where}: {column}: {message}")


def read_table(path: Path, markers: Collection[str], numeric: Collection[str]) -> list[Line]:
    """The rows under the first line that has a column in `markers`. `numeric` columns show the decimal mark."""
    text = read_text(path, MAX_BYTES, "replace")  # a legacy code page can spoil only titles and labels
    try:
        for delimiter in ",;\t|":
            reader = csv.reader(io.StringIO(f"{text}\n{_END}", newline=""), delimiter=delimiter, skipinitialspace=True)
            titles = map(_names, islice(reader, MAX_TITLE_LINES))
            if header := next((names for names in titles if set(names) & set(markers)), None):
                rows = list(islice(_filled(reader), MAX_ROWS + 2))
                break
        else:
            raise InputError(f"{path}: no header line has a column {' or '.join(markers)}")
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: not valid CSV: {error}") from None
    for name in (name for name, count in Counter(header).items() if name and count > 1):
        raise InputError(f"{path}: the column {name} is there twice")
    if len(rows) > MAX_ROWS + 1:
        raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows")
    if not rows or rows[-1][1] != [_END]:
        raise InputError(f"{path}:{rows[-1][0] if rows else 1}: a quote is never closed")

    tables = {}
    for line, cells in rows[:-1]:
        if re.fullmatch(r"#\d+", cells[0].strip()):
            raise InputError(f"{path}:{line}: {cells[0]} could be a name or a comment; drop the #, or the row")
        if _names(cells) == header or (cells[0].startswith("#") and cells[0].lower() not in _MISSING):
            continue
        if any(map(str.strip, cells[len(header) :])):
            raise InputError(
                f"{path}:{line}: {len(cells)} cells under {len(header)} columns; quote any with {delimiter!r}"
            )
        pairs = zip(header, map(str.strip, cells), strict=False)
        tables[f"{path}:{line}"] = {name: cell for name, cell in pairs if cell.lower() not in _MISSING}
    if not tables:
        raise InputError(f"{path} has 0 rows; a table has 1 to {MAX_ROWS:,}")
    decimal = _decimal_mark(path, [row[name] for row in tables.values() for name in numeric if name in row], delimiter)
    return [Line(where, cells, decimal) for where, cells in tables.items()]


def _filled(reader: Any) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with the line that it starts on."""
    line = reader.line_num + 1
    for cells in reader:
        if any(map(str.strip, cells)):
            yield line, cells
        line = reader.line_num + 1


def _names(cells: list[str]) -> list[str]:
    return ["_".join(unicodedata.normalize("NFKC", cell).lower().split()) for cell in cells]


def _decimal_mark(path: Path, numbers: list[str], delimiter: str) -> str | None:
    """A number shows the mark unless it could be a group of thousands, as 1,234 could."""
    marks = {
        found[1]
        for number in numbers
        if not re.fullmatch(_GROUPED % "[.,]", number) or ("." in number and "," in number)
        if (found := re.search(r"([.,])\d*(?:[eE][-+]?\d+)?$", number))
    }
    if len(marks) > 1:
        raise InputError(f"{path}: some numbers have a decimal point and some a decimal comma; use one")
    points = delimiter != ";" and not any("," in number for number in numbers)
    return marks.pop() if marks else "." if points else None
