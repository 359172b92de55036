"""Users' names, made short enough for a plot and still told apart."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile
from unicodedata import east_asian_width

from perfmodel.base.text import printable

MAX_LABEL = 40  # columns of a line


def labels(names: Iterable[object], lines: int = 2) -> list[str]:
    """Wrapped to fit a legend or an axis. Those that are still too long keep the places where they differ."""
    texts = [printable(name) for name in names]
    short = {text: _shortened(text, texts, lines) for text in texts}
    counts = Counter(short.values())
    shown = [short[text] + f" #{place}" * (counts[short[text]] > 1) for place, text in enumerate(texts, 1)]
    return [f" {text}" if text.startswith("_") else text for text in shown]  # a legend would hide it


def text_width(text: str) -> int:
    """A Chinese character is as wide as two letters."""
    return sum(2 if east_asian_width(char) in "WF" else 1 for char in text)


def _shortened(text: str, others: Sequence[str], lines: int) -> str:
    room = lines * MAX_LABEL
    if text_width(text) > room:
        anchors = {0, len(text), *(_shared(text, other) for other in others)}
        tries = (_around(text, anchors, reach) for reach in range(room // 2, 0, -1))
        text = next((each for each in tries if text_width(each) <= room), _around(text, {0, len(text)}, room // 4 - 1))
    wrapped = []
    for left in range(lines - 1, 0, -1):
        if text_width(text) <= MAX_LABEL:
            break
        end = max(place for place in range(MAX_LABEL + 1) if text_width(text[:place]) <= MAX_LABEL)
        space = text.rfind(" ", end // 2, end + 1)
        end = space if space > 0 and text_width(text[space + 1 :]) <= left * MAX_LABEL else end
        wrapped.append(text[:end])
        text = text[end:].lstrip()
    return "\n".join([*wrapped, text])


def _shared(text: str, other: str) -> int:
    """The length of their common start."""
    return sum(takewhile(bool, map(str.__eq__, text, other)))


def _around(text: str, anchors: set[int], reach: int) -> str:
    """The characters within reach of these places, and an ellipsis for each stretch between them."""
    kept, end = "", 0
    for anchor in sorted(anchors):
        start = anchor - reach
        kept += "\u2026" + text[start : anchor + reach] if start > end + 1 else text[end : anchor + reach]
        end = anchor + reach
    return kept
