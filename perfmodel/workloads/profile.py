"""`profile`: each row's time as measured, as predicted, and as it could be."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median
from typing import Any, Literal, NamedTuple

from perfmodel.base.errors import InputError
from perfmodel.chip import Chip
from perfmodel.workloads.calls import Call, Library, Placed
from perfmodel.workloads.lowering import streams
from perfmodel.workloads.profile_calls import Calls, Variant, guess_chip, stated
from perfmodel.workloads.profile_file import ProfileFile, read_profile
from perfmodel.workloads.settings import ChipSource, changed_chip, expected_error, root
from perfmodel.workloads.timing import Progress, Timer, Timing

SCHEMA_VERSION = 1
COMPARED = 32  # so many of the operators that take longest are also timed as our own kernels

_PROJECTED = {
    True: "A projection is the measured time, scaled as the prediction scales from one chip to the other.",
    False: "A kernel's projection is its prediction on the other chip. A stream's is its measured time, scaled.",
}

Basis = Literal["kernel", "stream", "carried over", "none"]


@dataclass
class ProfiledOperator:
    """A distinct operator. Its times are those of one launch, as a mean over all."""

    number: int
    """From 1, in the order of the file."""
    name: str
    type: str
    shapes: str
    launches: int
    measured_us: float | None
    basis: Basis
    predicted_us: float | None = None
    tuned_us: float | None = None
    """Of our own kernel, without the library's overheads. For a stream it is only a bound."""
    tuned: str = ""
    """`auto`, or the tiling that `tune` found."""
    projected_us: float | None = None
    kernel: str | None = None
    bottleneck: str = ""
    reason: str | None = None
    guesses: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    scenario: dict[str, Any] | None = None

    @property
    def total_us(self) -> float:
        return self.launches * (self.measured_us or 0)

    @property
    def to_win_us(self) -> float:
        """Over all its launches, if it were as fast as the better of the two predictions."""
        best = min(filter(None, (self.predicted_us, self.tuned_us)), default=None)
        return self.launches * max(0, self.measured_us - best) if best and self.measured_us else 0


@dataclass
class ProfileResult:
    name: str
    rows: list[dict[str, Any]]
    """One for each row of the file, in order."""
    operators: list[ProfiledOperator]
    """The most time to be won first."""
    summary: dict[str, Any]

    def document(self) -> dict[str, Any]:
        """What `--json` prints."""
        operators = [vars(each) | {"to_win_us": each.to_win_us} for each in self.operators]
        return {"schema_version": SCHEMA_VERSION, "summary": self.summary, "operators": operators, "rows": self.rows}


class _Side(NamedTuple):
    """The profile on one chip."""

    calls: Calls
    placed: dict[Variant, Placed]
    timings: dict[Variant, Timing]

    @property
    def chip(self) -> Chip:
        return self.calls.chip


def profile(
    path: str | os.PathLike[str],
    chip: ChipSource | None = None,
    *,
    to: ChipSource | None = None,
    overrides: Mapping[str, Any] | None = None,
    tune: int = 0,
    whole: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
    scheduler: str | None = None,
) -> ProfileResult:
    """Predicts each row of a profiler's kernel_details.csv or op_summary*.csv. It writes no file but its cache.

    `overrides` state what the profiler does not record, as TYPE.ATTRIBUTE, or change the chip, as chip.KEY. `tune`
    searches the tilings of so many operators, and `whole` simulates even the longest to its end. Operators run on
    `jobs` processes, or on Dask at `scheduler`.
    """
    if not isinstance(tune, int) or tune < 0:
        raise InputError(f"tune is a number of operators, not {tune!r}")
    timer, target = Timer(jobs, progress, whole, scheduler), None if to is None else changed_chip(to, {})
    calls, guesses = read_calls(Path(path), chip, overrides or {})
    file, sides = calls.profile, [calls, *([Calls(calls.profile, target, calls.operators)] if target else [])]
    here, *there = _simulate(sides, timer)
    rows = _rows(file, here, *there)
    operators = _operators(file, here, rows)
    _compare(operators, here, timer, tune)
    operators.sort(key=lambda each: (-each.to_win_us, -each.total_us))
    return ProfileResult(file.path.stem, rows, operators, _summary(file, here.chip, target, operators, guesses))


