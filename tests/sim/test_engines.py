"""The accelerator gives the very ticks and counters of the SimPy model."""

import gc
import re
import subprocess
import sys
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import perfmodel.lang as pl
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.explanation.critical_path import critical_path
from perfmodel.kernels.dequant import dequant
from perfmodel.kernels.matmul import matmul
from perfmodel.kernels.svd_quant import svd_quant
from perfmodel.lang import Pipe
from perfmodel.program.instructions import Instruction
from perfmodel.program.units import ROUTES
from perfmodel.program.work import Copy, Work
from perfmodel.sim import device
from perfmodel.sim.device import Device, simulate
from perfmodel.sim.records import Tracing
from tests.strategies import chips, matmuls, one, seeded, svd_quants
from tests.support import record


def assert_same(launch):
    """Twice, so that the second launch finds L2 warm."""
    fast, slow = Device(launch.chip), Device(launch.chip)
    for _ in range(2):
        quick, traced = fast.launch(launch.program), slow.launch(launch.program, tracing=Tracing())
        assert traced.trace and not quick.trace
        assert (quick.duration, dict(quick.cores)) == (traced.duration, dict(traced.cores))
        assert (dict(quick.traffic.accounts), *quick.traffic[1:]) == (
            dict(traced.traffic.accounts),
            *traced.traffic[1:],
        )
    assert sum(part.end - part.start for part in critical_path(traced)) == traced.duration


@seeded(30)
@given(chips, matmuls())
def test_matmul(chip, params):
    assert_same(record(matmul, chip, **params))


@seeded(12)
@given(chips, svd_quants, one("pipe", "scalar"))
def test_svd_quant(chip, params, held):
    assert_same(record(svd_quant, chip | {"sync.cross_core_wait": held}, **params))


