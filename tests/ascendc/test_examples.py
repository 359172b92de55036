"""The programs of examples/ascendc/ are right, and each of their waits is needed."""

import re
import shutil
import subprocess
import sys

import pytest

import perfmodel
from perfmodel import KernelFault
from tests.ascendc.support import line_of
from tests.support import ROOT

EXAMPLES = ROOT / "examples/ascendc"


def run(file, chip="ascend950pr", **source):
    return perfmodel.run({"source": {"file": file, **source}, "chip": chip})


@pytest.mark.parametrize("chip", ["ascend950pr", "ascend910b1"])
@pytest.mark.parametrize(
    ("name", "source", "elements", "macs", "read"),
    [
        ("add_relu", {"args": [100_003]}, 100_003, 0, {"gm_to_ub": 2 * 4 * 100_003}),
        ("matmul", {}, 256**2, 256**2 * 384, {"gm_to_l1": 4 * 2 * 128 * 384 * 2}),
        ("matmul_relu", {}, 256**2, 256**2 * 384, {"gm_to_ub": 4 * 256**2}),
        ("race", {"defines": {"FIXED": 1}}, 8192, 0, {"gm_to_ub": 4 * 8192}),
    ],
)
def test_each_is_right_with_no_warning(name, source, elements, macs, read, chip):
    result = run(EXAMPLES / f"{name}.asc", chip, **source)
    (launch,) = result.runs
    assert result.program.stdout == f"all {elements} elements are right\n"
    assert (launch.macs, launch.warnings) == (macs, [])
    assert read.items() <= launch.traffic.items()


def test_the_planted_race_is_found():
    text = (EXAMPLES / "race.asc").read_text()
    with pytest.raises(KernelFault, match=r"race: nothing orders .* of values") as caught:
        run(EXAMPLES / "race.asc")
    assert all(f"race.asc:{line_of(text, call)}\n" in str(caught.value) for call in ("DataCopy(values", "DataCopy(yGm"))


@pytest.fixture(scope="module")
def without_one_event(tmp_path_factory):
    """A copy of the examples that leaves out the event that the environment names, so one build serves for all."""
    folder = shutil.copytree(EXAMPLES, tmp_path_factory.mktemp("mutants") / "examples")
    for file in (folder / "block_matmul.h", folder / "matmul_relu.asc", folder / "race.asc"):
        kept = r'if (__builtin_strcmp(getenv("LEFT_OUT"), "\2\3")) \1'
        calls = r"((?:AscendC::)?(?:(?:Set|Wait)Flag<\w+::(\w+)>|CrossCore\w+Flag\b.*\((STORED)\)))"
        file.write_text(re.sub(calls, kept, file.read_text()))
    return folder


@pytest.mark.parametrize(
    ("program", "event", "file", "unordered"),
    [
        ("matmul_relu", "MTE2_MTE1", "block_matmul.h", "LoadData(to, from, Asc"),
        ("matmul_relu", "MTE1_MTE2", "block_matmul.h", "DataCopy(a1"),
        ("matmul_relu", "MTE1_M", "block_matmul.h", "Mmad(sums"),
        ("matmul_relu", "M_MTE1", "block_matmul.h", "LoadData(to, from, Asc"),
        ("matmul_relu", "M_FIX", "block_matmul.h", "Fixpipe(cGm"),
        ("matmul_relu", "FIX_M", "block_matmul.h", "Mmad(sums"),
        ("matmul_relu", "STORED", "matmul_relu.asc", "DataCopy(values"),
        ("matmul_relu", "MTE2_V", "matmul_relu.asc", "Relu(values"),
        ("matmul_relu", "V_MTE3", "matmul_relu.asc", "DataCopy(part"),
        ("matmul_relu", "MTE3_MTE2", "matmul_relu.asc", "DataCopy(values"),
        ("race", "MTE2_V", "race.asc", "Muls(values"),
        ("race", "V_MTE3", "race.asc", "DataCopy(yGm"),
    ],
)
def test_without_a_wait_the_call_that_needed_it_races(without_one_event, monkeypatch, program, event, file, unordered):
    monkeypatch.setenv("LEFT_OUT", event)
    with pytest.raises(KernelFault, match="race: ") as caught:
        run(without_one_event / f"{program}.asc", defines={"FIXED": 1})
    assert f"{file}:{line_of((EXAMPLES / file).read_text(), unordered)}\n" in str(caught.value)


def test_the_page_draws_no_map_of_an_output_that_has_no_shape(tmp_path):
    subprocess.run([sys.executable, "-m", "perfmodel", "run", EXAMPLES / "matmul.asc", "--out", tmp_path], check=True)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Load on each core" in page and "Order of the tiles" not in page
