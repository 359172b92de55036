"""The inputs of a product: generated, or made from a layer, and quantised as the parameters ask."""

import numpy as np

import perfmodel.lang as pl
from perfmodel.kernels import quantising
from perfmodel.kernels.layer import Warn, given_bias, narrowed
from perfmodel.kernels.matmul.params import ProductParams
from perfmodel.kernels.matmul.stack import Stack
from perfmodel.kernels.matmul.tensors import Tensors

UNQUANTISED = "{}_unquantised"
"""The name under which an operand's real values reach the reference."""


def make_inputs(p: ProductParams, t: Tensors, warn: Warn, data: pl.Data) -> pl.Arrays:
    if data.dir:
        return {}
    if p.counts[1] and data.layer_parts:
        part = data.layer_parts[0]
        raise pl.InputError(f"data.{part}: a layer is one product, and no batch; use data.inputs", ("data", part))
    arrays: dict[str, pl.Array] = {}
    for side, own in enumerate(((t.a, t.a_scale), (t.b, t.b_scale, t.b_offset))):
        arrays |= _operand(p, side, [each for each in own if each], warn, data)
    if (bias := given_bias(data, p.n, p.bias)) is not None:
        arrays["bias"] = narrowed(bias, pl.accumulator_type(p.dtype), "the bias")
    return arrays


def _operand(p: ProductParams, side: int, stacks: list[Stack], warn: Warn, data: pl.Data) -> dict[str, pl.Array]:
    """`stacks` are its codes, and then any scales and offsets."""
    (codes, *factors), type_ = stacks, stacks[0].tensor.dtype
    own = [each.name for each in stacks if each.name in data.inputs]
    lossy = type_.bits <= 8 and bool(factors or not type_.is_integer)  # without a scale, an integer is only a number
    layer = data.layer("weight" if side else "activations", codes.shape)
    real = _saved_reals(codes, data) if lossy and own == [codes.name] else None if layer is None else layer[None]
    if own and real is None and not type_.mx:
        for name in (each.name for each in stacks if each.name not in own):
            warn(f"the input {own[0]} is given without {name}, so that is generated")

    values = data.rng(codes.name).standard_normal((codes.count, *codes.shape), np.float32) if real is None else real
    if lossy and factors:
        parts = zip(*(_quantised(p, side, type_, matrix) for matrix in values), strict=True)
        arrays = {stack.name: stack.held(np.stack(part)) for stack, part in zip(stacks, parts, strict=False)}
    else:
        if real is None and type_.is_integer:  # small, where the sums must fit float16
            values = type_.encode(values * (2 if p.out_dtype is pl.float16 else 40))
        arrays = {codes.name: codes.held(narrowed(values, type_, codes.name, None if real is None else warn))}
        arrays |= {each.name: data.rng(each.name).uniform(0.5, 1.5, each.tensor.shape) for each in factors}
    if real is not None and type_.mx:
        held = [[stack.one(arrays[stack.name], number) for number in range(codes.count)] for stack in stacks]
        rows = [np.concatenate([each.T if side else each for each in matrices]) for matrices in [list(real), *held]]
        what = f"the input {codes.name}" if layer is None else codes.name
        for text in pl.losses(what, type_, rows[0], pl.mx.dequantise(rows[1], rows[2], type_)):
            warn(text)
    return arrays | ({UNQUANTISED.format(codes.name): values} if lossy and (real is not None or not own) else {})


def _saved_reals(codes: Stack, data: pl.Data) -> pl.Array | None:
    """[count, rows, columns], if the operand is given as floats."""
    saved, layout = data.saved(codes.tensor), codes.matrix.layout
    if saved is None or saved.dtype.kind != "f" or not (codes.tensor.dtype.mx or np.isfinite(saved).all()):
        return None
    if codes.tensor.layout == layout:
        return saved.reshape(codes.count, *codes.shape).astype(np.float32)
    return saved.swapaxes(1, 2).astype(np.float32) if layout == pl.COLUMN_MAJOR else None


def _quantised(p: ProductParams, side: int, type_: pl.DType, matrix: pl.Array) -> tuple[pl.Array, ...]:
    if p.weight_only:
        return quantising.in_groups(matrix, type_, p.group_size or p.k, p.dtype, p.offset)
    rows = matrix.T if side else matrix
    if type_.mx:
        codes, scales = pl.mx.quantise(rows, type_)
        return (codes.T, scales.T) if side else (codes, scales)
    codes, scales = quantising.symmetric(rows, type_)
    return codes.T if side else codes, scales[None]
