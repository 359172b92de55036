"""An explanation as sections, which the terminal and the page both show."""

from collections.abc import Iterator

from perfmodel.base.text import printable
from perfmodel.explanation import Explanation, Part
from perfmodel.explanation.critical_path import LAUNCH
from perfmodel.explanation.what_if import options
from perfmodel.report import terminal
from perfmodel.report.html import Block, Code, Section, Table

MAX_LINES = 10
_BAR = 30


def sections(explanation: Explanation, bar: str = "\u2588") -> list[Section]:
    return [
        Section("", [*explanation.summary, *terminal.cautions([explanation.run])]),
        Section("Critical path", list(_path(explanation, bar))),
        *([Section("UB bank conflicts", list(_conflicts(explanation)))] if explanation.bank_conflicts else []),
        Section("What if", list(_what_ifs(explanation))),
        Section("Beside the critical path", list(_beside(explanation))),
    ]


def show_explanation(explanation: Explanation) -> None:
    run, out = explanation.run, terminal.console()
    out.print(terminal.title(run), style="bold")
    columns = terminal.profile_columns(run)
    profile = Table(list(columns), list(zip(*columns.values(), strict=True)), ())
    for section in (*sections(explanation, "#"), Section("Profile", [profile, *terminal.phase_notes(run)])):
        if section.heading:
            out.print(f"\n{section.heading}", style="bold")
        previous = None
        for block in section.blocks:
            if not (isinstance(block, str) and isinstance(previous, str)):
                out.print()
            if isinstance(block, Table) and isinstance(block.rows[0][-1], Code):
                out.print(*map(printable, _changes(block)), sep="\n")
            elif isinstance(block, Table):
                terminal.show(terminal.table(block.headers, block.rows, block.left), wrap=2 in block.left)
            else:
                out.print(printable(block))
            previous = block


def _changes(table: Table) -> Iterator[str]:
    """The options have lines of their own, since a table's cell would break them where the terminal is narrow."""
    lines = [table.headers, *table.rows]
    times, gains = (max(len(str(line[column])) for line in lines) for column in (0, 1))
    for us, gain, change, typed in lines:
        yield f"{us:>{times}}  {gain:>{gains}}  {change}"
        if isinstance(typed, Code):
            yield " " * (times + gains + 6) + typed


def _amount(part: Part) -> tuple[str, str]:
    return f"{part.us:,.2f}", f"{part.share:.1%}"


def _path(explanation: Explanation, bar: str) -> Iterator[Block]:
    causes = [(part.cause, *_amount(part), bar * round(_BAR * part.share)) for part in explanation.critical_path]
    yield Table(("cause", "us", "share", ""), [*causes, ("task", f"{explanation.run.task_us:,.2f}", "", "")], (0, 3))
    if sum(part.phase != LAUNCH for part in explanation.by_phase) > 1:
        phases = [(part.phase, *_amount(part), next(iter(part.causes))) for part in explanation.by_phase]
        yield Table(("phase", "us", "share", "largest cause"), phases, (0, 3))
    lines = [part for part in explanation.by_line if part.source]
    rows = [(part.source, part.instruction, part.cause, *_amount(part)) for part in lines[:MAX_LINES]]
    if rest := lines[MAX_LINES:]:
        others = Part(us=sum(part.us for part in rest), share=sum(part.share for part in rest))
        rows.append((f"{len(rest):,} more, in explain.json", "", "", *_amount(others)))
    if rows:
        yield Table(("line", "instruction", "cause", "us", "share"), rows, (0, 1, 2))


def _conflicts(explanation: Explanation) -> Iterator[Block]:
    rows = [
        (
            each.source,
            each.instruction,
            f"{each.conflict}; {each.remedy}",
            f"{each.cycles:.3g}",
            f"{each.cycles_without:.3g}",
            f"{each.us:,.2f}",
        )
        for each in explanation.bank_conflicts
    ]
    headers = "line", "instruction", "conflict and remedy", "cycles a repeat", "without", "busy us"
    yield Table(headers, rows[:MAX_LINES], (0, 1, 2))
    if rest := rows[MAX_LINES:]:
        yield f"{len(rest):,} more are in explain.json."


def _what_ifs(explanation: Explanation) -> Iterator[Block]:
    if explanation.what_if:
        yield "To try a change, add its options to the explain or run command, before any -- and its arguments."
    for kind in ("kernel", "chip"):
        rows = []
        for each in (each for each in explanation.what_if if each.kind == kind):
            typed = Code(options(each.set))
            rows.append((f"{each.task_us:,.2f}", f"{each.gain:+z.1%}", each.change.removesuffix(f" ({typed})"), typed))
        if rows:
            yield Table(("us", "gain", f"change to the {kind}", "how"), rows, (2, 3))
    for untried in explanation.not_tried:
        yield f"Not tried: {untried.change[0].lower()}{untried.change[1:]}, as {untried.reason.removesuffix('.')}."


def _beside(explanation: Explanation) -> Iterator[Block]:
    run, balance, roofs = explanation.run, explanation.balance, explanation.roofs
    if roofs:
        listed = ", ".join(f"{name} {us:,.2f} us" for name, us in roofs.items())
        nearest = max(roofs, key=roofs.__getitem__)
        yield (
            f"Roofs: {listed}. The run reaches {roofs[nearest] / run.task_us:.0%} of the {nearest} roof. A roof is "
            "all of a resource's work, spread over the whole chip at its peak rate. Its time on the critical path "
            "is less where other work hides it, and more where it is uneven or below that rate."
        )
    if run.bottleneck not in (LAUNCH, explanation.limit):
        yield (
            f"The busiest resource, which other commands call the bottleneck, is {run.bottleneck}, at "
            f"{run.loads[run.bottleneck]:.0%} of the task. The limit is found from the critical path instead."
        )
    launch = sum(part.us for part in explanation.critical_path if part.cause == LAUNCH)
    yield f"Start-up and completion take {launch:,.2f} us, and the rest {run.task_us - launch:,.2f} us."
    cores = (
        f"Cores: {balance.working} of {balance.cores} work, and {balance.idle_share:.0%} of the cores' time is idle."
    )
    if balance.tiles:
        cores += f" Output tiles: {balance.tiles:,}; rounds: {balance.rounds:,}; in the last: {balance.last_round}."
    yield cores
    if run.macs:
        lost = explanation.padding_macs
        yield f"Padding: {lost:,} MACs, {lost / (lost + run.macs):.1%} of the cube's work."
    if used := [f"{b.memory} {b.used / b.capacity:.0%} of {b.capacity / 1024:g} KiB" for b in explanation.buffers]:
        yield f"Buffers: {', '.join(used)}."
    rows = [
        (t.tensor, _bytes(t.size), *(_times(moved, t.size) for moved in (t.read, t.written, t.hbm_read, t.hbm_write)))
        for t in explanation.tensors
    ]
    if rows:
        yield Table(
            ("tensor", "least (its size)", "read from L2", "written to L2", "read from HBM", "HBM writes"), rows
        )


def _bytes(count: int) -> str:
    unit, size = next((pair for pair in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)) if count >= pair[1]), ("B", 1))
    return f"{count / size:,.{int(size > 1)}f} {unit}"


def _times(moved: int, size: int) -> str:
    return f"{_bytes(moved)} ({moved / size:,.1f}x)" if moved else "-"
