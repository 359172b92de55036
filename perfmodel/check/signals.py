"""Vector clocks, and the flags and counters that carry them from pipe to pipe."""

from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from perfmodel.check.findings import Findings, Kind, cite
from perfmodel.check.scripts import Action, Cluster, Line, Outgoing
from perfmodel.program.instructions import AnyFlag, CrossFlag, Flag, SetFlag, SlotFlag, WaitFlag
from perfmodel.program.program import Program, Stream, Template
from perfmodel.program.units import Pipe

COUNTER_LIMIT = 15

Clock = list[int]
"""How many operations of each pipe of one AI core are known to be done, then how often each all-core barrier is
known to have opened. A clock is never changed once it is shared."""
Task = Iterator[None]


def join(a: Clock, b: Clock) -> Clock:
    return [x if x > y else y for x, y in zip(a, b)]  # noqa: B905 (the hot path)


def set_twice_in_a_row(program: Program) -> set[AnyFlag]:
    """The flags that some core sets while, in program order, an earlier set has no wait yet."""
    swings: dict[Template, list[tuple[AnyFlag, int, int]]] = {}
    for template in program.uses:
        net: Counter[AnyFlag] = Counter()
        peak: Counter[AnyFlag] = Counter()
        for each in template.instructions:
            if isinstance(each, SetFlag | WaitFlag):
                net[each.flag] += 1 if isinstance(each, SetFlag) else -1
                peak[each.flag] = max(peak[each.flag], net[each.flag])
        swings[template] = [(flag, peak[flag], net[flag]) for flag in net]
    found = set()
    for templates in {tuple(template for template, _ in stream.steps) for stream in program.streams}:
        raised: Counter[AnyFlag] = Counter()
        for flag, rise, change in (swing for template in templates for swing in swings[template]):
            if raised[flag] + rise > 1:
                found.add(flag)
            raised[flag] += change
    return found


@dataclass(slots=True, eq=False)
class Lane:
    """One pipe of a cluster."""

    cluster: Cluster
    place: int
    """Its stream's, in the AI core."""
    pipe: Pipe
    reading: int
    """Its entry in a clock, for reads and waits."""
    writing: int
    """The same, but on FixPipe: the unit flag says that it has read L0C, and nothing of its destination."""
    held: tuple[int, Action] | None = None
    """The step and the operation at which it waits."""

    @property
    def stream(self) -> Stream:
        return self.cluster.members[0][self.place]

    @property
    def cores(self) -> list[Stream]:
        return self.cluster.alike(self.place)


class Moment(NamedTuple):
    """An operation as it ran."""

    lane: Lane
    action: Action
    number: int
    clock: Clock
    """What it knows. For a set, that includes its own pipe's earlier work."""

    def cite(self, does: str) -> str:
        return cite(self.lane.stream, self.action.instruction, does)


@dataclass(eq=False)
class Channel:
    """One core's flag or counter. The n-th wait takes the n-th set."""

    signal: Line
    cores: list[Stream]
    findings: Findings
    ready: list[Task]
    sets: deque[Moment | None] = field(default_factory=deque)
    """Not yet taken. A flag that starts raised holds a set that nobody made."""
    waiting: list[Task] = field(default_factory=list)

    def __post_init__(self) -> None:
        signal = self.signal
        self.initial = int(isinstance(signal, Flag | SlotFlag) and signal.raised)
        self.sets.extend([None] * self.initial)
        self.counter = isinstance(signal, CrossFlag)
        self.bounded = isinstance(signal, Flag) or self.counter
        self.room = (COUNTER_LIMIT if self.counter else 1) - self.initial
        self.waits: deque[Moment] = deque()
        """Those that have made room which no set has used yet."""
        self.last_set: Moment | None = None
        self.last_wait: Moment | None = None
        self.last_work = 0

    def post(self, moment: Moment) -> None:
        if self.bounded:
            self._use_room(moment)
        self.last_set = moment
        self.sets.append(moment)
        if self.waiting:
            self.ready += self.waiting
            self.waiting.clear()

    def send(self, moment: Moment, last_work: int) -> None:
        """Posts a cross-core set. `last_work` is the number of the latest work on its pipe."""
        assert isinstance(self.signal, Outgoing)
        before = self.last_set
        if before and moment.clock[before.lane.writing] < self.last_work:
            self._shared(
                f"two pipes set {self.signal.flag}, and either signal can arrive first", "sets", before, moment
            )
        self.last_work = last_work
        self.post(moment)

    def take(self, lane: Lane, action: Action, number: int, clock: Clock) -> Clock:
        """What the waiting pipe knows afterwards."""
        taken = self.sets.popleft()
        after = join(clock, taken.clock) if taken else clock
        if self.bounded:
            wait, before = Moment(lane, action, number, clock), self.last_wait
            if self.counter and before and before.lane is not lane and after[before.lane.reading] < before.number:
                self._shared(f"two pipes wait for {self.signal}, and either can take a signal", "waits", before, wait)
            self.last_wait = wait
            self.waits.append(wait)
        return after

    def find_left_set(self, from_source: bool) -> None:
        if len(self.sets) > self.initial and (last := self.last_set):
            flag = self.signal.flag if isinstance(self.signal, Outgoing) else self.signal
            extra = len(self.sets) - self.initial
            waits = f"{extra:,} more waits" if extra > 1 else "1 more wait"
            self.findings.add(
                Kind.UNANSWERED if from_source and not isinstance(flag, Flag | SlotFlag) else Kind.LEFT_SET,
                [last.action.instruction],
                self.cores,
                f"{flag} is still set when {self.cores[0].name} ends: it needs {waits}",
                last.cite("sets it last"),
            )

    def _use_room(self, moment: Moment) -> None:
        """The wait that makes room for a set must come first under every timing."""
        if self.room:
            self.room -= 1
            return
        wait = self.waits.popleft() if self.waits else None
        if wait and moment.clock[wait.lane.reading] >= wait.number:
            return
        self.bounded = False
        if self.counter:
            kind, headline = Kind.OVERFLOW, f"{self.signal} can count past {COUNTER_LIMIT} on {self.cores[0].name}"
            details = [moment.cite(f"can set it with {COUNTER_LIMIT} signals not yet taken")]
        else:
            kind, headline = Kind.SET_TWICE, f"{self.signal} is one bit, and can be set again before its wait"
            details = [
                self.last_set.cite("sets it") if self.last_set else "It starts set.",
                moment.cite("sets it again"),
            ]
        self.findings.add(kind, [moment.action.instruction], self.cores, headline, *details)

    def _shared(self, headline: str, does: str, *moments: Moment) -> None:
        culprits, details = [moment.action.instruction for moment in moments], [moment.cite(does) for moment in moments]
        self.findings.add(Kind.SHARED_COUNTER, culprits, self.cores, headline, *details, "Give each its own id.")
