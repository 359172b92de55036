"""Compiles the accelerator's loop with Numba, or loads it from Numba's cache. Small jobs never import this."""

from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from inspect import getmembers, isfunction
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import register_jitable

from perfmodel.numerics.dtypes import Array
from perfmodel.sim.accelerator import machine
from perfmodel.sim.memory import accesses, flows, l2

_MODULES = machine, accesses, flows, l2


def _compile() -> Any:
    # The loop allocates nothing, and counting references to its arrays would be most of its time.
    for function in {each for module in _MODULES for _, each in getmembers(module, isfunction)}:
        if function.__module__ in (module.__name__ for module in _MODULES):
            register_jitable(_nrt=False, forceinline=True)(function)
    sources = sha256(b"".join(Path(str(module.__file__)).read_bytes() for module in _MODULES)).digest()
    version = int.from_bytes(sources[:7])

    def run(own: machine.Machine, memory: flows.Memory, raised: Array) -> int:
        machine.run(own, memory, raised)
        return version  # Numba's cache watches only this file, and the values that this function closes over

    compiled: Any = njit(nogil=True, _nrt=False)(run)  # type: ignore[call-overload]
    with suppress(RuntimeError):  # no folder can be written, so each process compiles for itself
        compiled.enable_caching()
    return compiled


run: Callable[[machine.Machine, flows.Memory, Array], object] = _compile()
