"""The relays of a program's cross-core flags, as tables. Most programs of a search have the same."""

from collections.abc import Hashable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from perfmodel.numerics.dtypes import Array
from perfmodel.program.instructions import AnyFlag, CrossFlag
from perfmodel.program.program import Program, Stream, relays_of
from perfmodel.sim.accelerator.machine import FIRST_FLAG, Relay
from perfmodel.sim.accelerator.packing import packed


class Wiring(NamedTuple):
    channels: dict[Hashable, int]
    """A program's first."""
    relays: Any
    modes: Array
    ends: Array
    senders: Array
    """The cores, the channels and the relays, as three rows."""


def channel_key(flag: AnyFlag, outgoing: bool = False) -> Hashable:
    """A cross-core flag has two channels: this core's sets go out, and its waits take what a relay brings."""
    return ("out", flag) if outgoing and isinstance(flag, CrossFlag) else flag


def wiring(program: Program) -> Wiring:
    flags = tuple(flag for flag in program.flags if isinstance(flag, CrossFlag))
    return _wiring(tuple((stream.kind, stream.index, stream.cluster) for stream in program.streams), flags)


@lru_cache(maxsize=32)
def _wiring(cores: tuple[Any, ...], flags: tuple[CrossFlag, ...]) -> Wiring:
    numbers, channels = {Stream(*core): number for number, core in enumerate(cores)}, dict[Hashable, int]()

    def end(stream: Stream, flag: CrossFlag, outgoing: bool) -> tuple[int, int]:
        return numbers[stream], channels.setdefault(channel_key(flag, outgoing), FIRST_FLAG + len(channels))

    relays, modes, ends, senders = list[Relay](), list[int](), list[tuple[int, int]](), list[tuple[int, int, int]]()
    for number, relay in enumerate(relays_of(list(numbers), flags)):
        first, middle = len(ends), len(ends) + len(relay.senders)
        ends += [end(*sender, True) for sender in relay.senders]
        senders += [(*sender, number) for sender in ends[first:]]
        ends += [end(*receiver, False) for receiver in relay.receivers]
        relays.append(Relay(first, middle, len(ends), first))
        modes.append(relay.senders[0][1].mode)
    tables = np.array(modes, np.int64), np.array(ends, np.int64).reshape(-1, 2)
    return Wiring(channels, packed(Relay, relays), *tables, np.array(senders, np.int64).reshape(-1, 3).T)
