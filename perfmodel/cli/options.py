"""The arguments that several commands share."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class DataChoice(StrEnum):
    FIRST = "first"
    ALL = "all"
    NONE = "none"


ScenarioArgument = Annotated[str, typer.Argument(help="A YAML or JSON file, or the name of a built-in scenario.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="PATH=VALUE", help="Changes one value, such as params.m=512. Repeatable."),
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The report's folder; by default reports/NAME.")]
Json = Annotated[bool, typer.Option("--json", help="Prints one JSON document and nothing else.")]
Data = Annotated[DataChoice, typer.Option(case_sensitive=False, help="Which runs compute and check their outputs.")]


def report_folder(out: Path | None, name: str) -> Path:
    return out or Path("reports", name.strip(".") or "scenario")


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


@contextmanager
def working(message: str) -> Iterator[None]:
    """Shows progress on standard error, where a kernel's own prints go too."""
    from perfmodel.report.terminal import console

    with console(stderr=True).status(message), redirect_stdout(sys.stderr):
        try:
            yield
        except KeyboardInterrupt:
            print("interrupted; earlier results are untouched", file=sys.stderr)
            raise typer.Exit(130) from None
