"""The vector calls that work element by element, and the mask. Each model follows the manual, in NumPy."""

import numpy as np
import pytest

import perfmodel
import perfmodel.lang as pl
from perfmodel import InputError, KernelFault
from tests.ascendc.vector_cases import NEW, OLD, Cases, places

case = Cases()
halves, floats, shorts, ints = (lambda *v, t=t: np.array(v, t) for t in ("f2", "f4", "i2", "i4"))


@case("float", "Add(d, a, b, 70); Muls(c, a, 0.5f, 3); Abs(d[128], b, 65)")
def counts(d, a, b, c):
    d[:70], c[:3], d[128:193] = a[:70] + b[:70], a[:3] / 2, abs(b[:65])


@case("half", "Sub(d, a, b, 40, 3, {2, 1, 3, 16, 9, 1})")
def strides(d, a, b, c):
    d[places(d, range(40), 3, 2, 16)] = a[places(a, range(40), 3, 1, 9)] - b[places(b, range(40), 3, 3, 1)]


@case("int16_t", "uint64_t mask[] = {0x30005, 1ull << 63}; Maxs(d, a, 3, mask, 2, {1, 2, 8, 16})")
def bit_mask(d, a, b, c):
    lanes = [0, 2, 16, 17, 127]
    d[places(d, lanes, 2)] = np.maximum(a[places(a, lanes, 2, 2, 16)], 3)


@case("float", "Mul(d, a, b, 64, 4, {1, 1, 0, 8, 8, 1})")
def one_block_for_each_row(d, a, b, c):
    d[:256] = (a[:256].reshape(4, 8, 8) * b[:32].reshape(4, 1, 8)).ravel()


@case("float", "Add(d, a, d, 64, 5, {1, 1, 1, 0, 8, 0})")
def repeats_that_accumulate(d, a, b, c):
    d[:64] += a[:320].reshape(5, 64).sum(0)


@case("float", "Add(d, a, d, 64, 3, {1, 1, 1, 8, 8, 0})")
def later_repeats_see_the_first(d, a, b, c):
    d[:64] += a[:64]
    d[64:192] = a[64:192] + np.tile(d[:64], 2)


@case(
    "half",
    "SetVectorMask<T>(1, 2); Adds<T, false>(d, a, 1, MASK_PLACEHOLDER, 2, {}); ResetMask();"
    "Relu<T, false>(c, a, 0, 1, {})",
)
def mask_from_outside(d, a, b, c):
    d[[1, 64, 129, 192]], c[:128] = a[[1, 64, 129, 192]] + 1, np.maximum(a[:128], 0)


@case(
    "float",
    "Duplicate(d, 1, 5, 1, 1, 8); Duplicate<T, false>(a, 2, 0, 1, 1, 8); Duplicate(b, 3, 1);"
    "Duplicate<T, false>(c, 4, 0, 1, 1, 8)",
)
def a_mask_stays_until_a_count_resets_it(d, a, b, c):
    d[:5], a[:5], b[0], c[:64] = 1, 2, 3, 4


@case(
    "half",
    "SetMaskCount(); SetVectorMask<T, MaskMode::COUNTER>(130);"
    "Adds<T, false>(d, a, 1, MASK_PLACEHOLDER, 9, {2, 2, 16, 16}); Min(c, a, b, 300, 1, {})",
)
def counter_mode(d, a, b, c):
    taken = places(d, range(128), 2, 2, 16).ravel()[:130]
    d[taken], c[:300] = a[taken] + 1, np.minimum(a, b)[:300]


@case(
    "float", "set_mask_count(); set_vector_mask(0, 150); MulAddDst<T, T, false>(d, a, b, 0, 1, {1, 1, 1, 0, 8, 8})", OLD
)
def a_tail_accumulates_too(d, a, b, c):
    np.add.at(d, np.arange(150) % 64, (a * b)[:150])


@case("float", "SetMaskCount(); SetVectorMask<T, MaskMode::COUNTER>(100); Muls<T, false>(d, a, 2, 1)", OLD)
def a_count_from_outside(d, a, b, c):
    d[:100] = 2 * a[:100]


