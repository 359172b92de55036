"""A cycle-approximate model of Huawei's Ascend NPUs that runs a kernel's data while it times it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from perfmodel.base.errors import InputError, KernelFault
    from perfmodel.explanation.comparison import compare
    from perfmodel.kernels.antiquant import antiquant_tmp_size
    from perfmodel.lang import swizzle_order
    from perfmodel.search.sweep import sweep
    from perfmodel.study.results import Result, Run, load_result
    from perfmodel.study.run import run
    from perfmodel.workloads.model import model
    from perfmodel.workloads.profile import profile

__all__ = [
    "InputError",
    "KernelFault",
    "Result",
    "Run",
    "antiquant_tmp_size",
    "compare",
    "load_result",
    "model",
    "profile",
    "run",
    "sweep",
    "swizzle_order",
]

# Imported on first use, so that `perfmodel --help` does not wait for NumPy.
_HOMES = {
    "InputError": "base.errors",
    "KernelFault": "base.errors",
    "Result": "study.results",
    "Run": "study.results",
    "antiquant_tmp_size": "kernels.antiquant",
    "compare": "explanation.comparison",
    "load_result": "study.results",
    "model": "workloads.model",
    "profile": "workloads.profile",
    "run": "study.run",
    "sweep": "search.sweep",
    "swizzle_order": "lang",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
