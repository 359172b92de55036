"""What a search reuses gives the answers that recording anew would."""

import copy
import pickle
from dataclasses import replace
from uuid import uuid4

import pytest
from hypothesis import given

import perfmodel.lang as pl
from perfmodel.chip import Chip, load_chip
from perfmodel.lang.archive import Archive
from perfmodel.lang.launch import Setting
from perfmodel.search import reuse
from perfmodel.search.jobs import simulate
from perfmodel.search.watched import Watch
from tests.search.support import job_of
from tests.strategies import chips, cube_kernels, seeded
from tests.support import ideal_chip, record


@pytest.fixture
def recordings(monkeypatch):
    """Grows by one for each launch that is recorded."""
    found, usual = [], pl.Kernel.record
    monkeypatch.setattr(pl.Kernel, "record", lambda *given: found.append(usual(*given)) or found[-1])
    return found


def in_one_search(jobs):
    search = uuid4().hex
    return [simulate(replace(job, search=search)) for job in jobs]


def assert_reuse_changes_nothing(jobs):
    answers = in_one_search(jobs)
    assert answers == list(map(simulate, jobs))
    return answers


@seeded(15)
@given(chips, cube_kernels)
def test_with_other_schedules_stages_and_chips(chip, case):
    changes = {}, {"schedule": {"offset": 1, "direction": 1}}, {"stages": 1, "unit_flag": False}, {"schedule": "aswt"}
    others = chip, chip | {"hbm.bandwidth": "0.1 TB/s"}, chip | {"cube_cores": 5}
    assert_reuse_changes_nothing([job_of(case[0], own, **case[1] | each) for each in changes for own in others])


@pytest.mark.parametrize(
    "params",
    [
        {"epilogue": "gelu"},
        {"split_k": "stream"},
        {"split_k": 2, "epilogue": "add"},
        {"b_dtype": "int8"},
        {"batch": 3, "b_layout": "column"},
        {"keep_whole_strips": True, "k": 64},
    ],
    ids=str,
)
@pytest.mark.parametrize("base", ["ascend950pr", "ascend910b1"])
def test_with_products_that_the_vector_cores_help(params, base):
    """On a 910B their templates take barriers, and each launch warns of that."""
    sizes = {"m": 150, "n": 200, "k": 1024, "l1_tile": [64, 64, 64]} | params
    swizzles = [{"offset": offset, "direction": direction} for offset, direction in ((1, 0), (2, 1), (3, 0))]
    jobs = [job_of("matmul", {"base": base, "cube_cores": 5}, **sizes, schedule=each) for each in swizzles]
    assert {answer.status for answer in assert_reuse_changes_nothing(jobs)} == {"ok"}


def test_chips_that_the_kernel_cannot_tell_apart_share_one_launch(recordings):
    changes = {}, {"hbm.bandwidth": "0.1 TB/s"}, {"cube_cores": 2}, {"l2.capacity": "64 KiB"}, {"clock": "1 GHz"}
    answers = in_one_search([job_of("svd_quant", {"cube_cores": 3} | each, m=768) for each in changes])
    assert [launch.cores for launch in recordings] == [3, 2]
    assert len({answer.run.task_us for answer in answers}) == 5


def test_another_swizzle_or_tile_records_only_what_is_new(recordings):
    changes = {}, {"schedule": {"offset": 1}}, {"l1_tile": [128, 256, 512]}
    in_one_search([job_of("svd_quant", {"cube_cores": 2}, m=512, n=512, tiling="common", **each) for each in changes])
    first, swizzled, smaller = ({*launch.program.uses} for launch in recordings)
    assert swizzled == first
    assert {each.phase for template in smaller - first for each in template.instructions} == {"main"}


def test_another_search_shares_nothing_and_what_is_kept_is_bounded(recordings, monkeypatch):
    job = job_of("matmul", m=64, n=64, k=64)
    in_one_search([job, job])
    in_one_search([job])
    assert len(recordings) == 2
    monkeypatch.setattr(reuse, "MOST_HELD", 10)
    in_one_search([job, job.changed({"schedule": {"offset": 1}}), job.changed({"stages": 1}), job])
    first, kin, _, again = ({each for each in own.program.uses if each.demands} for own in recordings[2:])
    assert len(reuse._kept) == 1 and first and kin == first and not again & first


KERNEL = """\
import perfmodel.lang as pl

@pl.kernel
def reader(launch, narrow: int = 0):
    x = launch.input("x", (64, 256), pl.uint8)
    launch.cores = 1

    @launch.on_vector_cores
    def program(core):
        tile = core.buffer(pl.VECIN, (64, 256), pl.uint8)

        @core.each([pl.Span(0, 8)], given="wide")
        def wide(rows):
            core.copy(tile, x[rows, :64])
            core.barrier()

        if narrow:
            core.copy(tile, x.view((256, 64))[:narrow, :32])
"""


