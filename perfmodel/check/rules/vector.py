"""The types and precision of the vector calls, and the barriers between them."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from perfmodel.base.arith import ceil_div
from perfmodel.check.cells import overlap
from perfmodel.check.rules.breach import Breach, split
from perfmodel.chip import Chip
from perfmodel.chip.rules import Fields
from perfmodel.numerics.layouts import c0
from perfmodel.program.instructions import Barrier, Instruction, SetFlag, WaitFlag
from perfmodel.program.program import Program, Template
from perfmodel.program.tiles import Tile
from perfmodel.program.units import CoreKind, Pipe
from perfmodel.program.work import VectorFunction, Work

_IN_FLIGHT = 32  # a pipe's queue holds no more, so earlier calls have finished


def check_vector(function: VectorFunction, chip: Chip) -> Iterator[Breach]:
    rules = chip.rules
    for call, type_ in function.calls or ():
        name, types = call.removesuffix("_eq").title().replace("_", ""), rules.vector_types.get(call)
        if not types:
            yield Breach("vector types", f"{chip.name} has no {name} instruction. It is timed as if it had")
        elif type_.name not in types:
            equality = call == "compare" and type_.name in rules.vector_types["compare_eq"]
            mode = " by order or inequality" if equality else ""
            text = f"{chip.name} has no {name} of {type_}{mode}, only of {', '.join(types)}"
            yield Breach("vector types", f"{text}. It is timed as if it had, without the casts that it would need")
        if call in rules.approximate:
            yield Breach(
                "precision",
                f"{name} on {chip.name} is an approximation, whose precision is worse than 1e-3 in half and 1e-4 in "
                "float. Here it is exact, so the check is too kind; Sqrt and Div are precise",
                forbidden=False,
            )
        if call in ("tanh", "erf"):
            yield Breach("library", f"{name} is a library function, whose instructions are estimated", forbidden=False)
    if function.masked and not function.dsts[0].buffer.raw:  # Ascend C's own parameters have the limits of their fields
        yield from _repeat_fields(function, rules.fields)
    if function.label == "compare" and function.calls:
        size = function.srcs[0].dtype.bytes(function.srcs[0].size)
        if size % rules.compare_bytes:
            text = f"Compare's count must fill a multiple of {rules.compare_bytes} B, not {size:,} B"
            yield Breach("Compare's count", text)


def _repeat_fields(function: VectorFunction, fields: Fields) -> Iterator[Breach]:
    tiles = [tile for tile in (*function.dsts, *function.srcs) if tile.pattern]
    times, stride = tiles[0].rows, max(tile.pitch // c0(tile.dtype) for tile in tiles)
    if times > 1 and stride > fields.repeat_stride:
        yield split(
            function, times, f"a vector call's repeat stride is at most {fields.repeat_stride:,}, not {stride:,}"
        )
    elif times > fields.repeat_times:
        limit = f"a vector call's repeatTime is at most {fields.repeat_times:,}, not {times:,}"
        yield split(function, ceil_div(times, fields.repeat_times), limit)


def insert_barriers(program: Program, chip: Chip) -> Iterator[tuple[Instruction, Breach]]:
    """Puts a barrier before each vector call that needs one, as the vendor's compiler does."""
    if not chip.rules.vector_barriers:
        return
    needed: dict[Template, set[int]] = defaultdict(set)
    vector_cores = (stream for stream in program.streams if stream.kind is CoreKind.AIV)
    neighbours = {pair: None for stream in vector_cores for pair in pairwise(step[0] for step in stream.steps)}
    for templates in (*neighbours, *((template,) for template in program.uses)):
        for template, place in _unordered(templates):
            needed[template].add(place)

    calls = [template.instructions[place] for template, places in needed.items() for place in sorted(places)]
    # Copies take the barriers, since another launch may replay the same template among other neighbours.
    program.replace({template: _with_barriers(template, places) for template, places in needed.items()})
    if lines := len({call.source for call in calls}):
        more = f", as do those on {lines - 1:,} more {'lines' if lines > 2 else 'line'}" if lines > 1 else ""
        text = (
            f"on {chip.name} this vector call needs a PipeBarrier<PIPE_V> after the one that it depends on{more}. "
            "The compiler inserts it unless --cce-auto-sync=off, and it is timed so"
        )
        yield min(calls, key=lambda call: call.source), Breach("vector barriers", text, forbidden=False)


def _with_barriers(template: Template, places: set[int]) -> Template:
    instructions = list(template.instructions)
    for place in sorted(places, reverse=True):
        instructions.insert(place, Barrier(Pipe.V, instructions[place].source, instructions[place].phase))
    return Template(instructions)


def _unordered(templates: tuple[Template, ...]) -> Iterator[tuple[Template, int]]:
    """The places of the calls that depend on one which may still be running."""
    running: list[Work] = []
    signalled = 0
    for template in templates:
        for place, instruction in enumerate(template.instructions):
            if instruction.pipe not in (Pipe.V, Pipe.S):
                continue
            if isinstance(instruction, Barrier):
                running, signalled = [], 0
            elif isinstance(instruction, SetFlag) and instruction.pipe is Pipe.V:
                signalled = len(running)
            elif isinstance(instruction, WaitFlag):  # it is taken to answer the last set, as in a queue's loop
                running, signalled = running[signalled:], 0
            elif isinstance(instruction, Work) and instruction.pipe is Pipe.V:
                # Work with no repeats of its own is the rest of the instruction before it.
                if instruction.repeats and any(_depends(instruction, earlier) for earlier in running[-_IN_FLIGHT:]):
                    yield template, place
                    running, signalled = [], 0
                running.append(instruction)


def _depends(later: Work, earlier: Work) -> bool:
    pairs = ((earlier.writes, (*later.reads, *later.writes)), (earlier.reads, later.writes))
    return any(
        isinstance(a, Tile) and isinstance(b, Tile) and overlap(a, b)
        for own, other in pairs
        for a in own
        for b in other
    )
