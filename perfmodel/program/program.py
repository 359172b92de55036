"""What a kernel records: for each core, a list of templates and where in GM to replay them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from operator import itemgetter
from typing import Any, NamedTuple

from perfmodel.numerics.dtypes import Array
from perfmodel.program.instructions import AIV_ID_STRIDE, AnyFlag, CrossFlag, Instruction, SetFlag, WaitFlag
from perfmodel.program.spans import Origin
from perfmodel.program.storage import Arenas, Storage
from perfmodel.program.tensors import Allocation, Tensor
from perfmodel.program.units import CoreKind, Memory
from perfmodel.program.work import Demand, Work


@dataclass(eq=False)
class Template:
    """Instructions in program order. Many cores and work items may share one."""

    instructions: list[Instruction] = field(default_factory=list)

    @cached_property
    def derived(self) -> dict[Hashable, Any]:
        """What others have worked out from it, for every program that has it. So it must be complete by then."""
        return {}

    @cached_property
    def demands(self) -> dict[Work, Demand]:
        return {each: each.demand for each in self.instructions if isinstance(each, Work)}

    @cached_property
    def distinct_work(self) -> dict[Hashable, tuple[Work, int]]:
        """One instruction for all of a phase that ask the same of the chip, and their count."""
        return _summed(((work.phase, own, work.repeats, not work.reads), work, 1) for work, own in self.demands.items())

    @cached_property
    def flags(self) -> list[AnyFlag]:
        return list(dict.fromkeys(each.flag for each in self.instructions if isinstance(each, SetFlag | WaitFlag)))


def _summed(counts: Iterable[tuple[Hashable, Work, int]]) -> dict[Hashable, tuple[Work, int]]:
    sums: dict[Hashable, tuple[Work, int]] = {}
    for key, work, count in counts:
        first, before = sums.get(key, (work, 0))
        sums[key] = first, before + count
    return sums


@dataclass(eq=False)
class Stream:
    """All that one physical core runs."""

    kind: CoreKind
    index: int
    cluster: int
    """The AI core: one AIC and its AIVs."""
    vector_core: int | None = None
    """Which of the cluster's AIVs it is."""
    blocks: int = 0
    steps: list[tuple[Template, Origin]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.kind}{self.index}"

    def __iter__(self) -> Iterator[tuple[Instruction, Origin]]:
        return ((instruction, origin) for template, origin in self.steps for instruction in template.instructions)

    @cached_property
    def uses(self) -> Counter[Template]:
        return Counter(map(itemgetter(0), self.steps))

    @property
    def length(self) -> int:
        return sum(uses * len(template.instructions) for template, uses in self.uses.items())


class Relay(NamedTuple):
    """Once every sender has set its flag, each receiver's counter goes up."""

    senders: list[tuple[Stream, CrossFlag]]
    receivers: list[tuple[Stream, CrossFlag]]


@dataclass(eq=False)
class Program:
    tensors: dict[str, Tensor]
    streams: list[Stream]
    blocks: int
    """As launched: AI cores, or AIVs if the kernel uses no AIC."""
    occupancy: dict[Memory, int]
    """The most bytes that any core declares in each memory."""
    from_source: bool = False
    """The sanitizer allows for the idioms of Ascend C programs, and names their calls."""

    @cached_property
    def derived(self) -> dict[Hashable, Any]:
        """What others have worked out from it, and keep for as long as it lives."""
        return {}

    def replace(self, templates: Mapping[Template, Template]) -> None:
        """Before anything is worked out from it but the `uses`."""
        for stream in self.streams if templates else ():
            steps = {step: (templates.get(step[0], step[0]), step[1]) for step in dict.fromkeys(stream.steps)}
            stream.steps[:] = map(steps.__getitem__, stream.steps)
            vars(stream).pop("uses", None)
        vars(self).pop("uses", None)

    def start(self, steps: int) -> "Program":
        """With only so many templates on each core."""
        return replace(self, streams=[replace(each, steps=each.steps[:steps]) for each in self.streams])

    @cached_property
    def uses(self) -> Counter[Template]:
        """How often each template runs, over all cores."""
        total: Counter[Template] = Counter()
        for stream in self.streams:
            total.update(stream.uses)
        return total

    @cached_property
    def length(self) -> int:
        """Its instructions, flags and barriers included."""
        return sum(stream.length for stream in self.streams)

    @property
    def work_length(self) -> int:
        """Its instructions that touch data."""
        return sum(uses for _, uses in self.work())

    @property
    def kinds(self) -> dict[Template, CoreKind]:
        """Of the cores that run each template."""
        return {template: stream.kind for stream in self.streams for template in stream.uses}

    def work(self) -> Iterator[tuple[Work, int]]:
        """Each instruction that touches data, and how often it runs."""
        for template, uses in self.uses.items():
            yield from ((each, uses) for each in template.instructions if isinstance(each, Work))

    @cached_property
    def distinct_work(self) -> list[tuple[Work, int]]:
        """The same, with one instruction for all of a phase that ask the same of the chip."""
        parts = ((template.distinct_work.items(), uses) for template, uses in self.uses.items())
        return list(_summed((key, work, count * uses) for own, uses in parts for key, (work, count) in own).values())

    @cached_property
    def flags(self) -> list[AnyFlag]:
        """Those that it sets or waits for."""
        return list(dict.fromkeys(flag for template in self.uses for flag in template.flags))

    @cached_property
    def relays(self) -> list[Relay]:
        return relays_of(self.streams, self.flags)


def relays_of(streams: Sequence[Stream], flags: Iterable[AnyFlag]) -> list[Relay]:
    crossing = dict.fromkeys(flag.of_first_aiv for flag in flags if isinstance(flag, CrossFlag))
    return [relay for flag in crossing for relay in wire(streams, flag) if relay.senders and relay.receivers]


def wire(streams: Sequence[Stream], flag: CrossFlag) -> Iterator[Relay]:
    """Whose sets of a cross-core flag reach whom."""
    groups: dict[int, list[Stream]] = {}
    for stream in streams:
        groups.setdefault(stream.cluster if flag.mode else 0, []).append(stream)
    for group in groups.values():
        cubes = [(stream, flag) for stream in group if stream.kind is CoreKind.AIC]
        vectors = [(stream, flag) for stream in group if stream.kind is CoreKind.AIV]
        if flag.mode == 0:
            yield from (Relay(cubes, cubes), Relay(vectors, vectors))
        elif flag.mode == 1:
            yield Relay(vectors, vectors)
        elif flag.mode == 2:
            yield from (Relay(cubes, vectors), Relay(vectors, cubes))
        else:
            for which, vector in enumerate(vectors):
                cube = [(stream, CrossFlag(flag.mode, flag.id + AIV_ID_STRIDE * which)) for stream, _ in cubes]
                yield from (Relay(cube, [vector]), Relay([vector], cube))


def storages(
    streams: Sequence[Stream], gm: Mapping[Allocation, Array], sizes: Mapping[Memory, int]
) -> dict[Stream, Storage]:
    """Each core's way to GM and to the memories of its AI core."""
    arenas = {stream.cluster: Arenas(sizes) for stream in streams}
    return {stream: Storage(gm, arenas[stream.cluster], stream.vector_core) for stream in streams}
