"""Whatever a file holds, a reader gives a result or a refusal."""

import io
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import perfmodel
from perfmodel.accuracy.tables import read_measurements
from perfmodel.chip import load_chip
from perfmodel.search.sweep import Plan
from perfmodel.study.launches import record_all
from perfmodel.study.scenario import Scenario
from tests.support import ROOT

EXAMPLES = 80
SAVED = ROOT / "tests/formats"
WORDS = [
    *b"0 -1 1.5 1e999 .nan .inf ~ true [] {} [[1]] {a:\t1} '' &a *a <<: !!int !!float !!map ? - : , ; \" # | > %".split(
        b" "
    ),
    *(b"", b"\n", b"\r", b"\x00", b"\xff", b"\xc2\xb2", b'"\\ud800"', b"N/A", b"9" * 30, b"value", b"../x.yaml"),
]


@st.composite
def mutations(draw, raw):
    parts = re.split(rb"([\w.]+)", raw)
    for _ in range(draw(st.integers(1, 3))):
        word = st.sampled_from(WORDS) | st.sampled_from(parts) | st.binary(max_size=3)
        parts[draw(st.integers(0, len(parts) - 1))] = draw(word)
    return b"".join(parts[: draw(st.none() | st.integers(0, len(parts)))])


def read_scenario(path):
    scenario = Scenario.load(path)
    record_all(scenario, "none")
    Plan(scenario)


def read_table(path):
    for row in read_measurements([path], load_chip()):
        row.setup.case()


def read_npy(path):
    perfmodel.run({"kernel": "cast", "params": {"count": 8}, "data": {"inputs": {"input_x": path}}})


def npy():
    np.save(file := io.BytesIO(), np.arange(8, dtype=np.float32))
    return file.getvalue()


def first_rows(name):
    return b"".join((ROOT / "configs/measurements" / name).read_bytes().splitlines(keepends=True)[:3])


READERS = {
    "scenario.yaml": (read_scenario, (SAVED / "scenario_v1.yaml").read_bytes().replace(b"chip_v1.yaml", b"910b4")),
    "chip.yaml": (lambda path: load_chip(str(path)), (SAVED / "chip_v1.yaml").read_bytes()),
    "matmul.csv": (read_table, first_rows("matmul.csv")),
    "copy.csv": (read_table, first_rows("copy.csv")),
    "x.npy": (read_npy, npy()),
    "result.json": (perfmodel.load_result, (SAVED / "result_v1.json").read_bytes()),
}


@pytest.mark.parametrize("name", READERS)
def test_a_result_or_a_refusal(tmp_path, name):
    read, raw = READERS[name]
    (tmp_path / name).write_bytes(raw)
    read(tmp_path / name)

    @settings(max_examples=EXAMPLES, derandomize=True, deadline=None)
    @given(mutations(raw))
    def feed(mutated):
        (tmp_path / name).write_bytes(mutated)
        with suppress(perfmodel.InputError):
            read(tmp_path / name)

    feed()
