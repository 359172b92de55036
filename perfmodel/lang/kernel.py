"""A kernel is a function of a launch and its parameters."""

import inspect
from collections.abc import Callable
from functools import cached_property, partial
from math import prod

from perfmodel.base.collector import collector_paused
from perfmodel.base.errors import KernelFault
from perfmodel.chip import Chip
from perfmodel.lang import authors
from perfmodel.lang.checks import check_written
from perfmodel.lang.launch import Launch, Setting
from perfmodel.lang.params import Params, read_signature


class Kernel:
    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function
        self.name = function.__name__
        self.description = inspect.getdoc(function) or ""

    @cached_property
    def _signature(self) -> tuple[type[Params], bool]:
        return read_signature(self.function)

    @property
    def params(self) -> type[Params]:
        return self._signature[0]

    def record(
        self, chip: Chip, params: Params, admit: Callable[[Launch], None] | None = None, setting: Setting | None = None
    ) -> Launch:
        """Raises InputError for an illegal launch and KernelFault for a faulty one, with the author's line."""
        launch = Launch(chip, admit, setting)
        bound = partial(self.function, launch)
        whole = self._signature[1]
        with collector_paused():
            authors.call(self.name, partial(bound, params) if whole else partial(bound, **vars(params)), ("params",))
        if launch.program is None:
            raise KernelFault(
                f"{authors.defined_at(self.function)}: {self.name} records nothing: "
                "decorate its program with launch.on_vector_cores, launch.on_cube_cores or launch.on_cores"
            )
        own = (tensor for name, tensor in launch.tensors.items() if name not in launch.workspaces)
        launch.problem = launch.problem or [prod(tensor.shape) for tensor in own]
        launch.judge = launch.judge or partial(check_written, launch.program, launch.workspaces)
        return launch


def kernel(function: Callable[..., object]) -> Kernel:
    """Decorates `function(launch, ...)`. Its other arguments, with their types and defaults, are the params."""
    return Kernel(function)
