"""Pydantic models that take values as people type them, and refuse the rest in one sentence."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    ValidationError,
    model_validator,
)

from perfmodel.base.docstrings import attribute_docstrings
from perfmodel.base.errors import InputError, KeyPath, choices, nearest
from perfmodel.base.text import well_formed

MAX_SIZE = 2**40


def _whole(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a whole number, got {str(value).lower()}")
    if isinstance(value, str):
        if re.fullmatch(r"\s*\d{1,3}[.,]\d{3}\s*", value):
            raise ValueError(f"{value!r} could be a fraction or thousands; write it without a separator")
        if re.fullmatch(r"\s*0\d+\s*", value):
            raise ValueError(
                f"{value!r:.60} could be octal, or thousands after a comma; drop the leading zero or comma"
            )
        with suppress(InvalidOperation):
            number = Decimal(value)
            if number.is_finite() and abs(number.adjusted()) < 30 and number == int(number):
                return int(number)
    return value


def _real(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"expected a number, got {str(value).lower()}")
    return value


def _label(value: Any) -> Any:
    """YAML reads the name `128` as a number, and an empty one as null."""
    return "" if value is None else well_formed(str(value)) if isinstance(value, str | int | float) else value


def split_sizes(value: Any) -> Any:
    """`256x256x512` and `256, 256, 512` stand for lists."""
    return re.split(r"\s*[xX\u00d7*,]\s*", value.strip(" ()")) if isinstance(value, str) else value


def _three(value: Any) -> Any:
    sizes = split_sizes(value)
    if not isinstance(sizes, list | tuple) or len(sizes) != 3:
        raise ValueError(f"expected three sizes, [M, N, K], got {value!r}")
    return sizes


Whole = Annotated[int, BeforeValidator(_whole)]
Size = Annotated[int, Field(gt=0, le=MAX_SIZE), BeforeValidator(_whole)]
Count = Annotated[int, Field(ge=0, le=MAX_SIZE), BeforeValidator(_whole)]
Real = Annotated[float, Field(allow_inf_nan=False), BeforeValidator(_real)]
TileShape = Annotated[
    tuple[Size, Size, Size], BeforeValidator(_three, json_schema_input_type=tuple[Size, Size, Size] | str)
]
Label = Annotated[str, BeforeValidator(_label)]


def words_of(annotation: Any) -> Iterator[str]:
    """The strings that a Literal, or a union with one, allows."""
    for argument in get_args(annotation):
        if get_origin(annotation) is Literal and isinstance(argument, str):
            yield argument
        elif get_origin(argument) is not None:
            yield from words_of(argument)


class Schema(BaseModel):
    """Immutable, with no unknown keys. Keys and the words of a Literal match in any letter case."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _match_names(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        names = {name.lower(): name for name in cls.model_fields}
        matched = {}
        for key, value in given.items():
            name = key if key in cls.model_fields else names.get(str(key).lower())
            if name is None:
                raise InputError(f"unknown key. {choices(key, cls.model_fields)}", (str(key),))
            if name in matched:
                raise InputError("given twice", (str(key),))
            if isinstance(value, str):
                words = {word.lower(): word for word in words_of(cls.model_fields[name].annotation)}
                value = words.get(value.strip().lower(), value)
            matched[name] = value
        return matched

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema, docstrings = handler(core_schema), attribute_docstrings(cls)
        for name, own in handler.resolve_ref_schema(schema).get("properties", {}).items():
            if name in docstrings:
                own.setdefault("description", docstrings[name])
        return schema


def _shown(value: Any) -> str:
    return "nothing" if value is None else f"{value!r:.60}"


Model = TypeVar("Model", bound=BaseModel)


def validate(model: type[Model], given: Any, under: KeyPath = ()) -> Model:
    """`given` as a `model`. Raises InputError for its first fault, keyed by `under` and the path inside."""
    try:
        return model.model_validate(given)
    except ValidationError as faults:
        fault = faults.errors()[0]
    key = (*under, *fault["loc"])
    cause = fault.get("ctx", {}).get("error")
    if cause is not None:
        key, message = key + getattr(cause, "key", ()), str(cause)
    elif fault["type"] == "missing":
        message = "is required"
    elif fault["type"] in ("model_type", "dict_type"):
        message = f"expected keys and values, got {_shown(fault['input'])}"
    elif fault["type"] == "too_long":
        message = f"has {len(fault['input']):,} entries, and the limit is {fault['ctx']['max_length']:,}"
    else:
        wanted = re.sub(
            "^Input should be ", "expected a value " if " than" in fault["msg"] else "expected ", fault["msg"]
        )
        message = f"{wanted.partition(', unable')[0].partition(', got')[0]}, got {_shown(fault['input'])}"
        if fault["type"] == "literal_error" and (hint := nearest(fault["input"], re.findall("'(.*?)'", wanted))):
            message += f". {hint}"
    raise InputError(f"{'.'.join(map(str, key))}: {message}" if key else message, key)
