"""One HTML page that needs no other file and no network. Whatever it is given stays text."""

import base64
import hashlib
from collections.abc import Collection, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jinja2 import Environment

MAX_BYTES = 5_000_000
MAX_ROWS = 2000
MAX_TEXT = 20_000  # characters of a paragraph or a listing
MAX_CELL = 1000


@dataclass(frozen=True)
class Table:
    """Cells are shown with `str`, None as nothing. A long table is cut, so put the rows that matter first."""

    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    left: Collection[int] = (0,)
    """The other columns are aligned right."""
    rest: str = ""
    """The file that has every row."""


class Code(str):
    """A table's cell that is to be pasted: it is shown whole, and a click selects it."""


@dataclass(frozen=True)
class Image:
    png: bytes | Future[bytes]
    """One that is still being drawn is awaited only when the page reaches it."""
    alt: str


@dataclass(frozen=True)
class Preformatted:
    text: str


@dataclass(frozen=True)
class Chart:
    """`templates/NAME.js` draws it in the browser from `data`, which is JSON. The caller bounds its size."""

    name: str
    data: Any


Block = str | Table | Image | Preformatted | Chart
"""A string is a paragraph."""


@dataclass(frozen=True)
class Section:
    heading: str
    blocks: Sequence[Block]
    folded: bool = False
    """The reader opens it with a click."""


def page(title: str, sections: Sequence[Section]) -> bytes:
    """Sections with no blocks are left out. Tables are cut until the page is under MAX_BYTES."""
    environment = _environment()
    charts = dict.fromkeys(block.name for each in sections for block in each.blocks if isinstance(block, Chart))
    script = "".join(environment.get_template(f"{name}.js").render() for name in ("charts", *charts)) if charts else ""
    rows = MAX_ROWS
    while True:
        html = environment.get_template("page.html").render(
            title=title,
            sections=[section for section in sections if section.blocks],
            script=script,
            script_hash=_base64(hashlib.sha256(script.encode()).digest()),
            max_rows=rows,
            max_text=MAX_TEXT,
            max_cell=MAX_CELL,
        )
        content = html.encode(errors="replace")
        if len(content) < MAX_BYTES or not rows:
            return content
        rows //= 2


def _base64(content: bytes | Future[bytes]) -> str:
    return base64.b64encode(content.result() if isinstance(content, Future) else content).decode()


def _shown(value: object, limit: int) -> str:
    text = "" if value is None else str(value)
    text = text if len(text) <= limit else text[:limit] + "..."
    return text if text.isprintable() else "".join(c if c.isprintable() or c == "\n" else " " for c in text)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined  # late, while the plots are being drawn

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"base64": _base64, "shown": _shown, "kind": lambda block: type(block).__name__}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment
