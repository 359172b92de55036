"""The code and the files that a result depends on: their digests, and how a user's kernel reaches a worker."""

import ast
import atexit
import hashlib
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from perfmodel.lang import Data

_PACKAGE = Path(__file__).parents[2]
_unpacked: dict[str, Path] = {}


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()


@cache
def model_digest() -> str:
    """The model's version is its source: an edit in a checkout changes results as a release does."""
    files = {path.relative_to(_PACKAGE).as_posix(): path for path in _PACKAGE.rglob("*.py")}
    names = sorted(name for name in files if not name.startswith(("cli/", "report/")))
    return digest([(name, files[name].read_text(encoding="utf-8")) for name in names])


def data_files(data: Data) -> list[Path]:
    files = [*data.inputs.values(), *(getattr(data, part) for part in data.layer_parts)]
    if data.dir:
        files += [*data.dir.glob("case.json"), *data.dir.glob("*/*.bin")]
    return sorted(files)


def file_digest(path: Path) -> str | None:
    """None if it cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


@dataclass(frozen=True)
class KernelSource:
    """A user's kernel file and the neighbours that it imports, as they were when the search began."""

    folder: Path
    files: dict[str, bytes]

    @classmethod
    def read(cls, path: Path) -> "KernelSource":
        files: dict[str, bytes] = {}
        pending = [path]
        for file in pending:
            name = file.relative_to(path.parent).as_posix()
            if name not in files:
                with suppress(OSError, SyntaxError, ValueError):  # importing it reports the fault
                    files[name] = file.read_bytes()
                    for module in sorted(set(_imports(files[name])) - {"perfmodel"}):
                        pending += [*path.parent.glob(f"{module}.py"), *sorted(path.parent.glob(f"{module}/**/*.py"))]
        return cls(path.parent, files)

    @cached_property
    def digest(self) -> str:
        return digest(sorted(self.files.items()))

    def in_place(self) -> bool:
        try:
            return all((self.folder / name).read_bytes() == content for name, content in self.files.items())
        except OSError:
            return False

    def unpack(self) -> Path:
        """A folder with a copy of the files."""
        if self.digest not in _unpacked:
            folder = Path(tempfile.mkdtemp(prefix="perfmodel-")).resolve()
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
            for name, content in self.files.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            self._forget_modules()
            _unpacked[self.digest] = folder
        return _unpacked[self.digest]

    def _forget_modules(self) -> None:
        """A cluster's worker outlives a sweep, and may hold an earlier neighbour of the same name."""
        own = {name.partition("/")[0].removesuffix(".py") for name in self.files}
        for name in [name for name in list(sys.modules) if name.partition(".")[0] in own]:
            file = Path(getattr(sys.modules[name], "__file__", None) or self.folder)
            if any(map(file.is_relative_to, (self.folder, *_unpacked.values()))):
                del sys.modules[name]


def _imports(source: bytes) -> Iterator[str]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]
