"""Writes a set of files so that a fault leaves the earlier set whole, and nobody else's file is replaced."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from perfmodel.base.errors import InputError

PRIVATE = ".perfmodel"  # in each output folder: the lock, and the digests of the files that we wrote


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.private = path / PRIVATE
        self._ledger = self.private / "written.json"

    def claim(self, names: Iterable[str]) -> None:
        """Refuses now what `write` would refuse later, before any long work."""
        with self._locked():
            self._own(names)

    def write(self, files: Mapping[str, bytes | None]) -> None:
        """None removes our earlier file of that name, which would be stale beside the new ones."""
        new = {name: content for name, content in files.items() if content is not None}
        with self._locked(), TemporaryDirectory(dir=self.private) as scratch:
            ledger = self._own(new)
            stale = [name for name in files.keys() - new.keys() if self._digest(name) in ledger.get(name, ())]
            for name, content in new.items():
                Path(scratch, name).write_bytes(content)
                # Both digests count as ours, in case we are stopped between the renames.
                ledger[name] = [hashlib.sha256(content).hexdigest(), self._digest(name)]
            Path(scratch, PRIVATE).write_text(json.dumps(ledger))
            os.replace(Path(scratch, PRIVATE), self._ledger)
            for name in new:
                os.replace(Path(scratch, name), self.path / name)
            for name in stale:
                (self.path / name).unlink()

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self.private.mkdir(parents=True, exist_ok=True)
            with FileLock(self.private / "lock"):
                yield
        except OSError as error:
            raise InputError(f"cannot write to {self.path}: {error.strerror}") from None

    def _own(self, names: Iterable[str]) -> dict[str, list[str]]:
        try:
            ledger: dict[str, list[str]] = dict(json.loads(self._ledger.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            ledger = {}
        for name in names:
            if os.path.lexists(self.path / name) and self._digest(name) not in ledger.get(name, ()):
                raise InputError(
                    f"{self.path / name} is not as perfmodel wrote it, so it stays; move it or choose another folder"
                )
        return ledger

    def _digest(self, name: str) -> str:
        path = self.path / name
        if not os.path.lexists(path):
            return "absent"
        if not path.is_file():
            return "not a file"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
