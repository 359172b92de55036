"""A Chrome trace in the conventions of MindStudio Insight. Perfetto opens it too."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from math import inf
from typing import Any

from perfmodel.base.errors import InputError
from perfmodel.chip import Chip
from perfmodel.program.instructions import Instruction
from perfmodel.program.program import Stream
from perfmodel.program.units import PIPES, Pipe
from perfmodel.sim.simulate import Simulation
from perfmodel.study.dependencies import MAX_EVENTS, Dependencies, Node
from perfmodel.study.timeline import is_complete, short_source

DEFAULT_MB = 50
MAX_MB = 500

# Insight's name, place and colour for each pipe.
_LANES = {
    Pipe.S: ("SCALAR", 1, "startup"),
    Pipe.MTE1: ("MTE1", 3, "thread_state_running"),
    Pipe.M: ("CUBE", 4, "background_memory_dump"),
    Pipe.FIX: ("FIXP", 5, "thread_state_unknown"),
    Pipe.MTE2: ("MTE2", 6, "thread_state_iowait"),
    Pipe.V: ("VECTOR", 7, "cq_build_failed"),
    Pipe.MTE3: ("MTE3", 8, "rail_response"),
}
_HEAD = '{"displayTimeUnit":"ns","profilingType":"op","schemaVersion":2,"traceEvents":[\n'
_TAIL = "\n]}\n"
_LEAST_BYTES = 150  # of one instruction in the file

Entry = dict[str, Any]


@dataclass(frozen=True)
class Selection:
    """What a trace holds."""

    clusters: frozenset[int]
    start_us: float
    end_us: float
    max_bytes: int
    named: bool
    """The user chose the cores."""

    @classmethod
    def parse(cls, cores: str | None, window: str | None, megabytes: float | None, chip: Chip) -> "Selection":
        if not 0.1 <= (megabytes := DEFAULT_MB if megabytes is None else megabytes) <= MAX_MB:
            raise InputError(f"--trace-limit {megabytes:g}: expected 0.1 to {MAX_MB} MB")
        clusters = range(chip.cube_cores) if cores is None else _cores(cores, chip.cube_cores)
        start, end = (0, inf) if window is None else _window(window)
        return cls(frozenset(clusters), start, end, int(megabytes * 1e6), cores is not None)

    def events(self, stream: Stream) -> int:
        """How many a core must keep. A later window needs all those before it too."""
        total = MAX_EVENTS // 2 if self.start_us else min(MAX_EVENTS // 2, self.max_bytes // _LEAST_BYTES)
        return max(1000, total // len(self.clusters)) if stream.cluster in self.clusters else 0


def _cores(text: str, available: int) -> Iterator[int]:
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?", part)
        if not match or int(match[1]) > (last := int(match[2] or match[1])):
            raise InputError(f"--trace-cores {text}: expected numbers of AI cores, such as 0,4-7")
        if last >= available:
            raise InputError(f"--trace-cores {text}: the chip's AI cores are 0 to {available - 1}")
        yield from range(int(match[1]), last + 1)


def _window(text: str) -> tuple[float, float]:
    try:
        first, last = (part.strip().removesuffix("us") for part in text.split(":"))
        start, end = float(first or 0), float(last or inf)
        if 0 <= start < end:
            return start, end
    except ValueError:
        pass
    raise InputError(f"--trace-window {text}: expected START:END in us, with START first, such as 20:35")


def trace(simulation: Simulation, selection: Selection) -> tuple[bytes, float | None]:
    """The file, and the time in us at which the limit on its size has cut it short, if it has."""
    machine, to_us = simulation.machine, simulation.machine.costs.to_us
    streams = [stream for stream in machine.cores if stream.cluster in selection.clusters]
    if selection.named and (absent := selection.clusters - {stream.cluster for stream in streams}):
        last = max(stream.cluster for stream in machine.cores)
        raise InputError(f"--trace-cores: this launch uses AI cores 0 to {last}, and not {min(absent)}")
    if selection.start_us >= to_us(simulation.duration) > 0:
        raise InputError(f"--trace-window: the task ends at {to_us(simulation.duration):,.2f} us, before the window")

    writer = _Writer(simulation, set(streams))
    histories = [writer.dependencies.history(stream) for stream in streams]
    kept = min((to_us(h.events[-1].issued) for h in histories if not is_complete(h.core)), default=inf)
    if kept <= selection.start_us:
        raise InputError(f"--trace-window: this many cores can be followed to {kept:,.0f} us; use --trace-cores")
    end, cut = min(kept, selection.end_us), kept if kept < selection.end_us else None
    nodes = [
        Node(history, at)
        for history in histories
        for at, event in enumerate(history.events)
        if to_us(event.free) >= selection.start_us and to_us(event.begin) < end
    ]
    lines = [_line(entry) for stream in streams for entry in _lanes(stream, machine.costs.chip)]
    size = len(_HEAD) + len(_TAIL) + sum(len(line) + 2 for line in lines)
    if size > selection.max_bytes:
        raise InputError("--trace-limit: too small for the lanes of this many cores; use --trace-cores")
    for node in sorted(nodes, key=lambda node: node.event.begin):
        new = [_line(entry) for entry in writer.entries(node)]
        size += sum(len(line) + 2 for line in new)
        if size > selection.max_bytes:
            cut = to_us(node.event.begin)
            break
        lines += new
    return (_HEAD + ",\n".join(lines) + _TAIL).encode(), cut


_line = json.JSONEncoder(separators=(",", ":")).encode


def _process(stream: Stream) -> str:
    return f"core{stream.cluster}." + ("cubecore0" if stream.vector_core is None else f"veccore{stream.vector_core}")


def _lanes(stream: Stream, chip: Chip) -> Iterator[Entry]:
    pid = _process(stream)
    within = 1 if stream.vector_core is None else 2 + stream.vector_core
    place = (1 + max(2, chip.vector_cores_per_cube)) * stream.cluster + within
    yield {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": pid}}
    yield {"ph": "M", "name": "process_sort_index", "pid": pid, "args": {"sort_index": place}}
    for tid, place, _ in (_LANES[pipe] for pipe in (Pipe.S, *PIPES[stream.kind])):
        yield {"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": tid}}
        yield {"ph": "M", "name": "thread_sort_index", "pid": pid, "tid": tid, "args": {"sort_index": place}}


class _Writer:
    def __init__(self, simulation: Simulation, streams: set[Stream]) -> None:
        self.dependencies, self.streams = Dependencies(simulation.machine), streams
        self.to_us = simulation.machine.costs.to_us
        self.ids = count()

    def entries(self, node: Node) -> Iterator[Entry]:
        """A slice is the time for which the instruction holds its pipe, since those on one lane may not overlap."""
        yield from self._flags(node)
        event = node.event
        if work := event.op.work:
            detail = f"{work.phase}; complete at {self._ns(event.end) / 1000} us"
            detail += f"; {event.hbm_bytes} B from HBM" * bool(event.hbm_bytes)
            duration = (self._ns(event.free) - self._ns(event.begin)) / 1000
            yield self._entry("X", work.name, node, event.begin) | {"dur": duration} | _look(node, work, detail)

    def _flags(self, node: Node) -> Iterator[Entry]:
        """The waits that held the pipe up, each with an arrow from its set."""
        (history, at), event = node, node.event
        before = history.previous[at]
        ready = max(event.issued, history.events[before].free if before >= 0 else 0)
        signals = [signal for signal in self.dependencies.signals(node) if ready < signal.arrived <= event.start]
        if not signals:
            return
        arrows = []
        for setter, flag, _, sent, _ in signals:
            if setter.history.core.stream in self.streams:
                flow = {"id": str(next(self.ids)), "cat": f"{_lane(setter)[0]}To{_lane(node)[0]}"}
                yield self._entry("B", "SET_FLAG", setter, sent) | _look(setter, setter.event.op.instruction, flag)
                yield self._entry("s", "flow", setter, sent) | flow
                yield self._entry("E", "SET_FLAG", setter, sent)
                arrows.append(self._entry("t", "flow", node, event.start) | flow)
        last = max(signals, key=lambda signal: signal.arrived)
        yield self._entry("B", "WAIT_FLAG", node, ready) | _look(node, last.wait, last.flag)
        yield from arrows
        yield self._entry("E", "WAIT_FLAG", node, event.start)

    def _entry(self, phase: str, name: str, node: Node, time: int) -> Entry:
        place = {"pid": _process(node.history.core.stream), "tid": _lane(node)[0]}
        return {"ph": phase, "name": name, **place, "ts": self._ns(time) / 1000}

    def _ns(self, time: int) -> int:
        """Viewers count whole nanoseconds. Rounding both ends alike keeps neighbours apart."""
        return round(1000 * self.to_us(time))


_PIPES = list(Pipe)


def _lane(node: Node) -> tuple[str, int, str]:
    return _LANES[_PIPES[node.event.op.lane]]


def _look(node: Node, instruction: Instruction, detail: object) -> Entry:
    return {"cname": _lane(node)[2], "args": {"code": short_source(instruction.source), "detail": str(detail)}}
