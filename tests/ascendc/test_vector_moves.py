"""The vector calls that compare, reduce, rearrange and sort. Each model follows the manual, in NumPy."""

import numpy as np
import pytest

from perfmodel import InputError, KernelFault
from tests.ascendc.vector_cases import NEW, OLD, Cases, places

case = Cases()
SHUFFLED = np.random.default_rng(0).permutation(128).astype("u4")
BITS = np.random.default_rng(1).integers(0, 256, 64).astype("u1")
CHOSEN = np.unpackbits(BITS, bitorder="little").astype(bool)


def packed(truths):
    return np.packbits(truths, bitorder="little")


def records(*scores):
    """Each with its place as its index."""
    return np.column_stack((np.array(scores, "f4").view("u4"), np.arange(len(scores), dtype="u4"))).ravel()


@case(
    "float",
    "Compare(As<uint8_t>(d), a, b, CMPMODE::LE, 128);"
    "CompareScalar(As<uint8_t>(c), a, 3, CMPMODE::GT, 64, 2, {1, 1, 8, 16})",
)
def comparisons(d, a, b, c):
    d.view("u1")[:16], c.view("u1")[:16] = packed((a <= b)[:128]), packed(a[places(a, range(64), 2, 1, 16)] > 3)


@case("float", "Compare(As<uint8_t>(d), a, a, CMPMODE::EQ, 12, 1, {})", NEW)
def the_950_masks_a_comparison(d, a, b, c):
    d.view("u8")[0] = 0xFFF


@case("float", "Compare(As<uint8_t>(d), a, a, CMPMODE::EQ, 12, 1, {})", OLD)
def the_a2_does_not(d, a, b, c):
    d.view("u1")[:8] = 0xFF


@case("half", "a.SetSize(128); Bits bits = As<uint8_t>(d); bits = a != b")
def comparison_operator(d, a, b, c):
    d.view("u1")[:16] = packed((a != b)[:128])


@case(
    "float",
    "Bits bits = As<uint8_t>(c); Select(d, bits, a, b, SELMODE::VSEL_CMPMASK_SPR, 100);"
    "Select(d[128], bits, a, 7, SELMODE::VSEL_TENSOR_SCALAR_MODE, 100);"
    "Select(d[256], bits, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, 20, 2, {1, 1, 1, 8, 8, 0})",
    c=BITS,
)
def three_modes_of_select(d, a, b, c):
    d[:100] = np.where(np.tile(CHOSEN[:64], 2), a[:128], b[:128])[:100]
    d[128:228] = np.where(CHOSEN[:100], a[:100], 7)
    taken = places(a, range(20), 2)
    d[256 + taken] = np.where(CHOSEN[taken], a[taken], b[:20])


@case(
    "half", "Compare(a, b, CMPMODE::LT, 128, {}); GetCmpMask(c); Select<T, SELMODE::VSEL_CMPMASK_SPR>(d, a, b, 1, {})"
)
def through_the_compare_register(d, a, b, c):
    d[:128], c.view("u1")[:16] = np.minimum(a, b)[:128], packed((a < b)[:128])


@case(
    "float",
    "SetCmpMask(b); Select(d, As<uint8_t>(c), a, 2, {}); As<uint32_t>(b).SetValue(0, c.GetPhyAddr());"
    "SetCmpMask(b); Select<T, SELMODE::VSEL_TENSOR_TENSOR_MODE>(d[128], a, a[128], 2, {})",
    c=BITS,
)
def a_scalar_or_an_address_in_the_register(d, a, b, c):
    d[:128], d[128:256] = np.where(CHOSEN[:128], a[:128], b[0]), np.where(CHOSEN[:128], a[:128], a[128:256])
    b.view("u4")[0] = 6144


@case(
    "half",
    "WholeReduceSum(d[1], a, 4, 1, 1, 1, 8); ResetCtrlSpr<48, 48>();"
    "ReduceRepeat<ReduceType::SUM>(d[2], b, 4, 1, 1, 1, 8)",
    a=np.array([2048, 1, 1, 1], "f2"),
    b=np.array([60000, 60000, -30016, 32], "f2"),
)
def a_sum_goes_by_pairs(d, a, b, c):
    d[1:3] = 2050, 35520  # 2048 + 1 is 2048, and 60000 + 60000 is 65504


_APART = np.zeros(640, "f2")
_APART[::128] = 2048, 1, 1, 1, 0


@case("half", "ReduceSum(d, a, c, 640); d.SetValue(1, GetAccVal<T>())", OLD, a=_APART)
def the_a2_adds_repeats_in_turn(d, a, b, c):
    d[:2] = 2048


@case("half", "ReduceSum(d, a, c, 640); ReduceSum(d[1], a, b, 512); Duplicate(c, 0, 16)", NEW, a=_APART)
def the_950_adds_them_in_pairs_unless_they_are_few(d, a, b, c):
    d[:2], c[:16] = (2050, 2048), 0


