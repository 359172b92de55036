"""Where each element lies, against addresses that are worked out one by one."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import perfmodel.lang as pl
from perfmodel.program.footprints import Footprint
from perfmodel.program.patterns import Pattern, blocked, line, masked
from perfmodel.program.tiles import Buffer, Tile
from perfmodel.program.units import Memory
from tests.strategies import one, seeded


def tile(memory, shape, type_, **options):
    return Tile.whole(Buffer("t", memory, 1024, 2**16, **options), shape, type_)


@pytest.mark.parametrize(
    ("whole", "offset"),
    [
        (tile(Memory.UB, (40, 40), pl.float16), lambda r, c: r * 48 + c),
        (tile(Memory.L1, (40, 40), pl.float16), lambda r, c: c // 16 * 48 * 16 + r * 16 + c % 16),
        (tile(Memory.L0A, (40, 70), pl.int8), lambda r, c: c // 32 * 48 * 32 + r * 32 + c % 32),
        (
            tile(Memory.L0A, (40, 40), pl.float16, zz=True),
            lambda r, c: (r // 16 * 3 + c // 16) * 256 + r % 16 * 16 + c % 16,
        ),
        (
            tile(Memory.L0B, (40, 40), pl.float16, transposed=True),
            lambda k, n: (k // 16 * 3 + n // 16) * 256 + n % 16 * 16 + k % 16,
        ),
        (tile(Memory.L0C, (40, 40), pl.float32), lambda r, c: c // 16 * 48 * 16 + r * 16 + c % 16),
    ],
    ids=["ND", "NZ", "NZ of bytes", "ZZ", "ZN", "L0C"],
)
def test_a_tile_and_its_parts_lie_in_their_layout(whole, offset):
    first = 1024 * 8 // whole.dtype.bits
    expected = first + np.fromfunction(offset, whole.shape, dtype=int)
    assert np.array_equal(whole.footprint().offsets(), expected)
    assert np.array_equal(whole[16:37, 32:39].footprint().offsets(), expected[16:37, 32:39])
    assert whole[16:, 32:].address == expected[16, 32] * whole.dtype.bits // 8


@pytest.mark.parametrize("type_", [pl.float32, pl.bfloat16, pl.int4, pl.mxfp4], ids=str)
def test_a_tensors_footprint_is_its_file_format(type_):
    values = type_.encode(3 * np.random.default_rng(0).standard_normal((18, 67), np.float32))
    for layout in (pl.ROW_MAJOR, pl.COLUMN_MAJOR, pl.nz(type_), pl.Layout(fold=2)):
        tensor = pl.Tensor("x", values.shape, type_, "input", layout)
        memory = np.frombuffer(tensor.to_bytes(values), np.uint8)
        assert np.array_equal(tensor.stored(values), memory)
        assert np.array_equal(tensor[3:16, 5:66].footprint((0,)).read(memory), values[3:16, 5:66])


def test_steps_strides_and_leading_axes_choose_what_numpy_does():
    values = np.arange(2 * 5 * 3 * 8, dtype=np.int16).reshape(2, 5, 3, 8)
    x = pl.Tensor("x", values.shape, pl.int16, "input")

    def read(region):
        return region.footprint((0,)).read(x.stored(values)).tolist()

    assert read(x[1, 1:5:2, 2, 1:7:3]) == values[1, 1:5:2, 2, 1:7:3].tolist()
    assert read(x[:, 4, 0]) == values[:, 4, 0].tolist()
    assert read(x.view((10, 24))[2:9, 4:20][::3, 2:5]) == values.reshape(10, 24)[2:9:3, 6:9].tolist()
    assert read(x.strided(2, (2, 0), (3, -8), start=17)) == [[17, 18], [9, 10], [1, 2]] * 2
    assert read(x.view(2, pl.int32, offset=4)[:]) == [[2 + (3 << 16), 4 + (5 << 16)]]


axes = st.one_of(
    st.builds(line, st.integers(1, 5), st.integers(-9, 9)),
    st.builds(blocked, st.integers(0, 5), st.integers(1, 9), one(2, 4), one(4, 8, 20)),
    st.builds(masked, st.integers(1, 2**12), one(4, 8), one(8, 16)),
)


@seeded(150)
@given(st.integers(100, 103), one(pl.int4, pl.uint8, pl.int16), axes, axes, one(7, 16, 1000), one(1, 4))
def test_reading_writing_runs_and_rectangles_agree_on_the_bytes(start, type_, rows, columns, pitch, unit):
    def places(axis):
        return [
            s.offset + b * s.block_stride + i * s.stride for s in axis for b in range(s.blocks) for i in range(s.length)
        ]

    footprint, size = Footprint(start, type_, Pattern(rows, columns)), type_.bits // 4
    elements = start + np.add.outer(places(rows), places(columns))
    nibbles = {size * element + half for element in elements.flat for half in range(size)}
    covered = {nibble // 2 for nibble in nibbles}
    assert [byte for first, end in footprint.runs() for byte in range(first, end)] == sorted(covered)
    assert footprint.bounds == (min(covered), max(covered) + 1)
    cells = [
        cell
        for t, b, left, right in footprint.rectangles(pitch, unit)
        for cell in product(range(t, b), range(left, right))
    ]
    assert sorted(cells) == sorted({(byte // pitch, byte % pitch // unit) for byte in covered})

    memory, values = np.full(1000, 0xFF, np.uint8), (elements % 7).astype(type_.numpy)
    footprint.write(memory, values)
    assert np.array_equal(footprint.read(memory), values)
    assert {at for at in range(2000) if memory[at // 2] >> 4 * (at % 2) & 15 != 15} == nibbles
