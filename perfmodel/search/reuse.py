"""What a process has recorded for a search, for that search's later jobs.

A job that differs from the last only in what the kernel never read of the chip gets the same launch, with its tables.
Any other is recorded, but replays the templates that the kernel has said it may.
"""

import gc
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from perfmodel.chip import Chip
from perfmodel.lang import Launch
from perfmodel.lang.archive import Archive
from perfmodel.search.watched import Watch

MOST_HELD = 200_000  # instructions and work items: about 100 MiB
MOST_CHIPS = 32
_OUTPUT_BYTES = 500  # that count as one of those

Record = Callable[[Chip, Archive], Launch]


@dataclass(eq=False)
class _Kept:
    family: Hashable
    watch: Watch
    archive: Archive = field(default_factory=Archive)
    launch: Launch | None = None
    settings: object = None
    """Of that launch."""

    @property
    def size(self) -> int:
        if not (self.launch and (program := self.launch.program)):
            return self.archive.instructions
        own = sum(len(each.instructions) for each in program.uses) + sum(len(each.steps) for each in program.streams)
        return (
            self.archive.instructions + own + sum(each.nbytes for each in self.launch.outputs.values()) // _OUTPUT_BYTES
        )


_kept: list[_Kept] = []
"""The latest last."""


def recorded(family: Hashable, settings: object, chip: Chip, record: Record) -> Launch:
    """`family` names the search and the kernel, and `settings` are all else that the launch follows from."""
    kept = next((each for each in _kept[::-1] if each.family == family and each.watch.move_to(chip)), None)
    if kept:
        _kept.remove(kept)
    else:
        kept = _Kept(family, Watch(chip))
    _kept.append(kept)
    if kept.launch is None or kept.settings != settings:
        _make_room(kept)
        kept.launch, kept.settings = _record(kept, record), settings
    return kept.launch


def _make_room(latest: _Kept) -> None:
    """What its last launch used stays, however large: the next is most often kin to it."""
    used = set(latest.launch.program.uses if latest.launch and latest.launch.program else ())
    latest.launch = None
    before = _held()
    while _kept[1:] and (len(_kept) > MOST_CHIPS or _held() > MOST_HELD):
        del _kept[0]
    if _held() > MOST_HELD:
        latest.archive.keep_only(used)
    if before - _held() > MOST_HELD // 4:
        gc.collect()  # a launch has cycles, and the collector is paused in a job


def _held() -> int:
    return sum(each.size for each in _kept)


def forget() -> None:
    _kept.clear()


def _record(kept: _Kept, record: Record) -> Launch:
    archive, was_empty = kept.archive, not kept.archive.tensors
    try:
        launch = record(kept.watch.chip, archive)
    finally:
        if is_spoilt := archive.is_ambiguous:
            kept.archive = Archive()
    # What it has replayed may not hold for it.
    return record(kept.watch.chip, Archive()) if is_spoilt and not was_empty else launch
