"""Hands jobs to workers in batches. Neighbours reuse each other's recordings, and most take less than a round trip."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Generic, TypeVar

LARGEST_BATCH = 40
BATCH_SECONDS = 0.5  # after which a worker gives the rest back, so that results keep arriving and being saved

Given = TypeVar("Given")
Result = TypeVar("Result")


class Backlog(Generic[Given, Result]):
    def __init__(self, task: Callable[[Given], Result], jobs: Sequence[Given], numbers: Iterable[int]) -> None:
        self.task, self.jobs, self.numbers = task, jobs, deque(numbers)

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, workers: int) -> tuple[list[int], Callable[[], list[Result]]]:
        """The next jobs' numbers, and what runs them. Batches shrink towards the end, so that all end together."""
        size = min(LARGEST_BATCH, max(1, len(self.numbers) // (8 * workers)))
        numbers = [self.numbers.popleft() for _ in range(size)]
        return numbers, self.batch(numbers)

    def batch(self, numbers: list[int]) -> Callable[[], list[Result]]:
        return partial(_run, self.task, [self.jobs[number] for number in numbers])

    def settle(self, numbers: list[int], results: list[Result]) -> Iterator[tuple[int, Result]]:
        self.numbers.extendleft(reversed(numbers[len(results) :]))
        return zip(numbers, results, strict=False)


def _run(task: Callable[[Given], Result], jobs: list[Given]) -> list[Result]:
    results, deadline = list[Result](), time.monotonic() + BATCH_SECONDS
    while (len(results) < len(jobs) and time.monotonic() <= deadline) or not results:
        results.append(task(jobs[len(results)]))
    return results
