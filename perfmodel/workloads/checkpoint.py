"""Each linear layer's quantisation error, from a safetensors checkpoint that is read one tensor at a time."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open

import perfmodel.lang as pl
from perfmodel.base.errors import InputError
from perfmodel.base.notices import notify
from perfmodel.base.yaml_file import read_text
from perfmodel.kernels.svd_quant.inputs import outlier_activations
from perfmodel.search.workers import Processes
from perfmodel.workloads.layer_error import Scheme, layer_error
from perfmodel.workloads.model_results import LayerError, Mix, ModelResult, Trade
from perfmodel.workloads.models.graph import Graph
from perfmodel.workloads.timing import Progress

SYNTHETIC_ROWS, MOST_ROWS = 256, 2048
MAX_INDEX_BYTES = 2**27
_FLOATS = ("F16", "BF16", "F32", "F64")


class Stored(NamedTuple):
    file: Path
    name: str
    shape: tuple[int, ...]
    dtype: str


class _Task(NamedTuple):
    weight: Stored
    activations: Stored | None
    schemes: dict[int, Scheme]
    """By their places among the graphs."""


class Checkpoint:
    """Refuses now whatever the files' headers show to be wrong."""

    def __init__(self, path: Path, activations: Path | None, graphs: Sequence[Graph]) -> None:
        """The graphs are those of the whole model, one for each scheme."""
        self.graphs, tensors = graphs, _tensors(path)
        given = {each.name.removesuffix(".weight"): each for each in _tensors(activations)} if activations else {}
        self.layers: dict[str, str] = {}
        self.tasks: list[_Task] = []
        for tensor in (each for each in tensors if len(each.shape) == 2 and all(each.shape)):
            found = [(at, own) for at, graph in enumerate(graphs) if (own := _layer_of(tensor.name, graph))]
            if found:
                self.layers[tensor.name], inputs = found[0][1], given.get(tensor.name.removesuffix(".weight"))
                _require_fit(tensor, inputs, graphs[found[0][0]].layers[found[0][1]].k)
                schemes = {at: Scheme(graphs[at].quant, graphs[at].rank, graphs[at].dtype) for at, _ in found}
                self.tasks.append(_Task(tensor, inputs, schemes))
        if len({at for task in self.tasks for at in task.schemes}) < len(graphs):
            named = ", ".join(each.name for each in tensors[:3]) or "no tensors"
            raise InputError(
                f"{path} has none of the weights that the scheme quantises in this model. It has {named:.300}"
            )
        if activations and not any(task.activations for task in self.tasks):
            wanted = self.tasks[0].weight.name.removesuffix(".weight")
            raise InputError(f"{activations} has no tensor that is named after a linear layer, such as {wanted}")
        if strangers := sorted(given.keys() - {name.removesuffix(".weight") for name in self.layers}):
            named = ", ".join(strangers[:3]) + ", ..." * (len(strangers) > 3)
            notify(f"{activations}: no layer that is quantised has the name {named:.300}")

    def trades(
        self, results: Sequence[tuple[ModelResult, ModelResult]], jobs: int | None, progress: Progress | None
    ) -> list[Trade]:
        """For each scheme, its result and that of the same step in 16 bits."""
        errors: dict[int, dict[int, float]] = {}
        pool: Processes[dict[int, float] | str] = Processes(jobs, "a worker died each time; is there enough memory?")
        with closing(pool):
            for number, found in enumerate(map(_errors, self.tasks)) if jobs == 1 else pool.map(_errors, self.tasks):
                if isinstance(found, str):
                    raise InputError(f"{self.tasks[number].weight.file}: {self.tasks[number].weight.name}: {found}")
                errors[number] = found
                if progress:
                    progress(len(errors), len(self.tasks))
        trades = []
        for at, (graph, (own, plain)) in enumerate(zip(self.graphs, results, strict=True)):
            layers = [
                LayerError(
                    name=weight.name.removesuffix(".weight"),
                    layer=self.layers[weight.name],
                    k=weight.shape[1],
                    n=weight.shape[0],
                    error=errors[number][at],
                    activations="given" if activations else "synthetic",
                )
                for number, (weight, activations, schemes) in enumerate(self.tasks)
                if at in schemes
            ]
            layers.sort(key=lambda each: -each.error)
            coverage = sum(each.k * each.n for each in layers) / graph.layer_weights.total()
            rank, mixes = own.rank if own.quant == "svd_quant" else None, _mixes(layers, graph, own, plain)
            trades.append(
                Trade(
                    quant=own.quant,
                    rank=rank,
                    step=own.model_dump(include={"chip", "batch", "tokens", "context", "tp"}),
                    coverage=coverage,
                    plain_step_us=plain.step_us,
                    layers=layers,
                    mixes=mixes,
                )
            )
        return trades


