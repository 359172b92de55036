import sqlite3
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

import perfmodel
from perfmodel.base.errors import InputError
from perfmodel.kernels import cube_space
from perfmodel.search import sweep
from perfmodel.search.ranking import pareto_front, ranks
from perfmodel.search.sweep import Plan
from perfmodel.study.scenario import Scenario
from tests.support import run_one

pytestmark = pytest.mark.usefixtures("no_workers")

SMALL = {"m": 64, "n": 64, "k": 64}


def matmul(axes, **more):
    return {"kernel": "matmul", "params": SMALL, "sweep": axes} | more


def test_each_row_is_the_run_of_its_point():
    frame = perfmodel.sweep(matmul({"params.m": [64, 300], "chip.clock": ["1 GHz", "2 GHz"]}))
    assert list(frame.columns[:5]) == ["params.m", "chip.clock", "status", "reason", "task_us"]
    assert list(frame["params.m"]) == [64, 64, 300, 300]
    for row in frame.to_dict("records"):
        alone = run_one("matmul", {"clock": row["chip.clock"]}, "none", **SMALL | {"m": row["params.m"]})
        assert (row["task_us"], row["hbm_read"]) == (alone.task_us, alone.traffic["hbm_read"])
        assert row["macs"] == row["params.m"] * 64 * 64


def test_an_illegal_point_is_a_row_with_its_reason():
    frame = perfmodel.sweep(matmul({"params.l1_tile": [[512, 512, 64], [64, 64, 64], [60, 64, 64], "wide"]}))
    assert list(frame.status) == ["illegal", "ok", "illegal", "illegal"]
    assert "L0C" in frame.reason[0] and "multiple of 16" in frame.reason[2] and "three sizes" in frame.reason[3]
    assert list(frame.task_us.isna()) == [True, False, True, True]


def test_a_sweep_with_no_legal_point_fails_with_its_reasons():
    with pytest.raises(InputError, match=r"(?s)no point of the sweep is legal.*L0C.*multiple of 16"):
        perfmodel.sweep(matmul({"params.l1_tile": [[512, 512, 64], [60, 64, 64]]}))


@pytest.mark.parametrize(
    "shapes",
    [{"tall": {"m": 128}, "wide": {"params.n": 256}}, [{"name": "tall", "m": 128}, {"name": "wide", "params.n": 256}]],
)
def test_named_shapes(shapes):
    frame = perfmodel.sweep(matmul({"layer": shapes}))
    assert list(zip(frame.layer, frame.macs, strict=True)) == [("tall", 128 * 64 * 64), ("wide", 64 * 256 * 64)]


def test_axes_may_be_nested_or_ranges_and_a_short_path_does_not_undo_a_long_one():
    plan = Plan(Scenario.load(matmul({"chip.cube_cores": range(3, 5), "chip": ["910b1"], "params": {"m": np.r_[16]}})))
    assert [(job.chip.name, job.chip.cube_cores, job.params["m"]) for job in plan.jobs] == [
        ("ascend910b1", 3, 16),
        ("ascend910b1", 4, 16),
    ]


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ("params.schedule.ofset: [1]", r"s.yaml:4: .*ofset.*Did you mean 'offset'"),
        ("chip.hbm.bandwith: [1 TB/s]", r"s.yaml:4: .*Did you mean 'bandwidth'"),
        ("parms.m: [1]", r"s.yaml:4: .*Did you mean 'params'"),
        ("params.m.x: [1]", r"s.yaml:4: .*params.m is 64"),
        ("layer: {a: {m: 16}, b: {mm: 16}}", r"s.yaml:4: .*mm: unknown key"),
        ("variants.a: [1]", "neither a path"),
        ("params.m: 16", "expected a list"),
        ("params.m: []", "expected a list"),
        ("{params.m: [16], layer: {a: {m: 32}}}", "both set params.m"),
        ("layer: [{name: a}, {name: a}]", "given twice"),
        ("status: {a: {m: 16}}", "has a column of that name"),
        (f"{{params.m: &a {list(range(50))}, params.n: *a, params.k: *a}}", "125,000 points"),
        ("{}", "sweeps nothing"),
    ],
)
def test_a_malformed_sweep_is_refused_before_any_work(tmp_path, axes, message):
    (tmp_path / "s.yaml").write_text(f"kernel: matmul\nparams: {{m: 64}}\nsweep:\n  {axes}\n")
    with pytest.raises(InputError, match=message):
        Plan(Scenario.load(tmp_path / "s.yaml"))


def test_set_changes_an_axis_and_is_refused_where_the_sweep_would_undo_it():
    scenario = matmul({"params.m": [16, 32]})
    assert list(perfmodel.sweep(scenario, overrides={"sweep.params.m": [48]}).macs) == [48 * 64 * 64]
    with pytest.raises(InputError, match="has no effect"):
        perfmodel.sweep(scenario, overrides={"params.m": 48})


