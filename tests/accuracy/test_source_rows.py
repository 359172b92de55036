"""`calibrate --source`, and the probes that it is meant for."""

import csv
import json
from pathlib import Path

import pytest

import perfmodel
from perfmodel.accuracy.source_rows import PROBES, source_rows
from perfmodel.accuracy.validate import validate
from perfmodel.chip import load_chip
from perfmodel.report.op_summary import op_summary
from perfmodel.study.scenario import Scenario

TURNS = 2**20  # with one AI core, it keeps the sanitizer quick

# The host reads a result between the launches, and the second finds in L2 what the first has read.
PROGRAM = """
#include "acl/acl.h"
#include "kernel_operator.h"
using namespace AscendC;

__aicore__ inline void Move(GM_ADDR x, GM_ADDR y) {
    GlobalTensor<half> from, to;
    from.SetGlobalBuffer((__gm__ half*)x);
    to.SetGlobalBuffer((__gm__ half*)y);
    LocalTensor<half> line(TPosition::VECCALC, 0, 256);
    for (uint32_t i = 0; i < LINES; ++i) {
        DataCopy(line, from[(GetBlockIdx() * LINES + i) * 256], 256);
        PipeBarrier<PIPE_ALL>();
    }
    DataCopy(to[GetBlockIdx() * 256], line, 256);
}

__global__ __vector__ void move(GM_ADDR x, GM_ADDR y) { Move(x, y); }
template <int UNUSED>
__global__ __vector__ void move_2(GM_ADDR x, GM_ADDR y) { Move(x, y); }

int main(int argc, char**) {
    uint8_t *x, *y, result[32];
    aclrtMalloc((void**)&x, 1 << 20, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMalloc((void**)&y, 1024, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemset(x, 1 << 20, 0, 1 << 20);
    move<<<2, nullptr, nullptr>>>(x, y);
    aclrtMemcpy(result, 32, y, 32, ACL_MEMCPY_DEVICE_TO_HOST);
    move_2<1><<<2, nullptr, nullptr>>>(x, y);
    return argc - 1;
}
"""
SOURCE = "--source", "own.asc", "-D", "LINES=64", "--chip", "ascend950pr"
HEADER = "Op Name", "Task Duration(us)", "Block Dim"
ONE_RUN = [("move", 30, 2), ("move_2", 15, 2)]


@pytest.fixture
def profile(tmp_path, monkeypatch):
    """Writes a profile beside the program."""
    monkeypatch.chdir(tmp_path)
    Path("own.asc").write_text(PROGRAM)

    def write(rows, header=HEADER, name="op_summary.csv"):
        with open(name, "w", newline="") as file:
            csv.writer(file).writerows([header, *rows])
        return Path(name)

    return write


def rows_of(*paths, **overrides):
    scenario = Scenario.load("own.asc", {"source.defines.LINES": 64, **overrides})
    return source_rows(paths, scenario, load_chip("ascend950pr"))


@pytest.mark.parametrize(("base", "own"), [("ascend950pr", "vector.window"), ("ascend910b1", "vector.launch")])
def test_the_probes_run_clean_and_give_an_altered_chip_back(command, base, own):
    assert command("probes")[0] == 0
    assert Path("probes.asc").read_bytes() == PROBES.read_bytes()
    start = {"base": base, "cube_cores": 1}
    board = start | {"hbm.latency": "300 ns", "paths.gm_to_ub.interval": "55 cycles", "launch.init": "4 us"}
    board[own] = 70 if own == "vector.window" else "70 cycles"
    source = {"file": "probes.asc", "defines": {"TURNS": TURNS}}
    result = perfmodel.run({"source": source, "chip": board})
    assert result.program.exit_status == 0
    assert [warning for run in result.runs for warning in run.warnings] == []
    Path("op_summary.csv").write_bytes(op_summary(result.runs, [()] * len(result.runs)))
    Path("start.yaml").write_text(json.dumps(start))

    fit = [word for path in board.keys() - start.keys() for word in ("--fit", path)]
    given = "--source", "probes.asc", "-D", f"TURNS={TURNS}", "--chip", "start.yaml"
    status, out, _ = command("calibrate", "op_summary.csv", *given, *fit, "--rounds", 2, "--out", "board.yaml")
    assert status == 0
    assert f"over {len(result.runs)} launches" in out
    values = (
        (chip.hbm.latency, chip.paths.gm_to_ub.interval, chip.launch.init, chip.vector.window, chip.vector.launch)
        for chip in (load_chip("board.yaml"), load_chip(board))
    )
    assert next(values) == pytest.approx(next(values), rel=0.02)


