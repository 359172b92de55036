"""The plots of `model`."""

import math
from collections import defaultdict
from itertools import cycle
from typing import TYPE_CHECKING, get_args

from perfmodel.report.names import labels
from perfmodel.report.operators import duration
from perfmodel.report.plotting import COLOURS, GREY, figure, label
from perfmodel.workloads.model_results import ModelOp, ModelResult, Point, Trade
from perfmodel.workloads.models.graph import Kind

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_BARS = 24
_NAMED_SHARE = 0.03
_KINDS = dict(zip(get_args(Kind), COLOURS, strict=False))


def scheme(trade: Trade) -> str:
    return f"{trade.quant} of rank {trade.rank}" if trade.rank else trade.quant


def point_name(point: Point) -> str:
    values = point.values | (
        {"quant": point.result.dtype} if point.result and point.values.get("quant") == "none" else {}
    )
    return ", ".join(
        str(value) if name in ("quant", "chip", "phase") else f"{name} {value}" for name, value in values.items()
    )


def _stacked(axes: "Axes", bars: list[tuple[str, dict[str, float]]], colours: dict[str, str], lines: int = 1) -> None:
    """Each bar is its name and its parts, in microseconds."""
    bars, ends = bars[:MOST_BARS], [0.0] * min(len(bars), MOST_BARS)
    for part, colour in colours.items():
        if any(widths := [parts.get(part, 0) / 1e3 for _, parts in bars]):
            axes.barh(range(len(bars)), widths, 0.7, left=ends, color=colour, label=part)
            ends = [end + width for end, width in zip(ends, widths, strict=True)]
    for row, end in enumerate(ends):
        axes.annotate(duration(1e3 * end), (end, row), (4, 0), textcoords="offset points", va="center", color=GREY)
    axes.set_yticks(range(len(bars)), labels((name for name, _ in bars), lines))
    axes.set(xlabel="ms in a step", xlim=(0, 1.15 * max(ends)), ylim=(len(bars) - 0.4, -0.6))
    axes.grid(axis="x")


def operators(result: ModelResult) -> "Figure":
    bars: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for op in result.ops:
        bars[op.name][op.bottleneck] += op.total_us
    ranked = sorted(bars.items(), key=lambda bar: -sum(bar[1].values()))
    with figure(10, 1 + 0.24 * min(len(bars), MOST_BARS)) as drawn:
        _stacked(axes := drawn.subplots(), ranked, dict(zip(result.by_bottleneck, cycle(COLOURS))))
        axes.legend(title="bottleneck", loc="lower right")
        return drawn


def sweep(result: ModelResult) -> "Figure":
    bars = [
        (point_name(point), own.by_kind | {"communication (assumed)": own.step_us - own.total_us})
        for point in result.sweep
        if (own := point.result)
    ]
    with figure(10, 1.5 + 0.32 * min(len(bars), MOST_BARS)) as drawn:
        _stacked(drawn.subplots(), bars, _KINDS | {"communication (assumed)": GREY}, lines=2)
        cut = f": the first {MOST_BARS} of {len(bars):,} points" * (len(bars) > MOST_BARS)
        chip = "" if "chip" in result.sweep[0].values else f" on {label(result.chip)}"
        drawn.suptitle(f"One step of {label(result.name)}{chip}{cut}")
        drawn.legend(loc="outside lower center", ncols=7)
        return drawn


