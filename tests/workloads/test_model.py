import csv
import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import perfmodel
from perfmodel import InputError
from perfmodel.chip import load_chip
from perfmodel.kernels import cube_space
from perfmodel.report import model as report
from perfmodel.workloads.calls import Call, Placed
from perfmodel.workloads.timing import Timer

TINY = {"model_type": "llama", "hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 2}
TINY |= {"num_attention_heads": 4, "num_key_value_heads": 2, "vocab_size": 64}
SHAPES = {"self_attn.q_proj": (128, 128), "self_attn.k_proj": (64, 128), "self_attn.v_proj": (64, 128)}
SHAPES |= {
    "self_attn.o_proj": (128, 128),
    "mlp.gate_proj": (256, 128),
    "mlp.up_proj": (256, 128),
    "mlp.down_proj": (128, 256),
}
DOWN = "model.layers.1.mlp.down_proj"


def step(**options):
    return perfmodel.model(TINY, jobs=1, **{"tokens": 16} | options)


def test_the_total_is_the_sum_of_the_operators_each_of_which_can_be_run():
    result = step()
    assert result.total_us == pytest.approx(sum(op.count * op.task_us for op in result.ops))
    assert [perfmodel.run(op.scenario, "none").runs[0].task_us for op in result.ops] == [
        op.task_us for op in result.ops
    ]
    assert result.tokens_per_second == pytest.approx(16e6 / result.total_us) and result.communication is None
    linear, attention, logits = 16 * sum(n * k for n, k in SHAPES.values()), 4 * 16 * 16 * 2 * 32, 64 * 128
    assert result.macs == 2 * (linear + attention) + logits


def test_communication_is_apart_and_follows_from_the_link():
    link = {"chip.link.bandwidth": "7 GB/s", "chip.link.efficiency": 0.5, "chip.link.latency": "2 us"}
    result = step(tp=2, overrides=link)
    # Four all-reduces of 16 x 128 x 2 B. Each device sends all of that, over one of the mesh's seven links.
    assert (result.communication.all_reduces, result.communication.sent_bytes) == (4, 4 * 4096)
    assert result.step_us - result.total_us == pytest.approx(4 * (2 + 4096 / 500))
    assert result.communication.assumed and result.parameters == step().parameters


def test_it_says_whether_the_model_fits():
    small, large = (step(overrides={"chip.hbm.capacity": size}).memory for size in ("600 KiB", "700 KiB"))
    assert (small.weight_bytes, small.cache_bytes) == (2 * (2 * (147_456 + 256) + 2 * 8192 + 128), 2 * 16 * 2 * 64 * 2)
    assert (small.fits, large.fits) == (False, True)


def test_the_command_sweeps_and_lists_what_cannot_run(command, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(TINY), "utf-8-sig")
    status, out, _ = command(
        "model", ".", "--tokens", 16, "--sweep", "chip=910b2,950pr", "--sweep", "quant=fp8,none", "--out", "r"
    )
    with (tmp_path / "r" / "results.csv").open() as file:
        points = list(csv.DictReader(file))
    assert status == 0 and "cannot multiply float8_e4m3fn" in out
    assert "QuantBatchMatmulV3" in out.partition("Other points of the sweep")[2]  # no table has an fp8 product
    assert [each["status"] for each in points] == ["illegal", "ok", "ok", "ok"]
    assert float(points[3]["total_us"]) == step().total_us
    assert {"report.html", "roofline.png", "operators.csv", "sweep.png"} < {
        each.name for each in (tmp_path / "r").iterdir()
    }


def test_changes_to_the_chip_are_laid_over_the_one_that_is_named(command, tmp_path):
    (tmp_path / "config.json").write_text(json.dumps(TINY))
    _, out, _ = command("model", ".", "--tokens", 1, "--chip", "910b2", "--set", "chip={cube_cores: 2}", "--json")
    assert json.loads(out)["ops"][0]["scenario"]["chip"].items() >= {"base": "ascend910b2", "cube_cores": 2}.items()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--batch", 0], "batch: expected a value greater than 0"),
        (["--quant", "w4a4"], "quant: expected 'none'"),
        (["--rank", 16], "rank has no effect without --quant svd_quant"),
        (["--batch", 2, "--sweep", "batch=1,2"], "batch is both given and swept"),
        (["--sweep", "bach=1,2"], "Did you mean 'batch'"),
        (["--size", "512x512"], "--size is for a diffusion model"),
        (["--checkpoint", "."], "choose one with --quant"),
    ],
)
def test_bad_options_get_one_message(command, arguments, message):
    status, out, err = command("model", "Qwen3-0.6B", *arguments)
    assert (status, out) == (2, "") and message in err and err.count("\n") == 1


