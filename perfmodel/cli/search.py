"""`perfmodel sweep` and `tune`."""

from typing import Annotated

import typer

from perfmodel.base.notices import notices_kept
from perfmodel.cli import options

app = typer.Typer()


@app.command()
def sweep(
    scenario: options.ScenarioArgument,
    arguments: options.Arguments = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    data: options.Data = options.DataChoice.NONE,
    tune: Annotated[bool, typer.Option("--tune", help="Finds the best tiling and schedule at each point.")] = False,
    fresh: Annotated[bool, typer.Option("--fresh", help="Simulates the saved points again.")] = False,
    chip: options.Chip = None,
    assignments: options.Set = None,
    include: options.Include = None,
    defines: options.Define = None,
    cwd: options.Cwd = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Simulates every point of a scenario's sweep, and writes results.csv and plots. Run it again to resume."""
    from perfmodel.report.painter import painter

    with (
        painter() as paint,
        options.progress_bar("Sweeping", "the same command goes on from the saved points") as progress,
        notices_kept() as notices,
    ):
        from perfmodel.report.folder import ReportFolder
        from perfmodel.search.sweep import Plan

        loaded = options.load(scenario, assignments, chip, include, defines, cwd, arguments)
        plan = Plan(loaded, data.value, tune)
        from perfmodel.report import sweep as report

        folder = ReportFolder(options.report_folder(out, loaded.name), "sweep")
        folder.claim(name for name in report.FILES if name != report.PARETO or data.value != "none")
        result = plan.run(folder.path, jobs, scheduler, progress, fresh)
        folder.write(report.files(result, loaded.name, paint, notices))
    if as_json:
        points = len(result.points)
        options.print_json({"points": points, "simulated": points - result.reused, "reused": result.reused})
    else:
        report.show_sweep(result)
        print(f"Report: {folder.page}")
    if failed := result.having("failed"):
        from perfmodel.base.errors import KernelFault
        from perfmodel.search.sweep import reasons

        raise KernelFault("\n  ".join((f"{len(failed):,} of {len(result.points):,} points failed:", *reasons(failed))))


@app.command()
def tune(
    scenario: options.ScenarioArgument,
    arguments: options.Arguments = None,
    jobs: options.Jobs = None,
    exhaustive: Annotated[bool, typer.Option("--exhaustive", help="Simulates every candidate.")] = False,
    chip: options.Chip = None,
    assignments: options.Set = None,
    include: options.Include = None,
    defines: options.Define = None,
    cwd: options.Cwd = None,
    out: options.Out = None,
    as_json: options.Json = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Finds the best tiling and schedule for a scenario."""
    from perfmodel.report.painter import painter

    with (
        painter() as paint,
        options.progress_bar("Tuning", "no file is left half written") as progress,
        notices_kept() as notices,
    ):
        from perfmodel.report.folder import ReportFolder
        from perfmodel.search import tune as study

        loaded = options.load(scenario, assignments, chip, include, defines, cwd, arguments)
        with loaded.located():
            loaded.case(loaded.name, {})
        from perfmodel.report import tune as report

        folder = ReportFolder(options.report_folder(out, loaded.name), "tune")
        folder.claim(report.FILES)
        tuning = study.tune(loaded, exhaustive, jobs, progress, scheduler)
        folder.write(report.files(tuning, paint, notices))
    if as_json:
        options.print_json(report.document(tuning))
    else:
        report.show_tuning(tuning)
        print(f"Report: {folder.page}")
