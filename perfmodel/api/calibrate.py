"""`perfmodel.calibrate` and `probes`."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perfmodel.accuracy import calibrate as study
from perfmodel.accuracy import chip_file
from perfmodel.accuracy.profiles import calibrate_profiles
from perfmodel.accuracy.refit import refit
from perfmodel.accuracy.source_rows import PROBES, source_unknowns
from perfmodel.accuracy.tables import is_profile, shipped_tables
from perfmodel.accuracy.unknowns import Unknown, unknowns
from perfmodel.api import measurements
from perfmodel.api.measurements import File, Say, Tables
from perfmodel.api.shown import Shown, table
from perfmodel.api.validate import Validation
from perfmodel.base.errors import InputError, choices
from perfmodel.base.notices import notify
from perfmodel.base.outputs import OutputFolder
from perfmodel.base.yaml_file import parse_yaml
from perfmodel.report.html import Section, Table
from perfmodel.report.painter import Plot
from perfmodel.study.changes import Changes
from perfmodel.study.scenario import Scenario, ScenarioSource
from perfmodel.workloads.settings import ChipSource

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, repr=False)
class Calibration(Shown):
    text: str
    """Of the chip file."""
    summary: dict[str, Any]
    """What `--json` prints, but for the file's name."""
    table: Table
    verdict: str

    @property
    def chip(self) -> dict[str, Any]:
        """As any scenario or function takes it."""
        return dict(parse_yaml(self.text, "the fitted chip").value)

    def frame(self) -> "DataFrame":
        """The fitted values."""
        return table([dict(zip(self.table.headers, row, strict=True)) for row in self.table.rows])

    def _plots(self) -> dict[str, Plot]:
        return {}

    def _text(self) -> tuple[str, list[Section]]:
        return "Calibration", [Section("", [self.table, self.verdict])]

    def _brief(self) -> str:
        return "{rows:,} rows, mean error {mean_error:.1%} in the fit".format(**self.summary)


def calibrate(
    tables: Tables = None,
    chip: ChipSource | None = None,
    *,
    source: ScenarioSource | None = None,
    fit: str | Iterable[str] = (),
    overrides: Changes | None = None,
    siblings: bool = False,
    fresh: bool = False,
    leave_out: bool = False,
    rounds: int = 6,
    jobs: int | None = None,
) -> Calibration | Validation:
    """Fits a chip to measurement tables or profiles, by default the shipped tables. It writes no file.

    The arguments are the command's options, with `overrides` for `--set`. With `leave_out` it gives no chip, but the
    Validation of each family and source by a fit to the rest.
    """
    program, paths = None if source is None else Scenario.load(source), measurements.paths_of(tables)
    options = overrides or {}, siblings, fresh, leave_out, rounds, jobs
    return planned(paths, chip, program, [fit] if isinstance(fit, str) else list(fit), *options, notify)(lambda _: None)


def probes(out: File = ".") -> Path:
    """Writes probes.asc into a folder, and gives its path: the program to profile on a board, for `calibrate`."""
    OutputFolder(Path(out)).write({PROBES.name: PROBES.read_bytes()})
    return Path(out, PROBES.name)


def planned(
    tables: list[Path],
    chip: ChipSource | None,
    source: Scenario | None,
    fit: Sequence[str],
    overrides: Changes,
    siblings: bool,
    fresh: bool,
    leave_out: bool,
    rounds: int,
    jobs: int | None,
    say: Say,
) -> Callable[[Say], Calibration | Validation]:
    """Reads the rows and refuses what it can. The function that it returns does the long work, and tells of it."""
    if not isinstance(rounds, int) or rounds < 1:
        raise InputError(f"rounds must be a whole number from 1, not {rounds!r}")
    only, paths, fitted = _unknowns(fit), tables or shipped_tables(), not (fresh or leave_out)
    given = measurements.chip_of(chip, fitted)
    if source and overrides:
        raise InputError("--set is not for --source; a scenario gives the program's arguments, under source.args")
    if source:
        rows, skipped = measurements.launches(tables, given, source), list[Any]()
        only = only or source_unknowns(rows[0].setup.chip)
    elif tables and all(map(is_profile, tables)):
        flags = {"--siblings": siblings, "--fresh": fresh, "--leave-out": leave_out}
        if flag := next((flag for flag, on in flags.items() if on), None):
            raise InputError(f"{flag} is for measurement tables, not for a profile")
        return lambda tell: _of_profiles(*calibrate_profiles(tables, given, overrides, only, rounds, jobs, tell))
    elif overrides:
        raise InputError("--set states what a profile does not record; a measurement table has its own columns")
    else:
        rows, skipped = measurements.read(paths, given, say, fitted)
    if not given and len(named := dict.fromkeys(row.setup.chip.name for row in rows)) > 1:
        raise InputError(f"the rows come from {', '.join(named)}; choose the chip to fit with --chip")
    start = given or rows[0].setup.chip
    rows = measurements.on_chip(start, rows, say, siblings)

    def work(tell: Say) -> Calibration | Validation:
        if leave_out:
            return Validation(
                refit(rows, start, only=only, rounds=rounds, jobs=jobs, progress=tell) | {"skipped": skipped}
            )
        found = study.calibrate(rows, start, only=only, rounds=rounds, jobs=jobs, progress=tell)
        figures = chip_file.summary(found, [path.name for path in paths])
        return _of_rows(chip_file.chip_file(found.chip, figures), figures | {"skipped": skipped}, bool(source))

    return work


def _unknowns(paths: Sequence[str]) -> list[Unknown]:
    known = {each.path: each for each in unknowns()}
    wanted = dict.fromkeys("scalar.matmul_operations" if path == "scalar.library_step" else path for path in paths)
    if unknown := [path for path in wanted if path not in known]:
        raise InputError(f"--fit {unknown[0]}: this value cannot be fitted. {choices(unknown[0], known)}")
    return [known[path] for path in wanted]


def _of_rows(text: str, figures: dict[str, Any], are_launches: bool) -> Calibration:
    values = Table(("fitted", "value", "determined"), [list(each.values()) for each in figures["fitted"]])
    verdict = (
        f"Mean error over {figures['rows']} {'launches' if are_launches else 'rows'}: {figures['mean_error']:.1%}."
    )
    if not are_launches:  # a probe that is left out takes its value with it, so this estimate would mislead
        estimate = f"A linear estimate gives {figures['held_out_error']:.1%} with each family left out"
        verdict += f" {estimate}; --leave-out measures that."
    return Calibration(text, figures, values, verdict)


def _of_profiles(text: str, figures: dict[str, Any]) -> Calibration:
    rows = [[each["path"], each["value"]] for each in figures["fitted"]]
    rows += [
        [family, ", ".join(f"{name} {value}" for name, value in own.items()) or "none"]
        for family, own in figures["operators"].items()
    ]
    held_out = figures["held_out_error"]
    left_out = "" if held_out is None else f", or {held_out:.1%} with each left out of the overheads' fit"
    errors = f"{figures['error_before']:.1%} before, {figures['mean_error']:.1%} now{left_out}"
    verdict = f"Mean error over {figures['rows']} operators: {errors}."
    return Calibration(text, figures, Table(("fitted", "value"), rows, (0, 1)), verdict)
