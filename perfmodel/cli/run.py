"""`perfmodel run`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from perfmodel.base.errors import InputError
from perfmodel.cli import options

app = typer.Typer()


@app.command()
def run(
    scenario: options.ScenarioArgument,
    data: options.Data = options.DataChoice.FIRST,
    dump: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Writes the first run's outputs as NAME.bin; of launches, the last one's."),
    ] = None,
    trace: Annotated[
        bool, typer.Option("--trace", help="Writes the first run's trace.json. Its three options imply it.")
    ] = False,
    trace_cores: Annotated[str | None, typer.Option(metavar="LIST", help="Only these AI cores, such as 0,4-7.")] = None,
    trace_window: Annotated[str | None, typer.Option(metavar="START:END", help="Only this time, in us.")] = None,
    trace_limit: Annotated[
        float | None, typer.Option(metavar="MB", help="The trace stops at this size; by default 50.")
    ] = None,
    assignments: options.Set = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Simulates a scenario and its variants, and writes the report."""
    from perfmodel.base.outputs import OutputFolder
    from perfmodel.report import terminal
    from perfmodel.study.scenario import Scenario, parse_overrides

    if dump and data is options.DataChoice.NONE:
        raise InputError("--dump has nothing to write with --data none")
    loaded = Scenario.load(scenario, parse_overrides(assignments or []))
    folder = OutputFolder(options.report_folder(out, loaded.name))
    with options.working("Simulating"):
        from perfmodel.report.trace import Selection
        from perfmodel.study.launches import record_all

        selection, limits = None, (trace_cores, trace_window, trace_limit)
        if trace or any(limit is not None for limit in limits):
            with loaded.located():
                chip = loaded.cases(loaded.name, {})[0].chip
            selection = Selection.parse(*limits, chip)
        recorded = record_all(loaded, data.value)
        last = [each for each in recorded if not each.entry][-1]
        dumped = {f"{t.name}.bin": t for t in last.launch.tensors.values() if t.written}
        if dump and not dumped:
            raise InputError(f"--dump has nothing to write: {last.case.kernel_name} has no output")
        if dump:
            OutputFolder(dump).claim(dumped)
        from perfmodel.report import run_files

        folder.claim((*run_files.FILES, run_files.TRACE) if selection else run_files.FILES)
        report = run_files.make(loaded, recorded, selection)
        folder.write(report.files)
        if dump:
            OutputFolder(dump).write({file: t.to_bytes(report.outputs[t.name]) for file, t in dumped.items()}, "*.bin")
    if report.trace_cut_us is not None:
        print(
            f"warning: trace.json reaches its size limit at {report.trace_cut_us:,.1f} us of "
            f"{report.first.run.task_us:,.1f}; use --trace-cores, --trace-window or --trace-limit",
            file=sys.stderr,
        )
    if as_json:
        print(report.result.to_json(), end="")
    else:
        terminal.show_runs(report.result.runs)
        print(f"Report: {folder.path / 'report.html'}")
    if any(each.failed for each in report.result.runs):
        raise typer.Exit(1)
