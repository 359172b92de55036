"""The cube kernels' checks can fail, and the data that they judge has passed through the simulated buffers."""

import numpy as np
import pytest

import perfmodel.lang as pl
from perfmodel.kernels.matmul import matmul
from perfmodel.kernels.rounding_check import out_of_bounds
from perfmodel.kernels.svd_quant import svd_quant
from perfmodel.kernels.svd_quant.reference import _Dequantised
from perfmodel.program.instructions import ScalarWork
from perfmodel.program.work import Copy, Mmad, VectorFunction
from perfmodel.sim.device import simulate
from tests.support import record

ONE_CORE = {"m": 32, "n": 32, "k": 128, "l1_tile": (32, 32, 64), "bias": True, "unit_flag": False, "cores": 1}
KERNELS = {
    "matmul": (matmul, ONE_CORE),
    "MX matmul": (matmul, ONE_CORE | {"dtype": "mxfp4"}),
    "svd_quant": (svd_quant, ONE_CORE | {"rank": 16, "mmad1_tile": (32, 16, 64)}),
}


class Case:
    def __init__(self, kernel, params):
        self.launch = record(kernel, **params)
        self.inputs = self.launch.load_inputs(pl.Data())
        self.outputs = self.simulate()
        assert self.passes(self.outputs)

    def simulate(self):
        return simulate(self.launch.program, self.launch.chip, inputs=self.inputs).outputs

    def passes(self, outputs):
        with np.errstate(all="ignore"):
            return self.launch.judge(self.inputs, outputs)["passed"]


@pytest.fixture(params=KERNELS)
def case(request):
    return Case(*KERNELS[request.param])


def test_dropping_any_one_instruction_fails_the_check(case):
    dropped = 0
    for template in case.launch.program.uses:
        for number, work in enumerate(template.instructions):
            if isinstance(work, Copy | Mmad | VectorFunction):
                template.instructions[number] = ScalarWork(pl.Pipe.S, work.source, work.phase, 0)
                assert not case.passes(case.simulate()), work.name
                template.instructions[number] = work
                dropped += 1
    assert dropped >= 13


def test_shifting_any_load_of_a_second_strip_onto_the_first_fails_the_check(case):
    shifted = 0
    for template in case.launch.program.uses:
        for copy in template.instructions:
            for axis in ("row", "column") if isinstance(copy, Copy) and copy.region else ():
                if start := getattr(copy.region, axis):
                    setattr(copy.region, axis, 0)
                    assert not case.passes(case.simulate()), copy.name
                    setattr(copy.region, axis, start)
                    shifted += 1
    assert shifted >= 2


@pytest.mark.parametrize("name", KERNELS)
def test_a_wrong_tile_index_fails_the_check(name):
    kernel, params = KERNELS[name]
    case = Case(kernel, params | {"n": 64})
    steps = case.launch.program.streams[0].steps
    number = next(number for number, (_, origin) in enumerate(steps) if 32 in origin)
    template, origin = steps[number]
    steps[number] = template, tuple(31 if start == 32 else start for start in origin)
    assert not case.passes(case.simulate())


def test_one_wrong_element_of_any_output_fails_the_check(case):
    for name, right in case.outputs.items():
        wrong = right.copy()
        bits = wrong.view(f"u{wrong.itemsize}").reshape(-1)
        bits[np.abs(right.astype(np.float32)).argmax()] ^= 2  # two units in the last place
        assert not case.passes(case.outputs | {name: wrong}), name
        if wrong.itemsize > 1:
            wrong = right.copy()
            wrong[-1, -1] = np.nan
            assert not case.passes(case.outputs | {name: wrong}), name


@pytest.mark.parametrize(
    ("result", "exact", "slack", "right"),
    [
        (2048, 2049, 0, True),
        (2050, 2049, 0, True),
        (2048, 2049.1, 0, False),
        (2048, 2049.1, 0.2, True),
        (0, 2.0**-25, 0, True),
        (0, 2.0**-24, 0, False),
        (np.inf, 70000, 0, True),
        (np.inf, 60000, 0, False),
        (-np.inf, 70000, 0, False),
        (np.nan, 1, 1e9, False),
    ],
)
def test_a_result_must_be_a_rounding_of_a_value_near_the_exact_one(result, exact, slack, right):
    assert out_of_bounds(np.array([[result]], np.float16), np.array([[exact]], float), slack, pl.float16) == (not right)


@pytest.mark.parametrize(
    ("scales", "summed_in"), [((125, 128), np.float32), ((120, 135), np.float64), ((40, 42), np.float64)], ids=str
)
def test_the_reference_sums_in_float32_only_where_that_is_exact(scales, summed_in):
    rng = np.random.default_rng(0)
    a, b = (
        _Dequantised(rng.integers(0, 16, (30, 2048), np.uint8), rng.integers(*scales, (30, 64), np.uint8))
        for _ in range(2)
    )
    assert a.times(b).dtype == summed_in
    assert np.array_equal(a.times(b), a.values.astype(np.float64) @ b.values.astype(np.float64).T)
