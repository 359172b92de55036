"""Kernels as users write them: in a file, with keyword arguments, a reference, and mistakes."""

import json
import re
from textwrap import dedent, indent

import numpy as np
import pytest

import perfmodel
import perfmodel.lang as pl
from tests.support import ROOT, run_one

CAST = """\
import perfmodel.lang as pl

@pl.kernel
def cast(launch, count: int = 512, tile: int = 512, buffers: int = 2):
    x = launch.input("x", (count,), pl.float16)
    y = launch.output("y", (count,), pl.int32)

    @launch.on_vector_cores
    def program(core):
        src = core.queue(pl.VECIN, (tile,), pl.float16, buffers)
        dst = core.queue(pl.VECOUT, (tile,), pl.int32, buffers)

        @core.each(core.share(count).tiles(tile))
        def step(part):
            a = src.alloc(); core.copy(a, x[part]); src.enque(a)
            a, b = src.deque(), dst.alloc()
            core.cast(b, a, pl.Round.CEIL)
            dst.enque(b); src.free(a)
            b = dst.deque(); core.copy(y[part], b); dst.free(b)
"""


@pytest.fixture
def run(tmp_path):
    def run(source=CAST, more="", data="first", **params):
        """`more` goes at the end of the kernel."""
        (tmp_path / "mine.py").write_text(source + indent(dedent(more), "    "))
        return run_one(f"{tmp_path / 'mine.py'}:cast", data=data, **params)

    return run


def with_arguments(arguments, header=""):
    source = CAST.replace("buffers: int = 2", f"buffers: int = 2, *, {arguments}")
    return header + source if header else source


@pytest.mark.parametrize("params", [{}, {"count": 10_001, "tile": 48, "buffers": 1}])
def test_a_port_of_the_cast_sample(run, params):
    result = run(more="launch.reference(lambda x: __import__('numpy').ceil(x))", **params)
    assert result.check["passed"]
    assert result.check["max_abs_error"] == 0


def test_without_a_reference_every_element_must_be_stored(run):
    assert run().check == {"passed": True, "reference": False, "wrong_elements": 0}
    assert run(data="none").check is None
    short = run(CAST.replace("core.share(count)", "core.share(count - 3)"))
    assert (short.failed, short.check["wrong_elements"], short.check["first_fault"]) == (True, 3, "y[509] is unwritten")


def test_a_workspace_need_not_be_stored(run):
    assert not run(more="launch.workspace('w', 8, 'f32')").failed
    assert run(more="launch.output('w', 8, 'f32')").failed


GIVEN = "launch.inputs(lambda data: {'x': [1.5, 100, -2.5, 7]})\n"


@pytest.mark.parametrize(
    ("reference", "wrong"),
    [
        ("launch.reference(lambda: [2, 100, -2, 7])", 0),
        ("launch.reference(lambda **inputs: {'y': inputs['x']})", 2),
        ("launch.reference(lambda x: x, atol=0.5)", 0),
        ("launch.reference(lambda x: x, atol=0.4)", 2),
        ("launch.reference(rtol=0.25)(lambda x: x)", 1),
        ("launch.reference(lambda x: x * float('nan'), atol=9)", 4),
        ("launch.reference(lambda x: x * float('inf'), rtol=0.5)", 4),
    ],
)
def test_tolerances(run, reference, wrong):
    check = run(more=GIVEN + reference, count=4).check
    assert (check["passed"], check["wrong_elements"]) == (not wrong, wrong)
    assert ("first_fault" in check) == bool(wrong)


def test_a_float_output_is_compared_with_the_rounded_reference(run):
    source = CAST.replace("pl.int32", "pl.bfloat16").replace("CEIL", "RINT")
    assert not run(source, "launch.reference(lambda x: x)").failed
    assert run(source.replace("RINT", "TRUNC"), "launch.reference(lambda x: x)").failed


