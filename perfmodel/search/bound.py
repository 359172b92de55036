"""Lower bounds on a task's time, from its recorded program. They leave out only what can add to the time."""

from collections import Counter, defaultdict
from functools import cache
from math import prod

from perfmodel.chip import Chip
from perfmodel.program.instructions import AnyFlag, Barrier, CrossFlag, Flag, SetFlag, WaitFlag
from perfmodel.program.program import Program, Stream, Template
from perfmodel.program.units import Pipe
from perfmodel.program.work import Work
from perfmodel.sim.costs import Costs, ticks


def bound_us(program: Program, chip: Chip) -> float:
    """The longer of L2's work and the busiest core's longest chain of instructions."""
    costs = Costs(chip)
    chains = _Chains(program, costs)
    busiest = max(program.streams, key=chains.busiest_pipe)
    for partner in chains.partners(busiest):
        chains.follow(partner)
    moved = sum(uses * work.demand.nbytes for work, uses in program.work() if work.region)
    return _task_us(costs, max(chains.follow(busiest), moved * costs.per_byte(chip.l2.bandwidth)))


def work_bound_us(program: Program, chip: Chip, warm: bool) -> float:
    """For every program that does the same useful MACs as this one, and moves all of its inputs and outputs."""
    costs = Costs(chip)
    demands = [(work.demand, uses) for work, uses in program.work()]
    cycles = sum(uses * own.macs / (chip.cube.rates[own.cube_type] or 1) for own, uses in demands if own.cube_type)
    sizes: Counter[str] = Counter()
    for tensor in program.tensors.values():
        sizes[tensor.role] += 0 if tensor.is_workspace else tensor.dtype.bytes(prod(tensor.shape))
    # What L2 does not hold at the start must be read, and what it cannot hold at the end must be written.
    read = max(0, sizes["input"] - chip.l2.capacity) if warm else sizes["input"]
    written = max(0, sizes["output"] - chip.l2.capacity) * min(1, chip.hbm.write_cost)
    hbm = (read + written) * costs.per_byte(chip.hbm.bandwidth * chip.hbm.efficiency)
    l2 = sizes.total() * costs.per_byte(chip.l2.bandwidth)
    return _task_us(costs, max(ticks(cycles / chip.cube_cores), hbm, l2))


def _task_us(costs: Costs, time: float) -> float:
    return costs.to_us(costs.from_ns(costs.chip.launch.dispatch) + time + costs.completion)


class _Chains:
    """The earliest times of instructions, in one pass over a core's stream, if memory never kept one waiting.

    A wait whose set has not been met yet costs nothing, so that no pass need stop.
    """

    def __init__(self, program: Program, costs: Costs) -> None:
        self.costs, self.cost, self.holds = costs, cache(costs.of), cache(self._holds)
        self.senders = {receiver: relay.senders for relay in program.relays for receiver in relay.receivers}
        self.sets: dict[Stream, defaultdict[AnyFlag, list[int]]] = {}
        """When each flag was set, on the cores that have been followed."""

    def busiest_pipe(self, stream: Stream) -> int:
        holds = [(uses, self.holds(template)) for template, uses in stream.uses.items()]
        return max(sum(uses * own[pipe] for uses, own in holds) for pipe in Pipe)

    def partners(self, stream: Stream) -> list[Stream]:
        """The other cores of its AI core that signal to it."""
        own = (senders for (receiver, flag), senders in self.senders.items() if receiver is stream and flag.mode)
        return list(dict.fromkeys(sender for senders in own for sender, _ in senders if sender is not stream))

    def follow(self, stream: Stream) -> int:
        """When its last instruction ends."""
        costs, ambiguous = self.costs, _set_by_several_pipes(stream)
        sets = self.sets[stream] = defaultdict(list)
        waits: Counter[tuple[Pipe, AnyFlag]] = Counter()
        leaders: dict[Flag, tuple[int, int]] = {}
        free, done, issued = dict.fromkeys(Pipe, 0), dict.fromkeys(Pipe, 0), 0
        for template, _ in stream.steps:
            for each in template.instructions:
                pipe = each.pipe
                issued += costs.issue(each)
                if isinstance(each, WaitFlag):
                    flag, number = each.flag, waits[pipe, each.flag]
                    waits[pipe, flag] = number + 1
                    if isinstance(flag, CrossFlag):
                        free[pipe] = max(free[pipe], self._relayed(stream, flag, number))
                    elif 0 <= (number := number - flag.raised) < len(sets[flag]):
                        free[pipe] = max(free[pipe], sets[flag][number] + costs.signal(flag.source, flag.target))
                    if pipe is Pipe.S:
                        issued = max(issued, free[pipe])
                elif isinstance(each, SetFlag):
                    if each.flag not in ambiguous:
                        sets[each.flag].append(max(issued, free[pipe], done[pipe]))
                elif isinstance(each, Work):
                    hold, latency = self.cost(each)
                    leader_begin, leader_end = leaders.pop(each.trails, (0, 0)) if each.trails else (0, 0)
                    begin = max(issued, free[pipe], leader_begin)
                    free[pipe] = max(begin + hold, leader_end)
                    done[pipe] = max(done[pipe], free[pipe] + latency)
                    if pipe is Pipe.S:
                        issued = done[pipe]
                    if each.leads:
                        leaders.setdefault(each.leads, (begin, free[pipe]))
                elif isinstance(each, Barrier):
                    if pipe is Pipe.S:
                        issued = max(issued, *free.values(), *done.values())
                    free[pipe] = max(free[pipe], done[pipe])
        return max(issued, *free.values(), *done.values())

    def _relayed(self, stream: Stream, flag: CrossFlag, number: int) -> int:
        """When the cross-core counter has gone up that many times and once more."""
        latency = self.costs.relay(flag)
        known = (self.sets[core][own] for core, own in self.senders.get((stream, flag), ()) if core in self.sets)
        return max((times[number] + latency for times in known if number < len(times)), default=0)

    def _holds(self, template: Template) -> Counter[Pipe]:
        holds: Counter[Pipe] = Counter()
        for work in template.instructions:
            if isinstance(work, Work):
                holds[work.pipe] += self.cost(work).hold
        return holds


def _set_by_several_pipes(stream: Stream) -> set[AnyFlag]:
    """Program order does not say which of such a flag's sets comes first."""
    setters = {(i.flag, i.pipe) for template in stream.uses for i in template.instructions if isinstance(i, SetFlag)}
    return {flag for flag, pipes in Counter(flag for flag, _ in setters).items() if pipes > 1}
