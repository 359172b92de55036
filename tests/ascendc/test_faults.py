"""A program that goes wrong gets one message, with the core and the line."""

import re

import numpy as np
import pytest

import perfmodel
from perfmodel import InputError, KernelFault
from tests.ascendc.support import line_of, run_kernel, write_program

FAULTY = """
#include <vector>
#include "kernel_operator.h"
using namespace AscendC;

__aicore__ int Recurse(volatile int* depth) { volatile int more = *depth + 1; return Recurse(&more) + more; }

__global__ __vector__ void kernel(int which, GM_ADDR x) {
    GlobalTensor<int32_t> gm, unset;
    gm.SetGlobalBuffer((__gm__ int32_t*)x);
    LocalTensor<int32_t> ub(TPosition::VECCALC, 0, 64), none;
    TPipe pipe;
    TQue<TPosition::VECIN, 1> queue;
    volatile int zero = 0;
    if (GetBlockIdx() == 0 && which != 6) return;
    printf("before the fault\\n");
    if (which == 0) *(volatile int*)(long)zero = 1;  // null
    if (which == 1) gm.SetValue(0, 7 / zero);  // divides
    if (which == 2) exit(0);  // exits
    if (which == 3) while (true) {}  // spins
    if (which == 4) while (true) PipeBarrier<PIPE_V>();  // issues
    if (which == 5) WaitFlag<HardEvent::MTE2_S>(0);  // waits
    if (which == 6 && GetBlockIdx() == 0) SyncAll();  // alone
    if (which == 7) ascendc_assert(zero, "zero is %d\\n", 0);  // asserts
    if (which == 8) gm.SetValue(1000, 1);  // beyond
    if (which == 9) unset.SetValue(0, 1);  // unset
    if (which == 10) none.SetValue(0, 1);  // none
    if (which == 11) ub.SetValue(1 << 20, 1);  // too far
    if (which == 12) queue.AllocTensor<int32_t>();  // no buffers
    if (which == 13) pipe.InitBuffer(queue, 2, 200 * 1024);  // too large
    if (which == 14) Recurse(&zero);
    if (which == 15) ((volatile int*)x)[100000] = 1;
    if (which == 16) while (ReadGmByPassDCache((int32_t*)x) == 0) {}  // polls
    if (which == 17) WaitFlag<HardEvent::MTE2_V>(0);  // holds a pipe
    if (which == 18) std::vector<char>(size_t{3} << 30).swap(*new std::vector<char>);  // allocates
}
"""


@pytest.mark.parametrize(
    ("case", "marker", "error", "says"),
    [
        (0, "// null", KernelFault, "AIV1 crashed on a bad address"),
        (1, "// divides", KernelFault, "AIV1 divided by zero"),
        (2, "// exits", KernelFault, "AIV1 called exit"),
        (3, "// spins", KernelFault, "AIV1 is still running after 0.5 s"),
        (4, "// issues", KernelFault, "AIV1 has made 20,000 calls"),
        (5, "// waits", KernelFault, "deadlock(?s:.*)AIV1"),
        (6, "// alone", KernelFault, "deadlock(?s:.*)AIV0"),
        (7, "// asserts", KernelFault, "AIV1 fails the assertion zero(?s:.*)zero is 0"),
        (8, "// beyond", KernelFault, "AIV1: out of range: SetValue writes bytes 4,000:4,004 of x, which holds 64 B"),
        (9, "// unset", KernelFault, "is SetGlobalBuffer missing"),
        (10, "// none", KernelFault, "has no memory yet"),
        (11, "// too far", InputError, "UB on ascend950pr holds 262,144 B"),
        (12, "// no buffers", KernelFault, "is InitBuffer missing"),
        (13, "// too large", InputError, "needs 409,600 B: queue 2 x 204,800"),
        (14, "int Recurse", KernelFault, "AIV1 .* overflowed its stack"),
        (16, "// polls", InputError, "polling x in GM"),
        (17, "// holds a pipe", KernelFault, "deadlock(?s:.*)AIV1 vector"),
        (18, "// allocates", KernelFault, "AIV1 ran out of memory; source.limits.memory is 1 GiB"),
    ],
)
def test_a_fault_in_a_kernel_names_its_core_and_line(tmp_path, case, marker, error, says):
    limits = {"calls": 20_000, "memory": "1 GiB"} | ({"kernel_seconds": 0.5} if case == 3 else {})
    with pytest.raises(error, match=says) as caught:
        run_kernel(tmp_path, FAULTY, np.zeros(16, np.int32), case=case, blocks=2, limits=limits)
    assert f"kernel.asc:{line_of(FAULTY, marker)}" in str(caught.value)


def test_a_crash_shows_what_was_printed_before_it(tmp_path):
    with pytest.raises(KernelFault, match="It last printed:\n    before the fault"):
        run_kernel(tmp_path, FAULTY, np.zeros(16, np.int32), blocks=2)