def test_a_check_may_return_numpy_values(run):
    result = run(more="launch.check(lambda i, o: {'passed': (o['y'] >= i['x']).all(), 'top': o['y'][:2]})")
    assert json.loads(result.model_dump_json())["check"] == {"passed": True, "top": result.outputs["y"][:2].tolist()}
    assert run(more="launch.check(lambda i, o: (o['y'] < i['x']).all())").failed


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("launch.reference(lambda x: x[999])", "IndexError"),
        ("launch.reference(lambda x: x.reshape(7, -1))", "ValueError"),
        ("launch.reference(lambda z: z)", "'z', which is no input"),
        ("launch.reference(lambda x: None)", "an array for each output"),
        ("launch.reference(lambda x: x[:5])", r"y is \[512\] of int32, but the function gives \[5\]"),
        ("launch.reference(lambda x: 'text')", "gives 'text'"),
        ("launch.reference(lambda x: {'why': x})", "no output"),
        ("launch.reference(lambda x: {})", "returns nothing"),
        ("launch.reference(lambda x: x, atol=float('inf'))", "atol is finite"),
        ("launch.reference(abs); launch.reference(abs)", "one reference or one check"),
        ("launch.inputs(lambda data: 1 / 0)", "ZeroDivisionError"),
        ("launch.inputs(lambda: {})", "takes one argument"),
        ("launch.inputs(lambda data: [1])", "a dict of arrays"),
        ("launch.inputs(lambda data: {'x': [1]})", r"x is \[512\]"),
        ("launch.check(lambda inputs, outputs: outputs['q'])", "KeyError"),
        ("launch.check(lambda outputs: True)", "the inputs and the outputs"),
        ("launch.check(lambda inputs, outputs: {'passed': 'no'})", "True or False"),
        ("launch.check(lambda inputs, outputs: {'passed': True, 'x': object()})", "numbers or text"),
        ("launch.input('half', (count / 2,), 'f16')", "TypeError"),
        ("raise SystemExit(3)", "SystemExit"),
    ],
)
def test_a_mistake_beside_the_program_names_its_line(run, more, message):
    with pytest.raises(pl.KernelFault, match=f"mine.py:20: .*{message}"):
        run(more=more)


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        ("core.cast(b, a,", "core.cast(b, aa,", pl.KernelFault, "17: .*NameError"),
        ("core.cast(b, a,", "core.cast(b, x[part],", pl.KernelFault, "17: .*in GM; copy it in first"),
        ("core.copy(a, x", "core.copy(src, x", pl.KernelFault, "15: .*alloc or deque"),
        ("Round.CEIL", "Round.ODD", pl.InputError, "17: .*no mode odd"),
        ("(tile,), pl.int32", "(tile,), 'int33'", pl.InputError, "11: unknown type"),
        ("        @core.each", "        yield\n        @core.each", pl.KernelFault, "8: .*no yield"),
        ("    @launch.on_vector_cores\n", "", pl.KernelFault, "3: cast records nothing"),
        ("@pl.kernel\n", "\n", pl.InputError, "4: cast is a plain function; put @pl.kernel above it"),
        ("(launch, count", "(count", pl.InputError, "3: .*first argument is the launch"),
        ("buffers: int = 2", "**more", pl.InputError, "3: .*parameter more"),
        ("buffers: int = 2", "model_config=1", pl.InputError, "3: .*reserved"),
        ("buffers: int = 2", "_hidden=1", pl.InputError, "3: .*reserved"),
        ("buffers: int = 2", "act=abs", pl.InputError, "3: .*a scenario cannot give"),
        ("buffers: int = 2", "buffers: 'Nowhere' = None", pl.InputError, "3: .*NameError"),
        ("buffers: int = 2", "out: pl.DType = 'f17'", pl.InputError, "3: .*unknown type 'f17'"),
        ("def step(part):", "def step(part)", pl.InputError, "14: expected ':'"),
        ("import perfmodel.lang", "import nowhere.lang", pl.InputError, "1: ModuleNotFoundError"),
    ],
)
def test_a_mistake_in_the_kernel_names_its_line(run, old, new, error, message):
    assert old in CAST
    with pytest.raises(error, match=f"mine.py:{message}"):
        run(CAST.replace(old, new))


HEADER = "import enum, typing\nimport numpy as np\nAct = enum.Enum('Act', 'RELU GELU')\n"


