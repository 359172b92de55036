"""L2 and HBM, which all cores share. Each serves transfers one after another, in the order of their starts."""

from collections import OrderedDict
from dataclasses import dataclass
from math import ceil, exp

from perfmodel.chip.model import GmPath
from perfmodel.program.instructions import Copy
from perfmodel.program.spans import Origin
from perfmodel.program.tensors import Tensor
from perfmodel.sim.costs import Costs, ticks
from perfmodel.sim.l2 import L2, Grid, Key


@dataclass(slots=True)
class Account:
    """One tensor's GM traffic in one phase of the kernel: bytes, and ticks for the times."""

    l2_read: int = 0
    hbm_read: int = 0
    hbm_write: int = 0
    """Its writes that bypass L2, and the dirty lines of any tensor that its accesses push out."""
    first: int = -1
    last: int = 0


class Transfer:
    """All that is known of a GM copy before it runs."""

    def __init__(self, copy: Copy, memory: "SharedMemory") -> None:
        region, costs = copy.region, memory.costs
        assert region is not None
        tensor, layout = region.tensor, region.tensor.layout
        self.hold, self.latency = costs.of(copy)
        self.write, self.bypass = region is copy.dst, copy.bypass_l2
        self.path: GmPath = getattr(costs.chip.paths, copy.path)
        requests = costs.requests(region)
        self.l2_time = ceil(requests.size * memory.l2_per_byte)
        self.port_time = ticks(requests.size / self.path.shared_rate) if self.path.shared_rate else 0
        self.ports = memory.ports.setdefault(copy.path, {})
        self.hbm_overhead = requests.number * costs.chip.hbm.request_time * costs.ticks_per_ns
        self.miss_time = ticks(requests.number * self.path.miss_time)
        """What it holds its pipe longer if every request misses."""
        self.grid = memory.grid(tensor)
        self.account = memory.accounts.setdefault((copy.phase, tensor.name), Account())
        rows = region.row_axis, region.row, region.rows
        columns = region.column_axis, region.column, region.columns
        major, minor = (columns, rows) if layout.transposed else (rows, columns)
        self.geometry = (*major, layout.fold, *minor, tensor.dtype.bits * layout.fold, 8 * costs.chip.l2.sector)


class SharedMemory:
    def __init__(self, costs: Costs) -> None:
        chip = costs.chip
        self.costs = costs
        self.l2 = L2(chip.l2.capacity)
        self.l2_per_byte = costs.per_byte(chip.l2.bandwidth)
        self.hbm_per_byte = costs.per_byte(chip.hbm.bandwidth * chip.hbm.efficiency)
        self.hbm_write_cost = chip.hbm.write_cost
        self.hbm_slowing, self.load_window = chip.hbm.loaded_latency - 1, costs.from_ns(chip.hbm.load_window)
        self.hbm_latency = costs.from_ns(chip.hbm.latency)
        self.grids: dict[Tensor, Grid] = {}
        self.restart()

    def restart(self) -> None:
        """A new launch, which finds in L2 what the last one left."""
        self.l2_free = self.hbm_free = 0
        self.load, self.load_time = 0.0, 0
        """The share of the recent past for which HBM was busy, and when that was so."""
        self.ports: dict[str, dict[int, int]] = {}
        """When each shared port is free, by path and AI core."""
        self.stall = 0
        """What misses added to the last transfer's hold on its pipe."""
        self.uncached: OrderedDict[Key, int] = OrderedDict()
        """The reads past L2 that HBM is serving, and when each ends."""
        self.accounts: dict[tuple[str, str], Account] = {}
        """By phase and tensor."""
        self.l2.restart()

    def grid(self, tensor: Tensor) -> Grid:
        if tensor not in self.grids:
            self.grids[tensor] = Grid(tensor.nbytes // tensor.pitch, tensor.pitch, self.costs.chip.l2.sector)
        return self.grids[tensor]

    def admit(self, transfer: Transfer, origin: Origin, start: int, cluster: int) -> tuple[int, int]:
        """Fixes when the pipe is free again and when the copy is complete. Starts must not go back in time."""
        major_axis, top, rows, fold, minor_axis, left, columns, bits, sector_bits = transfer.geometry
        top += origin[major_axis]
        left += origin[minor_axis]
        bottom, right = -(-(top + rows) // fold), -(-(left + columns) * bits // sector_bits)
        top //= fold
        left = left * bits // sector_bits
        grid, account, write = transfer.grid, transfer.account, transfer.write
        key = grid, top, bottom, left, right

        free = self.l2_free = (start if start > self.l2_free else self.l2_free) + transfer.l2_time
        if free < start + transfer.hold:
            free = start + transfer.hold
        if transfer.port_time:
            transfer.ports[cluster] = max(start, transfer.ports.get(cluster, 0)) + transfer.port_time
            free = max(free, transfer.ports[cluster])

        batch = None
        size = (bottom - top) * (right - left) * grid.unit
        if transfer.bypass:
            fetched, written = (0, size) if write else (self.l2.peek(key), 0)
        else:
            batch, fetched, written = self.l2.touch(key, write)
        if write:
            fetched = 0
        else:
            account.l2_read += size

        if written:
            account.hbm_write += written
            free = max(free, self._occupy_hbm(start, written * self.hbm_write_cost * self.hbm_per_byte))
        arrived = free
        if fetched:
            account.hbm_read += fetched
            served, latency = self._fetch(transfer, key, start, fetched, size)
            if free < served:
                free = served
            arrived = free + latency
            if batch is not None:
                batch.ready = served + latency
        elif batch is not None and batch.ready > free and not write:
            # Another copy is fetching these lines, and requests for one address go one at a time.
            arrived = free = batch.ready

        end = arrived + transfer.latency
        if account.first < 0:
            account.first = start
        if end > account.last:
            account.last = end
        return free, end

    def _fetch(self, transfer: Transfer, key: Key, start: int, fetched: int, size: int) -> tuple[int, int]:
        """When HBM has served a read's misses, and how much later the last of them arrives."""
        service = fetched * self.hbm_per_byte + transfer.hbm_overhead * fetched / size
        if transfer.bypass and self._being_served(key, start):
            service *= transfer.path.same_address_cost
        served = self._occupy_hbm(start, service)
        slowing = 1 + self.hbm_slowing * (self.load if self.load < 1 else 1)
        self.stall, latency = int(transfer.miss_time * slowing * fetched / size), int(self.hbm_latency * slowing)
        if served < start + transfer.hold + self.stall:
            served = start + transfer.hold + self.stall
        if transfer.bypass:
            self.uncached[key] = served + latency
            self.uncached.move_to_end(key)
        return served, latency

    def _occupy_hbm(self, start: int, service: float) -> int:
        self.load = self.load * exp((self.load_time - start) / self.load_window) + service / self.load_window
        self.load_time = start
        self.hbm_free = (start if start > self.hbm_free else self.hbm_free) + ceil(service)
        return self.hbm_free

    def _being_served(self, key: Key, now: int) -> bool:
        while self.uncached and next(iter(self.uncached.values())) <= now:
            self.uncached.popitem(last=False)
        return self.uncached.get(key, 0) > now
