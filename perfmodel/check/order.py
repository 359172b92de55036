"""Runs the pipes with no clock but a logical one, and so finds what happens before what.

Any order that the flags allow gives the same vector clocks, so one run speaks for every timing. AI cores meet
only at all-core barriers. A clock therefore covers one AI core and those barriers, however large the chip.
"""

from collections.abc import Iterator
from functools import reduce
from itertools import count
from typing import NamedTuple

from perfmodel.check.accumulators import Accumulators
from perfmodel.check.findings import Findings
from perfmodel.check.on_chip import Access, OnChip
from perfmodel.check.scripts import Action, Cluster, Line, Outgoing
from perfmodel.check.signals import Channel, Clock, Lane, Moment, Task, join, set_twice_in_a_row
from perfmodel.program.instructions import Flag
from perfmodel.program.program import Program, Relay, Stream
from perfmodel.program.units import PIPES, Pipe


class Visit(NamedTuple):
    """An access to what the launch writes in GM, which every member of the lane's cluster makes."""

    lane: Lane
    step: int
    action: Action
    number: int
    clock: Clock


class Order:
    def __init__(self, program: Program, clusters: list[Cluster], findings: Findings) -> None:
        self.program, self.clusters, self.findings = program, clusters, findings
        self.lanes = [lane for cluster in clusters for lane in _lanes(cluster)]
        self.seats = {lane.stream: lane for lane in self.lanes}
        """The streams that are run, each with one of its lanes."""
        self.channels: dict[Stream, dict[Line, Channel]] = {stream: {} for stream in self.seats}
        self.ready: list[Task] = []
        self.exempt = set(program.flags) - set_twice_in_a_row(program) if program.from_source else set()
        """Ascend C programs everywhere set a flag again as soon as its wait is issued."""
        self.relays = [relay for relay in map(self._among_seats, program.relays) if relay.senders]
        self.waves = any(stream.blocks > 1 for stream in program.streams)
        entries = count(1 + max(lane.writing for lane in self.lanes))
        self.barriers: dict[int, list[dict[Cluster, Clock]]] = {}
        """By its entry in a clock: for each time that a barrier opened, what each cluster had done."""
        self.entries = [next(entries) if relay.senders[0][1].mode == 0 else None for relay in self.relays]
        self.zero = [0] * next(entries)
        self.visits: list[Visit] = []
        """In an order that the flags allow."""
        self.work: dict[Cluster, list[tuple[int, int, Action]]] = {cluster: [] for cluster in clusters}
        """Likewise, each with its stream's place and its step."""

    def run(self) -> None:
        """Until every pipe has ended or waits for good."""
        memories = {cluster: (OnChip(self.findings), Accumulators(self.findings)) for cluster in self.clusters}
        for lane in reversed(self.lanes):
            own: list[Task] = []
            own.append(self._pipe(lane, *memories[lane.cluster], own))
            self.ready += own
        for relay, entry in zip(self.relays, self.entries, strict=True):
            if entry is None or not self.waves:  # blocks that have no core yet never reach a barrier
                own = []
                own.append(self._relay(relay, entry, own))
                self.ready += own
        while self.ready:
            next(self.ready.pop(), None)

    def channel(self, stream: Stream, signal: Line) -> Channel:
        own = self.channels[stream]
        if signal not in own:
            own[signal] = Channel(signal, self.seats[stream].cores, self.findings, self.ready)
            own[signal].bounded &= not (isinstance(signal, Flag) and signal in self.exempt)
        return own[signal]

    def find_left_set(self) -> None:
        for own in self.channels.values():
            for channel in own.values():
                channel.find_left_set(self.program.from_source)

    def seen_from_afar(self, cluster: Cluster, clock: Clock) -> Clock:
        """What a pipe with this clock knows of another AI core, in `cluster`."""
        known = (openings[clock[entry] - 1][cluster] for entry, openings in self.barriers.items() if clock[entry])
        return reduce(join, known, self.zero)

    def _pipe(self, lane: Lane, memory: OnChip, accumulators: Accumulators, own: list[Task]) -> Task:
        stream, reading, writing, work = lane.stream, lane.reading, lane.writing, self.work[lane.cluster]
        channels = self.channels[stream]
        clock, number, last_work = self.zero, 0, 0
        for step, script in enumerate(lane.cluster.scripts[lane.place]):
            for action in script.get(lane.pipe, ()):
                number += 1
                if action.waits:
                    channel = channels.get(action.waits) or self.channel(stream, action.waits)
                    while not channel.sets:
                        lane.held = step, action
                        channel.waiting += own
                        yield
                    clock = channel.take(lane, action, number, clock)
                if action.effect:
                    last_work = number
                    work.append((lane.place, step, action))
                    for touch in action.effect.touches:
                        if touch.writes:
                            memory.write(Access(writing, number, lane, action, touch), clock)
                        else:
                            memory.read(Access(reading, number, lane, action, touch), clock)
                    if lane.pipe is Pipe.M or lane.pipe is Pipe.FIX:
                        accumulators.use(lane, action)
                    if action.effect.shared:
                        self.visits.append(Visit(lane, step, action, number, clock))
                if action.drains:
                    clock = clock.copy()
                    clock[reading] = clock[writing] = number
                if action.sets:
                    moment = Moment(lane, action, number, clock.copy())
                    moment.clock[reading] = number
                    if not action.effect:  # else it is the unit flag
                        moment.clock[writing] = number
                    channel = channels.get(action.sets) or self.channel(stream, action.sets)
                    if isinstance(action.sets, Outgoing):
                        channel.send(moment, last_work)
                    else:
                        channel.post(moment)
        lane.held = None

    def _relay(self, relay: Relay, entry: int | None, own: list[Task]) -> Task:
        senders = [self.channel(stream, Outgoing(flag)) for stream, flag in relay.senders]
        receivers = [(self.seats[stream].cluster, self.channel(stream, flag)) for stream, flag in relay.receivers]
        done = {cluster: self.zero for cluster, _ in receivers}
        while True:
            for sender in senders:
                while not sender.sets:
                    sender.waiting += own
                    yield
            sets = {}
            for sender in senders:
                moment = sender.sets.popleft()
                assert moment
                cluster = moment.lane.cluster
                sets[cluster], done[cluster] = moment, join(done[cluster], moment.clock)
            if entry is not None:
                self._open(entry, done)
            for cluster, receiver in receivers:
                receiver.post(sets[cluster]._replace(clock=done[cluster]))

    def _open(self, entry: int, done: dict[Cluster, Clock]) -> None:
        """At an all-core barrier, each AI core learns of the barriers that any has passed."""
        openings = self.barriers.setdefault(entry, [])
        openings.append(dict.fromkeys(self.clusters, self.zero) | done)
        passed = self.zero.copy()
        for barrier in self.barriers:
            passed[barrier] = max(clock[barrier] for clock in done.values())
        passed[entry] = len(openings)
        for cluster in done:
            done[cluster] = join(passed, self.seen_from_afar(cluster, passed))

    def _among_seats(self, relay: Relay) -> Relay:
        return Relay(*([end for end in ends if end[0] in self.seats] for ends in relay))


def _lanes(cluster: Cluster) -> Iterator[Lane]:
    entries = count()
    for place, stream in enumerate(cluster.members[0]):
        for pipe in (Pipe.S, *PIPES[stream.kind]):
            entry = next(entries)
            yield Lane(cluster, place, pipe, entry, next(entries) if pipe is Pipe.FIX else entry)
