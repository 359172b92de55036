"""No edit of what a kernel imports, and no part of the command line, is lost in silence."""

import importlib
import json
import os
import sys

import pytest

import perfmodel
from perfmodel.base.notices import Notice
from perfmodel.chip import load_chip
from perfmodel.search.sweep import Plan
from perfmodel.study.launches import record_all
from perfmodel.study.scenario import Scenario, parse_overrides
from tests.explanation.explaining import command
from tests.support import run_one

KERNEL = """\
import importlib, json, sys
from pathlib import Path
import perfmodel.lang as pl
sys.path.insert(0, str(Path(__file__).parent.parent / "lib"))
{top}

@pl.kernel
def idle(launch, unused: int = 0):
    {inside}
    launch.cores = {cores}
    launch.on_vector_cores(lambda core: core.scalar(1))
"""
# Where the edited file lies, what the kernel does at its top and in its function, and how it names the value.
WAYS = {
    "neighbour": ("kernels/stale_a.py", "import stale_a", "", "stale_a.CORES"),
    "package": ("kernels/stale_b/sizes.py", "from stale_b import sizes", "", "sizes.CORES"),
    "other folder": ("lib/stale_c.py", "from stale_c import CORES", "", "CORES"),
    "through another": ("lib/stale_d/sizes.py", "from stale_d.front import CORES", "", "CORES"),
    "by name": ("lib/stale_e.py", "m = importlib.import_module('stale_' + 'e')", "", "m.CORES"),
    "in the function": ("lib/stale_f.py", "", "import stale_f", "stale_f.CORES"),
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(file, top, inside, cores):
        for name, text in {
            "kernels/k.py": KERNEL.format(top=top, inside=inside, cores=cores),
            "lib/stale_d/front.py": "from .sizes import CORES",
            file: "CORES = 2",
        }.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        return {"kernel": f"{tmp_path / 'kernels/k.py'}:idle", "sweep": {"params.unused": [0]}}, tmp_path / file

    return write


def edit(path):
    """It keeps the size and the time, which is all that a .pyc file knows of its source."""
    before = path.stat()
    path.write_text("CORES = 4")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("way", WAYS)
def test_a_run_sees_an_edit(project, way):
    scenario, path = project(*WAYS[way])
    assert perfmodel.run(scenario, "none").runs[0].cores == 2
    edit(path)
    assert perfmodel.run(scenario, "none").runs[0].cores == 4


def test_a_run_sees_an_edit_of_what_a_function_imports_by_name(project):
    scenario, path = project("lib/stale_h.py", "", "m = importlib.import_module('stale_' + 'h')", "m.CORES")
    assert perfmodel.run(scenario, "none").runs[0].cores == 2
    edit(path)
    assert perfmodel.run(scenario, "none").runs[0].cores == 4


def test_a_module_that_the_caller_imported_is_shared_until_it_is_edited(project, monkeypatch):
    scenario, path = project("lib/stale_g.py", "import stale_g", "", "stale_g.CORES")
    monkeypatch.syspath_prepend(path.parent)
    importlib.import_module("stale_g").CORES = 3
    assert perfmodel.run(scenario, "none").runs[0].cores == 3
    edit(path)
    assert perfmodel.run(scenario, "none").runs[0].cores == 4


@pytest.mark.parametrize("way", ["through another", "by name"])
def test_a_resumed_sweep_sees_an_edit(project, way, tmp_path):
    scenario, path = project(*WAYS[way])

    def swept():
        found = Plan(Scenario.load(scenario)).run(tmp_path, 1)
        return found.reused, found.points[0].run.cores

    assert [swept(), swept()] == [(0, 2), (1, 2)]
    edit(path)
    assert swept() == (0, 4)


def test_an_edit_during_a_sweep_does_not_reach_it(project):
    scenario, path = project(*WAYS["other folder"])
    plan = Plan(Scenario.load(scenario))
    edit(path)
    assert plan.run(None, 1).points[0].run.cores == 2


def test_a_file_that_the_kernel_reads_needs_fresh_only_in_a_sweep(project, tmp_path):
    scenario, path = project(
        "cores.txt", "TEXT = (Path(__file__).parent.parent / 'cores.txt').read_text()", "", "int(TEXT[-1])"
    )
    assert json.loads(command("sweep", scenario, tmp_path, "--json").stdout)["simulated"] == 1
    edit(path)
    assert perfmodel.run(scenario, "none").runs[0].cores == 4
    assert json.loads(command("sweep", scenario, tmp_path, "--json", "--fresh").stdout)["simulated"] == 1
    assert list(perfmodel.sweep(scenario, state=tmp_path / "out").cores) == [4]


def case(*assignments):
    return Scenario.load({"kernel": "matmul", "params": {"k": 48}}, parse_overrides(list(assignments))).case("", {})


@pytest.mark.filterwarnings("error")
def test_a_second_group_adds_to_the_first():
    p = case("params={m: 1, n: 5}", "params.m=2", "params={n: 3}").params
    assert (p.m, p.n, p.k) == (2, 3, 48)
    p = case("kernel=cast", "params={count: 64}", "params={tile: 32}").params
    assert (p.count, p.tile) == (64, 32)
    chip = case("chip={cube_cores: 3}", "chip={clock: 1 GHz}").chip
    assert (chip.cube_cores, chip.clock) == (3, 1e9)


@pytest.mark.parametrize(
    "assignments",
    [("chip.cube_cores=3", "chip=910b4"), ("params.schedule={offset: 2}", "params.schedule={direction: 1}")],
)
def test_a_set_that_a_later_one_undoes_is_said(assignments):
    with pytest.warns(Notice, match=f"--set {assignments[0].partition('=')[0]} has no effect"):
        case(*assignments)


def test_a_second_group_that_replaces_a_whole_parameter_is_said():
    with pytest.warns(Notice, match="--set params.schedule has no effect"):
        case("params={schedule: {offset: 8}}", "params={schedule: {direction: 1}}")


def test_bits_are_not_bytes():
    with pytest.warns(Notice, match="1600 Gb/s counts bits, so it is 200 GB/s"):
        assert load_chip({"hbm.bandwidth": "1600 Gb/s"}).hbm.bandwidth == 200e9
    assert load_chip({"hbm.bandwidth": "1600 gb/s"}).hbm.bandwidth == 1600e9


@pytest.mark.parametrize(("kernel", "tiling"), [("svd_quant", "small"), ("matmul", "auto")])
def test_a_tiling_beside_an_l1_tile_is_said_to_have_no_effect(kernel, tiling):
    sizes = {"m": 100, "n": 700, "k": 512, "tiling": tiling}
    assert run_one(kernel, data="none", **sizes, l1_tile=[64, 64, 128]).warnings == [
        f"tiling: {tiling} has no effect, since l1_tile is given as [64, 64, 128]"
    ]
    resolved = run_one(kernel, data="none", **sizes).params
    assert run_one(kernel, data="none", **resolved).warnings == []


def test_a_long_job_says_so_before_it_starts():
    """4 x 256^3 steps of two loads from GM, two into L0 and an Mmad, and 256^2 stores."""
    params = {"m": 4096, "n": 4096, "k": 16384, "l1_tile": [16, 16, 16]}
    with pytest.warns(Notice, match=rf"tiny has {20 * 256**3 + 256**2:,} instructions, and may take about \d+ minutes"):
        record_all(Scenario.load({"kernel": "matmul", "variants": {"tiny": {"params": params}}}), "none")


def test_a_dump_replaces_an_earlier_kernels_files_and_no_others(tmp_path):
    dump = tmp_path / "dump"
    dump.mkdir()
    (dump / "mine.bin").write_bytes(b"mine")
    for scenario in ({"kernel": "cast"}, {"kernel": "matmul", "params": {"m": 16, "n": 16, "k": 16}}):
        assert command("run", scenario, tmp_path, "--dump", str(dump)).exit_code == 0
    assert sorted(path.name for path in dump.glob("*.bin")) == ["c.bin", "mine.bin"]
