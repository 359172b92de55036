"""Computes a launch's data with no clock, as far as it is recorded, for a kernel that branches on values."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from functools import cache

from perfmodel.program.instructions import Barrier, CrossFlag, Instruction, SetFlag, WaitFlag
from perfmodel.program.program import Relay, Stream, wire
from perfmodel.program.spans import Origin
from perfmodel.program.storage import Storage
from perfmodel.program.units import PIPES, Pipe
from perfmodel.program.work import Work


class _Progress:
    """Of one core."""

    def __init__(self, stream: Stream) -> None:
        self.step = self.place = 0
        self.pipes: dict[Pipe, deque[tuple[Instruction, Origin]]] = {pipe: deque() for pipe in PIPES[stream.kind]}
        self.signals: Counter[object] = Counter()
        """Sets less waits, for each flag."""
        self.sent: Counter[CrossFlag] = Counter()


class Interpreter:
    """Instructions take effect in program order, or later where a flag holds their pipe."""

    def __init__(self, storages: Mapping[Stream, Storage]) -> None:
        self.storages = storages
        self.cores = {stream: _Progress(stream) for stream in storages}
        self._relays = cache(self._wire)

    def catch_up(self, stream: Stream, pipe: Pipe = Pipe.S) -> bool:
        """Runs all that can run. Returns whether this pipe of the core has reached the end of its stream."""
        queue = self.cores[stream].pipes.get(pipe)
        self._advance(stream)
        while (self._next(stream) or queue) and self._advance_all():
            pass
        return not (self._next(stream) or queue)

    def finish(self) -> bool:
        """Whether every instruction could run."""
        while self._advance_all():
            pass
        return not any(self._next(stream) or any(core.pipes.values()) for stream, core in self.cores.items())

    def _advance_all(self) -> bool:
        return sum(map(self._advance, self.cores)) > 0

    def _advance(self, stream: Stream) -> bool:
        core, moved = self.cores[stream], False
        while True:
            ran = False
            for queue in core.pipes.values():
                while queue and self._execute(stream, *queue[0]):
                    queue.popleft()
                    ran = True
            if issued := self._issue(stream):
                core.place += 1
            if not (ran or issued):
                return moved
            moved = True

    def _next(self, stream: Stream) -> tuple[Instruction, Origin] | None:
        """The last template may still grow."""
        core = self.cores[stream]
        while core.step < len(stream.steps):
            template, origin = stream.steps[core.step]
            if core.place < len(template.instructions):
                return template.instructions[core.place], origin
            if core.step + 1 == len(stream.steps):
                break
            core.step, core.place = core.step + 1, 0
        return None

    def _issue(self, stream: Stream) -> bool:
        pipes, upcoming = self.cores[stream].pipes, self._next(stream)
        if upcoming is None:
            return False
        instruction = upcoming[0]
        if instruction.pipe is not Pipe.S:
            pipes[instruction.pipe].append(upcoming)
            return True
        return not any(pipes.values()) if isinstance(instruction, Barrier) else self._execute(stream, *upcoming)

    def _execute(self, stream: Stream, instruction: Instruction, origin: Origin) -> bool:
        """Whether it could."""
        if isinstance(instruction, WaitFlag):
            return self._take(stream, instruction.flag)
        if isinstance(instruction, SetFlag):
            self._set(stream, instruction.flag)
        elif isinstance(instruction, Work):
            if instruction.trails and not self._take(stream, instruction.trails):
                return False
            instruction.apply(self.storages[stream], origin)
            if instruction.leads:
                self._set(stream, instruction.leads)
        return True

    def _take(self, stream: Stream, flag: object) -> bool:
        signals = self.cores[stream].signals
        if signals[flag] + getattr(flag, "raised", 0) < 1:
            return False
        signals[flag] -= 1
        return True

    def _set(self, stream: Stream, flag: object) -> None:
        if not isinstance(flag, CrossFlag):
            self.cores[stream].signals[flag] += 1
            return
        self.cores[stream].sent[flag] += 1
        relay = self._relays(flag.of_first_aiv).get((stream, flag))
        if relay and all(self.cores[sender].sent[own] for sender, own in relay.senders):
            for sender, own in relay.senders:
                self.cores[sender].sent[own] -= 1
            for receiver, own in relay.receivers:
                self.cores[receiver].signals[own] += 1

    def _wire(self, flag: CrossFlag) -> Mapping[tuple[Stream, CrossFlag], Relay]:
        streams: Sequence[Stream] = list(self.cores)
        return {sender: relay for relay in wire(streams, flag) for sender in relay.senders}
