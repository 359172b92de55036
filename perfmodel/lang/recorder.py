"""Records one core's instructions, and replays a loop body for each work item of the same shape."""

import sys
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from operator import gt
from pathlib import Path
from types import FrameType
from typing import Any, Protocol

from perfmodel.base.errors import InputError, KernelFault
from perfmodel.lang.archive import Recording, Recordings, Shelf
from perfmodel.lang.fingerprint import fingerprint
from perfmodel.program.instructions import Instruction, Source
from perfmodel.program.program import Stream, Template
from perfmodel.program.spans import Anchor, Origin, Span
from perfmodel.program.work import Work

MAX_RECORDED = 2**22  # instructions in a row, and work items on one core

_LANG = str(Path(__file__).parent)
_GROUPS, _CONSTANTS = (tuple, list), {int, bool, type(None)}


_source = lru_cache(maxsize=1024)(Source)


def caller() -> Source:
    """The innermost line outside the language itself."""
    frame: FrameType = sys._getframe(2)
    while frame.f_code.co_filename.startswith(_LANG) and frame.f_back:
        frame = frame.f_back
    return _source(frame.f_code.co_filename, frame.f_lineno)


class Stateful(Protocol):
    state: Hashable


@dataclass
class Recorder:
    stream: Stream
    shared: dict[Hashable, Recordings] = field(default_factory=dict)
    """The launch's recordings, for loops that give a key."""
    shelf: Shelf = field(default_factory=Shelf)
    """Those that outlast it."""
    phase: str = "main"
    queues: list[Stateful] = field(default_factory=list)
    template: Template | None = None
    in_body: bool = False
    core_specific: bool = False
    """The body in hand has asked which core it is on."""
    replayable: bool = True
    """It has made no scalar access, which depends on what went before."""
    origin: Origin = (0,)
    """Of the item in hand."""
    glance: Callable[[Template], None] | None = None
    """Is shown the first item of the next loop with a `given`."""

    def __post_init__(self) -> None:
        self._seen = len(self.stream.steps), 0

    def unseen(self) -> Iterator[Instruction]:
        """The instructions of this block that no earlier call has given."""
        steps, (first, place) = self.stream.steps, self._seen
        self._seen = len(steps) - 1, len(steps[-1][0].instructions)
        for template, _ in steps[first:]:
            yield from template.instructions[place:]
            place = 0

    def emit(self, instruction: Instruction) -> None:
        if self.template is None:
            self.template = Template()
            self.stream.steps.append((self.template, (0,)))
        self.template.instructions.append(instruction)
        if len(self.template.instructions) > MAX_RECORDED:
            raise InputError(f"{self.stream.name} records more than {MAX_RECORDED:,} instructions; loop with core.each")

    def close(self) -> None:
        """Ends the instructions outside loops. If none is work, all cores that have them share one template."""
        template, self.template = self.template, None
        self.shelf.instructions += len(template.instructions) if template else 0
        if template and not any(isinstance(each, Work) for each in template.instructions):
            key = self.stream.kind, *map(_contents, template.instructions)
            self.stream.steps[-1] = self.shelf.signals.setdefault(key, template), (0,)

    def each(self, items: Iterable[Any], body: Callable[[Any], object], key: Hashable, given: Hashable) -> None:
        if self.in_body:  # only the outermost loop is replayed
            for item in items:
                body(item)
            return
        self.close()
        glance, self.glance = (None, self.glance) if given is None else (self.glance, None)
        loops, is_shared = self.shared if given is None else self.shelf.loops, (key, given) != (None, None)
        known = loops.setdefault((self.stream.kind, body.__code__, key, given), {}) if is_shared else {}
        state = self._state()
        lazy = not isinstance(items, list | tuple | range)  # then the author's code runs between the items too
        seen = fingerprint(body) if lazy else None
        for item in items:
            if lazy:
                state = self._state()
                if seen != (seen := fingerprint(body)):
                    known = {}
            origin = [0]
            shape = _shape(item, origin)
            try:
                recording = known.get((state, shape))
            except TypeError:
                raise KernelFault(f"a work item must hold only spans, tuples and constants, not {item!r:.60}") from None
            if recording is None or any(map(gt, origin, recording.highest)):
                self._restore(state)
                before = fingerprint(body)
                recording, relocatable = self._record(item, tuple(origin), body)
                if before != fingerprint(body):  # the other recordings may have read what it has changed
                    known = {}
                elif relocatable and not (self.core_specific and is_shared):
                    known[state, shape] = recording
            else:
                if recording.step[1] != (at := tuple(origin)):
                    recording.step = recording.template, at
                self.stream.steps.append(recording.step)
            if glance:
                glance(recording.template)
                glance = None
            state = recording.state
            if len(self.stream.steps) > MAX_RECORDED:
                raise InputError(f"{self.stream.name} has more than {MAX_RECORDED:,} work items; use a larger tile")
            if lazy:
                self._leave(state)
        if not lazy:
            self._leave(state)

    def _leave(self, state: Any) -> None:
        """What is issued next belongs to no item."""
        self._restore(state)
        self.template = None

    def _record(self, item: Any, origin: Origin, body: Callable[[Any], object]) -> tuple[Recording, bool]:
        anchors: list[Anchor] = []
        template = self.template = Template()
        self.stream.steps.append((template, origin))
        self.in_body, self.core_specific, self.replayable, self.origin = True, False, True, origin
        body(_anchored(item, anchors))
        self.in_body, self.origin = False, (0,)
        self.shelf.instructions += len(template.instructions)
        relocatable = self.replayable and not any(anchor.read for anchor in anchors)
        highest = [0, *(anchor.highest for anchor in anchors)]
        return Recording(template, self._state(), highest, (template, origin)), relocatable

    def _state(self) -> Any:
        return self.phase, *(queue.state for queue in self.queues)

    def _restore(self, state: Any) -> None:
        self.phase, *states = state
        for queue, own in zip(self.queues, states, strict=True):
            queue.state = own


def _contents(instruction: Instruction) -> tuple[Any, ...]:
    own = getattr(instruction, "flag", None), getattr(instruction, "cycles", None)
    return type(instruction), instruction.pipe, instruction.source, instruction.phase, *own


def _shape(item: Any, origin: list[int]) -> Any:
    """The item without its starts, which go to `origin`."""
    if isinstance(item, Span):
        origin.append(item.offset)
        return Span if item.offset < 0 else (Span, item.size)
    if isinstance(item, _GROUPS):
        return tuple([part if type(part) in _CONSTANTS else _shape(part, origin) for part in item])
    return item


def _anchored(item: Any, anchors: list[Anchor]) -> Any:
    if isinstance(item, Span):
        anchors.append(Anchor(len(anchors) + 1, item.offset, read=item.offset < 0))
        return Span(0, item.size, anchors[-1])
    if isinstance(item, _GROUPS):
        parts = [_anchored(part, anchors) for part in item]
        return type(item)(*parts) if hasattr(item, "_fields") else type(item)(parts)
    return item
