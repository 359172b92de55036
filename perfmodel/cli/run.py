"""`perfmodel run`."""

from pathlib import Path
from typing import Annotated

import typer

from perfmodel.base.errors import InputError
from perfmodel.cli import options

FILES = ("result.json", "op_summary.csv", "roofline.png", "timeline.png")

app = typer.Typer()


@app.command()
def run(
    scenario: options.ScenarioArgument,
    data: options.Data = options.DataChoice.FIRST,
    dump: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Writes the first run's outputs as NAME.bin.")
    ] = None,
    assignments: options.Set = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Simulates a scenario and its variants, and writes the report."""
    from perfmodel.base.outputs import OutputFolder
    from perfmodel.report import terminal
    from perfmodel.study.results import Result
    from perfmodel.study.run import outcomes
    from perfmodel.study.scenario import Scenario, parse_overrides

    if dump and data is options.DataChoice.NONE:
        raise InputError("--dump has nothing to write with --data none")
    loaded = Scenario.load(scenario, parse_overrides(assignments or []))
    folder = OutputFolder(options.report_folder(out, loaded.name))
    with options.working("Simulating"):
        from perfmodel.report.op_summary import op_summary
        from perfmodel.report.roofline import roofline
        from perfmodel.report.timeline import first_core, timeline
        from perfmodel.study.timeline import slices

        pending = outcomes(loaded, data.value, first_core)
        folder.claim(FILES)
        first = next(pending)
        result = Result(runs=[first.run, *(outcome.run.model_copy(update={"outputs": {}}) for outcome in pending)])
        contents = (
            result.to_json().encode(),
            op_summary(result.runs),
            roofline(result.runs),
            timeline(first.run, list(slices(first.simulation))),
        )
        folder.write(dict(zip(FILES, contents, strict=True)))
        if dump:
            tensors = first.launch.tensors
            OutputFolder(dump).write(
                {f"{name}.bin": tensors[name].to_bytes(a) for name, a in first.run.outputs.items()}
            )
    if as_json:
        print(result.to_json(), end="")
    else:
        terminal.show_runs(result.runs)
        print(f"Report: {folder.path}")
    if any(each.failed for each in result.runs):
        raise typer.Exit(1)
