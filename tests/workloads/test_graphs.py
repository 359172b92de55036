"""Each architecture's operators, weights and cache, before anything is simulated."""

import pytest

from perfmodel import InputError
from perfmodel.workloads.model import Plan
from perfmodel.workloads.models.config import Config
from tests.support import SHARED
from tests.workloads.profiles import needs_shared

PARAMETERS = {
    "Qwen3-0.6B": 596_049_920,
    "Qwen3-32B": 32_762_123_264,
    "Llama-3.1-8B": 8_030_261_248,
    "Qwen3-30B-A3B": 30_532_122_624,
    "Mixtral-8x7B": 46_702_792_704,
    "DeepSeek-V3": 671_026_419_200,
    "FLUX.1-dev": 11_901_408_320,
    "SD3-medium": 2_028_328_000,
    "Qwen-Image": 20_430_401_088,
    "Wan2.2-A14B": 14_288_491_584,
}
ACTIVE = {"Qwen3-30B-A3B": 3_353_032_704, "Mixtral-8x7B": 12_879_925_248, "DeepSeek-V3": 37_552_297_472}


def plan(config, chip="ascend950pr", **changes):
    return Plan(Config.load(config), chip, changes)


def params(found, name):
    return next(op.placed.call.params for op in found.ops if op.node.name == name)


def sizes(found, name):
    return tuple(params(found, name)[side] for side in "mnk")


@pytest.mark.parametrize("name", PARAMETERS)
def test_the_parameters_are_counted_exactly(name):
    whole = plan(name, tp=2, quant="w8a8").whole
    assert whole.parameters == PARAMETERS[name]
    assert whole.parameters - whole.idle_parameters == ACTIVE.get(name, PARAMETERS[name])


@needs_shared
def test_the_publishers_own_files():
    found = [plan(folder, tokens=16).whole.parameters for folder in (SHARED / "models").glob("*/")]
    assert sorted(found) == sorted(PARAMETERS.values())


def test_the_arithmetic_of_a_flux_step():
    flops = {"matmul": 0, "attention": 0}
    for op in plan("FLUX.1-dev").ops:
        kernel, p = op.placed.call.kernel, op.placed.call.params
        if kernel in flops:
            macs = p["m"] * p["n"] * p["k"] if kernel == "matmul" else p["heads"] * p["q_len"] * p["kv_len"] * 2 * 128
            flops[kernel] += 2e-12 * op.count * macs
    assert flops == pytest.approx({"matmul": 59.5, "attention": 14.9}, abs=0.05)


def test_tensor_parallelism_divides_heads_widths_and_the_vocabulary():
    found = plan("Qwen3-32B", phase="decode", batch=3, context=99, tp=16)
    assert sizes(found, "qkv") == (3, (4 + 2) * 128, 5120)  # the 8 KV heads stop at one
    assert sizes(found, "down") == (3, 5120, 1600) and sizes(found, "logits") == (3, 9496, 5120)
    assert found.graph.all_reduces == {3 * 5120 * 2: 2 * 64}
    assert found.graph.cache_bytes == 64 * 3 * 100 * 2 * 128 * 2


def test_mla_expands_its_keys_in_prefill_and_not_in_decode():
    prefill, decode = (
        plan("DeepSeek-V3", phase=phase, batch=2, tokens=count, context=40, tp=8)
        for phase, count in (("prefill", 24), ("decode", 1))
    )
    names = "heads", "kv_heads", "q_len", "kv_len", "head_dim", "v_head_dim"
    assert [params(prefill, "attention")[name] for name in names] == [16, 16, 24, 64, 192, 128]
    assert [params(decode, "attention")[name] for name in names] == [16, 1, 1, 41, 576, 512]
    assert sizes(prefill, "q and kv down") == (48, 2112, 7168) and sizes(prefill, "kv up") == (128, 4096, 512)
    assert decode.graph.cache_bytes == 61 * 2 * 41 * 576 * 2 and decode.whole.parameters == PARAMETERS["DeepSeek-V3"]