def read_calls(path: Path, chip: ChipSource | None, overrides: Mapping[str, Any]) -> tuple[Calls, list[str]]:
    """And what was guessed of the whole file."""
    given = changed_chip(chip, overrides) if chip else None
    file, guesses = read_profile(path), []
    if not given:
        name, why = guess_chip(file)
        given = changed_chip(name, overrides)
        guesses += [why] if given.base == name and "chip" not in overrides else []
    statements = {path: value for path, value in overrides.items() if root(path) != "chip"}
    calls = Calls(file, given, stated(file, statements))
    return calls, [*guesses, calls.l2_rule]


def _simulate(sides: list[Calls], timer: Timer) -> list[_Side]:
    """Where the target's overheads for a stream are unknown, it keeps those of the chip that was measured."""
    placed, usual = [], sides[0].chip.library.operators
    for side in sides:
        library, own = Library(side.chip), side.chip.library.operators
        known = {family: usual[family] for family in streams.FAMILIES if family in usual} | own
        placed.append({variant: library(call, known) for variant, call in side.calls.items() if isinstance(call, Call)})
    timings = iter(timer([each for own in placed for each in own.values()]))
    return [
        _Side(side, own, {v: next(timings) if v in own else Timing(reason=str(call)) for v, call in side.calls.items()})
        for side, own in zip(sides, placed, strict=True)
    ]


def _rows(file: ProfileFile, here: _Side, there: _Side | None = None) -> list[dict[str, Any]]:
    fixed = {
        variant: {"predicted_us": None if own.reason else own.task_us, "reason": own.reason, "operator": variant[0] + 1}
        for variant, own in here.timings.items()
    }
    types = [each.type for each in file.operators]
    rows: list[dict[str, Any]] = [
        {"name": name, "type": types[variant[0]], "count": count, "measured_us": time, **fixed[variant]}
        for name, count, time, variant in zip(file.names, file.counts, file.durations, here.calls.of_rows, strict=True)
    ]
    if there:
        rules = {
            pair: _projection(here, there, *pair)
            for pair in set(zip(here.calls.of_rows, there.calls.of_rows, strict=True))
        }
        for row, pair in zip(rows, zip(here.calls.of_rows, there.calls.of_rows, strict=True), strict=True):
            factor, predicted = rules[pair]
            row["projected_us"] = (
                row["measured_us"] * factor if factor and row["measured_us"] is not None else predicted
            )
    return rows


def _projection(here: _Side, there: _Side, old: Variant, new: Variant) -> tuple[float | None, float | None]:
    """A factor on the measured time, if that tells more than the prediction; and the prediction.

    It does where the same binary runs, or where no kernel stands for the operator.
    """
    before, after = here.timings[old], there.timings[new]
    if before.reason and after.reason:
        return 1, None
    if before.reason or after.reason:
        return None, None if after.reason else after.task_us
    alike = here.chip.architecture == there.chip.architecture or here.placed[old].call.kernel == "stream"
    return after.task_us / before.task_us if alike else None, after.task_us


