"""`perfmodel run`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from perfmodel.base.errors import InputError, KernelFault
from perfmodel.base.notices import notices_kept
from perfmodel.cli import options

if TYPE_CHECKING:
    from perfmodel.study.results import Result

app = typer.Typer()


@app.command()
def run(
    scenario: options.ScenarioArgument,
    arguments: options.Arguments = None,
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
    chip: options.Chip = None,
    assignments: options.Set = None,
    include: options.Include = None,
    defines: options.Define = None,
    cwd: options.Cwd = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Simulates a scenario and its variants, and writes the report."""
    from perfmodel.report.painter import painter

    if dump and data is options.DataChoice.NONE:
        raise InputError("--dump has nothing to write with --data none")
    with painter() as paint, notices_kept() as notices:  # before the imports, so that it has matplotlib in time
        from perfmodel.base.outputs import OutputFolder
        from perfmodel.report import terminal
        from perfmodel.report.folder import ReportFolder

        loaded = options.load(scenario, assignments, chip, include, defines, cwd, arguments)
        folder = ReportFolder(options.report_folder(out, loaded.name), "run")
        with options.working("Simulating"):
            from perfmodel.report.trace import Selection
            from perfmodel.study.launches import record_all
            from perfmodel.study.results import Result

            selection, limits = None, (trace_cores, trace_window, trace_limit)
            if trace or any(limit is not None for limit in limits):
                with loaded.located():
                    first = loaded.cases(loaded.name, {})[0]
                selection = Selection.parse(*limits, first.chip)
            recorded = record_all(loaded, data.value)
        if recorded.program and not as_json:
            terminal.show_program(recorded.program)
        own = [each for each in recorded if not each.entry]
        if not own:
            _without_launches(Result(runs=[], program=recorded.program), as_json)
        with options.working("Simulating"):
            dumped = {f"{t.name}.bin": t for t in own[-1].launch.tensors.values() if t.written}
            if dump and not dumped:
                raise InputError(f"--dump has nothing to write: {own[-1].case.kernel_name} has no output")
            if dump:
                OutputFolder(dump).claim(dumped)
            del own  # so that each launch is freed once it is simulated
            from perfmodel.report import run_files

            folder.claim((*run_files.FILES, run_files.TRACE) if selection else run_files.FILES)
            report = run_files.make(loaded, recorded, selection, paint, notices)
            folder.write(report.files)
            if dump:
                OutputFolder(dump).write(
                    {file: t.to_bytes(report.outputs[t.name]) for file, t in dumped.items()}, "*.bin"
                )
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
    _exit(report.result)


def _without_launches(result: "Result", as_json: bool) -> NoReturn:
    print(result.to_json() if as_json else "The program launches no kernel, so there is nothing to time.\n", end="")
    _exit(result)


def _exit(result: "Result") -> NoReturn:
    if result.program and result.program.exit_status:
        raise KernelFault(f"the program exits with status {result.program.exit_status}")
    raise typer.Exit(int(result.failed))
