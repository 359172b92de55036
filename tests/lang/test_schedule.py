"""Block orders and tail splits.

swizzle_orders.csv is the output of GemmIdentityBlockSwizzle in CATLASS (Huawei, commit 0dfcf9df), compiled on a host.
"""

import csv
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import perfmodel
import perfmodel.lang as pl
from perfmodel.base.schema import validate
from tests.strategies import schedules, seeded


def dealt(m, n, tile, cores, **schedule):
    """Each core's blocks, as (row, column, rows, columns)."""
    work = validate(pl.Schedule, schedule).deal(m, n, tile, tile, cores)
    return [[(rows.start, columns.start, len(rows), len(columns)) for rows, columns in own] for own in work]


def task_numbers(rows, columns, **schedule):
    grid = np.full((rows, columns), -1)
    for number, (row, column, _, _) in enumerate(dealt(rows, columns, 1, 1, **schedule)[0]):
        grid[row, column] = number
    return grid.tolist()


def test_all_272_swizzle_orders_are_upstreams():
    rows = list(csv.DictReader(Path(__file__).with_name("swizzle_orders.csv").read_text().splitlines()))
    assert len(rows) == 272
    for row in rows:
        m, n, offset, direction = (int(row[key]) for key in ("m_tiles", "n_tiles", "offset", "direction"))
        expected = [tuple(map(int, cell.split(":"))) for cell in row["order"].split()]
        assert perfmodel.swizzle_order(m, n, offset, direction) == expected
        assert [block[:2] for block in dealt(m, n, 1, 1, offset=offset, direction=direction)[0]] == expected


@pytest.mark.parametrize("arguments", [(0, 1, 1, 0), (1, 0, 1, 0), (1, 1, 0, 0), (1, 1, 1, 2)])
def test_an_impossible_swizzle_is_refused(arguments):
    with pytest.raises(perfmodel.InputError):
        perfmodel.swizzle_order(*arguments)


def test_row_and_column_order_do_not_snake():
    assert task_numbers(2, 3, order="row") == [[0, 1, 2], [3, 4, 5]]
    assert task_numbers(2, 3, order="column") == [[0, 2, 4], [1, 3, 5]]


def test_aswts_last_band_absorbs_the_leftover_rows():
    first_band, last_band = [[0, 4], [1, 5], [2, 6], [3, 7]], [[13, 8], [14, 9], [15, 10], [16, 11], [17, 12]]
    assert task_numbers(9, 2, order="aswt") == first_band + last_band
    assert task_numbers(7, 2, order="aswt") == [[row, 7 + row] for row in range(7)]
    assert task_numbers(2, 2, order="aswt") == [[0, 2], [1, 3]]


def test_tiles_go_round_the_cores_and_edge_tiles_are_clipped():
    assert dealt(15, 22, 10, 4, order="row", tail="none") == [
        [(0, 0, 10, 10), (10, 10, 5, 10)],
        [(0, 10, 10, 10), (10, 20, 5, 2)],
        [(0, 20, 10, 2)],
        [(10, 0, 5, 10)],
    ]


@pytest.mark.parametrize(
    ("m", "n", "cores", "tail", "parts"),
    [
        # 7 x 7 pieces shrink to 2 x 3, and row pieces come first.
        (10, 10, 7, "fit", [(row, column, 5, width) for column, width in ((0, 4), (4, 4), (8, 2)) for row in (0, 5)]),
        # 1 x 4 pieces would be 2, 2, 1 and 0 wide, so there are three.
        (1, 5, 4, "fit", [(0, 0, 1, 2), (0, 2, 1, 2), (0, 4, 1, 1)]),
        # The last tile row, 1 high, settles the cut for both tiles.
        (11, 10, 4, "fit", [(0, 0, 10, 5), (0, 5, 10, 5), (10, 0, 1, 5), (10, 5, 1, 5)]),
        (20, 10, 3, "fit", [(0, 0, 10, 10), (10, 0, 10, 10)]),
        (10, 10, 3, "even", [(0, 0, 4, 10), (4, 0, 3, 10), (7, 0, 3, 10)]),
        (9, 10, 3, "even", [(0, 0, 9, 4), (0, 4, 9, 3), (0, 7, 9, 3)]),
        (2, 1, 3, "even", [(0, 0, 1, 1), (1, 0, 1, 1)]),
        (10, 10, 3, "grow", [(0, 0, 5, 10), (5, 0, 5, 10)]),
        (10, 10, 3, [1, 2], [(0, 0, 10, 5), (0, 5, 10, 5)]),
    ],
)
def test_tail_splits(m, n, cores, tail, parts):
    assert dealt(m, n, 10, cores, order="aswt", tail=tail) == [[part] for part in parts] + [[]] * (cores - len(parts))


def test_only_the_last_round_is_split():
    assert dealt(30, 10, 10, 2, tail="even") == [[(0, 0, 10, 10), (20, 0, 5, 10)], [(10, 0, 10, 10), (25, 0, 5, 10)]]


def test_a_core_walks_all_the_tiles_of_its_block():
    first, second = dealt(20, 40, 10, 2, order="row", block=[20, 20])
    assert [block[:2] for block in first] == [(0, 0), (10, 0), (0, 10), (10, 10)]
    assert [block[:2] for block in second] == [(0, 20), (10, 20), (0, 30), (10, 30)]


@seeded(150)
@given(st.integers(1, 150), st.integers(1, 150), st.integers(7, 40), st.integers(1, 40), schedules)
def test_each_element_is_visited_once(m, n, tile, cores, schedule):
    visits = np.zeros((m + tile, n + tile), int)
    for own in dealt(m, n, tile, cores, **schedule):
        for row, column, rows, columns in own:
            assert 0 < rows <= tile and 0 < columns <= tile
            visits[row : row + rows, column : column + columns] += 1
    assert (visits[:m, :n] == 1).all() and visits.sum() == m * n


@pytest.mark.parametrize(
    "schedule",
    [{"order": "row", "offset": 2}, {"order": "aswt", "direction": 1}, {"window": 2}, {"inner_order": "row"}],
)
def test_an_option_of_another_order_is_refused(schedule):
    with pytest.raises(pl.InputError, match="has an effect only with"):
        validate(pl.Schedule, schedule)
