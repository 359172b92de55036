"""Fits a chip to profiles: first a few of its own values, and then the overheads of its library."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from perfmodel.accuracy import chip_file
from perfmodel.accuracy.calibrate import Fitted, calibrate
from perfmodel.accuracy.overheads import SIZES, OverheadFit, Sample, samples_of
from perfmodel.accuracy.tables import Measurement, Setup
from perfmodel.accuracy.unknowns import Unknown, unknowns
from perfmodel.base.errors import InputError
from perfmodel.base.notices import notify
from perfmodel.chip import Chip, load_chip
from perfmodel.chip.files import with_value
from perfmodel.chip.model import Provenance
from perfmodel.workloads.calls import Call, Library
from perfmodel.workloads.profile_calls import Calls, guess_chip, stated
from perfmodel.workloads.profile_file import read_profile
from perfmodel.workloads.shorten import effort
from perfmodel.workloads.timing import Timer

USUAL = "hbm.efficiency", "l2.bandwidth"
MOST_SAMPLES, SAMPLES_FOR_THE_CHIP = 200, 24
ENOUGH_GAIN = 0.02  # in the mean error, for the chip's own values to change unasked
_QUICK = 2  # seconds of simulating


def calibrate_profiles(
    paths: Sequence[Path],
    chip: Chip | None,
    statements: Mapping[str, Any],
    only: Sequence[Unknown],
    rounds: int,
    jobs: int | None,
    say: Callable[[str], None],
) -> tuple[str, dict[str, Any]]:
    """The chip file, and its figures. With `only`, those values are fitted and no overheads."""
    if launch := next((each.path for each in only if each.path in ("launch.init", "launch.completion")), None):
        raise InputError(f"--fit {launch}: in a profile each operator's own start takes its place; leave --fit out")
    files, timer = [read_profile(path) for path in paths], Timer(jobs)
    if chip is None:
        name, why = guess_chip(files[0])
        chip = load_chip(name)
        notify(why)
    lowered = [Calls(file, chip, stated(file, statements)) for file in files]
    calls = [call for each in lowered for call in each.calls.values() if isinstance(call, Call)]
    if guessed := sum(bool(call.guesses.keys() & SIZES) for call in calls):
        notify(f"{guessed:,} operators are not used, since their sizes would be guesses; state those with --set")
    # Types that have no kernel and no family of their own have nothing in common to fit.
    samples = [each for own in lowered for each in samples_of(own) if each.call.family != "stream"]
    samples.sort(key=lambda each: -each.launches * each.measured_us)
    if len(samples) > MOST_SAMPLES:
        notify(f"the fit takes the {MOST_SAMPLES} of {len(samples):,} operators that have the most time")
        del samples[MOST_SAMPLES:]
    timings = timer([each.library(each.call) for each in samples])
    before = {id(each): timing.task_us for each, timing in zip(samples, timings, strict=True) if not timing.reason}
    if not (samples := [each for each in samples if id(each) in before]):
        raise InputError("no row has a measured time, a known type and known sizes, so there is nothing to fit")
    figures: dict[str, Any] = {"tables": [path.name for path in paths], "rows": len(samples)}
    figures["error_before"] = _error(samples, [before[id(each)] for each in samples])

    values: list[Fitted] = []
    if some := [each for each in samples if each.call.kernel != "stream" and effort(each.call) < _QUICK][
        :SAMPLES_FOR_THE_CHIP
    ]:
        free = only or [each for each in unknowns() if each.path in USUAL and each.low <= each.of(chip) <= each.high]
        start = (
            chip
            if all(each.path != "hbm.efficiency" for each in free)
            else with_value(chip, "library.hbm_efficiency", None)
        )
        found = calibrate(_measurements(some, start), start, only=free, rounds=rounds, jobs=jobs, progress=say)
        gain = _error(some, [before[id(each)] for each in some]) - _error(
            some, [each.task_us for each in found.predictions]
        )
        if only or gain > ENOUGH_GAIN:
            values, marks = found.values, {each.path: Provenance(basis="fitted") for each in found.values}
            chip = found.chip.model_copy(update={"provenance": chip.provenance | marks, "library": chip.library})
    library = Library(chip)
    samples = [each._replace(library=library) for each in samples]

    say("Fitting the library's overheads")
    fit = OverheadFit([] if only else samples, timer, chip.library.operators)
    known = chip.library.operators | {family: fit.values(family) for family in fit.families}
    figures["mean_error"] = _error(
        samples, [each.task_us for each in timer([library(each.call, known) for each in samples])]
    )
    figures["held_out_error"] = _error(fit.samples, fit.left_out()) if fit.samples else None
    if (figures["held_out_error"] or 0) > figures["error_before"]:
        notify("on operators that it has not seen, this fit is worse than the chip that it started from")
    figures["fitted"] = chip_file.fitted_values(chip, values)
    figures["operators"] = {family: known[family].model_dump(exclude_defaults=True) for family in fit.families}
    return chip_file.chip_file(
        chip, figures | {"rows": len(some)}, chip_file.library_entries(fit, load_chip(chip.base).library.operators)
    ), figures


def _error(samples: Sequence[Sample], times: Sequence[float]) -> float:
    return fmean(abs(time / each.measured_us - 1) for each, time in zip(samples, times, strict=True))


def _measurements(samples: Sequence[Sample], chip: Chip) -> list[Measurement]:
    rows, library = [], Library(chip)
    for each in samples:
        call, own = library(each.call)
        setup = Setup(call.kernel, dict(call.params), own, call.l2_start, l2_holds=call.l2_holds, whole=True)
        where = f"{each.table}: operator {each.number}"
        rows.append(Measurement(setup, where, where, call.kernel, None, each.measured_us, {}))
    return rows
