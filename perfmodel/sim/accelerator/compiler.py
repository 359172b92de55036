"""Compiles the accelerator's loop with Numba. Only a machine's first large job imports this."""

from collections.abc import Iterable
from inspect import getmembers, isfunction
from types import ModuleType
from typing import Any

import llvmlite.binding as llvm
import numba
from numba.extending import register_jitable

from perfmodel.sim.accelerator import machine
from perfmodel.sim.memory.flows import Memory

# The loop allocates and raises nothing, so its code needs neither Numba nor Python at run time. Counting references
# to its arrays would also be most of its time.
_BARE: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}


def object_code(
    name: str, example: tuple[machine.Machine, Memory], modules: Iterable[ModuleType], target: Any
) -> bytes:
    """Of a C function that takes the address of `machine.run`'s arguments, and calls the functions in `modules`."""
    for module in modules:
        for _, function in getmembers(module, isfunction):
            if function.__module__ == module.__name__:
                register_jitable(forceinline=True, no_cfunc_wrapper=True, **_BARE)(function)

    def run(arguments: Any) -> None:
        machine.run(*arguments[0])

    compiled = numba.cfunc(numba.void(numba.types.CPointer(numba.typeof(example))), **_BARE)(run)
    code = llvm.parse_assembly(compiled.inspect_llvm())
    code.get_function(compiled.native_name).name = name
    return bytes(target.emit_object(code))