def test_a_raw_pointer_past_its_allocation_is_a_fault(tmp_path):
    with pytest.raises(KernelFault, match="AIV1 uses a raw pointer past the end of x"):
        run_kernel(tmp_path, FAULTY, np.zeros(16, np.int32), case=15, blocks=2)


HOSTS = """
#include <cstdlib>
#include <stdexcept>
#include "acl/acl.h"
#include "data_utils.h"
__global__ __vector__ void idle() {}
int main(int, char** argv) {
    int which = atoi(argv[1]);
    uint8_t *device, host[4096];
    size_t size;
    aclrtMalloc((void**)&device, 64, ACL_MEM_MALLOC_HUGE_FIRST);
    if (which == 0) throw std::runtime_error("bad shape");  // throws
    for (volatile int turns = 1; which == 1 && turns;) turns = 1;  // spins
    if (which == 2) aclrtMemcpy(device, 4096, host, 4096, ACL_MEMCPY_HOST_TO_DEVICE);  // overruns
    if (which == 3) ReadFile("input/absent.bin", size, host, 4096);  // absent
    if (which == 4) idle<<<0>>>();  // no blocks
    if (which == 5) aclrtMalloc((void**)&device, size_t{1} << 45, ACL_MEM_MALLOC_HUGE_FIRST);  // huge
    if (which == 6) idle<<<1>>>();
    puts("done");
    return which;
}
"""


def run_host(folder, case):
    source = {"file": write_program(folder, HOSTS), "args": [case], "cwd": folder}
    return perfmodel.run({"source": source | ({"limits": {"host_seconds": 0.5}} if case == 1 else {})})


@pytest.mark.parametrize(
    ("case", "marker", "error", "says"),
    [
        (0, "// throws", KernelFault, "the host aborted(?s:.*)bad shape"),
        (1, "// spins", KernelFault, "the host is still running after 0.5 s"),
        (2, "// overruns", KernelFault, "up to byte 4,096 of device, which holds 64 B"),
        (3, "// absent", InputError, "there is no file input/absent.bin"),
        (4, "// no blocks", InputError, "a launch has 1 to 65,535 blocks, not 0"),
        (5, "// huge", InputError, "allocates 32,768.0 GiB"),
    ],
)
def test_a_fault_on_the_host_names_its_line(tmp_path, case, marker, error, says):
    with pytest.raises(error, match=says) as caught:
        run_host(tmp_path, case)
    assert f"kernel.asc:{line_of(HOSTS, marker)}" in str(caught.value)


@pytest.mark.parametrize(("case", "launches"), [(6, 1), (7, 0)])
def test_an_exit_status_is_a_failed_result(tmp_path, case, launches):
    result = run_host(tmp_path, case)
    assert (result.program.exit_status, result.program.stdout, len(result.runs)) == (case, "done\n", launches)
    assert result.failed


def refusal(folder, text, **source):
    with pytest.raises(InputError) as caught:
        perfmodel.run({"source": {"file": write_program(folder, text), **source}})
    return str(caught.value)


def test_all_names_that_are_not_modelled_are_listed_at_once(tmp_path):
    text = """
#include "kernel_operator.h"
#include "lib/hccl/hccl.h"
using namespace AscendC;
__global__ __vector__ void kernel(GM_ADDR x) {
    LocalTensor<float> tile(TPosition::VECCALC, 0, 64);
    AscendC::Frobnicate(AscendC::Widget{1}, tile);
    Twiddle(tile);
    tile.Polish();
    int lane = threadIdx.x;
    AscendC::Frobnicate(tile);
}
int main() { aclrtTeleport(); }
"""
    message = refusal(tmp_path, text)
    named = {"the header lib/hccl/hccl.h": 3, "AscendC::Frobnicate": 7, "AscendC::Widget": 7, "Twiddle": 8}
    named |= {"the member Polish": 9, "threadIdx": 10, "aclrtTeleport": 13}
    assert message.startswith("7 things")
    for name, line in named.items():
        assert f"kernel.asc:{line}: {name} is not modelled" in message


@pytest.mark.parametrize(
    ("statement", "says"),
    [
        ("std::mt19937 random;", "does not compile(?s:.*)mt19937"),
        ("return lenght + Helper(1);", "does not compile(?s:.*)lenght(?s:.*)Helper"),
        ("return Helper(1);", "Helper is not modelled\n  If Helper is your own"),
    ],
)
def test_the_programs_own_mistake_is_not_put_down_to_the_model(tmp_path, statement, says):
    assert re.search(says, refusal(tmp_path, f'#include "kernel_operator.h"\nint main() {{ {statement} }}'))


def test_a_missing_program_is_not_taken_for_a_scenarios_name(tmp_path):
    with pytest.raises(InputError, match=r"^there is no file .*absent\.asc$"):
        perfmodel.run(tmp_path / "absent.asc")


