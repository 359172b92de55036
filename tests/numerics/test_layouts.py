import numpy as np
import pytest

import perfmodel.lang as pl
from perfmodel.numerics.layouts import c0, pack_nibbles, unpack_nibbles


def test_the_even_element_takes_the_low_nibble_and_an_odd_row_ends_in_zero():
    codes = np.array([[1, 2, 15, 0, 7], [8, 9, 3, 4, 12]], np.uint8)
    packed = pack_nibbles(codes)
    assert packed.tolist() == [[0x21, 0x0F, 0x07], [0x98, 0x43, 0x0C]]
    assert unpack_nibbles(packed, pl.mxfp4).tolist() == [[1, 2, 15, 0, 7, 0], [8, 9, 3, 4, 12, 0]]
    assert pack_nibbles(codes.T).tolist() == [[0x81], [0x92], [0x3F], [0x40], [0xC7]]


def test_int4_is_twos_complement():
    packed = pack_nibbles(np.array([-8, 7, -1, 0], np.int8))
    assert packed.tolist() == [0x78, 0x0F]
    assert unpack_nibbles(packed, pl.int4).tolist() == [-8, 7, -1, 0]


def test_a_fractal_row_is_32_bytes():
    assert [c0(type_) for type_ in (pl.float32, pl.float16, pl.int8, pl.mxfp4)] == [8, 16, 32, 64]


def test_row_major_column_major_and_paired_scales():
    matrix = np.array([[1, 2, 3], [4, 5, 6], [7, 8, 9], [10, 11, 12]], np.uint8)
    assert list(pl.ROW_MAJOR.to_bytes(matrix, pl.uint8)) == list(range(1, 13))
    assert list(pl.COLUMN_MAJOR.to_bytes(matrix, pl.uint8)) == [1, 4, 7, 10, 2, 5, 8, 11, 3, 6, 9, 12]
    assert list(pl.Layout(fold=2).to_bytes(matrix, pl.uint8)) == [1, 4, 2, 5, 3, 6, 7, 10, 8, 11, 9, 12]


def test_files_are_little_endian():
    assert pl.ROW_MAJOR.to_bytes(np.array([[1, -2]], np.float16), pl.float16) == bytes([0, 0x3C, 0, 0xC0])


def test_nz_runs_down_the_rows_first_and_pads_to_whole_fractals():
    matrix = np.arange(1, 20 * 18 + 1, dtype=np.int16).reshape(20, 18)
    expected = np.zeros(2 * 32 * 16, np.int16)
    for (row, column), value in np.ndenumerate(matrix):
        expected[(column // 16 * 32 + row) * 16 + column % 16] = value
    assert pl.nz(pl.int16).to_bytes(matrix, pl.int16) == expected.tobytes()


@pytest.mark.parametrize("type_", [pl.float32, pl.bfloat16, pl.int8, pl.int4, pl.mxfp4], ids=str)
@pytest.mark.parametrize("shape", [(1, 1), (17, 65), (32, 128)])
def test_every_layout_reads_back_what_it_wrote(type_, shape):
    matrix = type_.encode(3 * np.random.default_rng(0).standard_normal(shape, np.float32))
    for layout in (pl.ROW_MAJOR, pl.COLUMN_MAJOR, pl.nz(type_)):
        raw = layout.to_bytes(matrix, type_)
        assert len(raw) == pl.Tensor("x", shape, type_, "input", layout).nbytes
        assert np.array_equal(layout.from_bytes(raw, shape, type_), matrix)
