"""The host's questions about the temporaries of estimated calls. The answers are ours: what those calls use here.

Each reply has the most and the least bytes, and then the copies of the operand and the bytes beside them.
"""

from collections.abc import Sequence
from functools import partial
from math import prod

from perfmodel.ascendc.calls.library.estimate import for_elements, for_rows
from perfmodel.ascendc.calls.library.maths import FUNCTIONS
from perfmodel.ascendc.calls.library.reductions import REDUCTIONS
from perfmodel.ascendc.calls.library.sorting import for_sorting
from perfmodel.ascendc.calls.registry import host_call
from perfmodel.base.arith import ceil_div
from perfmodel.numerics.dtypes import float32

_LIVE = {name: function.live for name, function in FUNCTIONS.items()} | {
    **dict.fromkeys(("AscendQuant", "Quantize", "Select", "DropOut", "BroadCast"), 1),
    **dict.fromkeys(("Dequantize", "AntiQuantize", "Arange"), 0),
}
_UNASKED = "ClampMin", "ClampMax", "FasterGelu", "FasterGeluV2", "IsFinite", "Silu", "Swish"
_BY_ROWS = *REDUCTIONS, "Sum", "Mean", "CumSum", "Pad", "UnPad", "WelfordUpdate", "WelfordFinalize"
_NORMS = "LayerNorm", "LayerNormGrad", "LayerNormGradBeta", "GroupNorm", "BatchNorm", "RmsNorm", "DeepNorm", "Normalize"
_SOFTMAXES = "SoftMax", "LogSoftMax", "SoftMaxFlashV2", "SoftMaxGrad"


def _by_elements(live: int, _: object, shape: Sequence[int], element_bytes: int) -> tuple[int, ...]:
    return *for_elements(prod(shape), live), ceil_div(float32.bytes(live), max(1, element_bytes)), 0


for _name, _live in _LIVE.items():
    if _name not in _UNASKED:
        host_call(f"Get{_name}MaxMinTmpSize", f"Get{_name}TmpBufferFactorSize")(partial(_by_elements, _live))
for _name in "Gelu", "DropOut", "Select":
    host_call(f"Get{_name}MaxTmpSize", f"Get{_name}MinTmpSize")(partial(_by_elements, _LIVE[_name]))
host_call("GetSiluTmpSize", "GetSwishTmpSize")(partial(_by_elements, 0))


@host_call(*(f"Get{name}MaxMinTmpSize" for name in (*_BY_ROWS, *_NORMS)))
@host_call(*(f"Get{name}{bound}TmpSize" for name in _SOFTMAXES for bound in ("Max", "Min")))
def by_rows(_: object, shape: Sequence[int]) -> Sequence[int]:
    return for_rows(prod(shape[:-1]), prod(shape[-1:]))


@host_call("GetSortMaxMinTmpSize", "GetSortTmpSize", "GetTopKMaxMinTmpSize")
def sorting(_: object, shape: Sequence[int]) -> Sequence[int]:
    return for_sorting(prod(shape))
