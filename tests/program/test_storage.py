import numpy as np
import pytest

import perfmodel.lang as pl
from perfmodel.program.storage import Storage
from perfmodel.program.tiles import Buffer, Tile
from perfmodel.program.units import Memory


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize(("source", "target", "width"), [(2, 4, 6), (2, 4, 5), (1, 4, 6), (2, 3, 6), (1, 3, 1)])
def test_moving_4_bit_elements_leaves_their_neighbours_alone(source, target, width, transposed):
    storage = Storage({}, {(Memory.L1, 0): np.zeros(1024, np.uint8)}, None)
    src = Tile.whole(Buffer("src", Memory.L1, 0, 512), (16, 16), pl.mxfp4)
    dst = Tile.whole(Buffer("dst", Memory.L1, 512, 512, transposed), (16, 16), pl.mxfp4)
    codes, expected = np.random.default_rng(0).integers(0, 16, (2, 16, 16), np.uint8)
    storage.write(src, (0,), codes)
    storage.write(dst, (0,), expected)
    storage.move(dst[:4, target : target + width], src[2:6, source : source + width], (0,))
    expected[:4, target : target + width] = codes[2:6, source : source + width]
    assert np.array_equal(storage.read(dst, (0,)), expected)
