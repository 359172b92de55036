"""Runs a kernel author's code, and turns what it raises into one error that names the author's line."""

import os
import site
import sysconfig
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from perfmodel.base.errors import InputError, KernelFault, KeyPath
from perfmodel.base.notebook import file_name
from perfmodel.program.instructions import Source

Returned = TypeVar("Returned")

_PACKAGE = Path(__file__).parents[1]
_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
_LIBRARIES += map(Path, (*site.getsitepackages(), site.getusersitepackages()))


def call(name: str, function: Callable[[], Returned], key: KeyPath = ()) -> Returned:
    """`name` stands in for the line in a built-in kernel, whose unexpected errors are bugs and pass through."""
    try:
        return function()
    except InputError as error:
        line = authors_line(error)
        raise InputError(f"{line}: {error}" if line else str(error), error.key or key) from None
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        line = authors_line(error)
        if not line and not isinstance(error, KernelFault):
            raise
        raise KernelFault(f"{line or name}: {cause(error)}") from error


def cause(error: BaseException) -> str:
    if isinstance(error, KernelFault | InputError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def authors_line(error: BaseException) -> str | None:
    """The innermost line that the error passed through, outside this package and the libraries."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    if not frames or Path(frames[0].filename).is_relative_to(_PACKAGE):
        return None
    own = frames[0].filename  # which may be installed among the libraries
    lines = [f"{file_name(file)}:{line}" for file, line, _, _ in frames if file == own or _is_authors(file)]
    return lines[-1] if lines else None


def cited(source: Source) -> str:
    """A built-in's line is named from the package."""
    return (
        str(source).removeprefix(f"{_PACKAGE.parent}{os.sep}")
        if source.file.startswith(f"{_PACKAGE}{os.sep}")
        else str(source)
    )


def defined_at(function: Any) -> str:
    code = getattr(getattr(function, "func", function), "__code__", None)
    return f"{file_name(code.co_filename)}:{code.co_firstlineno}" if code else repr(function)


def is_library(path: Path) -> bool:
    """Whether a file belongs to this package, to Python or to an installed package."""
    return any(path.is_relative_to(folder) for folder in (_PACKAGE, *_LIBRARIES))


def _is_authors(file: str) -> bool:
    """Compiled extensions and frozen modules give names that are no files."""
    path = Path(file)
    return not is_library(path) and not file.startswith("<frozen") and path.suffix not in (".pyx", ".pxd")
