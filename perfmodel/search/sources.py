"""The code and the files that a result depends on: their digests, and how a user's own reach a worker."""

import atexit
import hashlib
import json
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from perfmodel.ascendc.settings import SourceSettings, TensorArgument
from perfmodel.chip import Chip
from perfmodel.lang import Data
from perfmodel.lang.data import InMemory
from perfmodel.study.kernel_files import kernel_sources

MAX_CARRIED = 2**23  # bytes of a program's data files

_PACKAGE = Path(__file__).parents[1]
_ABOVE = "cli/", "api/", "report/", "accuracy/", "workloads/"  # which change no result
_unpacked: dict[str, Path] = {}


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()


@cache
def model_digest() -> str:
    """The model's version is its source: an edit in a checkout changes results as a release does."""
    paths = (path for suffix in ("py", "h", "cpp") for path in _PACKAGE.rglob(f"*.{suffix}"))
    files = {path.relative_to(_PACKAGE).as_posix(): path for path in paths}
    names = sorted(name for name in files if not name.startswith(_ABOVE))
    return digest([(name, files[name].read_text(encoding="utf-8")) for name in names])


def data_files(data: Data) -> list[Path]:
    files = [*data.inputs.values(), *(getattr(data, part) for part in data.layer_parts)]
    if data.dir:
        files += [*data.dir.glob("case.json"), *data.dir.glob("*/*.bin")]
    return sorted(each for each in files if isinstance(each, Path))


def array_digest(given: InMemory) -> str:
    return digest(given.values.shape, given.values.dtype.str, hashlib.sha256(given.values.tobytes()).hexdigest())


def file_digest(path: Path) -> str | None:
    """None if it cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


@dataclass(frozen=True)
class Files:
    """As they were when the search began."""

    files: dict[Path, bytes]

    @cached_property
    def digest(self) -> str:
        return digest(sorted(self.files.items()))

    def in_place(self) -> bool:
        try:
            return all(path.read_bytes() == content for path, content in self.files.items())
        except OSError:
            return False

    def unpack(self) -> Path:
        """A folder with a copy of each file at its whole path, so that each finds the others as it did."""
        if self.digest not in _unpacked:
            folder = Path(tempfile.mkdtemp(prefix="perfmodel-")).resolve()
            atexit.register(shutil.rmtree, folder, ignore_errors=True)
            for path, content in self.files.items():
                inside(folder, path).parent.mkdir(parents=True, exist_ok=True)
                inside(folder, path).write_bytes(content)
            _unpacked[self.digest] = folder
        return _unpacked[self.digest]


class KernelSource(Files):
    """A user's kernel file and the modules that it imports."""

    @classmethod
    def read(cls, path: Path) -> "KernelSource":
        return cls(kernel_sources(path))

    def strangers(self, loaded: Path) -> list[Path]:
        """The modules that this copy of the kernel has imported, but which are not the ones that the search read."""
        return [path for path, content in kernel_sources(loaded).items() if content not in self.files.values()]


@dataclass(frozen=True)
class ProgramSource:
    """An Ascend C program, and the digest of its text when the search began."""

    settings: SourceSettings
    text: str
    sources: tuple[Path, ...]
    carried: Files | None = None
    """For a cluster: the sources, and the data files if they are small."""

    @classmethod
    def read(cls, settings: SourceSettings, chip: Chip) -> "ProgramSource":
        from perfmodel.ascendc.program import prepare  # slow to import, and most scenarios have no source

        build = prepare(settings, chip)
        return cls(settings, build.digest, tuple(build.files))

    @cached_property
    def digest(self) -> str:
        tensors = (each for each in self.settings.arguments.values() if isinstance(each, TensorArgument))
        arrays = [own.tobytes() for each in tensors for own in (each.values, each.expected) if hasattr(own, "tobytes")]
        files = [(path, file_digest(path)) for path in self.settings.data_files]
        return digest(
            self.settings.model_dump(mode="json"), self.text, hashlib.sha256(b"".join(arrays)).digest(), files
        )

    @cached_property
    def data_files(self) -> tuple[Path, ...]:
        return tuple(path for path in self.settings.data_files if path.is_file())

    @cached_property
    def large_files(self) -> tuple[Path, ...]:
        """The data files, if they are too large to travel."""
        return self.data_files if sum(path.stat().st_size for path in self.data_files) > MAX_CARRIED else ()

    def carrying(self, read: Callable[[tuple[Path, ...]], Files]) -> "ProgramSource":
        return replace(self, carried=read(self.sources + (() if self.large_files else self.data_files)))

    @cached_property
    def copy(self) -> Path | None:
        """Where the files that it carries are, unless this host has the user's own."""
        settings, carried = self.settings, self.carried
        return carried.unpack() if carried and not (carried.in_place() and os.path.isdir(settings.cwd or "")) else None

    def located(self) -> SourceSettings:
        """With the paths that hold on this host."""
        settings, copy, carried = self.settings, self.copy, self.carried
        if not (copy and carried and settings.cwd):
            return settings
        places = {os.path.normpath(path): inside(copy, path) for path in carried.files}

        def moved(path: Any) -> Any:
            place = places.get(os.path.normpath(path)) if isinstance(path, Path | str) else None
            return type(path)(place) if place else path

        # Data that have not travelled are on a shared disk, and so then is the folder that they are found from.
        cwd = settings.cwd if set(self.data_files) - carried.files.keys() else inside(copy, settings.cwd)
        include = [inside(copy, each) for each in settings.include]
        for folder in (*include, cwd / "output", *((cwd / name).parent for name in settings.compare)):
            if folder.is_relative_to(copy):
                folder.mkdir(parents=True, exist_ok=True)
        arguments = {
            name: each.model_copy(update={"values": moved(each.values), "expected": moved(each.expected)})
            if isinstance(each, TensorArgument)
            else each
            for name, each in settings.arguments.items()
        }
        compare = {name: c.model_copy(update={"expected": moved(c.expected)}) for name, c in settings.compare.items()}
        paths = {"file": moved(settings.file), "include": include, "cwd": cwd, "args": [*map(moved, settings.args)]}
        return settings.model_copy(update=paths | {"arguments": arguments, "compare": compare})


def read_files(paths: tuple[Path, ...]) -> Files:
    return Files({path: path.read_bytes() for path in paths})


def inside(folder: Path, path: Path) -> Path:
    return folder / path.relative_to(path.anchor)
