"""The text, the page and the files of `model`."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from statistics import median
from typing import Any

from perfmodel.report import model_plots
from perfmodel.report.csv_file import csv_bytes
from perfmodel.report.html import Block, Image, Section, Table, page
from perfmodel.report.operators import SCENARIOS, cell, duration, grouped, scenario_file, scenario_name
from perfmodel.report.painter import Paint, paint_here
from perfmodel.workloads.model_results import ModelOp, ModelResult, Point, Trade

FILES = ("model.json", "operators.csv", "operators.png", "roofline.png", "report.html")
SWEEP_FILES, ERROR_FILES = ("results.csv", "sweep.png"), ("errors.csv", "errors.png")
_WHERE = f"The files are in {SCENARIOS}/, or in model_{SCENARIOS}/ if a profile shares this folder."


def title(result: ModelResult) -> str:
    kind = {"none": result.dtype, "svd_quant": f"svd_quant of rank {result.rank}"}.get(result.quant, result.quant)
    tokens = f"{result.tokens:,} token{'s' * (result.tokens > 1)}"
    cached = f" after {result.context:,}" * bool(result.context)
    sizes = f"{result.phase} of {tokens}{cached}" if result.phase else f"{tokens} and {result.context:,} of text"
    chips = f"{result.tp} x {result.chip}" if result.tp > 1 else result.chip
    return f"{result.name} on {chips}: {sizes}, batch {result.batch:,}, {kind}"


def sections(result: ModelResult, pictures: dict[str, bytes]) -> list[Section]:
    def picture(name: str, alt: str) -> list[Block]:
        return [Image(pictures[name], alt)] if name in pictures else []

    notes = grouped((op.name, note) for op in result.ops for note in op.notes)
    estimates = [note for note in notes if "estimated" in note]
    return [
        Section("", list(_headline(result))),
        Section(
            "Time by operator", [*picture("operators.png", "Each operator's time"), _by_name(result), *_shares(result)]
        ),
        Section("Roofline", picture("roofline.png", "Each operator against the chip's roofs")),
        Section("The sweep", [*picture("sweep.png", "The step's time at each point"), *_sweep(result.sweep)]),
        Section(
            "Error against time", [*picture("errors.png", "Quantisation error and time"), *_trades(result.quantisation)]
        ),
        Section("What is assumed", [*result.assumptions, *estimates, *_unmeasured(result), result.accuracy]),
        Section("How the kernels differ from the operators", [note for note in notes if note not in estimates], True),
        Section("Every operator, and its scenario", [_WHERE, _every_operator(result)], True),
        *(
            Section(f"Each layer under {model_plots.scheme(each)}", [_layers(each)], True)
            for each in result.quantisation
        ),
    ]


def files(result: ModelResult, paint: Paint = paint_here) -> dict[str, bytes | None]:
    plots = {"operators.png": model_plots.operators, "roofline.png": model_plots.roofline}
    plots |= {"sweep.png": model_plots.sweep} if result.sweep else {}
    drawn = {name: paint(partial(plot, result)) for name, plot in plots.items()}
    own: dict[str, bytes | None] = dict.fromkeys((*SWEEP_FILES, *ERROR_FILES))
    if result.sweep:
        own["results.csv"] = csv_bytes([*map(_point, result.sweep)])
    if trades := result.quantisation:
        rows = [
            {"quant": each.quant, "rank": each.rank, **layer.model_dump()} for each in trades for layer in each.layers
        ]
        drawn["errors.png"], own["errors.csv"] = paint(partial(model_plots.errors, trades)), csv_bytes(rows)
    own["operators.csv"] = csv_bytes(operator_rows(result))
    pictures = {name: each.result() for name, each in drawn.items()}
    own["report.html"] = page(title(result), sections(result, pictures))
    return own | pictures | {"model.json": result.to_json().encode()}


def operator_rows(result: ModelResult) -> list[dict[str, Any]]:
    points = [(each.values, each.result) for each in result.sweep if each.result] or [({}, result)]
    return [values | _row(op, found) for values, found in points for op in found.ops]


def scenarios(result: ModelResult) -> dict[str, bytes | None]:
    return {
        scenario_name(number, op.name): scenario_file(f"{op.name}, of {title(result)}", op.scenario)
        for number, op in enumerate(result.ops, 1)
    }


def _rate(result: ModelResult) -> str:
    if result.tokens_per_second is None:
        return f"{result.steps_per_second:,.3g} steps/s"
    return f"{result.tokens_per_second:,.{int(result.tokens_per_second < 1000)}f} tokens/s"


def _gib(size: int) -> str:
    return f"{size / 2**30:,.2f}"


def _headline(result: ModelResult) -> Iterator[str]:
    tflops = 2e-6 * result.macs / result.step_us
    yield f"One step takes {duration(result.step_us)}: {_rate(result)}, at {tflops:,.1f} TFLOPS a device."
    if untuned := sum(op.count * (op.untuned_us or 0) for op in result.ops):
        faster = sum(op.task_us < (op.untuned_us or 0) for op in result.ops)
        yield (
            f"Tuning has made {faster} of its {len(result.ops)} operators faster: they take "
            f"{duration(result.total_us)} in all, against {duration(untuned)} on the usual tilings."
        )
    if own := result.communication:
        yield (
            f"Of that, {duration(result.total_us)} is compute and {duration(own.total_us)} is communication, which is "
            f"assumed and not simulated: {own.all_reduces} all-reduces that send {own.sent_bytes / 1e6:,.1f} MB from "
            f"each device, at {own.link['efficiency']:.0%} of a {own.link['bandwidth']} mesh and "
            f"{own.link['latency']} each."
        )
    active = f", of which a token uses {result.active_parameters:,}" * (result.active_parameters < result.parameters)
    yield f"The model has {result.parameters:,} parameters{active}."
    memory = result.memory
    cache = f", the cache {_gib(memory.cache_bytes)}" * bool(memory.cache_bytes)
    yield (
        f"It {'fits' if memory.fits else 'DOES NOT FIT'} a device's {memory.capacity_bytes / 2**30:g} GiB: the weights "
        f"take {_gib(memory.weight_bytes)} GiB{cache} and one operator's tensors up to {_gib(memory.activation_bytes)}."
    )


def _by_name(result: ModelResult) -> Table:
    """Launches that differ only in what L2 holds are one row, with the number of the one that counts most."""
    named: dict[str, list[tuple[int, ModelOp]]] = defaultdict(list)
    for number, op in sorted(enumerate(result.ops, 1), key=lambda pair: -pair[1].total_us):
        named[op.name].append((number, op))
    rows = []
    for own in sorted(named.values(), key=lambda own: -sum(op.total_us for _, op in own)):
        (number, op), count, total = own[0], sum(op.count for _, op in own), sum(op.total_us for _, op in own)
        rows.append(
            [number, op.name, op.kernel, count, cell(total / count), f"{total / result.total_us:.1%}", op.bottleneck]
        )
    return Table(
        ("#", "operator", "kernel", "count", "each (us)", "share", "bottleneck"), rows, (1, 2), "operators.csv"
    )


def _shares(result: ModelResult) -> Iterator[str]:
    for name, sums in (("kind", result.by_kind), ("bottleneck", result.by_bottleneck)):
        shares = {key: us / result.total_us for key, us in sums.items()}
        yield f"By {name}: {', '.join(f'{key} {share:.0%}' for key, share in shares.items() if share >= 0.005)}."
    yield f"Operators that have no kernel, and are timed as streams of their bytes, take {result.streamed_share:.1%}."


def _unmeasured(result: ModelResult) -> Iterator[str]:
    if ops := [op for op in result.ops if not op.measured]:
        share, types = sum(op.total_us for op in ops) / result.total_us, ", ".join(dict.fromkeys(op.type for op in ops))
        yield f"{share:.0%} of the time is in operators whose like has not been measured on this chip: {types}."
    swept = {op.type for point in result.sweep if point.result for op in point.result.ops if not op.measured}
    if others := sorted(swept - {op.type for op in ops}):
        yield f"Other points of the sweep have operators whose like has not been measured: {', '.join(others)}."


def _every_operator(result: ModelResult) -> Table:
    rows = [
        [op.name, op.type, op.count, cell(op.task_us), scenario_name(number, op.name), op.shapes]
        for number, op in enumerate(result.ops, 1)
    ]
    headers = ["operator", "type", "count", "each (us)", "scenario", "shapes"]
    if any(op.tuned for op in result.ops):
        headers += "untuned (us)", "tiling"
        rows = [[*row, cell(op.untuned_us), op.tuned] for row, op in zip(rows, result.ops, strict=True)]
    return Table(headers, rows, (0, 1, 4, 5, 7), "operators.csv")


def _row(op: ModelOp, result: ModelResult) -> dict[str, Any]:
    figures = op.model_dump(exclude={"scenario", "notes", "layer", *(() if op.untuned_us else ("tuned", "untuned_us"))})
    return figures | {"total_us": op.total_us, "share": op.total_us / result.total_us, "notes": "; ".join(op.notes)}


def _point(point: Point) -> dict[str, Any]:
    row = point.values | {"status": "ok" if point.result else "illegal", "reason": point.reason}
    if not (result := point.result):
        return row
    row |= result.model_dump(include={"step_us", "total_us", "steps_per_second", "tokens_per_second", "macs"})
    row["communication_us"] = result.step_us - result.total_us
    return row | result.memory.model_dump() | {f"{kind}_us": us for kind, us in result.by_kind.items()}


def _sweep(points: list[Point]) -> list[Block]:
    if not points:
        return []
    rows = [
        [
            *point.values.values(),
            duration(own.step_us),
            _rate(own),
            "yes" if own.memory.fits else "no",
            next(iter(own.by_bottleneck)),
        ]
        for point in points
        if (own := point.result)
    ]
    reasons = grouped((model_plots.point_name(point), point.reason) for point in points if point.reason)
    axes = points[0].values
    table = Table((*axes, "step", "rate", "fits", "bottleneck"), rows, range(len(axes)), "results.csv")
    return [table, "The operators above are those of the first point.", *reasons]


def _trades(trades: list[Trade]) -> list[Block]:
    if not trades:
        return []
    rows = []
    for trade in trades:
        for kept in sorted({0, len(trade.layers) // 10, len(trade.layers) // 2} if len(trades) == 1 else {0}):
            mix, name = trade.mixes[kept], model_plots.scheme(trade)
            name += f", its worst {kept} layers in 16 bits" * bool(kept)
            rows.append([name, f"{mix.mean_error:.2%}", f"{mix.worst_error:.2%}", duration(mix.step_us)])
    rows.append(["16 bits", "0%", "0%", duration(trades[0].plain_step_us)])
    texts = [f"These steps are for {', '.join(f'{name} {value}' for name, value in trades[0].step.items())}."]
    for trade in trades:
        worst, middle = trade.layers[0], median(each.error for each in trade.layers)
        partial = f" They hold {trade.coverage:.0%} of the weights that the config gives." * (trade.coverage != 1)
        spread = f"the median of {len(trade.layers)} layers errs by {middle:.2%}, and {worst.name} most"
        texts.append(f"{model_plots.scheme(trade)}: {spread}.{partial}")
    layers = trades[0].layers
    if synthetic := sum(each.activations == "synthetic" for each in layers):
        whose = "The activations are" if synthetic == len(layers) else f"For {synthetic} layers the activations are"
        texts.append(f"{whose} SYNTHETIC: normal values with 1% outlier channels. Give your own with --activations.")
    texts.append("An error is |Y - X W| / |X W| of one layer, and says nothing of how errors add up through the model.")
    return [Table(("scheme", "mean error", "worst error", "step"), rows), *texts]


def _layers(trade: Trade) -> Table:
    rows = [[each.name, f"{each.k} x {each.n}", f"{each.error:.2%}", each.activations] for each in trade.layers]
    return Table(("layer", "k x n", "error", "activations"), rows, rest="errors.csv")
