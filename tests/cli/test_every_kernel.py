"""A kernel's parameters are built on first use, so a fault in them shows only on the Python that runs it."""

import json

import pytest
from typer.testing import CliRunner

from perfmodel import kernels
from perfmodel.cli import app
from tests.support import run_one

SMALL = {
    "matmul": {"m": 32, "n": 32, "k": 32},
    "grouped_matmul": {"n": 32, "k": 32},
    "attention": {"q_len": 16},
    "copy": {"rows": 64},
    "elementwise": {"rows": 8},
}


@pytest.mark.parametrize("name", kernels.NAMES)
def test_it_runs(name):
    assert run_one(name, **SMALL.get(name, {})).check["passed"]


def test_all_are_listed():
    listed = json.loads(CliRunner().invoke(app, ["kernels", "--json"]).stdout)
    assert tuple(kernel["name"] for kernel in listed) == kernels.NAMES
