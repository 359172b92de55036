from fractions import Fraction

import numpy as np
import pytest

import perfmodel.lang as pl
from perfmodel.check import sanitize
from perfmodel.program.work import VectorFunction
from perfmodel.sim.device import simulate
from tests.support import cycles, ideal_chip, record

F16, F32 = np.float16, np.float32


def one_step(body, shape, type_, *arrays):
    """A kernel that loads the arrays, runs body(core, dst, *tiles) and stores dst."""

    @pl.kernel
    def kernel(launch):
        tensors = [launch.input(f"x{i}", array.shape, array.dtype) for i, array in enumerate(arrays)]
        y = launch.output("y", shape, type_)
        launch.cores = 1

        @launch.on_vector_cores
        def program(core):
            dst, *tiles = (core.buffer(pl.VECCALC, tensor.shape, tensor.dtype) for tensor in (y, *tensors))
            for tile, tensor in zip(tiles, tensors, strict=True):
                core.copy(tile, tensor)
            core.barrier()
            body(core, dst, *tiles)
            core.barrier()
            core.copy(y, dst)

    return kernel


def compute(body, shape, type_, *arrays):
    launch = record(one_step(body, shape, type_, *arrays))
    sanitize(launch.program)
    inputs = {f"x{i}": array for i, array in enumerate(arrays)}
    return simulate(launch.program, launch.chip, inputs=inputs).outputs["y"]


def fusing(function):
    return lambda core, dst, *tiles: core.fused(dst, function, *tiles)


def loops(function, shape, type_, *arrays):
    program = record(one_step(fusing(function), shape, type_, *arrays)).program
    (work,) = [work for work, _ in program.streams[0] if isinstance(work, VectorFunction)]
    return list(work.loops)


@pytest.mark.parametrize("type_", [pl.float16, pl.bfloat16, pl.float32])
@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("add", Fraction.__add__),
        ("sub", Fraction.__sub__),
        ("mul", Fraction.__mul__),
        ("div", Fraction.__truediv__),
        ("max", max),
        ("min", min),
    ],
)
def test_arithmetic_is_the_exact_result_rounded_to_the_type(name, exact, type_):
    a, b = np.random.default_rng(0).normal(0, 4, (2, 200)).astype(type_.numpy)
    tenth = np.full(200, 0.1).astype(type_.numpy)  # a scalar is rounded first
    with_tile = compute(lambda core, *tiles: getattr(core, name)(*tiles), (200,), type_, a, b)
    with_scalar = compute(lambda core, *tiles: getattr(core, f"{name}s")(*tiles, 0.1), (200,), type_, a)
    for got, other in ((with_tile, b), (with_scalar, tenth)):
        wanted = [float(exact(Fraction(float(x)), Fraction(float(y)))) for x, y in zip(a, other, strict=True)]
        assert np.array_equal(got, pl.convert(np.array(wanted), "f64", type_))


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("exp", [0, 1, 12, -np.inf], [1, 2.71875, np.inf, 0]),
        ("ln", [1, 2, 0, -1], [0, 0.693359375, -np.inf, np.nan]),
        ("sqrt", [4, 2], [2, 1.4140625]),
        ("rsqrt", [4, 0], [0.5, np.inf]),
        ("reciprocal", [4, 3], [0.25, 0.333251953125]),
        ("abs", [-3, 2], [3, 2]),
        ("relu", [-3, 2], [0, 2]),
    ],
)
def test_unary_operations(name, given, expected):
    got = compute(lambda core, *tiles: getattr(core, name)(*tiles), (len(given),), F16, F16(given))
    np.testing.assert_array_equal(got, expected)


def test_integers_wrap():
    assert compute(lambda core, y, x: core.muls(y, x, 2), (2,), "int16", np.int16([20000, -3])).tolist() == [-25536, -6]


def test_a_count_leaves_the_rest_alone():
    def body(core, y, x):
        core.fill(y, 7)
        core.adds(y, x, 1, 2)

    assert compute(body, (4,), F32, F32([1, 2, 3, 4])).tolist() == [2, 3, 7, 7]


def test_rows_and_columns_broadcast():
    x, down, across = F32([[1, 2, 3], [4, 5, 6]]), F32([[10], [20]]), F32([1, 0, -1])
    got = compute(fusing(lambda x, down, across: (x + down) * across), (2, 3), F32, x, down, across)
    assert got.tolist() == [[11, 0, -13], [24, 0, -26]]
    assert compute(lambda core, y, x: core.broadcast(y, x), (2, 2), F32, down).tolist() == [[10, 10], [20, 20]]


@pytest.mark.parametrize("shape", [(3,), (3, 1)])
@pytest.mark.parametrize("name", ["sum", "max", "min"])
def test_row_reductions(name, shape):
    x = np.random.default_rng(0).integers(-99, 99, (3, 201)).astype(F32)
    got = compute(lambda core, *tiles: getattr(core, f"reduce_{name}")(*tiles), shape, F32, x)
    assert np.array_equal(got.ravel(), getattr(x, name)(axis=1))


