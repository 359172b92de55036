"""The vector operators that have a kernel."""

from dataclasses import replace
from itertools import takewhile
from math import prod
from typing import Any

import perfmodel.lang as pl
from perfmodel.chip import Chip
from perfmodel.workloads.calls import Call, held
from perfmodel.workloads.lowering.shapes import FLOATS, code_type, require, tensors
from perfmodel.workloads.lowering.streams import plain_name
from perfmodel.workloads.operators import Operand, Operator

POINTWISE = {
    **{name: name for name in ("add", "sub", "mul", "div", "sigmoid", "relu", "exp", "abs")},
    **{"adds": "add", "muls": "mul", "realdiv": "div", "maximum": "max", "minimum": "min", "swish": "silu"},
    **{"silu": "silu", "addcmul": "gate", "pointwise": "add"},
}
_WITH_OTHER = ("add", "sub", "mul", "div", "max", "min", "gate")
_SHORT_ROW, _LANES, _HEAD = 16, 64, 256


def _matrix(x: Operand, cols: int | None = None) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The parameters, and any note on them."""
    cols, notes = cols or x.width, list[str]()
    require(x.elements % cols == 0, "its tensors' rows do not agree")
    require(x.dtype in FLOATS or x.dtype.bits >= 16, f"its input is {x.dtype}")
    rows, type_ = x.elements // cols, x.dtype
    if type_ not in FLOATS:
        type_ = pl.float16 if type_.bits == 16 else pl.float32
        cols *= x.dtype.bits // type_.bits
        notes.append(f"its {x.dtype} is timed as the same bytes of {type_}")
    return {"rows": rows, "cols": cols, "dtype": str(type_)}, tuple(notes)


def side_by_side(call: Call) -> Call:
    """The library takes very short rows together, so that they fill its registers."""
    rows, cols = call.params.get("rows", 0), call.params.get("cols", _LANES)
    if cols > _SHORT_ROW or rows <= _LANES or call.kernel == "rope":
        return call
    together = _LANES // cols
    call = call.changed(rows=pl.ceil_div(rows, together), cols=cols * together)
    return replace(call, notes=(*call.notes, f"its short rows are timed {together} to a row"))


def _codes(operator: Operator) -> dict[str, str]:
    (y,) = tensors(operator.written, 1)
    if y.dtype is pl.int32 and "quant" in operator.type.lower():  # eight int4 in each
        return {"dst": "int4"}
    return {"dst": str(code_type(y, operator))} if y.dtype.bits <= 8 else {}


def _half_to_fp4(params: dict[str, Any]) -> bool:
    """No Cast does that, and the library takes many instructions to avoid rounding twice."""
    return str(params["dtype"]) == "float16" and str(params.get("dst")).startswith("mxfp4")


def _normalised(x: Operand, others: list[Operand]) -> int:
    """The weights cover the axes along which it sums."""
    return next((each.elements for each in others if each.dtype in FLOATS and 0 < each.elements < x.elements), x.width)


def rms_norm(operator: Operator, chip: Chip) -> Call:
    x, *others = tensors(operator.given, 2)
    if operator.type == "rms_norm":
        others = operator.given[2:]
    add = "add" in operator.type.lower() or (operator.type == "rms_norm" and bool(others))
    (params, notes), codes = _matrix(x, _normalised(x, operator.given[1:])), _codes(operator)
    params |= codes | ({"add": True} if add else {})
    holds = held(x=x, residual=others[0] if add else None)
    family = "rms_norm_short" if params["cols"] <= _HEAD else "rms_norm"
    family = "rms_norm_half_to_fp4" if _half_to_fp4(params) else "rms_norm_quant" if codes else family
    return Call("rms_norm", params, family, holds, notes=notes)


def layer_norm(operator: Operator, chip: Chip) -> Call:
    (x,) = tensors(operator.given, 1)
    params, notes = _matrix(x, None if "ada" in operator.type.lower() else _normalised(x, operator.given[1:]))
    return Call("layer_norm", params, "layer_norm", held(x=x), notes=notes)


def softmax(operator: Operator, chip: Chip) -> Call:
    (x,), stated = tensors(operator.given, 1), operator.attributes.axis
    axis = -1 if stated is None else stated
    require(-len(x.shape) <= axis < len(x.shape), f"it has no axis {axis}")
    across = prod(x.shape[axis % len(x.shape) + 1 :]) > 1
    params, notes = _matrix(x, x.shape[axis])
    notes += ("it is timed as if its axis were the last",) * across
    guesses = {"axis": "the last"} if stated is None and len(x.shape) > 1 else {}
    return Call("softmax", params, "softmax_across" if across else "softmax", held(x=x), "cold", guesses, notes)


def swiglu(operator: Operator, chip: Chip) -> Call:
    (x,), (y,), codes = tensors(operator.given, 1), tensors(operator.written, 1), _codes(operator)
    cols = x.width if x.width != y.width else 2 * y.width
    require(cols % 2 == 0, "its rows have no two halves")
    params, notes = _matrix(x, cols)
    family = "swiglu_dequant" if x.dtype.is_integer else "swiglu_quant" if codes else "swiglu"
    return Call("swiglu", params | codes, family, held(x=x), notes=notes)


def gelu(operator: Operator, chip: Chip) -> Call:
    """The library's GELU by erf takes as long as that by tanh."""
    (x,) = tensors(operator.given, 1)
    params, notes = _matrix(x, x.elements)
    return Call(
        "gelu",
        params | {"approximate": "none" if operator.type == "gelu" else "tanh"},
        "activation",
        held(x=x),
        notes=notes,
    )


