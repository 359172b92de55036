"""Equal calls are replayed, equal pieces of streams are shared, and a launch can be timed without its data."""

import numpy as np
import pytest

import perfmodel
from perfmodel import KernelFault
from perfmodel.ascendc import blocks
from perfmodel.base.notices import Notice
from perfmodel.study.scenario import Scenario
from tests.ascendc.support import line_of, run_kernel, write_program
from tests.support import ROOT

EXAMPLES = ROOT / "examples/ascendc"


def scenario(name, *args):
    return {"source": {"file": EXAMPLES / f"{name}.asc", "args": list(args)}}


def figures(run):
    return run.cycles, run.instructions, run.traffic, run.profile


@pytest.mark.parametrize("given", [scenario("add_relu", 300_007), scenario("matmul_relu")], ids=["vector", "mixed"])
def test_replay_sharing_and_data_change_no_figure(given, monkeypatch):
    shared, without_data = (perfmodel.run(given, data).runs[0] for data in ("first", "none"))
    monkeypatch.setattr(blocks, "remember", lambda *_: None)
    monkeypatch.setattr("perfmodel.ascendc.replay._content", lambda template: template)
    assert figures(shared) == figures(without_data) == figures(perfmodel.run(given).runs[0])


def test_what_is_kept_does_not_grow_with_the_problem():
    small, large = (
        Scenario.load(scenario("add_relu", tiles * 1024)).case("", {}).record().program for tiles in (256, 1024)
    )
    assert large.work_length == 4 * small.work_length == 5 * 1024
    assert len(large.uses) == len(small.uses) < 12


def test_without_data_the_program_ends_where_it_reads_a_result():
    program = perfmodel.run(scenario("matmul"), "none").program
    line = line_of((EXAMPLES / "host.h").read_text(), "DEVICE_TO_HOST")
    assert (program.exit_status, program.stdout) == (0, "")
    assert program.skipped.startswith(f"the kernels' arithmetic, and all from {EXAMPLES / 'host.h'}:{line} on")


STEERED = """
#include "kernel_operator.h"
using namespace AscendC;

__global__ __vector__ void kernel(int which, GM_ADDR from, GM_ADDR to) {
    GlobalTensor<int32_t> x, y;
    x.SetGlobalBuffer((__gm__ int32_t*)from);
    y.SetGlobalBuffer((__gm__ int32_t*)to);
    LocalTensor<int32_t> ub(TPosition::VECCALC, 0, 64);
    int turns = 0;
    if (which == 0) turns = x.GetValue(3);
    if (which == 1) {
        if (GetBlockIdx() == 1) y.SetValue(0, 3);
        SyncAll();
        turns = y.GetValue(0);
    }
    for (int turn = 0; turn < turns; ++turn) DataCopy(ub[8 * turn], x, 8);
    for (int turn = 0; which == 2 && turn < 3; ++turn) {  // one line, in two modes
        turn == 1 ? DisableDmaAtomic() : SetAtomicAdd<int32_t>();
        DataCopy(ub, x[8 * turn], 8);
        PipeBarrier<PIPE_ALL>();
        DataCopy(y, ub, 8);
        PipeBarrier<PIPE_ALL>();
    }
    for (int turn = 0; which == 3; ++turn) DataCopy(ub, x[8 * turn], 8);  // runs off the end
}
"""
X = np.arange(32, dtype=np.int32)


def loaded_without_data(folder, which):
    arguments = {"which": which, "from": X, "to": np.zeros(8, np.int32)}
    result = perfmodel.run(
        {"source": {"file": write_program(folder, STEERED), "blocks": 2, "arguments": arguments}}, "none"
    )
    return result.runs[0].traffic["gm_to_ub"], result.program.skipped


def test_what_the_host_gave_steers_a_run_without_data(tmp_path):
    assert loaded_without_data(tmp_path, 0) == (2 * 3 * 32, "the kernels' arithmetic")


def test_a_value_that_a_later_core_computes_switches_the_data_on(tmp_path):
    with pytest.warns(Notice, match="goes by values that it computes"):
        assert loaded_without_data(tmp_path, 1) == (2 * 3 * 32, "")


def test_a_replayed_call_goes_by_the_cores_registers(tmp_path):
    (_, y), _ = run_kernel(tmp_path, STEERED, X, np.full(8, 100, np.int32), case=2)
    np.testing.assert_array_equal(y, X[8:16] + X[16:24])


def test_a_replayed_call_is_held_to_its_allocation(tmp_path):
    with pytest.raises(KernelFault, match="reads bytes 160:192 of from, which holds 128 B"):
        run_kernel(tmp_path, STEERED, X, X, case=3)


LIBRARY = """#pragma once
#include "acl/acl.h"
#include "kernel_operator.h"
template <typename T>
__aicore__ inline void Move(const AscendC::LocalTensor<T>& to, const AscendC::GlobalTensor<T>& from) {
    AscendC::DataCopy(to, from, 64);  // moves
}
template <typename T>
__global__ __aicore__ void Adapter(GM_ADDR x) {
    AscendC::GlobalTensor<T> gm;
    gm.SetGlobalBuffer((__gm__ T*)x);
    AscendC::LocalTensor<T> ub(AscendC::TPosition::VECCALC, 0, 64);
    Move(ub, gm);  // first
    AscendC::DataCopy(gm[64], ub, 64);
}
template <typename T>
void Launch(GM_ADDR x) {
    Adapter<T><<<1>>>(x);  // launches
}
"""
USER = """#include "library.h"
int main() {
    uint8_t* x;
    aclrtMalloc((void**)&x, 1024, ACL_MEM_MALLOC_HUGE_FIRST);
    Launch<float>(x);  // the user's
}
"""


def test_a_fault_in_a_library_shows_the_calls_up_to_the_users_line(tmp_path):
    (tmp_path / "library.h").write_text(LIBRARY)
    with pytest.raises(KernelFault, match="race") as caught:
        perfmodel.run({"source": {"file": write_program(tmp_path, USER), "include": tmp_path}})
    cited = [line.rpartition("/")[2] for line in str(caught.value).split("\n") if ".h:" in line or ".asc:" in line]
    chain = [f"library.h:{line_of(LIBRARY, marker)}" for marker in ("// moves", "// first", "// launches")]
    assert " ".join([*chain, f"kernel.asc:{line_of(USER, '// the user')}"]) in " ".join(cited)
