"""The chain of operations that sets the task's time, cut into segments that each have one cause.

A wait takes no time on such a chain: the time is in the work that is waited for. But work that a barrier or a
lack of buffers has put in series would otherwise overlap. So where the chain passes such a wait, the shortest
gap that it leaves on any pipe downstream is charged to the wait. That is the most that removing it can save.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from perfmodel.program.instructions import Barrier, BlockStart, CrossFlag, Instruction, WaitFlag
from perfmodel.program.program import Stream
from perfmodel.program.units import LANES, ROUTES, Pipe
from perfmodel.program.work import Copy, Work
from perfmodel.sim.records import Event, Signal, Simulation

HBM = "HBM contention"
L2 = "L2 contention"
LATENCY = "latency"
BUFFER = "wait for a free buffer"
BARRIER = "barrier"
BANKS = "UB bank conflicts"
SCALAR = "scalar issue"
LAUNCH = "launch"
COPIES = {path: f"{source} to {target} copies ({pipe})" for (source, target), (path, _, pipe) in ROUTES.items()}

# What a wait does not take the blame for. More overlap frees no bandwidth, and small copies are latency's fault.
_KEPT = {BARRIER: (HBM, L2, BANKS, LAUNCH), BUFFER: (HBM, L2, BANKS, LAUNCH, LATENCY)}
_FAR = 8  # instructions on one pipe. It keeps the walk linear


class Segment(NamedTuple):
    """From `start` to `end`, in ticks."""

    start: int
    end: int
    cause: str
    instruction: Instruction | None


def critical_path(simulation: Simulation) -> list[Segment]:
    """The segments cover the task from 0 to its end. The trace must be whole."""
    walk = _Walk(simulation)
    walk.run()
    return list(_overlaid(walk.segments[::-1], sorted(walk.losses, key=lambda loss: loss.start)))


def _work_cause(work: Instruction) -> str:
    return COPIES[work.path] if isinstance(work, Copy) else SCALAR if work.pipe is Pipe.S else str(work.pipe)


def _wait_cause(wait: Instruction) -> str | None:
    """None is a wait for data."""
    if isinstance(wait, Barrier):
        return BARRIER
    assert isinstance(wait, WaitFlag)
    if isinstance(flag := wait.flag, CrossFlag):
        return BARRIER if flag.mode == 0 else None
    against_the_flow = flag.target is not Pipe.S and LANES[flag.source] > LANES[flag.target]
    return BUFFER if flag.raised or against_the_flow else None


class _History:
    """One core's events, and how they follow one another. Its lists hold indices of `events`, or -1."""

    def __init__(self, events: tuple[Event, ...], start: int) -> None:
        self.events, self.start = events, start
        self.previous: list[int] = []
        """The event before each on its pipe."""
        self.works: defaultdict[Pipe, list[int]] = defaultdict(list)
        self.place_in_queue: list[int] = []
        """How many of its pipe's `works` come before each."""
        last: dict[Pipe, int] = {}
        for index, event in enumerate(events):
            pipe = event.instruction.pipe
            self.previous.append(last.get(pipe, -1))
            self.place_in_queue.append(len(self.works[pipe]))
            last[pipe] = index
            if isinstance(event.instruction, Work):
                self.works[pipe].append(index)

    def node(self, at: int) -> "_Node":
        """The event at this place of the stream, or else the next."""
        return _Node(self, bisect_left(self.events, at, key=lambda event: event.at))


class _Node(NamedTuple):
    history: _History
    number: int

    @property
    def event(self) -> Event:
        return self.history.events[self.number]


