"""What many tests need: a chip with round numbers, and short ways to run a kernel."""

from pathlib import Path

import pytest

import perfmodel
from perfmodel.base.schema import validate
from perfmodel.chip import load_chip
from perfmodel.sim.costs import TICKS_PER_CYCLE
from perfmodel.sim.device import simulate

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
GOLDEN = SHARED / "golden"
needs_golden = pytest.mark.skipif(not GOLDEN.is_dir(), reason="the golden files are not beside the checkout")

_FREE_PATH = {"rate": "128 B/cycle", "latency": "0 cycles", "interval": "0 cycles"}
_FREE_GM_PATH = {
    **_FREE_PATH,
    **dict.fromkeys(("request_time", "miss_time", "unaligned_time", "row_time"), "0 cycles"),
    **dict.fromkeys(("outstanding", "largest_request", "converting_request")),
    "same_address_cost": 1,
    "shared_rate": None,
}
_PATHS = {
    **dict.fromkeys(("gm_to_l1", "gm_to_ub", "ub_to_gm", "l0c_to_gm"), _FREE_GM_PATH),
    **dict.fromkeys(("l1_to_l0a", "l1_to_l0b", "ub_to_l1", "ub_to_ub"), _FREE_PATH),
}

# One cycle is one nanosecond, every copy moves 128 B a cycle, and nothing else costs time.
IDEAL_CHIP = {
    "base": "ascend950pr",
    "clock": "1 GHz",
    "hbm": {
        "bandwidth": "1024 TB/s",
        "efficiency": 1,
        "latency": "0 ns",
        "write_cost": 1,
        "write_buffer": "0 B",
        "loaded_latency": 1,
        "latency_spread": 0,
        "request_time": "0 ns",
    },
    "l2": {"bandwidth": "1024 TB/s", "sector": "128 B", "request": "128 B", "piece": "1 GiB", "aliasing_cost": 1},
    "paths": _PATHS,
    "cube": {"overhead": "0 cycles", "latency": "0 cycles"},
    "vector": {"launch": "0 cycles", "window": 100_000},
    "ub_banks": {"conflicts": False},
    "scalar": {"instruction": "0 cycles", "flag": "0 cycles", "queue_depth": 32},
    "sync": {"flag_latency": "0 cycles", "cross_core_latency": "0 cycles", "all_cores_latency": "0 cycles"},
    "launch": {"dispatch": "0 ns", "per_core": "0 ns", "init": "0 ns", "completion": "0 ns"},
}


def ideal_chip(changes=None):
    """IDEAL_CHIP as a scenario takes it, with changes by dotted path."""
    return dotted(IDEAL_CHIP) | dotted(changes or {})


def dotted(tree):
    flat = {}
    for key, value in tree.items():
        flat |= (
            {f"{key}.{path}": leaf for path, leaf in dotted(value).items()} if isinstance(value, dict) else {key: value}
        )
    return flat


def run_one(kernel, chip="ascend950pr", data="first", **params):
    """The Run of a built-in kernel, or of FILE.py:FUNCTION."""
    return perfmodel.run({"kernel": kernel, "chip": chip, "params": params}, data=data).runs[0]


def record(kernel, chip="ascend950pr", **params):
    """The Launch of a Kernel object."""
    return kernel.record(load_chip(chip), validate(kernel.params, params))


def cycles(kernel, chip, **params):
    """The exact duration of a Kernel object's launch."""
    launch = record(kernel, chip, **params)
    return simulate(launch.program, launch.chip).duration / TICKS_PER_CYCLE


BOTH_ARCHITECTURES = pytest.mark.parametrize("chip", ["ascend950pr", "ascend910b2"])


def run_on(kernel, chip, inputs, **params):
    """The Run of a kernel on these arrays, on three cores. It must pass its own check, and break no rule."""
    scenario = {"kernel": kernel, "chip": {"base": chip, "cube_cores": 3}, "params": params}
    run = perfmodel.run(scenario, inputs=inputs).runs[0]
    assert run.check["passed"] and [text for text in run.warnings if "Erf is a library" not in text] == []
    return run
