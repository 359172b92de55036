"""The kernel and the parameters that each form of an operator becomes."""

import pytest

from perfmodel.workloads.profile import read_calls
from tests.workloads.profiles import row, write

FIA = "FusedInferAttentionScore"
GATING = row("MoeGatingTopK", "b:512,256 b:256", "b:512,8 i:512,8")


@pytest.fixture
def lowered(tmp_path):
    def last(*rows, chip="ascend910b2", **stated):
        calls, _ = read_calls(write(tmp_path / "p.csv", rows), chip, stated)
        return calls.calls[calls.of_rows[-1]]

    return last


def has(call, kernel, **params):
    return (call.kernel, {name: call.params.get(name) for name in params}) == (kernel, params)


PRODUCTS = {
    "a linear layer": (
        "MatMulV3",
        "b:8,64 b:32,64 b:32",
        "b:8,32",
        {"m": 8, "n": 32, "k": 64, "b_layout": "column", "bias": True},
    ),
    "B as [k, n]": ("MatMul", "h:8,64 h:64,32", "h:8,32", {"k": 64, "b_layout": "row", "a_layout": None, "bias": None}),
    "A as [k, m]": ("MatMulV2", "f:32,1000 f:32,4096", "f:1000,4096", {"m": 1000, "k": 32, "a_layout": "column"}),
    "a batch": ("BatchMatMulV2", "b:16,8,128 b:16,128,512", "b:16,8,512", {"batch": 16, "m": 8, "n": 512, "k": 128}),
    "one B for a batch": ("BatchMatMulV2", "b:4,8,128 b:128,512", "b:4,8,512", {"batch": None, "m": 32}),
    "int8 in fractals": (
        *("QuantBatchMatmulV3", "c:8,7168 c:66,448,16,32:nz f:2112 i:2112", "b:8,2112"),
        {"n": 2112, "k": 7168, "b_layout": "nz", "bias": True, "scales": "per_channel"},
    ),
    "scaled by FixPipe": (
        "QuantBatchMatmulV3",
        "c:8,64 c:64,32 f:32",
        "h:8,32",
        {"scales": None, "bias": None, "out_dtype": "float16"},
    ),
    "scales for tokens": (
        "QuantBatchMatmulV3",
        "c:8,64 c:64,32 b:32 - - f:8",
        "b:8,32",
        {"scales": "per_token", "bias": None},
    ),
    "as many tokens as columns": (
        "QuantBatchMatmulV3",
        "c:32,64 c:64,32 f:32 f: i: f:32",
        "b:32,32",
        {"scales": "per_token", "bias": None},
    ),
    "MX": (
        "QuantBatchMatmulV3",
        "4:8,128 4:32,128 e:32,2,2 e:8,2,2",
        "b:8,32",
        {"dtype": "mxfp4", "k": 128, "scales": None},
    ),
    "fractals, with k just above n": (
        "MatMulV2",
        "b:512,4128 b:256,258,16,16:nz",
        "b:512,4096",
        {"k": 4128, "n": 4096},
    ),
    "one scale and a bias": (
        "QuantBatchMatmulV3",
        "c:32,64 c:64,32 f:1 i:32",
        "h:32,32",
        {"scales": None, "bias": True},
    ),
    "no offset but a bias": (
        "WeightQuantBatchMatmulV2",
        "h:2,64 c:64,32 h:32 -*3 h:32",
        "h:2,32",
        {"offset": None, "bias": True},
    ),
    "W8A16": (
        "WeightQuantBatchMatmulV2",
        "b:2,64 c:64,32 b:32 b:32 f:32",
        "b:2,32",
        {"b_dtype": "int8", "offset": True, "bias": True},
    ),
    "W4A16 in groups": (
        "WeightQuantBatchMatmulV2",
        "h:2,256 i:256,4 h:2,32",
        "h:2,32",
        {"b_dtype": "int4", "n": 32, "group_size": 128},
    ),
}


@pytest.mark.parametrize(("type_", "inputs", "outputs", "params"), PRODUCTS.values(), ids=PRODUCTS)
def test_products(lowered, type_, inputs, outputs, params):
    call = lowered(row(type_, inputs, outputs))
    assert has(call, "matmul", **params), call


def test_a_square_weight_is_guessed_unless_it_is_stated(lowered):
    square = row("MatMulV3", "b:8,64 b:64,64", "b:8,64")
    guessed, stated = lowered(square), lowered(square, **{"matmul.transpose_b": False})
    assert has(guessed, "matmul", b_layout="column") and list(guessed.guesses) == ["transpose_b"]
    assert has(stated, "matmul", b_layout="row") and not stated.guesses


