"""`tiling: auto`, and the search spaces of the kernels of a model."""

from itertools import islice

import pytest

import perfmodel
from perfmodel import kernels
from perfmodel.search import tune
from perfmodel.search.candidates import offer
from tests.search.support import job_of
from tests.support import BOTH_ARCHITECTURES, run_one

OF_A_MODEL = kernels.NAMES[1 : kernels.NAMES.index("cast")]


@pytest.mark.parametrize(("m", "height"), [(1, 16), (64, 64)])
def test_decode_has_a_tile_of_its_own(m, height):
    """It has no more rows than there are, and it keeps every core busy."""
    changes = {"params.m": m}
    auto, upstream = (
        perfmodel.run("decode_to_prefill", "none", overrides=changes | {"params.tiling": each}).runs[0]
        for each in ("auto", "upstream")
    )
    assert auto.params["l1_tile"][0] <= height and auto.cores == 32 and auto.task_us < 0.9 * upstream.task_us


@BOTH_ARCHITECTURES
def test_it_splits_a_long_k_for_a_few_tiles_and_matches_upstream_on_many(chip):
    def runs(**sizes):
        return (run_one("matmul", chip, "none", tiling=tiling, **sizes) for tiling in ("auto", "upstream"))

    auto, upstream = runs(m=8, n=256, k=7168)
    assert auto.params["split_k"] > 1 and auto.task_us < upstream.task_us / 3
    auto, upstream = runs(m=3072, n=4096, k=1024)
    assert auto.params["split_k"] == 1 and auto.task_us < 1.02 * upstream.task_us


@pytest.mark.parametrize(
    "given",
    [{"split_k": 1}, {"stages": 1}, {"l0_k": 64}, {"unit_flag": True}, {"a_resident": True}, {"cores": 100}],
    ids=str,
)
def test_it_keeps_what_is_given(given):
    run = run_one("matmul", data="none", m=8, n=256, k=4096, tiling="auto", **given)
    assert given.items() <= run.params.items() and not run.warnings


@pytest.mark.parametrize(
    "params",
    [
        {"m": 8, "n": 4096, "k": 4096, "dtype": "mxfp8", "loop": "refill"},
        {"m": 64, "n": 2048, "k": 2048, "loop": "refill", "bias": True},
        {"m": 64, "n": 2048, "k": 2048, "l1_halves": True, "bias": True},
    ],
    ids=["refill of MX", "refill", "halves"],
)
def test_its_tile_fits_where_slots_keep_to_a_bank(params):
    assert run_one("matmul", data="none", tiling="auto", **params).macs == params["m"] * params["n"] * params["k"]


@pytest.mark.parametrize("kernel", OF_A_MODEL)
def test_its_choice_repeats_the_run_and_the_kernel_offers_others(kernel):
    sizes = {"matmul": {"m": 16, "n": 16, "k": 1024}, "grouped_matmul": {"group_sizes": [1, 2], "n": 16, "k": 16}}
    params = sizes.get(kernel, {"q_len": 32} if kernel == "attention" else {})
    run = run_one(kernel, data="none", tiling="auto", **params)
    again = run_one(kernel, data="none", **run.params)
    assert (again.cycles, again.params, again.warnings) == (run.cycles, run.params, run.warnings)

    job = job_of(kernel, **params)
    runs = [run_one(kernel, data="none", **params | each) for each in islice(offer(job.case()).candidates, 4)]
    assert len({str(each.params) for each in runs}) > 1


@pytest.mark.parametrize(
    ("kernel", "params"),
    [
        ("rms_norm", {"rows": 64, "cols": 256, "tile": [1, 256], "buffers": 1}),
        ("attention", {"heads": 1, "q_len": 1, "kv_len": 256, "head_dim": 16, "block_kv": 16, "lookahead": 0}),
    ],
    ids=["rms_norm", "attention"],
)
def test_tune_mends_a_poor_tiling(kernel, params):
    job = job_of(kernel, {"cube_cores": 1}, **params)
    tuning = tune.search(job)
    assert tuning.best.task_us < tuning.own.run.task_us / 1.5
    assert run_one(kernel, {"cube_cores": 1}, **params | tuning.changes).check["passed"]