@case("float", "Add(d, a, b, 0); Exp(d, a, 64, 0, {}); Add(d, a, b, uint64_t(0), 1, {})", OLD)
def no_elements(d, a, b, c):
    pass


@case("int32_t", "Copy(d, a, 8, 4, {1, 1, 1, 8}); SetMaskCount(); Copy(c, b, 72, 2, {1, 2, 16, 1})")
def copy_keeps_its_repeats_in_counter_mode(d, a, b, c):
    d[:32] = a[:256].reshape(4, 64)[:, :8].ravel()
    c[places(c, range(72), 2, 1, 16)] = b[places(b, range(72), 2, 2, 1)]


@case(
    "float",
    "Sqrt(d, a, 2); Rsqrt(d[8], a, 2); Reciprocal(d[16], a, 2); Ln(d[24], b, 1); Exp(d[32], c, 1); Div(d[40], b, a, 2)",
    a=floats(4, 16),
    b=floats(1, 2),
    c=floats(0),
)
def functions(d, a, b, c):
    d[[0, 1, 8, 9, 16, 17, 24, 32, 40, 41]] = 2, 4, 0.5, 0.25, 0.25, 0.0625, 0, 1, 0.25, 0.125


@case(
    "float", "Subs(d, 5, a, 8); Subs(d[8], a, b[3], 8); Subs<BinaryDefaultType, true, left>(c, a[1], b, 10, 2, {})", NEW
)
def a_scalar_on_either_side(d, a, b, c):
    d[:8], d[8:16] = 5 - a[:8], a[:8] - b[3]
    c[places(c, range(10), 2)] = a[1] - b[places(b, range(10), 2)]


@case(
    "int32_t",
    "Div(d, a, b, 4); Mull(c, c[8], a[8], b[8], 1)",
    NEW,
    a=ints(7, -7, 7, -7, 0, 0, 0, 0, -2039520159),
    b=ints(2, 2, -2, -2, 0, 0, 0, 0, -1791575569),
)
def integers(d, a, b, c):
    d[:4], c[0], c[8] = (3, -3, -3, 3), -1560359025, 850752575


@case(
    "int16_t",
    "ShiftLeft(d, a, 1, 1); ShiftLeft(d[16], a, 3, 1); ShiftRight(d[32], a, 3, 1);"
    "ShiftRight(As<uint16_t>(c), As<uint16_t>(a), 1, 1); Not(c[16], a, 1); Or(c[32], a, b, 1)",
    a=np.array([0xAAAA], "u2"),
    b=shorts(1),
)
def shifts_keep_the_sign(d, a, b, c):
    d.view("u2")[[0, 16, 32]], c.view("u2")[[0, 16, 32]] = (0xD554, 0xD550, 0xF555), (0x5555, 0x5555, 0xAAAB)


@case("int16_t", "ShiftRight(d, a, 5, 2, 1, {}, true)", OLD, a=shorts(17, 15))
def a_shift_that_rounds(d, a, b, c):
    d[:2] = 1, 0


@case(
    "half",
    "Axpy(d, a, 2, 16); FusedMulAdd(d[16], a, b, 16); MulAddRelu(d[32], a, b, 16); SubRelu(d[48], a, b, 16);"
    "LeakyRelu(c, a, 0.25, 16)",
    a=np.arange(-8, 8, dtype="f2") + 0.5,
)
def compounds(d, a, b, c):
    x, y = a[:16], b[:16]
    d[:64] = *(d[:16] + 2 * x), *(x * d[16:32] + y), *np.maximum(x * d[32:48] + y, 0), *np.maximum(x - y, 0)
    c[:16] = np.where(x < 0, x / 4, x)


@case("float", "MulAddDst(d, As<half>(a), As<half>(a), 64, 2, {1, 1, 1, 8, 4, 4})", a=np.full(128, 2047, "f2"))
def a_product_of_halves_is_exact_in_float(d, a, b, c):
    d[:128] += 2047**2


@case(
    "half",
    "AddReluCast(As<int8_t>(d), a, b, 4); MulCast(As<uint8_t>(c), a, b, 4)",
    a=halves(1, 1, 3, 200),
    b=halves(0, 0.5, -4, 2),
)
def compounds_that_cast(d, a, b, c):
    d.view("i1")[:4], c.view("u1")[:4] = (1, 2, 0, 127), (0, 0, 0, 255)