def test_a_race_quotes_a_file_in_gbk_and_names_no_buffer_that_it_cannot_tell(tmp_path):
    text = """#include "kernel_operator.h"  // 两个缓冲区
using namespace AscendC;
__global__ __vector__ void kernel(GM_ADDR from) {
    GlobalTensor<float> x;
    x.SetGlobalBuffer((__gm__ float*)from);
    TPipe pipe;
    TBuf<> first, second;
    pipe.InitBuffer(first, 32), pipe.InitBuffer(second, 32);
    DataCopy(second.Get<float>(), x, 8);
    DataCopy(x[8], second.Get<float>(), 8);
}"""
    (tmp_path / "gbk.asc").write_text(text, "gbk")
    with pytest.raises(KernelFault, match=r"race(?s:.*)\n +DataCopy\(second") as caught:
        perfmodel.run({"source": {"file": tmp_path / "gbk.asc", "blocks": 1, "arguments": {"from": np.zeros(8)}}})
    assert "first" not in str(caught.value)


def test_an_overload_that_is_not_modelled_is_named(tmp_path):
    text = '#include "kernel_operator.h"\nint main() {\n    AscendC::GetTPipePtr()->InitBuffer(1, 2, 3, 4, 5);\n}'
    assert "kernel.asc:3: InitBuffer with these arguments is not modelled" in refusal(tmp_path, text)


def test_modes_that_are_not_modelled_are_listed_together(tmp_path):
    text = """
#include "kernel_operator.h"
using namespace AscendC;
__global__ __vector__ void kernel() {
    GlobalTensor<float> gm;
    gm.SetL2CacheHint(CacheMode::CACHE_MODE_PERSISTENT);
    LocalTensor<int4b_t>(TPosition::VECCALC, 0, 64).SetValue(0, 0);
}
int main() { kernel<<<2>>>(); }
"""
    message = refusal(tmp_path, text)
    assert "kernel.asc:6: a hint to keep or drop lines of L2 is not modelled" in message
    assert "kernel.asc:7: SetValue on int4 is not modelled" in message


def test_a_compile_error_is_shown_at_its_line(tmp_path):
    message = refusal(tmp_path, '#include "kernel_operator.h"\nint main() {\n    int size = 1\n    return sise;\n}')
    assert message.startswith("the program does not compile")
    assert "kernel.asc:3: expected" in message or "kernel.asc:4: expected" in message


def test_an_error_in_a_template_is_shown_at_the_programs_line(tmp_path):
    text = '#include "kernel_operator.h"\nint main() {\n    AscendC::LocalTensor<float>().SetValue(0, "text");\n}'
    assert "kernel.asc:3: " in refusal(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('#include "my_tiling.h"\nint main() {}', "kernel.asc:1: cannot find the header my_tiling.h"),
        ("int size = SIZE;\nint main() {}", "SIZE"),
        ("void elsewhere();\nint main() { elsewhere(); }", "elsewhere() is used, but no file of the program defines"),
        ("int helper() { return 1; }", "has neither a main nor a __global__ function"),
        ("void plain() {}\nint main() { plain<<<1>>>(); }", "kernel.asc:2: what is launched here is not a __global__"),
        ("__global__ void k() {}\nint main() { k<<<1>>(); }", "kernel.asc:2: this <<< has no >>>"),
    ],
)
def test_other_refusals_name_their_cause(tmp_path, text, says):
    assert says in refusal(tmp_path, text)


def test_with_no_compiler_one_message_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CXX", raising=False)
    monkeypatch.setattr("perfmodel.ascendc.compiler.find_spec", lambda _: None)
    assert "apt install g++" in refusal(tmp_path, "int main() {}")


DIVIDES = """#include <cstdio>
#include "acl/acl.h"
#include "divides.h"
__global__ __vector__ void kernel() { AscendC::printf("%ld ", Divide()); }
int main() {
    int own = 0;
    kernel<<<2>>>();
    float time = 1;
    aclrtEventElapsedTime(&time, nullptr, nullptr);
    printf("%ld %d %g", Divide(), aclrtFreeHost(&own), time);
}
"""
DIVIDE = """#include "kernel_operator.h"
inline long Divide() {
    static volatile unsigned zeros[600];
    volatile uint8_t byte = 0, seven = 7;
    volatile long wide = 0, at = 500;
    unsigned* plain = const_cast<unsigned*>(zeros);
    return 5 + uint8_t(seven / byte) + 7 % wide + 7u / plain[at] + 7u % plain[400];  // each form of the instruction
}
"""


def test_what_the_chip_and_its_runtime_let_pass_goes_on(tmp_path):
    (tmp_path / "divides.h").write_text(DIVIDE)
    result = perfmodel.run({"source": {"file": write_program(tmp_path, DIVIDES), "include": tmp_path}})
    assert result.program.stdout == "5 5 5 100000 0"
    clock, warning = result.runs[0].warnings
    assert "aclrtEventElapsedTime gives 0" in clock
    assert f"divides.h:{line_of(DIVIDE, '// each')}: an integer is divided by zero" in warning
