"""Short ways to run a vector kernel on chosen values, and to see what it records."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

import perfmodel
from perfmodel.check import sanitize
from perfmodel.kernels import built_in
from perfmodel.lang import Data
from perfmodel.program.work import VectorFunction
from perfmodel.sim.device import simulate
from tests.support import GOLDEN, record

A2, A950 = "ascend910b1", "ascend950pr"
examples = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def tilings(rows, columns):
    return st.fixed_dictionaries(
        {"tile": st.tuples(rows, columns), "buffers": st.integers(1, 3), "cores": st.sampled_from([1, 2, 5, 70])}
    )


def output_of(kernel, chip, given=None, **params):
    """The output for these inputs, or random ones. The sanitizer and the kernel's own check must both pass."""
    launch = record(built_in(kernel), chip, **params)
    sanitize(launch.program)
    with np.errstate(all="ignore"):
        inputs = launch.load_inputs(Data())
        for name, values in (given or {}).items():
            tensor = launch.tensors[name]
            inputs[name] = np.broadcast_to(np.array(values, tensor.dtype.numpy), tensor.shape).copy()
        outputs = simulate(launch.program, launch.chip, inputs=inputs).outputs
        assert launch.judge(inputs, outputs)["wrong_elements"] == 0
    return outputs["output"]


def call_of(kernel, chip, **params):
    """The vector function of a kernel's first tile."""
    program = record(built_in(kernel), chip, **params).program
    return next(i for template in program.uses for i in template.instructions if isinstance(i, VectorFunction))


def run_golden(kernel, case, chip=A950, **params):
    scenario = {"kernel": kernel, "chip": chip, "params": params, "data": {"dir": str(GOLDEN / case)}}
    return perfmodel.run(scenario).runs[0]


def golden_bytes(case):
    return (GOLDEN / case / "output" / "golden.bin").read_bytes()
