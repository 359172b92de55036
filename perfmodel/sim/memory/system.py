"""Sets L2 and HBM up for one launch, and reads off what it left."""

from collections.abc import Callable, Sequence
from math import ceil, log
from types import MappingProxyType
from typing import Any, Protocol

import numpy as np

from perfmodel.base.arith import ceil_div
from perfmodel.base.errors import InputError
from perfmodel.chip.model import GmPath
from perfmodel.program.program import Program
from perfmodel.program.units import LANES, Pipe
from perfmodel.sim.costs import MAX_TICKS, Costs, ticks
from perfmodel.sim.memory.accesses import Access, Accesses, Kind, Rectangle, Shape
from perfmodel.sim.memory.flows import Flow, Memory, Servers, Tally, Transfer
from perfmodel.sim.memory.l2 import L2, Cells, Contents, Fill, Grid
from perfmodel.sim.records import Account, Traffic


class Records(Protocol):
    def __call__(self, type_: type, records: Sequence[Any], copies: int = 1) -> Any:
        """A table of dataclasses, with so many of each, as an engine holds it."""


_PATHS = ("gm_to_l1", "gm_to_ub", "ub_to_gm", "l0c_to_gm")


def port(core: int, pipe: Pipe) -> int:
    """Ports with lower numbers go first in a tie. The first few belong to nobody."""
    return (1 + core) * len(LANES) + LANES[pipe]


class MemorySystem:
    def __init__(self, program: Program, accesses: Accesses, costs: Costs, before: Contents) -> None:
        self.program, self.accesses, self.costs = program, accesses, costs
        self.cells = Cells(accesses, before, costs.chip.l2.capacity)
        self.per_byte = costs.per_byte(costs.chip.hbm.bandwidth * costs.chip.hbm.efficiency)
        self.transfers = [self._transfer(kind) for kind in accesses.kinds]
        if sum(map(self._longest, accesses.kinds, self.transfers)) > MAX_TICKS:
            raise InputError(f"the copies would take more than {costs.to_us(MAX_TICKS):,.0f} us, which is the limit")

    def open(self, records: Records, flat: Callable[[Any], Any], tables: Sequence[Any] = ()) -> Memory:
        """In an engine's own containers. `tables` are those of `tables`, if it has kept them."""
        cells, streams, hbm, costs = self.cells, self.program.streams, self.costs.chip.hbm, self.costs
        servers = Servers(
            sector=8 * self.accesses.sector,
            paths=len(_PATHS),
            per_byte=self.per_byte,
            latency=costs.from_ns(hbm.latency),
            slowing=hbm.loaded_latency - 1,
            load_window=costs.from_ns(hbm.load_window),
            write_cost=hbm.write_cost,
            write_buffer=min(MAX_TICKS, ceil(hbm.write_buffer * self.per_byte)),
        )
        shared = np.zeros(len(_PATHS) * (1 + max(stream.cluster for stream in streams)), np.int64)
        accesses, shapes, rectangles = tables or self.tables(records)
        self.memory = Memory(
            records(Servers, [servers]),
            records(Flow, [Flow(), *(Flow(stream.cluster) for stream in streams)], len(LANES)),
            records(Tally, [Tally() for _ in self.accesses.tallies]),
            records(Transfer, self.transfers),
            accesses,
            shapes,
            rectangles,
            L2(records(Fill, [cells.fill]), records(Grid, [*cells.grids.values()]), *map(flat, cells.arrays())),
            flat(shared),
            *(flat(np.zeros(len(cells.state), type_)) for type_ in (np.int32, np.int32, np.int64)),
        )
        return self.memory

    def tables(self, records: Records) -> list[Any]:
        """Those that no launch changes."""
        own = self.accesses
        return [records(Access, own.table), records(Shape, own.shapes), records(Rectangle, own.rectangles)]

    def traffic(self) -> Traffic:
        accounts = {
            key: Account(*(_read(tally, name) for name in Account._fields))
            for key, tally in zip(self.accesses.tallies, self.memory.tallies, strict=True)
        }
        moved, servers = sum(each.hbm_read + each.hbm_write for each in accounts.values()), self.memory.servers[0]
        return Traffic(
            MappingProxyType(accounts), _read(servers, "l2_time"), moved * self.per_byte, _read(servers, "hbm_free")
        )

    def _transfer(self, kind: Kind) -> Transfer:
        costs, chip, demand = self.costs, self.costs.chip, kind.demand
        assert demand.path and demand.bursts
        path: GmPath = getattr(chip.paths, demand.path)
        requests, size, _ = costs.requests(demand)
        pieces = max(1, ceil_div(size, chip.l2.piece))
        l2_time = size * costs.per_byte(chip.l2.bandwidth) * self._aliasing(*demand.bursts)
        return Transfer(
            kind.reads,
            kind.writes,
            kind.bypass,
            _PATHS.index(demand.path),
            pieces,
            *costs.of_demand(demand, kind.repeats),
            l2_time=ceil(l2_time / pieces) * (kind.reads + kind.writes),
            shared_time=ticks(size / path.shared_rate / pieces) if path.shared_rate else 0,
            window=requests / path.outstanding / pieces if path.outstanding else 0,
            request_time=requests * chip.hbm.request_time * costs.ticks_per_ns / pieces,
            miss_time=ticks(requests * path.miss_time / pieces),
            same_address_cost=path.same_address_cost,
            tail=chip.hbm.latency_spread * (_slowest_of(ceil_div(size, chip.l2.line)) - 1),
        )

    def _aliasing(self, count: int, length: int, pitch: int) -> float:
        """Bursts that lie a large power of two apart crowd into some of L2's slices. Long ones spread again."""
        l2 = self.costs.chip.l2
        if count == 1 or length >= abs(pitch):
            return 1
        return 1 + (l2.aliasing_cost - 1) * min(
            1, (pitch & -pitch) / l2.aliasing_pitch * l2.line / max(length, l2.line)
        )

    def _longest(self, kind: Kind, own: Transfer) -> float:
        """More than all the accesses of this kind can take, one after another."""
        hbm, size = self.costs.chip.hbm, self.costs.requests(kind.demand).size + self.accesses.sector
        trip = own.l2_time + own.shared_time + own.request_time + own.miss_time + own.latency
        trip += self.costs.from_ns(hbm.latency) * hbm.loaded_latency * (1 + own.tail)
        trip += size * self.per_byte * (own.same_address_cost + hbm.write_cost) / own.pieces
        return self.accesses.uses[kind] * (own.hold + own.pieces * trip * (1 + own.window))


def _read(record: Any, name: str) -> int:
    """From either engine's table."""
    return int(record[name] if isinstance(record, np.void) else getattr(record, name))


def _slowest_of(lines: int) -> float:
    """The expected longest of so many exponential waits, over their mean: the harmonic number."""
    return log(lines + 0.5) + np.euler_gamma if lines > 1 else 1
