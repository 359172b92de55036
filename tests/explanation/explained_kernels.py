"""A user's kernel with round times. On the ideal chip a tile takes 10 cycles to load and 10 to store."""

import perfmodel.lang as pl


@pl.kernel
def stream(
    launch,
    count: int = 8 * 640,
    tile: int = 640,
    buffers: int = 2,
    cores: int = 1,
    work: int = 20,
    barrier: bool = False,
    label: str = "double",
):
    """`work` is the vector pipe's cycles for 640 elements."""
    x = launch.input("x", (count,), pl.float16)
    y = launch.output("y", (count,), pl.float16)
    launch.cores = cores

    @launch.on_vector_cores
    def program(core):
        src = core.queue(pl.VECIN, (tile,), pl.float16, buffers, name="src")
        dst = core.queue(pl.VECOUT, (tile,), pl.float16, buffers, name="dst")
        core.phase(label)

        @core.each(core.share(count, tile).tiles(tile))
        def step(part):
            a = src.alloc()  # the wait for a buffer
            core.copy(a, x[part])
            src.enque(a)
            a, b = src.deque(), dst.alloc()
            loop = pl.Loop(work * len(part) // 1280, 3, 1, ())  # two cycles for its four accesses to UB
            core.vector(label, lambda v: 2 * v, [b[: len(part)]], [a[: len(part)]], [loop])
            dst.enque(b)
            src.free(a)
            b = dst.deque()
            core.copy(y[part], b)
            dst.free(b)
            if barrier:
                core.barrier()  # the needless barrier


@pl.kernel
def drops_its_tail(launch, tile: int = 640):
    x = launch.input("x", (3 * 640,), pl.float16)
    y = launch.output("y", (3 * 640,), pl.float16)
    launch.cores = 1

    @launch.on_vector_cores
    def program(core):
        queue = core.queue(pl.VECIN_TO_VECOUT, (tile,), pl.float16)
        for part in pl.Span(0, 3 * 640 // tile * tile).tiles(tile):
            slot = queue.alloc()
            core.copy(slot, x[part])
            queue.enque(slot)
            core.copy(y[part], queue.deque())
            queue.free(slot)


@pl.kernel
def reuses_one_buffer(launch, barrier: bool = True, tile: int = 640):
    """Its barriers are needed, and its `tile` sets the size of the problem."""
    x = launch.input("x", (4 * tile,), pl.float16)
    y = launch.output("y", (4 * tile,), pl.float16)
    launch.cores = 1

    @launch.on_vector_cores
    def program(core):
        slot = core.buffer(pl.VECIN, (tile,), pl.float16)
        for part in pl.Span(0, 4 * tile).tiles(tile):
            for dst, src in ((slot, x[part]), (y[part], slot)):
                core.copy(dst, src)
                if barrier:
                    core.barrier()
