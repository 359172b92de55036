"""A kernel is a function of a launch and its parameters."""

import inspect
import traceback
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from pydantic import BeforeValidator, PlainSerializer, PlainValidator, WithJsonSchema, create_model

from perfmodel.base.errors import InputError, KernelFault
from perfmodel.base.schema import Real, Schema, Whole
from perfmodel.chip import Chip
from perfmodel.lang.data import Data
from perfmodel.lang.launch import Launch
from perfmodel.numerics.dtypes import DType, dtype

_PACKAGE = Path(__file__).parents[1]


class Params(Schema):
    """A kernel with many parameters takes one subclass of this, in place of keyword arguments."""

    @classmethod
    def implied_by(cls, data: Data) -> dict[str, Any]:
        """The parameters that the data's files settle, such as sizes. The scenario's own come first."""
        for part in data.layer_parts:
            raise InputError(f"data.{part}: this kernel is no layer; use data.inputs", ("data", part))
        return {}


TypeName = Annotated[DType, PlainValidator(dtype), PlainSerializer(str), WithJsonSchema({"type": "string"})]
"""A parameter that names a number format."""


def one_of(*allowed: DType) -> BeforeValidator:
    """Narrows a TypeName: `Annotated[TypeName, one_of(float16, bfloat16)]`."""

    def check(name: Any) -> Any:
        if dtype(name) not in allowed:
            raise ValueError(f"{dtype(name)} is not one of {', '.join(map(str, allowed))}")
        return name

    return BeforeValidator(check)


class Kernel:
    def __init__(self, function: Callable[..., object]) -> None:
        self.function = function
        self.name = function.__name__
        self.description = inspect.getdoc(function) or ""

    @cached_property
    def _declared(self) -> type[Params] | None:
        hints = [hint for hint in get_type_hints(self.function).values() if inspect.isclass(hint)]
        return next((hint for hint in hints if issubclass(hint, Params)), None)

    @cached_property
    def params(self) -> type[Params]:
        if self._declared:
            return self._declared
        hints = get_type_hints(self.function, include_extras=True)
        lenient: dict[Any, Any] = {int: Whole, float: Real, DType: TypeName}
        fields: dict[str, Any] = {}
        for name, argument in list(inspect.signature(self.function).parameters.items())[1:]:
            default = ... if argument.default is argument.empty else argument.default
            hint = hints.get(name, Any if default in (None, ...) else type(default))
            fields[name] = (lenient.get(hint, hint), default)
        return create_model(self.name, __base__=Params, **fields)

    def record(self, chip: Chip, params: Params) -> Launch:
        """Raises InputError for an illegal launch and KernelFault for a faulty one, with the author's line."""
        launch = Launch(chip)
        arguments: Mapping[str, Any] = dict(params)
        try:
            if self._declared:
                self.function(launch, params)
            else:
                self.function(launch, **arguments)
        except InputError as error:
            line = _authors_line(error)
            raise InputError(f"{line}: {error}" if line else str(error), error.key or ("params",)) from None
        except Exception as error:
            line = _authors_line(error)
            if not line and not isinstance(error, KernelFault):
                raise
            cause = str(error) if isinstance(error, KernelFault) else f"{type(error).__name__}: {error}"
            raise KernelFault(f"{line or self.name}: {cause}") from error
        if launch.program is None:
            raise KernelFault(f"{self.name} records nothing: decorate its program with launch.on_vector_cores")
        return launch


def kernel(function: Callable[..., object]) -> Kernel:
    """Decorates `function(launch, ...)`. Its other arguments, with their types and defaults, are the params."""
    return Kernel(function)


def _authors_line(error: BaseException) -> str | None:
    """The innermost line of the first file outside this package that the error passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    outside = [frame for frame in frames if not Path(frame.filename).is_relative_to(_PACKAGE)]
    if not outside or outside[0] is not frames[1]:
        return None
    last = [frame for frame in outside if frame.filename == outside[0].filename][-1]
    return f"{last.filename}:{last.lineno}"
