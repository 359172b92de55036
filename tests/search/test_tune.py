import pytest

import perfmodel
from perfmodel.kernels import cube_space
from perfmodel.kernels.tiling import Stages
from perfmodel.search import tune
from perfmodel.search.candidates import offer
from tests.search.support import job_of
from tests.support import ideal_chip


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
    found, tuned, *_ = offer(job.case())
    assert tuned == ("l1_tile", "l0_k", "stages", "schedule")
    assert 200 < len(found) <= 2200 and len({str(params) for params in found}) == len(found)
    assert any(192 in params["l1_tile"] for params in found)
    assert all(len({str(params[name]) for params in found}) > 1 for name in tuned)
    stages = {str(params["stages"]): params for params in reversed(found)}
    for params in (*stages.values(), found[-1]):  # the buffers are those of the tile, however small the problem
        assert job.changed(params | {"m": 16, "n": 16}).case().record().program


@pytest.mark.parametrize(("bias", "deepest"), [(False, 256), (True, 128)])
def test_the_grid_agrees_with_the_allocator_at_the_limit(bias, deepest):
    """L1 holds exactly 2 x (256 + 256) x 256 halves, and then no bias."""
    found = offer(job_of("matmul", {"cube_cores": 1}, m=256, n=256, k=512, bias=bias).case()).candidates
    assert max(each["l1_tile"][2] for each in found if each["l1_tile"][:2] == [256, 256]) == deepest


@pytest.mark.parametrize(("cores", "l0c"), [(1, 2), (2, 1)])
def test_a_second_accumulator_comes_first_only_where_a_core_has_a_second_tile(cores, l0c):
    found = offer(job_of("matmul", {"cube_cores": cores}, m=64, n=32, k=64).case()).candidates
    first = next(each for each in found if each["l1_tile"][:2] == [32, 32])
    assert Stages.model_validate(first["stages"]) == Stages(l0c=l0c)


@pytest.fixture(scope="class")
def small():
    job = job_of("matmul", ideal_chip({"cube_cores": 2}), m=32, n=64, k=64)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cube_space, "OFFSETS", (1,))
        patch.setattr(cube_space, "TILE_SHAPES", 4)
        yield job, tune.search(job, exhaustive=True)


class TestAgainstExhaustive:
    def test_the_search_is_within_its_tolerance_of_exhaustive(self, small):
        job, everything = small
        found = tune.search(job)
        assert found.simulated < everything.simulated == everything.candidates == found.candidates
        assert found.floor_us <= everything.best.task_us <= found.best.task_us <= everything.best.task_us * 1.005
        assert [run.task_us for run in found.top] == sorted(run.task_us for run in found.top)

    def test_the_winner_can_be_repeated_and_computes_the_right_result(self, small):
        best = small[1].best
        again = perfmodel.run({"kernel": best.kernel, "params": best.params, "chip": best.chip}).runs[0]
        assert again.task_us == best.task_us and again.check["passed"]
