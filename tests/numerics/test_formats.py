"""The values of each number format, and its default rounding."""

import pickle

import numpy as np
import pytest

import perfmodel.lang as pl

INF, NAN = float("inf"), float("nan")


@pytest.mark.parametrize(
    ("type_", "values"),
    [
        (pl.mxfp4, dict(enumerate([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6]))),
        (pl.mxfp4_e1m2, {0: 0, 1: 0.25, 4: 1, 7: 1.75, 15: -1.75}),
        (pl.float8_e4m3fn, {0x01: 2**-9, 0x08: 2**-6, 0x38: 1, 0x7E: 448, 0x7F: NAN, 0xC0: -2}),
        (pl.float8_e5m2, {0x01: 2**-16, 0x3C: 1, 0x7B: 57344, 0x7C: INF, 0x7D: NAN, 0xFC: -INF}),
        (pl.e8m0, {0: 2.0**-127, 127: 1, 130: 8, 254: 2.0**127, 255: NAN}),
        (pl.hifloat8, {0x00: 0, 0x01: 2**-22, 0x08: 1, 0x0F: 1.875, 0x6E: 2**15, 0x6F: INF, 0x80: NAN}),
    ],
    ids=lambda value: str(value)[:14],
)
def test_codes_have_their_values(type_, values):
    np.testing.assert_array_equal(type_.decode(np.array(list(values), np.uint8)), list(values.values()))


@pytest.mark.parametrize(
    ("type_", "roundings"),
    [
        (pl.mxfp4, {0.25: 0, 0.75: 1, 1.25: 1, 1.75: 2, 2.5: 2, 3.5: 4, 5: 4, 5.01: 6, 100: 6, -INF: -6}),
        (pl.mxfp4_e1m2, {0.125: 0, 0.375: 0.5, 0.63: 0.75, -9: -1.75}),
        (pl.mxfp8, {17: 16, 19: 20, 1000: 448}),
        (pl.float16, {2049: 2048, 2051: 2052, 65519: 65504, 65520: INF, 2**-25: 0, 3 * 2**-25: 2**-23}),
        (pl.bfloat16, {257: 256, 259: 260, -257.5: -258}),
        (pl.int8, {0.5: 0, 1.5: 2, -2.5: -2, 300: 127, -300: -128}),
        (pl.int4, {6.5: 6, 8: 7, -9: -8}),
    ],
    ids=lambda value: str(value)[:10],
)
def test_ties_go_to_even_and_narrow_types_saturate(type_, roundings):
    assert type_.decode(type_.encode(np.array(list(roundings), np.float32))).tolist() == list(roundings.values())


@pytest.mark.parametrize("type_", [pl.mxfp4, pl.mxfp4_e1m2, pl.mxfp8, pl.mxfp8_e5m2, pl.hifloat8, pl.e8m0], ids=str)
def test_every_finite_code_survives_a_round_trip(type_):
    codes = np.arange(2**type_.bits, dtype=np.uint8)
    codes = codes[np.isfinite(type_.decode(codes))]
    assert np.array_equal(type_.encode(type_.decode(codes)), codes)


def test_sizes_round_up_to_whole_bytes():
    assert [type_.bytes(5) for type_ in (pl.mxfp4, pl.int8, pl.bfloat16, pl.float32)] == [3, 5, 10, 20]


def test_short_names_and_pickles_give_the_one_instance():
    assert pl.dtype("fp16") is pl.dtype("Half") is pl.dtype("float16") is pl.float16
    assert pickle.loads(pickle.dumps(pl.dtype("bf16"))) is pl.bfloat16
    with pytest.raises(pl.InputError, match=r"unknown type 'float17'.*float16"):
        pl.dtype("float17")
