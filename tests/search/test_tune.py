from collections import Counter

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import perfmodel
import perfmodel.lang as pl
from perfmodel.base.errors import InputError
from perfmodel.kernels.tiling import Stages, k_unit
from perfmodel.search import grid, tune
from perfmodel.search.bound import CubeBound
from perfmodel.search.jobs import Job, simulate
from perfmodel.search.work import Pipeline, Work
from perfmodel.study.scenario import Scenario
from tests.support import ideal_chip


def job_of(kernel, chip="ascend950pr", l2_start="cold", **params):
    scenario = {"kernel": kernel, "chip": chip, "params": params, "l2_start": l2_start}
    return Job.of(Scenario.load(scenario).case("test", {}))


def bound_of(job):
    p = job.case().params
    work, tile = Work(p, job.chip), p.l1_tile[:2]
    cores = Counter(tuple((len(r), len(c)) for r, c in own) for own in work.deal(tile, p.schedule) if own)
    return CubeBound(job, work).us(tile, Pipeline(p.l1_tile[2], p.l0_k, p.stages), cores)


def test_the_bound_of_one_tile_by_hand():
    """Loading 64 + 64 rows of 128 B takes 128 cycles, and storing 64 rows 64. Between them, MTE1 takes 128."""
    job = job_of("matmul", ideal_chip(), m=64, n=64, k=64, l1_tile=[64, 64, 64], l0_k=64)
    assert bound_of(job) == pytest.approx((128 + 128 + 64) / 1000)


@st.composite
def tiled_jobs(draw):
    """Each roof in turn is made the lowest, on chips with and without latencies."""
    pick = lambda *values: draw(st.sampled_from(values))  # noqa: E731
    kernel = pick("matmul", "matmul", "svd_quant")
    base = pick("ideal", "ideal", "ascend950pr", "ascend910b1" if kernel == "matmul" else "ascend950dt")
    chip = (ideal_chip() if base == "ideal" else {"base": base}) | {"cube_cores": pick(1, 2, 3, 5)}
    chip |= pick(
        {},
        {"hbm.bandwidth": "10 GB/s"},
        {"hbm.bandwidth": "10 GB/s", "l2.capacity": "16 KiB"},
        {"l2.bandwidth": "20 GB/s"},
        {"paths.gm_to_l1.rate": "8 B/cycle"},
        {"paths.l0c_to_gm.rate": "8 B/cycle"},
        {"paths.l1_to_l0a.rate": "8 B/cycle"},
        {"cube.rates.float16": "64 MAC/cycle", "cube.rates.mxfp4": "256 MAC/cycle"},
    )
    params = {size: draw(st.integers(1, 200)) for size in "mnk"} | {"bias": pick(False, True)}
    params["schedule"] = pick({"offset": 1}, {"offset": 2, "direction": 1}, "aswt")
    params["stages"] = pick(2, 1, {"l1a": 3, "l1b": 3}, {"l0c": 2})
    params["unit_flag"], params["cores"] = pick(None, None, False), pick(None, None, 1, 7 if kernel == "matmul" else 1)
    if kernel == "matmul":
        params["dtype"] = pick("float16", "float32", "int8", *["mxfp4", "mxfp8"] * (base != "ascend910b1"))
        params["b_layout"], params["loop"] = (
            pick("row", "column", "nz"),
            pick("pingpong", "pingpong", "plain", "refill"),
        )
        options = "preload_next_tile", "shuffle_k", "a_resident", "keep_whole_strips", "drain_each_tile"
        params |= dict.fromkeys(draw(st.sets(st.sampled_from(options), max_size=2)), True)
    else:
        params |= {"rank": pick(1, 32, 100), "smooth": pick(True, False)}
    unit = k_unit(pl.mxfp4 if kernel == "svd_quant" else getattr(pl, params["dtype"]))
    params["l0_k"] = unit * pick(1, 2)
    params["l1_tile"] = [pick(16, 48, 128), pick(32, 64, 128), params["l0_k"] * pick(1, 2, 4)]
    return job_of(kernel, chip, pick("cold", "cold", "warm"), **params)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(tiled_jobs())
def test_the_bound_never_exceeds_the_simulated_time(job):
    answer = simulate(job)
    assume(answer.status != "illegal")
    assert bound_of(job) <= answer.run.task_us * (1 + 1e-9)


