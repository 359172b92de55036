"""What is refused as it is recorded, and the rules of alignment."""

import pytest

import perfmodel.lang as pl
from perfmodel.check.findings import Kind
from perfmodel.lang import Pipe
from tests.check.support import kinds, recorded

A2 = "ascend910b1"


@pytest.mark.parametrize(
    ("on", "chip", "positions", "limit", "message"),
    [
        ("on_vector_cores", "ascend950pr", (pl.VECIN, pl.VECOUT), 28, "AIV0 of ascend950pr has 28 mutexes"),
        ("on_vector_cores", A2, (pl.VECIN, pl.VECIN), 8, "AIV0 of ascend910b1 has 8 event ids from MTE2 to vector"),
        ("on_cube_cores", "ascend950pr", (pl.A1, pl.B1), 8, "AIC0 of ascend950pr has 8 event ids from MTE2 to MTE1"),
        ("on_cube_cores", A2, (pl.A2, pl.B2), 8, "AIC0 of ascend910b1 has 8 event ids from MTE1 to cube"),
    ],
)
def test_queues_share_their_event_ids_or_mutexes(on, chip, positions, limit, message):
    def declare(total):
        def body(core, x, y):
            for _ in range(2):  # a reset gives them back
                core.queue(positions[0], 16, pl.float16, 3, name="first")
                core.queue(positions[1], 16, pl.float16, total - 3, name="second")
                core.reset()

        return recorded(body, on, chip=chip)

    assert declare(limit)
    with pytest.raises(pl.InputError, match=rf"py:\d+: {message}.*needs {limit + 1}: first takes 3; second takes"):
        declare(limit + 1)


def test_each_position_of_an_aiv_has_its_own_event_ids():
    assert recorded(lambda core, x, y: [core.queue(p, 16, pl.float16, 8) for p in (pl.VECIN, pl.VECOUT)], chip=A2)


def test_a_hand_written_flag_needs_an_id_that_the_queues_leave():
    def body(slots):
        return lambda core, x, y: (core.queue(pl.VECIN, 16, pl.float16, slots), core.set_flag(Pipe.V, Pipe.MTE2, 7))

    assert recorded(body(7), chip=A2) and recorded(body(8))
    with pytest.raises(pl.InputError, match="VECIN takes 8; flag 7 takes 1"):
        recorded(body(8), chip=A2)


def test_a_tpipe_has_64_slots():
    def body(count):
        return lambda core, x, y: [core.buffer(pl.VECCALC, 16, pl.float16) for _ in range(count)]

    assert recorded(body(64))
    with pytest.raises(pl.InputError, match="64 slots in one TPipe, but this kernel needs 65"):
        recorded(body(65))


def twice(call, tile):
    return call(tile), call(tile)


MISUSES = {
    r"AIV0 MTE2: queue in: alloc finds none of its 2 buffers free": lambda c, q, t, x: [q.alloc() for _ in range(3)],
    r"AIV0 MTE2: queue in: enque beyond its depth of 1": lambda c, q, t, x: [q.enque(q.alloc()) for _ in range(2)],
    r"AIV0 MTE2: queue in: enque of in\[0\], which is enqueued": lambda c, q, t, x: twice(q.enque, q.alloc()),
    r"AIV0 MTE2: queue in: enque of scratch, which does not belong": lambda c, q, t, x: q.enque(t),
    r"AIV0 vector: queue in: deque finds it empty": lambda c, q, t, x: q.deque(),
    r"AIV0 vector: queue in: free of in\[0\], which is free": lambda c, q, t, x: twice(q.free, q.alloc()),
    r"AIV0: event id 8 from MTE2 to vector does not exist": lambda c, q, t, x: c.set_flag(Pipe.MTE2, Pipe.V, 8),
    r"AIV0: cross-core id 16 does not exist": lambda c, q, t, x: c.cross_set(0, Pipe.V, 16),
    r"AIV0.*out of range: 60:65 on an axis of 64 of x": lambda c, q, t, x: c.copy(t, x[0, 60:65]),
    r"AIV0.*out of range: -1:0 on an axis of 64 of x": lambda c, q, t, x: c.copy(t, x[-1]),
    r"AIV0.*out of range: .* of scratch": lambda c, q, t, x: c.copy(t[16:], x[0]),
    r"AIV0.*out of range: .* of scratch, which holds 128 B": lambda c, q, t, x: c.copy(t, x[:2]),
    r"AIV0.*out of range: rows of 32 .* scratch cannot have the pitch 16": lambda c, q, t, x: t.view((2, 32), pitch=16),
    r"AIV0.*scratch \[64\] cannot take 3 indices": lambda c, q, t, x: t[0, 0, 0],
    r"AIV0.*misaligned: a copy uses scratch": lambda c, q, t, x: c.copy(t[8:], x[0, :16]),
    r"AIV0.*misaligned: an aligned copy": lambda c, q, t, x: c.copy(t, x[0, :15], aligned=True),
    r"AIV0.*misaligned: .* uses scratch": lambda c, q, t, x: c.fill(t[8:], 0),
    r"AIV0.*misaligned: this part of scratch starts inside an element": lambda c, q, t, x: t[1:].view(8, pl.float32),
}


@pytest.mark.parametrize("message", MISUSES)
def test_a_misuse_names_the_line_the_core_and_the_buffer(message):
    def body(core, x, y):
        queue = core.queue(pl.VECIN, 64, pl.float16, 2, name="in", depth=1)
        tile = core.buffer(pl.VECCALC, 64, pl.float16, name="scratch")
        core.each([0])(lambda _: MISUSES[message](core, queue, tile, x))

    with pytest.raises(pl.KernelFault, match=rf"py:\d+: {message}"):
        recorded(body)


def test_a_replayed_item_cannot_leave_its_tensor():
    def body(core, x, y):
        tile = core.buffer(pl.VECIN, 16, pl.float16)
        core.each(pl.Span(0, 80).tiles(16))(lambda part: core.copy(tile, x[0, part]))

    with pytest.raises(pl.KernelFault, match="AIV0: out of range: 64:80"):
        recorded(body)


@pytest.mark.parametrize(("pitch", "faulty"), [(10, False), (16, False), (12, True)])
def test_the_rows_of_a_copy_in_ub_are_packed_or_aligned(pitch, faulty):
    def body(core, x, y):
        core.copy(core.buffer(pl.VECIN, 64, pl.float16).view((4, 10), pitch=pitch), x[:4, :10])

    assert kinds(body) == [Kind.MISALIGNED] * faulty


@pytest.mark.parametrize(
    ("l1_corner", "l0_corner", "faulty"),
    [((3, 16), (16, 16), False), ((0, 8), (0, 0), True), ((0, 0), (0, 8), True), ((0, 0), (3, 0), True)],
)
def test_tiles_of_the_cube_start_on_blocks_and_fractals(l1_corner, l0_corner, faulty):
    def body(core, x, y):
        l1, l0 = core.buffer(pl.A1, (32, 32), pl.float16), core.buffer(pl.A2, (32, 32), pl.float16)
        core.copy(l0[l0_corner[0] :, l0_corner[1] :], l1[pl.Span(l1_corner[0], 16), pl.Span(l1_corner[1], 16)])

    assert kinds(body, "on_cube_cores") == [Kind.MISALIGNED] * faulty
