"""Rows from an Ascend C program and its profile: one for each launch."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from perfmodel.accuracy.tables import Measurement, Setup
from perfmodel.accuracy.unknowns import Unknown, unknowns
from perfmodel.base.errors import InputError, KernelFault
from perfmodel.base.notices import notify
from perfmodel.chip import Chip
from perfmodel.program.program import Program
from perfmodel.study.scenario import Scenario, launch_names
from perfmodel.workloads.profile_file import Launched, read_launches

if TYPE_CHECKING:
    from perfmodel.ascendc.program import Execution

PROBES = Path(__file__).parent / "probes" / "probes.asc"

# The published times cannot tell these from other values, but the probes can.
_ALSO_FITTED = (
    "hbm.request_time",
    "paths.gm_to_l1.rate",
    "paths.gm_to_ub.shared_rate",
    "paths.gm_to_ub.latency",
    "paths.gm_to_ub.outstanding",
    "paths.gm_to_ub.same_address_cost",
    "paths.ub_to_gm.rate",
    "paths.ub_to_gm.latency",
    "paths.l0c_to_gm.rate",
    "paths.l0c_to_gm.latency",
    "cube.overhead",
    "launch.per_core",
)
_NAMES_SHOWN = 3
_SAME_PROGRAM = "Profile one whole run of the same program, with the same macros and arguments"


def source_unknowns(chip: Chip) -> list[Unknown]:
    """Those that are fitted to a program unless others are named."""
    usual = (each for each in unknowns() if chip.architecture in each.architectures or each.path in _ALSO_FITTED)
    return [each for each in usual if each.low <= each.of(chip) <= each.high]


def source_rows(paths: Sequence[Path], scenario: Scenario, chip: Chip) -> list[Measurement]:
    """A profile may hold several whole runs. Each time is the median over all the runs."""
    files = [read_launches(path) for path in paths]
    if not scenario.settings().source:
        raise InputError(f"--source: {scenario.name} is no Ascend C program, and has no `source`")
    with scenario.located():
        case = replace(scenario.case(scenario.name, {}), chip=chip)
    execution = case.execute(with_data=False)
    if execution.cut_short and max(map(len, files)) > len(execution.launches):
        execution = case.execute(with_data=True)
    kernels, programs = _launches(execution)
    runs = [run for path, file in zip(paths, files, strict=True) for run in _runs(path, file, kernels)]
    if len(runs) > 1:
        notify(f"each time is the median of {len(runs):,} runs")

    rows, names, earlier = [], launch_names(), programs if case.l2_start == "warm" else ()
    for number, (kernel, *repeats) in enumerate(zip(kernels, *runs, strict=True)):
        task_us = median(_duration(each, kernel, programs[number].blocks, chip) for each in repeats)
        setup = Setup("source", {}, chip, case.l2_start, whole=True, launches=earlier + programs[: number + 1])
        labels = repeats[0].where, names(kernel), kernel, None
        rows.append(Measurement(setup, *labels, task_us, _pipe_times(repeats), source=scenario.name))
    return rows


def _launches(execution: "Execution") -> tuple[list[str], tuple[Program, ...]]:
    """The name of each one's kernel, without its namespace or its template's arguments, and its program."""
    if status := execution.output["exit_status"]:
        raise KernelFault(f"the program exits with status {status}; `run` shows its output")
    if not execution.launches:
        raise InputError("the program launches no kernel, so there is nothing to compare")
    kernels = [each.name.partition("<")[0].rpartition("::")[2].strip() for each in execution.launches]
    return kernels, tuple(each.program for each in execution.launches if each.program)


def _runs(path: Path, file: list[Launched], kernels: list[str]) -> list[list[Launched]]:
    longest_first = sorted(set(kernels), key=len, reverse=True)
    kernel_of = {
        name: next((kernel for kernel in longest_first if _is_named(kernel, name)), None)
        for name in dict.fromkeys(each.name for each in file)
    }
    own = [each for each in file if kernel_of[each.name]]
    others = _some([name for name, kernel in kernel_of.items() if not kernel])
    if not own:
        raise InputError(f"{path} lists {others}, and none of the program's kernels: {_some(kernels)}")
    if len(own) < len(file):
        notify(f"{path}: the program has no kernel {others}, so those rows are not used")
    for number, each in enumerate(own):
        if kernel_of[each.name] != kernels[place := number % len(kernels)]:
            raise InputError(
                f"{each.where}: launch {place + 1:,} of the program is {kernels[place]}, "
                f"but here it is {kernel_of[each.name]}. {_SAME_PROGRAM}"
            )
    if done := len(own) % len(kernels):
        raise InputError(
            f"{path} ends after {done:,} of the program's {len(kernels):,} launches, before {kernels[done]}. "
            f"{_SAME_PROGRAM}"
        )
    return [own[start : start + len(kernels)] for start in range(0, len(own), len(kernels))]


def _is_named(kernel: str, name: str) -> bool:
    """The profiler may give a mangled name, a signature or a mixed kernel's suffix, and `run` numbers its repeats."""
    plain, mangled = r"(void )?(\w+::)*{0}(_\d+)?(_mix_ai[cv])?([ <(].*)?", r"_Z\w*{1}{0}\w*"
    return bool(re.fullmatch(f"{plain}|{mangled}".format(re.escape(kernel), len(kernel)), name))


def _some(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(name[:60] for name in names[:_NAMES_SHOWN]) + more


def _duration(launch: Launched, kernel: str, blocks: int, chip: Chip) -> float:
    if launch.blocks not in (0, blocks):
        raise InputError(
            f"{launch.where}: {kernel} ran with {launch.blocks:,} blocks, but on {chip.name} the program launches "
            f"{blocks:,}. Is --chip the board's, and are the macros and arguments the same?"
        )
    if not launch.duration:
        raise InputError(f"{launch.where}: {kernel} has no duration")
    return launch.duration


def _pipe_times(repeats: Sequence[Launched]) -> dict[str, float]:
    keys = dict.fromkeys(key for each in repeats for key in each.profile)
    return {key: median(each.profile[key] for each in repeats if key in each.profile) for key in keys}
