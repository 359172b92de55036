"""The names that the headers declare, and those that they leave to the program."""

import re

import numpy as np

import perfmodel
from docs.tables.names import names
from perfmodel.ascendc.build import INCLUDE
from tests.ascendc.support import run_kernel, write_program

ODD_CALLS = """
#include "kernel_operator.h"
#include "tiling/tiling_api.h"
using namespace AscendC;
__global__ __vector__ void kernel(int, GM_ADDR to) {
    GlobalTensor<int32_t> y;
    y.SetGlobalBuffer((__gm__ int32_t*)to);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 32);
    auto values = buffer.AllocTensor<int32_t>();
    Duplicate(values, int32_t(SHAPE + GetSystemCycle()), 8);
    y.SetValue(0, values.GetValue(7));
    buffer.FreeTensor(values);
}
"""


def test_the_manuals_table_has_each_kind_of_name():
    table = names()
    assert all(name in table for name in ("`DataCopyPad`,", "`Reg::LoadAlign`,", "`SoftMax`†", "`GM_ADDR`"))


def test_no_header_takes_away_a_macro_of_the_programs():
    texts = "".join(header.read_text(encoding="utf-8") for header in INCLUDE.rglob("*.h"))
    assert re.findall(r"#undef (?!PERFMODEL_)(\w+)", texts) == ["assert"]


def test_a_tbuf_takes_a_queues_calls_and_the_clock_says_that_it_stands_still(tmp_path):
    (y,), run = run_kernel(tmp_path, ODD_CALLS, np.zeros(1, np.int32), defines={"SHAPE": 5})
    assert y[0] == 5
    assert ["GetSystemCycle gives 0" in warning for warning in run.warnings] == [True]


def test_the_hosts_narrow_floats_round_after_each_operation(tmp_path):
    text = """#include <cstdio>
#include "opdev/bfloat16.h"
#include "opdev/fp16_t.h"
template <typename T>
float Sum(T large, T one) { return T(large + one + one); }
int main() { printf("%g %g", Sum<op::fp16_t>(2048, 1), Sum<op::bfloat16>(256, 1)); }
"""
    assert perfmodel.run(write_program(tmp_path, text)).program.stdout == "2048 256"  # each sum is a tie, to even
