"""NumPy arrays go in and come out."""

from functools import partial

import ml_dtypes
import numpy as np
import pytest

import perfmodel
from tests.api.cells import doubler

X = np.arange(2048) % 8 / 2  # which every format below holds exactly
SCALE = """
#include "kernel_operator.h"

__global__ __vector__ void scale(GM_ADDR x, GM_ADDR y, float factor) {
    AscendC::GlobalTensor<float> in, out;
    in.SetGlobalBuffer((__gm__ float*)x);
    out.SetGlobalBuffer((__gm__ float*)y);
    AscendC::LocalTensor<float> values(AscendC::TPosition::VECCALC, 0, 64);
    AscendC::DataCopy(values, in, 64);
    AscendC::PipeBarrier<PIPE_ALL>();
    AscendC::Muls(values, values, factor, 64);
    AscendC::PipeBarrier<PIPE_ALL>();
    AscendC::DataCopy(out, values, 64);
}
"""


@pytest.mark.parametrize(
    "x",
    [X.tolist(), X.astype(ml_dtypes.bfloat16), X.astype(ml_dtypes.float8_e4m3fn), X.astype(">f4"), X.repeat(2)[::2]],
    ids=["list", "bfloat16", "float8", "big-endian", "strided"],
)
def test_any_real_array_goes_in(x):
    y = perfmodel.run(doubler(), inputs={"x": x}).outputs["y"]
    assert y.dtype == np.float16 and np.array_equal(y, 2 * X)


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"x": X[:5]}, r"inputs\['x'\]: the given array is \[5\], but x is \[2048\]"),
        ({"z": X}, "the kernel has no input 'z'"),
        ({"x": [[1.0], [1.0, 2.0]]}, "the input x must be an array of real numbers"),
    ],
)
def test_a_wrong_array_is_named(inputs, message):
    with pytest.raises(perfmodel.InputError, match=message):
        perfmodel.run(doubler(), inputs=inputs)


def test_an_array_gives_explain_its_sizes():
    assert perfmodel.explain("softmax", inputs={"x": np.ones((4, 64))}).run.params["cols"] == 64


def test_a_source_file_with_no_main(tmp_path):
    (tmp_path / "scale.asc").write_text(SCALE)
    x = np.float32(X[:64])
    arguments = {"x": {"dtype": "float32"}, "y": {"expected": 3 * x}}
    scenario = {"source": {"file": tmp_path / "scale.asc", "blocks": 1, "arguments": arguments}}
    result = perfmodel.assert_kernel(scenario, inputs={"x": x, "factor": 3})
    assert np.array_equal(result.outputs["y"], 3 * x)
    assert list(result.figures()) == ["roofline", "timeline"]


@pytest.mark.parametrize("function", [partial(perfmodel.run, data="none"), perfmodel.explain, perfmodel.tune])
@pytest.mark.parametrize(("inputs", "message"), [({"x": X[:64]}, r"is \[64\], but x is"), ({"X": X}, "no input 'X'")])
def test_an_array_that_does_not_fit_is_refused_without_data_too(function, inputs, message):
    with pytest.raises(perfmodel.InputError, match=message):
        function(doubler(), inputs=inputs)


def test_an_axis_may_be_an_array_and_a_point_of_another_size_says_so():
    scenario = {"kernel": doubler(), "sweep": {"params.count": np.array([1024, 2048])}}
    points = perfmodel.sweep(scenario, inputs={"x": X}, jobs=1)
    assert ["not for the given arrays" in str(each) for each in points.warnings] == [True, False]
