"""Kernels as users write them. Each has a parameter that puts a fault in."""

import numpy as np

import perfmodel.lang as pl
from perfmodel.lang import Pipe


def to_int(core, dst, src):
    core.vector("ceil", np.ceil, [dst], [src], [pl.Loop(core.registers(dst), 1, 1, ("cast",))])


def check_ceiling(launch):
    launch.check(lambda given, out: {"passed": np.array_equal(out["y"], np.ceil(given["x"]).astype(np.int32))})


@pl.kernel
def ping_pong(launch, fault: str = "", tiles: int = 2, cores: int = 1):
    """Two input slots under hand-written flags."""
    launch.cores = cores
    x = launch.input("x", (cores * tiles * 1024,), pl.float16)
    y = launch.output("y", x.shape, pl.int32)
    check_ceiling(launch)

    @launch.on_vector_cores
    def program(core):
        slots = [core.buffer(pl.VECIN, 1024, pl.float16, name=name) for name in ("ping", "pong")]
        results = core.queue(pl.VECOUT, 1024, pl.int32, 2)
        guarded = [0] if fault == "no release of slot 1" else [0, 1]
        for slot in guarded * (fault != "no opening set"):
            core.set_flag(Pipe.V, Pipe.MTE2, slot)
        for number, part in enumerate(core.share(x.shape[0]).tiles(1024)):
            slot = number % 2
            if slot in guarded:
                core.wait_flag(Pipe.V, Pipe.MTE2, slot)  # released
            core.copy(slots[slot], x[part])  # refill
            core.set_flag(Pipe.MTE2, Pipe.V, slot)
            core.wait_flag(Pipe.MTE2, Pipe.V, slot)
            result = results.alloc()
            core.vector("ceil", np.ceil, [result], [slots[slot]], [pl.Loop(16, 1, 1, ("cast",))])  # use
            if slot in guarded:
                core.set_flag(Pipe.V, Pipe.MTE2, slot)  # release
            results.enque(result)
            core.copy(y[part], results.deque())
            results.free(result)
        for slot in guarded * (fault != "no closing wait"):
            core.wait_flag(Pipe.V, Pipe.MTE2, slot)


@pl.kernel
def queued_cast(launch, barriers: bool = False):
    launch.cores = 1
    x = launch.input("x", (8 * 4096,), pl.float16)
    y = launch.output("y", x.shape, pl.int32)
    check_ceiling(launch)

    @launch.on_vector_cores
    def program(core):
        src, dst = core.queue(pl.VECIN, 4096, pl.float16, 2), core.queue(pl.VECOUT, 4096, pl.int32, 2)

        @core.each(core.share(x.shape[0]).tiles(4096))
        def step(part):
            a = src.alloc()
            core.copy(a, x[part])
            src.enque(a)
            a, b = src.deque(), dst.alloc()
            to_int(core, b, a)
            dst.enque(b)
            src.free(a)
            core.copy(y[part], dst.deque())
            dst.free(b)
            if barriers:
                core.barrier()


@pl.kernel
def rotate(launch, cores: int = 8, absent: int = -1, barrier: bool = True):
    """Each block stores its row in a workspace, and after an all-core barrier fetches its neighbour's."""
    launch.cores = cores
    x = launch.input("x", (cores, 64), pl.float16)
    workspace, y = (launch.output(name, x.shape, pl.float16) for name in ("workspace", "y"))
    launch.check(lambda given, out: {"passed": np.array_equal(out["y"], np.roll(given["x"], -1, axis=0))})

    @launch.on_vector_cores
    def program(core):
        row = core.buffer(pl.VECIN, 64, pl.float16)
        core.copy(row, x[core.index])
        core.barrier()
        core.copy(workspace[core.index], row)  # publish
        if barrier and core.index != absent:
            core.cross_set(0, Pipe.MTE3, 11)
            core.cross_wait(0, Pipe.MTE2, 11)  # meet
        core.barrier()
        core.copy(row, workspace[(core.index + 1) % cores])  # fetch
        core.barrier()
        core.copy(y[core.index], row)


