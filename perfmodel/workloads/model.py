"""`model`: one step of a whole model, from its simulated operators."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice, product
from math import ceil, prod
from pathlib import Path
from typing import Any

from perfmodel.base.errors import InputError, choices
from perfmodel.base.schema import validate
from perfmodel.chip import DEFAULT_CHIP, Chip
from perfmodel.lang.core import require_cube_type
from perfmodel.search.axes import label
from perfmodel.workloads.calls import Library, Placed
from perfmodel.workloads.checkpoint import Checkpoint
from perfmodel.workloads.lowering import lower
from perfmodel.workloads.model_results import Communication, Memory, ModelOp, ModelResult, Point
from perfmodel.workloads.models.config import Config, ConfigSource
from perfmodel.workloads.models.graph import CODES, Graph, Node
from perfmodel.workloads.models.step import Step
from perfmodel.workloads.residency import Touches, follow
from perfmodel.workloads.settings import ChipSource, changed_chip, expected_error, root, under
from perfmodel.workloads.timing import Progress, Timer, Timing

MAX_POINTS = 1000
_KEYS = (*Step.model_fields, "chip", "config")


def model(
    config: ConfigSource,
    chip: ChipSource = DEFAULT_CHIP,
    *,
    phase: str | None = None,
    batch: int | None = None,
    tokens: int | None = None,
    context: int | None = None,
    quant: str | None = None,
    rank: int | None = None,
    tp: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    activations: str | os.PathLike[str] | None = None,
    whole: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
    tune: bool = False,
    scheduler: str | None = None,
) -> ModelResult:
    """Times one step of the model that a config.json describes. It writes no file but its cache.

    `overrides` and `sweep` take the arguments from `phase` to `tp` by name, and `chip`, chip.KEY and config.KEY. The
    result is that of the sweep's first legal point. With a safetensors `checkpoint` it has each layer's error too.
    `tune` gives every distinct operator its best tiling. Operators run on `jobs` processes, or on Dask at `scheduler`.
    """
    stated = {
        "phase": phase,
        "batch": batch,
        "tokens": tokens,
        "context": context,
        "quant": quant,
        "rank": rank,
        "tp": tp,
    }
    changes = {name: value for name, value in stated.items() if value is not None} | dict(overrides or {})
    timer, loaded, points = Timer(jobs, progress, whole, scheduler), Config.load(config), _points(sweep or {}, changes)
    plans = [_attempt(loaded, chip, changes | point) for point in points]
    legal = [plan for plan in plans if isinstance(plan, Plan)]
    if not legal:
        raise InputError(str(plans[0]))
    schemes = _schemes(legal)
    if "rank" in changes | points[0] and all(plan.sizes.quant != "svd_quant" for plan in legal):
        raise InputError("rank has no effect without --quant svd_quant")
    if activations and not checkpoint:
        raise InputError("activations have no effect without a checkpoint")
    if checkpoint and not schemes:
        raise InputError("a checkpoint gives the error of a scheme, so choose one with --quant")
    weights = (
        Checkpoint(Path(checkpoint), Path(activations) if activations else None, [plan.whole for plan in schemes])
        if checkpoint
        else None
    )
    pairs = [(plan, Plan(loaded, chip, plan.changes | {"quant": "none"})) for plan in schemes if weights]

    everything = [*legal, *(plain for _, plain in pairs)]
    calls = [op.placed for plan in everything for op in plan.ops]
    usual = timer(calls)
    timings = zip(usual, timer(calls, tune=True) if tune else [None] * len(calls), strict=True)
    results = {plan: plan.result(list(islice(timings, len(plan.ops)))) for plan in everything}
    found = [results[plan] if isinstance(plan, Plan) else plan for plan in plans]
    first = _required(next((each for each in found if isinstance(each, ModelResult)), found[0]))
    rows = [
        Point.of({name: label(value) for name, value in own.items()}, each)
        for own, each in zip(points, found, strict=True)
    ]
    timed = [(_required(results[own]), _required(results[plain])) for own, plain in pairs]
    trades = weights.trades(timed, jobs, progress) if weights else []
    return first.model_copy(update={"sweep": rows if sweep else [], "quantisation": trades})


def _required(result: ModelResult | str) -> ModelResult:
    if isinstance(result, str):
        raise InputError(result)
    return result


def _schemes(plans: list["Plan"]) -> list["Plan"]:
    """One for each scheme. They differ in nothing else, so that their times can be compared."""
    alike: dict[str, dict[object, Plan]] = defaultdict(dict)
    for plan in plans:
        if (quant := plan.sizes.quant) != "none":
            rest = {path: value for path, value in plan.changes.items() if root(path) not in ("quant", "rank")}
            alike[repr(rest)].setdefault((quant, quant == "svd_quant" and plan.sizes.rank), plan)
    return list(max(alike.values(), key=len, default={}).values())


def _points(sweep: Mapping[str, Sequence[Any]], changes: Mapping[str, Any]) -> list[dict[str, Any]]:
    for path in (*changes, *sweep):
        if root(path) not in _KEYS or (root(path) in Step.model_fields and "." in path):
            raise InputError(f"{path}: unknown key. {choices(root(path), _KEYS)}")
    for path, values in sweep.items():
        if isinstance(values, str | Mapping) or not hasattr(values, "__len__") or not len(values):
            raise InputError(f"sweep {path}: expected a list of one or more values, got {values!r:.60}")
        if path.lower() in map(str.lower, changes):
            raise InputError(f"{path} is both given and swept; leave one out")
    if (count := prod(map(len, sweep.values()))) > MAX_POINTS:
        raise InputError(f"the sweep has {count:,} points, and the limit is {MAX_POINTS:,}")
    axes = [values.tolist() if hasattr(values, "tolist") else values for values in sweep.values()]
    return [dict(zip(sweep, values, strict=True)) for values in product(*axes)]


class _Impossible(InputError):
    """Each value is fine by itself, so the other points of a sweep may be."""


def _attempt(config: Config, chip: ChipSource, changes: dict[str, Any]) -> "Plan | str":
    try:
        return Plan(config, chip, changes)
    except _Impossible as reason:
        return str(reason)


@dataclass
class _Op:
    node: Node
    placed: Placed
    count: int = 0


class Plan:
    """One step on one chip, before any time is known."""

    def __init__(self, config: Config, chip: ChipSource, changes: dict[str, Any]) -> None:
        self.config, self.changes, self.chip = config, changes, changed_chip(chip, changes)
        self.architecture = config.architecture(under("config", changes))
        step = validate(Step, {path: value for path, value in changes.items() if root(path) in Step.model_fields})
        try:
            self.sizes = self.architecture.sizes(step)
            self._require_scheme()
            self.graph = self._graph(step.tp)
            self.whole = self.graph if step.tp == 1 else self._graph(1)
            self.ops = self._ops()
        except InputError as error:
            raise _Impossible(str(error)) from None

    def _require_scheme(self) -> None:
        try:
            if self.sizes.quant not in ("none", "w8a16"):
                require_cube_type(self.chip, CODES[self.sizes.quant])
        except InputError as error:
            raise InputError(f"quant {self.sizes.quant}: {error}") from None

    def _graph(self, devices: int) -> Graph:
        graph = Graph(self.config.dtype, self.sizes.quant, self.sizes.rank, devices)
        self.architecture.build(graph, self.sizes)
        return graph

    def _ops(self) -> list[_Op]:
        """Launches of one name that become the same call are one."""
        nodes, library, ops = self.graph.nodes, Library(self.chip), dict[tuple[str, str], _Op]()
        lowered = cache(partial(lower, chip=self.chip))
        touches = (Touches(node.reads, node.writes, lowered(node.operator).moved(node.operator)) for node in nodes)
        for node, held in zip(nodes, follow(touches, self.chip.l2.capacity), strict=True):
            call = lowered(node.operator.holding(held))
            if (key := (node.name, repr(call))) not in ops:
                ops[key] = _Op(node, library(call))
            ops[key].count += 1
        return list(ops.values())

    def result(self, timings: list[tuple[Timing, Timing | None]]) -> ModelResult | str:
        """Or why there is none. Each operator has its usual timing, and with `tune` that of its best tiling."""
        ops = []
        for op, (usual, best) in zip(self.ops, timings, strict=True):
            node, call = op.node, op.placed.call
            timing = best if best and not usual.reason else usual
            if timing.reason:
                return (
                    f"{node.name} ({node.operator}) cannot {'run' if timing is usual else 'be tuned'}: {timing.reason}"
                )
            labels = {"name": node.name, "kernel": call.kernel, "type": node.operator.type, "kind": node.kind}
            figures = {
                key: getattr(timing, key)
                for key in ("task_us", "bottleneck", "macs", "cube_type", "hbm_bytes", "gm_bytes", "simulated")
            }
            more: dict[str, Any] = {
                "shapes": str(node.operator),
                "layer": node.layer,
                "notes": [*call.notes, *timing.notes],
            }
            more["measured"] = call.measured and call.family is not None
            more |= {"tuned": timing.tuned, "untuned_us": usual.task_us} if best else {}
            scenario = op.placed._replace(call=call.changed(**timing.changes)).scenario()
            ops.append(ModelOp(**labels, **figures, **more, count=op.count, scenario=scenario))
        sizes, total, communication = self.sizes, sum(op.total_us for op in ops), self._communication()
        step_us = total + (communication.total_us if communication else 0)
        return ModelResult(
            name=self.config.name,
            architecture=self.config.type,
            chip=self.chip.name,
            dtype=str(self.config.dtype),
            **sizes.model_dump(),
            total_us=total,
            step_us=step_us,
            steps_per_second=1e6 / step_us,
            tokens_per_second=sizes.batch * sizes.tokens * 1e6 / step_us if sizes.phase else None,
            parameters=self.whole.parameters,
            active_parameters=self.whole.parameters - self.whole.idle_parameters,
            macs=sum(op.count * op.macs for op in ops),
            ops=ops,
            by_kind=_sums(ops, "kind"),
            by_bottleneck=_sums(ops, "bottleneck"),
            streamed_share=_sums(ops, "kernel").get("stream", 0) / total,
            communication=communication,
            memory=self._memory(),
            assumptions=self._assumptions(),
            accuracy=f"{expected_error(self.chip)} No whole step has been measured.",
            roofs=_roofs(self.chip, ops),
        )

    def _communication(self) -> Communication | None:
        """A ring in each server, and then one among the servers for each device's part."""
        devices, link, sizes = self.sizes.tp, self.chip.link, self.graph.all_reduces
        if not sizes:
            return None
        local, nbytes = min(devices, link.devices), sum(size * count for size, count in sizes.items())
        servers, mesh = ceil(devices / local), link.bandwidth * (local - 1) / (link.devices - 1)
        seconds = 2 * (local - 1) / local / mesh + 2 * (servers - 1) / servers / local / link.network_bandwidth
        total = sizes.total() * link.latency / 1e3 + nbytes * seconds / link.efficiency * 1e6
        sent = round(2 * (devices - 1) / devices * nbytes)
        return Communication(
            all_reduces=sizes.total(), sent_bytes=sent, total_us=total, link=self.chip.settings()["link"]
        )

    def _memory(self) -> Memory:
        graph, capacity = self.graph, self.chip.hbm.capacity
        working = max(
            sum(each.nbytes for each in node.operator.written)
            + sum(own.nbytes for at, _ in node.reads if (own := node.operator.input(at)))
            for node in graph.nodes
            if node.name != "cache write"
        )
        sizes = {"weight_bytes": graph.weight_bytes, "cache_bytes": graph.cache_bytes, "activation_bytes": working}
        return Memory(**sizes, capacity_bytes=capacity, fits=sum(sizes.values()) <= capacity)

    def _assumptions(self) -> list[str]:
        found = [self.architecture.fusions, *self.architecture.cautions(self.sizes)]
        if self.config.multimodal:
            found.append("Only its language model is counted and timed.")
        if "quantization_config" in self.config.values and self.sizes.quant == "none":
            found.append("The config describes a quantised checkpoint, but the types are those of --quant.")
        if self.sizes.quant != "none":
            found.append(
                "Only the linear layers inside the blocks are quantised, without routers, modulation or MLA's kv up."
            )
        return found


def _sums(ops: list[ModelOp], key: str) -> dict[str, float]:
    sums: dict[str, float] = defaultdict(float)
    for op in ops:
        sums[getattr(op, key)] += op.total_us
    return dict(sorted(sums.items(), key=lambda pair: -pair[1]))


def _roofs(chip: Chip, ops: list[ModelOp]) -> dict[str, float]:
    rates = {op.cube_type: chip.cube.rates[op.cube_type] or 0 for op in ops if op.cube_type}
    return {"hbm": chip.hbm.bandwidth / 1e12, "l2": chip.l2.bandwidth / 1e12} | {
        name: 2e-12 * rate * chip.cube_cores * chip.clock for name, rate in rates.items()
    }
