"""A cycle-approximate model of Huawei's Ascend NPUs that runs a kernel's data while it times it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from perfmodel import kernels
    from perfmodel.api.calibrate import calibrate, probes
    from perfmodel.api.compare import compare
    from perfmodel.api.describe import chips, schema
    from perfmodel.api.explain import explain
    from perfmodel.api.runs import Result, Run, load_result, run
    from perfmodel.api.sweep import sweep
    from perfmodel.api.testing import assert_kernel
    from perfmodel.api.tune import tune
    from perfmodel.api.validate import validate
    from perfmodel.api.workloads import model, profile
    from perfmodel.base.errors import InputError, KernelFault
    from perfmodel.kernels.antiquant import antiquant_tmp_size
    from perfmodel.lang import swizzle_order

__all__ = [
    "InputError",
    "KernelFault",
    "Result",
    "Run",
    "antiquant_tmp_size",
    "assert_kernel",
    "calibrate",
    "chips",
    "compare",
    "explain",
    "kernels",
    "load_result",
    "model",
    "probes",
    "profile",
    "run",
    "schema",
    "sweep",
    "swizzle_order",
    "tune",
    "validate",
]

# Imported on first use, so that `perfmodel --help` does not wait for NumPy.
_HOMES = {
    "InputError": "base.errors",
    "KernelFault": "base.errors",
    "Result": "api.runs",
    "Run": "api.runs",
    "antiquant_tmp_size": "kernels.antiquant",
    "assert_kernel": "api.testing",
    "calibrate": "api.calibrate",
    "chips": "api.describe",
    "compare": "api.compare",
    "explain": "api.explain",
    "load_result": "api.runs",
    "model": "api.workloads",
    "probes": "api.calibrate",
    "profile": "api.workloads",
    "run": "api.runs",
    "schema": "api.describe",
    "sweep": "api.sweep",
    "swizzle_order": "lang",
    "tune": "api.tune",
    "validate": "api.validate",
}


def __getattr__(name: str) -> Any:
    if name == "kernels":  # a package that can be called
        return import_module(f"{__name__}.kernels")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    """For a notebook's completion."""
    return sorted({*globals(), *__all__})