@case("float", "ReduceSum(d, a, a, 30, 3, 16); Duplicate(a, 0, 8)")
def a_masked_sum_with_its_source_as_scratch(d, a, b, c):
    d[0], a[:8] = a[places(a, range(30), 3, 1, 16)].sum(), 0


@case(
    "half",
    "ReduceMax(d, a, c, 700, true); ReduceMin(d[2], a, c, 100, 4, 8, true); ReduceMin(d[5], b, c, 9);"
    "Duplicate(c, 0, 16)",
)
def extremes_give_the_first_index(d, a, b, c):
    taken = places(a, range(100), 4).ravel()
    d[[0, 2, 5]], c[:16] = (a[:700].max(), a[taken].min(), b[:9].min()), 0
    d.view("u2")[[1, 3]] = a[:700].argmax(), taken[a[taken].argmin()]


@case(
    "half",
    "WholeReduceMax(d, a, 50, 2, 2, 1, 8); WholeReduceMax(b, a, 50, 2, 1, 1, 8, ReduceOrder::ORDER_INDEX_VALUE);"
    "WholeReduceMax(c, a, 50, 2, 1, 1, 8, ReduceOrder::ORDER_ONLY_INDEX);"
    "WholeReduceMax(c[17], a, 50, 2, 1, 1, 8, ReduceOrder::ORDER_ONLY_VALUE)",
)
def four_orders(d, a, b, c):
    rows = a[places(a, range(50), 2)]
    d[[0, 4]] = b[[1, 3]] = c[17:19] = rows.max(1)
    d.view("u2")[[1, 5]] = b.view("u2")[[0, 2]] = c.view("u4")[:2] = rows.argmax(1)


@case(
    "float",
    "ReduceRepeat<ReduceType::MAX>(d, a, 64, 3, 1, 1, 8); T value, index; GetReduceRepeatMaxMinSpr(value, index);"
    "Duplicate(d, value, 8); d.SetValue(0, index)",
    OLD,
    a=np.eye(1, 192, 150, "f4")[0] * 9,
)
def the_extreme_of_all_repeats(d, a, b, c):
    d[1:8], d.view("u4")[0] = 9, 150


@case("float", "BlockReduceMax(d, a, 2, 20, 1, 1, 8); PairReduceSum(c, a, 1, 5, 1, 1, 8)", OLD)
def the_a2_skips_empty_groups(d, a, b, c):
    d[[0, 1, 2, 8, 9, 10]] = [
        a[first : first + size].max() for first, size in zip((0, 8, 16, 64, 72, 80), (8, 8, 4) * 2, strict=True)
    ]
    c[:3] = a[0] + a[1], a[2] + a[3], a[4]


@case(
    "float",
    "ReduceDataBlock<ReduceType::MAX>(d, a, 12, 1, 1, 1, 8); ReducePairElem<ReduceType::SUM>(c, a, 3, 1, 1, 1, 8)",
    NEW,
)
def the_950_fills_them(d, a, b, c):
    d[:8], c[:32] = (a[:8].max(), a[8:12].max(), *[-np.inf] * 6), (a[0] + a[1], a[2], *[0] * 30)


@case("float", "Brcb(d, a, 2, {2, 1})")
def blocks_of_one_value(d, a, b, c):
    d[:128] = a[:16].reshape(2, 8).T.repeat(8)


@case(
    "half",
    "Gather(d, a, As<uint32_t>(c), 6, 100); Gather(b, a, As<uint32_t>(c[256]), 0, 3, 2, 1)",
    c=np.tile(SHUFFLED * 2, 3),
)
def gathers(d, a, b, c):
    d[:100], b[:3], b[16:19] = a[3 + SHUFFLED[:100]], a[SHUFFLED[:3]], a[SHUFFLED[:3]]


@case("float", "Scatter(d, a, As<uint32_t>(c), 32, 50)", NEW, c=SHUFFLED * 4)
def scatter(d, a, b, c):
    d[8 + SHUFFLED[:50]] = a[:50]


@case("uint16_t", "Gatherb(d, a, As<uint32_t>(c), 1, {2, 8})", c=np.array([7, 7, 0, 3, 2, 9, 1, 4], "u4") * 32)
def gather_blocks(d, a, b, c):
    d.reshape(-1, 16)[:16:2] = a.reshape(-1, 16)[[7, 7, 0, 3, 2, 9, 1, 4]]


@case(
    "int32_t",
    "uint64_t kept; GatherMask(d, a, As<uint32_t>(c), true, 70, {1, 2, 4, 1}, kept); Duplicate(b, kept, 1);"
    "GatherMask(a, a, 4, false, 0, {1, 3, 8, 0}, kept); Duplicate(b[8], kept, 1)",
    c=BITS,
)
def gather_by_bits(d, a, b, c):
    kept = [*a[:70][CHOSEN[:70]], *a[32:102][CHOSEN[256:326]]]
    d[: len(kept)], a[:48], b[0], b[8] = kept, a[1:192:4].copy(), len(kept), 48