class _Walk:
    """Goes back in time from the end. Each step charges the time that it passes, and returns the next step."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation, self.now = simulation, simulation.duration
        self.history, self.conflict = cache(self._history), cache(simulation.costs.conflict)
        self.segments: list[Segment] = []
        self.losses: list[Segment] = []
        self.entries: dict[tuple[_History, Pipe], _Node] = {}
        """For each pipe, the work at which the chain next enters it."""
        self.last_wait = self.now

    def _history(self, stream: Stream) -> _History:
        return _History(self.simulation.trace[stream].events, self.simulation.cores[stream].start)

    def run(self) -> None:
        cores = self.simulation.cores
        stream = max(cores, key=lambda stream: cores[stream].end)
        history = self.history(stream)
        node = _Node(history, max(range(len(history.events)), key=lambda number: history.events[number].end))
        self._charge(max(cores[stream].end, self.simulation.traffic.drained), LAUNCH, None)
        self._charge(cores[stream].end, HBM, node.event.instruction)
        step: _Step | None = self._ended, node
        if node.event.end < self.now:  # its last instructions are flags
            step = self._issuing(_Node(history, len(history.events)), history.events[-1].instruction)
        while step:
            step = step[0](step[1])
        self._charge(0, LAUNCH, None)

    def _charge(self, since: int, cause: str, instruction: Instruction | None) -> None:
        if since < self.now:
            self.segments.append(Segment(since, self.now, cause, instruction))
            self.now = since

    def _ended(self, node: _Node) -> "_Step":
        event, work = node.event, node.event.instruction
        if not isinstance(work, Work):
            return self._started, node
        queue = HBM if event.for_hbm else L2
        self._charge(self.now - int((self.now - event.free) * event.crowding), queue, work)
        self._charge(event.free, LATENCY, work)
        if (leader := self._leader(node)) and leader.event.free + _lag(event) >= event.free:
            return self._ended, leader
        # A faster port cannot help a copy that queues. With twice its wait, doubling a bandwidth halves its part.
        queued = int((event.free - event.begin - event.hold) * event.crowding)
        self._charge(max(event.begin, event.free - 2 * queued), queue, work)
        self._charge(event.begin + event.hold, LATENCY, work)
        self._charge(event.begin + event.hold - self.conflict(work), BANKS, work)
        self._charge(event.begin, _work_cause(work), work)
        return self._began, node

    def _leader(self, node: _Node) -> _Node | None:
        """The work that this work trails under the unit flag."""
        signal = node.event.signal
        return signal and node.history.node(signal.at)

    def _began(self, node: _Node) -> "_Step":
        if node.event.begin > node.event.start and (leader := self._leader(node)):
            self._charge(leader.event.begin, LATENCY, leader.event.instruction)
            return self._began, leader
        return self._started, node

    def _started(self, node: _Node) -> "_Step | None":
        """Why work did not start, or a wait pass, before now."""
        (history, number), event = node, node.event
        pipe, is_work, waits = event.instruction.pipe, isinstance(event.instruction, Work), []
        earlier = history.previous[number] if is_work else number
        while earlier >= 0 and (other := history.events[earlier]).free >= self.now:
            if isinstance(other.instruction, Work) and pipe is not Pipe.S:
                return self._ended, _Node(history, earlier)
            if other.signal and event.issued < other.signal.arrived <= self.now:
                waits.append(other)
            earlier = history.previous[earlier]
        if is_work:
            self.entries[history, pipe] = node
        if not waits:
            return self._issued(node)
        wait = max(reversed(waits), key=lambda wait: _wait_cause(wait.instruction) is None)
        assert wait.signal
        return self._signalled(wait.instruction, wait.signal)

    def _signalled(self, wait: Instruction, signal: Signal) -> "_Step | None":
        cause, history = _wait_cause(wait), self.history(signal.stream)
        self._charge(signal.sent, BARRIER if cause == BARRIER else LATENCY, wait)
        if cause:
            self._blame(cause, wait)
        if signal.after is None:
            return self._issuing(history.node(signal.at), signal.instruction)
        return self._ended, history.node(signal.after)

    def _blame(self, cause: str, wait: Instruction) -> None:
        gaps = []
        for pipe, entry in list(self.entries.items()):
            since, idle = _gap(entry, self.now, self.last_wait)
            if idle is None:
                del self.entries[pipe]
            else:
                gaps.append((idle, since))
        if gaps:
            idle, since = min(gaps)
            self.losses.append(Segment(since, since + idle, cause, wait))
        self.last_wait = self.now

    def _issued(self, node: _Node) -> "_Step | None":
        (history, number), event = node, node.event
        self._charge(event.issued, LATENCY, event.instruction)
        if event.issued > event.prepared:  # the queue was full
            vacated = history.place_in_queue[number] - self.simulation.costs.chip.scalar.queue_depth
            return self._started, _Node(history, history.works[event.instruction.pipe][vacated])
        return self._issuing(node, event.instruction)

    def _issuing(self, node: _Node, instruction: Instruction) -> "_Step | None":
        """The scalar unit's time since the event before this one."""
        history, number = node
        before = _Node(history, number - 1) if number else None
        its_own = before is not None and before.event.instruction.pipe is Pipe.S
        ready = history.start if before is None else before.event.end if its_own else before.event.issued
        if isinstance(instruction, BlockStart):
            self._charge(ready, LAUNCH, None)
        else:
            self._charge(ready, SCALAR, instruction)
        return before and (self._ended if its_own else self._issued, before)


_Step = tuple[Callable[[_Node], "_Step | None"], _Node]


def _gap(entry: _Node, wait: int, next_wait: int) -> tuple[int, int | None]:
    """When a pipe ended the last work that it began before `wait`, and how long it idles from then to `entry`.

    None once the entry is far off: after `next_wait`, and behind much other work.
    """
    history, own = entry.history, entry.history.place_in_queue[entry.number]
    works, busy = history.works[entry.event.instruction.pipe], 0
    for place in reversed(range(own)):
        earlier = history.events[works[place]]
        if earlier.begin < wait:
            return earlier.free, entry.event.begin - earlier.free - busy
        if entry.event.begin > next_wait and own - place > _FAR:
            return 0, None
        busy += earlier.free - earlier.begin
    return 0, entry.event.begin - busy


def _lag(trailer: Event) -> int:
    """An Mmad fills L0C only after its latency."""
    assert trailer.signal
    return trailer.signal.arrived - trailer.signal.sent


def _overlaid(segments: list[Segment], losses: list[Segment]) -> Iterator[Segment]:
    """The segments, with the parts that lie in a loss given to its wait. Both lists are in time order."""
    at = 0
    for segment in segments:
        start = segment.start
        while start < segment.end:
            while at < len(losses) and losses[at].end <= start:
                at += 1
            blamed, end = segment, segment.end
            if at < len(losses) and segment.cause not in _KEPT[(loss := losses[at]).cause]:
                blamed, end = (loss, min(end, loss.end)) if loss.start <= start else (segment, min(end, loss.start))
            yield Segment(start, end, blamed.cause, blamed.instruction)
            start = end
