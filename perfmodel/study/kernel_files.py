"""Finds a scenario's kernel: a built-in, an object, or a function in the user's Python file, which this runs."""

import hashlib
import inspect
import os
import sys
from importlib.util import spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from perfmodel import kernels
from perfmodel.base.errors import InputError, KeyPath, choices
from perfmodel.base.text import well_formed
from perfmodel.lang import Kernel
from perfmodel.lang.authors import authors_line, cause, defined_at
from perfmodel.study.imports import tracked_imports

MAX_BYTES = 2**22

_KEY = ("kernel",)


class _Loaded(NamedTuple):
    module: ModuleType
    sources: dict[Path, bytes]


_loaded: dict[Path, _Loaded] = {}


def find_kernel(name: str | Kernel, folder: Path) -> tuple[str, Kernel]:
    """The kernel, and a name that finds it from any folder. An object's says only where it was defined."""
    if isinstance(name, Kernel):
        if name.name in kernels.NAMES and name is kernels.built_in(name.name):
            return name.name, name
        return well_formed(f"{defined_at(name.function).rpartition(':')[0]}:{name.name}"), name
    file, colon, function = name.strip().rpartition(":")
    if name.strip().endswith(".py"):
        raise InputError(f"name the function too: {name.strip()}:FUNCTION", _KEY)
    if not colon:
        for built_in in kernels.NAMES:
            if built_in.replace("_", "") == name.strip().lower().replace("_", "").replace("-", ""):
                return built_in, kernels.built_in(built_in)
        raise InputError(f"unknown kernel {name!r}. {choices(name, kernels.NAMES)}, or FILE.py:FUNCTION", _KEY)
    try:
        path = Path(os.path.realpath(folder / os.path.expanduser(file)))
        with path.open("rb") as opened:
            source = opened.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {folder / file}: {getattr(error, 'strerror', error)}", _KEY) from None
    if len(source) > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} B", _KEY)
    if str(path) != well_formed(str(path)):
        raise InputError(f"{str(path)!a} is not a path that result.json can hold", _KEY)
    names = vars(_load(path, source).module)
    found = {key: value for key, value in names.items() if isinstance(value, Kernel)}
    refuse_plain(names.get(function), _KEY)
    if function not in found:
        raise InputError(f"{path} has no @pl.kernel named {function!r}. {choices(function, found)}", _KEY)
    return f"{path}:{function}", found[function]


def refuse_plain(given: object, key: KeyPath = ()) -> None:
    if inspect.isfunction(given):
        raise InputError(f"{defined_at(given)}: {given.__name__} is a plain function; put @pl.kernel above it", key)


def kernel_sources(path: Path) -> dict[Path, bytes]:
    """A user's kernel file and the modules that it imports, as they were loaded."""
    return (_loaded.get(path) or _load(path, path.read_bytes())).sources


def reload_kernels() -> None:
    """Each command runs a kernel's file anew, since it may read anything."""
    _loaded.clear()


def _load(path: Path, source: bytes) -> _Loaded:
    known = _loaded.get(path)
    if not known or known.sources[path] != source:
        module = ModuleType(f"perfmodel_kernel_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}")
        module.__file__, module.__spec__ = str(path), spec_from_file_location(module.__name__, path)
        sys.modules[module.__name__] = module
        with tracked_imports(path, source) as sources:
            _execute(module, path, source)
        known = _loaded[path] = _Loaded(module, sources)
    return known


def _execute(module: ModuleType, path: Path, source: bytes) -> None:
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except SyntaxError as error:
        raise InputError(f"{error.filename or path}:{error.lineno or 1}: {error.msg}", _KEY) from None
    except (Exception, SystemExit) as error:
        raise InputError(f"{authors_line(error) or path}: {cause(error)}", _KEY) from None
