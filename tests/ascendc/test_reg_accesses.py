"""Which bytes the loads and stores of a vector function move."""

import numpy as np
import pytest

from tests.ascendc.registers import Functions, assert_holds, untouched

X = np.random.default_rng(0).integers(1, 256, 2048).astype(np.uint8)
X16, X32, X64 = X.view(np.uint16), X.view(np.uint32), X.view(np.uint64)
BITS = np.unpackbits(X, bitorder="little")
ORDER = np.random.default_rng(0).permutation(128).astype(np.uint16)
SIGNED = X.view(np.int32)


def loaded(type_, distribution, start=0):
    return f"WITH({type_}) LoadAlign<{type_}, LoadDist::DIST_{distribution}>(a, x + {start}); StoreAlign(y, a, all);"


def stored(type_, distribution):
    return (
        f"WITH({type_}) uint32_t count = 10; LoadAlign(a, x);"
        f"DataCopy<{type_}, StoreDist::DIST_{distribution}>(y, a, UpdateMask<{type_}>(count));"
    )


def packed(bits):
    return np.packbits(bits, bitorder="little")


def where(chosen, values):
    return np.where(chosen, values, untouched(len(values), values.dtype))


# The function, and what it stores. The input is X, unless one follows.
CASES = {
    "tail": ("""WITH(float) uint32_t count = 150; for (uint16_t i = 0; i < 4; ++i) { m = UpdateMask<float>(count);
        LoadAlign<float, UPDATE>(a, x, N); StoreAlign<float, UPDATE>(y, a, N, m); }""", [X32[:150]]),
    "address_register": ("""WITH(half) for (uint16_t i = 0; i < 2; ++i) for (uint16_t j = 0; j < 3; ++j) {
        LoadAlign(a, x, CreateAddrReg<half>(i, N, j, 2 * N));
        StoreAlign(y, a, CreateAddrReg<half>(i, 3 * N, j, N), all); }""",
        [X.reshape(8, 256)[[0, 2, 4, 1, 3, 5]]]),
    "one_element": (loaded("half", "BRC_B16", 3), [X16[3].repeat(128)]),
    "one_block": (loaded("half", "BLK", 16), [np.tile(X[32:64], 8)]),
    "element_to_block": (loaded("half", "E2B_B16", 8), [X16[8:16].repeat(16)]),
    "upsampled": (loaded("half", "US_B16"), [X16[:64].repeat(2)]),
    "downsampled": (loaded("uint8_t", "DS_B8"), [X[:512:2]]),
    "unpacked": (loaded("half", "UNPACK_B16"), [np.uint32(X16[:64])]),
    "unpacked_by_four": (loaded("uint8_t", "UNPACK4_B8"), [np.uint32(X[:64])]),
    "two": ("""WITH(float) DataCopy<float, LoadDist::DIST_DINTLV_B32>(a, b, x);
        StoreAlign<float, StoreDist::DIST_INTLV_B32>(y, b, a, all);""", [X32[:128].reshape(-1, 2)[:, ::-1]]),
    "first": (stored("half", "FIRST_ELEMENT_B16"), [X16[:1]]),
    "packed": (stored("float", "PACK_B32"), [X16[:20:2]]),
    "packed_by_four": (stored("float", "PACK4_B32"), [X[:40:4]]),
    "blocks_in": ("""WITH(float) uint32_t count = 10;
        LoadAlign<float, DataCopyMode::DATA_BLOCK_COPY, PostLiteral::POST_MODE_NORMAL>(
            a, x, 3, 1, UpdateMask<float>(count));
        StoreAlign(y, a, all);""", [X[32:64], X[128:160], np.zeros(192, np.uint8)]),
    "blocks_out": ("""WITH(float) for (uint16_t i = 0; i < 2; ++i) { LoadAlign(a, x + i * N);
        StoreAlign<float, DataCopyMode::DATA_BLOCK_COPY, UPDATE>(y, a, 2, 1, all); }""",
        [X[:512].reshape(2, 8, 32).transpose(1, 0, 2)]),
    "masks": ("""WITH(float) LoadAlign<float, UPDATE, MaskDist::DIST_DS>(m, x, 64);
        LoadAlign<float, MaskDist::DIST_US>(n, x);
        StoreAlign(y, n); StoreAlign<float, MaskDist::DIST_PACK>(y + 8, m);""",
        [packed(BITS[512:640].repeat(2)), packed(BITS[:512:4])]),
    "unaligned_masks": ("""WITH(float) UnalignRegForStore u; for (uint16_t i = 0; i < 3; ++i) { LoadAlign(m, x + 8 * i);
        StoreUnAlign(y, m, u); } StoreUnAlignPost(y, u, 0);""", [packed(BITS[:768:4])]),
    "unaligned": ("""WITH(half) UnalignRegForLoad u; UnalignRegForStore v; x += 3; y += 5; LoadUnAlignPre(u, x);
        for (uint16_t i = 0; i < 3; ++i) { LoadUnAlign(a, u, x, 100); StoreUnAlign(y, a, v, 7);
        } StoreUnAlignPost(y, v, 0);""",
        [untouched(5, np.uint16), X16[3:10], X16[103:110], X16[203:210]]),
    "alone": ("WITH(half) Load(a, x + 1); Store(y + 1, a, 9);", [untouched(1, np.uint16), X16[1:10]]),
    "squeezed": ((
        """WITH(int32_t) UnalignReg u; Reg::ClearSpr<SpecialPurposeReg::AR>(); for (uint16_t i = 0; i < 4; ++i) {
        LoadAlign(a, x + i * N); Compares<int32_t, CMPMODE::LT>(m, a, 0, all);
        Squeeze<int32_t, GatherMaskMode::STORE_REG>(b, a, m); StoreUnAlign(y, b, u); } StoreUnAlignPost(y, u);""",
        f"CALL; if (GetSpr<SpecialPurposeReg::AR>() != {4 * (SIGNED[:256] < 0).sum()}) Trap();"),
        [SIGNED[:256][SIGNED[:256] < 0]]),
    "masked_by_data": ("WITH(int32_t) LoadAlign(a, x); Compares<int32_t, CMPMODE::LT>(m, a, 0, all);"
        "StoreAlign(y, a, m);",
        [where(SIGNED[:64] < 0, SIGNED[:64])]),
    "gather_bytes": ("WITH(uint16_t) LoadAlign(b, x); Gather(a, in + 256, b, all); StoreAlign(y, a, all);",
        [np.uint16(X[ORDER])], ORDER, X[:256]),
    "gather_longs": ("WITH(uint64_t) RegTensor<uint32_t> i; Arange(AS(int32_t, i), 7); Gather(a, x, i, all);"
        "StoreAlign(y, a, all);",
        [X64[7:39]]),
    "scatter_bytes": ("WITH(uint16_t) LoadAlign(b, x); LoadAlign(a, x + N); Scatter(out, AS(uint8_t, a), b, all);",
        [X[:256:2][ORDER.argsort()]], ORDER, X[:256]),
    "gather_blocks": ("WITH(uint32_t) LoadAlign(b, x); GatherB(a, x + N, b, all); StoreAlign(y, a, all);",
        [X[:256].reshape(8, 32)[::-1]], np.uint32(np.arange(224, -1, -32)), X[:256]),
    "through_memory": ("""WITH(uint32_t) LoadAlign(a, x); StoreAlign(y, a, all); for (uint16_t i = 0; i < 5; ++i) {
        LocalMemBar<MemType::VEC_STORE, MemType::VEC_LOAD>(); LoadAlign(b, y + i * N); Adds(c, b, 1, all);
        StoreAlign(y + i * N + N, c, all); }""", [X32[:64] + np.uint32(np.arange(6))[:, None]]),
    "in_place": ("""WITH(uint32_t) for (uint16_t i = 0; i < 2; ++i) { LoadAlign(a, y); Adds(a, a, 1, all);
        StoreAlign(y, a, all); }""", [untouched(64, np.uint32) + 2]),
    "other_scalars": ((
        "WITH(uint32_t) static int turn; Arange(AS(int32_t, b), 8 * turn); Gather(a, x, b, all);"
        "Adds(a, a, ++turn, all);"
        "LoadAlign(c, y); Xor(c, c, a, all); StoreAlign(y, c, all);", "CALL; PipeBarrier<PIPE_V>(); CALL;"),
        [untouched(64, np.uint32) ^ (X32[:64] + 1) ^ (X32[8:72] + 2)]),
    "scope": (("", "__VEC_SCOPE__ { WITH(float) LoadAlign(a, x); __VEC_SCOPE__ { StoreAlign(y, a, all); } }"),
        [X[:256]]),
}  # fmt: skip


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    functions = Functions(**{name: body for name, (body, *_) in CASES.items()})
    return functions.run(tmp_path_factory.mktemp("accesses"), {name: case[2:] or [X] for name, case in CASES.items()})


@pytest.mark.parametrize("name", CASES)
def test_bytes(ran, name):
    assert_holds(ran[0][name], *CASES[name][1])


def test_none_is_warned_of(ran):
    assert not ran[1].warnings
