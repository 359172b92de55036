from collections import Counter
from itertools import pairwise

import pytest

from perfmodel.explanation.critical_path import critical_path
from perfmodel.sim.costs import TICKS_PER_CYCLE
from tests.explanation.explaining import STREAM, line_of, outcome_of
from tests.support import IDEAL_CHIP

LOAD, STORE = "GM to UB copies (MTE2)", "UB to GM copies (MTE3)"
REAL = [
    ("svd_quant", "ascend950pr", {"m": 300, "n": 520, "k": 1024, "bias": True}),
    ("matmul", "ascend950pr", {"m": 700, "n": 900, "k": 600, "cores": 3, "stages": 1}),
    ("matmul", "ascend910b1", {"m": 64, "n": 4000, "k": 128, "l1_tile": [16, 32, 32], "cores": 30}),
    ("matmul", {"base": "ascend950pr", "scalar": {"queue_depth": 1}}, {"cores": 2, "drain_each_tile": True}),
]


def cycles_by_cause(chip=IDEAL_CHIP, **params):
    cycles = Counter()
    for segment in critical_path(outcome_of(STREAM, chip, **params).simulation):
        cycles[segment.cause] += (segment.end - segment.start) / TICKS_PER_CYCLE
    return cycles


def test_two_buffers_leave_only_the_first_load_and_the_last_store_bare():
    assert cycles_by_cause() == {LOAD: 10, "vector": 8 * 20, STORE: 10}


def test_one_buffer_is_charged_the_seven_loads_that_a_second_would_hide():
    assert cycles_by_cause(buffers=1) == {LOAD: 10, "vector": 8 * 20, STORE: 10, "wait for a free buffer": 7 * 10}


def test_one_buffer_is_charged_the_vector_work_when_the_loads_are_longer():
    assert cycles_by_cause(buffers=1, work=4)["wait for a free buffer"] == 7 * 4


def test_a_needless_barrier_is_charged_the_stores_and_loads_that_it_bares():
    assert cycles_by_cause(barrier=True) == {LOAD: 10, "vector": 8 * 20, STORE: 10, "barrier": 7 * 20}


@pytest.mark.parametrize(
    ("params", "cause", "comment"),
    [({"barrier": True}, "barrier", "needless barrier"), ({"buffers": 1}, "wait for a free buffer", "wait for a")],
)
def test_a_wait_is_charged_to_its_own_line(params, cause, comment):
    path = critical_path(outcome_of(STREAM, **params).simulation)
    assert {segment.instruction.source.line for segment in path if segment.cause == cause} == {line_of(comment)}


def test_on_a_real_chip_the_barrier_is_charged_about_what_it_costs():
    size = {"count": 8 * 8192, "tile": 8192}
    free, held = (cycles_by_cause("ascend950pr", **size, barrier=barrier) for barrier in (False, True))
    lost = held.total() - free.total()
    # The path without it still waits for buffers and latency, which the barrier then takes over.
    assert 0 < lost <= held["barrier"] + 1 <= lost + free["latency"] + free["wait for a free buffer"] + 1


def test_launch_and_latency_are_shown_apart():
    launch = {"dispatch": "3 ns", "per_core": "0 ns", "init": "40 ns", "completion": "500 ns"}
    paths = IDEAL_CHIP["paths"] | {"ub_to_gm": IDEAL_CHIP["paths"]["ub_to_gm"] | {"latency": "7 cycles"}}
    cycles = cycles_by_cause(IDEAL_CHIP | {"launch": launch, "paths": paths}, count=640)
    assert cycles == {"launch": 543, LOAD: 10, "vector": 20, STORE: 10, "latency": 7}


@pytest.mark.parametrize(("level", "cause"), [("hbm", "HBM contention"), ("l2", "L2 contention")])
def test_a_queue_at_shared_memory_is_charged_to_its_level(level, cause):
    def load(bandwidth):
        chip = IDEAL_CHIP | {level: IDEAL_CHIP[level] | {"bandwidth": bandwidth}}
        path = critical_path(outcome_of(STREAM, chip, count=640).simulation)
        return [(s.cause, (s.end - s.start) / TICKS_PER_CYCLE) for s in path if s.instruction.pipe == "MTE2"]

    assert load("32 GB/s") == [(cause, 40)]
    assert load("102.4 GB/s") == [(LOAD, 7.5), (cause, 5)]  # 12.5 cycles, of which twice the rate would save 2.5


@pytest.mark.parametrize(("kernel", "chip", "params"), REAL)
def test_the_trace_accounts_for_every_start(kernel, chip, params):
    simulation = outcome_of(kernel, chip, **params).simulation
    for trace in simulation.trace.values():
        free = Counter()
        for event in trace.events:
            assert event.start == max(event.issued, free[event.instruction.pipe])
            if event.signal:
                assert max(event.start, event.signal.arrived) in (event.begin, event.free)
            free[event.instruction.pipe] = event.free

    path = critical_path(simulation)
    assert (path[0].start, path[-1].end) == (0, simulation.duration)
    assert all(one.start < one.end == other.start for one, other in pairwise(path))
    launch = simulation.costs.chip.launch
    most = launch.dispatch + 32 * launch.per_core + 2 * launch.init + launch.completion
    assert sum(s.end - s.start for s in path if s.cause == "launch") <= simulation.costs.from_ns(most) + 4
