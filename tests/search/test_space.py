"""What a user's kernel declares for `tune`."""

from dataclasses import replace
from pathlib import Path

import pytest

import perfmodel
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.report import tune as report
from perfmodel.search import tune
from perfmodel.search.candidates import offer
from perfmodel.search.jobs import DIED
from perfmodel.study.scenario import Scenario
from tests.search.support import job_of
from tests.support import ROOT, ideal_chip

# On the ideal chip it takes `cycles` ns.
WAITER = """\
import numpy as np
import perfmodel.lang as pl

@pl.kernel
def waiter(launch, cycles: int = 500, mode: pl.Round = pl.Round.RINT, order: pl.Schedule = pl.Schedule()):
    if cycles < 10:
        raise pl.InputError("too short")
    if cycles == 13:
        launch.warn("unlucky", breaks="luck")
    launch.cores = 1
    launch.on_vector_cores(lambda core: core.scalar(cycles))

"""


@pytest.fixture
def waiter(tmp_path):
    def job(body, **params):
        (tmp_path / "k.py").write_text(f"{WAITER}@waiter.search\ndef space(chip, p):\n    {body}\n")
        return job_of(f"{tmp_path / 'k.py'}:waiter", ideal_chip({"cube_cores": 3}), **params)

    return job


def test_a_dict_of_lists_is_a_cross_product_in_plain_values(waiter):
    job = waiter("return {'cycles': np.array([chip.cube_cores, p.cycles, 3]), 'mode': [pl.Round.CEIL, 'FLOOR']}")
    expected = [{"cycles": cycles, "mode": mode} for cycles in (3, 500) for mode in ("ceil", "floor")]
    assert offer(job.case())[:2] == (expected, ("cycles", "mode"))


def test_the_best_wins_and_the_illegal_and_the_rule_breakers_do_not(waiter):
    job = waiter("for cycles in (300, 5, 13, 'x', 100): yield {'cycles': cycles, 'order': pl.Schedule(offset=2)}")
    tuning = tune.search(job)
    assert [run.cycles for run in tuning.top] == [100, 300, 500]
    assert (tuning.best.name, tuning.changes) == ("cycles 100; swizzle <2,0>", {"cycles": 100, "order": {"offset": 2}})
    assert (tuning.candidates, tuning.simulated, tuning.floor_us) == (4, 4, pytest.approx(0.1))
    assert "Another 2 proved illegal" in report._notes(tuning)[1] and "too short" in tuning.illegal[0]


def test_a_candidate_whose_bound_cannot_win_is_not_simulated(waiter):
    """After the first batch of eight the best is 100, and only the last candidate beats that."""
    tuning = tune.search(waiter("return {'cycles': [*range(100, 130), 50]}"))
    assert (tuning.best.cycles, tuning.candidates, tuning.simulated, tuning.screened) == (50, 32, 9, 0)


def test_a_fast_rule_breaker_discards_nothing(waiter):
    tuning = tune.search(waiter("return {'cycles': range(130, 99, -1)}", cycles=13))
    assert tuning.best.cycles == 100


def test_where_all_break_a_rule_the_fastest_still_discards_the_rest(waiter):
    job = waiter("return {'cycles': [*range(100, 130), 50, 90]}")
    path = Path(job.kernel.rpartition(":")[0])
    path.write_text(path.read_text().replace("cycles == 13", "cycles != 90"))
    tuning = tune.search(job_of(job.kernel, ideal_chip()))
    assert (tuning.best.cycles, tuning.simulated) == (90, 10)


def test_a_point_that_an_unfit_worker_could_not_tune_is_not_called_illegal(waiter, monkeypatch):
    job = waiter("return {'cycles': [100]}")
    with pytest.raises(InputError, match="another version"):
        tune.retune(replace(job, model="another"))
    monkeypatch.setattr(tune, "simulate", lambda _: DIED)
    assert (tune.retune(job).status, tune.retune(job).lasting) == ("failed", False)


def test_a_large_grid_is_finished_however_late_its_best_comes(waiter):
    tuning = tune.search(waiter("return {'cycles': [*range(100, 400), 50]}"))
    assert (tuning.best.cycles, tuning.floor_us, tuning.simulated) == (50, pytest.approx(0.05), 9)


def test_kin_share_the_bound_of_the_first_and_those_of_the_best_are_all_shown(waiter, monkeypatch):
    """Twelve kindreds of three, which differ in an order that changes nothing."""
    recorded, simulate = [], tune.simulate
    monkeypatch.setattr(tune, "simulate", lambda job: recorded.append(job.params.get("cycles")) or simulate(job))
    kin = "[{'cycles': cycles, 'order': pl.Schedule(offset=offset)} for offset in (1, 2, 4)]"
    tuning = tune.search(waiter(f"for cycles in range(100, 220, 10): yield {kin}"))
    assert recorded == [None, *range(100, 220, 10), 100, 100] and tuning.candidates == 37
    assert [run.cycles for run in tuning.top[:4]] == [100, 100, 100, 110]


