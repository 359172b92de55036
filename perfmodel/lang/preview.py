"""The data of a launch that is still being recorded, for a kernel that reads values. Until one does, there is none."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from perfmodel.base.errors import KernelFault
from perfmodel.chip import Chip
from perfmodel.numerics.dtypes import Array
from perfmodel.program.interpreter import Interpreter
from perfmodel.program.program import Stream, storages
from perfmodel.program.spans import Origin
from perfmodel.program.storage import View, arena
from perfmodel.program.tensors import POISON, Allocation, Region, Tensor, upload
from perfmodel.program.tiles import MX_OF, MX_SHRINK
from perfmodel.program.units import Memory
from perfmodel.program.work import Work


class Preview(dict[Allocation, Array]):
    """GM. It has a copy of its own, and the timed run starts again from the inputs."""

    def __init__(
        self, chip: Chip, tensors: Mapping[str, Tensor], input_of: Callable[[Tensor], Array], before: "Preview | None"
    ) -> None:
        super().__init__()
        self.chip, self.tensors, self.input_of, self.before = chip, tensors, input_of, before
        self.streams: Sequence[Stream] = ()
        self.used = False

    def read(
        self, stream: Stream, view: View, origin: Origin, wait_until: Callable[[Callable[[], bool]], None]
    ) -> Array:
        """What the core's scalar unit would find there now. An input needs no arithmetic."""
        self.used = True
        with np.errstate(all="ignore"):
            if not isinstance(view, Region) or self._is_written(view.tensor.allocation):
                wait_until(lambda: self._interpreter.catch_up(stream))
            held = self._interpreter.storages[stream].read(view, origin)
        if set(held.tobytes()) == {POISON} and not self._has_writer(stream, view, origin):
            # The sanitizer would say so too, but the kernel may never get there with such a value.
            raise KernelFault(
                f"unwritten memory: {view.name} is read where nothing has written it, and that reaches the kernel's "
                "control flow. If another core writes it, a barrier must come between"
            )
        return held

    def _has_writer(self, reader: Stream, view: View, origin: Origin) -> bool:
        """Whether the host, or any instruction that is recorded so far, writes the element."""
        if isinstance(view, Region):
            allocation = view.tensor.allocation
            if self._left_before(allocation) or any(t.initialised for t in self._tensors_in(allocation)):
                return True
        byte, home = view.footprint(origin).bounds[0], _home(view, reader)
        return any(
            _home(dst, stream) == home and any(first <= byte < end for first, end in dst.footprint(place).runs())
            for stream in self.streams
            for template, place in reversed(stream.steps)
            for work in reversed(template.instructions)
            if isinstance(work, Work)
            for dst in work.writes
        )

    def __missing__(self, allocation: Allocation) -> Array:
        gm = dict(self._left_before(allocation))
        for tensor in sorted(self._tensors_in(allocation), key=lambda tensor: not tensor.given):
            inputs = {tensor.name: self.input_of(tensor)} if tensor.given and not gm else {}
            gm[allocation] = upload(tensor, inputs, gm)
        return self.setdefault(allocation, gm[allocation])

    def _left_before(self, allocation: Allocation) -> Mapping[Allocation, Array]:
        earlier = self.before
        while earlier is not None and not earlier._tensors_in(allocation):
            earlier = earlier.before
        if earlier is None:
            return {}
        earlier.used = True
        if earlier._is_written(allocation):
            earlier._interpreter.finish()
        return {allocation: earlier[allocation]}

    def _tensors_in(self, allocation: Allocation) -> list[Tensor]:
        return [tensor for tensor in self.tensors.values() if tensor.allocation is allocation]

    def _is_written(self, allocation: Allocation) -> bool:
        return any(tensor.written for tensor in self._tensors_in(allocation))

    @cached_property
    def _interpreter(self) -> Interpreter:
        return Interpreter(storages(self.streams, self, capacities(self.chip)))


def capacities(chip: Chip) -> dict[Memory, int]:
    sizes = {memory: getattr(chip.memories, memory.name.lower(), 0) for memory in Memory}
    return sizes | {side: sizes[memory] // MX_SHRINK for memory, side in MX_OF.items()}


def _home(view: View, stream: Stream) -> object:
    return view.tensor.allocation if isinstance(view, Region) else (stream.cluster, arena(view, stream.vector_core))
