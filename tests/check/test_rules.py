"""The chip's rules. Each limit is the manual's, tried on both sides."""

import pytest

import perfmodel.lang as pl
from docs.tables.rules import rules_of
from perfmodel.chip import load_chip
from perfmodel.lang import Pipe
from perfmodel.program.instructions import Barrier
from perfmodel.program.work import Work
from tests.support import cycles, ideal_chip, record, run_one

A2, A5 = "ascend910b1", "ascend950pr"


def kernel_of(body, on, shape, type_, layout):
    @pl.kernel
    def kernel(launch):
        launch.cores = 1
        x, y = launch.input("x", shape, type_, layout), launch.output("y", shape, type_, layout)
        getattr(launch, on)(lambda *own: body(*own, x, y))

    return kernel


def launched(body, chip, on="on_vector_cores", shape=(64, 64), type_=pl.float16, layout=pl.ROW_MAJOR):
    return record(kernel_of(body, on, shape, type_, layout), chip)


def on_cube(body, chip, **options):
    return launched(body, chip, "on_cube_cores", **options)


def instructions(launch, kind=Work):
    return sum(getattr(each, "repeats", 1) for each, _ in launch.program.streams[0] if isinstance(each, kind))


def first_blocks(rows, aligned=False, store=False):
    def body(core, x, y):
        tile = core.buffer(pl.VECCALC, (rows, 16), pl.float16)
        core.copy(*((y[:, :16], tile) if store else (tile, x[:, :16])), aligned=aligned)

    return body


@pytest.mark.parametrize("store", [False, True])
@pytest.mark.parametrize(
    ("chip", "rows", "columns", "aligned", "pieces"),
    [
        (A2, 4095, 32, False, 1),
        (A2, 4096, 32, False, 2),
        (A5, 8191, 32, True, 3),
        (A2, 4096, 16, False, 1),  # one block, since nothing lies between the rows
        (A2, 3, 16 * 65536, True, 1),
        (A2, 3, 16 * 65537, True, 3),
        (A2, 3, 16 * 65537, False, 1),
        (A5, 3, 24, True, 3),  # half a block apart
        (A2, 3, 2**31 + 15, False, 1),
        (A2, 3, 2**31 + 16, False, 3),
        (A5, 3, 2**31 + 16, False, 1),
    ],
)
def test_a_copy_past_its_fields_is_split(chip, rows, columns, aligned, pieces, store):
    launch = launched(first_blocks(rows, aligned, store), chip, shape=(rows, columns))
    assert instructions(launch) == pieces
    assert launch.broken_rules == ["field limits"] * (pieces > 1)
    assert all(warning.startswith(f"{__file__}:") for warning in launch.warnings)


def test_the_pieces_take_the_time_to_issue():
    """A 16 B gap makes 10 copies of 100 cycles each, in place of one."""
    chip = ideal_chip({"scalar.instruction": "100 cycles"})
    whole, split = (
        cycles(kernel_of(first_blocks(10, aligned), "on_vector_cores", (10, 24), pl.float16, pl.ROW_MAJOR), chip)
        for aligned in (False, True)
    )
    assert split - whole == 900


def test_a_limit_is_the_chips():
    chip = {"base": A2, "rules.fields.block_count": 4096}
    assert not launched(first_blocks(4096), chip, shape=(4096, 32)).warnings
    assert load_chip({"base": A2, "architecture": 3510}).rules == load_chip(A5).rules
    with pytest.raises(pl.InputError, match="Did you mean 'float16'"):
        load_chip({"rules.vector_types.exp": "flaot16"})


@pytest.mark.parametrize(("chip", "pitch", "pieces"), [(A2, 65535, 1), (A2, 65536, 16), (A5, 65536, 1)])
def test_nd2nz_goes_row_by_row_past_its_pitch(chip, pitch, pieces):
    def body(core, x, y):
        core.copy(core.buffer(pl.A1, (16, 16), pl.float16), x[:, :16])

    assert instructions(on_cube(body, chip, shape=(16, pitch))) == pieces


@pytest.mark.parametrize(("chip", "broken"), [(A2, ["packed rows"]), (A5, [])])
def test_only_the_950_packs_short_rows(chip, broken):
    def body(core, x, y):
        core.copy(core.buffer(pl.VECCALC, 64, pl.float16).view((4, 4), pitch=4), x[:4, :4])

    assert launched(body, chip).broken_rules == broken


@pytest.mark.parametrize(("chip", "broken"), [(A2, ["transposing copies"]), (A5, [])])
def test_only_the_950_transposes_on_the_way_to_ub(chip, broken):
    def body(core, x, y):
        core.copy(core.buffer(pl.VECCALC, (64, 64), pl.float16), x)

    assert launched(body, chip, layout=pl.COLUMN_MAJOR).broken_rules == broken


