"""Tables for the terminal. Users' names are shown as text, never read as markup."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from math import isfinite
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from perfmodel.base.text import printable
from perfmodel.report.op_summary import RATIOS
from perfmodel.report.verdict import comparisons, listed, size
from perfmodel.study.results import ProgramOutput, Run

MOST_CAUTIONS = 12
_UNLIMITED = 10_000
_SHOWN_RATIOS = ("mac_us", "mte1_us", "mte2_us", "fixpipe_us", "vec_us", "aiv_mte2_us", "aiv_mte3_us")


def console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], left: Iterable[int] = (0,)) -> Table:
    """Columns are aligned right, but for those in `left`."""
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
    lefts = set(left)
    for number, header in enumerate(headers):
        grid.add_column(Text(printable(header)), justify="left" if number in lefts else "right", overflow="fold")
    for row in rows:
        grid.add_row(*(cell if isinstance(cell, Text) else Text(printable(cell)) for cell in row))
    return grid


def width(grid: Table) -> int:
    return Console(width=_UNLIMITED).measure(grid).maximum


def show(grid: Table, wrap: bool = False) -> None:
    """A table of figures is never cut to fit. One of prose may `wrap` its last column in a terminal."""
    out = console()
    if wrap and out.is_terminal:
        for column in grid.columns[:-1]:
            column.no_wrap = True
    else:
        out.width = width(grid)
    for segments in out.render_lines(grid, pad=False):
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        line.rstrip()
        out.print(line)


def run_columns(runs: Sequence[Run]) -> dict[str, list[object]]:
    """The table of variants, by header."""
    first = runs[0]
    pipes = [pipe for pipe in _SHOWN_RATIOS if any(run.profile[pipe] for run in runs)]
    pipes = pipes[:5] if "mac_us" in pipes else pipes
    several = len({tuple(run.problem) for run in runs}) > 1
    return {
        "launch" if any(run.after for run in runs) else "variant": [run.name for run in runs],
        **({"problem": [size(run) for run in runs]} if several else {}),
        "time (us)": [f"{run.task_us:,.2f}" for run in runs],
        "range": [time_range(run) for run in runs],
        "TFLOPS" if first.macs else "GB/s": [_rate(run, bool(first.macs)) for run in runs],
        **{RATIOS[pipe]: [f"{run.ratio(pipe):.2f}" for run in runs] for pipe in pipes},
        "L2 hit": [f"{run.l2_hit_rate:.0%}" for run in runs],
        "bottleneck": [run.bottleneck for run in runs],
        "check": [_verdict(run) for run in runs],
    }


def profile_columns(run: Run) -> dict[str, list[object]]:
    """Beside an explanation, whose limit need not be the busiest resource."""
    return {k: v for k, v in run_columns([run]).items() if k not in ("variant", "launch", "check", "bottleneck")}


def time_range(run: Run) -> str:
    if not run.range_us:
        return "-"
    digits = 0 if run.task_us >= 50 else 1
    return "-".join(f"{end:,.{digits}f}" for end in run.range_us)


def show_program(program: ProgramOutput) -> None:
    """What it printed, as it printed it."""
    for text, stream in ((program.stdout, sys.stdout), (program.stderr, sys.stderr)):
        if text:
            print(text.removesuffix("\n"), file=stream, flush=True)
    if program.skipped:
        print(f"Without data, this run skips {program.skipped}.")
    if program.stdout or program.skipped:
        print()


def show_runs(runs: Sequence[Run]) -> None:
    out, columns = console(), run_columns(runs)
    out.print(title(runs[0]) + "\n", style="bold")

    def some(headers: list[str]) -> Table:
        return table(headers, zip(*(columns[header] for header in headers), strict=True))

    ratios = [header for header in columns if header in RATIOS.values()]
    if not out.is_terminal or width(some(list(columns))) <= out.width:
        show(some(list(columns)))
    else:
        show(some([header for header in columns if header not in ratios]))
        out.print()
        show(some([next(iter(columns)), *ratios]))
    out.print()
    for line in (*phase_notes(runs[0]), *check_notes(runs), *comparisons(runs), *cautions(runs)):
        out.print(printable(line))


def title(run: Run) -> str:
    sizes = [run.params.get(name) for name in "mnk"]
    shape = f" {' x '.join(map(str, sizes))}" if all(sizes) else ""
    rank = f", rank {run.params['rank']}" if "rank" in run.params else ""
    kernel = run.kernel.rpartition(":")[2]
    start = f"after {run.after[-1]}" if run.after else f"{run.l2_start} L2"
    start += f" but for {', '.join(run.l2_holds)}" if run.l2_holds and run.l2_start == "cold" else ""
    return printable(f"{kernel}{shape}{rank} on {run.chip['name']}, {start}")


def _rate(run: Run, flops: bool) -> str:
    moved = sum(phase.gm_bytes for phase in run.phases)
    return f"{run.tflops:,.1f}" if flops else f"{moved / run.task_us / 1e3:,.0f}"


def _verdict(run: Run) -> Text:
    return Text("-") if run.check is None else Text("FAIL", "bold red") if run.failed else Text("pass", "green")


def phase_notes(run: Run) -> Iterator[str]:
    if len(run.phases) > 1:
        spans = (f"{phase.name} {phase.start_us:,.1f} to {phase.end_us:,.1f}" for phase in run.phases)
        yield f"Phases (us): {'; '.join(spans)}"


def check_notes(runs: Sequence[Run]) -> Iterator[str]:
    for run in runs:
        whose = f" ({run.name})" if run is not runs[0] else ""
        if run.check is not None and (run.failed or not whose or run.after[:1] == [runs[0].name]):
            unaided = "No reference; checked only that all outputs are written"
            basis = "Against the reference" if run.compared else unaided
            yield f"{basis}{whose}: {check_summary(run.check)}"
        error, plain = ((run.quantisation or {}).get(name) for name in ("error", "plain_mxfp4_error"))
        if isinstance(error, float) and not run.failed:
            beside = f"; plain MXFP4 has {plain:.2%}" if isinstance(plain, float) else ""
            whole = "product" if run.macs else "input"
            yield f"Quantisation error{whose}: {error:.2%} of the unquantised {whole}{beside}"


def cautions(runs: Sequence[Run]) -> Iterator[str]:
    """How far to trust the times, and the warnings. One that is not true of every run names those that it is."""
    statements: dict[str, list[str]] = {}
    warnings: dict[str, list[str]] = {}
    for run in runs:
        if run.accuracy:
            statements.setdefault(run.accuracy["statement"], []).append(run.name)
        for warning in dict.fromkeys(run.warnings):
            warnings.setdefault(" ".join(warning.split()), []).append(run.name)
    for statement, names in islice(statements.items(), MOST_CAUTIONS):
        yield statement if len(names) == len(runs) else f"For {listed(names)}: {statement}"
    for warning, names in islice(warnings.items(), MOST_CAUTIONS):
        yield f"Warning: {warning}" if len(names) == len(runs) else f"Warning ({listed(names)}): {warning}"
    if more := sum(max(0, len(each) - MOST_CAUTIONS) for each in (statements, warnings)):
        yield f"... and {more:,} more cautions, in the saved results."


def noted(notices: Iterable[str]) -> list[str]:
    """For a page: what the command has said on standard error."""
    return [f"Note: {notice}" for notice in islice(dict.fromkeys(notices), MOST_CAUTIONS)]


def check_summary(check: dict[str, Any]) -> str:
    """A user's own check may give these names to figures of any kind."""
    numbers = {name: value for name, value in check.items() if isinstance(value, int | float)}
    faults = [f"{count:,} {name.replace('_', ' ')}" for name, count in numbers.items() if "wrong" in name and count]
    if count := numbers.get("overflowed"):
        faults.append(f"{count:,} elements overflow to inf or NaN")
    numbers = {name: value for name, value in numbers.items() if isfinite(value)}
    parts = ["passed" if check["passed"] else "FAILED", *faults]
    if numbers.keys() >= {"mare_ratio", "mere_ratio", "rmse_ratio"}:
        parts.append("MARE, MERE and RMSE ratios {mare_ratio:.2f}, {mere_ratio:.2f}, {rmse_ratio:.2f}".format(**check))
    elif "max_abs_error" in numbers:
        parts.append(f"largest error {check['max_abs_error']:.3g}")
    return "; ".join([*parts, *map(str, filter(None, [check.get("first_fault")]))])
