"""Calls the accelerator's loop as machine code, which is compiled once and kept.

Importing Numba to read its own cache would take longer than most jobs. LLVM alone loads the code ten times as fast.
"""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from threading import Lock
from typing import Any

import llvmlite.binding as llvm
from filelock import FileLock

from perfmodel.base.resources import cache_folder
from perfmodel.program import units
from perfmodel.sim.accelerator import machine
from perfmodel.sim.memory import accesses, flows, l2

_NAME = "perfmodel_run"
_MODULES = machine, accesses, flows, l2
_HERE = Path(__file__).parent
_SEAL = sha256().digest_size

_loaded: list[Any] = []
"""The function, and the engine that holds its code."""
_loading = Lock()


def bound(own: machine.Machine, memory: flows.Memory) -> Callable[[], None]:
    """`machine.run` of these, which the caller keeps alive."""
    with _loading:
        if not _loaded:
            _loaded.extend(_load((own, memory)))
    words = list(_words((own, memory)))
    arguments = (ctypes.c_int64 * len(words))(*words)
    return lambda: _loaded[0](arguments)


def _words(arguments: Any) -> Iterator[int]:
    """Tuples of arrays, as Numba lays them out. The zeros say that it does not own them."""
    for array in _arrays(arguments):
        assert array.flags.c_contiguous
        yield from (0, 0, array.size, array.itemsize, array.ctypes.data, *array.shape, *array.strides)


def _arrays(value: Any) -> list[Any]:
    return [array for each in value for array in _arrays(each)] if isinstance(value, tuple) else [value]


def _load(example: tuple[machine.Machine, flows.Memory]) -> tuple[Any, Any]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    host = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
    target = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(**host, opt=3, jit=True)
    sources = [*(Path(str(module.__file__)) for module in (*_MODULES, units)), *_HERE.glob("compile?.py")]
    types = [(array.dtype, array.ndim) for array in _arrays(example)]  # which no call checks
    version = repr([target.triple, host, llvm.llvm_version_info, types, sorted(path.read_bytes() for path in sources)])

    def compiled() -> bytes:
        from perfmodel.sim.accelerator.compiler import object_code

        return object_code(_NAME, example, _MODULES, target)

    code = _kept(f"machine-{sha256(version.encode()).hexdigest()[:16]}.bin", compiled)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address(_NAME)), engine


def _kept(name: str, make: Callable[[], bytes]) -> bytes:
    """Beside the package, where Numba would keep it, or else in the user's cache. One process makes it for all."""
    paths = _HERE / "__pycache__" / name, cache_folder() / "accelerator" / name
    if code := next(filter(None, map(_read, paths)), None):
        return code
    for path in paths:
        with suppress(OSError), FileLock(path.with_suffix(".lock")):
            code = code or _read(path) or make()
            path.write_bytes(sha256(code).digest() + code)
            break
    return code or make()


def _read(path: Path) -> bytes | None:
    """Running a file that is cut short or damaged would crash the process, so each starts with its digest."""
    with suppress(OSError):
        saved = path.read_bytes()
        if saved[:_SEAL] == sha256(saved[_SEAL:]).digest():
            return saved[_SEAL:]
    return None