@case(
    "int16_t", "Interleave(d, d[16], a, b, 6); DeInterleave(c, c[16], a, b, 6); DeInterleave(c[32], c[48], a, 6)", NEW
)
def interleaves(d, a, b, c):
    d[:6], d[16:22] = np.column_stack((a[:6], b[:6])).reshape(2, 6)
    c[:6], c[16:22], c[32:35], c[48:51] = [*a[:6:2], *b[:6:2]], [*a[1:6:2], *b[1:6:2]], a[:6:2], a[1:6:2]


@case(
    "half",
    "Transpose(b, b);"
    "Transpose(d, a, Bits(TPosition::VECCALC, 8192, 4096), {2, 3, 4, 8, TransposeType::TRANSPOSE_NCHW2NHWC})",
)
def transposes(d, a, b, c):
    b[:256], d[:192] = b[:256].reshape(16, 16).T.ravel(), a[:192].reshape(2, 3, 32).swapaxes(1, 2).ravel()


@case(
    "float",
    "uint64_t to[16], of[16]; for (int i = 0; i < 16;"
    "++i) to[i] = d[8 * i].GetPhyAddr(), of[i] = a[24 * i].GetPhyAddr();"
    "TransDataTo5HD<T>(to, of, {false, false, 3, 16, 1})",
)
def sixteen_blocks_of_floats(d, a, b, c):
    d[:384] = a[:384].reshape(16, 24).T.ravel()


@case(
    "int16_t",
    "Bits to[16], of[16]; for (int i = 0; i < 16;"
    "++i) to[i] = As<uint8_t>(d[16 * i]), of[i] = As<uint8_t>(a[16 * i]);"
    "TransDataTo5HD(to, of, {true, false, 1, 0, 2})",
)
def half_blocks_of_bytes_and_the_stride_of_one_repeat(d, a, b, c):
    d.view("u1").reshape(-1, 32)[:16, 16:] = a.view("u1").reshape(-1, 32)[2:18, :16].T


@case("half", "Sort32(d, a, As<uint32_t>(c), 2)", c=SHUFFLED)
def sorting_is_stable(d, a, b, c):
    order = [place for first in (0, 32) for place in sorted(range(first, first + 32), key=lambda place: -a[place])]
    d[:256:4], d[1:256:4], d.view("u4")[1:128:2] = a[order], 0, SHUFFLED[order]


@case(
    "float",
    "uint16_t n[] = {2, 3, 1, 0}; MrgSort(d, {a, a[4], a[10], a}, {n, false, 7, 1});"
    "MrgSort(b, {a, a[4], a, a}, {n, true, 3, 1}); GetMrgSortResult(n[0], n[1], n[2], n[3]);"
    "Duplicate(c, 10 * n[0] + n[1], 1)",
    a=records(9, 5, 8, 5, 1, 7),
)
def merging(d, a, b, c):
    pairs = a.view("u8")
    d.view("u8")[:6], b.view("u8")[:3], c[0] = pairs[[0, 2, 5, 1, 3, 4]], pairs[[0, 2, 1]], 21


@case.each
def test_results(tmp_path, number, chip):
    case.check(tmp_path, number, chip)


@pytest.mark.parametrize("chip", [NEW, OLD])
def test_right_calls_break_no_rule(tmp_path, chip):
    warnings = case.together(tmp_path, chip).run.warnings
    assert [warning for warning in warnings if not ("estimate" in warning or "PipeBarrier" in warning)] == []


@pytest.mark.parametrize(
    ("number", "message"),
    [
        (case.alone("float", "Gather(d, a, As<uint32_t>(c), 0, 1)", c=np.array([6], "u4")), "given the offset 6"),
        (case.alone("float", "Scatter(d, a, As<uint32_t>(c), 0, 2)", c=np.zeros(2, "u4")), "offsets .* are equal"),
        (case.alone("float", "Brcb(d, d, 1, {})"), "must lie apart"),
        (case.alone("float", "WholeReduceMax(d[1], a, 64, 1, 1, 1, 8)"), "misaligned: .* no multiple of 8"),
        (case.alone("float", "GetAccVal<T>()"), "after anything but a ReduceSum"),
    ],
)
def test_refusals(tmp_path, number, message):
    with pytest.raises((InputError, KernelFault), match=message):
        case.run(tmp_path, number, NEW)


def _sum_of_padded(count):
    return case.alone(
        "float",
        "GlobalTensor<T> x; x.SetGlobalBuffer((T*)images); DataCopyPad(a, x, {1, 20, 0, 0, 0}, {false, 0, 3, 0});"
        f"PipeBarrier<PIPE_ALL>(); WholeReduceSum(d, a, {count}, 1, 1, 1, 8); Duplicate(a, 0, 8)",
    )


@pytest.mark.parametrize(("number", "warns"), [(_sum_of_padded(5), False), (_sum_of_padded(8), True)])
def test_padding_that_is_left_open_must_stay_out_of_a_sum(tmp_path, number, warns):
    assert any("dummy data" in warning for warning in case.run(tmp_path, number, NEW).run.warnings) == warns
