"""One kernel that makes any calls of the cube that a test lists, so that they all share a build."""

import numpy as np

from tests.ascendc.support import run_kernel

A5, A2 = "ascend950pr", "ascend910b2"
L1, L0A, L0B = 1, 2, 4  # as TPosition numbers them
HALF, FLOAT, INT8, NIBBLES, FP8 = range(5)  # the cases, by the type of the operands
OUTPUTS = ["same", "float16", "bfloat16", "int8"]
MODES = [
    "NoQuant",
    "F322F16",
    "F322BF16",
    "DEQF16",
    "VDEQF16",
    "QF322B8_PRE",
    "VQF322B8_PRE",
    "REQ8",
    "VREQ8",
    "QS322BF16_PRE",
    "QF322F32_PRE",
]
FIELDS, B_AT, THIRD_AT, BLANK = 20, 16384, 32768, 0x55
SIZE = 3 * B_AT

SCRIPTED = """
#include "kernel_operator.h"
using namespace AscendC;
constexpr QuantMode_t modes[] = {MODES};
constexpr FixpipeConfig ND_TO_UB{CO2Layout::ROW_MAJOR, true};
constexpr IsResetLoad3dConfig AS_SET{false, false};

template <typename T>
LocalTensor<T> At(int64_t position, int64_t address) {
    return LocalTensor<T>(TPosition(position), address, 64);
}

template <typename O, typename C>
void Store(int64_t* p, GM_ADDR output) {
    GlobalTensor<O> y;
    y.SetGlobalBuffer((__gm__ O*)(output + p[2]));
    LocalTensor<C> c(TPosition::CO1, p[3], 256);
    auto fill = [&](auto&& own) {
        own.nSize = p[4], own.mSize = p[5], own.srcStride = p[6], own.dstStride = p[7];
        own.quantPre = modes[p[8]], own.unitFlag = p[11];
        return own;
    };
    auto more = [&](auto&& own) {
        own.deqScalar = p[9], own.reluEn = p[10], own.isChannelSplit = p[12];
        return fill(own);
    };
    auto old = more(FixpipeParamsV220());
    old.ndNum = p[13], old.srcNdStride = p[14], old.dstNdStride = p[15];
    if (p[0] == 20) Fixpipe(y, c, old);
    if (p[0] == 21) Fixpipe<O, C, CFG_NZ>(y, c, old);
    if (p[0] == 22) Fixpipe(y, c, At<uint64_t>(1, 32768), old);
    if (p[0] == 23) Fixpipe<O, C, CFG_NZ>(At<O>(1, p[2]), c, old);
    if (p[0] == 24) {
        SetFixpipeNz2ndFlag(p[13], p[14], p[15]);
        SetFixpipePreQuantFlag(p[9]);
        LocalTensor<uint64_t> factors(TPosition::C2PIPE2GM, 128, 64);
        DataCopy(factors, At<uint64_t>(1, 32768), 64);
        SetFixPipeConfig(factors);
        DataCopy(y, c, fill(DataCopyCO12DstParams(0, 0, 0, 0, NoQuant, p[10], false, true)));
    }
    if (p[0] == 25) SetAtomicAdd<O>(), Fixpipe(y, c, old), DisableDmaAtomic();
#if __NPU_ARCH__ == 3510
    auto nd = more(FixpipeParamsC310<>());
    nd.params = {p[13], p[14], p[15]}, nd.dualDstCtl = p[16], nd.subBlockId = p[17];
    auto dn = more(FixpipeParamsArch3510<CO2Layout::COLUMN_MAJOR>());
    dn.params = {p[13], p[14], p[15], p[16]};
    if (p[0] == 26) Fixpipe(y, c, nd);
    if (p[0] == 27) Fixpipe<O, C, CFG_NZ>(y, c, more(FixpipeParamsArch3510<CO2Layout::NZ>()));
    if (p[0] == 28) Fixpipe<O, C, CFG_COLUMN_MAJOR>(y, c, dn);
    if (p[0] == 29) Fixpipe<O, C, ND_TO_UB>(LocalTensor<O>(TPosition::VECIN, 0, 1024), c, nd);
#endif
}

template <typename T, typename C>
void Call(int64_t* p, GM_ADDR input, GM_ADDR output) {
    GlobalTensor<T> x;
    x.SetGlobalBuffer((__gm__ T*)input);
    auto dst = At<T>(p[1], p[2]), src = At<T>(1, p[3]), a = At<T>(2, 0), b = At<T>(4, 0);
    if (p[0] == 1) LoadData(dst, src, {p[4], p[5], p[6], 0, p[7], p[8] != 0, p[9]});
    if (p[0] == 2) LoadData(dst, x, {p[4], p[5], p[6], 0, p[7], false, p[9]});
    if (p[0] == 3) LoadDataWithTranspose(dst, src, LoadData2dTransposeParams(p[4], p[5], p[6], p[7], p[8], p[9]));
    uint8_t pads[4] = {p[4], p[5], p[4], p[5]};
    LoadData3DParamsV2<T> image(pads, p[6], p[7], p[8], p[9], p[10], p[11], p[12], p[13], p[13], p[14], p[14], p[15],
                                p[15], p[16], false, 0);
    if (p[0] == 4) LoadData(dst, src, image);
    if (p[0] == 5) {
        SetFmatrix(p[6], p[7], pads, FmatrixMode::FMATRIX_LEFT);
        SetLoadDataPaddingValue(uint32_t(p[17]));
        image.l1H = 1;
        LoadData<T, AS_SET>(dst, src, image);
    }
    if (p[0] == 6) SetLoadDataRepeat({p[1], p[2], p[3], p[4]});
    if (p[0] == 7) SetHF32Mode(HF32Mode::ENABLE), SetHF32TransMode(HF32TransMode(p[1]));
    if (p[0] == 8) DataCopy(At<C>(6, p[1]), At<C>(1, 32768), 64);
    if (p[0] == 9) SetCtrlSpr<48, 48>(0);
    MmadParams sizes(p[2], p[3], p[4], p[5], p[6], p[7]);
    sizes.kDirectionAlign = p[8], sizes.disableGemv = p[9];
    if (p[0] == 10) Mmad(At<C>(7, p[1]), a, b, sizes);
    if (p[0] == 11) Mmad(At<C>(7, p[1]), a, b, At<C>(6, 256), sizes);
#if __NPU_ARCH__ == 3510
    LoadData2DParamsV2 part(p[4], p[5], p[6], p[7], p[8], p[9], p[10], 0);
    if (p[0] == 12) MmadMx(At<C>(7, p[1]), a, b, sizes);
    if (p[0] == 13) LoadData(dst, src, part);
    if (p[0] == 14) LoadData(dst, x, part);
    if (p[0] == 15) LoadData(dst, src, At<fp8_e8m0_t>(1, p[11]), part, {p[12], p[13], p[14], p[15], p[16], p[17]});
    if (p[0] == 19) {
        load_cbuf_to_cb_mx(b.GetPhyAddr() / 16, (void*)At<fp8_e8m0_t>(1, p[1]).GetPhyAddr(), p[2], 0, p[3], 2, 3, 2);
    }
    if (p[0] == 16) LoadDataWithTranspose(dst, src, LoadData2dTransposeParamsV2(p[4], p[5], p[6], p[7], p[8], p[9]));
#else
    if (p[0] == 17) SetLoadDataBoundary(p[1]);
#endif
    if (p[0] == 18) SetFixPipeConfig(At<C>(7, 0), true);
    if (p[0] >= 20 && p[1] == 0) Store<C, C>(p, output);
    if (p[0] >= 20 && p[1] == 1) Store<half, C>(p, output);
    if (p[0] >= 20 && p[1] == 2) Store<bfloat16_t, C>(p, output);
    if (p[0] >= 20 && p[1] == 3) Store<int8_t, C>(p, output);
}

// L1 starts with the input. A call that is followed by a 1 has no barrier after it. Each AIV stores 2 KiB of its UB.
__global__ __mix__(1, 2) void kernel(int which, GM_ADDR input, GM_ADDR output, GM_ADDR script) {
    GlobalTensor<uint8_t> x, y;
    GlobalTensor<int64_t> fields;
    x.SetGlobalBuffer(input), y.SetGlobalBuffer(output), fields.SetGlobalBuffer((__gm__ int64_t*)script);
    if ASCEND_IS_AIV {
        CrossCoreWaitFlag(0);
        if (which >= 10) DataCopy(y[2048 * GetSubBlockIdx()], LocalTensor<uint8_t>(TPosition::VECIN, 0, 2048), 2048);
        return;
    }
    DataCopy(At<uint8_t>(1, 0), x, 49152);
    PipeBarrier<PIPE_ALL>();
    int64_t p[20];
    for (int at = 0; fields.GetValue(at); at += 20) {
        for (int i = 0; i < 20; ++i) p[i] = fields.GetValue(at + i);
        if (which % 10 == 0) Call<half, float>(p, input, output);
        if (which == 1) Call<float, float>(p, input, output);
        if (which == 2) Call<int8_t, int32_t>(p, input, output);
#if __NPU_ARCH__ == 3510
        if (which == 3) Call<fp4x2_e2m1_t, float>(p, input, output);
        if (which == 4) Call<fp8_e4m3fn_t, float>(p, input, output);
#else
        if (which == 3) Call<int4b_t, int32_t>(p, input, output);
#endif
        if (!p[19]) PipeBarrier<PIPE_ALL>();
    }
    CrossCoreSetFlag<2, PIPE_FIX>(0);
}
""".replace("MODES", ", ".join(MODES))