def roofline(result: ModelResult) -> "Figure":
    """A point's area is its share of the step."""
    from matplotlib.ticker import EngFormatter

    roofs = {name: value for name, value in result.roofs.items() if name not in ("hbm", "l2")}
    slope, top = result.roofs["hbm"], max(roofs.values())
    far = 30 * top / slope  # where those go that read nothing from HBM
    products = [
        (min(far, 2 * op.macs / max(1, op.hbm_bytes)), 2e-6 * op.macs / op.task_us, op) for op in result.ops if op.macs
    ]
    others = [(float(op.gm_bytes), 1e-6 * op.gm_bytes / op.task_us, op) for op in result.ops if not op.macs]
    with figure(10, 4.4) as drawn:
        cube, vector = drawn.subplots(1, 2, width_ratios=(1.3, 1))
        left = min(x for x, *_ in products) / 2
        cube.plot([left, top / slope], [left * slope, top], color=GREY, lw=1.2)
        for peak in set(roofs.values()):
            cube.plot([peak / slope, 2 * far], [peak, peak], color=GREY, lw=1.2)
            text = f"{', '.join(name for name in roofs if roofs[name] == peak)} {peak:,.0f}"
            cube.annotate(text, (2 * far, peak), (0, 9), textcoords="offset points", ha="right", color=GREY)
        for name in ("hbm", "l2"):
            vector.axhline(result.roofs[name], color=GREY, lw=1.2)
            text, spot = f"{name.upper()} {result.roofs[name]:.3g} TB/s", (0.02, result.roofs[name])
            vector.annotate(
                text, spot, (0, 3), xycoords=("axes fraction", "data"), textcoords="offset points", color=GREY
            )
        cube.set(title="With the cube", xlabel="FLOP per byte of HBM traffic", ylabel="TFLOPS", yscale="log")
        vector.set(title="On the vector cores alone", xlabel="bytes moved", ylabel="TB/s")
        cube.set_ylim(min(left * slope, *(y for _, y, _ in products)) / 1.5, 2 * top)
        vector.set_ylim(0, 1.1 * result.roofs["l2"])
        _spots(cube, products, result.total_us, 0.36)
        _spots(vector, others, result.total_us, 0.8)
        vector.xaxis.set_major_formatter(EngFormatter("B"))
        for kind in result.by_kind:
            cube.scatter([], [], 40, _KINDS[kind], label=kind)
        drawn.legend(loc="outside right center")
        return drawn


def _spots(axes: "Axes", spots: list[tuple[float, float, ModelOp]], total_us: float, top: float) -> None:
    """The longest are named in the middle, from `top` down, on the side that leads away from each."""
    axes.set(xscale="log")
    for x, y, op in spots:
        axes.scatter(x, y, 10 + 900 * op.total_us / total_us, _KINDS[op.kind], alpha=0.65, lw=0, zorder=3)
    longest = sorted(
        (spot for spot in spots if spot[2].total_us > _NAMED_SHARE * total_us), key=lambda spot: -spot[2].total_us
    )
    middle = math.sqrt(math.prod(axes.get_xlim()))
    for place, (x, y, op) in enumerate(sorted(longest[:5], key=lambda spot: -spot[1])):
        line = {"arrowstyle": "-", "color": "#aaaaaa", "lw": 0.5, "relpos": (int(x > middle), 0.5)}
        spot, align = (0.55, top - 0.05 * place), "right" if x > middle else "left"
        axes.annotate(op.name, (x, y), spot, textcoords="axes fraction", ha=align, size=8, arrowprops=line)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: f"{value:,g}")
        axis.set_minor_formatter("")
    axes.grid()


def errors(trades: list[Trade]) -> "Figure":
    from matplotlib.ticker import PercentFormatter

    names = list(dict.fromkeys(layer.layer for trade in trades for layer in trade.layers))
    with figure(10, max(3.6, 1 + 0.3 * len(names))) as drawn:
        layers, mixes = drawn.subplots(1, 2)
        for number, (trade, colour) in enumerate(zip(trades, cycle(COLOURS))):
            rows = [names.index(each.layer) + 0.7 * ((number + 0.5) / len(trades) - 0.5) for each in trade.layers]
            layers.plot([each.error for each in trade.layers], rows, "o", color=colour, ms=3, alpha=0.5, mew=0)
            times, means = [each.step_us / 1e3 for each in trade.mixes], [each.mean_error for each in trade.mixes]
            mixes.plot(times, means, "o-", color=colour, markevery=[0], label=scheme(trade))
        layers.set_yticks(range(len(names)), labels(names, 1))
        synthetic = any(each.activations == "synthetic" for each in trades[0].layers)
        layers.set(title="Each layer" + ", with synthetic activations" * synthetic, xlabel="error", xlim=(0, None))
        layers.invert_yaxis()
        mixes.set(
            title="As the worst layers go back to 16 bits", xlabel="step (ms)", ylabel="mean error", ylim=(0, None)
        )
        for axis in (layers.xaxis, mixes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        layers.grid(axis="x")
        mixes.grid()
        drawn.legend(loc="outside right center")
        return drawn
