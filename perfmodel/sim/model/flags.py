"""Flags, queues of buffers and cross-core counters. Each is a store of signals: a set puts one, and a wait gets one."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import simpy
from simpy.events import ProcessGenerator

from perfmodel.program.instructions import AnyFlag, CrossFlag, Flag, SlotFlag
from perfmodel.program.units import Pipe
from perfmodel.sim.costs import Costs
from perfmodel.sim.records import Signal


class BufferQueue:
    """A TQue. Its slots go round between a producer and a consumer, so with two the one fills while the other works."""

    def __init__(self, env: simpy.Environment) -> None:
        self.env = env
        self.free, self.full = simpy.FilterStore(env), simpy.FilterStore(env)
        self.slots: set[int] = set()

    def side(self, flag: SlotFlag) -> simpy.FilterStore:
        """AllocTensor gets from `free`, EnQue puts in `full`, DeQue gets from that, and FreeTensor puts back."""
        if flag.slot not in self.slots:
            self.slots.add(flag.slot)
            self.free.put((flag.slot, None))
        return self.free if flag.raised else self.full


class Flags:
    """All of one core's."""

    def __init__(self, env: simpy.Environment, costs: Costs) -> None:
        self.env, self.costs = env, costs
        self.events: dict[Flag, simpy.Store] = {}
        self.queues: dict[object, BufferQueue] = defaultdict(partial(BufferQueue, env))
        self.outgoing: dict[CrossFlag, simpy.Store] = defaultdict(partial(simpy.Store, env))
        self.counters: dict[CrossFlag, simpy.Store] = defaultdict(partial(simpy.Store, env))
        self.drained = simpy.Store(env)

    def set(self, flag: AnyFlag, signal: Signal) -> None:
        if isinstance(flag, CrossFlag):
            self._deliver(self.outgoing[flag], 0, signal)
        elif isinstance(flag, SlotFlag):
            self._deliver(self._slots(flag), flag.slot, signal, self.costs.signal(flag.source, flag.target))
        else:
            self._deliver(self._event(flag), 0, signal, self.costs.signal(flag.source, flag.target))

    def lead(self, flag: Flag, signal: Signal, free: int) -> None:
        """The unit flag passes when the leader reaches L0C's first block, and says when it will leave the last."""
        self._deliver(self._event(flag), free, signal, signal.arrived - signal.sent)

    def report_drained(self, signal: Signal) -> None:
        self._deliver(self.drained, 0, signal, self.costs.signal(signal.pipe, Pipe.S))

    def wait(self, flag: AnyFlag) -> simpy.Event:
        """It gives a number that came with the signal, and the signal. One that was raised at the start has none."""
        if isinstance(flag, SlotFlag):
            return self._slots(flag).get(lambda token: token[0] == flag.slot)
        return (self.counters[flag] if isinstance(flag, CrossFlag) else self._event(flag)).get()

    def _slots(self, flag: SlotFlag) -> simpy.FilterStore:
        pipes = (flag.target, flag.source) if flag.raised else (flag.source, flag.target)
        return self.queues[flag.queue, pipes].side(flag)

    def _event(self, flag: Flag) -> simpy.Store:
        if flag not in self.events:
            self.events[flag] = simpy.Store(self.env)
            if flag.raised:
                self.events[flag].put((0, None))
        return self.events[flag]

    def _deliver(self, store: simpy.Store, number: int, signal: Signal, latency: int = 0) -> None:
        put_at(self.env, store, (number, Signal(*signal[:-1], signal.sent + latency)), signal.sent + latency)


def put_at(env: simpy.Environment, store: simpy.Store, token: object, time: int) -> None:
    env.timeout(time - env.now).callbacks.append(lambda _: store.put(token))  # type: ignore[arg-type]


def relay(
    env: simpy.Environment, senders: Sequence[simpy.Store], receivers: Sequence[simpy.Store], latency: int
) -> ProcessGenerator:
    """Once every sender has set a cross-core flag, each receiver's counter goes up."""
    while True:
        signals = []
        for sender in senders:
            signals.append((yield sender.get())[1])
        last = max(signals, key=lambda signal: signal.sent)
        for receiver in receivers:
            put_at(env, receiver, (0, last._replace(arrived=last.sent + latency)), last.sent + latency)
