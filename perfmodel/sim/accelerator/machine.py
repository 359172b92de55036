"""The accelerator's loop. Numba compiles all of it, with the memory system, so it keeps to what Numba can.

Each pipe runs ahead on a clock of its own, which is SystemC's temporal decoupling. A flag is a queue of the times at
which it was set. A pipe stops for two reasons only: a token that does not exist yet, and shared memory, which it
must reach in time order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from perfmodel.numerics.dtypes import Array
from perfmodel.program.units import LANES, Pipe
from perfmodel.sim.memory.flows import DONE, NOBODY, WAITING, Memory, begin, release, serve

NONE = -1
IDLE, WORK, WAIT, SET, DRAIN = range(5)
TAKING, STARTED, AT_MEMORY, IN_MEMORY = range(4)
SCALAR, MTE2, LANE_COUNT = LANES[Pipe.S], LANES[Pipe.MTE2], len(LANES)
# A core's queues are numbered: for each pipe its instructions, then its vacated places, then the flags.
PLACES, FIRST_FLAG = LANE_COUNT, 2 * LANE_COUNT
ISSUER = 1 << LANE_COUNT


@dataclass(slots=True)
class Op:
    action: int
    lane: int
    price: int
    channel: int
    """The flag's queue. For work, that of the unit flag which it trails."""
    access: int = NONE
    leads: int = NONE


@dataclass(slots=True)
class Price:
    issue: int
    counted: int
    """Of that, as the scalar unit's own time."""
    hold: int = 0
    latency: int = 0
    places: int = 0
    lag: int = 0


@dataclass(slots=True)
class Core:
    step: int
    """The next to be issued."""
    last_step: int
    time: int
    """The scalar unit's."""
    op: int = 0
    last_op: int = 0
    lacks: int = 0
    """The places that its Op still needs, once it is prepared."""
    issuing: int = 0
    loads: int = 0
    ready: int = ISSUER
    """A bit for each lane that may be able to go on, and one for the issuing."""
    next_woken: int = NONE
    woken: int = 0


@dataclass(slots=True)
class Lane:
    """A pipe, or the scalar unit as it executes its own instructions."""

    free: int
    done: int
    unused_places: int
    stage: int = TAKING
    start: int = 0
    begin: int = 0
    leader_free: int = 0
    busy: int = 0
    waiting: int = 0
    work: int = 0


@dataclass(slots=True)
class Relay:
    """Places in `ends`."""

    first_sender: int
    first_receiver: int
    last_receiver: int
    next_sender: int
    latency: int = 0
    time: int = 0


@dataclass(slots=True)
class Token:
    """An element of a queue. For an instruction: when it was issued, its Op and its step."""

    time: int
    op: int
    step: int
    next: int


@dataclass(slots=True)
class Tops:
    until: int = 0
    started: int = 0
    spare_token: int = 0
    unused_token: int = 1
    turns: int = 0
    woken: int = NONE
    lost: int = 0
    """The tokens for which there was no room. If there are any, the run counts for nothing."""


class Machine(NamedTuple):
    tops: Sequence[Tops]
    ops: Sequence[Op]
    prices: Sequence[Price]
    steps: Array
    origins: Array
    corners: Array
    cores: Sequence[Core]
    lanes: Sequence[Lane]
    """In the order of their ports."""
    relays: Sequence[Relay]
    ends: Array
    relay_of: Array
    raised: Array
    takers: Array
    """For each queue: the bits of those that take from it."""
    tokens: Sequence[Token]
    """The first is in no queue, and so ends each."""
    heads: Array
    tails: Array
    turns: Array
    """A heap of the times and ports that wait for shared memory."""
    fetched: Array


def run(machine: Machine, memory: Memory) -> None:
    """Until nothing can go on, or shared memory's time is past `until`. Another call goes on from there."""
    tops = machine.tops[0]
    for core in range(0 if tops.started else len(machine.cores)):
        for channel in machine.raised:
            _put(machine, core, channel, 0, 0, 0)
        _wake(machine, core)
    tops.started = 1
    while True:
        while tops.woken != NONE:
            core = tops.woken
            tops.woken, machine.cores[core].woken = machine.cores[core].next_woken, 0
            _advance(machine, core)
        if not tops.turns or machine.turns[0, 0] > tops.until:
            return
        now, port = machine.turns[0, 0], machine.turns[0, 1]
        _end_turn(machine)
        _take_turn(machine, memory, now, port)