@pytest.fixture
def weights():
    rng = np.random.default_rng(0)
    shapes = {f"model.layers.{n}.{name}.weight": shape for n in (0, 1) for name, shape in SHAPES.items()}
    return {
        name: rng.standard_normal(shape).astype(ml_dtypes.bfloat16)
        for name, shape in (shapes | {"lm_head.weight": (64, 128)}).items()
    }


def saved(path, tensors):
    save_file(tensors, path)
    return path


KERNELS = {
    "svd_quant": ("svd_quant", {"dtype": "bfloat16"}),
    "mxfp4": ("matmul", {"dtype": "mxfp4", "out_dtype": "float32"}),
    "w8a8": ("matmul", {"dtype": "int8", "scales": "per_token", "out_dtype": "float32"}),
    "w8a16": ("matmul", {"dtype": "bfloat16", "b_dtype": "int8", "out_dtype": "float32"}),
}


@pytest.mark.parametrize("quant", KERNELS)
def test_a_layers_error_is_the_simulated_kernels(tmp_path, weights, quant):
    x = np.random.default_rng(1).standard_normal((2, 8, 256)).astype(ml_dtypes.bfloat16)
    files = saved(tmp_path / "w.safetensors", weights), saved(tmp_path / "x.safetensors", {DOWN: x})
    (trade,) = step(quant=quant, checkpoint=files[0], activations=files[1]).quantisation
    (layer,) = (each for each in trade.layers if each.activations == "given")
    assert (layer.name, len(trade.layers), trade.coverage) == (DOWN, 14, 1)

    np.save(tmp_path / "x.npy", x.astype(np.float32))
    np.save(tmp_path / "w.npy", weights[f"{DOWN}.weight"].astype(np.float32))
    data = {"activations": tmp_path / "x.npy", "weight": tmp_path / "w.npy", "weight_layout": "nk"}
    run = perfmodel.run({"kernel": KERNELS[quant][0], "params": KERNELS[quant][1], "data": data}).runs[0]
    assert layer.error == pytest.approx(run.quantisation["error"], rel=0.002)


def test_shards_give_the_same_and_the_trade_runs_from_the_scheme_to_16_bits(command, tmp_path, weights):
    whole = step(quant="w8a16", checkpoint=saved(tmp_path / "one.safetensors", weights))
    (tmp_path / "m").mkdir()
    names = {name: f"part-{number % 2}.safetensors" for number, name in enumerate(weights)}
    for file in set(names.values()):
        saved(tmp_path / "m" / file, {name: weights[name] for name in names if names[name] == file})
    (tmp_path / "m" / "model.safetensors.index.json").write_text(json.dumps({"weight_map": names}))
    (tmp_path / "m" / "config.json").write_text(json.dumps(TINY))
    status, out, _ = command("model", "m", "--checkpoint", "m", "--quant", "w8a16", "--tokens", 16, "--jobs", 1)
    with (tmp_path / "reports" / "m" / "errors.csv").open() as file:
        errors = {each["name"]: float(each["error"]) for each in csv.DictReader(file)}
    assert status == 0 and "SYNTHETIC" in out
    assert errors == {each.name: each.error for each in whole.quantisation[0].layers}
    first, *_, last = whole.quantisation[0].mixes
    assert (first.step_us, last.mean_error) == (whole.step_us, 0) and last.step_us == pytest.approx(step().step_us)


