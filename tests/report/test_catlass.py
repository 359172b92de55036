"""What `tune` prints is read back, as a compiler and as a scenario would read it, and must give the promised time."""

import re

import pytest

import perfmodel
from perfmodel.base.yaml_file import parse_yaml
from perfmodel.kernels import cube_space
from perfmodel.kernels.tiling import Stages
from perfmodel.report import tune as report
from perfmodel.report.catlass import aliases
from perfmodel.search import tune
from perfmodel.search.candidates import Offer, offer
from perfmodel.search.jobs import Job
from perfmodel.study.scenario import Scenario
from tests.support import run_one

STAGES = "l0c resident l1a l1b l0a l0b"
# The template parameters of CATLASS's dispatch policies, and their defaults.
POLICIES = {
    "MmadSvd1": f"arch unit_flag {STAGES}",
    "MmadSvd2": f"arch unit_flag {STAGES}",
    "MmadSvd3": f"arch unit_flag scale_factor_k {STAGES}",
    "MmadMx": f"arch unit_flag scale_factor_k {STAGES}",
    "MmadPingpong": f"arch unit_flag hf32 {STAGES}",
    "MmadAtlasA2Pingpong": "unit_flag",
    "MmadAtlasA2PingpongBias": "unit_flag",
    "MmadAtlasA2Preload": "unit_flag shuffle_k",
}
DEFAULTS = {"l0c": 1, "l1a": 2, "l1b": 2, "l0a": 2, "l0b": 2, "resident": False, "hf32": False}


def read_back(code):
    code = re.sub("//.*", "", code)
    lines = dict(re.findall(r"using (\w+) = (.*);", code))
    shapes = {name: list(map(int, re.findall(r"\d+", text))) for name, text in lines.items() if "Shape" in name}
    policies = {}
    for number, name, arguments in re.findall(r"DispatchPolicy(\d?) = Gemm::(\w+)(<.*>)", code):
        values = parse_yaml(f"[{arguments[1:-1]}]", name).value
        policies[number] = DEFAULTS | dict(zip(POLICIES[name].split(), values, strict=False))

    last = max(policies)
    policy = policies[last]
    assert not policy["resident"] and not policy["hf32"]
    assert all(shape[:2] == shapes[name.replace("L0", "L1")][:2] for name, shape in shapes.items())
    params = {name: policy[name] for name in ("unit_flag", "scale_factor_k", "shuffle_k") if name in policy}
    params["stages"] = {name: policy[name] for name in ("l1a", "l1b", "l0a", "l0b", "l0c")}
    params |= {"l1_tile": shapes[f"L1TileShape{last}"], "l0_k": shapes[f"L0TileShape{last}"][2]}
    params["cores"] = int(re.search(r"matmulOp\(stream, (\d+)\)", code)[1])
    swizzle = re.search(r"Swizzle<(\d+), (\d)>", lines["BlockScheduler"])
    params["schedule"] = {"offset": int(swizzle[1]), "direction": int(swizzle[2])} if swizzle else "aswt"
    if "Preload" in code:
        params["preload_next_tile"] = True
    if last:
        assert all(policies["2"][name] == policy[name] for name in (*DEFAULTS, "unit_flag"))
        assert policies["1"] == DEFAULTS | {"arch": "ArchTag", "unit_flag": policy["unit_flag"]}
        assert shapes["L1TileShape2"][:2] == params["l1_tile"][:2]
        params |= {"mmad1_tile": shapes["L1TileShape1"], "mmad1_l0_k": shapes["L0TileShape1"][2]}
        params |= {"mmad2_k": shapes["L1TileShape2"][2], "mmad2_l0_k": shapes["L0TileShape2"][2]}
    return params


SIZES = {"m": 300, "n": 700, "k": 1024}
TILE = {"l1_tile": [64, 96, 256], "l0_k": 64, "schedule": {"offset": 2, "direction": 1}}


@pytest.mark.parametrize(
    ("kernel", "chip", "problem", "tiling", "example"),
    [
        ("svd_quant", "950pr", {}, {"stages": {"l0c": 2, "l0a": 3, "l1b": 1}, "scale_factor_k": 2}, "61"),
        ("svd_quant", "950pr", {"bias": True}, {"mmad1_tile": [64, 64, 128], "mmad2_k": 64, "cores": 7}, "61"),
        ("matmul", "950pr", {}, {"stages": {"l1a": 3, "l0b": 4, "l0c": 2}}, "43"),
        ("matmul", "950pr", {"dtype": "mxfp8"}, {"schedule": "aswt", "stages": {"l1b": 3}}, "53 (its ASWT"),
        ("matmul", "950pr", {"dtype": "mxfp4"}, {"scale_factor_k": 2, "unit_flag": False}, "54"),
        ("matmul", "910b1", {"dtype": "int8"}, {}, "00"),
        ("matmul", "910b1", {"bias": True}, {}, "20"),
        ("matmul", "910b1", {}, {"stages": {"l1a": 3}}, "13"),
        ("matmul", "910b1", {}, {"preload_next_tile": True, "shuffle_k": True}, "06"),
    ],
)
def test_the_pasted_lines_are_the_kernel_that_was_timed(kernel, chip, problem, tiling, example):
    promised = run_one(kernel, chip, "none", **SIZES | problem | TILE | tiling)
    code = aliases(promised)
    pasted = run_one(kernel, chip, "none", **SIZES | problem | read_back(code))
    assert (pasted.params, pasted.cycles) == (promised.params, promised.cycles)
    assert code.startswith(f"// Example {example}")
    assert ("= GemmShape" in code) == (example in ("00", "20", "06"))


