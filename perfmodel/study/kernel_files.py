"""Finds a scenario's kernel: a built-in, or a function in the user's Python file, which this runs."""

import hashlib
import sys
import traceback
from functools import cache
from pathlib import Path
from types import ModuleType

from perfmodel import kernels
from perfmodel.base.errors import InputError, choices
from perfmodel.lang import Kernel

_KEY = ("kernel",)


def find_kernel(name: str, folder: Path) -> tuple[str, Kernel]:
    """The kernel, and a name that finds it from any folder."""
    file, colon, function = name.strip().rpartition(":")
    if not colon or name.strip().endswith(".py"):
        for built_in in kernels.NAMES:
            if built_in.replace("_", "") == name.strip().lower().replace("_", "").replace("-", ""):
                return built_in, kernels.built_in(built_in)
        raise InputError(f"unknown kernel {name!r}. {choices(name, kernels.NAMES)}, or FILE.py:FUNCTION", _KEY)
    try:
        path = (folder / file).resolve()
        source = path.read_bytes()
    except (OSError, ValueError) as error:
        raise InputError(f"cannot read {folder / file}: {getattr(error, 'strerror', error)}", _KEY) from None
    found = {key: value for key, value in vars(_execute(path, source)).items() if isinstance(value, Kernel)}
    if function not in found:
        raise InputError(f"{path} has no @pl.kernel named {function!r}. {choices(function, found)}", _KEY)
    return f"{path}:{function}", found[function]


@cache
def _execute(path: Path, source: bytes) -> ModuleType:
    """Once for each version of the file. It may import its neighbours."""
    module = ModuleType(f"perfmodel_kernel_{hashlib.sha256(bytes(path) + source).hexdigest()[:16]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    sys.path.append(str(path.parent))
    try:
        exec(compile(source, path, "exec"), vars(module))
    except SyntaxError as error:
        raise InputError(f"{path}:{error.lineno}: {error.msg}", _KEY) from None
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        raise InputError(f"{path}:{lines[-1] if lines else 1}: {type(error).__name__}: {error}", _KEY) from None
    finally:
        sys.path.remove(str(path.parent))
    return module