@pl.kernel
def cube_to_vector(launch, missing: str = ""):
    """256 x 256 x 512 in bands of 64 rows. FixPipe hands half of each band to each AIV, which applies ReLU."""
    launch.cores = 1
    a, b = launch.input("a", (256, 512), pl.float16), launch.input("b", (512, 256), pl.float16)
    y = launch.output("y", (256, 256), pl.float32)
    free, filled = 0, 1

    @launch.check
    def check(given, out):
        product = given["a"].astype(np.float64) @ given["b"].astype(np.float64)
        return {"passed": bool(np.allclose(out["y"], np.maximum(product, 0), atol=1e-2))}

    def through(core, queue, src):
        slot = queue.alloc()
        core.copy(slot, src)
        queue.enque(slot)
        return queue.deque()

    @launch.on_cores
    def program(cube, vectors):
        halves = [core.buffer(pl.VECIN, (32, 256), pl.float32, name="product") for core in vectors]
        l1a, l1b = cube.queue(pl.A1, (64, 64), pl.float16, 2), cube.queue(pl.B1, (64, 256), pl.float16, 2)
        l0a, l0b = cube.queue(pl.A2, (64, 64), pl.float16, 2), cube.queue(pl.B2, (64, 256), pl.float16, 2)
        l0c = cube.queue(pl.CO1, (64, 256), pl.float32)
        bands = pl.Span(0, 256).tiles(64)
        for rows in bands:
            c = l0c.alloc()
            for k in pl.Span(0, 512).tiles(64):
                left, right = through(cube, l1a, a[rows, k]), through(cube, l1b, b[k, :])
                operands = through(cube, l0a, left), through(cube, l0b, right)
                cube.mmad(c, *operands, accumulate=k.start > 0)
                for queue, tile in zip((l1a, l1b, l0a, l0b), (left, right, *operands), strict=True):
                    queue.free(tile)
            l0c.enque(c)
            l0c.deque()
            if missing != "the free flag":
                cube.cross_wait(2, Pipe.FIX, free)  # room
            for which, half in enumerate(halves):
                cube.copy(half, c[32 * which : 32 * which + 32])  # hand over
            if missing != "the filled flag":
                cube.cross_set(2, Pipe.FIX, filled)
            l0c.free(c)
        for which, (core, half) in enumerate(zip(vectors, halves, strict=True)):
            out = core.queue(pl.VECOUT, (32, 256), pl.float32)
            for rows in bands:
                if missing != "the free flag" and not (missing == "one AIV's set" and which):
                    core.cross_set(2, Pipe.V, free)
                if missing != "the filled flag":
                    core.cross_wait(2, Pipe.V, filled)
                result = out.alloc()
                core.vector("relu", lambda c: np.maximum(c, 0), [result], [half], [pl.Loop(128, 1, 1, ())])  # relu
                out.enque(result)
                core.copy(y[rows.split(2, which), :], out.deque())
                out.free(result)


@pl.kernel
def padded_matmul(launch, m: int = 64, n: int = 128, k: int = 200, pad: bool = True):
    """Every Mmad takes a whole K tile of 128, so the last tile's rest must be zeros."""
    launch.cores = 1
    a, b = launch.input("a", (m, k), pl.float16), launch.input("b", (k, n), pl.float16)
    y = launch.output("y", (m, n), pl.float32)

    @launch.check
    def check(given, out):
        product = given["a"].astype(np.float64) @ given["b"].astype(np.float64)
        return {"passed": bool(np.allclose(out["y"], product, atol=1e-2))}

    @launch.on_cube_cores
    def program(core):
        l0a, l0b = core.buffer(pl.A2, (m, 128), pl.float16), core.buffer(pl.B2, (128, n), pl.float16)
        c = core.buffer(pl.CO1, (m, n), pl.float32)
        for strip in pl.Span(0, k).tiles(128):
            l1a = core.buffer(pl.A1, (m, 128), pl.float16, name="L1A")
            l1b = core.buffer(pl.B1, (128, n), pl.float16, name="L1B")
            core.copy(l1a, a[:, strip], fill=0 if pad else None)
            core.copy(l1b, b[strip, :], fill=0)
            core.barrier()
            core.copy(l0a, l1a)  # whole tile
            core.copy(l0b, l1b)
            core.barrier()
            core.mmad(c, l0a, l0b, accumulate=strip.start > 0)
            core.barrier()
        core.copy(y, c)  # store
