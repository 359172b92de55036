"""Finds the kernel, and its parameters, that stand for an operator."""

import re
from collections.abc import Callable
from dataclasses import replace

from perfmodel import kernels
from perfmodel.base.errors import InputError
from perfmodel.chip import Chip
from perfmodel.workloads.calls import Call
from perfmodel.workloads.lowering import attention, products, rows, streams
from perfmodel.workloads.lowering.shapes import Unfamiliar
from perfmodel.workloads.operators import Operator

Lowering = Callable[[Operator, Chip], Call]

# By the type in lower case, without underscores or its version.
_LOWERINGS: dict[str, Lowering] = {
    r"(transpose)?(batch)?matmul|(weight)?quant(batch)?matmul|gemm|addmm": products.matmul,
    r"groupedmatmul\w*": products.grouped,
    r"svdquant(matmul)?": products.svd_quant,
    r"attention|fusedinferattentionscore|flashattentionscore(grad)?|(prompt|incre)flashattention": attention.lower,
    r"(ringmlaprefill|pagedattention|unpadflashattention|selfattention)\w*": attention.lower,
    r"(inplace)?(gemma|add)?rmsnorm(cast|bias|(dynamic)?(mx)?quant)?": rows.rms_norm,
    r"(ada)?layernorm": rows.layer_norm,
    r"(log)?softmax": rows.softmax,
    r"(dequant)?(swi|ge)glu(quant)?": rows.swiglu,
    r"(fast)?gelu": rows.gelu,
    r"rope|applyrotaryposemb|rotarypositionembedding|rotarymul|interleaverope": rows.rope,
    r"quantize|dynamic(mx)?quant|ascendquant": rows.quantize,
    r"cast": rows.cast,
    "|".join(rows.POINTWISE): rows.pointwise,
}
_ON_THE_CUBE = products.matmul, products.grouped, products.svd_quant, attention.lower


def lower(operator: Operator, chip: Chip) -> Call:
    """Raises InputError for an operator whose time does not follow from what is known of it."""
    if any(each.elements == 0 for each in operator.written[:1]):
        return replace(streams.stream(operator, chip), params={"x": 0, "y": 1}, l2_holds=())
    name = streams.plain_name(operator.type)
    lowering = next((own for types, own in _LOWERINGS.items() if re.fullmatch(types, name)), streams.stream)
    try:
        call = lowering(operator, chip)
    except Unfamiliar as reason:
        if lowering in _ON_THE_CUBE:  # whose bytes say little of its time
            raise InputError(f"this form of it is not modelled: {reason}") from None
        call = streams.stream(operator, chip)
        call = replace(call, notes=(*call.notes, f"no kernel takes it, since {reason}"))
    if call.kernel == "stream" and not any(call.params[name] for name in "xwy"):
        raise InputError("it has no shapes")
    if operator.attributes.l2:
        call = replace(call, l2_holds=(), l2_start=operator.attributes.l2)
    if is_ours(operator):
        return replace(call, ours=True, guesses={"parameters": "the kernel's defaults, where its shapes do not tell"})
    return rows.side_by_side(call)


def is_ours(operator: Operator) -> bool:
    """The op_summary.csv of a run has its kernel's name for a type, and none of the library's is in lower case."""
    return operator.type in kernels.NAMES