SIZES = "batch", "heads", "kv_heads", "q_len", "kv_len", "head_dim", "v_head_dim", "causal"
ATTENTION = {
    "BSND": (
        FIA,
        "b:2,512,32,128 b:2,512,8,128 b:2,512,8,128 - ?:2048,2048",
        "b:1",
        (2, 32, 8, 512, 512, 128, 128, True),
    ),
    "BNSD": (FIA, "b:2,32,1,128 b:2,8,999,128 b:2,8,999,128", "b:1", (2, 32, 8, 1, 999, 128, 128, None)),
    "BSH": (FIA, "b:2,100,4096 b:2,300,1024 b:2,300,1024", "b:1", (2, 32, 8, 100, 300, 128, 128, None)),
    "SBH, with its heads in the statistics": (
        *("FlashAttentionScore", "b:640,2,1024 b:640,2,1024 b:640,2,1024 - - - ?:640,640", "f:2,16,640,8 f:2,16,640,8"),
        (2, 16, 16, 640, 640, 64, 64, True),
    ),
    "BSH with few heads": (FIA, "b:1,2048,512 b:1,2048,128 b:1,2048,128", "b:1", (1, 4, 1, 2048, 2048, 128, 128, None)),
    "a batch that is larger than the length": (
        *("FlashAttentionScore", "b:256,49,384 b:256,49,384 b:256,49,384 -*3 ?:256,1,49,49", "f:256,12,49,8"),
        (256, 12, 12, 49, 49, 32, 32, None),
    ),
    "packed, with a mask for dropout": (
        *("FlashAttentionScore", "b:2048,8,128 b:2048,8,128 b:2048,8,128 - c:1048576 -*3 l:4 l:4", "f:2048,8,8"),
        (4, 8, 8, 512, 512, 128, 128, None),
    ),
    "paged BSH, and a table with spare rows": (
        FIA,
        "b:4,1,512 b:99,128,128 b:99,128,128 i:64,2",
        "b:1",
        (4, 4, 1, 1, 256, 128, 128, None),
    ),
    "paged prefill": (
        FIA,
        "b:1,4,512,128 b:99,1,128,128 b:99,1,128,128 i:1,8",
        "b:1",
        (1, 4, 1, 512, 1024, 128, 128, None),
    ),
    "packed": (
        FIA,
        "b:900,8,128 b:900,2,128 b:900,2,128 - ?:2048,2048 l:3 l:3",
        "b:1",
        (3, 8, 2, 300, 300, 128, 128, True),
    ),
    "paged": (
        FIA,
        "b:4,32,128 b:5000,128,1024 b:5000,128,1024 -*11 i:4,10",
        "b:1",
        (4, 32, 8, 1, 1280, 128, 128, None),
    ),
    "paged MLA": (
        *(FIA, "b:4,16,1,512 b:900,1,128,512 b:900,1,128,512 -*11 i:4,2 -*9 b:4,16,1,64 b:900,1,128,64", "b:1"),
        (4, 16, 1, 1, 256, 576, 512, None),
    ),
    "MLA's prefill": (
        *(
            "RINGMLAPrefillBF16Kernel",
            "b:700,16,128 b:700,16,64 b:700,16,128 b:700,16,64 b:700,16,128 b:512,512",
            "b:1",
        ),
        (1, 16, 16, 700, 700, 192, 128, True),
    ),
}


@pytest.mark.parametrize(("type_", "inputs", "outputs", "sizes"), ATTENTION.values(), ids=ATTENTION)
def test_attention(lowered, type_, inputs, outputs, sizes):
    call = lowered(row(type_, inputs, outputs))
    assert has(call, "attention", **dict(zip(SIZES, sizes, strict=True))), call


def test_the_context_of_a_paged_cache_can_be_stated(lowered):
    paged = row(*ATTENTION["paged"][:3])
    assert "kv_len" in lowered(paged).guesses
    assert has(lowered(paged, **{"1.kv_len": 77}), "attention", kv_len=77)


def test_sequences_of_unequal_lengths_keep_their_scores(lowered):
    packed = row(*ATTENTION["packed"][:3])
    p = lowered(packed, **{"all.seq_lens": [700, 100]}).params
    scores = p["batch"] * p["q_len"] * (p["kv_len"] - p["q_len"] / 2)
    assert p["batch"] * p["q_len"] == 800 and scores == pytest.approx((700**2 + 100**2) / 2, rel=0.005)
    assert "seq_lens add up to 901" in lowered(packed, **{"all.seq_lens": [900, 1]})


