"""The look that all plots share."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import matplotlib as mpl
from matplotlib.figure import Figure

from perfmodel.base.text import printable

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
def figure(width: float, height: float) -> Iterator[Figure]:
    """Draw and call `png` inside it. It needs no display, and leaves the caller's matplotlib as it was."""
    with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield Figure((width, height), layout="constrained")


def png(drawn: Figure) -> bytes:
    file = io.BytesIO()
    drawn.savefig(file, format="png", dpi=160)
    return file.getvalue()


def label(name: object) -> str:
    """A user's name, short enough for a legend, which would also hide one that starts with `_`."""
    text = printable(name)
    text = text if len(text) <= MAX_LABEL else text[: MAX_LABEL - 3] + "..."
    return f" {text}" if text.startswith("_") else text