@pytest.mark.parametrize(
    ("chip", "held", "stored", "to_l1", "legal"),
    [
        (A5, "int32", "bfloat16", False, True),
        (A2, "int32", "bfloat16", False, False),
        (A2, "int32", "float16", False, True),
        (A5, "int32", "float32", False, False),
        (A5, "float32", "int32", False, False),
        (A5, "float32", "e5m2", False, False),
        (A5, "float32", "float32", True, True),
        (A2, "float32", "float32", True, False),
    ],
)
def test_fixpipes_type_pairs(chip, held, stored, to_l1, legal):
    def body(core, x, y):
        dst = core.buffer(pl.A1, (64, 64), stored) if to_l1 else y
        core.copy(dst, core.buffer(pl.CO1, (64, 64), held))

    assert on_cube(body, chip, type_=stored).broken_rules == ["FixPipe types"] * (not legal)


def test_a_built_in_names_its_line_from_the_package():
    (warning,) = run_one("matmul", A2, "none", m=16, n=16, k=64, dtype="int8", out_dtype="float32").warnings
    assert warning.startswith("perfmodel/kernels/") and "cannot store int32" in warning


def one_mmad(a, b, k=64, bias=False):
    def body(core, x, y):
        total = pl.accumulator_type(pl.dtype(a))
        operands = core.buffer(pl.A2, (16, k), a), core.buffer(pl.B2, (k, 16), b)
        core.mmad(core.buffer(pl.CO1, (16, 16), total), *operands, bias=core.buffer(pl.C2, 16, total) if bias else None)

    return body


@pytest.mark.parametrize(
    ("chip", "body", "broken", "pieces"),
    [
        (A2, one_mmad("int8", "int8", 4064), [], 1),
        (A2, one_mmad("int8", "int8", 4096), ["field limits"], 2),
        (A5, one_mmad("e4m3", "e5m2"), [], 1),
        (A5, one_mmad("e4m3", "hif8"), ["Mmad types"], 1),
        (A2, one_mmad("int8", "int8", bias=True), [], 1),
        (A2, one_mmad("int4", "int4", bias=True), ["Mmad types"], 1),
    ],
)
def test_mmads_sizes_and_types(chip, body, broken, pieces):
    launch = on_cube(body, chip)
    assert (launch.broken_rules, instructions(launch)) == (broken, pieces)


@pytest.mark.parametrize(
    ("m", "n", "k", "legal_on"), [(32, 32, 32, (A2, A5)), (16, 32, 32, (A2,)), (32, 32, 16, (A5,)), (32, 16, 32, ())]
)
@pytest.mark.parametrize("chip", [A2, A5])
def test_an_mmad_takes_packed_operands(chip, m, n, k, legal_on):
    def body(core, x, y):
        a1, b1, a2, b2 = (core.buffer(at, (32, 32), pl.float16) for at in (pl.A1, pl.B1, pl.A2, pl.B2))
        core.copy(a2, a1)
        core.copy(b2, b1)
        core.mmad(core.buffer(pl.CO1, (m, n), pl.float32), a2[:m, :k], b2[:k, :n])

    assert on_cube(body, chip).broken_rules == ["L0 operands"] * (chip not in legal_on)


@pytest.mark.parametrize(("rows", "broken"), [(32, []), (17, []), (16, ["unit flag"])])
def test_the_unit_flag_hands_over_whole_results(rows, broken):
    def body(core, x, y):
        a, b = (core.buffer(at, (32, 32), pl.float16) for at in (pl.A2, pl.B2))
        c = core.buffer(pl.CO1, (32, 32), pl.float32)
        core.mmad(c, a, b, unit_flag=True, last=True)
        core.copy(y[:rows, :32], c, unit_flag=True)

    assert on_cube(body, A5).broken_rules == broken


