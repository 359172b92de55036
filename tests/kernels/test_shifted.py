"""An index that is off by one fails the check, in each kernel of a model."""

import numpy as np
import pytest

import perfmodel.lang as pl
from perfmodel.kernels import built_in
from perfmodel.kernels.attention import vector
from perfmodel.program.work import Copy
from perfmodel.sim.device import simulate
from tests.support import record, run_one

ROWS = {"rows": 4, "cols": 128, "tile": [2, 64], "cores": 1}
PRODUCT = {"n": 64, "k": 128, "l1_tile": [32, 32, 64], "cores": 1}
ATTENTION = {"heads": 2, "q_len": 16, "kv_len": 32, "head_dim": 16, "block_q": 16, "block_kv": 16, "cores": 1}
A2 = {"chip": "ascend910b2"}
CASES = {
    **{name: (name, ROWS) for name in ("layer_norm", "softmax", "swiglu", "gelu", "rope", "quantize")},
    "rms_norm": ("rms_norm", ROWS | {"add": True, "dtype": "bfloat16"}),
    "rms_norm to int8": ("rms_norm", ROWS | {"dst": "int8"}),
    "swiglu to MX": ("swiglu", ROWS | {"cols": 256, "dst": "mxfp4"}),
    "pointwise": ("pointwise", ROWS | {"op": "gate", "other": "row"}),
    "quantize to MX": ("quantize", ROWS | {"dst": "mxfp8"}),
    "attention": ("attention", ATTENTION | {"dtype": "bfloat16", "causal": True}),
    "attention, paged and split": ("attention", ATTENTION | A2 | {"page_size": 16, "kv_splits": 2, "q_len": 2}),
    "W8A8 groups": ("grouped_matmul", PRODUCT | {"group_sizes": [2, 0, 3], "dtype": "int8", "epilogue": "dequant"}),
    "W8A16": ("matmul", PRODUCT | A2 | {"m": 4, "b_dtype": "int8", "group_size": 64, "offset": True}),
    "split batch": ("matmul", PRODUCT | {"m": 2, "n": 32, "batch": 2, "split_k": 2, "epilogue": "add"}),
}


def shift(regions, axis, by):
    for region in regions:
        setattr(region, axis, getattr(region, axis) + by)


@pytest.mark.parametrize(("kernel", "params"), CASES.values(), ids=CASES)
def test_the_copies_of_each_tensor(kernel, params):
    launch = record(built_in(kernel), **params)
    inputs, shifted = launch.load_inputs(pl.Data()), set()

    def passes():
        for each in (launch.program, *launch.program.uses):
            each.derived.clear()  # its copies have moved since L2's cells were cut
        with np.errstate(all="ignore"):
            return launch.judge(inputs, simulate(launch.program, launch.chip, inputs=inputs).outputs)["passed"]

    assert passes()
    uses = [(each, origin) for stream in launch.program.streams for each, origin in stream if isinstance(each, Copy)]
    for kind in {(copy.region.name, copy.path) for copy, _ in uses if copy.region}:
        own = [(copy.region, origin) for copy, origin in uses if copy.region and (copy.region.name, copy.path) == kind]
        for number, axis in enumerate(("row", "column")):
            at_the_edge = {
                region for region, at in own if region.slices(at)[number].stop == region.tensor.matrix[number]
            }
            if regions := {region for region, _ in own if not region.pattern} - at_the_edge:
                shift(regions, axis, 1)
                assert not passes(), (kind, axis)
                shift(regions, axis, -1)
                shifted.add(kind[0])
    assert next(iter(launch.tensors)) in shifted and len(shifted) > 1


@pytest.mark.parametrize("by", [-1, 1])
def test_the_edge_of_a_causal_mask(by, monkeypatch):
    mask = vector.VectorStages._mask
    monkeypatch.setattr(vector.VectorStages, "_mask", lambda self, chunk, seen: mask(self, chunk, seen + by))
    assert run_one("attention", heads=1, q_len=4, kv_len=300, head_dim=32, causal=True, dtype="bfloat16").failed
