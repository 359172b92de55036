"""Records a scenario and its variants, so that every refusal comes before any simulation."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from math import ceil, prod
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from perfmodel.base.errors import InputError, KeyPath, choices
from perfmodel.base.notices import notify
from perfmodel.lang import Launch
from perfmodel.lang.launch import Setting
from perfmodel.numerics.mx import element_type
from perfmodel.program.tensors import Allocation, Tensor
from perfmodel.study.changes import Changes
from perfmodel.study.results import ProgramOutput
from perfmodel.study.scenario import Case, Scenario, launch_names

DataMode = Literal["first", "all", "none"]

_BYTES_AN_INPUT_ELEMENT = 20  # itself, and the float32 and float64 copies that make and check it
# What the host takes, roughly. They decide only whether the user is told to expect a wait.
_SECONDS_TO_TIME, _SECONDS_TO_APPLY, _SECONDS_A_MAC = 4e-7, 1e-4, 2e-10
_SECONDS_A_HOST_MAC = 2e-9
_QUICK_SECONDS, _LONG_SECONDS = 5, 45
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


class Pending(list[Recorded]):
    program: ProgramOutput | None = None
    """What the scenario's own `source` printed."""


def record_all(scenario: Scenario, data: DataMode) -> Pending:
    """The scenario itself, then its variants. All are read before any is recorded, which takes far longer."""
    require_data_mode(data)
    variants: list[tuple[str, Changes, KeyPath]] = [(scenario.name, {}, ())]
    variants += [(name, changes, ("variants", name)) for name, changes in scenario.settings().variants.items()]
    rows, recorded = [], Pending()
    for name, changes, entry in variants:
        with scenario.located(entry):
            rows.append((scenario.cases(name, changes), entry))
    if rows[0][0][0].kernel is None:
        rows.reverse()  # so that the files which stay are the scenario's own
    for cases, entry in rows:
        with_data = data == "all" or (data == "first" and not entry)
        if cases[0].kernel is None:
            with scenario.located(entry) if entry else nullcontext():
                _run_program(cases[0], with_data, entry, recorded)
            continue
        with scenario.located(entry):
            launches = record_in_a_row(cases, with_data)
        recorded += [Recorded(case, launch, with_data, entry) for case, launch in zip(cases, launches, strict=True)]
    if longest := max(recorded, key=lambda each: _effort(*each[:3])[1], default=None):
        remark_if_long(longest.case.name, [each[:3] for each in recorded])
    return recorded


def _run_program(case: Case, with_data: bool, entry: KeyPath, recorded: Pending) -> None:
    """Its launches go before those that are there."""
    execution, names = case.execute(with_data), launch_names()
    if not entry:
        recorded.program = ProgramOutput(**execution.output)
    elif not execution.launches:
        execution.chosen()
    cases: list[Case] = []
    for launch in execution.launches:
        own = names(launch.name)
        name = own if not entry else f"{case.name}: {own}" if len(execution.launches) > 1 else case.name
        cases.append(replace(case, name=name, after=tuple(each.name for each in cases)))
    recorded[:0] = [Recorded(own, each, False, entry) for own, each in zip(cases, execution.launches, strict=True)]


def record_in_a_row(cases: list[Case], with_data: bool) -> list[Launch]:
    """Refuses a run with data that would not fit in memory."""
    shared: dict[str, Allocation] = defaultdict(partial(Allocation, shared=True))
    first_users: dict[str, Tensor] = {}
    launches: list[Launch] = []
    for case in cases:
        allocations = {own: shared[name] for own, name in case.tensors.items()}
        with case.located():
            launch = case.record(
                require_memory if with_data else None,
                Setting(case.data, allocations, launches[-1] if launches else None),
            )
            _check_sharing(case, launch, first_users)
            if with_data:
                require_memory(launch)
        launches.append(launch)
    return launches


def _check_sharing(case: Case, launch: Launch, first_users: dict[str, Tensor]) -> None:
    earlier, outputs = set(first_users), [name for name, tensor in first_users.items() if tensor.written]
    for own, name in case.tensors.items():
        if own not in launch.tensors:
            raise InputError(
                f"tensors: the kernel has no tensor {own!r}. {choices(own, launch.tensors)}", ("tensors", own)
            )
        tensor = launch.tensors[own]
        first = first_users.setdefault(name, tensor)
        if element_type(first.dtype) is not element_type(tensor.dtype):
            raise InputError(f"tensors.{own}: it is {tensor.dtype}, but {name} holds {first.dtype}", ("tensors", own))
        twins = [launch.tensors.get(other) for other, shared in case.tensors.items() if shared == name]
        if tensor.fill is not None and any(twin and twin.given for twin in twins):
            raise InputError(f"tensors.{own}: its `fill` would wipe the input that shares {name}", ("tensors", own))
        if tensor.given and first is tensor and (meant := get_close_matches(name, outputs, n=1, cutoff=0.8)):
            notify(f"no earlier launch gives {name!r}, so {case.name} generates it. Did you mean {meant[0]!r}?")
        if name in earlier and own in case.data.inputs:
            raise InputError(f"data.inputs.{own}: an earlier launch gives it, as {name}", ("data", "inputs", own))


def remark_if_long(what: str, launches: Sequence[tuple[Case, Launch, bool]]) -> None:
    """Each launch comes with whether it carries data. The user should not take a long wait for a hang."""
    efforts = [_effort(*each) for each in launches]
    if (seconds := sum(own for _, own in efforts)) > _LONG_SECONDS:
        advice = "Larger tiles or --data none" if any(with_data for *_, with_data in launches) else "Larger tiles"
        minutes = f"{ceil(seconds / 60):,} minutes" if seconds > 60 else "1 minute"
        notify(f"{what} has {max(efforts)[0]:,} instructions, and may take about {minutes}. {advice} would be quicker")


def is_quick(case: Case, launch: Launch) -> bool:
    """With data, and the host's own reference, which is far slower than BLAS."""
    assert launch.program
    macs = sum(uses * work.demand.macs for work, uses in launch.program.work())
    return _effort(case, launch, True)[1] + macs * _SECONDS_A_HOST_MAC < _QUICK_SECONDS


def _effort(case: Case, launch: Launch, with_data: bool) -> tuple[int, float]:
    """Its instructions, and the seconds that they take to simulate."""
    assert launch.program
    instructions = launch.program.work_length
    seconds = instructions * _SECONDS_TO_TIME * (2 if case.l2_start == "warm" else 1)
    if with_data:
        macs = sum(uses * work.demand.macs for work, uses in launch.program.work())
        seconds += instructions * _SECONDS_TO_APPLY + macs * _SECONDS_A_MAC
    return instructions, seconds


def require_memory(launch: Launch) -> None:
    """For the tensors that are declared so far, and the cores' own memories once they are known."""
    needed = sum(
        prod(tensor.shape) * (_BYTES_AN_INPUT_ELEMENT if tensor.given else 2 * tensor.dtype.numpy.itemsize)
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
    import psutil  # a run without data never needs it

    process = psutil.Process()
    used, free = process.memory_info(), [psutil.virtual_memory().available]
    for file in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):
            free.append(int(Path(file).read_bytes()) - used.rss)
    if hasattr(psutil, "RLIMIT_AS") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        free.append(limit - used.vms)
    return max(0, min(free))
