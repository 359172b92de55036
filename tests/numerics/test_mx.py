import numpy as np
import pytest

import perfmodel.lang as pl
from perfmodel.numerics import mx

TYPES = [pl.mxfp4, pl.mxfp4_e1m2, pl.mxfp8, pl.mxfp8_e5m2]


def test_scales_come_in_pairs():
    assert [mx.scale_count(k) for k in (1, 32, 64, 65, 96, 331, 4224)] == [2, 2, 2, 4, 4, 12, 132]


@pytest.mark.parametrize(
    ("type_", "values", "scale", "codes"),
    [
        (pl.mxfp4, [1, -0.3, 0.0625], 125, [6, 10, 0]),  # 4, -1.2 and the tie 0.25
        (pl.mxfp4, [7.9, 5, 3.5, 2.5, 1.75, 1.25, 0.75, -0.1], 127, [7, 6, 6, 4, 4, 2, 2, 8]),
        (pl.mxfp4, [-8, 3], 128, [14, 3]),
        (pl.mxfp4, [2.0**-130], 0, [0]),  # the scale cannot go below 2^-127
        (pl.mxfp4_e1m2, [3, -1, 0.25], 128, [6, 10, 0]),
        (pl.mxfp8, [1, -1.99], 119, [0x78, 0xFE]),  # 256, and -509 saturates at -448
        (pl.mxfp8_e5m2, [1, 1.99], 112, [0x78, 0x7B]),
    ],
)
def test_a_groups_largest_value_lands_in_the_top_binade(type_, values, scale, codes):
    found, scales = mx.quantise(np.array([values], np.float32), type_)
    assert (scales[0, 0], found[0].tolist()) == (scale, codes)


def test_each_32_values_have_their_own_scale_and_the_pad_scale_is_one():
    values = np.repeat(np.array([[4, 0.5, -96]], np.float32), 32, axis=1)[:, :70]
    codes, scales = mx.quantise(values, pl.mxfp4)
    assert scales.tolist() == [[127, 124, 131, 127]]
    assert codes.tolist() == [[6] * 64 + [15] * 6]
    assert np.array_equal(mx.dequantise(codes, scales, pl.mxfp4), values)


@pytest.mark.parametrize("type_", TYPES, ids=str)
def test_every_code_under_every_scale_is_their_product(type_):
    codes = np.resize(np.arange(2**type_.bits, dtype=np.uint8), (256, 256))
    scales = np.repeat(np.arange(256, dtype=np.uint8)[:, None], 8, axis=1)
    with np.errstate(over="ignore"):
        expected = (type_.decode(codes) * 2.0 ** (np.arange(256)[:, None] - 127)).astype(np.float32)
    expected[255] = np.nan
    np.testing.assert_array_equal(mx.dequantise(codes, scales, type_), expected)


@pytest.mark.parametrize("type_", TYPES, ids=str)
def test_each_value_gets_the_nearest_code(type_):
    rng = np.random.default_rng(0)
    values = np.ldexp(rng.standard_normal((20, 75), np.float32), rng.integers(-30, 30, (20, 1), np.int32))
    codes, scales = mx.quantise(values, type_)
    levels = type_.decode(np.arange(2**type_.bits, dtype=np.uint8))
    candidates = np.repeat(2.0 ** (scales - 127.0), 32, axis=1)[:, :75, None] * levels[np.isfinite(levels)]
    nearest = np.abs(candidates - values[:, :, None]).min(axis=2)
    assert np.array_equal(np.abs(mx.dequantise(codes, scales, type_).astype(np.float64) - values), nearest)


@pytest.mark.parametrize(("value", "code"), [(2.5, 4), (2.5 + 2**-22, 5), (3.5, 6), (3.5 - 2**-22, 5)])
def test_the_last_bit_of_a_float32_breaks_a_tie(value, code):
    assert mx.quantise(np.array([[4, value]], np.float32), pl.mxfp4)[0].tolist() == [[6, code]]
