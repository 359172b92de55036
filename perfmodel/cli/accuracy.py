"""`perfmodel validate`, `calibrate` and `probes`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from perfmodel.base.errors import InputError, choices
from perfmodel.base.text import printable
from perfmodel.cli import options

if TYPE_CHECKING:
    from perfmodel.accuracy.tables import Measurement
    from perfmodel.accuracy.unknowns import Unknown
    from perfmodel.base.table_file import Remark
    from perfmodel.chip import Chip

PLACES_SHOWN = 3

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
    from perfmodel.accuracy.refit import with_recorded_refits
    from perfmodel.accuracy.tables import shipped_tables
    from perfmodel.accuracy.validate import validate as predict
    from perfmodel.chip import load_chip
    from perfmodel.report.folder import ReportFolder

    given = load_chip(chip) if chip else None
    launches = _launches(tables, given, source, include, defines)
    rows, skipped = (launches, []) if launches else _read(tables or shipped_tables(), given)
    rows = _rows_for(given, rows) if given else rows
    folder = ReportFolder(options.report_folder(out, "validate"), "validate")
    names = ("validation.json", "validation.csv", "validation.png", "report.html")
    folder.claim(names)
    from perfmodel.report import validation as report
    from perfmodel.report.plotting import png

    with options.working(f"Predicting {len(rows)} rows"):
        found = predict(rows, jobs)
        found["skipped"] = skipped
        found["summary"]["refits"] = {}
        found = found if tables or chip else with_recorded_refits(found)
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
    from perfmodel.accuracy import chip_file
    from perfmodel.accuracy.calibrate import calibrate as fit_chip
    from perfmodel.accuracy.source_rows import source_unknowns
    from perfmodel.accuracy.tables import is_profile, shipped_tables
    from perfmodel.accuracy.unknowns import unknowns
    from perfmodel.base.outputs import OutputFolder
    from perfmodel.chip import load_chip
    from perfmodel.report import terminal

    known = {each.path: each for each in unknowns()}
    wanted = dict.fromkeys("scalar.matmul_operations" if path == "scalar.library_step" else path for path in fit or ())
    if unknown := [path for path in wanted if path not in known]:
        raise InputError(f"--fit {unknown[0]}: this value cannot be fitted. {choices(unknown[0], known)}")
    only = [known[path] for path in wanted]
    to_file = out is not None and out.suffix.lower() in (".yaml", ".yml")
    if leave_out and to_file:
        raise InputError("--leave-out writes no chip file; give --out a folder")
    paths, fitted = tables or shipped_tables(), not (fresh or leave_out)
    start = load_chip(chip, fitted=fitted) if chip else None
    name = "refits.json" if leave_out else "chip.yaml"
    target = out if out and to_file else options.report_folder(out, "calibrate") / name
    if source and assignments:
        raise InputError("--set is not for --source; a scenario gives the program's arguments, under source.args")
    launches = _launches(tables, start, source, include, defines)
    if launches:
        only = only or source_unknowns(launches[0].setup.chip)
    elif tables and all(map(is_profile, tables)):
        if flags := [
            flag for flag, on in (("--siblings", siblings), ("--fresh", fresh), ("--leave-out", leave_out)) if on
        ]:
            raise InputError(f"{flags[0]} is for measurement tables, not for a profile")
        _calibrate_profiles(tables, start, assignments or [], only, rounds, jobs, target, as_json)
        return
    if assignments:
        raise InputError("--set states what a profile does not record; a measurement table has its own columns")
    rows, skipped = (launches, []) if launches else _read(paths, start, fitted)
    if start is None:
        named = dict.fromkeys(row.setup.chip.name for row in rows)
        if len(named) > 1:
            raise InputError(f"the rows come from {', '.join(named)}; choose the chip to fit with --chip")
        start = rows[0].setup.chip
    rows = _rows_for(start, rows, siblings)
    folder = OutputFolder(target.parent)
    folder.claim([target.name])
    if leave_out:
        from perfmodel.accuracy.refit import refit
        from perfmodel.report.validation import show_validation

        with options.working("Fitting"):
            found = refit(rows, start, only=only, rounds=rounds, jobs=jobs, progress=print) | {"skipped": skipped}
            folder.write({target.name: (json.dumps(found, indent=1) + "\n").encode()})
        if as_json:
            options.print_json(found)
        else:
            show_validation(found)
            print(f"Report: {target}")
        return
    with options.working("Fitting"):
        calibration = fit_chip(rows, start, only=only, rounds=rounds, jobs=jobs, progress=print)
        figures = chip_file.summary(calibration, [path.name for path in paths])
        folder.write({target.name: chip_file.chip_file(calibration.chip, figures).encode()})
    if as_json:
        options.print_json({"chip_file": str(target), **figures, "skipped": skipped})
        return
    terminal.show(
        terminal.table(("fitted", "value", "determined"), [list(each.values()) for each in figures["fitted"]])
    )
    if launches:  # a probe that is left out takes its value with it, so that estimate would mislead
        print(f"\nMean error over {figures['rows']} launches: {figures['mean_error']:.1%}.\nChip file: {target}")
        return
    print(
        f"\nMean error over {figures['rows']} rows: {figures['mean_error']:.1%}. A linear estimate gives "
        f"{figures['held_out_error']:.1%} with each family left out; --leave-out measures that.\nChip file: {target}"
    )


@app.command()
def probes(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for probes.asc; by default this one.")] = Path(),
) -> None:
    """Writes the Ascend C program to profile on a board, for `calibrate --source`."""
    from perfmodel.accuracy.source_rows import PROBES
    from perfmodel.base.outputs import OutputFolder

    OutputFolder(out).write({PROBES.name: PROBES.read_bytes()})
    print(f"Program: {out / PROBES.name}. Its first lines say how to build it, profile it and fit a chip to it.")


def _calibrate_profiles(
    paths: list[Path],
    chip: "Chip | None",
    assignments: list[str],
    only: list["Unknown"],
    rounds: int,
    jobs: int | None,
    target: Path,
    as_json: bool,
) -> None:
    from perfmodel.accuracy.profiles import calibrate_profiles
    from perfmodel.base.outputs import OutputFolder
    from perfmodel.report import terminal
    from perfmodel.study.changes import parse_overrides

    folder = OutputFolder(target.parent)
    folder.claim([target.name])
    with options.working("Fitting"):
        text, figures = calibrate_profiles(paths, chip, parse_overrides(assignments), only, rounds, jobs, print)
        folder.write({target.name: text.encode()})
    if as_json:
        options.print_json({"chip_file": str(target), **figures})
        return
    rows = [[each["path"], each["value"]] for each in figures["fitted"]]
    rows += [
        [family, ", ".join(f"{name} {value}" for name, value in own.items()) or "none"]
        for family, own in figures["operators"].items()
    ]
    terminal.show(terminal.table(("fitted", "value"), rows, (0, 1)))
    held_out = figures["held_out_error"]
    left_out = "" if held_out is None else f", or {held_out:.1%} with each left out of the overheads' fit"
    errors = f"{figures['error_before']:.1%} before, {figures['mean_error']:.1%} now{left_out}"
    print(f"\nMean error over {figures['rows']} operators: {errors}.")
    print(f"Chip file: {target}")


def _launches(
    tables: list[Path] | None,
    chip: "Chip | None",
    source: str | None,
    include: list[Path] | None,
    defines: list[str] | None,
) -> list["Measurement"]:
    """The rows of --source, if it is given."""
    from perfmodel.accuracy.source_rows import source_rows

    if source is None:
        if include or defines:
            raise InputError(f"{'-I' if include else '-D'} is for an Ascend C program; name it with --source")
        return []
    if not tables:
        raise InputError("--source needs the program's profile: its op_summary*.csv or kernel_details.csv")
    if chip is None:
        raise InputError("a profile does not record the chip; name it with --chip")
    with options.working("Running the program"):
        return source_rows(tables, options.load(source, None, None, include, defines, None, None), chip)


def _read(paths: list[Path], chip: "Chip | None", fitted: bool = True) -> tuple[list["Measurement"], list[Any]]:
    """The rows, and for the JSON those that were skipped. Each remark is said once."""
    from perfmodel.accuracy.tables import read_measurements

    remarks: list[Remark] = []
    rows = read_measurements(paths, chip, fitted, remarks.append)
    alike: dict[str, list[Remark]] = {}
    for remark in remarks:
        alike.setdefault(remark.text, []).append(remark)
    for text, own in alike.items():
        places = ", ".join(remark.where for remark in own[:PLACES_SHOWN])
        if len(own) > PLACES_SHOWN:
            places += f" and {len(own) - PLACES_SHOWN:,} more"
        _say(f"{'Note' if own[0].skipped is None else 'Skipped'}: {places}: {text}.")
    return rows, [{"id": name, "where": where, "reason": text} for where, text, name in remarks if name is not None]


def _rows_for(chip: "Chip", rows: list["Measurement"], siblings: bool = False) -> list["Measurement"]:
    from perfmodel.accuracy.validate import rows_for

    chosen = rows_for(chip, rows, siblings)
    if len(chosen) < len(rows):
        _say(f"Using {len(chosen)} of {len(rows)} rows; the rest were measured on other chips.")
    named = {row.where: row.setup.chip.name for row in rows}
    if others := dict.fromkeys(named[row.where] for row in chosen if named[row.where] != row.setup.chip.name):
        _say(f"Using {chip.name} in place of {', '.join(others)}, which the rows name.")
    return chosen


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)