def test_rows_with_data_carry_the_quantisation_error():
    scenario = {"kernel": "svd_quant", "params": {"m": 32, "n": 64, "k": 64}, "sweep": {"params.rank": [1, 48]}}
    frame = perfmodel.sweep(scenario, "all")
    assert frame.passed.all() and frame.quantisation_error[0] > 2 * frame.quantisation_error[1] > 0
    assert list(perfmodel.sweep(scenario, "first").quantisation_error.isna()) == [False, True]


def test_a_faulty_point_fails_alone(tmp_path, write_project):
    frame = perfmodel.sweep(write_project(tmp_path), overrides={"sweep": {"params.tile": [48, 64]}})
    assert list(frame.status) == ["failed", "ok"]
    assert "mover.py:19: ZeroDivisionError" in frame.reason[0]


def test_tuning_at_each_design_point(monkeypatch):
    """The scenario's own tile does not fit the smaller L0C."""
    monkeypatch.setattr(cube_space, "TILE_SHAPES", 2)
    scenario = matmul(
        {"chip.memories.l0c": ["4 KiB", "16 KiB"]}, params={"m": 32, "n": 64, "k": 16, "l1_tile": "64x64x16"}
    )
    plain, tuned = perfmodel.sweep(scenario), perfmodel.sweep(scenario, "all", tune=True)
    assert list(plain.status) == ["illegal", "ok"] and list(tuned.status) == ["ok", "ok"]
    assert tuned.task_us[1] <= plain.task_us[1] and tuned.passed.all() and "l1_tile" in tuned.tuned[0]
    with pytest.raises(InputError, match="cannot also be swept"):
        perfmodel.sweep(matmul({"params.schedule.offset": [1]}), tune=True)


def reused(scenario, folder, data="none", **overrides):
    return (
        Plan(Scenario.load(scenario, {"sweep": {"params.tile": [512, 1024]}} | overrides), data).run(folder, 1).reused
    )


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("moves.yaml", "params: {", "params: {buffers: 1, "),
        ("moves.yaml", "sweep:", "l2_start: warm\nsweep:"),
        ("chip.yaml", "1 GHz", "2 GHz"),
        ("mover.py", "on purpose", "by design"),
        ("sweep_test_neighbour.py", "2", "4"),
    ],
)
def test_no_row_outlives_an_edit(tmp_path, write_project, file, old, new):
    scenario, path = write_project(tmp_path), tmp_path / file
    assert [reused(scenario, tmp_path), reused(scenario, tmp_path)] == [0, 2]
    path.write_text(path.read_text().replace(old, new))
    assert reused(scenario, tmp_path) == 0


def test_no_row_outlives_its_data_or_the_model(tmp_path, write_project, monkeypatch):
    scenario, data = write_project(tmp_path), {"data.inputs.x": "x.npy"}
    for value, expected in ((1, 0), (1, 2), (2, 0)):
        np.save(tmp_path / "x.npy", np.full(4096, value, np.float16))
        assert reused(scenario, tmp_path, "all", **data) == expected
    assert reused(scenario, tmp_path, "none", **data) == 0
    monkeypatch.setattr(sweep, "model_digest", lambda: "another")
    assert reused(scenario, tmp_path, "all", **data) == 0


def test_a_longer_axis_reuses_the_points_that_it_shares(tmp_path, write_project):
    scenario = write_project(tmp_path)
    reused(scenario, tmp_path)
    assert reused(scenario, tmp_path, sweep={"params.tile": [256, 1024, 512]}) == 2


def test_damaged_state_is_made_again(tmp_path, write_project):
    scenario, state = write_project(tmp_path), tmp_path / ".perfmodel" / "sweep-v1.sqlite"
    reused(scenario, tmp_path)
    with closing(sqlite3.connect(state, isolation_level=None)) as database:
        database.execute("UPDATE answers SET answer = '{' WHERE rowid = 1")
    assert reused(scenario, tmp_path) == 1
    state.write_bytes(b"not a database" * 100)
    assert [reused(scenario, tmp_path), reused(scenario, tmp_path)] == [0, 2]


def test_ties_do_not_chain(monkeypatch):
    monkeypatch.setattr("perfmodel.search.ranking.tie", lambda run: 0.04)
    assert ranks([SimpleNamespace(task_us=time) for time in (100, 103, 106, 109, 150)]) == ["1=", "1=", "3=", "3=", "5"]


def test_pareto_front():
    assert pareto_front([(3, 1), (1, 5), (2, 5), (2, 2), (4, 1), (1, 6)]) == [(1, 5), (2, 2), (3, 1)]


@pytest.mark.parametrize("name", ["tiles", "diffusion_layers", "rank", "l2_against_hbm", "decode_to_prefill"])
def test_the_shipped_sweeps_resolve(name):
    jobs = Plan(Scenario.load(name)).jobs
    assert len(jobs) >= 10 and all(isinstance(job, sweep.Job) for job in jobs)
