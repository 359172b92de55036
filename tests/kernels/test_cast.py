"""cast_vectors.csv holds the worked examples of asc-devkit's documents on Cast and on precision conversion."""

import csv
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import perfmodel
import perfmodel.lang as pl
from perfmodel.chip import load_chip
from perfmodel.kernels.cast import cast
from perfmodel.program.work import VectorFunction
from tests.support import GOLDEN, needs_golden, record, run_one

A2 = "ascend910b1"
R5 = "rint floor ceil round trunc"

# For each source: destinations, starred where A2 has them too, and their modes.
ALLOWED = {
    "int4": {"f16* bf16 int16": "none"},
    "int8": {"f16* int16 int32": "none"},
    "uint8": {"f16* uint16 uint32": "none"},
    "e2m1": {"bf16": "none"},
    "e1m2": {"bf16": "none"},
    "hif8": {"f16 f32": "none"},
    "e4m3fn": {"f32": "none"},
    "e5m2": {"f32": "none"},
    "int16": {"f32* int4 uint8 int32 uint32": "none", "f16*": f"{R5} none"},
    "uint16": {"uint8 uint32": "none"},
    "f16": {"f32*": "none", "int4* int8* uint8*": f"{R5} none", "int16* int32* bf16": R5, "hif8": "round hybrid"},
    "bf16": {"f32*": "none", "int32* f16 e2m1 e1m2": R5},
    "int32": {"int16* int64* uint8 uint16": "none", "f32*": f"{R5} none", "f16*": f"{R5} none odd"},
    "uint32": {"uint8 int16 uint16": "none"},
    "f32": {
        "int16* int32* int64* bf16* f32*": R5,
        "f16*": f"{R5} odd none",
        "e4m3fn e5m2": "rint",
        "hif8": "round hybrid",
    },
    "int64": {"int32*": "none", "f32* f64": R5},
    "f64": {"f32 bf16": R5, "int32 int64": "trunc"},
}
PAIRS = [
    (src, dst.strip("*"), dst.endswith("*"), modes.split())
    for src, groups in ALLOWED.items()
    for names, modes in groups.items()
    for dst in names.split()
]


def run_on(folder, values, **params):
    """The output for inputs that are given as they are held."""
    (folder / "input").mkdir(exist_ok=True)
    raw = pl.ROW_MAJOR.to_bytes(values[None], pl.dtype(params["src"]))
    (folder / "input" / "input_x.bin").write_bytes(raw)
    scenario = {"kernel": "cast", "params": {"count": len(values), **params}, "data": {"dir": str(folder)}}
    return perfmodel.run(scenario).runs[0].outputs["output"]


def test_with_no_parameters_it_is_the_upstream_sample():
    run = run_one("cast")
    sample = {"count": 512, "src": "float16", "dst": "int32", "mode": "ceil", "tile": 512, "buffers": 1, "cores": 1}
    assert sample.items() <= run.params.items()
    assert run.check["passed"]


@needs_golden
@pytest.mark.parametrize("case", ["cast", "cast_int4"])
def test_golden(case):
    run = perfmodel.run({"kernel": "cast", "data": {"dir": str(GOLDEN / case)}}).runs[0]
    assert run.check["passed"]
    written = pl.ROW_MAJOR.to_bytes(run.outputs["output"][None], pl.dtype(run.params["dst"]))
    assert written == (GOLDEN / case / "output" / "golden.bin").read_bytes()


@needs_golden
def test_dump_writes_the_golden_bytes(tmp_path):
    case = GOLDEN / "cast_int4"
    (tmp_path / "s.yaml").write_text(f"kernel: cast\nparams: {{dst: int4, mode: ceil}}\ndata: {{dir: '{case}'}}\n")
    command = [sys.executable, "-m", "perfmodel", "run", "s.yaml", "--dump", "dump", "--out", "report"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "dump" / "output.bin").read_bytes() == (case / "output" / "golden.bin").read_bytes()


def test_every_documented_example(tmp_path):
    groups = defaultdict(list)
    with Path(__file__).with_name("cast_vectors.csv").open() as file:
        for src, dst, mode, given, expected in list(csv.reader(file))[1:]:
            groups[src, dst, mode].append((int(given, 16), int(expected, 16)))
    assert sum(map(len, groups.values())) == 176
    for (src, dst, mode), rows in groups.items():
        given, expected = zip(*rows * 2, strict=True)  # an even count
        held = pl.dtype(src).numpy
        output = run_on(tmp_path, np.array(given, f"u{held.itemsize}").view(held), src=src, dst=dst, mode=mode)
        bits = [code % 2 ** pl.dtype(dst).bits for code in output.view(f"u{output.itemsize}").tolist()]
        assert bits == list(expected), (src, dst, mode)


@pytest.mark.parametrize("chip", ["ascend950pr", A2])
def test_a_chip_has_exactly_the_documented_pairs_and_modes(chip):
    loaded, found = load_chip(chip), set()
    for src, dst, mode in product([*ALLOWED, "uint64", "e8m0"], [*ALLOWED, "uint64", "e8m0"], pl.Round):
        with suppress(pl.InputError):
            found.add((src, dst, pl.cast_mode(loaded, pl.dtype(src), pl.dtype(dst), mode)))
    assert found == {(s, d, mode) for s, d, on_a2, modes in PAIRS if on_a2 or chip != A2 for mode in modes}


