"""Template libraries build with either compiler, and only what a program uses can stop them."""

import shutil

import pytest

import perfmodel
from perfmodel import InputError
from perfmodel.ascendc import build
from tests.ascendc.support import line_of, write_program

LIBRARY = """
#include "kernel_operator.h"

namespace lib {

template <class T, int tile>
struct Block {
    static_assert(tile * sizeof(T) <= 1024, "the tile does not fit");  // too large
    static constexpr int bytes = tile * sizeof(T);
};

template <class T>
struct Kernel {
    template <class U, bool wide = false>
    struct Pick { static constexpr int value = 1; };
    template <>
    struct Pick<void> { static constexpr int value = 2; };
    template <>
    struct Pick<void, true> { static constexpr int value = 3; };

    template <int32_t core = g_coreType>
    __aicore__ void operator()(int number);
    template <>
    __aicore__ void operator()<AscendC::AIC>(int number) { AscendC::printf("cube %d\\n", number); }
    template <>
    __aicore__ void operator()<AscendC::AIV>(int number) { AscendC::printf("vector %d\\n", number); }

    template <class U>
    static int Size(const U& value) { return 1; }
    template <>
    int Size(const float& value) { return 2; }
    template <>
    int Size<char>(const char& value) { return __LINE__; }  // its own line

    template <int>
    int Nameless() { return 1; }
    template <>
    int Nameless<(1 << 2)>() { return 2; }

    Kernel() : first{1}, second(2) {}
    void Idle() { AscendC::Idle(); }
    int first, second;
};

template <int rank>
struct Coord {
    constexpr Coord(int value) : used(rank) {
        for (int axis = 0; axis < rank; ++axis) index[axis] = value + axis;
        sum = index[0] + index[1];
        used = 0;
    }
    int index[rank], sum, used;
};

struct Trait { int mode; };
template <const Trait& trait>
int Mode(int more) { return trait.mode + more; }
template <class T>
int Traits() {
    constexpr static Trait own = {3};
    return Mode<own>(1);
}

inline void Plain() { AscendC::Frobnicate(1); }  // plain
template <class T>
void Member(AscendC::LocalTensor<float> tile) {
    tile.Polish();  // member
#pragma unroll
    for (int turn = 0; turn < 2; ++turn) {}
}
template <class T>
auto Deduced(T value) { return value + AscendC::TWIDDLE; }  // deduced
template <class T>
void Never() { static_assert(false, "never this"); }
template <class T>
int Branches() {
    if constexpr (sizeof(T) == 1) {
        AscendC::Narrow();  // narrow
    } else if constexpr (sizeof(T) == 2) {
        AscendC::RoundMode::CAST_SIDEWAYS;
    } else {
        return 4;
    }
    return 0;
}

}  // namespace lib
"""

PROGRAM = """
#include "library.h"
#include "opdev/bfloat16.h"
#include "opdev/fp16_t.h"
using Kernel = lib::Kernel<float>;
__aicore__ int Leave(bool set) {
    struct { int id; } volatile events[8];
    for (int at = 0; set && at < 8; ++at) events[at].id = 77;
    return events[3].id;
}
__global__ __mix__(1, 1) void kernel() { Kernel()(7); }
int main() {
    kernel<<<1>>>();
    printf("picks %d %d %d\\n", Kernel::Pick<int>::value, Kernel::Pick<void>::value, Kernel::Pick<void, true>::value);
    printf("sizes %d %d %d %d\\n", Kernel::Size(1), Kernel::Size(1.f), Kernel::Size<float>(1), Kernel::Size('c'));
    printf("nameless %d %d\\n", Kernel().Nameless<3>(), Kernel().Nameless<4>());
    printf("branch %d\\n", lib::Branches<float>());
    printf("extremes %ld %u\\n", min(-3, int64_t{2}), max(uint32_t{5}, 4));
    printf("trait %d\\n", lib::Traits<int>());
    Leave(true);
    printf("unset %d\\n", Leave(false));
    constexpr lib::Coord<2> coord(5);
    printf("coord %d %d\\n", coord.index[1], coord.sum);
    AscendC::LocalTensor<half> halves;
    halves.SetAddr(AscendC::LocalTensor<float>(AscendC::TPosition::A1, 64, 32)[8].address_);
    printf("tensor %lu %u\\n", halves.GetPhyAddr(), halves.GetSize());
    for (double value : {-1.5, 2049., 0x1p-24, 65520.}) {
        printf("%.9g %.9g\\n", float(op::fp16_t(value)), float(op::bfloat16(value)));
    }
}
"""


