"""`perfmodel explain`."""

import typer

from perfmodel.cli import options

FILES = ("explain.json", "report.html")

app = typer.Typer()


@app.command()
def explain(
    scenario: options.ScenarioArgument,
    arguments: options.Arguments = None,
    chip: options.Chip = None,
    assignments: options.Set = None,
    include: options.Include = None,
    defines: options.Define = None,
    cwd: options.Cwd = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Says where the time goes, and which changes would help."""
    from perfmodel.base.notices import notices_kept
    from perfmodel.report.folder import ReportFolder
    from perfmodel.report.painter import painter

    with options.working("Simulating the run and its what-ifs"), painter() as paint, notices_kept() as notices:
        loaded = options.load(scenario, assignments, chip, include, defines, cwd, arguments)
        folder = ReportFolder(options.report_folder(out, loaded.name), "explain")
        from perfmodel import explanation as study

        outcome = study.recorded(loaded)
        folder.claim(FILES)
        from perfmodel.report.roofline import roofline

        roofs = paint(roofline([outcome.run]))
        explanation = study.explain(loaded, outcome)
        from perfmodel.report.charts import tile_map
        from perfmodel.report.explanation import sections, show_explanation
        from perfmodel.report.run_page import run_page

        document, runs = explanation.model_dump_json(indent=2) + "\n", [outcome.run]
        maps = [own] if (own := tile_map(outcome)) else []
        page = run_page(outcome, runs, roofs, maps, sections(explanation), notices)
        folder.write(dict(zip(FILES, (document.encode(), page), strict=True)))
    if as_json:
        print(document, end="")
    else:
        show_explanation(explanation)
        print(f"Report: {folder.page}")