@pytest.mark.parametrize(("src", "dst", "on_a2"), [pair[:3] for pair in PAIRS])
def test_tiling_changes_no_bit(src, dst, on_a2):
    pair = {"count": 1234, "src": src, "dst": dst}
    whole = run_one("cast", **pair)
    cut = run_one("cast", A2 if on_a2 else "ascend950pr", **pair, tile=70, buffers=3, cores=3)
    assert whole.check["passed"]
    assert whole.outputs["output"].tobytes() == cut.outputs["output"].tobytes()
    assert len(np.unique(whole.outputs["output"])) >= 7


def test_large_ragged_tensors_and_waves():
    expected = run_one("cast", count=300_001).outputs["output"]
    for params in ({"tile": 999, "buffers": 1}, {"cores": 1}, {"tile": 1001, "cores": 150}):
        assert np.array_equal(run_one("cast", count=300_001, **params).outputs["output"], expected)


def test_saturation_and_scale(tmp_path):
    values = np.array([300, -70000, np.nan, np.inf], np.float32)
    assert run_on(tmp_path, values, src="f32", dst="int16").tolist() == [300, -32768, 0, 32767]
    assert run_on(tmp_path, values, src="f32", dst="int16", saturate=False).tolist() == [300, -4464, 0, 32767]
    assert run_on(tmp_path, values, src="f32", dst="f16", saturate=True).tolist() == [300, -65504, 0, 65504]
    assert run_on(tmp_path, np.array([100_000, -6], np.int32), src="int32", dst="f16", scale=0.25)[1] == -1.5


def test_complex_numbers_are_cast_by_component():
    run = run_one("cast", count=101, src="complex64", dst="complex32", mode="odd", tile=7)
    assert np.array_equal(
        run.outputs["output"], run_one("cast", count=202, src="f32", dst="f16", mode="odd").outputs["output"]
    )
    assert run.params["src"] == "complex64"


def test_an_ignored_mode_is_a_warning():
    assert "ignores the mode" in run_one("cast", src="int32", dst="f16", mode="floor").warnings[0]


@pytest.mark.parametrize(
    ("src", "dst", "steps", "operations"),
    [
        ("f16", "int32", 8, 1),
        ("int4", "f16", 4, 1),
        ("int8", "f16", 4, 1),
        ("int32", "f16", 8, 5),
        ("int64", "f32", 8, 1),
    ],
)
def test_register_steps_of_512_elements(src, dst, steps, operations):
    program = record(cast, src=src, dst=dst).program
    ((loop,),) = [work.loops for work, _ in program.streams[0] if isinstance(work, VectorFunction)]
    assert (loop.iterations, len(loop.ops), loop.loads, loop.stores) == (steps, operations, 1 + (src == "int64"), 1)


def test_a_second_buffer_overlaps_the_copies():
    one, two = (run_one("cast", data="none", count=2**17, tile=4096, cores=1, buffers=n).task_us for n in (1, 2))
    assert two < 0.9 * one


def test_a_tile_that_overflows_ub_is_refused_with_every_buffer():
    assert run_one("cast", A2, count=2**16, tile=16_384, buffers=2).check["passed"]
    with pytest.raises(pl.InputError, match=r"196,608 B.*196,800 B: input 2 x 32,800; output 2 x 65,600.*16384"):
        run_one("cast", A2, count=2**16, tile=16_400, buffers=2)
    assert run_one("cast", count=2**16, tile=16_400, buffers=2).check["passed"]


@pytest.mark.parametrize(
    ("params", "key", "message"),
    [
        ({"chip": A2, "dst": "bf16"}, "dst", "cannot cast float16 to bfloat16.*ascend950pr"),
        ({"src": "int8", "dst": "f32"}, "dst", "casts int8 to float16, int16, int32"),
        ({"src": "mxfp4"}, "src", "to nothing"),
        ({"mode": "none"}, "mode", "has no mode none; it has rint"),
        ({"mode": "celi"}, "mode", "Did you mean 'ceil'"),
        ({"dst": "int4", "count": 511}, "count", "must be even"),
        ({"dst": "int4", "tile": 63}, "tile", "multiple of 2"),
        ({"dst": "f32", "saturate": True}, "saturate", "cannot saturate"),
        ({"src": "bf16", "dst": "fp4", "saturate": False}, "saturate", "always saturates"),
        ({"scale": 2}, "scale", "only a cast from int32"),
        ({"src": "int32", "dst": "f16", "scale": 1e6}, "scale", "float16 cannot hold"),
        ({"src": "complex64"}, "dst", "no cast from complex64"),
        ({"chip": A2, "src": "complex64", "dst": "complex32"}, "src", "cannot cast complex"),
    ],
)
def test_refusals(params, key, message):
    with pytest.raises(pl.InputError, match=message) as refusal:
        run_one("cast", **params)
    assert refusal.value.key == ("params", key)