LOAD, FROM_GM, SQUARES, IMAGE, IMAGE_AS_SET, REPEAT, HF32, BIAS, SATURATE, MMAD, MMAD_BIAS, MMAD_MX = range(1, 13)
LOAD_V2, FROM_GM_V2, LOAD_MX, SQUARES_V2, BOUNDARY, RESET, SCALES = range(13, 20)
ND, NZ, FACTORS_IN_L1, TO_L1, DATA_COPY, ATOMIC, ND_950, NZ_950, DN_950, TO_UB = range(20, 30)


def run_script(folder, chip, case, calls, a, b, third=None, output=None):
    """`a`, `b` and `third` start L1's three parts. Gives the output's bytes, and the run."""
    given = np.zeros(SIZE, np.uint8)
    for start, part in ((0, a), (B_AT, b), (THIRD_AT, third)):
        if part is not None:
            given[start : start + part.nbytes] = np.frombuffer(part.tobytes(), np.uint8)
    script = np.array([[*call, *[0] * (FIELDS - len(call))] for call in (*calls, ())], np.int64)
    output = np.full(B_AT, BLANK, np.uint8) if output is None else output
    (_, stored, _), run = run_kernel(folder, SCRIPTED, given, output, script, case=case, chip=chip)
    return stored, run


def mmad(m, n, k, *, kind=MMAD, at=0, unit_flag=0, from_table=0, clears=1, k_align=0, no_gemv=0):
    return kind, at, m, n, k, unit_flag, from_table, clears, k_align, no_gemv


