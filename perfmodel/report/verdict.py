"""Which variant wins, among those of one problem, and why others tie."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from perfmodel.search.ranking import contests, soundest, ties
from perfmodel.study.results import Run

UNSEEN = 0.0005  # a gain that would print as 0.0%
SAME_TRAFFIC = 0.01
MOST_PROBLEMS = 12


def comparisons(runs: Sequence[Run]) -> Iterator[str]:
    """Each problem's first run is what its other runs are compared with."""
    if any(run.after for run in runs):  # launches in a row are no rivals
        yield from _totals(runs)
        return
    groups = contests(runs, lambda run: run)
    for contest in groups[:MOST_PROBLEMS]:
        own = [run for run in runs if run.problem == contest[0].problem]
        if len(own) > 1:
            yield (f"For {size(own[0])}: " if len(groups) > 1 else "") + _comparison(own, soundest(contest))
        elif len(runs) > 1:
            yield f"{own[0].name} is the only run of its problem, so it is not ranked."


def listed(names: Sequence[str], most: int = 4) -> str:
    """With semicolons, since a name may hold commas."""
    return "; ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def size(run: Run) -> str:
    if run.macs and len(run.problem) > 2 and run.problem[-1] == run.params.get("k", run.params.get("head_dim")):
        return "x".join(map(str, run.problem))
    return f"{sum(run.problem):,} elements"


def in_a_row(runs: Sequence[Run]) -> list[Sequence[Run]]:
    """The launches of the scenario, and those of each variant."""
    starts = [number for number, run in enumerate(runs) if not run.after]
    return [runs[start:end] for start, end in pairwise([*starts, len(runs)])]


def _totals(runs: Sequence[Run]) -> Iterator[str]:
    for row in in_a_row(runs)[:MOST_PROBLEMS]:
        yield f"In a row, {listed([run.name for run in row])}: {sum(run.task_us for run in row):,.2f} us."


def _comparison(runs: Sequence[Run], ranked: Sequence[Run]) -> str:
    first, best = runs[0], ranked[0]
    if best.failed:
        return "No variant is right, so none is ranked."
    if not any(run is first for run in ranked):
        sentences = [f"The fastest variant is {best.name}: {best.task_us:,.2f} us."]
    elif first.task_us <= best.task_us * (1 + UNSEEN):
        sentences = [f"No variant is faster than {first.name}."]
    else:
        gain = 1 - best.task_us / first.task_us
        tie = ", which is a tie" if ties(best, first) else ""
        sentences = [
            f"The fastest variant is {best.name}: {best.task_us:,.2f} us, {gain:.1%} less than {first.name}{tie}."
        ]
    if others := [run.name for run in runs if not any(run is each for each in ranked)]:
        sentences.append(f"Not ranked, for a failed check or a broken rule: {listed(others)}.")
    return " ".join([*sentences, *_orders(ranked)])


def _orders(ranked: Sequence[Run]) -> Iterator[str]:
    """For runs that differ only in the order of their tiles: what that does to L2."""

    def rest(run: Run) -> object:
        params = {name: value for name, value in run.params.items() if name != "schedule"}
        return run.chip, run.l2_start, run.l2_holds, params

    alike = max(([run for run in ranked if rest(run) == rest(one)] for one in ranked[:MOST_PROBLEMS]), key=len)
    if len({str(run.params.get("schedule")) for run in alike}) < 2:
        return
    fastest, slowest, capacity = alike[0], alike[-1], alike[0].chip["l2"]["capacity"]
    reads = [run.traffic["hbm_read"] for run in alike]
    fits = max(reads) <= min(reads) * (1 + SAME_TRAFFIC) and not any(run.traffic["hbm_write"] for run in alike)
    if not ties(fastest, slowest):
        longer = slowest.task_us / fastest.task_us - 1
        yield f"The order of the tiles matters: {slowest.name} takes {longer:.1%} longer."
        slow, fast = (run.profile["mte2_us"] for run in (slowest, fastest))
        if not fits and slow > fast:
            yield f"The problem outgrows L2 ({capacity}), and its loads take {slow:,.0f} us against {fast:,.0f}."
    elif fits:
        yield (
            f"The {len(alike)} orders of the tiles tie, because all that is used again fits in L2 ({capacity}): "
            f"each reads the same {reads[0] / 1e6:,.1f} MB from HBM, and writes nothing back."
        )
    else:
        yield f"The {len(alike)} orders of the tiles tie, although this problem outgrows L2 ({capacity})."
