"""A kernel's parameters: a subclass of Params, or its own keyword arguments."""

import inspect
import warnings
from collections.abc import Callable
from enum import Enum
from functools import partial, reduce
from operator import or_
from types import SimpleNamespace, UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    TypeAdapter,
    ValidationError,
    WithJsonSchema,
    create_model,
)

from perfmodel.base.errors import InputError, choices
from perfmodel.base.schema import Real, Schema, Whole, split_sizes
from perfmodel.lang.authors import cause, defined_at
from perfmodel.lang.data import Data
from perfmodel.numerics.dtypes import DType, dtype
from perfmodel.numerics.rounding import Round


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


def read_signature(function: Callable[..., object]) -> tuple[type[Params], bool]:
    """The function's parameters as a model, and whether it takes that model whole."""

    def refuse(rule: str) -> InputError:
        return InputError(f"{defined_at(function)}: {function.__name__}: {rule}", ("kernel",))

    arguments = list(inspect.signature(function).parameters.values())
    first = arguments.pop(0) if arguments else None
    if first is None or first.kind is first.KEYWORD_ONLY or first.default is not first.empty:
        raise refuse("a kernel's first argument is the launch")
    fields: dict[str, Any] = {}
    for argument in arguments:
        name = argument.name
        try:
            hint = _hint(function, argument)
            if inspect.isclass(hint) and issubclass(hint, Params):
                if len(arguments) > 1:
                    raise InputError("a kernel that takes a Params class takes nothing else")
                hint.model_rebuild()
                return hint, True
            fields[name] = _field(argument, hint)
        except Exception as error:  # annotations are the author's code
            raise refuse(f"parameter {name}: {cause(error).splitlines()[0]}") from None
    with warnings.catch_warnings(action="ignore"):  # `copy` or `schema` hides a method that nothing here calls
        return create_model(function.__name__, __base__=Params, **fields), False


def _hint(function: Callable[..., object], argument: inspect.Parameter) -> Any:
    """One at a time, so that a name that only type checkers see does no harm elsewhere."""
    if argument.annotation is argument.empty:
        return _type_of(argument.default)
    holder = SimpleNamespace(__annotations__={"hint": argument.annotation})
    try:
        return get_type_hints(holder, inspect.unwrap(function).__globals__, include_extras=True)["hint"]
    except NameError:
        if _type_of(argument.default) is Any:
            raise
        return _type_of(argument.default)


def _type_of(default: Any) -> Any:
    if default is None or default is inspect.Parameter.empty:
        return Any
    if type(default) in (tuple, list):
        kinds = set(map(_type_of, default))
        item = kinds.pop() if len(kinds) == 1 else Any
        return tuple[item, ...] if isinstance(default, tuple) else list[item]  # type: ignore[valid-type]
    return type(default)


def _field(argument: inspect.Parameter, hint: Any) -> tuple[Any, Any]:
    name, default = argument.name, argument.default
    if argument.kind not in (argument.POSITIONAL_OR_KEYWORD, argument.KEYWORD_ONLY):
        raise InputError("each parameter is passed by its own name, so *, ** and / have no use")
    if name.startswith(("_", "model_dump", "model_validate")) or name in _RESERVED:
        raise InputError("this name is reserved; choose another")
    annotation = _lenient(hint)
    if default is None and hint is not Any:
        annotation = annotation | None
    try:
        adapter = TypeAdapter(annotation)
        adapter.json_schema()
    except Exception:
        raise InputError(
            f"a scenario cannot give a {getattr(hint, '__name__', hint)}; use int, float, bool, str, pl.DType, "
            "an Enum, a Literal, or a tuple or list of them"
        ) from None
    if default is argument.empty:
        return annotation, ...
    if isinstance(default, str | type):  # a type or a member, by its name
        try:
            default = adapter.validate_python(default)
        except ValidationError as error:
            raise InputError(f"its default: {error.errors()[0]['msg'].removeprefix('Value error, ')}") from None
    return annotation, default


_RESERVED = {"Config", "implied_by", *(name for name in dir(Schema) if name.startswith("model_"))}
_SCALARS = {int: Whole, float: Real, DType: TypeName, str: Annotated[str, Field(coerce_numbers_to_str=True)]}


def _lenient(hint: Any) -> Any:
    """The type that takes a value as people write it in a scenario."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return reduce(or_, map(_lenient, parts))
    if origin in (tuple, list) and parts:
        return Annotated[origin[tuple(map(_lenient, parts))], BeforeValidator(split_sizes)]
    if origin is Annotated and parts[0] is DType and not any(isinstance(part, PlainValidator) for part in parts):
        return Annotated[(TypeName, *parts[1:])]
    if inspect.isclass(hint) and issubclass(hint, Enum):
        return Annotated[hint, BeforeValidator(partial(_member, hint)), PlainSerializer(_word)]
    return _SCALARS.get(hint, hint) if inspect.isclass(hint) else hint


def _word(member: Enum) -> str:
    return member.value if isinstance(member.value, str) else member.name


def _member(kind: type[Enum], given: Any) -> Enum:
    """By its value or its name, in any letter case."""
    word = str(given).strip().lower()
    for member in kind:
        if given is member or word in (str(member.value).lower(), member.name.lower()):
            return member
    if kind is Round:
        return Round(given)
    raise ValueError(f"unknown value {given!r:.60}. {choices(given, map(_word, kind))}")
