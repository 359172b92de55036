"""What `tune` prints and writes."""

import json
import shlex
from collections.abc import Sequence
from typing import Any

from perfmodel.base.text import printable
from perfmodel.report import html, terminal
from perfmodel.report.catlass import aliases
from perfmodel.report.painter import Paint, Plot, paint_here
from perfmodel.report.roofline import roofline
from perfmodel.search.axes import label
from perfmodel.search.ranking import ranks, tie_note
from perfmodel.search.tune import Tuning, choices, describe
from perfmodel.study.results import SCHEMA_VERSION, Run

FILES = ("tune.json", "report.html")


def document(tuning: Tuning) -> dict[str, Any]:
    def plain(run: Run | None) -> Any:
        return run and run.model_dump(mode="json")

    return {
        "schema_version": SCHEMA_VERSION,
        "best": plain(tuning.best),
        "top": [plain(run) for run in tuning.top],
        "own": plain(tuning.own.run),
        "candidates": tuning.candidates,
        "simulated": tuning.simulated,
        "screened": tuning.screened,
        "unexplored": 0,  # every search now ends
        "lower_bound_us": tuning.floor_us,
        "catlass": aliases(tuning.best) or None,
    }


def plot(tuning: Tuning) -> Plot:
    compared = {"the best": tuning.best, "the scenario's own": tuning.own.run}
    return roofline([run.model_copy(update={"name": name}) for name, run in compared.items() if run])


def sections(tuning: Tuning, notices: Sequence[str] = ()) -> list[html.Section]:
    return [
        html.Section("The best tilings", [_table(tuning), *_notes(tuning)]),
        html.Section("Cautions", [*terminal.noted(notices), *_cautions(tuning)]),
        html.Section("The winner", [html.Preformatted(_winner(tuning))]),
    ]


def files(tuning: Tuning, paint: Paint = paint_here, notices: Sequence[str] = ()) -> dict[str, bytes]:
    roofs = html.Section("Roofline", [html.Image(paint(plot(tuning)), "The best tiling against the roofs")])
    page = html.page(f"Tuning {terminal.title(tuning.best)}", [*sections(tuning, notices), roofs])
    return dict(zip(FILES, (json.dumps(document(tuning), indent=2).encode() + b"\n", page), strict=True))


def show_tuning(tuning: Tuning) -> None:
    out, table = terminal.console(), _table(tuning)
    out.print(terminal.title(tuning.best) + "\n", style="bold")
    terminal.show(terminal.table(table.headers, table.rows, table.left))
    out.print("", *map(printable, (*_notes(tuning), *_cautions(tuning))), "", _winner(tuning), "", sep="\n")


def _table(tuning: Tuning) -> html.Table:
    rows = [
        (
            rank,
            *choices(run, tuning.tuned).values(),
            f"{run.task_us:,.2f}",
            terminal.time_range(run),
            f"{run.task_us / tuning.best.task_us - 1:+.1%}",
            run.bottleneck,
        )
        for rank, run in zip(ranks(tuning.top), tuning.top, strict=True)
    ]
    return html.Table(("place", *tuning.tuned, "time (us)", "range", "vs best", "bottleneck"), rows)


def _notes(tuning: Tuning) -> list[str]:
    best, own = tuning.best.task_us, tuning.own.run
    if own is None:
        gain = f"The scenario's own tiling is illegal: {tuning.own.reason}"
    elif len(own.broken_rules) > len(tuning.best.broken_rules):
        gain = f"The scenario's own tiling takes {own.task_us:,.2f} us, but it is left out: see the warning."
    elif not tuning.rivals:
        gain = "There was nothing to compare: the scenario's own tiling is the only legal candidate. Try other values."
    elif own.task_us == best:
        gain = "No gain: the scenario's own tiling is the best."
    else:
        gain = (
            f"Gain: {own.task_us / best:.3f}x over the scenario's own tiling, which takes {own.task_us:,.2f} us "
            f"({describe(own, tuning.tuned)})."
        )
    search = f"Simulated {tuning.simulated:,} of {tuning.candidates:,} candidates."
    if discarded := tuning.candidates - tuning.simulated - tuning.screened:
        margin = f" by {tuning.tolerance:.1%}" if tuning.tolerance else ""
        search += f" By their lower bounds, {discarded:,} cannot beat the best{margin}."
    if tuning.screened:
        search += f" By the pace of their steady states, {tuning.screened:,} are estimated to be slower."
    if tuning.illegal:
        search += f" Another {len(tuning.illegal):,} proved illegal. The first: {tuning.illegal[0]}"
    return [gain, search, tie_note(tuning.top)]


def _cautions(tuning: Tuning) -> list[str]:
    compared = {"the best": tuning.best, "the scenario's own": tuning.own.run if tuning.changes else None}
    return list(terminal.cautions([run.model_copy(update={"name": name}) for name, run in compared.items() if run]))


def _winner(tuning: Tuning) -> str:
    params = tuning.best.params
    if not params.keys() >= set(tuning.tuned):  # they are the paths of a scenario's `search`
        assignments = (f"--set {shlex.quote(f'{path}={label(value)}')}" for path, value in tuning.changes.items())
        return f"As options: {' '.join(assignments)}" if tuning.changes else "The scenario needs no change."
    changes = {name: params[name] for name in tuning.tuned} | tuning.changes
    scenario = "In the scenario's params:\n" + "\n".join(f"  {name}: {label(value)}" for name, value in changes.items())
    return f"{scenario}\n\nIn CATLASS:\n{code}" if (code := aliases(tuning.best)) else scenario
