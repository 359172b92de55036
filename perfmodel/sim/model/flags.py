"""Flags, queues of buffers and cross-core counters. Each is a store of tokens: a set puts one, and a wait gets one."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import simpy
from simpy.events import ProcessGenerator

from perfmodel.program.instructions import AnyFlag, CrossFlag, Flag, SlotFlag
from perfmodel.program.units import Pipe
from perfmodel.sim.costs import Costs
from perfmodel.sim.records import Signal


class Token(NamedTuple):
    signal: Signal | None = None
    """Who sent it, and when. One that is there from the start has none."""
    slot: int = 0
    """Of a TQue."""
    leaves: int = 0
    """Under the unit flag: when the leader will leave L0C's last block."""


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
            self.free.put(Token(slot=flag.slot))
        return self.free if flag.raised else self.full


class Flags:
    """All of one core's."""

    def __init__(self, env: simpy.Environment, costs: Costs) -> None:
        self.env, self.costs = env, costs
        self.event, self.slots = cache(self._event), cache(self._slots)
        self.queues: dict[object, BufferQueue] = defaultdict(partial(BufferQueue, env))
        self.outgoing: dict[CrossFlag, simpy.Store] = defaultdict(partial(simpy.Store, env))
        self.counters: dict[CrossFlag, simpy.Store] = defaultdict(partial(simpy.Store, env))
        self.drained = simpy.Store(env)

    def set(self, flag: AnyFlag, signal: Signal) -> None:
        if isinstance(flag, CrossFlag):
            _send(self.env, self.outgoing[flag], signal, 0)
        elif isinstance(flag, SlotFlag):
            _send(self.env, self.slots(flag), signal, self.costs.signal(flag.source, flag.target), slot=flag.slot)
        else:
            _send(self.env, self.event(flag), signal, self.costs.signal(flag.source, flag.target))

    def lead(self, flag: Flag, signal: Signal, lag: int, free: int) -> None:
        """The unit flag passes when the leader reaches L0C's first block, `lag` after it has begun."""
        _send(self.env, self.event(flag), signal, lag, leaves=free + lag)

    def report_drained(self, signal: Signal) -> None:
        _send(self.env, self.drained, signal, self.costs.signal(signal.pipe, Pipe.S))

    def wait(self, flag: AnyFlag) -> simpy.Event:
        if isinstance(flag, SlotFlag):
            return self.slots(flag).get(lambda token: token.slot == flag.slot)
        return (self.counters[flag] if isinstance(flag, CrossFlag) else self.event(flag)).get()

    def _slots(self, flag: SlotFlag) -> simpy.FilterStore:
        pipes = (flag.target, flag.source) if flag.raised else (flag.source, flag.target)
        return self.queues[flag.queue, pipes].side(flag)

    def _event(self, flag: Flag) -> simpy.Store:
        store = simpy.Store(self.env)
        if flag.raised:
            store.put(Token())
        return store


def _send(
    env: simpy.Environment, store: simpy.Store, signal: Signal, latency: int, slot: int = 0, leaves: int = 0
) -> None:
    """The token arrives `latency` after the signal is sent, which may itself lie ahead.

    A store's unit flag goes late, once its end is known. That is in time, for what trails it cannot end sooner.
    """
    arrival = signal.sent + latency
    token = Token(Signal(*signal[:-1], arrival), slot, leaves)
    env.timeout(max(0, arrival - env.now)).callbacks.append(lambda _: store.put(token))  # type: ignore[arg-type]


def relay(
    env: simpy.Environment, senders: Sequence[simpy.Store], receivers: Sequence[simpy.Store], latency: int
) -> ProcessGenerator:
    """Once every sender has set a cross-core flag, each receiver's counter goes up."""
    while True:
        signals = []
        for sender in senders:
            signals.append((yield sender.get()).signal)
        last = max(signals, key=lambda signal: signal.sent)
        for receiver in receivers:
            _send(env, receiver, last, latency)
