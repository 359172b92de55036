"""What CATLASS's examples 00, 43 and 61 issue, worked by hand from their source."""

import pytest

from tests.support import run_one


def timed(kernel, chip, m, n, k, **params):
    return run_one(kernel, chip, "none", m=m, n=n, k=k, **params)


def test_svd_quant_on_whole_tiles():
    m, n, k, rank = 4096, 3072, 3072, 32
    run = timed("svd_quant", "ascend950pr", m, n, k)
    blocks, strips, tiles = m // 128, k // 256, m // 256 * (n // 256)
    quantise = 2 * strips * (2 + 4 + 256 // 16 + 2)  # two AIVs: loads, functions, copies to L1 and stores
    mmad1 = strips * (1 + 2 * 3) + 1
    mmad2, mmad3 = 2 + 3, 2 + k // 512 * (2 + 2 * 3) + 1
    assert run.instructions == blocks * (quantise + mmad1) + tiles * (mmad2 + mmad3) == 31_904
    assert run.macs == m * (k * rank + rank * n + k * n)


@pytest.mark.parametrize(("m", "k"), [(300, 1088), (77, 208)])
def test_svd_quant_hands_over_only_the_rows_that_there_are(m, k):
    assert timed("svd_quant", "ascend950pr", m, 520, k).traffic["ub_to_l1"] == 2 * m * k


def test_a_transposing_load_turns_whole_squares():
    run = timed("matmul", "ascend950pr", 300, 520, 1090, dtype="float32")
    assert run.traffic["l1_to_l0b"] == 2 * 528 * 1104 * 4  # for each row of tiles, B in squares of 16


@pytest.mark.parametrize(
    ("params", "loads"), [({}, 128 // 16 + 64 // 16), ({"b_layout": "col"}, 128 // 16 + 1), ({"loop": "plain"}, 2)]
)
def test_the_a2_loads_l0_a_row_of_fractals_at_a_time(params, loads):
    run = timed("matmul", "ascend910b1", 1024, 2048, 1024, l1_tile=[128, 256, 256], l0_k=64, **params)
    assert run.instructions == 64 * (4 * 2 + 16 * (loads + 1) + 1)
