"""MatMul and its quantised and grouped forms."""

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
    params, guesses = _product(operator, chip, a, b, c, c.rows)
    batch, ours = prod(b.shape[:-2]), operator.type == "matmul"
    require(c.rows % batch == 0, "its batches do not agree")
    stated = operator.attributes.transpose_a
    if not _about(a.width, params["k"], a) if stated is None else stated:
        params["a_layout"] = "column"
    params = {"m": c.rows // batch, **({"batch": batch} if batch > 1 else {}), **params}
    if ours:
        guesses["tiling"] = "upstream's tile, since a profile records none"
    family = _family(params, "matmul", "matmul_int8", "matmul_scaled")
    return Call("matmul", params | {"tiling": "upstream" if ours else "auto"}, family, held(a=a), guesses=guesses)


def grouped(operator: Operator, chip: Chip) -> Call:
    x, w, y = _operands(operator)
    require(len(w.shape) == 3 and len(x.shape) == 2, "its weights are not one tensor of [groups, k, n]")
    swiglu, groups, stated = "swiglu" in operator.type.lower(), w.shape[0], operator.attributes
    result = Operand((x.rows, 2 * y.width), pl.float16) if swiglu else y
    params, guesses = _product(operator, chip, x, w, result, x.rows)
    sizes = stated.group_sizes
    if not sizes:
        require(groups <= MAX_MATRICES, "it has too many groups")
        if not stated.rows and x.rows > groups * MOST_ROWS_A_GROUP:
            raise InputError(
                f"{x.rows:,} rows for {groups} groups look like a buffer for the worst case, and the profiler "
                "does not record how many are in use; state group_sizes or rows"
            )
        sizes = evenly(min(stated.rows or x.rows, x.rows), groups)
        guesses["group_sizes"] = f"{sum(sizes):,} rows, shared evenly by the {groups} groups"
    elif len(sizes) > groups or sum(sizes) > x.rows:
        raise InputError(
            f"group_sizes has {sum(sizes):,} rows in {len(sizes)} groups, but there are {x.rows:,} in {groups}"
        )
    params = {"group_sizes": list(sizes), **params} | ({"epilogue": "silu"} if swiglu else {})
    notes = ("its SwiGLU and quantising are timed as an epilogue of SiLU",) if swiglu else ()
    family = "grouped_swiglu" if swiglu else _family(params, "grouped_matmul", "grouped_matmul", "grouped_scaled")
    return Call("grouped_matmul", params, family, held(x=x if sum(sizes) == x.rows else None), "cold", guesses, notes)


def svd_quant(operator: Operator, chip: Chip) -> Call:
    """Its tensors are the kernel's own: x first, and the outputs y and c1."""
    (x,), (y, c1) = tensors(operator.given, 1, 2), tensors(operator.written, 2, 2)
    vectors = [each for each in operator.given if len(each.shape) == 1]
    params = {"m": x.rows, "n": y.width, "k": x.width, "rank": c1.width, "dtype": str(x.dtype)}
    params["smooth"] = any(each.dtype is x.dtype for each in vectors)
    params["bias"] = any(each.dtype is pl.float32 for each in vectors)
    return Call("svd_quant", params, None, held(x=x))


def evenly(rows: int, groups: int) -> tuple[int, ...]:
    return tuple(rows // groups + (group < rows % groups) for group in range(groups))


def _operands(operator: Operator) -> tuple[Operand, Operand, Operand]:
    (a, b), (c,) = (
        tensors([each for each in operator.given if each.dtype is not pl.e8m0], 2),
        tensors(operator.written, 1),
    )
    require(len(b.shape) > 1, "B is no matrix")
    if b.dtype is pl.int32 and a.dtype in FLOATS:  # eight int4 in each
        b = b._replace(shape=(*b.shape[:-1], 8 * b.width), dtype=pl.int4)
    return a, b, c


def _about(side: int, size: int, operand: Operand) -> bool:
    """Fractals round a side up."""
    return 0 <= side - size < (_WIDEST_FRACTAL if operand.nz else 1)


def _product(
    operator: Operator, chip: Chip, a: Operand, b: Operand, c: Operand, rows: int
) -> tuple[dict[str, Any], dict[str, str]]:
    """The parameters that both kernels have, and what was guessed."""
    n, (down, across), guesses = c.width, b.shape[-2:], {}
    fits = {False: _about(across, n, b), True: _about(down, n, b)}
    transposed = operator.attributes.transpose_b
    if transposed is None:
        transposed = fits[True]
        if all(fits.values()) and not b.nz:
            guesses["transpose_b"] = "true: a square B is [n, k], as PyTorch stores a linear layer"
    require(fits[transposed], "B does not have the output's columns")
    depth = across if transposed else down
    k = next((side for side in a.shape[:-3:-1] if _about(depth, side, b) or _about(side, depth, a)), None)
    require(k, "A and B do not have the same k")
    type_, b_type = code_type(a, operator), code_type(b, operator)
    weight_only = type_ in FLOATS and b_type.is_integer
    layout = "nz" if b.nz and not weight_only else "column" if transposed else "row"
    params: dict[str, Any] = {"n": n, "k": k, "dtype": str(type_), "b_layout": layout}
    params |= {"b_dtype": str(b_type)} if b_type is not type_ else {}
    out = c.dtype if c.dtype in (*FLOATS, pl.int32) else pl.float16
    params |= {"out_dtype": str(out)} if out is not type_ else {}
    others = [each for each in operator.given if each.shape and each.dtype is not pl.e8m0][2:]
    groups = prod(b.shape[:-2]) if "grouped" in operator.type.lower() else 1
    if groups > 1 or "grouped" in operator.type.lower():
        others = [each for each in others if (each.shape, each.dtype) != ((groups,), pl.int64)]
    if weight_only:
        return params | _weight_only(operator, others, groups * n, depth), guesses
    bias = any(each.elements == groups * n for each in others)
    if type_.bits <= 8 and not type_.mx and others and out is not pl.int32:
        per_token = operator.attributes.per_token_scale
        if per_token is None:
            per_token = len(others) > 1 and any(e.dtype is pl.float32 and e.elements == rows for e in others[-2:])
        bias = sum(each.elements == groups * n for each in others) > 1 + (per_token and rows == groups * n)
        # FixPipe scales each column on its way, but the Atlas A2's does not make bfloat16 of integers.
        if per_token or (out is not pl.float16 and not links.on_chip(chip)):
            params["scales"] = "per_token" if per_token else "per_channel"
    bias = bias if operator.attributes.bias is None else operator.attributes.bias
    return params | ({"bias": True} if bias else {}), guesses


def _weight_only(operator: Operator, others: list[Operand], columns: int, k: int) -> dict[str, Any]:
    """The scale comes first, then any offset and bias."""
    stated, scale = operator.attributes, others[0] if others else None
    offset = len(others) > 1 and others[1][:2] == others[0][:2] if stated.offset is None else stated.offset
    bias = len(others) > 1 + offset if stated.bias is None else stated.bias
    groups = scale.elements // columns if scale else 1
    size = {"group_size": pl.round_up(pl.ceil_div(k, groups), 32)} if groups > 1 else {}
    return {name: True for name, given in (("offset", offset), ("bias", bias)) if given} | size


def _family(params: dict[str, Any], plain: str, narrow: str, scaled: str) -> str:
    if pl.dtype(params["dtype"]) in FLOATS:
        return "matmul_weight_only" if "b_dtype" in params else plain
    return scaled if "scales" in params else narrow