def _advance(machine: Machine, number: int) -> None:
    core = machine.cores[number]
    while core.ready:
        if core.ready & ISSUER:
            _issue(machine, number)
            core.ready &= ~ISSUER
        for lane in range(LANE_COUNT):
            if core.ready >> lane & 1:
                while machine.heads[number, lane] and _execute(machine, number, lane):
                    pass
                core.ready = core.ready & ~(1 << lane) | (ISSUER if lane == SCALAR else 0)


def _issue(machine: Machine, number: int) -> None:
    """The scalar unit hands out instructions in program order. It stalls at a full queue, and for its own."""
    core, own = machine.cores[number], machine.lanes[number * LANE_COUNT + SCALAR]
    if machine.heads[number, SCALAR]:
        return
    core.time = max(core.time, own.free, own.done)
    while True:
        while core.op == core.last_op:
            if core.step == core.last_step:
                return
            core.op, core.last_op = machine.steps[core.step, 0], machine.steps[core.step, 1]
            core.step += 1
        op = machine.ops[core.op]
        price = machine.prices[op.price]
        if not core.lacks:
            core.time += price.issue
            core.issuing += price.counted
            if price.places:
                lane = machine.lanes[number * LANE_COUNT + op.lane]
                unused = min(price.places, lane.unused_places)
                core.lacks, lane.unused_places = price.places - unused, lane.unused_places - unused
        while core.lacks:
            if not machine.heads[number, PLACES + op.lane]:
                return
            core.time = max(core.time, _take(machine, number, PLACES + op.lane).time)
            core.lacks -= 1
        core.op += 1
        if op.action != IDLE:
            _put(machine, number, op.lane, core.time, core.op - 1, core.step - 1)
            if op.lane == SCALAR:
                return


def _execute(machine: Machine, core: int, number: int) -> bool:
    """The instruction at the head of a pipe. Returns whether anything changed."""
    lane, item = machine.lanes[core * LANE_COUNT + number], machine.tokens[machine.heads[core, number]]
    op, start = machine.ops[item.op], max(item.time, lane.free)
    if op.action == WORK:
        return _work(machine, core, lane, op, start)
    if op.action == WAIT:
        if not machine.heads[core, op.channel]:
            return False
        lane.free = max(start, _take(machine, core, op.channel).time)
    elif op.action == SET:
        lane.free = start
        _put(machine, core, op.channel, max(start, lane.done) + machine.prices[op.price].latency, 0, 0)
        if machine.relay_of[core, op.channel] != NONE:
            _relay(machine, machine.relays[machine.relay_of[core, op.channel]])
    else:
        lane.free = max(start, lane.done)
    _take(machine, core, number)
    return True


def _work(machine: Machine, core: int, lane: Lane, op: Op, start: int) -> bool:
    price, moved = machine.prices[op.price], lane.stage == TAKING
    if moved:
        lane.stage, lane.start, lane.begin, lane.leader_free = STARTED, start, start, 0
        for _ in range(price.places):
            _put(machine, core, PLACES + op.lane, start, 0, 0)
    if lane.stage != STARTED:
        return False
    if op.channel != NONE:  # under the unit flag it can neither begin nor end before the work that it follows
        if not machine.heads[core, op.channel]:
            return moved
        leader = _take(machine, core, op.channel)
        lane.begin, lane.leader_free = max(start, leader.time), leader.op
    if op.access == NONE:
        _finish(machine, core, op.lane, lane.begin + price.hold, lane.begin + price.hold + price.latency)
    else:
        lane.stage = AT_MEMORY
        _await_turn(machine, lane.begin, (1 + core) * LANE_COUNT + op.lane)
    return True


def _finish(machine: Machine, core: int, number: int, free: int, end: int) -> None:
    lane, item = machine.lanes[core * LANE_COUNT + number], _take(machine, core, number)
    op, issued = machine.ops[item.op], item.time
    price = machine.prices[op.price]
    if lane.leader_free > free:
        free, end = lane.leader_free, end + lane.leader_free - free
    if op.leads != NONE:
        _put(machine, core, op.leads, lane.begin + price.lag, free + price.lag, 0)
    lane.work += price.hold
    lane.waiting += max(0, lane.start - max(issued, lane.done))
    lane.busy += max(0, end - max(lane.start, lane.done))
    lane.stage, lane.free, lane.done = TAKING, free, max(lane.done, end)


