"""What each instruction costs on an idle chip. Time is counted in whole ticks."""

from collections.abc import Iterator
from functools import cache
from math import ceil, gcd
from typing import NamedTuple

from perfmodel.base.arith import ceil_div, round_up
from perfmodel.chip import Chip
from perfmodel.chip.model import DataPath, GmPath, L0Path
from perfmodel.numerics.layouts import BLOCK_BYTES, REPEAT_BYTES
from perfmodel.program.banks import Waits
from perfmodel.program.instructions import BlockStart, CrossFlag, Instruction, ScalarWork
from perfmodel.program.program import Stream
from perfmodel.program.units import Pipe
from perfmodel.program.work import Demand, Loop, Work

TICKS_PER_CYCLE = 1024
MAX_TICKS = 2**61  # some weeks. Two such times can be added in 64 bits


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
        self.init, self.completion = self.from_ns(chip.launch.init), self.from_ns(chip.launch.completion)
        self._flag, self._instruction = ticks(chip.scalar.flag), ticks(chip.scalar.instruction)
        self._flag_latency = ticks(chip.sync.flag_latency)
        self.requests, self.of_demand = cache(self._requests), cache(self._cost)

    def from_ns(self, nanoseconds: float) -> int:
        return ticks(nanoseconds * self.chip.clock / 1e9)

    def to_us(self, time: float) -> float:
        return time / TICKS_PER_CYCLE / self.chip.clock * 1e6

    def per_byte(self, bytes_per_second: float) -> float:
        return TICKS_PER_CYCLE * self.chip.clock / bytes_per_second

    def start(self, stream: Stream) -> int:
        return self.from_ns(self.chip.launch.dispatch + stream.cluster * self.chip.launch.per_core)

    def issue(self, instruction: Instruction) -> int:
        """The scalar unit's time to prepare it."""
        if isinstance(instruction, Work):
            return 0 if instruction.pipe is Pipe.S else self._instruction * instruction.repeats
        if isinstance(instruction, ScalarWork):
            return ticks(instruction.cycles)
        return self.init if isinstance(instruction, BlockStart) else self._flag

    def places(self, work: Work) -> int:
        """In its pipe's queue: one for each instruction that it stands for."""
        return min(max(1, work.repeats), self.chip.scalar.queue_depth)

    def signal(self, source: Pipe, target: Pipe) -> int:
        """From a set to when its wait can pass."""
        return 0 if source is target else self._flag_latency

    def relay(self, flag: CrossFlag) -> int:
        """From the last sender's set to when the receivers' waits can pass."""
        return ticks(self.chip.sync.cross_core_latency if flag.mode else self.chip.sync.all_cores_latency)

    def unit_flag_lag(self, leader: Work) -> int:
        """An Mmad fills L0C after its latency. FixPipe empties it before its own."""
        return ticks(self.chip.cube.latency) if leader.pipe is Pipe.M else 0

    def of(self, work: Work) -> Cost:
        return self.of_demand(work.demand, work.repeats)

    def _cost(self, demand: Demand, repeats: int) -> Cost:
        cycles, latency = demand.scalar_accesses * self.chip.scalar.access, 0.0
        if demand.path:
            path: DataPath = getattr(self.chip.paths, demand.path)
            cycles, latency = cycles + max(self._copy_cycles(demand, path), repeats * path.interval), path.latency
        if demand.cube_type:
            cube, rate = self.chip.cube, self.chip.cube.rates[demand.cube_type]
            assert rate is not None
            cycles, latency = demand.padded_macs / rate + repeats * cube.overhead, cube.latency
        if demand.loops:
            cycles = self._vector_cycles(demand, repeats)
        return Cost(ticks(cycles), ticks(latency))

    def _requests(self, demand: Demand) -> Requests:
        assert demand.path and demand.bursts
        l2, path, (count, length, pitch) = self.chip.l2, getattr(self.chip.paths, demand.path), demand.bursts
        largest = (demand.converts and path.converting_request) or path.largest_request or l2.line
        if count == 1 or length == pitch:
            return Requests(ceil_div(count * length, largest), round_up(count * length, l2.request), 0)
        starts = range(0, l2.request, gcd(pitch, l2.request))
        size = count * sum(round_up(start + length, l2.request) for start in starts) // len(starts)
        unaligned = count * sum(start % BLOCK_BYTES > 0 for start in starts) / len(starts)
        return Requests(size // max(l2.request, gcd(length, pitch, largest)), size, unaligned)

    def _copy_cycles(self, demand: Demand, path: DataPath) -> float:
        paths, cycles = self.chip.paths, demand.nbytes / path.rate / demand.ports
        if demand.bursts and isinstance(path, GmPath):
            (count, size, unaligned), (rows, length, _) = self.requests(demand), demand.bursts
            if demand.converts:  # it writes each row's blocks to their fractals, and spends nothing on the rest
                cycles = rows * (path.row_time + round_up(length, BLOCK_BYTES) / path.rate)
            else:
                cycles = size / path.rate
            cycles = max(cycles, count * path.request_time) + unaligned * path.unaligned_time
        elif demand.transposes_bytes and isinstance(path, L0Path):
            cycles = demand.nbytes / min(path.rate, path.transposing_rate or path.rate)
        cycles += sum(waits.cycles for waits in self._waits(demand)) * demand.nbytes / REPEAT_BYTES
        if paths.l1_to_mx:
            cycles += demand.scale_bytes / paths.l1_to_mx.rate
        # MTE2 has priority in a bank. A pipe that runs ahead cannot see when, so it pays the expected stall.
        return cycles * (1 + demand.bank_contention * paths.gm_to_l1.rate / self.chip.l1_banks.width)

    def conflict(self, work: Work) -> int:
        """The part of its hold that is due to conflicts in UB's banks."""
        if not work.banking:
            return 0
        avoided = work.demand._replace(waits=tuple(waits.avoided for waits, _ in work.banking))
        return self.of(work).hold - self.of_demand(avoided, work.repeats).hold

    def iterations(self, work: Work) -> Iterator[tuple[float, float, float]]:
        """For each of its `banking`: the iterations, and the cycles of one, with the conflicts and without."""
        demand = work.demand
        for loop, waits in zip(demand.loops, self._waits(demand), strict=False):
            yield loop.iterations, self._iteration_cycles(loop, waits), self._iteration_cycles(loop, waits.avoided)
        if demand.waits and not demand.loops:
            without = REPEAT_BYTES / self.chip.paths.ub_to_ub.rate
            count = demand.nbytes / REPEAT_BYTES
            yield count, without + self.conflict(work) / TICKS_PER_CYCLE / count, without

    def _waits(self, demand: Demand) -> list[Waits]:
        return [waits if self.chip.ub_banks.conflicts else waits.avoided for waits in demand.waits]

    def _vector_cycles(self, demand: Demand, launches: int) -> float:
        vector, loops = self.chip.vector, demand.loops
        if vector.style == "memory":
            launches = max(launches, sum(len(loop.ops) or 1 for loop in loops))
        waits = self._waits(demand) or [Waits()] * len(loops)
        return launches * vector.launch + sum(
            loop.iterations * self._iteration_cycles(loop, own) for loop, own in zip(loops, waits, strict=True)
        )

    def _iteration_cycles(self, loop: Loop, waits: Waits) -> float:
        return (self._pass_cycles if self.chip.vector.style == "memory" else self._loop_cycles)(loop, waits)

    def _pass_cycles(self, loop: Loop, waits: Waits) -> float:
        """Sources whose addresses are not known are taken to share a group, as buffers of round sizes do."""
        ops = [self.chip.vector.ops[name] for name in loop.ops or ("store",)]
        if waits.sources is None:
            return sum(op.interval for op in ops) + waits.cycles
        (op,) = ops
        return max(op.interval * min(1, waits.sources / op.sources), waits.cycles and 1 + waits.cycles)

    def _loop_cycles(self, loop: Loop, waits: Waits) -> float:
        """An iteration takes the longer of its pressure on the ports and its share of the dependent chain."""
        vector = self.chip.vector
        ops, load, store = vector.ops, vector.ops["load"], vector.ops["store"]
        used = [ops[name] for name in loop.ops]
        pressure = max(
            len(used) / vector.ports,
            max(sum(op.interval for op in used if op.ports == 1), bool(waits.cycles)) + waits.cycles,
            sum(op.interval / op.ports for op in used if op.interval > 1),  # a slow unit leaves its port free
            ceil_div(loop.loads + loop.stores, vector.ub_accesses),
            loop.loads * load.interval / load.ports,
            loop.stores * store.interval / store.ports,
        )
        chain = load.latency + sum(ops[name].latency for name in loop.chain or loop.ops) + store.latency
        in_flight = 1 + vector.window / max(1, len(loop.ops) + loop.loads + loop.stores)
        return max(pressure, chain / in_flight)
