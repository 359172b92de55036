"""`sweep` and `tune` as commands, with real workers."""

import csv
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import perfmodel
from perfmodel.base.errors import InputError
from perfmodel.kernels import cube_space
from perfmodel.report import sweep as report
from perfmodel.report.plotting import rehearse
from perfmodel.search import cluster as dask_cluster
from perfmodel.search import jobs
from perfmodel.search.sweep import Plan
from perfmodel.study.scenario import Scenario
from tests.support import ROOT

ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"}


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(report, "over_axes", lambda *_: None)
    monkeypatch.setattr(report, "roofline", lambda *_: None)


@pytest.fixture(scope="module")
def project(tmp_path_factory, write_project):
    """The scenario, and its results.csv from one worker in a process with its own hash seed."""
    scenario = write_project(tmp_path_factory.mktemp("project"))
    arguments = [sys.executable, "-m", "perfmodel", "sweep", scenario.name, "--jobs", "1", "--json"]
    environment = ENVIRONMENT | {"PYTHONHASHSEED": "1"}
    done = subprocess.run(arguments, cwd=scenario.parent, env=environment, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout) == {"points": 12, "simulated": 12, "reused": 0}
    return scenario, (scenario.parent / "reports/moves/results.csv").read_bytes()


def test_the_files_of_a_sweep(project):
    scenario, expected = project
    folder = scenario.parent / "reports/moves"
    assert {path.name for path in folder.glob("[!.]*")} == {*report.FILES, "sweep.html"} - {"pareto.png"}
    rows = list(csv.DictReader(expected.decode().splitlines()))
    assert [row["status"] for row in rows] == ["ok", "ok", "illegal"] * 4
    saved = json.loads((folder / "sweep.json").read_text())
    point = saved["points"][4]
    again = {"kernel": point["kernel"], "params": point["params"], "chip": saved["chips"][point["chip"]]}
    assert perfmodel.run(again, "none").runs[0].task_us == float(rows[4]["task_us"])


@pytest.mark.usefixtures("no_plots")
def test_two_workers_and_another_hash_seed(project, command, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONHASHSEED", "2")
    code, out, _ = command("sweep", project[0], "--jobs", 2, "--out", tmp_path)
    assert code == 0 and "Illegal: 2048, 1000000 and 3 more" in out and "own print" not in out
    assert (tmp_path / "results.csv").read_bytes() == project[1]


@pytest.mark.usefixtures("no_plots")
def test_a_dask_cluster(project, command, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    scenario, expected = project
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, local_directory=tmp_path, **local) as cluster:
        address = cluster.scheduler_address
        assert command("sweep", scenario, "--scheduler", address, "--out", tmp_path)[0] == 0
        assert (tmp_path / "results.csv").read_bytes() == expected

        # The worker needs none of the user's files, and drops the neighbour that it imported for the last sweep.
        moved = tmp_path / "moved"
        moved.mkdir()
        for name in ("moves.yaml", "mover.py", "chip.yaml"):
            (moved / name).write_bytes((scenario.parent / name).read_bytes())
        (moved / "sweep_test_neighbour.py").write_text("CORES = 4\n")
        plan = Plan(Scenario.load(moved / "moves.yaml"))
        for path in moved.glob("*.*"):
            path.unlink()
        assert {point.run.cores for point in plan.run(None, None, address).having("ok")} == {4}

        monkeypatch.setattr(jobs, "model_digest", lambda: "another")
        with pytest.raises(InputError, match="another version"):
            plan.run(None, None, address)
    monkeypatch.setattr(dask_cluster, "CONNECT_SECONDS", 0.1)
    code, _, errors = command("sweep", scenario, "--scheduler", address, "--out", tmp_path)
    assert code == 2 and "cannot reach" in errors


@pytest.mark.usefixtures("no_workers", "no_plots")
@pytest.mark.parametrize("stop", ["kill -9", "Ctrl-C"])
def test_a_stopped_sweep_resumes_and_leaves_no_worker(project, command, tmp_path, stop):
    if stop == "Ctrl-C" and os.name != "posix":
        pytest.skip("it signals a process group")
    scenario, expected = project
    hang = scenario.parent / "tricks" / "hang-8192-512"
    hang.touch()
    arguments = ["sweep", str(scenario), "--jobs", "1", "--out", str(tmp_path), "--json"]
    with subprocess.Popen(
        [sys.executable, "-m", "perfmodel", *arguments],
        env=ENVIRONMENT,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=(lambda: signal.signal(signal.SIGINT, signal.default_int_handler)) if stop == "Ctrl-C" else None,
    ) as process:
        try:
            assert any("6 of 12" in line for line in process.stderr)
            children = psutil.Process(process.pid).children(recursive=True)
            os.killpg(process.pid, signal.SIGINT) if stop == "Ctrl-C" else process.kill()
            errors = process.stderr.read()  # it ends when the last process that shares the pipe has gone
        finally:
            process.kill()
            hang.unlink()
    assert children and all(child.status() == psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, 0.3)[1])
    if stop == "Ctrl-C":
        assert process.returncode == 130 and "interrupted" in errors and "Traceback" not in errors
    code, out, _ = command(*arguments)
    assert (code, json.loads(out)) == (0, {"points": 12, "simulated": 6, "reused": 6})
    assert (tmp_path / "results.csv").read_bytes() == expected