@pytest.mark.parametrize(("batch", "active"), [(1, 8), (16, 82), (4096, 128)])
def test_uniform_routing_reaches_only_some_experts(batch, active):
    groups = params(plan("Qwen3-30B-A3B", phase="decode", batch=batch), "experts down")["group_sizes"]
    assert (sum(groups), len(groups) - groups.count(0)) == (8 * batch, active)  # 128 (1 - (15/16)^16) is 82.4


def test_a_sliding_window_caps_the_keys_and_the_cache():
    found = plan("Mixtral-8x7B", phase="decode", context=9000, **{"config.sliding_window": 4096})
    assert params(found, "attention")["kv_len"] == 4096 and found.graph.cache_bytes == 32 * 4096 * 2 * 8 * 128 * 2


@pytest.mark.parametrize(
    ("quant", "kernel", "types", "bits"),
    [
        ("w8a8", "matmul", ("int8", None), 8),
        ("w8a16", "matmul", ("bfloat16", "int8"), 8),
        ("fp8", "matmul", ("float8_e4m3fn", None), 8),
        ("mxfp8", "matmul", ("mxfp8", None), 8.25),
        ("mxfp4", "matmul", ("mxfp4", None), 4.25),
        ("svd_quant", "svd_quant", ("bfloat16", None), 4.25 + 0.2),
    ],
)
def test_each_scheme_quantises_the_blocks_alone(quant, kernel, types, bits):
    found = plan("Llama-3.1-8B", quant=quant)
    kernels = {op.node.name: op.placed.call.kernel for op in found.ops}
    assert (kernels["down"], params(found, "down")["dtype"], params(found, "down").get("b_dtype")) == (kernel, *types)
    assert ("quantise for down" in kernels) == (quant not in ("w8a16", "svd_quant"))
    assert params(found, "logits")["dtype"] == "bfloat16"
    outside = 2 * 128_256 * 4096
    assert found.graph.weight_bytes == pytest.approx(2 * outside + (8_030_261_248 - outside) * bits / 8, rel=0.005)


def test_a_small_input_is_in_l2_and_a_large_one_is_not():
    holds = [
        next(op.placed.call.l2_holds for op in plan("Llama-3.1-8B", tokens=n).ops if op.node.name == "down")
        for n in (64, 8192)
    ]
    assert holds == [("a",), ()]


LLAMA = dict(Config.load("Llama-3.1-8B").values)


def test_a_multimodal_file_gives_its_language_model():
    assert plan({"model_type": "llava", "text_config": LLAMA}).whole.parameters == PARAMETERS["Llama-3.1-8B"]


@pytest.mark.parametrize(
    ("config", "changes", "message"),
    [
        ({"model_type": "mamba"}, {}, "the architecture 'mamba' is not modelled"),
        ({"_class_name": "UNet2DConditionModel"}, {}, "'UNet2DConditionModel' is not modelled"),
        ({"hidden_size": 8}, {}, "has no model_type and no _class_name"),
        (LLAMA | {"hidden_size": None}, {}, "hidden_size: is required"),
        (LLAMA | {"num_hidden_layers": 10**9}, {}, "num_hidden_layers: expected a value less than or equal to 1000"),
        (LLAMA, {"tp": 3}, "3 devices cannot share 32 heads"),
        (LLAMA, {"quant": "fp8", "chip": "910b2"}, "quant fp8: the cube of ascend910b2 cannot multiply float8_e4m3fn"),
        (LLAMA, {"config.hiden_size": 3}, "Did you mean 'hidden_size'"),
        ("DeepSeek-V3", {"config.num_experts": 4}, "Valid: .*n_routed_experts"),
        (LLAMA, {"config.model_type": "gpt2"}, "no size of llama that can be changed"),
        ("FLUX.1-dev", {"phase": "decode"}, "a diffusion model has no decode"),
        ("flux", {}, "is no file, folder or built-in model"),
    ],
)
def test_what_cannot_be_modelled_is_refused_by_name(config, changes, message):
    with pytest.raises(InputError, match=message):
        plan(config, **changes)
