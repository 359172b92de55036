"""Writes a set of files so that a fault leaves the earlier set whole, and nobody else's file is replaced."""

import fnmatch
import hashlib
import json
import os
import shutil
import signal
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from perfmodel.base.errors import InputError

PRIVATE = ".perfmodel"  # in each output folder: the lock, and the digests of the files that we wrote
_ABSENT = "absent"


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Holds a Ctrl-C back until the end, so that a folder never mixes two commands' files."""
    if threading.current_thread() is not threading.main_thread() or signal.getsignal(signal.SIGINT) is None:
        yield
        return
    held: list[int] = []
    before = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        if held:
            signal.raise_signal(signal.SIGINT)


class OutputFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.private = path / PRIVATE
        self._ledger = self.private / "written.json"
        self._lock = FileLock(self.private / "lock")

    def claim(self, names: Iterable[str]) -> None:
        """Refuses now what `write` would refuse later, before any long work."""
        with self._locked():
            self._own(names)

    def write(self, files: Mapping[str, bytes | None], replacing: str = "") -> None:
        """None removes our earlier file of that name, which would be stale beside the new ones.

        So does the pattern `replacing`, for all of our other files that match it.
        """
        new = {name: content for name, content in files.items() if content is not None}
        with self._locked(), self._scratch() as scratch:
            ledger = self._own(new)
            earlier = {*files, *fnmatch.filter(ledger, replacing)} - new.keys()
            stale = [name for name in earlier if self._digest(name) in set(ledger.get(name, ())) - {_ABSENT}]
            for name, content in new.items():
                Path(scratch, name).write_bytes(content)
                # Both digests count as ours, in case we are stopped between the renames.
                ledger[name] = [hashlib.sha256(content).hexdigest(), self._digest(name)]
            Path(scratch, PRIVATE).write_text(json.dumps(ledger))
            with _uninterrupted():
                os.replace(Path(scratch, PRIVATE), self._ledger)
                for name in new:
                    os.replace(Path(scratch, name), self.path / name)
                for name in stale:
                    (self.path / name).unlink()

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        """The lock makes it ours alone, so what a killed command left in it goes too."""
        scratch = self.private / "scratch"
        scratch.mkdir(exist_ok=True)
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        try:
            self.private.mkdir(parents=True, exist_ok=True)
            with self._lock:
                yield
        except OSError as error:
            cause = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
            raise InputError(f"cannot write to {self.path}: {cause}") from None

    def _own(self, names: Iterable[str]) -> dict[str, list[str]]:
        try:
            ledger: dict[str, list[str]] = {k: list(v) for k, v in dict(json.loads(self._ledger.read_bytes())).items()}
        except (FileNotFoundError, ValueError, TypeError, RecursionError):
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
            return _ABSENT
        if not path.is_file():
            return "not a file"
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