def store(m, n, pitch=None, *, kind=ND, out="same", to=0, at=0, height=None, mode="NoQuant", batch=(1, 0, 0), **more):
    options = (more.get(name, 0) for name in ("factor", "relu", "unit_flag", "split"))
    sizes = n, m, height or -(-m // 16) * 16, n if pitch is None else pitch
    return kind, OUTPUTS.index(out), to, at, *sizes, MODES.index(mode), *options, *batch, *more.get("rest", ())


def unordered(call):
    return *call, *[0] * (FIELDS - 1 - len(call)), 1


def fractals(matrix, order="nz", bits=None):
    """Padded with zeros to fractals of 16 rows of 32 B, which run down first (nz) or across (zz)."""
    width = 256 // (bits or 8 * matrix.itemsize)
    padded = np.pad(matrix, [(0, -size % unit) for size, unit in zip(matrix.shape, (16, width), strict=True)])
    blocks = padded.reshape(-1, 16, padded.shape[1] // width, width)
    flat = blocks.transpose((2, 0, 1, 3) if order == "nz" else (0, 2, 1, 3)).ravel()
    return flat if bits != 4 else flat.view(np.uint8)[::2] & 15 | flat.view(np.uint8)[1::2] << 4


def as_they_lie(chip, a, b, bits=None):
    """The calls that load two operands unchanged, and the two as the cube takes them."""
    left, right = fractals(a, "nz" if chip == A5 else "zz", bits), fractals(b.T, bits=bits)
    return [flat_load(L0A, 0, left), flat_load(L0B, B_AT, right)], left, right


def flat_load(position, at, data):
    return LOAD, position, 0, at, 0, -(-data.nbytes // 512), 1


def integers(type_, *shape, seed=0):
    """Small enough for every product to be exact."""
    return np.random.default_rng([seed, *shape]).integers(-4, 5, shape).astype(type_)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def matrix(stored, type_, rows, columns):
    return stored.view(type_)[: rows * columns].reshape(rows, columns)