class Jumble:
    """Any instruction, on an AIC or an AIV, in any order. It may race, which does not matter to time."""

    def __init__(self, core, x, y, ub):
        self.core, self.x, self.y, self.ub, self.skew = core, x, y, ub, 1 + core.index % 3
        self.pipes = [Pipe.MTE2, Pipe.V, Pipe.MTE3, Pipe.S]
        if core.kind == "AIC":
            self.pipes = [Pipe.MTE2, Pipe.M, Pipe.FIX, Pipe.MTE1]
            places = pl.A1, pl.B1, pl.A2, pl.B2
            self.a1, self.b1, self.a2, self.b2 = (core.buffer(at, (64, 64), pl.float16) for at in places)
            self.c, self.c1, self.c2 = (
                core.buffer(pl.CO1, (64, 64), pl.float32),
                *(core.buffer(at, 64, pl.float32) for at in (pl.C1, pl.C2)),
            )
        else:
            self.offsets = core.buffer(pl.VECCALC, 64, pl.uint32)
        self.queue = core.queue(pl.A1 if core.kind == "AIC" else pl.VECIN, (64, 64), pl.float16, 2)

    def load(self, rows, first, _):
        tile = self.queue.alloc()
        self.core.copy(tile, self.x[first : first + rows // self.skew + 1 : 1 + first % 3, :64], bypass_l2=first == 7)
        self.queue.enque(tile)
        self.queue.free(self.queue.deque())

    def store(self, rows, first, atomic):
        source = self.c if self.core.kind == "AIC" else self.ub
        self.core.copy(self.y[first : first + rows, 16:48], source, atomic="add" if atomic else None)

    def compute(self, rows, which, other):
        core = self.core
        if core.kind == "AIC":
            core.copy(self.a2[:rows], self.a1[:rows])
            core.copy(self.b2, self.b1, transpose=other)
            core.copy(self.c2, self.c1)
            core.mmad(self.c, self.a2[:rows], self.b2, bias=self.c2, unit_flag=other, last=True)
            core.copy(
                self.y[:rows, :64] if which == 0 else self.a1 if which == 7 else self.ub, self.c[:rows], unit_flag=other
            )
        elif which == 0:
            flat = self.ub.view(4096)
            core.adds(flat, flat, 1, pl.Repeat(1 + rows // 4, mask=[0x0F0F], block_strides=1 + other))
        elif which == 7:
            core.gather(self.ub.view(64), self.ub[32:].view(64), self.offsets)
        else:
            core.exp(self.ub[: 1 + rows // self.skew], self.ub[: 1 + rows // self.skew])

    def move(self, rows, _, other, l1):
        if self.core.kind == "AIC":
            self.core.copy(self.ub[:rows], self.a1[:rows])
        else:
            self.core.copy(l1 if other else self.ub[32:], self.ub[: rows // 2 + 1])

    def access(self, rows, first, write):
        element = self.ub[0, 16] if rows == 1 and self.core.kind == "AIV" else None
        if write:
            self.core.set_value(element or self.y[first, rows], 1)
        else:
            self.core.get_value(element or self.x[first, rows])


_numbers = st.integers(0, 3)
_work = st.tuples(one("load", "store", "compute", "move", "access"), one(1, 16, 63), one(0, 7, 100), st.booleans())
_sync = st.tuples(
    one("flag", "barrier", "scalar", "all cores", "both AIVs", "AI core", "one AIV"), _numbers, _numbers, st.booleans()
)
_templates = st.lists(st.lists(st.one_of(_work, _work, _sync), min_size=3, max_size=8), min_size=2, max_size=4)


def synchronise(own, action, a, b, up, id):
    """Each pair of pipes has its own cross-core counter, so that no two pipes compete for one."""
    core, source, target, counter = own.core, own.pipes[a], own.pipes[b], 4 * a + b
    cube = core.kind == "AIC"
    if action == "flag" and a != b:
        core.set_flag(source, target, id)
        core.wait_flag(source, target, id)
    elif action == "barrier":
        core.barrier(None if a == 3 else source)
    elif action == "scalar":
        core.scalar(3 + 200 * a * own.skew)
    elif action == "all cores" or (action == "both AIVs" and not cube):
        core.cross_set(int(action == "both AIVs"), source, counter)
        core.cross_wait(int(action == "both AIVs"), target, counter)
    elif action in ("AI core", "one AIV"):
        mode = 2 if action == "AI core" else 4
        for which in range(core.chip.vector_cores_per_cube if cube and mode == 4 else 1):
            if cube == up:
                core.cross_wait(mode, target, counter + 16 * which)
            else:
                core.cross_set(mode, source, counter + 16 * which)


def jumble(templates):
    @pl.kernel
    def kernel(launch):
        x, y = launch.input("x", (256, 200), pl.float16), launch.output("y", (256, 200), pl.float16)

        @launch.on_cores
        def program(cube, vectors):
            tiles = [vector.buffer(pl.VECCALC, (64, 64), pl.float16) for vector in vectors]
            cores = [Jumble(core, x, y, tile) for core, tile in zip((cube, *vectors), (tiles[0], *tiles), strict=True)]

            def body(own, template):
                for id, (action, *options) in enumerate(template):
                    if action == "move":
                        own.move(*options, cores[0].a1)
                    elif hasattr(own, action):
                        getattr(own, action)(*options)
                    else:
                        synchronise(own, action, *options, id)

            for template in templates:
                for own in cores:
                    own.core.each([tuple(template)])(lambda template, own=own: body(own, template))

    return kernel


def without_values(patch):
    """The reads' values steer nothing here, and to compute them the cores would have to be recorded in step."""
    patch.setattr("perfmodel.lang.preview.Preview.read", lambda *_, **__: np.zeros(1, np.float16))


@seeded(80)
@given(chips, one("pipe", "scalar"), _templates)
def test_every_instruction_in_any_order(chip, held, templates):
    with pytest.MonkeyPatch.context() as patch:
        without_values(patch)
        launch = record(jumble(templates), chip | {"sync.cross_core_wait": held})
    assert_same(launch)


def test_the_random_programs_can_use_every_instruction_and_path(monkeypatch):
    without_values(monkeypatch)
    actions = [
        (name, 16, first, other)
        for name in ("load", "store", "compute", "move", "access")
        for first in (0, 7, 100)
        for other in (False, True)
    ]
    launch = record(jumble([actions, [("scalar", 1, 1, False), ("barrier", 0, 0, False)]]))
    instructions = [instruction for template in launch.program.uses for instruction in template.instructions]

    def kinds(parent):
        """Those of Ascend C alone meet both engines in tests/ascendc/test_sharing.py."""
        own = {kind for kind in parent.__subclasses__() if getattr(sys.modules[kind.__module__], kind.__name__) is kind}
        own = {kind for kind in own if not re.search("ascendc|cube_work", kind.__module__)}
        return own.union(*map(kinds, own))

    assert set(map(type, instructions)) == kinds(Instruction) - {Work}
    paths = {path for path, *_ in ROUTES.values()} - {"l1_to_fixpipe_buffer"}
    assert {each.path for each in instructions if isinstance(each, Copy)} == paths
    assert_same(launch)


@pl.kernel
def load(launch, stuck: bool = False):
    x = launch.input("x", (1280,), pl.uint8)
    launch.cores = 1

    @launch.on_vector_cores
    def program(core):
        core.copy(core.buffer(pl.VECCALC, 1280, pl.uint8), x)
        if stuck:
            core.wait_flag(Pipe.V, Pipe.MTE2, 3)


@pytest.mark.parametrize("tracing", [None, Tracing()])
def test_both_name_a_deadlock(tracing):
    launch = record(load, stuck=True)
    with pytest.raises(KernelFault, match=r"deadlock:\n  AIV0: MTE2 waits for flag 3 \(vector to MTE2\) at "):
        simulate(launch.program, launch.chip, tracing=tracing)


def test_simpy_runs_whatever_carries_data_or_makes_a_trace(monkeypatch):
    launch = record(load)
    monkeypatch.setattr(Device, "_accelerate", None)
    with_data = simulate(launch.program, launch.chip, inputs=launch.load_inputs(pl.Data()))
    assert with_data.duration == simulate(launch.program, launch.chip, tracing=Tracing()).duration


def test_the_trace_of_a_long_run_is_its_start_and_changes_no_counter():
    launch = record(matmul, m=256, n=2048, k=1024, cores=2)
    whole, start = (
        simulate(launch.program, launch.chip, warm=True, tracing=Tracing(effort=effort)) for effort in (1e9, 500)
    )
    assert dict(start.cores) == dict(whole.cores)
    for stream, trace in start.trace.items():
        early = {event for event in whole.trace[stream].events if event.free < trace.cut}
        assert whole.trace[stream].cut is None and trace.cut < whole.duration / 2
        assert early and early <= set(trace.events) < set(whole.trace[stream].events)


def test_small_jobs_never_import_the_compiler():
    job = "import perfmodel, sys; perfmodel.run({'kernel': 'cast'}, data='none'); print('llvmlite' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", job], capture_output=True, text=True).stdout == "False\n"


def test_a_program_that_was_accelerated_can_be_freed():
    launch = record(dequant)
    simulate(launch.program, launch.chip)
    program = weakref.ref(launch.program)
    del launch
    gc.collect()
    assert program() is None


def test_the_accelerator_makes_room_for_more_signals(monkeypatch):
    monkeypatch.setattr(device, "_FIRST_TOKENS", 2)
    assert_same(record(matmul, m=300, n=300, k=300))


@pytest.mark.parametrize(
    "slow", [{"hbm.bandwidth": "1 B/s", "clock": "1000000 GHz"}, {"launch.init": "1e12 ns", "clock": "1000 GHz"}]
)
def test_a_time_that_its_ticks_cannot_hold_is_refused(slow):
    launch = record(matmul, slow, m=512, n=512, k=512)
    with pytest.raises(InputError, match="us, which is the limit"):
        simulate(launch.program, launch.chip)


def test_counters_and_traces_cannot_be_changed():
    launch = record(load)
    simulation = simulate(launch.program, launch.chip, tracing=Tracing())
    (stream,) = launch.program.streams
    for mapping in (simulation.cores, simulation.trace, simulation.traffic.accounts, simulation.cores[stream].pipes):
        with pytest.raises(TypeError):
            mapping[stream] = None
    with pytest.raises(AttributeError):
        simulation.trace[stream].events[0].end = 0