@case(
    "half",
    "Cast(As<int32_t>(d), a, RoundMode::CAST_FLOOR, 3, 2, {1, 1, 8, 4});"
    "Cast(As<int4b_t>(c), a, RoundMode::CAST_ROUND, 4)",
    a=halves(-1.5, 2.5, 9, 1),
)
def casts(d, a, b, c):
    d.view("i4")[[0, 1, 2, 64, 65, 66]], c.view("u1")[:2] = (-2, 2, 9, *a[64:67]), (0x3E, 0x17)


@case(
    "int32_t", "SetDeqScale(half(0.5)); Cast(As<half>(d), a, RoundMode::CAST_NONE, 8); AddDeqRelu(As<half>(c), a, b, 8)"
)
def scaled_casts(d, a, b, c):
    d.view("f2")[:8], c.view("f2")[:8] = a[:8] / 2, np.maximum(a[:8] + b[:8], 0) / 2


@case("int16_t", "SetDeqScale(10, -3, true); CastDequant<int8_t, T, false, true>(As<int8_t>(d), a, 160)")
def dequantising_fills_half_blocks(d, a, b, c):
    d.view("i1")[:320].reshape(10, 32)[:, 16:] = np.clip(10 * a[:160] - 3, -128, 127).reshape(10, 16)


@case(
    "int16_t",
    "VdeqInfo info; for (int i = 0; i < 16; ++i) info.vdeqScale[i] = i; SetDeqScale(As<uint64_t>(c), info);"
    "CastDequant<uint8_t, T, true, false>(As<uint8_t>(d), a, 32)",
)
def dequantising_by_lane(d, a, b, c):
    c.view("u8")[:16] = np.arange(16, dtype="f4").view("u4")
    d.view("u1")[:64].reshape(2, 32)[:, :16] = np.clip(a[:32].reshape(2, 16) * np.arange(16), 0, 255)


@case(
    "half",
    "Add(d, a, a, 2); SetCtrlSpr<48, 48>(0); Add(d[16], a, a, 2);"
    "Cast(d[32], As<float>(b), RoundMode::CAST_NONE, 1); Duplicate(c, GetCtrlSpr<59, 60>(), 1)",
    a=halves(60000, -np.inf),
    b=floats(1e6),
)
def saturation_of_floats(d, a, b, c):
    d[[0, 1, 16, 17, 32]], c[0] = (np.inf, -np.inf, 65504, -65504, 65504), 2


@case(
    "int32_t",
    "Cast(As<int16_t>(d), a, RoundMode::CAST_NONE, 1); SetSaturationFlag<SaturationMode::CAST>(false);"
    "Cast(As<int16_t>(c), a, RoundMode::CAST_NONE, 1)",
    OLD,
    a=ints(0x12345),
)
def saturation_of_integers(d, a, b, c):
    d.view("i2")[0], c.view("i2")[0] = 32767, 0x2345


@case(
    "half",
    "Truncate<T, RoundMode::CAST_CEIL>(d, a, 2); ExpSub(As<float>(c), a, a, 2); AbsSub(d[16], a, b, 2);"
    "Duplicate(d[32], a[1], 3)",
    NEW,
    a=halves(-1.5, 2.25),
)
def calls_of_the_950(d, a, b, c):
    d[:2], c.view("f4")[:2], d[16:18], d[32:35] = (-1, 3), 1, abs(a - b)[:2], 2.25


@case("int32_t", "CreateVecIndex(d, 5, 70); CreateVecIndex(c, -1, 10, 2, 2, 16)")
def indices(d, a, b, c):
    d[:70], c[places(c, range(10), 2, 2, 16)] = np.arange(5, 75), [np.arange(-1, 9), np.arange(63, 73)]


@case("int32_t", "d.SetSize(100); d = a * b; c.SetSize(9); c = a & b")
def operators(d, a, b, c):
    d[:100], c[:9] = (a * b)[:100], (a & b)[:9]


