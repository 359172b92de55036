"""A kernel is a function of a launch and its parameters."""

import inspect
from collections.abc import Callable
from functools import cached_property, partial
from math import prod
from typing import Any, overload

from perfmodel.base.collector import collector_paused
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.chip import Chip
from perfmodel.lang import authors
from perfmodel.lang.checks import check_written
from perfmodel.lang.launch import Launch, Setting
from perfmodel.lang.params import Params, read_signature
from perfmodel.lang.space import Declaration, Space, changed


class Kernel:
    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function
        self.name = function.__name__
        self.description = inspect.getdoc(function) or ""
        self.space: Space | None = None

    def __repr__(self) -> str:
        return self.name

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

    def attempt(self, chip: Chip, params: Params, /, **changes: Any) -> Launch | None:
        """Records the kernel with some parameters changed. None if that is illegal."""
        try:
            return self.record(chip, changed(params, changes))
        except InputError:
            return None

    @overload
    def search(self, declaration: Declaration, *, fixed_work: bool = False) -> Declaration: ...
    @overload
    def search(self, *, fixed_work: bool = False) -> Callable[[Declaration], Declaration]: ...
    def search(self, declaration: Declaration | None = None, *, fixed_work: bool = False) -> Any:
        """Decorates `declaration(chip, params)`, which gives the parameters that `tune` tries.

        It yields dicts of changes, the most promising first, or returns a dict of lists for their cross product.
        A list that it yields holds candidates which only deal the same work items to the cores in other ways.
        `fixed_work` promises that all do the same useful MACs, read every input whole, and write every output whole.
        """
        if declaration is None:
            return partial(self.search, fixed_work=fixed_work)
        self.space = Space(declaration, fixed_work)
        return declaration


def kernel(function: Callable[..., object]) -> Kernel:
    """Decorates `function(launch, ...)`. Its other arguments, with their types and defaults, are the params."""
    return Kernel(function)
