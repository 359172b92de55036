"""A kernel that is given as an object, from a cell or a test, in every function and on workers."""

import pickle
import sys
import threading
from contextlib import closing
from types import ModuleType

import cloudpickle
import numpy as np
import pytest

import perfmodel
import perfmodel.lang as pl
from perfmodel import InputError
from perfmodel.search import sweep, tune
from perfmodel.search.jobs import Job, simulate
from perfmodel.search.workers import InProcess
from perfmodel.study.scenario import Scenario
from tests.api import cells
from tests.api.cells import doubler

TILES = {"sweep.params.tile": [128, 1024]}


class _Pickling(InProcess):
    """Each job is copied as on its way to a worker."""

    def map(self, task, jobs):
        return super().map(task, pickle.loads(cloudpickle.dumps(jobs)))


@pytest.fixture
def no_workers(monkeypatch):
    for module in (sweep, tune):
        monkeypatch.setattr(module, "workers", lambda *_: closing(_Pickling()))


def time_of(kernel, **params):
    return perfmodel.run({"kernel": kernel, "params": params}, "none").runs[0].task_us


def test_it_stands_for_a_scenario_and_takes_arrays():
    x = np.arange(2048) / 4
    result = perfmodel.run(doubler(), inputs={"x": x})
    assert (result.runs[0].name, result.runs[0].kernel) == ("double", f"{cells.__file__}:double")
    assert np.array_equal(result.outputs["y"], 2 * x)


def test_launches_variants_and_built_ins_may_be_objects():
    launches = [
        {"kernel": doubler(), "tensors": {"y": "half way"}},
        {"kernel": doubler(), "tensors": {"x": "half way"}},
    ]
    first, second = perfmodel.run({"launches": launches}).runs
    assert second.name == "double 2" and np.array_equal(second.outputs["y"], 2 * first.outputs["y"])
    runs = perfmodel.run({"kernel": doubler(), "variants": {"thrice": {"kernel": doubler(3)}}}, "all").runs
    assert [run.failed for run in runs] == [False, True]
    assert perfmodel.run(perfmodel.kernels.built_in("cast"), "none").runs[0].kernel == "cast"


def test_it_is_tuned_on_two_workers_that_cannot_import_it(monkeypatch):
    monkeypatch.setattr(cells, "CORES", 1)  # the file still says 2
    kernel = doubler()
    found = perfmodel.tune(kernel, jobs=2)
    assert (found.changes, found.best.cores) == ({"tile": 1024}, 1)
    assert perfmodel.run(kernel, overrides=found.overrides).runs[0].task_us == found.best.task_us
    assert not cloudpickle.list_registry_pickle_by_value()


def test_a_changed_constant_or_array_gets_no_saved_point(no_workers, monkeypatch, tmp_path):
    def swept(**options):
        done = []
        frame = perfmodel.sweep(
            doubler(), overrides=TILES, state=tmp_path, progress=lambda n, _: done.append(n), **options
        )
        return done[0], list(frame.cores)

    assert swept() == (0, [2, 2])
    assert swept() == (2, [2, 2])
    monkeypatch.setattr(cells, "CORES", 1)
    assert swept() == (0, [1, 1])
    arrays = [{"x": np.full(2048, value)} for value in (1.0, 1.0, 2.0)]
    assert [swept(data="all", inputs=each)[0] for each in arrays] == [0, 2, 0]


def test_a_redefined_kernel_gets_no_stale_recording(monkeypatch):
    def cores():
        job = Job.of(Scenario.load(doubler()).case("double", {}))
        return simulate(Job(**vars(job) | {"search": "one and the same"})).run.cores

    assert cores() == 2
    monkeypatch.setattr(cells, "CORES", 1)
    assert cores() == 1


def test_a_worker_cites_the_users_line(no_workers):
    racy = doubler(racy=True)
    with pytest.raises(perfmodel.KernelFault) as here:
        perfmodel.run(racy, "none")
    assert f"{cells.__file__}:" in str(here.value)
    assert perfmodel.sweep(racy, overrides={"sweep.params.tile": [256]}).reason[0] == str(here.value)


def test_kernels_are_swept_by_name(no_workers):
    first, second = doubler(), doubler(3)
    scenario = {"kernel": first, "sweep": {"kernel": [first, second]}}
    assert "two kernels are called double" in perfmodel.sweep(scenario).reason[1]
    second.name = "treble"
    frame = perfmodel.sweep(scenario, "all")
    assert (list(frame.kernel), list(frame.status)) == (["double", "treble"], ["ok", "failed"])


CELL = """
from __future__ import annotations
import enum
import perfmodel.lang as pl
from tests.api.cells import doubler

class Size(enum.Enum):
    SMALL, LARGE = 128, 1024

class Options(pl.Params):
    size: Size = Size.SMALL

inner = doubler()

@pl.kernel
def sized(launch, options: Options):
    inner.function(launch, tile=options.size.value)
"""


def test_a_cells_own_classes_travel(monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))
    exec(compile(CELL, "<cell>", "exec"), vars(main))
    frame = perfmodel.sweep(main.sized, overrides={"sweep.params.size": [128, 1024]}, jobs=1)
    assert list(frame.task_us) == [time_of(doubler(), tile=tile) for tile in (128, 1024)]


def test_what_cannot_be_sent_is_named():
    lock = threading.Lock()

    @pl.kernel
    def locked(launch, tile: int = 256):
        with lock:
            doubler().function(launch, tile=tile)

    assert time_of(locked) == time_of(doubler())
    with pytest.raises(InputError, match=r"test_objects.py:\d+: locked uses a value that cannot be sent.*lock"):
        perfmodel.sweep(locked, overrides=TILES)


@pytest.mark.parametrize(
    ("scenario", "options", "message"),
    [
        (time_of, {}, "time_of is a plain function; put @pl.kernel above it"),
        ({"kernel": time_of}, {}, "time_of is a plain function; put @pl.kernel above it"),
        (None, {}, "a scenario is a path, a built-in's name, a mapping or a kernel, not None"),
        ("cast", {"overrides": ["params.count=1"]}, "overrides are values by dotted path"),
        ("cast", {"inputs": np.ones(4)}, "inputs are arrays by name"),
    ],
)
def test_refusals(scenario, options, message):
    for function in (perfmodel.run, perfmodel.explain, perfmodel.sweep, perfmodel.tune, perfmodel.assert_kernel):
        with pytest.raises(InputError, match=message):
            function(scenario, **options)
