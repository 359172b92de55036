import json

import numpy as np
import pytest

import perfmodel
from perfmodel import InputError, kernels
from perfmodel.chip import load_chip
from perfmodel.lang.schedule import Schedule
from perfmodel.study.launches import record_all
from perfmodel.study.scenario import Scenario, parse_overrides
from tests.support import ROOT

SAVED = ROOT / "tests/formats"
SMALL = {
    "svd_quant": {"m": 16, "n": 32, "k": 64, "rank": 16},
    "matmul": {"m": 48, "n": 32, "k": 64, "schedule": "aswt"},
    "copy": {"rows": 64, "cols": 64, "cores": 2},
    "elementwise": {"rows": 64, "cols": 64, "cores": 2},
}


def cases(tmp_path, text, *assignments, data="none"):
    (tmp_path / "s.yaml").write_text(text, encoding="utf-8")
    scenario = Scenario.load(tmp_path / "s.yaml", parse_overrides(list(assignments)))
    return [each.case for each in record_all(scenario, data)]


def test_values_as_people_type_them(tmp_path):
    (case,) = cases(
        tmp_path,
        "Kernel: MatMul\nDescription: 2026\nVariants:\n"
        "chip: {Base: 910B4, HBM: {bandwidth: 1600 GB / s}}\nL2_start: WARM\n"
        'params: {M: 1_024, n: 1e2, k: "64", bias: yes, shuffle_k: off, l1_tile: 128x256x64, dtype: BF16}',
    )
    p = case.params
    assert (p.m, p.n, p.k, p.bias, p.shuffle_k, p.l1_tile) == (1024, 100, 64, True, False, (128, 256, 64))
    assert (case.chip.base, case.chip.hbm.bandwidth, case.l2_start) == ("ascend910b4", 1.6e12, "warm")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("params:\n  m: 4,096", "3: params.m: '4,096' could be a fraction or thousands"),
        ("params:\n  m: 32.000", "3: params.m: '32.000' could be a fraction or thousands"),
        ("params:\n  l1_tile: 1,024x16", "3: params.l1_tile.1: '024' could be octal"),
        (
            "params:\n  l1_tile:\n  - 16\n  - -16\n  - 16",
            "5: params.l1_tile.1: expected a value greater than 0, got -16",
        ),
        ("params:\n  m: ~", "3: params.m: expected a valid integer, got nothing"),
        ("params:\n  m: true", "3: params.m: expected a whole number, got true"),
        ("params: {m: 16, M: 32}", "2: params.M: given twice"),
        ("params:\n  loop: refil", "3: params.loop: expected .* Did you mean 'refill'"),
        ("params:\n  schedule: {order: row, direction: 1}", "3: params.schedule.direction: has an effect only"),
        ("Version: '2'", "2: version: this release reads format 1, not 2"),
        ("chip:\n  hbm.latency: 1 ns\n  hbm: {latency: 2 ns}", "3: chip.hbm.latency: given twice"),
        ("chip:\n  clock: {unit: MHz, value: 1 GHz}", "3: chip.clock: given twice, or as both"),
        ("chip:\n  clock: 1,65 GHz", "3: chip.clock: the comma"),
        ("chip:\n  hbm: {efficiency: 1e-320}", "3: chip.hbm.efficiency: expected"),
        ("chip:\n  l1_banks: {count: 1e9}", "3: chip.l1_banks.count: expected"),
        ("chip:\n  memories: {l1: 9999 GiB}", "3: chip.memories.l1: expected"),
        ("variants:\n  a:\n    params.n: 16\n    params.bais: 1", "5: in variants.a: .*Did you mean 'bias'"),
        ("variants:\n  a: {params.m: 16, params.M: 32}", "3: variants.a.params.M: given twice"),
        ("variants:\n  a: {sweep.params.m: [16]}", "3: .* has no effect in a variant"),
        ("params: {dtype: mxfp4}\nchip:\n  paths.l1_to_mx: null", "4: .*no path l1_to_mx"),
        ("data:\n  dir: ~nobody-at-all/x", "3: data.dir: there is no folder"),
    ],
)
def test_refusals_name_the_line(tmp_path, text, message):
    with pytest.raises(InputError, match=f"s.yaml:{message}"):
        cases(tmp_path, f"kernel: matmul\n{text}")


def test_a_refused_override_names_itself(tmp_path):
    with pytest.raises(InputError, match=r"^--set chip.hbm.bandwith: .*Did you mean 'bandwidth'"):
        cases(tmp_path, "kernel: matmul", "chip.hbm.bandwith=1 TB/s")


