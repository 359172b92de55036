"""Faults that users have met in public, from the scenario to the message."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from perfmodel.base.errors import KernelFault
from perfmodel.study import run as study
from tests.support import ideal_chip, run_one

KERNELS = Path(__file__).with_name("kernels.py").resolve()


def run(kernel, chip="ascend950pr", data="first", **params):
    return run_one(f"{KERNELS}:{kernel}", chip, data, **params)


def fault(kernel, chip="ascend950pr", **params):
    with pytest.raises(KernelFault) as caught:
        run(kernel, chip, "none", **params)
    return str(caught.value)


def at(comment):
    """The place and the text of the line that ends in this comment."""
    ((number, text),) = (
        row for row in enumerate(KERNELS.read_text().splitlines(), 1) if row[1].endswith(f"# {comment}")
    )
    return f"at {KERNELS}:{number}\n      {text.strip()}"


@pytest.mark.parametrize("kernel", ["ping_pong", "queued_cast", "rotate", "cube_to_vector", "padded_matmul"])
def test_without_its_fault_each_kernel_is_right(kernel):
    assert run(kernel).check["passed"]


def test_a_missing_opening_set_is_a_deadlock():
    message = fault("ping_pong", fault="no opening set")
    assert message.startswith("deadlock")
    assert f"AIV0 MTE2 waits for flag 0 (vector to MTE2) {at('released')}" in message
    assert "AIV0 vector waits for flag 0 (MTE2 to vector)" in message


def test_a_missing_closing_wait_leaves_a_flag_set():
    message = fault("ping_pong", fault="no closing wait")
    assert message.startswith("flag left set: flag 0 (vector to MTE2) is still set when AIV0 ends")
    assert at("release") in message


def test_a_barrier_that_one_core_skips():
    message = fault("rotate", absent=5)
    assert (
        f"AIV0-AIV4, AIV6-AIV7 MTE2 waits at the all-core barrier, cross-core flag 11 (mode 0), {at('meet')}" in message
    )
    assert "AIV5 cannot arrive" in message and "only AIV0-AIV4, AIV6-AIV7 arrived" in message


@pytest.mark.parametrize(("blocks", "late"), [(65, "block 64"), (128, "blocks 64 to 127")])
def test_a_barrier_with_more_blocks_than_cores(blocks, late):
    assert run("rotate", cores=64).check["passed"]
    message = fault("rotate", cores=blocks)
    assert f"{late} cannot arrive" in message and "only AIV0-AIV63 arrived" in message


def test_without_the_barrier_the_cores_race_in_gm():
    message = fault("rotate", barrier=False)
    assert message.startswith("race: nothing orders a read and a write of the same bytes of workspace, in GM")
    assert at("publish") in message and at("fetch") in message


@pytest.mark.parametrize("rate", ["1 B/cycle", "4096 B/cycle"])
def test_a_slot_refilled_while_it_is_read_is_a_race_at_any_speed(rate):
    chip = ideal_chip({"paths.gm_to_ub.rate": rate})
    assert run("ping_pong", chip, tiles=6).check["passed"]
    message = fault("ping_pong", chip, fault="no release of slot 1", tiles=6)
    assert "race: nothing orders a read and a write of pong, at byte 2,048 of UB" in message
    assert f"AIV0 MTE2 writes pong (copy x to pong) {at('refill')}" in message
    assert f"AIV0 vector reads pong (ceil) {at('use')}" in message
    assert "of ping" not in message


def test_the_race_is_reported_although_a_slow_load_makes_the_numbers_right(monkeypatch):
    racy = {"chip": ideal_chip({"paths.gm_to_ub.rate": "1 B/cycle"}), "fault": "no release of slot 1", "tiles": 6}
    with pytest.raises(KernelFault, match="race"):
        run("ping_pong", **racy)
    monkeypatch.setattr(study, "sanitize", lambda *_: [])
    assert run("ping_pong", **racy).check["passed"]


def test_one_fault_on_every_core_is_one_finding():
    message = fault("ping_pong", fault="no release of slot 1", tiles=6, cores=64)
    assert message.count("race:") == 1 and "Found on AIV0-AIV63." in message


def test_needless_barriers_keep_the_bits_and_lose_the_overlap():
    free, held = (run("queued_cast", ideal_chip(), barriers=barriers) for barriers in (False, True))
    assert held.check["passed"] and np.array_equal(free.outputs["y"], held.outputs["y"])
    load, store = 2 * 4096 / 128, 4 * 4096 / 128
    vector = 1000 * held.profile["vec_us"] / 8
    assert held.cycles == pytest.approx(8 * (load + vector + store), abs=1)
    assert free.cycles == pytest.approx(load + vector + store + 7 * max(load, vector, store), abs=1)


@pytest.mark.parametrize(("m", "n", "k"), [(64, 128, 200), (1, 1, 1), (17, 33, 65)])
def test_stale_padding_is_caught_and_the_built_in_has_none(m, n, k):
    assert run("padded_matmul", m=m, n=n, k=k).check["passed"]
    message = fault("padded_matmul", m=m, n=n, k=k, pad=False)
    assert message.startswith("unwritten memory: L1A") and at("whole tile") in message and at("store") in message
    assert run_one("matmul", m=m, n=n, k=k, l1_tile=[64, 128, 128]).check["passed"]


def test_cube_time_is_that_of_whole_fractals():
    def cube_us(m, n, k):
        return run_one("matmul", ideal_chip(), "none", m=m, n=n, k=k, l1_tile=[64, 128, 128]).profile["mac_us"]

    assert cube_us(17, 33, 65) == cube_us(32, 48, 80) > cube_us(16, 32, 64)


@pytest.mark.parametrize("missing", ["the free flag", "the filled flag"])
def test_a_cube_to_vector_pipeline_without_a_flag_races(missing):
    message = fault("cube_to_vector", missing=missing)
    assert "race: nothing orders a read and a write of product" in message
    assert f"AIC0 FixPipe writes product (copy CO1[0] to product) {at('hand over')}" in message
    assert f"vector reads product (relu) {at('relu')}" in message


def test_a_cube_to_vector_pipeline_hangs_if_one_aiv_does_not_signal():
    cause = fault("cube_to_vector", missing="one AIV's set").split("\n  ", 1)[1]
    assert cause.startswith(f"AIC0 FixPipe waits for cross-core flag 0 (mode 2) {at('room')}")
    assert "but AIV1 cannot signal (no set of id 0 left); only AIV0 signalled" in cause


def test_built_ins_are_checked_only_with_data(monkeypatch):
    checked = []
    monkeypatch.setattr(study, "sanitize", lambda program, _: checked.append(program) or [])
    run_one("matmul", data="none", m=16, n=16, k=16)
    assert not checked
    run_one("matmul", m=16, n=16, k=16)
    assert len(checked) == 1


def test_the_command_exits_with_1_and_gives_no_time(tmp_path):
    scenario = tmp_path / "hang.yaml"
    scenario.write_text(f"kernel: '{KERNELS}:ping_pong'\nparams: {{fault: no opening set}}\n")
    command = [sys.executable, "-m", "perfmodel", "run", scenario, "--data", "none", "--out", tmp_path / "out"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert "deadlock" in done.stderr and "Traceback" not in done.stderr
