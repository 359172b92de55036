"""What `sweep` prints and writes."""

from collections.abc import Sequence

from pydantic_core import to_json

from perfmodel.base.collector import collector_paused
from perfmodel.base.text import printable
from perfmodel.report import html, terminal
from perfmodel.report.csv_file import csv_bytes
from perfmodel.report.painter import Paint, Plot, paint_here
from perfmodel.report.roofline import roofline
from perfmodel.report.sweep_summary import short_axis, summary
from perfmodel.report.sweep_views import over_axes, pareto
from perfmodel.search.ranking import contests, ranks, soundest, tie_note
from perfmodel.search.rows import loss
from perfmodel.search.sweep import Sweep, SweepPoint, columns, reasons
from perfmodel.study.results import SCHEMA_VERSION

PARETO = "pareto.png"
# `run` has a roofline.png of its own, and may share the folder.
FILES = ("results.csv", "sweep.json", "sweep.png", "sweep_roofline.png", PARETO, "report.html")
SHOWN_ROWS = 20
SHOWN_CONTESTS = 40
_SAVED = ("kernel", "params", "l2_start", "l2_holds", "data", "task_us")


@collector_paused()
def files(sweep: Sweep, name: str, paint: Paint = paint_here, notices: Sequence[str] = ()) -> dict[str, bytes | None]:
    """None stands for a plot that has nothing to show."""
    ok = sweep.having("ok")
    drawn = [paint(view) if view else None for view in map(plots(sweep).get, ("sweep", "roofline", "pareto"))]
    table, saved = _table(sweep), _configurations(sweep)
    times, roofs, front = (each.result() if each else None for each in drawn)
    shown = {"Time over the swept axes": times, "Error against time": front, "Roofline": roofs}
    refused = [(*p.values.values(), p.answer.status, p.answer.reason) for p in sweep.points if p.answer.status != "ok"]
    headers = (*sweep.points[0].values, "status", "reason")
    sections = [
        html.Section("Summary", [_title(ok), *summary(ok), _counts(sweep)] if ok else [_counts(sweep)]),
        html.Section("Cautions", [*failures(sweep), *terminal.noted(notices), *_cautions(sweep)]),
        *(html.Section(heading, [html.Image(plot, heading)]) for heading, plot in shown.items() if plot),
        html.Section("Ranking", [_ranking(ok, len(ok)), *_notes(sweep)] if ok else []),
        html.Section(
            "Illegal and failed points",
            [html.Table(headers, refused, range(len(headers)), "results.csv")] if refused else [],
        ),
    ]
    contents = table, saved, times, roofs, front, html.page(f"Sweep of {name}", sections)
    return dict(zip(FILES, contents, strict=True))


def plots(sweep: Sweep) -> dict[str, Plot]:
    """Those that have something to show."""
    if not (ok := sweep.having("ok")):
        return {}
    heading, runs = _title(ok), sorted((point.run for point in ok), key=lambda run: run.task_us)
    views = {"sweep": over_axes(sweep, heading), "roofline": roofline(runs, heading), "pareto": pareto(ok, heading)}
    return {name: view for name, view in views.items() if view}


def title(sweep: Sweep) -> str:
    return _title(ok) if (ok := sweep.having("ok")) else "No point has a time"