def test_nested_changes_keep_the_scenarios_other_values(tmp_path):
    _, nested, other = cases(
        tmp_path,
        """
        kernel: matmul
        chip: {base: 910b4, hbm: {bandwidth: 1 TB/s}}
        params: {m: 16, n: 32, k: 64, schedule: {offset: 2}}
        variants:
          nested: {params: {m: 48, schedule: {order: row}}, chip: {hbm: {latency: 7 ns}}}
          other: {kernel: cast, params: {count: 64}, chip: {base: 910b1}}
        """,
    )
    assert (nested.params.m, nested.params.n, nested.params.schedule) == (48, 32, Schedule(order="row"))
    assert (nested.chip.base, nested.chip.hbm.bandwidth, nested.chip.hbm.latency) == ("ascend910b4", 1e12, 7)
    assert (other.params.count, other.chip) == (64, load_chip("910b1"))


@pytest.mark.parametrize(
    ("kernel", "params", "message"),
    [
        ("matmul", {"m": 10**6, "n": 10**6, "k": 10**6}, "the limits are"),
        ("matmul", {"m": 10**5, "n": 10**5, "schedule": {"block": [1, 1]}}, "past the limit"),
        ("matmul", {"cores": 65_536}, "1 to 65,535 blocks"),
        ("cast", {"count": 10**9, "tile": 1}, "the limit is"),
        ("transpose", {"b": 10**12}, "too large"),
        ("copy", {"rows": 64, "cols": 64, "partition": "all_same", "cores": 65_535}, "past the limit"),
        ("copy", {"rows": 1, "cols": 64, "col_slices": 10**7}, "cannot make"),
    ],
)
def test_limits(kernel, params, message):
    with pytest.raises(InputError, match=message):
        perfmodel.run({"kernel": kernel, "params": params}, data="none")


@pytest.mark.parametrize("kernel", ["matmul", "svd_quant"])
def test_data_that_would_not_fit_is_refused_before_the_tiles_are_dealt(tmp_path, monkeypatch, kernel):
    monkeypatch.delattr(Schedule, "deal")
    with pytest.raises(InputError, match="GiB is free; use --data none"):
        cases(tmp_path, f"kernel: {kernel}\nparams: {{m: 1e7, n: 256, k: 32768}}", data="first")


@pytest.mark.parametrize("kernel", kernels.NAMES)
def test_a_runs_resolved_values_repeat_it(kernel):
    given = {"kernel": kernel, "params": SMALL.get(kernel, {}), "chip": {"clock": "1234.5 MHz"}, "data": {"seed": 5}}
    first = perfmodel.run(given)
    (saved,) = json.loads(first.to_json())["runs"]
    again = perfmodel.run({key: saved[key] for key in ("kernel", "params", "chip", "l2_start", "data")})
    assert again.to_json() == first.to_json()
    assert all(again.runs[0].outputs[name].tobytes() == own.tobytes() for name, own in first.runs[0].outputs.items())


@pytest.mark.parametrize("kernel", ["cast", "dequant", "transpose", "antiquant"])
def test_reserve_ub_takes_the_toolkits_bytes(kernel):
    chip = {"memories": {"ub": "64 KiB", "ub_reserved": "64 KiB"}}
    assert perfmodel.run({"kernel": kernel, "chip": chip}, data="none").runs[0].params["reserve_ub"] is False
    with pytest.raises(InputError, match="reserved by the toolkit 65,536"):
        perfmodel.run({"kernel": kernel, "chip": chip, "params": {"reserve_ub": True}}, data="none")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.ones(7, np.float16), r"is \[7\], but input_x is \[8\]"),
        (np.ones(8, np.uint16), "holds uint16, but input_x is float16"),
        (np.full(8, 1e9), "holds values that input_x's type, float16, cannot"),
        (np.array([None] * 8), "not a .npy file of numbers"),
    ],
)
def test_npy_of_the_wrong_size_or_type(tmp_path, values, message):
    np.save(tmp_path / "x.npy", values)
    with pytest.raises(InputError, match=message):
        perfmodel.run({"kernel": "cast", "params": {"count": 8}, "data": {"inputs": {"input_x": tmp_path / "x.npy"}}})


def test_files_saved_in_version_1_still_open():
    """Never edit these files: a new format gets new ones."""
    first, variant = perfmodel.run(SAVED / "scenario_v1.yaml", data="none").runs
    assert (first.params["m"], first.chip["cube_cores"], variant.params["stages"]) == (48, 16, 1)
    assert load_chip("chip_v1.yaml", SAVED).provenance["hbm.bandwidth"].source == "a data sheet"
    saved, _ = perfmodel.load_result(SAVED / "result_v1.json").runs
    assert (saved.macs, saved.check["passed"]) == (48 * 32 * 64, True)
    again = perfmodel.run(saved.model_dump(include={"kernel", "params", "chip", "l2_start", "data"})).runs[0]
    assert (again.macs, again.failed) == (saved.macs, False)