@pytest.mark.parametrize(
    "job",
    [
        {"kernel": "cast", "count": 40_000},
        {"kernel": "dequant", "m": 24, "n": 512},
        {"kernel": "transpose"},
        {"kernel": "antiquant", "k": 64, "n": 256},
    ],
    ids=lambda job: job["kernel"],
)
def test_vector_kernels(job):
    job = job_of(**job, chip={"cube_cores": 2})
    some = grid.candidates(job)[::5]
    assert len({candidate.tile for candidate in some}) > 1
    for candidate in some:
        assert 0 < candidate.bound_us <= simulate(job.changed(candidate.params)).run.task_us


def test_a_vector_kernel_gains_from_a_second_buffer():
    tuning = tune.search(job_of("cast", {"cube_cores": 1}, count=60_000, tile=512, buffers=1))
    assert tuning.best.params["buffers"] > 1 and tuning.best.task_us < tuning.own.run.task_us / 1.2


@pytest.mark.parametrize(
    "job",
    [
        {"kernel": "svd_quant", "m": 768, "n": 1536, "k": 1024, "bias": True},
        {"kernel": "matmul", "chip": "ascend910b1", "m": 1000, "n": 1500, "k": 512, "dtype": "int8"},
    ],
    ids=lambda job: job["kernel"],
)
def test_the_grid_is_legal_and_varied(job):
    job = job_of(**job)
    found = [candidate.params for candidate in grid.candidates(job)]
    assert 200 < len(found) <= 2200 and len({str(params) for params in found}) == len(found)
    assert any(192 in params["l1_tile"] for params in found)
    assert all(len({str(params[name]) for params in found}) > 1 for name in grid.CUBE_PARAMS)
    stages = {str(params["stages"]): params for params in reversed(found)}
    for params in (*stages.values(), found[-1]):  # the buffers are those of the tile, however small the problem
        assert job.changed(params | {"m": 16, "n": 16}).case().record().program


def test_fits_agrees_with_the_allocator_at_the_limit():
    """L1 holds exactly 2 x (256 + 256) x 256 halves, and then no bias."""
    for bias, status in ((False, "ok"), (True, "illegal")):
        job = job_of("matmul", m=16, n=16, k=16, bias=bias, l1_tile=[256, 256, 256], l0_k=64)
        assert Work(job.case().params, job.chip).fits((256, 256), Pipeline(256, 64, Stages())) is not bias
        assert simulate(job).status == status


@pytest.fixture(scope="class")
def small():
    job = job_of("matmul", ideal_chip({"cube_cores": 2}), m=32, n=64, k=64)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grid, "OFFSETS", (1,))
        patch.setattr(grid, "TILE_SHAPES", 4)
        yield job, tune.search(job, exhaustive=True)


class TestAgainstExhaustive:
    def test_the_search_is_within_its_tolerance_of_exhaustive(self, small):
        job, everything = small
        found = tune.search(job)
        assert found.simulated < everything.simulated == everything.candidates == found.candidates
        assert found.floor_us <= everything.best.task_us <= found.best.task_us <= everything.best.task_us * 1.005
        assert [run.task_us for run in found.top] == sorted(run.task_us for run in found.top) and not found.unexplored

    def test_a_spent_budget_is_reported_with_a_true_floor(self, small, monkeypatch):
        monkeypatch.setattr(tune, "BUDGET_SIMULATIONS", 1)
        monkeypatch.setattr(tune, "BUDGET_INSTRUCTIONS", 1)
        found = tune.search(small[0])
        assert found.simulated <= tune.BATCH and found.unexplored and found.floor_us <= small[1].best.task_us

    def test_the_winner_can_be_repeated_and_computes_the_right_result(self, small):
        best = small[1].best
        again = perfmodel.run({"kernel": best.kernel, "params": best.params, "chip": best.chip}).runs[0]
        assert again.task_us == best.task_us and again.check["passed"]


def test_a_kernel_with_no_tiling_is_refused(tmp_path):
    (tmp_path / "k.py").write_text("import perfmodel.lang as pl\n@pl.kernel\ndef plain(launch): ...\n")
    with pytest.raises(InputError, match="no grid for plain"):
        tune.search(job_of(f"{tmp_path / 'k.py'}:plain"))
