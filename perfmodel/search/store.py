"""The answers of a sweep, saved as they arrive. SQLite keeps them whole through kill -9 and a second writer."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from perfmodel.base.errors import InputError
from perfmodel.search.jobs import Answer

FORMAT_VERSION = 1
_WAIT_SECONDS = 60


class Store:
    """With no folder, it keeps nothing past its own life."""

    def __init__(self, folder: Path | None) -> None:
        self.path = folder and folder / f"sweep-v{FORMAT_VERSION}.sqlite"
        with self._usable():
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
            try:
                self._open()
            except sqlite3.DatabaseError as error:
                if isinstance(error, sqlite3.OperationalError) or not self.path:
                    raise
                self.close()
                self.path.unlink(missing_ok=True)  # damaged, and all in it can be made again
                self._open()

    def _open(self) -> None:
        self.database = sqlite3.connect(self.path or ":memory:", timeout=_WAIT_SECONDS, isolation_level=None)
        self.database.execute("PRAGMA synchronous = OFF")  # a point may take less time than a flush
        if self.database.execute("PRAGMA quick_check").fetchone() != ("ok",):
            raise sqlite3.DatabaseError
        self.database.execute("CREATE TABLE IF NOT EXISTS answers (key TEXT PRIMARY KEY, answer BLOB NOT NULL)")

    def get(self, key: str) -> Answer | None:
        with self._usable():
            for (saved,) in self.database.execute("SELECT answer FROM answers WHERE key = ?", (key,)).fetchall():
                with suppress(ValidationError):
                    return Answer.model_validate_json(saved)
        return None

    def put(self, key: str, answer: Answer) -> None:
        if answer.lasting:
            with self._usable():
                saved = answer.model_dump_json().encode()
                self.database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", (key, saved))

    def close(self) -> None:
        self.database.close()

    @contextmanager
    def _usable(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise InputError(f"cannot keep the sweep's state in {self.path}: {error}") from None
