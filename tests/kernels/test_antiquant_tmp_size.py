"""antiquant_tmp_sizes.csv is the output of Huawei's host functions in asc-devkit, compiled and run."""

import csv
from pathlib import Path

import numpy as np
import pytest

from perfmodel import InputError, antiquant_tmp_size

FIGURES = "max_bytes", "min_bytes", "max_live_nodes", "extra_bytes"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_every_row_of_upstreams_table():
    rows = list(csv.DictReader(Path(__file__).with_name("antiquant_tmp_sizes.csv").read_text().splitlines()))
    assert len(rows) == 150
    for row in rows:
        src, scale = ([int(side) for side in row[name].split("x")] for name in ("src_shape", "scale_shape"))
        size = antiquant_tmp_size(src, scale, row["is_transpose"] == "true", row["input_dtype"], row["output_dtype"])
        assert [getattr(size, name) for name in FIGURES] == [int(row[name]) for name in FIGURES], row


@pytest.mark.filterwarnings("error")
def test_an_ordinary_tile_has_no_warning():
    assert antiquant_tmp_size(np.array([64, 512]), (1, 512), False, "int8", "bf16").max_bytes == 20_480


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (((0, 64), (1, 64), False, "int8", "bf16"), "empty"),
        (((16, 40), (16, 1), True, "int8", "bf16"), "multiple of 32, not 40; upstream logs"),
        (((16, 48), (16, 1), True, "int8", "bf16"), "multiple of 32, not 48; upstream misses"),
        (((16, 32), (16, 1), True, "int4", "bf16"), "multiple of 64, not 32; upstream misses"),
        (((2, 32), (1,), False, "int8", "bf16"), "reserve the larger"),
        (((40000, 32768), (1,), False, "int8", "bf16"), "wrapped"),
        (((64, 64), (2, 64), False, "int8", "bf16"), "as per channel"),
        (((64, 64), (64,), False, "int8", "fp32"), "as bfloat16"),
        (((64, 64), (64,), False, "fp16", "bf16"), "takes no float16"),
    ],
)
def test_each_quirk_is_a_warning(arguments, words):
    with pytest.warns(UserWarning, match=words) as caught:
        size = antiquant_tmp_size(*arguments)
    assert size.warnings == (str(caught[0].message),)


@pytest.mark.parametrize(
    "arguments",
    [
        ((64,), (1,), True, "int8", "bf16"),
        ((64, -1), (1,), False, "int8", "bf16"),
        ((64, 1.5), (1,), False, "int8", "bf16"),
        ((64, 64), None, False, "int8", "bf16"),
        ((64, 64), (1,), "false", "int8", "bf16"),
        ((64, 64), (1,), False, "int7", "bf16"),
    ],
)
def test_refusals(arguments):
    with pytest.raises(InputError):
        antiquant_tmp_size(*arguments)
