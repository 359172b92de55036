"""A slow second opinion on races: an explicit graph of what precedes what, and every pair of accesses.

It shares nothing with the sanitizer: no vector clocks, no cells, and every core is checked by itself.
"""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from graphlib import TopologicalSorter
from itertools import combinations
from math import ceil

from perfmodel.program.instructions import Barrier, CrossFlag, SetFlag, WaitFlag
from perfmodel.program.program import Template
from perfmodel.program.tensors import Region
from perfmodel.program.units import Memory, Pipe
from perfmodel.program.work import Mmad, Work

START, READ, END = range(3)  # of an instruction. Only the unit flag tells READ from END


class Oracle:
    """Instructions are known by their number in the whole program."""

    def __init__(self, program):
        self.program = program
        self.code = [(stream, *step) for stream in program.streams for step in stream]
        self.signals = self._match()
        self.accesses = defaultdict(list)
        for number, (stream, work, origin) in enumerate(self.code):
            for writes, views in enumerate((work.reads, work.writes) if isinstance(work, Work) else ()):
                for view in views:
                    place, mask = _bytes(stream, view, origin)
                    self.accesses[place].append((number, writes, mask))
        self.conflicts = [
            (place, a, b)
            for place, accesses in self.accesses.items()
            for a, b in combinations(accesses, 2)
            if (a[1] or b[1]) and a[0] != b[0] and a[2] & b[2]
        ]

    def _match(self):
        """For each wait, the sets that release it."""
        sets, waits = defaultdict(list), defaultdict(list)
        for number, (stream, instruction, _) in enumerate(self.code):
            if flag := instruction.flag if isinstance(instruction, SetFlag) else getattr(instruction, "leads", None):
                sets[stream, flag].append(number)
            if flag := instruction.flag if isinstance(instruction, WaitFlag) else getattr(instruction, "trails", None):
                waits[stream, flag].append(number)
        senders = {receiver: relay.senders for relay in self.program.relays for receiver in relay.receivers}
        signals = {}
        for (stream, flag), numbers in waits.items():
            cross = isinstance(flag, CrossFlag)
            for turn, wait in enumerate(numbers[not cross and flag.raised :]):
                signals[wait] = [
                    sets[sender][turn] for sender in (senders[stream, flag] if cross else [(stream, flag)])
                ]
        return signals

    def sites(self):
        """The distinct waits and barriers, each with its instances on all cores."""
        found = defaultdict(set)
        for number, (stream, instruction, _) in enumerate(self.code):
            if isinstance(instruction, WaitFlag | Barrier):
                what = getattr(instruction, "flag", "a barrier")
                found[f"{stream.kind} {instruction.pipe} waits for {what} at {instruction.source}"].add(number)
        return found

    def with_sets(self, waits):
        """The waits and the sets that they take. The first wait on a raised flag orders nothing, and stays."""
        barriers = {wait for wait in waits if isinstance(self.code[wait][1], Barrier)}
        return barriers | {n for wait in waits if wait in self.signals for n in (wait, *self.signals[wait])}

    def without(self, removed):
        """The program, less these instructions."""
        streams, numbers, templates = [], iter(range(len(self.code))), {}
        for stream in self.program.streams:
            steps = []
            for template, origin in stream.steps:
                kept = tuple(i for i in template.instructions if next(numbers) not in removed)
                steps.append((templates.setdefault(kept, Template(list(kept))), origin))
            streams.append(replace(stream, steps=steps))
        return replace(self.program, streams=streams)

    def races(self, removed=frozenset()):
        """The pairs of instructions whose order can change a result."""
        ancestors = self._ancestors(removed)

        def before(a, b):
            return ancestors[3 * b[0] + START] >> 3 * a[0] + (END if a[1] else READ) & 1

        def observed(place, a, b):
            later = [c for c in self.accesses[place] if before(a, c) and before(b, c)]
            for read in (c for c in later if not c[1]):
                live = a[2] & b[2] & read[2]
                for write in (c for c in later if c[1] and before(c, read)):
                    live &= ~write[2]
                if live:
                    return True
            return place[0] is Memory.GM

        return [
            (a[0], b[0])
            for place, a, b in self.conflicts
            if not before(a, b) and not before(b, a) and (a[1] != b[1] or observed(place, a, b))
        ]

    def _ancestors(self, removed):
        graph = {}
        next_start, unfinished, issue = defaultdict(list), defaultdict(list), defaultdict(list)
        for number, (stream, instruction, _) in enumerate(self.code):
            if number in removed:
                continue
            start, read, end = range(3 * number, 3 * number + 3)
            pipe, work = (stream, instruction.pipe), isinstance(instruction, Work)
            graph[start], graph[read], graph[end] = next_start[pipe] + issue[stream], [start], [read]
            for setter in self.signals.get(number, ()):
                graph[start].append(3 * setter + (READ if work and instruction.pipe is Pipe.M else END))
            whole_core = isinstance(instruction, Barrier) and instruction.pipe is Pipe.S
            holds = isinstance(instruction, Barrier) or (work and _keeps_order(instruction))
            if whole_core:
                graph[end] += [node for (core, _), nodes in unfinished.items() if core is stream for node in nodes]
            if holds or isinstance(instruction, SetFlag) or (work and instruction.leads and instruction.pipe is Pipe.M):
                graph[end] += unfinished.pop(pipe, [])
            elif work and instruction.leads:
                graph[read] += [node - END + READ for node in unfinished[pipe]]
            if isinstance(instruction, SetFlag):
                graph[read] += graph[end][1:]
            unfinished[pipe].append(end)
            next_start[pipe] = [end if holds else start]
            if instruction.pipe is Pipe.S and isinstance(instruction, Barrier | WaitFlag):
                issue[stream] = next_start[pipe]
        ancestors = {}
        for node in TopologicalSorter(graph).static_order():
            ancestors[node] = 1 << node
            for parent in graph[node]:
                ancestors[node] |= ancestors[parent]
        return ancestors


def _keeps_order(work):
    if isinstance(work, Mmad):
        return ceil(work.c.rows / 16) * ceil(work.c.columns / 16) >= 10
    return work.pipe is Pipe.V


def _bytes(stream, view, origin):
    """Which memory, and a bit for each of its bytes."""
    bits = view.dtype.bits
    if isinstance(view, Region):
        rows, columns = view.slices(origin)
        pitch = view.tensor.matrix[1] + view.tensor.matrix[1] % 2
        first = rows.start * pitch + columns.start
        return (Memory.GM, view.name), _runs(first * bits, view.rows, view.columns * bits, pitch * bits)
    owner = view.buffer.vector_core if stream.vector_core is None else stream.vector_core
    lines, width = view.stored
    mask = _runs(8 * view.buffer.address + view.start * bits, lines, width * bits, view.pitch * bits)
    return (view.memory, stream.cluster, owner if view.memory is Memory.UB else 0), mask


@cache
def _runs(first, count, length, pitch):
    mask = 0
    for start in (first + line * pitch for line in range(count)):
        mask |= (1 << ceil((start + length) / 8)) - (1 << start // 8)
    return mask
