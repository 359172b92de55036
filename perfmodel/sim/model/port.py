"""The one way from the cores to L2 and HBM."""

from collections.abc import Generator, Sequence
from copy import copy
from heapq import heappop, heappush
from typing import Any

import simpy
from simpy.events import ProcessGenerator

from perfmodel.program.spans import Origin
from perfmodel.program.units import Pipe
from perfmodel.program.work import Work
from perfmodel.sim.memory import flows
from perfmodel.sim.memory.system import MemorySystem, port


def _listed(type_: type, records: Sequence[Any], copies: int = 1) -> Sequence[Any]:
    return records if copies == 1 else [copy(each) for each in records for _ in range(copies)]


class Port:
    """It passes pieces of copies one at a time: as they arrive, and within a tick by core and then by pipe."""

    def __init__(self, env: simpy.Environment, system: MemorySystem) -> None:
        self.env, self.accesses = env, system.accesses.numbers
        self.memory = system.open(_listed, memoryview)
        self.turns: list[tuple[int, simpy.Event]] = []
        self.wanted = env.event()
        self.waiting: dict[int, simpy.Event] = {}
        """The ports whose lines another is still fetching."""
        env.process(self._arbitrate())

    def serves(self, work: Work) -> bool:
        return work in self.accesses

    def flow(self, core: int, pipe: Pipe) -> flows.Flow:
        return self.memory.flows[port(core, pipe)]

    def transfer(self, work: Work, origin: Origin, core: int) -> Generator[simpy.Event, Any, tuple[Any, ...]]:
        """Returns with its last piece: the `free`, `end`, `hbm_bytes`, `crowding` and `for_hbm` of its Event."""
        env, memory, own = self.env, self.memory, port(core, work.pipe)
        assert work.region
        yield self._turn(own)
        flows.begin(memory, own, self.accesses[work], *work.region.corner(origin), int(env.now))
        while True:
            due = flows.serve(memory, own, int(env.now))
            while follower := flows.release(memory, own):
                self.waiting.pop(follower).succeed()
            if due == flows.DONE:
                flow = memory.flows[own]
                return flow.free, flow.end, flow.fetched, flows.crowding(flow), flow.for_hbm > flow.for_l2
            yield self.waiting.setdefault(own, env.event()) if due == flows.WAITING else env.timeout(due - env.now)
            yield self._turn(own)

    def _turn(self, own: int) -> simpy.Event:
        turn = self.env.event()
        heappush(self.turns, (own, turn))
        if not self.wanted.triggered:
            self.wanted.succeed()
        return turn

    def _arbitrate(self) -> ProcessGenerator:
        env = self.env
        while True:
            yield self.wanted
            while self.turns:
                while env.peek() == env.now:  # whatever else happens in this tick may bring a piece that goes first
                    yield env.timeout(0)
                heappop(self.turns)[1].succeed()
            self.wanted = env.event()
