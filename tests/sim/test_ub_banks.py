"""UB's bank conflicts, worked by hand from the geometry, and against measurements."""

from pathlib import Path

import pytest

import perfmodel
from perfmodel.chip import load_chip
from perfmodel.explanation import explain, recorded
from perfmodel.report.explanation import sections
from perfmodel.sim.costs import TICKS_PER_CYCLE, Costs
from perfmodel.study.scenario import Scenario
from tests.sim import banked_kernels
from tests.sim.banked_kernels import placed, to_fractals
from tests.support import ROOT, record

A2, A950 = "ascend910b2", "ascend950pr"
FILE = Path(banked_kernels.__file__)


def holds(kernel, chip, **params):
    """The cycles of each instruction."""
    launch = record(kernel, chip, **params)
    costs = Costs(launch.chip)
    return [costs.of(work).hold / TICKS_PER_CYCLE for work, uses in launch.program.work() for _ in range(uses)]


def cycles(chip, **params):
    """Of the one call, without its launch."""
    return holds(placed, {"base": chip, "vector.launch": "0 cycles", "vector.window": 10**6}, **params)[1]


@pytest.mark.parametrize(
    ("call", "addresses", "expected"),
    [
        ("add", (0x20000, 0, 0x10100), 64),  # groups 0 to 7 beside 8 to 15
        ("add", (0x20000, 0, 0x10000), 128),  # other banks, but the same groups
        ("add", (0x20000, 0, 0x10020), 128),  # seven groups in common cost as much as eight
        ("add", (0x20000, 0, 0), 128),  # only the 950 is known to merge two operands' reads
        ("add", (0x4000, 0, 0x10100), 64),  # the write trails by a repeat, so it is in the other eight groups
        ("add", (0x4100, 0, 0x10100), 1 + 63 * 2),  # and here in the same banks, from the second repeat on
        ("add", (0x8100, 0, 0x4000), 2 + 63 * 3),  # two reads and a write in one bank
        ("div", (0x20000, 0, 0x10100), 64 * 2),
        ("div", (0x20000, 0, 0x10000), 64 * 4),
        ("exp", (0x4100, 0), 64 * 2),  # it leaves the bank a cycle for the write
        ("abs", (0x10100, 0), 64),
        ("abs", (0x10100, 0xE000), 32 + 32 * 2),  # the source's second half lies in the destination's banks
        ("fused", (0x20000, 0, 0x10100), 64 * (2 + 2)),  # its temporary has no address
        ("copy", (0x4000, 0), 64),
        ("copy", (0x4020, 0), 1 + 63 * 2),
    ],
)
def test_operands_meet_on_a2(call, addresses, expected):
    assert cycles(A2, call=call, addresses=addresses) == expected


@pytest.mark.parametrize("addresses", [(0x8000, 0, 0x4000), (0x20000, 0, 0x10100), (0x4020, 0, 0x10100)])
def test_whole_registers_do_not_meet_on_the_950(addresses):
    assert cycles(A950, addresses=addresses) == 64 * 2  # three accesses, two at a time


@pytest.mark.parametrize(
    ("stride", "a2", "read_950", "written_950"),
    # The 950 takes 2 cycles for any strided register. A group has two banks to read from, but takes one write.
    [(16, 8, 2 + 7, 2 + 7), (8, 4, 2 + 3, 2 + 7), (4, 2, 2 + 1, 2 + 3), (2, 1, 2, 2 + 1), (17, 1, 2, 2)],
)
def test_one_operands_blocks_meet(stride, a2, read_950, written_950):
    def one(chip, *strides):
        return cycles(chip, call="abs", addresses=(0x10000, 0), strides=strides, repeats=1)

    assert (one(A2, 1, stride), one(A2, stride, 1)) == (a2, a2)
    assert (one(A950, 1, stride), one(A950, stride, 1)) == (read_950, written_950)


def test_a_block_that_is_read_eight_times_is_read_once():
    assert cycles(A2, call="abs", addresses=(0x10000, 0), strides=(1, 0), repeats=1) == 1


