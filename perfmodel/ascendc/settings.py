"""A scenario's `source`."""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    WithJsonSchema,
    WrapValidator,
    model_validator,
)

from perfmodel.base.errors import InputError
from perfmodel.base.schema import Real, Schema, Size, split_sizes
from perfmodel.chip.units import Bytes
from perfmodel.lang import Params, TypeName

SUFFIXES = (".asc", ".cpp", ".cc", ".cxx")


def _as_text(value: Any) -> Any:
    """As it would be typed on a command line."""
    text = str(value).lower() if isinstance(value, bool) else str(value) if isinstance(value, int | float) else value
    if isinstance(text, str) and re.search(r"[\0\r\n]", text):
        raise ValueError("it must be one line")
    return text


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | os.PathLike) else value


def _words(value: Any) -> Any:
    return shlex.split(value) if isinstance(value, str) else [value] if isinstance(value, int | float) else value


def _macro_names(defines: dict[str, Any]) -> dict[str, Any]:
    for name in defines:
        if not re.fullmatch(r"[A-Za-z_]\w*", name):
            raise InputError("a macro's name is letters, digits and _", (name,))
    return defines


def _function_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][\w:]* *(<[\w :,<>*+-]*>)?", name):
        raise ValueError(f"expected a kernel's name, such as add or add<half, 8>, got {name!r:.60}")
    return name


Text = Annotated[str, BeforeValidator(_as_text)]
Define = Annotated[Text, BeforeValidator(lambda value: 1 if value is None else value)]


class Limits(Schema):
    """A program that passes one is stopped, as an endless loop."""

    host_seconds: Annotated[Real, Field(gt=0)] = 60
    """For all of the host's own code."""
    kernel_seconds: Annotated[Real, Field(gt=0)] = 10
    """For a kernel's scalar code, between one call and the next."""
    calls: Size = 300_000
    """On one core, in one launch."""
    memory: Bytes = 8 * 2**30
    """For the host's own data. GM is apart from it."""


def _values(given: Any) -> Any:
    if isinstance(given, str | os.PathLike):
        return Path(given)
    if given is not None and not np.can_cast(np.asarray(given).dtype, np.float64, "same_kind"):
        raise ValueError(f"expected a file, or numbers, got {given!r:.60}")
    return given if given is None or isinstance(given, list) else np.asarray(given)


def _shown(values: Any) -> Any:
    if isinstance(values, np.ndarray):
        return f"an array, {list(values.shape)} of {values.dtype}"
    return str(values) if isinstance(values, Path) else values


Values = Annotated[Any, PlainValidator(_values), PlainSerializer(_shown), WithJsonSchema({"type": ["string", "array"]})]
"""A .npy file, a file with no header, a list, or in Python an array."""
Tolerance = Annotated[Real, Field(ge=0)]


class TensorArgument(Schema):
    values: Values = None
    """By default random."""
    shape: (
        Annotated[list[Size], BeforeValidator(lambda given: [given] if isinstance(given, int) else split_sizes(given))]
        | None
    ) = None
    dtype: TypeName | None = None
    output: bool = False
    """The kernel fills it, so it starts unwritten."""
    expected: Values = None
    rtol: Annotated[Tolerance, Field(lt=1)] = 0
    atol: Tolerance = 0

    @model_validator(mode="after")
    def _given_or_filled(self) -> Self:
        if self.output and self.values is not None:
            raise ValueError("an `output` has no `values`; leave `output` out for a tensor that is updated in place")
        return self

    def under(self, folder: Path) -> Self:
        files = {key: getattr(self, key) for key in ("values", "expected")}
        return self.model_copy(update={key: _whole(folder, own) for key, own in files.items() if isinstance(own, Path)})


def _argument(given: Any) -> Any:
    if given is None or isinstance(given, int | float | np.number | np.bool_):
        number = np.asarray(given).item()
        return int(number) if isinstance(number, bool) else number
    return TensorArgument.model_validate(given if isinstance(given, Mapping) else {"values": given})


Argument = Annotated[TensorArgument | int | float | None, WrapValidator(lambda given, _: _argument(given))]


class Comparison(Schema):
    expected: Path
    dtype: TypeName = Field(default="uint8", validate_default=True)
    rtol: Annotated[Tolerance, Field(lt=1)] = 0
    atol: Tolerance = 0


def _expected_or_keys(given: Any) -> Any:
    return {"expected": given} if isinstance(given, str | os.PathLike) else given


class SourceSettings(Params):
    """An Ascend C program. It runs with the user's rights."""

    file: Path
    include: Annotated[list[Path], BeforeValidator(_listed)] = Field(default_factory=list)
    defines: Annotated[dict[str, Define], AfterValidator(_macro_names)] = Field(default_factory=dict)
    args: Annotated[list[Text], BeforeValidator(_words)] = Field(default_factory=list)
    cwd: Path | None = None
    """Where it runs and finds its files. By default the current folder."""
    compare: dict[str, Annotated[Comparison, BeforeValidator(_expected_or_keys)]] = Field(default_factory=dict)
    """For any file that it writes, the file that it should equal. Both are relative to `cwd`."""
    launch: Text | None = None
    """A kernel's name, or a number from 1. By default the last before the host reads a result."""
    entry: Annotated[str, AfterValidator(_function_name)] | None = None
    """In a file with no `main`: the kernel, with any template arguments."""
    blocks: Size | None = None
    arguments: dict[str, Argument] = Field(default_factory=dict)
    """By the names of that kernel's parameters."""
    limits: Limits = Field(default_factory=Limits)

    @property
    def data_files(self) -> list[Path]:
        """Those that it is known or likely to read."""
        folder = self.cwd or Path.cwd()
        tensors = [each for each in self.arguments.values() if isinstance(each, TensorArgument)]
        named = [own for each in tensors for own in (each.values, each.expected) if isinstance(own, Path)]
        named += [folder / each.expected for each in self.compare.values()]
        return sorted(
            {*named, *(folder / each for each in self.args if os.path.isfile(folder / each)), *folder.glob("input/*")}
        )

    def under(self, folder: Path) -> "SourceSettings":
        """With whole paths. Raises InputError for one that is not there."""
        file, cwd = _whole(folder, self.file), _whole(folder, self.cwd) if self.cwd else Path.cwd()
        include = [_whole(folder, each) for each in self.include]
        if not os.path.isfile(file):
            raise InputError(f"source.file: {file} is not a file", ("source", "file"))
        for key, own in (("cwd", cwd), *(("include", each) for each in include)):
            if not os.path.isdir(own):
                raise InputError(f"source.{key}: {own} is not a folder", ("source", key))
        arguments = {
            name: each.under(folder) if isinstance(each, TensorArgument) else each
            for name, each in self.arguments.items()
        }
        return self.model_copy(update={"file": file, "include": include, "cwd": cwd, "arguments": arguments})


def _whole(folder: Path, path: Path) -> Path:
    return Path(os.path.abspath(folder / os.path.expanduser(path)))
