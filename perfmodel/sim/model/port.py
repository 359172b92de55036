"""The one way from the cores to L2 and HBM."""

from functools import cache
from heapq import heappop, heappush
from typing import Any

import simpy
from simpy.events import ProcessGenerator

from perfmodel.program.program import Stream
from perfmodel.program.spans import Origin
from perfmodel.sim.memory import MemorySystem


class Port:
    """It admits transfers one at a time: as they arrive, and within a tick by core and then by pipe."""

    def __init__(self, env: simpy.Environment, memory: MemorySystem) -> None:
        self.env, self.memory = env, memory
        self.transfer = cache(memory.prepare)
        self.requests: list[tuple[tuple[int, int], Any, Origin, Stream, simpy.Event]] = []
        self.arbiter: simpy.Process | None = None

    def request(self, transfer: Any, origin: Origin, stream: Stream, rank: tuple[int, int]) -> simpy.Event:
        """The event gives the memory system's answer."""
        answer = self.env.event()
        heappush(self.requests, (rank, transfer, origin, stream, answer))
        if not (self.arbiter and self.arbiter.is_alive):
            self.arbiter = self.env.process(self._arbitrate())
        return answer

    def _arbitrate(self) -> ProcessGenerator:
        env = self.env
        while self.requests:
            while env.peek() == env.now:  # whatever else happens in this tick may bring a request that goes first
                yield env.timeout(0)
            _, transfer, origin, stream, answer = heappop(self.requests)
            answer.succeed(self.memory.admit(transfer, origin, int(env.now), stream.cluster))