def test_schemes_are_compared_on_one_chip(tmp_path, weights):
    sweep = {"chip": ["910b2", "950pr"], "quant": ["w8a16", "fp8"]}
    trades = step(sweep=sweep, checkpoint=saved(tmp_path / "w.safetensors", weights)).quantisation
    assert [(each.quant, each.step["chip"]) for each in trades] == [("w8a16", "ascend950pr"), ("fp8", "ascend950pr")]


@pytest.mark.parametrize(
    ("tensors", "message"),
    [
        ({"other.weight": np.ones((2, 2), np.float32)}, "has none of the weights that the scheme quantises"),
        ({f"{DOWN}.weight": np.ones((128, 256), np.int8)}, "is I8; the error needs unquantised floats"),
        ({f"{DOWN}.weight": np.ones((128, 64), np.float32)}, "by the config this layer has 256 inputs"),
        ({f"{DOWN}.weight": np.full((128, 256), np.nan, np.float32)}, "holds inf or NaN"),
        (None, "cannot read .* as safetensors"),
    ],
)
def test_a_bad_checkpoint_is_refused(tmp_path, tensors, message):
    path = tmp_path / "w.safetensors"
    saved(path, tensors) if tensors else path.write_text("version 1 of a large file's pointer")
    with pytest.raises(InputError, match=message):
        step(quant="w8a16", checkpoint=path)


HEADS = {"batch": 1, "head_dim": 64, "dtype": "bfloat16"}
LONG = [
    ("matmul", {"m": 65_536, "n": 512, "k": 256, "dtype": "bfloat16"}),
    ("grouped_matmul", {"group_sizes": [16] * 128, "n": 1024, "k": 256, "dtype": "bfloat16"}),
    ("attention", {"heads": 32, "kv_heads": 32, "q_len": 512, "kv_len": 2048, **HEADS}),
    ("attention", {"heads": 1, "kv_heads": 1, "q_len": 1024, "kv_len": 65_536, **HEADS}),
    ("swiglu", {"rows": 8192, "cols": 1024, "dtype": "bfloat16", "overheads": {"start": 50_000}}),
]


@pytest.mark.parametrize(("kernel", "params"), LONG)
def test_a_shortened_operator_is_marked_and_near_the_whole(monkeypatch, kernel, params):
    for name, size in (("STRIPS", 128), ("BLOCKS", 400), ("BYTES", 2**22)):
        monkeypatch.setattr(f"perfmodel.workloads.shorten.{name}", size)
    placed = Placed(Call(kernel, params, None), load_chip({"cube_cores": 2, "l2.capacity": "1 MiB"}))
    (part,), (whole,) = (Timer(1, whole=own)([placed]) for own in (False, True))
    assert part.simulated <= 0.5 and "estimated" in part.notes[0] and not whole.notes
    assert part.task_us == pytest.approx(whole.task_us, rel=0.06) and part.macs == whole.macs


def test_tuning_slows_no_operator_and_each_scenario_has_its_winner(monkeypatch, tmp_path):
    monkeypatch.setenv("PERFMODEL_CACHE", str(tmp_path))
    monkeypatch.setattr(cube_space, "TILE_SHAPES", 2)
    usual, tuned = (step(overrides={"chip.cube_cores": 2}, tune=tune) for tune in (False, True))
    assert [op.untuned_us for op in tuned.ops] == [op.task_us for op in usual.ops]
    assert all(op.task_us <= op.untuned_us and op.tuned for op in tuned.ops)
    assert tuned.total_us < usual.total_us and not any(op.tuned or op.untuned_us for op in usual.ops)
    for op in tuned.ops:
        assert perfmodel.run(op.scenario, data="none").runs[0].task_us == op.task_us
    assert list(report._headline(tuned))[1].startswith("Tuning has made")