def _take_turn(machine: Machine, memory: Memory, now: int, port: int) -> None:
    core, number, lane = port // LANE_COUNT - 1, port % LANE_COUNT, machine.lanes[port - LANE_COUNT]
    if lane.stage == AT_MEMORY:
        lane.stage, item = IN_MEMORY, machine.tokens[machine.heads[core, number]]
        access = machine.ops[item.op].access
        row, column = machine.corners[access, 0, 0], machine.corners[access, 1, 0]
        for axis in range(1, machine.origins.shape[1]):
            row += machine.corners[access, 0, axis] * machine.origins[item.step, axis]
            column += machine.corners[access, 1, axis] * machine.origins[item.step, axis]
        begin(memory, port, access, row, column, now)
    due = serve(memory, port, now)
    follower = release(memory, port)
    while follower != NOBODY:
        _await_turn(machine, now, follower)
        follower = release(memory, port)
    if due == DONE:
        flow, own = memory.flows[port], machine.cores[core]
        if number == MTE2 and own.loads < machine.fetched.shape[1]:
            machine.fetched[core, own.loads] = flow.fetched
            own.loads += 1
        _finish(machine, core, number, flow.free, flow.end)
        own.ready |= 1 << number
        _wake(machine, core)
    elif due != WAITING:
        _await_turn(machine, due, port)


def _relay(machine: Machine, relay: Relay) -> None:
    """Once every sender has set a cross-core flag, each receiver's counter goes up."""
    ends = machine.ends
    while machine.heads[ends[relay.next_sender, 0], ends[relay.next_sender, 1]]:
        relay.time = max(relay.time, _take(machine, ends[relay.next_sender, 0], ends[relay.next_sender, 1]).time)
        relay.next_sender += 1
        if relay.next_sender == relay.first_receiver:
            for end in range(relay.first_receiver, relay.last_receiver):
                _put(machine, ends[end, 0], ends[end, 1], relay.time + relay.latency, 0, 0)
                _wake(machine, ends[end, 0])
            relay.next_sender, relay.time = relay.first_sender, 0


def _wake(machine: Machine, number: int) -> None:
    core, tops = machine.cores[number], machine.tops[0]
    if not core.woken:
        core.woken, core.next_woken, tops.woken = 1, tops.woken, number


def _put(machine: Machine, core: int, queue: int, time: int, op: int, step: int) -> None:
    tops = machine.tops[0]
    number = tops.spare_token
    if number:
        tops.spare_token = machine.tokens[number].next
    elif tops.unused_token == len(machine.tokens):
        tops.lost += 1
        return
    else:
        number, tops.unused_token = tops.unused_token, tops.unused_token + 1
    token = machine.tokens[number]
    token.time, token.op, token.step, token.next = time, op, step, 0
    if machine.heads[core, queue]:
        machine.tokens[machine.tails[core, queue]].next = number
    else:
        machine.heads[core, queue] = number
        machine.cores[core].ready |= machine.takers[queue]
    machine.tails[core, queue] = number


def _take(machine: Machine, core: int, queue: int) -> Token:
    """It is good until the next `_put`."""
    tops, number = machine.tops[0], int(machine.heads[core, queue])
    token = machine.tokens[number]
    machine.heads[core, queue] = token.next
    token.next, tops.spare_token = tops.spare_token, number
    return token


def _await_turn(machine: Machine, time: int, port: int) -> None:
    turns, at = machine.turns, machine.tops[0].turns
    machine.tops[0].turns += 1
    while at and _before(time, port, turns[(at - 1) // 2, 0], turns[(at - 1) // 2, 1]):
        turns[at, 0], turns[at, 1] = turns[(at - 1) // 2, 0], turns[(at - 1) // 2, 1]
        at = (at - 1) // 2
    turns[at, 0], turns[at, 1] = time, port


def _end_turn(machine: Machine) -> None:
    machine.tops[0].turns -= 1
    turns, count, at = machine.turns, machine.tops[0].turns, 0
    time, port = turns[count, 0], turns[count, 1]
    while 2 * at + 1 < count:
        child = 2 * at + 1
        if child + 1 < count and _before(turns[child + 1, 0], turns[child + 1, 1], turns[child, 0], turns[child, 1]):
            child += 1
        if _before(time, port, turns[child, 0], turns[child, 1]):
            break
        turns[at, 0], turns[at, 1] = turns[child, 0], turns[child, 1]
        at = child
    turns[at, 0], turns[at, 1] = time, port


def _before(time: int, port: int, other_time: int, other_port: int) -> bool:
    return time < other_time or (time == other_time and port < other_port)