def ranking(sweep: Sweep) -> html.Table:
    """The best few of each contest."""
    ok = sweep.having("ok")
    return _ranking(ok, max(2, SHOWN_ROWS // len(contests(ok, lambda point: point.run))))


def remarks(sweep: Sweep) -> list[str]:
    """What follows the table."""
    lines = [*_notes(sweep), *summary(ok)] if (ok := sweep.having("ok")) else []
    return [*lines, *_cautions(sweep), _counts(sweep)]


def failures(sweep: Sweep) -> list[str]:
    return [f"Failed: {reason}" for reason in reasons(sweep.having("failed"))]


def show_sweep(sweep: Sweep) -> None:
    out = terminal.console()
    if ok := sweep.having("ok"):
        out.print(_title(ok) + "\n", style="bold")
        table = ranking(sweep)
        shown = table.rows[: 2 * SHOWN_CONTESTS]
        terminal.show(terminal.table(table.headers, shown, table.left))
        out.print(f"... and {len(ok) - len(shown):,} more in results.csv\n" if len(shown) < len(ok) else "")
    for line in remarks(sweep):
        out.print(printable(line))


def _title(points: list[SweepPoint]) -> str:
    titles = {terminal.title(point.run) for point in points}
    if len(titles) == 1:
        return titles.pop()
    kernels = dict.fromkeys(point.run.kernel.rpartition(":")[2] for point in points)
    chips = dict.fromkeys(point.run.chip["name"] for point in points)
    return printable(f"{', '.join(kernels)} on {', '.join(chips) if len(chips) < 4 else 'several chips'}")


def _ranking(points: list[SweepPoint], most: int) -> html.Table:
    """The first `most` of each contest."""
    rows = []
    extras = {"error": _error, "tuned": _tuned}
    extras = {header: cell for header, cell in extras.items() if any(map(cell, points))}
    for contest in contests(points, lambda point: point.run):
        sound = soundest([point.run for point in contest])
        places = ranks(sound) + ["-"] * (len(contest) - len(sound)) if len(contest) > 1 else [""]
        for rank, point in zip(places[:most], contest, strict=False):
            run = point.run
            behind = f"{run.task_us / sound[0].task_us - 1:+.1%}" if rank else ""
            figures = f"{run.task_us:,.2f}", terminal.time_range(run), behind, f"{run.l2_hit_rate:.0%}"
            hbm = f"{run.traffic['hbm_read'] + run.traffic['hbm_write']:,}"
            cells = (cell(point) for cell in extras.values())
            rows.append((rank, *point.values.values(), *figures, hbm, run.bottleneck, *cells))
    swept = map(short_axis, points[0].values)
    headers = ["place", *swept, "time (us)", "range", "vs best", "L2 hit", "HBM bytes", "bottleneck", *extras]
    return html.Table(headers, rows, (0, len(headers) - 1) if "tuned" in extras else (0,), "results.csv")


def _error(point: SweepPoint) -> str:
    error = loss(point.run)
    return "" if error is None else f"{error:.2%}"


def _tuned(point: SweepPoint) -> str:
    return point.answer.tuned


def _notes(sweep: Sweep) -> list[str]:
    """On reading the ranking."""
    runs = [point.run for point in sweep.having("ok")]
    groups, notes = contests(runs, lambda run: run), [tie_note(runs)]
    if len(groups) > 1:
        notes.append("Each problem size is ranked by itself.")
    if any(len(soundest(group)) < len(group) for group in groups):
        notes.append("- marks a point that is not ranked, since it breaks a rule that others keep.")
    return notes


def _cautions(sweep: Sweep) -> list[str]:
    """The terminal gives the failures as its error."""
    illegal = [f"Illegal: {reason}" for reason in reasons(sweep.having("illegal"))]
    return [*terminal.cautions([point.run for point in sweep.having("ok")]), *illegal]


def _counts(sweep: Sweep) -> str:
    kinds = [f"{count:,} {status}" for status in ("ok", "illegal", "failed") if (count := len(sweep.having(status)))]
    total = len(sweep.points)
    return f"Points: {total:,} ({', '.join(kinds)}); {total - sweep.reused:,} simulated, {sweep.reused:,} reused."


def _table(sweep: Sweep) -> bytes:
    rows = sweep.rows()
    return csv_bytes(rows, columns(rows))


def _configurations(sweep: Sweep) -> bytes:
    """All that is needed to repeat each row of results.csv. Each chip is written once."""
    chips: dict[int, tuple[int, object]] = {}
    points = []
    for point in sweep.points:
        entry: dict[str, object] = {"values": point.values, "status": point.answer.status}
        if run := point.answer.run:
            entry["chip"] = chips.setdefault(id(run.chip), (len(chips), run.chip))[0]
            entry |= {name: getattr(run, name) for name in _SAVED}
        points.append(entry)
    saved = {"schema_version": SCHEMA_VERSION, "chips": [chip for _, chip in chips.values()], "points": points}
    return to_json(saved, indent=1) + b"\n"
