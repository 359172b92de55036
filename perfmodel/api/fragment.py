"""A page's sections as HTML for a notebook's cell. It takes the notebook's own style, and text stays text."""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from html import escape

from perfmodel.base.text import printable
from perfmodel.report.html import Preformatted, Section, Table
from perfmodel.report.painter import Plot
from perfmodel.report.plotting import png

MOST_ROWS = 20
MOST_PARAGRAPHS = 40  # of a section
_PIXELS_AN_INCH = 90


def fragment(title: str, sections: Sequence[Section], plots: Mapping[str, Plot], below: str = "") -> str:
    """The first plot follows the first section that has a table. `below` is HTML already."""
    shown = [each for each in sections if each.blocks]
    tables = (number for number, each in enumerate(shown, 1) if any(isinstance(own, Table) for own in each.blocks))
    parts = list(map(_section, shown))
    if plots:
        parts.insert(next(tables, len(parts)), _image(*next(iter(plots.items()))))
    # These classes keep MathJax from reading a name's dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore"><h4>{_text(title)}</h4>{"".join(parts)}{below}</div>'


def _section(section: Section) -> str:
    body, heading = "".join(_blocks(section)), _text(section.heading)
    if section.folded:
        return f"<details><summary>{heading}</summary>{body}</details>"
    return f"<h5>{heading}</h5>{body}" if heading else body


def _blocks(section: Section) -> Iterator[str]:
    for block in section.blocks[:MOST_PARAGRAPHS]:
        if isinstance(block, str):
            yield _paragraph(block)
        elif isinstance(block, Table):
            yield _table(block)
        elif isinstance(block, Preformatted):
            yield "<pre>" + "\n".join(map(_text, block.text.split("\n"))) + "</pre>"
    if more := len(section.blocks[MOST_PARAGRAPHS:]):
        yield _paragraph(f"... and {more:,} more.")


def _paragraph(text: str) -> str:
    return f'<p style="margin: .3em 0">{_text(text)}</p>'


def _table(table: Table) -> str:
    def row(tag: str, cells: Sequence[object]) -> str:
        sides = ("left" if number in table.left else "right" for number in range(len(cells)))
        own = (f'<{tag} style="text-align: {side}">{_text(c)}</{tag}>' for side, c in zip(sides, cells, strict=True))
        return f"<tr>{''.join(own)}</tr>"

    body = "".join(row("td", cells) for cells in table.rows[:MOST_ROWS])
    whole = f'<table style="margin: .5em 0"><thead>{row("th", table.headers)}</thead><tbody>{body}</tbody></table>'
    cut = _paragraph(f"The first {MOST_ROWS} of {len(table.rows):,} rows.") if len(table.rows) > MOST_ROWS else ""
    return f'<div style="overflow-x: auto">{whole}</div>{cut}'


def _image(name: str, plot: Plot) -> str:
    figure = plot()
    source, width = b64encode(png(figure)).decode(), round(figure.get_figwidth() * _PIXELS_AN_INCH)
    return f'<img alt="Plot: {name}" width="{width}" style="max-width: 100%" src="data:image/png;base64,{source}">'


def _text(value: object) -> str:
    return "" if value is None else escape(printable(value))
