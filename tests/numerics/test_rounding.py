"""`convert` against Cast's rules, worked in Python's exact integers."""

import math

import numpy as np
import pytest

import perfmodel.lang as pl

FIVE = ("rint", "floor", "ceil", "round", "trunc")

# Mantissa bits, the smallest normal exponent, and the largest finite value.
FLOATS = {
    pl.float64: (52, -1022, 2**1024 - 2**971),
    pl.float32: (23, -126, 2**128 - 2**104),
    pl.bfloat16: (7, -126, 2**128 - 2**120),
    pl.float16: (10, -14, 65504),
    pl.float8_e5m2: (2, -14, 57344),
    pl.float8_e4m3fn: (3, -6, 448),
    pl.float4_e2m1fn: (1, 0, 6),
    pl.float4_e1m2fn: (2, 0, 1.75),
    pl.hifloat8: (None, None, 2**15),
}


def numbers(held, type_):
    with np.errstate(invalid="ignore"):
        return held if type_.is_integer else type_.decode(held).astype(np.float64)


def split(size, src, dst):
    """size = (q + rest / unit) * 2^u. It gives q, rest, unit, u and size's exponent."""
    top, bottom = size.as_integer_ratio()
    exponent = top.bit_length() - bottom.bit_length()
    if dst.is_integer or src is dst:
        u = 0
    elif dst is pl.hifloat8:
        far = abs(exponent)
        u = max(-22, exponent - (3 if far <= 3 else 2 if far <= 7 else 1 if far <= 15 else 0))
        top *= exponent >= -23
    else:
        u = max(exponent, FLOATS[dst][1]) - FLOATS[dst][0]
    top, unit = (top, bottom << u) if u > 0 else (top << -u, bottom)
    return *divmod(top, unit), unit, u, exponent


