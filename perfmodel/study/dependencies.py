"""Recovers, from the events that a simulation kept, which operation waited for which."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from perfmodel.chip import Chip
from perfmodel.program.instructions import CrossFlag, Flag, Instruction
from perfmodel.program.program import Program, Stream
from perfmodel.sim.costs import Costs, ticks
from perfmodel.sim.engine import Core, Event, Machine
from perfmodel.sim.lowering import Lowering
from perfmodel.sim.memory import SharedMemory

MAX_EVENTS = 3_000_000  # about 1.5 GB


def operations(program: Program, chip: Chip) -> dict[Stream, int]:
    """The events that each core has, if it keeps them all."""
    lowering = Lowering(SharedMemory(Costs(chip)))
    return {
        stream: sum(uses * len(lowering.lower(template, stream.kind).ops) for template, uses in stream.uses.items())
        for stream in program.streams
    }


class History:
    """One core's events in program order, as far as it kept them. Its lists hold indices of `events`, or -1."""

    def __init__(self, core: Core) -> None:
        self.core = core
        self.events: list[Event] = []
        self.previous: list[int] = []
        """The operation before each on its pipe."""
        self.finisher: list[int] = []
        """Of each operation and those before it on its pipe, the one that ends last. A set waits for it."""
        self.place_in_queue: list[int] = []
        self.works: defaultdict[int, list[int]] = defaultdict(list)
        """By lane. `place_in_queue` counts those before an operation."""
        self.sets: defaultdict[int, list[int]] = defaultdict(list)
        """By channel."""
        self.turns: list[tuple[int, ...]] = []
        """For each wait of an operation, and then its unit flag, how many waits came before on that channel."""

        last: dict[int, int] = {}
        waits: Counter[int] = Counter()
        for index, event in enumerate(self._in_program_order()):
            op = event.op
            before = last.get(op.lane, -1)
            last[op.lane] = index
            self.events.append(event)
            self.previous.append(before)
            overtakes = before >= 0 and self.events[self.finisher[before]].end >= event.end
            self.finisher.append(self.finisher[before] if overtakes else index)
            self.place_in_queue.append(len(self.works[op.lane]))
            if op.work:
                self.works[op.lane].append(index)
            turns = []
            for channel in (*op.waits, op.trails) if op.trails else op.waits:
                turns.append(waits[channel])
                waits[channel] += 1
            self.turns.append(tuple(turns))
            for channel in (*op.sets, op.leads) if op.leads else op.sets:
                self.sets[channel].append(index)

    def _in_program_order(self) -> Iterator[Event]:
        lanes: defaultdict[int, list[Event]] = defaultdict(list)
        for event in reversed(self.core.events or ()):
            lanes[event.op.lane].append(event)
        lowered = self.core.machine.lowering.lowered
        for template, _ in self.core.stream.steps:
            for op in lowered[template].ops:
                if not lanes[op.lane]:
                    return
                yield lanes[op.lane].pop()


class Node(NamedTuple):
    history: History
    at: int

    @property
    def event(self) -> Event:
        return self.history.events[self.at]

    @property
    def finisher(self) -> "Node":
        return Node(self.history, self.history.finisher[self.at])


class Signal(NamedTuple):
    """A set, and the wait that took it."""

    setter: Node
    flag: Flag | CrossFlag
    wait: Instruction
    sent: int
    arrived: int


class Dependencies:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._histories: dict[Stream, History] = {}
        channels = machine.lowering.channels
        self._flags = {channel: flag for flag, channel in channels.items() if isinstance(flag, Flag | CrossFlag)}
        self._senders = {
            (stream, channels[flag]): [(sender, channels[sent, "out"]) for sender, sent in relay.senders]
            for relay in machine.program.relays
            for stream, flag in relay.receivers
        }

    def history(self, stream: Stream) -> History:
        if stream not in self._histories:
            self._histories[stream] = History(self.machine.cores[stream])
        return self._histories[stream]

    def signals(self, node: Node) -> Iterator[Signal]:
        """What the operation waited for. A flag that started raised, or whose set was not kept, gives none."""
        op, machine = node.event.op, self.machine
        for channel, wait, turn in zip(op.waits, op.waited, node.history.turns[node.at], strict=False):
            if setter := self._setter(node.history, channel, turn):
                flag, sent = self._flags[channel], setter.finisher.event.end
                latency = machine.lowering.latencies[channel]
                if isinstance(flag, CrossFlag):
                    sync = machine.costs.chip.sync
                    latency = ticks(sync.cross_core_latency if flag.mode else sync.all_cores_latency)
                yield Signal(setter, flag, wait, sent, sent + latency)

    def leader(self, node: Node) -> Node | None:
        """The operation that it trails under the unit flag."""
        channel = node.event.op.trails
        return self._setter(node.history, channel, node.history.turns[node.at][-1]) if channel else None

    def _setter(self, history: History, channel: int, turn: int) -> Node | None:
        """The k-th wait takes the k-th set, and across cores the last of every sender's k-th."""
        flag, stream = self._flags[channel], history.core.stream
        if isinstance(flag, Flag):
            turn -= flag.raised
            sets = history.sets[channel]
            return Node(history, sets[turn]) if 0 <= turn < len(sets) else None
        senders = [(self.history(sender), out) for sender, out in self._senders.get((stream, channel), ())]
        if any(turn >= len(sender.sets[out]) for sender, out in senders):
            return None
        nodes = (Node(sender, sender.sets[out][turn]) for sender, out in senders)
        return max(nodes, key=lambda node: node.finisher.event.end, default=None)
