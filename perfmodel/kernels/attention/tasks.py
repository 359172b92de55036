"""Cuts attention into tasks, deals them to the cores, and lays each core's blocks out as a pipeline."""

from collections import deque
from collections.abc import Callable, Iterator
from heapq import heapreplace
from typing import NamedTuple

import perfmodel.lang as pl
from perfmodel.kernels.attention.blocks import Blocks, task_count

MAX_TASKS = 2**20
MAX_BLOCKS = 2**26
MAX_PAGES = 2**20  # the read of each one's number is recorded by itself
# A core with many blocks replays them in stretches, which keeps the recording small. All its rings come round in 12.
_MANY_BLOCKS, _STRETCHES = 2000, (96, 12)


class Task(NamedTuple):
    sequence: int
    kv_head: int
    rows: pl.Span
    """Of Q, with its batches and heads one below another."""
    keys: pl.Span
    seen: int
    """The keys of the sequence that its first row sees."""
    split: int
    splits: int
    """Among which its rows' keys are shared."""


class Block(NamedTuple):
    """One turn through the four stages."""

    keys: tuple[pl.Span, ...]
    """As rows of K, in runs."""
    height: int
    width: int
    first: bool = False
    last: bool = False
    seen: int | None = None
    """How many of these keys the first row sees, unless it sees them all."""
    rows: pl.Span | None = None
    """Only a task's first and last blocks need them."""
    split: pl.Span | None = None

    def parts(self, count: int) -> list["Block"]:
        if count == 1:
            return [self]
        width = self.width // count
        runs = [(run,) for run in self.keys[0].tiles(width)] if self.keys else [()] * count
        return [self._replace(keys=keys, width=width) for keys in runs]


class Step(NamedTuple):
    """Q K' and the softmax of one block, then P V and the update of an earlier one. Or `length` of each, in a row."""

    core: pl.Span
    lead: Block | None
    trail: Block | None
    length: int = 1

    def pairs(self) -> Iterator[tuple[Block | None, Block | None]]:
        return zip(*(each.parts(self.length) if each else [None] for each in (self.lead, self.trail)), strict=True)

    def for_vectors(self) -> "Step":
        """They never touch K or V, so most of their steps are equal."""
        lead, trail = (each and Block((), *each[1:]) for each in (self.lead, self.trail))
        return Step(self.core, lead, trail, self.length)


Locate = Callable[[Task], Callable[[pl.Span], tuple[pl.Span, ...]]]
"""For a task, a function from keys of its sequence to rows of K."""


def tasks_of(blocks: Blocks) -> list[Task]:
    """Those that share keys are neighbours, so that they meet in L2, and the longest of them come first."""
    problem, p = blocks.problem, blocks.problem.p
    together = max(1, blocks.block_q // p.q_len)
    bands = task_count(problem, blocks.block_q) // p.batch
    counts = {"tasks": (bands * p.batch * blocks.kv_splits, MAX_TASKS)}
    counts["blocks"] = bands * sum(pl.ceil_div(length, blocks.block_kv) for length in problem.lengths), MAX_BLOCKS
    if p.page_size:
        run = min(p.page_size, blocks.block_kv)
        counts["reads of a page"] = bands * sum(pl.ceil_div(length, run) for length in problem.lengths), MAX_PAGES
    for what, (count, most) in counts.items():
        if count > most:
            raise pl.InputError(f"these sizes make {count:,} {what}, past the limit of {most:,}")
    tasks = []
    for sequence, length in enumerate(problem.lengths):
        for kv_head in range(problem.kv_heads):
            heads = pl.Span(sequence * p.heads + kv_head * problem.group, problem.group).tiles(together)
            for queries in reversed(pl.Span(0, p.q_len).tiles(blocks.block_q)):
                seen = length - p.q_len + queries.start + 1 if p.causal else length
                keys = pl.Span(0, min(length, seen + queries.size - 1))
                splits = min(blocks.kv_splits, pl.ceil_div(keys.size, blocks.block_kv))
                for own in heads:
                    rows = pl.Span(own.start * p.q_len + queries.start, own.size * queries.size)
                    parts = (keys.split(splits, split, blocks.block_kv) for split in range(splits))
                    tasks += [Task(sequence, kv_head, rows, part, seen, at, splits) for at, part in enumerate(parts)]
    return tasks


def deal(tasks: list[Task], cores: int) -> list[list[Task]]:
    """Each in turn goes to the core that has the fewest keys so far."""
    dealt: list[list[Task]] = [[] for _ in range(cores)]
    loads = [(0, core) for core in range(cores)]
    for task in tasks:
        load, core = loads[0]
        dealt[core].append(task)
        heapreplace(loads, (load + task.keys.size, core))
    return dealt


def pipeline(tasks: list[Task], blocks: Blocks, core: pl.Span, locate: Locate) -> Iterator[list[Step]]:
    """The steps of each task. Its last blocks finish during the next one's first."""
    width, waiting = blocks.block_kv, deque[Block | None]([None] * blocks.lookahead)
    long = not blocks.problem.p.page_size and sum(task.keys.size for task in tasks) > _MANY_BLOCKS * width
    done = 0
    for task in tasks:
        rows_of, steps, number = locate(task), [], 0
        count = pl.ceil_div(task.keys.size, width)
        plain = min(count - 1, (task.seen - task.keys.start) // width)
        while number < count:
            steady = long and number > blocks.lookahead and (done + number) % _STRETCHES[-1] == 0
            length = next((each for each in _STRETCHES if steady and number + each <= plain), 1)
            if length == 1:
                block = _block(task, task.keys.part(number * width, width), rows_of)
                waiting.append(block._replace(seen=None))
                # Apart, the two have fewer shapes to record. Together they are fewer steps to keep.
                pairs = [(block, waiting.popleft())] if long else [(block, None), (None, waiting.popleft())]
                steps += [Step(core, *pair) for pair in pairs if any(pair)]
            else:
                lead, trail = (task.keys.part((number - lag) * width, length * width) for lag in (0, blocks.lookahead))
                steps.append(Step(core, _block(task, lead, rows_of), _block(task, trail, rows_of), length))
                waiting = deque(
                    _block(task, lead.part(at * width, width), rows_of) for at in range(length - len(waiting), length)
                )
            number += length
        done += count
        yield steps
    yield [Step(core, None, block) for block in waiting if block]


def _block(task: Task, keys: pl.Span, rows_of: Callable[[pl.Span], tuple[pl.Span, ...]]) -> Block:
    first, last = keys.start == task.keys.start, keys.stop == task.keys.stop
    seen = task.seen - keys.start if task.seen < keys.stop else None
    split = pl.Span(task.split, 1) if last and task.splits > 1 else None
    return Block(
        rows_of(keys), task.rows.size, keys.size, first, last, seen, task.rows if first or last else None, split
    )
