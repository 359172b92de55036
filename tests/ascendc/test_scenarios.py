"""Source in scenarios and on the command line: arguments, comparisons, searches and the build cache."""

import json
import os
import re
import shutil
import subprocess
import sys

import ml_dtypes
import numpy as np
import pandas
import pytest

import perfmodel
from perfmodel import InputError
from perfmodel.ascendc import compiler
from perfmodel.search.tune import tune
from perfmodel.study.scenario import Scenario
from tests.ascendc.support import line_of, write_program
from tests.support import ROOT

KERNELS = """
#include "kernel_operator.h"
using namespace AscendC;
struct Tiling { uint32_t length, offset; };

template <typename T>
__global__ __vector__ void shift(GM_ADDR x, __gm__ T* y, GM_ADDR unused, Tiling tiling, T by) {
    GlobalTensor<T> from, to;
    from.SetGlobalBuffer((__gm__ T*)x);
    to.SetGlobalBuffer(y);
    for (uint32_t i = 0; i < tiling.length && !unused; ++i) to.SetValue(i, from.GetValue(tiling.offset + i) + by);
}
__global__ __vector__ void other(int count) {}
"""
X = np.arange(8, dtype=np.float16)
TILING = {"values": [6, 2], "dtype": "uint32"}
ARGUMENTS = {"x": X, "y": {"shape": [2, 3], "dtype": "half", "output": True}, "unused": None, "tiling": TILING, "by": 1}
SHIFTED = [[3, 4, 5], [6, 7, 8]]


def launch(folder, arguments=None, **source):
    settings = {"entry": "shift<half>", "blocks": 1, "arguments": ARGUMENTS | (arguments or {})} | source
    return perfmodel.run({"source": {"file": write_program(folder, KERNELS), **settings}})


def test_a_file_with_no_main_takes_and_gives_arrays(tmp_path):
    (run,) = launch(tmp_path).runs
    assert (run.kernel, run.check, run.outputs["y"].tolist()) == ("shift", None, SHIFTED)
    assert json.loads(run.model_dump_json())["params"]["arguments"]["x"]["values"] == "an array, [8] of float16"


def test_its_tensors_may_be_files_and_are_held_to_what_is_expected(tmp_path):
    X.tofile(tmp_path / "x.bin")
    np.save(tmp_path / "y.npy", np.array(SHIFTED, np.float32))
    given = {
        "x": {"values": tmp_path / "x.bin", "dtype": "half"},
        "y": {"expected": tmp_path / "y.npy", "dtype": "half"},
    }
    assert launch(tmp_path, given).runs[0].check["passed"]
    assert launch(tmp_path, given | {"by": 1.5}).runs[0].check["first_fault"] == "y[0, 0] is 3.5, not 3.0"


def test_its_arrays_may_be_bfloat16(tmp_path):
    given = {"x": X.astype(ml_dtypes.bfloat16), "y": {"shape": "2x3", "dtype": "bf16", "output": True}}
    assert launch(tmp_path, given, entry="shift<bfloat16_t>").runs[0].outputs["y"].tolist() == SHIFTED


@pytest.mark.parametrize(
    ("arguments", "source", "says"),
    [
        ({}, {"entry": None}, "say which kernel to launch.*shift, other"),
        ({}, {"entry": "shift<half>(); evil"}, "expected a kernel's name"),
        ({}, {"blocks": None}, "must give shift its blocks"),
        ({"z": 1}, {}, "shift has no 'z'"),
        ({"x": 3}, {}, "arguments.x: the kernel takes a tensor, or null"),
        ({"by": X}, {}, "arguments.by: the kernel takes a number of float16"),
        ({"by": 1e9}, {}, "values that by's type, float16, cannot"),
        ({"tiling": {"values": [1], "dtype": "uint32"}}, {}, "a struct of 8 B"),
        ({"x": {"shape": 8}}, {}, "x needs its dtype"),
        ({"x": {"values": X, "shape": [3, 3]}}, {}, r"x is \[3, 3\] of float16, but its values are \[8\]"),
        ({"x": "absent.npy"}, {}, "absent.npy"),
        ({"x": {"values": ["a"]}}, {}, "expected a file, or numbers"),
        ({}, {"defines": {"A B": 1}}, "a macro's name"),
        ({}, {"defines": {"A": "1\n#include <x>"}}, "one line"),
        ({}, {"include": ["absent"]}, "absent is not a folder"),
    ],
)
def test_a_scenario_that_does_not_fit_the_file_is_refused(tmp_path, arguments, source, says):
    with pytest.raises(InputError, match=says):
        launch(tmp_path, arguments, **source)


