"""The page of `run` and `explain`."""

import json
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from perfmodel.report import terminal
from perfmodel.report.charts import load_chart, timeline_chart
from perfmodel.report.html import Block, Chart, Image, Preformatted, Section, Table, page
from perfmodel.report.verdict import comparisons
from perfmodel.study.results import Run
from perfmodel.study.run import Outcome


def run_page(
    first: Outcome,
    runs: Sequence[Run],
    roofline: Future[bytes],
    maps: Sequence[dict[str, Any]],
    explanation: Sequence[Section] = (),
    notices: Sequence[str] = (),
) -> bytes:
    """An explanation takes the place of the verdict. The timeline and the load are the first run's."""
    run = first.run
    columns = terminal.profile_columns(run) if explanation else terminal.run_columns(runs)
    whose = f" of {run.name}" if len(runs) > 1 else ""
    variants = Table(list(columns), list(zip(*columns.values(), strict=True)), rest="result.json")
    heading = "Launches" if any(each.after for each in runs) else "Variants" if len(runs) > 1 else "Profile"
    return page(
        terminal.title(run),
        [
            *(explanation or [Section("Verdict", list(_verdict(runs)))]),
            Section("Notes", terminal.noted(notices)),
            Section(heading, [variants, *terminal.phase_notes(run)]),
            Section("Roofline", [Image(roofline, "The runs against the roofs of HBM, L2 and the cube")]),
            Section(f"Timeline{whose}", [timeline_chart(first)]),
            Section(f"Load on each core{whose}", [load_chart(first)]),
            Section("Order of the tiles, and their L2 misses", [Chart("tiles", maps)] if maps else []),
            Section("Check", [] if explanation else _check(runs)),
            Section("Resolved scenario", [Preformatted(_scenario(run))], folded=True),
        ],
    )


def _verdict(runs: Sequence[Run]) -> list[str]:
    run = runs[0]
    failed = [each.name for each in runs if each.failed]
    lines = [f"The result is WRONG in {len(failed)} of {len(runs)} runs: {', '.join(failed[:5])}."] if failed else []
    right = " Its result is right." if run.compared and not run.failed else ""
    lines.append(
        f"{run.name} takes {run.task_us:,.2f} us. The most loaded resource is {run.bottleneck}, "
        f"at {run.loads[run.bottleneck]:.0%} of that time.{right} The explain command says what would help."
    )
    return [*lines, *comparisons(runs), *terminal.cautions(runs)]


def _check(runs: Sequence[Run]) -> list[Block]:
    checked = [run for run in runs if run.check is not None]
    if not checked and runs[0].source:
        return ["Nothing was checked against a reference. A program's own checks are in what it prints."]
    if not checked:
        return ["Nothing was checked: the runs carried no data, or the kernel has no check."]
    rows = [(run.name, name, _figure(value)) for run in checked for name, value in (run.check or {}).items()]
    return [*list(terminal.check_notes(runs))[:20], Table(("run", "figure", "value"), rows, (0, 1), "result.json")]


def _figure(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _scenario(run: Run) -> str:
    """YAML, with a line for each parameter and each part of the chip."""
    lines = []
    settings = run.model_dump(mode="json", include={"kernel", "params", "chip", "l2_start", "data"})
    settings |= {"l2_holds": run.l2_holds or None}
    if run.source:
        settings = {"source": run.params, "chip": run.chip, "l2_start": run.l2_start}
    for key, value in settings.items():
        if isinstance(value, dict) and value:
            lines += [f"{key}:", *(f"  {name}: {json.dumps(part)}" for name, part in value.items())]
        elif value is not None:
            lines.append(f"{key}: {json.dumps(value)}")
    return "\n".join(lines)
