import errno
import json
import os
import signal
import subprocess
import sys
import warnings

import jsonschema
import pytest

from perfmodel.base.resources import shipped
from perfmodel.base.yaml_file import read_yaml
from perfmodel.report import run_files
from tests.support import ROOT

ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT), "OPENBLAS_NUM_THREADS": "1"}


@pytest.fixture
def command(command, tmp_path):
    (tmp_path / "s.yaml").write_text("kernel: cast")
    return command


def python(code, **options):
    return subprocess.run([sys.executable, "-c", code], env=ENVIRONMENT, stderr=subprocess.PIPE, text=True, **options)


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (MemoryError(), 2, "error: out of memory; use --data none, or a smaller problem\n"),
        (KeyboardInterrupt(), 130, "interrupted; no file is left half written\n"),
        (OSError(errno.ENOSPC, "No space left"), 2, "error: cannot write the output: No space left\n"),
    ],
)
def test_a_fault_is_one_line(command, monkeypatch, fault, status, message):
    def fail(*_):
        raise fault

    monkeypatch.setattr(run_files, "outcomes", fail)
    assert command("run", "s.yaml") == (status, "", message)


def test_ctrl_c_in_an_import_that_disguises_it():
    done = python(
        f"""
import signal, sys
from perfmodel.cli import main

class Finder:
    def find_spec(name, *_):
        if name == "typer":
            try:
                signal.raise_signal({signal.SIGINT:d})
            except KeyboardInterrupt:
                raise ImportError from None

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder)
main()"""
    )
    assert (done.returncode, done.stderr) == (130, "interrupted; no file is left half written\n")


@pytest.mark.skipif(os.name != "posix", reason="Windows reports a closed pipe as another error")
def test_a_closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    done = python("import sys; from perfmodel.cli import main; sys.argv[1:] = ['--help']; main()", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "error: the output pipe was closed\n")


def test_help_and_refusals_do_not_wait_for_the_heavy_imports(tmp_path):
    done = python(
        """
import sys
from perfmodel.cli import main

def status(*arguments):
    sys.argv[1:] = arguments
    try:
        main()
    except SystemExit as exit:
        return exit.code

for name in "run sweep tune explain validate calibrate chips kernels schema".split():
    assert status(name, "--help") == 0 and "numpy" not in sys.modules, name
for name in "run sweep tune explain".split():
    assert status(name, "svd_quant", "--set", "params.m=0") == 2 and "matplotlib" not in sys.modules, name
assert status("validate", "absent.csv") == 2 and "matplotlib" not in sys.modules""",
        stdout=subprocess.DEVNULL,
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("option", "name"), [("--dump", "output.bin"), ("--out", "result.json")])
def test_a_foreign_file_is_refused_before_the_simulation(command, tmp_path, monkeypatch, option, name):
    (tmp_path / name).write_text("mine")
    monkeypatch.delattr(run_files, "outcomes")
    status, _, errors = command("run", "s.yaml", option, ".")
    assert (status, (tmp_path / name).read_text()) == (2, "mine")
    assert f"{name} is not as perfmodel wrote it" in errors


def test_a_file_in_place_of_the_folder(command):
    assert command("run", "s.yaml", "--out", "s.yaml")[::2] == (2, "error: cannot write to s.yaml: Not a directory\n")


def test_control_characters_do_not_reach_the_terminal(command, tmp_path):
    (tmp_path / "s.yaml").write_text('kernel: cast\n"\\e[2J": 1')
    status, _, errors = command("run", "s.yaml")
    assert status == 2 and "\x1b" not in errors and "[2J: unknown key" in errors


def test_names_stay_text_and_inside_the_folder(command, tmp_path):
    names = ["../../up", "<script>x</script>", "=1+1", "[bold]$\\frac$", "a\x1b[2J\x00", "\U0001f680", "b\ud800"]
    (tmp_path / "s.json").write_text(json.dumps({"kernel": "cast", "variants": dict.fromkeys(names)}))
    status, printed, _ = command("run", "s.json", "--json", "--out", "out")
    assert status == 0
    assert [run["name"] for run in json.loads(printed)["runs"]] == ["s", *names[:-1], "b\ufffd"]
    assert {path.name for path in tmp_path.iterdir()} == {"s.yaml", "s.json", "out"}
    assert "<script>x" not in (tmp_path / "out/report.html").read_text("utf-8")
    assert "'=1+1" in (tmp_path / "out/op_summary.csv").read_text("utf-8")


@pytest.mark.parametrize("arguments", ["chips", "chips 910B4", "kernels", "kernels loud.py:loud"])
def test_json_is_one_document(command, tmp_path, arguments):
    (tmp_path / "loud.py").write_text("import perfmodel.lang as pl\nprint('noise')\nloud = pl.kernel(lambda launch: 0)")
    status, printed, _ = command(*arguments.split(), "--json")
    assert status == 0 and json.loads(printed)


@pytest.mark.parametrize("arguments", ["chips", "chips 950pr", "kernels", "kernels matmul"])
def test_lists_fit_eighty_columns(command, monkeypatch, arguments):
    for name, value in {"COLUMNS": "80", "FORCE_COLOR": "1", "NO_COLOR": "1", "TERM": "dumb"}.items():
        monkeypatch.setenv(name, value)
    assert max(map(len, command(*arguments.split())[1].splitlines())) <= 80


def test_the_schema_accepts_the_shipped_scenarios(command):
    with warnings.catch_warnings(action="error"):
        checker = jsonschema.Draft202012Validator(json.loads(command("schema")[1]))
    for path in shipped("scenarios").glob("*.yaml"):
        checker.validate(read_yaml(path).value)
    checker.validate({"kernel": "matmul", "params": {"stages": 1, "schedule": "aswt", "l1_tile": "16x16x16"}})
    assert not checker.is_valid({"kernel": "matmul", "params": {"rank": 32}})
    assert not checker.is_valid({"kernel": "matmul", "params": {"m": 0}})