@case(
    "half",
    "NumericLimits<T>::Lowest(d, 2); NumericLimits<T>::SignalingNaN(a, 1); NumericLimits<float>::Min(As<float>(c), 1)",
    NEW,
)
def limits(d, a, b, c):
    d[:2], a.view("u2")[0], c.view("f4")[0] = -65504, 0x7D00, 2.0**-126


@case.each
def test_results(tmp_path, number, chip):
    case.check(tmp_path, number, chip)


@pytest.mark.parametrize("chip", [NEW, OLD])
def test_right_calls_break_no_rule(tmp_path, chip):
    warnings = case.together(tmp_path, chip).run.warnings
    assert [warning for warning in warnings if not ("estimate" in warning or "approximation" in warning)] == []


@pytest.mark.parametrize(
    ("number", "message"),
    [
        (case.alone("float", "Add(d[1], a, b, 8)"), "misaligned: Add uses .* from byte 4"),
        (case.alone("float", "Abs(d, a, 64, 1, {0, 1, 8, 8})"), "several blocks of one repeat to the same place"),
        (case.alone("float", "Abs(d[64], d, 128)"), "overlaps the source"),
        (case.alone("float", "SetMaskCount(); Abs<T, false>(d, a, 0, 1, {})"), "counter mode but holds no count"),
        (case.alone("half", "Cast(As<int4b_t>(d), a, RoundMode::CAST_RINT, 3)"), "cast in pairs"),
        (case.alone("float", "SetCtrlSpr<53, 53>(1)"), "setting bits 53 to 53 of CTRL to 1 is not modelled"),
        (case.alone("float", "Subs(d, a, 1, 8)"), "Subs, which .* does not have"),
    ],
)
def test_refusals(tmp_path, number, message):
    with pytest.raises((InputError, KernelFault), match=message):
        case.run(tmp_path, number, OLD)


DOUBTFUL = case.alone("float", "Adds<T, false>(d, a, 1, 2); Abs(c, a, 100, 1, {}); Abs(b, a, 0)")


def test_doubtful_calls_warn(tmp_path):
    warnings = "\n".join(case.run(tmp_path, DOUBTFUL, NEW).run.warnings)
    assert "goes by its count, 2," in warnings
    assert "counts 100 elements, but a repeat has only 64" in warnings
    assert "Abs has no elements" in warnings


TIMED = case.alone(
    "float",
    "Add(d, a, b, 500); Muls(d, a, 2, 500); Rsqrt(d, a, 500); Cast(As<half>(d), a, RoundMode::CAST_RINT, 500);"
    "Duplicate(d, 1, 500); Compare(As<uint8_t>(c), a, b, CMPMODE::LT, 512);"
    "Select(d, As<uint8_t>(c), a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, 512); ReduceSum(d, a, b, 500);"
    "Duplicate(As<uint32_t>(c), 0, 500); Gather(d, a, As<uint32_t>(c), 0, 500)",
)


@pl.kernel
def same_calls(launch):
    launch.cores = 1

    @launch.on_vector_cores
    def program(core):
        d, a, b, c = (core.buffer(pl.VECCALC, (512,), pl.float32) for _ in range(4))
        bits, offsets = c.view(64, pl.uint8), c.view(512, pl.uint32)
        core.add(d, a, b, 500)
        core.muls(d, a, 2, 500)
        core.rsqrt(d, a, 500)
        core.cast(d.view(512, pl.float16), a, "rint", 500)
        core.fill(d, 1, 500)
        core.compare(bits, a, b, "lt", 512)
        core.select(d, bits, a, b, 512)
        core.reduce_sum(d, a, 500)
        core.fill(offsets, 0, 500)
        core.gather(d, a, offsets, 500)


@pytest.mark.parametrize("chip", [NEW, OLD])
def test_a_count_costs_what_the_language_does(tmp_path, chip):
    source, python = (
        case.run(tmp_path, TIMED, chip).run,
        perfmodel.run({"kernel": f"{__file__}:same_calls", "chip": chip}).runs[0],
    )
    assert source.pipes["AIV vector"]["busy_us"] == python.pipes["AIV vector"]["busy_us"]