def one_call(call, type_, count=128):
    def body(core, x, y):
        dst, src = (core.buffer(pl.VECCALC, count, type_) for _ in range(2))
        call(core, dst, src, core.buffer(pl.VECCALC, count // 8, pl.uint8))

    return body


@pytest.mark.parametrize(
    ("call", "type_", "legal_on"),
    [
        (lambda core, dst, src, _: core.add(dst, src, src), "float16", (A2, A5)),
        (lambda core, dst, src, _: core.add(dst, src, src), "bfloat16", (A5,)),
        (lambda core, dst, src, _: core.mul(dst, src, src), "int8", ()),
        (lambda core, dst, src, _: core.adds(dst, src, 1), "float32", (A2, A5)),
        (lambda core, dst, src, _: core.divs(dst, src, 2), "float32", (A5,)),
        (lambda core, dst, src, _: core.exp(dst, src), "bfloat16", ()),
        (lambda core, dst, src, _: core.abs(dst, src), "int32", (A5,)),
        (lambda core, dst, src, _: core.relu(dst, src), "int16", ()),
        (lambda core, dst, src, _: core.fill(dst, 0), "int8", (A5,)),
        (lambda core, dst, src, _: core.reduce_sum(dst, src), "int32", (A5,)),
        (lambda core, dst, src, _: core.reduce_min(dst, src), "bfloat16", ()),
        (lambda core, dst, src, mask: core.compare(mask, src, src, "eq"), "int32", (A2, A5)),
        (lambda core, dst, src, mask: core.compare(mask, src, src, "lt"), "int32", (A5,)),
        (lambda core, dst, src, mask: core.select(dst, mask, src, 0), "int32", (A5,)),
        (lambda core, dst, src, _: core.fused(dst, lambda x: 1 / (x - 2), src), "float32", (A2, A5)),
        (lambda core, dst, src, _: core.fused(dst, lambda x: (x + x) & x, src), "int32", (A5,)),
    ],
)
@pytest.mark.parametrize("chip", [A2, A5])
def test_the_types_of_vector_calls(chip, call, type_, legal_on):
    assert launched(one_call(call, type_), chip).broken_rules == ["vector types"] * (chip not in legal_on)


def test_the_elementwise_kernel_is_held_to_them_too():
    options = {"rows": 8, "cols": 64, "ops": "add mul", "cores": 1}
    assert not run_one("elementwise", A2, **options).warnings
    assert run_one("elementwise", A2, dtype="bf16", **options).broken_rules == ["vector types"]


def test_compare_takes_whole_repeats():
    body = one_call(lambda core, dst, src, mask: core.compare(mask, src, 0, "lt"), "float16", 64)
    assert launched(body, A2).broken_rules == ["Compare's count"]


@pytest.mark.parametrize(
    ("chip", "call", "warned"), [(A2, "rsqrt", 1), (A2, "reciprocal", 1), (A2, "sqrt", 0), (A5, "rsqrt", 0)]
)
def test_the_a2_only_approximates_inverses(chip, call, warned):
    launch = launched(one_call(lambda core, dst, src, _: getattr(core, call)(dst, src), "float32"), chip)
    assert ["precision" in warning for warning in launch.warnings] == [True] * warned and not launch.broken_rules


def chain(between, dependent=True):
    def body(core, x, y):
        a, b, c = (core.buffer(pl.VECCALC, 128, pl.float32) for _ in range(3))
        core.exp(b, a)
        between(core)
        core.sqrt(c, b if dependent else a)

    return body


@pytest.mark.parametrize(
    ("chip", "body", "barriers", "warned"),
    [
        (A2, chain(lambda core: None), 1, 1),
        (A5, chain(lambda core: None), 0, 0),
        (A2, chain(lambda core: None, dependent=False), 0, 0),
        (A2, chain(lambda core: core.barrier(Pipe.V)), 1, 0),
        (A2, chain(lambda core: core.barrier(Pipe.MTE2)), 2, 1),
    ],
)
def test_the_a2_gets_the_barriers_that_its_compiler_inserts(chip, body, barriers, warned):
    launch = launched(body, chip)
    assert instructions(launch, Barrier) == barriers and not launch.broken_rules
    assert ["PipeBarrier<PIPE_V>" in warning for warning in launch.warnings] == [True] * warned


def test_a_dependence_from_one_item_to_the_next_gets_its_barrier():
    def body(core, x, y):
        total = core.buffer(pl.VECCALC, 128, pl.float32)
        core.each(pl.Span(0, 4).tiles(1))(lambda _: core.adds(total, total, 1))

    assert instructions(launched(body, A2), Barrier) == 4


@pytest.mark.parametrize(
    ("chip", "signal", "broken"),
    [
        (A5, lambda cube, aiv: aiv.set_flag(Pipe.V, Pipe.V), "events"),
        (A5, lambda cube, aiv: cube.set_flag(Pipe.M, Pipe.M), "events"),
        (A2, lambda cube, aiv: aiv.set_flag(Pipe.S, Pipe.V), None),
        (A2, lambda cube, aiv: cube.set_flag(Pipe.MTE2, Pipe.S), "events"),
        (A5, lambda cube, aiv: aiv.cross_set(4, Pipe.V, 10), None),
        (A5, lambda cube, aiv: aiv.cross_set(4, Pipe.V, 11), "mode 4 ids"),
        (A5, lambda cube, aiv: cube.cross_set(4, Pipe.FIX, 26), None),
        (A5, lambda cube, aiv: cube.cross_set(4, Pipe.FIX, 27), "mode 4 ids"),
        (A5, lambda cube, aiv: aiv.cross_set(2, Pipe.V, 15), None),
        (A5, lambda cube, aiv: aiv.cross_set(4, Pipe.S, 0), None),
        (A5, lambda cube, aiv: aiv.cross_set(0, Pipe.S, 0), "sets from PIPE_S"),
        (A2, lambda cube, aiv: cube.cross_set(2, Pipe.S, 0), "sets from PIPE_S"),
    ],
)
def test_flags(chip, signal, broken):
    launch = launched(lambda cube, vectors, x, y: signal(cube, vectors[0]), chip, "on_cores")
    assert launch.broken_rules == [broken] * bool(broken)


@pytest.mark.parametrize("chip", [A2, A5])
@pytest.mark.parametrize("kernel", ["matmul", "cast", "dequant", "transpose", "antiquant", "copy", "elementwise"])
def test_the_built_ins_keep_the_rules(kernel, chip):
    assert run_one(kernel, chip, "none").warnings == []


def test_the_manuals_table_has_every_rule():
    keys = {key.partition(".")[0] for _, key, *_ in rules_of(load_chip(A5))}
    assert keys == set(type(load_chip(A5).rules).model_fields)
