"""A vector function as one instruction: its time, the bytes that it claims, and its faults."""

import numpy as np
import pytest

import perfmodel
import perfmodel.lang as pl
from tests.ascendc.registers import Functions, assert_holds
from tests.ascendc.support import line_of, write_program

X = np.arange(512, dtype=np.float32)
REFILL = "CALL; DataCopy(source[64], from, 32);"
FUNCTIONS = Functions(
    sigmoid="""WITH(float) uint32_t count = 500; for (uint16_t i = 0; i < 8; ++i) { m = UpdateMask<float>(count);
        LoadAlign(a, x + i * N); Exp(b, a, m); Adds(b, b, 1, m); Div(b, a, b, m); StoreAlign(y + i * N, b, m); }""",
    helper_twice="""WITH(float) for (uint16_t i = 0; i < 8; ++i) { LoadAlign(a, x + i * N);
        for (int again = 0; again < 2; ++again) { Exp(a, a, all); Adds(a, a, 1, all); Ln(a, a, all); Abs(a, a, all); }
        StoreAlign(y + i * N, a, all); }""",
    row_sums="""WITH(float) for (uint16_t row = 0; row < 2; ++row) { Duplicate(c, 0); for (uint16_t i = 0; i < 4; ++i) {
        LoadAlign(a, x + (4 * row + i) * N); Mul(a, a, a, all); Add(c, c, a, all); }
        Reg::ReduceSum(c, c, all); StoreAlign<float, StoreDist::DIST_FIRST_ELEMENT_B32>(y + row, c, all); }""",
    surplus=("ON(float, Add(c, a, a, first10))", REFILL),
    used=("ON(float, Add(c, a, a, all))", REFILL),
    masked_store=(
        "WITH(int32_t) LoadAlign(a, x); Compares<int32_t, CMPMODE::EQ>(m, a, 0, all); StoreAlign(y, a, m);",
        "CALL; PipeBarrier<PIPE_MTE2>(); DataCopy(result[32], from, 32); PipeBarrier<PIPE_ALL>();",
    ),
    no_barrier="WITH(float) LoadAlign(a, x); StoreAlign(y, a, all);\nLoadAlign(b, y); StoreAlign(y + N, b, all);"
    "// late\n",
    overwrites="ON(float, StoreAlign(y, a, all); c = b; Abs(c, c, all))",
    misaligned="WITH(float) LoadAlign(a, x + 1); StoreAlign(y, a, all);",
    beyond="WITH(float) LoadAlign(a, x + 100000); StoreAlign(y, a, all);",
    past_end="WITH(float) LoadAlign(a, x); StoreAlign(y + 504, a, all);",
    no_post="WITH(float) UnalignReg u; LoadAlign(a, x); StoreUnAlign(y, a, u, 3);",
    no_pre="WITH(float) UnalignReg u; LoadUnAlign(a, u, x + 1); StoreAlign(y, a, all);",
    same_index="ON(uint32_t, Duplicate(d, 3); Scatter(y, a, d, all); c = a)",
    no_mask="ON(float, Add(c, a, b, m))",
    no_value="ON(float, Add(c, a, d, all))",
    no_cast="ON(float, Cast(AS(int8_t, c), a, all))",
    outside=("", "CreateMask<float>();"),
    scalar_barrier="LocalMemBar<MemType::VEC_STORE, MemType::SCALAR_LOAD>();",
    tables=(
        "WITH(uint32_t) LoadAlign(b, y); Gather(a, x, b, all); StoreAlign(y, a, all);",
        "Duplicate(result.ReinterpretCast<uint32_t>(), 0u, 64); for (int i = 0; i < 3; ++i) { PipeBarrier<PIPE_V>();"
        "CALL; }",
    ),
    own_table="""WITH(uint32_t) Duplicate(c, 2); StoreAlign(y, c, all);
        LocalMemBar<MemType::VEC_ALL, MemType::VEC_ALL>();
        LoadAlign(b, y); Gather(a, x, b, all); StoreAlign(y, a, all);""",
)


def run(folder, name, x=X, **options):
    outputs, ran = FUNCTIONS.run(folder, {name: [x]}, **options)
    return outputs[name], ran


