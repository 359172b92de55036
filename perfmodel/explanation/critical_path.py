"""The chain of operations that sets the task's time, cut into segments that each have one cause.

A wait takes no time on such a chain: the time is in the work that is waited for. But work that a barrier or a
lack of buffers has put in series would otherwise overlap. So where the chain passes such a wait, the shortest
gap that it leaves on any pipe downstream is charged to the wait. That is the most that removing it can save.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from perfmodel.program.instructions import Barrier, BlockStart, Copy, CrossFlag, Instruction, Work
from perfmodel.program.units import ROUTES, Pipe
from perfmodel.sim.lowering import LANES
from perfmodel.sim.simulate import Simulation
from perfmodel.study.dependencies import Dependencies, History, Node, Signal

HBM = "HBM contention"
L2 = "L2 contention"
LATENCY = "latency"
BUFFER = "wait for a free buffer"
BARRIER = "barrier"
SCALAR = "scalar issue"
LAUNCH = "launch"
COPIES = {path: f"{source} to {target} copies ({pipe})" for (source, target), (path, _, pipe) in ROUTES.items()}

# What a wait does not take the blame for. More overlap frees no bandwidth, and small copies are latency's fault.
_KEPT = {BARRIER: (HBM, L2, LAUNCH), BUFFER: (HBM, L2, LAUNCH, LATENCY)}
_FAR = 8  # instructions on one pipe. It keeps the walk linear


class Segment(NamedTuple):
    """From `start` to `end`, in ticks."""

    start: int
    end: int
    cause: str
    instruction: Instruction | None


def critical_path(simulation: Simulation) -> list[Segment]:
    """The segments cover the task from 0 to its end. Every core must have kept all its events."""
    walk = _Walk(simulation)
    walk.run()
    return list(_overlaid(walk.segments[::-1], sorted(walk.losses, key=lambda loss: loss.start)))


def _work_cause(work: Work) -> str:
    return COPIES[work.path] if isinstance(work, Copy) else str(work.pipe)


def _wait_cause(signal: Signal) -> str | None:
    """None is a wait for data."""
    flag = signal.flag
    if isinstance(flag, CrossFlag):
        return BARRIER if flag.mode == 0 else None
    if isinstance(signal.wait, Barrier):
        return BARRIER
    against_the_flow = flag.target is not Pipe.S and LANES[flag.source] > LANES[flag.target]
    return BUFFER if flag.raised or against_the_flow else None


class _Walk:
    """Goes back in time from the end. Each step charges the time that it passes, and returns the next step."""

    def __init__(self, simulation: Simulation) -> None:
        self.machine, self.now = simulation.machine, simulation.duration
        self.dependencies = Dependencies(self.machine)
        self.segments: list[Segment] = []
        self.losses: list[Segment] = []
        self.entries: dict[tuple[History, int], Node] = {}
        """For each pipe, the work at which the chain next enters it."""
        self.last_wait = self.now

    def run(self) -> None:
        history = self.dependencies.history(max(self.machine.cores.values(), key=lambda core: core.end).stream)
        node = Node(history, max(range(len(history.events)), key=lambda at: history.events[at].end))
        self._charge(node.event.end, LAUNCH, None)
        step: _Step | None = self._worked, node
        while step:
            step = step[0](step[1])
        self._charge(0, LAUNCH, None)

    def _charge(self, since: int, cause: str, instruction: Instruction | None) -> None:
        if since < self.now:
            self.segments.append(Segment(since, self.now, cause, instruction))
            self.now = since

    def _worked(self, node: Node) -> "_Step":
        event = node.event
        op, work = event.op, event.op.work
        if work:
            self._charge(event.free, LATENCY, work)
            leader = self.dependencies.leader(node)
            if leader and leader.event.free + _lag(leader) >= event.free:
                return self._worked, leader
            # A faster port cannot help a copy that queues. With twice its wait, doubling a bandwidth halves its part.
            queued = event.free - event.begin - op.hold - event.stall
            self._charge(max(event.begin, event.free - 2 * queued), HBM if event.hbm_free >= event.free else L2, work)
            self._charge(event.begin + op.hold, LATENCY, work)
            self._charge(event.begin, _work_cause(work), work)
        return self._began, node

    def _began(self, node: Node) -> "_Step":
        if node.event.begin > node.event.start and (leader := self.dependencies.leader(node)):
            self._charge(leader.event.begin, LATENCY, leader.event.op.work)
            return self._began, leader
        return self._started, node

    def _started(self, node: Node) -> "_Step":
        (history, at), event = node, node.event
        lane, before = event.op.lane, history.previous[at]
        if lane and before >= 0 and history.events[before].free >= event.start:
            return self._worked, Node(history, before)
        if event.op.work:
            self.entries[history, lane] = node
        signals = [signal for signal in self.dependencies.signals(node) if event.issued < signal.arrived <= self.now]
        if not signals:
            return self._issued, node
        signal = max(signals, key=lambda signal: (signal.arrived, _wait_cause(signal) is None))
        cause = _wait_cause(signal)
        self._charge(signal.sent, BARRIER if cause == BARRIER else LATENCY, signal.wait)
        if cause:
            self._blame(cause, signal.wait)
        return self._worked, signal.setter.finisher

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

    def _issued(self, node: Node) -> "_Step | None":
        (history, at), event = node, node.event
        op, instruction = event.op, event.op.instruction
        self._charge(event.issued, LATENCY, instruction)
        before = history.events[at - 1] if at else None
        ready = history.core.start if before is None else before.issued if before.op.lane else before.end
        vacated = history.place_in_queue[at] - self.machine.costs.chip.scalar.queue_depth
        if op.work and vacated >= 0 and event.issued > ready + op.issue:
            return self._started, Node(history, history.works[op.lane][vacated])
        if isinstance(instruction, BlockStart):
            self._charge(ready, LAUNCH, None)
        else:
            self._charge(ready, SCALAR, instruction)
        return before and (self._issued if before.op.lane else self._started, Node(history, at - 1))


_Step = tuple[Callable[[Node], "_Step | None"], Node]


def _gap(entry: Node, wait: int, next_wait: int) -> tuple[int, int | None]:
    """When a pipe ended the last work that it began before `wait`, and how long it idles from then to `entry`.

    None once the entry is far off: after `next_wait`, and behind much other work.
    """
    history, events = entry.history, entry.history.events
    works, busy = history.works[entry.event.op.lane], 0
    for place in reversed(range(history.place_in_queue[entry.at])):
        earlier = events[works[place]]
        if earlier.begin < wait:
            return earlier.free, entry.event.begin - earlier.free - busy
        if entry.event.begin > next_wait and history.place_in_queue[entry.at] - place > _FAR:
            return 0, None
        busy += earlier.free - earlier.begin
    return 0, entry.event.begin - busy


def _lag(leader: Node) -> int:
    """An Mmad fills L0C only after its latency."""
    op = leader.event.op
    return op.latency if op.lane == LANES[Pipe.M] else 0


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
