"""The look that all plots share. matplotlib takes a third of a second to import, so only what draws imports it."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from perfmodel.report.names import labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#F0E442")
GREY = "#555555"

_FIRST_CHINESE = "\u2e80"
_GRID = "#e6e6e6"
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # or each layout looks for a place
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": _GRID,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "text.parse_math": False,  # a name may hold dollar signs
}


@contextmanager
def _styled() -> Iterator[None]:
    from matplotlib import rc_context

    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


@contextmanager
def figure(width: float, height: float) -> Iterator["Figure"]:
    """Draw inside it. It needs no display, and leaves the caller's matplotlib as it was."""
    from matplotlib.figure import Figure
    from matplotlib.text import Text

    with _styled():
        yield (drawn := Figure((width, height), dpi=160, layout="constrained"))
        # Each text keeps its own fonts, so the figure is right wherever it is shown.
        for text in drawn.findobj(Text):
            if max(text.get_text(), default="") >= _FIRST_CHINESE:
                text.set_fontfamily([*text.get_fontfamily(), _chinese_font()])


@cache
def _chinese_font() -> str:
    """matplotlib brings none, and a server seldom has one."""
    from matplotlib.font_manager import fontManager
    from pylopdf_fonts_zh_cn import sans_path

    fontManager.addfont(sans_path())
    return fontManager.ttflist[-1].name


def png(drawn: "Figure") -> bytes:
    """`savefig` would go through the whole figure twice."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    file = io.BytesIO()
    with _styled():
        FigureCanvasAgg(drawn).print_png(file, pil_kwargs={"compress_level": 3})  # type: ignore[no-untyped-call]
    return file.getvalue()


def log_grid(axes: "Axes") -> None:
    """For log axes whose limits are set. Minor ticks would give the same lines, but double the time of the plot."""
    from matplotlib.ticker import LogLocator

    axes.minorticks_off()
    across, up, between = axes.get_xlim(), axes.get_ylim(), LogLocator(subs="auto", numticks=20).tick_values
    axes.vlines(between(*across), *up, _GRID, lw=0.5, zorder=0)
    axes.hlines(between(*up), *across, _GRID, lw=0.5, zorder=0)
    axes.grid(lw=0.5)


def plain_log_ticks(*axes: "Axis") -> None:
    """The usual labels are mathematics, which is turned off."""
    from matplotlib.ticker import EngFormatter, LogFormatter

    for axis in axes:
        axis.set_major_formatter(EngFormatter(sep=""))
        axis.set_minor_formatter(LogFormatter())


def rehearse() -> "Figure":
    """A small plot, which loads the modules and the font that the real ones need."""
    with figure(1, 1) as drawn:
        drawn.subplots().set(xticks=[], yticks=[], title="us")
        return drawn


def label(name: object) -> str:
    """A user's name on one line. Names that stand side by side need `labels`."""
    return labels([name], lines=1)[0]