def rope(operator: Operator, chip: Chip) -> Call:
    """Q and K, where it has both, are timed as one tensor."""
    count = 2 if plain_name(operator.type) == "applyrotaryposemb" else 1
    *rotated, cos, _ = tensors(operator.given, count + 2, 2)
    x, rows = rotated[0], sum(each.rows for each in rotated)
    require(x.dtype in FLOATS and x.width % 2 == 0 and rows % cos.rows == 0, "its tables do not fit its rows")
    heads = rows // cos.rows
    params = {"rows": rows, "cols": x.width, "heads": next(h for h in range(min(heads, 64), 0, -1) if heads % h == 0)}
    family = "rope_with_tables" if operator.attributes.includes else "rope"
    return Call("rope", params | {"dtype": str(x.dtype)}, family, held(x=x))


def quantize(operator: Operator, chip: Chip) -> Call:
    (x,), codes, axis = tensors(operator.given, 1), _codes(operator), operator.attributes.axis
    require(codes, "its output is no narrower type")
    params, notes = _matrix(x)
    if axis is not None and axis % len(x.shape) != len(x.shape) - 1:
        notes += ("it is timed as if its axis were the last",)
    if pl.dtype(codes["dst"]).bits == 4:
        params["cols"] = pl.round_up(params["cols"], 2)
    params |= codes
    family = "quantize_static" if plain_name(operator.type) == "ascendquant" else "quantize"
    family = "quantize_half_to_fp4" if _half_to_fp4(params) else "quantize_mx" if "mx" in codes["dst"] else family
    return Call("quantize", params, family, held(x=x), notes=notes)


def cast(operator: Operator, chip: Chip) -> Call:
    (x,), (y,) = tensors(operator.given, 1, 0), tensors(operator.written, 1, 0)
    through_float32 = pl.float32 in (x.dtype, y.dtype) and {x.dtype, y.dtype} < set(FLOATS) and x.dtype is not y.dtype
    require(through_float32 or operator.type == "cast", f"it casts {x.dtype} to {y.dtype}")
    params = {"count": x.elements, "src": str(x.dtype), "dst": str(y.dtype)}
    return Call("cast", params, None, held(input_x=x))


def pointwise(operator: Operator, chip: Chip) -> Call:
    (y,), op = tensors(operator.written, 1, 0), POINTWISE[plain_name(operator.type)]
    given = sorted(operator.given, key=lambda each: -each.elements)
    x, *others = [each for each in given if each.elements > 1] or tensors(given, 1, 0)
    require(x.elements == y.elements and x.dtype is y.dtype, "it has no input like its output")
    residual = others.pop(0) if op == "gate" and others and others[0].elements == x.elements else None
    require(op != "gate" or residual, "it has only one whole input")
    other = others[0] if others and op in _WITH_OTHER else None
    kind, cols = _broadcast(y, other) if other else ("scalar", y.elements)
    params, notes = _matrix(x, cols)
    params |= {"op": op} | ({"other": kind} if op in _WITH_OTHER else {})
    family = (
        "broadcast" if kind in ("row", "column") else "activation" if op in ("sigmoid", "silu", "exp") else "pointwise"
    )
    return Call("pointwise", params, family, held(x=x, other=other, residual=residual), notes=notes)


def _broadcast(y: Operand, other: Operand) -> tuple[str, int]:
    """How the second input stands to the last axes, and the elements that those cover."""
    if other.elements == y.elements:
        return "full", y.elements
    axes = [
        (size, own == size)
        for size, own in zip(y.shape[::-1], (*other.shape[::-1], *[1] * len(y.shape)), strict=False)
        if size > 1
    ]
    is_row = axes[0][1]
    return "row" if is_row else "column", prod(size for size, _ in takewhile(lambda axis: axis[1] == is_row, axes))
