"""The look that all plots share. matplotlib takes a third of a second to import, so only what draws imports it."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from perfmodel.base.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
GREY = "#555555"
MAX_LABEL = 40

_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e6e6",
    "axes.axisbelow": True,
    "legend.frameon": False,
    "text.parse_math": False,  # a name may hold dollar signs
}


@contextmanager
def figure(width: float, height: float) -> Iterator["Figure"]:
    """Draw and call `png` inside it. It needs no display, and leaves the caller's matplotlib as it was."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure((width, height), layout="constrained")


def png(drawn: "Figure") -> bytes:
    file = io.BytesIO()
    drawn.savefig(file, format="png", dpi=160)
    return file.getvalue()


def rehearse() -> bytes:
    """A small plot, which loads the modules and the font that the real ones need."""
    with figure(1, 1) as drawn:
        drawn.subplots().set(xticks=[], yticks=[], title="us")
        return png(drawn)


def label(name: object) -> str:
    """A user's name, short enough for a legend, which would also hide one that starts with `_`."""
    text = printable(name)
    text = text if len(text) <= MAX_LABEL else text[: MAX_LABEL - 3] + "..."
    return f" {text}" if text.startswith("_") else text
