"""L2 and HBM, which all cores share. Each serves transfers one after another, in the order of their starts."""

from collections import OrderedDict
from dataclasses import astuple, dataclass
from itertools import product
from math import ceil, exp
from types import MappingProxyType
from typing import Any, Protocol

from perfmodel.base.arith import ceil_div
from perfmodel.chip.model import GmPath
from perfmodel.program.spans import Origin
from perfmodel.program.tensors import Allocation, Region
from perfmodel.program.work import Copy, Work
from perfmodel.sim.costs import Costs, ticks
from perfmodel.sim.l2 import Batch, Grid, Key, L2Contents
from perfmodel.sim.records import Account, Traffic


class MemorySystem(Protocol):
    """All that either engine knows of L2 and HBM. A Device takes any class with these five methods."""

    def restart(self) -> None:
        """A new launch, whose clock starts at 0. It finds in L2 what the last one left."""

    def hold(self, work: Work, origin: Origin) -> None:
        """The allocation that an instruction touches is in L2, as if it had just been written."""

    def prepare(self, work: Work) -> Any:
        """What `admit` needs to know of an instruction, or None if it does not reach L2."""

    def admit(self, transfer: Any, origin: Origin, start: int, cluster: int) -> tuple[int, int, int, int, int]:
        """The `free`, `end`, `hbm_bytes`, `hbm_free` and `stall` of its Event. Starts never go back in time."""

    def traffic(self) -> Traffic:
        """Since the restart."""


@dataclass(slots=True)
class _Tally:
    l2_read: int = 0
    hbm_read: int = 0
    hbm_write: int = 0
    first: int = -1
    last: int = 0


class Transfer:
    """All that is known of an access to GM before it runs."""

    def __init__(self, work: Work, region: Region, memory: "SharedMemory") -> None:
        costs, tensor, demand = memory.costs, region.tensor, work.demand
        assert demand.path and demand.bursts
        self.hold, self.latency = costs.of_demand(demand, work.repeats)
        self.write, self.read = region in work.writes, region in work.reads  # an atomic does both, in L2
        self.bypass = isinstance(work, Copy) and work.bypass_l2
        self.path: GmPath = getattr(costs.chip.paths, demand.path)
        requests = costs.requests(*demand.bursts)
        self.l2_time = ceil(requests.size * memory.l2_per_byte) * (self.read + self.write)
        self.port_time = ticks(requests.size / self.path.shared_rate) if self.path.shared_rate else 0
        self.ports = memory.ports.setdefault(demand.path, {})
        self.hbm_overhead = requests.number * costs.chip.hbm.request_time * costs.ticks_per_ns
        self.miss_time = ticks(requests.number * self.path.miss_time)
        """What it holds its pipe longer if every request misses."""
        self.region, self.grid = region, memory.grid(tensor.allocation)
        self.tally = memory.tallies.setdefault((work.phase, tensor.name), _Tally())
        self.geometry = None
        """For the usual copy, whose rows are those of the grid: its one rectangle, without asking its footprint."""
        if not (region.pattern or tensor.offset) and tensor.pitch == self.grid.pitch:
            (transposed, fold, _), sector_bits = tensor.layout, 8 * costs.chip.l2.sector
            self.geometry = transposed, region.rows, region.columns, fold, tensor.dtype.bits * fold, sector_bits