PROGRAM = """
#include "acl/acl.h"
#include "data_utils.h"
#include "kernel_operator.h"
#include "tiling/platform/platform_ascendc.h"
#include "settings.h"
using namespace AscendC;

namespace copies {
template <int tile>
__global__ __vector__ void copy(GM_ADDR from, GM_ADDR to) {
    GlobalTensor<uint8_t> x, y;
    x.SetGlobalBuffer(from);
    y.SetGlobalBuffer(to);
    LocalTensor<uint8_t> ub(TPosition::VECCALC, 0, tile);
    for (int at = 0; at + tile <= BYTES; at += tile) {
        DataCopy(ub, x[at], tile);  // loads
        if (tile != 2048) PipeBarrier<PIPE_ALL>();
        DataCopy(y[at], ub, tile);
        PipeBarrier<PIPE_ALL>();
    }
}
}
static_assert(TILE != 4096, "too wide");

int main(int argc, char** argv) {
    uint8_t host[BYTES], *a, *b, *c;
    size_t size;
    for (uint8_t** each : {&a, &b, &c}) aclrtMalloc((void**)each, BYTES, ACL_MEM_MALLOC_HUGE_FIRST);
    ReadFile("input/x.bin", size, host, BYTES);
    aclrtMemcpy(a, BYTES, host, BYTES, ACL_MEMCPY_HOST_TO_DEVICE);
    copies::copy<TILE><<<1, nullptr, nullptr>>>(a, b);
    copies::copy<TILE><<<1, 0, nullptr>>>(b, c);
    aclrtMemcpy(host, BYTES, c, BYTES, ACL_MEMCPY_DEVICE_TO_HOST);
    WriteFile("output/y.bin", host, BYTES);
    printf("%u cubes; %s\\n", platform_ascendc::PlatformAscendCManager::GetInstance()->GetCoreNumAic(), argv[argc - 1]);
    return argc == 4;
}
"""
DATA = bytes(range(1, 129)) * 32


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """With the awkward names that folders have."""
    folder = tmp_path_factory.mktemp("project") / "我的 kernels; $(x)"
    for name, content in {
        "copy.asc": b"\xef\xbb\xbf" + ("// 搬运".encode("gbk") + PROGRAM.encode()).replace(b"\n", b"\r\n"),
        "my headers/settings.h": b"constexpr int BYTES = 4096;",
        "case/input/x.bin": DATA,
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def scenario(project, **more):
    source = {"file": project / "copy.asc", "include": project / "my headers", "cwd": project / "case"}
    return {"source": source | {"defines": {"TILE": 512}, "compare": {"output/y.bin": "input/x.bin"}}, **more}


def command(project, *words):
    words = [sys.executable, "-m", "perfmodel", *words[:1], "copy.asc", "-I", "my headers", "--cwd", "case", *words[1:]]
    return subprocess.run(
        words, cwd=project, capture_output=True, encoding="utf-8", env=os.environ | {"PYTHONPATH": str(ROOT)}
    )


def test_the_command_runs_a_program_and_times_each_launch(project):
    done = command(project, "run", "-D", "TILE=512", "--json", "--set", "chip.cube_cores=5", "--", "-x", "a b")
    document = json.loads(done.stdout)
    assert (done.returncode, document["program"]["exit_status"], document["program"]["stdout"]) == (
        0,
        0,
        "5 cubes; a b\n",
    )
    first, second = document["runs"]
    assert [(run["name"], run["kernel"]) for run in (first, second)] == [("copy", "copy"), ("copy 2", "copy")]
    assert (first["traffic"]["hbm_read"], second["traffic"]["hbm_read"]) == (4096, 0)
    assert (project / "case/output/y.bin").read_bytes() == DATA
    assert f"copy.asc:{line_of(PROGRAM, '// loads')}" in (project / "reports/copy/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("words", "status", "says"),
    [
        (["-DTILE=512", "--chip", "ascend910b1", "--", "1", "2", "3"], 1, "24 cubes; 3(?s:.*)exits with status 1"),
        (["-DTILE=2048"], 1, "race"),
        (["-DTILE=4096"], 2, f"copy.asc:{line_of(PROGRAM, 'static_assert')}: a static_assert fails: too wide"),
    ],
)
def test_its_exit_status(project, words, status, says):
    done = command(project, "run", *words)
    assert done.returncode == status
    assert re.search(says, done.stdout + done.stderr)


def test_options_for_source_are_refused_for_other_scenarios(tmp_path):
    done = subprocess.run([sys.executable, "-m", "perfmodel", "run", "cast", "-DA=1"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, "error: -D is for an Ascend C program, and cast has no `source`\n")


def test_a_variant_is_compared_and_the_scenarios_own_files_stay(project):
    runs = perfmodel.run(scenario(project, variants={"ragged": {"source.defines.TILE": 96}}), data="all").runs
    assert [run.name for run in runs] == ["copy", "copy 2", "ragged: copy", "ragged: copy 2"]
    assert runs[1].check["passed"]
    assert runs[3].check["first_fault"] == "output/y.bin[4032] is 0, not 65"
    assert (project / "case/output/y.bin").read_bytes() == DATA


def test_a_file_that_the_program_has_not_written_does_not_pass(project):
    result = perfmodel.run(scenario(project), overrides={"source.compare": {"input/x.bin": "input/x.bin"}})
    assert result.runs[-1].check == {"passed": False, "first_fault": "the program has not written input/x.bin"}


def test_a_sweep_varies_defines_and_chips_and_resumes_until_a_header_changes(project, tmp_path):
    own = shutil.copytree(project, tmp_path / "own")
    sweep = {"source.defines.TILE": [512, 4096], "chip.clock": ["1 GHz", "2 GHz"]}
    (own / "sweep.json").write_text(json.dumps(scenario(own, sweep=sweep), default=str))

    def counts():
        words = [sys.executable, "-m", "perfmodel", "sweep", own / "sweep.json", "--json", "--out", tmp_path / "out"]
        return json.loads(subprocess.run(words, capture_output=True, check=True).stdout)["simulated"]

    assert (counts(), counts()) == (4, 0)
    table = pandas.read_csv(tmp_path / "out/results.csv")
    assert table["status"].tolist() == ["ok", "ok", "illegal", "illegal"]
    assert table["task_us"][0] > table["task_us"][1]
    (own / "my headers/settings.h").write_text("constexpr int BYTES = 2 * 2048;")
    assert counts() == 4


def test_tune_passes_over_what_races_is_wrong_or_does_not_build(project):
    done = command(project, "tune", "-DTILE=512", "--set", "source.compare={output/y.bin: input/x.bin}", "--json")
    assert (done.returncode, "tune has nothing to search" in done.stderr) == (2, True)
    loaded = Scenario.load(scenario(project, search={"source.defines.TILE": [96, 1024, 2048, 4096]}))
    tuning = tune(loaded, jobs=2)
    assert [run.params["defines"]["TILE"] for run in tuning.top] == ["1024", "512"]
    assert (tuning.changes, len(tuning.illegal)) == ({"source.defines.TILE": 1024}, 3)


def test_search_gives_a_python_kernel_its_axes():
    loaded = Scenario.load(
        {"kernel": "cast", "params": {"count": 2**20, "tile": 64}, "search": {"params.tile": [256, 8192]}}
    )
    assert tune(loaded, jobs=1).changes == {"params.tile": 8192}


def test_explain_points_at_lines_and_tries_the_macros(project):
    done = command(project, "explain", "-DTILE=512", "--set", "source.launch=1", "--json")
    document = json.loads(done.stdout)
    assert f"copy.asc:{line_of(PROGRAM, '// loads')}" in [part["source"] for part in document["by_line"]]
    assert ["source.defines.TILE=1024"] in [change["set"] for change in document["what_if"] if change["gain"] > 0]


def test_a_second_run_builds_nothing(project, monkeypatch):
    perfmodel.run(scenario(project))
    commands, run = [], compiler.run
    monkeypatch.setattr(compiler, "run", lambda words: commands.append(words) or run(words))
    perfmodel.run(scenario(project))
    assert ["-E" in words for words in commands] == [True, True]  # each image is only preprocessed
