"""The activation quantiser, bit for bit. The kernel works on bits and its reference on values."""

import numpy as np
import pytest

import perfmodel.lang as pl
from perfmodel.kernels.svd_quant import reference, svd_quant
from perfmodel.sim.device import simulate
from tests.support import record

INF, NAN = float("inf"), float("nan")


def by_kernel(x, qmax, type_):
    m, k = x.shape
    launch = record(svd_quant, m=m, n=1, k=k, rank=1, dtype=type_.name, qmax=qmax, smooth=False, cores=1)
    inputs = {name: np.zeros(tensor.shape, tensor.dtype.numpy) for name, tensor in launch.tensors.items()}
    outputs = simulate(launch.program, launch.chip, inputs=inputs | {"x": x}).outputs
    return outputs["quant_x"], outputs["x_scale"]


def by_reference(x, qmax, type_):
    with np.errstate(all="ignore"):
        return reference.quantise(x.astype(np.float32), qmax, type_)


@pytest.mark.parametrize("quantise", [by_kernel, by_reference])
@pytest.mark.parametrize(
    ("type_", "qmax", "values", "scale", "codes"),
    [
        (pl.float16, 8, [1, -0.3], 124, [7, 12, 0]),
        (pl.float16, 8, [1.001, 0.3125], 125, [6, 2, 0]),
        (pl.float16, 8, [0, -0.0], 0, [0, 8, 0]),
        (pl.float16, 8, [INF, 1], 255, [0, 0, 0]),
        (pl.float16, 8, [NAN, 1], 0, [0, 15, 8]),
        (pl.bfloat16, 8, [-INF, 1], 255, [0, 0, 0]),
        (pl.bfloat16, 8, [NAN, -1], 0, [0, 7, 8]),
        (pl.float16, 8, [0.25024], 123, [6, 0]),  # upstream's generator has 122
        (pl.float16, 8, [8, 0.25, 0.75, 1.25, 1.75, 2.5, 3.5, 5, -0.1], 127, [7, 0, 2, 2, 4, 4, 6, 6, 8, 0]),
        (pl.float16, 8, [8, 2.502, 5.004], 127, [7, 5, 7]),  # just past ties, by bits that bfloat16 lacks
        (pl.float16, 6, [6, 3], 127, [7, 5]),
        (pl.float16, 6, [6.01, 3], 128, [5, 3]),
        (pl.float16, 7, [7], 128, [6]),  # 1 / 7 rounds to odd, upwards, so that 7 / 7 comes out above 1
        (pl.float16, 8, [2.0**-24, -(2.0**-24)], 0, [0, 8]),  # the quotient underflows
        (pl.float16, 8, [2.0**-15], 110, [6]),  # the subnormal quotient 2^-18 has a mantissa bit, which adds one
        (pl.bfloat16, 8, [2.0**-125], 2, [2]),  # a subnormal quotient
        (pl.bfloat16, 6, [1.5 * 2.0**127], 252, [7]),
    ],
    ids=str,
)
def test_worked_examples(quantise, type_, qmax, values, scale, codes):
    x = np.zeros((1, 32), type_.numpy)
    x[0, : len(values)] = values
    found, scales = quantise(x, qmax, type_)
    assert (scales[0, 0], found[0, : len(codes)].tolist()) == (scale, codes)


@pytest.mark.parametrize(
    ("type_", "qmax"),
    [(pl.float16, 6), (pl.float16, 7), (pl.float16, 8), (pl.float16, 10), (pl.bfloat16, 8), (pl.bfloat16, 11.3)],
    ids=str,
)
def test_every_16_bit_value_as_a_groups_largest(type_, qmax):
    rng, largest = np.random.default_rng(0), np.arange(2**16)[:, None]
    binade = 2**10 if type_ is pl.float16 else 2**7
    bits = np.maximum(largest % 2**15 - rng.integers(0, 6 * binade, (2**16, 32)), 0)
    bits |= rng.integers(0, 2, bits.shape) << 15
    bits[:, :1] = largest
    x = rng.permuted(bits.astype(np.uint16), axis=1).view(type_.numpy).reshape(-1, 1024)
    for found, expected in zip(by_kernel(x, qmax, type_), by_reference(x, qmax, type_), strict=True):
        assert np.array_equal(found, expected)


@pytest.mark.parametrize("k", [1, 31, 65, 300])
def test_a_ragged_tail_is_padded_with_zeros(k):
    codes, scales = by_kernel(np.ones((3, k), np.float16), 8, pl.float16)
    groups = -(-k // 32)
    assert (codes == 7).all()
    assert scales.tolist() == [[124] * groups + [0] * (groups % 2)] * 3
