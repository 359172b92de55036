"""One launch of a kernel: its tensors, the cores that run it, and how to check it."""

import inspect
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import prod
from operator import index
from pathlib import Path
from typing import Any, Protocol

from perfmodel.base.errors import InputError, KernelFault
from perfmodel.check.findings import DOUBTS, Kind
from perfmodel.check.rules import conform
from perfmodel.chip import Chip
from perfmodel.lang import authors
from perfmodel.lang.allocator import Allocator
from perfmodel.lang.archive import Archive, Recordings, Shelf
from perfmodel.lang.base_core import naming
from perfmodel.lang.checks import Arrays, Figures, Reference, figures_of
from perfmodel.lang.core import Core, require_cube_type
from perfmodel.lang.data import Data
from perfmodel.lang.expression import constant
from perfmodel.lang.fibres import Fibres
from perfmodel.lang.inputs import UNQUANTISED, Inputs, require_known
from perfmodel.lang.losses import not_finite, underflowed
from perfmodel.lang.preview import Preview
from perfmodel.lang.recorder import Recorder
from perfmodel.numerics.dtypes import Array, DType, dtype
from perfmodel.numerics.layouts import ROW_MAJOR, Layout
from perfmodel.program.instructions import BlockStart
from perfmodel.program.program import Program, Stream, Template
from perfmodel.program.tensors import Allocation, Role, Tensor
from perfmodel.program.units import CoreKind, Memory, Pipe

MAX_BLOCKS = 65_535  # the runtime's limit
MAX_ELEMENTS = 2**40

_READS_EARLY = "The program reads values, so any `launch.inputs` must come before it"


class Glance(Protocol):
    def __call__(self, template: Template, rounds: float) -> None:
        """Takes a launch's first tile, and how many such an AIC has on average. It may end the recording."""


@dataclass(frozen=True)
class Setting:
    """What a launch is recorded in."""

    data: Data = field(default_factory=Data)
    allocations: Mapping[str, Allocation] = field(default_factory=dict)
    """For the tensors, by name, that it shares with other launches."""
    before: "Launch | None" = None
    archive: Archive | None = None
    """What a search's earlier launches have recorded."""
    glance: Glance | None = None


