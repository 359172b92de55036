"""`perfmodel validate` and `calibrate`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perfmodel.base.errors import InputError, choices
from perfmodel.cli import options

if TYPE_CHECKING:
    from perfmodel.study.accuracy.tables import Measurement


app = typer.Typer()

Tables = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[CSV]...", help="Measurement tables or msTuner results; by default the shipped tables."),
]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Processes to use; by default one for each core.")]


@app.command()
def validate(
    tables: Tables = None,
    chip: Annotated[
        str | None, typer.Option(metavar="NAME|FILE", help="Runs the rows of this chip's base on it, or else all rows.")
    ] = None,
    jobs: Jobs = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Predicts measured kernel times, and reports the error."""
    from perfmodel.base.outputs import OutputFolder
    from perfmodel.chip import load_chip
    from perfmodel.study.accuracy.tables import read_measurements, shipped_tables
    from perfmodel.study.accuracy.validate import rows_for
    from perfmodel.study.accuracy.validate import validate as predict

    given = load_chip(chip) if chip else None
    rows = read_measurements(tables or shipped_tables(), given)
    rows = _announce(rows_for(given, rows), rows) if given else rows
    folder = OutputFolder(options.report_folder(out, "validate"))
    names = ("validation.json", "validation.csv", "validation.png", "report.html")
    folder.claim(names)
    from perfmodel.report import validation as report

    with options.working(f"Predicting {len(rows)} rows"):
        found = predict(rows, jobs)
        document, picture = json.dumps(found, indent=1) + "\n", report.scatter(found)
        contents = document.encode(), report.rows_csv(found), picture, report.page(found, picture)
        folder.write(dict(zip(names, contents, strict=True)))
    if as_json:
        print(document, end="")
    else:
        report.show_validation(found)
        print(f"Report: {folder.path}")


@app.command()
def calibrate(
    tables: Tables = None,
    chip: Annotated[
        str | None,
        typer.Option(metavar="NAME|FILE", help="The chip to start from; by default the one that the rows name."),
    ] = None,
    fit: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Fits only this value, such as hbm.latency. Repeatable.")
    ] = None,
    siblings: Annotated[
        bool, typer.Option("--siblings", help="Also uses the rows of the architecture's other SKUs.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Stays near the published values, not the shipped fit.")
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
    from perfmodel.base.outputs import OutputFolder
    from perfmodel.chip import load_chip
    from perfmodel.report import terminal
    from perfmodel.study.accuracy import chip_file
    from perfmodel.study.accuracy.calibrate import calibrate as fit_chip
    from perfmodel.study.accuracy.tables import read_measurements, shipped_tables
    from perfmodel.study.accuracy.unknowns import unknowns
    from perfmodel.study.accuracy.validate import rows_for

    known = {unknown.path: unknown for unknown in unknowns()}
    for path in (path for path in fit or () if path not in known):
        raise InputError(f"--fit {path}: this value cannot be fitted. {choices(path, known)}")
    paths = tables or shipped_tables()
    start = load_chip(chip, fitted=not fresh) if chip else None
    rows = read_measurements(paths, start, fitted=not fresh)
    if start is None:
        named = dict.fromkeys(row.setup.chip.name for row in rows)
        if len(named) > 1:
            raise InputError(f"the rows come from {', '.join(named)}; choose the chip to fit with --chip")
        start = rows[0].setup.chip
    rows = _announce(rows_for(start, rows, siblings), rows)
    target = (
        out
        if out and out.suffix.lower() in (".yaml", ".yml")
        else options.report_folder(out, "calibrate") / "chip.yaml"
    )
    folder = OutputFolder(target.parent)
    folder.claim([target.name])
    with options.working("Fitting"):
        only = [known[path] for path in dict.fromkeys(fit or ())]
        calibration = fit_chip(rows, start, only=only, rounds=rounds, jobs=jobs, progress=print)
        figures = chip_file.summary(calibration, [path.name for path in paths])
        folder.write({target.name: chip_file.chip_file(calibration, figures).encode()})
    if as_json:
        options.print_json({"chip_file": str(target), **figures})
        return
    terminal.show(
        terminal.table(("fitted", "value", "determined"), [list(each.values()) for each in figures["fitted"]])
    )
    print(
        f"\nMean error over {figures['rows']} rows: {figures['mean_error']:.1%}, "
        f"and about {figures['held_out_error']:.1%} with each family left out of the fit.\nChip file: {target}"
    )


def _announce(chosen: list["Measurement"], rows: list["Measurement"]) -> list["Measurement"]:
    if len(chosen) < len(rows):
        print(f"Using {len(chosen)} of {len(rows)} rows; the rest were measured on other chips.", file=sys.stderr)
    return chosen
