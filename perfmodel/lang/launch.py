"""One launch of a kernel: its tensors, the cores that run it, and how to check it."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Literal

from perfmodel.base.errors import InputError, KernelFault, choices
from perfmodel.chip import Chip
from perfmodel.lang.allocator import Allocator
from perfmodel.lang.core import Core, require_cube_type
from perfmodel.lang.data import Data
from perfmodel.lang.recorder import Recorder, Recordings
from perfmodel.numerics.dtypes import Array, DType, dtype
from perfmodel.numerics.layouts import ROW_MAJOR, Layout
from perfmodel.program.instructions import BlockStart
from perfmodel.program.program import Program, Stream
from perfmodel.program.tensors import Tensor
from perfmodel.program.units import CoreKind, Memory, Pipe

MAX_BLOCKS = 65_535  # the runtime's limit

Arrays = Mapping[str, Array]
Figures = dict[str, Any]


class Launch:
    def __init__(self, chip: Chip) -> None:
        self.chip = chip
        self.cores: int | None = None
        """The blocks to launch, by default one for each core. More blocks than cores run in waves."""
        self.tensors: dict[str, Tensor] = {}
        self.resolved: dict[str, Any] = {}
        self.warnings: list[str] = []
        self.make_inputs: Callable[[Data], Arrays] | None = None
        self.judge: Callable[[Arrays, Arrays], Figures] | None = None
        self.measure_loss: Callable[[Arrays, Arrays], Figures | None] | None = None
        self.program: Program | None = None

    def input(self, name: str, shape: Sequence[int], type_: DType | str, layout: Layout = ROW_MAJOR) -> Tensor:
        return self._declare(name, shape, type_, "input", layout)

    def output(self, name: str, shape: Sequence[int], type_: DType | str, layout: Layout = ROW_MAJOR) -> Tensor:
        """A workspace is an output too."""
        return self._declare(name, shape, type_, "output", layout)

    def resolve(self, **params: Any) -> None:
        """Reports the values that the kernel chose for parameters that were left open."""
        self.resolved.update(params)

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def require(self, type_: DType) -> None:
        """Refuses a chip whose cube cannot multiply this type."""
        require_cube_type(self.chip, type_)

    def inputs(self, make: Callable[[Data], Arrays]) -> None:
        """Decorates a function that gives input arrays by name. Those that it leaves out are read or random.

        Arrays under other names are passed on to the check.
        """
        self.make_inputs = make

    def check(self, judge: Callable[[Arrays, Arrays], Figures]) -> None:
        """Decorates a function of the inputs and outputs that returns `passed` and any error figures."""
        self.judge = judge

    def quantisation_error(self, measure: Callable[[Arrays, Arrays], Figures | None]) -> None:
        """Decorates a function of the inputs and outputs that says what quantising has lost."""
        self.measure_loss = measure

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

    def load_inputs(self, data: Data) -> dict[str, Array]:
        wanted = {name: tensor for name, tensor in self.tensors.items() if tensor.role == "input"}
        for name in data.inputs.keys() - wanted.keys():
            raise InputError(f"the kernel has no input {name!r}. {choices(name, wanted)}", ("data", "inputs", name))
        arrays = dict(self.make_inputs(data)) if self.make_inputs else {}
        for name, tensor in wanted.items():
            given = data.given(tensor)
            array = given if given is not None else arrays[name] if name in arrays else data.random(tensor)
            if array.shape != tensor.shape or array.dtype != tensor.dtype.numpy:
                raise KernelFault(
                    f"input {name} is {list(tensor.shape)} of {tensor.dtype}, "
                    f"but its array is {list(array.shape)} of {array.dtype}"
                )
            arrays[name] = array
        return arrays

    def _declare(
        self, name: str, shape: Sequence[int], type_: DType | str, role: Literal["input", "output"], layout: Layout
    ) -> Tensor:
        if name in self.tensors or not name.isidentifier():  # it also names a file
            raise KernelFault(f"a tensor's name must be new, and of letters, digits and _ only, not {name!r}")
        if not shape or min(shape) < 1:
            raise InputError(f"tensor {name} cannot have the shape {list(shape)}")
        self.tensors[name] = Tensor(name, tuple(map(int, shape)), dtype(type_), role, layout)
        return self.tensors[name]

    def _blocks(self, default: int) -> int:
        blocks = default if self.cores is None else self.cores
        if not 1 <= blocks <= MAX_BLOCKS:
            raise InputError(f"a launch has 1 to {MAX_BLOCKS:,} blocks, not {blocks:,}", ("params", "cores"))
        return blocks

    def _record(self, blocks: int, clusters: list[list[Stream]], program: Callable[..., object]) -> None:
        if self.program:
            raise KernelFault("a launch has one program; use launch.on_cores for both kinds of core")
        shared: dict[Hashable, Recordings] = {}
        occupancy: dict[Memory, int] = {}
        for block in range(blocks):
            streams = clusters[block % len(clusters)]
            cores = []
            for stream in streams:
                width = sum(other.kind is stream.kind for other in streams)
                index = block * width + (stream.vector_core or 0) % width
                core = Core(self.chip, Recorder(stream, shared), Allocator(self.chip, occupancy), index, blocks * width)
                if stream.blocks:
                    core.barrier()
                core._emit(BlockStart, Pipe.S)
                stream.blocks += 1
                cores.append(core)
            program(*cores)
            for core in cores:
                core.reset()
        self.program = Program(self.tensors, [stream for streams in clusters for stream in streams], blocks, occupancy)
