"""`attention` against plain NumPy, and against measured times."""

import numpy as np
import pytest

from perfmodel import InputError
from perfmodel.kernels.attention import attention, tasks
from tests.support import BOTH_ARCHITECTURES, record, run_on, run_one


def attended(q, k, v, causal=False, scale=None):
    k, v = (each.repeat(q.shape[1] // k.shape[1], axis=1).astype(np.float64) for each in (k, v))
    scores = np.exp(np.einsum("bhqd,bhkd->bhqk", q, k) * (scale or q.shape[3] ** -0.5))
    if causal:
        scores = np.tril(scores, k.shape[2] - q.shape[2])
    return scores / scores.sum(axis=3, keepdims=True) @ v


def arrays(batch, heads, kv_heads, q_len, kv_len, d, d_v=None, dtype=np.float16):
    rng = np.random.default_rng([batch, heads, q_len, kv_len])
    shapes = (batch, heads, q_len, d), (batch, kv_heads, kv_len, d), (batch, kv_heads, kv_len, d_v or d)
    return {name: rng.standard_normal(shape).astype(dtype) for name, shape in zip("qkv", shapes, strict=True)}


def assert_near(run, expected, atol=2e-3):
    np.testing.assert_allclose(run.outputs["o"].astype(np.float64), expected, atol=atol)


@BOTH_ARCHITECTURES
@pytest.mark.parametrize(
    ("sizes", "params"),
    [
        ((1, 2, 1, 150, 333, 40), {}),
        ((2, 1, 1, 70, 101, 24), {"causal": True, "block_q": 32, "block_kv": 48, "lookahead": 1}),
        ((1, 6, 2, 5, 90, 16), {"causal": True, "block_q": 16, "block_kv": 16, "kv_splits": 6, "lookahead": 0}),
        ((1, 4, 1, 1, 1700, 64), {"scale": 0.05}),
        ((1, 1, 1, 33, 33, 192, 128), {"causal": True}),
        ((1, 1, 1, 1, 1, 1), {}),
    ],
    ids=["ragged", "causal", "split with hidden parts", "decode", "MLA prefill", "one of each"],
)
def test_against_numpy(sizes, params, chip):
    inputs = arrays(*sizes)
    run = run_on("attention", chip, inputs, **params)
    assert_near(run, attended(**inputs, causal=params.get("causal"), scale=params.get("scale")))


@BOTH_ARCHITECTURES
def test_float32_is_exact_to_its_own_digits(chip):
    inputs = arrays(1, 1, 1, 20, 200, 130, dtype=np.float32)
    assert_near(run_on("attention", chip, inputs, dtype="float32"), attended(**inputs), atol=2e-6)


@BOTH_ARCHITECTURES
def test_mla_decodes_from_one_cache(chip):
    inputs = arrays(1, 16, 1, 1, 200, 576)
    run = run_on("attention", chip, {"q": inputs["q"], "k": inputs["k"]}, shared_kv=True, v_head_dim=512)
    assert_near(run, attended(inputs["q"], inputs["k"], inputs["k"][..., :512]))
    assert run.traffic["hbm_read"] == inputs["q"].nbytes + inputs["k"].nbytes


@BOTH_ARCHITECTURES
def test_a_paged_cache_reads_only_the_keys_in_use(chip):
    inputs, lengths = arrays(2, 4, 2, 2, 96, 64), [70, 20]
    table = np.array([[4, 0, 6], [2, -1, -1]])  # what a sequence does not use may hold anything
    pools = {name: np.zeros((7, 2, 32, 64), np.float16) for name in "kv"}
    for name, (sequence, page) in ((name, place) for name in "kv" for place in np.argwhere(table >= 0)):
        pools[name][table[sequence, page]] = inputs[name][sequence, :, 32 * page : 32 * page + 32]
    run = run_on("attention", chip, inputs | pools | {"block_table": table}, kv_lens=lengths, causal=True, block_kv=48)
    for at, length in enumerate(lengths):
        own = {name: array[at : at + 1, :, :length] for name, array in inputs.items()}
        np.testing.assert_allclose(run.outputs["o"][at], attended(**own, causal=True)[0], atol=2e-3)
    assert run.macs == 4 * 2 * sum(lengths) * 2 * 64

    table[1, 0] = 7
    with pytest.raises(InputError, match=r"block_table\[1, 0\] is 7, but the pages are 0 to 6"):
        run_on("attention", chip, inputs | pools | {"block_table": table}, kv_lens=lengths)


def test_the_stages_pass_through_ub_and_l1_on_the_950_and_through_gm_on_the_910b():
    sizes = {"heads": 3, "q_len": 128, "kv_len": 512, "head_dim": 128, "kv_splits": 1, "block_q": 128}
    scores, head = 3 * 128 * 512, 3 * 128 * 128
    new, old = (run_one("attention", chip, "none", **sizes).traffic for chip in ("950pr", "910b2"))
    assert (new["ub_to_l1"], new["l0c_to_gm"], new["gm_to_ub"], new["ub_to_gm"]) == (2 * scores, 0, 0, 2 * head)
    assert (old["l0c_to_gm"], old["gm_to_ub"], old["ub_to_gm"]) == (4 * (scores + head),) * 2 + (2 * (scores + head),)
    assert new["hbm_read"] == old["hbm_read"] == 2 * (head + 2 * scores)


def test_a_causal_mask_saves_whole_blocks():
    """Of the 4 x 4 squares, the 6 above the diagonal."""
    run = run_one("attention", data="none", heads=1, q_len=512, causal=True, block_q=128)
    assert run.macs == 10 * 128 * 128 * 2 * 128


def test_looking_ahead_overlaps_the_cube_and_the_vector_cores():
    sizes = {"chip": {"cube_cores": 1}, "data": "none", "heads": 1, "q_len": 128, "kv_len": 4096, "block_kv": 128}
    serial, pipelined = (run_one("attention", **sizes, lookahead=ahead) for ahead in (0, 2))
    cube_and_vector = pipelined.profile["mac_us"] + pipelined.profile["vec_us"]
    assert pipelined.task_us < 0.75 * cube_and_vector < 0.75 * serial.task_us


def test_one_sequence_is_decoded_on_many_cores():
    sizes = {"data": "none", "heads": 8, "kv_heads": 1, "q_len": 1, "kv_len": 16384}
    whole, split = (run_one("attention", **sizes, kv_splits=count) for count in (1, None))
    assert (whole.cores, split.cores) == (1, 32) and split.task_us < whole.task_us / 4


def test_splits_are_whole_blocks():
    run = run_one("attention", data="none", heads=1, q_len=16, kv_len=512, block_kv=256, kv_splits=8)
    assert (run.params["kv_splits"], run.warnings) == (2, ["blocks of 256 keys make only 2 of the 8 kv_splits"])


@pytest.mark.parametrize(("chip", "measured_us"), [("ascend950pr", 112.4), ("ascend910b2", 257.8)])
def test_the_time_is_near_the_librarys(chip, measured_us):
    """FusedInferAttentionScore, from Huawei's CANN Bench. No fit has seen these."""
    run = run_one("attention", chip, "none", batch=4, heads=64, kv_heads=8, q_len=512, dtype="bfloat16")
    assert run.task_us == pytest.approx(measured_us, rel=0.2)


@BOTH_ARCHITECTURES
def test_stretches_of_blocks_are_the_same_instructions_in_fewer_steps(chip, monkeypatch):
    sizes = {"heads": 2, "q_len": 16, "kv_len": 16 * 30, "head_dim": 16, "block_kv": 16, "causal": True, "cores": 1}
    singly = run_on("attention", chip, {}, **sizes)
    monkeypatch.setattr(tasks, "_MANY_BLOCKS", 0)
    stretched = run_on("attention", chip, {}, **sizes)
    assert (stretched.cycles, stretched.outputs["o"].tobytes()) == (singly.cycles, singly.outputs["o"].tobytes())
    # Each head has a stretch of 12 and 18 single blocks. Two blocks drain, and a step opens and one closes.
    assert len(record(attention, chip, **sizes).program.streams[0].steps) == 2 * (1 + 18) + 2 + 2


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"heads": 8, "kv_heads": 3}, "params.kv_heads: 3 must divide the 8 query heads"),
        ({"q_len": 9, "kv_len": 8, "causal": True}, "params.causal: .* see none"),
        ({"batch": 2, "kv_lens": [5]}, "has 1 lengths, but the batch is 2"),
        ({"kv_len": 4, "kv_lens": 5}, "5 is more than kv_len"),
        ({"page_size": 24}, "params.page_size: .* multiple of 16"),
        ({"block_kv": 100}, "params.block_kv: .* multiple of 16"),
        ({"shared_kv": True, "v_head_dim": 256}, "at most head_dim"),
        ({"dtype": "int8"}, "params.dtype: int8 is not one of"),
        ({"block_kv": 1024, "kv_len": 1024, "block_q": 128}, "L1 on ascend950pr holds .* P 3 x 262,144"),
        ({"kv_splits": 2, "cores": 33}, "cannot wait for more than 32 cores"),
        ({"q_len": 2**24}, "blocks, past the limit"),
        ({"q_len": 1, "kv_len": 2**24, "page_size": 16}, "8,388,608 reads of a page"),
        ({"head_dim": 10**6}, "params.head_dim: .* past the limit"),
        ({"pages": 4}, "no effect without page_size"),
    ],
)
def test_refusals(params, message):
    with pytest.raises(InputError, match=message):
        run_one("attention", data="none", **params)
