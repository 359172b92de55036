"""Chooses the measured rows that `validate` and `calibrate` work on, and says what is left out."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from perfmodel.accuracy import tables
from perfmodel.accuracy.source_rows import source_rows
from perfmodel.accuracy.tables import Measurement
from perfmodel.accuracy.validate import rows_for
from perfmodel.base.errors import InputError
from perfmodel.base.table_file import Remark
from perfmodel.chip import Chip, load_chip
from perfmodel.study.scenario import Scenario
from perfmodel.workloads.settings import ChipSource

PLACES_SHOWN = 3

File = str | os.PathLike[str]
Tables = File | Iterable[File] | None
Say = Callable[[str], None]


def paths_of(given: Tables) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given or ()))


def chip_of(given: ChipSource | None, fitted: bool = True) -> Chip | None:
    return load_chip(os.fspath(given) if isinstance(given, os.PathLike) else given, fitted=fitted) if given else None


def launches(paths: list[Path], chip: Chip | None, source: Scenario) -> list[Measurement]:
    """The rows of a program's profiles."""
    if not paths:
        raise InputError("--source needs the program's profile: its op_summary*.csv or kernel_details.csv")
    if chip is None:
        raise InputError("a profile does not record the chip; name it with --chip")
    return source_rows(paths, source, chip)


def read(paths: list[Path], chip: Chip | None, say: Say, fitted: bool = True) -> tuple[list[Measurement], list[Any]]:
    """The rows, and for the JSON those that were skipped. Each remark is said once."""
    remarks: list[Remark] = []
    rows = tables.read_measurements(paths, chip, fitted, remarks.append)
    alike: dict[str, list[Remark]] = {}
    for remark in remarks:
        alike.setdefault(remark.text, []).append(remark)
    for text, own in alike.items():
        places = ", ".join(remark.where for remark in own[:PLACES_SHOWN])
        if len(own) > PLACES_SHOWN:
            places += f" and {len(own) - PLACES_SHOWN:,} more"
        say(f"{'Note' if own[0].skipped is None else 'Skipped'}: {places}: {text}.")
    return rows, [{"id": name, "where": where, "reason": text} for where, text, name in remarks if name is not None]


def on_chip(chip: Chip, rows: list[Measurement], say: Say, siblings: bool = False) -> list[Measurement]:
    chosen = rows_for(chip, rows, siblings)
    if len(chosen) < len(rows):
        say(f"Using {len(chosen)} of {len(rows)} rows; the rest were measured on other chips.")
    named = {row.where: row.setup.chip.name for row in rows}
    if others := dict.fromkeys(named[row.where] for row in chosen if named[row.where] != row.setup.chip.name):
        say(f"Using {chip.name} in place of {', '.join(others)}, which the rows name.")
    return chosen
