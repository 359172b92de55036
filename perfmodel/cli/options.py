"""The arguments that several commands share."""

import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perfmodel.base.errors import InputError

if TYPE_CHECKING:
    from perfmodel.study.scenario import Scenario


class DataChoice(StrEnum):
    FIRST = "first"
    ALL = "all"
    NONE = "none"


ScenarioArgument = Annotated[
    str, typer.Argument(help="A YAML or JSON file, the name of a built-in scenario, or an Ascend C file.")
]
Arguments = Annotated[list[str] | None, typer.Argument(metavar="[-- ARGUMENTS]", help="For an Ascend C program.")]
Chip = Annotated[str | None, typer.Option(metavar="NAME_OR_FILE", help="In place of the scenario's chip.")]
Include = Annotated[list[Path] | None, typer.Option("-I", metavar="DIR", help="A folder of headers. Repeatable.")]
Define = Annotated[list[str] | None, typer.Option("-D", metavar="NAME=VALUE", help="A macro. Repeatable.")]
Cwd = Annotated[Path | None, typer.Option(metavar="DIR", help="Where the program runs; by default here.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="PATH=VALUE", help="Changes one value, such as params.m=512. Repeatable."),
]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="The report's folder; by default reports/NAME.")]
Json = Annotated[bool, typer.Option("--json", help="Prints one JSON document and nothing else.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Runs on the Dask cluster at this address.")]
Jobs = Annotated[int | None, typer.Option(metavar="N", help="Worker processes; by default one for each core.")]
Data = Annotated[DataChoice, typer.Option(case_sensitive=False, help="Which runs compute and check their outputs.")]


def load(
    scenario: str,
    assignments: list[str] | None,
    chip: str | None,
    include: list[Path] | None,
    defines: list[str] | None,
    cwd: Path | None,
    arguments: list[str] | None,
) -> "Scenario":
    """Paths on the command line are relative to the current folder, not to the scenario."""
    from perfmodel.study.changes import parse_overrides
    from perfmodel.study.scenario import Scenario

    overrides = parse_overrides(assignments or [])
    if chip:
        overrides = {"chip": os.path.abspath(chip) if os.path.isfile(chip) else chip} | overrides
    loaded = Scenario.load(scenario, overrides)
    given = {"-I": include, "-D": defines, "--cwd": cwd, f"the argument {(arguments or [''])[0]!r}": arguments}
    if not (flag := next((flag for flag, value in given.items() if value), None)):
        return loaded
    if not (source := loaded.settings().source):
        raise InputError(f"{flag} is for an Ascend C program, and {scenario} has no `source`")
    changes: dict[str, object] = {"cwd": cwd and cwd.absolute(), "args": arguments}
    changes["include"] = include and [*(each.absolute() for each in include), *source.include]
    parts = (define.partition("=") for define in defines or ())
    macros = {f"source.defines.{name}": value if equals else "1" for name, equals, value in parts}
    # A --set of the same macro wins, so that what explain and tune print can be added to the command.
    overrides |= {path: value for path, value in macros.items() if path not in overrides}
    return Scenario.load(scenario, overrides | {f"source.{key}": value for key, value in changes.items() if value})


def report_folder(out: Path | None, name: str) -> Path:
    return out or Path("reports", name.strip(".") or "scenario")


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


@contextmanager
def working(message: str) -> Iterator[None]:
    """Shows progress on standard error, where a kernel's own prints go too."""
    from perfmodel.report.terminal import console

    with console(stderr=True).status(message), redirect_stdout(sys.stderr):
        yield


@contextmanager
def progress_bar(message: str, interrupted: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function of the steps done and their total. A log gets a line for each tenth in place of the bar."""
    from rich import progress

    from perfmodel.report.terminal import console

    out, tenths = console(stderr=True), 0
    columns = message, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    bar = progress.Progress(*columns, console=out, transient=True, redirect_stdout=False, disable=not out.is_terminal)
    task = bar.add_task(message, total=None)

    def advance(done: int, total: int) -> None:
        nonlocal tenths
        bar.update(task, completed=done, total=total)
        if bar.disable and 10 * done // total > tenths:
            tenths = 10 * done // total
            print(f"{message}: {done:,} of {total:,}", file=sys.stderr, flush=True)

    try:
        with nullcontext() if bar.disable else bar, redirect_stdout(sys.stderr):
            yield advance
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(interrupted)
        raise
