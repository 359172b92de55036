"""Reads CSV tables as spreadsheets save them."""

import csv
import io
import json
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from perfmodel.base.errors import InputError
from perfmodel.base.yaml_file import read_text

MAX_BYTES = 16 * 2**20
MAX_ROWS = 20_000
MAX_TITLE_LINES = 1000

_DELIMITERS = ",;\t|"
_SNIFFED = 10_000  # characters of a line. The sniffer's time grows with their square
_LONGEST_LINE = 2**18
_MISSING = {"", "-", "n/a", "#n/a", "na", "nan", "none", "null"}
_LABELS = {"id", "case_id", "name", "family", "group", "source", "notes"}  # free text, which may start with #
_END = "\ue000"  # a last line of our own, which a quote that is never closed would swallow
_GROUPED = r"[1-9]\d{0,2}(?:%s\d{3})+"
_NUMBER = re.compile(r"\s*\d[\d\s.,']*(?:[eE][-+]?\d+)?\s*")
_NUMBERS_A_ROW = 3  # more than a comment is likely to have, each alone between delimiters


class Remark(NamedTuple):
    """What the user should know about the way in which a table was read."""

    where: str
    text: str
    skipped: str | None = None
    """The name of the row, if it is not used."""


@dataclass(frozen=True)
class Line:
    """One row. Column names are in lower case."""

    where: str
    texts: dict[str, str]
    """Every column."""
    decimal: str | None = None
    """The table's decimal mark, if any of its numbers shows it."""

    @cached_property
    def cells(self) -> dict[str, str]:
        """The columns that have a value."""
        return {name: text for name, text in self.texts.items() if text.lower() not in _MISSING}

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


def read_table(
    path: Path,
    markers: Collection[str],
    numeric: Collection[str],
    remark: Callable[[Remark], None] = lambda _: None,
    vet: Callable[[list[str]], None] = lambda _: None,
) -> list[Line]:
    """The rows under the first line that has a column in `markers`. `numeric` columns show the decimal mark.

    `vet` sees the names on each line that might be the header, and may refuse the file.
    """
    text = read_text(path, MAX_BYTES, "replace")  # a legacy code page can spoil only titles and labels
    delimiter = _delimiter(text, markers)
    reader = csv.reader(io.StringIO(f"{text}\n{_END}", newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        if not (header := _header(reader, markers, vet)):
            raise InputError(f"{path}: no header line has a column {' or '.join(markers)}")
        rows = list(islice(_filled(reader), MAX_ROWS + 2))
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: not valid CSV: {error}") from None
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{path}: the column {twice[0]} is there twice")
    if len(rows) > MAX_ROWS + 1:
        raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows")
    if not rows or rows[-1][1] != [_END]:
        raise InputError(f"{path}:{rows[-1][0] if rows else 1}: a quote is never closed")

    lines = []
    for line, cells in rows[:-1]:
        if re.fullmatch(r"#\d+", cells[0].strip()):
            raise InputError(f"{path}:{line}: {cells[0]} could be a name or a comment; drop the #, or the row")
        texts = dict.fromkeys(header, "") | dict(zip(header, map(str.strip, cells), strict=False))
        if _names(cells) == header or _is_comment(Line(f"{path}:{line}", texts), cells[0], markers, remark):
            continue
        if any(map(str.strip, cells[len(header) :])):
            raise InputError(
                f"{path}:{line}: {len(cells)} cells under {len(header)} columns; quote any with {delimiter!r}"
            )
        lines.append(Line(f"{path}:{line}", texts))
    if not lines:
        raise InputError(f"{path} has 0 rows; a table has 1 to {MAX_ROWS:,}")
    numbers = [each.cells[name] for each in lines for name in numeric if name in each.cells]
    decimal = _decimal_mark(path, numbers, delimiter)
    return [Line(each.where, each.texts, decimal) for each in lines]


@contextmanager
def long_table(path: Path, markers: Sequence[str], limit: int) -> Iterator["LongTable"]:
    """As `read_table`, for a file of up to `limit` bytes, whose rows are taken one at a time.

    The first two `markers` are the usual spellings.
    """
    try:
        with path.open("rb") as raw:
            if os.fstat(raw.fileno()).st_size > limit:
                raise InputError(f"{path} is larger than the limit of {limit:,} B")
            file = io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]), "replace", newline="")
            lines = iter(partial(file.readline, _LONGEST_LINE), "")
            head = list(islice(lines, MAX_TITLE_LINES))
            delimiter = _delimiter("".join(line[:_SNIFFED].rstrip() + "\n" for line in head), markers)
            reader = csv.reader(chain(head, lines, [_END]), delimiter=delimiter, skipinitialspace=True)
            if not (header := _header(reader, markers, lambda _: None)):
                raise InputError(f"{path}: no header line has a column {' or '.join(markers[:2])}")
            yield LongTable(path, header, delimiter, _closed(path, _filled(reader)))
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: not valid CSV: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


class LongTable(NamedTuple):
    path: Path
    header: list[str]
    delimiter: str
    rows: Iterator[tuple[int, list[str]]]
    """Each with its line."""

    def numbers(self, column: str, texts: Sequence[str], lines: Sequence[int]) -> list[float | None]:
        """The values of a column that is written with three decimals, so that 1,550 alone is taken for 1.55."""
        with suppress(ValueError):
            if self.delimiter != ";":
                return [float(text) if text.lower() not in _MISSING else None for text in texts]
        places = dict(zip(texts[::-1], lines[::-1], strict=True))
        marks = {mark for mark in ".," if any(mark in text for text in places)}
        decimal = _decimal_mark(self.path, list(places), self.delimiter) or (marks.pop() if len(marks) == 1 else None)
        known = {
            t: Line(f"{self.path}:{at}", {column: t}, decimal).number(column) for t, at in reversed(places.items())
        }
        return [known[text] for text in texts]


def _closed(path: Path, rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
    for row in rows:
        if row[1][-1].endswith(_END):
            if row[1] != [_END]:
                raise InputError(f"{path}:{row[0]}: a quote is never closed")
        else:
            yield row


def _delimiter(text: str, markers: Collection[str]) -> str:
    """From the header alone, since titles, comments and decimal commas would mislead the sniffer."""
    lines = [line[:_SNIFFED] for line in text.splitlines()[:MAX_TITLE_LINES]] or [""]
    header = next((line for line in lines if set(_names(re.split(f'["{_DELIMITERS}]', line))) & set(markers)), lines[0])
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(_DELIMITERS, key=header.count, reverse=True)
    return sniffer.sniff(f"{header},", _DELIMITERS).delimiter  # a lone column has no delimiter to find


def _header(reader: Any, markers: Collection[str], vet: Callable[[list[str]], None]) -> list[str] | None:
    for names in map(_names, islice(reader, MAX_TITLE_LINES)):
        vet(names)
        if set(names) & set(markers):
            return names
    return None


def _is_comment(line: Line, first: str, markers: Collection[str], remark: Callable[[Remark], None]) -> bool:
    """A line that starts with # and has a row's numbers may be meant either way, so it always gets a remark."""
    if not first.startswith("#") or first.lower() in _MISSING:
        return False
    numbers = [name for name, text in line.cells.items() if _NUMBER.fullmatch(text)]
    if len(numbers) < _NUMBERS_A_ROW and not set(numbers) & set(markers):
        return True
    if next(iter(line.texts)) in _LABELS and not first[1:2].isspace() and set(numbers) & set(markers):
        remark(Remark(line.where, "a name that starts with # is read as a name; a comment has a space after its #"))
        return False
    remark(Remark(line.where, "it is commented out", first.strip()))
    return True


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