def test_a_sum_rounds_at_each_step():
    # (2048 + 1) + (1 + 0): float16 loses each 1 by itself, and would keep their sum.
    assert compute(lambda core, y, x: core.reduce_sum(y, x), (1,), F16, F16([2048, 1, 1, 0])) == 2048
    assert compute(lambda core, y, x: core.reduce_sum(y, x), (1,), F16, F16([2048, 0, 1, 1])) == 2050


def test_compare_packs_bits_and_select_reads_them():
    x = F32([5, 0, 0, 5, 0, 0, 0, 0, 0, 5])
    assert compute(lambda core, y, x: core.compare(y, x, 1, "GT"), (2,), "uint8", x).tolist() == [0b1001, 0b10]
    got = compute(lambda core, y, mask, x: core.select(y, mask, x, -1), (10,), F32, np.uint8([0b11, 0b10]), x)
    assert got.tolist() == [5, 0, -1, -1, -1, -1, -1, -1, -1, 5]


def test_a_fused_function_has_the_bits_of_numpy_in_the_same_types():
    def function(x, y):
        x = x * y
        x += 0.3
        return np.where((x > 0) & ~(y >= 1), x**2 / (abs(y) + 1), -np.minimum(x, y)).astype(F32)

    x, y = np.random.default_rng(0).normal(size=(2, 5, 77)).astype(F16)
    assert compute(fusing(function), (5, 77), F32, x, y).tobytes() == function(x, y).tobytes()


def test_numbers_take_the_type_of_the_tiles():
    function = fusing(lambda x: np.sqrt(4) * np.where(~(np.float64(2) <= x), 1, 0.25))
    assert compute(function, (2,), F16, F16([1, 2])).tolist() == [2, 0.5]


def test_two_results_may_replace_their_sources():
    def body(core, dst, a, b):
        core.fused((a, b), lambda a, b: (b, a), a, b)
        core.sub(dst, a, b)

    assert compute(body, (1,), F32, F32([1]), F32([5])) == 4


def test_the_loop_follows_from_the_expression():
    def function(x, y, unused):
        square = x * x
        return (square + square + 1) * np.exp(y)

    x = np.zeros(1000, F16)
    assert loops(function, x.shape, F16, x, x, x) == [
        pl.Loop(8, 2, 1, ("mul", "add", "adds", "exp_16", "mul"), ("exp_16", "mul"))
    ]


def test_the_widest_type_sets_the_lanes_and_padded_rows_share_no_register():
    dense, padded = np.zeros((8, 16), F16), np.zeros((8, 17), F16)
    assert [loops(lambda x: x.astype(F32), x.shape, F32, x)[0].iterations for x in (dense, padded)] == [2, 8]


def test_a_reduction_is_a_sweep_of_its_own():
    x = np.zeros((4, 200), F32)
    assert loops(lambda x: x * (1 / x.sum(axis=-1, keepdims=True)), x.shape, F32, x) == [
        pl.Loop(16, 1, 0, ("add",), ("add",)),
        pl.Loop(16, 1, 1, ("mul",), ("mul",)),
        pl.Loop(4, 0, 0, ("reduce_sum", "div"), ("reduce_sum", "div")),
    ]


def test_fusing_saves_the_trips_through_ub():
    def apart(core, y, x):
        core.muls(y, x, 2)
        core.adds(y, y, 1)

    x = np.zeros(6400, F32)  # 100 registers, each one cycle for each trip
    slow, fast = (
        cycles(one_step(body, x.shape, F32, x), ideal_chip()) for body in (apart, fusing(lambda x: x * 2 + 1))
    )
    assert slow - fast == 100


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda core, y, x, h, i: core.add(y, x, h), "one type, not float32 and float16"),
        (lambda core, y, x, h, i: core.abs(y, h), "the result is float16"),
        (lambda core, y, x, h, i: core.add(y, x, x[:, :8]), r"\[2, 16\] and \[2, 8\] do not match"),
        (lambda core, y, x, h, i: core.abs(y, x[:, :8]), "slice them alike"),
        (lambda core, y, x, h, i: core.abs(y[:, 1:], x[:, 1:]), "misaligned"),
        (lambda core, y, x, h, i: core.abs(y[:, :9], x.view((2, 9), pitch=9)), "misaligned: the rows"),
        (lambda core, y, x, h, i: core.abs(y, x, 8), "a count is for flat tiles"),
        (lambda core, y, x, h, i: core.exp(i, i), "no exp for int32"),
        (lambda core, y, x, h, i: core.adds(i, i, 0.5), "int32 cannot hold the constant 0.5"),
        (lambda core, y, x, h, i: core.abs(y, core.queue(pl.VECIN, 8, F32)), "alloc or deque"),
        (lambda core, y, x, h, i: core.compare(y, x, x, "lt"), r"is \[2, 2\] of uint8"),
        (lambda core, y, x, h, i: core.compare(y, x, x, "less"), "unknown comparison"),
        (lambda core, y, x, h, i: core.cast(i.view(3, "int4"), h.view(3)), "cast in pairs"),
        (fusing(lambda x, h, i: np.arctan(x)), "no such use of np.arctan"),
        (fusing(lambda x, h, i: x if x > 0 else -x), "not known when it is recorded"),
        (fusing(lambda x, h, i: x + np.ones(16)), "pass tiles as sources"),
        (fusing(lambda x, h, i: x**0.5), "whole number"),
        (fusing(lambda x, h, i: x - x.max()), "keepdims=True"),
        (fusing(lambda x, h, i: None), "one value for each destination"),
    ],
)
def test_misuse_names_the_line(body, message):
    arrays = [np.zeros((2, 16), type_) for type_ in (F32, F16, np.int32)]
    with pytest.raises(pl.KernelFault, match=rf"test_vector_math.py:\d+: .*{message}"):
        record(one_step(body, (2, 16), F32, *arrays))


