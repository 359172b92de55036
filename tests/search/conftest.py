from contextlib import closing

import pytest

from perfmodel.search import sweep, tune
from perfmodel.search.workers import InProcess


@pytest.fixture
def no_workers(monkeypatch):
    """Jobs run in the test's process, which saves starting others."""
    for module in (sweep, tune):
        monkeypatch.setattr(module, "workers", lambda *_: closing(InProcess()))


KERNEL = """\
import os
import time
from pathlib import Path

import perfmodel.lang as pl
import sweep_test_neighbour


@pl.kernel
def mover(launch, count: int = 4096, tile: int = 1024, buffers: int = 2, tricks: str = ""):
    print("a kernel's own print")
    for trick in Path(tricks).glob(f"*-{count}-{tile}") if tricks else ():
        if trick.name.startswith("hang"):
            time.sleep(600)
        if trick.name.startswith("die-once"):
            trick.unlink()
        os._exit(9)
    if tile == 48:
        raise ZeroDivisionError("on purpose")
    x, y = launch.input("x", (count,), pl.float16), launch.output("y", (count,), pl.float16)
    launch.cores = sweep_test_neighbour.CORES

    @launch.on_vector_cores
    def program(core):
        queue = core.queue(pl.VECIN, (tile,), pl.float16, buffers)
        for part in core.share(count).tiles(tile):
            slot = queue.alloc()
            core.copy(slot[: len(part)], x[part])
            core.barrier()
            core.copy(y[part], slot[: len(part)])
            core.barrier()
            queue.enque(slot)
            queue.free(queue.deque())
"""
SCENARIO = """\
kernel: mover.py:mover
chip: chip.yaml
params: {{tricks: '{tricks}'}}
sweep:
  params.count: [2048, 4096, 8192, 16384]
  params.tile: [512, 1024, 1000000]
"""


@pytest.fixture(scope="session")
def write_project():
    """Writes a user's kernel, its neighbour, a chip and a sweep of twelve points, of which four are illegal."""

    def write(folder):
        (folder / "tricks").mkdir()
        (folder / "mover.py").write_text(KERNEL)
        (folder / "sweep_test_neighbour.py").write_text("CORES = 2\n")
        (folder / "chip.yaml").write_text("base: ascend950pr\nclock: 1 GHz\n")
        (folder / "moves.yaml").write_text(SCENARIO.format(tricks=folder / "tricks"))
        return folder / "moves.yaml"

    return write
