"""Finds the user's own modules that a kernel imports, wherever they lie, and sees that it never gets a stale one."""

import ast
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import resolve_name
from itertools import accumulate
from pathlib import Path
from types import CodeType

from perfmodel.lang import Kernel
from perfmodel.lang.authors import is_library

_tracked: dict[str, tuple[Path, bytes]] = {}
"""By name: the modules that kernels have imported, as they were then."""
_imported: dict[Path, set[str]] = {}
"""Their names, by kernel file. The latest is last."""


class _SourceLoader(SourceFileLoader):
    """A .pyc file would hide an edit that keeps a file's size and its second."""

    def get_code(self, fullname: str) -> CodeType:
        source = self.get_data(self.path)
        _tracked[fullname] = Path(self.path), source
        return self.source_to_code(source, self.path)


class _Finder:
    """It acts while a kernel's file runs, and later on what the kernel's functions import."""

    def __init__(self) -> None:
        self.loading = False
        self.names: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, _: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] in sys.stdlib_module_names or not (self.loading or name in self.names):
            return None
        spec = PathFinder.find_spec(name, path)
        if not (spec and _file(spec)):
            return None
        spec.loader = _SourceLoader(name, str(spec.origin))
        self.names.add(name)
        return spec


_FINDER = _Finder()


@contextmanager
def tracked_imports(path: Path, source: bytes) -> Iterator[dict[Path, bytes]]:
    """Run the kernel's file inside it. It may import its neighbours. Afterwards the result holds all its sources."""
    _forget_stale(path.parent)
    earlier = [name for name in _imported.pop(path, ()) if name in sys.modules]  # which it need not load again
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), _FINDER)
    sources, before = {path: source}, set(sys.modules)
    sys.path.append(str(path.parent))
    _FINDER.loading = True
    try:
        yield sources
        new = [name for name in _tracked if name in sys.modules and name not in before]
        names = _imported[path] = _follow([*new, *earlier, *_named(source, "")])
        sources |= {Path(os.path.abspath(_tracked[name][0])): _tracked[name][1] for name in names}
    finally:
        _FINDER.loading = False
        sys.path.remove(str(path.parent))
        for name in sys.modules.keys() - before:  # the caller may have a module of a neighbour's name
            if getattr(sys.modules[name], "__file__", None) == str(path.with_name(f"{name}.py")):
                del sys.modules[name]


@contextmanager
def late_imports(kernel: Kernel) -> Iterator[None]:
    """Record a kernel inside it. What its functions import, by whatever name, is then loaded anew after an edit."""
    code = getattr(kernel.function, "__code__", None)
    names, before = _imported.get(Path(code.co_filename)) if code else None, set(_tracked)
    _FINDER.loading = names is not None
    try:
        yield
    finally:
        _FINDER.loading = False
        if names is not None:
            names |= _tracked.keys() - before


def _forget_stale(folder: Path) -> None:
    """After an edit all of a kernel's modules are imported again, since each may hold values from another."""
    edited = {name for name, (file, source) in _tracked.items() if _read(file) != source}
    stale = edited.union(*(names for names in _imported.values() if names & edited))
    if _imported and next(reversed(_imported)).parent != folder:  # it may have other modules of the same names
        stale |= _FINDER.names & _tracked.keys()
    _FINDER.names |= stale
    for name in stale:
        _tracked.pop(name, None)
        for module in _with_packages(name):  # a package holds on to its modules
            sys.modules.pop(module, None)


def _follow(names: list[str]) -> set[str]:
    """Those that are the user's, and the modules that their import statements name in turn.

    These may have been loaded before the kernel, or be loaded only when one of its functions runs.
    """
    seen, own = {"__main__"}, set()
    for name in names:
        if name not in seen and (spec := _spec(name)) and (file := _file(spec)):
            if name not in _tracked or _tracked[name][0] != file:
                _tracked[name] = file, _read(file)
            if name not in sys.modules:
                _FINDER.names.add(name)
            own.add(name)
            names += _named(_tracked[name][1], spec.parent or "")
        seen.add(name)
    return own


def _with_packages(name: str) -> Iterator[str]:
    return accumulate(name.split("."), "{}.{}".format)


def _named(source: bytes, package: str) -> Iterator[str]:
    """Each module that an import statement may mean, after the packages that hold it."""
    with suppress(SyntaxError, ValueError):  # importing it reports the fault
        for node in ast.walk(ast.parse(source)):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import | ast.ImportFrom) else []
            if isinstance(node, ast.ImportFrom):
                with suppress(ImportError):
                    home = resolve_name("." * node.level + (node.module or ""), package)
                    names = [f"{home}.{name}" for name in names]
            for name in names:
                yield from _with_packages(name)


def _spec(name: str) -> ModuleSpec | None:
    """It imports nothing."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    parent = name.rpartition(".")[0]
    folders = (above := _spec(parent)) and above.submodule_search_locations if parent else sys.path
    return PathFinder.find_spec(name, list(folders)) if folders else None


def _file(spec: ModuleSpec) -> Path | None:
    """Its source, if it is the user's."""
    file = Path(spec.origin or "")
    return file if file.suffix == ".py" and not is_library(file) else None


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""
