"""The operators that one device runs in one step, in order, with the weights and the cache that it holds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod
from typing import Any, Literal, NamedTuple

import perfmodel.lang as pl
from perfmodel.base.errors import InputError
from perfmodel.base.schema import MAX_SIZE
from perfmodel.numerics.mx import element_type
from perfmodel.workloads.operators import Attributes, Operand, Operator

Quant = Literal["none", "w8a8", "w8a16", "fp8", "mxfp8", "mxfp4", "svd_quant"]
Kind = Literal["linear", "experts", "attention", "quantise", "norm", "other"]
Shape = tuple[int, ...]

CODES: dict[str, pl.DType] = {
    "w8a8": pl.int8,
    "w8a16": pl.int8,
    "fp8": pl.float8_e4m3fn,
    "mxfp8": pl.mxfp8,
    "mxfp4": pl.mxfp4,
    "svd_quant": pl.mxfp4,
}
"""The type of each scheme's weights."""


class Value(NamedTuple):
    """A tensor that an operator has written, or a part of one."""

    operand: Operand
    home: object
    """The same for all parts of one tensor."""

    @property
    def rows(self) -> int:
        return self.operand.rows

    @property
    def width(self) -> int:
        return self.operand.width

    def part(self, *shape: int) -> "Value":
        return Value(self.operand._replace(shape=shape), self.home)


Inputs = Sequence[Value | Operand | None]


class Node(NamedTuple):
    name: str
    kind: Kind
    operator: Operator
    reads: list[tuple[int, object]]
    writes: list[object]
    layer: str | None
    """The linear layer whose time it is part of."""


class Layer(NamedTuple):
    """Linear layers that the scheme quantises."""

    stored: str
    """A pattern for the names of their weights in a checkpoint."""
    k: int