@pytest.mark.usefixtures("no_plots")
def test_a_dead_worker_costs_only_a_point_that_always_kills(project, command, tmp_path, request):
    scenario, expected = project
    always = scenario.parent / "tricks" / "die-16384-1024"
    always.touch()
    always.with_name("die-once-16384-512").touch()
    code, out, errors = command("sweep", scenario, "--jobs", 1, "--out", tmp_path, "--json")
    always.unlink()
    assert code == 1 and "1 of 12 points failed:\n  16384, 1024: its worker died" in errors
    request.getfixturevalue("no_workers")
    code, out, _ = command("sweep", scenario, "--out", tmp_path, "--json")
    assert (code, json.loads(out)["simulated"]) == (0, 1)
    assert (tmp_path / "results.csv").read_bytes() == expected


@pytest.mark.usefixtures("no_workers")
def test_two_sweeps_share_a_folder(project, tmp_path):
    plans = [Plan(Scenario.load(project[0], {"params.buffers": buffers})) for buffers in (1, 2)]
    with ThreadPoolExecutor(2) as threads:
        first = list(threads.map(lambda plan: plan.run(tmp_path, 1), plans))
    second = [plan.run(tmp_path, 1) for plan in plans]
    assert [(each.reused, each.rows()) for each in second] == [(12, each.rows()) for each in first]


def test_a_script_needs_no_main_guard(project, tmp_path):
    script = f"import perfmodel\nprint(len(perfmodel.sweep({str(project[0])!r}, jobs=1)))\n"
    (tmp_path / "script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.stdout == "12\n" and os.listdir(tmp_path) == ["script.py"]


@pytest.mark.usefixtures("no_workers")
def test_the_order_of_the_values_does_not_pick_among_equals(capsys):
    """With one tile, every swizzle takes the same time."""
    shown = []
    for offsets in ([1, 2, 3], [3, 2, 1]):
        scenario = {"kernel": "matmul", "params": {"m": 16, "n": 16}, "sweep": {"params.schedule.offset": offsets}}
        report.show_sweep(Plan(Scenario.load(scenario)).run(None, 1))
        shown.append(capsys.readouterr().out)
    assert shown[0] == shown[1] and shown[0].count("1= ") == 3


@pytest.mark.usefixtures("no_workers")
def test_names_stay_text_and_data_adds_the_pareto_front():
    shapes = {"=1+1": {"rank": 1}, "<script>$x^$": {"rank": 48}}
    scenario = {"kernel": "svd_quant", "params": {"m": 32, "n": 64, "k": 64}, "sweep": {"shape": shapes}}
    files = report.files(Plan(Scenario.load(scenario), "all").run(None, 1), "names")
    assert files["pareto.png"].startswith(b"\x89PNG") and b"\n'=1+1," in files["results.csv"]
    assert b"&lt;script&gt;" in files["report.html"] and b"<script>$" not in files["report.html"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sweep", "tiles", "--jobs", 0], "from 1 to"),
        (["sweep", "tiles", "--jobs", 2, "--scheduler", "unused"], "no effect"),
        (["sweep", "svd_quant"], "sweeps nothing"),
        (["sweep", "tiles", "--set", "sweep.params.rnak=[1]"], "Did you mean 'rank'"),
        (["tune", "tiles", "--set", "chip=ascend910b1"], "mxfp4"),
    ],
)
def test_refusals(command, tmp_path, request, arguments, message):
    if arguments[0] == "tune":
        request.getfixturevalue("no_workers")
    code, out, errors = command(*arguments, "--out", tmp_path)
    assert (code, out) == (2, "") and message in errors and not list(tmp_path.glob("[!.]*"))


def test_tune_gives_one_answer_from_any_number_of_workers(command, tmp_path, request, monkeypatch):
    monkeypatch.setattr(cube_space, "TILE_SHAPES", 2)
    (tmp_path / "s.yaml").write_text("kernel: matmul\nparams: {m: 48, n: 32, k: 32}\n")
    code, out, _ = command("tune", tmp_path / "s.yaml", "--jobs", 2, "--out", tmp_path, "--json")
    found = json.loads(out)
    assert code == 0 and found["best"] == found["top"][0] and 1 < found["simulated"] <= found["candidates"]
    request.getfixturevalue("no_workers")
    monkeypatch.setattr("perfmodel.report.tune.roofline", lambda _: rehearse)
    _, out, _ = command("tune", tmp_path / "s.yaml", "--out", tmp_path)
    assert json.loads((tmp_path / "tune.json").read_text()) == found
    assert "GemmShape<{}, {}, {}>".format(*found["best"]["params"]["l1_tile"]) in out and "Gain: " in out
