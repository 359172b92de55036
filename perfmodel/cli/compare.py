"""`perfmodel compare`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from perfmodel.cli import options

app = typer.Typer()


@app.command()
def compare(
    before: Annotated[str, typer.Argument(help="A scenario, an Ascend C file, a result.json or an explain.json.")],
    after: Annotated[str | None, typer.Argument(help="Another; by default the same.")] = None,
    arguments: options.Arguments = None,
    to: Annotated[str | None, typer.Option(metavar="NAME_OR_FILE", help="The second's chip.")] = None,
    changes: Annotated[
        list[str] | None, typer.Option("--change", metavar="PATH=VALUE", help="As --set, for the second. Repeatable.")
    ] = None,
    runs: Annotated[
        list[str] | None,
        typer.Option("--run", metavar="NAME", help="The second's variant or launch. Twice, each one's."),
    ] = None,
    chip: options.Chip = None,
    assignments: options.Set = None,
    include: options.Include = None,
    defines: options.Define = None,
    cwd: options.Cwd = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Says what changed between two runs: by pipe, by traffic and on the critical path."""
    from perfmodel.report.painter import painter

    with painter() as paint, options.working("Simulating both"):
        from perfmodel.base.outputs import OutputFolder
        from perfmodel.explanation import comparison as study
        from perfmodel.explanation.sides import finished
        from perfmodel.report import comparison as report
        from perfmodel.report.operators import show
        from perfmodel.study.changes import parse_overrides

        shared = assignments, chip, include, defines, cwd, arguments
        load = (lambda side: options.load(side, *shared)) if any(shared) else None
        second = {"chip": os.path.abspath(to) if os.path.isfile(to) else to} if to else {}
        found = study.between(before, after, load, second | parse_overrides(changes or []), runs or ())
        folder = OutputFolder(options.report_folder(out, "compare" if finished(before) else Path(before).stem))
        files = report.files(found, paint)
        folder.write(files)
    if as_json:
        print(files["compare.json"].decode(), end="")
    else:
        show(report.title(found), report.sections(found))
        print(f"Report: {folder.path / 'compare.html'}")
