"""Counts one core's slots, event ids and mutexes, of which a chip has only so many."""

from collections import defaultdict

from perfmodel.base.errors import InputError
from perfmodel.chip import Chip
from perfmodel.lang.queues import Position
from perfmodel.program.units import CoreKind, Pipe

MAX_SLOTS = 64  # in one TPipe


class SyncBudget:
    """For one TPipe. Each count is kept by user, so that a refusal can list them."""

    def __init__(self, chip: Chip, kind: CoreKind, core: str) -> None:
        self.chip, self.core = chip, core
        self.mutex_limit = chip.sync.mutexes if kind is CoreKind.AIV else 0
        self.slots: dict[str, int] = {}
        self.mutexes: dict[str, int] = {}
        self.events: dict[tuple[Pipe, Pipe], dict[str, int]] = defaultdict(dict)

    def take_slots(self, name: str, count: int) -> None:
        self._take(self.slots, name, count, MAX_SLOTS, "slots in one TPipe")

    def take_queue_events(self, name: str, position: Position, count: int) -> None:
        if self.mutex_limit:
            self._take(self.mutexes, name, count, self.mutex_limit, "mutexes, one for each queue slot")
        else:
            self.take_events(name, position.producer, position.consumer, count)
            self.take_events(name, position.consumer, position.producer, count)

    def take_events(self, name: str, source: Pipe, target: Pipe, count: int = 1) -> None:
        if name not in (users := self.events[source, target]):
            self._take(users, name, count, self.chip.sync.event_ids, f"event ids from {source} to {target}")

    def _take(self, users: dict[str, int], name: str, count: int, limit: int, what: str) -> None:
        users[name] = count
        if (needed := sum(users.values())) > limit:
            items = "; ".join(f"{user} takes {own:,}" for user, own in users.items())
            raise InputError(
                f"{self.core} of {self.chip.name} has {limit} {what}, but this kernel needs {needed:,}: {items}. "
                "Use fewer buffers."
            )