def assert_exact(held, src, dst, modes):
    values = numbers(held, src)
    nan, inf, negative = np.isnan(values), np.isinf(values), np.signbit(values)
    sizes = list(map(abs, np.where(nan | inf, 0, values).tolist()))
    parts = {size: split(size, src, dst) for size in set(sizes)}
    q, rest, unit, u, exponent = np.array([parts[size] for size in sizes], object).T
    inexact, odd, half, above = rest > 0, q % 2 == 1, 2 * rest == unit, 2 * rest > unit
    steps_up = {
        "none": above | half & odd,
        "rint": above | half & odd,
        "floor": inexact & negative,
        "ceil": inexact & ~negative,
        "round": above | half,
        "trunc": inexact & False,
        "odd": inexact & ~odd,
    }
    if "hybrid" in modes:
        bits = held.view(f"u{held.itemsize}").astype(object)
        width, threshold = (14, bits % 2**14) if src is pl.float32 else (2, 2 * (bits % 2) + 1)
        chance = (rest * 2**width // unit >= threshold) & (q + rest > 0)
        steps_up["hybrid"] = np.where(abs(exponent) <= 3, above | half, chance)
    for saturate in (False,) if dst in (pl.float32, pl.float64) else (True, False):
        finish = integers if dst.is_integer else floats
        down, up = (finish(steps, u, negative, nan, inf, src, dst, saturate) for steps in (q, q + 1))
        for mode in modes:
            got = numbers(pl.convert(held, src, dst, mode, saturate=saturate), dst)
            expected = np.where(steps_up[mode], up, down)
            right = (got == expected) & (np.signbit(got) == np.signbit(expected)) | np.isnan(got) & np.isnan(expected)
            at = right.argmin()
            assert right.all(), f"{mode}, saturate={saturate}: {values[at]!r} gave {got[at]!r}, not {expected[at]!r}"


def integers(steps, u, negative, nan, inf, src, dst, saturate):
    low = 0 if dst.name.startswith("u") else -(2 ** (dst.bits - 1))
    high = low + 2**dst.bits - 1
    whole = np.where(negative, -steps, steps)
    clamps = saturate or (src, dst) == (pl.int16, pl.uint32)
    whole = np.clip(whole, low, high) if clamps else (whole - low) % 2**dst.bits + low
    whole[inf & negative], whole[inf & ~negative], whole[nan] = low, high, 0
    return whole.astype(dst.numpy)


def floats(steps, u, negative, nan, inf, src, dst, saturate):
    size, largest = np.ldexp(steps.astype(np.float64), u.astype(np.int32)), float(FLOATS[dst][2])
    saturate |= dst.bits == 4
    size[inf | (size > largest)] = largest if saturate else math.nan if dst is pl.float8_e4m3fn else math.inf
    signed = np.where(negative, -size, size)
    signed[nan] = 0 if saturate else math.nan
    return signed + 0.0 if dst is pl.hifloat8 else signed  # which has no -0


def pairs(*rows):
    return [
        pytest.param(pl.dtype(src), pl.dtype(dst), modes, id=f"{src}-{dst}")
        for sources, destinations, modes in rows
        for src in sources.split()
        for dst in destinations.split()
    ]


NARROW = pairs(
    ("int4", "f16 bf16 int16", ["none"]),
    ("int8", "f16 int16 int32", ["none"]),
    ("uint8", "f16 uint16 uint32", ["none"]),
    ("e2m1 e1m2", "bf16", ["none"]),
    ("hif8", "f16 f32", ["none"]),
    ("e4m3fn e5m2 f16 bf16", "f32", ["none"]),
    ("int16", "f32 int4 uint8 int32 uint32", ["none"]),
    ("uint16", "uint8 uint32", ["none"]),
    ("int16", "f16", [*FIVE, "none"]),
    ("f16", "int4 int8 uint8", [*FIVE, "none"]),
    ("f16", "int16 int32 bf16", FIVE),
    ("f16", "hif8", ["round", "hybrid"]),
    ("bf16", "int32 f16 e2m1 e1m2", FIVE),
)
WIDE = pairs(
    ("int32", "int16 int64 uint8 uint16", ["none"]),
    ("uint32", "uint8 int16 uint16", ["none"]),
    ("int64", "int32", ["none"]),
    ("int32 int64", "f32", FIVE),
    ("int64 uint64", "f64", FIVE),
    ("f32", "int16 int32 int64 bf16 f32", FIVE),
    ("f32", "f16", [*FIVE, "odd", "none"]),
    ("f32", "e4m3fn e5m2", ["rint"]),
    ("f32", "hif8", ["round", "hybrid"]),
    ("f64", "f32 bf16 int32 int64", FIVE),
)


@pytest.mark.parametrize(("src", "dst", "modes"), NARROW)
def test_every_input_of_a_narrow_type(src, dst, modes):
    codes = np.arange(2**src.bits, dtype=f"u{src.numpy.itemsize}")
    assert_exact(codes.view(src.numpy) - np.int8(8) if src is pl.int4 else codes.view(src.numpy), src, dst, modes)


@pytest.mark.parametrize(("src", "dst", "modes"), WIDE)
def test_ties_and_their_neighbours_in_a_wide_type(src, dst, modes):
    rng, count = np.random.default_rng(0), 1500
    unsigned = np.dtype(f"u{src.numpy.itemsize}")
    if src.is_integer:
        limits = np.iinfo(src.numpy)
        values = rng.integers(limits.min, limits.max, count, src.numpy) >> rng.integers(0, src.bits, count, src.numpy)
        edges = [limits.min, limits.max, 0]
    else:
        exponents = np.where(rng.random(count) < 0.6, rng.uniform(-26, 18, count), rng.uniform(-126, 127.9, count))
        values = (np.exp2(exponents) * rng.choice([-1, 1], count)).astype(src.numpy)
        edges = [math.inf, -math.inf, math.nan, 0.0, -0.0, 65520, 464, 2.0**31, 2.0**63, -(2.0**63), 3.4028234e38]
        edges += [1e-40, 1e-45] if src is pl.float32 else [1e300]
    place = rng.integers(0, src.bits - 12, count, unsigned)
    ties = (values.view(unsigned) >> place | 1) << place
    held = np.concatenate([*(bits.view(src.numpy) for bits in (ties, ties - 1, ties + 1)), np.array(edges, src.numpy)])
    assert_exact(held, src, dst, modes)


def test_float64_makes_no_subnormals():
    tiny = np.array([2.0**-130, -(2.0**-128), 1.5 * 2.0**-127, 2.0**-126])
    assert pl.convert(tiny, "f64", "f32", "ceil").tolist() == [0, 0, 2.0**-126, 2.0**-126]
    assert pl.convert(tiny, "f64", "bf16", "trunc").tolist() == [0, 0, 0, 2.0**-126]


def test_defaults_saturate_integers_and_not_floats():
    large = np.array([1e6, -1e6], np.float32)
    assert pl.convert(large, "f32", "int16").tolist() == [32767, -32768]
    assert pl.convert(large, "f32", "f16").tolist() == [math.inf, -math.inf]


def test_a_scaled_int32_is_rounded_at_each_stage():
    # 2^24 + 2^13 + 1 is above a tie of float16, but float32 first rounds it onto the tie.
    values = np.array([2**24 + 2**13 + 1, -3072, 2**31 - 1], np.int32)
    assert pl.convert(values, "int32", "f16", scale=2**-10).tolist() == [16384, -3, math.inf]
    assert pl.convert(np.array([10240], np.int32), "int32", "f16", scale=0.1)[0] == 1024  # 0.1 is 819 / 8192


def test_e8m0_is_the_exponent_field_of_bfloat16():
    values = np.array([0, 1, 3, math.inf, math.nan], pl.bfloat16.numpy)
    assert pl.convert(values, "bf16", "e8m0").tolist() == [0, 127, 128, 254, 255]


def test_shape_and_strides_do_not_matter():
    values = np.arange(70_000, dtype=np.float32).reshape(2, -1).T + np.float32(0.5)
    assert np.array_equal(pl.convert(values, "f32", "int32", "CAST_FLOOR"), np.arange(70_000).reshape(2, -1).T)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("f16", "int8"), {}, "held as float16"),
        (("f32", "f16", "hybrid"), {}, "hybrid rounds"),
        (("f32", "f16", "nearest"), {}, "unknown rounding mode"),
        (("f32", "f16"), {"scale": 2}, "a scale is for int32"),
    ],
)
def test_refusals(arguments, options, message):
    with pytest.raises(pl.InputError, match=message):
        pl.convert(np.zeros(2, np.float32), *arguments, **options)