def test_padding_around_each_row():
    @pl.kernel
    def pad(launch, flat: bool, left: int):
        x, y = launch.input("x", (2, 3), F32), launch.output("y", (2, 8), F32)
        launch.cores = 1

        @launch.on_vector_cores
        def program(core):
            tile = core.buffer(pl.VECCALC, 16 if flat else (2, 8), F32)
            core.copy(tile, x, fill=-1, left=left)
            core.barrier()
            core.copy(y, tile)

    for flat, left in ((False, 2), (True, 2), (True, 0)):
        launch = record(pad, flat=flat, left=left)
        sanitize(launch.program)
        y = simulate(launch.program, launch.chip, inputs={"x": F32([[1, 2, 3], [4, 5, 6]])}).outputs["y"]
        assert y.tolist() == [[-1] * left + row + [-1] * (5 - left) for row in ([1, 2, 3], [4, 5, 6])]
    with pytest.raises(pl.KernelFault, match="at most 32 B"):
        record(pad, flat=True, left=9)


@pl.kernel
def between_guards(launch, columns: int, aligned: bool):
    x, y = launch.input("x", (4, columns), F32), launch.output("y", (6, 144), F32)
    launch.cores = 1

    @launch.on_vector_cores
    def program(core):
        guards, rows = core.buffer(pl.VECCALC, (6, 144), F32), core.buffer(pl.VECCALC, (4, columns), F32)
        core.fill(guards, -7)
        core.copy(rows, x)
        core.barrier()
        core.copy(y, guards)
        core.barrier()
        core.copy(y[1:5, 8 : 8 + columns], rows, aligned=aligned)


@pytest.mark.parametrize(("columns", "aligned"), [(126, False), (128, False), (128, True)])
def test_a_copy_leaves_its_neighbours_alone(columns, aligned):
    launch = record(between_guards, columns=columns, aligned=aligned)
    x = np.arange(4 * columns, dtype=F32).reshape(4, -1)
    expected = np.pad(x, ((1, 1), (8, 136 - columns)), constant_values=-7)
    assert np.array_equal(simulate(launch.program, launch.chip, inputs={"x": x}).outputs["y"], expected)


def test_an_aligned_copy_refuses_a_ragged_row():
    with pytest.raises(pl.KernelFault, match=r"test_vector_math.py:\d+: .*whole 32 B blocks.*504 B"):
        record(between_guards, columns=126, aligned=True)


@pl.kernel
def pass_along(launch, mixed: bool = False, synchronised: bool = True, cores: int = 3):
    """Each AIV stores its number, and then reads its neighbour's."""
    count = cores * 2 if mixed else cores
    board, y = launch.workspace("board", (count, 8), F32), launch.output("y", (count, 8), F32)
    launch.cores = cores

    def vector(core):
        tile = core.buffer(pl.VECCALC, 8, F32)
        core.fill(tile, core.index)
        core.barrier()
        core.copy(board[core.index], tile)
        core.sync_all(mixed) if synchronised else core.barrier()
        core.copy(tile, board[(core.index + 1) % count])
        core.barrier()
        core.copy(y[core.index], tile)

    if mixed:
        launch.on_cores(lambda cube, vectors: (cube.sync_all(mixed), *map(vector, vectors)))
    else:
        launch.on_vector_cores(vector)


@pytest.mark.parametrize("chip", ["ascend950pr", "ascend910b1"])
@pytest.mark.parametrize(("mixed", "expected"), [(False, [1, 2, 0]), (True, [1, 2, 3, 4, 5, 0])])
def test_sync_all_orders_the_cores(chip, mixed, expected):
    launch = record(pass_along, chip, mixed=mixed)
    sanitize(launch.program)
    assert simulate(launch.program, launch.chip, inputs={}).outputs["y"][:, 0].tolist() == expected
    with pytest.raises(pl.KernelFault, match="race"):
        sanitize(record(pass_along, chip, synchronised=False).program)


def test_sync_all_cannot_span_waves():
    with pytest.raises(pl.KernelFault, match=r"deadlock.*all 65 blocks.*first 64"):
        record(pass_along, cores=65)