@pytest.mark.usefixtures("no_workers")
def test_a_sweep_tunes_each_point_but_not_what_it_sweeps(waiter):
    scenario = {"kernel": waiter("return {'cycles': [600 // chip.cube_cores]}").kernel}
    frame = perfmodel.sweep(scenario | {"sweep": {"chip.cube_cores": [2, 3]}}, tune=True)
    assert list(frame.tuned) == ["cycles 300", "cycles 200"]
    with pytest.raises(InputError, match="cannot also be swept"):
        perfmodel.sweep(scenario | {"sweep": {"params.cycles": [20]}}, tune=True)


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ("yield {'cylces': 20}", InputError, "k.py:13: .*'cylces' is none. Did you mean 'cycles'"),
        ("return {'cycles': 20}", InputError, "a list of values for cycles, not 20"),
        ("return {'mode': 'ceil'}", InputError, "a list of values for mode"),
        ("yield 20", InputError, "yields dicts of parameters, not 20"),
        ("pass", InputError, "or returns a dict of lists, not None"),
        ("while True: yield {}", InputError, "at most 100,000 candidates"),
        ("yield {'cycles': 1 // 0}", KernelFault, "k.py:15: ZeroDivisionError"),
        ("pass\nwaiter.search(lambda p: [])", InputError, "a function of two arguments"),
    ],
)
def test_a_faulty_declaration_is_named(waiter, body, error, message):
    with pytest.raises(error, match=message):
        tune.search(waiter(body))


def test_a_kernel_with_no_space_is_told_how_to_declare_one(tmp_path):
    (tmp_path / "k.py").write_text(WAITER)
    with pytest.raises(InputError, match=r"(?s)no grid for waiter.*@waiter\.search"):
        tune.search(job_of(f"{tmp_path / 'k.py'}:waiter"))


def test_tile_and_buffers_need_no_declaration(tmp_path, write_project):
    write_project(tmp_path)
    found, tuned, *_ = offer(job_of(f"{tmp_path / 'mover.py'}:mover", {"cube_cores": 1}, count=2**20).case())
    assert tuned == ("tile", "buffers") and {"tile": 65536, "buffers": 2} in found


def test_a_built_ins_parameters_bring_its_space(tmp_path):
    (tmp_path / "k.py").write_text(
        "import perfmodel.lang as pl\n"
        "from perfmodel.kernels.matmul.kernel import MatmulParams, matmul\n"
        "class Mine(MatmulParams):\n    extra: int = 0\n"
        "@pl.kernel\ndef mine(launch, p: Mine):\n    matmul.function(launch, p)\n"
    )
    sizes = {"m": 32, "n": 32, "k": 64}
    mine = offer(job_of(f"{tmp_path / 'k.py'}:mine", extra=1, **sizes).case())
    assert mine.candidates and mine.candidates == offer(job_of("matmul", **sizes).case()).candidates


def test_a_small_grid_has_no_tolerance(waiter):
    """The last is faster than the first by less than a large grid's tolerance."""
    tuning = tune.search(waiter("return {'cycles': [*range(400, 430), 399]}"))
    assert tuning.best.cycles == 399


@pytest.mark.usefixtures("no_workers")
def test_the_best_of_a_search_is_the_best_of_a_sweep():
    scenario = {"kernel": f"{ROOT / 'examples/matmul_gelu.py'}:matmul_gelu", "chip": {"cube_cores": 4}}
    scenario["params"] = {"m": 256, "n": 256, "k": 128}
    axes = {"params.tile": [[128, 256, 64], [64, 64, 64], [64, 128, 32], [128, 128, 64], [512, 512, 64]]}
    axes["params.schedule.offset"] = [3, 1]
    tuning = tune.tune(Scenario.load(scenario | {"search": axes}))
    assert tuning.best.task_us == perfmodel.sweep(scenario | {"sweep": axes}).task_us.min() < tuning.own.run.task_us


@pytest.mark.usefixtures("no_workers")
def test_one_candidate_is_not_called_the_best(waiter):
    with pytest.raises(InputError, match=r"(?s)nothing to search.* is empty.*search: \{params\..*@waiter\.search"):
        tune.tune(Scenario.load({"kernel": waiter("return []").kernel}))
    for values in ([500], [3, 4]):
        notes = report._notes(tune.search(waiter(f"return {{'cycles': {values}}}")))
        assert notes[0].startswith("There was nothing to compare")