@pytest.mark.parametrize(("n", "tag"), [(31 * 256, "Small"), (31 * 256 + 1, "Common")])
def test_it_names_the_tiles_that_example_61_picks(n, tag):
    assert f"SvdQuantTilingTag::{tag}>" in aliases(run_one("svd_quant", data="none", m=16, n=n, k=64, **TILE))


@pytest.mark.parametrize(
    ("kernel", "chip", "params", "cause"),
    [
        ("svd_quant", "950pr", {"stages": {"l1b": 3}}, "3 L1 stages"),
        ("svd_quant", "950pr", {"schedule": "aswt"}, "schedule"),
        ("matmul", "910b1", {"dtype": "int8", "l1_tile": [48, 96, 256]}, "tile alignment"),
        ("matmul", "950pr", {"schedule": "aswt"}, "schedule"),
        ("matmul", "950pr", {"schedule": {"tail": "even"}}, "schedule"),
        ("matmul", "950pr", {"loop": "plain", "a_resident": True}, "loop, a_resident"),
    ],
)
def test_what_upstream_does_not_build_gets_no_lines(kernel, chip, params, cause):
    code = aliases(run_one(kernel, chip, "none", **SIZES | TILE | params))
    assert code.startswith("// Nothing to paste") and cause in code and "\n" not in code


def test_a_users_kernel_with_an_l1_tile_gets_none():
    run = run_one("cast", data="none")
    assert aliases(run.model_copy(update={"kernel": "mine.py:matmul", "params": {"l1_tile": [16, 16, 16]}})) == ""


def job_of(scenario):
    return Job.of(Scenario.load(scenario).case("test", {}))


def test_the_grids_hold_only_what_upstream_builds_safely():
    svd = offer(job_of({"kernel": "svd_quant", "params": SIZES}).case()).candidates
    stages = [Stages.model_validate(each["stages"]) for each in svd]
    assert {(each.l1a, each.l1b) for each in stages} == {(2, 2)}
    assert {each["schedule"]["order"] for each in svd} == {"swizzle"}
    params = {"m": 48, "n": 1024, "k": 512, "dtype": "int8"}
    int8 = offer(job_of({"kernel": "matmul", "chip": "910b1", "params": params}).case()).candidates
    assert {(each["l1_tile"][0] % 32, each["l1_tile"][1] % 32, each["schedule"]["order"]) for each in int8} == {
        (0, 0, "swizzle")
    }


@pytest.mark.parametrize(
    ("kernel", "own"),
    [
        ("svd_quant", {"tiling": "small", "unit_flag": False, "cores": 1}),
        ("matmul", {"tiling": "auto", "l1_kb": 32, "stages": 1, "schedule": {"tail": "even"}}),
    ],
)
def test_the_winners_parameters_can_be_pasted(kernel, own, monkeypatch):
    monkeypatch.setattr(cube_space, "TILE_SHAPES", 1)
    monkeypatch.setattr(cube_space, "OFFSETS", (1,))
    scenario = {"kernel": kernel, "chip": {"cube_cores": 4}, "params": {"m": 64, "n": 200, "k": 256} | own}
    tuning = tune.search(job_of(scenario))
    printed = report._winner(tuning).partition("\n\n")[0].partition("\n")[2]
    pasted = perfmodel.run(scenario, "none", overrides={"params": parse_yaml(printed, "the winner").value}).runs[0]
    assert tuning.changes and pasted.task_us == tuning.best.task_us and not pasted.warnings


def test_a_racing_tiling_never_wins_although_it_is_the_fastest(monkeypatch):
    racy = {"m": 64, "n": 1024, "k": 1024, "l1_tile": [64, 64, 128], "stages": {"l1a": 4, "l1b": 4}}
    monkeypatch.setattr(tune, "offer", lambda case: Offer([{"stages": 2}], ("stages",), fixed_work=True))
    tuning = tune.search(job_of({"kernel": "svd_quant", "chip": {"cube_cores": 2}, "params": racy}))
    assert tuning.own.run.task_us < tuning.best.task_us and [run.params["stages"] for run in tuning.top] == [2]
    assert "Warning (the scenario's own): with 4 L1 stages example 61 can race" in "\n".join(report._cautions(tuning))
