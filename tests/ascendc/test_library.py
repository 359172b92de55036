"""The library calls whose instructions are estimated. Expected values are the manual's, or plain Python and NumPy."""

import math

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_allclose

import perfmodel
from perfmodel.chip import load_chip
from tests.ascendc.library_cases import UNTOUCHED, Calls, uniform
from tests.ascendc.support import run_kernel

A2 = "ascend910b4"


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def gelu(x):
    return x / 2 * (1 + math.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


# Each fills eight floats from f.a and f.b, which lie in (0, 1), and f.c, which is in (-9, 9).
ELEMENTWISE = {
    **{
        f"{name}(dst, f.a, 8)": lambda a, b, c, name=name: getattr(math, name.lower())(a)
        for name in ("Log", "Log2", "Log10", "Asin", "Acos", "Atanh", "Erfc", "Lgamma")
    },
    **{
        f"{name}(dst, First(f.c, 8), tmp)": lambda a, b, c, name=name: getattr(math, name.lower())(c)
        for name in ("Sin", "Cos", "Tan", "Atan", "Sinh", "Cosh", "Tanh", "Asinh", "Erf", "Ceil", "Floor", "Trunc")
    },
    "Exp<float, 12>(dst, f.c, 8)": lambda a, b, c: math.exp(c),
    "Frac(dst, f.c, 8)": lambda a, b, c: math.modf(c)[0],
    "Sign(dst, f.c, 8)": lambda a, b, c: math.copysign(1, c),
    "Fmod(dst, f.c, f.a, 8)": lambda a, b, c: math.fmod(c, a),
    "Power(dst, f.a, f.c, 8)": lambda a, b, c: a**c,
    "Power(dst, 2.0f, First(f.c, 8))": lambda a, b, c: 2**c,
    "Power(dst, f.c, 3.0f, tmp, 8)": lambda a, b, c: c**3,
    "ClampMin(dst, f.c, 1.5f, 8)": lambda a, b, c: max(c, 1.5),
    "ClampMax(dst, f.c, tmp, 1.5f, 8)": lambda a, b, c: min(c, 1.5),
    "Sigmoid(dst, f.c, 8)": lambda a, b, c: sigmoid(c),
    "Silu(dst, f.c, 8)": lambda a, b, c: c * sigmoid(c),
    "Swish(dst, f.c, 8, 0.5f)": lambda a, b, c: c * sigmoid(c / 2),
    "Gelu(dst, f.a, 8)": lambda a, b, c: gelu(a),
    "SwiGLU(dst, f.a, f.c, 2.0f, 8)": lambda a, b, c: a * c * sigmoid(2 * c),
    "GeGLU(dst, f.c, f.a, 8)": lambda a, b, c: c * gelu(a),
    "ReGlu(dst, f.a, f.c, 8)": lambda a, b, c: a * max(c, 0),
    "Adds(dst, f.b, 0.0f, 8); Axpy(dst, f.a, 3.0f, tmp, 8)": lambda a, b, c: 3 * a + b,
}
NEWER = {
    "Fma(dst, f.a, f.b, f.c, 8)": lambda a, b, c: a * b + c,
    "Hypot(dst, f.a, f.c, 8)": lambda a, b, c: math.hypot(a, c),
    "Rint(dst, f.c, 8)": lambda a, b, c: round(c),
    "Clamp(dst, f.c, f.a, 4.0f, 8)": lambda a, b, c: min(max(c, a), 4),
    "SinCos(f.y, dst, f.c, 8)": lambda a, b, c: math.cos(c),
}


def in_turn(table):
    return "".join(f"{{ auto dst = f.x[{8 * place}]; {code}; }}" for place, code in enumerate(table))


SOFTMAX = "SoftMaxTiling tiling; SoftMaxShapeInfo info{4, 16, 4, 13};"
NORM = "ge::Shape shape({1, 4, 16, 16});"
CALLS = Calls(
    elementwise=in_turn(ELEMENTWISE),
    newer=in_turn(NEWER),
    faster="FasterGelu(h.x, h.a, 4); FasterGeluV2(h.y, h.b, 4); Round(h.z, h.c, 4)",
    logic="""IsNan(f.x, f.a, 4); IsFinite(truth.x[32], f.a, 4); LogicalXor(truth.x[64], i.b, i.c, 4);
        LogicalAnds(truth.x[96], i.b, 7, 4); BitwiseAnd(i.y, i.b, i.c, 4); Power(i.y[8], i.b, i.c, 4);
        Where(i.z, i.b, 9, truth.x[32], 4)""",
    softmax=f"{SOFTMAX} SoftMax(h.x, f.y, f.z, h.a, tiling, info)",
    flash="""SoftMaxTiling tiling;
        SoftMaxFlashV2TilingFunc(ge::Shape({4, 16}), 4, 4, 0, tiling, true);
        SoftmaxFlashV2<float>(f.x, f.y, f.z, f.a, f.c, f.y, f.z, tiling);
        SoftmaxFlashV2<float, true>(f.x, f.y, f.z, f.b, f.c, f.y, f.z, tmp, tiling)""",
    adjust=f"{SOFTMAX} u8.x.SetValue(0, AdjustSoftMaxRes(f.a, f.b, 0x40000000, -1.0f, info))",
    nz=f"{SOFTMAX} SoftMax<float, false, false, true>(f.x, f.y, f.z, f.a, tiling, info)",
    norms=f"""{NORM} LayerNormTiling layer; RmsNormTiling rms;
        GetLayerNormNDTilingInfo(shape, 0, 4, false, layer);
        LayerNorm(f.x, f.y, f.y[8], f.a, f.b, f.c, 0.5f, layer);
        GetRmsNormTilingInfo(ge::Shape({{1, 4, 16}}), ge::Shape({{1, 4, 13}}), 0, 4, rms);
        RmsNorm(f.z, f.a, f.b, 0.5f, rms)""",
    groups="""GroupNormTiling group; BatchNormTiling batch; ge::Shape shape({8, 2, 4});
        GetGroupNormNDTilingInfo(ge::Shape({2, 4, 2, 4}), 0, 4, false, 2, group);
        GroupNorm(f.x, f.y, f.y[8], f.a, f.b, f.c, 0.5f, group);
        GetBatchNormNDTilingInfo(shape, shape, 0, 4, false, batch);
        BatchNorm(f.z, f.y[16], f.y[24], f.a, f.b, f.c, 0.5f, batch)""",
    welford="""Duplicate(f.x, 0.0f, 16);
        for (int n = 0; n < 3; ++n) {
            static constexpr WelfordUpdateConfig keeps{true};
            auto to = f.x[16 * n + 16], from = f.x[16 * n];
            WelfordUpdateParam para{1, 8, n < 2 ? 8u : 5u, 1.0f / (n + 1)};
            WelfordUpdate<float, float, false, keeps>(to, to[8], from, from[8], f.a[8 * n], para);
        }
        WelfordFinalize(f.y, f.z, f.x[48], f.x[56], WelfordFinalizePara{3, 8, 3, 5, 2, 3, 1.0f / 8, 1.0f / 21})""",
    untiled="LayerNorm(f.x, f.y, f.z, f.a, f.b, f.c, 0.5f, LayerNormTiling())",
    reduce="""uint32_t shape[] = {3, 5};
        ReduceSum<float, Pattern::Reduce::AR>(f.x, f.a, shape, true);
        ReduceMax<float, Pattern::Reduce::RA, true>(f.y, f.a, tmp, shape, true)""",
    sums="Sum(h.x, h.a, {1, 16, 4}); Mean<half, float>(h.y, h.a, {1, 16, 4})",
    running="""static constexpr CumSumConfig down{false, false, true};
        CumSum<float, down>(f.x, f.y, f.a, {3, 8})""",
    shapes="""uint32_t to[] = {3, 5}, from[] = {3, 1}; PadTiling pad; UnPadTiling unpad;
        Broadcast<float, 2, 1>(f.x, f.a, to, from);
        PadTilingFunc(ge::Shape({8, 5}), ge::Shape({8, 5}), 0, 4, pad);
        Pad(f.y, f.a, PadParams{1, 2, -7}, pad);
        UnPadTilingFunc(ge::Shape({4, 8}), 0, 4, unpad);
        UnPad(f.z, f.a, UnPadParams{0, 3}, unpad);
        Arange(i.b, 5, 3, 4)""",
    wrong_axis="uint32_t to[] = {3, 8}, from[] = {3, 1}; Broadcast<float, 2, 0>(f.x, f.a, to, from)",
    filters="""DropOut(f.x, f.a, u8.b, 0.5f, {2, 8, 32}); DropOut(f.y, f.a, u8.c, 0.25f, {2, 8, 1});
        Select(f.z, f.a, -1.0f, u8.b, tmp, SelectWithBytesMaskShapeInfo{2, 8, 32})""",
    quant="AscendQuant(s8.x, f.a, 2.0f, 0.5f, 32); AscendQuant(s8.y, h.b, First(h.c, 32), half(1), 32, 64)",
    quantize="""static constexpr QuantizeConfig token{QuantizePolicy::PER_TOKEN, true, RoundMode::CAST_FLOOR};
        static constexpr QuantizeConfig group{QuantizePolicy::PER_GROUP, false};
        Quantize<token>(s8.x, f.a, f.b, 0.25f, {2, 32});
        Quantize<group>(s8.y.ReinterpretCast<fp8_e4m3fn_t>(), f.a, f.b, 0, {1, 64, 32})""",
    sort="""LocalTensor<half> scores;
        Concat(scores, h.a, h.c, 4);
        Sort<half, true>(h.z, scores, u.b, tmp.ReinterpretCast<half>(), 2);
        Extract(h.x, u.y, h.z, 2)""",
    top="""TopK<float>(f.x, i.y, f.a, i.b, truth.c, 3, TopkTiling(), {2, 32, 32}, false);
        Sort(i.z, u.z[8], i.b, 5)""",
    batches="Tanh(f.x, f.a, First(tmp, u.b.GetValue(0)), 2048)",
    in_place="Sigmoid(f.a, f.a, 8); Tanh(f.x, f.b, u8.b, 8)",
    wrong_type="Sigmoid(i.x, i.a, 8)",
)


@pytest.mark.parametrize(
    ("name", "table", "chip"),
    [("elementwise", ELEMENTWISE, "ascend950pr"), ("elementwise", ELEMENTWISE, A2), ("newer", NEWER, "ascend950pr")],
)
def test_elementwise_functions(tmp_path, name, table, chip):
    inputs = uniform(8, 0.1, 0.9), uniform(8, 0.1, 0.9, seed=1), uniform(8, -9, 9, seed=2)
    got = CALLS.run(tmp_path, name, *inputs, chip=chip)
    for row, (code, function) in zip(got("x", (len(table), 8)), table.items(), strict=True):
        assert_allclose(row, list(map(function, *(each.tolist() for each in inputs))), 1e-6, err_msg=code)
    assert "estimated" in got.warnings


def test_the_faster_gelus_and_round_give_the_manuals_examples(tmp_path):
    inputs = [-1.83887, 3.12891, -0.620605, 1.3291], [-1.251, 1.074, -6.137, 0.0841], [3.5, -3.4, 2.5, -0.5]
    got = CALLS.run(tmp_path, "faster", *np.float16(inputs))
    assert_allclose(got("x", 4, np.float16), [-0.0769653, 3.11328, -0.160034, 1.20312], 2e-3)
    assert_allclose(got("y", 4, np.float16), [-0.1411, 0.916, 0, 0.0486], 3e-3)
    assert got("z", 4, np.float16).tolist() == [4, -3, 2, 0]


def test_logic_and_integers(tmp_path):
    got = CALLS.run(tmp_path, "logic", np.float32([1, np.nan, np.inf, 0]), *np.int32([[0, 6, -1, 3], [0, 3, -3, 0]]))
    assert got("x", 4).tolist() == [0, 1, 0, 0]
    assert got("x", (4, 32), np.uint8)[1:, :4].tolist() == [[1, 0, 0, 1], [0, 0, 0, 1], [0, 1, 1, 1]]
    assert got("y", (2, 8), np.int32)[:, :4].tolist() == [[0, 2, -3, 0], [1, 216, -1, 1]]
    assert got("z", 4, np.int32).tolist() == [0, 9, 9, 3]


@pytest.mark.parametrize("chip", ["ascend950pr", A2])
def test_softmax_leaves_padding_out_and_fills_a_block_with_each_statistic(tmp_path, chip):
    x = uniform((4, 16), dtype=np.float16)
    x[:, 13:] = 5
    got, real = CALLS.run(tmp_path, "softmax", x, chip=chip), x[:, :13].astype(np.float64)
    assert_allclose(got("x", (4, 16), np.float16)[:, :13], np.exp(real) / np.exp(real).sum(1)[:, None], 1e-3)
    assert_allclose(got("y", (4, 8)).T, [np.exp(real).sum(1) / np.exp(real.max(1))] * 8, 1e-6)
    assert np.array_equal(got("z", (4, 8)).T, [real.max(1)] * 8)


def test_two_flash_steps_give_the_softmax_of_the_whole_row(tmp_path):
    first, second = uniform((4, 16)), uniform((4, 16), seed=1)
    got, whole = CALLS.run(tmp_path, "flash", first, second), np.hstack([first, second])
    assert_allclose(got("x", (4, 16)) / got("y", (4, 8))[:, :1], np.exp(second) / np.exp(whole).sum(1)[:, None], 1e-5)
    assert_allclose(got("c", (4, 8))[:, 7], np.exp(first.max(1) - whole.max(1)), 1e-5)


def test_adjusting_a_softmax_fills_the_rows_with_that_maximum(tmp_path):
    got = CALLS.run(tmp_path, "adjust", np.zeros((4, 16), np.float32), np.float32([1, 2, 3, 2]).repeat(8))
    assert got("a", (4, 16)).sum(1).tolist() == [0, -16, 0, -16]
    assert got("x", 1, np.uint8) == 1


def standard(x, axis):
    return (x - x.mean(axis, keepdims=True)) / np.sqrt(x.var(axis, keepdims=True) + 0.5)


def test_layer_norm_and_rms_norm(tmp_path):
    x, gamma, beta = uniform((4, 16)), uniform(16, seed=1), uniform(16, seed=2)
    got = CALLS.run(tmp_path, "norms", x, gamma, beta, chip=A2)
    assert_allclose(got("x", (4, 16)), standard(x, 1) * gamma + beta, atol=1e-5)
    assert_allclose(got("y", (2, 8))[:, :4], [x.mean(1), x.var(1)], atol=1e-5)
    assert_allclose(got("z", (4, 16)), x * gamma / np.sqrt((x[:, :13] ** 2).mean(1)[:, None] + 0.5), atol=1e-5)


def test_group_norm_and_batch_norm(tmp_path):
    x, gamma, beta = uniform((8, 8)), uniform((8, 1), seed=1), uniform((8, 1), seed=2)
    got = CALLS.run(tmp_path, "groups", x, gamma, beta)
    by_group = standard(x.reshape(4, 16), 1).reshape(2, 4, 8)
    assert_allclose(got("x", (2, 4, 8)), by_group * gamma[:4] + beta[:4], atol=1e-5)
    assert_allclose(got("z", (8, 8)), standard(x, 0) * gamma + beta, atol=1e-5)


def test_welford_gives_the_mean_and_variance_of_a_row_with_a_tail(tmp_path):
    got = CALLS.run(tmp_path, "welford", x := uniform(21, 0, 9))
    assert_allclose([got("y", 1)[0], got("z", 1)[0]], [x.mean(), x.var()], 1e-5)


@pytest.mark.parametrize(("chip", "pitch"), [("ascend950pr", 5), (A2, 8)])
def test_rows_to_reduce_are_padded_only_on_the_a2(tmp_path, chip, pitch):
    x = np.arange(3 * pitch, dtype=np.float32).reshape(3, pitch)
    got = CALLS.run(tmp_path, "reduce", x, chip=chip)
    assert np.array_equal(got("x", 3), x[:, :5].sum(1))
    assert np.array_equal(got("y", 5), x[2, :5])
    assert np.isnan(got("a", 5)).all(), "isReuseSource gives the source away"
    assert ("ignores srcInnerPad" in got.warnings) == (chip != A2)


def test_sum_rounds_each_pair_and_mean_may_not(tmp_path):
    got = CALLS.run(tmp_path, "sums", np.float16([2048, 1, 1, 0, 99]))
    assert (got("x", 1, np.float16), got("y", 1, np.float16)) == (2048, 512.5)


def test_a_running_sum_down_the_columns(tmp_path):
    got = CALLS.run(tmp_path, "running", np.ones((3, 8), np.float32))
    assert (got("x", (3, 8)).T.tolist(), got("y", 8).tolist()) == ([[1, 2, 3]] * 8, [3] * 8)


def test_broadcast_padding_and_arange(tmp_path):
    got = CALLS.run(tmp_path, "shapes", x := np.arange(40, dtype=np.float32), chip=A2)
    assert got("x", (3, 5)).tolist() == [[0] * 5, [1] * 5, [2] * 5]
    assert got("y", (8, 8)).tolist() == [[-7, *row, -7, -7] for row in x.reshape(8, 5)]
    assert np.array_equal(got("z", (4, 5)), x.reshape(5, 8)[:4, :5])
    assert got("b", 4, np.int32).tolist() == [5, 8, 11, 14]


def test_masks_of_bytes_and_of_bits(tmp_path):
    x, mask = uniform((2, 8)), uniform((2, 32), 0, 2, np.uint8, seed=1)
    got = CALLS.run(tmp_path, "filters", x, mask, np.uint8([0b00000011, 0b10000000]))
    assert np.array_equal(got("x", (2, 8)), 2 * x * mask[:, :8])
    assert np.array_equal(got("y", (2, 8)), 4 * x * [[1, 1, 0, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0, 1]])
    assert np.array_equal(got("z", (2, 8)), np.where(mask[:, :8], -1, x))


def test_ascend_quant_works_in_half_and_saturates(tmp_path):
    x, scales = np.float32([1.0001, 0.5, 100, -100] * 8), np.arange(32, dtype=np.float16)
    got = CALLS.run(tmp_path, "quant", x, np.float16([1, -2]).repeat(32), scales, chip=A2)
    assert got("x", 4, np.int8).tolist() == [2, 2, 127, -128]
    assert np.array_equal(got("y", (2, 32), np.int8), [scales + 1, 1 - 2 * scales])


def test_quantize_by_token_and_by_group(tmp_path):
    x, scales = uniform((2, 32)), np.float32([[8], [32]])
    got = CALLS.run(tmp_path, "quantize", x, scales)
    assert np.array_equal(got("x", (2, 32), np.int8), np.floor(x * scales + 0.25))
    assert np.array_equal(got("y", (2, 32), ml_dtypes.float8_e4m3fn), (x * scales).astype(ml_dtypes.float8_e4m3fn))


def test_sort_is_descending_and_stable(tmp_path):
    scores = uniform(64, -9, 9, np.int8).astype(np.float16)
    got = CALLS.run(tmp_path, "sort", scores, np.arange(100, 164, dtype=np.uint32), chip=A2)
    order = sorted(range(64), key=lambda place: -scores[place])
    assert np.array_equal(got("x", 64, np.float16), scores[order])
    assert np.array_equal(got("y", 64, np.uint32) - 100, order)


def test_top_k_pads_its_rows_and_puts_nan_first(tmp_path):
    x = np.float32([range(32, 0, -1), [*range(31), np.nan]])
    got = CALLS.run(tmp_path, "top", x, np.int32([4, -2, 9, -2, 0]))
    assert got("y", (2, 8), np.int32)[:, :3].tolist() == [[31, 30, 29], [31, 0, 1]]
    assert got("x", 3).tolist() == [1, 2, 3]
    assert (got("x", (2, 32), np.uint8)[:, 12:] == UNTOUCHED).all()
    assert got("z", (2, 8), np.int32)[:, :5].tolist() == [[-2, -2, 0, 4, 9], [1, 3, 4, 0, 2]]


def test_on_the_a2_a_small_temporary_costs_launches(tmp_path):
    x = uniform(2048)
    small, large = (CALLS.run(tmp_path, "batches", x, np.uint32([size]), chip=A2).run for size in (256, 8192))
    passes, batches, chip = 7, 32, load_chip(A2)
    each = chip.scalar.instruction + chip.vector.launch
    assert small.cycles - large.cycles == pytest.approx(passes * (batches - 1) * each, abs=1)


def test_forbidden_overlaps_are_warned_of(tmp_path):
    warnings = CALLS.run(tmp_path, "in_place").warnings
    assert "the destination of Sigmoid may not overlap a source" in warnings
    assert "the temporary of Tanh may not overlap an operand" in warnings


@pytest.mark.parametrize(
    ("name", "chip", "message"),
    [
        ("newer", A2, "Fma, which .* does not have"),
        ("nz", "ascend950pr", "SoftMax in the NZ format is not modelled"),
        ("untiled", "ascend950pr", "LayerNorm needs a shape or a tiling that is filled in"),
        ("wrong_axis", "ascend950pr", "Broadcast needs shapes that differ only"),
        ("wrong_type", "ascend950pr", "takes float16, float32, not int32"),
    ],
)
def test_misuse_is_refused(tmp_path, name, chip, message):
    with pytest.raises((perfmodel.InputError, perfmodel.KernelFault), match=message):
        CALLS.run(tmp_path, name, chip=chip)


def test_fill_writes_gm_in_pieces(tmp_path):
    text = """
    #include "kernel_operator.h"
    __global__ __vector__ void kernel(int, GM_ADDR data) {
        AscendC::TPipe pipe;
        AscendC::GlobalTensor<float> gm;
        gm.SetGlobalBuffer(reinterpret_cast<float*>(data));
        AscendC::Fill(gm, 20001, 2.5f);
    }
    """
    (after,), _ = run_kernel(tmp_path, text, np.zeros(20008, np.float32))
    assert after.tolist() == [2.5] * 20001 + [0] * 7