@pytest.mark.parametrize("future", ["", "from __future__ import annotations\n"])
@pytest.mark.parametrize(
    ("argument", "given", "seen", "saved"),
    [
        ("p: int", "4e3", "4000", 4000),
        ("p=1.5", 2, "2.0", 2.0),
        ("p=False", True, "True", True),
        ("p: str = 'a'", 12, "'12'", "12"),
        ("p=(1, 2)", "3x4", "(3, 4)", [3, 4]),
        ("p: tuple[int, int] | None = None", [3, 4], "(3, 4)", [3, 4]),
        ("p: int = None", None, "None", None),
        ("p=pl.float16", "bf16", "pl.bfloat16", "bfloat16"),
        ("p: pl.DType = 'half'", ..., "pl.float16", "float16"),
        ("p: pl.DType = np.float32", ..., "pl.float32", "float32"),
        ("p: pl.DType | None = None", "fp8", "pl.float8_e4m3fn", "float8_e4m3fn"),
        ("p=pl.Round.CEIL", "CAST_FLOOR", "pl.Round.FLOOR", "floor"),
        ("p: Act = Act.RELU", "gelu", "Act.GELU", "GELU"),
        ("p: typing.Literal['a', 'b'] = 'a'", "B", "'b'", "b"),
        ("p: float = float('inf')", 1, "1", 1),
    ],
)
def test_parameters(run, future, argument, given, seen, saved):
    source, check = with_arguments(argument, future + HEADER), f"assert p == {seen}"
    result = run(source, check, "none", **({} if given is ... else {"p": given}))
    assert result.params["p"] == saved
    assert run(source, check, "none", **result.params).params == result.params


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["copy", "schema", "json", "dict", "validate", "model_dim", "self", "function"])
def test_a_parameter_may_share_a_name_with_pydantic(run, name):
    assert run(with_arguments(f"{name}: int"), f"assert {name} == 3", "none", **{name: 3}).params[name] == 3
    with pytest.raises(pl.InputError, match=f"params.{name}: is required"):
        run(with_arguments(f"{name}: int"))


def test_a_name_for_type_checkers_only_does_no_harm(run):
    source = "from __future__ import annotations\n" + CAST.replace("(launch,", "(launch: Launch,")
    assert not run(source).failed


@pytest.mark.parametrize(
    ("params", "message"),
    [({"tile": 1.5}, "params.tile"), ({"tlie": 8}, "Did you mean 'tile'"), ({"p": "tanh"}, "Valid: RELU, GELU")],
)
def test_bad_values_are_refused(run, params, message):
    with pytest.raises(pl.InputError, match=message):
        run(with_arguments("p=Act.RELU", HEADER), **params)


def test_each_folder_has_its_own_neighbours(tmp_path):
    for count in (64, 128):
        folder = tmp_path / str(count)
        folder.mkdir()
        (folder / "sizes.py").write_text(f"COUNT = {count}\ndef broken(x):\n    return x.nothing\n")
        source = "import sizes\n" + CAST.replace("count: int = 512", "count: int = sizes.COUNT")
        (folder / "mine.py").write_text(source + "    launch.reference(lambda x: sizes.broken(x))\n")
        assert run_one(f"{folder / 'mine.py'}:cast", data="none").params["count"] == count
    with pytest.raises(pl.KernelFault, match=r"sizes\.py:3: AttributeError"):
        run_one(f"{folder / 'mine.py'}:cast")


@pytest.mark.parametrize("name", ["softmax", "matmul_gelu"])
def test_the_examples_run_as_shipped(name):
    runs = perfmodel.run(ROOT / "examples" / f"{name}.yaml").runs
    assert runs[0].check["passed"]
    assert runs[0].task_us < runs[1].task_us


@pytest.mark.parametrize("chip", ["ascend950pr", "ascend910b1"])
def test_softmax_has_the_same_bits_however_it_is_cut(chip):
    kernel = f"{ROOT / 'examples' / 'softmax.py'}:softmax"
    plain, fused = (run_one(kernel, chip, rows=203, columns=77, **more) for more in ({}, {"fused": True, "tile": 3}))
    assert plain.check["passed"]
    assert np.array_equal(plain.outputs["y"], fused.outputs["y"])


@pytest.mark.parametrize(("m", "n", "k"), [(1, 1, 1), (17, 33, 65), (333, 500, 200)])
def test_matmul_gelu_on_ragged_shapes(m, n, k):
    kernel = f"{ROOT / 'examples' / 'matmul_gelu.py'}:matmul_gelu"
    run = run_one(kernel, {"base": "ascend950pr", "cube_cores": 2}, m=m, n=n, k=k)
    assert run.check["passed"]
    assert run.traffic["l0c_to_ub"] >= 4 * m * n
    assert not run.traffic.get("l0c_to_gm")


def test_the_manual_has_a_working_kernel_and_every_public_name(run):
    manual = (ROOT / "docs" / "writing-a-kernel.md").read_text(encoding="utf-8")
    check = run(manual.split("```python\n")[1].split("```")[0], count=5000).check
    assert (check["passed"], check["max_abs_error"]) == (True, 0)
    assert [name for name in pl.__all__ if not re.search(rf"`{name}\b", manual)] == []
    assert [name for name in dir(pl.Core) if not name.startswith("_") and f"core.{name}" not in manual] == []
