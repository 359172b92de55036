"""Each function's result: its frame, its figures, and what a notebook shows of it."""

import json
import pickle
import subprocess
import sys
from contextlib import closing
from html import escape

import pandas as pd
import pytest
from matplotlib.figure import Figure

import perfmodel
from perfmodel import InputError
from perfmodel.accuracy import predict
from perfmodel.search import sweep, tune
from perfmodel.search.workers import InProcess
from perfmodel.workloads import timing
from tests.api import cells
from tests.api.cells import doubler
from tests.workloads.test_model import TINY

CAUTION = "no timing of this kernel has been published"
TABLE = """\
id,kernel,chip,dtype,l1_tile,m,n,k,task_us
small,matmul,ascend950pr,fp16,64x64x64,64,64,64,3.5
large,matmul,ascend950pr,fp16,64x64x64,256,256,256,5
"""
PROFILE = (
    "Name,Type,Accelerator Core,Duration(us),Input Shapes,Input Data Types,Input Formats,"
    "Output Shapes,Output Data Types\n"
    'add,Add,AI_VECTOR_CORE,4.5,"64,64;64,64",FLOAT16;FLOAT16,ND;ND,"64,64",FLOAT16\n'
)


@pytest.fixture(autouse=True)
def _no_workers(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for module in (sweep, tune, timing):
        monkeypatch.setattr(module, "workers", lambda *_: closing(InProcess()))
    monkeypatch.setattr(predict.Processes, "map", lambda _, task, jobs: enumerate(map(task, jobs)))


def shown(result, *figures):
    """Its HTML, once it is seen to have these figures, a table and one plot."""
    drawn, html = result.figures(), result._repr_html_()
    assert list(drawn) == list(figures) and all(isinstance(each, Figure) for each in drawn.values())
    assert "<table" in html and html.count("data:image/png") == 1
    assert type(result.frame()) is pd.DataFrame
    if not isinstance(result, pd.DataFrame):
        assert len(repr(result)) < 160 and "\n" not in str(result)
    return html


def test_run(tmp_path):
    name = "<b>$5 大</b>"
    result = perfmodel.run({"kernel": doubler(), "variants": {name: {"params.tile": 1024}}})
    html = shown(result, "roofline", "timeline")
    assert CAUTION in html and escape(name) in html and name not in html
    assert result.frame()[["name", "task_us"]].to_numpy().tolist() == [[run.name, run.task_us] for run in result.runs]
    assert repr(result.runs[0]) == f"<Run: scenario on ascend950pr, {result.runs[0].task_us:.2f} us, check passed>"
    assert not list(tmp_path.iterdir())


def test_a_result_is_saved_and_pickled_without_its_kernel(tmp_path):
    result = perfmodel.run(doubler(), "none")
    (tmp_path / "result.json").write_text(result.to_json())
    for copy in (perfmodel.load_result("result.json"), pickle.loads(pickle.dumps(result))):
        assert copy == result and isinstance(copy.runs[0], perfmodel.Run) and list(copy.figures()) == ["roofline"]
        with pytest.raises(InputError, match="keeps only its figures"):
            copy.runs[0].timeline()


def test_each_launch_has_its_own_timeline_and_never_another_kernels(monkeypatch):
    launches = [{"kernel": doubler(), "params": {"count": count}} for count in (512, 2048)]
    runs = perfmodel.run({"launches": launches, "l2_start": "warm"}, "none").runs
    assert [run.timeline().axes[0].get_xlim() for run in runs] == [(0, run.task_us) for run in runs]
    monkeypatch.setattr(cells, "CORES", 1)
    with pytest.raises(InputError, match="has changed since this run"):
        runs[0].timeline()


def test_explain(command):
    found = perfmodel.explain("cast", overrides={"params.count": 4096})
    assert found.model_dump(mode="json") == json.loads(
        command("explain", "cast", "--set", "params.count=4096", "--json")[1]
    )
    assert escape(found.summary[0]) in shown(found, "critical_path", "roofline", "timeline")
    assert found.frame().us.sum() == pytest.approx(found.run.task_us)
    assert list(found.frame("what_if").task_us) == [each.task_us for each in found.what_if]
    with pytest.raises(InputError, match="Did you mean 'what_if'"):
        found.frame("whatif")


def test_sweep():
    frame = perfmodel.sweep(doubler(), overrides={"sweep.params.tile": [128, 1024, 2**20]})
    assert type(frame) is pd.DataFrame and list(frame.status) == ["ok", "ok", "illegal"]
    frame["mine"] = "<i>"
    html = shown(frame, "sweep", "roofline")
    assert CAUTION in html and "Illegal: 1048576" in html and "&lt;i&gt;" in html
    assert not hasattr(frame[frame.status == "ok"], "figures")
    assert b"perfmodel.api" not in pickle.dumps(frame) and pickle.loads(pickle.dumps(frame)).equals(frame)


def test_tune():
    found = perfmodel.tune(doubler(), overrides={"params.count": 4096, "params.tile": 64}, exhaustive=True)
    assert CAUTION in shown(found, "ranking", "roofline")
    assert (found.candidates, found.simulated, list(found.frame().tile)) == (4, 4, [1024, 512, 128, 64])
    assert found.overrides == {"params.count": 4096, "params.tile": 1024}
    listed = perfmodel.tune({"kernel": doubler(), "search": {"params.tile": [128, 512]}})
    assert listed.overrides == {"params.tile": 512}


def test_compare():
    found = perfmodel.compare(doubler(), changes={"params.tile": 1024})
    assert CAUTION in shown(found, "compare")
    changes = found.frame().groupby("part").change.sum()
    assert changes["critical_path"] == pytest.approx(found.after.task_us - found.before.task_us)


def test_model_and_profile(tmp_path):
    step = perfmodel.model(TINY, tokens=16)
    assert escape(step.accuracy) in shown(step, "operators", "roofline")
    assert step.frame().total_us.sum() == pytest.approx(step.total_us)
    (tmp_path / "details.csv").write_text(PROFILE)
    found = perfmodel.profile("details.csv", "ascend910b2")
    assert escape(found.summary["accuracy"]) in shown(found, "operators")
    assert list(found.frame().measured_us) == [4.5]


def test_validate_and_calibrate(tmp_path, command):
    (tmp_path / "mine.csv").write_text(TABLE)
    before = perfmodel.validate("mine.csv")
    assert before.document == json.loads(command("validate", "mine.csv", "--json")[1])
    assert "small" in shown(before, "validation") and list(before.frame().measured_us) == [3.5, 5]
    fit = perfmodel.calibrate("mine.csv", fit="launch.init", rounds=1)
    assert list(fit.frame().fitted) == ["launch.init"] and "launch.init" in fit._repr_html_()
    with pytest.warns(UserWarning, match="in place of ascend950pr") as notes:
        after = perfmodel.validate("mine.csv", fit.chip | {"name": "mine"})
    assert after.summary["mean_error"] == pytest.approx(fit.summary["mean_error"], abs=1e-3)
    assert notes[0].filename == __file__


def test_the_descriptions_are_the_commands(command, tmp_path):
    for name, *arguments in (["chips"], ["chips", "ascend910b2"], ["kernels", "cast"]):
        assert getattr(perfmodel, name)(*arguments) == json.loads(command(name, *arguments, "--json")[1])
    assert [each["name"] for each in perfmodel.kernels(doubler())["params"]] == ["count", "tile"]
    assert perfmodel.schema()["properties"]["kernel"]["type"] == "string"
    assert "__global__" in perfmodel.probes(tmp_path / "board").read_text()


def test_a_run_imports_nothing_that_shows_it():
    code = "import perfmodel, sys; perfmodel.kernels('cast'); repr(perfmodel.run('cast', 'none')); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=cells.__file__.rpartition("tests")[0])
    assert not {"pandas", "matplotlib", "jinja2", "perfmodel.report"} & set(loaded.split())
