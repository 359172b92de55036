import errno
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from perfmodel import InputError
from perfmodel.base.outputs import PRIVATE, OutputFolder

OLD, NEW = {"a": b"old a", "b": b"old b"}, {"a": b"new a", "b": b"new b"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != PRIVATE}


@pytest.fixture
def folder(tmp_path):
    OutputFolder(tmp_path).write(OLD)
    return OutputFolder(tmp_path)


@pytest.mark.parametrize(
    ("fault", "raised"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), InputError),
        (PermissionError(errno.EACCES, "Permission denied"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_fault_in_the_second_file_leaves_the_earlier_set(folder, monkeypatch, fault, raised):
    write = Path.write_bytes

    def failing(path, content):
        write(path, content[:2] if path.name == "b" else content)
        if path.name == "b":
            raise fault

    with monkeypatch.context() as patch, pytest.raises(raised, match=getattr(fault, "strerror", None)):
        patch.setattr(Path, "write_bytes", failing)
        folder.write(NEW)
    assert contents(folder.path) == OLD
    assert not (folder.private / "scratch").exists()
    folder.write(NEW)
    assert contents(folder.path) == NEW


def test_ctrl_c_between_the_renames_waits_for_the_last(folder, monkeypatch):
    replace = os.replace
    monkeypatch.setattr(os, "replace", lambda *paths: (replace(*paths), signal.raise_signal(signal.SIGINT)))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            folder.write(NEW)
    finally:
        signal.signal(signal.SIGINT, before)
    assert contents(folder.path) == NEW


def test_an_edited_file_is_neither_replaced_nor_removed(folder):
    (folder.path / "b").write_bytes(b"mine")
    with pytest.raises(InputError, match="b is not as perfmodel wrote it"):
        folder.write(NEW)
    folder.write({"a": None, "b": None})
    assert contents(folder.path) == {"b": b"mine"}


@pytest.mark.parametrize("ledger", [b"", b"[1]", b'{"a": 3}', b"\xff"])
def test_with_a_damaged_ledger_nothing_counts_as_ours(folder, ledger):
    (folder.private / "written.json").write_bytes(ledger)
    with pytest.raises(InputError, match="so it stays"):
        folder.write(NEW)


def test_writers_that_share_a_folder_leave_one_whole_set(tmp_path):
    sets = [dict.fromkeys("abcd", bytes([number]) * 10_000) for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda files: OutputFolder(tmp_path).write(files), sets))
    assert contents(tmp_path) in sets


def test_a_stale_file_is_removed_only_once(tmp_path):
    folder = OutputFolder(tmp_path)
    folder.write({"a.yaml": b"1", "b.png": b"2"})
    for _ in range(2):
        folder.write({"b.png": None, "c.yaml": b"3"}, replacing="*.yaml")
    assert sorted(path.name for path in tmp_path.glob("[a-z]*")) == ["c.yaml"]
