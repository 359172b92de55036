"""Finds the loops of a trace, from which its time follows."""

from collections import Counter
from collections.abc import Iterator, Sequence

from perfmodel.ascendc.calls.reg.operations import Access, Operation
from perfmodel.ascendc.calls.reg.trace import Step, Trace
from perfmodel.chip import Chip
from perfmodel.program.work import Loop

_UNROLLED = 8  # fewer steps than this overlap with their neighbours, even if they repeat
_PERIODS_TRIED = 8  # a line may come up several times in one iteration


def loops_of(trace: Trace, chip: Chip) -> tuple[tuple[Loop, ...], dict[Operation, int]]:
    """Each innermost loop, and each straight run of steps between two, with all the times that it runs.

    Also, for each operation, the place of the loop that runs it most.
    """
    steps = [step for step in trace.steps if _takes_time(step.operation)]
    numbers = {operation: chr(number) for number, operation in enumerate(trace.operations)}
    text = "".join(numbers[step.operation] for step in steps)
    accesses = {letter for operation, letter in numbers.items() if isinstance(operation, Access)}
    iterations: Counter[Loop] = Counter()
    uses: Counter[tuple[Operation, Loop]] = Counter()
    for start, stop, times in _runs(text, accesses, 0, len(text), 1):
        iterations[body := _body(steps[start:stop], chip)] += times
        for step in steps[start:stop]:
            uses[step.operation, body] += times
    loops = tuple(body._replace(iterations=count) for body, count in iterations.items()) or (Loop(0, 0, 0, ()),)
    places = {body: place for place, body in enumerate(iterations)}
    return loops, {operation: places[body] for (operation, body), _ in reversed(uses.most_common())}


def _takes_time(operation: Operation) -> bool:
    return bool(operation.ops or (isinstance(operation, Access) and operation.loads + operation.stores))


def _runs(text: str, accesses: set[str], start: int, stop: int, times: int) -> Iterator[tuple[int, int, int]]:
    """`text` has a letter for each step's operation. What repeats on registers alone is part of the body round it."""
    at = start
    while at < stop:
        period, count = _repetition(text, at, stop)
        if period * count < _UNROLLED:
            at += 1
            continue
        if accesses.isdisjoint(text[at : at + period]):
            at += period * count
            continue
        if start < at:
            yield start, at, times
        yield from _runs(text, accesses, at, at + period, times * count)
        start = at = at + period * count
    if start < stop:
        yield start, stop, times


def _repetition(text: str, at: int, stop: int) -> tuple[int, int]:
    """The period and the count of the repetition that reaches furthest from `at`."""
    best, again = (0, 0), at
    for _ in range(_PERIODS_TRIED):
        if (again := text.find(text[at], again + 1, stop)) < 0:
            break
        body, count = text[at:again], 1
        while text.startswith(body, at + count * len(body), stop):
            count += 1
        if count > 1 and count * len(body) > best[0] * best[1]:
            best = len(body), count
    return best


def _body(steps: Sequence[Step], chip: Chip) -> Loop:
    """As in a fused function, its chain lies within one iteration."""
    chains: dict[int, tuple[float, tuple[str, ...]]] = {}
    for operation, _, inputs, results in steps:
        latency, chain = max((chains[value] for value in inputs if value in chains), default=(0, ()))
        latency += sum(chip.vector.ops[op].latency for op in operation.ops)
        chains |= dict.fromkeys(results, (latency, chain + operation.ops))
    accesses = [step.operation for step in steps if isinstance(step.operation, Access)]
    loads, stores = sum(access.loads for access in accesses), sum(access.stores for access in accesses)
    ops = tuple(op for step in steps for op in step.operation.ops)
    return Loop(0, loads, stores, ops, max(chains.values(), default=(0, ()))[1] or None)
