"""Watches a pipe or a scalar unit, for the counters and the trace. Nothing here changes a time."""

from perfmodel.program.units import Pipe
from perfmodel.sim.records import LOADS_COUNTED, Event, PipeCounters


class Probe:
    def __init__(self, trace_limit: float) -> None:
        self.trace_limit = trace_limit
        self.events: list[Event] = []
        self.busy = self.waiting = self.work = 0
        self.fetched: list[int] = []
        self.finisher: Event | None = None
        """The work that ends last."""
        self.last_wait: Event | None = None

    def worked(self, event: Event, earlier_done: int, reached_l2: bool) -> None:
        self.work += event.hold
        self.waiting += max(0, event.start - max(event.issued, earlier_done))
        if event.end > earlier_done:
            self.busy += event.end - max(event.start, earlier_done)
            self.finisher = event
        if reached_l2 and len(self.fetched) < LOADS_COUNTED:
            self.fetched.append(event.hbm_bytes)
        self.keep(event)

    def waited(self, event: Event) -> None:
        """On a pipe, a wait whose signal was there already makes no difference, and is left out."""
        signal = event.signal
        if event.instruction.pipe is Pipe.S or (signal and signal.arrived == event.end > event.issued):
            self.last_wait = event
            self.keep(event)

    def keep(self, event: Event) -> None:
        if event.at < self.trace_limit:
            self.events.append(event)

    def held_back_by(self, issued: int, now: int) -> int | None:
        """The place of the event that keeps a set, issued then, from being sent sooner."""
        if self.finisher and self.finisher.end >= now:
            return self.finisher.at
        return self.last_wait.at if self.last_wait and now > issued else None

    def counters(self, queued: int) -> PipeCounters:
        return PipeCounters(self.busy, self.waiting, self.work, queued)
