"""`perfmodel validate`, `calibrate` and `probes`."""

import json
import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perfmodel.base.errors import InputError
from perfmodel.base.text import printable
from perfmodel.cli import options

if TYPE_CHECKING:
    from perfmodel.study.scenario import Scenario

app = typer.Typer()

Tables = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[CSV]...", help="Measurement tables, msTuner results or, for calibrate, profiles."),
]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Processes to use; by default one for each core.")]
Source = Annotated[
    str | None,
    typer.Option(metavar="FILE", help="The Ascend C program, or its scenario, of which each CSV is a profile."),
]


@app.command()
def validate(
    tables: Tables = None,
    chip: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Runs the rows of this chip's base on it, or else all rows.")
    ] = None,
    source: Source = None,
    include: options.Include = None,
    defines: options.Define = None,
    jobs: Jobs = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Predicts measured kernel times, and reports the error."""
    from perfmodel.api.validate import planned
    from perfmodel.report.folder import ReportFolder

    with _reading(source):
        predict = planned(tables or [], chip, _program(source, include, defines), jobs, _say)
    folder = ReportFolder(options.report_folder(out, "validate"), "validate")
    names = ("validation.json", "validation.csv", "validation.png", "report.html")
    folder.claim(names)
    from perfmodel.report import validation as report
    from perfmodel.report.plotting import png

    with options.working("Predicting the rows"):
        found = predict().document
        document, picture = json.dumps(found, indent=1) + "\n", png(report.scatter(found))
        contents = document.encode(), report.rows_csv(found), picture, report.page(found, picture)
        folder.write(dict(zip(names, contents, strict=True)))
    if as_json:
        print(document, end="")
    else:
        report.show_validation(found)
        print(f"Report: {folder.page}")


@app.command()
def calibrate(
    tables: Tables = None,
    chip: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="The chip to start from; by default the one that the rows name."),
    ] = None,
    source: Source = None,
    include: options.Include = None,
    defines: options.Define = None,
    fit: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Fits only this value, such as hbm.latency. Repeatable.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="PATH=VALUE", help="For a profile: states TYPE.ATTRIBUTE. Repeatable."),
    ] = None,
    siblings: Annotated[
        bool, typer.Option("--siblings", help="Also uses the rows of the architecture's other SKUs.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Stays near the published values, not the shipped fit.")
    ] = False,
    leave_out: Annotated[
        bool,
        typer.Option(
            "--leave-out",
            help="Predicts each family and source from a fit to the rest. Writes refits.json, and no chip.",
        ),
    ] = False,
    rounds: Annotated[int, typer.Option(min=1, metavar="N", help="The most Jacobians to compute.")] = 6,
    jobs: Jobs = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR|FILE", help="A folder for chip.yaml, or a .yaml file; by default reports/calibrate."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Fits a chip's unknown values to measured kernel times, and writes a chip file."""
    from perfmodel.api.calibrate import Calibration, planned
    from perfmodel.base.outputs import OutputFolder
    from perfmodel.report import terminal
    from perfmodel.study.changes import parse_overrides

    to_file = out is not None and out.suffix.lower() in (".yaml", ".yml")
    if leave_out and to_file:
        raise InputError("--leave-out writes no chip file; give --out a folder")
    name = "refits.json" if leave_out else "chip.yaml"
    target = out if out and to_file else options.report_folder(out, "calibrate") / name
    with _reading(source):
        given = tables or [], chip, _program(source, include, defines), fit or [], parse_overrides(assignments or [])
        work = planned(*given, siblings, fresh, leave_out, rounds, jobs, _say)
    folder = OutputFolder(target.parent)
    folder.claim([target.name])
    with options.working("Fitting"):
        found = work(print)
        text = found.text if isinstance(found, Calibration) else json.dumps(found.document, indent=1) + "\n"
        folder.write({target.name: text.encode()})
    if as_json:
        options.print_json(
            {"chip_file": str(target), **found.summary} if isinstance(found, Calibration) else found.document
        )
    elif isinstance(found, Calibration):
        terminal.show(terminal.table(found.table.headers, found.table.rows, found.table.left))
        print(f"\n{found.verdict}\nChip file: {target}")
    else:
        from perfmodel.report.validation import show_validation

        show_validation(found.document)
        print(f"Report: {target}")


@app.command()
def probes(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for probes.asc; by default this one.")] = Path(),
) -> None:
    """Writes the Ascend C program to profile on a board, for `calibrate --source`."""
    from perfmodel.api.calibrate import probes as write

    print(f"Program: {write(out)}. Its first lines say how to build it, profile it and fit a chip to it.")


def _program(source: str | None, include: list[Path] | None, defines: list[str] | None) -> "Scenario | None":
    if source is not None:
        return options.load(source, None, None, include, defines, None, None)
    if include or defines:
        raise InputError(f"{'-I' if include else '-D'} is for an Ascend C program; name it with --source")
    return None


def _reading(source: str | None) -> AbstractContextManager[None]:
    return options.working("Running the program") if source else nullcontext()


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)