def test_probes_keeps_a_file_that_was_edited(command):
    Path("probes.asc").write_text("mine")
    status, _, errors = command("probes")
    assert (status, Path("probes.asc").read_text()) == (2, "mine")
    assert "so it stays" in errors


@pytest.mark.parametrize("start", ["cold", "warm"])
def test_a_row_is_predicted_as_run_times_its_launch(profile, start):
    scenario = {"source": {"file": "own.asc", "defines": {"LINES": 64}}, "l2_start": start}
    runs = perfmodel.run(scenario).runs
    assert (runs[0].task_us > 1.3 * runs[1].task_us) == (start == "cold")
    Path("run.csv").write_bytes(op_summary(runs, [(), ()]))
    rows = validate(rows_of(Path("run.csv"), l2_start=start))["rows"]
    assert [row["predicted_us"] for row in rows] == [run.task_us for run in runs]


@pytest.mark.parametrize(
    "names",
    [
        ("_Z4movePhS_", "_Z6move_2ILi1EEvPhS0_"),
        ("move_0_mix_aiv", "move_2_mix_aic"),
        ("move 2", "void move_2<1>(char*)"),
    ],
)
def test_the_profilers_spellings_of_a_name(profile, names):
    rows = rows_of(profile([(name, 5, 2) for name in names]))
    assert [row.family for row in rows] == ["move", "move_2"]


def test_repeated_runs_give_their_median_and_other_kernels_are_left_out(profile):
    first = profile([*ONE_RUN, ("MemSet", 3, 1), ("move", 90, 2), ("move_2", 16, 2)])
    second = profile([("move", 31, 2), ("move_2", 17, 2)], name="again.csv")
    with pytest.warns(match="median of 3 runs"), pytest.warns(match="no kernel MemSet"):
        assert [row.task_us for row in rows_of(first, second)] == [31, 16]


def test_kernel_details_in_another_order_and_with_a_garbage_counter(profile):
    header = "Name", "Start Time(us)", "Duration(us)", "Input Shapes", "aiv_time(us)", "aiv_mte2_time(us)"
    rows = [
        ("move_2", "1700000000000099.125\t", 15, "N/A", 9757, 11),
        ("move", "1700000000000001.5\t", 30, "N/A", 29, 0),
    ]
    found = rows_of(profile(rows, header))
    assert [(row.task_us, row.profile) for row in found] == [(30, {"aiv_us": 29}), (15, {"aiv_mte2_us": 11})]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("MatMul", 5, 2), ("Add", 5, 2)], "lists MatMul, Add, and none of the program's kernels: move, move_2"),
        (ONE_RUN[::-1], "op_summary.csv:2: launch 1 of the program is move, but here it is move_2"),
        ([*ONE_RUN, ONE_RUN[0]], "ends after 1 of the program's 2 launches, before move_2"),
        ([ONE_RUN[0], ("move_2", 5, 40)], ":3: move_2 ran with 40 blocks, but on ascend950pr the program launches 2"),
        ([ONE_RUN[0], ("move_2", "N/A", 2)], ":3: move_2 has no duration"),
        ([ONE_RUN[0], ("move_2", -1, 2)], ":3: duration: expected a time"),
        ([], "lists no launches"),
    ],
)
def test_a_profile_that_is_not_the_programs_is_refused(command, profile, rows, message):
    status, _, errors = command("calibrate", profile(rows), *SOURCE)
    assert status == 2
    assert message in errors


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (SOURCE, "--source needs the program's profile"),
        (("op_summary.csv", *SOURCE[:4]), "name it with --chip"),
        (("op_summary.csv", *SOURCE[2:]), "-D is for an Ascend C program"),
        (("op_summary.csv", *SOURCE, "--set", "a.b=1"), "--set is not for --source"),
        (("op_summary.csv", "--source", "matmul", *SOURCE[4:]), "matmul is no Ascend C program"),
        (("folded.csv", *SOURCE), "folded.csv:2: this row stands for several launches"),
    ],
)
def test_refused_options(command, profile, arguments, message):
    profile(ONE_RUN)
    profile([("move", 5, 2)], (*HEADER[:2], "Count"), "folded.csv")
    status, _, errors = command("calibrate", *arguments)
    assert status == 2
    assert message in errors


def test_a_program_that_fails_is_not_fitted(profile):
    with pytest.raises(perfmodel.KernelFault, match="exits with status 1"):
        rows_of(profile(ONE_RUN), **{"source.args": ["fail"]})
