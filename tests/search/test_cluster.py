"""Every kind of work gives the same on a Dask cluster. The cluster is the test's own, on loopback."""

import json
import shutil

import pytest

import perfmodel
from perfmodel import InputError
from perfmodel.search import sources
from perfmodel.search.cluster import DaskCluster
from perfmodel.search.jobs import Job, simulate
from perfmodel.search.sweep import Plan
from perfmodel.search.tune import search
from perfmodel.study.scenario import Scenario
from tests.api import cells
from tests.workloads.test_model import TINY


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    distributed = pytest.importorskip("distributed")
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    folder = tmp_path_factory.mktemp("dask")
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, local_directory=folder, **local) as cluster:
        yield cluster.scheduler_address


def test_tune(address, command):
    here = search(Job.of(Scenario.load("cast", {"params.count": 20_000}).case("cast", {})))
    code, out, _ = command("tune", "cast", "--set", "params.count=20000", "--scheduler", address, "--json")
    found = json.loads(out)
    assert (code, found["simulated"]) == (0, here.simulated)
    assert [run["task_us"] for run in found["top"]] == [run.task_us for run in here.top]


def test_model(address, tmp_path, monkeypatch):
    totals = []
    for name, where in (("here", {"jobs": 1}), ("there", {"scheduler": address})):
        monkeypatch.setenv("PERFMODEL_CACHE", str(tmp_path / name))
        totals.append(perfmodel.model(TINY, tokens=16, **where).total_us)
        monkeypatch.setattr("perfmodel.workloads.timing.InProcess", None)
    assert totals[0] == totals[1]


PROGRAM = """\
#include <fstream>
#include "../common/launch.h"
int main(int, char **words) {
    int cores = 0, more = 0;
    std::ifstream("input/cores.txt") >> cores;
    std::ifstream(words[1]) >> more;
    return launch(cores + more);
}
"""
LAUNCH = """\
#include "acl/acl.h"
#include "kernel_operator.h"
#include "limit.h"
static_assert(STEPS < LIMIT, "too many steps");
__global__ __vector__ void idle() {
    for (int step = 0; step < STEPS; step++) AscendC::PipeBarrier<PIPE_ALL>();
}
inline int launch(int cores) {
    aclInit(nullptr);
    idle<<<cores, nullptr, nullptr>>>();
    return 0;
}
"""


@pytest.fixture
def program(tmp_path):
    files = {"src/main.asc": PROGRAM, "common/launch.h": LAUNCH, "头文件/limit.h": "#define LIMIT 9\n"}
    for name, text in (files | {"case/input/cores.txt": "3", "more.txt": "4"}).items():
        (tmp_path / "own" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "own" / name).write_text(text, "utf-8")
    own = tmp_path / "own"
    source = {
        "file": own / "src/main.asc",
        "include": own / "头文件",
        "cwd": own / "case",
        "args": [str(own / "more.txt")],
    }
    sweep = {"chip.clock": ["1 GHz", "2 GHz"], "source.defines.STEPS": [2, 9]}
    return own, Plan(Scenario.load({"source": source, "sweep": sweep}))


def test_a_program_needs_none_of_its_files_on_the_worker(address, program, monkeypatch):
    own, plan = program
    here, usual = [simulate(job) for job in plan.jobs], DaskCluster._threads
    # The files go once the jobs are packed, before any is sent.
    monkeypatch.setattr(DaskCluster, "_threads", lambda pool: shutil.rmtree(own, ignore_errors=True) or usual(pool))
    there = plan.run(None, None, address).points
    assert [point.answer.status for point in there] == ["ok", "illegal"] * 2
    assert [point.run.cores for point in there[::2]] == [7, 7]
    for point, answer in zip(there, here, strict=True):
        assert point.answer.reason == answer.reason
        assert not answer.run or (point.run.task_us, point.run.params) == (answer.run.task_us, answer.run.params)
    assert f"{own}/" in there[1].answer.reason and "too many steps" in there[1].answer.reason


def test_large_data_must_be_on_a_shared_disk(address, program, monkeypatch):
    (own, plan), usual = program, DaskCluster._threads
    monkeypatch.setattr(sources, "MAX_CARRIED", 1)
    assert plan.run(None, None, address).points[0].run.cores == 7
    monkeypatch.setattr(DaskCluster, "_threads", lambda pool: shutil.rmtree(own, ignore_errors=True) or usual(pool))
    with pytest.raises(InputError, match=r"cannot find .*cores\.txt; data files must be on a shared disk"):
        plan.run(None, None, address)


def test_a_kernel_that_has_no_file_there(address, monkeypatch):
    for cores in (2, 1):  # the worker lives on, and must not keep the first
        monkeypatch.setattr(cells, "CORES", cores)
        found = perfmodel.tune(cells.doubler(), scheduler=address)
        assert (found.changes, found.best.cores) == ({"tile": 1024}, cores)
