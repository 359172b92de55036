"""What each register operation computes."""

import re

import ml_dtypes
import numpy as np
import pytest

from tests.ascendc.registers import Functions, assert_holds

f16, f32, bf16 = np.float16, np.float32, ml_dtypes.bfloat16
RNG = np.random.default_rng(0)
A, B = RNG.uniform(-4, 4, (2, 64)).astype(f32)
H = RNG.uniform(-4, 4, 128).astype(f16)
P, Q = RNG.integers(-(2**31), 2**31, (2, 64)).astype(np.int32)
U8 = RNG.integers(0, 256, 256).astype(np.uint8)
S16 = RNG.integers(-(2**15), 2**15, 128).astype(np.int16)
L, M = RNG.integers(-(2**40), 2**40, (2, 64))
LANE = np.arange(64)
TINY = np.full(64, 2.0**-130, f32)


def padded(values, count, type_=None):
    values = np.asarray(values, type_)
    return np.concatenate([values, np.zeros(count - len(values), values.dtype)])


def spaced(values, step, first=0):
    lanes = np.zeros(len(values) * step, values.dtype)
    lanes[first::step] = values
    return lanes


def tree_sum(values):
    return values if values.shape[-1] == 1 else tree_sum(values[..., ::2] + values[..., 1::2])


def trait(layout="ZERO", saturation="UNKNOWN", rounding="UNKNOWN"):
    return (
        f"static constexpr CastTrait t = {{RegLayout::{layout}, SatMode::{saturation}, ZERO, RoundMode::{rounding}}};"
    )


def bits(chosen, step=1):
    return np.packbits(spaced(np.asarray(chosen), step), bitorder="little")


WIDE = """WITH(int64_t) RegTensor<int64_t, RegTraitNumTwo> p, q; LoadAlign(p, x); LoadAlign(q, x + 64);
    m = CreateMask<int64_t, MaskPattern::ALL, RegTraitNumTwo>();"""
MASKS = "WITH(uint8_t) LoadAlign(m, x); LoadAlign(n, x + 256);"
M0, M1 = np.unpackbits(U8[:32], bitorder="little"), np.unpackbits(U8[32:64], bitorder="little")
TO_INT8 = f"ON(half, {trait('ONE', 'NO_SAT', 'CAST_FLOOR')} Cast<int8_t, half, t>(AS(int8_t, c), a, all))"
BIG = np.tile(np.array([257.5, -1.5], f16), 64)
U64 = P.view(np.uint32).astype(np.uint64), Q.view(np.uint32).astype(np.uint64)

