"""Finds a scenario's kernel: a built-in, or a function in the user's Python file, which this runs."""

import hashlib
import inspect
import os
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

from perfmodel import kernels
from perfmodel.base.errors import InputError, choices
from perfmodel.base.text import well_formed
from perfmodel.lang import Kernel
from perfmodel.lang.authors import authors_line, cause, defined_at

MAX_BYTES = 2**22

_KEY = ("kernel",)


def find_kernel(name: str, folder: Path) -> tuple[str, Kernel]:
    """The kernel, and a name that finds it from any folder."""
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
    names = vars(_execute(path, source))
    found = {key: value for key, value in names.items() if isinstance(value, Kernel)}
    if inspect.isfunction(plain := names.get(function)):
        raise InputError(f"{defined_at(plain)}: {function} is a plain function; put @pl.kernel above it", _KEY)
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
    known = set(sys.modules)
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except SyntaxError as error:
        raise InputError(f"{error.filename or path}:{error.lineno or 1}: {error.msg}", _KEY) from None
    except (Exception, SystemExit) as error:
        raise InputError(f"{authors_line(error) or path}: {cause(error)}", _KEY) from None
    finally:
        sys.path.remove(str(path.parent))
        for name in sys.modules.keys() - known:  # another folder may have a neighbour of the same name
            if getattr(sys.modules[name], "__file__", None) == str(path.with_name(f"{name}.py")):
                del sys.modules[name]
    return module
