"""What each instruction costs on an idle chip. Time is counted in whole ticks."""

from functools import cache
from math import ceil, gcd
from typing import NamedTuple

from perfmodel.base.arith import ceil_div, round_up
from perfmodel.chip import Chip
from perfmodel.chip.model import DataPath, GmPath, L0Path
from perfmodel.numerics.layouts import BLOCK_BYTES, FRACTAL_ROWS, c0
from perfmodel.program.instructions import Copy, Loop, Mmad, VectorFunction, Work
from perfmodel.program.tensors import Region
from perfmodel.program.tiles import Tile
from perfmodel.program.units import Memory

TICKS_PER_CYCLE = 1024


def ticks(cycles: float) -> int:
    return ceil(cycles * TICKS_PER_CYCLE)


class Cost(NamedTuple):
    hold: int
    """Until the pipe can start its next instruction. A busy L2 or HBM adds to it."""
    latency: int
    """From then until the result is there."""


class Requests(NamedTuple):
    """What a GM copy asks of L2."""

    number: int
    size: int
    """In bytes: whole requests, and more where bursts straddle them."""
    unaligned_bursts: float


class Costs:
    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        self.ticks_per_ns = TICKS_PER_CYCLE * chip.clock / 1e9
        self.loop_cycles = cache(self._loop_cycles)
        self._requests = cache(self._count_requests)

    def from_ns(self, nanoseconds: float) -> int:
        return ticks(nanoseconds * self.chip.clock / 1e9)

    def to_us(self, time: float) -> float:
        return time / TICKS_PER_CYCLE / self.chip.clock * 1e6

    def per_byte(self, bytes_per_second: float) -> float:
        return TICKS_PER_CYCLE * self.chip.clock / bytes_per_second

    def of(self, work: Work) -> Cost:
        if isinstance(work, Copy):
            return self._copy(work)
        if isinstance(work, Mmad):
            cube = self.chip.cube
            return Cost(ticks(self.mac_cycles(work) + work.repeats * cube.overhead), ticks(cube.latency))
        assert isinstance(work, VectorFunction)
        return Cost(ticks(self._vector_cycles(work)), 0)

    def mac_cycles(self, mmad: Mmad) -> float:
        """The cube works on whole fractals."""
        rate = self.chip.cube.rates[mmad.a.dtype.name]
        assert rate is not None
        return padded_macs(mmad) / rate

    def requests(self, region: Region) -> Requests:
        return self._requests(*region.bursts, region.tensor.pitch)

    def _count_requests(self, count: int, length: int, pitch: int) -> Requests:
        l2 = self.chip.l2
        if count == 1 or length == pitch:
            return Requests(ceil_div(count * length, l2.line), round_up(count * length, l2.request), 0)
        starts = range(0, l2.request, gcd(pitch, l2.request))
        size = count * sum(round_up(start + length, l2.request) for start in starts) // len(starts)
        unaligned = count * sum(start % BLOCK_BYTES > 0 for start in starts) / len(starts)
        return Requests(size // max(l2.request, gcd(length, pitch, l2.line)), size, unaligned)

    def _copy(self, copy: Copy) -> Cost:
        path: DataPath = getattr(self.chip.paths, copy.path)
        cycles = copy.nbytes / path.rate
        if copy.region and isinstance(path, GmPath):
            count, size, unaligned = self.requests(copy.region)
            cycles = max(size / path.rate, count * path.request_time) + unaligned * path.unaligned_time
        elif copy.transpose and copy.dst.dtype.bits <= 8 and isinstance(path, L0Path):
            cycles = copy.nbytes / min(path.rate, path.transposing_rate or path.rate)
        if copy.scales and self.chip.paths.l1_to_mx:
            cycles += copy.scales[0].nbytes / self.chip.paths.l1_to_mx.rate
        if isinstance(copy.src, Tile) and copy.src.memory is Memory.L1:
            # MTE2 has priority in a bank. A pipe that runs ahead cannot see when, so it pays the expected stall.
            cycles *= 1 + copy.src.buffer.contention * self.chip.paths.gm_to_l1.rate / self.chip.l1_banks.width
        return Cost(ticks(max(cycles, copy.repeats * path.interval)), ticks(path.latency))

    def _vector_cycles(self, function: VectorFunction) -> float:
        vector = self.chip.vector
        if vector.style == "register":
            return function.repeats * vector.launch + sum(map(self.loop_cycles, function.loops))
        passes = [(loop.iterations, op) for loop in function.loops for op in loop.ops or ("store",)]
        return max(function.repeats, len(passes)) * vector.launch + sum(
            repeats * vector.ops[op].interval for repeats, op in passes
        )

    def _loop_cycles(self, loop: Loop) -> float:
        """An iteration takes the longer of its pressure on the ports and its share of the dependent chain."""
        vector = self.chip.vector
        ops, load, store = vector.ops, vector.ops["load"], vector.ops["store"]
        used = [ops[name] for name in loop.ops]
        pressure = max(
            len(used) / vector.ports,
            sum(op.interval for op in used if op.ports == 1),
            sum(op.interval / op.ports for op in used if op.interval > 1),  # a slow unit leaves its port free
            ceil_div(loop.loads + loop.stores, vector.ub_accesses),
            loop.loads * load.interval / load.ports,
            loop.stores * store.interval / store.ports,
        )
        chain = load.latency + sum(ops[name].latency for name in loop.chain or loop.ops) + store.latency
        in_flight = 1 + vector.window / max(1, len(loop.ops) + loop.loads + loop.stores)
        return loop.iterations * max(pressure, chain / in_flight)


def padded_macs(mmad: Mmad) -> int:
    m, k, n = mmad.a.rows, mmad.a.columns, mmad.b.columns
    return round_up(m, FRACTAL_ROWS) * round_up(n, FRACTAL_ROWS) * round_up(k, c0(mmad.a.dtype))
