"""MatMul and its quantised and grouped forms."""

from dataclasses import replace
from itertools import pairwise
from math import prod
from typing import Any

import perfmodel.lang as pl
from perfmodel.base.errors import InputError
from perfmodel.chip import Chip
from perfmodel.kernels import links
from perfmodel.kernels.matmul.params import MAX_MATRICES
from perfmodel.workloads.calls import Call, held
from perfmodel.workloads.lowering.shapes import FLOATS, code_type, require, tensors
from perfmodel.workloads.operators import Operand, Operator

MOST_ROWS_A_GROUP = 32_768  # a buffer with more is taken to be sized for the worst case
_WIDEST_FRACTAL = 64


def matmul(operator: Operator, chip: Chip) -> Call:
    a, b, c = _operands(operator)
    call, batch, stated = _product(operator, chip, a, b, c), prod(b.shape[:-2]), operator.attributes.transpose_a
    require(c.rows % batch == 0, "its batches do not agree")
    params = {"m": c.rows // batch, **({"batch": batch} if batch > 1 else {}), **call.params, "tiling": "auto"}
    if not _about(a.width, params["k"], a) if stated is None else stated:
        params["a_layout"] = "column"
    if operator.type == "matmul":  # our own, whose last input may be a residual
        params |= {"tiling": "upstream"} | ({"epilogue": "add"} if operator.given[2:][-1:] == [c] else {})
    family = _family(params, "matmul", "matmul_int8", "matmul_scaled")
    return replace(call, kernel="matmul", params=params, family=family, l2_holds=held(a=a))


def grouped(operator: Operator, chip: Chip) -> Call:
    x, w, y = _operands(operator)
    require(len(w.shape) == 3 and len(x.shape) == 2, "its weights are not one tensor of [groups, k, n]")
    swiglu, groups, stated = "swiglu" in operator.type.lower(), w.shape[0], operator.attributes
    result = Operand((x.rows, 2 * y.width), pl.float16) if swiglu else Operand((x.rows, y.width), y.dtype)
    call, sizes, guesses = _product(operator, chip, x, w, result, groups), stated.group_sizes, {}
    if not sizes:
        require(groups <= MAX_MATRICES, "it has too many groups")
        if not stated.rows and x.rows > groups * MOST_ROWS_A_GROUP:
            raise InputError(
                f"{x.rows:,} rows for {groups} groups look like a buffer for the worst case, and the profiler "
                "does not record how many are in use; state group_sizes or rows"
            )
        sizes = routed(min(stated.rows or x.rows, x.rows), 1, groups)
        guesses["group_sizes"] = (
            f"{sum(sizes):,} rows, shared evenly by {groups - sizes.count(0)} of the {groups} groups"
        )
    elif len(sizes) > groups or sum(sizes) > x.rows:
        raise InputError(
            f"group_sizes has {sum(sizes):,} rows in {len(sizes)} groups, but there are {x.rows:,} in {groups}"
        )
    params = {"group_sizes": list(sizes), **call.params} | ({"epilogue": "silu"} if swiglu else {})
    notes = call.notes + ("its SwiGLU and quantising are timed as an epilogue of SiLU",) * swiglu
    family = "grouped_swiglu" if swiglu else _family(params, "grouped_matmul", "grouped_matmul", "grouped_scaled")
    holds = held(x=x if sum(sizes) == x.rows else None)
    return Call("grouped_matmul", params, family, holds, "cold", {**call.guesses, **guesses}, notes)


def svd_quant(operator: Operator, chip: Chip) -> Call:
    """Its tensors are the kernel's own: x first, and the outputs y and c1."""
    (x,), (y, c1) = tensors(operator.given, 1, 2), tensors(operator.written, 2, 2)
    vectors = [each for each in operator.given if len(each.shape) == 1]
    params = {"m": x.rows, "n": y.width, "k": x.width, "rank": c1.width, "dtype": str(x.dtype)}
    params["smooth"] = any(each.dtype is x.dtype for each in vectors)
    params["bias"] = any(each.dtype is pl.float32 for each in vectors)
    return Call("svd_quant", params, None, held(x=x))


def routed(tokens: int, reached: int, experts: int) -> tuple[int, ...]:
    """Each expert's rows, if every token has `reached` so many at random. Those that have any share them evenly."""
    rows, active = tokens * reached, max(reached, round(experts * (1 - (1 - reached / experts) ** tokens)))
    return tuple(rows // active + (expert < rows % active) if expert < active else 0 for expert in range(experts))


def _operands(operator: Operator) -> tuple[Operand, Operand, Operand]:
    (a, b), (c,) = (
        tensors([each for each in operator.given if each.dtype is not pl.e8m0], 2),
        tensors(operator.written, 1),
    )
    require(len(b.shape) > 1, "B is no matrix")
    if b.dtype is pl.int32 and a.dtype is not pl.int32:  # eight int4 in each
        b = b._replace(shape=(*b.shape[:-1], 8 * b.width), dtype=pl.int4)
    return a, b, c


def _about(side: int, size: int, operand: Operand) -> bool:
    """Fractals round a side up."""
    return 0 <= side - size < (_WIDEST_FRACTAL if operand.nz else 1)


def _product(operator: Operator, chip: Chip, a: Operand, b: Operand, c: Operand, groups: int = 0) -> Call:
    """With the parameters that both kernels have."""
    k, transposed, guesses = _depth(operator, a, b, c.width)
    type_, b_type, notes = code_type(a, operator), code_type(b, operator), tuple[str, ...]()
    out = c.dtype if c.dtype in (*FLOATS, pl.int32) else pl.float16
    if weight_only := b_type.bits < type_.bits and b_type.bits <= 8:
        timed = type_ if type_ in FLOATS else pl.bfloat16, pl.int8 if b_type.bits == 8 else pl.int4
        notes = (f"its {type_} by {b_type} is timed as {timed[0]} by {timed[1]}",) * (timed != (type_, b_type))
        type_, b_type = timed
    layout = "nz" if b.nz and not weight_only else "column" if transposed else "row"
    params: dict[str, Any] = {"n": c.width, "k": k, "dtype": str(type_), "b_layout": layout}
    params |= {name: str(own) for name, own in (("b_dtype", b_type), ("out_dtype", out)) if own is not type_}

    others = [each for each in operator.given if each.shape and each.dtype is not pl.e8m0][2:]
    others = [each for each in others if (each.shape, each.dtype) != ((groups,), pl.int64)]
    columns = max(1, groups) * c.width
    if weight_only:
        found = _weight_only(operator, others, columns, k, guesses)
    else:
        scaled = type_.bits <= 8 and not type_.mx
        found = _scales_and_bias(operator, others, scaled, c.rows, columns, guesses)
        # FixPipe scales each column on its way, but the Atlas A2's does not make bfloat16 of integers.
        by_fixpipe = found["scales"] == "per_channel" and (out is pl.float16 or links.on_chip(chip))
        found["scales"] = None if by_fixpipe or out is pl.int32 else found["scales"]
    return Call("", params | {name: own for name, own in found.items() if own}, None, guesses=guesses, notes=notes)


def _depth(operator: Operator, a: Operand, b: Operand, n: int) -> tuple[int, bool, dict[str, str]]:
    """k, whether B is [n, k], and any guess at that."""
    stated, fits = operator.attributes.transpose_b, {}
    for transposed, (depth, across) in ((True, b.shape[:-3:-1]), (False, b.shape[-2:])):
        sides = [side for side in a.shape[:-3:-1] if _about(depth, side, b) or _about(side, depth, a)]
        if sides and _about(across, n, b) and stated in (None, transposed):
            fits[transposed] = sides[0]
    require(fits, "the sizes of A, B and the output do not agree")
    guess = {"transpose_b": "true: a square B is [n, k], as PyTorch stores a linear layer"}
    transposed = next(iter(fits))
    return fits[transposed], transposed, guess if len(fits) > 1 and not b.nz else {}


def _scales_and_bias(
    operator: Operator, others: list[Operand], scaled: bool, rows: int, columns: int, guesses: dict[str, str]
) -> dict[str, Any]:
    """The first that is no int32 scales the columns, and a last one of float32 may scale the rows."""
    stated, scale = operator.attributes, next((each for each in others if each.dtype is not pl.int32), None)
    if not scaled or not scale:
        return {"scales": None, "bias": _either(stated.bias, any(each.elements == columns for each in others))}
    rest = [each for each in others if each is not scale]
    for_rows = [each for each in rest if each.dtype is pl.float32 and each.elements == rows]
    per_token = _either(stated.per_token_scale, bool(for_rows))
    if for_rows and rows == columns and stated.per_token_scale is None:
        guesses["per_token_scale"] = "true, though that input could be a bias"
    bias = any(each.elements == columns for each in rest if not (per_token and for_rows and each is for_rows[-1]))
    return {"scales": "per_token" if per_token else "per_channel", "bias": _either(stated.bias, bias)}


def _weight_only(
    operator: Operator, others: list[Operand], columns: int, k: int, guesses: dict[str, str]
) -> dict[str, Any]:
    """The scale comes first, and any offset right after it."""
    stated, beside = operator.attributes, pairwise(operator.inputs)
    follows = any(
        first is others[0] and second and second[:2] == first[:2] for first, second in beside if others and first
    )
    if follows and len(others) == 2 and stated.offset is None:
        guesses["offset"] = "true, though that input could be a bias"
    offset, groups = _either(stated.offset, follows), others[0].elements // columns if others else 1
    size = pl.round_up(pl.ceil_div(k, groups), 32) if groups > 1 else None
    return {"offset": offset, "bias": _either(stated.bias, len(others) > 1 + offset), "group_size": size}


def _either(stated: bool | None, found: bool) -> bool:
    return found if stated is None else stated


def _family(params: dict[str, Any], plain: str, narrow: str, scaled: str) -> str:
    if pl.dtype(params["dtype"]) in FLOATS:
        return "matmul_weight_only" if "b_dtype" in params else plain
    return scaled if "scales" in params else narrow