def _mixes(layers: list[LayerError], graph: Graph, own: ModelResult, plain: ModelResult) -> list[Mix]:
    """A tensor that stays in 16 bits gives back its share, by size, of the time that its kind of layer has won."""
    won = dict.fromkeys(graph.layers, 0.0)
    for result, sign in ((plain, 1), (own, -1)):
        for op in result.ops:
            if op.layer in won:
                won[op.layer] += sign * op.total_us
    stored: Counter[str] = Counter()
    for each in layers:
        stored[each.layer] += each.k * each.n
    shares = [
        won[each.layer] * each.k * each.n / max(stored[each.layer], graph.layer_weights[each.layer]) for each in layers
    ]
    times, errors = own.step_us + np.cumsum([0, *shares]), [*(each.error for each in layers), 0]
    means = np.cumsum(errors[::-1])[::-1] / len(layers)
    return [
        Mix(kept=kept, mean_error=means[kept], worst_error=errors[kept], step_us=times[kept])
        for kept in range(len(errors))
    ]


def _layer_of(name: str, graph: Graph) -> str | None:
    return next((own for own, layer in graph.layers.items() if re.search(rf"(?:{layer.stored})\.weight$", name)), None)


def _require_fit(weight: Stored, activations: Stored | None, k: int) -> None:
    for each in filter(None, (weight, activations)):
        if each.dtype not in _FLOATS:
            raise InputError(
                f"{each.file}: {each.name} is {each.dtype}; the error needs unquantised floats of 16 bits or more"
            )
        if each.shape[-1:] != (k,) or not all(each.shape):
            raise InputError(
                f"{each.file}: {each.name} is {list(each.shape)}, but by the config this layer has {k} inputs"
            )


def _errors(task: _Task) -> dict[int, float] | str:
    """Or why there are none."""
    try:
        weight, k = _values(task.weight).T, task.weight.shape[1]
        if task.activations:
            x = _values(task.activations).reshape(-1, k)
            x = x[:: pl.ceil_div(len(x), MOST_ROWS)]
        else:
            x = outlier_activations(np.random.default_rng(k), SYNTHETIC_ROWS, k)
        return {at: layer_error(scheme, x, weight) for at, scheme in task.schemes.items()}
    except InputError as error:
        return str(error)


def _values(tensor: Stored) -> pl.Array:
    with _opened(tensor.file) as file:
        values: pl.Array = file.get_tensor(tensor.name).astype(np.float32)
    if not np.isfinite(values).all():
        raise InputError(f"{tensor.name} in {tensor.file.name} holds inf or NaN")
    return values


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, framework="numpy") as file:
            yield file
    except (SafetensorError, OSError) as error:
        raise InputError(f"cannot read {path} as safetensors: {error}") from None


def _tensors(path: Path) -> list[Stored]:
    """Only the headers are read."""
    tensors: dict[str, Stored] = {}
    for file in _files(path):
        with _opened(file) as opened:
            for name in opened.keys():  # noqa: SIM118
                if name in tensors:
                    raise InputError(f"{name} is in both {tensors[name].file} and {file}; name one file, or an index")
                part = opened.get_slice(name)
                tensors[name] = Stored(file, name, tuple(part.get_shape()), part.get_dtype())
    return list(tensors.values())


def _files(path: Path) -> list[Path]:
    """One file, the shards that an index lists, or a folder with either."""
    if path.is_dir():
        folder = path / "transformer" if (path / "transformer").is_dir() else path
        if not (indexes := sorted(folder.glob("*.safetensors.index.json"))):
            if not (files := sorted(folder.glob("*.safetensors"))):
                raise InputError(f"{folder} has no .safetensors file")
            return files
        path = indexes[0]
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if path.suffix.lower() != ".json":
        return [path]
    text = read_text(path, MAX_INDEX_BYTES)
    try:
        return [path.parent / name for name in sorted(set(json.loads(text)["weight_map"].values()))]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(
            f"{path} is not the index of a checkpoint, which has a weight_map of names and files"
        ) from None
