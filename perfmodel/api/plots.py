"""The plots of `explain` and `tune`, whose pages have these figures as tables."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from perfmodel.report.names import labels
from perfmodel.report.plotting import COLOURS, GREY, figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_BARS = 10

Bar = tuple[str, float]


def draw_explanation(task_us: float, causes: Sequence[Bar], changes: Sequence[tuple[str, str, float]]) -> "Figure":
    """Each change is its text, its kind and its time. Those that gain nothing are left out."""
    gains = [each for each in changes if each[2] < task_us][:MOST_BARS]
    with figure(10, 1.3 + 0.36 * max(len(causes[:MOST_BARS]), len(gains), 3)) as drawn:
        path, *others = drawn.subplots(1, 1 + bool(gains), squeeze=False)[0]
        _bars(path, causes[:MOST_BARS], [COLOURS[0]])
        path.set_title(f"Critical path: {task_us:,.2f} us", loc="left")
        for axes in others:
            colours = [COLOURS[2] if kind == "kernel" else GREY for _, kind, _ in gains]
            _bars(axes, [(text, task_us - us) for text, _, us in gains], colours)
            axes.set_title("What a change saves (grey: to the chip)", loc="left")
        return drawn


def draw_tuning(title: str, top: Sequence[Bar], own_us: float | None) -> "Figure":
    with figure(8, 1.4 + 0.36 * max(len(top), 2)) as drawn:
        axes = drawn.subplots()
        _bars(axes, top, [COLOURS[2], *[COLOURS[0]] * len(top)])
        if own_us:
            axes.axvline(own_us, color=GREY, ls="--", lw=1, label=f"the scenario's own: {own_us:,.2f} us")
            drawn.legend(loc="outside lower center")
        drawn.suptitle(title)
        return drawn


def _bars(axes: "Axes", bars: Sequence[Bar], colours: Sequence[str]) -> None:
    drawn = axes.barh(range(len(bars)), [us for _, us in bars], 0.7, color=colours)
    axes.bar_label(drawn, fmt="{:,.2f}", padding=3, bbox={"fc": "white", "lw": 0, "pad": 0.5})
    axes.set_yticks(range(len(bars)), labels(name for name, _ in bars))
    axes.set(xlabel="time (us)", ylim=(max(len(bars), 2) - 0.5, -0.5))
    axes.margins(x=0.15)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