def test_a_tensor_with_two_pitches_is_laid_out_as_if_nothing_had_gone_before(tmp_path, recordings):
    """The pitch that most rows have is L2's: 256 B for the eight wide rows, unless the narrow ones are more."""
    (tmp_path / "k.py").write_text(KERNEL)
    for narrow, pitch in (([0, 7, 7], 256), ([7, 6], 256), ([0, 9], 64)):
        assert_reuse_changes_nothing([job_of(f"{tmp_path / 'k.py'}:reader", narrow=each) for each in narrow])
        assert recordings[-1 - len(narrow)].tensors["x"].allocation.pitch == pitch


@pytest.mark.parametrize(
    ("read", "same", "other"),
    [
        (lambda chip: chip.vector_cores, {"clock": "1 GHz"}, {"vector_cores_per_cube": 1}),
        (lambda chip: chip.hbm.latency, {"hbm.bandwidth": "1 TB/s"}, {"hbm.latency": "1 ns"}),
        (lambda chip: bool(chip.paths.ub_to_l1), {"paths.ub_to_l1.rate": "1 B/cycle"}, {"paths.ub_to_l1": None}),
        (lambda chip: dict(chip.hbm), {"clock": "1 GHz"}, {"hbm.latency": "1 ns"}),
        (lambda chip: hash(chip.hbm), {"clock": "1 GHz"}, {"hbm.latency": "1 ns"}),
        (lambda chip: f"{chip.hbm} {chip.l2!r}", {"clock": "1 GHz"}, {"l2.capacity": "1 MiB"}),
        (lambda chip: chip.hbm == load_chip("ascend950pr").hbm, {"clock": "1 GHz"}, {"hbm.latency": "1 ns"}),
        (lambda chip: pickle.loads(pickle.dumps(chip.hbm)), {"clock": "1 GHz"}, {"hbm.latency": "1 ns"}),
        (lambda chip: copy.deepcopy(chip.hbm), {"clock": "1 GHz"}, {"hbm.latency": "1 ns"}),
        (lambda chip: vars(chip.hbm), {"clock": "1 GHz"}, {"hbm.latency": "1 ns"}),
        (lambda chip: chip.settings()["name"], {}, {"clock": "1 GHz"}),
    ],
)
def test_a_watch_knows_what_was_read(read, same, other):
    chip = load_chip("ascend950pr")
    watch = Watch(chip)
    assert read(watch.chip) == read(chip) and isinstance(watch.chip, Chip)
    assert watch.move_to(load_chip({"base": "ascend950pr"} | same))
    assert not watch.move_to(load_chip({"base": "ascend950pr"} | other))


@pl.kernel
def twice(launch, first: int = 1, second: int = 1, fault: str = ""):
    x = launch.input("x", (1280,), pl.uint8)
    launch.cores = 2

    @launch.on_vector_cores
    def program(core):
        if fault == "late":
            core.buffer(pl.VECIN, 32, pl.uint8)

        @pl.once(core, given=[first] if fault == "list" else first)
        def start():
            core.phase("start")
            core.copy(core.buffer(pl.VECIN, 128 * first, pl.uint8), x[: 128 * first])
            launch.warn("recorded")

        core.scalar(second + core.index)


def test_once_replays_a_passage_with_its_phase_and_its_memory():
    setting, chip = Setting(archive=Archive()), load_chip(ideal_chip())
    first, again, other = (
        twice.record(chip, twice.params(**params), None, setting)
        for params in ({"first": 3}, {"first": 3, "second": 9}, {"first": 2})
    )
    assert (first.warnings, again.warnings, other.warnings) == (["recorded"], [], ["recorded"])
    assert [list(each.program.occupancy.values()) for each in (first, again, other)] == [[384], [384], [256]]
    last = [list(stream)[-1][0] for stream in again.program.streams]
    assert [(each.phase, each.cycles) for each in last] == [("start", 9), ("start", 10)]


@pytest.mark.parametrize(("fault", "message"), [("late", "before they declare buffers"), ("list", r"not \[1\]")])
def test_a_misuse_of_once_is_named(fault, message):
    with pytest.raises(pl.KernelFault, match=message):
        record(twice, fault=fault)


@pl.kernel
def three_loops(launch, tiles: int = 4):
    launch.cores, launch.whole_tiles = 1, tiles

    @launch.on_cube_cores
    def program(core):
        pl.once(core, given=0)(lambda: core.each([1], given=0)(lambda cycles: core.scalar(cycles)))
        core.each([2] * tiles, given=1)(lambda cycles: core.scalar(cycles))
        core.each([3], given=2)(lambda cycles: core.scalar(cycles))


def test_the_glance_is_at_the_same_loop_whatever_is_replayed():
    seen, chip = [], load_chip(ideal_chip())
    setting = Setting(archive=Archive(), glance=lambda tile, rounds: seen.append((tile.instructions[0].cycles, rounds)))
    for tiles in (4, 5):
        three_loops.record(chip, three_loops.params(tiles=tiles), None, setting)
    assert seen == [(2, 4), (2, 5)]
