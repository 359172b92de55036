"""The accelerator's machine code is kept, and made again only when it has to be."""

import subprocess
import sys

import pytest

import perfmodel
from perfmodel.sim.accelerator import compiled

LARGE = {"kernel": "matmul", "params": {"m": 2048, "n": 2048, "k": 2048}}


def test_a_later_process_runs_it_without_numba():
    task_us = perfmodel.run(LARGE, data="none").runs[0].task_us
    job = f"import perfmodel, sys; print(perfmodel.run({LARGE}, data='none').runs[0].task_us"
    job += ", 'llvmlite' in sys.modules, 'numba' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", job], capture_output=True, text=True).stdout == f"{task_us} True False\n"
    )


@pytest.fixture
def homes(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "_HERE", tmp_path / "package")
    monkeypatch.setenv("PERFMODEL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "package", tmp_path / "cache"


@pytest.mark.parametrize("damage", [lambda saved: saved[:-1], lambda saved: b"", lambda saved: saved[:-1] + b"?"])
def test_a_damaged_file_is_made_again(homes, damage):
    assert [compiled._kept("a.bin", make) for make in (lambda: b"first", pytest.fail)] == [b"first"] * 2
    path = homes[0] / "__pycache__" / "a.bin"
    path.write_bytes(damage(path.read_bytes()))
    assert [compiled._kept("a.bin", make) for make in (lambda: b"second", pytest.fail)] == [b"second"] * 2


def test_where_the_package_cannot_be_written_to(homes):
    homes[0].touch()
    assert [compiled._kept("a.bin", make) for make in (lambda: b"code", pytest.fail)] == [b"code"] * 2
    homes[1].rename(homes[1].with_name("gone"))
    homes[1].touch()
    assert compiled._kept("a.bin", lambda: b"not kept") == b"not kept"