def _operators(file: ProfileFile, here: _Side, rows: list[dict[str, Any]]) -> list[ProfiledOperator]:
    launches: dict[int, Counter[Variant]] = defaultdict(Counter)
    sums = {key: [[0.0, 0] for _ in file.operators] for key in ("measured_us", "projected_us")}
    for variant, count in zip(here.calls.of_rows, file.counts, strict=True):
        launches[variant[0]][variant] += count
    for key in sums.keys() & rows[0].keys():
        for number, count, row in zip(file.numbers, file.counts, rows, strict=True):
            if (time := row[key]) is not None:
                own = sums[key][number]
                own[0] += count * time
                own[1] += count
    operators = []
    for number, listed in enumerate(file.operators):
        measured, projected = (
            total / count if count else None for total, count in (own[number] for own in sums.values())
        )
        variants, usual = launches[number], launches[number].most_common(1)[0][0]
        timing, labels = here.timings[usual], (listed.name, listed.type, str(listed.operator or ""))
        basis: Basis = "carried over" if listed.elsewhere else "none"
        operators.append(each := ProfiledOperator(number + 1, *labels, variants.total(), measured, basis))
        each.projected_us, each.reason = projected, timing.reason
        if not timing.reason:
            call = here.placed[usual].call
            each.basis, each.kernel = "stream" if call.kernel == "stream" else "kernel", call.kernel
            each.predicted_us = fmean([here.timings[variant].task_us for variant in variants], list(variants.values()))
            each.bottleneck, each.guesses, each.notes = (
                timing.bottleneck,
                dict(call.guesses),
                [*call.notes, *timing.notes],
            )
            each.scenario = here.placed[usual].scenario()
    return operators


def _compare(operators: list[ProfiledOperator], here: _Side, timer: Timer, tune: int) -> None:
    """Gives the longest their times on our own kernels, and searches the tilings of those with the most to win."""
    counts: Counter[Variant] = Counter(here.calls.of_rows)
    calls = {variant[0] + 1: here.calls.calls[variant] for variant, _ in counts.most_common()[::-1]}
    library = Library(here.chip)

    def time(chosen: list[ProfiledOperator], tune: bool) -> None:
        placed = [library.ours(call) for each in chosen if isinstance(call := calls[each.number], Call)]
        for each, timing in zip(chosen, timer(placed, tune), strict=True):
            if not timing.reason:
                each.tuned_us, each.tuned = timing.task_us, timing.tuned or "auto"

    time(sorted((each for each in operators if each.kernel), key=lambda each: -each.total_us)[:COMPARED], False)
    with_kernels = [each for each in operators if each.basis == "kernel"]
    time(sorted(with_kernels, key=lambda each: (-each.to_win_us, -each.total_us))[:tune], True)


def _summary(
    file: ProfileFile, chip: Chip, target: Chip | None, operators: list[ProfiledOperator], guesses: list[str]
) -> dict[str, Any]:
    measured = dict.fromkeys(("kernel", "stream", "none", "carried over"), 0.0)
    for each in operators:
        measured[each.basis] += each.total_us
    compute = sum(measured.values()) - measured["carried over"]
    pairs = [(each.predicted_us, each.measured_us, each.launches) for each in operators]
    known = [(predicted, time, count) for predicted, time, count in pairs if predicted and time]
    errors = [abs(predicted / time - 1) for predicted, time, _ in known]
    predicted_us = sum(count * predicted for predicted, _, count in pairs if predicted)
    streamed_us = sum(each.launches * (each.predicted_us or 0) for each in operators if each.basis == "stream")
    summary = {
        "chip": chip.name,
        "rows": len(file.numbers),
        "launches": sum(file.counts),
        "operators": len(operators),
        "measured_us": compute,
        "predicted_us": predicted_us,
        "unpredicted_us": measured["none"],
        "carried_over_us": measured["carried over"],
        "streamed_share": measured["stream"] / compute if compute else streamed_us / (predicted_us or 1),
        "to_win_us": sum(each.to_win_us for each in operators),
        "mean_error": fmean(errors) if errors else None,
        "median_error": median(errors) if errors else None,
        "weighted_error": fmean(errors, [time * count for _, time, count in known]) if errors else None,
        "guesses": guesses,
        "accuracy": expected_error(chip),
    }
    if target:
        own = [each for each in operators if each.basis != "carried over"]
        summary["to"], summary["guesses"] = (
            target.name,
            [*guesses, _PROJECTED[chip.architecture == target.architecture]],
        )
        summary["projected_us"] = sum(each.launches * (each.projected_us or 0) for each in own)
        summary["unprojected_us"] = sum(each.total_us for each in own if each.projected_us is None)
    return summary