class Launch:
    doubts: Collection[Kind] = DOUBTS
    """The sanitizer's findings that it may run in spite of."""

    def __init__(
        self, chip: Chip, admit: Callable[["Launch"], None] | None = None, setting: Setting | None = None
    ) -> None:
        self.chip, self.setting = chip, setting or Setting()
        self._archive = self.setting.archive or Archive()
        self._admit = admit
        """May refuse the launch as each tensor is declared, which is before the long work of recording."""
        self.cores: int | None = None
        """The blocks to launch, by default one for each core. More blocks than cores run in waves."""
        self.problem: Sequence[int] | None = None
        """The sizes that say what is computed. By default, the elements of each input and output."""
        self.whole_tiles = 0
        """Of the AICs' first loop with a `given`, outside `once`: how many items in all are as large as the first."""
        self.tensors: dict[str, Tensor] = {}
        self.workspaces: set[str] = set()
        self.resolved: dict[str, Any] = {}
        self.warnings: list[str] = []
        self.broken_rules: list[str] = []
        self._not_finite: set[str] = set()
        self.make_inputs: Callable[[Data], Arrays] | None = None
        self.judge: Callable[[Arrays, Arrays], Figures] | None = None
        self.has_reference = False
        self.measure_loss: Callable[[Arrays, Arrays], Figures | None] | None = None
        self.program: Program | None = None
        # For a launch of an Ascend C program, which has run by the time that it is timed.
        self.name = ""
        self.outputs: dict[str, Array] = {}
        self.verdict: Figures | None = None
        self._inputs: Inputs | None = None
        before = self.setting.before
        self.preview: Preview = Preview(chip, self.tensors, self._early_input, before.preview if before else None)

    @property
    def earlier(self) -> list["Launch"]:
        """The launches that went before it on its device, in order."""
        found: list[Launch] = [self]
        while before := found[-1].setting.before:
            found.append(before)
        return found[:0:-1]

    def input(self, name: str, shape: Sequence[int], type_: DType | str, layout: Layout = ROW_MAJOR) -> Tensor:
        return self._declare(name, shape, type_, "input", layout)

    def output(
        self,
        name: str,
        shape: Sequence[int],
        type_: DType | str,
        layout: Layout = ROW_MAJOR,
        *,
        fill: float | None = None,
    ) -> Tensor:
        """With `fill`, the host sets every element first, as atomics need. That takes none of the task's time."""
        return self._declare(name, shape, type_, "output", layout, fill)

    def inout(self, name: str, shape: Sequence[int], type_: DType | str, layout: Layout = ROW_MAJOR) -> Tensor:
        """An input that is updated in place, and so is an output too."""
        return self._declare(name, shape, type_, "inout", layout)

    def workspace(
        self,
        name: str,
        shape: Sequence[int],
        type_: DType | str,
        layout: Layout = ROW_MAJOR,
        *,
        fill: float | None = None,
    ) -> Tensor:
        """An output that the check may leave out."""
        self.workspaces.add(name)
        return self.output(name, shape, type_, layout, fill=fill)

    def resolve(self, **params: Any) -> None:
        """Reports the values that the kernel chose for parameters that were left open."""
        self.resolved.update(params)

    def warn(self, message: str, *, breaks: str | None = None) -> None:
        """`breaks` names a rule that this launch breaks. No search recommends a launch that need not break it."""
        if message not in self.warnings:
            self.warnings.append(message)
        if breaks and breaks not in self.broken_rules:
            self.broken_rules.append(breaks)

    def allow_inf_and_nan(self, *tensors: Tensor) -> None:
        """These hold them on purpose, as a mask may, so a run does not warn of it."""
        self._not_finite.update(tensor.name for tensor in tensors)

    def require(self, type_: DType) -> None:
        """Refuses a chip whose cube cannot multiply this type."""
        require_cube_type(self.chip, type_)

    def inputs(self, make: Callable[[Data], Arrays]) -> None:
        """Decorates a function that gives input arrays by name. Those that it leaves out are read or random.

        Arrays under other names are passed on to the check.
        """
        if self._inputs:
            raise KernelFault(_READS_EARLY)
        try:
            inspect.signature(make).bind(None)
        except TypeError:
            raise KernelFault("the function that makes the inputs takes one argument, the data") from None
        self.make_inputs = make

    def reference(self, function: Callable[..., Any] | None = None, *, rtol: float = 0, atol: float = 0) -> Any:
        """Decorates a NumPy function that takes inputs by their names and returns the outputs, in order or by name.

        An element is right if it is the reference rounded to its type, or within `atol + rtol * abs(reference)`.
        """
        if not (0 <= rtol < 1 and 0 <= atol < float("inf")):
            raise KernelFault(f"rtol is from 0 to below 1, and atol is finite and not negative; got {rtol} and {atol}")
        if function is None:
            return partial(self.reference, rtol=rtol, atol=atol)
        if not callable(function):
            raise KernelFault("a reference is a function of the inputs; give tolerances as rtol= and atol=")
        self._set_judge(Reference(function, self.tensors, self.workspaces, float(rtol), float(atol), self.warn))
        return function

    def check(self, judge: Callable[[Arrays, Arrays], Figures]) -> None:
        """Decorates a function of the inputs and outputs that returns `passed` and any error figures."""
        self._set_judge(partial(figures_of, judge, True))

    def quantisation_error(self, measure: Callable[[Arrays, Arrays], Figures | None]) -> None:
        """Decorates a function of the inputs and outputs that says what quantising has lost."""
        self.measure_loss = partial(figures_of, measure, False)

    def on_vector_cores(self, program: Callable[[Core], object]) -> None:
        """Decorates the program of a vector kernel, and records it for each AIV."""
        per_cube = self.chip.vector_cores_per_cube
        blocks = self._blocks(self.chip.vector_cores)
        cores = range(min(blocks, self.chip.vector_cores))
        self._record(blocks, [[Stream(CoreKind.AIV, i, i // per_cube, i % per_cube)] for i in cores], program)

    def on_cube_cores(self, program: Callable[[Core], object]) -> None:
        """Decorates the program of a cube kernel, and records it for each AIC."""
        blocks = self._blocks(self.chip.cube_cores)
        self._record(blocks, [[Stream(CoreKind.AIC, i, i)] for i in range(min(blocks, self.chip.cube_cores))], program)

    def on_cores(self, program: Callable[[Core, Sequence[Core]], object]) -> None:
        """Decorates the program of a mixed kernel, which takes an AIC and its AIVs."""
        per_cube = self.chip.vector_cores_per_cube
        blocks = self._blocks(self.chip.cube_cores)
        clusters = [
            [Stream(CoreKind.AIC, i, i), *(Stream(CoreKind.AIV, i * per_cube + j, i, j) for j in range(per_cube))]
            for i in range(min(blocks, self.chip.cube_cores))
        ]
        self._record(blocks, clusters, lambda cube, *vectors: program(cube, vectors))

    def load_inputs(self, data: Data, gm: Mapping[Allocation, Array] | None = None) -> dict[str, Array]:
        """Those that earlier launches have left in `gm` come from there."""
        require_known(self.tensors, data)
        inputs = self._inputs if self._inputs and self._inputs.data == data else self._gather(data)
        arrays, gm = dict(inputs.made), dict(gm or {})
        for name, tensor in self.tensors.items():
            if tensor.given and tensor.allocation in gm:
                arrays[name] = tensor.read(gm[tensor.allocation])
                arrays.pop(UNQUANTISED.format(name), None)  # it is not what these codes came from
            elif tensor.given:
                arrays[name] = inputs.of(tensor)
                if tensor.allocation.shared:  # another of its inputs may be the same bytes
                    gm[tensor.allocation] = tensor.stored(arrays[name])
        return arrays

    def look_over(self, inputs: Arrays, outputs: Arrays) -> None:
        """Warns of inf, NaN and underflow, which a check passes where its reference has them too."""
        for name, tensor in self.tensors.items():
            for role, arrays in (("input", inputs if tensor.given else {}), ("output", outputs)):
                if name in arrays and name not in self._not_finite:
                    for text in not_finite(tensor, role, arrays[name]):
                        self.warn(text)
            if name in outputs and name not in self.workspaces:
                for text in underflowed(f"the output {name}", tensor.dtype, outputs[name]):
                    self.warn(text)

    def _gather(self, data: Data) -> Inputs:
        return Inputs(self.tensors, data, self.make_inputs, self.warn)

    def _early_input(self, tensor: Tensor) -> Array:
        self._inputs = self._inputs or self._gather(self.setting.data)
        return self._inputs.of(tensor)

    def _set_judge(self, judge: Callable[[Arrays, Arrays], Figures]) -> None:
        if self.judge:
            raise KernelFault("a launch has one reference or one check")
        self.judge, self.has_reference = judge, True

    def _declare(
        self, name: str, shape: Sequence[int], type_: DType | str, role: Role, layout: Layout, fill: float | None = None
    ) -> Tensor:
        if name in self.tensors or not name.isidentifier():  # it also names a file
            raise KernelFault(f"a tensor's name must be new, and of letters, digits and _ only, not {name!r}")
        shape = tuple(map(index, shape if isinstance(shape, Sequence) else [shape]))
        if not shape or min(shape) < 1:
            raise InputError(f"tensor {name} cannot have the shape {list(shape)}")
        if prod(shape) > MAX_ELEMENTS:
            raise InputError(f"tensor {name}, {list(shape)}, is too large: the limit is {MAX_ELEMENTS:,} elements")
        if fill is not None:
            constant(fill, dtype(type_))
        allocation = self.setting.allocations.get(name) or Allocation()
        declared, is_workspace = (name, shape, dtype(type_), role, layout), name in self.workspaces
        tensor = Tensor(*declared, allocation, fill=fill, is_workspace=is_workspace)
        self.tensors[name] = self._archive.tensors.setdefault((*declared, repr(fill), is_workspace), tensor)
        if tensor.nbytes != allocation.size:
            raise InputError(
                f"tensors.{name}: {list(shape)} of {tensor.dtype} is {tensor.nbytes:,} B, "
                f"but the tensor that it shares is {allocation.size:,} B",
                ("tensors", name),
            )
        if self._admit:
            self._admit(self)
        return self.tensors[name]

    def _blocks(self, default: int) -> int:
        blocks = default if self.cores is None else index(self.cores)
        if not 1 <= blocks <= MAX_BLOCKS:
            raise InputError(f"a launch has 1 to {MAX_BLOCKS:,} blocks, not {blocks:,}", ("params", "cores"))
        return blocks

    def _record(self, blocks: int, clusters: list[list[Stream]], program: Callable[..., object]) -> None:
        if self.program:
            raise KernelFault("a launch has one program; use launch.on_cores for both kinds of core")
        shared: dict[Hashable, Recordings] = {}
        shelf = self._archive.shelves.setdefault(tuple(self.tensors.values()), Shelf())
        occupancy: dict[Memory, int] = {}
        self.preview.streams = all_streams = [stream for streams in clusters for stream in streams]

        def record(block: int) -> None:
            streams, cores = clusters[block % len(clusters)], []
            for stream in streams:
                width = sum(other.kind is stream.kind for other in streams)
                place = block * width + (stream.vector_core or 0) % width, blocks * width
                peek = partial(self.preview.read, stream, wait_until=fibres.wait_until)
                core = Core(self.chip, Recorder(stream, shared, shelf), Allocator(self.chip, occupancy), *place, peek)
                if self.setting.glance and self.whole_tiles and not block and stream.kind is CoreKind.AIC:
                    core._recorder.glance = partial(self.setting.glance, rounds=self.whole_tiles / len(clusters))
                if stream.blocks:
                    core.barrier()
                core._emit(BlockStart, Pipe.S)
                stream.blocks += 1
                cores.append(core)
            with naming(", ".join(stream.name for stream in streams)):
                if inspect.isgenerator(program(*cores)):
                    raise KernelFault("a program is a plain function, with no yield")
            for core in cores:
                core.reset()
                core._recorder.close()

        fibres = Fibres((block % len(clusters), partial(record, block)) for block in range(blocks))
        try:
            fibres.run()
        except KernelFault as fault:
            if self._inputs and not self.make_inputs:
                fault.args = (f"{fault}. {_READS_EARLY}",)
            raise
        self._adopt(Program(self.tensors, all_streams, blocks, occupancy))

    def _adopt(self, program: Program) -> None:
        self.program = program
        for source, breach in conform(program, self.chip):
            forbidden = breach.forbidden and not (breach.lowered and authors.is_library(Path(source.file)))
            self.warn(f"{authors.cited(source)}: {breach.text}", breaks=breach.rule if forbidden else None)
