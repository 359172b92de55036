"""Commands that are killed, and clusters that fail under them. Every server here is the test's own, on loopback."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil
import pytest

from perfmodel import InputError
from perfmodel.accuracy import predict
from perfmodel.accuracy.tables import read_measurements, shipped_tables
from perfmodel.accuracy.validate import validate
from perfmodel.search import cluster, workers
from tests.search.support import job_of
from tests.support import ROOT

ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"}
IMPATIENT = "from perfmodel.search import cluster as w; w.PATIENCE_SECONDS = 3; import perfmodel.cli as c; c.main()"
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")

pytestmark = pytest.mark.skipif(os.name != "posix", reason="it sends signals")


@contextmanager
def started(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, env=ENVIRONMENT, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def busy_workers(process, count):
    """All of its children, once that many have started to work."""
    while process.poll() is None:
        children = psutil.Process(process.pid).children(recursive=True)
        if sum(child.cpu_times().user > 0.5 for child in children) >= count:
            return children
        time.sleep(0.1)
    pytest.fail(process.stderr.read())


def survivors(children):
    """Those that are still there long after they should have gone."""

    def alive(child):
        with suppress(psutil.NoSuchProcess):
            return child.status() != psutil.STATUS_ZOMBIE

    deadline = time.monotonic() + 30
    while (children := list(filter(alive, children))) and time.monotonic() < deadline:
        time.sleep(0.1)
    return children


@pytest.mark.parametrize(
    ("command", "stop"),
    [("validate", "SIGKILL"), ("calibrate", "SIGKILL"), ("calibrate", "SIGTERM"), ("validate", "SIGINT")],
)
def test_a_stopped_command_leaves_no_worker(tmp_path, command, stop):
    row = "matmul,950pr,8192,8192,8192,fp16,64,64,64,1e4\n"
    (tmp_path / "long.csv").write_text("kernel,chip,m,n,k,a_dtype,l1_m,l1_n,l1_ka,task_us\n" + 4 * row)
    arguments = "-m", "perfmodel", command, tmp_path / "long.csv", "--jobs", 2, "--out", tmp_path
    with started(*arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)) as process:
        children = busy_workers(process, 2)
        process.send_signal(getattr(signal, stop))
        process.wait()
        left = survivors(children)
        for child in left:
            child.kill()
        assert left == []
        assert "Traceback" not in process.stderr.read()


def test_a_row_that_kills_its_worker_is_named(monkeypatch):
    monkeypatch.setattr(predict, "predict", lambda _: os._exit(9))
    with pytest.raises(InputError, match=r"a worker died each time that it ran copy .*12288"):
        validate(read_measurements(shipped_tables()[:1])[:1], jobs=1)


@pytest.fixture
def scheduler():
    pytest.importorskip("distributed")
    with started("-m", "distributed.cli.dask_scheduler", "--port", 0, *LOOPBACK) as process:
        yield process, next(line.split()[-1] for line in process.stderr if "Scheduler at:" in line)


def test_a_scheduler_with_no_workers(scheduler, monkeypatch, capsys):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 2)
    with workers.workers(None, scheduler[1]) as pool, pytest.raises(InputError, match="has had no workers for 2 s"):
        list(pool.map(abs, [job_of("cast")]))
    assert capsys.readouterr().err == f"The Dask scheduler at {scheduler[1]} has no workers. Waiting 2 s for one.\n"


@pytest.mark.parametrize(
    ("victim", "message"), [("scheduler", "error: lost the Dask scheduler"), ("worker", "has had no workers for 3 s")]
)
def test_a_cluster_that_fails_mid_sweep(scheduler, write_project, tmp_path, victim, message):
    scenario, (server, address) = write_project(tmp_path), scheduler
    hang = tmp_path / "tricks" / "hang-16384-1024"
    hang.touch()
    sweep = "sweep", scenario, "--out", tmp_path / "out", "--json"
    with ExitStack() as stack:
        options = "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path, *LOOPBACK
        worker = stack.enter_context(started("-m", "distributed.cli.dask_worker", address, *options))
        assert any("Registered to" in line for line in worker.stderr)
        process = stack.enter_context(started("-c", IMPATIENT, *sweep, "--scheduler", address))
        assert any("4 of 12" in line for line in process.stderr)
        (server if victim == "scheduler" else worker).kill()
        said = [line for line in process.stderr if not line.startswith("Sweeping")]
        assert process.wait() == 2
    assert message in said[-1] and len(said) == (1 if victim == "scheduler" else 2)
    hang.unlink()
    with started("-m", "perfmodel", *sweep, "--jobs", 1, stdout=subprocess.PIPE) as process:
        assert 4 <= json.loads(process.communicate()[0])["reused"] < 12
    with (tmp_path / "out" / "results.csv").open(encoding="utf-8-sig") as file:
        assert [row["status"] for row in csv.DictReader(file)] == ["ok", "ok", "illegal"] * 4
