"""Short ways to write a program and to ask what is wrong with it."""

import perfmodel.lang as pl
from perfmodel.check import find_faults
from tests.support import record


def recorded(body, on="on_vector_cores", cores=1, chip="ascend950pr", type_=pl.float16):
    """`body` takes the launch's cores, then an input and an output of 64 x 64."""

    @pl.kernel
    def kernel(launch):
        launch.cores = cores
        x, y = launch.input("x", (64, 64), type_), launch.output("y", (64, 64), type_)
        getattr(launch, on)(lambda *own: body(*own, x, y))

    return record(kernel, chip).program


def kinds(body, *args, **options):
    return [finding.kind for finding in find_faults(recorded(body, *args, **options))]


def signal(core, source, target, id=0):
    core.set_flag(source, target, id)
    core.wait_flag(source, target, id)


def apply(core, function, dst, *srcs):
    core.vector("function", function, [dst], srcs, [pl.Loop(1, 1, 1, ())])