def test_a_product_that_no_kernel_takes_is_not_timed_by_its_bytes(lowered):
    assert "not modelled: the sizes of A, B and the output" in lowered(row("MatMulV3", "b:8,64 b:5,7", "b:8,32"))


def test_only_the_rows_in_use_of_the_experts_buffer_count(lowered):
    tensors = "GroupedMatmul", "b:4096,64 b:2,64,32 l:2", "b:4096,32"
    assert has(lowered(row(*tensors)), "grouped_matmul", group_sizes=[2048, 2048])
    assert has(lowered(row(*tensors, group_sizes=[3, 0])), "grouped_matmul", group_sizes=[3, 0])
    assert has(lowered(GATING, row(*tensors)), "grouped_matmul", group_sizes=[16, 16])  # 2 of 256 experts
    unpermute = row("MoeTokenUnpermute", "b:4096,64 i:4096", "b:512,64")
    call = lowered(row(*tensors, group_sizes=[3, 4]), unpermute)
    assert call.params["x"] + call.params["w"] == 7 * 64 * 2 + 4096 * 4
    assert "state group_sizes or rows" in lowered(row("GroupedMatmul", "b:458880,64 b:2,64,32 l:2", "b:458880,32"))


VECTOR = [
    (
        "AddRmsNormDynamicQuant",
        "h:2,3,64 h:2,3,64 h:64",
        "c:2,3,64 - h:2,3,64 f:2,3",
        "rms_norm",
        {"rows": 6, "add": True, "dst": "int8"},
    ),
    ("LayerNormV3", "f:5,4,32 f:4,32 f:4,32", "f:5,4,32", "layer_norm", {"rows": 5, "cols": 128}),
    ("SwiGlu", "b:7,256", "b:7,128", "swiglu", {"rows": 7, "cols": 256}),
    ("ApplyRotaryPosEmb", "b:2,5,8,128 b:2,5,2,128 b:2,5,1,128 b:2,5,1,128", "b:1", "rope", {"rows": 100, "heads": 10}),
    ("DynamicMxQuant", "b:8,128", "8:8,128 e:8,2,2", "quantize", {"dst": "mxfp8"}),
    ("Add", "b:64 b:9,64", "b:9,64", "pointwise", {"rows": 9, "cols": 64, "other": "row"}),
    ("Maximum", "f:2,9,40 f:1,9,1", "f:2,9,40", "pointwise", {"rows": 18, "cols": 40, "other": "column", "op": "max"}),
    ("Cast", "f:100", "b:100", "cast", {"count": 100, "dst": "bfloat16"}),
    ("GatherV2", "b:50000,64 l:3 l:1", "b:3,64", "stream", {"w": 3 * 128 + 24 + 8, "y": 3 * 128, "rows": 3}),
    (
        "ReshapeAndCacheNdKernel",
        "b:2,64 b:2,64 b:999,64 b:999,64 i:2",
        "b:999,64 b:999,64",
        "stream",
        {"w": 520, "y": 512},
    ),
    ("Conv2D", "f:2,1,8,8,8 f:9,1,16,8", "f:2,2,6,6,8", "stream", {"w": 4096 + 4608, "y": 4608}),
    ("RopeWithSinCosCache", "l:2 b:2,64 b:99999,64", "b:2,64", "stream", {"y": 256}),
    ("GatherPaKvCache", "b:900,128,8 b:900,128,4 i:1,2", "b:10,8 b:10,4", "stream", {"w": 328, "y": 240, "rows": 2}),
]


@pytest.mark.parametrize(("type_", "inputs", "outputs", "kernel", "params"), VECTOR, ids=[each[0] for each in VECTOR])
def test_vector_operators_and_streams(lowered, type_, inputs, outputs, kernel, params):
    call = lowered(row(type_, inputs, outputs))
    assert has(call, kernel, **params), call


def test_l2_holds_what_was_written_lately_and_no_weight(lowered):
    write_x, linear = row("Cast", "f:64,1024", "b:64,1024"), row("MatMulV2", "b:64,1024 b:64,1024", "b:64,64")
    between = [row("Fill", "l:1", f"c:{size}") for size in (191 * 2**20, 192 * 2**20)]  # L2 has 192 MiB
    assert lowered(linear).l2_holds == ()
    assert lowered(write_x, linear).l2_holds == lowered(write_x, between[0], linear).l2_holds == ("a",)
    assert lowered(write_x, between[1], linear).l2_holds == ()
    assert lowered(write_x, linear, **{"all.l2": "cold"}).l2_holds == ()
