"""A copy on its way through L2 and HBM.

It goes in pieces, and each piece queues behind those of other cores. So all copies in flight share the bandwidth,
and cores that start in step stay so. Times are in ticks.
"""

from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

from perfmodel.sim.memory.accesses import Access, Rectangle, Shape, place
from perfmodel.sim.memory.l2 import ABSENT, L2, Grid, find, make_room, touch

DONE, WAITING = -1, -2
NOBODY = 0  # no pipe has this port, and no allocation this cell


@dataclass(slots=True)
class Transfer:
    """The costs of one Kind of access. After `latency`, each is that of one piece."""

    reads: int
    writes: int
    bypass: int
    path: int
    pieces: int
    hold: int
    latency: int
    l2_time: int
    shared_time: int
    """On the port that an AI core's AIVs share."""
    window: float
    """The share that it takes of the requests that its pipe may have outstanding. 0 if the path has no such limit."""
    request_time: float
    """On HBM, if every request misses."""
    miss_time: int
    """On its pipe, likewise."""
    same_address_cost: float
    tail: float
    """How much longer than the mean its slowest line waits in HBM's channels, over that mean."""


@dataclass(slots=True)
class Flow:
    """One pipe's port, and the copy that is passing through it."""

    cluster: int = 0
    kind: int = 0
    tally: int = 0
    begin: int = 0
    pieces_left: int = 0
    size: int = 0
    fetched: int = 0
    repeated: int = 0
    """Of those bytes, the ones that HBM was already serving past L2 to another core."""
    written: int = 0
    owned: int = NOBODY
    """The first of the cells that it is fetching."""
    awaited: int = NOBODY
    """A cell that another copy was fetching."""
    ready: int = 0
    """When the cells that others fetched arrive."""
    follower: int = NOBODY
    """The first of the ports that wait for its cells."""
    next_follower: int = NOBODY
    free: int = 0
    end: int = 0
    outstanding: float = 0
    """The share of its window that was in use at `sent`. It drains in one `trip`."""
    sent: int = 0
    trip: int = 1
    delay: int = 0
    """What all its pieces took beyond the pipe's own time."""
    for_l2: int = 0
    for_hbm: int = 0
    """Of that, what they spent queueing."""
    done: int = 0
    """When all its earlier copies were complete."""
    queued: int = 0
    """Over all its copies: what a full L2 or HBM added to the pipe's busy time."""


@dataclass(slots=True)
class Tally:
    l2_read: int = 0
    hbm_read: int = 0
    hbm_write: int = 0
    first: int = -1
    last: int = 0


@dataclass(slots=True)
class Servers:
    """L2 and HBM: their constants, and then their state."""

    sector: int
    """In bits."""
    paths: int
    per_byte: float
    latency: int
    slowing: float
    load_window: int
    write_cost: float
    write_buffer: int
    """HBM's time for what may wait to be written before a store has to."""
    l2_free: int = 0
    l2_time: int = 0
    hbm_free: int = 0
    reading_until: int = 0
    load: float = 0
    """The share of the recent past for which HBM was busy, as of `load_time`."""
    load_time: int = 0


class Memory(NamedTuple):
    servers: Sequence[Servers]
    flows: Sequence[Flow]
    tallies: Sequence[Tally]
    transfers: Sequence[Transfer]
    accesses: Sequence[Access]
    shapes: Sequence[Shape]
    rectangles: Sequence[Rectangle]
    l2: L2
    shared_free: MutableSequence[int]
    """By AI core and path."""
    owner: MutableSequence[int]
    """By cell, as are the rest: the port that is fetching it."""
    next_owned: MutableSequence[int]
    arrival: MutableSequence[int]


