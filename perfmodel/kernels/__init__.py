"""The built-in kernels. They are written in the public language, as a user's are."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

import perfmodel.lang as pl

NAMES = (
    *("svd_quant", "matmul", "grouped_matmul", "attention"),
    *("rms_norm", "layer_norm", "softmax", "swiglu", "gelu", "rope", "quantize", "pointwise"),
    *("cast", "dequant", "transpose", "antiquant", "stream", "copy", "elementwise"),
)


def built_in(name: str) -> pl.Kernel:
    """Each lives in the module of its name, which is imported only when it is needed."""
    kernel: pl.Kernel = getattr(import_module(f"{__name__}.{name}"), name)
    return kernel


class _Callable(ModuleType):
    """`perfmodel.kernels` is this package, and also the function of the `kernels` command."""

    def __call__(self, name: str | pl.Kernel | None = None) -> Any:
        return import_module("perfmodel.api.describe").kernels(name)


sys.modules[__name__].__class__ = _Callable
