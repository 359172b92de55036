"""A scenario's `source`."""

import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from perfmodel.base.errors import InputError
from perfmodel.base.schema import Real, Schema, Size
from perfmodel.chip.units import Bytes
from perfmodel.lang import Params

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


class SourceSettings(Params):
    """An Ascend C program. It runs with the user's rights."""

    file: Path
    include: Annotated[list[Path], BeforeValidator(_listed)] = Field(default_factory=list)
    defines: Annotated[dict[str, Define], AfterValidator(_macro_names)] = Field(default_factory=dict)
    args: Annotated[list[Text], BeforeValidator(_words)] = Field(default_factory=list)
    cwd: Path | None = None
    """Where it runs and finds its files. By default the current folder."""
    limits: Limits = Field(default_factory=Limits)

    def under(self, folder: Path) -> "SourceSettings":
        """With whole paths. Raises InputError for one that is not there."""
        file, cwd = _whole(folder, self.file), _whole(folder, self.cwd) if self.cwd else Path.cwd()
        include = [_whole(folder, each) for each in self.include]
        if not os.path.isfile(file):
            raise InputError(f"source.file: {file} is not a file", ("source", "file"))
        for key, own in (("cwd", cwd), *(("include", each) for each in include)):
            if not os.path.isdir(own):
                raise InputError(f"source.{key}: {own} is not a folder", ("source", key))
        return self.model_copy(update={"file": file, "include": include, "cwd": cwd})


def _whole(folder: Path, path: Path) -> Path:
    return Path(os.path.abspath(folder / os.path.expanduser(path)))
