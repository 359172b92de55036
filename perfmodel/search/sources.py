"""The code and the files that a result depends on: their digests, and how a user's kernel reaches a worker."""

import atexit
import hashlib
import json
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from perfmodel.ascendc.settings import SourceSettings, TensorArgument
from perfmodel.lang import Data
from perfmodel.study.kernel_files import kernel_sources

_PACKAGE = Path(__file__).parents[1]
_unpacked: dict[str, Path] = {}


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=repr).encode()).hexdigest()


@cache
def model_digest() -> str:
    """The model's version is its source: an edit in a checkout changes results as a release does."""
    paths = (path for suffix in ("py", "h", "cpp") for path in _PACKAGE.rglob(f"*.{suffix}"))
    files = {path.relative_to(_PACKAGE).as_posix(): path for path in paths}
    names = sorted(name for name in files if not name.startswith(("cli/", "report/", "accuracy/", "workloads/")))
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
    """A user's kernel file and the modules that it imports, as they were when the search began."""

    files: dict[Path, bytes]

    @classmethod
    def read(cls, path: Path) -> "KernelSource":
        return cls(kernel_sources(path))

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

    def strangers(self, loaded: Path) -> list[Path]:
        """The modules that this copy of the kernel has imported, but which are not the ones that the search read."""
        return [path for path, content in kernel_sources(loaded).items() if content not in self.files.values()]


@dataclass(frozen=True)
class ProgramSource:
    """An Ascend C program, and the digest of its text when the search began."""

    settings: SourceSettings
    text: str

    @property
    def digest(self) -> str:
        tensors = (each for each in self.settings.arguments.values() if isinstance(each, TensorArgument))
        arrays = [own.tobytes() for each in tensors for own in (each.values, each.expected) if hasattr(own, "tobytes")]
        files = [(path, file_digest(path)) for path in self.settings.data_files]
        return digest(
            self.settings.model_dump(mode="json"), self.text, hashlib.sha256(b"".join(arrays)).digest(), files
        )


def inside(folder: Path, path: Path) -> Path:
    return folder / path.relative_to(path.anchor)
