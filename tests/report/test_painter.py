import os
import signal
import subprocess
import sys
from functools import partial

import psutil
import pytest

from perfmodel import run
from perfmodel.report.painter import painter
from perfmodel.report.plotting import png, rehearse
from perfmodel.report.roofline import roofline
from tests.support import ROOT

ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}


def test_the_painter_draws_what_this_process_would_and_then_ends():
    plot, before = roofline(run({"kernel": "cast"}, "none").runs), psutil.Process().children()
    with painter() as paint:
        faulty, drawn = paint(partial(bytes.fromhex, "no")), paint(plot)
        assert drawn.result() == png(plot()) and isinstance(faulty.exception(), ValueError)
    assert set(psutil.Process().children()) <= set(before)


def test_the_death_of_the_painter_loses_no_plot():
    before = set(psutil.Process().children())
    with painter() as paint:
        drawn = paint(rehearse).result()
        (child,) = set(psutil.Process().children()) - before
        child.kill()
        assert [paint(rehearse).result() for _ in range(2)] == [drawn] * 2


def test_a_run_leaves_matplotlib_to_the_painter(tmp_path):
    code = """
import atexit, sys
from perfmodel.cli import main
atexit.register(lambda: print("matplotlib" in sys.modules))
main()"""
    (tmp_path / "s.yaml").write_text("kernel: cast")
    arguments = [sys.executable, "-c", code, "run", "s.yaml", "--out", "."]
    done = subprocess.run(arguments, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True, check=True)
    assert done.stdout.endswith("False\n") and not done.stderr
    assert all((tmp_path / name).read_bytes().startswith(b"\x89PNG") for name in ("roofline.png", "timeline.png"))


@pytest.mark.skipif(os.name != "posix", reason="it signals a process group")
@pytest.mark.parametrize("stop", ["Ctrl-C", "kill"])
def test_a_stopped_run_leaves_no_painter(tmp_path, stop):
    (tmp_path / "slow.py").write_text("import time\nprint('loading', flush=True)\ntime.sleep(600)")
    (tmp_path / "s.yaml").write_text("kernel: slow.py:slow")
    with subprocess.Popen(
        [sys.executable, "-m", "perfmodel", "run", "s.yaml"],
        cwd=tmp_path,
        env=ENVIRONMENT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            assert process.stdout.readline() == "loading\n"
            (child,) = psutil.Process(process.pid).children()
            os.killpg(process.pid, signal.SIGINT) if stop == "Ctrl-C" else process.kill()
            printed = process.stdout.read()
        finally:
            process.kill()
    assert printed == ("interrupted; no file is left half written\n" if stop == "Ctrl-C" else "")
    assert all(left.status() == psutil.STATUS_ZOMBIE for left in psutil.wait_procs([child], 5)[1])