class SharedMemory:
    def __init__(self, costs: Costs) -> None:
        chip = costs.chip
        self.costs = costs
        self.l2 = L2Contents(chip.l2.capacity)
        self.l2_per_byte = costs.per_byte(chip.l2.bandwidth)
        self.hbm_per_byte = costs.per_byte(chip.hbm.bandwidth * chip.hbm.efficiency)
        self.hbm_write_cost = chip.hbm.write_cost
        self.hbm_slowing, self.load_window = chip.hbm.loaded_latency - 1, costs.from_ns(chip.hbm.load_window)
        self.hbm_latency = costs.from_ns(chip.hbm.latency)
        self.grids: dict[Allocation, Grid] = {}
        self.restart()

    def restart(self) -> None:
        self.l2_free = self.l2_time = self.hbm_free = 0
        self.load, self.load_time = 0.0, 0
        """The share of the recent past for which HBM was busy, and when that was so."""
        self.ports: dict[str, dict[int, int]] = {}
        """When each shared port is free, by path and AI core."""
        self.uncached: OrderedDict[Key, int] = OrderedDict()
        """The reads past L2 that HBM is serving, and when each ends."""
        self.tallies: dict[tuple[str, str], _Tally] = {}
        self.l2.restart()

    def grid(self, allocation: Allocation) -> Grid:
        if allocation not in self.grids:
            pitch = allocation.pitch
            self.grids[allocation] = Grid(ceil_div(allocation.size, pitch), pitch, self.costs.chip.l2.sector)
        return self.grids[allocation]

    def hold(self, work: Work, origin: Origin) -> None:
        """Writes into L2, in no time, the whole allocation that an instruction touches."""
        assert work.region
        grid, top, bottom, left, right = self._rectangles(Transfer(work, work.region, self), origin)[0]
        grid.pieces(top, bottom, left, right)  # which shapes its cells for such accesses
        columns = ceil_div(grid.pitch, grid.unit)
        for row, column in product(range(0, grid.rows, grid.height), range(0, columns, grid.width)):
            self.l2.touch(
                (grid, row, min(row + grid.height, grid.rows), column, min(column + grid.width, columns)), True
            )

    def prepare(self, work: Work) -> Transfer | None:
        return Transfer(work, region, self) if (region := work.region) and work.demand.bursts else None

    def traffic(self) -> Traffic:
        accounts = {key: Account(*astuple(tally)) for key, tally in self.tallies.items()}
        moved = sum(account.hbm_read + account.hbm_write for account in accounts.values())
        return Traffic(MappingProxyType(accounts), self.l2_time, moved * self.hbm_per_byte)

    def admit(self, transfer: Transfer, origin: Origin, start: int, cluster: int) -> tuple[int, int, int, int, int]:
        self.l2_time += transfer.l2_time
        free = self.l2_free = (start if start > self.l2_free else self.l2_free) + transfer.l2_time
        if free < start + transfer.hold:
            free = start + transfer.hold
        if transfer.port_time:
            port_free = transfer.ports.get(cluster, 0)
            port_free = transfer.ports[cluster] = (start if start > port_free else port_free) + transfer.port_time
            if free < port_free:
                free = port_free

        tally, keys = transfer.tally, self._rectangles(transfer, origin)
        size = fetched = written = ready = hbm_free = stall = 0
        missed: list[Batch] = []
        for key in keys:
            size += (key[2] - key[1]) * (key[4] - key[3]) * transfer.grid.unit
            if transfer.bypass:
                fetched += self.l2.peek(key)
                continue
            batch, absent, pushed_out = self.l2.touch(key, transfer.write)
            written += pushed_out
            if absent:
                fetched += absent
                missed.append(batch)
            elif batch.ready > ready:
                ready = batch.ready
        if transfer.bypass and transfer.write:
            written = size
        if transfer.read:
            tally.l2_read += size
        else:  # a write allocates without a fetch
            fetched = ready = 0

        if written:
            tally.hbm_write += written
            hbm_free = self._occupy_hbm(start, written * self.hbm_write_cost * self.hbm_per_byte)
            free = max(free, hbm_free)
        arrived = free
        if fetched:
            tally.hbm_read += fetched
            served, stall, latency = self._fetch(transfer, keys[0], start, fetched, size)
            if free < served:
                free = served
            arrived, hbm_free = free + latency, self.hbm_free
            for batch in missed:
                batch.ready = served + latency
        elif ready > free:  # another copy is fetching these lines, and requests for one address go one at a time
            arrived = free = ready

        end = arrived + transfer.latency
        if tally.first < 0:
            tally.first = start
        if end > tally.last:
            tally.last = end
        return free, end, fetched, hbm_free, stall

    def _rectangles(self, transfer: Transfer, origin: Origin) -> list[Key]:
        """Of sectors."""
        region, grid = transfer.region, transfer.grid
        if transfer.geometry is None:
            return [
                (grid, *each) for each in region.footprint(origin).rectangles(grid.pitch, self.costs.chip.l2.sector)
            ]
        transposed, rows, columns, fold, bits, sector_bits = transfer.geometry
        top, left = region.corner(origin)
        if transposed:
            top, left, rows, columns = left, top, columns, rows
        bottom, right = -(-(top + rows) // fold), -(-(left + columns) * bits // sector_bits)
        return [(grid, top // fold, bottom, left * bits // sector_bits, right)]

    def _fetch(self, transfer: Transfer, key: Key, start: int, fetched: int, size: int) -> tuple[int, int, int]:
        """When HBM has served a read's misses, how they stall its pipe, and how much later the last one arrives."""
        service = fetched * self.hbm_per_byte + transfer.hbm_overhead * fetched / size
        if transfer.bypass and self._being_served(key, start):
            service *= transfer.path.same_address_cost
        served = self._occupy_hbm(start, service)
        slowing = 1 + self.hbm_slowing * (self.load if self.load < 1 else 1)
        stall, latency = int(transfer.miss_time * slowing * fetched / size), int(self.hbm_latency * slowing)
        if served < start + transfer.hold + stall:
            served = start + transfer.hold + stall
        if transfer.bypass:
            self.uncached[key] = served + latency
            self.uncached.move_to_end(key)
        return served, stall, latency

    def _occupy_hbm(self, start: int, service: float) -> int:
        self.load = self.load * exp((self.load_time - start) / self.load_window) + service / self.load_window
        self.load_time = start
        self.hbm_free = (start if start > self.hbm_free else self.hbm_free) + ceil(service)
        return self.hbm_free

    def _being_served(self, key: Key, now: int) -> bool:
        while self.uncached and next(iter(self.uncached.values())) <= now:
            self.uncached.popitem(last=False)
        return self.uncached.get(key, 0) > now