# The function, its input registers, and what it stores.
CASES = {
    "zeroing": ("ON(float, Add(c, a, b, first10))", [A, B], [padded((A + B)[:10], 64)]),
    "merging": ("ON(float, c = b; Add<float, MERGE>(c, a, b, first10))", [A, B], [(A + B)[:10], B[10:]]),
    "move": ("ON(float, Move(c, b); Move(c, a, first10))", [A, B], [A[:10], B[10:]]),
    "scalars": ("ON(half, Muls(c, a, 0.1f, all); Adds(c, c, 3, all); Mins(c, c, 3.2, all))", [H], [
        np.minimum(H * f16(0.1) + f16(3), f16(3.2))]),
    "signed_zeros": ("ON(float, Max(c, a, b, all); Min(d, b, a, all); StoreAlign(y + N, d, all))",
        [-np.zeros(64, f32), np.zeros(64, f32)], [np.zeros(64, f32), -np.zeros(64, f32)]),
    "leaky": ("ON(float, LeakyRelu(c, a, 0.5f, all))", [A], [np.where(A > 0, A, A / 2)]),
    "one_rounding": ("ON(float, Duplicate(c, -1); MulAddDst(c, a, b, all))",
        [np.full(64, 1 + 2**-13, f32), np.full(64, 1 - 2**-13, f32)], [np.full(64, -(2**-26), f32)]),
    "mul_dst_add": ("ON(float, Duplicate(c, 2); MulDstAdd(c, a, b, all))", [A, B], [2 * A + B]),
    "axpy": ("ON(float, c = b; Axpy(c, a, 4, all))", [A, B], [4 * A + B]),
    "log2": ("ON(float, Log2(c, a, all))", [(2.0**LANE).astype(f32)], [LANE.astype(f32)]),
    "flushes": ("ON(float, Div(c, a, b, all))", [TINY, np.full(64, 2.0**-100, f32)], [np.zeros(64, f32)]),
    "keeps_subnormals": (
        "static constexpr DivSpecificMode mode = {ZERO, false, DivAlgo::PRECISION_1ULP_FTZ_FALSE};"
        "ON(float, Div<float, &mode>(c, a, b, all))",
        [TINY, np.full(64, 2.0**-100, f32)], [np.full(64, 2.0**-30, f32)]),
    "overflows": ("ON(half, Muls(c, a, 60000, all))", [np.full(128, 2, f16)], [np.full(128, np.inf, f16)]),
    "saturates": (("ON(half, Muls(c, a, 60000, all))", "SetCtrlSpr<48, 48>(0); CALL;"),
        [np.full(128, 2, f16)], [np.full(128, 65504, f16)]),
    "integer_division": ("ON(int32_t, Div(c, a, b, all))",
        [np.tile(np.int32([-7, 7]), 32), np.tile(np.int32([2, -2]), 32)], [np.full(64, -3, np.int32)]),
    "nibble": ("ON(int8_t, ShiftLefts(c, a, 4, all); ShiftRights(c, c, 4, all))", [U8], [
        ((U8 & 15 ^ 8).astype(np.int8) - 8)]),
    "long_shift": ("ON(int32_t, ShiftRight(c, a, b, all))",
        [P, np.full(64, 40, np.int32)], [-(P < 0).astype(np.int32)]),
    "carries": ("ON(uint32_t, Add(m, d, a, b, all); AddC(n, c, a, a, m, all))", [P, Q], [
        (2 * U64[0] + (U64[0] + U64[1] >= 2**32)).astype(np.uint32)]),
    "borrows": ("ON(uint32_t, Sub(m, d, a, b, all); SubC(n, c, a, a, m, all))", [P, Q], [
        -(U64[0] < U64[1]).astype(np.int32)]),
    "long_product": ("ON(int32_t, Mull(c, d, a, b, all); StoreAlign(y + N, d, all))", [P, Q], [
        (P.astype(int) * Q).astype(np.int32), (P.astype(int) * Q >> 32).astype(np.int32)]),
    "compare": ("ON(float, Compare<float, CMPMODE::GT>(m, a, b, first10); Select(c, a, b, m))", [A, B], [
        np.maximum(A, B)[:10], B[10:]]),
    "pairs": (WIDE + "Mul(p, p, q, m); StoreAlign(y, p, m); StoreAlign((int32_t*)y + 128, AS(int32_t, q.reg[1]), m);",
        [L, M], [L * M, (M >> 32).astype(np.int32)]),
    "pairs_woven": (WIDE + "Interleave(p, q, p, q); StoreAlign(y, p, m); StoreAlign(y + 64, q, m);", [L, M], [
        np.column_stack([L, M])]),
    "widen_odd": (f"ON(half, {trait('ONE')} Cast<float, half, t>(AS(float, c), a, first10))", [H], [
        padded(H[1:10:2], 64, f32)]),
    "narrow_odd": (f"ON(float, {trait('ONE', 'SAT', 'CAST_RINT')}"
        "Cast<bfloat16_t, float, t>(AS(bfloat16_t, c), a, all))",
        [A], [spaced(A.astype(bf16), 2, 1)]),
    "global_saturation": (TO_INT8, [BIG], [np.tile(np.int8([0, 127, 0, -2]), 64)]),
    "own_saturation": ((TO_INT8, "SetCtrlSpr<60, 60>(0); CALL;"), [BIG], [np.tile(np.int8([0, 1, 0, -2]), 64)]),
    "to_fp4": (f"ON(bfloat16_t, {trait('TWO', rounding='CAST_RINT')}"
        "Cast<fp4x2_e2m1_t, bfloat16_t, t>(AS(fp4x2_e2m1_t, c), a, all))",
        [np.tile(np.array([1.5, -6], bf16), 64)], [np.tile(np.uint8([0, 0, 0xF3, 0]), 64)]),
    "from_int4": (f"ON(uint8_t, {trait('THREE')} Cast<half, int4x2_t, t>(AS(half, c), AS(int4x2_t, a), all))",
        [np.tile(np.uint8([1, 2, 3, 0x95]), 64)], [np.tile(f16([5, -7]), 64)]),
    "truncate": ("ON(half, Truncate<half, RoundMode::CAST_CEIL>(c, a, all))", [H], [np.ceil(H)]),
    "exp_sub": ("ON(half, Duplicate(b, 1); ExpSub<float, half, RegLayout::ONE>(AS(float, c), a, b, all))", [H], [
        np.exp(H[1::2].astype(float) - 1).astype(f32)]),
    "sum": ("ON(half, Reduce<Reg::ReduceType::SUM>(c, a, all))", [H], [padded(tree_sum(H), 128)]),
    "wide_sum": ("ON(int16_t, Reg::ReduceSum(AS(int32_t, c), a, all))", [S16], [padded([S16.sum()], 64, np.int32)]),
    "least": ("ON(float, Reduce<Reg::ReduceType::MIN>(c, a, first10))", [np.abs(A)], [
        np.abs(A[:10]).min(), padded([np.abs(A[:10]).argmin()], 63, np.uint32)]),
    "block_maxima": ("ON(float, ReduceMaxWithDataBlock(c, a, first10))", [A], [
        padded([A[:8].max(), A[8:10].max(), *[-np.inf] * 6], 64, f32)]),
    "pair_sums": ("ON(float, PairReduceElem(c, a, all))", [A], [padded(A[::2] + A[1::2], 64)]),
    "broadcast": ("ON(float, Duplicate(c, a, first10))", [A], [padded([A[0]] * 10, 64)]),
    "falling": ("ON(int16_t, Arange<int16_t, IndexOrder::DECREASE_ORDER>(c, 5))",
        [], [np.int16(np.arange(132, 4, -1))]),
    "unweave": ("ON(float, DeInterleave(c, d, a, b); StoreAlign(y + N, d, all))",
        [A, B], [A[::2], B[::2], A[1::2], B[1::2]]),
    "pack": ("ON(int32_t, Pack<uint16_t, int32_t, HighLowPart::HIGHEST>(AS(uint16_t, c), a))", [P], [
        np.zeros(64, np.uint16), P.astype(np.uint16)]),
    "unpack": ("ON(int16_t, UnPack<int32_t, int16_t, HighLowPart::HIGHEST>(AS(int32_t, c), a))",
        [S16], [np.int32(S16[64:])]),
    "gather": ("ON(float, Gather(c, a, AS(uint32_t, b)))", [A, P], [A[P % 64]]),
    "squeeze": ("ON(float, Compares<float, CMPMODE::LT>(m, a, 0, all); Squeeze(c, a, m))", [A], [padded(A[A < 0], 64)]),
    "unsqueeze": ("ON(int32_t, m = CreateMask<int32_t, MaskPattern::M3>(); Unsqueeze(c, m))",
        [], [np.int32((LANE + 2) // 3)]),
    "histogram": (
        "ON(uint8_t, Duplicate(AS(uint16_t, c), 1);"
        "Histograms<uint8_t, uint16_t, HistogramsBinType::BIN1, HistogramsType::ACCUMULATE>(AS(uint16_t, c), a, all))",
        [U8], [np.uint16([1 + (top >= U8).sum() for top in range(128, 256)])]),
    "patterns": ("WITH(half) StoreAlign(y, CreateMask<half, MaskPattern::Q>());"
        "StoreAlign(y + 16, CreateMask<float, MaskPattern::VL3>());",
        [], [bits(np.arange(128) < 32, 2), bits(LANE < 3, 4)]),
    "mask_logic": (MASKS + "Not(m, m, all); MaskAnd(m, m, n, CreateMask<half>()); StoreAlign(y, m);",
        [U8[:32], U8[32:64]], [
        ~U8[:32] & U8[32:64] & 0x55]),
    "mask_weave": (MASKS + "Interleave<half>(m, n, m, n); StoreAlign(y, m); StoreAlign(y + 32, n);",
        [U8[:32], U8[32:64]], [
        bits(np.hstack([M0.reshape(-1, 2), M1.reshape(-1, 2)]).ravel())]),
    "mask_packing": (MASKS + "Pack(m, m); UnPack<HighLowPart::HIGHEST>(n, n); StoreAlign(y, m); StoreAlign(y + 32, n);",
        [U8[:32], U8[32:64]], [bits(padded(M0[::2], 256)), bits(M1[128:], 2)]),
    "mask_of_register": ("WITH(float) LoadAlign(a, x); MaskGenWithRegTensor<float, 1>(m, a); StoreAlign(y, m);", [U8], [
        bits(M0[64:128].repeat(4))]),
    "vector_mask": (("WITH(half) StoreAlign(y, MoveMask<half>());", "SetVectorMask<half>(1, 6); CALL;"), [], [
        bits(np.isin(np.arange(128), [1, 2, 64]).repeat(2))]),
}  # fmt: skip


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    functions = Functions(**{name: body for name, (body, _, _) in CASES.items()})
    return functions.run(tmp_path_factory.mktemp("arithmetic"), {name: case[1] for name, case in CASES.items()})


@pytest.mark.parametrize("name", CASES)
def test_result(ran, name):
    assert_holds(ran[0][name], *CASES[name][2])


def test_only_emulated_operations_are_estimated(ran):
    (warning,) = ran[1].warnings
    assert warning.startswith("estimated")
    assert set(re.findall(r"Reg::(\w+)", warning)) == {"Log2", "Div", "Mul"}