@dataclass
class Graph:
    dtype: pl.DType
    quant: Quant
    rank: int
    devices: int
    nodes: list[Node] = field(default_factory=list)
    parameters: int = 0
    idle_parameters: int = 0
    """Of the experts that one token does not reach."""
    weight_bytes: int = 0
    cache_bytes: int = 0
    all_reduces: Counter[int] = field(default_factory=Counter)
    """How many there are of each size, in bytes."""
    layers: dict[str, Layer] = field(default_factory=dict)
    layer_weights: Counter[str] = field(default_factory=Counter)
    _codes: dict[Value, list[Value]] = field(default_factory=dict)

    def shared(self, count: int, what: str) -> int:
        """One device's share."""
        if count % self.devices:
            raise InputError(f"tp: {self.devices} devices cannot share {count:,} {what} evenly")
        return count // self.devices

    def tensor(self, *shape: int) -> Value:
        """One that no operator of the step writes."""
        return Value(Operand(shape, self.dtype), object())

    def weight(self, *shape: int) -> Operand:
        self.parameters += prod(shape)
        self.weight_bytes += self.dtype.bytes(prod(shape))
        return Operand(shape, self.dtype)

    def run(
        self,
        name: str,
        type_: str,
        inputs: Inputs,
        outputs: Sequence[Shape | Operand],
        kind: Kind = "other",
        layer: str | None = None,
        **attributes: Any,
    ) -> list[Value]:
        """An output that is only a shape has the model's type."""
        written = [
            Value(each if isinstance(each, Operand) else Operand(each, self.dtype), object()) for each in outputs
        ]
        given = tuple(each.operand if isinstance(each, Value) else each for each in inputs)
        operator = Operator(type_, given, tuple(each.operand for each in written), Attributes(**attributes))
        if (most := max(each.elements for each in (*operator.given, *operator.written))) > MAX_SIZE:
            raise InputError(f"{name} has a tensor of {most:,} elements, past the limit of {MAX_SIZE:,}")
        reads = [(place, each.home) for place, each in enumerate(inputs) if isinstance(each, Value)]
        self.nodes.append(Node(name, kind, operator, reads, [each.home for each in written], layer))
        return written

    def like(self, name: str, type_: str, x: Value, *others: Value | Operand, kind: Kind = "other") -> Value:
        """An operator whose output has the shape of its first input."""
        return self.run(name, type_, [x, *others], [x.operand.shape], kind)[0]

    def rms_norm(self, name: str, x: Value) -> Value:
        return self.like(name, "RmsNorm", x, self.weight(x.width), kind="norm")

    def rope(self, name: str, q: Value, k: Value, tokens: int) -> tuple[Value, Value]:
        table = Operand((tokens, 1, q.width), self.dtype)
        q, k = self.run(name, "ApplyRotaryPosEmb", [q, k, table, table], [q.operand.shape, k.operand.shape])
        return q, k

    def attention(self, name: str, q: Value, k: Value, v: Value, *, causal: bool = False) -> Value:
        """Each is [batch, length, heads, size]. The result has a row for each token."""
        batch, length, heads, _ = q.operand.shape
        shape = batch, length, heads, v.width
        (o,) = self.run(name, "FusedInferAttentionScore", [q, k, v], [shape], "attention", layout="BSND", causal=causal)
        return o.part(batch * length, heads * v.width)

    def all_reduce(self, x: Value) -> Value:
        if self.devices > 1:
            self.all_reduces[x.operand.nbytes] += 1
        return x

    def linear(self, name: str, x: Value, n: int, bias: bool = False, stored: str | None = None) -> Value:
        """The scheme quantises it if it is `stored`: that is a pattern for its weights' names."""
        m, k, quant = x.rows, x.width, self.quant if stored else "none"
        x, biases = x.part(m, k), [self.weight(n)] if bias else []
        weight, *scales = self._weights(name, (n, k), quant, stored)
        if quant == "svd_quant":
            self.weight_bytes += self.dtype.bytes(k + self.rank * (k + n))
            vectors = [Operand((k,), self.dtype), *(each._replace(dtype=pl.float32) for each in biases)]
            return self.run(name, "SvdQuantMatmul", [x, weight, *vectors], [(m, n), (m, self.rank)], "linear", name)[0]
        codes, *token_scales = self._quantised(name, x, quant)
        type_ = {"none": "MatMulV3", "w8a16": "WeightQuantBatchMatmulV2"}.get(quant, "QuantBatchMatmulV3")
        stated = {"transpose_b": True, "bias": bias, "offset": False, "per_token_scale": bool(token_scales)}
        return self.run(
            name, type_, [codes, weight, *scales, *biases, *token_scales], [(m, n)], "linear", name, **stated
        )[0]

    def experts(self, name: str, x: Value, n: int, sizes: tuple[int, ...], reached: int, stored: str) -> Value:
        """`sizes` are each expert's rows, and a token has `reached` so many. SVDQuant has no grouped form."""
        quant = "none" if self.quant == "svd_quant" else self.quant
        weight, *scales = self._weights(name, (len(sizes), n, x.width), quant, stored)
        self.idle_parameters += (len(sizes) - reached) * n * x.width
        codes, *token_scales = self._quantised(name, x, quant)
        stated = {"transpose_b": True, "bias": False, "offset": False, "per_token_scale": bool(token_scales)}
        inputs: Inputs = [codes, weight, *scales, *token_scales]
        return self.run(name, "GroupedMatmul", inputs, [(x.rows, n)], "experts", name, group_sizes=sizes, **stated)[0]

    def _weights(self, name: str, shape: Shape, quant: Quant, stored: str | None) -> list[Operand]:
        """The matrices, and any scales."""
        if quant == "none" or not stored:
            return [self.weight(*shape)]
        self.parameters += prod(shape)
        self.layers[name] = Layer(stored, shape[-1])
        self.layer_weights[name] += prod(shape)
        tensors = _coded(shape, CODES[quant], self.dtype if quant == "w8a16" else pl.float32)
        self.weight_bytes += sum(each.nbytes for each in tensors)
        return tensors

    def _quantised(self, name: str, x: Value, quant: Quant) -> list[Value]:
        """Layers that take one input share its codes."""
        if quant in ("none", "w8a16"):
            return [x]
        if x not in self._codes:
            type_, outputs = (
                "DynamicMxQuant" if CODES[quant].mx else "DynamicQuant",
                _coded(x.operand.shape, CODES[quant]),
            )
            self._codes[x] = self.run(f"quantise for {name}", type_, [x], outputs, "quantise", name)
        return self._codes[x]


def _coded(shape: Shape, codes: pl.DType, scales: pl.DType = pl.float32) -> list[Operand]:
    """Codes, and their scales along the last axis."""
    own = Operand((*shape[:-1], pl.mx.scale_count(shape[-1])), pl.e8m0) if codes.mx else Operand(shape[:-1], scales)
    return [Operand(shape, element_type(codes)), own]