def test_addresses_that_meet_alike_have_one_demand():
    layouts = [(0x20000, 0, 0x10000), (0x20020, 0x220, 0x10620), (0, 0x14000, 0x24000)]
    assert len({list(record(placed, A2, addresses=each).program.work())[1][0].demand for each in layouts}) == 1


@pytest.mark.parametrize(
    ("addresses", "measured", "tolerance"),
    [
        ((0x20000, 0, 0x10100), 47.80, 0.01),
        ((0x10000, 0, 0x4000), 83.34, 0.01),
        ((0x4020, 0, 0x10100), 75.02, 0.11),
        ((0x10100, 0, 0x10100), 47.80, 0.01),
    ],
)
def test_a_thousand_adds_as_measured_on_a_910b(addresses, measured, tolerance):
    """The clock of the measurement is not stated, so the times count against that of the first layout."""
    ratio = holds(placed, A2, addresses=addresses)[1] / holds(placed, A2)[1]
    assert ratio == pytest.approx(measured / 47.80, rel=tolerance)


@pytest.mark.parametrize(("stride", "measured", "tolerance"), [(144, 45.25, 0.03), (145, 9.14, 0.27)])
def test_strided_stores_as_measured_on_a_950(stride, measured, tolerance):
    busy_us = sum(holds(to_fractals, A950, stride=stride)) / load_chip(A950).clock * 1e6
    assert busy_us == pytest.approx(measured, rel=tolerance)


def test_a_chip_saved_without_banks_keeps_its_two_cycles_for_sources_in_one_group():
    saved = perfmodel.load_result(ROOT / "tests/formats/result_v1.json").runs[0].chip
    assert "ub_banks" not in saved and saved["vector"]["ops"]["add"]["interval"] == "2 cycles"
    clashing, free = (holds(placed, saved, addresses=(0x20000, 0, src))[1] for src in (0x10000, 0x10100))
    assert (clashing - load_chip(saved).vector.launch, clashing - free) == pytest.approx((128, 64), abs=0.01)


def explained(chip=A2, **params):
    scenario = Scenario.load({"kernel": f"{FILE}:placed", "chip": chip, "params": params})
    return explain(scenario, recorded(scenario))


@pytest.mark.parametrize(
    ("params", "conflict", "figures", "remedy"),
    [
        ({"addresses": (0x10000, 0, 0x4000)}, "ub at 0x0 and ub at 0x4000 are read from the same bank groups",
         (2, 1), "pad by 256 B before ub at 0x4000"),
        ({"call": "copy", "addresses": (0x41E0, 0)}, "ub at 0x41e0 is written to banks that are being read",
         (127 / 64, 1), "pad by 32 B before ub at 0x41e0"),
        ({"call": "abs", "addresses": (0x10000, 0), "strides": (16, 1), "repeats": 4}, "at a stride of 16",
         (8, 1), "pad by 32 B, for a stride of 17 rather than 16"),
    ],
)  # fmt: skip
def test_explain_names_the_conflict(params, conflict, figures, remedy):
    explanation = explained(**params, calls=10)
    (found,) = explanation.bank_conflicts
    line = next(number for number, text in enumerate(FILE.read_text().splitlines(), 1) if "# works" in text)
    assert Path(found.source).name == f"{FILE.name}:{line}" and found.source in explanation.summary[3]
    assert conflict in found.conflict and found.remedy == remedy
    assert (found.cycles, found.cycles_without) == pytest.approx(figures)
    assert "UB bank conflicts" in [section.heading for section in sections(explanation)]


def test_the_path_and_the_what_if_agree_with_the_remedy():
    clashing, padded = (explained(addresses=(0x10000, 0, src), calls=10) for src in (0x4000, 0x4100))
    lost = 10 * 64 / load_chip(A2).clock * 1e6
    causes = {part.cause: part.us for part in clashing.critical_path}
    assert (causes["UB bank conflicts"], clashing.bank_conflicts[0].us) == pytest.approx((lost, lost))
    (without,) = (each for each in clashing.what_if if each.set == ["chip.ub_banks.conflicts=false"])
    assert without.task_us == padded.run.task_us == pytest.approx(clashing.run.task_us - lost)
    assert not padded.bank_conflicts and len(padded.summary) == 3
