"""A Chrome trace in the conventions of MindStudio Insight. Perfetto opens it too."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from math import inf
from typing import Any

from perfmodel.base.errors import InputError
from perfmodel.chip import Chip
from perfmodel.program.instructions import Instruction
from perfmodel.program.program import Stream
from perfmodel.program.units import PIPES, Pipe
from perfmodel.program.work import Work
from perfmodel.sim.records import Event, Simulation
from perfmodel.study.timeline import cut_us, short_source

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
_LEAST_BYTES = 50  # of one instruction in the file, where most flags take none
_MOST_TRACED = 4_000_000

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

    def instructions(self, stream: Stream) -> int:
        """How many of a core's must be traced, flags included. A later window needs all those before it too."""
        total = _MOST_TRACED if self.start_us else min(_MOST_TRACED, self.max_bytes // _LEAST_BYTES)
        return max(3000, total // len(self.clusters)) if stream.cluster in self.clusters else 0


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
    to_us = simulation.costs.to_us
    streams = [stream for stream in simulation.cores if stream.cluster in selection.clusters]
    if selection.named and (absent := selection.clusters - {stream.cluster for stream in streams}):
        last = max(stream.cluster for stream in simulation.cores)
        raise InputError(f"--trace-cores: this launch uses AI cores 0 to {last}, and not {min(absent)}")
    if selection.start_us >= to_us(simulation.duration) > 0:
        raise InputError(f"--trace-window: the task ends at {to_us(simulation.duration):,.2f} us, before the window")

    kept = cut_us(simulation, selection.clusters)
    kept = inf if kept is None else kept
    if kept <= selection.start_us:
        raise InputError(f"--trace-window: this many cores can be followed to {kept:,.0f} us; use --trace-cores")
    end, cut = min(kept, selection.end_us), kept if kept < selection.end_us else None
    shown = [
        (stream, event)
        for stream in streams
        for event in simulation.trace[stream].events
        if to_us(event.free) >= selection.start_us and to_us(event.begin) < end
    ]
    writer = _Writer(to_us, set(streams))
    lines = [_line(entry) for stream in streams for entry in _lanes(stream, simulation.costs.chip)]
    size = len(_HEAD) + len(_TAIL) + sum(len(line) + 2 for line in lines)
    if size > selection.max_bytes:
        raise InputError("--trace-limit: too small for the lanes of this many cores; use --trace-cores")
    for stream, event in sorted(shown, key=lambda each: each[1].begin):
        new = [_line(entry) for entry in writer.entries(stream, event)]
        size += sum(len(line) + 2 for line in new)
        if size > selection.max_bytes:
            cut = to_us(event.begin)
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
    def __init__(self, to_us: Callable[[int], float], streams: set[Stream]) -> None:
        self.to_us, self.streams, self.ids = to_us, streams, count()

    def entries(self, stream: Stream, event: Event) -> Iterator[Entry]:
        """A slice is the time for which the instruction holds its pipe, since those on one lane may not overlap."""
        instruction, signal = event.instruction, event.signal
        here = partial(self._entry, stream, instruction.pipe)
        if isinstance(instruction, Work):
            detail = f"{instruction.phase}; complete at {self._ns(event.end) / 1000} us"
            detail += f"; {event.hbm_bytes} B from HBM" if event.hbm_bytes else ""
            duration = (self._ns(event.free) - self._ns(event.begin)) / 1000
            yield (
                here("X", instruction.name, event.begin)
                | {"dur": duration}
                | _look(instruction.pipe, instruction, detail)
            )
        elif signal and event.free > event.start:  # a wait that held its pipe up, with an arrow from its set
            flag, there = getattr(instruction, "flag", "barrier"), partial(self._entry, signal.stream, signal.pipe)
            arrow = []
            if signal.stream in self.streams:
                flow = {"id": str(next(self.ids)), "cat": f"{_LANES[signal.pipe][0]}To{_LANES[instruction.pipe][0]}"}
                yield there("B", "SET_FLAG", signal.sent) | _look(signal.pipe, signal.instruction, flag)
                yield there("s", "flow", signal.sent) | flow
                yield there("E", "SET_FLAG", signal.sent)
                arrow.append(here("t", "flow", event.free) | flow)
            yield here("B", "WAIT_FLAG", event.start) | _look(instruction.pipe, instruction, flag)
            yield from arrow
            yield here("E", "WAIT_FLAG", event.free)

    def _entry(self, stream: Stream, pipe: Pipe, phase: str, name: str, time: int) -> Entry:
        return {"ph": phase, "name": name, "pid": _process(stream), "tid": _LANES[pipe][0], "ts": self._ns(time) / 1000}

    def _ns(self, time: int) -> int:
        """Viewers count whole nanoseconds. Rounding both ends alike keeps neighbours apart."""
        return round(1000 * self.to_us(time))


def _look(pipe: Pipe, instruction: Instruction, detail: object) -> Entry:
    return {"cname": _LANES[pipe][2], "args": {"code": short_source(instruction.source), "detail": str(detail)}}