def begin(memory: Memory, port: int, number: int, row: int, column: int, now: int) -> None:
    """Looks up an access with this corner. Its first piece is to be served at once."""
    access, flow, sector = memory.accesses[number], memory.flows[port], memory.servers[0].sector
    transfer, grid, tally = memory.transfers[access.kind], memory.l2.grids[access.grid], memory.tallies[access.tally]
    flow.kind, flow.tally, flow.begin, flow.pieces_left = access.kind, access.tally, now, transfer.pieces
    flow.size = flow.fetched = flow.repeated = flow.ready = flow.end = flow.delay = flow.for_l2 = flow.for_hbm = 0
    flow.awaited = NOBODY

    top, phase = place(access, row, column, grid.pitch)
    if access.first_shape == access.last_shape:
        bottom, start = top - (-(phase % access.fold + access.majors) // access.fold), phase // access.fold
        _look_up(memory, port, grid, top, bottom, start // sector, -(-(start + access.minors * access.bits) // sector))
    else:
        shape = _shape(memory.shapes, access.first_shape, access.last_shape, phase)
        for each in range(shape.first, shape.last):
            part = memory.rectangles[each]
            _look_up(memory, port, grid, top + part.top, top + part.bottom, part.left, part.right)
    flow.written = flow.size if transfer.bypass and transfer.writes else make_room(memory.l2)

    tally.l2_read += flow.size * transfer.reads
    tally.hbm_read += flow.fetched
    tally.hbm_write += flow.written
    if tally.first < 0:
        tally.first = now


def _shape(shapes: Sequence[Shape], first: int, last: int, phase: int) -> Shape:
    while last - first > 1:
        middle = (first + last) // 2
        if shapes[middle].phase <= phase:
            first = middle
        else:
            last = middle
    return shapes[first]


def _look_up(memory: Memory, port: int, grid: Grid, top: int, bottom: int, left: int, right: int) -> None:
    l2, cuts, flow = memory.l2, memory.l2.cuts, memory.flows[port]
    transfer, across = memory.transfers[flow.kind], grid.last_column - grid.first_column - 1
    row = find(cuts, grid.first_row, grid.first_column, top)
    first_column = find(cuts, grid.first_column, grid.last_column, left)
    while cuts[row] < bottom:
        column = first_column
        while cuts[column] < right:
            cell = grid.first_cell + (row - grid.first_row) * across + column - grid.first_column
            size = (cuts[row + 1] - cuts[row]) * (cuts[column + 1] - cuts[column]) * grid.unit
            flow.size += size
            if transfer.reads:  # a write allocates without a fetch
                _read(memory, port, cell, size, transfer.bypass != 0)
            if not transfer.bypass:
                touch(l2, cell, size, transfer.writes != 0)
            column += 1
        row += 1


def _read(memory: Memory, port: int, cell: int, size: int, bypass: bool) -> None:
    flow, owner = memory.flows[port], memory.owner[cell]
    if memory.l2.state[cell] == ABSENT:
        flow.fetched += size
        if bypass and (owner != NOBODY or memory.arrival[cell] > flow.begin):
            flow.repeated += size
        if owner == NOBODY:
            memory.owner[cell], memory.next_owned[cell], flow.owned = port, flow.owned, cell
    elif owner == NOBODY:
        flow.ready = max(flow.ready, memory.arrival[cell])
    elif owner != port:  # a line on its way is not fetched twice
        flow.awaited = cell


def serve(memory: Memory, port: int, now: int) -> int:
    """Returns when the next piece is due, or DONE, or WAITING until another port names this one as its follower."""
    flow = memory.flows[port]
    transfer = memory.transfers[flow.kind]
    if flow.pieces_left:
        _send_piece(memory, flow, transfer, now)
        flow.pieces_left -= 1
        if flow.pieces_left:
            return flow.free
        while flow.owned != NOBODY:
            memory.owner[flow.owned], memory.arrival[flow.owned] = NOBODY, flow.end
            flow.owned = memory.next_owned[flow.owned]

    if memory.owner[flow.awaited] != NOBODY:
        leader = memory.flows[memory.owner[flow.awaited]]
        flow.next_follower, leader.follower = leader.follower, port
        return WAITING
    ready = max(flow.ready, memory.arrival[flow.awaited])
    if ready > flow.end:
        flow.delay += ready - flow.end
        flow.for_hbm += ready - flow.end
    flow.free = max(flow.free, ready - transfer.latency, now)
    flow.end = max(flow.end, flow.free + transfer.latency)

    tally = memory.tallies[flow.tally]
    tally.last = max(tally.last, flow.end)
    flow.queued += int(max(0, flow.end - max(flow.done, flow.begin + transfer.hold)) * crowding(flow))
    flow.done = max(flow.done, flow.end)
    return DONE


def release(memory: Memory, port: int) -> int:
    """One port that has waited for this one's cells and may now be served, or NOBODY."""
    flow = memory.flows[port]
    follower = NOBODY if flow.pieces_left else flow.follower
    if follower != NOBODY:
        flow.follower = memory.flows[follower].next_follower
    return follower


def crowding(flow: Flow) -> float:
    """The share of its delay that is due to other traffic, and not to the distance."""
    return (flow.for_l2 + flow.for_hbm) / flow.delay if flow.delay else 0.0


def _send_piece(memory: Memory, flow: Flow, transfer: Transfer, now: int) -> None:
    servers, pieces = memory.servers[0], transfer.pieces
    missed = flow.fetched / flow.size if flow.fetched else 0.0
    own = now + (transfer.hold + flow.pieces_left - 1) // pieces + int(transfer.miss_time * missed)

    servers.l2_time += transfer.l2_time
    served = servers.l2_free = max(now, servers.l2_free) + transfer.l2_time
    if transfer.shared_time:
        shared = flow.cluster * servers.paths + transfer.path
        memory.shared_free[shared] = max(now, memory.shared_free[shared]) + transfer.shared_time
        served = max(served, memory.shared_free[shared])
    by_l2, latency, slowed = served, transfer.latency, 0

    if flow.fetched or flow.written:
        turning = now < servers.reading_until or flow.fetched
        moved = flow.fetched + flow.repeated * (transfer.same_address_cost - 1)
        moved += flow.written * (servers.write_cost if turning else 1.0)
        _occupy_hbm(servers, now, moved * servers.per_byte / pieces + transfer.request_time * missed)
        if flow.fetched:
            served, servers.reading_until = max(served, servers.hbm_free), servers.hbm_free + servers.load_window
            slowed = int(servers.latency * servers.slowing * min(servers.load, 1.0))
            latency += servers.latency + slowed
        else:
            served = max(served, servers.hbm_free - servers.write_buffer)

    if transfer.window:  # Little's law: the pipe runs ahead until its window is full, and then at one window a trip
        flow.outstanding = max(0.0, flow.outstanding - (now - flow.sent) / flow.trip) + transfer.window
        flow.sent, flow.trip = now, max(1, served + latency - now)
        flow.free = max(own, now + int((flow.outstanding - 1) * flow.trip))
    else:
        flow.free = max(own, served)
    tail = int(slowed * transfer.tail)  # the other lines have freed the window by then
    flow.end = max(flow.end, max(flow.free, served) + latency + tail)

    waited = max(0, served - own)
    flow.delay += waited + latency + tail
    flow.for_l2 += waited if served == by_l2 else 0
    flow.for_hbm += slowed + tail + (0 if served == by_l2 else waited)


def _occupy_hbm(servers: Servers, now: int, service: float) -> None:
    fading = max(0.0, 1 - (now - servers.load_time) / servers.load_window)
    servers.load, servers.load_time = servers.load * fading + service / servers.load_window, now
    servers.hbm_free = max(now, servers.hbm_free) + ceil(service)