@pl.kernel
def fused(launch, name: str = "sigmoid"):
    launch.cores = 1

    @launch.on_vector_cores
    def program(core):
        x, y = (core.buffer(pl.VECCALC, (512,), pl.float32) for _ in range(2))
        core.copy(x, launch.input("x", (512,), pl.float32))
        core.barrier()
        if name == "sigmoid":
            core.fused(y, lambda x: x / (np.exp(x) + 1), x)
        elif name == "helper_twice":
            core.fused(y, lambda x: np.abs(np.log(np.exp(np.abs(np.log(np.exp(x) + 1))) + 1)), x)
        else:
            core.fused(y[:2], lambda x: (x * x).sum(axis=-1, keepdims=True), x.view((2, 256)))


@pytest.mark.parametrize(("name", "tolerance"), [("sigmoid", 0), ("helper_twice", 0), ("row_sums", 0.05)])
def test_it_costs_what_a_fused_function_does(tmp_path, name, tolerance):
    python = perfmodel.run({"kernel": f"{__file__}:fused", "params": {"name": name}, "chip": "ascend950pr"}).runs[0]
    busy = [each.pipes["AIV vector"]["busy_us"] for each in (run(tmp_path, name)[1], python)]
    assert busy[0] == pytest.approx(busy[1], rel=tolerance)


@pytest.mark.parametrize("name", ["surplus", "masked_store"])
def test_bytes_that_are_masked_off_do_not_race(tmp_path, name):
    assert not run(tmp_path, name)[1].warnings


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("used", "race"),
        (
            "no_barrier",
            rf":{line_of(FUNCTIONS.text, '// late')}: race: .*LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>",
        ),
        ("misaligned", "misaligned: Reg::LoadAlign needs a multiple of 32 B, not byte 4 "),
        ("beyond", "out of range: Reg::LoadAlign reaches byte 400,255"),
        ("no_post", "call StoreUnAlignPost"),
        ("no_pre", "call LoadUnAlignPre"),
        ("same_index", "several lanes to one place"),
        ("no_mask", "MaskReg that nothing"),
        ("no_cast", "cannot cast float32 to int8"),
        ("outside", "Reg::CreateMask belongs in a __simd_vf__"),
    ],
)
def test_fault(tmp_path, name, message):
    with pytest.raises(perfmodel.KernelFault, match=message):
        run(tmp_path, name)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("overwrites", "LocalMemBar<MemType::VEC_STORE, MemType::VEC_STORE>"),
        ("past_end", "writes past the end of outBuffer"),
        ("no_value", "Reg::Add uses a register that nothing"),
    ],
)
def test_warning(tmp_path, name, message):
    (warning,) = run(tmp_path, name)[1].warnings
    assert message in warning


def test_a_barrier_before_scalar_code_is_refused(tmp_path):
    with pytest.raises(perfmodel.InputError, match="LocalMemBar from VEC_STORE to SCALAR_LOAD is not modelled"):
        run(tmp_path, "scalar_barrier")


@pytest.mark.parametrize(("name", "found"), [("tables", 15), ("own_table", 7)])
def test_indices_are_those_of_each_call(tmp_path, name, found):
    output, _ = run(tmp_path, name, np.arange(5, 69, dtype=np.uint32))
    assert_holds(output, np.full(64, found, np.uint32))


_MIXED = """
#include "kernel_operator.h"
#include "acl/acl.h"
using namespace AscendC;
__simd_vf__ void Show(__ubuf__ float* x) {
    Reg::RegTensor<float> a;
    Reg::Arange(a, 2);
    asc_dump_reg<float>(a, 7, 3);
    Reg::StoreAlign(x, a, Reg::CreateMask<float>());
    asc_dump_ubuf(x + 1, 8, 2);
}
__global__ __mix__(1, 1) void kernel() {
    Show(0);
    if ASCEND_IS_AIV printf("after\\n");
}
int main() { kernel<<<1>>>(); }
"""


def test_only_the_vector_core_runs_it_and_prints(tmp_path):
    result = perfmodel.run({"source": {"file": write_program(tmp_path, _MIXED)}, "chip": "ascend950pr"})
    assert result.program.stdout.splitlines() == [
        "asc_dump: desc=7, float32 in a register",
        "[2, 3, 4]",
        "asc_dump: desc=8, float32 in UB",
        "[3, 4]",
        "after",
    ]


def test_the_910b_has_no_registers(tmp_path):
    with pytest.raises(perfmodel.InputError, match="__simd_vf__, which ascend910b1 does not have"):
        perfmodel.run({"source": {"file": write_program(tmp_path, _MIXED)}, "chip": "ascend910b1"})
