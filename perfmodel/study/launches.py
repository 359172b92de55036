"""Records a scenario and its variants, so that every refusal comes before any simulation."""

from collections.abc import Sequence
from contextlib import suppress
from math import ceil, prod
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import psutil

from perfmodel.base.errors import InputError, KeyPath, choices
from perfmodel.base.notices import notify
from perfmodel.lang import Launch
from perfmodel.program.instructions import Mmad, Work
from perfmodel.study.scenario import Case, Changes, Scenario

DataMode = Literal["first", "all", "none"]

_BYTES_AN_INPUT_ELEMENT = 20  # itself, and the float32 and float64 copies that make and check it
# What the host takes, roughly. They decide only whether the user is told to expect a wait.
_SECONDS_TO_TIME, _SECONDS_TO_APPLY, _SECONDS_A_MAC = 3e-6, 4e-5, 2e-10
_LONG_SECONDS = 45
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class Recorded(NamedTuple):
    case: Case
    launch: Launch
    with_data: bool
    entry: KeyPath
    """Where the scenario holds its changes, for `Scenario.located`."""


def require_data_mode(data: str) -> None:
    if data not in get_args(DataMode):
        raise InputError(f"unknown data mode {data!r}. {choices(data, get_args(DataMode))}")


def record_all(scenario: Scenario, data: DataMode) -> list[Recorded]:
    """The scenario itself, then its variants. All are read before any is recorded, which takes far longer."""
    require_data_mode(data)
    variants: list[tuple[str, Changes, KeyPath]] = [(scenario.name, {}, ())]
    variants += [(name, changes, ("variants", name)) for name, changes in scenario.settings().variants.items()]
    cases, recorded = [], []
    for name, changes, entry in variants:
        with scenario.located(entry):
            cases.append((scenario.case(name, changes), entry))
    for case, entry in cases:
        with_data = data == "all" or (data == "first" and not entry)
        with scenario.located(entry):
            recorded.append(Recorded(case, record(case, with_data), with_data, entry))
    remark_if_long(scenario.name, [(each.case, each.launch, each.with_data) for each in recorded])
    return recorded


def remark_if_long(what: str, launches: Sequence[tuple[Case, Launch, bool]]) -> None:
    """Each launch comes with whether it carries data. The user should not take a long wait for a hang."""
    instructions, seconds = 0, 0.0
    for case, launch, with_data in launches:
        assert launch.program
        for template, uses in launch.program.uses.items():
            works = [work for work in template.instructions if isinstance(work, Work)]
            instructions += uses * len(works)
            each = _SECONDS_TO_TIME * (1 + (case.l2_start == "warm")) + _SECONDS_TO_APPLY * with_data
            macs = sum(work.macs for work in works if isinstance(work, Mmad)) * with_data
            seconds += uses * (len(works) * each + macs * _SECONDS_A_MAC)
    if seconds > _LONG_SECONDS:
        advice = "Larger tiles" + " or --data none" * any(with_data for *_, with_data in launches)
        minutes = f"{ceil(seconds / 60):,} minute{'s' * (seconds > 60)}"
        notify(f"{what} has {instructions:,} instructions, and may take about {minutes}. {advice} would be quicker")


def record(case: Case, with_data: bool) -> Launch:
    """Refuses a run with data that would not fit in memory."""
    if not with_data:
        return case.record()
    launch = case.kernel.record(case.chip, case.params, require_memory)
    require_memory(launch)
    return launch


def require_memory(launch: Launch) -> None:
    """For the tensors that are declared so far, and the cores' own memories once they are known."""
    needed = sum(
        prod(tensor.shape) * (_BYTES_AN_INPUT_ELEMENT if tensor.role == "input" else 2 * tensor.dtype.numpy.itemsize)
        for tensor in launch.tensors.values()
    )
    if launch.program:
        needed += len(launch.program.streams) * sum(launch.program.occupancy.values())
    if needed > (free := _free_memory()):
        raise InputError(
            f"a run with data needs {needed / 2**30:,.1f} GiB of memory or more, and {free / 2**30:,.1f} GiB is free; "
            "use --data none"
        )


def _free_memory() -> int:
    """The machine's, or less under a container's limit or `ulimit -v`, where the system has them."""
    process = psutil.Process()
    used, free = process.memory_info(), [psutil.virtual_memory().available]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            free.append(int(Path(file).read_bytes()) - used.rss)
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(limit - used.vms)
    return max(0, min(free))
