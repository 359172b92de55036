"""The run-ahead engine gives the very ticks of a textbook SimPy model."""

from hypothesis import given
from hypothesis import strategies as st

import perfmodel.lang as pl
from perfmodel.kernels.matmul import matmul
from perfmodel.kernels.svd_quant import svd_quant
from perfmodel.lang import Pipe
from perfmodel.sim.simulate import simulate
from tests.sim.oracle import Oracle
from tests.strategies import chips, matmuls, one, seeded, svd_quants
from tests.support import record


def assert_same_ticks(launch):
    simulation, oracle = simulate(launch.program, launch.chip), Oracle(launch.program, launch.chip)
    assert simulation.duration == oracle.run()
    assert [core.end for core in simulation.machine.cores.values()] == [core.end for core in oracle.cores]


@seeded(40)
@given(chips, matmuls())
def test_matmul(chip, params):
    assert_same_ticks(record(matmul, chip, **params))


@seeded(20)
@given(chips, svd_quants, one("pipe", "scalar"))
def test_svd_quant(chip, params, held):
    assert_same_ticks(record(svd_quant, chip | {"sync.cross_core_wait": held}, **params))


_pipes, _work = one(Pipe.MTE2, Pipe.V, Pipe.MTE3, Pipe.S), one("load", "store", "compute")
_actions = st.one_of(
    st.tuples(_work, one(16, 1000, 4096), one(0, 100, 4096)),
    st.tuples(_work, one(16, 1000, 4096), one(0, 100, 4096)),
    st.tuples(st.just("flag"), _pipes, _pipes),
    st.tuples(st.just("barrier"), one(None, Pipe.MTE2, Pipe.V, Pipe.MTE3), st.none()),
    st.tuples(st.just("scalar"), one(3, 700), st.none()),
    st.tuples(one("all cores", "one AI core"), _pipes, _pipes),
)


@seeded(60)
@given(chips, st.lists(st.lists(_actions, min_size=3, max_size=8), min_size=2, max_size=4))
def test_any_order_of_work_and_synchronisation(chip, templates):
    @pl.kernel
    def jumble(launch):
        x, y = launch.input("x", (8192,), pl.float16), launch.output("y", (8192,), pl.float16)

        @launch.on_vector_cores
        def program(core):
            tile, skew = core.buffer(pl.VECCALC, 4096, pl.float16), 1 + core.index % 3

            @core.each(range(len(templates)))
            def body(number):
                for id, (action, a, b) in enumerate(templates[number]):
                    if action == "load":
                        core.copy(tile, x[b : b + a // skew])
                    elif action == "store":
                        core.copy(y[b : b + a], tile)
                    elif action == "compute":
                        core.fill(tile[: a // skew], 0)
                    elif action == "flag" and a is not b:
                        core.set_flag(a, b, id)
                        core.wait_flag(a, b, id)
                    elif action == "barrier":
                        core.barrier(a)
                    elif action == "scalar":
                        core.scalar(a * skew)
                    elif action != "flag":  # each pair of pipes has its own counter, so no two pipes compete for one
                        pipes = [Pipe.MTE2, Pipe.V, Pipe.MTE3, Pipe.S]
                        mode, id = int(action == "one AI core"), 4 * pipes.index(a) + pipes.index(b)
                        core.cross_set(mode, a, id)
                        core.cross_wait(mode, b, id)

    assert_same_ticks(record(jumble, chip))