@pytest.fixture(params=["g++", "clang++"])
def compiler(request, monkeypatch):
    names = (request.param, *(f"{request.param}-{version}" for version in range(14, 24)))
    monkeypatch.setenv("CXX", next(filter(shutil.which, names), None) or pytest.skip(f"there is no {request.param}"))


def run(folder, text):
    library = write_program(folder, LIBRARY)
    library.with_name("library.h").write_text(LIBRARY)
    return perfmodel.run({"source": {"file": write_program(folder, text), "include": [library.parent]}})


def refusal(folder, text):
    with pytest.raises(InputError) as caught:
        run(folder, text)
    return str(caught.value)


@pytest.mark.usefixtures("compiler")
def test_a_library_runs_with_its_specialisations_and_without_its_unused_code(tmp_path):
    lines = run(tmp_path, PROGRAM).program.stdout.splitlines()
    assert sorted(lines[:2]) == ["cube 7", "vector 7"]
    assert lines[2:] == [
        "picks 1 2 3",
        f"sizes 1 2 2 {line_of(LIBRARY, '// its own line')}",
        "nameless 1 2",
        "branch 4",
        "extremes -3 5",
        "trait 4",
        "unset 0",
        "coord 6 11",
        "tensor 96 48",
        "-1.5 -1.5",
        "2048 2048",  # a tie, to even
        "5.96046448e-08 5.96046448e-08",  # the least float16
        "inf 65536",
    ]


@pytest.mark.usefixtures("compiler")
def test_a_refusal_lists_only_the_names_that_are_used(tmp_path):
    message = refusal(tmp_path, '#include "library.h"\nint main() { lib::Plain(); lib::Branches<char>(); }')
    assert message.startswith("2 things")
    assert f"library.h:{line_of(LIBRARY, '// plain')}: AscendC::Frobnicate is not modelled" in message
    assert f"library.h:{line_of(LIBRARY, '// narrow')}: AscendC::Narrow is not modelled" in message


@pytest.mark.parametrize(
    ("use", "marker", "name"),
    [
        ("lib::Member<int>({})", "// member", "the member Polish"),
        ("return lib::Deduced(1)", "// deduced", "AscendC::TWIDDLE"),
    ],
)
def test_a_used_function_is_refused_for_its_own_error(tmp_path, use, marker, name):
    message = refusal(tmp_path, f'#include "library.h"\nint main() {{ {use}; }}')
    assert message.endswith(f"library.h:{line_of(LIBRARY, marker)}: {name} is not modelled")
    assert "\n" not in message


def test_a_static_assert_of_false_fails_only_when_it_is_used(tmp_path):
    assert "a static_assert fails: never this" in refusal(
        tmp_path, '#include "library.h"\nint main() { lib::Never<int>(); }'
    )


def test_the_programs_own_files_must_compile_whole(tmp_path):
    text = '#include "library.h"\ninline void Unused() { AscendC::Mine(); }\nint main() {}'
    assert refusal(tmp_path, text).endswith("kernel.asc:2: AscendC::Mine is not modelled")


@pytest.mark.usefixtures("compiler")
def test_a_failed_static_assert_gives_its_message_and_the_programs_line(tmp_path):
    message = refusal(tmp_path, '#include "library.h"\nint main() {\n    return lib::Block<float, 512>::bytes;\n}')
    assert "kernel.asc:3: a static_assert fails: the tile does not fit (" in message
    assert message.endswith(f"library.h:{line_of(LIBRARY, '// too large')})")
    assert "\n" not in message


def test_a_program_that_is_built_is_not_read_again(tmp_path, monkeypatch):
    text = 'int main() { puts("again"); }'
    run(tmp_path, text)
    monkeypatch.delattr(build, "Translation")
    monkeypatch.delattr(build, "Image")
    assert run(tmp_path, text).program.stdout == "again\n"
